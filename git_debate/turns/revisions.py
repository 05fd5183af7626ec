"""From an author's edits in its checkout to commits on the debate's ref."""

import stat
from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from git_debate.core.diffs import is_test, stem
from git_debate.core.replay import Ask, Work
from git_debate.core.sites import is_touched, site_of
from git_debate.core.text import decoded, shown_path
from git_debate.core.topic import Change
from git_debate.core.values import Commit, Disposition, Objection, ParsedReply, Revision
from git_debate.repo.encoding import restore_encoding
from git_debate.repo.git import Repository
from git_debate.repo.revisions import changed_paths, commit_revision, commit_work, executables, tree_of
from git_debate.repo.scratch import Checkout
from git_debate.repo.versions import compare
from git_debate.secrets import find, unmasked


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
        groups = _groups(answered_with_revise(ask, reading), reading, edited)
        commits = []
        parent = ask.commit
        tree = tree_of(self.repo, parent)
        for group in groups:
            if (after := scratch.snapshot(sorted(group.paths))) != tree:
                commit = commit_revision(self.repo, self.debate_id, parent, after, group.objections)
                ids = tuple(objection.id for objection in group.objections)
                commits.append(Commit(commit, ids, changed_paths(self.repo, parent, commit)))
                parent, tree = commit, after
        if not commits:
            return None
        revision = Revision(
            commit=parent,
            tree=tree,
            objections=tuple(id_ for commit in commits for id_ in commit.objections),
            paths=tuple(sorted(path for commit in commits for path in commit.paths)),
            commits=tuple(commits),
            differs=changed_paths(self.repo, self.change.head, parent),
        )
        return with_touches(self.repo, self.change, ask, revision)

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


def with_touches(repo: Repository, change: Change, ask: Ask, revision: Revision) -> Revision:
    """Note which other objections the revision may have fixed, whatever the author called it.

    Otherwise the reviewer could withdraw one on seeing the fix, and the unfixed commit would pass.
    """
    answered = [objection for objection in ask.sees.objections if objection.id in revision.objections]
    explained = {objection.claim.path for objection in answered}
    touches = []
    for objection in ask.sees.objections:
        claim = objection.claim
        if not objection.stands or objection in answered:
            continue
        files = [claim.path] if claim.path else []
        site = site_of(claim, objection.commit, compare(repo, change.base, objection.commit, files))
        unexplained = claim.path in revision.paths and claim.path not in explained
        if unexplained or is_touched(site, compare(repo, ask.commit, revision.commit, files)):
            touches.append(objection.id)
    return replace(revision, touches=tuple(touches))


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
