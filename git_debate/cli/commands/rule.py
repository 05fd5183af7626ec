"""git debate rule"""

from typing import Annotated

import typer

from git_debate.cli.options import Deadline, DebateName, Jobs, Json, MaxCalls, MaxCost, MaxTokens, Timeout


def rule(
    debate: DebateName = None,
    message: Annotated[
        list[str] | None, typer.Option("--message", "-m", metavar="TEXT", help="Your ruling, or your answer.")
    ] = None,
    dismiss: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="An objection that is wrong. Repeatable.")
    ] = None,
    uphold: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="An objection that is right. Repeatable.")
    ] = None,
    accept: Annotated[
        bool, typer.Option("--accept", help="Accept the latest revision, which the tests cannot vouch for.")
    ] = False,
    share: Annotated[
        bool, typer.Option("--share", help="Write the dismissals into .debate.toml, for the team.")
    ] = False,
    timeout: Timeout = None,
    deadline: Deadline = None,
    max_calls: MaxCalls = None,
    max_tokens: MaxTokens = None,
    max_cost: MaxCost = None,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Give the referee's binding ruling.

    It reopens a finished debate and runs it on for at least one round, unless it settles all that was open. It waits
    for a debate that is running.
    """
    from git_debate.app import resume as resuming
    from git_debate.app.background import review_soon
    from git_debate.app.debates import opened_when_ended
    from git_debate.app.ruling import read_ruling
    from git_debate.app.run import Limits
    from git_debate.cli.terminal.frontend import Terminal
    from git_debate.cli.terminal.summary import report
    from git_debate.repo.git import Repository

    repo = Repository.find()
    limits = Limits(timeout, deadline, jobs, max_calls, max_tokens, max_cost)
    frontend = Terminal()
    with opened_when_ended(repo, debate, frontend) as opened:
        ruling = read_ruling(opened.record, "\n\n".join(message or ()), dismiss or (), uphold or (), accept)
        record = resuming.rule(repo, opened, ruling, share, frontend, limits)
    review_soon(repo)
    raise report(record, as_json)
