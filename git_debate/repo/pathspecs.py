"""The paths after `--`. They are stored as pathspecs from the top, so that a debate resumes from any folder."""

import os
import posixpath
import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from msgspec import Struct

from git_debate.core.errors import UsageError
from git_debate.core.text import one_line
from git_debate.repo.git import Repository
from git_debate.repo.worktree import private_index, stage

_MAGIC = re.compile(r":\((?P<long>[^)]*)\)|:(?P<short>[/!^]*):?")
_SHORT = {"/": "top", "!": "exclude", "^": "exclude"}
_WILD = re.compile(r"[*?\[\\]")


class Pathspec(Struct, frozen=True):
    typed: str
    path: str  # from the top, with wildcards as they were typed
    forms: tuple[str, ...]  # what git is given
    excludes: bool


def from_top(repo: Repository, typed: Sequence[str]) -> list[Pathspec]:
    return [_resolved(repo, text) for text in typed]


def forms(specs: Sequence[Pathspec]) -> tuple[str, ...]:
    return tuple(form for spec in specs for form in spec.forms)


def require_known(repo: Repository, specs: Sequence[Pathspec], known: Callable[[Sequence[str]], bool]) -> None:
    """A typo must not end as "nothing to review"."""
    for spec in specs:
        if not (spec.excludes or os.path.lexists(repo.top / spec.path) or known(spec.forms)):
            raise UsageError(
                f"The path '{one_line(spec.typed, 200)}' matches nothing in the change or in the repository.",
                "Check its spelling. Paths start at the current folder.",
            )


def in_tree(repo: Repository, tree: str, pathspecs: Sequence[str]) -> bool:
    return bool(repo.git.run("diff-tree", "-r", "--name-only", repo.empty_tree, tree, "--", *pathspecs))


def matching(repo: Repository, paths: Collection[str], pathspecs: Sequence[str]) -> set[str]:
    """For names that are in no tree. Git matches pathspecs against an index, so they are put into one."""
    # An index cannot hold a file and a folder of one name, as a change can.
    folders = {path[: slash.start()] for path in paths for slash in re.finditer("/", path)} & set(paths)
    nothing = repo.git.text("hash-object", "--stdin")
    with private_index(repo) as git:
        stage(git, [("100644", nothing, path) for path in paths if path not in folders])
        found = set(git.text("ls-files", "-z", "--", *pathspecs).split("\0")[:-1])
    return found | matching(repo, folders, pathspecs) if folders else found


def _resolved(repo: Repository, typed: str) -> Pathspec:
    if not typed:
        raise UsageError("An empty path was given after `--`.", "Use . for the current folder.")
    magic, pattern = _split(typed)
    folder = "" if "top" in magic else current_folder(repo)
    if pattern.startswith("/"):
        folder, pattern = "", _relative(repo, pattern)
    slash = "/" if pattern.endswith("/") else ""
    path = posixpath.normpath(posixpath.join(folder, pattern))
    if path.split("/")[0] == "..":
        raise UsageError(f"The path '{one_line(typed, 200)}' is outside this repository.", "Give one inside it.")
    magic = [word for word in magic if word != "top"]
    found = [_form(magic, path + slash)]
    # The current folder's own name is never a pattern, even if it is app/[id].
    shared = posixpath.commonpath([folder, path])
    if _WILD.search(shared) and "literal" not in magic:
        literal = [*(word for word in magic if word != "glob"), "literal"]
        escaped = _WILD.sub(r"\\\g<0>", shared) + path[len(shared) :]
        found = [_form(literal, path + slash), _form(magic, escaped + slash)]
    return Pathspec(typed, path, tuple(found), "exclude" in magic)


def _split(typed: str) -> tuple[list[str], str]:
    if not (match := _MAGIC.match(typed)):
        return [], typed
    words = (match["long"] or "").split(",") + [_SHORT[sign] for sign in match["short"] or ""]
    return list(filter(None, words)), typed[match.end() :]


def _form(magic: list[str], path: str) -> str:
    return f":({','.join(magic or ['top'])}){path}" if magic or path.startswith(":") else path


def _relative(repo: Repository, absolute: str) -> str:
    """The way to the repository may lead through symbolic links. Inside it, a link is a file like any other."""
    path = Path(posixpath.normpath(absolute))
    top = next((folder for folder in (*reversed(path.parents), path) if folder.resolve() == repo.top), repo.top)
    return os.path.relpath(path, top)


def current_folder(repo: Repository) -> str:
    here = Path.cwd()
    return "/".join(here.relative_to(repo.top).parts) if here.is_relative_to(repo.top) else ""
