"""The blind review of each revision, and what becomes of a fix that has a fault of its own."""

import random
from collections import Counter

import pytest
from msgspec.structs import replace

from git_debate.core.events import Closed, Moved, Started, Tallied
from git_debate.core.policy import outstanding_blockers
from git_debate.core.topic import Preset, SeatSpec
from git_debate.core.values import Given
from git_debate.formats.review import expected_calls
from tests.support.table import FAIL, SEAT, Table
from tests.support.world import AGREE, BLOCKER, DISAGREE, MINOR

FIRST, SECOND = "commit-r2/author", "commit-r3/author"
TRUNCATES = "[major] stats.py:30 — results are truncated\n"
CACHE = "[major] stats.py:40 — the cache is never invalidated\n"


def proof(name):
    return f"```proof\n# expect: boom\n{name}\n```\n"


def debate(moves=(), failing=(), **options):
    """`failing` gives, for the last word of each proof, the commits on which it fails."""
    failing = {"empty": ["head"], "truncated": [FIRST], **dict(failing)}
    script = {
        "r1/reviewer": BLOCKER + proof("empty") + DISAGREE,
        "r2/author": ("O1: revise — guarded", "tree1"),
        "r2/reviewer": "O1: resolved\n" + AGREE,
        **dict(moves),
    }

    def runs(run):
        return (1, "boom") if run.commit in failing[run.script.split()[-1]] else (0, "")

    return Table(script, runs=runs, **{"preset": Preset.QUICK, **options})


def accepted(table):
    return [revision.accepted for revision in table.record.tally.revisions]


def outstanding(table):
    return [objection.id for objection in outstanding_blockers(table.record.tally, table.record.topic.change)]


FAULTY = {"r2/fix": TRUNCATES + proof("truncated") + DISAGREE}
GIVES_UP = {**FAULTY, "r3/author": "O2: concede — true"}


def test_a_fix_is_read_beside_the_reviewers_turn_by_one_who_has_not_seen_the_argument():
    table = debate({"r2/reviewer": FAIL})
    assert table.keys[-2:] == ["r2/reviewer", "r2/fix"]
    ask = table.asks["r2/fix"]
    assert (ask.base, ask.commit, ask.sees.objections, ask.sees.transcript) == ("head", FIRST, (), False)
    assert not any(word in table.brief("r2/fix") for word in ("O1", "stats.py:2 ", "guarded"))


def test_a_sound_fix_is_accepted_in_the_same_round():
    table = debate()
    assert (table.outcome, accepted(table), table.record.rounds) == ((1, "agreed"), [True], 2)


@pytest.mark.parametrize("key", ["r2/fix", "r2/reviewer"])
@pytest.mark.parametrize("evidence", ["", proof("truncated")])
def test_a_revision_with_a_blocker_of_its_own_is_not_accepted(key, evidence):
    table = debate({key: "O1: resolved\n" + TRUNCATES + evidence + DISAGREE, "r3/author": "O2: concede"})
    assert (table.outcome, accepted(table)) == ((1, "no-sound-fix"), [False])
    assert (table.states, table.record.tally.revisions[0].faults) == ({"O1": "open", "O2": "conceded"}, ("O2",))


def test_a_minor_point_on_a_fix_does_not_hold_it_back():
    assert accepted(debate({"r2/fix": MINOR + AGREE})) == [True]


def test_a_fault_that_the_change_had_already_blocks_the_change_and_not_the_fix():
    table = debate(GIVES_UP, {"truncated": ["head", FIRST]})
    assert (table.outcome, accepted(table), outstanding(table)) == ((1, "agreed"), [True], ["O1", "O2"])


def test_the_fault_of_a_fix_is_a_regression_although_the_base_lacks_that_code():
    table = debate(GIVES_UP, {"truncated": ["base", FIRST]})
    assert table.record.tally.objections[1].is_regression


def test_the_fault_of_a_fix_is_not_held_against_the_users_code():
    table = debate({**FAULTY, "r3/author": "O2: rebut", "r3/reviewer": "O2: upheld\n" + DISAGREE}, rounds=3)
    assert (table.outcome, outstanding(table)) == ((1, "no-sound-fix"), ["O1"])
    assert (table.rule(dismiss=["O1"]).outcome, accepted(table)) == ((0, "ruled"), [False])


def test_it_is_held_against_whoever_takes_that_fix_by_hand():
    fault = debate(GIVES_UP).record.tally.objections[1]
    given = Given(carried=(replace(fault, origin="key"),), settled=True, uncovered=())
    assert Table({}, given=given, runs=lambda _: (1, "boom")).outcome == (1, "known-blocker")


def test_a_later_proof_cannot_move_a_blocker_of_the_change_into_a_fix():
    moves = {"r1/reviewer": BLOCKER + DISAGREE, "r2/reviewer": "O1: upheld\n" + proof("truncated") + DISAGREE}
    assert outstanding(debate(moves, rounds=2)) == ["O1"]


@pytest.mark.parametrize("key", ["r2/fix", "r2/reviewer"])
def test_the_fault_of_a_fix_is_not_lost_in_a_minor_point_that_reads_alike(key):
    first = BLOCKER + proof("empty") + TRUNCATES.replace("major", "minor") + DISAGREE
    table = debate({"r1/reviewer": first, key: "O1: resolved\n" + FAULTY["r2/fix"]}, rounds=2)
    assert (table.outcome, accepted(table)) == ((1, "no-sound-fix"), [False])


def test_a_minor_remark_on_a_fix_does_not_uphold_the_blocker_that_it_resembles():
    assert accepted(debate({"r2/fix": BLOCKER.replace("major", "minor") + AGREE})) == [True]


def test_the_words_of_the_change_do_not_excuse_the_fault_of_a_fix():
    moves = {**FAULTY, "r3/author": 'O2: intended — "Use whole numbers"', "r3/reviewer": "O2: withdrawn\n" + AGREE}
    table = debate(moves, goal="Use whole numbers")
    assert (table.outcome, accepted(table)) == ((3, "needs-user"), [False])


def test_no_tally_leaves_an_objection_with_the_reviewer_of_a_fix():
    table = debate(FAULTY, rounds=2)
    assert {o.owners for event in table.record.of(Tallied) for o in event.tally.objections} == {("reviewer",)}


def test_a_mended_fix_is_read_again_whole_and_then_accepted():
    table = debate({**FAULTY, "r3/author": ("O2: revise", "tree2"), "r3/reviewer": "O2: resolved\n" + AGREE})
    assert (table.outcome, accepted(table)) == ((1, "agreed"), [False, True])
    assert (table.states, table.asks["r3/fix"].base) == ({"O1": "resolved", "O2": "resolved"}, "head")
    assert not table.asks["r3/reviewer"].whole_change


def test_dismissing_the_fault_of_a_fix_accepts_that_fix():
    table = debate(GIVES_UP).rule(dismiss=["O2"])
    assert (accepted(table), table.states) == ([True], {"O1": "resolved", "O2": "dismissed"})


@pytest.mark.parametrize(("fails_on", "first_stays"), [([SECOND], True), ([FIRST, SECOND], False)])
def test_an_accepted_revision_is_taken_back_if_a_later_proof_fails_on_it(fails_on, first_stays):
    moves = {
        "r1/reviewer": BLOCKER + proof("empty") + CACHE + DISAGREE,
        "r2/reviewer": "O1: resolved\nO2: upheld\n" + DISAGREE,
        "r3/author": ("O2: revise", "tree2"),
        "r3/reviewer": "O2: resolved\n" + AGREE,
        "r3/fix": FAULTY["r2/fix"],
    }
    table = debate(moves, {"truncated": fails_on}, rounds=3)
    assert table.asks["r3/fix"].base == FIRST
    assert (accepted(table), table.states["O1"]) == ([first_stays, False], "resolved" if first_stays else "open")


@pytest.mark.parametrize("reply", ["Looks fine to me.", DISAGREE, "I did not read the diff.\n" + AGREE])
def test_a_review_of_the_fix_without_a_verdict_accepts_nothing(reply):
    table = debate({"r2/fix": reply, "r2/fix/retry": reply})
    assert (table.outcome, accepted(table)) == ((3, "malformed"), [False])
    assert accepted(debate({"r2/fix": reply, "r2/fix/retry": AGREE})) == [True]


def test_nor_does_a_failed_one():
    table = debate({"r2/fix": FAIL})
    assert (table.outcome, accepted(table)) == ((4, "seat-failed"), [False])


def test_an_unusable_review_of_a_fix_that_is_refused_anyway_stops_nothing():
    moves = {"r2/reviewer": "O1: upheld\n" + DISAGREE, "r2/fix": "Hm.", "r2/fix/retry": "Hm."}
    table = debate({**moves, "r3/author": "O1: rebut — see stats.py:9", "r3/reviewer": "O1: resolved\n" + AGREE})
    assert (table.keys[-1], accepted(table)) == ("r3/fix", [True])


def test_a_fix_that_undoes_the_change_is_a_question_for_the_referee():
    table = debate({"r2/fix": "VERDICT: NEEDS-USER — the fix removes the new option. May it?"})
    assert (table.outcome, accepted(table)) == ((3, "needs-user"), [False])


def test_the_reviewer_of_a_fix_closes_nothing():
    table = debate({"r2/reviewer": AGREE, "r2/fix": "O1: resolved\n" + AGREE}, rounds=2)
    assert (accepted(table), table.states) == ([False], {"O1": "open"})


def test_a_dispute_still_goes_to_the_referee():
    moves = {
        "r1/reviewer": BLOCKER + CACHE + DISAGREE,
        "r2/author": ("O1: revise\nO2: rebut — stats.py:9", "tree1"),
        "r2/reviewer": "O1: upheld\nO2: upheld\n" + DISAGREE,
    }
    assert debate(moves, rounds=2).outcome == (3, "round-cap")


def test_classic_makes_no_further_call():
    assert debate(preset=Preset.CLASSIC).keys == ["r1/author", "r1/reviewer", "r2/author", "r2/reviewer"]


def test_a_model_reads_the_fix_sooner_than_me_or_the_analysers():
    seats = (SeatSpec("checks", "checks"), SeatSpec("me", "me"), SEAT)
    moves = {"r1/reviewer3": BLOCKER + DISAGREE, "reviewer": "O1: resolved\n" + AGREE}
    assert debate(moves, reviewers=seats).asks["r2/fix"].index == 2


def test_a_round_that_was_tallied_without_such_a_review_is_not_reopened():
    events = [event for event in debate().events if getattr(event, "key", "") != "r2/fix"]
    table = Table({}, events=[event for event in events if not isinstance(event, Closed)])
    assert (table.outcome, table.asks) == ((1, "agreed"), {})


def test_one_that_was_not_yet_tallied_gets_it():
    events = [event for event in debate().events if getattr(event, "key", "") != "r2/fix"]
    last = max(number for number, event in enumerate(events) if isinstance(event, Moved))
    assert list(Table({}, events=events[: last + 1]).asks) == ["r2/fix"]


def random_debate(seed):
    """Each fault is in a random set of commits, and its proof tells the truth about that."""
    pick = random.Random(seed)
    faults = {}

    def objection(ask):
        name = f"fault{len(faults)}x"
        faults[name] = {ask.commit} | {each for each in ("head", FIRST, SECOND) if pick.random() < 0.3}
        return f"[major] stats.py:{len(faults)} — {name}\n" + proof(name)

    def script(ask):
        ids = [objection.id for objection in ask.sees.objections if objection.stands]
        if ask.role == "author":
            words = ["revise"] * 4 + ["rebut", "concede", "contest"]
            return "\n".join(f"{id_}: {pick.choice(words)} — so" for id_ in ids) + "\nDone.", f"tree{ask.round}"
        words = ["resolved"] * 4 + ["upheld", "withdrawn", "lowered"]
        lines = [f"{id_}: {pick.choice(words)} — so\n" for id_ in ids]
        raises = ask.key == "r1/reviewer" or pick.random() < 0.3
        return "".join(lines) + (objection(ask) + DISAGREE if raises else pick.choice([AGREE] * 9 + ["Hm."]))

    script.reads = True
    table = Table(
        script,
        runs=lambda run: (1, "boom") if run.commit in faults[run.script.split()[-1]] else (0, ""),
        preset=Preset.QUICK,
    )
    return table, faults


def test_no_accepted_revision_is_unread_or_has_a_fault_that_was_shown_on_it_and_that_the_change_lacks():
    seen = Counter()
    for seed in range(400):
        table, faults = random_debate(seed)
        tally = table.record.tally
        seen[table.outcome, bool(tally.accepted)] += 1
        assert table.outcome[0] != 0, seed
        assert len(table.keys) <= expected_calls(table.record.topic)[2], seed
        if tally.accepted:
            shown = {o.claim.title for o in tally.objections if o.commit == tally.accepted.commit}
            assert all("head" in faults[name] for name in shown), seed
            reads = [table.asks[e.key].commit for e in table.events if isinstance(e, Started) and e.reviews_a_fix]
            assert tally.accepted.commit in reads, seed
        assert len({event.key for event in table.record.of(Tallied)}) == len(table.record.of(Tallied)), seed
    assert min(seen[(1, "agreed"), True], seen[(1, "no-sound-fix"), False]) >= 20, seen
