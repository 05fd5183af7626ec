"""From an author's edits in its checkout to the commits of a revision."""

import stat
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from git_debate.core.replay import Ask, Work
from git_debate.core.sites import is_touched, site_of
from git_debate.core.source_text import is_cosmetic, rests_on_text
from git_debate.core.topic import Change, Topic
from git_debate.core.values import Commit, Disposition, Objection, ParsedReply, Revision
from git_debate.repo.git import Repository
from git_debate.repo.labels import CannotUnmask
from git_debate.repo.revisions import changed_paths, executables, tree_of
from git_debate.repo.scratch import Checkout
from git_debate.repo.unmasking import Unmasker
from git_debate.repo.versions import compare
from git_debate.turns.diffs import Diffs
from git_debate.turns.series import SeriesMaker


class Unfit(Exception):
    """Why an author's edits cannot become a revision."""


def answered_with_revise(ask: Ask, reading: ParsedReply) -> list[Objection]:
    """Only blockers are revised, since each fix may bring in a fault of its own."""
    said = {response.id: response.word for response in reading.responses}
    blockers = [o for o in ask.sees.objections if o.blocker and o.stands and o.owners]
    return [objection for objection in blockers if said.get(objection.id) is Disposition.REVISE]


class Reviser(Struct, frozen=True):
    repo: Repository
    topic: Topic
    debate_id: str
    diffs: Diffs

    def revise(
        self, ask: Ask, reading: ParsedReply, scratch: Checkout, edited: Sequence[str]
    ) -> tuple[Revision | None, list[str]]:
        """It also gives the files with edits that were left out, as they were for minor points alone."""
        tree = scratch.snapshot(ask.commit, edited, restored_edits(self.repo, ask.commit, scratch, edited))
        if why := self.diffs.why_unreadable(ask.commit, tree):
            raise Unfit(why)
        commits, left_out = SeriesMaker(self.repo, self.topic, self.debate_id).of_tree(ask, reading, tree)
        return revision_of(self.repo, self.topic.change, ask, commits) if commits else None, left_out

    def build(self, start: str, work: Work, scratch: Checkout, edited: Sequence[str]) -> Revision | None:
        """All the edits as one commit. It replaces `start`, if that was a failed attempt at the same work."""
        tree = scratch.snapshot(start, edited, restored_edits(self.repo, start, scratch, edited))
        if tree in (tree_of(self.repo, start), tree_of(self.repo, work.parent)):
            return None
        commit = SeriesMaker(self.repo, self.topic, self.debate_id).of_work(work, tree)
        return Revision(commit.id, tree, (), commit.paths, commits=(commit,))


def restored_edits(
    repo: Repository, commit: str, scratch: Checkout, edited: Sequence[str]
) -> dict[str, tuple[str, bytes]]:
    """The mode and content of each file that lacks what the author could not see or did not mean to change."""
    edits = {path: _content(scratch.path / path) for path in edited}
    unmasker = Unmasker(repo, commit, scratch.masks, scratch.legend, edits)
    runnable = executables(repo, commit, edited)
    restored = {}
    for path, new in edits.items():
        if new is None:
            continue
        try:
            real = unmasker.restored(path, new)
        except CannotUnmask as why:
            raise Unfit(why) from why
        is_runnable = bool((scratch.path / path).stat().st_mode & stat.S_IXUSR)
        # A tool that replaces a file drops its mode.
        lost_mode = path in runnable and not is_runnable and real != repo.files(path, commit)[0]
        if real != new or lost_mode:
            restored[path] = ("100755" if is_runnable or lost_mode else "100644", real)
    return restored


def _content(file: Path) -> bytes | None:
    return file.read_bytes() if file.resolve() == file and file.is_file() else None


def revision_of(repo: Repository, change: Change, ask: Ask, commits: Sequence[Commit]) -> Revision:
    tip = commits[-1].id
    revision = Revision(
        commit=tip,
        tree=tree_of(repo, tip),
        objections=tuple(dict.fromkeys(id_ for commit in commits for id_ in commit.objections)),
        paths=changed_paths(repo, ask.commit, tip),
        commits=tuple(commits),
        differs=changed_paths(repo, change.head, tip),
    )
    return _with_touches(repo, change, ask, revision)


def _with_touches(repo: Repository, change: Change, ask: Ask, revision: Revision) -> Revision:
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
    return replace(revision, touches=tuple(touches), cosmetic_for=_cosmetic_for(repo, ask, revision))


def _cosmetic_for(repo: Repository, ask: Ask, revision: Revision) -> tuple[str, ...]:
    ids = []
    for objection in filter(rests_on_text, ask.sees.objections):
        files = [objection.claim.path] if objection.claim.path else []
        if is_cosmetic(objection.claim, objection.proofs, compare(repo, objection.commit, revision.commit, files)):
            ids.append(objection.id)
    return tuple(ids)
