"""Reading the user's own settings for an agent CLI. A file that is missing or broken says nothing."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/', re.S)
_STRING_OR_LAST_COMMA = re.compile(r'("(?:[^"\\]|\\.)*")|,(?=\s*[]}])', re.S)


def user_folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or os.path.expanduser(default))


def any_set(*variables: str) -> bool:
    return any(os.environ.get(name) for name in variables)


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return ""


def read_json(path: Path) -> dict[str, Any]:
    return parse_json(read_text(path))


def parse_json(text: str) -> dict[str, Any]:
    """With comments and trailing commas, as these programs allow."""
    try:
        return table(json.loads(_STRING_OR_LAST_COMMA.sub(r"\1", _STRING_OR_COMMENT.sub(r"\1", text))))
    except ValueError:
        return {}


def read_toml(path: Path) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(read_text(path))
    except ValueError:
        return {}


def table(value: object, *keys: str) -> dict[str, Any]:
    """The table under these keys, or an empty one."""
    for key in keys:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value if isinstance(value, dict) else {}


def variables_named(settings: object) -> set[str]:
    """Whatever in them looks like the name of an environment variable."""
    return set(re.findall(r"\b[A-Z][A-Z0-9_]+\b", str(settings)))
