"""No more scripts run at once than there are cores, or a slow proof would turn into a broken one."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from git_debate.core.errors import Cancelled
from git_debate.core.running import Running
from git_debate.sandbox.cores import usable_cores

_POLL_SECONDS = 0.05


class ScriptSlots:
    """Shared by the proofs and by every seat. Whoever holds a slot never waits for a second, so none can deadlock."""

    def __init__(self) -> None:
        self._free = threading.Semaphore(usable_cores())
        self._running: list[Running] = []

    @property
    def running(self) -> list[Running]:
        return self._running.copy()

    @contextmanager
    def taken(self, stop: threading.Event, running: Running) -> Iterator[None]:
        while not self._free.acquire(timeout=_POLL_SECONDS):
            if stop.is_set():
                raise Cancelled
        self._running.append(running)
        try:
            yield
        finally:
            self._running.remove(running)
            self._free.release()
