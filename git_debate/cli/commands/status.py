"""git debate status"""

from typing import Annotated

import typer

from git_debate.cli.options import Json

Short = Annotated[
    bool, typer.Option("--short", help="Print a few words for a shell prompt. It runs no proof, and always exits 0.")
]


def status(as_json: Json = False, short: Short = False) -> None:
    """Say whether the current branch may be pushed, what is being reviewed, what was found and what it cost.

    It runs the blockers' proofs, calls no seat and waits for no review. Exits 1 if a blocker stands.
    """
    from git_debate.cli.terminal.glance import print_glance
    from git_debate.core.errors import UsageError

    if short and as_json:
        raise UsageError("--short and --json exclude each other.", "Give one of them.")
    if short:
        print_glance()
        return

    from git_debate.app.status import status as read_status
    from git_debate.app.status_json import status_json
    from git_debate.cli.terminal.output import print_json
    from git_debate.cli.terminal.status import print_status
    from git_debate.repo.git import Repository

    state = read_status(Repository.find())
    if as_json:
        print_json(status_json(state))
    else:
        print_status(state)
    raise typer.Exit(1 if state.found else 0)
