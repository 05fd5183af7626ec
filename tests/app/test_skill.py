"""A debate that an agent holds as the Agent Skill tells it to, and the push that follows."""

import re
import shlex

import pytest

from tests.support.gate import AGREES, gated, push
from tests.support.world import AGREE, BLOCKER, BUGGY, DISAGREE, FIXED, GUARDED, ROOT

OBJECTS = {"r1/reviewer": BLOCKER + DISAGREE}
START = re.search(r"^git debate (review .*)", (ROOT / "templates/SKILL.md").read_text(), re.MULTILINE)[1]


@pytest.fixture
def world(empty):
    empty.commit({"stats.py": GUARDED})
    gated(empty, "HEAD").write({"stats.py": BUGGY})
    return empty


def start(world, steps, *flags):
    world.seats(steps)
    return world.run(*shlex.split(START), *flags)


def move(world, text, key="r2/author"):
    (world.root / "move").write_text(text)
    return world.run("move", "--key", key, "--file", world.root / "move", "--json")


def pushed(world):
    """Whether it went, and the calls that it cost. Any model that is asked now would agree to anything."""
    world.seats({"reviewer": "O1: withdrawn\n" + AGREE, "author": "O1: rebut"})
    before = len(world.calls)
    return push(world).code == 0, len(world.calls) - before


def test_a_pass_counts_for_the_push_even_on_the_default_branch(world):
    world.commit({})
    assert start(world, AGREES).code == 0
    assert pushed(world) == (True, 0)


@pytest.mark.parametrize("target", [None, "--worktree", "--staged"])
def test_so_does_one_with_the_agents_own_fix(world, target):
    save = (lambda: world.git("add", "-A")) if target else (lambda: world.commit({}))
    save()
    assert start(world, {**OBJECTS, "r2/reviewer": "O1: resolved\n" + AGREE}, *filter(None, [target])).code == 5
    world.write({"stats.py": FIXED})
    save()
    assert move(world, "O1: revise — guarded").code == 0
    world.commit({})
    assert pushed(world) == (True, 0)


@pytest.mark.parametrize(
    ("answer", "code"), [(None, 5), ("O1: concede", 1), ("O1: rebut — no", 3), ("VERDICT: NEEDS-USER — may it?", 3)]
)
def test_a_debate_that_has_not_passed_stops_the_push_with_no_call(world, answer, code):
    world.commit({})
    result = start(world, {**OBJECTS, "r2/reviewer": "O1: upheld\n" + DISAGREE})
    assert (move(world, answer) if answer else result).code == code
    assert (pushed(world), len(world.folders)) == ((False, 0), 1)


@pytest.mark.parametrize("named", [True, False])
def test_another_model_counts_only_where_the_user_has_named_no_reviewer(world, named):
    world.commit({})
    other = world.seats(AGREES, world.root / "other.json")[1]
    assert start(world, AGREES, "--reviewer", other).code == 0
    if not named:
        del world.env["GIT_DEBATE_REVIEWER"]
    assert pushed(world) == (True, int(named))


@pytest.mark.parametrize("reviewer", ["me", "checks", None])
def test_a_debate_that_no_model_read_does_not_count(world, reviewer):
    del world.env["GIT_DEBATE_REVIEWER"]
    world.commit({})
    result = start(world, AGREES, *(["--reviewer", reviewer] if reviewer else []))
    assert (move(world, AGREE, "r1/reviewer") if reviewer == "me" else result).code == 0
    assert pushed(world) == (False, 0)


def test_what_the_debate_left_out_is_read_at_the_push(world):
    world.commit({"other.py": "OTHER = 1\n"})
    assert start(world, AGREES, "--", "stats.py").code == 0
    assert (pushed(world), "+OTHER = 1" in world.brief("r1/reviewer")) == ((True, 1), True)
