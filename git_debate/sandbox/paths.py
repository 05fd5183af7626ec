"""Checks on paths: where their links lead, and whether a folder holds too much to be shown to a script."""

import os
import pwd
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

_MAX_LINKS = 40
_SHARED = ("/tmp", "/var/tmp", "/run", "/var/run", "/var/lib", "/etc", "/opt", "/srv", "/mnt", "/media", "/Volumes")
_KERNEL = (Path("/proc"), Path("/sys"), Path("/dev"))
_PARENTS_OF_HOMES = ("/home", "/Users", "/var/home", "/run/user", "/mnt/c/Users")
_PERSONAL = (".local/share", ".local/state", ".config", ".cache", ".cargo", ".ssh", ".aws", ".gnupg", "Library")


def real(path: Path | str) -> Path:
    return Path(os.path.realpath(path))


def within(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.parts[: len(folder.parts)] == folder.parts for folder in folders)


def children(folder: Path) -> list[Path]:
    try:
        return [folder / name for name in sorted(os.listdir(folder))]
    except OSError:
        return []


def links_on_the_way(path: Path) -> dict[Path, str]:
    """Each link that is passed in opening the path, with its text."""
    links: dict[Path, str] = {}
    here = Path("/")
    rest = list(path.parts)
    passed = 0
    while rest and passed < _MAX_LINKS:
        name = rest.pop(0)
        step = here.parent if name == ".." else here / name
        if os.path.islink(step):
            links[step] = os.readlink(step)
            rest[:0] = Path(links[step]).parts
            passed += 1
        else:
            here = step
    return links


def make_parents(tree: Path, name: Path) -> bool:
    """Make the folders above a path in the tree. False if the change has put a link or a file in their place."""
    if name.is_absolute() or ".." in name.parts or not name.parts:
        return False
    folder = tree
    for part in name.parts[:-1]:
        folder /= part
        if not os.path.lexists(folder):
            folder.mkdir()
        elif not is_folder(folder):
            return False
    return True


def is_folder(path: Path) -> bool:
    """A folder itself, and no link to one."""
    return os.path.isdir(path) and not os.path.islink(path)


def home() -> Path:
    return Path(os.path.abspath(os.path.expanduser("~")))


def homes() -> set[Path]:
    """$HOME need not be the account's own, as under sudo."""
    found = {home(), Path("/root")}
    with suppress(KeyError):
        account = pwd.getpwuid(os.getuid())
        found.add(Path(account.pw_dir))
    return {real(folder) for folder in found} - {Path("/")}


def too_wide(folder: Path) -> bool:
    """Whether showing this real folder would show much more than a toolchain."""
    if str(folder.parent) in _PARENTS_OF_HOMES or str(folder) in _PARENTS_OF_HOMES:
        return True
    if within(folder, _KERNEL):
        return True
    return folder in _wide_folders(home())


@cache
def _wide_folders(_home: Path) -> set[Path]:
    """The argument only keys the cache, since the answer changes with $HOME."""
    personal = [folder / name for folder in homes() for name in _PERSONAL]
    shared = [real(folder) for folder in (*_SHARED, tempfile.gettempdir())]
    wide = set()
    for folder in (*personal, *shared):
        wide.add(folder)
        wide.update(folder.parents)
    return wide
