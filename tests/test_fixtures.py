"""Debates that an earlier state of the code wrote must still open, and go on."""

import json
import shutil

import pytest

from git_debate.core.events import decode, encode
from tests.support.kept import FIXTURES, FORMATS, seat_on_path

EACH = pytest.mark.parametrize("name", FORMATS)


def lines(folder):
    return (folder / "events.jsonl").read_bytes().splitlines()


def holds(new, old):
    """All that was stored is still there. Fields may have been added."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@EACH
@pytest.mark.parametrize("state", ["finished", "unfinished"])
def test_it_opens_whole(empty, name, state):
    folder = shutil.copytree(FIXTURES / f"{name}-{state}", empty.repo / ".debate/kept")
    events = [json.loads(line) for line in lines(folder)]
    assert holds([json.loads(encode(decode(line))) for line in lines(folder)], events)
    moves = [event for event in events if event["event"] == "moved"]
    result, markdown = empty.run("show", "--json").json, empty.run("show", "--format", "markdown").out
    assert (result["format"], result["status"]) == (name, events[-1]["outcome"]["status"])
    assert [move["key"] for move in result["moves"]] == [move["key"] for move in moves]
    assert all(move["text"] in markdown for move in moves)


@EACH
def test_an_unfinished_one_resumes(world, name):
    folder = shutil.copytree(FIXTURES / f"{name}-unfinished", world.repo / ".debate/kept")
    before, transcript = lines(folder), world.read("transcript.md")
    seat_on_path(world, name)
    assert world.run("trust", "kept").code == 0
    run = world.run("resume", "--max-calls", "99", "--json")
    ending = json.loads(lines(FIXTURES / f"{name}-finished")[-1])["outcome"]
    assert run.outcome[1:] == (ending["status"], ending["decision"], ending["reason"]), run.err
    assert {json.loads(line).get("key") for line in before}.isdisjoint(world.keys)
    assert world.read("transcript.md").startswith(transcript)
