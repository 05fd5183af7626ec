"""git debate triage"""

from typing import Annotated

import typer


def triage(
    debate: Annotated[
        str | None,
        typer.Argument(
            metavar="[DEBATE]",
            help="A folder's name, or a unique part of it. Default: all that stands against this branch.",
        ),
    ] = None,
) -> None:
    """Go through the objections, one at a time.

    Each is shown with its code, its proof and its fix. One key takes the fix, dismisses the objection, asks for a fix,
    opens your editor or runs the proof. The referee's questions are answered here too. It needs a terminal, and waits
    for a review that is running.
    """
    from git_debate.cli.terminal.triage.keyboard import require_a_terminal
    from git_debate.cli.terminal.triage.loop import go_through
    from git_debate.repo.git import Repository

    repo = Repository.find()
    require_a_terminal()
    raise typer.Exit(go_through(repo, debate))
