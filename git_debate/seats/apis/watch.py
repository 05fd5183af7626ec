"""The one deadline of a call, and the run's signal to stop."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from git_debate.core.errors import Cancelled

T = TypeVar("T")

_POLL_SECONDS = 0.05


class TimeUp(Exception):
    pass


class Watch:
    def __init__(self, seconds: float, stop: threading.Event | None = None) -> None:
        self._end = time.monotonic() + seconds
        self._stop = stop or threading.Event()

    @property
    def left(self) -> float:
        return max(self._end - time.monotonic(), 0)

    def within(self, seconds: float) -> "Watch":
        """A watch for one part of the work. It ends no later than this one."""
        return Watch(min(seconds, self.left), self._stop)

    def check(self) -> None:
        if self._stop.is_set():
            raise Cancelled
        if not self.left:
            raise TimeUp

    def sleep(self, seconds: float) -> None:
        self._stop.wait(min(seconds, self.left))
        self.check()

    def run(self, work: Callable[[], T]) -> T:
        """Work in a daemon thread that can be left behind, since nothing interrupts a name look-up or blocked read."""
        self.check()
        result: Future[T] = Future()

        def attempt() -> None:
            try:
                result.set_result(work())
            except Exception as error:  # noqa: BLE001 (it is raised again in the caller's thread)
                result.set_exception(error)

        threading.Thread(target=attempt, daemon=True).start()
        while True:
            done, _ = wait([result], timeout=min(_POLL_SECONDS, self.left))
            if done:
                return result.result()
            self.check()
