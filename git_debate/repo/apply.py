"""Where fixes go, what that work holds already, and what stands in their way. publish.py does the writing."""

import os
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from msgspec import structs

from git_debate.core.errors import UsageError
from git_debate.core.events import Applied
from git_debate.core.record import Record
from git_debate.core.text import one_line, shown_path
from git_debate.core.topic import Change, PullRequest, Source
from git_debate.repo import leaks
from git_debate.repo.copies import TRAILER, Ground, as_reviewed, stored_with
from git_debate.repo.folding import RevisionLine
from git_debate.repo.git import Git, Repository
from git_debate.repo.merging import literal
from git_debate.repo.publish import Publisher, RefMove
from git_debate.repo.revisions import changed_paths, tree_of
from git_debate.repo.trees import is_ancestor
from git_debate.repo.versions import revision_range
from git_debate.repo.worktree import commit_tree, private_index, read_status, write_tree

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
_COPY_OF = re.compile(rf"^(?:{TRAILER}|Picked-from: )(\w+)$", re.MULTILINE)


@dataclass(frozen=True)
class Target:
    where: str
    ground: Ground
    publish: Callable[[str], None]  # takes it from the ground's commit to this one
    keeps_commits: bool = True  # and not only the edits that they make
    is_fixed: bool = False  # it is a branch that was to be made, and so must not be moved


@dataclass(frozen=True)
class Targets:
    """They are read under the publisher's lock, so no other `apply` changes one before it is published."""

    repo: Repository
    record: Record
    line: RevisionLine
    publisher: Publisher

    @property
    def change(self) -> Change:
        return self.record.topic.change

    @property
    def by_diff(self) -> str:
        revision = self.line.accepted.commit
        return f"Merge by hand from `git diff {self.change.head[:12]} {revision[:12]}`, or review again."

    def reviewed_branch(self) -> Target:
        """Or, where no local branch was reviewed, the one that plainly stands for the reviewed commit."""
        change = self.change
        if change.pull:
            raise no_branch_of_the_users(self.record, change.pull)
        if change.branch and self._tip(f"refs/heads/{change.branch}"):
            return self._branch(f"refs/heads/{change.branch}")
        tracking = self._tracking()
        if len(tracking) == 1 and is_ancestor(self.repo, change.head, tracking[0]):
            return self._branch(tracking[0])
        if self._tip("HEAD") and not change.branch:
            current = self._branch(_checked_out(self.repo.git))
            is_still_detached = change.end == "HEAD" and current.where == "HEAD"
            if current.ground.is_reviewed or current.ground.taken or is_still_detached:
                return current
        raise self._no_branch(tracking)

    def current_branch(self) -> Target:
        return self._branch(_checked_out(self.repo.git))

    def new_branch(self, name: str) -> Target:
        ref = f"refs/heads/{name}"
        if name.startswith("-") or name == "HEAD" or self.repo.git.ask("check-ref-format", ref) is None:
            raise UsageError(f"'{one_line(name, 80)}' cannot be the name of a branch.", "Choose another.")
        if self._tip(ref):
            return replace(self._branch(ref), is_fixed=True)
        return Target(name, as_reviewed(self.record), lambda new: self.publisher.move_ref(self._move(ref, "", new)))

    def uncommitted_work(self) -> Target:
        """The files, and for staged work the index too."""
        staged = self.change.source is Source.STAGED
        ground = self._reviewed_ground(frozenset(), partial(self._has_edits, staged=staged))
        if ground is None:
            tree = write_tree(self.repo, read_status(self.repo), staged_only=staged)
            ground = Ground(tree, tree, frozenset(), is_reviewed=False)
        if ground.commit == self.change.tree:
            ground = structs.replace(ground, commit=self.change.head)
        else:
            work = commit_tree(self.repo, ground.commit, self.change.head, "Uncommitted work")
            ground = structs.replace(ground, commit=work)
        old = ground.commit

        def publish(new: str) -> None:
            check = partial(self._require_no_overlap, old=old, new=new, cached=staged)
            self.publisher.publish([self.repo.git], old, new, check, staged)

        return Target(
            "the index and the work tree" if staged else "the work tree", ground, publish, keeps_commits=False
        )

    def accepted_within(self, tip: str) -> str | None:
        """The commit of this history that is the reviewed work with all the fixes."""
        commits = self.repo.git.text("rev-list", "--no-commit-header", "--format=%T %H", *self._since_the_base(tip))
        alike = [line.split()[1] for line in commits.splitlines() if line.startswith(self.line.accepted.tree)]
        return next((commit for commit in reversed(alike) if self._has_a_sound_history(commit)), None)

    def _branch(self, ref: str) -> Target:
        where, tip = ref.removeprefix("refs/heads/"), self._tip(ref)
        if not tip:
            raise UsageError(f"{where} has no commit to put the revisions on.", "Commit your work first.")
        tree, taken = tree_of(self.repo, tip), taken_in(self.repo, self.record, self.line, tip)
        ground = self._reviewed_ground(taken, lambda stored: stored == tree)
        if ground is None or not self._has_a_sound_history(tip):
            ground = Ground(tip, tree, taken, is_reviewed=False)
        return Target(where, structs.replace(ground, commit=tip), partial(self._advance, ref, tip))

    def _reviewed_ground(self, likeliest: frozenset[str], holds: Callable[[str], bool]) -> Ground | None:
        """If the work is the reviewed one with some of the fixes. For its commit, the ground has the tree as stored."""
        earlier = [_taken_by(self.line, applied) for applied in reversed(self.record.of(Applied))]
        for taken in dict.fromkeys([*filter(None, [likeliest]), *earlier, frozenset(), self.line.commits]):
            if tree := self.line.tree_with(taken):
                for stored in self._forms_of(taken, tree):
                    if holds(stored):
                        return Ground(stored, tree, taken, is_reviewed=True)
        return None

    def _forms_of(self, taken: frozenset[str], tree: str) -> Iterator[str]:
        yield tree
        # Fixes that the filters refuse cannot be what the work holds.
        with suppress(UsageError):
            if taken:
                yield stored_with(self.repo, self.record, self.line, taken, tree)

    def _has_a_sound_history(self, commit: str) -> bool:
        """Other commits may end in the reviewed code, as after an autosquash, if they bring no secret of their own."""
        change = self.change
        applied = [each.commit for each in self.record.of(Applied) if not each.moved]
        if commit in (change.head, *self.line.commits, *applied):
            return True
        if change.base != self.repo.empty_tree and not is_ancestor(self.repo, change.base, commit):
            return False
        return not leaks.in_history(self.repo, [change.base], commit, (), self.record.opened.given.findings)

    def _since_the_base(self, tip: str) -> list[str]:
        return [*revision_range(self.repo, [self.change.base], tip), "--"]

    def _tracking(self) -> list[str]:
        """The local branches that follow the remote's branch that was reviewed."""
        git = self.repo.git
        reviewed = git.ask("rev-parse", "--verify", "-q", "--symbolic-full-name", "--end-of-options", self.change.end)
        if not (reviewed or "").startswith("refs/remotes/"):
            return []
        rows = git.text("for-each-ref", "--format=%(refname) %(upstream)", "refs/heads").split("\n")
        return [row.split()[0] for row in rows if row.split()[1:] == [reviewed]]

    def _no_branch(self, tracking: Sequence[str]) -> UsageError:
        name = shlex.quote(self.record.id)
        cause = "The reviewed commit is not the tip of a branch here"
        way_out = (
            f"Run `git debate apply {name}` with --branch NAME for a new branch that has it and the fixes, "
            "with --here to put the fixes on the current one, or with --patch for a file."
        )
        if self.change.branch:
            cause = f"{self.change.branch} no longer exists"
        elif len(tracking) == 1:
            branch = tracking[0].removeprefix("refs/heads/")
            cause = f"{branch} tracks {self.change.end} but lacks the reviewed commit"
            way_out += f" Or pull into {branch} first."
        return UsageError(f"{cause}, so nothing was changed.", way_out)

    def _advance(self, ref: str, tip: str, new: str) -> None:
        work_trees = self._work_trees(ref)
        self._require_nothing_under_way(ref, work_trees)

        def check(git: Git) -> None:
            if _checked_out(git) != ref:
                raise UsageError("Another branch has just been checked out, so nothing was changed.", "Apply again.")
            self._require_no_overlap(git, tip, new, cached=True, stashable=True)

        self.publisher.publish(work_trees, tip, new, check, move=self._move(ref, tip, new))

    def _move(self, ref: str, old: str, new: str) -> RefMove:
        return RefMove(ref, old, new, f"debate: apply {self.record.id}")

    def _tip(self, ref: str) -> str | None:
        return self.repo.git.ask("rev-parse", "--verify", "-q", ref)

    def _work_trees(self, ref: str) -> list[Git]:
        """Those that have the branch checked out."""
        user = self.repo.git.with_user_attributes()
        found = []
        if _checked_out(user) == ref:
            found.append(user)
        if ref == "HEAD":
            return found
        listing = self.repo.git.text("worktree", "list", "--porcelain")
        for entry in listing.split("\n\n"):
            lines = entry.split("\n")
            path = Path(lines[0].removeprefix("worktree "))
            # For a submodule, and with --separate-git-dir, git lists the git directory in the main work tree's place.
            if path.resolve() == self.repo.common_dir.resolve():
                path = self._main_work_tree()
            is_another = path.is_dir() and path.resolve() != self.repo.top.resolve()
            if is_another and f"branch {ref}" in lines:
                found.append(structs.replace(user, cwd=path, env={}))
        return found

    def _main_work_tree(self) -> Path:
        repo = self.repo
        if Path(repo.git.text("rev-parse", "--absolute-git-dir")).resolve() == repo.common_dir.resolve():
            return repo.top
        configured = repo.git.ask("config", "--file", str(repo.common_dir / "config"), "core.worktree")
        return repo.common_dir / (configured or "")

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

    def _has_edits(self, tree: str, staged: bool) -> bool:
        """Whether the files that the fixes edit are as this tree has them."""
        paths = self.line.paths
        if staged:
            return not self.repo.git.run("diff-index", "--cached", "--name-only", tree, "--", *literal(paths))
        with private_index(self.repo) as git:
            git.run("read-tree", tree)
            return not _differing(git, tree, paths, cached=False)

    def _require_no_overlap(self, git: Git, old: str, new: str, cached: bool, stashable: bool = False) -> None:
        paths = changed_paths(self.repo, old, new)
        if not paths:
            return
        overlap = _differing(git, old, paths, cached)
        # Edits that are the very same as the revisions' are in nobody's way.
        if not overlap or not _differing(git, new, paths, cached):
            return
        names = ", ".join(map(shown_path, overlap[:_MAX_NAMED_PATHS]))
        if len(overlap) > _MAX_NAMED_PATHS:
            names += ", ..."
        stash = "Stash them with `git stash -u`, apply again, then `git stash pop`; or use --branch NAME."
        raise UsageError(
            f"Your local edits to {names} overlap the revisions, so nothing was changed.",
            stash if stashable else self.by_diff,
        )


def no_branch_of_the_users(record: Record, pull: PullRequest) -> UsageError:
    name = shlex.quote(record.id)
    return UsageError(
        f"Pull request {pull.number} is on no branch of yours, so nothing was changed.",
        f"Run `git debate apply {name}` with --branch NAME for a new branch that has it and the fixes, "
        "with --patch for a file, or with --here to put the fixes on the current branch.",
    )


def taken_in(repo: Repository, record: Record, line: RevisionLine, tip: str) -> frozenset[str]:
    """The debate's commits that this history holds, or holds copies of."""
    change = record.topic.change
    search = (f"--grep=^{TRAILER}", "--grep=^Picked-from: ", "--no-commit-header", "--format=%B")
    copied = _COPY_OF.findall(repo.git.text("rev-list", *search, *revision_range(repo, [change.base], tip), "--"))
    lacking = repo.git.text("rev-list", line.accepted.commit, f"^{tip}", f"^{change.head}").split()
    taken = line.commits.difference(lacking) | line.commits.intersection(copied)
    for applied in record.of(Applied):
        if is_ancestor(repo, applied.commit, tip):
            taken |= _taken_by(line, applied)
    return taken


def _taken_by(line: RevisionLine, applied: Applied) -> frozenset[str]:
    return frozenset(step.commit for step in line.up_to(applied.revision)).difference(applied.left_commits)


def _checked_out(git: Git) -> str:
    return git.ask("symbolic-ref", "-q", "HEAD") or "HEAD"


def _differing(git: Git, commit: str, paths: Sequence[str], cached: bool) -> list[str]:
    """Which of these paths the index or the files do not have as the commit has them."""
    flags = ("-z", "--name-only", "--no-renames", "--no-ext-diff", "--no-textconv", "--no-relative")
    refreshing = structs.replace(git, settings=(*git.settings, "diff.autoRefreshIndex=true"))
    in_files = refreshing.text("diff", *flags, commit, "--", *literal(paths))
    names = set(in_files.split("\0"))
    if cached:
        in_index = refreshing.text("diff", *flags, "--cached", commit, "--", *literal(paths))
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
    untracked = git.text("ls-files", "-z", "--others", "--", *literal([*paths, *not_folders]))
    return [name for name in untracked.split("\0") if name]
