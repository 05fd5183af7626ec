"""What seats are told after the first round."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from msgspec import structs

from git_debate.core.events import Tried
from git_debate.core.replay import Ask, BriefContext
from git_debate.core.topic import Preset, Role, Rule, Severity
from git_debate.core.values import Argument, Claim, Disposition, Finder, Fix, Objection, Proof, Response, Result
from git_debate.reports.briefs import Material, background, brief
from tests.support.table import FILES, TOPIC
from tests.support.world import AGREE, BLOCKER, BUGGY, DISAGREE, FIXED, MINOR, REVISED

SCRIPT = "# expect: ZeroDivisionError\nrun THE-SCRIPT\n"
CLAIM = Claim(
    Severity.MAJOR, "it divides by zero", "stats.py", 2, text=f"THE-CASE\n```proof\n{SCRIPT}```", proof=SCRIPT
)
OBJECTION = Objection("O1", CLAIM, 1, "tree0", owners=("reviewer",), proofs=(Proof(SCRIPT, Result.REGRESSION),))
FAILURE = Tried("a", SCRIPT, "head", 1, "THE-TRACEBACK\n" * 30 + "ZeroDivisionError: division by zero\n")
LONG = structs.replace(TOPIC, goal="A goal. " * 100 + "THE-END", rules=(Rule("AGENTS.md", "THE-RULE. " * 100),))
NOTES = Material(FILES, "THE-DIFF", hunks="THE-HUNK", background_file=Path("/notes/background.md"))


def turn(role, *objections, commit="head", **sees):
    prompt = "author-answer" if role is Role.AUTHOR else "reviewer-later"
    context = BriefContext(objections, **{"runs": (FAILURE,), **sees})
    return Ask(f"r2/{role}", role, 2, prompt, commit, context, may_edit=role is Role.AUTHOR, whole_change=False)


def answered(word, role=Role.AUTHOR, **fields):
    return structs.replace(OBJECTION, arguments=(Argument(role, 2, Response("O1", word, "THE-ANSWER", **fields)),))


def test_a_seat_with_tools_gets_the_dispute_once_and_a_file_with_the_rest():
    minor = Objection("O2", Claim(Severity.MINOR, "THE-NIT", "stats.py", 1), 1, "tree0", owners=("reviewer",))
    move = f"[major] stats.py:2 — {CLAIM.title}\n{CLAIM.text}\n\n[minor] stats.py:1 — THE-NIT\n\nTHE-REMARK\n{DISAGREE}"
    ask = turn(Role.AUTHOR, OBJECTION, minor, opponent=move)
    text = brief(LONG, ask, NOTES)
    once = ["THE-HUNK", "THE-CASE", "THE-SCRIPT", "THE-REMARK", "ZeroDivisionError: division", "/notes/background.md"]
    assert [text.count(words) for words in once] == [1] * len(once)
    assert not [words for words in ("THE-DIFF", "THE-END", "THE-RULE", "THE-TRACEBACK", "THE-NIT") if words in text]
    assert all(words in background(LONG, ask, NOTES) for words in ("THE-END", "THE-RULE", "- stats.py"))


def test_a_seat_without_tools_is_pointed_to_no_file():
    text = brief(LONG, turn(Role.AUTHOR, OBJECTION), structs.replace(NOTES, context="THE-FILES"))
    assert all(words in text for words in ("THE-DIFF", "THE-END", "THE-RULE", "THE-FILES", "<<<<<<< SEARCH"))
    assert "background.md" not in text


def test_the_author_is_told_how_to_argue_and_how_to_name_its_commit():
    text = brief(structs.replace(TOPIC, subjects=("stats: add mean",)), turn(Role.AUTHOR, OBJECTION), NOTES)
    assert all(f"O<n>: {word} — " in text for word in ("revise", "contest", "intended", "rebut", "concede"))
    assert all(words in text for words in ("Subject: ...", "stats: add mean", "`[major] path:line — title`"))


@pytest.mark.parametrize(
    ("place", "said"), [("commit 1234567", "`Raise on it` in commit 1234567"), ("", "not find such")]
)
def test_the_reviewer_is_told_whether_the_quote_was_found(place, said):
    objection = answered(Disposition.INTENDED, quote="Raise on it", quoted_from=place)
    text = brief(TOPIC, turn(Role.REVIEWER, objection), NOTES)
    assert all(words in text for words in (said, 'Withdraw on "intended" if', "O<n>: lowered"))
    assert "O<n>: resolved" not in text


def test_a_proof_is_repeated_to_the_reviewer_only_while_it_is_in_doubt():
    objection = answered(Disposition.REVISE)
    for code, in_doubt in ((0, False), (1, True)):
        runs = (FAILURE, Tried("b", SCRIPT, "revised", code, "ZeroDivisionError: again"))
        text = brief(TOPIC, turn(Role.REVIEWER, objection, commit="revised", runs=runs), NOTES)
        assert ("THE-SCRIPT" in text, "again\n" in text, "THE-CASE" in text) == (in_doubt, in_doubt, True)


def test_an_approved_fix_takes_a_line_until_its_proof_fails_again():
    approved = structs.replace(answered(Disposition.REVISE), fix=Fix.APPROVED)
    assert "THE-CASE" not in brief(TOPIC, turn(Role.AUTHOR, approved, commit="revised"), NOTES)
    runs = (Tried("b", SCRIPT, "revised", 1),)
    assert "THE-CASE" in brief(TOPIC, turn(Role.AUTHOR, approved, commit="revised", runs=runs), NOTES)


def test_a_merged_duplicate_is_no_answer_and_a_finder_is_named():
    objection = structs.replace(answered(Disposition.UPHELD, Role.REVIEWER, merged=True), finder=Finder.FIX_REVIEW)
    text = brief(TOPIC, turn(Role.AUTHOR, objection), NOTES)
    assert ("upheld" in text, "raised the same fault" in text, "a blind review of the fix" in text) == (
        False,
        True,
        True,
    )


def test_only_the_classic_reviewer_must_grant_the_best_point():
    ask = turn(Role.REVIEWER, answered(Disposition.CONCEDE))
    asked = ["best point" in brief(structs.replace(TOPIC, preset=preset), ask, NOTES) for preset in Preset]
    assert asked == [preset is Preset.CLASSIC for preset in Preset]


def test_an_answer_that_could_not_be_read_is_still_shown():
    ask = turn(Role.REVIEWER, OBJECTION)
    assert "THE-PROSE" in brief(TOPIC, replace(ask, sees=replace(ask.sees, opponent="THE-PROSE")), NOTES)


def test_each_fix_is_read_alone_against_the_code_before_it(world):
    world.commit({"other.py": "one = 1\n"})
    world.with_bug()
    second = "[major] other.py:1 — the count starts at the wrong number\n> one = 1\nEvery total is off.\n\n"
    compare = f"{{ git diff HEAD~1 HEAD; cat ../notes/*; }} > {world.root}/seen"
    steps = {
        "r1/reviewer": BLOCKER + MINOR + second + DISAGREE,
        "r2/author": {
            "say": "O1: revise — THE-ANSWER\nO3: rebut — see other.py:1",
            "write": {"stats.py": FIXED, "test_it.py": "THE_TEST = 1\n"},
        },
        "r2/reviewer": "O1: resolved — it is guarded\nO3: upheld — see stats.py:1\n\n" + DISAGREE,
        "r3/author": {"say": "O3: revise — other.py", "write": {"other.py": "one = 0\n"}},
        "r3/fix": {"say": AGREE, "sh": compare},
        "r3/reviewer": "O3: resolved — it is right\n\n" + AGREE,
    }
    run = world.debate(steps, "--quick")
    assert run.states == {"O1": "resolved", "O2": "open", "O3": "resolved"}, run.err
    first, later = world.brief("r2/fix"), world.brief("r3/fix")
    assert all(words in first for words in ("+THE_TEST = 1", "max(len(xs), 1)", "Simplify mean", world.head[:12]))
    assert not [words for words in ("O1", "THE-ANSWER", "transcript", "if not xs") if words in first]
    assert ("THE_TEST" in world.brief("r2/reviewer"), "tests to test_it.py" in world.brief("r2/reviewer")) == (
        False,
        True,
    )
    accepted = run.json["revisions"][0]["commit"][:12]
    assert (f"git diff {accepted} HEAD" in later, "+one = 0" in later, "max(len" in later) == (True, True, False)
    seen = (world.root / "seen").read_text()
    assert ("+one = 0" in seen, "max(len" in seen, "THE-ANSWER" in seen) == (True, False, False)


def test_a_command_without_tools_is_shown_the_whole_diff_again(world):
    world.with_bug().commit({"stats.py": BUGGY + "".join(f"LIMIT_{number} = 1\n" for number in range(50))})
    _, seat, *_ = world.seats(REVISED)
    world.configure(f"[seats.pipe]\nuse = {json.dumps(seat)}\ntools = false\n")
    run = world.run("review", "HEAD~2..HEAD", "--quick", "--json", "--author", "pipe", "--reviewer", seat)
    assert run.code == 1, run.err
    assert ("LIMIT_49" in world.brief("r2/author"), "background.md" in world.brief("r2/author")) == (True, False)
