"""Going on with a debate: after a pause, after a ruling, or as a new one from its transcript."""

from msgspec.structs import replace

from git_debate import config
from git_debate.app import run
from git_debate.app.evidence import Blockers, with_known_blockers
from git_debate.app.frontend import Frontend
from git_debate.app.review import carried, carried_runs
from git_debate.app.seating import build_seats
from git_debate.core.dismissals import dismissed_by
from git_debate.core.errors import UsageError
from git_debate.core.record import Record
from git_debate.core.values import Ruling
from git_debate.history import History
from git_debate.repo.git import Repository
from git_debate.reports.transcript import transcript
from git_debate.store import Debate


def resume(repo: Repository, debate: Debate, frontend: Frontend, limits: run.Limits) -> Record:
    if not debate.record.outcome.finished:
        return run.run(repo, debate, frontend, limits)
    debate.write_documents()
    History(repo).remember_if_behind(debate.record)
    return with_known_blockers(repo, debate.record)


def rule(
    repo: Repository, debate: Debate, ruling: Ruling, share: bool, frontend: Frontend, limits: run.Limits
) -> Record:
    """With `share`, its dismissals are also written into the repository's settings."""
    dismissals = dismissed_by(debate.record, ruling)
    if share and not dismissals:
        raise UsageError("--share writes dismissals, and this ruling has none.", "Add --dismiss ID.")
    if share:
        config.share(repo, dismissals, check_only=True)
    record = run.run(repo, debate, frontend, limits, ruling)
    if share:
        config.share(repo, dismissals)
        frontend.tell(f"The dismissal is in {config.PROJECT_FILE}. Commit it to share it.", "")
    return record


def resume_from_transcript(repo: Repository, record: Record, frontend: Frontend, limits: run.Limits) -> Record:
    """Start a new debate that is given this one's transcript, and takes over its blockers."""
    topic = replace(
        record.topic,
        background=transcript(record, seat_runs=False),
        notices=(f"This continues {record.id}.",),
        repeats=None,
    )
    seats = build_seats(repo, topic, limits.budget_after(topic.budget))
    run.name_destinations(repo, topic, frontend, limits)
    given = replace(record.opened.given, settled=False)
    blockers = []
    if topic.format == "review":
        history = History(repo)
        history.remember_if_behind(record)
        dismissals = tuple(dict.fromkeys((*given.dismissals, *history.dismissals())))
        blockers = Blockers(repo, topic.change, (), topic).standing(history.entries(), dismissals)
        given = replace(given, dismissals=dismissals, carried=carried(blockers, topic), keeps_ids=True)
    runs = carried_runs(blockers, given)
    return run.start(repo, topic, given, frontend, limits, seats, runs)
