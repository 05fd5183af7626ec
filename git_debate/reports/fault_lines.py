"""Each fault that is in the user's code: what happens, to whom, and how its fix stands. It is plain text."""

from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from typing import Literal

from msgspec import Struct

from git_debate.core.dismissals import covers
from git_debate.core.events import Applied, Tried
from git_debate.core.policy import outstanding_blockers
from git_debate.core.proofs import fails_as_predicted, judge
from git_debate.core.record import Record
from git_debate.core.text import one_line, place
from git_debate.core.values import Decision, Disposition, Fix, Objection, Proof, State
from git_debate.reports import points, run_lines
from git_debate.reports.objections import in_the_change

_DISPUTING = (Disposition.REBUT, Disposition.CONTEST, Disposition.INTENDED)


class FixState(StrEnum):
    """Each is said after a fault. In none of them is the fault out of the code that was reviewed."""

    READY = "fix ready"
    APPLIED_TO_NEWER_WORK = "fix applied to newer work"
    BEING_MADE = "fix being made"
    UNCHECKED = "fix not checked yet"
    NEEDS_RULING = "fix needs your decision"
    FAULTY = "fix has a fault of its own"
    REFUSED = "fix not accepted"
    DISPUTED = "disputed by the author"
    SECRET = "revoke it"
    STALE = "fix no longer fits"
    NONE = "no fix"


# What a clone has for a fault: the debate that holds a ready fix, with the fault as it has it.
Offer = tuple[Record, Objection] | Literal[FixState.STALE] | None
ReadyFix = Callable[[str], Offer]


class Fault(Struct, frozen=True):
    objection: Objection
    who: str  # the users that it hurts; empty if its writer named none
    failure: str  # the line that its proof printed; empty if it has none that failed
    fix: FixState
    fixed_in: Record | None = None  # the debate to apply, if the fix is ready
    is_fixed_earlier: bool = False  # that is another debate than the one which is described
    is_renumbered: bool = False  # that debate knows it by another id

    @property
    def id(self) -> str:
        return self.objection.id

    @property
    def place(self) -> str:
        """Empty if it has none."""
        return place(self.objection.claim.path, self.objection.claim.line)

    @property
    def title(self) -> str:
        return one_line(self.objection.claim.title)

    @property
    def is_secret(self) -> bool:
        return self.fix is FixState.SECRET

    @property
    def line(self) -> str:
        where = f"{self.place}: " if self.place else ""
        hurt = f" Who: {self.who.rstrip('.')}." if self.who else ""
        return f"{where}{self.title.rstrip('.')}.{hurt} ({self.fix})"


def faults_of(record: Record, ready_fix: ReadyFix | None = None) -> tuple[Fault, ...]:
    """The gravest and the proved ones first."""
    blockers = [*_blockers(record), *_just_proved(record)]
    return tuple(_fault(objection, record, ready_fix) for objection in blockers)


def _blockers(record: Record) -> list[Objection]:
    if record.outcome.decision is Decision.PASS:
        return []
    own = [objection for objection in record.objections if objection.blocker and in_the_change(objection, record)]
    if own or record.applied or record.outcome.decision is not Decision.CHANGES_NEEDED:
        return own
    # What was raised against a fix blocks the change too, unless a proof shows that the change is free of it.
    return outstanding_blockers(record.tally, record.topic.change)


def _just_proved(record: Record) -> Iterable[Objection]:
    """Those of a running review that no tally holds yet, since a round is tallied only after its slowest call."""
    if record.outcome.reason != "running":
        return ()
    known = {objection.id for objection in record.tally.objections}
    change = record.topic.change
    found: dict[str, Objection] = {}
    for started, move in record.moves:
        for claim in move.reading.claims:
            runs = record.runs(claim.proof) if claim.proof and claim.blocks else []
            ids = [id_ for run in runs for id_ in run.objections]
            is_dismissed = any(covers(dismissal, claim) for dismissal in record.opened.given.dismissals)
            if not ids or known.intersection(ids) or is_dismissed:
                continue
            if proof := _steady_proof(runs, change.head):
                raised = Objection(ids[0], claim, started.round, change.tree, owners=(started.role,), proofs=(proof,))
                found.setdefault(raised.id, raised)
    return found.values()


def _steady_proof(runs: Sequence[Tried], head: str) -> Proof | None:
    """It has failed as predicted on the head, and then once more. The base's runs come first."""
    on_head = [run for run in runs if run.commit == head]
    if len(on_head) < 2 or runs[0].commit == head or not all(map(fails_as_predicted, on_head)):
        return None
    proof = judge(on_head[0], runs[0])
    return proof if proof.confirmed else None


def _fault(objection: Objection, record: Record, ready_fix: ReadyFix | None) -> Fault:
    who = points.who(objection.claim)
    failure = run_lines.proved_by(objection, record)
    state = _fix_state(objection, record)
    may_have_an_earlier_fix = objection.origin and state not in (FixState.SECRET, FixState.APPLIED_TO_NEWER_WORK)
    may_have_a_fix = may_have_an_earlier_fix or state is FixState.READY
    offer = ready_fix(objection.fault_key) if ready_fix and may_have_a_fix else None
    if offer is FixState.STALE:
        return Fault(objection, who, failure, offer if state in (FixState.READY, FixState.NONE) else state)
    if state is FixState.READY:
        return Fault(objection, who, failure, state, record)
    if offer and offer[0].id != record.id:
        is_renumbered = offer[1].id != objection.id
        return Fault(objection, who, failure, FixState.READY, offer[0], True, is_renumbered)
    return Fault(objection, who, failure, state)


def _fix_state(objection: Objection, record: Record) -> FixState:
    if not objection.owners:
        return FixState.SECRET
    if objection.state is State.RESOLVED:
        return _state_of_an_accepted_fix(objection, record)
    is_disputed = objection.state is State.OPEN and objection.answer and objection.answer.word in _DISPUTING
    if is_disputed:
        return FixState.DISPUTED
    is_running = record.outcome.reason == "running"
    if objection.revision is None:
        is_asked_for = record.topic.revise and objection.state is State.OPEN and objection.round < record.topic.rounds
        return FixState.BEING_MADE if is_running and is_asked_for else FixState.NONE
    if any(revision.faults for revision in record.tally.revisions[-1:]):
        return FixState.FAULTY
    if any(question.revision for question in record.outcome.questions):
        return FixState.NEEDS_RULING
    if objection.fix is Fix.UNJUDGED and not record.outcome.finished:
        return FixState.UNCHECKED
    return FixState.REFUSED


def _state_of_an_accepted_fix(objection: Objection, record: Record) -> FixState:
    if not record.to_apply:
        return FixState.FAULTY
    for applied in record.of(Applied):
        is_taken = objection.revision in record.tally.commits_up_to(applied.revision)
        if applied.moved and is_taken and objection.id not in applied.left:
            return FixState.APPLIED_TO_NEWER_WORK
    return FixState.READY
