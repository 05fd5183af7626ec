"""What a run is given, and what comes of it."""

from pathlib import Path

from msgspec import Struct

MB = 1024 * 1024
GB = 1024 * MB


class NotRun(Exception):
    """The sandbox or `setup` failed. That says nothing of the script, so it is neither a pass nor a failure."""


class Caps(Struct, frozen=True):
    """docs/sandbox.md lists them."""

    memory: int = 4 * GB
    processes: int = 512
    threads: int = 4096
    output: int = 16 * MB
    file: int = 2 * GB
    disk: int = 8 * GB
    temporary: int = 1 * GB  # for each of /tmp, /var/tmp, /dev/shm and the home folder


class Workspace(Struct, frozen=True):
    tree: Path  # a scratch checkout, which the script may ruin
    top: Path  # the user's real work tree
    objects: Path  # the real repository's object folder, which the tree's .git borrows
    ignored: tuple[str, ...]
    sandboxed: bool = True
    setup: str | None = None
    expose: tuple[str, ...] = ()
    key_variables: tuple[str, ...] = ()
    caps: Caps = Caps()

    @property
    def checkouts(self) -> tuple[Path, ...]:
        """A linked work tree often shares the main one's environment, whose editable installs point there."""
        git_dir = self.objects.parent
        return (self.top, git_dir.parent) if git_dir.name == ".git" and git_dir.parent != self.top else (self.top,)


class Ran(Struct, frozen=True):
    code: int | None  # None: stopped at a limit
    output: str
    seconds: float
    limit: str | None


def size(amount: int) -> str:
    return f"{amount / GB:.3g} GB" if amount >= GB else f"{amount / MB:.4g} MB"
