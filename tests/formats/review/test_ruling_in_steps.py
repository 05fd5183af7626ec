"""Rulings on one objection at a time, and those that ask for a fix."""

from msgspec.structs import replace

from git_debate.core.events import Ruled
from git_debate.core.topic import Preset
from git_debate.core.values import Given, Ruling
from tests.support.table import Table
from tests.support.world import AGREE, BLOCKER, DISAGREE

SECOND = "[major] stats.py:9 — total() drops refunds\n> return sum(xs) / len(xs)\nRefunds vanish.\n\n"
DISPUTED = {
    "r1/reviewer": BLOCKER + SECOND + DISAGREE,
    "reviewer": "O1: upheld\nO2: upheld\n" + DISAGREE,
    "author": "O1: rebut — no\nO2: rebut — no",
}


def ruled(table, **ruling):
    table.events.append(Ruled(table.record.rounds, Ruling(**ruling)))
    return table.run()


def test_a_ruling_without_a_round_leaves_the_other_dispute_waiting_and_calls_nobody():
    table = Table(DISPUTED, rounds=2)
    calls = table.keys
    ruled(table, text="Wrong.", dismissed=("O1",), no_round=True)
    assert (table.outcome[0], table.states) == (3, {"O1": "dismissed", "O2": "open"})
    ruled(table, upheld=("O2",), no_round=True)
    assert (table.outcome, table.keys) == ((1, "ruled"), calls)


def test_a_dismissal_without_a_round_is_no_answer_to_a_seats_question():
    table = Table({"r1/reviewer": BLOCKER + "VERDICT: NEEDS-USER — May a day have no orders?", "reviewer": AGREE})
    calls = table.keys
    ruled(table, text="Wrong.", dismissed=("O1",), no_round=True)
    assert (table.outcome, table.keys) == ((3, "needs-user"), calls)
    assert [question.text for question in table.record.outcome.questions] == ["May a day have no orders?"]


def test_the_author_gets_a_turn_to_fix_what_it_conceded_in_an_earlier_debate():
    (conceded,) = Table({"r1/reviewer": BLOCKER + DISAGREE, "author": "O1: concede"}).record.tally.objections
    given = Given(carried=(replace(conceded, origin=conceded.fault_key),), settled=True)
    script = {"r1/reviewer": "O1: upheld\n" + DISAGREE, "r2/author": ("O1: revise", "tree1")}
    table = Table({**script, "r2/reviewer": "O1: resolved\n" + AGREE}, given=given, preset=Preset.QUICK, rounds=1)
    ruled(table, text="Fix O1.", wants_a_fix=True)
    assert table.states == {"O1": "resolved"}
