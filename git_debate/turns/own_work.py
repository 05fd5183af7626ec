"""Revisions by the seat `me`, which makes them in the user's own repository. Nothing of the user's is changed here."""

from collections.abc import Sequence
from dataclasses import dataclass

from git_debate.core.errors import UsageError
from git_debate.core.replay import Ask
from git_debate.core.text import shown_path
from git_debate.core.topic import Change, Source
from git_debate.core.values import Commit, Objection, Reading, Revision
from git_debate.repo.diffs import read_diff
from git_debate.repo.git import Repository
from git_debate.repo.leaks import in_diffs
from git_debate.repo.revisions import changed_paths, commit_revision, commit_work, keep, tree_of
from git_debate.repo.scratch import checkout
from git_debate.repo.targets import lookup
from git_debate.repo.trees import is_ancestor
from git_debate.repo.uncommitted import read_status, write_tree
from git_debate.turns.revising import Reviser, answered_with_revise


@dataclass(frozen=True)
class OwnWork:
    repo: Repository
    change: Change
    debate_id: str

    def revision(self, ask: Ask, reading: Reading) -> Revision | None:
        """What the user's work has gained over the commit under debate."""
        fixes = answered_with_revise(ask, reading)
        if not (commit := self._committed(ask) if self._on_a_branch else self._uncommitted(ask, fixes)):
            return None
        keep(self.repo, self.debate_id, commit)
        paths = changed_paths(self.repo, ask.commit, commit)
        if fixes:
            with checkout(self.repo, commit) as scratch:
                fixes = Reviser(self.repo, self.change, self.debate_id).fixes(ask, reading, scratch, paths)
        ids = tuple(objection.id for objection in fixes)
        return Revision(
            commit, tree_of(self.repo, commit), ids, paths, commits=(Commit(commit, ids, paths),),
            differs=changed_paths(self.repo, self.change.head, commit),
        )  # fmt: skip

    def left_out(self, ask: Ask) -> list[str]:
        """A note, if the user's work has moved on in a turn that revises nothing."""
        tip = self._tip() if self.change.branch else None
        tree = (tip and tree_of(self.repo, tip)) if self._on_a_branch else self._tree()
        if tree in (None, self.change.tree, tree_of(self.repo, ask.commit)):
            return []
        return [f"The author's own work has changes that no revise answers for. Only {ask.commit[:12]} is debated."]

    def holds(self, revision: Revision) -> bool:
        if self._on_a_branch:
            return bool(tip := self._tip()) and is_ancestor(self.repo, revision.commit, str(tip))
        return self._tree() == revision.tree

    def nothing_new(self, ask: Ask) -> UsageError:
        where, how = {
            Source.COMMITS: (self._branch, "Commit your edits there"),
            Source.STAGED: ("the index", "Stage your edits"),
            Source.WORKTREE: ("the work tree", "Make your edits there"),
        }.get(self.change.source, ("the move", "Put an edit block in it for each edit"))
        cause = f"The move claims an edit, but {where} holds nothing new since {ask.commit[:12]}."
        return UsageError(cause, f"{how}, then hand the move in again.")

    @property
    def _on_a_branch(self) -> bool:
        return self.change.source is Source.COMMITS

    @property
    def _branch(self) -> str:
        return self.change.branch or "HEAD"

    def _tip(self) -> str | None:
        return lookup(self.repo, f"refs/heads/{self.change.branch}" if self.change.branch else "HEAD")

    def _tree(self) -> str | None:
        if self.change.source not in (Source.STAGED, Source.WORKTREE):
            return None
        return write_tree(self.repo, read_status(self.repo), self.change.source is Source.STAGED)

    def _committed(self, ask: Ask) -> str | None:
        tip = self._tip()
        if not tip or not is_ancestor(self.repo, ask.commit, tip):
            # Where the tool made that commit, a reset would turn the user's next one into its undoing.
            short, amended = ask.commit[:12], ask.commit == self.change.head
            how = f"after an amend: `git reset --soft {short}`, then commit" if amended else f"`git merge {short}`"
            raise UsageError(
                f"{self._branch} does not build on {ask.commit[:12]}, the commit under debate.",
                f"Put your edits in new commits on top of it ({how}), and hand the move in again.",
            )
        return tip if self._is_new(ask, tree_of(self.repo, tip)) else None

    def _uncommitted(self, ask: Ask, fixes: Sequence[Objection]) -> str | None:
        if not (tree := self._tree()) or not self._is_new(ask, tree):
            return None
        if ask.work:
            return commit_work(self.repo, self.debate_id, ask.work.parent, tree, ask.work.subject)
        return commit_revision(self.repo, self.debate_id, ask.commit, tree, fixes)

    def _is_new(self, ask: Ask, tree: str) -> bool:
        diffs = read_diff(self.repo, ask.commit, tree)
        for secret in in_diffs(diffs):
            raise UsageError(
                f"Your edits add a secret to {shown_path(secret.path or '')}.",
                "Take it out, also of any commit that holds it, then hand the move in again.",
            )
        return bool(diffs) and not (ask.work and tree == tree_of(self.repo, ask.work.parent))
