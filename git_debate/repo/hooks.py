"""Putting the pre-push shim in place, and taking it out again."""

import os
import re
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from git_debate.core.errors import UsageError
from git_debate.files import remove, write_atomically
from git_debate.repo.git import Git, Repository

_MARK = b"# git-debate pre-push shim"
_FOLLOWER_MARK = b"# git-debate post-checkout shim"
_NAMESAKE = "before-debate"
_OWN_NAME = re.compile(rb"basename|\$\{0#|argv\[[01]\]|PROGRAM_NAME|__file__")

_MANAGERS = (".husky/pre-push", ".lefthook/pre-push/debate.sh", ".pre-commit-config.yaml")
_CALLS_US = re.compile(rb"(?m)^[^#\n]*(git[ -]debate hook run|id: *git-debate)")


@dataclass(frozen=True)
class Hooks:
    repo: Repository

    @cached_property
    def folder(self) -> Path:
        return Path(self._plain_git.text("rev-parse", "--path-format=absolute", "--git-path", "hooks"))

    @property
    def _plain_git(self) -> Git:
        return Git(self.repo.top, self.repo.git.env, settings=())  # our own settings switch hooks off

    @property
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
    def runs_first(self) -> bool:
        """Whether the shim is the very hook that git runs."""
        return self.shim == self.folder / "pre-push"

    def find_gate(self) -> Path | None:
        """The file through which git reviews this work tree's pushes: the shim, or a hook manager's."""
        if self.shim:
            return self.shim if os.access(self.shim, os.X_OK) else None
        hook = self.folder / "pre-push"
        if not os.access(hook, os.X_OK):
            return None
        files = (hook, *(self.repo.top / name for name in _MANAGERS))
        return next((path for path in files if path.is_file() and _CALLS_US.search(path.read_bytes())), None)

    @property
    def earlier(self) -> Path:
        return self.folder / "pre-push.before-debate"

    @property
    def shim(self) -> Path | None:
        """The pre-commit framework moves a hook that it finds to pre-push.legacy, and runs it from there."""
        paths = (self.folder / "pre-push", self.folder / "pre-push.legacy")
        return next((path for path in paths if path.is_file() and _MARK in path.read_bytes()[:200]), None)

    def install(self, shim: bytes) -> Path:
        if self.folder.parts[-2:] == (".husky", "_"):
            raise UsageError(
                "husky manages this repository's hooks, and would overwrite the shim.",
                'Add this line to .husky/pre-push instead: git debate hook run "$@"',
            )
        if self.folder.exists() and not self.folder.is_dir():
            raise UsageError(f"core.hooksPath is {self.folder}, which switches hooks off.", "Unset it first.")
        self.folder.mkdir(parents=True, exist_ok=True)
        path = self.shim or self.folder / "pre-push"
        if not self.shim and os.path.lexists(path):
            if os.path.lexists(self.earlier) and not _alike(path, self.earlier):
                raise UsageError(
                    f"Both {path} and {self.earlier.name} beside it hold other hooks.", "Merge or remove one of them."
                )
            self._keep_its_name(path)
            path.replace(self.earlier)
        write_atomically(path, shim.replace(b"\r\n", b"\n"))
        path.chmod(0o755)
        self.repo.state_dir.mkdir(exist_ok=True)
        write_atomically(self.repo.state_dir / "python", os.fsencode(sys.executable) + b"\n")
        return path

    def follow_new_work_trees(self, shim: bytes) -> bool:
        """Have `git worktree add` install the gate. That cannot be done where another post-checkout hook is there."""
        path = self.folder / "post-checkout"
        if os.path.lexists(path) and not self._follows:
            return False
        write_atomically(path, shim.replace(b"\r\n", b"\n"))
        path.chmod(0o755)
        return True

    @property
    def _follows(self) -> bool:
        path = self.folder / "post-checkout"
        return path.is_file() and _FOLLOWER_MARK in path.read_bytes()[:200]

    def uninstall(self) -> Path | None:
        if self._follows:
            (self.folder / "post-checkout").unlink()
        if path := self.shim:
            self.earlier.replace(path) if os.path.lexists(self.earlier) else path.unlink()
            remove(self.folder / _NAMESAKE)
        return path

    def _keep_its_name(self, hook: Path) -> None:
        """A hook that acts on its own name is run through a link of that name, with links to its neighbours."""
        text = hook.read_bytes() if hook.is_file() else b""
        remove(folder := self.folder / _NAMESAKE)
        if not _OWN_NAME.search(text):
            return
        if b"/.." in text:
            raise UsageError(
                f"{hook} depends on both its name and its folder, so it cannot be moved aside.",
                """Have it run `git debate hook run "$@"` with git's input instead.""",
            )
        links = {path.name: path.name for path in self.folder.iterdir()} | {hook.name: self.earlier.name}
        folder.mkdir()
        for name, target in links.items():
            (folder / name).symlink_to(f"../{target}")


def _alike(one: Path, other: Path) -> bool:
    return one.is_file() and other.is_file() and one.read_bytes() == other.read_bytes()
