"""A panel's turns as models write them, and the challenges that its moderator calls."""

import random

import pytest

from git_debate.core.notes import Remark
from git_debate.core.parsed import Query
from git_debate.formats.panel import rounds
from git_debate.formats.panel.replies import read_interview, read_turn
from tests.support.decoration import decorated, hidden
from tests.support.formats import CONVERGED, keys, panel

THIN = "Nobody has tested this.\n[THIN]"


@pytest.mark.parametrize(("mark", "field"), [("[CONVERGED]", "converged"), ("[THIN]", "thin")])
@pytest.mark.parametrize(
    ("form", "given"),
    [
        ("`{}`", True),
        ("- **{}**", True),
        ("{}\n\nPOSITION: Do not\nshard.", True),
        ("POSITION: Do not shard {}", True),
        ("{} — nobody has run it", True),
        ("So I am marking this {}.", True),
        ("Last round I did not write {0}.\n\n{0}", True),
        ("I am withholding {} for now.", False),
        ("This is not {}.", False),
        ('The realist ended on "{}"', False),
        ("I disagree with the realist's {}", False),
        ("I am to end on a line with only the mark {}.", False),
        ("Nobody should use `{}` lightly.", False),
        ("> {}", False),
        ("```\n{}\n```\nThat was the example.", False),
        ("```\n{}\n```", None),
        ("Once it is bounded, {}", None),
        ("{} — provided that it is bounded", None),
        ("The realist has {}", None),
        ("{0}\nNo, I withdraw {0}", None),
    ],
)
def test_a_mark_is_given_or_not_or_asked_about(form, given, mark, field):
    turn = read_turn(f"It holds.\n\n{form.format(mark)}")
    assert (getattr(turn, field), mark in turn.fault) == (bool(given), given is None)


@pytest.mark.parametrize("text", ["[THIN]\n[CONVERGED]", "[CONVERGED]\n[THIN]", "Yes. [CONVERGED] [THIN]"])
def test_both_marks(text):
    turn = read_turn(text)
    assert (turn.converged, turn.thin, turn.fault) == (True, True, "")


@pytest.mark.parametrize("seed", range(20))
def test_the_position_is_found_however_it_is_dressed(seed):
    chance = random.Random(seed)
    stated = decorated(chance, "Position", "-1 means that `--where`")
    turn = read_turn(f"## My turn\nHm.\n\n{stated}\nfound nothing.\n\n{hidden(chance, 'POSITION: no')}\n\n[CONVERGED]")
    assert (turn.position, turn.converged) == ("-1 means that `--where` found nothing.", True)


def test_a_heading_is_no_position():
    assert read_turn("## My view\n\nShard it. It is large.").position == "Shard it."


@pytest.mark.parametrize(
    "text",
    [
        "**QUESTION 1:** Which `--cache`\ndo you use?\n    OPTION A: None\n    OPTION B: Redis\n    DEFAULT: None",
        "### Question 1\nWhich `--cache` do you use?\n\nOptions:\n- None\n- Redis\n\n**Default:** None",
    ],
)
def test_questions(text):
    assert read_interview(text).queries == (Query("Which `--cache` do you use?", ("None", "Redis"), "None"),)


def test_questions_in_no_form_are_asked_for_again():
    assert read_interview("1. How many users are there?").fault
    assert not read_interview("I have nothing to ask.").fault


@pytest.mark.parametrize("round_", [2, 3])
def test_thin_alone_brings_a_challenge_whether_or_not_the_voices_agree(round_):
    table = panel({f"r{round_}/moderator": THIN})
    assert "You can call a challenge in any round" in table.brief(f"r{round_}/moderator")
    assert keys(table, "*/challenge") == [f"r{round_}/sceptic/challenge"]
    assert (table.outcome, table.record.rounds) == ((0, "agreed"), round_ + 1)


def test_only_the_moderator_calls_a_challenge_and_not_before_it_has_heard_the_others():
    assert not keys(panel({"r1/moderator": THIN, "r2/realist": THIN}), "*/challenge")


def test_an_agreement_that_survives_two_challenges_settles():
    table = panel({"r?/moderator": f"{THIN}\n[CONVERGED]"})
    assert keys(table, "*/challenge") == ["r2/sceptic/challenge", "r3/sceptic/challenge"]
    assert "No further challenge can be called" in table.brief("r4/moderator")
    assert (table.outcome, table.record.rounds) == ((0, "agreed"), 4)


def test_a_moderator_with_no_challenge_left_is_asked_where_it_stands():
    assert panel({"r?/moderator": THIN}).outcome == (0, "agreed")
    table = panel({"r?/moderator": THIN, "r?/moderator/retry": THIN})
    assert "there can be no other" in table.brief("r4/moderator/retry")
    assert (table.outcome, table.record.rounds) == ((3, "thin"), 4)


def test_an_unclear_mark_is_asked_about_and_then_counts_for_nothing():
    unclear = "Once it is bounded, [CONVERGED]"
    assert panel({"r3/realist": unclear, "r3/realist/retry": CONVERGED}).record.rounds == 3
    table = panel({"r3/realist*": unclear, "r3/moderator*": unclear})
    assert "unclear whether it gives the mark" in table.brief("r3/realist/retry")
    assert "The realist in round 3" in table.brief("r4/sceptic")
    assert sum("counts for nothing" in remark.text for remark in table.record.notes(Remark)) == 2
    assert (table.outcome, table.record.rounds) == ((0, "agreed"), 4)


def test_a_ruling_does_not_reopen_the_rounds_that_were_played_under_other_rules(monkeypatch):
    monkeypatch.setattr(rounds, "_MAX_CHALLENGES", 0)
    table = panel({"r2/moderator*": THIN})
    monkeypatch.undo()
    assert table.rule("No new servers.").outcome == (0, "agreed")
    assert (keys(table, "*/challenge"), table.record.rounds) == ([], 4)
