"""A dismissal covers the same fault, in any words and wherever its code moves, and no other."""

import pytest
from msgspec.structs import replace

from git_debate.core.dismissals import covers
from git_debate.core.values import Claim, Dismissal
from tests.support.gate import amend
from tests.support.world import BLOCKER, BUGGY, DISAGREE

DISMISSAL = Dismissal("a.py", "mean() fails on an empty list", "return x", function="mean")


def claim(title, **fields):
    return replace(Claim("major", title, "a.py", 9, source="return x", function="mean"), **fields)


def proof(call, expect="ZeroDivisionError", check="assert {} == 0"):
    return f'# expect: {expect}\npython -c "from stats import *; {check.format(call)}"'


@pytest.mark.parametrize(
    ("title", "same"),
    [
        ("mean() fails on an empty list", True),
        ("an empty list crashes mean", True),
        ("mean() fails on a generator", False),
        ("mean() fails on a list of strings", False),
        ("mean() is slow on an empty list", False),
        ("median() fails on an empty list", False),
        ("mean() fails", False),
    ],
)
def test_by_its_words_on_its_line_in_its_function(title, same):
    assert covers(DISMISSAL, claim(title)) == same
    for elsewhere in ({"source": "return y"}, {"function": "median"}, {"path": "b.py"}):
        assert not covers(DISMISSAL, claim(title, **elsewhere))


def test_other_words_count_if_each_objection_says_what_the_others_title_does():
    dismissal = replace(DISMISSAL, text="A day without orders gives an empty list, so it divides by zero.")
    assert covers(dismissal, claim("division by zero on a day without orders", text="The list is empty then."))
    assert not covers(dismissal, claim("division by zero on a day without orders", text="The weights cancel."))


@pytest.mark.parametrize(
    ("title", "script", "same"),
    [
        ("Averaging nothing now raises", proof("mean([])"), True),
        ("Averaging nothing now raises", proof("mean( [] )", "division by zero", "print({})"), True),
        ("Averaging a set now raises", proof("mean({1})"), False),
        ("Averaging nothing gives None", proof("mean([])", "AssertionError"), False),
        (DISMISSAL.title, proof("mean([])", "TypeError"), False),
        (DISMISSAL.title, proof("mean(list())"), True),
    ],
)
def test_by_its_proof(title, script, same):
    assert covers(replace(DISMISSAL, proof=proof("mean([])")), claim(title, proof=script)) == same


def test_a_variable_says_nothing_of_the_input():
    one, other = (proof("mean(xs)", check=f"xs = {value}; {{}}") for value in ("[]", "Weights(0)"))
    assert not covers(replace(DISMISSAL, proof=one), claim("zero weights raise", proof=other))


MEDIAN = BUGGY.replace("mean", "median")
PLAIN = BLOCKER.replace("mean() divides", "it divides")


@pytest.mark.parametrize(
    ("files", "objection", "state"),
    [
        ({"stats.py": "import os\n\n\n" + BUGGY}, BLOCKER.replace(":2", ":5"), "dismissed"),
        ({"stats.py": None, "lib/averages.py": BUGGY}, BLOCKER.replace("stats.py", "lib/averages.py"), "dismissed"),
        (
            {"stats.py": "X = 1\n", "util.py": "Y = 1\n" + BUGGY},
            BLOCKER.replace("stats.py:2", "util.py:3"),
            "dismissed",
        ),
        ({"stats.py": BUGGY.replace("mean", "average")}, BLOCKER.replace("mean", "average"), "dismissed"),
        ({"stats.py": BUGGY + MEDIAN}, BLOCKER.replace(":2", ":4"), "open"),
        ({"stats.py": BUGGY, "other.py": BUGGY}, BLOCKER.replace("stats.py", "other.py"), "open"),
        ({"stats.py": MEDIAN.replace(":\n", ":\n    xs.sort()\n")}, BLOCKER.replace(":2", ":3"), "open"),
    ],
    ids=["line", "file", "into another file", "name", "a second function", "a copy", "another function in its place"],
)
def test_it_follows_its_code_and_nothing_else(world, files, objection, state):
    world.debate({"reviewer": BLOCKER + DISAGREE}, "--quick", "--rounds", "1")
    assert world.run("rule", "--dismiss", "O1").code == 0
    amend(world, files)
    result = world.debate({"reviewer": objection + DISAGREE}, "--quick", "--rounds", "1")
    assert (result.states, result.code == 0) == ({"O1": state}, state == "dismissed")


def test_it_does_not_pass_to_a_twin_when_its_own_function_goes(world):
    amend(world, {"stats.py": BUGGY + MEDIAN})
    world.debate({"reviewer": PLAIN + DISAGREE}, "--quick", "--rounds", "1")
    world.run("rule", "--dismiss", "O1")
    amend(world, {"stats.py": MEDIAN})
    assert world.debate({"reviewer": PLAIN + DISAGREE}, "--quick", "--rounds", "1").states == {"O1": "open"}
