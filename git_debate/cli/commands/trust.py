"""git debate trust"""

from typing import Annotated

import typer

from git_debate.cli.terminal.output import print_lines
from git_debate.core.text import one_line, shown_path


def trust(
    debate: Annotated[
        str | None, typer.Argument(metavar="[DEBATE]", help="Adopt this debate from another clone instead.")
    ] = None,
) -> None:
    """Allow this repository's .debate.toml, review rules and templates, as they now read."""
    from git_debate import config
    from git_debate.repo.git import Repository
    from git_debate.store import Store
    from git_debate.trust import grant

    repo = Repository.find()
    if debate is None:
        files, powers = config.trust_project(repo)
        what = ", ".join(map(shown_path, files))
    else:
        store = Store(repo)
        what = store.find(debate)
        topic = store.read(what).topic
        powers = config.Config(
            seats={str(number): seat for number, seat in enumerate(topic.seats)},
            analysers={analyser.name: analyser for analyser in topic.analysers},
            test=topic.test, setup=topic.setup, expose=topic.expose, proofs=topic.proofs, commit=topic.commit,
        ).powers  # fmt: skip
        grant(repo, [], topic.sealed)
        store.adopt(what)
    listed = [f"  {one_line(power)}" for power in powers]
    print_lines([f"Trusted {what}. It {'may now:' if listed else 'names no command and no server.'}", *listed])
