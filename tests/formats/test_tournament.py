from collections import Counter

import pytest

from git_debate.core.notes import Crowned, Dealt, Document, Missing, Scored
from git_debate.core.topic import Mode
from git_debate.formats import expected_calls
from git_debate.formats.tournament.cards import deal
from git_debate.formats.tournament.replies import read_preference, read_scores
from git_debate.reports.documents import verdict_document
from tests.support.formats import judging, keys, revising, shown, tournament
from tests.support.table import FAIL


def stage(table, name):
    """For each match or round, the debaters' numbers, the best first, with a minus for those who are out."""
    notes = sorted((note for note in table.record.notes(Scored) if note.stage == name), key=lambda note: note.number)
    return [[int(s.name[7:]) * (1 if s.goes_on else -1) for s in note.standings] for note in notes]


def answer(table):
    return [document.text for document in table.record.notes(Document)][-1:]


def test_from_answers_to_a_champion():
    table = tournament()
    assert (table.record.outcome.status, table.outcome, answer(table)) == ("DECIDED", (0, "judged"), ["worth 99.0"])
    assert stage(table, "triage") == [[1, 2, 3, 4, -5, -6]]
    assert stage(table, "match") == [[1, -4], [2, -3]]
    assert stage(table, "council") == [[1, 2]]
    assert not any(ask.may_edit for ask in table.asks.values())
    verdict = verdict_document(table.record)
    assert all(f"## {h}\n" in verdict for h in ("Attacks survived", "Council round 1", "Seats and cost"))
    assert table.record.notes(Dealt)[0].cards["debater1"].method in verdict


def test_briefs_are_blind_and_the_task_is_the_same():
    table = tournament(task="  THE\tTASK é\n\n")
    cards = table.record.notes(Dealt)[0].cards
    for key, ask in table.asks.items():
        brief = table.brief(key)
        assert "```text\n  THE\tTASK é\n\n```" in brief
        assert "THE RUBRIC" in brief
        assert not ask.sees.transcript
        assert not any(name in brief for name in (*cards, "scripted"))
        assert [name for name, card in cards.items() if card.method in brief] == [ask.name] * bool(ask.name)
        assert ("worth" in brief) is (ask.stage != "answer")


def test_cards_are_dealt_evenly_without_a_repeat():
    assert len(set(deal(3, 1680))) == 1680
    for axis in ("reasoning", "method", "priority"):
        counts = Counter(getattr(card, axis) for card in deal(3, 32)).values()
        assert max(counts) - min(counts) <= 1


def test_one_seed_gives_the_same_cards_and_pairings():
    def drawn(seed):
        table = tournament({"answer/*": "worth 50"}, seed=seed)
        return table.record.notes(Dealt), stage(table, "match")

    assert drawn(1) == drawn(1)
    assert all(one != other for one, other in zip(drawn(1), drawn(2), strict=True))


def test_triage_scores_twice_and_banks_the_losers_ideas():
    table = tournament(mode=Mode.STD)
    assert {len(s.scores) for s in table.record.notes(Scored)[0].standings} == {2}
    for key in ("match1/debater1/defence", "final/synthesist"):
        assert all(f"an idea from {judge}" in table.brief(key) for judge in keys(table, "triage*"))


def test_one_score_does_not_outrank_two():
    table = tournament({"triage1/judge1*": FAIL}, mode=Mode.STD)
    assert [len(s.scores) for s in table.record.notes(Scored)[0].standings] == [2] * 8 + [1] * 4


def test_a_close_match_gets_a_second_judge_in_the_other_order_and_the_mean_decides():
    table = tournament({"match2/judge2": judging(scores={88: 85, 86: 88})})
    assert keys(table, "match*/judge*") == ["match1/judge1", "match2/judge1", "match2/judge2"]
    first, second = (list(shown(table.asks[f"match2/judge{n}"]).values()) for n in (1, 2))
    assert first == second[::-1]
    assert stage(table, "match")[1] == [3, -2]
    assert stage(tournament({"match2/judge2": judging(scores={88: 85})}), "match")[1] == [2, -3]
    assert not keys(tournament({"match1/judge1": judging(scores={84: 85})}), "match1/judge2")


@pytest.mark.parametrize(("fate", "winner"), [("STANDS", 4), ("FIXED", 1), ("REJECTED", 1)])
def test_a_verified_fatal_flaw_loses(fate, winner):
    table = tournament({"match1/debater4/attack": "[FATAL] it is wrong", "match1/judge1": judging(fate)})
    assert stage(table, "match")[0][0] == winner


def test_a_flaw_that_only_the_second_judge_finds_is_fatal_too():
    def judge(ask):
        return judging(more=f"FLAW {max(shown(ask), key=shown(ask).get)}: it cannot work")(ask)

    assert stage(tournament({"match2/judge2": judge}), "match")[1] == [3, -2]


def test_a_missing_defence_fixes_nothing():
    table = tournament({"match1/debater4/attack": "[FATAL] it is wrong", "match1/debater1/defence*": "No."})
    assert stage(table, "match")[0] == [4, -1]


def test_an_odd_one_has_a_bye():
    table = tournament(agents=3)
    assert (stage(table, "match"), stage(table, "council")) == ([[2, -3]], [[1, 2]])


@pytest.mark.parametrize(
    ("script", "rounds"),
    [
        ({"council*/defence": revising(1.5)}, 1),
        ({"council1/*/defence": revising(2)}, 2),
        ({"council*/defence": revising(2)}, 4),
        ({"council[12]/judge?": judging("STANDS")}, 3),
        ({"council1/debater2/attack*": FAIL}, 2),
    ],
)
def test_when_the_council_ends(script, rounds):
    assert len(stage(tournament(script, mode=Mode.STD), "council")) == rounds


def test_those_far_behind_leave_the_council():
    table = tournament({"council1/judge1": judging("STANDS", {84: 60})}, mode=Mode.STD)
    assert stage(table, "council") == [[1, 2, 3, -4], [1, 2, 3]]
    assert "worth 84" in table.brief("final/synthesist")


def test_the_synthesis_is_attacked_and_mended_before_it_is_judged():
    table = tournament({"final/synthesist/mend": revising(-3)})
    assert keys(table, "final/*") == ["final/synthesist", "final/attacker1", "final/synthesist/mend", "final/judge"]
    assert [passage.text for passage in table.asks["final/attacker1"].sees.passages] == ["worth 99"]
    assert "synthesis" not in table.brief("final/judge")
    assert answer(table) == ["worth 96.0"]


@pytest.mark.parametrize(
    "script",
    [
        {"final/synthesist": "worth 10"},
        {"final/judge": "PREFER: NEITHER"},
        *({f"final/{who}*": FAIL} for who in ("synthesist", "attacker", "synthesist/mend", "judge")),
    ],
)
def test_a_worse_or_unchecked_synthesis_is_discarded(script):
    table = tournament(script)
    assert (answer(table), table.record.notes(Crowned)[0].synthesis) == (["worth 90.0"], False)


def test_the_baseline():
    assert tournament(baseline="worth 20").outcome == (0, "judged")
    table = tournament(baseline="worth 100", disliked="TOO LONG")
    assert table.outcome == (0, "baseline-won")
    assert "The baseline won" in verdict_document(table.record)
    assert "TOO LONG" in table.brief("answer/debater1")
    assert not any("worth 100" in table.brief(key) for key in table.keys[:-1])
    assert tournament({"*/baseline*": FAIL}, baseline="worth 20").outcome == (4, "seat-failed")


def test_an_output_is_tried_twice_and_a_judges_three_times():
    table = tournament({"answer/debater1*": FAIL, "match1/judge1*": "They are both nice."})
    assert (len(keys(table, "answer/debater1*")), len(keys(table, "match1/judge*"))) == (2, 3)
    assert [note.key for note in table.record.notes(Missing)] == ["answer/debater1", "match1/judge1"]
    assert stage(table, "match") == [[-2, -5], [3, -4]]
    assert "## Missing outputs" in verdict_document(table.record)


@pytest.mark.parametrize("who", ["*/judge*", "match*/judge*", "answer/debater[2-6]*"])
def test_judges_who_all_fail_crown_nobody_until_they_are_back(who):
    table = tournament(script := {who: FAIL})
    assert (table.outcome, answer(table), table.record.notes(Crowned)) == ((4, "seat-failed"), [], [])
    script.clear()
    assert table.run().outcome == (0, "judged")
    assert "## Missing outputs" not in verdict_document(table.record)


def test_an_unscored_council_round_counts_for_nobody():
    table = tournament({"council*/judge*": FAIL, "council*/defence": revising(5), "final/synthesist": "worth 10"})
    assert answer(table) == ["worth 90.0"]


def test_a_ruling_has_the_champion_reworked():
    table = tournament({"ruling1/synthesist": "worth 100"}).rule("Say it in French.")
    assert answer(table) == ["worth 100.0"]
    assert "Say it in French." in table.brief("ruling1/judge")
    assert (table.rule("And shorter.").outcome, answer(table)) == ((3, "ruling-unmet"), ["worth 100.0"])


@pytest.mark.parametrize(("mode", "least", "most"), [(Mode.ECO, 27, 34), (Mode.STD, 60, 85), (Mode.MAX, 90, 132)])
def test_the_modes_keep_to_their_sizes_and_the_estimate_brackets_them(mode, least, most):
    usual = tournament({"council1/*/defence": revising(3)}, mode=mode)
    longest = tournament({"answer/*": "worth 50", "council*/defence": revising(3)}, mode=mode)
    shortest = tournament(
        {"*attack*": "NO FINDINGS", "match*/judge1": judging(scores={84: 9, 86: 9, 82: 9})}, mode=mode
    )
    low, expected, high = expected_calls(usual.record.topic)
    assert least <= len(usual.keys) <= len(longest.keys) == high <= most
    assert least <= expected <= most
    assert low <= len(shortest.keys) <= low + 1


def test_reading_judgements():
    assert read_scores("AB", ["K1"], "**Score A:** 71.5/100\n- SCORE B: 0 — empty\nK1: stands").scores == {
        "A": 71.5,
        "B": 0,
    }
    for text in ("SCORE A: 101", "SCORE A: 7/10", "SCORE A: 70-80", "```\nSCORE A: 70\n```", "SCORE B: 70"):
        assert read_scores("A", [], text).fault
    assert read_scores("A", ["K1"], "SCORE A: 70").fault
    assert [read_preference(f"PREFER: {t}").prefers for t in ("B — shorter", "A or B", "a mix of both")] == [
        "B",
        None,
        None,
    ]


@pytest.mark.parametrize(
    ("words", "fatal"),
    [("No fatal flaw.", False), ("None — it is sound", False), ("None is returned", True), ("No lock is held", True)],
)
def test_a_flaw_that_is_denied_is_none(words, fatal):
    assert bool(read_scores(["A"], [], f"SCORE A: 90\nFLAW A: {words}").fatal) == fatal


def test_judges_are_not_shown_the_transcript_that_a_debate_continues():
    table = tournament(background="THE OLD TRANSCRIPT")
    assert {ask.role == "judge" for key, ask in table.asks.items() if "THE OLD" not in table.brief(key)} == {True}
    assert not any("THE OLD" in table.brief(key) for key, ask in table.asks.items() if ask.role == "judge")
