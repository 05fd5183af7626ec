"""git debate status"""

import shutil

import pytest

from tests.support.gate import AGREES, CONCEDED, PROVED, TOKEN, amend, gated, unchecked
from tests.support.world import BUGGY, FIXED, REVISED


@pytest.fixture
def world(world):
    world.configure('proofs = "unsandboxed"\n')
    return gated(world)


def status(world):
    calls = len(world.calls)
    result = world.run("status", "--json")
    assert len(world.calls) == calls
    return result.code, result.json


def test_a_blocker_has_an_objections_fields_its_debate_and_its_present_place(world):
    debate = world.debate(PROVED, "--quick").json
    amend(world, {"stats.py": None, "averages.py": "import os\n\n\n" + BUGGY})
    code, found = status(world)
    (blocker,) = found["blockers"]
    assert blocker.keys() == {*debate["objections"][0], "debate"}
    assert (code, blocker["debate"], blocker["path"], blocker["line"]) == (1, debate["id"], "averages.py", 5)
    assert [(run["commit"], run["exit"]) for run in blocker["runs"]] == [(found["head"], 1)]


def test_it_tells_what_has_not_been_reviewed(world):
    assert status(world)[1]["unreviewed"] == ["stats.py"]
    world.debate(AGREES, "--quick")
    world.commit({"notes.txt": "more\n"})
    world.write({"stats.py": FIXED})
    code, found = status(world)
    assert (code, found["unreviewed"], found["uncommitted"], found["hook"]) == (0, ["notes.txt"], True, True)


def test_with_no_seat_named_any_review_counts(world):
    world.debate(AGREES, "--quick")
    del world.env["GIT_DEBATE_REVIEWER"]
    assert status(world)[1]["unreviewed"] == []


def test_a_fix_or_another_branch_has_no_blocker(world):
    world.debate(PROVED, "--quick")
    world.commit({"stats.py": FIXED})
    assert status(world)[0] == 0
    world.git("switch", "-qc", "other", "origin/main")
    assert status(world)[0] == 0


def test_a_branch_keeps_its_blocker_when_it_is_pushed_past_the_gate(world):
    world.git("switch", "-qc", "topic")
    world.debate(CONCEDED, "--quick")
    unchecked(world, "-u", "origin", "topic")
    assert status(world)[0] == 1


def test_without_a_remote_all_of_main_counts(world):
    world.debate(CONCEDED, "--quick")
    world.git("remote", "remove", "origin")
    world.run("hook", "uninstall")
    result = world.run("status")
    assert (result.code, "the whole history" in result.out, "hook install" in result.out) == (1, True, True)


def test_a_secret_is_a_blocker(world):
    world.commit({"key.txt": TOKEN})
    code, found = status(world)
    assert (code, [blocker["path"] for blocker in found["blockers"]], TOKEN in str(found)) == (1, ["key.txt"], False)


@pytest.mark.parametrize(
    ("steps", "verb"), [(CONCEDED, "rule"), (REVISED, "apply"), ({**CONCEDED, "author": {"exit": 1}}, "resume")]
)
def test_the_command_that_it_gives_works_even_if_the_folder_is_gone(world, steps, verb):
    world.debate(steps, "--quick")
    shutil.rmtree(world.repo / ".debate")
    words = world.run("status").out.partition("git debate ")[2].partition("\n")[0].split()
    world.seats(CONCEDED)
    assert (words[0], world.run(*words).code) == (verb, int(verb == "resume"))
    assert status(world)[0] == int(verb == "resume")


def test_a_repository_without_commits_is_told_so(empty):
    assert empty.run("status").refused("no commits yet")
