"""Putting revisions into the user's work. This is the only module that moves a branch or writes the user's files."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec import structs

from git_debate.core.errors import UsageError
from git_debate.core.text import one_line, shown_path
from git_debate.core.topic import Change, Source
from git_debate.repo.git import Git, GitError, Repository
from git_debate.repo.revisions import changed_paths, tree_of
from git_debate.repo.trees import is_ancestor
from git_debate.repo.worktree import private_index

# Git keeps one of these in a work tree's git directory while the operation is under way.
_UNDER_WAY = {
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "BISECT_LOG": "bisect",
}
_MAX_NAMED_PATHS = 5


@dataclass(frozen=True)
class ApplyResult:
    commit: str
    where: str
    already: bool = False


@dataclass(frozen=True)
class Applier:
    repo: Repository
    change: Change
    debate_id: str
    revision: str  # the last accepted one
    earlier: tuple[str, str] | None = None  # a revision that was applied before, and the commit that it became

    def to_branch(self) -> ApplyResult:
        """Fast-forward the reviewed branch, and with it the work tree that has it checked out."""
        ref = self._reviewed_ref()
        where = ref.removeprefix("refs/heads/")
        tip = self.repo.git.ask("rev-parse", "--verify", "-q", ref)
        if tip and self._holds_revisions(tip):
            return ApplyResult(self._applied_commit(tip), where, already=True)
        start = self._start(tip, where)
        assert tip
        work_trees = self._work_trees(ref)
        self._require_nothing_under_way(ref, work_trees)
        for git in work_trees:
            self._require_no_overlap(git, start, cached=True)

        new = self._signed(start, tip)
        updated: list[Git] = []
        try:
            for git in work_trees:
                _update_files(git, tip, new)
                updated.append(git)
            self.repo.git.run("update-ref", "-m", f"debate: apply {self.debate_id}", ref, new, tip)
        except (GitError, KeyboardInterrupt):
            for git in updated:
                _update_files(git, new, tip)
            raise
        return ApplyResult(new, where)

    def to_new_branch(self, name: str) -> ApplyResult:
        ref = f"refs/heads/{name}"
        if name.startswith("-") or name == "HEAD" or self.repo.git.ask("check-ref-format", ref) is None:
            raise UsageError(f"'{one_line(name, 80)}' cannot be the name of a branch.", "Choose another.")
        if tip := self.repo.git.ask("rev-parse", "--verify", "-q", ref):
            if self._holds_revisions(tip):
                return ApplyResult(self._applied_commit(tip), name, already=True)
            raise UsageError(f"The branch {name} already exists.", "Choose a new name.")
        new = self._signed(self.change.head, self.change.head)
        self.repo.git.run("update-ref", "-m", f"debate: apply {self.debate_id}", ref, new, "")
        return ApplyResult(new, name)

    def as_edits(self) -> ApplyResult:
        """Into the files, and for staged work into the index too."""
        staged = self.change.source is Source.STAGED
        where = "the index and the work tree" if staged else "the work tree"
        if self._has_edits(self.revision, staged):
            return ApplyResult(self.revision, where, already=True)
        start = self.change.head
        if self.earlier and not self._has_edits(self.change.head, staged):
            start = self.earlier[0]
        if staged:
            git = self.repo.git.with_user_attributes()
            self._require_no_overlap(git, start, cached=True)
            _update_files(git, start, self.revision)
        else:
            with private_index(self.repo) as git:
                git.run("read-tree", start)
                self._require_no_overlap(git, start, cached=False)
                _update_files(git, start, self.revision)
        return ApplyResult(self.revision, where)

    def patch(self) -> bytes:
        flags = ("-r", "-p", "--binary", "--no-color", "--no-ext-diff", "--no-textconv")
        return self.repo.git.run("diff-tree", *flags, self.change.head, self.revision, "--")

    def _reviewed_ref(self) -> str:
        if self.change.branch:
            return f"refs/heads/{self.change.branch}"
        current = self.repo.git.ask("symbolic-ref", "-q", "HEAD") or "HEAD"
        tip = self.repo.git.ask("rev-parse", "--verify", "-q", "HEAD")
        if tip and (tip == self.change.head or self._holds_revisions(tip)):
            return current
        raise UsageError(
            "The reviewed commit is not the tip of a branch here, so nothing was changed.", self._by_hand()
        )

    def _by_hand(self) -> str:
        return (
            f"Run `git debate apply {self.debate_id} --branch NAME`, "
            f"or `git cherry-pick {self.change.head[:12]}..{self.revision[:12]}` where the fixes belong."
        )

    def _holds_revisions(self, tip: str) -> bool:
        return is_ancestor(self.repo, self._applied_commit(tip), tip)

    def _applied_commit(self, tip: str) -> str:
        """The revision, or the signed copy of it that is in this history."""
        tree = tree_of(self.repo, self.revision)
        flags = ("--no-commit-header", "--format=%T %H", "-F", f"--grep=Debate: {self.debate_id}")
        copies = self.repo.git.text("rev-list", *flags, tip, f"^{self.change.head}", "--")
        for line in copies.splitlines():
            if line.startswith(tree):
                return line.split()[1]
        return self.revision

    def _start(self, tip: str | None, where: str) -> str:
        """The commit of the debate's own line at which the branch stands."""
        if tip and self.earlier and tip == self.earlier[1]:
            return self.earlier[0]
        if tip and is_ancestor(self.repo, self.change.head, tip) and is_ancestor(self.repo, tip, self.revision):
            return tip
        how = "has moved since the review" if tip else "no longer exists"
        raise UsageError(f"{where} {how}, so nothing was changed.", self._by_hand())

    def _work_trees(self, ref: str) -> list[Git]:
        """Those that have the branch checked out."""
        user = self.repo.git.with_user_attributes()
        found = []
        current = user.ask("symbolic-ref", "-q", "HEAD") or "HEAD"
        if current == ref:
            found.append(user)
        if ref == "HEAD":
            return found
        listing = self.repo.git.text("worktree", "list", "--porcelain")
        for entry in listing.split("\n\n"):
            lines = entry.split("\n")
            path = Path(lines[0].removeprefix("worktree "))
            is_another = path.is_dir() and path.resolve() != self.repo.top.resolve()
            if is_another and f"branch {ref}" in lines:
                found.append(structs.replace(user, cwd=path, env={}))
        return found

    def _require_nothing_under_way(self, ref: str, work_trees: Sequence[Git]) -> None:
        operations = []
        if self._is_being_rebased(ref):
            operations.append("rebase")
        for git in work_trees:
            folder = Path(git.text("rev-parse", "--absolute-git-dir"))
            for name, operation in _UNDER_WAY.items():
                if (folder / name).exists():
                    operations.append(operation)
        if operations:
            raise UsageError(
                f"A {operations[0]} is under way, so nothing was changed.", "Finish or abort it, then apply."
            )

    def _is_being_rebased(self, ref: str) -> bool:
        """A rebase detaches HEAD, so no work tree lists the branch as checked out."""
        common_dir = self.repo.common_dir
        for folder in (common_dir, *common_dir.glob("worktrees/*")):
            for kind in ("rebase-merge", "rebase-apply"):
                head_name = folder / kind / "head-name"
                if head_name.is_file() and head_name.read_bytes().strip() == os.fsencode(ref):
                    return True
        return False

    def _has_edits(self, commit: str, staged: bool) -> bool:
        paths = changed_paths(self.repo, self.change.head, self.revision)
        if staged:
            return not self.repo.git.run("diff-index", "--cached", "--name-only", commit, "--", *_literal(paths))
        with private_index(self.repo) as git:
            git.run("read-tree", commit)
            return not _differing(git, commit, paths, cached=False)

    def _require_no_overlap(self, git: Git, start: str, cached: bool) -> None:
        paths = changed_paths(self.repo, start, self.revision)
        if not paths:
            return
        overlap = _differing(git, start, paths, cached)
        if not overlap:
            return
        # A run that was killed between writing the files and moving the branch has left them right already.
        if not _differing(git, self.revision, paths, cached):
            return
        names = ", ".join(map(shown_path, overlap[:_MAX_NAMED_PATHS]))
        if len(overlap) > _MAX_NAMED_PATHS:
            names += ", ..."
        if self.change.source is Source.COMMITS:
            way_out = (
                f"Stash them, run `git debate apply {self.debate_id}`, then `git stash pop`; or use --branch NAME."
            )
        else:
            way_out = f"Merge by hand from `git diff {self.change.head[:12]} {self.revision[:12]}`, or review again."
        raise UsageError(f"Your local edits to {names} overlap the revisions, so nothing was changed.", way_out)

    def _signed(self, start: str, parent: str) -> str:
        """Revisions are made unattended, so they are signed only now, when the user is there to unlock a key."""
        signs = self.repo.git.ask("config", "--type=bool", "commit.gpgsign") == "true"
        if not signs and parent == start:
            return self.revision
        flag = "-S" if signs else "--no-gpg-sign"
        commits = self.repo.git.text("rev-list", "--reverse", self.revision, f"^{start}", "--")
        for commit in commits.split():
            message = self.repo.git.run("cat-file", "commit", commit).partition(b"\n\n")[2]
            try:
                parent = self.repo.git.text("commit-tree", flag, f"{commit}^{{tree}}", "-p", parent, stdin=message)
            except GitError as error:
                raise UsageError(
                    f"The revisions could not be signed, so nothing was changed: {error.message}.",
                    f"Mend commit signing, then run `git debate apply {self.debate_id}`.",
                ) from error
        return parent


def _update_files(git: Git, old: str, new: str) -> None:
    """Git's own two-way merge, which keeps every other staged and unstaged edit, and writes all or nothing."""
    git.ask("update-index", "-q", "--refresh")
    git.run("read-tree", "-m", "-u", "--no-recurse-submodules", old, new)


def _differing(git: Git, commit: str, paths: Sequence[str], cached: bool) -> list[str]:
    """Which of these paths the index or the files do not have as the commit has them."""
    flags = ("-z", "--name-only", "--no-renames", "--no-ext-diff", "--no-textconv", "--no-relative")
    refreshing = structs.replace(git, settings=(*git.settings, "diff.autoRefreshIndex=true"))
    in_files = refreshing.text("diff", *flags, commit, "--", *_literal(paths))
    names = set(in_files.split("\0"))
    if cached:
        in_index = refreshing.text("diff", *flags, "--cached", commit, "--", *_literal(paths))
        names.update(in_index.split("\0"))
    names.update(_in_the_way(git, paths))
    return sorted(name for name in names if name)


def _in_the_way(git: Git, paths: Sequence[str]) -> list[str]:
    """Untracked files at, below or above these paths. Git would overwrite the ignored ones without a word."""
    parents = {str(parent) for path in paths for parent in Path(path).parents[:-1]}
    not_folders = []
    for name in parents:
        parent = git.cwd / name
        if parent.is_symlink() or parent.is_file():
            not_folders.append(name)
    untracked = git.text("ls-files", "-z", "--others", "--", *_literal([*paths, *not_folders]))
    return [name for name in untracked.split("\0") if name]


def _literal(paths: Sequence[str]) -> list[str]:
    return [f":(literal){path}" for path in paths]
