"""Arguments and options that several verbs share."""

from typing import Annotated

import typer

from git_debate.core.limits import MAX_JOBS, MAX_SECONDS


def checked_seconds(value: float | None) -> float | None:
    if value is not None and not 0 < value <= MAX_SECONDS:
        raise typer.BadParameter(f"give seconds above 0 and up to {MAX_SECONDS}")
    return value


def _dollars(value: float | None) -> float | None:
    if value is not None and not 0 <= value <= 10**6:
        raise typer.BadParameter("give US dollars, such as 0.50")
    return value


DebateName = Annotated[
    str | None,
    typer.Argument(
        metavar="[DEBATE]",
        help="A folder's name, or a unique part of it. Default: the latest that no hook made of another branch.",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]
Timeout = Annotated[
    float | None, typer.Option(metavar="SECONDS", callback=checked_seconds, help="The time for one call. Default: 600.")
]
Deadline = Annotated[
    float | None, typer.Option(metavar="SECONDS", callback=checked_seconds, help="The time for this run.")
]
MaxCalls = Annotated[int | None, typer.Option(metavar="N", min=0, help="Pause the debate after this many calls.")]
MaxTokens = Annotated[int | None, typer.Option(metavar="N", min=0, help="Start no call past this many tokens.")]
MaxCost = Annotated[
    float | None, typer.Option(metavar="USD", callback=_dollars, help="Start no call once this is spent.")
]
Jobs = Annotated[int | None, typer.Option(metavar="N", min=1, max=MAX_JOBS, help="Calls at a time. Default: 4.")]
