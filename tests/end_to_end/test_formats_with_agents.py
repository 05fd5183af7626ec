"""Each format other than review through a real agent CLI, beside the scripted model server."""

import json

import pytest

from tests.support import agents
from tests.support.agents import bodies, fix, read, run, say
from tests.support.formats import CLOSING, CONVERGED, OPPOSE, SCRIPT, SUPPORT
from tests.support.world import FIXED

programs, world = agents.programs, agents.world


def test_discuss_continues_the_conversation(world):
    steps = {
        "author": [say("Guard it."), say("Guard it, and say so."), say(CLOSING)],
        "reviewer": [read("claude", "CHECKOUT/notes.txt"), say(OPPOSE), say(SUPPORT)],
    }
    result = run(world, steps, "discuss", "Guard mean()?", "--reviewer", "claude")
    assert result.outcome == (0, "CONSENSUS", "pass", "agreed"), result.err
    assert [move["continued"] for move in result.json["moves"]] == [False, False, True, True, True]
    assert "3 of 5 turns continued" in world.read("verdict.md")
    # What it read in round 1 is in no brief: only its own conversation can have kept it.
    assert json.dumps("3\tthree")[1:-1] in bodies(world, "reviewer")[-1]


@pytest.mark.slow
def test_with_no_seat_named_the_logged_in_clis_take_the_roles(world):
    (world.bin / "gemini").unlink()
    seats = run(world, {}, "panel", "Q", "--estimate").json["seats"]
    assert seats["moderator"] == ["claude"]
    assert len(seats["voice"]) in (3, 4)
    assert "opencode" not in seats["voice"]
    assert run(world, {}, "discuss", "Q", "--estimate").json["seats"] == {
        "author": ["claude"],
        "reviewer": [seats["voice"][1]],
    }


@pytest.mark.slow
def test_panel(world):
    steps = {"moderator": [say(CONVERGED)], "voice": [say(CONVERGED)], "moderator/closing": [say(CLOSING)]}
    result = run(world, steps, "panel", "Guard mean()?", "--with", "claude,codex")
    assert result.outcome == (0, "CONSENSUS", "pass", "agreed"), result.err
    assert list(result.json["panel"]["voices"]) == ["moderator", "analyst", "implementer"]
    assert result.json["usage"]["calls"] == 11


@pytest.mark.slow
def test_plan(world):
    steps = {
        **{role: [say("Guard it.")] for role in ("author", "debater")},
        "author/plan": [say("### Task 1: Guard mean\nFiles: stats.py")],
        "author/task": [*fix("claude"), say("Guarded.")],
        "reviewer": [say("VERDICT: AGREE")],
    }
    result = run(world, steps, "plan", "Guard mean()", "--with", "claude,claude", "--rounds", "1")
    assert result.outcome == (0, "DECIDED", "pass", "built"), result.err
    assert {move["key"] for move in result.json["moves"] if move["continued"]} == {"r2/debater1", "r2/debater2"}
    for role in ("author", "reviewer"):
        assert any(tool["name"].endswith("__run") for tool in json.loads(bodies(world, role)[-1])["tools"])
    assert world.run("apply").code == 0
    assert (world.git("log", "-1", "--format=%s"), (world.repo / "stats.py").read_text()) == ("Guard mean", FIXED)


@pytest.mark.slow
@pytest.mark.parametrize(("agent", "cheap", "strong"), [("claude", "haiku", "opus"), ("gemini", "flash", "pro")])
def test_tournament(world, agent, cheap, strong):
    steps = {key: [say(text)] for key, text in SCRIPT.items() if isinstance(text, str)}
    result = run(world, steps, "tournament", "Name it", "--with", agent, "--agents", "2")
    assert result.outcome == (0, "DECIDED", "pass", "judged"), result.err
    assert world.read("answer.md").startswith("Call it a")
    for call in world.calls:
        model = json.loads(call["body"]).get("model", call["path"])
        assert (cheap if call["role"] == "debater" else strong) in model
