"""git debate resume"""

from typing import Annotated

import typer

from git_debate.cli.options import Deadline, DebateName, Jobs, Json, MaxCalls, MaxCost, MaxTokens, Timeout


def resume(
    debate: DebateName = None,
    timeout: Timeout = None,
    deadline: Deadline = None,
    max_calls: MaxCalls = None,
    max_tokens: MaxTokens = None,
    max_cost: MaxCost = None,
    jobs: Jobs = None,
    from_transcript: Annotated[
        bool,
        typer.Option("--from-transcript", help="Continue as a new debate whose seats are given this one's transcript."),
    ] = False,
    as_json: Json = False,
) -> None:
    """Go on after a crash, a failed call, a deadline or a spent budget.

    No finished call is made again. On a finished debate it repeats the outcome and the exit status.
    """
    from git_debate.app import resume as resuming
    from git_debate.app.debates import find_debate
    from git_debate.app.run import Limits
    from git_debate.cli.terminal.frontend import Terminal
    from git_debate.cli.terminal.summary import report
    from git_debate.repo.git import Repository

    repo = Repository.find()
    limits = Limits(timeout, deadline, jobs, max_calls, max_tokens, max_cost)
    store, name = find_debate(repo, debate)
    with store.open(name) as opened:
        if from_transcript:
            record = resuming.resume_from_transcript(repo, opened.record, Terminal(), limits)
        else:
            record = resuming.resume(repo, opened, Terminal(), limits)
    raise report(record, as_json)
