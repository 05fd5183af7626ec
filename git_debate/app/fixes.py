"""Finding the fix of a fault. It is often in an earlier debate than the one that stops a push."""

from git_debate.core.record import Record
from git_debate.core.values import Fix, Objection, State
from git_debate.history import History
from git_debate.repo.git import Repository
from git_debate.repo.trees import missing_commits


def ready_fix(repo: Repository, fault_key: str) -> tuple[Record, Objection] | None:
    """The latest debate that holds an accepted fix of this fault which has not been applied, and its objection."""
    history = History(repo)
    entries = history.entries()
    # A debate that was repeated under other settings may have accepted a fix that these refuse.
    repeated = {entry.repeats for entry in entries}
    for entry in reversed(entries):
        held = [each.objection for each in entry.sightings if each.objection.fault_key == fault_key]
        if entry.id in repeated or not any(map(is_fixed_by_a_revision, held)):
            continue
        record = history.record(entry.id)
        if record is None or not record.to_apply or missing_commits(repo, record):
            continue
        for objection in record.tally.objections:
            if objection.fault_key == fault_key and not record.has_the_fix(objection):
                return record, objection
    return None


def is_fixed_by_a_revision(objection: Objection) -> bool:
    return objection.state is State.RESOLVED and bool(objection.revision) and objection.fix is not Fix.COMMITTED
