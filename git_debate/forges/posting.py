"""Writing on a pull request in ways that are safe to repeat."""

from collections.abc import Iterable
from functools import cached_property

from git_debate.core.record import Record
from git_debate.forges.base import Forge, LineDraft, Note, Pull
from git_debate.forges.inline import inline_comments, marker, marker_of
from git_debate.reports.html import Patches


class Poster:
    def __init__(self, forge: Forge, pull: Pull) -> None:
        self._forge = forge
        self._pull = pull

    def keep(self, text: str, key: str = "verdict") -> str:
        """Make or update our one comment of this key. Gives its address."""
        body = f"{marker(key)}\n{text}"

        def find() -> Note | None:
            return self._ours(self._forge.notes(self._pull)).get(marker(key))

        note = find()
        if not note:
            note = self._forge.add_note(self._pull, body, arrived=find)
        elif note.body.strip() != body.strip():
            self._forge.edit_note(self._pull, note, body)
        return note.url

    def inline(self, record: Record, patches: Patches) -> int:
        """Post what no run has posted yet. Gives how many comments that was."""
        forge, pull = self._forge, self._pull
        if not record.tally.objections:
            return 0
        posted = self._ours(forge.line_notes(pull))
        drafts = inline_comments(record, patches, forge.diffs(pull), forge.suggestion_fence)
        new = [draft for draft in drafts if marker_of(draft.body) not in posted]

        def has_arrived(draft: LineDraft) -> bool:
            return marker_of(draft.body) in self._ours(forge.line_notes(pull))

        if new:
            forge.add_line_notes(pull, new, has_arrived)
        return len(new)

    @cached_property
    def _login(self) -> str:
        return self._forge.login()

    def _ours(self, notes: Iterable[Note]) -> dict[str, Note]:
        """The first with each marker. Anybody can write one, so it counts only on the first line of our own comment."""
        by_marker: dict[str, Note] = {}
        for note in notes:
            if note.author == self._login:
                by_marker.setdefault(marker_of(note.body), note)
        return by_marker
