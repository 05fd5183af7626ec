"""What applying the accepted revisions does to a debate's outcome."""

from dataclasses import replace

from msgspec import structs

from git_debate.core.coverage import nothing_read
from git_debate.core.events import Applied, Closed
from git_debate.core.record import Record
from git_debate.core.values import Decision, Outcome, State, Status


def closing(record: Record, judged: Outcome) -> Closed:
    """The format judges the change as it was submitted. The outcome is that of the change as the user now has it."""
    tally, applied = record.tally, record.applied
    if not applied or judged.status is not Status.CONSENSUS or tally.blockers:
        return Closed(judged)
    if tally.uncovered is None or nothing_read(record.topic.change, tally.uncovered):
        return Closed(judged)
    commits = [revision.commit for revision in tally.revisions]
    later = commits[commits.index(applied.revision) + 1 :]  # a ruling since has led to these
    if any(o.blocker and o.state is State.RESOLVED and o.revision in later for o in tally.objections):
        return Closed(structs.replace(judged, decision=Decision.CHANGES_NEEDED), judged)
    detail = "No blocker stands, and the accepted revisions are applied."
    return Closed(structs.replace(judged, decision=Decision.PASS, detail=detail), judged)


def judged(record: Record) -> Outcome:
    last = record.events[-1]
    return last.submitted if isinstance(last, Closed) and last.submitted else record.outcome


def as_submitted(record: Record) -> Record:
    """The debate as it bears on the change without its revisions."""
    kept = [event for event in record.events if not isinstance(event, Applied)]
    return replace(record, events=[*kept, Closed(judged(record))])


def as_applied(record: Record) -> Record:
    """The debate as it bears on the change with its accepted revisions, however they got there."""
    accepted = record.tally.accepted
    assert accepted
    applied = replace(record, events=[*record.events, Applied(accepted.commit, accepted.commit, "the change")])
    return replace(record, events=[*applied.events, closing(applied, judged(record))])
