"""The processes of one run: counting them, weighing them and ending them.

Resource limits cannot do it. RLIMIT_NPROC does not bind root, and RLIMIT_AS breaks node, Go and the JVM.
"""

import json
import os
import shutil
import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import psutil

from git_debate.sandbox.workspace import GB, MB, Caps, size

VARIABLE = "GIT_DEBATE_RUN"
_PATIENCE_SECONDS = 5


class ProcessTree:
    def __init__(self, private: Path, enclosed: bool) -> None:
        """`enclosed` in a PID namespace, no process can leave the family tree or outlive its root."""
        self._private, self._enclosed = private, enclosed
        self._root: psutil.Process | None = None
        self._strangers = set(psutil.pids())
        self._known: set[psutil.Process] = set()

    def excess(self, caps: Caps) -> str | None:
        members = self._members()
        if len(members) > caps.processes:
            return f"started more than {caps.processes:,} processes"
        threads = memory = 0
        for member in members:
            with suppress(psutil.Error):
                threads += member.num_threads()
                memory += member.memory_info().rss
        if threads > caps.threads:
            return f"started more than {caps.threads:,} threads"
        # The quick sum counts shared pages once for each process.
        if memory > caps.memory and sum(map(_share_of_memory, members)) > caps.memory:
            return f"used more than {size(caps.memory)} of memory"
        return None

    def kill(self) -> None:
        if self._root and self._root.is_running():
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._root.pid, signal.SIGKILL)

    def wait_until_gone(self) -> None:
        """Return once nothing is left that could write to the tree."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < deadline and (left := [*filter(_is_alive, self._survivors())]):
            for member in left:
                with suppress(psutil.Error):
                    member.kill()
            time.sleep(0.005)

    def _survivors(self) -> list[psutil.Process]:
        if not self._enclosed:
            return self._members()
        # The first process of a namespace is the last to go. Its number may since have passed to a stranger.
        with suppress(OSError, ValueError, KeyError, psutil.Error):
            info = json.loads((self._private / "info").read_text())
            if os.stat(f"/proc/{info['child-pid']}/ns/pid").st_ino == info["pid-namespace"]:
                return [psutil.Process(info["child-pid"])]
        return []

    def _members(self) -> list[psutil.Process]:
        members: set[psutil.Process] = set()
        with suppress(OSError, psutil.Error):
            self._root = self._root or psutil.Process(int(os.readlink(self._private / "pid")))
            members = {self._root, *self._root.children(recursive=True)}
        if not self._enclosed:
            members = self._known = {each for each in (*members, *self._known, *self._strays()) if each.is_running()}
        return list(members)

    def _strays(self) -> list[psutil.Process]:
        """A daemon has left the family tree, but still has our variable."""
        found, pids = [], set(psutil.pids())
        self._strangers &= pids
        for pid in pids - self._strangers:
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if process.environ().get(VARIABLE) == self._private.name:
                    found.append(process)
        return found


def tasks_now() -> int:
    """No fewer than the user has: RLIMIT_NPROC counts them all, not only a run's."""
    try:
        return int(Path("/proc/loadavg").read_text().split()[3].split("/")[1])
    except (OSError, IndexError, ValueError):
        return len(psutil.pids())


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _share_of_memory(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        full = process.memory_full_info()
        return int(getattr(full, "pss", full.rss))
    with suppress(psutil.Error):
        return process.memory_info().rss
    return 0


_RESERVE = GB // 2
_BLOCK = 4096  # what even an empty file is taken to cost


class Disk:
    def __init__(self, folders: Sequence[Path], cap: int) -> None:
        self._folders, self._cap, self._since = folders, cap, time.time()
        self._free = [_free(folder) for folder in folders]
        self._sizes, self._written = self._walk(), 0

    def excess(self) -> str | None:
        # Free space also shows deleted files that are held open. But others write too, so alone it proves little.
        now = [_free(folder) for folder in self._folders]
        lost = [before - free for before, free in zip(self._free, now, strict=True)]
        if any(free < _RESERVE and gone > max(free, 16 * MB) for free, gone in zip(now, lost, strict=True)):
            return "nearly filled the disk"
        step = 10_000 if max(lost) > self._cap else 300
        sizes = list(islice(self._sizes, step))
        self._written += sum(sizes)
        if self._written > self._cap:
            return f"wrote more than {size(self._cap)} to disk"
        if len(sizes) < step:
            self._sizes, self._written = self._walk(), 0
        return None

    def _walk(self) -> Iterator[int]:
        for entry in _entries(self._folders):
            with suppress(OSError):
                facts = entry.stat(follow_symlinks=False)
                yield max(facts.st_blocks * 512 // max(facts.st_nlink, 1), _BLOCK) * (facts.st_ctime >= self._since)


def _entries(folders: Sequence[Path]) -> Iterator[os.DirEntry[str]]:
    waiting = list(map(str, folders))
    while waiting:
        with suppress(OSError), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                yield entry
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)


def _free(folder: Path) -> int:
    # The parent, which the script cannot remove.
    return shutil.disk_usage(folder.parent).free
