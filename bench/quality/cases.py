"""The manifest of cases, and a repository for each that knows nothing of what came later."""

import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from git_debate.core.errors import UsageError
from git_debate.core.text import one_line
from git_debate.files import write_atomically

HISTORY = 50  # commits kept below the base, for a seat that reads the log
Commit = Annotated[str, Meta(pattern=r"^[0-9a-f]{40}\Z")]
T = TypeVar("T")


class Case(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: Annotated[str, Meta(pattern=r"^\w[\w-]*\Z")]  # it names a folder
    size: str = ""
    language: str
    repo: Annotated[str, Meta(pattern=r"^\w[\w.-]*/[\w.-]*\w\Z")]
    kind: Literal["regression", "control", "everyday"]
    base: Commit
    head: Commit
    fix: Commit | None = None
    changed_lines: int | None = None
    path: str | None = None
    lines: tuple[int, ...] = ()
    defect: str | None = None
    needs: str | None = None

    @property
    def tags(self) -> set[str]:
        """The words by which it can be chosen."""
        return {self.id, self.size, self.kind, self.language}


class Draw(Struct, frozen=True):
    """All that is needed to draw the everyday cases again."""

    seed: int
    count: int
    window: int
    min_lines: int = 40
    max_lines: int = 400
    tips: dict[str, Commit] = {}


class Manifest(Struct, frozen=True, kw_only=True):
    about: str = ""
    draw: Draw | None = None
    cases: list[Case]


def read_json(path: Path, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(path.read_bytes().removeprefix(b"\xef\xbb\xbf"), type=kind)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from error
    except (msgspec.DecodeError, UnicodeError) as error:
        raise UsageError(f"Cannot use {path}: {error}.", "Mend that, and save it as UTF-8.") from error


def write_json(path: Path, value: object) -> None:
    write_atomically(path, msgspec.json.format(msgspec.json.encode(value), indent=1) + b"\n")


def read_cases(manifest: Path, wanted: Sequence[str]) -> list[Case]:
    """`wanted` holds ids, sizes, kinds and languages. With none, every case is wanted."""
    cases = read_json(manifest, Manifest).cases
    if not cases or len({case.id for case in cases}) < len(cases):
        raise UsageError(f"{manifest} has no case, or two with one id.", "Give each case an id of its own.")
    for word in wanted:
        if not any(word in case.tags for case in cases):
            ids = ", ".join(case.id for case in cases)
            raise UsageError(f"No case has the id, size, kind or language '{word}'.", f"The ids are: {ids}.")
    return [case for case in cases if not wanted or not case.tags.isdisjoint(wanted)]


def git(folder: Path, *args: str) -> str:
    done = subprocess.run(["git", "-C", folder, *args], capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise UsageError(f"git {args[0]} failed in {folder}: {one_line(done.stderr, 300)}", "Mend that, and run again.")
    return done.stdout.strip()


def find_clone(clones: Path, case: Case) -> Path:
    """The folder is named `owner/name` or `name`, with or without `.git`, and must hold the case's commits."""
    name = re.sub(".*/", "", case.repo)
    folders = (clones / f"{stem}{ending}" for stem in (case.repo, name) for ending in ("", ".git"))
    clone = next((f for f in folders if (f / ".git").exists() or (f / "HEAD").is_file()), None)
    if clone is None:
        way_out = f"Run: git clone https://github.com/{case.repo} {clones / name}"
        raise UsageError(f"{clones} has no clone of {case.repo}, for case {case.id}.", way_out)
    for commit in filter(None, (case.base, case.head, case.fix)):
        try:
            git(clone, "cat-file", "-e", f"{commit}^{{commit}}")
        except UsageError as error:
            way_out = f"Run: git -C {clone} fetch origin {commit}"
            raise UsageError(f"{clone} lacks commit {commit[:12]}, for case {case.id}.", way_out) from error
    return clone.resolve()


def isolate(clone: Path, commit: str, depth: int, folder: Path) -> None:
    """A fetch brings only what the commit reaches. A clone would bring the fix, even where no ref shows it."""
    if folder.exists():
        return
    partial = folder.with_name(f"{folder.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    git(partial, "init", "--quiet", "--template=", "--initial-branch=change")
    for key, value in (("user.name", "Benchmark"), ("user.email", "benchmark@localhost"), ("commit.gpgsign", "false")):
        git(partial, "config", key, value)
    git(partial, "config", "protocol.version", "2")  # older ones serve only commits that a ref names
    git(partial, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", f"--depth={depth}", clone.as_uri(), commit)
    git(partial, "reset", "--quiet", "--hard", commit)
    partial.rename(folder)


def prepare(clone: Path, case: Case, folder: Path) -> None:
    commits = int(git(clone, "rev-list", "--count", f"{case.base}..{case.head}"))
    isolate(clone, case.head, commits + HISTORY, folder)
