"""The index and the work tree: their status, and commits of our own that record them. The index is only ever copied."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from git_debate.core.errors import UsageError
from git_debate.core.text import shown_path
from git_debate.repo.diffs import DEBATE_FOLDER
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


_FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1}


class Status(Struct):
    staged: list[str] = field(default_factory=list)
    edited: list[str] = field(default_factory=list)  # in the work tree, untracked files included
    deleted: list[str] = field(default_factory=list)
    unmerged: list[str] = field(default_factory=list)
    nested: list[str] = field(default_factory=list)  # repositories inside this one, with work that it cannot record

    @property
    def dirty(self) -> bool:
        return bool(self.staged or self.edited or self.deleted or self.unmerged)


def read_status(repo: Repository, paths: tuple[str, ...] = ()) -> Status:
    git = repo.git.with_user_attributes()
    output = replace(git, env={**git.env, "GIT_INDEX_FILE": str(repo.index)}).text(
        "status", "--porcelain=v2", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=none",
        "--", *paths,
    )  # fmt: skip
    status = Status()
    for record in output.split("\0"):
        if record[:1] in _FIELDS_BEFORE_PATH:
            *fields, path = record.split(" ", _FIELDS_BEFORE_PATH[record[0]])
            if not path.startswith(f"{DEBATE_FOLDER}/"):
                _note(status, fields, path)
    return status


def _note(status: Status, fields: list[str], path: str) -> None:
    if fields[0] == "u":
        status.unmerged.append(path)
    elif fields[0] == "?":
        (status.nested if path.endswith("/") else status.edited).append(path)
    else:
        in_index, in_tree, submodule = fields[1][0], fields[1][1], fields[2]
        if in_index != ".":
            status.staged.append(path)
        if submodule[2:] != "..":
            status.nested.append(f"{path}/")
        if in_tree == "D":
            status.deleted.append(path)
        elif in_tree != "." and not (in_tree == "M" and submodule.startswith("S.")):
            status.edited.append(path)


def listed(paths: list[str]) -> str:
    return ", ".join(map(shown_path, paths[:5])) + (f" and {len(paths) - 5:,} more" if paths[5:] else "")


def write_tree(repo: Repository, status: Status, staged_only: bool) -> str:
    if status.unmerged:
        raise UsageError(
            f"There are unmerged paths: {listed(status.unmerged)}.",
            "Resolve the conflicts and `git add` the files, then review again.",
        )
    with private_index(repo, copy=True) as git:
        # Not `add -A`, which fails on a nested repository without commits and outside a sparse checkout's cone.
        if status.deleted and not staged_only:
            git.run("update-index", "--force-remove", "-z", "--stdin", stdin=nul_ended(status.deleted))
        if status.edited and not staged_only:
            git.run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=nul_ended(status.edited))
        return git.text("write-tree")


# A pattern such as `.venv/` matches folders only, so git does not ignore a link of that name.
_OFTEN_LINKS = (".venv", "venv", "node_modules")


def ignored_paths(repo: Repository) -> tuple[str, ...]:
    """Relative to the top, with no final slash. A folder that is ignored whole is not entered."""
    ignored = _untracked(repo, "--ignored", "--directory")
    links = _untracked(repo, "--", *(f":(glob)**/{name}" for name in _OFTEN_LINKS))
    return tuple(sorted({*ignored, *(path for path in links if os.path.islink(repo.top / path))}))


def _untracked(repo: Repository, *args: str) -> list[str]:
    names = repo.git.text("ls-files", "-z", "--others", "--exclude-standard", *args)
    return [name.rstrip("/") for name in names.split("\0") if name]
