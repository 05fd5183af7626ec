"""git debate status"""

import typer

from git_debate.cli.options import Json


def status(as_json: Json = False) -> None:
    """List the blockers that stand against the current branch, and what has not been reviewed.

    It runs the blockers' proofs, and calls no seat. Exits 1 if a blocker stands.
    """
    from git_debate.app.status import status as read_status
    from git_debate.cli.terminal.output import print_json
    from git_debate.cli.terminal.status import print_status
    from git_debate.repo.git import Repository

    found = read_status(Repository.find())
    if as_json:
        print_json(found.as_json())
    else:
        print_status(found)
    raise typer.Exit(1 if found.blocked else 0)
