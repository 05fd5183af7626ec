"""git debate trust"""

from typing import Annotated

import typer

from git_debate.cli.terminal.output import print_lines
from git_debate.core.text import one_line


def trust(
    debate: Annotated[
        str | None, typer.Argument(metavar="[DEBATE]", help="Adopt this debate from another clone instead.")
    ] = None,
) -> None:
    """Allow this repository's .debate.toml, review rules and templates, as they now read."""
    from git_debate.app.trust import adopt_debate, trust_project
    from git_debate.repo.git import Repository

    repo = Repository.find()
    trusted = trust_project(repo) if debate is None else adopt_debate(repo, debate)
    listed = [f"  {one_line(power)}" for power in trusted.powers]
    may = "may now:" if listed else "names no command and no server."
    print_lines([f"Trusted {trusted.what}. It {may}", *listed])
