"""Writing on a pull request in ways that are safe to repeat."""

from collections.abc import Iterable
from functools import cached_property

from git_debate.core.record import Record
from git_debate.forges.base import Forge, ForgeError, LineDraft, Note, Pull
from git_debate.forges.inline import remarks
from git_debate.forges.markers import Shown, marker, marker_of, read_shown
from git_debate.forges.threads import Edit, Memory, Threads
from git_debate.reports.html import Patches


def _identity(record: Record) -> str:
    """Two debates can share a name, if one was out of the other's reach."""
    return f"{record.id}@{record.opened.at:.3f}"


class Poster:
    def __init__(self, forge: Forge, pull: Pull) -> None:
        self._forge = forge
        self.pull = pull

    def keep(self, text: str, key: str = "verdict") -> str:
        """Make or update our one comment of this key. Gives its address."""
        body = f"{marker(key)}\n{text}"

        def find() -> Note | None:
            return self._find(key, self._forge.notes(self.pull))

        note = find()
        if not note:
            note = self._forge.add_note(self.pull, body, arrived=find)
        elif note.body.strip() != body.strip():
            self._forge.edit_note(self.pull, note, body)
        return note.url

    def show(self, text: str, record: Record) -> None:
        """Keep the verdict, with what tells a later run which commands were written in answer to this debate."""
        notes = list(self._forge.notes(self.pull))
        shown = self._shown(notes)
        if not shown or shown.debate != _identity(record):
            shown = Shown(_identity(record), max((int(note.id) for note in notes), default=0))
        self.keep(f"{text.rstrip()}\n\n{shown}")

    def was_showing(self, record: Record, comment: str) -> bool:
        """Whether the verdict has been this debate's ever since the comment with this id was written."""
        shown = self._shown(self._forge.notes(self.pull))
        return shown is not None and shown.was_showing(_identity(record), comment)

    def _shown(self, notes: Iterable[Note]) -> Shown | None:
        verdict = self._find("verdict", notes)
        return read_shown(verdict.body) if verdict else None

    def _find(self, key: str, notes: Iterable[Note]) -> Note | None:
        return next((note for note in self._ours(notes) if marker_of(note.body) == marker(key)), None)

    def inline(self, record: Record, patches: Patches, memory: Memory, add: bool = True) -> None:
        """Bring our line comments up to date. `add` is false where the debate's lines are not the head's."""
        forge, pull = self._forge, self.pull
        posted = self._ours(forge.line_notes(pull))
        if not posted and not record.tally.objections:
            return
        diffs = forge.diffs(pull)
        threads = Threads(posted, memory, diffs, pull.head)
        new, edits = threads.plan(remarks(record, patches, diffs, forge.suggestion_fence))
        # The edits come first, so that a line which the forge refuses leaves no thread out of date.
        for edit in edits:
            self._carry_out(edit)
        if new and add:
            forge.add_line_notes(pull, new, self._has_arrived)

    def _has_arrived(self, draft: LineDraft) -> bool:
        posted = self._ours(self._forge.line_notes(self.pull))
        return any(marker_of(note.body) == marker_of(draft.body) for note in posted)

    def _carry_out(self, edit: Edit) -> None:
        """In this order, a thread that we have resolved always says so, even if the run stops half way."""
        if edit.resolve is False:
            self._resolve(edit.note, False)
        self._forge.edit_line_note(self.pull, edit.note, edit.body)
        if edit.resolve:
            self._resolve(edit.note, True)

    def _resolve(self, note: Note, resolved: bool) -> None:
        try:
            self._forge.resolve(self.pull, note, resolved)
        except ForgeError as error:
            # It takes more rights than commenting does, and the comment's own words tell the same.
            if error.status not in (403, 404):
                raise

    @cached_property
    def _login(self) -> str:
        return self._forge.login()

    def _ours(self, notes: Iterable[Note]) -> list[Note]:
        """Anybody can write a marker, so it counts only on the first line of our own comment."""
        return [note for note in notes if note.author == self._login]
