"""The diffs that go into briefs: read once, with their secrets masked, and cut to what each turn is to see."""

import math
import re
import threading
from collections.abc import Sequence

from git_debate.core.diffs import is_test, new_side, size, weakening
from git_debate.core.limits import MAX_REVISION_BYTES
from git_debate.core.long_lines import fitted
from git_debate.core.notebooks import is_notebook
from git_debate.core.parts import Cut, around, cut
from git_debate.core.replay import Ask
from git_debate.core.topic import ChangedFile, Piece, Role, Source, Topic
from git_debate.core.values import Claim, Fix
from git_debate.repo.diffs import FileDiff, read_diff
from git_debate.repo.git import Repository
from git_debate.repo.revisions import subjects
from git_debate.repo.shown import as_shown, under_debate
from git_debate.repo.targets import Span, messages
from git_debate.reports.briefs import Material, is_narrow
from git_debate.secrets import key_values, masked

# Up to this size a seat without tools is shown the whole diff in a narrow round too.
_SMALL_DIFF = 30_000
_EXCERPT = 8_000
_MAX_SUBJECTS = 30
_PLAIN_HEADER = re.compile(r"\Adiff --git .*\nindex \S+ 100644\n(?=--- )")
_HUNK_BYTES = 4_000  # of all the disputed places together, for a seat that can open the files


class Diffs:
    def __init__(self, repo: Repository, topic: Topic) -> None:
        self._repo, self._topic = repo, topic
        self._mutex = threading.RLock()
        self._commit, self._diffs = "", dict[str, FileDiff]()
        self._seen: set[str] = set()
        self._cuts: dict[tuple[str, int], list[Cut]] = {}
        self.secrets = key_values(topic.key_variables)  # and each that a diff was seen to hold

    def at(self, commit: str) -> dict[str, FileDiff]:
        """Only the latest is kept: a debate never goes back to an earlier commit."""
        with self._mutex:
            if commit != self._commit:
                self._diffs, self._cuts = {}, {}
                diffs = under_debate(self._repo, self._topic, commit)
                self._commit, self._diffs = commit, {diff.file.path: self._for_a_brief(diff) for diff in diffs}
                self._seen.add(commit)
            return self._diffs

    def secrets_with_the_heads(self) -> list[str]:
        """A resumed run may begin at a revision, and so never have read the change as it was submitted."""
        with self._mutex:
            if self._topic.is_review and self._topic.change.head not in self._seen:
                self.at(self._topic.change.head)
            return list(self.secrets)

    def between(self, old: str, new: str) -> list[FileDiff]:
        """As git has them, so that they fit the real files."""
        return [self._masked(diff) for diff in read_diff(self._repo, old, new)] if old != new else []

    def why_unreadable(self, old: str, new: str) -> str | None:
        """A reviewer reads a turn's edits in one brief, and must not accept any that it was not shown."""
        total = size(self._revised(old, new))
        if total <= MAX_REVISION_BYTES:
            return None
        return (
            f"their diff has {total:,} bytes, and a reviewer reads at most {MAX_REVISION_BYTES:,} of one turn's edits"
        )

    def shown_versions(self, path: str, commit: str) -> list[str]:
        """What a seat can have quoted of a file that it was not shown as the checkout has it."""
        if not (is_notebook(path) or any(file.held_in for file in self._topic.change.files if file.path == path)):
            return []
        diff = self.at(commit).get(path)
        return [new_side(diff.text), diff.text] if diff else []

    def material(self, ask: Ask) -> Material:
        if ask.base:
            return self._fix(ask.base, ask.commit)
        diffs = self.at(ask.commit)
        pieces = self._share(ask, diffs)
        shown = [self._text(piece, diffs) for piece in pieces]
        total, limit = sum(map(size, shown)), self._topic.part_size
        narrow = (not ask.whole_change and total > _SMALL_DIFF) or (ask.role is Role.AUTHOR and total > limit)
        revised = self._revision(ask.sees.since or ask.commit, ask.commit)
        # The blind review of a fix reads these.
        new_tests = [
            diff.file.path for diff in revised if self._topic.fix_reviewer is not None and _only_adds_tests(diff)
        ]
        return Material(
            files=self._ordered([diff.file for diff in diffs.values()], ask),
            diff="".join(self._disputed(ask, diffs) if narrow else shown),
            since="".join(diff.text for diff in revised),
            pieces=[] if narrow or ask.part is None else pieces,
            narrow=narrow,
            hunks=_hunks_in_dispute(ask, diffs) if is_narrow(ask) else None,
            fixes="".join(_lean(diff) for diff in revised if diff.file.path not in new_tests),
            new_tests=new_tests,
            messages=self._messages() if ask.role is Role.AUTHOR and is_narrow(ask) else "",
        )

    def _messages(self) -> str:
        """An author may quote them, and its checkout has no history."""
        change = self._topic.change
        if change.source is not Source.COMMITS:
            return ""
        _, found = messages(self._repo, Span(change.target, change.base, change.head))
        texts = [masked(message, self.secrets) for message in found]
        return "" if all(text in self._topic.goal for text in texts) else "\n\n".join(texts)

    def _fix(self, old: str, new: str) -> Material:
        """All of it, as a change of its own."""
        self.at(new)  # a secret that only the change gives away may be repeated in the fix
        diffs = self._revision(old, new)
        latest = subjects(self._repo, f"--max-count={_MAX_SUBJECTS}", f"{old}..{new}")
        return Material(
            files=[diff.file for diff in diffs],
            diff="".join(map(_lean, diffs)),
            subjects=[masked(subject, self.secrets) for subject in reversed(latest.values())],
        )

    def _revised(self, old: str, new: str) -> str:
        return "".join(diff.text for diff in self._revision(old, new))

    def _revision(self, old: str, new: str) -> list[FileDiff]:
        if old == new:
            return []
        read = [file for file in self._topic.change.files if not (file.skipped or file.held_in)]
        diffs = as_shown(self._repo, read_diff(self._repo, old, new), read)
        return [self._for_a_brief(diff) for diff in diffs]

    def _for_a_brief(self, diff: FileDiff) -> FileDiff:
        """Masking comes first, since a secret that is cut in two would not be found."""
        return FileDiff(diff.file, fitted(self._masked(diff).text))

    def _masked(self, diff: FileDiff) -> FileDiff:
        # A seat can read these in the checkout for itself, and may quote them without the name that gave them away.
        self.secrets += {s.value for s in diff.secrets if s.distinctive and not s.issued} - set(self.secrets)
        return FileDiff(diff.file, masked(diff.text, key_values(self._topic.key_variables), diff.secrets))

    def _share(self, ask: Ask, diffs: dict[str, FileDiff]) -> list[Piece]:
        if ask.part is None:
            return [Piece(file.path) for file in self._ordered([diff.file for diff in diffs.values()], ask)]
        part = [piece for piece in self._topic.parts_of(ask.index)[ask.part] if piece.path in diffs]
        order = [file.path for file in self._ordered([diffs[piece.path].file for piece in part], ask)]
        return sorted(part, key=lambda piece: order.index(piece.path))

    def _ordered(self, files: Sequence[ChangedFile], ask: Ask) -> list[ChangedFile]:
        """Attention fades along a brief, so each reviewer starts at another file, and every other reads backwards."""
        turns = math.ceil(len(self._topic.reviewers) / 2)
        start = len(files) * (ask.index // 2) // turns
        return [*files[start:], *files[:start]][:: -1 if ask.index % 2 else 1]

    def _text(self, piece: Piece, diffs: dict[str, FileDiff]) -> str:
        return diffs[piece.path].text if piece.of == 1 else self._cut(diffs[piece.path], piece.of)[piece.index].text

    def _cut(self, diff: FileDiff, count: int) -> list[Cut]:
        with self._mutex:
            if (key := (diff.file.path, count)) not in self._cuts:
                self._cuts[key] = cut(diff.text, count)
            return self._cuts[key]

    def _disputed(self, ask: Ask, diffs: dict[str, FileDiff]) -> list[str]:
        """The files under dispute or, if they are too much, the stretches around the objections, as far as they fit."""
        lines: dict[str, list[int]] = {}
        for objection in ask.sees.objections:
            if objection.stands and objection.claim.path in diffs:
                lines.setdefault(objection.claim.path, []).append(objection.claim.line or 1)
        room, texts = self._topic.part_size, [diffs[path].text for path in lines]
        if sum(map(size, texts)) <= room:
            return texts
        texts = []
        for path, wanted in lines.items():
            for piece in self._cut(diffs[path], math.ceil(size(diffs[path].text) / min(_EXCERPT, room / 2))):
                if any(piece.first - 3 <= line <= piece.last + 3 for line in wanted) and size(piece.text) <= room:
                    texts.append(piece.text)
                    room -= size(piece.text)
        return texts


def _only_adds_tests(diff: FileDiff) -> bool:
    file = diff.file
    return is_test(file.path) and file.removed == 0 and not file.old_path and not weakening(file, diff.text)


def _lean(diff: FileDiff) -> str:
    """Without the two lines of a header that only repeat the file's name, and give the ids of its versions."""
    return _PLAIN_HEADER.sub("", diff.text)


def _hunks_in_dispute(ask: Ask, diffs: dict[str, FileDiff]) -> str:
    """The lines around each blocker, as far as they fit. A revision shows the place of those that it is to fix."""
    claims: dict[str, list[Claim]] = {}
    for objection in ask.sees.objections:
        is_revised = objection.fix in (Fix.UNJUDGED, Fix.APPROVED)
        if objection.blocker and objection.stands and objection.claim.path in diffs and not is_revised:
            claims.setdefault(objection.claim.path, []).append(objection.claim)
    texts, room = [], _HUNK_BYTES
    for path, own in claims.items():
        text = around(diffs[path].text, [(claim.line or 1, claim.source) for claim in own])
        if size(text) <= room:
            texts.append(text)
            room -= size(text)
    return "".join(texts)


def shown_change(diffs: Diffs, topic: Topic, ask: Ask) -> Material:
    """The change that a panel is about, or that a plan has made so far: whole files of it, as far as they fit."""
    if ask.work:  # a seat without tools is shown these, since it must quote what it edits
        return Material([ChangedFile(path, None, "M", None, None) for path in ask.work.paths], "")
    if not ask.whole_change or ask.commit == topic.change.base:
        return Material((), "")
    changed, room, texts = list(diffs.at(ask.commit).values()), topic.part_size, []
    for diff in changed:
        if size(diff.text) <= room:
            texts.append(diff.text)
            room -= size(diff.text)
    return Material([diff.file for diff in changed], "".join(texts), narrow=len(texts) < len(changed))
