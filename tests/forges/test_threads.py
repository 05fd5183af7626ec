"""The life of a line comment across pushes. The rules are the same on every forge."""

import re

import pytest

from git_debate.forges.base import FileDiff, Note
from git_debate.forges.markers import Ending, LineMarker, read_line_marker
from git_debate.forges.suggestions import replaced_lines
from git_debate.forges.threads import Threads
from tests.support.world import AGREE, BLOCKER, BUGGY, DISAGREE, FIXED, MINOR, REVISED

CONCEDED = {"reviewer": BLOCKER + DISAGREE, "author": "O1: concede"}
RESOLVED = {"reviewer": "O1: resolved — it is guarded\n\n" + AGREE}
UPHELD = {"reviewer": "O1: upheld — it still divides\n\n" + DISAGREE, "author": "O1: concede"}


@pytest.fixture
def post(world, github):
    """Pushes, reviews and comments. Gives each thread's ending, and whether it is resolved."""

    world.git("remote", "add", "origin", github.clone_url)

    def post(steps=None, *flags, target=None):
        github.push()
        if steps is not None:
            world.debate(steps, *(flags or ["--quick"]), target=target or f"{world.base}..HEAD", cache=True)
        assert world.run("comment", env=github.env()).code == 0
        return [(read_line_marker(each.body).ended, each.resolved) for each in github.read_line_comments()]

    return post


def test_a_thread_is_resolved_by_a_fix_and_opened_when_the_fault_comes_back(world, github, post):
    assert post(CONCEDED) == [(None, False)]
    fix = world.commit({"stats.py": FIXED})
    assert post(RESOLVED) == [("fixed", True)]
    assert github.inline[0]["body"].split("\n")[1] == f"**Fixed** as of `{fix[:12]}`."
    world.commit({"stats.py": BUGGY})
    assert post(UPHELD) == [(None, False)]
    assert "Fixed" not in github.inline[0]["body"]
    assert [state for _, state in github.statuses] == ["failure", "success", "failure"]


def test_a_fault_that_is_taken_out_is_fixed_only_once_the_whole_is_judged(world, post):
    post(CONCEDED)
    world.git("revert", "--no-edit", "HEAD")
    world.commit({"other.txt": "new\n"})
    world.commit({"notes.txt": "more\n"})
    assert post({"reviewer": AGREE}, target="HEAD") == [(None, False)]
    assert post({"reviewer": "no verdict"}, "--quick", "--no-cache") == [(None, False)]
    assert post({"reviewer": AGREE}) == [("fixed", True)]


def test_a_blocker_whose_line_changes_keeps_its_thread_even_from_the_release(world, github, post):
    post(CONCEDED)
    github.inline[0]["body"] = re.sub(r" faults=\w+", "", github.inline[0]["body"])
    world.commit({"stats.py": "import math\n\n\n" + BUGGY.replace("sum", "math.fsum")})
    assert post(UPHELD) == [(None, False)]
    assert read_line_marker(github.inline[0]["body"]).faults


def test_advice_outlasts_a_debate_of_what_is_new_and_ends_with_its_line(world, post):
    world.commit({"stats.py": "def mean(xs, scale):\n    return sum(xs) * scale\n"})
    assert post({"reviewer": MINOR + AGREE}) == [(None, False)]
    world.commit({"notes.txt": "more\n"})
    assert post({"reviewer": AGREE}) == [(None, False)]
    world.commit({"stats.py": "def mean(values, scale):\n    return sum(values) * scale\n"})
    assert post({"reviewer": AGREE}) == [("outdated", True)]


def test_a_suggestion_that_is_taken_can_no_longer_be_committed(world, github, post):
    assert post(REVISED, "--rounds", "2") == [(None, False)] * 2
    world.run("apply")
    assert post() == [("fixed", True), ("outdated", True)]
    assert "empty list. (major)\n" in github.inline[0]["body"]
    assert "```suggestion" not in github.inline[1]["body"]


def test_what_a_person_does_to_a_thread_is_left_so(world, github, post):
    post(CONCEDED)
    github.resolved.add(github.inline[0]["id"])
    assert post() == [(None, True)]
    world.run("rule", "--dismiss", "O1")
    assert post() == [("dismissed", True)]
    world.run("rule", "--uphold", "O1")
    assert post() == [(None, True)]
    github.resolved.clear()
    world.run("rule", "--dismiss", "O1")
    assert post() == [("dismissed", True)]
    github.resolved.clear()
    assert post() == [("dismissed", False)]


def test_a_token_that_may_not_resolve_marks_and_a_clone_without_the_memory_ends_nothing(world, github, post):
    github.may_resolve = False
    github.say_on_line("maintainer", "<!-- git-debate objection 0:1 faults=unknown -->\nIt fails.", "stats.py", 1)
    post({"reviewer": BLOCKER + DISAGREE, "author": "O1: rebut"}, "--quick")
    assert post({"reviewer": "O1: withdrawn — no caller\n\n" + AGREE}, "--quick", "--no-cache") == [
        (None, False),
        ("withdrawn", False),
    ]


class Remembered:
    is_clear = False

    def __init__(self, **endings):
        self.ending = endings.get

    def key_of(self, fingerprint):
        return None

    def stands(self, key):
        return not self.ending(key)


def edits(marker, memory, patch="@@ -0,0 +1,2 @@\n+a\n+b", text="Text"):
    note = Note("1", "me", f"{marker}\n{text}", resolved=marker.resolved)
    return Threads([note], memory, [FileDiff("f", "f", patch)], "0" * 40).plan([])[1]


def test_a_suggestion_lasts_while_its_lines_and_one_of_its_faults_do():
    marker = LineMarker("suggestion", "d", ("x", "y"), replaced_lines(["a", "b"]))
    assert not edits(marker, Remembered(x=Ending.FIXED))
    assert not edits(marker, Remembered(), patch="")
    assert edits(marker, Remembered(x=Ending.FIXED, y=Ending.DISMISSED))
    assert edits(marker, Remembered(), patch="@@ -0,0 +1,2 @@\n+a\n+B")


def test_a_fault_that_another_debate_finds_back_opens_its_thread_with_its_own_words():
    marker = LineMarker("objection", "d:1", ("x",), ended=Ending.FIXED, resolved=True)
    (edit,) = edits(marker, Remembered(), text="**Fixed** as of `0`.\n\nText\n\nMore")
    assert (edit.body, edit.resolve) == ("<!-- git-debate objection d:1 faults=x -->\nText\n\nMore", False)
