"""The entry point, the table of verbs, and the one place where errors become messages and exit codes."""

import atexit
import gc
import os
import signal
import sys
from contextlib import suppress
from importlib import import_module
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperCommand, TyperGroup

from git_debate import __version__
from git_debate.cli.terminal.output import tell
from git_debate.core.lazy import Lazy

# In the order of the help. A verb is a function of this package, or a Typer of further verbs.
_VERBS = {
    "review": "commands.review.review",
    "discuss": "commands.questions.discuss",
    "panel": "commands.questions.panel",
    "plan": "commands.questions.plan",
    "tournament": "commands.questions.tournament",
    "resume": "commands.resume.resume",
    "next": "commands.move.next_moves",
    "move": "commands.move.move",
    "rule": "commands.rule.rule",
    "apply": "commands.apply.apply",
    "commits": "commands.commits.commits",
    "run": "commands.run.run",
    "show": "commands.show.show",
    "status": "commands.status.status",
    "stop": "commands.stop.stop",
    "list": "commands.list.list_debates",
    "init": "commands.init.init",
    "doctor": "commands.doctor.doctor",
    "trust": "commands.trust.trust",
    "completion": "completion.completion",
    "__complete": "completion.complete",
    "hook": "commands.hook.app",
    "__worker": "commands.worker.worker",
    "comment": "commands.comment.comment",
    "action": "commands.comment.action",
}
_HIDDEN = ("__complete", "__worker", "action")
# Every other status of `git debate run` could be the command's own. `git bisect run` skips a commit on this one.
_RUN_FAILED = 125


class _Verbs(TyperGroup):
    """Each verb is imported, and has its parameters built, only when it is asked for."""

    def __init__(self, **settings: Any) -> None:  # noqa: ANN401 (typer keeps these types private)
        settings["commands"] = Lazy(_VERBS, _build)
        super().__init__(**settings)


class _CommandWithPaths(TyperCommand):
    """As in git, what follows `--` is paths, and never the target."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:  # noqa: ANN401
        cut = args.index("--") if "--" in args else len(args)
        ctx.meta["paths"] = tuple(args[cut + 1 :])
        return super().parse_args(ctx, args[:cut])


class _CommandWithCommand(TyperCommand):
    """Options end where the user's own command begins, and a mistake in them is not to pass for its exit status."""

    allow_interspersed_args = False

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:  # noqa: ANN401
        try:
            return super().parse_args(ctx, args)
        except typer.Exit:
            raise
        except Exception as error:  # typer keeps the type of a mistake in the arguments private
            error.exit_code = _RUN_FAILED  # type: ignore[attr-defined]
            raise


def _build(name: str) -> Any:  # noqa: ANN401
    module, _, attribute = _VERBS[name].rpartition(".")
    verb = getattr(import_module(f"{__package__}.{module}"), attribute)
    if isinstance(verb, typer.Typer):
        return typer.main.get_command(verb)
    single = typer.Typer(add_completion=False, rich_markup_mode=None)
    kind = {"review": _CommandWithPaths, "run": _CommandWithCommand}.get(name, TyperCommand)
    single.command(name, cls=kind, hidden=name in _HIDDEN)(verb)
    return typer.main.get_command(single)


app = typer.Typer(
    cls=_Verbs,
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
        status = _report(error)
        sys.exit(_RUN_FAILED if arguments[:1] == ["run"] else status)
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
