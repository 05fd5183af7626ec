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
    from msgspec.structs import replace

    from git_debate.cli import session
    from git_debate.repo.git import Repository
    from git_debate.reports.transcript import transcript
    from git_debate.store import Store

    repo, limits = Repository.find(), session.Limits(timeout, deadline, jobs, max_calls, max_tokens, max_cost)
    store = Store(repo)
    with store.open(store.find(debate)) as opened:
        record = opened.record
        if from_transcript:
            topic = replace(record.topic, background=transcript(record), notices=(f"This continues {record.id}.",))
            session.build_seats(repo, topic, limits.budget(topic.budget))
            with store.open(store.create(topic, record.opened.given)) as successor:
                record = session.run(repo, successor, limits)
        elif record.outcome.finished:
            opened.write_documents()
        else:
            record = session.run(repo, opened, limits)
    raise session.report(record, as_json)
