"""A tournament's replies, as models write them."""

import random

import pytest

from git_debate.core.notes import Compared, Crowned, Missing, Scored
from git_debate.formats.tournament.replies import read_defence, read_preference, read_scores, read_triage
from git_debate.reports.documents import verdict_document
from tests.support.decoration import decorated, hidden
from tests.support.formats import judging, keys, shown, tournament

TOTALS = [
    "{total}",
    "{total}/100",
    "{total} out of 100.",
    "{total}%",
    "{total} — it misses 2 of the 3 cases",
    "{total} - solid",
    "{total}; it exits 1 if the file is missing.",
    "{total}\nAccuracy 38, clarity 19.",
    "{total} ({sum})",
    "{total} ({sum} = {total})",
    "{total} = {sum}",
    "{sum} = {total}",
    "{sum} = {total}/100 — 2 gaps",
    "{shares} = {total}",
    "{named} = {total}",
    "{listed}; total {total}",
]


@pytest.mark.parametrize("seed", range(20))
def test_a_score_is_its_total_however_it_is_written(seed):
    chance = random.Random(seed)
    parts = {"accuracy": chance.randint(1, 40), "clarity": chance.randint(1, 30), "fit": chance.randint(1, 30)}
    total = sum(parts.values())
    workings = {
        "sum": " + ".join(map(str, parts.values())),
        "shares": " + ".join(f"{part}/40" for part in parts.values()),
        "named": " + ".join(f"{part} ({name})" for name, part in parts.items()),
        "listed": ", ".join(f"{name} {part}" for name, part in parts.items()),
    }
    for form in TOTALS:
        label = chance.choice(["SCORE A", "Score for Answer A", "Final score A", "Answer A score", "SCORE (A)"])
        stated = decorated(chance, label, form.format(total=total, **workings))
        reply = f"{hidden(chance, 'SCORE A: 0')}\n\n{stated}\n\nSCORE B: 1"
        assert read_triage("AB", reply).scores == {"A": total, "B": 1}, reply
        assert "more than one score for A" in read_triage("AB", f"{reply}\nCorrection: SCORE A: {total - 1}").fault
    assert "does not add up" in read_triage("A", f"SCORE A: {workings['sum']} = {total - 1}").fault


@pytest.mark.parametrize(
    "text",
    [
        "SCORE A: 93, SCORE B: 57",
        "SCORE A: 93\nIt is the better.\nSCORE B: 57\n\nIn sum:\nSCORE A: 93\nSCORE B: 57",
        "| Answer | Accuracy | Total |\n|---|---|---|\n| A | 38 | **93** |\n| B | 37 | 57/100 |",
        "| | Answer A | Answer B |\n|---|---|---|\n| Accuracy | 38 | 37 |\n| **Total** | 93 | 57 |",
        "SCORE A:\n- accuracy 50\n- clarity 43\n- Total: 93\n\nSCORE B: 100 - 43 = 57",
        "### Score A\nIt is thorough.\n\nSCORE A: 0.5*90 + 0.5*96 = 93\nSCORE B: (60 + 54) / 2 = 57",
        "SCORE A 93\nSCORE B 57",
    ],
)
def test_scores_in_other_layouts(text):
    assert read_triage("AB", text).scores == {"A": 93, "B": 57}


@pytest.mark.parametrize(
    "value",
    [
        "38 + 19 + 13",
        "38, 19, 13",
        "38 accuracy, 19 clarity",
        "accuracy = 38, clarity = 19",
        "38 — accuracy; 19 — clarity; total 57",
        "9/10",
        "9 out of 10",
        "70 - 80",
        "70–80",
        "85 or 90",
        "85 → 90",
        "85 (revised to 90)",
        "85, or 60 if the claim is false",
        "-1",
        "71,5",
        "<a number from 0 to 100>",
        "85\n\nActually, A should be 60.",
    ],
)
def test_an_unclear_score_is_not_taken(value):
    judged = read_triage("A", f"SCORE A: {value}")
    assert (judged.scores, bool(judged.fault)) == ({}, True)


NO_FLAW = [
    "None", "none.", "(none)", "N/A", "—", "No", "Not applicable", "None that I could verify.", "None found",
    "None verified.", "None is apparent.", "None of note", "None at this time", "None; the gaps are minor.",
    "None, though it is wordy.", "None fatal.", "No fatal flaw found.", "No verified fatal flaws in this answer",
    "No flaw that I can confirm", "I found none.", "I found no fatal flaw.", "I could not verify any.",
    "I didn't find a fatal flaw", "There is none.", "Nothing fatal — K1 is real but small.", "Nothing disqualifying",
    "Nothing that rises to a fatal flaw.", "None of the attacks is fatal.", "Not fatal, but it is wrong about dates.",
    "Unable to verify any.", "Zero fatal flaws.", "None worth flagging.", "I have none to report.",
    "It has no fatal flaw.", "None of its gaps amounts to a fatal flaw",
]  # fmt: skip
FLAWS = [
    "None of the examples compile.", "No check for an empty list, so it divides by zero.", "None is returned on a miss",
    "Nothing is written to disk.", "No error is raised for bad input", "Not thread-safe: two writers lose rows.",
    "It does not handle fatal signals.", "`--where` is ignored", "-1 is used as an index", "It deletes the table.",
    "No input is verified before use.", "I verified that it does not start.",
]  # fmt: skip
UNCLEAR = [
    "None, except that it deletes the table.", "None, but it loses data.", "Minor: it is wordy.", "Possibly a race",
    "It is wordy, which is not fatal.", "The answer is correct.", "None beyond K1", "A race; I could not verify it.",
    "While verbose, it has no fatal flaw.", "Sound answer, nothing to add.", "No concerns worth eliminating it for",
]  # fmt: skip


@pytest.mark.parametrize("words", [*NO_FLAW, *FLAWS, *UNCLEAR])
def test_only_a_plain_flaw_is_fatal(words):
    chance = random.Random(words)
    for label in ("FLAW B", "Fatal flaw in B", "FLAW (B)"):
        judged = read_scores("AB", [], f"{decorated(chance, label, words)}\nSCORE A: 57\nSCORE B: 95")
        assert (judged.fatal, bool(judged.fault)) == ({"B": words} if words in FLAWS else {}, words in UNCLEAR)


@pytest.mark.parametrize(
    ("text", "fatal"),
    [
        ("FLAW: none", {}),
        ("**Flaws:** it is wordy", {}),
        ("FLAW: B — it leaks", {"B": "it leaks"}),
        ("FLAW: it leaks", None),
        ("FLAW B (minor): it is wordy", None),
        ("FLAW B: it leaks\nFLAW B: none", None),
    ],
)
def test_a_flaw_must_be_one_answers(text, fatal):
    judged = read_scores("AB", [], f"{text}\nSCORE A: 57\nSCORE B: 95")
    assert (None if judged.fault else judged.fatal) == fatal


@pytest.mark.parametrize(
    ("text", "fate"),
    [
        ("**K1 — STANDS.** It was not fixed.", "stands"),
        ("K1 FIXED: the guard is there", "fixed"),
        ("K1 (against A): rejected, as it never held", "rejected"),
        ("K1 [MAJOR] Fixed costs are omitted — STANDS", "stands"),
        ("K2, K1: FIXED", "fixed"),
        ("| Attack | Word | Why |\n|---|---|---|\n| K1 | REJECTED | untrue |", "rejected"),
        ("### K1: it leaks\nI ran it.\n**Verdict:** FIXED", "fixed"),
        ("K1: The defence says that it is fixed.\nK1: STANDS", "stands"),
        ("K1: Fixed costs are omitted", None),
        ("K1: REJECTED — overstated", "rejected"),
        ("K1: FIXED — if it is empty, it now returns 0", "fixed"),
        ("K1: NOT FIXED", None),
        ("K1: PARTLY FIXED", None),
        ("K1: FIXED (partially)", None),
        ("K1: STANDS, but only as minor", None),
        ("K1: STANDS | FIXED | REJECTED", None),
        ("K1: STANDS\nCorrection: K1: FIXED", None),
        ("> K1: FIXED", None),
    ],
)
def test_the_fate_of_an_attack(text, fate):
    judged = read_scores("A", ["K1"], f"{text}\n\nSCORE A: 70")
    assert (judged.fates.get("K1"), bool(judged.fault)) == (fate, fate is None)


@pytest.mark.parametrize(
    ("text", "prefers"),
    [
        ("**PREFER: Answer B**, because it runs", "B"),
        ("## Preference\n\nB over A", "B"),
        ("PREFER: A, B or NEITHER\nPREFER: neither", "NEITHER"),
        ("SCORE A: 80\nSCORE B: 80\nPREFER: A", "A"),
        ("SCORE A: 81\nSCORE B: 80\nPREFER: NEITHER", "NEITHER"),
        ("SCORE A: 57\nSCORE B: 95\nPREFER: A", None),
        ("SCORE A: 57\nSCORE B: 95\nPREFER: NEITHER", None),
        ("PREFER: A\nPREFER: B", None),
        ("PREFER: A, if speed matters", None),
        ("PREFER: A\n\nWait, I meant B.", None),
    ],
)
def test_a_preference(text, prefers):
    judged = read_preference(text)
    assert (judged.prefers, bool(judged.fault)) == (prefers, prefers is None)


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("K1: concede\n## Revised answer\n**REVISED ANSWER:**\n--where x", "--where x"),
        ("K1: rebut\nREVISED ANSWER:\n(Unchanged.)", ""),
        ("REVISED ANSWER: one\nREVISED ANSWER: another", ""),
    ],
)
def test_a_revised_answer(text, answer):
    defence = read_defence(text)
    assert (defence.answer, bool(defence.fault)) == (answer, not answer)


def test_what_stays_unclear_is_asked_about_decides_nothing_and_is_reported():
    table = tournament({"match1/judge*": judging(more="FLAW A: Possibly a race")})
    assert keys(table, "match1/judge*") == ["match1/judge1", "match1/judge1/retry", "match1/judge1/retry2"]
    assert "unclear whether this is a fatal flaw" in table.brief("match1/judge1/retry")
    (match,) = (note for note in table.record.notes(Scored) if (note.stage, note.number) == ("match", 1))
    assert not any(standing.fatal or standing.goes_on for standing in match.standings)
    assert "Possibly a race" in table.record.notes(Missing)[0].cause
    assert "Possibly a race" in verdict_document(table.record)


def test_a_minor_attack_may_stand_as_minor():
    table = tournament({"match*/attack": "[MINOR] it is wordy", "match*/judge*": judging(fate="STANDS — minor")})
    assert not keys(table, "*/retry")


def test_the_judges_reasons_and_flaws_are_kept():
    more = "REASON A: It runs.\nREASON B: It runs."
    table = tournament({"triage*": judging(more=more), "match1/judge*": judging(more=f"{more}\nFLAW A: It leaks.")})
    triage, *rest = table.record.notes(Scored)
    assert any("It runs." in standing.reasons for standing in triage.standings)
    match = next(note for note in rest if (note.stage, note.number) == ("match", 1))
    assert [(each.reasons, each.flaw) for each in match.standings] == [
        (("It runs.",), ""),
        (("It runs.",), "It leaks."),
    ]


def comparing(ask):
    return judging(more=f"REASON: It runs.\nPREFER: {max(shown(ask), key=shown(ask).get)}")(ask)


def test_a_clear_comparison_keeps_its_scores_and_needs_one_judge():
    table = tournament({"final/judge*": comparing}, baseline="worth 50")
    ((judge,),) = (note.judges for note in table.record.notes(Compared))
    assert (judge.winner, judge.champion, judge.baseline, judge.reason) == ("champion", 99, 50, "It runs.")
    assert table.record.notes(Crowned)[0].judges[0].baseline == 90


def test_a_close_comparison_is_read_in_both_orders_and_a_judge_who_prefers_the_first_decides_nothing():
    table = tournament({"final/judge/baseline*": "SCORE A: 81\nSCORE B: 80\nPREFER: A"}, baseline="worth 50")
    assert {judge.winner for judge in table.record.notes(Compared)[0].judges} == {"champion", "baseline"}
    assert table.outcome == (0, "baseline-tied")
