"""How advice, lowered and meant objections, and the faults of a fix appear in each report."""

import html
import json
import re
import sys

import pytest

from git_debate.core.topic import Severity
from git_debate.core.values import Claim
from git_debate.forges.annotations import annotations
from git_debate.forges.base import FileDiff
from git_debate.forges.body import verdict
from git_debate.forges.inline import remarks
from git_debate.reports import points
from git_debate.reports.documents import verdict_document
from git_debate.reports.html import Patches, page
from git_debate.reports.sarif import sarif
from tests.support.table import SEAT, Table
from tests.support.world import AGREE, BLOCKER, DISAGREE, World

WHO = "Who: every shop on a day without orders."
MEANT = "Simplify mean, which no longer rounds"
TRUNCATES = "def mean(xs):\n    return sum(xs) // len(xs) if xs else 0\n"
TRIFLES = ["the name misleads", "no docstring", "a stale comment", "tabs are mixed in", "an unused import"]


def proof(code, expected):
    return f"```proof\n# expect: {expected}\n{sys.executable} -Sc 'from stats import mean; {code}'\n```\n\n"


@pytest.fixture(scope="module")
def argued(tmp_path_factory):
    """O1 blocks, O2 is meant, O3 is lowered, O4 to O9 are minor, O10 is the author's, and O11 comes with its fix."""
    world = World(tmp_path_factory.mktemp("argued")).with_bug()
    world.git("checkout", "-q", "-b", "feature")
    world.git("branch", "-f", "main", world.base)
    world.git("commit", "-q", "--amend", "-m", MEANT)
    first = [
        f"{BLOCKER.strip()}\n{WHO}\n{proof('mean([])', 'ZeroDivisionError')}",
        "[major] stats.py:1 — results have more digits now\n\n",
        "[major] notes.txt:1 — a generator is refused\n\n",
        *(f"[minor] notes.txt:2 — {title}\n\n" for title in TRIFLES),
        f"[minor] notes.txt:3 — None gives a puzzling error\n{proof('mean(None)', 'not iterable')}",
    ]
    answers = (
        f'O1: rebut — stats.py:1 is never called so\nO2: intended — "{MEANT}"\nO3: contest — nobody passes one\n\n'
        "[minor] stats.py:1 — Decimal loses its context"
    )
    truncated = proof("assert mean([1, 2]) > 1", "AssertionError")
    steps = {
        "r1/reviewer": "".join(first) + DISAGREE,
        "r2/author": answers,
        "r2/reviewer": f"O1: upheld — it is\nO2: withdrawn\nO3: lowered — no caller has a generator\n{DISAGREE}",
        "r3/author": {"say": "O1: revise — guarded", "write": {"stats.py": TRUNCATES}},
        "r3/reviewer": f"O1: resolved\n{AGREE}",
        "r3/fix": f"[critical] stats.py:2 — the average is truncated\n{truncated}{DISAGREE}",
        "r4/author": "O11: concede — I see no other way",
    }
    world.printed = world.run("review", "HEAD", *world.seats(steps), "--quick", "--proofs", "unsandboxed")
    assert world.printed.code == 1, world.printed.out
    return world


def in_order(text, *pieces):
    return re.search(".*".join(map(re.escape, pieces)), text, re.DOTALL)


def test_json(argued):
    result = argued.run("show", "--format", "json").json
    found = {objection["id"]: objection for objection in result["objections"]}
    assert result["reason"] == "no-sound-fix"
    assert (found["O1"]["who"], found["O1"]["intended"]) == (WHO.removeprefix("Who: "), None)
    assert (found["O2"]["intended"], found["O2"]["intended_in"]) == (MEANT, f"commit {result['head'][:7]}")
    assert [found["O3"][key] for key in ("state", "raised_as", "lowered")] == [
        "open",
        "major",
        "no caller has a generator",
    ]
    assert [(found[id_]["found_by"], found[id_]["only_in_a_revision"]) for id_ in ("O1", "O10", "O11")] == [
        (None, False),
        ("author", False),
        ("fix-review", True),
    ]
    assert [(each["review"], each["faults"]) for each in result["revisions"]] == [("blocked", ["O11"])]
    assert [move["key"] for move in result["moves"] if move["reviews_a_fix"]] == ["r3/fix"]


@pytest.mark.parametrize("report", ["terminal", "verdict", "html", "comment"])
def test_each_report_sets_the_groups_apart(argued, report):
    text = {
        "terminal": lambda: argued.printed.out,
        "verdict": lambda: argued.read("verdict.md"),
        "html": lambda: html.unescape(argued.run("show", "--format", "html").out),
        "comment": lambda: argued.run("comment", "--dry-run").out,
    }[report]()
    assert in_order(
        text, "divides by zero", WHO, "ZeroDivisionError",
        points.OF_FIXES, "the average is truncated", "only in a fix", "AssertionError",
        points.MEANT, "more digits", f'"{MEANT}" (in commit ',
        points.ADVICE, "None gives a puzzling error", "not iterable", "lowered from major", "no caller has a generator",
        "all the commits of this turn are held back by O11",
    ), text  # fmt: skip
    assert ("reported by the author" in text) is (report != "terminal")


def test_the_terminal_shows_little_advice_and_show_all_of_it(argued):
    assert len(re.findall(r"minor +advice", argued.printed.out)) == 5
    assert "and 3 more minor points, which `git debate show` lists" in argued.printed.out
    assert "and 1 more minor point\n" in argued.printed.err
    assert len(re.findall(r"minor +advice", argued.run("show").out)) == 8


def test_a_reader_is_named_for_what_it_is(argued):
    assert "Round 3 · review of the fix" in argued.printed.err
    assert "## Round 3 — review of the fix" in argued.read("transcript.md")
    assert "Round 3: review of the fix" in argued.run("comment", "--dry-run").out


def test_status_says_who_is_hurt(argued):
    assert WHO in argued.run("status").out


def test_sarif_has_only_the_faults_of_the_users_code(argued):
    results = argued.run("show", "--format", "sarif").json["runs"][0]["results"]
    messages = {result["properties"]["objection"]: result["message"]["text"] for result in results}
    assert not {"O2", "O11"} & set(messages)
    assert WHO in messages["O1"]
    assert "no caller has a generator" in messages["O3"]
    assert "Reported by the author" in messages["O10"]


@pytest.mark.parametrize("severity", ["major", "minor"])
def test_what_the_review_of_a_fix_finds_marks_no_line_of_the_change(severity):
    script = {
        "r1/reviewer": BLOCKER + DISAGREE,
        "r2/author": ("O1: revise — guarded", "tree1"),
        "r2/reviewer": "O1: resolved\n" + AGREE,
        "r2/fix": f"[{severity}] stats.py:9 — the guard hides None\n\n{DISAGREE if severity == 'major' else AGREE}",
    }
    record = Table(script, rounds=2).record
    patches = Patches({"stats.py": "@@ -0,0 +1,20 @@\n" + "+return sum(xs) / len(xs)\n" * 20})
    diffs = [FileDiff("stats.py", "stats.py", patches.change["stats.py"])]
    drafts = remarks(record, patches, diffs, lambda _: "suggestion")
    marks = [list(annotations(record, patches.change)), [draft.body for draft in drafts]]
    for marked in map(json.dumps, [*marks, sarif(record, patches.change)]):
        assert "divides by zero" in marked
        assert "hides None" not in marked
    assert in_order(verdict_document(record), "hides None", "raised against a fix)")


def test_a_merged_duplicate_is_no_upheld_that_nobody_wrote():
    script = {"reviewer": BLOCKER + DISAGREE, "author": "O1: concede — true"}
    record = Table(script, reviewers=(SEAT, SEAT, SEAT)).record
    for text in (verdict_document(record), page(record, Patches()), verdict(record, Patches())):
        assert in_order(text, "lso raised by reviewer 2", "lso raised by reviewer 3")
        assert "upheld" not in text


def test_advice_is_never_put_to_the_referee():
    script = {"r1/reviewer": f"{BLOCKER}[minor] stats.py:9 — a name\n\n{DISAGREE}", "author": "O1: rebut — no"}
    text = verdict_document(Table({**script, "reviewer": "O1: upheld — yes\n" + DISAGREE}).record)
    assert in_order(text, "Does O1 hold?", points.ADVICE, "**O2**")
    assert "Does O2 hold?" not in text


@pytest.mark.parametrize(
    "text",
    [
        "> x = 1\nWho: shops with\nno orders.\n\nMore.",
        "- **Who:** shops with no orders.\n- How: so",
        "**Who**: shops with no orders.\n```proof\nfalse\n```",
        "who: shops with no orders.\nScenario: a holiday",
    ],
)
def test_the_line_that_says_who_is_hurt(text):
    assert points.who(Claim(Severity.MAJOR, "title", text=text)) == "shops with no orders."
