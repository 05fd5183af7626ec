"""Keeping a bounded part of what a run prints, and telling the script's part from what came before it."""

import os
import re
import secrets
import selectors
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from git_debate import process
from git_debate.core.errors import Cancelled
from git_debate.sandbox import launcher
from git_debate.sandbox.limits import VARIABLE, Disk, ProcessTree, tasks_now
from git_debate.sandbox.workspace import Ran, RunFolders, size

_FIRST, _LAST = 16_000, 48_000


@dataclass(frozen=True)
class Marks:
    """Lines that the entry script prints. An exit status alone cannot say whether the script was ever reached."""

    entered: str = field(default_factory=lambda: secrets.token_hex(16))
    started: str = field(default_factory=lambda: secrets.token_hex(16))


class Output:
    def __init__(self, marks: Marks) -> None:
        self._awaited = [f"{mark}\n".encode() for mark in (marks.entered, marks.started)]
        self._first, self._last = bytearray(), bytearray()
        self.total = 0

    @property
    def entered(self) -> bool:
        return len(self._awaited) < 2

    @property
    def started(self) -> bool:
        return not self._awaited

    def add(self, chunk: bytes) -> None:
        self._last += chunk
        self.total += len(chunk)
        while self._awaited and self._awaited[0] in self._last:
            self._last = self._last.partition(self._awaited.pop(0))[2]
            self._first, self.total = bytearray(), len(self._last)
        self._first += self._last[:-_LAST][: _FIRST - len(self._first)]
        del self._last[:-_LAST]

    def text(self, *roots: Path) -> str:
        """With paths below these roots made relative, so that runs on different checkouts read alike."""
        missing = self.total - len(self._first) - len(self._last)
        gap = f"\n[{missing:,} bytes left out]\n".encode() if missing else b""
        text = (self._first + gap + self._last).decode(errors="replace")
        for root in roots:
            pattern = rf"(?<![\w.-])(?:file://)?{re.escape(str(root))}(?:(/)(?=[\w.@])|(?![\w-]|\.\w))"
            text = re.sub(pattern, lambda match: "" if match[1] else ".", text)
        return text


_LOOK_SECONDS = 0.05


class Watch:
    def __init__(self, stage: RunFolders, output: Output, timeout: float, stop: threading.Event) -> None:
        self._stage, self._output, self._timeout, self._stop = stage, output, timeout, stop
        self._caps = stage.workspace.caps
        self._family = ProcessTree(stage.private, enclosed=stage.remounted)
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
                self._family.wait_until_gone()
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
