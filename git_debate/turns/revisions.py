"""From an author's edits in its checkout to commits on the debate's ref."""

import stat
from collections.abc import Mapping, Sequence

from msgspec import Struct

from git_debate.core.citations import holds
from git_debate.core.diffs import is_test, stem
from git_debate.core.replay import Ask, Work
from git_debate.core.text import decoded, shown_path
from git_debate.core.topic import Change
from git_debate.core.values import Commit, Disposition, Objection, ParsedReply, Revision, State
from git_debate.repo.encoding import restore_encoding
from git_debate.repo.git import Repository
from git_debate.repo.revisions import changed_paths, commit_revision, commit_work, executables, tree_of
from git_debate.repo.scratch import Checkout
from git_debate.secrets import find, masked, unmasked


class Unfit(Exception):
    """Why an author's edits cannot become a revision."""


class _Group(Struct):
    objections: list[Objection]
    paths: set[str]


def answered_with_revise(ask: Ask, reading: ParsedReply) -> list[Objection]:
    said = {response.id: response.word for response in reading.responses}
    return [o for o in ask.sees.objections if o.stands and o.owners and said.get(o.id) is Disposition.REVISE]


class Reviser(Struct, frozen=True):
    repo: Repository
    change: Change
    debate_id: str

    def revise(self, ask: Ask, reading: ParsedReply, scratch: Checkout, edited: Sequence[str]) -> Revision | None:
        self._restore(ask.commit, scratch, edited)
        groups = _groups(self.fixes(ask, reading, scratch, edited), reading, edited)
        commits, parent, tree = [], ask.commit, tree_of(self.repo, ask.commit)
        for group in groups:
            if (after := scratch.snapshot(sorted(group.paths))) != tree:
                commit = commit_revision(self.repo, self.debate_id, parent, after, group.objections)
                ids = tuple(objection.id for objection in group.objections)
                commits.append(Commit(commit, ids, changed_paths(self.repo, parent, commit)))
                parent, tree = commit, after
        if not commits:
            return None
        return Revision(
            parent, tree, tuple(id_ for commit in commits for id_ in commit.objections),
            tuple(sorted(path for commit in commits for path in commit.paths)), commits=tuple(commits),
            differs=changed_paths(self.repo, self.change.head, parent),
        )  # fmt: skip

    def build(self, start: str, work: Work, scratch: Checkout, edited: Sequence[str]) -> Revision | None:
        """All the edits as one commit. It replaces `start`, if that was a failed attempt at the same work."""
        self._restore(start, scratch, edited)
        tree = scratch.snapshot(list(edited))
        if tree in (tree_of(self.repo, start), tree_of(self.repo, work.parent)):
            return None
        commit = commit_work(self.repo, self.debate_id, work.parent, tree, work.subject)
        paths = changed_paths(self.repo, work.parent, commit)
        return Revision(commit, tree, (), paths, commits=(Commit(commit, (), paths),))

    def _restore(self, commit: str, scratch: Checkout, edited: Sequence[str]) -> None:
        """Put back what the author could not see or did not mean to change."""
        runnable = executables(self.repo, commit, edited)
        for path in edited:
            file = scratch.path / path
            if file.resolve() != file or not file.is_file():
                continue
            old, new = self.repo.files(path, commit)[0] or b"", file.read_bytes()
            restored = restore_encoding(old, _with_secrets(path, old, new))
            if restored != new:
                file.chmod(file.stat().st_mode | stat.S_IWUSR)
                file.write_bytes(restored)
            if path in runnable and restored != old:  # a tool that replaces a file drops its mode
                file.chmod(file.stat().st_mode | stat.S_IXUSR)

    def fixes(self, ask: Ask, reading: ParsedReply, scratch: Checkout, edited: Sequence[str]) -> list[Objection]:
        """An edit to what an objection is about is a fix for it, whatever the author called it.

        Otherwise the reviewer could withdraw it on seeing the fix, and the unfixed commit would pass.
        """
        fixes = answered_with_revise(ask, reading)
        conceded = {response.id for response in reading.responses if response.word is Disposition.CONCEDE}
        explained = {objection.claim.path for objection in fixes}

        def touched(objection: Objection) -> bool:
            path, quote = objection.claim.path, objection.claim.quote
            if path is None or path not in edited:
                return False
            file = scratch.path / path
            old, new = self.repo.files(path, ask.commit)[0] or b"", file.read_bytes() if file.is_file() else b""
            before, after = (masked(decoded(data) or "") for data in (old, new))
            return path not in explained or bool(quote and holds(before, quote) and not holds(after, quote))

        disputed = (o for o in ask.sees.objections if o.state is State.OPEN and o.owners and o.id not in conceded)
        return fixes + [objection for objection in disputed if objection not in fixes and touched(objection)]


def _with_secrets(path: str, old: bytes, new: bytes) -> bytes:
    before, after = decoded(old) or "", decoded(new)
    if after is None:
        return new
    if (real := unmasked(after, [before])) is None:
        raise Unfit(f"{shown_path(path)} would hold a placeholder in the place of a secret")
    if any(secret.issued and secret.value not in before for secret in find(real)):
        raise Unfit(f"they add a secret to {shown_path(path)}")
    return new if real == after else real.encode(errors="surrogateescape")


def _groups(fixes: Sequence[Objection], reading: ParsedReply, edited: Sequence[str]) -> list[_Group]:
    """One for each objection whose files are its own. One for all, if any edit cannot be put down to an objection."""
    said = {response.id: response.text for response in reading.responses}
    groups: list[_Group] = []
    for objection in fixes:
        group = _Group([objection], _files_of(objection, said, edited))
        for other in [other for other in groups if other.paths & group.paths]:
            groups.remove(other)
            group = _Group(other.objections + group.objections, other.paths | group.paths)
        groups.append(group)
    if all(group.paths for group in groups) and set(edited) == {path for group in groups for path in group.paths}:
        return groups
    return [_Group(list(fixes), set(edited))]


def _files_of(objection: Objection, said: Mapping[str, str], edited: Sequence[str]) -> set[str]:
    named = {path for path in edited if path == objection.claim.path or path in said.get(objection.id, "")}
    return named | {path for path in edited if is_test(path) and stem(path) in map(stem, named)}
