"""Reading one key, or one line. The terminal's modes are changed only while a key is awaited."""

import os
import select
import signal
import sys
import termios
import tty
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress

from git_debate.cli.terminal.output import is_terminal
from git_debate.core.errors import UsageError

_END_OF_INPUT = b"\x04"
_QUIET_SECONDS = 0.1  # longer than the pause between the repeats of a key that is held down


def require_a_terminal() -> None:
    if not all(map(is_terminal, (sys.stdin, sys.stdout))):
        raise UsageError(
            "triage needs a terminal.",
            "A script can use `git debate status --json`, `git debate apply` and `git debate rule --dismiss ID`.",
        )


def read_key(keys: Collection[str], prompt: Callable[[], None]) -> str:
    """One of these keys. What was typed before the prompt was there is dropped. Raises EOFError."""
    stdin = sys.stdin.fileno()
    with _one_key_at_a_time(stdin, prompt):
        while select.select([stdin], [], [], _QUIET_SECONDS)[0]:
            _read(stdin)
        prompt()
        # An arrow key and a paste come as several bytes at once, and none of those is a key that the user chose.
        while (key := _read(stdin).decode(errors="replace")) not in keys:
            pass
        return key


def read_line(prompt: str) -> str:
    """Raises EOFError."""
    with suppress(ImportError):
        import readline  # noqa: F401 (it gives input() its line editing)
    sys.stdin.reconfigure(errors="replace")  # type: ignore[union-attr]
    return input(prompt).strip()


def _read(stdin: int) -> bytes:
    try:
        typed = os.read(stdin, 4096)
    except OSError:  # the terminal is gone
        raise EOFError from None
    if typed in (b"", _END_OF_INPUT):
        raise EOFError
    return typed


@contextmanager
def _one_key_at_a_time(stdin: int, prompt: Callable[[], None]) -> Iterator[None]:
    usual = termios.tcgetattr(stdin)

    def go_on(*_: object) -> None:
        """After Ctrl-Z and `fg`, the terminal is as the shell left it."""
        tty.setcbreak(stdin)
        prompt()

    on_going_on = signal.signal(signal.SIGCONT, go_on)
    try:
        tty.setcbreak(stdin, termios.TCSANOW)
        yield
    finally:
        signal.signal(signal.SIGCONT, on_going_on)
        with suppress(termios.error):
            termios.tcsetattr(stdin, termios.TCSANOW, usual)
