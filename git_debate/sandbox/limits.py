"""Measuring a run's processes, memory and disk against the caps, and ending its processes.

Resource limits cannot do it. RLIMIT_NPROC does not bind root, and RLIMIT_AS breaks node, Go and the JVM.
"""

import json
import os
import resource
import shutil
import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import psutil

from git_debate.sandbox.workspace import GB, MB, Caps, format_size

RUN_VARIABLE = "GIT_DEBATE_RUN"  # every process of a run inherits it

_MAX_WAIT_SECONDS = 5
_MIN_FREE_BYTES = GB // 2
_MIN_FILE_BYTES = 4096  # what even an empty file is taken to cost
_FILES_PER_CHECK = 50
_UNCOUNTED_SECONDS = 1  # most runs are over by then, and counting their files would be much of what they cost
_FILES_PER_URGENT_CHECK = 10_000
# In /proc/PID/stat, counted from the field after the name.
_THREADS_FIELD = 17
_RESIDENT_PAGES_FIELD = 21


class ProcessTree:
    def __init__(self, private: Path, in_namespace: bool) -> None:
        """In a PID namespace, no process can leave the tree or outlive its root."""
        self._private = private
        self._in_namespace = in_namespace
        self._root: psutil.Process | None = None
        self._earlier_pids = set() if in_namespace else set(psutil.pids())
        self._known: set[psutil.Process] = set()
        self._own_proc: str | None = None

    def follow(self, root: int) -> None:
        with suppress(psutil.Error):
            self._root = psutil.Process(root)

    def note_entry(self) -> None:
        """The sandbox is up. Its first process is bubblewrap's, whose mounts no script can change."""
        if self._in_namespace:
            for first in self._survivors():
                self._own_proc = f"/proc/{first.pid}/root/proc"

    def open_mount_namespace(self) -> int | None:
        """None if the run is over already."""
        with suppress(OSError):
            for first in self._survivors():
                return os.open(f"/proc/{first.pid}/ns/mnt", os.O_RDONLY)
        return None

    def exceeded_cap(self, caps: Caps) -> str | None:
        if self._is_plainly_within(caps):
            return None
        processes = self._processes()
        if len(processes) > caps.processes:
            return f"started more than {caps.processes:,} processes"
        threads = 0
        resident = 0
        for process in processes:
            with suppress(psutil.Error):
                threads += process.num_threads()
                resident += process.memory_info().rss
        if threads > caps.threads:
            return f"started more than {caps.threads:,} threads"
        # The resident sizes are quick to read, but count a shared page once for each process.
        if resident > caps.memory:
            proportional = sum(_share_of_memory(process) for process in processes)
            if proportional > caps.memory:
                return f"used more than {format_size(caps.memory)} of memory"
        return None

    def _is_plainly_within(self, caps: Caps) -> bool:
        """The sandbox's own /proc lists its processes. That costs far less than finding the children of each thread."""
        if self._own_proc is None:
            return False
        try:
            pids = [name for name in os.listdir(self._own_proc) if name.isdigit()]
            usage = [_threads_and_memory(f"{self._own_proc}/{pid}/stat") for pid in pids[: caps.processes]]
        except OSError:
            return False
        threads = sum(threads for threads, _ in usage)
        resident = sum(resident for _, resident in usage)
        # bubblewrap has one more process, outside the sandbox.
        return 0 < len(pids) < caps.processes and threads < caps.threads and resident < caps.memory

    def kill(self) -> None:
        if self._root and self._root.is_running():
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._root.pid, signal.SIGKILL)

    def wait_until_gone(self) -> None:
        """Return once nothing is left that could write to the tree."""
        deadline = time.monotonic() + _MAX_WAIT_SECONDS
        while time.monotonic() < deadline:
            alive = [process for process in self._survivors() if _is_alive(process)]
            if not alive:
                return
            for process in alive:
                with suppress(psutil.Error):
                    process.kill()
            time.sleep(0.001)

    def _survivors(self) -> list[psutil.Process]:
        if not self._in_namespace:
            return self._processes()
        # The first process of a namespace is the last to go. Its number may since have passed to another process.
        with suppress(OSError, ValueError, KeyError, psutil.Error):
            info = json.loads((self._private / "info").read_text())
            first_pid = info["child-pid"]
            namespace = os.stat(f"/proc/{first_pid}/ns/pid").st_ino
            if namespace == info["pid-namespace"]:
                return [psutil.Process(first_pid)]
        return []

    def _processes(self) -> list[psutil.Process]:
        descendants = self._root_and_descendants()
        if self._in_namespace:
            return list(descendants)
        candidates = (*descendants, *self._known, *self._daemons())
        self._known = {process for process in candidates if process.is_running()}
        return list(self._known)

    def _root_and_descendants(self) -> set[psutil.Process]:
        try:
            return {self._root, *_descendants(self._root)} if self._root else set()
        except (OSError, psutil.Error):
            return set()

    def _daemons(self) -> list[psutil.Process]:
        """A daemon is no longer a descendant of the root, but it still has our variable."""
        pids = set(psutil.pids())
        self._earlier_pids &= pids
        found = []
        for pid in pids - self._earlier_pids:
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                if process.environ().get(RUN_VARIABLE) == self._private.name:
                    found.append(process)
        return found


class DiskUsage:
    """How much a run has written. It is measured a little at a time, so that the other caps stay watched."""

    def __init__(self, folders: Sequence[Path], cap: int) -> None:
        self._folders = folders
        self._cap = cap
        self._started = time.time()
        self._free_at_start = [_free_bytes(folder) for folder in folders]
        self._restart_count()

    def exceeded_cap(self) -> str | None:
        # Free space also shows deleted files that are held open. But others write too, so alone it proves little.
        largest_loss = 0
        for folder, free_at_start in zip(self._folders, self._free_at_start, strict=True):
            free = _free_bytes(folder)
            loss = free_at_start - free
            if free < _MIN_FREE_BYTES and loss > max(free, 16 * MB):
                return "nearly filled the disk"
            largest_loss = max(largest_loss, loss)

        is_urgent = largest_loss > self._cap // 2
        if not is_urgent and time.time() < self._started + _UNCOUNTED_SECONDS:
            return None
        batch = _FILES_PER_URGENT_CHECK if is_urgent else _FILES_PER_CHECK
        sizes = list(islice(self._sizes, batch))
        self._written += sum(sizes)
        if self._written > self._cap:
            return f"wrote more than {format_size(self._cap)} to disk"
        if len(sizes) < batch:
            self._restart_count()
        return None

    def _restart_count(self) -> None:
        self._sizes = self._walk()
        self._written = 0

    def _walk(self) -> Iterator[int]:
        """A file from before the run yields 0, so that it still counts towards the size of a batch."""
        for entry in _entries(self._folders):
            with suppress(OSError):
                status = entry.stat(follow_symlinks=False)
                if status.st_ctime < self._started:
                    yield 0
                else:
                    share = status.st_blocks * 512 // max(status.st_nlink, 1)
                    yield max(share, _MIN_FILE_BYTES)


def running_tasks() -> int:
    """No fewer than the user has. RLIMIT_NPROC counts them all, and not only those of a run."""
    try:
        fields = Path("/proc/loadavg").read_text().split()
        existing = fields[3].split("/")[1]
        return int(existing)
    except (OSError, IndexError, ValueError):
        return len(psutil.pids())


def _descendants(root: psutil.Process) -> list[psutil.Process]:
    """psutil reads about every process of the machine, which at this rate would take a fifth of a core."""
    if not os.path.exists("/proc/thread-self/children"):
        return root.children(recursive=True)
    found = []
    waiting = [root.pid] if root.is_running() else []
    while waiting:
        for pid in _children(waiting.pop()):
            with suppress(psutil.Error):
                found.append(psutil.Process(pid))
                waiting.append(pid)
    return found


def _children(pid: int) -> list[int]:
    """Linux lists them under the thread that started each."""
    pids: list[int] = []
    with suppress(OSError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            with suppress(OSError), open(f"/proc/{pid}/task/{thread}/children", "rb") as listing:
                pids += map(int, listing.read().split())
    return pids


def _threads_and_memory(stat_file: str) -> tuple[int, int]:
    try:
        with open(stat_file, "rb", buffering=0) as file:
            # The program's name comes before these fields, and may hold anything.
            fields = file.read(4096).rpartition(b")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return 0, 0
    return int(fields[_THREADS_FIELD]), int(fields[_RESIDENT_PAGES_FIELD]) * resource.getpagesize()


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _share_of_memory(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        memory = process.memory_full_info()
        return int(getattr(memory, "pss", memory.rss))
    with suppress(psutil.Error):
        return process.memory_info().rss
    return 0


def _entries(folders: Sequence[Path]) -> Iterator[os.DirEntry[str]]:
    waiting = [str(folder) for folder in folders]
    while waiting:
        with suppress(OSError), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                yield entry
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)


def _free_bytes(folder: Path) -> int:
    # The script could remove the folder itself, but not its parent.
    return shutil.disk_usage(folder.parent).free
