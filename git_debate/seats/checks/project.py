"""What a Python project says of itself that decides whether a name or a construct is a fault."""

import posixpath
import re
import tomllib
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from git_debate.seats.checks.findings import Tree

_OLDEST, _NEWEST = 7, 15  # the versions of Python 3 that ruff knows
_UNSTATED = 14  # the newest that is settled, so that no valid syntax is an error
_LOWER_BOUND = re.compile(r"(?:>=?|~=|===?|\^) *3\.(\d{1,3})")


def target_version(tree: Tree, folder: str) -> str:
    """The oldest Python that the nearest `requires-python` allows, as ruff spells it."""
    for path in _upwards(folder, "pyproject.toml"):
        if isinstance(required := _table(tree, path, "project").get("requires-python"), str):
            minor = max(map(int, _LOWER_BOUND.findall(required)), default=_UNSTATED)
            return f"py3{min(max(minor, _OLDEST), _NEWEST)}"
    return f"py3{_UNSTATED}"


def builtins(tree: Tree, folder: str) -> tuple[str, ...]:
    """The names that the nearest ruff configuration declares to be defined everywhere, such as gettext's `_`."""
    path = next((p for p in _upwards(folder, ".ruff.toml", "ruff.toml", "pyproject.toml") if _settings(tree, p)), "")
    for _ in range(10):  # files can extend each other in a ring
        settings = _settings(tree, path)
        if isinstance(names := settings.get("builtins"), list):
            return tuple(name for name in names if isinstance(name, str) and name.isidentifier())
        if not isinstance(extended := settings.get("extend"), str):
            break
        path = posixpath.normpath(posixpath.join(posixpath.dirname(path), extended))
        if path.startswith(("/", "../")):
            break
    return ()


def _upwards(folder: str, *names: str) -> Iterator[str]:
    start = PurePosixPath(folder)
    return (str(parent / name) for parent in (start, *start.parents) for name in names)


def _settings(tree: Tree, path: str) -> dict[str, Any]:
    return _table(tree, path, "tool", "ruff") if path.endswith("pyproject.toml") else _table(tree, path)


def _table(tree: Tree, path: str, *keys: str) -> dict[str, Any]:
    try:
        table: Any = tomllib.loads(tree.text(path)) if tree.regular(path) else {}
    except (ValueError, RecursionError):
        return {}  # if the change broke it, that is a finding of its own
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table if isinstance(table, dict) else {}
