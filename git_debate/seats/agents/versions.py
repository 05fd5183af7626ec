"""Which version of an agent CLI is installed. Some take seconds to say."""

import hashlib
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import platformdirs

from git_debate.seats.agents.settings import read_json

_VERSION = re.compile(r"(?<![\d.])\d{1,9}\.\d{1,9}\.\d{1,9}")
_KEEP_SECONDS = 24 * 3600  # a version manager's shim stays the same while the program behind it changes


def installed(program: Path, package: str, oldest: str, ask: Callable[[], str]) -> str | None:
    program = program.resolve()
    if version := _declared(program, package) or _remembered(program):
        return version
    version = _first(ask())
    if version and not fault(version, oldest):  # whoever is told to update must not then be refused from memory
        with suppress(OSError):
            _note(program).parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            _note(program).write_text(f"{_stamp(program)}\n{version}\n")
    return version


def fault(version: str | None, oldest: str) -> str | None:
    """Some precautions are variables and settings, which an older program ignores without a word."""
    if version is None:
        return f"does not tell its version, and {oldest} or later is needed"
    if [*map(int, version.split("."))] < [*map(int, oldest.split("."))]:
        return f"is version {version}, and {oldest} or later is needed"
    return None


def _first(text: str) -> str | None:
    match = _VERSION.search(text)
    return match[0] if match else None


def _declared(program: Path, package: str) -> str | None:
    manifests = (read_json(folder / "package.json") for folder in program.parents[:2])
    return next((_first(str(found.get("version"))) for found in manifests if found.get("name") == package), None)


def _remembered(program: Path) -> str | None:
    with suppress(OSError, ValueError):
        stamp, version, _ = _note(program).read_text().split("\n")
        if stamp == _stamp(program) and _note(program).stat().st_mtime > time.time() - _KEEP_SECONDS:
            return _first(version)
    return None


def _note(program: Path) -> Path:
    return platformdirs.user_cache_path("git-debate") / "versions" / hashlib.sha256(os.fsencode(program)).hexdigest()


def _stamp(program: Path) -> str:
    status = program.stat()
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns}"
