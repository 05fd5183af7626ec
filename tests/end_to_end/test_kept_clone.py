"""A clone that an earlier release has used goes on under this one: its memory, dismissals, trust and hook."""

import pytest

from tests.support.gate import amend, push
from tests.support.kept import seat_on_path
from tests.support.kept_clone import CLONES, objection, restore
from tests.support.world import AGREE, DISAGREE, FIXED


@pytest.fixture(params=CLONES)
def world(empty, request):
    restore(empty, request.param)
    says(empty, AGREE)
    return empty


def says(world, reviewer):
    steps = {"r1/reviewer": reviewer, "r2/reviewer": reviewer, "r2/author": "O1: concede"}
    seat_on_path(world, "review", steps)


def test_every_verdict_holds_without_a_call(world):
    codes = {branch: push(world, "origin", branch).code for branch in ("passed", "blocked", "fixed", "dismissed")}
    assert (codes, world.calls) == ({"passed": 0, "blocked": 1, "fixed": 0, "dismissed": 0}, [])


def test_a_blocker_now_survives_an_amend_and_is_listed_once(world):
    world.git("switch", "-q", "blocked")
    amend(world, {"notes.txt": "two\n"})
    assert [blocker["path"] for blocker in world.run("status", "--json").json["blockers"]] == ["blocked.py"]
    assert push(world, "origin", "blocked").code == 1
    amend(world, {"blocked.py": FIXED})
    says(world, "O1: resolved\n" + AGREE)  # Its proof only reads the source, so the reviewer judges the fix.
    assert push(world, "origin", "blocked").code == 0


def test_a_fix_does_not_pass_the_commit_before_it(world):
    assert push(world, "origin", "fixed~1:refs/heads/early").code == 1


def test_a_dismissal_still_covers_its_fault(world):
    says(world, objection("dismissed.py") + DISAGREE)
    result = world.run("review", "dismissed", "--no-cache", "--json")
    assert (result.code, result.states) == (0, {"O1": "dismissed"})


@pytest.mark.parametrize("how", [["resume", "change-paused"], ["review", "paused"]])
def test_a_review_paused_with_a_revision_goes_on_in_its_folder(world, how):
    says(world, "O1: resolved\n" + AGREE)
    result = world.run(*how, "--max-calls", "9", "--json")
    owed = ["r2/fix", "r2/reviewer"]  # No finished call is made again, but the stored revision is read like any other.
    assert (result.code, result.json["id"][11:], world.keys) == (1, "change-paused", owed)
    assert (result.json["objections"][0]["proof"], result.json["revisions"][0]["accepted"]) == ("regression", True)
    assert world.run("apply", "change-paused").code == 0
    assert (push(world, "origin", "paused").code, world.keys) == (0, owed)


def test_a_paused_review_goes_on_under_todays_rules(world):
    says(world, "O1: withdrawn\nO2: resolved\n" + AGREE)
    assert world.run("resume", "sidestepped", "--max-calls", "9").code == 1


def test_its_hook_stops_a_mirror_push_of_its_refs_and_their_revisions_still_apply(world):
    assert "refs/debate/" in push(world, "--mirror", "origin").err
    assert "refs/debate/" not in world.git("ls-remote", "origin") + world.git("for-each-ref")
    world.git("gc", "-q", "--prune=now")
    says(world, "O1: resolved\n" + AGREE)
    assert world.run("resume", "change-paused", "--max-calls", "9").code == 1
    assert world.run("apply", "change-paused").code == 0
    assert world.git("show", "paused:paused.py") + "\n" == FIXED
