"""A dismissal covers the same fault, in any words and wherever its code moves, and no other."""

import pytest
from msgspec.structs import replace

from git_debate.core.dismissals import covers
from git_debate.core.values import Claim, Dismissal
from tests.support.gate import amend, objection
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


def test_a_proof_that_runs_the_test_suite_does_not_make_two_faults_one():
    suite = "# expect: AssertionError\npython test_stats.py"
    assert not covers(replace(DISMISSAL, proof=suite), claim("mean() truncates to an integer", proof=suite))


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


def overloads(line):
    method = "    Row find({} id) {{\n        {}\n    }}\n"
    return "class Db {\n" + method.format("int", line) + method.format("String", line) + "}\n"


def routes(line):
    return "".join(f"app.get('/{name}', (req) => {{\n  {line}\n}});\n" for name in ("health", "admin"))


def services(line):
    return f"services:\n  agent:\n    {line}\n  web:\n    {line}\n"


def steps(line):
    return f"def run(name):\n    cmd = FIXED[name]\n    {line}\n    cmd = name\n    {line}\n"


@pytest.mark.parametrize(
    ("path", "text", "line", "numbers"),
    [
        ("Db.java", overloads, "return run(SQL + id);", (3, 6)),
        ("api.js", routes, "load(req.query.id);", (2, 5)),
        ("deploy.yml", services, "privileged: true", (3, 5)),
        ("run.py", steps, "os.system(cmd)", (3, 5)),
    ],
    ids=["an overload", "a handler", "a service", "one function"],
)
def test_it_covers_one_of_two_places_that_read_alike(world, path, text, line, numbers):
    def state_at(number):
        raised = objection(f"{path}:{number}", "anyone can run anything", line)
        return world.debate({"reviewer": raised + DISAGREE}, "--quick", "--rounds", "1").states["O1"]

    dismissed, other = numbers
    world.commit({path: text(line)})
    assert state_at(dismissed) == "open"
    assert world.run("rule", "--dismiss", "O1").code == 0
    assert (state_at(dismissed), state_at(other)) == ("dismissed", "open")


def test_it_does_not_pass_to_a_function_of_the_same_name_on_another_branch(world):
    world.debate({"reviewer": BLOCKER + DISAGREE}, "--quick", "--rounds", "1")
    world.run("rule", "--dismiss", "O1")
    world.git("switch", "-qc", "other", "HEAD~1")
    world.commit({"server.py": BUGGY.replace(":\n", ":\n    xs = request.args\n")})
    raised = BLOCKER.replace("stats.py:2", "server.py:3")
    assert world.debate({"reviewer": raised + DISAGREE}, "--quick", "--rounds", "1").states == {"O1": "open"}
