"""The dependencies that a change adds or alters, and telling a failure that comes of their not being installed.

Scripts have no network, and run with what was installed for the work tree. In a CI job that is the base.
"""

import posixpath
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase

from git_debate.core.text import shown_path, without_colour
from git_debate.core.topic import Change
from git_debate.languages.base import Files, users_text
from git_debate.languages.manifests import Table

_MAX_NAMED = 3
_Reader = Callable[[str], Iterable[str]]


def _matches(pattern: str) -> _Reader:
    return lambda text: re.findall(pattern, text, re.MULTILINE)


def _in_tables(parse: Callable[[str], Table], keys: str) -> _Reader:
    """Each entry of every table or list, at any depth, whose key fits this pattern."""

    def entries(table: Table, wanted: bool = False) -> Iterator[str]:
        for key, value in table.values.items():
            holds_them = bool(re.fullmatch(keys, key))
            if isinstance(value, list) and (wanted or holds_them):
                yield from map(str, value)
            elif wanted:
                yield f"{key} {value}"
            else:
                yield from entries(Table(value), holds_them)

    return lambda text: entries(parse(text))


_HASHES = _matches(r"sha\d+[-:][\w+/=]{20,}|checksum\W+[\w/]{20,}")
# By the pattern of a file's path: its language, and what it asks for. A project's own version is no part of that.
_MANIFESTS: dict[str, tuple[str, _Reader]] = {
    "pyproject.toml": ("python", _in_tables(Table.from_toml, r"(\w+-)?dependencies|dependency-groups")),
    "Pipfile": ("python", _in_tables(Table.from_toml, r"(dev-)?packages")),
    "*requirements*.txt": ("python", _matches(r"^[ \t]*([^#\s].*?)[ \t\r]*(?: #.*)?$")),
    "setup.py": ("python", _matches(r"_requires?\s*=\s*([\[{][\s\S]{0,5000}?[\]}])\s*[,)]?\s*$")),
    "setup.cfg": ("python", _matches(r"(?:_requires?[ \t]*=|extras_require\])(.*(?:\n[^\[\n].*)*)")),
    **dict.fromkeys(("uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock"), ("python", _HASHES)),
    "package.json": ("node", _in_tables(Table.from_json, r"(dev|peer|optional)?[dD]ependencies")),
    **dict.fromkeys(("package-lock.json", "yarn.lock", "pnpm-lock.yaml", "bun.lock"), ("node", _HASHES)),
    "go.mod": ("go", _matches(r"(?<!\S)\S+ v\d\S*")),
    "Cargo.toml": ("rust", _in_tables(Table.from_toml, r"(\w+-)?dependencies")),
    "Cargo.lock": ("rust", _HASHES),
    "pom.xml": ("java", _matches(r"<(?:dependency|plugin)>[\s\S]{0,2000}?</\w+>\s*</\w+>|\.version>[^<\s]+")),
    "*.gradle": ("java", _matches(r"""["'][\w.-]+:[\w.-]+(?::[^"'\s]+)?["']|\blibs\.[\w.]+""")),
    "*.gradle.kts": ("java", _matches(r'"[\w.-]+:[\w.-]+(?::[^"\s]+)?"|\blibs\.[\w.]+')),
    "*.versions.toml": ("java", _in_tables(Table.from_toml, "versions|libraries|plugins")),
    "CMakeLists.txt": ("c", _matches(r"(?i)\b(?:find_package|pkg_check_modules|FetchContent_Declare)\s*\([^()]*\)")),
}
# What each language's tools print when a dependency is not there.
_FAILURES = {
    "python": (
        r"(?:Error|python[\d.]*): (?:Error importing plugin \S+ )?"
        r"(?:No module named|cannot import name '\w+' from) '?(?P<module>\w+)"
    ),
    "node": (
        r"(?:Cannot find (?:module|package)|Could not resolve|Failed to (?:resolve import|load url)|requested module)"
        r""" ['"]?(?P<package>(?:@[\w.-]+/)?\w[\w.-]*)|tried to access (?P<unplugged>(?:@[\w.-]+/)?\w[\w.-]*)"""
    ),
    "go": r"module lookup disabled by GOPROXY=off",
    "rust": r"--offline was specified|you're using offline mode|offline mode \(via",
    "java": r"in offline mode and the artifact|available for offline mode",
    "c": r"Could NOT find|Could not find a package configuration file|required packages? (?:was|were) not found",
}
# A line that tells of an exception or a failed test. unittest's own ImportError only announces the real one.
_ERROR = re.compile(
    r"^(?:E +assert |E +Failed:|(?:E +|[ \t]*)(?!ImportError: Failed to import test module)"
    r"(?:[\w.]*(?:Error|Exception)(?::| \[|$)|--- FAIL:|thread .* panicked)).*",
    re.MULTILINE,
)


@dataclass(frozen=True)
class NewDependencies:
    head: Files
    base: Files
    wanted: dict[str, set[str]]  # by the path of the manifest that asks for them

    @classmethod
    def of(cls, files_of: Callable[[str], Files], change: Change) -> "NewDependencies":
        """What the head asks for, and neither the base nor the work tree does."""
        head = files_of(change.head)
        base = files_of(change.base)
        wanted = {}
        for path in (file.path for file in change.files):
            if kind := _kind_of(path):
                _, read = kind
                new = set(read(head.text(path))) - set(read(base.text(path)))
                new -= set(read(users_text(head.top / path)))
                if new:
                    wanted[path] = new
        return cls(head, base, wanted)

    @property
    def notice(self) -> str | None:
        if not self.wanted:
            return None
        return (
            f"The change adds or alters dependencies in {_named(self.wanted)}. Nothing is downloaded for a change, so "
            "proofs and tests use what was installed before. Those that lack a new dependency cannot run, and count "
            "for nothing, except that a proved blocker stands, and a test command that passed before needs a ruling. "
            "To have them run, merge the new dependencies first, or install "
            "them before the review: in CI, in an earlier step of the job."
        )

    def why_not_run(self, printed: str, on_the_base: Callable[[], str] = str) -> str | None:
        """For a script that has failed and printed this. None unless the want of one of them is all that is new.

        `on_the_base` gives what the same script prints there, and is called only if the answer depends on it.
        """
        printed = without_colour(printed)
        if not self._lacking(printed):
            return None
        before = without_colour(on_the_base())
        lacking = self._lacking(printed, before)
        errors = set(_ERROR.findall(printed)) - set(_ERROR.findall(before))
        if not lacking or not all(map(self._lacking, errors)):
            return None
        return f"It needs a dependency that the change adds or alters in {_named(lacking)}, which is not installed."

    def _lacking(self, printed: str, before: str = "") -> list[str]:
        return [path for path in self.wanted if self._is_lacking(path, printed, before)]

    def _is_lacking(self, manifest: str, printed: str, before: str) -> bool:
        kind = _kind_of(manifest)
        assert kind
        pattern = _FAILURES[kind[0]]
        old = {failure[0] for failure in re.finditer(pattern, before)}
        for failure in re.finditer(pattern, printed):
            name = failure[failure.lastgroup] if failure.lastgroup else ""
            if failure.lastgroup == "module":
                # A distribution's name does not tell its modules', so all that is known is which are the project's.
                is_theirs = name not in sys.stdlib_module_names and not self._is_own_module(name)
            else:
                is_theirs = not name or any(entry.startswith(f"{name} ") for entry in self.wanted[manifest])
            if is_theirs and failure[0] not in old:
                return True
        return False

    def _is_own_module(self, name: str) -> bool:
        """The base's count too, since a change that deletes one and still imports it is at fault."""
        for files in (self.head, self.base):
            for path in files.paths:
                folder, found, _ = f"/{path.removesuffix('.py')}/".partition(f"/{name}/")
                # Inside a package it has a longer name, and is often called after the dependency that it wraps.
                if found and path.endswith(".py") and f"{folder}/__init__.py".removeprefix("/") not in files.paths:
                    return True
        return False


def _kind_of(path: str) -> tuple[str, _Reader] | None:
    name = posixpath.basename(path)
    if posixpath.basename(posixpath.dirname(path)) == "requirements":
        name = f"requirements-{name}"
    return next((kind for pattern, kind in _MANIFESTS.items() if fnmatchcase(name, pattern)), None)


def _named(paths: Iterable[str]) -> str:
    names = [shown_path(path)[-80:] for path in paths]
    return ", ".join(names[:_MAX_NAMED]) + (" and more" if names[_MAX_NAMED:] else "")
