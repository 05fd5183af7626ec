"""git debate trust"""

import shlex
from typing import Annotated

import typer

from git_debate.cli.output import print_lines


def trust(
    debate: Annotated[
        str | None, typer.Argument(metavar="[DEBATE]", help="Adopt this debate from another clone instead.")
    ] = None,
) -> None:
    """Allow the commands in this repository's .debate.toml, as it now reads."""
    from git_debate import config
    from git_debate.repo.git import Repository
    from git_debate.store import Store
    from git_debate.trust import grant

    repo = Repository.find()
    if debate is None:
        what, commands = config.PROJECT_FILE, config.trust_project(repo).commands
    else:
        store = Store(repo)
        what = store.find(debate)
        topic = store.read(what).topic
        argvs = [seat.argv for seat in (topic.author, *topic.reviewers)]
        argvs += [argv for analyser in topic.analysers for argv in (analyser.command, analyser.fix)]
        commands = list(filter(None, argvs))
        grant(repo, [], topic.sealed)
        store.adopt(what)
    listed = [f"  {shlex.join(command)}" for command in dict.fromkeys(commands)]
    print_lines([f"Trusted {what}. It {'may run:' if listed else 'names no command.'}", *listed])
