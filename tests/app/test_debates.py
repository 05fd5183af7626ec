"""Which debate a command means, and which copy of it counts."""

import shutil

import pytest

from tests.app.test_taking import stopped_by_a_carrier
from tests.support.gate import AGREES, CONCEDED, gated, push
from tests.support.world import AGREE, FIXED, REVISED


def shown(world, **options):
    return world.run("show", "--json", **options).json["id"]


class TestWithAHooksReviewOfAnotherBranch:
    @pytest.fixture(autouse=True)
    def reviewed(self, world):
        gated(world)
        self.of_main = world.debate(AGREES, "--quick").json["id"]
        world.git("switch", "-qc", "topic", "HEAD~1")
        world.commit({"notes.txt": "notes\n"}, "Add notes")
        world.git("switch", "-q", "main")
        assert push(world, "origin", "topic").code == 0
        (self.of_topic,) = {folder.name for folder in world.folders} - {self.of_main}

    def test_it_is_passed_over_but_on_its_own_branch(self, world):
        assert [world.run(verb, "--json").json["id"] for verb in ("show", "resume", "next")] == [self.of_main] * 3
        assert world.run("show", self.of_topic).out.startswith("This is a review of topic, which is not the current")
        world.git("switch", "-q", "topic")
        assert (shown(world), " on topic; " in world.run("show").out) == (self.of_topic, True)

    def test_it_counts_once_the_user_has_asked_for_that_review(self, world):
        assert world.run("review", "main..topic", "--quick", "--json").json["id"] == self.of_topic
        assert shown(world) == self.of_topic

    def test_it_is_found_from_the_work_tree_that_has_its_branch(self, world):
        world.git("worktree", "add", "-q", world.root / "other", "topic")
        assert shown(world, cwd=world.root / "other") == self.of_topic


def test_show_says_first_that_the_branch_has_moved_on(world):
    world.debate(CONCEDED, "--quick")
    assert world.run("show").out.startswith("Blocked")
    world.commit({"stats.py": FIXED})
    first, *_, last = world.run("show").out.splitlines()
    assert last.strip() == "git debate status"
    assert (first.startswith("main has moved on since this review"), "git debate status" in first) == (True, True)


def test_an_older_copy_of_a_folder_gives_way_to_the_finished_debate(world):
    assert world.debate(REVISED, "--quick", "--max-calls", "1").code == 4
    world.git("stash", "-a")
    world.git("stash", "apply")
    assert world.run("resume", "--max-calls", "9").code == 1
    finished, calls = world.read("transcript.md"), len(world.calls)
    shutil.rmtree(world.repo / ".debate")
    world.git("stash", "pop")
    assert world.run("list", "--json").json["debates"][0]["status"] == "CONSENSUS"
    assert (world.read("transcript.md"), world.read("verdict.md").startswith("Status: CONSENSUS")) == (finished, True)
    assert (world.run("apply").code, len(world.calls)) == (0, calls)


def test_a_debate_that_was_finished_in_another_work_tree_is_not_paid_for_again(world):
    name = world.debate({"reviewer": {"exit": 1}}, "--quick").json["id"]
    world.git("worktree", "add", "-q", "--detach", world.root / "other")
    world.seats({"reviewer": AGREE})
    assert world.run("resume", name, cwd=world.root / "other").code == 0
    calls = len(world.calls)
    assert (world.run("resume").code, len(world.calls)) == (0, calls)


def test_a_follow_ups_verdict_names_the_review_that_holds_the_fix(empty):
    carrier = stopped_by_a_carrier(empty)
    (holder,) = {folder.name for folder in empty.folders} - {carrier}
    stored = (empty.repo / ".debate" / carrier / "verdict.md").read_text()
    for text in (stored, empty.run("show", "--format", "markdown").out):
        assert ("from an earlier review" in text, f"git debate apply {holder}\n" in text) == (True, True)
