"""May this change go? Only if no known fault is in its code, and all that is new in it has been read.

Every caller asks here: the command, the hook, the Action, `comment` and `status`. The evidence is gathered in
app/evidence.py. Whatever cannot be told counts against the change.
"""

import dataclasses
import re
from collections.abc import Collection, Iterable, Sequence
from enum import Enum, StrEnum

from msgspec import Struct
from msgspec.structs import replace

from git_debate.core.coverage import nothing_read, showed_as_much
from git_debate.core.dismissals import covers, undismissed
from git_debate.core.events import Applied, Closed
from git_debate.core.faults import Fault, Showing, Sighting, Standing, Trace
from git_debate.core.record import Record
from git_debate.core.text import count
from git_debate.core.topic import Change, Preset, Rule, Topic
from git_debate.core.values import (
    Claim,
    Decision,
    Dismissal,
    Fix,
    LedgerSnapshot,
    Objection,
    Outcome,
    State,
    Status,
    Tests,
)

# What one debate says of its change


def is_outstanding(objection: Objection, applied: bool = False) -> bool:
    """Whether its fault is in the user's code. A revision takes it out only once that is applied."""
    if objection.state is State.RESOLVED:
        return objection.fix is not Fix.COMMITTED and not applied
    return objection.stands


def outstanding_blockers(tally: LedgerSnapshot, change: Change, applied: str | None = None) -> list[Objection]:
    """`applied` is the last revision that the user has taken."""
    commits = [revision.commit for revision in tally.revisions]
    taken = commits[: commits.index(applied) + 1] if applied else []
    if tally.accepted and tally.accepted.tree == change.tree:
        taken = commits  # the revisions come to nothing, so the reviewer agreed to the user's own code
    # The user's code has the fault of a fix only once it has that fix.
    brought = tally.revisions[commits.index(applied)].faults if applied else ()
    reached = [o for o in tally.objections if o.blocker and (not o.only_in_a_revision or o.id in brought)]
    return [objection for objection in reached if is_outstanding(objection, applied=objection.revision in taken)]


def conclusion(tally: LedgerSnapshot, change: Change, reason: str, detail: str, applied: str | None = None) -> Outcome:
    """The outcome of a review in which nothing is left to argue about."""
    if outstanding_blockers(tally, change, applied):
        return Outcome(Status.CONSENSUS, Decision.CHANGES_NEEDED, reason, detail)
    if tally.uncovered is None or nothing_read(change, tally.uncovered):
        return Outcome.incomplete("unreviewed", "No analyser covers the source in this change, so nobody read it.")
    return Outcome(Status.CONSENSUS, Decision.PASS, reason, detail)


def closing(record: Record, judged: Outcome) -> Closed:
    """A format judges the change as it was submitted. The outcome is that of the change as the user now has it."""
    # A reviewer has read the accepted revisions together, and never a part of them.
    if not record.applied or record.applied.left or judged.status is not Status.CONSENSUS:
        return Closed(judged)
    now = conclusion(record.tally, record.topic.change, judged.reason, judged.detail, record.applied.revision)
    if now.decision is Decision.PASS:
        return Closed(replace(now, detail="No blocker stands, and the accepted revisions are applied."), judged)
    return Closed(judged)


def as_submitted(record: Record) -> Record:
    """The debate as it bears on the change without its revisions."""
    kept = [event for event in record.events if not isinstance(event, Applied)]
    return dataclasses.replace(record, events=[*kept, Closed(record.submitted_outcome)])


def as_applied(record: Record) -> Record:
    """The debate as it bears on the change with its accepted revisions, however they got there."""
    accepted = record.tally.accepted
    assert accepted
    events = [*record.events, Applied(accepted.commit, accepted.commit, "the change")]
    closed = closing(dataclasses.replace(record, events=events), record.submitted_outcome)
    return dataclasses.replace(record, events=[*events, closed])


# Is a known fault in this code?


def known_faults(sightings: Iterable[tuple[str, Sighting]]) -> list[Fault]:
    """From what each debate made of each blocker. A fault ends for good only if it is withdrawn or lowered."""
    faults: dict[str, Fault] = {}
    for debate, sighting in sorted(sightings, key=lambda pair: pair[1].at):
        first = Fault(debate, sighting.objection, sighting.by_model, (), ())
        faults[first.key] = _with_sighting(faults.get(first.key, first), debate, sighting)
    return [fault for fault in faults.values() if _still_blocks(fault.objection)]


def _still_blocks(objection: Objection) -> bool:
    return objection.blocker and objection.state is not State.WITHDRAWN


def _with_sighting(fault: Fault, debate: str, sighting: Sighting) -> Fault:
    sites = (*fault.sites, sighting.site) if sighting.site else fault.sites
    mends = (*fault.mends, sighting.mend) if sighting.mend else fault.mends
    fault = replace(fault, sites=sites, mends=mends)
    objection = sighting.objection
    # A reviewer who finds the fault gone from newer code says nothing of the code that it was raised against.
    if sighting.mend and (objection.lowered or not is_outstanding(objection)):
        return fault
    if fault.objection.proved and not objection.proved:  # a debate that could not run a proof does not weaken it
        objection = replace(objection, proofs=fault.objection.proofs)
    if fault.objection.state is State.UPHELD and objection.state is not State.DISMISSED:
        objection = replace(objection, state=State.UPHELD)
    return replace(fault, debate=debate, objection=objection)


def is_dismissed(fault: Fault, claim: Claim, stored: Iterable[Dismissal], followed: Iterable[Dismissal]) -> bool:
    """`claim` and `followed` are at their places in the head. A dismissal that was taken back is in neither list."""
    if fault.objection.state is State.DISMISSED and any(covers(each, fault.objection.claim) for each in stored):
        return True
    return any(covers(each, claim) for each in followed)


def concerns(trace: Trace) -> bool:
    """Whether the change could bring the fault at all. For any other, no proof is run."""
    return trace.gained or trace.restored or trace.touched or trace.unmended


def brings(trace: Trace, head: Showing, base: Showing, stopped: bool = False) -> bool:
    """Whether the fault is in the head, and is not one that the base has already.

    A change that has `stopped` the proof from running gains nothing by that, unless it holds a known fix.
    """
    if stopped and not trace.mended and brings(trace, Showing.FAILS, base):
        return True
    if head is Showing.NOTHING:
        return (trace.gained or trace.restored or (trace.unmended and trace.in_head)) and not trace.mended
    if head is Showing.PASSES:
        return False
    # A proof can fail on a base that merely lacks the code, so there the text has a say too.
    return trace.gained or base is Showing.PASSES or (base is Showing.NOTHING and not trace.in_base)


def may_be_resolved(blocker: Standing, topic: Topic) -> bool:
    """Whether these reviewers may call it resolved by the user's own commits."""
    if blocker.fault.by_model and all(seat.is_checks for seat in topic.reviewers):
        return False
    return blocker.altered and not (blocker.proved or blocker.stopped)


def is_settled(blocker: Standing, topic: Topic) -> bool:
    """Whether it stands whatever these reviewers would say, so that asking them is a wasted call."""
    if may_be_resolved(blocker, topic):
        return False
    if blocker.proved or blocker.stopped or blocker.fault.objection.state in (State.CONCEDED, State.UPHELD):
        return True
    return blocker.fault.by_model and all(seat.is_checks for seat in topic.reviewers)


# Has all that is new been read?


def has_read(record: Record, new: Topic) -> bool:
    """Whether the lines that this debate showed need not be shown again."""
    if not record.outcome.finished or record.outcome.reason in ("malformed", "needs-user"):
        return False
    return bool(record.moves) and is_as_strict(record, new)


def is_as_strict(record: Record, new: Topic) -> bool:
    """Whether the reviewers that are wanted now read in that debate, under the same or stricter settings.

    The author reads nothing, and every author is held to the same rules. It matters only where its opening guides a
    second reading. A goal that is not asked for now was the maker's claim, just as a commit message is.
    """
    old = record.topic
    return (
        _had_the_reviewers(record, new)
        and (old.author == new.author or new.preset is Preset.QUICK)
        and new.preset in (old.preset, Preset.QUICK)
        and old.first_agree_binds <= new.first_agree_binds
        and (_is_stored_as(new.goal, old.goal) or not new.goal_given)
        and _is_stored_as(new.criteria, old.criteria)
        and old.templates == new.templates
        and all(any(_is_stored_as(text, stored) for stored in old.constraints) for text in new.constraints)
        and set(old.analysers) >= set(new.analysers)
        and _same_rules(old.rules, new.rules)
        and old.runs_proofs >= new.runs_proofs
        and showed_as_much(old.change, new.change)
    )


def _had_the_reviewers(record: Record, new: Topic) -> bool:
    """Where the user names none, any model will do."""
    old = record.topic
    if new.any_model_may_read and old.has_a_model_reviewer:
        return True
    # Such a debate may have left the earlier part of its change to what another model had read.
    rests_on_others = old.since or record.opened.given.settled
    if old.any_model_may_read and rests_on_others:
        return False
    return all(old.reviewers.count(seat) >= new.reviewers.count(seat) for seat in new.reviewers)


def may_show_again(record: Record, new: Topic) -> bool:
    """Whether code that this debate read may be shown once the user has amended it away, perhaps as too private."""
    had_secrets = bool(record.opened.given.findings)
    called = {record.topic.seat(started.role, started.index) for started, _ in record.moves}
    return not had_secrets and all(seat in called or seat.is_me for seat in new.seats)


def _same_rules(stored: Sequence[Rule], new: Sequence[Rule]) -> bool:
    def fits(rule: Rule, old: Rule) -> bool:
        return (rule.source, rule.paths) == (old.source, old.paths) and _is_stored_as(rule.text, old.text)

    return len(set(stored)) == len(set(new)) and all(any(fits(rule, old) for old in stored) for rule in new)


def _is_stored_as(text: str, stored: str) -> bool:
    """A password of the repository's is masked only as a debate is stored, since finding them all takes time."""
    parts = stored.split("[REDACTED:key]")
    return re.fullmatch(r"\S{8,}".join(map(re.escape, parts)), text) is not None


def scripts_could_differ(record: Record, new: Topic) -> bool:
    """Whether the debate's proofs or tests could come out otherwise under the new settings."""
    old, tally = record.topic, record.tally
    moved = old.script_settings != new.script_settings
    if moved and new.runs_proofs and any(objection.proofs for objection in tally.objections):
        return True
    if not moved and (old.test, old.test_budget) == (new.test, new.test_budget):
        return False
    if new.cross_checks and old.change.tree == new.change.tree:
        return True
    if new.test is None and not _has_detected_tests(new):
        return any(revision.tests not in (None, Tests.PASSED, Tests.UNTESTED) for revision in tally.revisions)
    return bool(tally.revisions)


def _has_detected_tests(topic: Topic) -> bool:
    return topic.test_budget is not None and any(subproject.test for subproject in topic.subprojects)


def needs_testing(topic: Topic, records: Iterable[Record]) -> bool:
    """Whether the user's test command has yet to be run on this very code. Lines can be read apart, but not tested."""
    return topic.cross_checks and not any(_has_tested(record, topic) for record in records)


def _has_tested(record: Record, new: Topic) -> bool:
    old, tally = record.topic, record.tally
    if (old.test, old.script_settings) != (new.test, new.script_settings):
        return False
    if tally.accepted and tally.accepted.tree == new.change.tree:
        return tally.accepted.tests is not Tests.NOT_RUN
    if old.change.tree != new.change.tree:
        return False
    failed = tally.tested in (Tests.BROKEN, Tests.FAILED_BEFORE)
    # What a failure means depends on the base.
    return tally.tested is Tests.PASSED or (failed and old.change.base == new.change.base)


# What is to be done?


class Evidence(Struct, frozen=True):
    """What is known of a change before any call."""

    blockers: tuple[Standing, ...] = ()
    secrets: tuple[Claim, ...] = ()  # the dismissed ones too
    dismissals: tuple[Dismissal, ...] = ()
    earlier: tuple[Record, ...] = ()  # debates of this very change, the latest first, each as it bears on it
    read_by: tuple[Record, ...] = ()  # debates that have read a part of it
    unread: tuple[str, ...] = ()

    @property
    def live_secrets(self) -> list[Claim]:
        return undismissed(self.secrets, self.dismissals)

    @property
    def blocked(self) -> bool:
        return bool(self.blockers or self.live_secrets)


class Step(Enum):
    REPEAT = "repeat an earlier outcome"
    RESUME = "go on with an unfinished debate"
    RERUN = "run an earlier debate's scripts again"
    SETTLE = "decide from what is known, with no call"
    DEBATE = "debate what is unread, and the blockers that stand"


class Plan(Struct, frozen=True):
    step: Step
    record: Record | None = None
    untested: bool = False  # nothing is left to read, but the test command has to be run


def plan(topic: Topic, evidence: Evidence, stop_early: bool) -> Plan:
    """With `stop_early`, nothing is read once it is certain that the change may not go."""
    untested = needs_testing(topic, (*evidence.earlier, *evidence.read_by))
    for record in evidence.earlier:
        if not _stands_for(record, topic, evidence, stop_early):
            continue
        if scripts_could_differ(record, topic):
            return Plan(Step.RERUN, record)
        if untested and record.outcome.decision is Decision.PASS:
            continue
        return Plan(Step.REPEAT if record.outcome.finished else Step.RESUME, record)
    settled = [is_settled(blocker, topic) for blocker in evidence.blockers]
    if stop_early and (any(settled) or evidence.live_secrets):
        return Plan(Step.SETTLE)
    for record in evidence.read_by:
        if scripts_could_differ(record, topic):
            return Plan(Step.RERUN, record)
    # A seat's question about this change is still open, whatever an older debate found.
    asked = any(record.outcome.reason == "needs-user" for record in evidence.earlier[:1])
    if evidence.unread or asked or not all(settled):
        return Plan(Step.DEBATE)
    return Plan(Step.SETTLE, untested=untested)


def _stands_for(record: Record, new: Topic, evidence: Evidence, stop_early: bool) -> bool:
    old, outcome = record.topic, record.outcome
    if outcome.reason == "malformed" or not is_as_strict(record, new) or not _holds_the_same(record, evidence):
        return False
    if not outcome.finished:
        # A push gives no other author the move that somebody is working on. That would be a second try.
        return (stop_early and outcome.status is Status.WAITING) or _can_go_on(record, new)
    if record.tally.uncovered is None:
        return stop_early
    if outcome.decision is Decision.PASS:
        return True
    if old.author != new.author and not stop_early:  # the user wants to hear what this one has to say
        return False
    return old.revise >= new.revise and (outcome.status is not Status.ESCALATED or old.rounds >= new.rounds)


def _holds_the_same(record: Record, evidence: Evidence) -> bool:
    """Whether its blockers are exactly those that stand now. Equal diffs can differ in their commits' secrets."""
    applied = record.applied.revision if record.applied else None
    held = outstanding_blockers(record.tally, record.topic.change, applied)
    if {o.claim.title for o in held if not o.owners} != {claim.title for claim in evidence.live_secrets}:
        return False
    return {o.fault_key for o in held if o.owners} == {blocker.fault.key for blocker in evidence.blockers}


def _can_go_on(record: Record, new: Topic) -> bool:
    """A debate keeps the settings that it began with, so it stands only for one that would be held the same way."""
    old = record.topic
    same = (old.seats, old.rounds, old.revise, old.commit) == (new.seats, new.rounds, new.revise, new.commit)
    return same and old.part_size <= new.part_size and not record.applied


# The answer


def with_blockers(record: Record, blockers: Sequence[Standing]) -> Record:
    """A debate's pass does not hold where another debate has found a fault in the same code."""
    if not blockers or record.outcome.decision is not Decision.PASS:
        return record
    debates = ", ".join(dict.fromkeys(blocker.fault.debate for blocker in blockers))
    detail = f"This debate found no blocker, but the code has {count(len(blockers), 'known fault')}, from {debates}."
    outcome = Outcome(Status.CONSENSUS, Decision.CHANGES_NEEDED, "known-blocker", detail)
    return dataclasses.replace(record, events=[*record.events, Closed(outcome)])


class Obstacle(StrEnum):
    CHANGES_NEEDED = "changes-needed"
    ESCALATED = "escalated"
    INCOMPLETE = "incomplete"


def may_go(outcome: Outcome, blocked: bool | None, tolerated: Collection[Obstacle]) -> bool:
    """`blocked` says whether a secret or a blocker is known against the change, and is None if that cannot be told.

    A team can choose to tolerate a review that did not finish. That never lets through what is already known.
    """
    if not outcome.finished:
        obstacles = {Obstacle.INCOMPLETE} if blocked is False else {Obstacle.INCOMPLETE, Obstacle.CHANGES_NEEDED}
    elif outcome.status is not Status.CONSENSUS:
        obstacles = {Obstacle.ESCALATED}
    elif outcome.decision is not Decision.PASS:
        obstacles = {Obstacle.CHANGES_NEEDED}
    else:
        obstacles = set()
    return obstacles <= set(tolerated)


def is_clear(next_: Plan, evidence: Evidence) -> bool:
    """Whether the change may go on what is known: all of it has been read, and it brings no fault."""
    return next_.step is Step.SETTLE and not next_.untested and not evidence.blocked


def rests_on_models(next_: Plan, evidence: Evidence) -> bool:
    """Whether only debates with a model as reviewer are relied on, so that the reviewer of today is not called."""
    records = [next_.record] if next_.record else evidence.read_by
    may_be_debated = next_.step in (Step.DEBATE, Step.RERUN)  # after a rerun, the plan is made anew
    return not may_be_debated and all(record.topic.has_a_model_reviewer for record in records)


def could_be_a_lucky_retry(next_: Plan) -> bool:
    """Whether a commit that has failed could now pass with nobody having answered the failure."""
    if next_.record is None:
        return True
    return next_.record.outcome.decision is Decision.PASS
