import pytest

from git_debate.core.notes import Attendance, Clarified
from git_debate.core.topic import SeatSpec
from git_debate.formats.panel.perspectives import cast, perspective_named
from git_debate.formats.panel.replies import read_turn
from git_debate.reports.documents import topic_document, verdict_document
from git_debate.reports.json_result import result
from tests.support.formats import CONVERGED, keys, panel
from tests.support.table import FAIL

SPEAKERS = ("moderator", "sceptic", "implementer", "realist")
QUESTION = "QUESTION: How many users?\nOPTION: Ten\nOPTION: A million\nDEFAULT: Ten\n"


def test_round_one_is_blind_and_later_each_sees_everything():
    table = panel()
    assert table.outcome == (0, "agreed")
    assert not any("<r" in table.brief(f"r1/{name}") or table.asks[f"r1/{name}"].sees.transcript for name in SPEAKERS)
    assert keys(table, "r2/*") == [f"r2/{name}" for name in SPEAKERS]
    earlier = table.keys[: table.keys.index("r2/realist")]
    assert all(f"<{key}>" in table.brief("r2/realist") for key in earlier)
    assert "risk and the big picture" in table.brief("r1/moderator")
    assert "first-principles sceptic" in table.brief("r1/sceptic")
    assert not any(ask.may_edit for ask in table.asks.values())
    assert table.keys[-1] == "r3/moderator/closing"


def test_the_mark_does_not_count_in_round_one():
    table = panel({"r1/*": CONVERGED, "r[2-8]/sceptic*": FAIL})
    assert table.record.notes(Attendance)[0].converged == ()
    assert table.outcome == (3, "round-cap")


@pytest.mark.parametrize("holdout", ["moderator", "realist"])
def test_one_who_denies_it_keeps_it_open_until_the_cap(holdout):
    table = panel({f"r?/{holdout}": "I have not [CONVERGED]"})
    assert (table.outcome, table.record.rounds) == ((3, "round-cap"), 8)
    assert "has not converged" in table.brief("r8/moderator/closing")
    assert "## Where they are stuck\n\n```text\nIts size." in verdict_document(table.record)


def test_only_the_latest_turn_counts():
    assert panel({"r3/sceptic": "No.", "r4/realist": "I take it back."}).record.rounds == 5


@pytest.mark.parametrize(
    ("text", "converged"),
    [
        ("**[CONVERGED]**", True),
        ("I have no objection left. [CONVERGED]", True),
        ("POSITION: Do not shard\n[CONVERGED]", True),
        ("I agree with the realist — [CONVERGED].", True),
        ("Long. " * 400 + "[CONVERGED]", True),
        ("We are not [CONVERGED]", False),
        ("I can't say [CONVERGED].", False),
        ("It is too early for [CONVERGED]", False),
        ("Only if it is bounded: [CONVERGED]", False),
        ("I am not\n[CONVERGED]", False),
        ("[CONVERGED] is what I will not say.", False),
        ("[CONVERGED]\nBut wait, it leaks.", False),
        ("> [CONVERGED]", False),
        ("```\n[CONVERGED]\n```", False),
    ],
)
def test_the_mark(text, converged):
    assert read_turn(text).converged is converged


def test_early_agreement_must_survive_a_challenge():
    table = panel({"r2/*/challenge": "It leaks.", "r2/*": CONVERGED, "r3/realist": "So it does."})
    assert keys(table, "*/challenge") == ["r2/sceptic/challenge"]
    assert "It leaks." in table.brief("r3/moderator")
    assert (table.outcome, table.record.rounds) == ((0, "agreed"), 4)


def test_a_mark_from_before_the_challenge_does_not_count():
    assert panel({"r2/*": CONVERGED, "r[3-8]/realist*": FAIL}).outcome == (3, "round-cap")


def test_thin_agreement_is_challenged_too():
    table = panel({"r3/moderator": "[THIN]\n[CONVERGED]", "r3/sceptic/challenge*": FAIL})
    assert keys(table, "*/challenge") == ["r3/sceptic/challenge", "r3/moderator/challenge"]
    assert table.record.rounds == 4


def test_exact_rounds():
    table = panel(exact=True, rounds=5)
    assert (table.outcome, table.record.rounds) == ((0, "agreed"), 5)
    assert panel({"r5/realist": "No."}, exact=True, rounds=5).outcome == (3, "round-cap")
    assert panel({"r2/*": CONVERGED}, exact=True, rounds=2).outcome == (3, "round-cap")


def test_a_voice_drops_out_and_returns():
    table = panel({"r1/realist": FAIL, "r2/sceptic*": FAIL})
    assert keys(table, "r2/sceptic*") == ["r2/sceptic", "r2/sceptic/retry"]
    assert [(a.spoke == SPEAKERS, a.missed, a.joined) for a in table.record.notes(Attendance)] == [
        (True, (), ()), (False, ("sceptic",), ()), (True, (), ()),
    ]  # fmt: skip
    assert "The sceptic in round 2" not in table.brief("r3/realist")
    assert table.outcome == (0, "agreed")


def test_a_new_voice_joins_only_if_fewer_than_two_remain():
    table = panel({"r2/sceptic*": FAIL, "r2/realist*": FAIL})
    second, third = table.record.notes(Attendance)[1:]
    assert (second.spoke, second.joined) == (("moderator", "implementer", "analyst"), ("analyst",))
    assert third.spoke == (*SPEAKERS, "analyst")


def test_one_who_joins_in_round_one_is_blind_too():
    assert "<r1" not in panel({"r1/sceptic*": FAIL, "r1/realist*": FAIL}).brief("r1/analyst")


def test_a_voice_that_never_speaks_is_named():
    table = panel({"r?/realist*": FAIL})
    assert table.outcome == (0, "agreed")
    assert "## Never spoke, and so had no say\n\n- realist" in verdict_document(table.record)


@pytest.mark.parametrize("who", ["r2/moderator*", "r2/[!m]*"])
def test_without_its_moderator_or_two_voices_it_stops_and_resumes(who):
    table = panel(script := {who: FAIL})
    assert table.outcome == (4, "seat-failed")
    script.clear()
    assert table.run().outcome == (0, "agreed")


def test_the_interview():
    script = {"r0/moderator/interview": QUESTION * 5, "r[23]/moderator": QUESTION * 2}
    table = panel(script, interview=True, answers=["A million", "", "", "", "Nine"])
    assert all(f"<r0/{name}/needs>" in table.brief("r0/moderator/interview") for name in SPEAKERS[1:])
    assert [len(queries) for queries in table.inquiries] == [4, 1]
    assert table.inquiries[0][0].options == ("Ten", "A million")
    assert "The user answered: A million" in table.brief("r1/realist")
    assert "The user answered: Nine" in table.brief("r2/sceptic")
    topic = topic_document(table.record.topic, table.record.notes(Clarified))
    assert "- How many users? Answered: A million\n- How many users? Assumed: Ten" in topic


def test_without_an_interview_assumptions_stand_in():
    table = panel({"r1/moderator": "ASSUMPTION: One server.", "r2/moderator": QUESTION})
    assert not table.inquiries
    assert table.record.notes(Clarified) == [Clarified("", "One server.", True)]
    assert "One server." not in table.brief("r1/realist")


def test_the_verdict_traces_each_voice():
    table = panel({"r[12]/sceptic": "Hm.\nPOSITION: Do nothing."})
    assert result(table.record)["panel"]["voices"]["sceptic"] == [
        {"round": 1, "position": "Do nothing.", "converged": False},
        {"round": 3, "position": "Use a queue.", "converged": True},
    ]
    assert "- Opened: Do nothing.\n- Ended in round 3, agreeing: Use a" in verdict_document(table.record)


def test_a_ruling_reopens_it():
    table = panel().rule("No new servers.")
    assert (table.outcome, table.record.rounds) == ((0, "agreed"), 4)
    assert "No new servers." in table.brief("r4/sceptic")


def test_roles_go_to_the_seats_that_suit_them():
    claude, codex, grok = (SeatSpec(name, name) for name in ("claude", "codex", "grok"))
    members = cast([(codex, None), (codex, None), (grok, None), (claude, "hawk"), (claude, "hawk")], claude)
    assert [member.name for member in members] == [
        "implementer",
        "realist",
        "sceptic",
        "hawk",
        "hawk2",
        "analyst",
        "advocate",
    ]
    assert [perspective_named(word) for word in ("Skeptic", "user-advocate", "boss")] == ["sceptic", "advocate", None]


@pytest.mark.parametrize(
    "text", ["I reject [CONVERGED]", "I have not converged. [CONVERGED]", "So I will not end with\n[CONVERGED]"]
)
def test_more_denials(text):
    assert not read_turn(text).converged


def test_a_consensus_names_who_was_not_heard():
    assert panel({"r?/realist*": FAIL}).record.outcome.detail.endswith("Not heard in the last round: realist.")
