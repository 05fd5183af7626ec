"""After an amend, a rebase or the push of a part, only what is new is read."""

import subprocess

import pytest

from tests.support.gate import TOKEN, amend, gated, push, shown, teammate_pushes
from tests.support.world import BLOCKER, DISAGREE


def numbered(**edits):
    """A file of 200 lines. `l7="x"` replaces the seventh."""
    return "".join(f"{edits.get(f'l{n}', f'line{n}')}\n" for n in range(1, 201))


@pytest.fixture
def world(empty):
    empty.commit({"a.txt": numbered(), "b.txt": numbered(), "poetry.lock": "1\n"}, "Start")
    gated(empty, "HEAD")
    empty.git("switch", "-q", "-c", "topic")
    return empty


def newly_read(world, *pushed):
    """The added and removed lines that a review, or else this push, has a model read. None if no call is made."""
    world.root.joinpath("script.json.log").unlink(missing_ok=True)
    result = push(world, "-f", "origin", *pushed) if pushed else world.run("review", "origin/main..topic")
    assert result.code == 0, result.err
    assert len(world.calls) <= 1
    lines = [line for line in shown(world).splitlines() if not line.startswith(("+++", "---"))]
    return lines if world.calls else None


def rebase(world, files, resolved=None):
    teammate_pushes(world, files)
    world.git("fetch", "-q")
    done = subprocess.run(["git", "rebase", "origin/main"], cwd=world.repo, env=world.env, capture_output=True)
    assert bool(done.returncode) == bool(resolved), done.stderr
    if resolved:
        world.write(resolved)
        world.git("add", "-A")
        world.git("-c", "core.editor=cat", "rebase", "--continue")


def twenty_commits(world):
    edits = {}
    for n in range(1, 21):
        edits[f"l{n * 8}"] = f"mine{n}"
        world.commit({"a.txt": numbered(**edits), f"new{n % 3}.txt": f"new{n}\n"}, f"Step {n}")
    assert len(newly_read(world)) == 43
    return edits


@pytest.mark.parametrize("theirs", [{"c.txt": "theirs\n"}, {"a.txt": "top\n" + numbered(l190="theirs")}])
def test_twenty_commits_that_are_rebased_with_the_same_patch_cost_no_call(world, theirs):
    twenty_commits(world)
    rebase(world, theirs)
    assert (newly_read(world), newly_read(world, "topic")) == (None, None)


def test_the_far_line_that_git_heads_a_hunk_with_is_no_part_of_the_patch(world):
    indented = "".join(f"  {n}\n" for n in range(20))
    rebase(world, {"c.txt": indented})
    world.commit({"c.txt": indented + "  mine\n"})
    assert newly_read(world) == ["+  mine"]
    rebase(world, {"c.txt": "import os\n" + indented})
    assert newly_read(world) is None


def test_of_a_rebase_with_a_conflict_only_the_resolution_is_read(world):
    edits = twenty_commits(world)
    rebase(world, {"a.txt": numbered(l160="theirs")}, {"a.txt": numbered(**edits | {"l160": "both"})})
    read = [line for line in newly_read(world, "topic") if line[1].isalpha()]
    assert read == ["-theirs", "-mine20", "+both"]


@pytest.mark.parametrize("kept", ["mine", "theirs"])
def test_a_conflict_that_drops_one_side_is_read_too(world, kept):
    world.commit({"a.txt": numbered(l8="mine", l50="more"), "b.txt": numbered(l1="x", l2="y", l3="z")})
    newly_read(world)
    rebase(world, {"a.txt": numbered(l8="theirs")}, {"a.txt": numbered(l8=kept, l50="more")})
    assert {"mine": "-theirs", "theirs": "-mine"}[kept] in newly_read(world)


def test_a_file_is_read_again_where_the_lines_around_its_edit_have_changed(world):
    world.commit({"a.txt": numbered(l8="mine"), "b.txt": numbered(l8="other")})
    newly_read(world)
    rebase(world, {"a.txt": numbered(l10="theirs")})
    assert newly_read(world) == ["-line8", "+mine"]


def test_what_is_slipped_into_a_rebase_is_read(world):
    world.commit({"a.txt": numbered(l8="mine")})
    newly_read(world)
    rebase(world, {"a.txt": numbered(l100="theirs")})
    amend(world, {"a.txt": numbered(l8="mine")})
    assert newly_read(world) == ["-theirs", "+line100"]


def test_the_same_edit_at_another_place_that_looks_alike_is_read(world):
    block = "a\nb\nc\n{}\nd\ne\nf\n"
    rebase(world, {"c.txt": (block * 2).format("x", "x") + numbered()})
    world.commit({"c.txt": (block * 2).format("y", "x") + numbered()})
    newly_read(world)
    rebase(world, {"c.txt": (block * 2).format("x", "x") + numbered(l100="theirs")})
    amend(world, {"c.txt": (block * 2).format("x", "y") + numbered(l100="theirs")})
    assert "+y" in newly_read(world)


def test_work_that_was_pushed_bit_by_bit_costs_no_call_after_a_rebase(world):
    for edits in ({"l8": "one"}, {"l8": "two", "l30": "a", "l31": "b"}, {"l8": "two", "l30": "c", "l31": "b"}):
        world.commit({"a.txt": numbered(**edits)})
        assert newly_read(world, "topic")
    rebase(world, {"a.txt": numbered(l100="theirs")})
    assert newly_read(world, "topic") is None


def test_a_rebase_does_not_shake_off_a_blocker(world):
    world.commit({"stats.py": "def mean(xs):\n    return sum(xs) / len(xs)\n", "a.txt": numbered(l8="mine")})
    world.seats({"r1/reviewer": BLOCKER + DISAGREE, "author": "O1: concede"})
    assert world.run("review", "topic").code == 1
    rebase(world, {"a.txt": numbered(l100="theirs")})
    assert (push(world, "origin", "topic").code, len(world.calls)) == (1, 2)


def test_of_an_amend_only_what_it_changes_is_read(world):
    world.commit({"a.txt": numbered(l8="one", l50="two"), "b.txt": numbered(l8="three")})
    newly_read(world)
    amend(world, {"a.txt": numbered(l8="one", l50="better"), "poetry.lock": "2\n"})
    assert newly_read(world) == ["-two", "+better"]
    amend(world, {"a.txt": numbered(l50="better")})
    assert newly_read(world) == ["-one", "+line8"]
    assert newly_read(world, "topic") is None


def test_a_secret_that_was_amended_away_is_not_brought_up_again(world):
    world.commit({"a.txt": numbered(l8=f"token = {TOKEN}"), "b.txt": numbered(l8="three", l9="four")})
    world.run("review", "topic")
    amend(world, {"a.txt": numbered(l8="token = env")})
    assert "+three" in newly_read(world)


@pytest.mark.parametrize("read_first", [True, False])
def test_a_fixup_is_read_once_whether_before_or_after_it_is_squashed(world, read_first):
    first = world.commit({"a.txt": numbered(l8="one", l9="two")}, "First")
    world.commit({"b.txt": numbered(l8="three")}, "Second")
    newly_read(world)
    world.write({"a.txt": numbered(l8="better", l9="two")})
    world.git("commit", "-qa", "--fixup", first)
    before = newly_read(world) if read_first else None
    world.git("-c", "sequence.editor=cat", "rebase", "-qi", "--autosquash", "main")
    after = newly_read(world, "topic")
    assert (before or after, before and after) == (["-one", "+better"], None)


def test_a_reorder_costs_no_call_and_a_dropped_commit_does(world):
    first = world.commit({"a.txt": numbered(l8="one")})
    newly_read(world)
    second = world.commit({"b.txt": numbered(l8="two")})
    newly_read(world)
    world.git("reset", "-q", "--hard", "main")
    world.git("cherry-pick", second, first)
    assert newly_read(world) is None
    world.git("reset", "-q", "--hard", "HEAD~1")
    assert newly_read(world) == ["-line8", "+two"]


def test_what_was_read_step_by_step_can_be_pushed_step_by_step(world):
    for text in ("one", "two", "three"):
        world.commit({"a.txt": numbered(l8=text)})
        assert newly_read(world)[-1] == f"+{text}"
    for commit in ("topic~2", "topic~1", "topic"):
        assert newly_read(world, f"{commit}:refs/heads/topic") is None


def test_after_the_push_of_a_part_only_lines_that_nobody_saw_go_are_read(world):
    world.commit({"a.txt": numbered(l8="guard"), "b.txt": numbered(l8="one")})
    world.commit({"a.txt": numbered(l8="weaker"), "b.txt": numbered(l8="one", l50="two")})
    newly_read(world)
    assert "+guard" in newly_read(world, "topic~1:refs/heads/topic")
    assert newly_read(world, "topic") == ["-guard", "+weaker"]
