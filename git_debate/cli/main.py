"""The table of verbs, and the parsing of their arguments."""

import sys
from importlib import import_module
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperCommand, TyperGroup

from git_debate import __version__
from git_debate.cli.boundary import exit_after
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
    "triage": "commands.triage.triage",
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


def main() -> NoReturn:
    arguments = sys.argv[1:]
    if arguments[:1] == ["help"]:
        arguments = [*arguments[1:], "--help"]

    def run_the_verb() -> NoReturn:
        app(arguments, prog_name="git debate")
        raise AssertionError("typer always exits")

    exit_after(run_the_verb, _RUN_FAILED if arguments[:1] == ["run"] else None)
