"""Running a prepared command under the caps."""

import os
import selectors
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from git_debate import process
from git_debate.core.errors import Cancelled
from git_debate.proofs import launcher
from git_debate.proofs.disk import Disk
from git_debate.proofs.family import VARIABLE, Family, tasks_now
from git_debate.proofs.output import Output
from git_debate.proofs.stage import Stage
from git_debate.proofs.values import Ran, size

_LOOK_SECONDS = 0.05


class Watch:
    def __init__(self, stage: Stage, output: Output, timeout: float, stop: threading.Event) -> None:
        self._stage, self._output, self._timeout, self._stop = stage, output, timeout, stop
        self._caps = stage.workspace.caps
        self._family = Family(stage.private, enclosed=stage.remounted)
        self._disk = Disk([stage.workspace.tree, stage.folder("")], self._caps.disk)
        self._began = time.monotonic()

    def run(self, command: Sequence[str], env: Mapping[str, str]) -> Ran:
        halt = threading.Event()
        with _pipe(self._stage.private / "output") as pipe, ThreadPoolExecutor(1) as pool:
            running = pool.submit(self._launch, command, env, halt)
            try:
                limit = self._watch(pipe, running.done)
                seconds = time.monotonic() - self._began
            finally:
                self._family.kill()
                halt.set()
                pool.shutdown()
                self._family.bury()
            while not self._flooded() and self._read(pipe):
                pass
        limit = limit or self._flooded()
        text = self._output.text(self._stage.seen_tree)
        if limit:
            return Ran(None, text, seconds, limit)
        finished = running.result()
        return Ran(finished.code if finished.code >= 0 else 128 - finished.code, text + finished.stderr, seconds, None)

    def _launch(self, command: Sequence[str], env: Mapping[str, str], halt: threading.Event) -> process.Finished:
        private = self._stage.private
        limits = (self._caps.file, tasks_now() + 2 * self._caps.threads)
        argv = [sys.executable, "-IS", launcher.__file__, str(private), *map(str, limits), *command]
        # Not started in the tree: until the sandbox is up, nothing may be loaded from there.
        return process.run(
            argv, cwd=private, env={**env, VARIABLE: private.name}, timeout=2 * self._timeout + 60, stop=halt
        )

    def _watch(self, pipe: int, done: Callable[[], bool]) -> str | None:
        next_look = 0.0
        with selectors.DefaultSelector() as selector:
            selector.register(pipe, selectors.EVENT_READ)
            while not done():
                if self._stop.is_set():
                    raise Cancelled
                if selector.select(0.01):
                    self._read(pipe)
                if limit := self._flooded() or self._late():
                    return limit
                if time.monotonic() >= next_look:
                    if limit := self._family.excess(self._caps) or self._disk.excess():
                        return limit
                    next_look = time.monotonic() + _LOOK_SECONDS
        return None

    def _read(self, pipe: int) -> bool:
        with suppress(BlockingIOError):
            started = self._output.started
            self._output.add(os.read(pipe, 65536))
            if self._output.started and not started:  # the time that `setup` took is not the script's
                self._began = time.monotonic()
            return True
        return False

    def _flooded(self) -> str | None:
        return f"printed more than {size(self._caps.output)}" if self._output.total > self._caps.output else None

    def _late(self) -> str | None:
        allowed = self._timeout if self._output.entered else self._timeout + 30
        return f"timed out after {self._timeout:g} s" if time.monotonic() - self._began > allowed else None


@contextmanager
def _pipe(path: Path) -> Iterator[int]:
    """`process.run` keeps the streams apart and drops them at a limit, and `>/dev/stderr` would empty a plain file."""
    os.mkfifo(path, 0o600)
    # With a writer of our own, the pipe never reads as ended.
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as reader, open(path, "wb"):
        yield reader.fileno()
