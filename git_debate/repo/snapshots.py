"""Commits of our own, on no branch, for work that has none. The user's index is only ever copied."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from git_debate.repo.git import Git, Repository

# Fixed, so that equal work gives an equal id.
_IDENTITY = {
    f"GIT_{who}_{part}": value
    for who in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "git-debate"), ("EMAIL", "git-debate@localhost"), ("DATE", "2000-01-01T00:00:00Z"))
}
# Writing a split index would also write, and expire, shared files in the user's git directory.
_PRIVATE = ("core.splitIndex=false", "core.safecrlf=false")
_WHOLE = ("core.sparseCheckout=false", "index.sparse=false")


@contextmanager
def private_index(repo: Repository, tree: str | None = None, copy: bool = False) -> Iterator[Git]:
    """Git on an index of its own: an empty one, one that holds a tree, or a copy of the user's."""
    with tempfile.TemporaryDirectory(prefix="git-debate-") as folder:
        index = Path(folder, "index")
        if copy:
            with suppress(FileNotFoundError):
                shutil.copy2(repo.index, index)  # with its time, by which git knows the entries that it must reread
        git = repo.git.with_user_attributes()
        settings = (*git.settings, *_PRIVATE, *(() if copy else _WHOLE))
        git = replace(git, env={**git.env, "GIT_INDEX_FILE": str(index)}, settings=settings)
        if tree:
            git.run("read-tree", "--no-recurse-submodules", tree)
        yield git


@contextmanager
def leaving_no_objects(repo: Repository) -> Iterator[Repository]:
    """The same repository, but whatever objects are made in it are gone at the end."""
    with tempfile.TemporaryDirectory(prefix="git-debate-") as folder:
        Path(folder, "info").mkdir()
        Path(folder, "info/alternates").write_bytes(os.fsencode(repo.common_dir / "objects") + b"\n")
        yield replace(repo, git=replace(repo.git, env={**repo.git.env, "GIT_OBJECT_DIRECTORY": folder}))


def stage(git: Git, entries: Iterable[tuple[str, str, str]]) -> None:
    """Put each mode, id and path into a private index. Mode 0 takes the path out."""
    git.run("update-index", "-z", "--index-info", stdin=nul_ended(f"{m} {blob}\t{path}" for m, blob, path in entries))


def commit_tree(repo: Repository, tree: str, parent: str | None, message: str) -> str:
    git = replace(repo.git, env={**repo.git.env, **_IDENTITY})
    parents = ("-p", parent) if parent else ()
    return git.text("commit-tree", "--no-gpg-sign", tree, *parents, stdin=f"{message}\n".encode())


def nul_ended(names: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(name) + b"\0" for name in names)
