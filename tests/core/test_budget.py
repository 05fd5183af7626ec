"""Budgets, the deadline and --estimate."""

import time

import pytest

from git_debate.core.budget import priced
from git_debate.core.topic import SeatSpec
from git_debate.core.values import Usage
from tests.support.world import AGREE, BLOCKER, DISAGREE, REVISED


@pytest.mark.parametrize(
    ("flag", "small", "calls"), [("--max-calls", 1, 1), ("--max-calls", 3, 3), ("--max-tokens", 10, 1)]
)
def test_a_spent_budget_pauses_and_a_larger_one_goes_on(world, flag, small, calls):
    result = world.debate(REVISED, flag, small)
    assert (result.outcome, len(world.calls)) == ((4, "INCOMPLETE", "undecided", "budget"), calls)
    assert (world.run("resume").code, len(world.calls)) == (4, calls)
    assert world.run(*result.json["next"].split()[2:], "--json").states == {"O1": "resolved"}
    assert world.keys == ["r1/reviewer", "r2/author", "r2/fix", "r2/reviewer"]


def test_a_budget_that_the_last_call_spends_exactly_is_enough(world):
    assert world.debate({"reviewer": AGREE}, "--max-calls", "1").code == 0


def test_a_first_agree_that_does_not_bind_is_no_pass_when_the_budget_ends(world):
    world.configure("max_calls = 2\n")
    assert world.debate({"reviewer": AGREE}, "--thorough").code == 4


def test_the_deadline_ends_calls_under_way_and_keeps_what_was_said(world):
    began = time.monotonic()
    result = world.debate({"author": {"sleep": 100}, "reviewer": BLOCKER + DISAGREE}, "--deadline", "5")
    assert (result.outcome, result.states) == ((4, "INCOMPLETE", "undecided", "deadline"), {"O1": "open"})
    assert time.monotonic() - began < 50
    assert not world.processes()
    world.seats(REVISED)
    assert (world.run("resume").code, world.keys.count("r1/reviewer")) == (1, 1)


def test_a_cost_limit_that_cannot_be_kept_is_refused(world):
    assert world.debate(REVISED, "--max-cost", "1").refused("does not report its cost", "--max-tokens")
    assert not world.calls


def test_prices():
    seat = SeatSpec("s", "openai", input_price=2, output_price=10)
    assert priced(Usage(1_000_000, 100_000), seat).cost_usd == 3
    assert priced(Usage(), seat).cost_usd is None


@pytest.mark.parametrize("flags", [[], ["--thorough"], ["--classic"], ["--part-size", "1000"]])
def test_an_estimate_calls_nobody_writes_nothing_and_is_borne_out(world, flags):
    world.commit({f"{name}.txt": f"{name * 30}\n" * 20 for name in "abc"})
    before = sorted(world.root.rglob("*"))
    estimate = world.debate({"reviewer": AGREE}, "--estimate", *flags).json["estimate"]
    assert sorted(world.root.rglob("*")) == sorted([*before, world.script])
    assert world.debate({"reviewer": AGREE}, *flags).json["usage"]["calls"] == estimate["calls"]["expected"]
    sent = sum(len(call["brief"].encode()) for call in world.calls)
    assert sent / 1.5 < estimate["bytes"]["expected"] < sent * 1.5


@pytest.mark.parametrize("args", [["review", "--worktree"], ["review", "--staged"], ["discuss", "Is it sound?"]])
def test_an_estimate_of_uncommitted_work_leaves_no_object_behind(world, args):
    world.write({"staged.txt": "one\n"})
    world.git("add", "staged.txt")
    world.write({"notes.txt": "edited\n", "untracked.txt": "two\n"})
    seats = world.seats({})
    before = sorted(world.root.rglob("*"))
    assert world.run(*args, "--estimate", "--json", *seats).json["estimate"]["bytes"]["expected"] > 0
    assert sorted(world.root.rglob("*")) == before


def test_an_estimate_in_words(world):
    result = world.run("review", "HEAD", "--estimate", *world.seats({}))
    assert "stats.py (+0 -2)" in result.out
    assert "1 if no blocker is raised; at least 1, at most 17" in result.out
