"""A world whose commits are reviewed in the background."""

import json
import os

from git_debate.activity import Activities
from tests.support.gate import gated
from tests.support.world import wait_for


def in_the_background(world, settings="", delay=0.1, pushed="HEAD"):
    gated(world, pushed)
    world.configure(f"background_delay = {delay}\n{settings}")
    assert world.run("hook", "install", "--background").code == 0
    return world


def held(world, say, name="go"):
    """A seat's step that does not answer until `release` is called."""
    return {"say": say, "sh": f"until [ -e {world.root / name} ]; do sleep 0.05; done"}


def release(world, name="go"):
    (world.root / name).touch()


def activities(world):
    return Activities(world.repo / ".git/debate").all()


def until_quiet(world, seconds=90, apart_from=()):
    """Until no process of this world is left. One that starts another may end just as that is looked for."""
    wait_for(lambda: all(set(world.processes()) <= set(apart_from) for _ in range(2)), seconds)


def outcomes(world):
    """How each debate of the main work tree ended, oldest first."""
    files = sorted((folder / "events.jsonl" for folder in world.folders), key=os.path.getmtime)
    last = [json.loads(file.read_text().splitlines()[-1]) for file in files]
    return [event["outcome"]["reason"] if "outcome" in event else None for event in last]
