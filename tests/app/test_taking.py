"""Which debate's fixes `apply` takes, and that it waits for one that runs."""

import pytest
from msgspec.structs import replace

from git_debate.app.review import with_distinct_ids
from git_debate.core.ledger import Ledger
from git_debate.core.values import Given
from git_debate.reports.plain import account
from tests.app.test_apply_some import BAD, GOOD, MENDED, files, two_fixes
from tests.core.test_policy import OPEN, SECRET
from tests.support.gate import AGREES, gated, push
from tests.support.outcomes import blocked, carrying
from tests.support.table import TOPIC
from tests.support.world import AGREE, BUGGY, FIXED, GUARDED, REVISED, finish, wait_for


def stopped_by_a_carrier(world):
    """A debate has fixed both faults. After another commit, a debate with no call stops the push."""
    two_fixes(world)
    gated(world, pushed=world.base)
    world.commit({"notes.txt": "later\n"}, "Go on")
    calls = len(world.calls)
    assert push(world).code == 1
    assert len(world.calls) == calls
    return world.run("show", "--json").json["id"]


@pytest.mark.parametrize("named", [False, True])
def test_a_debate_that_only_carries_blockers_gets_the_fixes_of_the_one_that_made_them(empty, named):
    carrier = stopped_by_a_carrier(empty)
    applied = empty.run("apply", *[carrier] * named)
    assert (applied.code, files(empty)) == (0, [MENDED, MENDED]), applied.err
    assert "The fix was made in" in applied.out
    assert "still stand" not in applied.out
    assert "already in main" in empty.run("apply", *[carrier] * named).out
    assert push(empty).code == 0


def test_only_takes_the_id_that_the_carrier_shows(empty):
    carrier = stopped_by_a_carrier(empty)
    shown = empty.run("show", "--json").json["objections"]
    of_b = next(each["id"] for each in shown if each["title"].startswith("b.sh"))
    assert empty.run("apply", carrier, "--branch", "other").refused("The fix is in", "--branch other")
    assert "This still blocks: a.sh:3" in empty.run("apply", carrier, "--only", of_b).out
    assert files(empty) == [BAD, MENDED]


def test_the_fix_of_a_fault_that_was_dismissed_since_is_left_out(empty):
    stopped_by_a_carrier(empty)
    first = empty.folders[0].name
    assert empty.run("rule", first, "--dismiss", "O1", "-m", "It is meant.").code == 1
    assert empty.run("apply").code == 0
    assert files(empty) == [BAD, MENDED]


def test_a_fix_is_taken_after_more_code_below_it_and_after_a_rename(empty):
    world = two_fixes(empty)
    world.commit({"a.sh": BAD + "true\n", "b.sh": None, "c.sh": BAD}, "Go on")
    applied = world.run("apply")
    assert (applied.code, "since b.sh has been renamed" in applied.out) == (0, True), applied.err
    assert [(world.repo / name).read_text() for name in ("a.sh", "c.sh")] == [MENDED + "true\n", MENDED]


def test_a_fix_that_no_longer_fits_is_not_called_ready_and_the_named_command_gets_a_new_one(empty):
    world = gated(two_fixes(empty), pushed=empty.base)
    world.commit({"a.sh": BAD.replace("none", "none # still")}, "Go on")
    stopped, status = push(world).err, world.run("status").out
    for screen in (stopped, status):
        assert "a.sh gives no number (fix no longer fits)" in screen
        assert "b.sh gives no number (fix ready)" in screen
    assert "git debate triage --fix" in status
    assert world.run("apply").refused("does not fit", "git debate triage --fix")

    author = {"say": "O1: revise — a.sh\nO2: revise — b.sh", "write": {"a.sh": GOOD, "b.sh": MENDED}}
    steps = {"author": author, "reviewer": "O1: resolved\nO2: resolved\n" + AGREE}
    world.env["GIT_DEBATE_AUTHOR"] = world.seats(steps)[1]
    command = next(line for line in stopped.splitlines() if line.startswith("  git debate triage"))
    asked = world.run(*command.split()[2:])
    assert "A fix for both is ready" in asked.out, asked.err
    assert world.run("triage", "--fix").refused("no call was made")
    assert (world.run("apply").code, files(world)) == (0, [GOOD, MENDED])


def test_a_carried_blocker_keeps_its_id_and_apply_leaves_out_what_was_dismissed_later(empty):
    world = gated(two_fixes(empty), pushed=empty.base)
    first = world.folders[0].name
    assert "Blockers still stand: O2." in world.run("apply", "--only", "O1").out
    assert "O2  b.sh:3" in push(world).err
    assert world.run("rule", "--dismiss", "O2", "-m", "It is meant.").code != 2
    again = world.run("apply", first, "--only", "O1")
    assert (again.code, again.out.splitlines()[1:]) == (0, [])


def test_of_two_blockers_with_one_id_the_second_gets_a_later_one():
    met = [replace(OPEN, id=id_, origin=key) for id_, key in (("O3", "a"), ("O1", "b"), ("O3", "c"))]
    assert [(each.id, each.origin) for each in with_distinct_ids(met)] == [("O1", "b"), ("O3", "a"), ("O4", "c")]


@pytest.mark.parametrize(("keeps_ids", "expected"), [(True, ["O4", "O5"]), (False, ["O1", "O2"])])
def test_new_objections_take_later_ids_and_a_stored_debate_replays_as_it_was_numbered(keeps_ids, expected):
    given = Given((SECRET,), carried=(replace(OPEN, id="O4"),), keeps_ids=keeps_ids)
    assert list(Ledger(TOPIC.change, given).objections) == expected


def test_the_command_names_the_debate_whose_ids_are_shown():
    earlier = blocked(fixed=1)
    carrier, held = carrying(earlier), replace(earlier.tally.objections[0], id="O7")
    assert account(carrier, lambda _: (earlier, held)).step.command == f"git debate apply {carrier.id}"
    assert carrier.id != earlier.id


def test_a_bare_apply_takes_this_branchs_debate_and_not_a_later_one_of_another(world):
    world.debate(REVISED, "--quick")
    world.git("switch", "-qc", "other", world.base)
    other = world.commit({"stats.py": BUGGY, "notes.txt": "other\n"}, "Something else")
    world.debate({**REVISED, "author": REVISED["r2/author"]}, "--quick")
    world.git("switch", "-q", "main")
    assert "to main" in world.run("apply").out
    assert world.git("rev-parse", "other") == other


def test_a_bare_apply_finds_a_fix_behind_a_later_debate_that_knows_nothing_of_it(world):
    world.debate(REVISED, "--quick")
    world.git("branch", "-m", "renamed")
    world.write({"notes.txt": "more\n"})
    assert world.debate(AGREES, "--quick", target="--worktree").code == 0
    assert world.run("apply").code == 0
    assert world.git("show", "renamed:stats.py") + "\n" == FIXED
    assert (world.repo / "notes.txt").read_text() == "more\n"


@pytest.mark.parametrize(("command", "stats"), [(["apply"], FIXED), (["rule", "--dismiss", "O1"], BUGGY)])
def test_a_command_that_acts_on_a_debate_waits_until_it_has_ended(world, command, stats):
    go = world.root / "go"
    held = {**REVISED["r2/author"], "sh": f"until [ -e {go} ]; do sleep 0.05; done"}
    review = world.start("review", "HEAD", "--quick", *world.seats({**REVISED, "r2/author": held}))
    wait_for(lambda: "r2/author" in world.keys)
    acting = world.start(*command)
    assert b"under way" in acting.stderr.readline()
    go.touch()
    assert finish(review).code == 1
    assert finish(acting).code == 0
    assert (world.repo / "stats.py").read_text() == stats != GUARDED


def test_apply_straight_after_a_commit_waits_for_the_review_that_its_hook_starts(empty):
    empty.commit({"stats.py": GUARDED}, "Add mean")
    world = gated(empty, pushed="HEAD")
    world.env["GIT_DEBATE_AUTHOR"] = world.seats(REVISED)[1]
    world.configure("background_delay = 0.1\n")
    assert world.run("hook", "install", "--background").code == 0
    world.commit({"stats.py": BUGGY}, "Simplify mean")
    applied = world.run("apply")
    assert (applied.code, (world.repo / "stats.py").read_text()) == (0, FIXED), applied.err
    wait_for(lambda: not world.processes())
