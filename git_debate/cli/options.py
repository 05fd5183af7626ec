"""Arguments and options that several verbs share."""

from typing import Annotated

import typer

from git_debate.core.limits import MOST_SECONDS


def _seconds(value: float | None) -> float | None:
    if value is not None and not 0 < value <= MOST_SECONDS:
        raise typer.BadParameter(f"give seconds above 0 and up to {MOST_SECONDS}")
    return value


DebateName = Annotated[
    str | None, typer.Argument(metavar="[DEBATE]", help="A folder's name, or a unique part of it. Default: the latest.")
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]
Timeout = Annotated[
    float | None, typer.Option(metavar="SECONDS", callback=_seconds, help="The limit for one call. Default: 600.")
]
