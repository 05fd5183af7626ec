"""Putting our shims in the place of git's hooks, and taking them out again."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from git_debate.core.errors import UsageError
from git_debate.files import remove, write_atomically
from git_debate.repo.git import Git, Repository

_OWN_NAME = rb"basename|\$\{0#|argv\[[01]\]|PROGRAM_NAME|__file__"


class Hook(NamedTuple):
    """One of git's hooks that we have a shim for."""

    name: str  # git's name for it
    script: str  # the part of its shim that is its own, in hooks/
    namesake: str  # the folder through which an earlier hook that acts on its own name is run
    command: str  # what somebody else's hook runs, to do without the shim
    pre_commit_id: str | None

    @property
    def mark(self) -> str:
        return f"# git-debate {self.name} shim"

    def is_run_by(self, path: Path) -> bool:
        verb = " ".join(self.command.split()[2:4])
        calls = [f"git[ -]debate {verb}", *([f"id: *[\"']?{self.pre_commit_id}"] if self.pre_commit_id else [])]
        pattern = rf"(?m)^[^#\n]*({'|'.join(calls)})(?![\w-])"
        return path.is_file() and bool(re.search(pattern.encode(), path.read_bytes()))


PRE_PUSH = Hook("pre-push", "push.sh", "before-debate", 'git debate hook run "$@"', "git-debate")
POST_COMMIT = Hook(
    "post-commit", "commit.sh", "before-debate-commit", "git debate hook commit", "git-debate-background"
)
POST_REWRITE = POST_COMMIT._replace(name="post-rewrite", namesake="before-debate-rewrite")
POST_CHECKOUT = Hook("post-checkout", "checkout.sh", "before-debate-checkout", "git debate hook install", None)
BACKGROUND = (POST_COMMIT, POST_REWRITE)


@dataclass(frozen=True)
class Hooks:
    """The hooks of one work tree."""

    repo: Repository

    @cached_property
    def folder(self) -> Path:
        return Path(self._plain_git.text("rev-parse", "--path-format=absolute", "--git-path", "hooks"))

    @property
    def _plain_git(self) -> Git:
        return Git(self.repo.top, self.repo.git.env, settings=())  # our own settings switch hooks off

    @cached_property
    def differs_by_work_tree(self) -> bool:
        """Git looks for a relative core.hooksPath in each work tree on its own."""
        path = self._plain_git.ask("config", "--type=path", "core.hooksPath")
        return path is not None and not os.path.isabs(path)

    def in_other_work_trees(self) -> list["Hooks"]:
        if not self.differs_by_work_tree:
            return []
        listing = self.repo.git.text("worktree", "list", "--porcelain")
        tops = [Path(line.removeprefix("worktree ")) for line in listing.split("\n") if line.startswith("worktree ")]
        others = [top for top in tops if (top / ".git").exists() and not top.samefile(self.repo.top)]
        return [Hooks(replace(self.repo, top=top, git=Git(top))) for top in others]

    @property
    def belongs_to_husky(self) -> bool:
        return self.folder.parts[-2:] == (".husky", "_")

    def place(self, hook: Hook) -> "Place":
        """The pre-commit framework moves a hook that it finds to NAME.legacy, and runs it from there."""
        places = [Place(self.repo, hook, self.folder / name) for name in (hook.name, f"{hook.name}.legacy")]
        return next((place for place in places if place.has_shim), places[0])

    @property
    def runs_first(self) -> bool:
        """Whether the shim is the very hook that git runs for a push."""
        return Place(self.repo, PRE_PUSH, self.folder / PRE_PUSH.name).has_shim

    def find_gate(self) -> Path | None:
        return self.find_caller(PRE_PUSH)

    @property
    def reviews_commits(self) -> bool:
        """Whether a commit in this work tree asks for a background review."""
        return self.find_caller(POST_COMMIT) is not None

    def find_caller(self, hook: Hook) -> Path | None:
        """The file through which this hook reaches us: the shim, the user's own hook, or a hook manager's file."""
        place = self.place(hook)
        if not os.access(place.path, os.X_OK):
            return None
        if place.has_shim:
            return place.path
        top = self.repo.top
        scripts = sorted(top.glob(f".lefthook*/{hook.name}/*"))
        files = (place.path, top / ".husky" / hook.name, *scripts, top / ".pre-commit-config.yaml")
        return next(filter(hook.is_run_by, files), None)


@dataclass(frozen=True)
class Place:
    """Where one shim goes. A hook that is there already is moved aside, and the shim runs it."""

    repo: Repository
    hook: Hook
    path: Path

    @property
    def has_shim(self) -> bool:
        return self.path.is_file() and self.hook.mark.encode() in self.path.read_bytes()[:200]

    @property
    def earlier(self) -> Path:
        return self.path.with_name(f"{self.hook.name}.before-debate")

    def take(self, shim: bytes) -> None:
        if not self.has_shim:
            self._clear()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(self.path, shim)
        self.path.chmod(0o755)

    def give_back(self) -> bool:
        """Says whether the shim was there."""
        if not self.has_shim:
            return False
        if os.path.lexists(self.earlier):
            self.earlier.replace(self.path)
        else:
            self.path.unlink()
        remove(self.path.with_name(self.hook.namesake))
        return True

    def _clear(self) -> None:
        if not os.path.lexists(self.path):
            return
        if self.repo.tracks(self.path):
            raise self._must_stay("is committed, so it is left as it is")
        if os.path.lexists(self.earlier) and not _alike(self.path, self.earlier):
            cause = f"Both {self.path} and {self.earlier.name} beside it hold other hooks."
            raise UsageError(cause, "Merge or remove one of them.")
        self._keep_its_name()
        self.path.replace(self.earlier)

    def _must_stay(self, why: str) -> UsageError:
        return UsageError(f"{self.path} {why}.", f"Add this line to it instead: {self.hook.command}")

    def _keep_its_name(self) -> None:
        """A hook that acts on its own name is run through a link of that name, with links to its neighbours."""
        text = self.path.read_bytes() if self.path.is_file() else b""
        folder = self.path.with_name(self.hook.namesake)
        remove(folder)
        if not re.search(_OWN_NAME, text):
            return
        if b"/.." in text:
            raise self._must_stay("depends on both its name and its folder, so it cannot be moved aside")
        links = {path.name: path.name for path in self.path.parent.iterdir()} | {self.hook.name: self.earlier.name}
        folder.mkdir()
        for name, target in links.items():
            (folder / name).symlink_to(f"../{target}")


def _alike(one: Path, other: Path) -> bool:
    return one.is_file() and other.is_file() and one.read_bytes() == other.read_bytes()


def committed_branch(repo: Repository) -> str | None:
    """What hooks/commit.sh names, for a hook manager that runs us without it. None in the middle of a rebase."""
    if ref := repo.git.ask("symbolic-ref", "-q", "HEAD"):
        return ref
    # `rebase --apply` runs only post-rewrite, at its end.
    is_rebasing = Path(repo.git.env["GIT_DIR"], "rebase-merge").is_dir()
    return None if is_rebasing else "HEAD"
