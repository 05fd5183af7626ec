"""Each condition of the policy, on values alone. test_policy_conditions.py holds that none is left out here."""

from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from git_debate.core import policy
from git_debate.core.events import Applied, Closed, Moved, Opened, Started, Tallied
from git_debate.core.faults import Fault, Mend, Showing, Sighting, Standing, Trace
from git_debate.core.record import Record
from git_debate.core.sites import Site
from git_debate.core.topic import Analyser, ChangedFile, Preset, Proofs, Role, Rule, SeatSpec, Severity, Subproject
from git_debate.core.values import (
    Claim,
    Decision,
    Dismissal,
    Fix,
    Given,
    LedgerSnapshot,
    Objection,
    Outcome,
    ParsedReply,
    Proof,
    Result,
    Revision,
    State,
    Status,
)
from git_debate.core.values import Tests as Ran
from tests.support.table import SEAT, TOPIC

CHECKS, OTHER = SeatSpec("checks", "checks"), SeatSpec("other", "cmd")
ME = SeatSpec("me", "me")
UNNAMED = {"reviewers": (OTHER,), "default_reviewer": "other"}
CLAIM = Claim(Severity.MAJOR, "it divides by zero", "stats.py", 2)
SECRET = Claim(Severity.CRITICAL, "a secret is added", "key.txt")
OPEN = Objection("O1", CLAIM, 1, "tree0", owners=("reviewer",))
FIXED = replace(OPEN, state=State.RESOLVED, fix=Fix.APPROVED, revision="r1")
REVISION = Revision("r1", "tree1", ("O1",), accepted=True)
OF_A_FIX = replace(OPEN, id="O2", proofs=(Proof("p", Result.REGRESSION, on_head=False),))
LOWERED = replace(OPEN, claim=replace(CLAIM, severity=Severity.MINOR), raised_as=Severity.MAJOR)
SITE = Site("head", "stats.py", "mean", (), ())
MEND = Mend("tree1", ())
PASS = Outcome(Status.CONSENSUS, Decision.PASS, "agreed", "")
CHANGES = Outcome(Status.CONSENSUS, Decision.CHANGES_NEEDED, "agreed", "")
ESCALATED = Outcome(Status.ESCALATED, Decision.UNDECIDED, "round-cap", "")
PAUSED = Outcome.incomplete("seat-failed", "")
WAITING = Outcome(Status.WAITING, Decision.UNDECIDED, "waiting", "")
STRICT = Rule("REVIEW.md", "Be strict.")
SKIPPING = replace(TOPIC.change, files=(ChangedFile("stats.py", None, "M", 1, 1, "ignored"),))


def record(outcome=PASS, objections=(), revisions=(), uncovered=(), moved=True, applied=None, tested=None, **topic):
    given = topic.pop("given", Given())
    events = [Opened(replace(TOPIC, **topic), given=given)]
    if moved:
        events += [Started("r1/reviewer", Role.REVIEWER, "scripted", 1), Moved("r1/reviewer", "", ParsedReply())]
    events.append(Tallied("", LedgerSnapshot(1, tuple(objections), tuple(revisions), (), uncovered, tested)))
    if applied:
        events.append(Applied(applied, applied, "main"))
    return Record("id", [*events, Closed(outcome)])


def standing(state=State.OPEN, proved=False, altered=False, by_model=True):
    return Standing(Fault("earlier", replace(OPEN, state=state), by_model, (SITE,), ()), CLAIM, proved, altered)


@pytest.mark.parametrize(
    ("objections", "revisions", "uncovered", "applied", "code"),
    [
        ([], [], (), None, 0),
        ([], [], None, None, 4),
        ([], [], ("stats.py",), None, 4),
        ([OPEN], [], (), None, 1),
        ([replace(OPEN, claim=replace(CLAIM, severity=Severity.MINOR))], [], (), None, 0),
        ([replace(OPEN, state=State.WITHDRAWN)], [], (), None, 0),
        ([replace(OPEN, state=State.RESOLVED, fix=Fix.COMMITTED)], [], (), None, 0),
        ([FIXED], [REVISION], (), None, 1),
        ([FIXED], [REVISION], (), "r1", 0),
        ([FIXED], [replace(REVISION, tree="tree0")], (), None, 0),
        ([FIXED], [replace(REVISION, commit="r0"), REVISION], (), "r0", 1),
        ([OF_A_FIX], [replace(REVISION, faults=("O2",))], (), None, 0),
        ([OF_A_FIX], [replace(REVISION, faults=("O2",))], (), "r1", 1),
        ([OF_A_FIX], [REVISION], (), "r1", 0),
    ],
)
def test_a_debate_passes_only_with_the_change_read_and_no_fault_left_in_it(
    objections, revisions, uncovered, applied, code
):
    tally = record(PASS, objections, revisions, uncovered).tally
    assert policy.conclusion(tally, TOPIC.change, "agreed", "", applied).exit_code == code


@pytest.mark.parametrize(
    ("judged", "objections", "applied", "code"),
    [
        (CHANGES, [FIXED], "r1", 0),
        (CHANGES, [FIXED], None, 1),
        (CHANGES, [FIXED, OPEN], "r1", 1),
        (ESCALATED, [], "r1", 3),
    ],
)
def test_applying_turns_a_consensus_into_a_pass_if_nothing_else_stands(judged, objections, applied, code):
    closed = policy.closing(record(judged, objections, [REVISION], applied=applied), judged)
    assert (closed.outcome.exit_code, closed.submitted) == (code, None if code else judged)


def test_a_part_of_the_fixes_is_no_pass():
    whole = record(CHANGES, [FIXED], [REVISION])
    partly = Record("id", [*whole.events, Applied("r1", "copy", "main", left=("O2",))])
    assert policy.closing(partly, CHANGES).outcome == CHANGES


def test_a_debate_has_one_outcome_without_its_revisions_and_one_with_them():
    applied = policy.as_applied(record(CHANGES, [FIXED], [REVISION]))
    submitted = policy.as_submitted(applied)
    assert (applied.outcome.exit_code, submitted.outcome, submitted.applied, submitted.topic) == (
        0,
        CHANGES,
        None,
        TOPIC,
    )


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ([], ("0", State.OPEN, 1, 0)),
        ([(State.CONCEDED, None, None)], ("1", State.CONCEDED, 1, 0)),
        ([(State.OPEN, SITE, None)], ("1", State.OPEN, 2, 0)),
        ([(State.WITHDRAWN, None, None)], None),
        ([(State.WITHDRAWN, None, MEND)], ("0", State.OPEN, 1, 1)),
        ([(State.RESOLVED, None, MEND)], ("1", State.RESOLVED, 1, 1)),
        ([(State.UPHELD, None, None), (State.WITHDRAWN, None, None)], ("2", State.UPHELD, 1, 0)),
        ([(State.UPHELD, None, None), (State.DISMISSED, None, None)], ("2", State.DISMISSED, 1, 0)),
    ],
)
def test_what_later_debates_make_of_a_fault(later, expected):
    sightings = [
        (str(number), Sighting(replace(OPEN, state=state), number, True, site, mend))
        for number, (state, site, mend) in enumerate([(State.OPEN, SITE, None), *later])
    ]
    found = [(f.debate, f.objection.state, len(f.sites), len(f.mends)) for f in policy.known_faults(sightings[::-1])]
    assert found == ([expected] if expected else [])


@pytest.mark.parametrize(("mend", "known"), [(None, 0), (MEND, 1)])
def test_a_fault_that_is_lowered_ends_unless_the_reviewer_judged_newer_code(mend, known):
    sightings = [("0", Sighting(OPEN, 0, True, SITE, None)), ("1", Sighting(LOWERED, 1, True, None, mend))]
    assert len(policy.known_faults(sightings)) == known


@pytest.mark.parametrize(("first", "later", "kept"), [("ab", "B", "ab"), ("a", "b", "b"), ("A", "B", "B")])
def test_a_later_debate_cannot_weaken_a_proof(first, later, kept):
    """A small letter is a proof that has shown the fault."""

    def sighting(scripts, at):
        proofs = tuple(Proof(each, Result.REGRESSION if each.islower() else Result.NOT_RUN) for each in scripts)
        return "debate", Sighting(replace(OPEN, proofs=proofs), at, True)

    (fault,) = policy.known_faults([sighting(first, 0), sighting(later, 1)])
    assert "".join(proof.script for proof in fault.objection.proofs) == kept


@pytest.mark.parametrize(
    ("state", "stored", "followed", "dismissed"),
    [
        (State.DISMISSED, True, False, True),
        (State.DISMISSED, False, False, False),
        (State.OPEN, True, False, False),
        (State.OPEN, False, True, True),
    ],
)
def test_a_fault_is_dismissed_only_while_a_dismissal_covers_it(state, stored, followed, dismissed):
    dismissal = [Dismissal("stats.py", CLAIM.title)]
    assert policy.is_dismissed(standing(state).fault, CLAIM, dismissal * stored, dismissal * followed) == dismissed


def traced(words):
    return Trace(**{name: name in words.split() for name in Trace.__struct_fields__})


@pytest.mark.parametrize(
    ("words", "concerned"),
    [("gained", True), ("restored", True), ("touched", True), ("unmended", True), ("in_base in_head", False)],
)
def test_which_changes_a_proof_is_run_for(words, concerned):
    assert policy.concerns(traced(words)) == concerned


@pytest.mark.parametrize(
    ("words", "head", "base", "brought"),
    [
        ("gained", "nothing", "nothing", True),
        ("restored", "nothing", "nothing", True),
        ("restored in_base", "fails", "fails", False),
        ("gained mended", "nothing", "nothing", False),
        ("touched in_head", "nothing", "nothing", False),
        ("unmended in_head", "nothing", "nothing", True),
        ("unmended", "nothing", "nothing", False),
        ("gained", "passes", "passes", False),
        ("gained mended", "fails", "fails", True),
        ("touched", "fails", "fails", False),
        ("touched in_base", "fails", "passes", True),
        ("touched", "fails", "nothing", True),
        ("touched in_base", "fails", "nothing", False),
    ],
)
def test_a_proof_settles_whether_a_change_brings_a_fault_and_else_the_text_does(words, head, base, brought):
    assert policy.brings(traced(words), Showing(head), Showing(base)) == brought


@pytest.mark.parametrize(
    ("blocker", "reviewer", "resolvable", "settled"),
    [
        (standing(), SEAT, False, False),
        (standing(altered=True), SEAT, True, False),
        (standing(State.CONCEDED, altered=True), SEAT, True, False),
        (standing(State.CONCEDED), SEAT, False, True),
        (standing(State.UPHELD), SEAT, False, True),
        (standing(proved=True, altered=True), SEAT, False, True),
        (standing(altered=True), CHECKS, False, True),
        (standing(altered=True, by_model=False), CHECKS, True, False),
        (standing(by_model=False), CHECKS, False, False),
    ],
)
def test_who_may_close_a_blocker(blocker, reviewer, resolvable, settled):
    topic = replace(TOPIC, reviewers=(reviewer,))
    assert (policy.may_be_resolved(blocker, topic), policy.is_settled(blocker, topic)) == (resolvable, settled)


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        ({}, {}, True),
        ({"outcome": CHANGES}, {}, True),
        ({"outcome": PAUSED}, {}, False),
        ({"outcome": replace(ESCALATED, reason="malformed")}, {}, False),
        ({"outcome": replace(ESCALATED, reason="needs-user")}, {}, False),
        ({"moved": False}, {}, False),
        ({}, {"author": OTHER}, False),
        ({"author": ME}, {"preset": Preset.QUICK}, True),
        ({}, {"reviewers": (OTHER,)}, False),
        ({}, UNNAMED, True),
        ({}, {**UNNAMED, "reviewers": (OTHER, OTHER)}, False),
        ({"reviewers": (ME,)}, UNNAMED, False),
        ({"reviewers": (CHECKS,)}, UNNAMED, False),
        ({"reviewers": (CHECKS, ME, SEAT)}, UNNAMED, True),
        (UNNAMED, {"reviewers": (OTHER,)}, True),
        ({**UNNAMED, "since": "c1"}, {"reviewers": (OTHER,)}, False),
        ({**UNNAMED, "given": Given(settled=True)}, {"reviewers": (OTHER,)}, False),
        ({**UNNAMED, "since": "c1"}, UNNAMED, True),
        ({"since": "c1"}, {}, True),
        ({}, {"reviewers": (SEAT, SEAT)}, False),
        ({"reviewers": (SEAT, OTHER)}, {}, True),
        ({}, {"preset": Preset.QUICK}, True),
        ({}, {"preset": Preset.CLASSIC}, False),
        ({"rounds": 1}, {}, False),
        ({}, {"goal": "Another"}, True),
        ({"goal_given": True}, {}, True),
        ({"goal_given": True}, {"goal": "Another"}, True),
        ({"goal_given": True}, {"goal_given": True}, True),
        ({}, {"goal": "Another", "goal_given": True}, False),
        ({}, {"criteria": "Others"}, False),
        ({}, {"templates": {"a": "b"}}, False),
        ({}, {"constraints": ("a",)}, False),
        ({}, {"analysers": (Analyser("a", (), ()),)}, False),
        ({}, {"rules": (STRICT,)}, False),
        ({"rules": (STRICT,)}, {}, False),
        ({"rules": (STRICT,)}, {"rules": (STRICT,)}, True),
        ({"rules": (STRICT,)}, {"rules": (replace(STRICT, text="Be kind."),)}, False),
        ({"rules": (STRICT,)}, {"rules": (replace(STRICT, paths=("docs/",)),)}, False),
        ({"constraints": ("Keep [REDACTED:key] out",)}, {"constraints": ("Keep Winter2031 out",)}, True),
        ({"constraints": ("Keep [REDACTED:key] out",)}, {"constraints": ("Keep the old API out",)}, False),
        ({"proofs": Proofs.OFF}, {}, False),
        ({"change": SKIPPING}, {}, False),
        ({"change": SKIPPING}, {"change": SKIPPING}, True),
    ],
)
def test_which_debates_count_as_a_reading(old, new, counts):
    assert policy.has_read(record(**old), replace(TOPIC, **new)) == counts


WITH_A_PROOF = {"objections": [replace(OPEN, proofs=(Proof("true"),))]}
TESTED = {"revisions": [replace(REVISION, tests=Ran.PASSED)], "test": "make"}
GIVEN = {"test": "make", "cross_checks": True}
DETECTED = {"test_budget": 180, "subprojects": (Subproject("C", "make", test="make check"),)}
REBASED = replace(TOPIC.change, tree="rebased")
UNTESTED = {"revisions": [replace(REVISION, tests=Ran.UNTESTED)]}


@pytest.mark.parametrize(
    ("old", "new", "differ"),
    [
        ({}, {"setup": "make", "test": "make"}, False),
        (WITH_A_PROOF, {}, False),
        (WITH_A_PROOF, {"setup": "make"}, True),
        (WITH_A_PROOF, {"expose": ("/opt",)}, True),
        (WITH_A_PROOF, {"proofs": Proofs.OFF, "setup": "make"}, False),
        (TESTED, {"test": "make", "proofs": Proofs.OFF}, False),
        (TESTED, {}, False),
        (TESTED, {"test": "make"}, False),
        (TESTED, {"test": "make check"}, True),
        (TESTED, {"test": "make", "setup": "make"}, True),
        ({**TESTED, "revisions": [replace(REVISION, tests=Ran.BROKEN)]}, {}, True),
        ({}, GIVEN, True),
        (GIVEN, GIVEN, False),
        (GIVEN, {**GIVEN, "setup": "make"}, True),
        ({}, {**GIVEN, "change": REBASED}, False),
        ({}, DETECTED, False),
        (UNTESTED, DETECTED, True),
        (UNTESTED, {**DETECTED, "test_budget": None, "setup": "make"}, False),
        (UNTESTED, {**DETECTED, "subprojects": (Subproject("C", "make"),)}, False),
        ({**UNTESTED, **DETECTED}, DETECTED, False),
        ({**UNTESTED, **DETECTED}, {**DETECTED, "test_budget": 600}, True),
    ],
)
def test_when_scripts_are_run_again(old, new, differ):
    assert policy.scripts_could_differ(record(**old), replace(TOPIC, **new)) == differ


@pytest.mark.parametrize(
    ("old", "change", "needed"),
    [
        ({"tested": Ran.PASSED}, {}, False),
        ({"tested": Ran.PASSED}, {"base": "other"}, False),
        ({"tested": Ran.PASSED}, {"tree": "rebased"}, True),
        ({"tested": Ran.PASSED, "test": "true"}, {}, True),
        ({"tested": Ran.PASSED, "setup": "make"}, {}, True),
        ({"tested": Ran.FAILED_BEFORE}, {}, False),
        ({"tested": Ran.FAILED_BEFORE}, {"base": "other"}, True),
        ({"tested": Ran.NOT_RUN}, {}, True),
        ({}, {}, True),
        (TESTED, {"tree": "tree1"}, False),
        (TESTED, {}, True),
        ({"revisions": [replace(REVISION, tests=Ran.NOT_RUN)]}, {"tree": "tree1"}, True),
    ],
)
def test_a_pass_is_repeated_only_for_code_that_the_test_command_was_run_on(old, change, needed):
    topic = replace(TOPIC, **GIVEN, change=replace(TOPIC.change, **change))
    assert policy.needs_testing(topic, [record(**GIVEN | old)]) == needed


@pytest.mark.parametrize(
    ("outcome", "tested", "step", "untested"),
    [(PASS, Ran.PASSED, "REPEAT", False), (PASS, None, "SETTLE", True), (PAUSED, None, "RESUME", False)],
)
def test_an_untested_change_that_is_read_already_is_tested_with_no_call(outcome, tested, step, untested):
    evidence = policy.Evidence(earlier=(record(outcome, tested=tested, **GIVEN),))
    plan = policy.plan(replace(TOPIC, **GIVEN), evidence, False)
    assert (plan.step.name, plan.untested, policy.is_clear(plan, evidence)) == (step, untested, False)


UNREAD = {"unread": ("stats.py",)}
STALE = record(objections=[replace(OPEN, state=State.WITHDRAWN, proofs=(Proof("true"),))], setup="make")
HOLDS_A_SECRET = record(CHANGES, [Objection("O1", SECRET, 0, "tree0")])


@pytest.mark.parametrize(
    ("evidence", "early", "step"),
    [
        ({**UNREAD}, True, "DEBATE"),
        ({}, False, "SETTLE"),
        ({"read_by": (record(),)}, False, "SETTLE"),
        ({"read_by": (STALE,)}, False, "RERUN"),
        ({"blockers": (standing(),)}, True, "DEBATE"),
        ({"blockers": (standing(proved=True),)}, False, "SETTLE"),
        ({**UNREAD, "blockers": (standing(proved=True),)}, False, "DEBATE"),
        ({**UNREAD, "blockers": (standing(proved=True),)}, True, "SETTLE"),
        ({**UNREAD, "secrets": (SECRET,)}, True, "SETTLE"),
        ({**UNREAD, "secrets": (SECRET,), "dismissals": (Dismissal("key.txt", SECRET.title),)}, True, "DEBATE"),
        ({"earlier": (record(replace(ESCALATED, reason="needs-user"), author=OTHER),)}, False, "DEBATE"),
    ],
)
def test_what_is_done_with_a_change_that_no_debate_stands_for(evidence, early, step):
    assert policy.plan(TOPIC, policy.Evidence(**evidence), early).step.name == step


@pytest.mark.parametrize(
    ("earlier", "evidence", "early", "step"),
    [
        (record(), {}, False, "REPEAT"),
        (record(revise=False), {}, False, "REPEAT"),
        (record(author=OTHER), {}, False, "DEBATE"),
        (STALE, {}, False, "RERUN"),
        (record(), {"blockers": (standing(),)}, False, "DEBATE"),
        (record(), {"secrets": (SECRET,)}, False, "DEBATE"),
        (HOLDS_A_SECRET, {"secrets": (SECRET,)}, False, "REPEAT"),
        (record(CHANGES, [OPEN]), {"blockers": (standing(),)}, False, "REPEAT"),
        (record(CHANGES, [OPEN]), {}, False, "DEBATE"),
        (record(CHANGES, revise=False), {}, False, "DEBATE"),
        (record(CHANGES, rounds=2), {}, False, "REPEAT"),
        (record(ESCALATED), {}, False, "REPEAT"),
        (record(ESCALATED, rounds=2), {}, False, "DEBATE"),
        (record(replace(ESCALATED, reason="malformed")), {}, False, "DEBATE"),
        (record(PASS, [FIXED], [REVISION], applied="r1"), {}, False, "REPEAT"),
        (record(CHANGES, uncovered=None), {}, True, "REPEAT"),
        (record(CHANGES, uncovered=None), {}, False, "DEBATE"),
        (record(PAUSED), {}, False, "RESUME"),
        (record(PAUSED, rounds=2), {}, False, "DEBATE"),
        (record(PAUSED, part_size=10**6), {}, False, "DEBATE"),
        (record(PAUSED, [FIXED], [REVISION], applied="r1"), {}, False, "DEBATE"),
    ],
)
def test_when_a_debate_of_the_same_change_stands_for_a_new_one(earlier, evidence, early, step):
    plan = policy.plan(TOPIC, policy.Evidence(earlier=(earlier,), **UNREAD, **evidence), early)
    assert (plan.step.name, plan.record) == (step, None if step == "DEBATE" else earlier)


@pytest.mark.parametrize(
    ("outcome", "early", "step"),
    [
        (PASS, False, "REPEAT"),
        (WAITING, True, "RESUME"),
        (WAITING, False, "DEBATE"),
        (PAUSED, True, "DEBATE"),
        (ESCALATED, True, "REPEAT"),
        (ESCALATED, False, "DEBATE"),
    ],
)
def test_a_push_gives_no_other_author_a_second_try(outcome, early, step):
    evidence = policy.Evidence(earlier=(record(outcome, author=ME),), **UNREAD)
    assert policy.plan(replace(TOPIC, preset=Preset.QUICK), evidence, early).step.name == step


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        ({}, {}, True),
        ({"given": Given((SECRET,))}, {}, False),
        ({}, {"author": OTHER}, False),
        ({"author": OTHER}, {"author": OTHER}, False),
        ({}, {"author": ME}, True),
    ],
)
def test_code_that_was_amended_away_goes_only_to_seats_that_have_had_it(old, new, shown):
    assert policy.may_show_again(record(**old), replace(TOPIC, **new)) == shown


@pytest.mark.parametrize(
    ("step", "planned", "read_by", "rests"),
    [
        ("REPEAT", SEAT, CHECKS, True),
        ("REPEAT", CHECKS, SEAT, False),
        ("SETTLE", None, SEAT, True),
        ("SETTLE", None, CHECKS, False),
        ("DEBATE", None, SEAT, False),
        ("RERUN", SEAT, SEAT, False),
    ],
)
def test_when_a_plan_needs_no_reviewer_of_its_own(step, planned, read_by, rests):
    plan = policy.Plan(policy.Step[step], planned and record(reviewers=(planned,)))
    assert policy.rests_on_models(plan, policy.Evidence(read_by=(record(reviewers=(read_by,)),))) == rests


@pytest.mark.parametrize(
    ("evidence", "blocked"), [({}, False), ({"secrets": (SECRET,)}, True), ({"blockers": (standing(),)}, True)]
)
def test_a_secret_blocks_as_a_blocker_does(evidence, blocked):
    assert policy.Evidence(**evidence).blocked == blocked


@pytest.mark.parametrize(
    ("outcome", "blockers", "code"), [(PASS, [], 0), (PASS, [standing()], 1), (PAUSED, [standing()], 4)]
)
def test_a_pass_does_not_hold_against_another_debates_blocker(outcome, blockers, code):
    assert policy.with_blockers(record(outcome), blockers).outcome.exit_code == code


@pytest.mark.parametrize(
    ("outcome", "blocked", "tolerated", "goes"),
    [
        (PASS, None, "", True),
        (CHANGES, False, "escalated incomplete", False),
        (CHANGES, True, "changes-needed", True),
        (ESCALATED, False, "changes-needed incomplete", False),
        (ESCALATED, True, "escalated", True),
        (PAUSED, False, "changes-needed escalated", False),
        (PAUSED, False, "incomplete", True),
        (PAUSED, True, "incomplete", False),
        (PAUSED, None, "incomplete", False),
        (PAUSED, True, "incomplete changes-needed", True),
    ],
)
def test_only_what_is_tolerated_goes_and_what_cannot_be_told_counts_as_a_blocker(outcome, blocked, tolerated, goes):
    assert policy.may_go(outcome, blocked, list(map(policy.Obstacle, tolerated.split()))) == goes


@pytest.mark.parametrize(
    ("earlier", "lucky"), [(None, True), (record(), True), (record(CHANGES), False), (record(PAUSED), False)]
)
def test_only_a_debate_that_holds_the_failure_may_be_retried(earlier, lucky):
    assert policy.could_be_a_lucky_retry(policy.Plan(policy.Step.DEBATE, earlier)) == lucky


@pytest.mark.parametrize(
    ("step", "blockers", "clear"), [("SETTLE", (), True), ("SETTLE", (standing(),), False), ("DEBATE", (), False)]
)
def test_a_change_is_clear_only_with_nothing_to_ask_and_nothing_against_it(step, blockers, clear):
    assert policy.is_clear(policy.Plan(policy.Step[step]), policy.Evidence(blockers)) == clear


@pytest.mark.parametrize(
    ("stopped", "mended", "base", "brought"),
    [
        (True, False, "PASSES", True),
        (False, False, "PASSES", False),
        (True, True, "PASSES", False),
        (True, False, "FAILS", False),
    ],
)
def test_a_change_that_stops_a_proof_still_brings_its_fault(stopped, mended, base, brought):
    trace = SimpleNamespace(gained=False, restored=False, unmended=False, in_head=False, in_base=False, mended=mended)
    assert policy.brings(trace, policy.Showing.NOTHING, policy.Showing[base], stopped) == brought


def test_no_reviewer_may_end_a_blocker_whose_proof_is_stopped():
    blocker = replace(standing(altered=True), stopped=True)
    assert (policy.may_be_resolved(blocker, TOPIC), policy.is_settled(blocker, TOPIC)) == (False, True)
