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

_UNDER_WAY = {
    "MERGE_HEAD": "merge", "CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert",
    "rebase-merge": "rebase", "rebase-apply": "rebase", "BISECT_LOG": "bisect",
}  # fmt: skip


@dataclass(frozen=True)
class Landed:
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

    def to_branch(self) -> Landed:
        """Fast-forward the reviewed branch, and with it the work tree that has it checked out."""
        ref = self._reviewed_ref()
        where = ref.removeprefix("refs/heads/")
        tip = self.repo.git.ask("rev-parse", "--verify", "-q", ref)
        if tip and self._holds_revisions(tip):
            return Landed(self._as_landed(tip), where, already=True)
        start = self._start(tip, where)
        assert tip
        holders = self._work_trees(ref)
        for git in holders:
            self._require_clear(git, start, cached=True)
        new = self._signed(start, tip)
        done: list[Git] = []
        try:
            for git in holders:
                self._carry(git, tip, new)
                done.append(git)
            self.repo.git.run("update-ref", "-m", f"debate: apply {self.debate_id}", ref, new, tip)
        except (GitError, KeyboardInterrupt):
            for git in done:
                self._carry(git, new, tip)
            raise
        return Landed(new, where)

    def to_new_branch(self, name: str) -> Landed:
        ref = f"refs/heads/{name}"
        if name.startswith("-") or name == "HEAD" or self.repo.git.ask("check-ref-format", ref) is None:
            raise UsageError(f"'{one_line(name, 80)}' cannot be the name of a branch.", "Choose another.")
        if tip := self.repo.git.ask("rev-parse", "--verify", "-q", ref):
            if self._holds_revisions(tip):
                return Landed(self._as_landed(tip), name, already=True)
            raise UsageError(f"The branch {name} already exists.", "Choose a new name.")
        new = self._signed(self.change.head, self.change.head)
        self.repo.git.run("update-ref", "-m", f"debate: apply {self.debate_id}", ref, new, "")
        return Landed(new, name)

    def as_edits(self) -> Landed:
        """Into the files, and for staged work into the index too."""
        staged = self.change.source is Source.STAGED
        where = "the index and the work tree" if staged else "the work tree"
        start = self.earlier[0] if self.earlier else self.change.head
        if self._has_edits(self.revision, staged):
            return Landed(self.revision, where, already=True)
        start = self.change.head if self._has_edits(self.change.head, staged) else start
        if staged:
            git = self.repo.git.with_user_attributes()
            self._require_clear(git, start, cached=True)
            self._carry(git, start, self.revision)
        else:
            with private_index(self.repo) as git:
                git.run("read-tree", start)
                self._require_clear(git, start, cached=False)
                self._carry(git, start, self.revision)
        return Landed(self.revision, where)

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
        return is_ancestor(self.repo, self._as_landed(tip), tip)

    def _as_landed(self, tip: str) -> str:
        """The revision, or the signed copy of it that is in this history."""
        tree = tree_of(self.repo, self.revision)
        copies = self.repo.git.text(
            "rev-list", "--no-commit-header", "--format=%T %H", "-F", f"--grep=Debate: {self.debate_id}",
            tip, f"^{self.change.head}", "--",
        )  # fmt: skip
        return next((line.split()[1] for line in copies.splitlines() if line.startswith(tree)), self.revision)

    def _start(self, tip: str | None, where: str) -> str:
        """The commit of the debate's own line at which the branch stands."""
        if tip and self.earlier and tip == self.earlier[1]:
            return self.earlier[0]
        if tip and is_ancestor(self.repo, self.change.head, tip) and is_ancestor(self.repo, tip, self.revision):
            return tip
        how = "has moved since the review" if tip else "no longer exists"
        raise UsageError(f"{where} {how}, so nothing was changed.", self._by_hand())

    def _work_trees(self, ref: str) -> list[Git]:
        """Those that have the branch checked out. One that is in the middle of something with it is a refusal."""
        user = self.repo.git.with_user_attributes()
        found = [user] if (user.ask("symbolic-ref", "-q", "HEAD") or "HEAD") == ref else []
        for entry in self.repo.git.text("worktree", "list", "--porcelain").split("\n\n") if ref != "HEAD" else ():
            path = Path(entry.partition("\n")[0].removeprefix("worktree "))
            if path.is_dir() and path.resolve() != self.repo.top.resolve() and f"branch {ref}" in entry.split("\n"):
                found.append(structs.replace(user, cwd=path, env={}))
        folders = [self.repo.common_dir, *self.repo.common_dir.glob("worktrees/*")]
        rebased = (folder / kind / "head-name" for folder in folders for kind in ("rebase-merge", "rebase-apply"))
        busy = ["rebase" for name in rebased if name.is_file() and name.read_bytes().strip() == os.fsencode(ref)]
        for git in found:
            folder = Path(git.text("rev-parse", "--absolute-git-dir"))
            busy += [what for name, what in _UNDER_WAY.items() if (folder / name).exists()]
        if busy:
            raise UsageError(f"A {busy[0]} is under way, so nothing was changed.", "Finish or abort it, then apply.")
        return found

    def _differing(self, git: Git, commit: str, paths: Sequence[str], cached: bool) -> list[str]:
        """Which of these paths the index or the files do not have as the commit has them."""
        literal = [f":(literal){path}" for path in paths]
        flags = ("-z", "--name-only", "--no-renames", "--no-ext-diff", "--no-textconv", "--no-relative")
        careful = structs.replace(git, settings=(*git.settings, "diff.autoRefreshIndex=true"))
        names = [
            careful.text("diff", *flags, *mode, commit, "--", *literal) for mode in ([], ["--cached"])[: 1 + cached]
        ]
        return sorted({*filter(None, "\0".join(names).split("\0")), *_in_the_way(git, paths)})

    def _has_edits(self, commit: str, staged: bool) -> bool:
        paths = changed_paths(self.repo, self.change.head, self.revision)
        if staged:
            literal = [f":(literal){path}" for path in paths]
            return not self.repo.git.run("diff-index", "--cached", "--name-only", commit, "--", *literal)
        with private_index(self.repo) as git:
            git.run("read-tree", commit)
            return not self._differing(git, commit, paths, cached=False)

    def _require_clear(self, git: Git, start: str, cached: bool) -> None:
        paths = changed_paths(self.repo, start, self.revision)
        overlap = self._differing(git, start, paths, cached) if paths else []
        # A run that was killed between writing the files and moving the branch has left them right already.
        if overlap and self._differing(git, self.revision, paths, cached):
            names = ", ".join(map(shown_path, overlap[:5])) + (", ..." if overlap[5:] else "")
            committed = self.change.source is Source.COMMITS
            raise UsageError(
                f"Your local edits to {names} overlap the revisions, so nothing was changed.",
                f"Stash them, run `git debate apply {self.debate_id}`, then `git stash pop`; or use --branch NAME."
                if committed
                else f"Merge by hand from `git diff {self.change.head[:12]} {self.revision[:12]}`, or review again.",
            )

    def _carry(self, git: Git, old: str, new: str) -> None:
        """Git's own two-way merge, which keeps every other staged and unstaged edit, and writes all or nothing."""
        git.ask("update-index", "-q", "--refresh")
        git.run("read-tree", "-m", "-u", "--no-recurse-submodules", old, new)

    def _signed(self, start: str, parent: str) -> str:
        """Revisions are made unattended, so they are signed only now, when the user is there to unlock a key."""
        signs = self.repo.git.ask("config", "--type=bool", "commit.gpgsign") == "true"
        if not signs and parent == start:
            return self.revision
        for commit in self.repo.git.text("rev-list", "--reverse", self.revision, f"^{start}", "--").split():
            message = self.repo.git.run("cat-file", "commit", commit).partition(b"\n\n")[2]
            try:
                flag = "-S" if signs else "--no-gpg-sign"
                parent = self.repo.git.text("commit-tree", flag, f"{commit}^{{tree}}", "-p", parent, stdin=message)
            except GitError as error:
                raise UsageError(
                    f"The revisions could not be signed, so nothing was changed: {error.message}.",
                    f"Mend commit signing, then run `git debate apply {self.debate_id}`.",
                ) from error
        return parent


def _in_the_way(git: Git, paths: Sequence[str]) -> list[str]:
    """Untracked files at, below or above these paths. Git would overwrite the ignored ones without a word."""
    above = {str(parent) for path in paths for parent in Path(path).parents[:-1]}
    files = [name for name in above if (git.cwd / name).is_symlink() or (git.cwd / name).is_file()]
    untracked = git.text("ls-files", "-z", "--others", "--", *(f":(literal){path}" for path in (*paths, *files)))
    return list(filter(None, untracked.split("\0")))
