"""Running a program so that neither it nor anything it starts outlives the call, or us."""

import os
import selectors
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct

from git_debate.core.errors import CallFailed, Cancelled
from git_debate.core.limits import MAX_OUTPUT_BYTES
from git_debate.core.text import one_line

IN_A_HOOK = "GIT_DEBATE_HOOK"
_KEPT_STDERR = 64_000
_GRACE_SECONDS = 1.0
# Told a process group, it waits for its input to close. If that happens before it is dismissed, we have been killed.
_GUARD = 'read group && { read _; kill -s TERM -- "-$group"; sleep 1; kill -s KILL -- "-$group"; }'


class Finished(Struct, frozen=True):
    name: str
    code: int
    stdout: str
    stderr: str

    def failure(self) -> str:
        how = f"exited with status {self.code}" if self.code >= 0 else f"was killed by signal {-self.code}"
        last_words = one_line(" ".join((self.stderr.strip() or self.stdout.strip()).split("\n")[-3:]), 300)
        return f"{self.name} {how}" + (f": {last_words}" if last_words else "")


class TimedOut(CallFailed):
    """A program that is still retrying has often said why."""

    def __init__(self, cause: str, so_far: Finished) -> None:
        super().__init__(cause)
        self.so_far = so_far


Watch = Callable[[bytearray], None]
"""Shown the output so far whenever it grows. It ends the program by raising CallFailed."""

Respond = Callable[[bytearray], bytes | None]
"""Shown the output so far, many times a second, it gives more input. The input stays open until it gives None."""


def find_program(program: str) -> str | None:
    # Absolute, since a relative folder on PATH would mean the checkout once the seat starts there.
    path = shutil.which(program)
    return os.path.abspath(path) if path else None


def run(
    argv: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    timeout: float,
    stop: threading.Event | None = None,
    stdin: bytes = b"",
    limit: int = MAX_OUTPUT_BYTES,
    watch: Watch | None = None,
    respond: Respond | None = None,
) -> Finished:
    name = Path(argv[0]).name
    stop = stop or threading.Event()
    if stop.is_set():
        raise Cancelled
    with guarded(argv, cwd, env) as child:
        stdout, stderr = _exchange(child, name, stdin, timeout, stop, limit, watch, respond)
    return _finished(name, child.returncode, stdout, stderr)


def _finished(name: str, code: int, stdout: bytearray, stderr: bytearray) -> Finished:
    return Finished(name, code, stdout.decode(errors="replace"), stderr.decode(errors="replace"))


@contextmanager
def guarded(argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> Iterator["subprocess.Popen[bytes]"]:
    """Start it with a pipe for each stream, for a caller that reads them itself."""
    pipe, null = subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(
        ["/bin/sh", "-c", _GUARD], stdin=pipe, stdout=null, stderr=null, bufsize=0, cwd="/",
        env={"PATH": os.defpath}, start_new_session=True,
    ) as guard:  # fmt: skip
        assert guard.stdin
        try:
            # Some programs believe $PWD rather than their real folder.
            child = subprocess.Popen(
                argv, cwd=cwd, env={**env, "PWD": str(cwd)}, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0,
                start_new_session=True,
            )  # fmt: skip
        except OSError as error:
            raise CallFailed(f"{argv[0]} could not be started: {error.strerror}") from error
        with child:
            try:
                guard.stdin.write(b"%d\n" % child.pid)
                yield child
            finally:
                _end(child)
                guard.kill()


def _exchange(
    child: "subprocess.Popen[bytes]",
    name: str,
    data: bytes,
    timeout: float,
    stop: threading.Event,
    limit: int,
    watch: Watch | None,
    respond: Respond | None,
) -> tuple[bytearray, bytearray]:
    """Like `communicate`, but bounded, and not held up by a grandchild that keeps the pipes open."""
    assert child.stdin and child.stdout and child.stderr
    deadline, unsent = time.monotonic() + timeout, memoryview(data)
    stdout, stderr = bytearray(), bytearray()
    with selectors.DefaultSelector() as selector:
        os.set_blocking(child.stdin.fileno(), False)
        selector.register(child.stdin, selectors.EVENT_WRITE)
        selector.register(child.stdout, selectors.EVENT_READ, stdout)
        selector.register(child.stderr, selectors.EVENT_READ, stderr)
        while True:
            exited = child.poll() is not None
            if exited:
                _end(child)
            ready = selector.select(0 if exited else 0.05 if selector.get_map() else 0.002)
            for key, _ in ready:
                if key.data is None:
                    unsent = _send(key.fd, unsent)
                    if not unsent:
                        selector.unregister(child.stdin)
                elif chunk := os.read(key.fd, 65536):
                    key.data.extend(chunk)
                    if watch and key.data is stdout:
                        watch(stdout)
                else:
                    selector.unregister(key.fileobj)
            more = respond(stdout) if respond else None
            if more is None:
                respond = None
            elif more:
                if child.stdin not in selector.get_map():
                    selector.register(child.stdin, selectors.EVENT_WRITE)
                unsent = memoryview(bytes(unsent) + more)
            if not (unsent or respond or child.stdin.closed) and child.stdin not in selector.get_map():
                child.stdin.close()
            del stderr[:-_KEPT_STDERR]
            if len(stdout) > limit:
                raise CallFailed(f"{name} printed more than the limit of {limit:,} bytes")
            if exited and not ready:
                return stdout, stderr
            if stop.is_set() and not exited:
                raise Cancelled
            if time.monotonic() > deadline + exited:
                cause = f"{name} timed out after {timeout:g} s (--timeout raises the limit)"
                raise TimedOut(cause, _finished(name, -signal.SIGTERM, stdout, stderr))


def _send(descriptor: int, unsent: memoryview) -> memoryview:
    try:
        return unsent[os.write(descriptor, unsent[:65536]) :]
    except BlockingIOError:
        return unsent
    except BrokenPipeError:
        return unsent[:0]


def _end(child: "subprocess.Popen[bytes]") -> None:
    if child.poll() is None:
        import psutil

        # Agents run their tools in process groups of their own, which only the family tree leads to.
        descendants = []
        with suppress(psutil.Error):
            descendants = psutil.Process(child.pid).children(recursive=True)
        _signal_group(child.pid, signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            child.wait(_GRACE_SECONDS)
        for descendant in descendants:
            with suppress(psutil.Error):
                descendant.kill()
    _signal_group(child.pid, signal.SIGKILL)


def _signal_group(group: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)
