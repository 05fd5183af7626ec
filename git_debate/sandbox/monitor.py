"""Running a prepared command under the caps, and keeping a bounded part of what it prints."""

import os
import re
import secrets
import selectors
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from git_debate import process
from git_debate.core.errors import Cancelled
from git_debate.sandbox.limits import RUN_VARIABLE, DiskUsage, ProcessTree
from git_debate.sandbox.workspace import Ran, RunFolders, format_size

_HEAD_BYTES = 16_000
_TAIL_BYTES = 48_000
_CAP_CHECK_SECONDS = 0.05
_SANDBOX_START_SECONDS = 30


@dataclass(frozen=True)
class Marks:
    """Lines that the entry script prints. An exit status alone cannot say whether the script was ever reached."""

    entered: str = field(default_factory=lambda: secrets.token_hex(16))  # the sandbox is up
    started: str = field(default_factory=lambda: secrets.token_hex(16))  # `setup` has succeeded


class Output:
    """The beginning and the end of what was printed since the latest mark."""

    def __init__(self, marks: Marks, echo: Callable[[bytes], None] | None = None) -> None:
        """`echo` is given all that the script itself prints, as it comes."""
        self._echo = echo
        self._awaited = [f"{mark}\n".encode() for mark in (marks.entered, marks.started)]
        self._head = bytearray()
        self._tail = bytearray()
        self.total = 0

    @property
    def entered(self) -> bool:
        return len(self._awaited) < 2

    @property
    def started(self) -> bool:
        return not self._awaited

    def add(self, chunk: bytes) -> None:
        self._tail += chunk
        self.total += len(chunk)
        while self._awaited and self._awaited[0] in self._tail:
            mark = self._awaited.pop(0)
            _, _, self._tail = self._tail.partition(mark)
            self._head = bytearray()
            self.total = len(self._tail)
            chunk = bytes(self._tail)
        if self._echo and self.started and chunk:
            self._echo(chunk)
        overflow = self._tail[:-_TAIL_BYTES]
        room = _HEAD_BYTES - len(self._head)
        self._head += overflow[:room]
        del self._tail[:-_TAIL_BYTES]

    def text(self, *roots: Path) -> str:
        """Paths below these roots are made relative, so that runs on different checkouts read alike."""
        missing = self.total - len(self._head) - len(self._tail)
        gap = f"\n[{missing:,} bytes left out]\n".encode() if missing else b""
        text = (self._head + gap + self._tail).decode(errors="replace")
        for root in roots:
            pattern = rf"(?<![\w.-])(?:file://)?{re.escape(str(root))}(?:(?P<slash>/)(?=[\w.@])|(?![\w-]|\.\w))"
            text = re.sub(pattern, lambda match: "" if match["slash"] else ".", text)
        return text


class Monitor:
    def __init__(self, folders: RunFolders, output: Output, timeout: float, stop: threading.Event) -> None:
        self._folders = folders
        self._output = output
        self._timeout = timeout
        self._stop = stop
        self._caps = folders.workspace.caps
        self._processes = ProcessTree(folders.private, in_namespace=folders.remounted)
        own_files = [] if folders.history else [folders.files]
        self._disk = DiskUsage([*own_files, folders.writable("")], self._caps.disk)
        self._began = time.monotonic()
        self._has_ended = False  # whether every process has closed the pipe
        self.namespace: int | None = None  # while this descriptor is open, the run's overlays stay mounted

    def run(self, command: Sequence[str], env: Mapping[str, str]) -> Ran:
        """The command is to print everything on its standard output."""
        if self._stop.is_set():
            raise Cancelled
        private = self._folders.private
        # It does not start in the tree, because nothing may be loaded from there until the sandbox is up.
        with process.guarded(command, private, {**env, RUN_VARIABLE: private.name}) as child:
            assert child.stdout
            pipe = child.stdout.fileno()
            os.set_blocking(pipe, False)
            try:
                self._processes.follow(child.pid)
                limit = self._watch(child, pipe)
                seconds = time.monotonic() - self._began
            finally:
                self._processes.kill()
                child.wait()
                self._processes.wait_until_gone()
            self._read_rest(pipe)

        limit = limit or self._exceeded_output()
        text = self._output.text(self._folders.seen_tree)
        return Ran(code=None if limit else _shell_status(child.returncode), output=text, seconds=seconds, limit=limit)

    def _watch(self, child: "subprocess.Popen[bytes]", pipe: int) -> str | None:
        """Return the limit that the run has exceeded, or None if it has ended by itself."""
        next_check = time.monotonic() + _CAP_CHECK_SECONDS
        with selectors.DefaultSelector() as selector:
            selector.register(pipe, selectors.EVENT_READ)
            while child.poll() is None:
                if self._stop.is_set():
                    raise Cancelled
                pause = max(next_check - time.monotonic(), 0)
                if self._has_ended:
                    with suppress(subprocess.TimeoutExpired):
                        child.wait(pause)
                elif selector.select(pause):
                    self._read(pipe)
                limit = self._exceeded_output() or self._exceeded_time()
                if not limit and time.monotonic() >= next_check:
                    limit = self._processes.exceeded_cap(self._caps) or self._disk.exceeded_cap()
                    next_check = time.monotonic() + _CAP_CHECK_SECONDS
                if limit:
                    return limit
        return None

    def _read(self, pipe: int) -> bool:
        """Return False if there was nothing to read."""
        try:
            chunk = os.read(pipe, 65536)
        except BlockingIOError:
            return False
        self._has_ended = not chunk
        had_entered, had_started = self._output.entered, self._output.started
        self._output.add(chunk)
        if self._output.entered and not had_entered:
            self._processes.note_entry()
            if self._folders.history:
                self.namespace = self._processes.open_mount_namespace()
        # The time that `setup` took does not count against the script.
        if self._output.started and not had_started:
            self._began = time.monotonic()
        return bool(chunk)

    def _read_rest(self, pipe: int) -> None:
        while not self._exceeded_output():
            if not self._read(pipe):
                return

    def _exceeded_output(self) -> str | None:
        if self._output.total > self._caps.output:
            return f"printed more than {format_size(self._caps.output)}"
        return None

    def _exceeded_time(self) -> str | None:
        allowed = self._timeout
        if not self._output.entered:
            allowed += _SANDBOX_START_SECONDS
        if time.monotonic() - self._began > allowed:
            return f"timed out after {self._timeout:g} s"
        return None


def _shell_status(code: int) -> int:
    """Python reports death by a signal as the signal's number negated, and a shell as 128 plus that number."""
    return code if code >= 0 else 128 - code
