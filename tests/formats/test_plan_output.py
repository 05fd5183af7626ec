"""`plan --output`, and what only a real repository shows of a plan's review."""

import pytest

from tests.support.formats import PLAN, command
from tests.support.world import BLOCKER, DISAGREE


@pytest.mark.parametrize("path", ["notes.txt", "missing/plan.md", ".", ".git/plan.md", "-"])
def test_a_path_that_will_not_do_is_refused_before_any_call(world, path):
    assert world.run(*command(world, "plan"), "--output", path).code == 2
    assert (world.calls, world.git("status", "--porcelain")) == ([], "")


def test_it_is_saved_after_a_resume_and_never_over_the_users_edits(world):
    saved = world.repo / "notes.txt"
    run = world.run(*command(world, "plan"), "--dry-run", "-o", "notes.txt", "--overwrite", "--max-calls", "1")
    assert (run.code, saved.read_text()) == (4, "one\ntwo\nthree\n")
    assert "saved in notes.txt" in world.run("resume", "--max-calls", "99").err
    assert saved.read_text() == PLAN
    saved.write_text("Mine")
    assert "was not saved" in world.run("rule", "-m", "Shorter.").err
    assert saved.read_text() == "Mine"


def test_apply_lands_nothing_while_a_blocker_stands(world):
    script = {"review1/r1/reviewer1": BLOCKER + DISAGREE, "review1/r2/author": "O1: concede"}
    run = world.run(*command(world, "plan", script), "--json")
    assert (run.code, run.states) == (3, {"O1": "conceded"}), run.err
    assert world.run("apply").refused("O1")
    assert world.run("rule", "--dismiss", "O1").code == 0
    assert world.run("apply").code == 0
    assert "Part of the plan: Guard mean()." in world.git("log", "-1", "--format=%b")
