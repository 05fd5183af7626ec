"""Putting the pre-push shim in place, and taking it out again."""

import os
import re
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from git_debate.core.errors import UsageError
from git_debate.files import remove, write_atomically
from git_debate.repo.git import Git, Repository

_MARK = b"# git-debate pre-push shim"
_NAMESAKE = "before-debate"
_OWN_NAME = re.compile(rb"basename|\$\{0#|argv\[[01]\]|PROGRAM_NAME|__file__")


@dataclass(frozen=True)
class Hooks:
    repo: Repository

    @cached_property
    def folder(self) -> Path:
        plain = Git(self.repo.top, self.repo.git.env, settings=())  # our own settings switch hooks off
        return Path(plain.text("rev-parse", "--path-format=absolute", "--git-path", "hooks"))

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

    def uninstall(self) -> Path | None:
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
