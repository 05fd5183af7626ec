"""Answers that are kept in the git directory, each with a stamp of all that it rests on.

They spare a prompt or a push the rest of this program, so whatever is slow to import is imported late here.
"""

import hashlib
import json
import os
from collections.abc import Iterable
from contextlib import suppress

from git_debate import __version__

_VARIABLES = ("GIT_DEBATE_AUTHOR", "GIT_DEBATE_REVIEWER", "HOME", "XDG_CONFIG_HOME")
_MAX_ANSWERS = 100


class Stamped:
    """The place for one answer. Make it before that is worked out, so that whatever changes meanwhile outdates it."""

    def __init__(self, common_dir: str, kind: str, key: list[object], facts: list[object]) -> None:
        """The answer holds while the facts, the memory of debates and the variables that name seats stay the same."""
        state_dir = os.path.join(common_dir, "debate")
        self._path = os.path.join(state_dir, kind, _digest(key))
        self.memory = _digest(_signatures(sorted(listing(os.path.join(state_dir, "memory")))))
        variables = [os.environ.get(name) for name in _VARIABLES]
        self._stamp = _digest([__version__, facts, variables, self.memory])

    def watching(self, files: Iterable[str]) -> dict[str, object]:
        """The stamp for an answer that also rests on these files, as they are now."""
        watched = sorted(set(files))
        return {"stamp": _digest([self._stamp, _signatures(watched)]), "files": watched}

    def latest(self) -> dict[str, object]:
        """Even if it is out of date. It is empty if it is missing or damaged."""
        with suppress(OSError, ValueError, TypeError), open(self._path, "rb") as file:
            return dict(json.load(file))
        return {}

    def read(self) -> dict[str, object]:
        """It is empty unless it still holds."""
        stored = self.latest()
        files = stored.get("files")
        holds = isinstance(files, list) and stored.get("stamp") == self.watching(map(str, files))["stamp"]
        return stored if holds else {}

    def write(self, stamp: dict[str, object], **answer: object) -> None:
        """A clone that cannot be written to goes without."""
        from pathlib import Path

        from git_debate.files import write_atomically

        path = Path(self._path)
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, json.dumps({**stamp, **answer}).encode())
            for old in sorted(path.parent.iterdir(), key=os.path.getmtime)[:-_MAX_ANSWERS]:
                old.unlink()


def listing(folder: str) -> list[str]:
    try:
        return [os.path.join(folder, name) for name in os.listdir(folder) if not name.startswith(".")]
    except FileNotFoundError:
        return []


def _signatures(paths: Iterable[str]) -> list[object]:
    found: list[object] = []
    for path in paths:
        with suppress(OSError):
            status = os.stat(path)
            found.append((path, status.st_ino, status.st_size, status.st_ctime_ns))
    return found


def _digest(values: list[object]) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()
