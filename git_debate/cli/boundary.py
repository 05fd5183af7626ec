"""What surrounds every command: signals, and the one place where errors become messages and exit codes."""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

from git_debate import __version__
from git_debate.cli.terminal.output import tell

_STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def exit_after(command: Callable[[], int], failure_status: int | None = None) -> NoReturn:
    """`failure_status` takes the place of the status that an error would give."""
    # Most objects come from imports and last to the end. Searching them for cycles, during the run and again at
    # its exit, would take a tenth of a short one.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    for number in _STOPPING:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup is the user's word
            signal.signal(number, _interrupt)
    try:
        sys.exit(command())
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:  # noqa: BLE001 (the error boundary: nothing here becomes a success)
        status = _report(error)
        sys.exit(failure_status or status)


def _interrupt(received: int, _frame: object) -> NoReturn:
    # One signal starts the clean-up; a second must not cut it short and leave a child running.
    for number in _STOPPING:
        signal.signal(number, lambda *_: None)
    raise KeyboardInterrupt(received)


def _report(error: Exception) -> int:
    import tempfile
    import traceback

    from git_debate.core.errors import UsageError, out_of_space

    if isinstance(error, UsageError):
        tell(f"git debate: {error.cause}", error.way_out)
        return 2
    if out_of_space(error):
        way_out = getattr(error, "__notes__", ["Free some space, then run the command again."])
        tell("git debate: The disk is full.", *way_out)
        return 4
    if isinstance(error, FileNotFoundError) and str(error.strerror).startswith("No usable temporary directory"):
        tell("git debate: No temporary file can be written.", "Free some space, or set TMPDIR to a folder that has it.")
        return 4
    if isinstance(error, OSError) and error.filename:
        tell(f"git debate: Cannot use {os.fsdecode(error.filename)}: {error.strerror}.", "Mend that, then try again.")
        return 2
    tell(f"git debate: This is a bug of ours: {type(error).__name__}: {error}")
    with suppress(OSError), tempfile.NamedTemporaryFile("w", prefix="git-debate-", suffix=".log", delete=False) as log:
        details = f"git-debate {__version__}, Python {sys.version}\n{''.join(traceback.format_exception(error))}"
        log.write(details.encode(errors="backslashreplace").decode())
        tell(f"Please report it with the log at {log.name}. What was said so far is kept for `git debate resume`.")
    return 70
