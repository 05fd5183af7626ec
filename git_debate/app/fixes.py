"""Finding the fix of a fault. It is often in an earlier debate than the one that stops a push."""

from git_debate.core.events import Applied
from git_debate.core.record import Record
from git_debate.core.topic import Change, Source
from git_debate.core.values import Fix, Objection, State
from git_debate.history import History
from git_debate.repo.git import Repository
from git_debate.repo.trees import missing_commits
from git_debate.reports.fault_lines import FixState, Offer, ReadyFix

Held = tuple[Record, Objection]  # a debate, and a fault as that debate has it


def ready_fix(repo: Repository, fault_key: str, tip: str | None = None) -> Offer:
    """The debate that holds an accepted fix of this fault, unless that has been applied or no longer fits.

    `tip` is the commit that would get the fix. By default it is the tip of the branch that was reviewed.
    """
    held = accepted_fix(repo, fault_key)
    if held is None or is_taken(repo, *held, tip):
        return None
    return held if fits(repo, *held, tip) else FixState.STALE


def ready_fixes(repo: Repository, record: Record) -> ReadyFix:
    """For the branch that this debate speaks of, as it is now."""
    return lambda fault_key: ready_fix(repo, fault_key, _tip_of(repo, record.recalled_for or record.topic.change))


def accepted_fix(repo: Repository, fault_key: str) -> Held | None:
    """The latest debate that holds an accepted fix of this fault, applied or not."""
    history = History(repo)
    entries = history.entries()
    # A debate that was repeated under other settings may have accepted a fix that these refuse.
    repeated = {entry.repeats for entry in entries}
    for entry in reversed(entries):
        seen = [each.objection for each in entry.sightings if each.objection.fault_key == fault_key]
        if entry.id in repeated or not any(map(is_fixed_by_a_revision, seen)):
            continue
        record = history.record(entry.id)
        if record is None or not offers_fixes(record) or missing_commits(repo, record):
            continue
        for objection in record.tally.objections:
            if objection.fault_key == fault_key:
                return record, objection
    return None


def offers_fixes(record: Record) -> bool:
    accepted = record.tally.accepted
    return bool(accepted and accepted.tree != record.topic.change.tree and not record.against_applying)


def is_fixed_by_a_revision(objection: Objection) -> bool:
    return objection.state is State.RESOLVED and bool(objection.revision) and objection.fix is not Fix.COMMITTED


def is_taken(repo: Repository, record: Record, objection: Objection, tip: str | None = None) -> bool:
    """A branch can be reset after `apply`, so its history is asked where there is one, and the record elsewhere."""
    from git_debate.repo.apply import taken_in
    from git_debate.repo.folding import RevisionLine

    tip = tip or _tip_of(repo, record.topic.change)
    if tip is None:
        return any(_takes(applied, objection, record) for applied in record.of(Applied))
    line = RevisionLine(repo, record)
    return taken_in(repo, record, line, tip).issuperset(step.commit for step in line.answers_to(objection))


def fits(repo: Repository, record: Record, objection: Objection, tip: str | None = None) -> bool:
    """Whether `apply` could merge the fix into this commit, alone or after the debate's other fixes."""
    from git_debate.repo.apply import taken_in
    from git_debate.repo.folding import RevisionLine
    from git_debate.repo.revisions import tree_of

    tip = tip or _tip_of(repo, record.topic.change)
    if tip is None or tip in record.heads:
        return True
    line, tree = RevisionLine(repo, record), tree_of(repo, tip)
    folds = line.folds(taken_in(repo, record, line, tip))
    answers = set(line.answers_to(objection))
    own = [fold for fold in folds if not answers.isdisjoint(fold.steps)]
    if all(line.carried_over(fold.old, fold.tree, tree) for fold in own):
        return True
    for fold in folds:
        new = line.carried_over(fold.old, fold.tree, tree)
        if new is None and fold in own:
            return False
        tree = new or tree
    return True


def _tip_of(repo: Repository, change: Change) -> str | None:
    if change.source is not Source.COMMITS or not change.branch:
        return None
    return repo.git.ask("rev-parse", "--verify", "-q", f"refs/heads/{change.branch}")


def _takes(applied: Applied, objection: Objection, record: Record) -> bool:
    return objection.id not in applied.left and objection.revision in record.tally.commits_up_to(applied.revision)
