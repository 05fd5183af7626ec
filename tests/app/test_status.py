"""git debate status"""

import shutil

import pytest

from git_debate.activity import Activities, Activity, Cause
from tests.support.gate import AGREES, CONCEDED, PROOF, PROVED, TOKEN, amend, gated, push, unchecked
from tests.support.terminal import Terminal
from tests.support.world import AGREE, BLOCKER, BUGGY, DISAGREE, FIXED, MINOR, REVISED, finish, wait_for


@pytest.fixture
def world(world):
    world.configure('proofs = "unsandboxed"\n')
    return gated(world)


def status(world):
    calls = len(world.calls)
    result = world.run("status", "--json")
    assert len(world.calls) == calls
    return result.code, result.json


def screen(world, **options):
    return " ".join(world.run("status", **options).out.split())


def held(world, step):
    """A seat's step that goes on only once the file `go` is there."""
    return {"say": step, "sh": f"while [ ! -e {world.root}/go ]; do sleep 0.1; done"}


def test_a_blocker_has_an_objections_fields_its_debate_and_its_present_place(world):
    debate = world.debate(PROVED, "--quick").json
    amend(world, {"stats.py": None, "averages.py": "import os\n\n\n" + BUGGY})
    code, found = status(world)
    (blocker,) = found["blockers"]
    assert blocker.keys() == {*debate["objections"][0], "debate", "fixed_in"}
    assert (code, blocker["debate"], blocker["path"], blocker["line"]) == (1, debate["id"], "averages.py", 5)
    assert [(run["commit"], run["exit"]) for run in blocker["runs"]] == [(found["head"], 1)]


def test_it_tells_what_has_not_been_reviewed(world):
    assert status(world)[1]["unreviewed"] == ["stats.py"]
    world.debate(AGREES, "--quick")
    world.commit({"notes.txt": "more\n"})
    world.write({"stats.py": FIXED})
    code, found = status(world)
    assert (code, found["unreviewed"], found["uncommitted"], found["hook"]) == (0, ["notes.txt"], True, True)


def test_with_no_seat_named_any_models_review_counts(world):
    world.debate(AGREES, "--quick")
    del world.env["GIT_DEBATE_REVIEWER"]
    assert status(world)[1]["unreviewed"] == []


def test_the_checks_seat_counts_for_a_push_only_where_it_is_named(world):
    del world.env["GIT_DEBATE_REVIEWER"]
    world.git("reset", "-q", "--hard", "origin/main")
    world.commit({"more.py": "X = 1\n"})
    assert world.run("review", "HEAD", "--reviewer", "checks").code == 0
    assert (status(world)[1]["unreviewed"], push(world).code) == (["more.py"], 1)
    world.env["GIT_DEBATE_REVIEWER"] = "checks"
    assert (status(world)[1]["push"], push(world).code) == ("clear", 0)


def test_what_has_been_pushed_once_is_not_called_unreviewed(world):
    world.git("switch", "-qc", "topic")
    unchecked(world, "-u", "origin", "topic")
    assert screen(world).startswith("Nothing to push: origin has all of topic.")
    world.commit({"notes.txt": "more\n"})
    found = status(world)[1]
    assert (found["push"], found["unreviewed"], found["base"]) == ("unread", ["notes.txt"], world.base)
    assert world.run(*found["next"].split()[2:]).code == 0
    assert screen(world).startswith("May be pushed: ")
    assert (push(world, *status(world)[1]["next"].split()[2:]).code, len(world.calls)) == (0, 1)


@pytest.mark.parametrize(("files", "colour"), [({}, "green"), ({"logo.png": b"\x89PNG\0"}, "brown")])
def test_only_a_branch_that_is_read_in_full_is_green(world, files, colour):
    amend(world, files)
    world.debate(AGREES, "--quick")
    terminal = Terminal(world, "status")
    assert (terminal.finish(), terminal.last[:14], terminal.screen.buffer[0][0].fg) == (0, "May be pushed:", colour)


def test_a_branch_that_has_passed_is_not_clear_while_another_review_of_it_waits(world):
    world.debate(AGREES, "--quick")
    with Activities(world.repo / ".git/debate").entered(Activity(Cause.COMMIT, str(world.repo), "main")):
        text = screen(world)
    assert text.startswith("Being reviewed: ") and "Waiting Review of main, after a commit, since " in text


def test_a_running_review_shows_who_thinks_and_what_it_has_found_also_from_another_work_tree(world):
    world.git("worktree", "add", "-q", "-b", "other", other := world.root / "other", "origin/main")
    steps = {"r1/reviewer": BLOCKER + DISAGREE, "author": held(world, "O1: concede")}
    review = world.start("review", "HEAD", *world.seats(steps))
    try:
        wait_for(lambda: "r2/author" in world.keys)
        here, there, (code, found) = screen(world), screen(world, cwd=other), status(world)
    finally:
        (world.root / "go").touch()
        finish(review)
    assert here.startswith("Blocked: main has 1 fault") and "(fix being made)" in here
    assert f"Running Review of main in {world.repo}, by a command" in there
    assert "author (cmd) Fault: stats.py:2 mean() divides by zero on an empty list So far: 1 blocker, 2 calls" in there
    (running,) = found["running"]
    assert (code, found["reviewing"], running["blockers"], running["usage"]["calls"]) == (1, True, ["O1"], 2)
    assert [call["key"] for call in running["thinking"]] == ["r2/author"]


def test_a_running_review_shows_its_scripts_and_is_not_waited_for(world):
    slow = PROOF.replace("gone\n", f"gone\ntouch {world.root}/began; {held(world, '')['sh']}\n", 1)
    review = world.start("review", "HEAD", *world.seats({**CONCEDED, "r1/reviewer": BLOCKER + slow + DISAGREE}))
    try:
        wait_for((world.root / "began").exists)
        text = finish(world.start("status"), timeout=30).out
    finally:
        (world.root / "go").touch()
        finish(review)
    assert text.startswith("Blocked: ") and "Scripts under way: Proof of O1" in text


def test_a_killed_review_is_interrupted_and_not_running(world):
    review = world.start("review", "HEAD", *world.seats({"reviewer": held(world, AGREE)}))
    wait_for(lambda: world.calls)
    review.kill()
    (world.root / "go").touch()
    finish(review)
    text, found = screen(world), status(world)[1]
    assert text.startswith("Not reviewed: ") and "Interrupted." in text and "1 call" in text
    assert (found["running"], found["latest_review"]["reason"]) == ([], "interrupted")
    assert found["next"].startswith("git debate resume ")


def test_the_latest_review_is_the_branchs_own_with_its_advice_and_its_cost(world):
    own = world.debate({"reviewer": MINOR + AGREE}, "--quick").json["id"]
    world.git("switch", "-qc", "other", "origin/main")
    world.commit({"notes.txt": "more\n"})
    world.debate(AGREES, "--quick")
    world.git("switch", "-q", "main")
    text = screen(world)
    assert f"Last review {own}, at " in text
    assert "Advice: stats.py:1 the name xs says little It took 1 round, 1 call" in text


def test_a_fix_from_an_earlier_review_is_still_offered(world):
    fixed = world.debate(REVISED, "--quick").json["id"]
    world.commit({"notes.txt": "more\n"})
    world.seats(CONCEDED)
    assert push(world).code == 1
    found = status(world)[1]
    assert [blocker["fixed_in"] for blocker in found["blockers"]] == [fixed]
    assert (found["next"], "A fix is ready from an earlier" in screen(world)) == (f"git debate apply {fixed}", True)


def test_a_spent_budget_is_told_once_and_is_no_failure(world):
    assert (status(world)[1]["background"], "hook install --background" in screen(world)) == (False, True)
    world.configure("background_delay = 0.1\nbackground_calls = 1\n")
    world.run("hook", "install", "--background")
    for number in range(2):
        world.commit({"notes.txt": f"{number}\n"})
        wait_for(lambda: world.calls)
        wait_for(lambda: not world.processes())
    text, found = screen(world), status(world)[1]
    assert "Background On. Used today: 1 of 1 call" in text
    assert text.count("(background_calls) is spent") == 1 and found["background_error"] is None
    assert (found["background_today"]["spent"], found["unreviewed"]) == (True, ["notes.txt"])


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
    assert (status(world)[0], screen(world).startswith("Faulty: ")) == (1, True)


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
    words = world.run("status").out.splitlines()[-1].split()[2:]
    world.seats(CONCEDED)
    assert (words[0], world.run(*words).code) == (verb, int(verb == "resume"))
    assert status(world)[0] == int(verb == "resume")


def test_a_repository_without_commits_is_told_so(empty):
    assert empty.run("status").refused("no commits yet")
