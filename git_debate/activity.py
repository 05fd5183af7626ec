"""What is under way in this clone, in any of its work trees: debates, and reviews that wait to begin.

Each has a small file in the git directory, which its process keeps locked. The kernel drops the lock when that process
dies, so a review that was killed is never taken for one that runs.
"""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import StrEnum
from pathlib import Path
from typing import BinaryIO

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from git_debate.files import locked_folder, try_lock, write_all

_POLL_SECONDS = 0.05


class Cause(StrEnum):
    COMMIT = "commit"
    PUSH = "push"
    COMMAND = "command"  # somebody runs it in the foreground


class Activity(Struct, frozen=True):
    cause: Cause
    top: str  # of its work tree
    branch: str | None
    base: str = ""  # both are empty until it is known what there is to review
    head: str = ""
    folder: str = ""  # of its debate; empty while it has none
    events: int = 0  # how many that debate had when this run began
    pid: int = 0
    began: int = 0  # in nanoseconds. No two share it, and it orders them

    @property
    def debate(self) -> str:
        return os.path.basename(self.folder)

    def is_for(self, branch: str | None, top: str) -> bool:
        """Each work tree has a detached HEAD of its own."""
        return self.branch == branch and (branch is not None or self.top == top)


class Presence:
    """This process's own entry."""

    def __init__(self, path: Path, file: BinaryIO, activity: Activity) -> None:
        self._path = path
        self._file = file
        self.update(activity)

    def update(self, activity: Activity) -> None:
        """A locked file cannot be replaced, so the last whole line counts."""
        self.activity = activity
        write_all(self._file, json.dumps(msgspec.to_builtins(activity)).encode() + b"\n")

    @property
    def is_wanted(self) -> bool:
        """False once it has been asked to stop, or the clone has been deleted."""
        return self._path.exists()


class Activities:
    def __init__(self, state_dir: Path) -> None:
        self._folder = state_dir / "running"

    @contextmanager
    def entered(self, activity: Activity) -> Iterator[Presence]:
        with self.locked():
            latest = max((each.began for each in self._sweep()), default=0)
            activity = replace(activity, pid=os.getpid(), began=max(time.time_ns(), latest + 1))
            path = self._path(activity)
            file = path.open("xb", buffering=0)
            try_lock(file)
            presence = Presence(path, file, activity)
        try:
            yield presence
        finally:
            path.unlink(missing_ok=True)
            file.close()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Nobody else enters, or takes a turn, meanwhile."""
        self._folder.mkdir(parents=True, exist_ok=True)
        with locked_folder(self._folder):
            yield

    def all(self) -> list[Activity]:
        """Oldest first."""
        found = (_read_if_alive(path) for path in self._folder.glob("*"))
        return sorted(filter(None, found), key=lambda activity: activity.began)

    def now(self, activity: Activity) -> Activity | None:
        """As it now stands. None once it has ended."""
        return _read_if_alive(self._path(activity))

    def stop(self, activity: Activity, seconds: float) -> bool:
        """Ask a detached review to end, and say whether it has done so in time.

        It looks for its entry, and ends when that is gone. A process id could be another program's, in a container.
        """
        path = self._path(activity)
        with suppress(FileNotFoundError), path.open("rb") as file:
            path.unlink()
            ends = time.monotonic() + seconds
            while not try_lock(file, shared=True):
                if time.monotonic() > ends:
                    return False
                time.sleep(_POLL_SECONDS)
        return True

    def _path(self, activity: Activity) -> Path:
        return self._folder / str(activity.began)

    def _sweep(self) -> list[Activity]:
        """Those that are alive. The entries that killed processes left are removed."""
        alive = self.all()
        for path in set(self._folder.glob("*")) - set(map(self._path, alive)):
            path.unlink(missing_ok=True)
        return alive


def _read_if_alive(path: Path) -> Activity | None:
    with suppress(FileNotFoundError, IndexError, ValueError), path.open("rb") as file:
        # The lock is not tried on a new, empty file, whose owner is just about to take it.
        latest = file.read().split(b"\n")[-2]
        if not try_lock(file, shared=True):
            return msgspec.convert(json.loads(latest), Activity)
    return None
