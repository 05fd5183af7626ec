"""The user's test command on the change itself: no path skips it, and its blocker lasts like any other."""

import pytest

from tests.support.gate import AGREES, amend, gated, push, unchecked
from tests.support.world import AGREE, BUGGY, FIXED, GUARDED

# It fails where mean() is unguarded, once the file `strict` is there.
STRICT = """[ ! -e strict ] || case "$(cat stats.py)" in *"if not"*|*"max("*) ;; *) exit 1;; esac"""
GUARDS = STRICT.partition("|| ")[2]
CONCEDES = {**AGREES, "author": "O1: concede"}


def configure(world, command=None):
    world.configure('proofs = "unsandboxed"\n' + (f"test = '{command}'\n" if command else ""))


def review(world, steps=CONCEDES, *flags, target="HEAD"):
    before = len(world.calls)
    run = world.debate(steps, "--quick", *flags, cache=True, target=target)
    return run.code, run.json["reason"], len(world.calls) - before


def rebase_onto_a_stricter_base(world):
    world.git("reset", "-q", "--hard", "HEAD~1")
    world.commit({"strict": ""})
    world.commit({"stats.py": BUGGY}, "Simplify mean")


def test_the_author_fixes_what_the_change_broke(world):
    configure(world, GUARDS)
    steps = {
        "r1/reviewer": AGREE,
        "r2/author": {"say": "O1: revise — guarded", "write": {"stats.py": FIXED}},
        "r2/reviewer": "O1: resolved\n" + AGREE,
    }
    assert review(world, steps, "--commit") == (0, "agreed", 4)
    assert review(world, target="HEAD~2..HEAD") == (0, "agreed", 0)


@pytest.mark.parametrize("flags", [[], ["--proofs", "unsandboxed", "--no-cache"]])
def test_its_blocker_stands_without_the_setting_until_the_command_passes(world, flags):
    configure(world, GUARDS)
    assert review(world) == (1, "agreed", 2)
    configure(world)
    amend(world, {"notes.txt": "more\n"})
    assert review(world, CONCEDES, *flags)[0] == 1
    amend(world, {"stats.py": FIXED})
    assert review(world, AGREES, *flags)[0] == 0


def test_a_later_debate_can_fix_it_too(world):
    configure(world, GUARDS)
    review(world)
    configure(world)
    amend(world, {"notes.txt": "more\n"})
    steps = {"r2/author": {"say": "O1: revise", "write": {"stats.py": FIXED}}, "reviewer": "O1: resolved\n" + AGREE}
    assert review(world, steps, "--commit")[0] == 1  # it was conceded, so nobody argues until the referee asks
    assert world.run("rule", "-m", "Fix it.").code == 0
    assert (world.repo / "stats.py").read_text() == FIXED


def test_a_dismissal_covers_that_code_and_no_later_breakage(world):
    configure(world, GUARDS)
    review(world)
    assert world.run("rule", "--dismiss", "O1").code == 0
    assert review(world, AGREES, "--no-cache")[0] == 0
    amend(world, {"stats.py": BUGGY + "broken = True\n"})
    assert review(world)[0] == 1


def test_a_new_command_overturns_a_pass_and_no_reply_is_paid_for_twice(world):
    configure(world)
    assert review(world) == (0, "agreed", 1)
    configure(world, GUARDS)
    assert (review(world), world.keys) == ((1, "agreed", 1), ["r1/reviewer", "r2/author"])


def test_a_pass_is_not_repeated_after_a_rebase_that_breaks_the_tests(world):
    configure(world, STRICT)
    assert [review(world), review(world), len(world.folders)] == [(0, "agreed", 1), (0, "agreed", 0), 1]
    rebase_onto_a_stricter_base(world)
    assert [review(world), review(world), len(world.folders)] == [(1, "tests-broken", 0)] * 2 + [2]


def test_nor_does_a_debate_that_was_paused_before_the_rebase_pass(world):
    configure(world, STRICT)
    assert review(world, {"reviewer": {"exit": 1}})[0] == 4
    rebase_onto_a_stricter_base(world)
    assert review(world) == (1, "tests-broken", 1)


@pytest.mark.parametrize(
    ("command", "outcome"), [("true", (0, "nothing-to-review")), ("[ ! -e a.bin ]", (1, "tests-broken"))]
)
def test_a_change_of_skipped_files_alone_is_tested(world, command, outcome):
    configure(world, command)
    world.commit({"a.bin": b"\0\1"})
    assert review(world) == (*outcome, 0)


def test_the_hook_tests_commits_that_have_been_read_and_status_knows(world):
    configure(world, STRICT)
    gated(world)
    review(world)
    rebase_onto_a_stricter_base(world)
    unchecked(world, "origin", "HEAD~1:main")
    pushed = push(world)
    assert (pushed.code, len(world.calls), "breaks the test command" in pushed.err) == (1, 1, True), pushed.err
    status = world.run("status")
    assert (status.code, "Its proof still fails" in status.out) == (1, True), status.out
    amend(world, {"stats.py": GUARDED + "\n"})
    assert push(world).code == 0


def test_a_deadline_that_passes_while_it_runs_is_no_pass(world):
    configure(world, "sleep 60")
    assert review(world, AGREES, "--deadline", "3")[:2] == (4, "deadline")


@pytest.mark.parametrize(("command", "code"), [(STRICT, 1), ("true", 0), ("false", 0)])
def test_the_hook_tests_a_clean_merge_of_what_is_pushed_already(world, command, code):
    configure(world, command)
    gated(world, pushed="HEAD")
    world.git("switch", "-qc", "topic", "HEAD~1")
    world.commit({"strict": ""})
    unchecked(world, "origin", "topic")
    world.git("merge", "-q", "--no-edit", "main")
    world.seats(CONCEDES)
    pushed = push(world, "origin", "topic")
    assert (pushed.code, "breaks the test command" in pushed.err) == (code, bool(code)), pushed.err
    assert (push(world, "origin", "topic").code, len(world.calls)) == (code, 2 * code)


def test_with_no_model_a_broken_command_still_stops_the_change(world):
    configure(world, GUARDS)
    run = world.run("review", "HEAD", "--json", "--author", "checks", "--reviewer", "checks")
    assert (run.code, run.json["tests"], run.json["objections"][0]["proof"]) == (1, "broken", "regression"), run.err
