"""The entry point, and the one place where errors become messages and exit codes."""

import atexit
import gc
import os
import signal
import sys
from contextlib import suppress
from typing import Annotated, NoReturn

import typer

from git_debate import __version__
from git_debate.cli.output import tell
from git_debate.cli.verbs import Verbs

app = typer.Typer(
    cls=Verbs,
    help="Code review as a debate: an author agent defends a change, a reviewer attacks it, and you are the referee.",
    context_settings={"help_option_names": ["-h", "--help"]},  # git keeps `git debate --help` for a man page
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _version(wanted: bool) -> None:
    if wanted:
        print(f"git-debate {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def _interrupt(*_: object) -> NoReturn:
    # One signal starts the clean-up; a second must not cut it short and leave a child running.
    for number in _STOPPING:
        signal.signal(number, lambda *_: None)
    raise KeyboardInterrupt


_STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def main() -> NoReturn:
    # Most objects come from imports and last to the end. Searching them for cycles, during the run and again at
    # its exit, would take a tenth of a short one.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    for number in _STOPPING:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup is the user's word
            signal.signal(number, _interrupt)
    arguments = sys.argv[1:]
    if arguments[:1] == ["help"]:
        arguments = [*arguments[1:], "--help"]
    try:
        app(arguments, prog_name="git debate")
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:  # noqa: BLE001 (the error boundary: nothing here becomes a success)
        sys.exit(_report(error))
    raise AssertionError("typer always exits")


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
    if isinstance(error, OSError) and error.filename:
        tell(f"git debate: Cannot use {os.fsdecode(error.filename)}: {error.strerror}.", "Mend that, then try again.")
        return 2
    tell(f"git debate: This is a bug of ours: {type(error).__name__}: {error}")
    with suppress(OSError), tempfile.NamedTemporaryFile("w", prefix="git-debate-", suffix=".log", delete=False) as log:
        details = f"git-debate {__version__}, Python {sys.version}\n{''.join(traceback.format_exception(error))}"
        log.write(details.encode(errors="backslashreplace").decode())
        tell(f"Please report it with the log at {log.name}. What was said so far is kept for `git debate resume`.")
    return 70
