"""When an earlier debate may stand for a new one, or for a part of it."""

from collections.abc import Collection, Sequence

from msgspec.structs import replace

from git_debate.core.duplicates import undismissed, was_dismissed
from git_debate.core.record import Record
from git_debate.core.topic import Preset, Topic
from git_debate.core.values import Decision, Dismissal, Fix, Given, Objection, Ruling, State, Status


def is_judgement(record: Record) -> bool:
    """A seat that failed or could not be understood has judged nothing."""
    return record.outcome.finished and record.outcome.reason != "malformed" and record.tally.uncovered is not None


def strict_enough(record: Record, new: Topic) -> bool:
    """The same seats, under the same or stricter settings."""
    old = record.topic
    skipped = {file.path for file in old.change.files if file.skipped}
    return all(
        (
            old.author == new.author and set(old.reviewers) >= set(new.reviewers),
            len(old.reviewers) >= len(new.reviewers),
            new.preset in (old.preset, Preset.QUICK) and old.first_agree_binds <= new.first_agree_binds,
            old.goal == new.goal or not (old.goal_given or new.goal_given),
            old.criteria == new.criteria and old.templates == new.templates,
            set(old.constraints) >= set(new.constraints) and set(old.analysers) >= set(new.analysers),
            set(old.rules) == set(new.rules),
            old.runs_proofs >= new.runs_proofs and new.test in (None, old.test),
            all(file.skipped or file.path not in skipped for file in new.change.files),
        )
    )


def still_holds(record: Record, new: Topic, given: Given) -> bool:
    """Whether the outcome would be the same with what the new debate is allowed, and what has been ruled since."""
    old, objections, dismissals = record.topic, record.tally.objections, given.dismissals
    # Equal diffs can differ in the secrets that their commits hold.
    secrets = {claim.title for claim in undismissed(given.findings, dismissals)}
    if secrets != {objection.claim.title for objection in objections if not objection.owners and objection.stands}:
        return False
    if any(_dismissed(objection, dismissals) for objection in record.tally.blockers):
        return False
    if any(o.state is State.DISMISSED and not _dismissed(o, dismissals) for o in objections):
        return False
    if record.outcome.decision is Decision.PASS:
        return True
    return old.revise >= new.revise and (record.outcome.status is not Status.ESCALATED or old.rounds >= new.rounds)


def carried(
    record: Record, applied: bool, touched: Collection[str], dismissals: Sequence[Dismissal]
) -> tuple[Objection, ...]:
    """What the user's next commits still have to answer."""

    def owed(objection: Objection) -> bool:
        if objection.state is State.RESOLVED:
            return objection.blocker and objection.fix is not Fix.COMMITTED and not applied
        return objection.stands or (objection.state is State.DISMISSED and not _dismissed(objection, dismissals))

    def fix(objection: Objection) -> Fix:
        """Against the referee, a reviewer's word is not enough where nothing suggests a fix."""
        plausible = objection.proved or objection.claim.path is None or objection.claim.path in touched
        return Fix.OFFERED if plausible or objection.state is not State.UPHELD else Fix.NONE

    # The tool finds its own again.
    return tuple(replace(o, fix=fix(o)) for o in record.tally.objections if o.owners and owed(o))


def objects(record: Record) -> bool:
    """Whether it holds a blocker against the change as it was submitted."""
    fixed = (o for o in record.tally.objections if o.state is State.RESOLVED and o.fix is not Fix.COMMITTED)
    return bool(record.tally.blockers) or any(objection.blocker for objection in fixed)


def dismissal_of(objection: Objection, ruling: Ruling) -> Dismissal:
    claim = objection.claim
    return Dismissal(claim.path or "", claim.title, claim.source or claim.quote, ruling.text)


def dismissed_by(record: Record, ruling: Ruling) -> list[Dismissal]:
    return [dismissal_of(o, ruling) for o in record.tally.objections if o.id in ruling.dismissed]


def _dismissed(objection: Objection, dismissals: Sequence[Dismissal]) -> bool:
    return any(was_dismissed(objection.claim, dismissal) for dismissal in dismissals)
