"""The verbs. Each is imported, and has its parameters built, only when it is asked for."""

from functools import partial
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

from git_debate.core.lazy import Lazy

# In the order of the help. A verb is a function of this package, or a Typer of further verbs.
_VERBS = {
    "review": "review.review",
    "discuss": "questions.discuss",
    "panel": "questions.panel",
    "plan": "questions.plan",
    "tournament": "questions.tournament",
    "resume": "resume.resume",
    "next": "moves.next_moves",
    "move": "moves.move",
    "rule": "rule.rule",
    "apply": "apply.apply",
    "show": "show.show",
    "list": "listing.list_debates",
    "init": "init.init",
    "doctor": "doctor.doctor",
    "trust": "trust.trust",
    "completion": "completion.completion",
    "__complete": "completion.complete",
    "hook": "hook.app",
    "comment": "comment.comment",
    "action": "comment.action",
}
_HIDDEN = ("__complete", "action")


# Typer hands each value to pydantic, whose import is a fifth of a short debate. So these classes keep from it the
# values that have nothing to check: an absent one, plain text, and the state of -h.
class Group(TyperGroup):
    def get_help_option(self, ctx: Any) -> TyperOption | None:  # noqa: ANN401 (typer keeps these types private)
        return _off(super().get_help_option(ctx))


class Verbs(Group):
    def __init__(self, **settings: Any) -> None:  # noqa: ANN401
        settings["commands"] = Lazy(_VERBS, _build)
        super().__init__(**settings)


class Command(TyperCommand):
    def __init__(self, **settings: Any) -> None:  # noqa: ANN401
        super().__init__(**settings)
        for parameter in settings["params"]:
            parameter.process_value = partial(_processed, parameter, parameter.process_value)

    def get_help_option(self, ctx: Any) -> TyperOption | None:  # noqa: ANN401
        return _off(super().get_help_option(ctx))


class _CommandWithPaths(Command):
    """As in git, what follows `--` is paths, and never the target."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:  # noqa: ANN401
        cut = args.index("--") if "--" in args else len(args)
        ctx.meta["paths"] = tuple(args[cut + 1 :])
        return super().parse_args(ctx, args[:cut])


def _off(flag: TyperOption | None) -> TyperOption | None:
    if flag:
        flag.default = False
    return flag


def _processed(parameter: Any, by_typer: Any, context: Any, value: Any) -> Any:  # noqa: ANN401
    if value is None and not parameter.required:  # its callback, if it has one, only checks a value
        return () if parameter.multiple else None
    text = value and not parameter.callback and parameter.type_descriptor.annotation in (str, list[str])
    return value if text else by_typer(context, value)


def _build(name: str) -> Any:  # noqa: ANN401
    module, _, attribute = _VERBS[name].partition(".")
    verb = getattr(import_module(f"{__package__}.{module}"), attribute)
    if isinstance(verb, typer.Typer):
        return typer.main.get_command(verb)
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.command(name, cls=_CommandWithPaths if name == "review" else Command, hidden=name in _HIDDEN)(verb)
    return typer.main.get_command(app)
