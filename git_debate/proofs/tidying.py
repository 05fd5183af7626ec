"""Removing from the tree what `git clean -ffdx` would leave behind, or would stumble over."""

import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from git_debate.files import remove
from git_debate.proofs.paths import children, is_folder, real

_LONGEST_PATH = 700  # below the tree. Deeper ones come near PATH_MAX, and near the recursion limit of shutil.rmtree


@contextmanager
def tidied(tree: Path) -> Iterator[None]:
    """Every process of the run must have ended by the end of the block, or it could swap a folder for a link."""
    # In a fresh checkout only a submodule is an empty folder, and git cleans nothing inside one.
    submodules = [Path(folder) for folder, folders, files in os.walk(tree) if not folders and not files]
    try:
        yield
    finally:
        sweep(tree)
        for submodule in submodules:
            for leftover in children(submodule) if real(submodule) == submodule else []:
                remove(leftover)


def sweep(tree: Path) -> None:
    waiting, repositories = [str(tree)] if is_folder(tree) else [], []
    while waiting:
        folder = waiting.pop()
        with suppress(OSError):
            if os.lstat(folder).st_mode & stat.S_IRWXU != stat.S_IRWXU:
                os.chmod(folder, 0o755)
            if len(os.fsencode(folder.removeprefix(str(tree)))) > _LONGEST_PATH:
                folder = str(Path(folder).rename(tree / secrets.token_hex(8)))
            for entry in list(os.scandir(folder)):
                if entry.name.lower() == ".git" and folder != str(tree):
                    repositories.append(Path(entry.path))  # its hooks would run for the next seat to use git there
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)
                elif not entry.is_symlink() and not entry.is_file():  # git does not see pipes and sockets
                    os.unlink(entry.path)
    for repository in repositories:
        remove(repository)
