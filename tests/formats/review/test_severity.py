"""What blocks: minor points, a contested severity, behaviour that was meant, and the author's own finds."""

import pytest

from git_debate.core.events import Closed, Ruled, Tried
from git_debate.core.topic import Preset
from git_debate.core.values import Ruling
from tests.support.table import SEAT, Table
from tests.support.world import AGREE, BLOCKER, DISAGREE, MINOR

PROOF = "```proof\n# expect: boom\np\n```\n"
CACHE = "[major] stats.py:40 — the cache is never invalidated\n"
GOAL = "Make mean() raise on an empty list"
MEANT = f'O1: intended — "{GOAL}"'
CONTESTS = "O1: contest — the one caller, stats.py:9, never passes that"
LOWERS = "O1: lowered — no caller passes it\n" + AGREE
WITHDRAWS = "O1: withdrawn — the goal says so\n" + AGREE


def debate(moves, first=BLOCKER + PROOF + DISAGREE, failing=("head",), **options):
    def runs(run):
        return (1, "boom") if run.commit in failing else (0, "")

    options = {"preset": Preset.QUICK, "rounds": 2, "goal": GOAL, **options}
    return Table({"r1/reviewer": first, **moves}, runs=runs, **options)


def first_of(table):
    return table.record.tally.objections[0]


class TestMinorPoints:
    def test_a_proved_one_lets_the_change_go_at_once(self):
        table = debate({}, MINOR + PROOF + AGREE)
        assert (table.outcome, table.keys, first_of(table).is_regression) == ((0, "agreed"), ["r1/reviewer"], True)

    def test_nobody_is_asked_to_answer_or_fix_one(self):
        table = debate({"r2/author": "O2: rebut", "r2/reviewer": AGREE}, MINOR + BLOCKER + DISAGREE)
        assert "did not answer" not in table.brief("r2/reviewer")
        table = debate({"reviewer": AGREE}, MINOR + DISAGREE)
        assert (table.outcome, table.asks["r2/author"].may_edit) == ((0, "agreed"), False)

    def test_its_proof_is_not_run_on_a_revision(self):
        moves = {"r2/author": ("O2: revise", "tree1"), "r2/reviewer": "O2: resolved\n" + AGREE}
        table = debate(moves, MINOR + PROOF + BLOCKER + DISAGREE)
        assert (table.outcome, {run.commit for run in table.record.of(Tried)}) == ((1, "agreed"), {"base", "head"})

    def test_withdrawing_a_proved_one_is_no_question_for_the_referee(self):
        moves = {"r2/author": "O2: rebut", "r2/reviewer": "O1: withdrawn\nO2: withdrawn\n" + AGREE}
        assert debate(moves, MINOR + PROOF + BLOCKER + DISAGREE).outcome == (0, "agreed")

    def test_an_open_one_costs_no_round_after_a_ruling(self):
        table = debate({"r2/author": "O2: rebut", "r2/reviewer": DISAGREE}, MINOR + BLOCKER + DISAGREE)
        assert (table.rule(dismiss=["O2"]).outcome, table.record.rounds) == ((0, "ruled"), 2)

    def test_upholding_one_makes_it_a_blocker_and_gets_it_a_fix(self):
        moves = {"r2/author": ("O1: revise", "tree1"), "r2/reviewer": "O1: resolved\n" + AGREE}
        table = debate(moves, MINOR + PROOF + AGREE, rounds=1).rule(uphold=["O1"])
        assert (table.outcome, table.states) == ((1, "agreed"), {"O1": "resolved"})
        assert (first_of(table).claim.severity, first_of(table).raised_as) == ("major", "minor")
        assert not table.asks["r2/reviewer"].whole_change

    def test_without_revisions_that_costs_no_call(self):
        table = debate({}, MINOR + AGREE, revise=False).rule(uphold=["O1"])
        assert (table.outcome, table.keys) == ((1, "ruled"), ["r1/reviewer"])

    def test_a_record_in_which_no_round_followed_such_a_ruling_still_replays(self):
        events = [event for event in debate({}, MINOR + AGREE).events if not isinstance(event, Closed)]
        rulings = [Ruled(1, Ruling(upheld=("O1",))), Ruled(1, Ruling(dismissed=("O1",)))]
        assert Table({}, events=[*events, *rulings]).outcome == (0, "ruled")


class TestLowering:
    def test_a_regression_that_is_contested_with_evidence_becomes_advice(self):
        table = debate({"r2/author": CONTESTS, "r2/reviewer": LOWERS})
        objection = first_of(table)
        assert (table.outcome, objection.state, objection.is_regression) == ((0, "agreed"), "open", True)
        assert (objection.claim.severity, objection.raised_as) == ("minor", "major")

    def test_the_author_alone_lowers_nothing(self):
        assert debate({"r2/author": CONTESTS, "r2/reviewer": AGREE}).outcome == (3, "round-cap")

    @pytest.mark.parametrize("answer", ["O1: contest — nobody does that", "O1: contest — see nowhere.py:9"])
    def test_argument_alone_lowers_no_regression(self, answer):
        moves = {"r2/author": answer, "r2/reviewer": LOWERS}
        assert debate(moves).outcome == (3, "round-cap")
        assert debate(moves, BLOCKER + DISAGREE).outcome == (0, "agreed")

    @pytest.mark.parametrize("answer", ["O1: concede — stats.py:9\nO2: rebut", ("O1: revise — stats.py:9", "tree1")])
    def test_nor_is_one_lowered_that_the_author_has_admitted(self, answer):
        moves = {"r2/author": answer, "r2/reviewer": "O2: withdrawn\n" + LOWERS}
        assert first_of(debate(moves, BLOCKER + PROOF + CACHE + DISAGREE)).blocker

    def test_nor_one_that_the_fix_of_another_has_cured(self):
        moves = {"r2/author": (f"{CONTESTS}\nO2: revise", "tree1"), "r2/reviewer": "O2: resolved\n" + LOWERS}
        assert first_of(debate(moves, BLOCKER + PROOF + CACHE + DISAGREE)).blocker
        assert first_of(debate(moves, BLOCKER + PROOF + CACHE + DISAGREE, ("head", "commit-r2/author"))).lowered

    def test_nor_a_broken_test_command(self):
        moves = {"r2/author": CONTESTS, "r2/reviewer": LOWERS}
        assert first_of(debate(moves, AGREE, test="make", cross_checks=True)).blocker

    @pytest.mark.parametrize(("second", "code"), [(AGREE, 3), ("O1: upheld\n" + DISAGREE, 3), (LOWERS, 0)])
    def test_all_who_raised_it_must_agree(self, second, code):
        moves = {"reviewer": BLOCKER + DISAGREE, "r2/author": CONTESTS, "r2/reviewer1": LOWERS, "r2/reviewer2": second}
        assert debate(moves, reviewers=(SEAT, SEAT)).outcome[0] == code

    def test_the_referee_can_give_it_its_severity_back(self):
        moves = {"r2/author": CONTESTS, "r2/reviewer": LOWERS, "r3/author": "O1: concede"}
        table = debate(moves, BLOCKER.replace("major", "critical") + DISAGREE).rule(uphold=["O1"])
        assert (table.outcome[0], first_of(table).claim.severity, first_of(table).raised_as) == (1, "critical", None)


class TestIntended:
    def test_a_quote_that_is_found_and_the_reviewers_word_withdraw_a_regression(self):
        table = debate({"r2/author": MEANT, "r2/reviewer": WITHDRAWS})
        assert (table.outcome, table.states) == ((0, "agreed"), {"O1": "withdrawn"})
        assert (first_of(table).intended, first_of(table).intended_in) == (GOAL, "the goal")
        assert max(run.again for run in table.record.of(Tried)) == 1

    @pytest.mark.parametrize("answer", ['O1: intended — "Callers asked for this"', f'O1: rebut — "{GOAL}"'])
    def test_without_that_the_referee_is_asked(self, answer):
        table = debate({"r2/author": answer, "r2/reviewer": WITHDRAWS})
        assert (table.outcome, first_of(table).intended) == ((3, "needs-user"), "")

    @pytest.mark.parametrize("closing", [AGREE, "O1: upheld — it says nothing of that\n" + DISAGREE])
    def test_the_quote_alone_closes_nothing(self, closing):
        table = debate({"r2/author": MEANT, "r2/reviewer": closing})
        assert (table.outcome[0], table.states) == (3, {"O1": "open"})

    def test_nor_does_it_excuse_a_broken_test_command(self):
        table = debate({"r2/author": MEANT, "r2/reviewer": WITHDRAWS}, AGREE, test="make", cross_checks=True)
        assert table.outcome == (3, "needs-user")


@pytest.mark.parametrize(
    ("answer", "closing", "state", "blocks"),
    [(MEANT, WITHDRAWS, "withdrawn", True), (CONTESTS, LOWERS, "open", False), ("O1: rebut", LOWERS, "resolved", True)],
)
def test_what_is_said_of_the_change_itself_holds_beside_a_fix_of_nearby_code(
    monkeypatch, answer, closing, state, blocks
):
    monkeypatch.setattr(Table, "touches", ("O1",))
    moves = {"r2/author": (f"{answer}\nO2: revise", "tree1"), "r2/reviewer": "O2: resolved\n" + closing}
    table = debate(moves, BLOCKER + CACHE + DISAGREE)
    assert (table.outcome, first_of(table).state, first_of(table).blocker) == ((1, "agreed"), state, blocks)


@pytest.mark.parametrize("closing", [WITHDRAWS, LOWERS])
def test_an_answer_that_may_rest_on_edits_which_were_not_kept_closes_nothing(closing):
    moves = {
        "r2/author": ("O1: rebut — it is guarded\nO2: revise", "tree1"),
        "r3/author": "O1: rebut",
        "reviewer": closing,
    }
    assert debate(moves, BLOCKER + MINOR + DISAGREE).outcome == (3, "round-cap")
    assert debate(moves, BLOCKER + MINOR + DISAGREE, rounds=3).outcome == (0, "agreed")


@pytest.mark.parametrize(("answer", "closing"), [(MEANT, WITHDRAWS), (CONTESTS, LOWERS)])
def test_after_a_refused_fix_the_change_itself_can_still_be_defended(answer, closing):
    refused = {"r2/author": ("O1: revise", "tree1"), "r2/reviewer": "O1: upheld — it undoes the change\n" + DISAGREE}
    table = debate({**refused, "r3/author": answer, "r3/reviewer": closing}, rounds=3)
    assert (table.outcome, table.record.tally.accepted) == ((0, "agreed"), None)


class TestTheAuthorsOwnFind:
    def test_it_is_not_lost_in_a_minor_point_of_the_reviewers(self):
        moves = {"r1/author": CACHE + PROOF, "r2/author": "O2: concede"}
        table = debate(moves, CACHE.replace("major", "minor") + AGREE, preset=Preset.THOROUGH)
        assert table.outcome == (1, "agreed")

    @pytest.mark.parametrize("evidence", ["", PROOF])
    @pytest.mark.parametrize("word", ["resolved", "withdrawn"])
    def test_it_is_a_fault_of_the_change_even_if_the_same_turn_mends_it(self, evidence, word):
        moves = {
            "r2/author": ("O1: revise\n\n" + CACHE + evidence, "tree1"),
            "r2/reviewer": f"O1: resolved\nO2: {word}\n" + AGREE,
        }
        table = debate(moves, BLOCKER + DISAGREE)
        assert (table.outcome, table.states) == ((1, "agreed"), {"O1": "resolved", "O2": "resolved"})
        assert "did not answer" not in table.brief("r2/reviewer")

    def test_it_is_proved_and_blocks_although_the_reviewer_agrees(self):
        moves = {"r2/author": "O1: rebut\n\n" + CACHE + PROOF, "r2/reviewer": "O1: withdrawn\n" + AGREE}
        table = debate(moves, BLOCKER + DISAGREE)
        found = table.record.tally.objections[1]
        assert (table.outcome[0], found.finder, found.is_regression, found.state) == (3, "author", True, "open")

    def test_the_reviewer_judges_its_fix(self):
        moves = {"r1/author": CACHE + PROOF, "r2/author": ("O1: revise", "tree1"), "reviewer": "O1: resolved\n" + AGREE}
        table = debate(moves, AGREE, preset=Preset.THOROUGH)
        assert (table.outcome, table.states) == ((1, "agreed"), {"O1": "resolved"})

    def test_repeating_an_objection_raises_none(self):
        table = debate({"r2/author": BLOCKER + "\nO1: concede"})
        assert (table.outcome, table.states) == ((1, "agreed"), {"O1": "conceded"})
