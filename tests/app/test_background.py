"""Reviews after commits, and pushes that join them: no duplicate call, no stray process and no false pass."""

import os
import shutil
import signal
import subprocess
import time
from contextlib import suppress

import psutil
import pytest

from tests.support.background import activities, held, in_the_background, outcomes, release, until_quiet
from tests.support.gate import AGREES, CONCEDED, PROOF, TOKEN, amend, gated, push, shown, teammate_pushes, unchecked
from tests.support.world import AGREE, BLOCKER, BUGGY, DISAGREE, FIXED, GUARDED, MINOR, REVISED, finish, wait_for


@pytest.fixture
def world(empty):
    """The remote has all that there is, and mean() is sound."""
    empty.commit({"stats.py": GUARDED}, "Add mean")
    yield empty
    for process in empty.processes():
        with suppress(psutil.Error):
            process.kill()


def start_push(world, *args, cwd=None):
    argv = ["git", "push", *(args or ("origin", "main"))]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(argv, cwd=cwd or world.repo, env=world.env, start_new_session=True, **pipes)


def is_pushed(world, branch="main"):
    return world.git("rev-parse", branch) in world.git("for-each-ref", cwd=world.remote)


def test_ten_quick_commits_make_one_review_and_the_push_costs_nothing(world):
    in_the_background(world, delay=4)
    for number in range(10):
        world.commit({f"{number}.txt": f"line {number}\n"})
    until_quiet(world)
    assert world.keys == ["r1/reviewer"]
    assert all(f"+line {number}" in shown(world) for number in range(10))
    assert (push(world).code, len(world.calls), world.processes()) == (0, 1, [])


def test_a_rebase_of_twenty_makes_one_review_of_only_what_is_new(world):
    gated(world, "HEAD")
    for number in range(20):
        world.commit({f"{number}.txt": f"line {number}\n"})
    assert world.run("review", "origin/main..main").code == 0
    world.configure("background_delay = 0.1\n")
    world.run("hook", "install", "--background")
    teammate_pushes(world, {"theirs.txt": "their line\n"})
    world.git("fetch", "-q")
    late = "[ ! -e 19.txt ] || { echo late > late.txt; git add late.txt; git commit -qm Late; }"
    world.git("rebase", "-q", "--exec", late, "origin/main")
    until_quiet(world)
    assert len(world.calls) == 2
    latest = world.calls[-1]["brief"]
    assert ("+late" in latest, "+line 7" in latest, "+their line" in latest) == (True, False, False)
    assert (push(world).code, len(world.calls)) == (0, 2)


def test_commits_that_overtake_a_review_wait_for_it_and_make_one_more(world):
    in_the_background(world)
    world.seats({"reviewer": held(world, AGREE)})
    world.commit({"a.txt": "first\n"})
    wait_for(lambda: world.calls)
    for text in ("second", "third", "fourth"):
        latest = time.time_ns()
        world.commit({f"{text}.txt": f"{text}\n"})
    wait_for(lambda: [each.began > latest for each in activities(world)] == [False, True])
    release(world)
    until_quiet(world)
    assert [("+first" in call["brief"], "+fourth" in call["brief"]) for call in world.calls] == [
        (True, False),
        (False, True),
    ]
    assert (push(world).code, len(world.calls)) == (0, 2)


def test_a_review_that_an_amend_has_overtaken_keeps_its_blocker(world):
    in_the_background(world)
    world.seats({**CONCEDED, "r1/reviewer": held(world, BLOCKER + DISAGREE)})
    world.commit({"stats.py": BUGGY})
    wait_for(lambda: world.calls)
    world.seats({"reviewer": AGREE, "author": "O1: concede"})
    amend(world, {"notes.txt": "more\n"})
    release(world)
    until_quiet(world)
    calls = len(world.calls)
    result = push(world)
    assert (result.code, "divides by zero" in result.err, len(world.calls)) == (1, True, calls)


def test_later_commits_are_read_while_a_fix_waits_and_the_fault_is_not_argued_again(world):
    in_the_background(world)
    world.seats({**REVISED, "r1/reviewer": BLOCKER + PROOF + DISAGREE})
    world.commit({"stats.py": BUGGY})
    until_quiet(world)
    assert (len(world.calls), world.git("show", "HEAD:stats.py") + "\n") == (4, BUGGY)
    world.seats(AGREES)
    world.commit({"notes.txt": "more\n"})
    until_quiet(world)
    assert [call["key"] for call in world.calls[4:]] == ["r1/reviewer"]
    assert (push(world).code, len(world.calls)) == (1, 5)
    assert world.run("apply").code == 0
    assert (push(world).code, len(world.calls)) == (0, 5)
    assert world.git("show", "main:stats.py", cwd=world.remote) + "\n" == FIXED


def test_nothing_is_spent_on_later_commits_while_a_blocker_is_in_dispute(world):
    in_the_background(world, "rounds = 1\n")
    world.seats({"reviewer": BLOCKER + DISAGREE})
    world.commit({"stats.py": BUGGY})
    until_quiet(world)
    world.commit({"notes.txt": "more\n"})
    until_quiet(world)
    assert len(world.calls) == 1
    world.seats(AGREES)
    world.run("rule", "--dismiss", "O1", "-m", "No list is empty.")
    until_quiet(world)
    assert (len(world.calls), push(world).code, len(world.calls)) == (2, 0, 2)


@pytest.mark.parametrize(("reply", "code"), [(AGREE, 0), (BLOCKER + DISAGREE, 1)])
def test_a_push_joins_the_review_that_is_under_way(world, reply, code):
    in_the_background(world)
    world.seats({**CONCEDED, "r1/reviewer": held(world, reply)})
    world.commit({"stats.py": BUGGY})
    wait_for(lambda: world.calls)
    pushing = start_push(world)
    wait_for(lambda: len(activities(world)) == 2)
    release(world)
    assert (finish(pushing).code, is_pushed(world)) == (code, code == 0)
    until_quiet(world)
    assert (world.keys.count("r1/reviewer"), len(world.folders)) == (1, 1)


def test_a_push_straight_after_a_commit_does_not_wait_for_the_delay_nor_pay_twice(world):
    in_the_background(world, delay=600)
    world.commit({"a.txt": "x\n"})
    assert (push(world).code, len(world.calls)) == (0, 1)


def test_a_review_in_the_foreground_joins_it_too(world):
    in_the_background(world)
    world.seats({"reviewer": held(world, AGREE)})
    world.commit({"a.txt": "x\n"})
    wait_for(lambda: world.calls)
    reviewing = world.start("review", "HEAD")
    wait_for(lambda: len(activities(world)) == 2)
    release(world)
    assert (finish(reviewing).code, len(world.calls)) == (0, 1)


def test_two_work_trees_read_what_they_share_once_and_the_rest_side_by_side(world):
    in_the_background(world)
    world.seats({"reviewer": held(world, AGREE)})
    world.git("switch", "-qc", "one")
    world.commit({"one.txt": "shared line\n"})
    wait_for(lambda: world.calls)
    for name, start in (("stacked", "one"), ("apart", "main")):
        world.git("worktree", "add", "-q", "-b", name, top := world.root / name, start)
        (top / f"{name}.txt").write_text(f"{name} line\n")
        world.git("add", ".", cwd=top)
        world.git("commit", "-qm", name, cwd=top)
    wait_for(lambda: len(world.calls) == 2 and len(activities(world)) == 3)
    assert "+apart line" in world.calls[1]["brief"]
    release(world)
    until_quiet(world)
    assert [shown(world).count(f"+{name} line") for name in ("shared", "stacked", "apart")] == [1, 1, 1]
    assert (push(world, "origin", "stacked", "apart").code, len(world.calls)) == (0, 3)


def test_a_killed_review_leaves_no_process_is_no_pass_and_goes_on_at_the_push(world):
    in_the_background(world)
    world.seats({"r1/reviewer": BLOCKER + DISAGREE, "author": {"sleep": 100}})
    world.commit({"stats.py": BUGGY})
    wait_for(lambda: len(world.calls) == 2)
    psutil.Process(activities(world)[0].pid).kill()
    until_quiet(world)
    assert activities(world) == []
    world.seats({"reviewer": AGREE, "author": "O1: concede"})
    assert (push(world).code, world.keys.count("r1/reviewer"), len(world.folders)) == (1, 1, 1)


def test_one_that_was_killed_goes_on_from_another_work_tree_without_a_call_made_again(world):
    in_the_background(world)
    second = world.seats({"reviewer": {"sleep": 100}}, world.root / "second.json")[1]
    first = world.env.pop("GIT_DEBATE_REVIEWER")
    world.configure(f"background_delay = 0.1\nreviewer = [{first!r}, {second!r}]\n")
    world.commit({"a.txt": "x\n"})
    wait_for(lambda: world.folders and '"moved"' in world.read("events.jsonl"))
    psutil.Process(activities(world)[0].pid).kill()
    until_quiet(world)
    world.seats(AGREES, world.root / "second.json")
    world.git("worktree", "add", "-q", "--detach", top := world.root / "other")
    assert (push(world, cwd=top).code, len(world.calls)) == (0, 1)


def test_a_spent_budget_stops_background_calls_in_every_clone_but_not_a_push(world):
    in_the_background(world, "background_calls = 1\n")
    world.seats(CONCEDED)
    world.commit({"stats.py": BUGGY})
    until_quiet(world)
    assert (world.keys, outcomes(world)) == (["r1/reviewer"], ["daily-budget"])
    world.git("clone", "-q", world.remote, clone := world.root / "clone")
    world.run("hook", "install", "--background", cwd=clone)
    (clone / "b.txt").write_text("x\n")
    world.git("add", ".", cwd=clone)
    world.git("commit", "-qm", "B", cwd=clone)
    until_quiet(world)
    assert (len(world.calls), "background_calls" in world.run("status", cwd=clone).out) == (1, True)
    assert (push(world).code, world.keys) == (1, ["r1/reviewer", "r2/author"])
    world.seats(AGREES)
    assert (push(world, cwd=clone).code, len(world.calls)) == (0, 3)


def test_the_budget_can_be_one_of_tokens(world):
    in_the_background(world, "background_tokens = 100\n")
    for name in "ab":
        world.commit({name: "x\n"})
        until_quiet(world)
    assert len(world.calls) == 1


@pytest.mark.parametrize("command", [("stop",), ("hook", "uninstall"), ("hook", "uninstall", "--background")])
def test_it_can_be_stopped_with_those_that_wait_for_it(world, command):
    in_the_background(world)
    world.seats({"reviewer": {"sleep": 100}})
    world.commit({"a.txt": "x\n"})
    wait_for(lambda: world.calls)
    world.commit({"a.txt": "y\n"})
    assert world.run(*command).code == 0
    until_quiet(world, 20)
    assert (len(world.calls), outcomes(world)) == (1, ["interrupted"])


def test_it_ends_when_its_clone_is_deleted(world):
    in_the_background(world)
    world.seats({"reviewer": {"sleep": 100}})
    world.commit({"a.txt": "x\n"})
    wait_for(lambda: world.calls)
    (world.repo / ".git").rename(world.root / "gone")
    until_quiet(world, 20)
    assert len(world.calls) == 1


def test_it_never_commits_nor_asks_the_remote_and_a_fix_is_not_the_amended_commits_authors(world):
    in_the_background(world, "commit = true\n")
    world.git("remote", "set-url", "origin", "ext::touch asked")
    world.git("config", "protocol.ext.allow", "always")
    world.seats(REVISED)
    world.git("switch", "-qc", "topic")
    world.write({"stats.py": BUGGY})
    world.git("commit", "-qam", "Simplify", "--author=Other <other@example.invalid>")
    before = world.user_state()
    until_quiet(world)
    assert (len(world.calls), world.user_state()) == (4, before)
    fix = world.latest_kept(world.folders[0].name)
    assert world.git("log", "-1", "--format=%ae", fix) == "test@example.invalid"


def test_a_secret_is_found_with_no_call(world):
    in_the_background(world)
    world.commit({"key.txt": TOKEN})
    until_quiet(world)
    assert (world.calls, outcomes(world), push(world).code) == ([], ["known-blocker"], 1)


def test_without_a_remote_only_commits_since_the_install_are_read(world):
    world.env["GIT_DEBATE_REVIEWER"] = world.seats(AGREES)[1]
    world.configure("background_delay = 0.1\n")
    world.run("hook", "install", "--background")
    world.commit({"a.txt": "new line\n"})
    until_quiet(world)
    assert shown(world).splitlines()[-1:] == ["+new line"]
    assert "def mean" not in shown(world)


def test_a_branch_that_is_pushed_in_part_is_read_from_there(world):
    gated(world, "HEAD")
    world.git("switch", "-qc", "topic")
    world.commit({"a.txt": "old line\n"})
    unchecked(world, "origin", "topic")
    world.configure("background_delay = 0.1\n")
    world.run("hook", "install", "--background")
    world.commit({"b.txt": "new line\n"})
    world.git("switch", "-q", "main")
    until_quiet(world)
    assert ("+new line" in shown(world), "+old line" in shown(world)) == (True, False)
    assert (push(world, "origin", "topic").code, len(world.calls)) == (0, 1)


def test_calls_go_on_past_the_hooks_deadline_however_often_the_push_is_tried(world):
    gated(world, "HEAD")
    world.configure("hook_deadline = 1\n")
    world.seats({"reviewer": held(world, AGREE)})
    world.commit({"a.txt": "x\n"})
    for _ in range(3):
        assert (push(world).code, is_pushed(world)) == (1, False)
    wait_for(lambda: len(world.calls) == 1 and len(activities(world)) == 2)
    assert "1 call, 0.0 s" not in push(world).err + world.run("show").out
    release(world)
    until_quiet(world)
    assert (push(world).code, len(world.calls)) == (0, 1)


def test_interrupting_a_push_stops_the_review_that_it_began_but_not_one_that_it_joined(world):
    in_the_background(world)
    world.seats({"reviewer": {"sleep": 100}})
    world.commit({"a.txt": "x\n"})
    wait_for(lambda: world.calls)
    for calls, left in ((1, 1), (2, 0)):
        pushing = start_push(world)
        wait_for(lambda: len(world.calls) == calls and len(activities(world)) == left + 1)  # noqa: B023
        for process in psutil.Process(pushing.pid).children(recursive=True):
            if process.cmdline()[-4:-3] == ["run"]:
                process.send_signal(signal.SIGINT)
        result = finish(pushing)
        assert (result.code != 0, len(activities(world))) == (True, left)
        assert ("under way goes on" if left else "the next push goes on") in " ".join(result.err.split())
        world.run("stop")
    until_quiet(world, 20)


def test_a_push_whose_worker_is_killed_is_stopped(world):
    gated(world, "HEAD")
    world.seats({"reviewer": {"sleep": 100}})
    world.commit({"a.txt": "x\n"})
    pushing = start_push(world)
    wait_for(lambda: world.calls)
    psutil.Process(activities(world)[0].pid).kill()
    result = finish(pushing)
    assert (result.code, "before it had a result" in result.err, is_pushed(world)) == (1, True, False)
    until_quiet(world, 20)


def test_a_commit_is_left_to_a_debate_that_waits_for_its_author(world):
    gated(world, "HEAD")
    world.commit({"stats.py": BUGGY})
    world.seats({"reviewer": BLOCKER + DISAGREE})
    assert world.run("review", "HEAD", "--author", "me").code == 5
    world.configure("background_delay = 0.1\n")
    world.run("hook", "install", "--background")
    world.commit({"stats.py": FIXED})
    until_quiet(world)
    assert len(world.calls) == 1


def test_a_seats_question_is_not_lost_to_a_new_reading_after_the_next_commit(world):
    in_the_background(world)
    world.seats({"reviewer": "VERDICT: NEEDS-USER — This drops the orders table. Is that meant?"})
    world.commit({"drop.sql": "DROP TABLE orders;\n"})
    until_quiet(world)
    world.seats(AGREES)
    world.commit({"notes.txt": "more\n"})
    until_quiet(world)
    assert len(world.calls) == 1
    world.commit({"drop.sql": "DROP TABLE old_orders;\n"})
    until_quiet(world)
    assert len(world.calls) == 2


def test_a_commit_on_a_detached_head_is_what_is_read_wherever_the_user_goes_next(world):
    gated(world, "HEAD")
    world.git("switch", "-qc", "private")
    world.commit({"private.txt": "private line\n"})
    world.configure("background_delay = 1\n")
    world.run("hook", "install", "--background")
    world.git("switch", "-q", "--detach", "main")
    world.commit({"a.txt": "detached line\n"})
    world.git("switch", "-q", "private")
    until_quiet(world)
    assert ("+detached line" in shown(world), "private line" in shown(world)) == (True, False)


def test_a_reply_is_kept_although_git_clean_takes_the_folder(world):
    in_the_background(world)
    world.seats({"reviewer": held(world, AGREE)})
    world.commit({"a.txt": "x\n"})
    wait_for(lambda: world.calls)
    world.git("clean", "-qfdx")
    release(world)
    until_quiet(world)
    assert (push(world).code, len(world.calls)) == (0, 1)


def test_its_children_ignore_no_signal_that_the_shim_did(world):
    in_the_background(world)
    mortal = 'for s in HUP QUIT; do sh -c "ulimit -c 0; kill -$s \\$\\$; echo $s"; done'
    world.seats({"reviewer": {"say": AGREE, "sh": f"({mortal}) > {world.root}/survived"}})
    world.commit({"a.txt": "x\n"})
    until_quiet(world)
    assert (world.root / "survived").read_text() == ""


def test_a_client_that_ends_a_slow_push_loses_no_call(world):
    gated(world, "HEAD")
    world.seats({"reviewer": held(world, AGREE)})
    world.commit({"a.txt": "x\n"})
    pushing = start_push(world)
    wait_for(lambda: world.calls)
    os.killpg(pushing.pid, signal.SIGTERM)
    assert (finish(pushing).code != 0, is_pushed(world)) == (True, False)
    release(world)
    until_quiet(world)
    assert (push(world).code, len(world.calls)) == (0, 1)


def passed(world):
    in_the_background(world)
    world.commit({"stats.py": BUGGY})
    until_quiet(world)
    assert len(world.calls) == 1


def test_a_push_that_was_decided_in_advance_says_the_same_and_imports_no_review(world):
    in_the_background(world)
    world.seats({"reviewer": MINOR + AGREE})
    world.commit({"stats.py": BUGGY})
    until_quiet(world)
    quick = push(world, "-n", "origin", "main", PYTHONVERBOSE="1")
    loaded = [name for name in ("app.push", "app.review", "secrets", "config") if f"'git_debate.{name}'" in quick.err]
    assert (quick.code, loaded) == (0, ["app.push"])
    said = push(world, "-n", "origin", "main").err
    shutil.rmtree(world.repo / ".git/debate/cleared")
    assert (push(world, "-n", "origin", "main").err, "git debate show" in said) == (said, True)


@pytest.mark.parametrize("since", ["blocker", "setting", "rules", "commit", "destination", "seat"])
def test_a_pass_in_advance_ends_with_whatever_it_rests_on(world, since):
    passed(world)
    world.seats({"reviewer": {"exit": 1}})
    if since == "blocker":
        world.seats(CONCEDED)
        assert world.run("review", "HEAD", "--no-cache").code == 1
    elif since == "setting":
        world.configure('constraint = "Never divide."\n')
    elif since == "rules":
        world.write({".debate.toml": '[[rules]]\ntext = "Never divide."\n'})
    elif since == "commit":
        world.write({"a.txt": "x\n"})
        world.git("add", ".")
        world.git("-c", "core.hooksPath=/dev/null", "commit", "-qm", "Unread")
    elif since == "destination":
        world.git("update-ref", "-d", "refs/heads/main", cwd=world.remote)
        world.git("update-ref", "-d", "refs/remotes/origin/main")
    else:
        world.env["GIT_DEBATE_REVIEWER"] = "cmd:sh -c 'exit 1'"
    assert push(world).code == 1
