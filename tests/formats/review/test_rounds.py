"""The rules of a review: the judging table row by row, then the ledger, impasse, rulings and presets."""

import pytest

from git_debate.core.topic import Preset
from git_debate.reports.next_step import next_command
from tests.support.table import FAIL, Table
from tests.support.world import AGREE, BLOCKER, DISAGREE, MINOR

OBJECTS = BLOCKER + DISAGREE
OTHER = "[major] stats.py:30 — the cache is never invalidated\n\n"
THIRD = "[major] stats.py:40 — timestamps lose their zone\n\n"
ASKS = "VERDICT: NEEDS-USER — must an empty list work?"
STUCK = {"r1/reviewer": OBJECTS, "author": "O1: rebut — it is fine", "reviewer": "O1: upheld — no\n" + DISAGREE}
FIX = ("O1: revise — guarded", "tree1")


def notices(table, key):
    return " ".join(table.asks[key].sees.notices)


class TestNoUsableVerdict:
    @pytest.mark.parametrize("reply", ["Looks good to me!", DISAGREE])
    def test_gets_one_retry_then_escalates(self, reply):
        table = Table({"reviewer": reply})
        assert table.outcome == (3, "malformed")
        assert table.keys == ["r1/author", "r1/reviewer", "r1/reviewer/retry"]

    def test_a_usable_retry_goes_on(self):
        assert Table({"r1/reviewer": "Fine.", "reviewer": AGREE}).outcome == (0, "agreed")

    @pytest.mark.parametrize("options", [{"permit": False}, {"format_retry": False}])
    def test_no_retry_where_the_referee_says_so(self, options):
        table = Table({"r1/reviewer": "Fine.", "reviewer": AGREE}, **options)
        assert (table.outcome, table.keys) == ((3, "malformed"), ["r1/author", "r1/reviewer"])

    def test_a_retry_cannot_drop_a_blocker_by_silence(self):
        table = Table({"r1/reviewer": BLOCKER, "reviewer": AGREE}, rounds=1)
        assert (table.outcome, table.states) == ((3, "round-cap"), {"O1": "open"})

    def test_a_retry_that_repeats_an_objection_does_not_double_it(self):
        assert Table({"r1/reviewer": BLOCKER, "reviewer": OBJECTS}, rounds=1).states == {"O1": "open"}

    def test_a_retry_has_the_last_word_on_a_closing(self):
        script = {"r1/reviewer": OBJECTS, "author": FIX, "r2/reviewer": "O1: resolved\n" + DISAGREE}
        table = Table({**script, "r2/reviewer/retry": "O1: upheld — on second look\n" + DISAGREE}, rounds=2)
        assert (table.states, table.record.tally.accepted) == ({"O1": "open"}, None)

    def test_the_retry_of_round_1_stays_blind(self):
        sees = Table({"reviewer": "Fine."}).asks["r1/reviewer/retry"].sees
        assert (sees.opponent, sees.transcript, sees.unusable) == ("", False, "Fine.")


class TestAgree:
    def test_in_round_1_does_not_bind(self):
        table = Table({"r1/reviewer": AGREE, "r2/reviewer": OBJECTS, "r2/author": "My doubt is..."}, rounds=2)
        assert table.outcome == (3, "round-cap")
        assert table.asks["r2/author"].prompt == "author-doubt"
        assert (table.asks["r2/reviewer"].sees.opponent, table.asks["r2/reviewer"].whole_change) == (
            "My doubt is...",
            True,
        )

    def test_later_without_a_blocker_is_consensus(self):
        table = Table({"reviewer": MINOR + AGREE})
        assert (table.outcome, table.record.rounds, table.states) == ((0, "agreed"), 2, {"O1": "open"})

    def test_with_an_open_blocker_is_another_round(self):
        table = Table({"r1/reviewer": OBJECTS, "reviewer": AGREE})
        assert (table.outcome, table.record.rounds) == ((3, "round-cap"), 4)
        assert "AGREE does not end" in notices(table, "r3/author")

    def test_beside_a_new_blocker_is_another_round(self):
        assert Table({"reviewer": AGREE + "\n\n" + BLOCKER}, rounds=1).outcome == (3, "round-cap")

    def test_from_the_author_counts_for_nothing(self):
        assert Table({**STUCK, "author": "O1: withdrawn\nO1: resolved\n" + AGREE}).outcome == (3, "impasse")


class TestNeedsUser:
    def test_escalates_with_the_exact_question(self):
        table = Table({"reviewer": ASKS})
        assert table.outcome == (3, "needs-user")
        assert [(q.role, q.text) for q in table.record.outcome.questions] == [("reviewer", "must an empty list work?")]

    def test_the_answer_opens_the_next_round_and_reaches_both_sides(self):
        table = Table({"r1/reviewer": ASKS, "reviewer": AGREE}).rule("No.")
        assert (table.outcome, table.record.rounds) == ((0, "agreed"), 2)
        for role in ("author", "reviewer"):
            assert [(q, r.text) for q, r in table.asks[f"r2/{role}"].sees.rulings] == [
                ("must an empty list work?", "No.")
            ]

    @pytest.mark.parametrize(("key", "last"), [("r1/author", "r1/reviewer"), ("r2/author", "r2/author")])
    def test_the_author_may_ask_too(self, key, last):
        table = Table({key: ASKS, "reviewer": AGREE})
        assert (table.outcome, table.keys[-1]) == ((3, "needs-user"), last)


class TestDisagree:
    def test_is_another_round(self):
        table = Table({**STUCK, "r2/reviewer": "O1: withdrawn — the caller checks\n" + AGREE})
        assert (table.outcome, table.states) == ((0, "agreed"), {"O1": "withdrawn"})

    def test_over_minor_points_is_no_consensus(self):
        assert Table({"reviewer": MINOR + DISAGREE}).outcome == (3, "impasse")

    @pytest.mark.parametrize("cap", [1, 2])
    def test_past_the_cap_escalates(self, cap):
        table = Table({**STUCK, "author": "O1: rebut — see stats.py:7"}, rounds=cap)
        assert (table.outcome, table.record.rounds) == ((3, "round-cap"), cap)


class TestConcession:
    def test_of_every_blocker_ends_it_without_another_call(self):
        table = Table({"r1/reviewer": BLOCKER + MINOR + DISAGREE, "author": "O1: concede — true"})
        assert (table.outcome, table.keys[-1]) == ((1, "agreed"), "r2/author")

    def test_of_one_of_two_does_not(self):
        script = {"r1/reviewer": OTHER + OBJECTS, "author": "O1: concede\nO2: rebut — no"}
        table = Table({**script, "reviewer": "O1: withdrawn\nO2: withdrawn\n" + AGREE})
        assert (table.outcome, table.states) == ((1, "agreed"), {"O1": "conceded", "O2": "withdrawn"})

    def test_of_a_minor_point_blocks_nothing(self):
        assert Table({"r1/reviewer": MINOR + AGREE, "author": "O1: concede", "reviewer": AGREE}).outcome == (
            0,
            "agreed",
        )


class TestRevisions:
    RESOLVES = "O1: resolved — fixed\n" + AGREE

    def test_an_accepted_fix_of_a_blocker_still_needs_applying(self):
        table = Table({"r1/reviewer": OBJECTS, "author": FIX, "reviewer": self.RESOLVES})
        assert (table.outcome, table.states) == ((1, "agreed"), {"O1": "resolved"})
        assert table.asks["r2/reviewer"].commit == table.record.tally.accepted.commit

    @pytest.mark.parametrize("answer", ["O1: rebut — fine", "O1: revise — but no edit", "I pass over it."])
    def test_words_do_not_resolve_a_blocker(self, answer):
        table = Table({"r1/reviewer": OBJECTS, "author": answer, "reviewer": self.RESOLVES})
        assert table.outcome == ((1, "no-sound-fix") if "revise" in answer else (3, "round-cap"))
        assert table.states == {"O1": "open"}
        assert "resolved only by a revision" in notices(table, "r3/author")
        assert "resolved only by a revision" in notices(table, "r3/reviewer")

    def test_a_refused_fix_is_not_revived_by_saying_revise_again(self):
        script = {**STUCK, "r2/author": FIX, "r3/author": "O1: revise — really", "r3/reviewer": self.RESOLVES}
        assert Table(script, rounds=3).states == {"O1": "open"}

    def test_withdrawing_on_seeing_the_fix_does_not_pass_the_unfixed_commit(self):
        table = Table({"r1/reviewer": OBJECTS, "author": FIX, "reviewer": "O1: withdrawn — gone now\n" + AGREE})
        assert (table.outcome, table.states) == ((1, "agreed"), {"O1": "resolved"})

    def test_a_fix_that_the_reviewer_passes_over_stays_open(self):
        table = Table({"r1/reviewer": OBJECTS, "author": FIX, "reviewer": AGREE}, rounds=2)
        assert (table.states, table.record.tally.accepted) == ({"O1": "open"}, None)

    def test_half_a_revision_is_not_accepted_until_the_rest_is_fixed(self):
        script = {
            "r1/reviewer": OTHER + OBJECTS,
            "r2/author": ("O1: revise\nO2: revise", "tree1"),
            "r2/reviewer": "O1: resolved\nO2: upheld\n" + DISAGREE,
            "r3/author": ("O2: revise", "tree2"),
            "r3/reviewer": "O2: resolved\n" + AGREE,
        }
        capped = Table(script, rounds=2)
        assert capped.states == {"O1": "open", "O2": "open"}
        assert capped.outcome == (1, "no-sound-fix")
        assert capped.rule(dismiss=["O2"]).states == {"O1": "resolved", "O2": "dismissed"}
        table = Table(script)
        assert table.states == {"O1": "resolved", "O2": "resolved"}
        assert [revision.accepted for revision in table.record.tally.revisions] == [False, True]

    def test_undoing_a_fix_reopens_its_objection(self):
        script = {
            "r1/reviewer": OBJECTS,
            "r2/author": FIX,
            "r2/reviewer": "O1: resolved\n" + OTHER + DISAGREE,
            "r3/author": ("O2: revise — reverted", "tree0"),
            "r3/reviewer": "O2: resolved\n" + AGREE,
        }
        assert Table(script, rounds=3).states == {"O1": "open", "O2": "resolved"}

    def test_a_blocker_that_only_an_undone_revision_had_does_not_fail_the_users_commit(self):
        script = {
            "r1/reviewer": OBJECTS,
            "r2/author": FIX,
            "r2/reviewer": "O1: upheld\n" + OTHER + DISAGREE,
            "r3/author": ("O1: rebut\nO2: revise — reverted", "tree0"),
            "r3/reviewer": "O1: withdrawn\nO2: resolved\n" + AGREE,
        }
        table = Table(script)
        assert (table.outcome, "apply" in next_command(table.record).command) == ((0, "agreed"), False)

    def test_no_revise_lets_nobody_edit(self):
        assert not any(ask.may_edit for ask in Table(STUCK, revise=False).asks.values())


class TestImpasse:
    def test_the_same_objection_with_nothing_new(self):
        table = Table(STUCK)
        assert (table.outcome, table.record.rounds) == ((3, "impasse"), 2)

    def test_the_same_objection_reworded_as_a_new_one(self):
        again = "O1: withdrawn\n[major] stats.py:2 — an empty list makes mean() divide by zero\n" + DISAGREE
        table = Table({**STUCK, "reviewer": again})
        assert (table.outcome, table.record.rounds) == ((3, "impasse"), 2)

    def test_another_fault_on_the_same_line_is_new(self):
        other = "O1: withdrawn\n[major] stats.py:2 — a generator has no length\n" + DISAGREE
        assert Table({**STUCK, "reviewer": other}, rounds=2).outcome == (3, "round-cap")

    @pytest.mark.parametrize(
        ("moves", "reason"),
        [
            ({"r2/author": FIX}, "round-cap"),
            ({"r2/author": "O1: rebut — stats.py:9 checks it"}, "round-cap"),
            ({"r2/reviewer": "O1: upheld — stats.py:12 calls it\n" + DISAGREE}, "round-cap"),
            ({"r2/reviewer": "O1: upheld\n```proof\nfalse\n```\n" + DISAGREE}, "round-cap"),
            ({"r2/author": "O1: rebut — stats.py:2 is fine"}, "impasse"),
            ({"r2/author": "O1: rebut — stats.py:999 and nowhere.py:1 check it"}, "impasse"),
            ({"r2/author": "O1: revise — but no edit"}, "impasse"),
        ],
    )
    def test_only_real_evidence_is_new(self, moves, reason):
        assert Table({**STUCK, **moves}, rounds=2, preset=Preset.CLASSIC).outcome == (3, reason)

    def test_a_revision_that_returns_to_a_debated_tree(self):
        script = {
            "r1/reviewer": OTHER + THIRD + OBJECTS,
            "r2/author": ("O1: revise\nO2: rebut", "tree1"),
            "r2/reviewer": "O1: upheld\nO2: withdrawn\n" + DISAGREE,
            "r3/author": ("O1: revise", "tree0"),
            "r3/reviewer": "O1: upheld\nO3: withdrawn\n" + DISAGREE,
        }
        assert Table(script).outcome == (1, "no-sound-fix")
        table = Table(script, preset=Preset.CLASSIC)
        assert (table.outcome, table.record.rounds) == ((3, "impasse"), 3)
        assert "already debated" in table.record.outcome.detail

    def test_an_approved_fix_that_waits_for_another_is_not_being_argued(self):
        script = {
            "r1/reviewer": OTHER + THIRD + OBJECTS,
            "r2/author": ("O1: revise\nO2: revise\nO3: revise", "tree1"),
            "r2/reviewer": "O1: resolved\nO2: resolved\nO3: upheld\n" + DISAGREE,
            "r3/author": ("O3: revise", "tree2"),
            "r3/reviewer": "O3: upheld\n" + DISAGREE,
            "r4/author": ("O3: revise", "tree3"),
            "r4/reviewer": "O3: resolved\n" + AGREE,
        }
        table = Table(script)
        assert (table.outcome, set(table.states.values())) == ((1, "agreed"), {"resolved"})
        assert table.brief("r3/author").partition("has approved the fixes of these")[2].count("\n- O") >= 2
        assert "did not answer" not in table.brief("r3/reviewer")
        assert Table(script, test="cannot-be-run").outcome == (3, "needs-user")

    def test_churn(self):
        script = {
            "r1/reviewer": OBJECTS,
            "r2/author": FIX,
            "r2/reviewer": "O1: resolved\n" + OTHER + DISAGREE,
            "r3/author": ("O2: revise", "tree2"),
            "r3/reviewer": "O2: resolved\n" + THIRD + DISAGREE,
        }
        assert Table(script).outcome == (1, "no-sound-fix")
        table = Table(script, preset=Preset.CLASSIC)
        assert (table.outcome, table.record.rounds) == ((3, "impasse"), 3)
        assert "not fallen" in table.record.outcome.detail


class TestRulings:
    @pytest.mark.parametrize(("ruling", "code", "state"), [("dismiss", 0, "dismissed"), ("uphold", 1, "upheld")])
    def test_one_that_settles_everything_costs_no_call(self, ruling, code, state):
        table = Table(STUCK).rule(**{ruling: ["O1"]})
        assert (table.outcome, table.states, len(table.keys)) == ((code, "ruled"), {"O1": state}, 4)

    def test_another_grants_a_round_past_the_cap_and_clears_the_impasse(self):
        table = Table(STUCK, rounds=2).rule("Try once more.")
        assert (table.outcome, table.record.rounds) == ((3, "round-cap"), 3)

    def test_a_consensus_can_be_overruled(self):
        table = Table({**STUCK, "r2/reviewer": "O1: withdrawn\n" + AGREE})
        assert table.rule(uphold=["O1"]).outcome == (1, "ruled")
        assert table.rule(dismiss=["O1"]).outcome == (0, "ruled")

    def test_the_reviewer_can_undo_neither_kind(self):
        script = {"r1/reviewer": OTHER + THIRD + OBJECTS, "reviewer": OTHER + "O2: withdrawn\nO3: withdrawn\n" + AGREE}
        table = Table(script, rounds=1).rule(dismiss=["O1"], uphold=["O2"])
        assert (table.outcome, table.states) == ((1, "agreed"), {"O1": "dismissed", "O2": "upheld", "O3": "withdrawn"})

    def test_an_upheld_blocker_can_still_be_fixed(self):
        table = Table({**STUCK, "r3/author": FIX, "r3/reviewer": "O1: resolved\n" + AGREE})
        assert table.rule(uphold=["O1"]).rule("Fix it.").states == {"O1": "resolved"}

    def test_an_answer_is_heard_even_if_the_ruling_leaves_no_objection(self):
        table = Table({"r1/reviewer": MINOR + ASKS, "reviewer": OBJECTS}, rounds=1).rule(
            "Yes, it must.", dismiss=["O1"]
        )
        assert (table.outcome, table.states) == ((3, "round-cap"), {"O1": "dismissed", "O2": "open"})

    def test_dismissing_does_not_stand_in_for_a_review_that_never_came(self):
        assert Table({"reviewer": MINOR}).rule(dismiss=["O1"]).outcome == (3, "malformed")


class TestPresets:
    def test_the_opening_is_blind_and_at_the_same_time(self):
        table = Table({"author": FAIL, "reviewer": OBJECTS})
        assert (table.outcome, table.states) == ((4, "seat-failed"), {"O1": "open"})
        assert not table.asks["r1/reviewer"].sees.opponent

    def test_quick_passes_a_clean_change_in_one_call(self):
        table = Table({"reviewer": AGREE}, preset=Preset.QUICK)
        assert (table.outcome, table.keys) == ((0, "agreed"), ["r1/reviewer"])

    def test_quick_debates_a_blocker(self):
        assert Table(STUCK, preset=Preset.QUICK).keys == ["r1/reviewer", "r2/author", "r2/reviewer"]

    def test_with_one_round_agree_binds(self):
        assert Table({"reviewer": AGREE}, rounds=1).outcome == (0, "agreed")

    def test_classic_reads_the_defence_and_may_disagree_without_an_objection_once(self):
        table = Table({"r1/author": "My defence.", "reviewer": DISAGREE}, preset=Preset.CLASSIC)
        assert table.asks["r1/reviewer"].sees.opponent == "My defence."
        assert table.keys == ["r1/author", "r1/reviewer", "r2/author", "r2/reviewer", "r2/reviewer/retry"]
