"""Which line comments to post, and which of our earlier ones to reword, end or open again.

A comment ends only on evidence. That a debate does not repeat an objection is none.
"""

import re
from collections.abc import Sequence
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from git_debate.core.values import Objection, State
from git_debate.forges.base import FileDiff, LineDraft, Note
from git_debate.forges.inline import Remark
from git_debate.forges.markers import Ending, LineMarker, read_line_marker
from git_debate.forges.suggestions import may_hold
from git_debate.reports.markdown import code

_NOTICES = {
    Ending.FIXED: "**Fixed** as of {commit}.",
    Ending.DISMISSED: "**Dismissed** by a ruling.",
    Ending.WITHDRAWN: "**Withdrawn** by the reviewer.",
    Ending.OUTDATED: "**Out of date** as of {commit}.",
}
# As in "(major; fix ready, not applied)", at the end of a comment's first line.
_STANDING = re.compile(r"\A(.* \((?:critical|major|minor)); .*\)$", re.MULTILINE)
_SUGGESTION_FENCE = re.compile(r"^(`{3,})suggestion\S*$", re.MULTILINE)


class Memory(Protocol):
    """What the debates in this clone say of a fault, at the pull request's head."""

    @property
    def is_clear(self) -> bool:
        """Whether the whole pull request has passed."""

    def key_of(self, fingerprint: str) -> str | None:
        """For a comment that does not name its fault."""

    def objection(self, key: str) -> Objection | None:
        """As the latest debate that held it has it."""

    def stands(self, key: str) -> bool: ...

    def ending(self, key: str) -> Ending | None:
        """None while it stands, and wherever that cannot be told."""


class Edit(Struct, frozen=True):
    note: Note
    body: str
    resolve: bool | None = None  # None leaves the thread as it is


class _Thread(Struct, frozen=True):
    note: Note
    marker: LineMarker


class Threads:
    def __init__(self, ours: Sequence[Note], memory: Memory, diffs: Sequence[FileDiff], head: str) -> None:
        self._memory = memory
        self._diffs = diffs
        self._head = head
        self._threads = [_Thread(note, marker) for note in ours if (marker := read_line_marker(note.body))]

    def plan(self, remarks: Sequence[Remark]) -> tuple[list[LineDraft], list[Edit]]:
        said = self._pair(remarks)
        new = [remark.draft for remark in remarks if remark.draft and remark not in said.values()]
        edits = []
        for thread in self._threads:
            remark = said.get(thread.note.id)
            edit = self._opened(thread, remark.body) if remark else self._unsaid(thread, remarks)
            if edit and edit.body.strip() != thread.note.body.strip():
                edits.append(edit)
        return new, edits

    def _pair(self, remarks: Sequence[Remark]) -> dict[str, Remark]:
        """By each note's id. A fault is known by its key wherever it moves, and failing that by its line's text."""
        by_key = {remark.objection.fault_key: remark for remark in remarks if remark.objection}
        said = {}
        for thread in self._threads:
            if not thread.marker.is_suggestion and (remark := by_key.get(self._key(thread))):
                said[thread.note.id] = remark
        for remark in [remark for remark in remarks if remark not in said.values()]:
            for thread in self._threads:
                if thread.note.id not in said and self._is_said_again(thread, remark):
                    said[thread.note.id] = remark
        return said

    def _is_said_again(self, thread: _Thread, remark: Remark) -> bool:
        if (thread.marker.kind, thread.marker.digest) != (remark.marker.kind, remark.marker.digest):
            return False
        earlier = self._memory.objection(self._key(thread)) if remark.objection else None
        if not earlier or not remark.objection:
            return True
        # A blocker keeps its key from one debate to the next, so one with another key is another fault on that line.
        keeps_its_key = earlier.blocker and earlier.owners and earlier.state is not State.WITHDRAWN
        return not keeps_its_key and earlier.blocker == remark.objection.blocker

    def _key(self, thread: _Thread) -> str:
        return next(iter(thread.marker.faults), None) or self._memory.key_of(thread.marker.digest) or ""

    def _unsaid(self, thread: _Thread, remarks: Sequence[Remark]) -> Edit | None:
        """For a thread of which this debate has nothing to say."""
        marker = thread.marker
        if marker.is_suggestion:
            is_over = not marker.ended and self._is_out_of_date(marker, remarks)
            return self._ended(thread, Ending.OUTDATED) if is_over else None
        key = self._key(thread)
        if not marker.ended:
            ending = self._memory.ending(key)
            return self._ended(thread, ending) if ending else None
        if self._memory.stands(key):
            _, _, text = thread.note.body.replace("\r\n", "\n").partition("\n\n")
            return self._opened(thread, f"{replace(marker, ended=None, resolved=False)}\n{text}")
        return None

    def _is_out_of_date(self, marker: LineMarker, remarks: Sequence[Remark]) -> bool:
        """Its lines are gone, or another fix takes its place, or nothing is left for it to fix."""
        if marker.replaces and not any(may_hold(diff.patch, marker.replaces) for diff in self._diffs):
            return True
        offered = [remark.marker for remark in remarks if remark.marker.is_suggestion]
        if not marker.faults:
            return bool(offered) or self._memory.is_clear
        is_replaced = any(set(other.faults) & set(marker.faults) for other in offered)
        return is_replaced or all(map(self._memory.ending, marker.faults))

    def _opened(self, thread: _Thread, body: str) -> Edit:
        we_resolved_it = thread.marker.resolved and thread.note.resolved
        return Edit(thread.note, body, resolve=False if we_resolved_it else None)

    def _ended(self, thread: _Thread, ending: Ending) -> Edit:
        note = thread.note
        marker = replace(thread.marker, ended=ending, resolved=not note.resolved)
        notice = _NOTICES[ending].format(commit=code(self._head[:12]))
        _, _, text = note.body.replace("\r\n", "\n").partition("\n")
        text = _STANDING.sub(r"\1)", text)
        if marker.is_suggestion:
            # A button must not offer to commit it any more.
            text = _SUGGESTION_FENCE.sub(r"\1text", text, count=1)
        return Edit(note, f"{marker}\n{notice}\n\n{text}", resolve=None if note.resolved else True)
