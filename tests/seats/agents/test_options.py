"""A seat's options, as the real agent CLIs put them on the wire, and continuing a conversation."""

import json
import re
import shutil

import pytest

from git_debate.seats.agents import AGENTS
from tests.support import agents
from tests.support.agents import EACH, bodies, fix, quick, run, say, write
from tests.support.world import AGREE, BLOCKER, DISAGREE, FIXED

programs, world = agents.programs, agents.world
pytestmark = pytest.mark.slow
EFFORT = r'"(reasoning_)?effort": ?"high"'
FAST = r'"speed": ?"fast"|"service_tier": ?"priority"'
WEB = r'"(name|type)": ?"(google_)?web_?(search|fetch)'
RESOLVED = "O1: resolved — it is guarded\n\n" + AGREE


def seat(world, use, **options):
    world.configure(f'[seats.mine]\nuse = "{use}"\n' + "".join(f"{k} = {json.dumps(v)}\n" for k, v in options.items()))
    return "mine"


def first_request(world, name):
    before = len(world.calls)
    result = quick(world, {"reviewer": [say(AGREE)]}, name)
    assert result.code == 0, result.err
    return world.calls[before]["path"] + world.calls[before]["body"]


def moves(world):
    events = [json.loads(line) for line in world.read("events.jsonl").splitlines()]
    return [event for event in events if "reading" in event]


def continued(world):
    turns = [move for move in moves(world) if not move["key"].endswith("/fix")]
    return [move["conversation"].get("continued", False) for move in turns]


def thorough(world, steps, agent, *flags):
    """With an opening, the author too has a conversation to go on with."""
    mine = seat(world, agent, **{"continue": True})
    return run(world, steps, "review", "HEAD", "--thorough", "--reviewer", mine, *flags)


def counted_once(world, result):
    requests, usage = len(world.calls), result.json["usage"]
    assert (usage["input_tokens"], usage["output_tokens"]) == (100 * requests, 10 * requests)
    prices = {round(m["usage"]["cost_usd"] / m["usage"]["input_tokens"], 12) for m in moves(world) if usage["cost_usd"]}
    return len(prices) <= 1


@EACH
def test_the_model_is_passed_on_and_the_web_is_off(world, agent):
    request = first_request(world, f"{agent}:{'mock/' if agent == 'opencode' else ''}some-model")

    assert re.search(r'"model": ?"some-model"|/some-model:', request)
    assert not re.search(f"{WEB}|{FAST}", request, re.I)
    assert moves(world)[0].get("conversation") is None


@EACH
def test_every_option_that_a_seat_declares_shows_on_the_wire(world, agent):
    signs = {"effort": ("high", EFFORT), "fast": (True, FAST), "search": (True, WEB)}
    declared = {name: signs[name] for name in AGENTS[agent].options - {"continues"}}
    del world.env["COPILOT_OFFLINE"]  # it would take the web tools away
    use = {"codex": "codex:gpt-5.5", "copilot": "copilot:gpt-5.4"}.get(agent, agent)
    request = first_request(world, seat(world, use, **{name: value for name, (value, _) in declared.items()}))

    assert [name for name, (_, sign) in declared.items() if not re.search(sign, request, re.I)] == []


@EACH
def test_a_continued_conversation_keeps_each_role_and_counts_each_move_once(world, agent):
    steps = {
        "author": [say("MY OPENING"), *fix(agent), say("O1: revise — guarded")],
        "reviewer": [say(BLOCKER + DISAGREE), write(agent, "CHECKOUT/new.txt"), say(RESOLVED, find="new.txt")],
    }
    result = thorough(world, steps, agent)

    assert result.outcome == (1, "CONSENSUS", "changes-needed", "agreed"), result.err
    assert continued(world) == [False, False, True, True]
    assert bodies(world, "reviewer")[-1].count("You are the reviewer of a code change") >= 2
    assert world.git("show", f"{result.json['revisions'][0]['commit']}:stats.py") + "\n" == FIXED
    assert not [path for call in world.calls for path in call["found"]]
    assert counted_once(world, result)


@EACH
def test_a_lost_conversation_gives_way_to_a_fresh_one(world, agent):
    # The author's turn deletes whatever the CLI has stored.
    stores = ".claude/projects .codex/sessions .codex/*.sqlite* .gemini/tmp .local/share/opencode .grok/sessions"
    world.program("forget", f'cd "$HOME"; rm -rf {stores} .copilot/session-st*; echo "O1: rebut — stats.py:1 is fine"')
    steps = {"reviewer": [say(BLOCKER + DISAGREE), say("O1: withdrawn — so it is\n\n" + AGREE)]}
    result = quick(world, steps, seat(world, agent, **{"continue": True}), "--author", "cmd:forget")

    assert result.code == 0, result.err
    assert [move["conversation"].get("continued", False) for move in moves(world)[::2]] == [False, False]
    assert bodies(world)[-1].count("You are the reviewer of a code change") == 1
    assert [move["usage"]["input_tokens"] for move in moves(world)[::2]] == [100, 100]


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_conversation_goes_on_in_another_checkout(world, agent):
    opening = {"author": [say("MY OPENING")], "reviewer": [say(BLOCKER + DISAGREE)]}
    thorough(world, opening, agent, "--max-calls", "2")
    (checkouts,) = world.home.glob("**/git-debate/checkouts")
    shutil.rmtree(checkouts)
    steps = {"author": [*fix(agent), say("O1: revise — guarded")], "reviewer": [say(RESOLVED)]}
    result = run(world, steps, "resume", "--max-calls", "5")

    assert continued(world) == [False, False, True, True], result.err
    assert world.git("show", f"{result.json['revisions'][0]['commit']}:stats.py") + "\n" == FIXED


def test_a_continuation_that_fails_is_paid_for_and_the_author_is_told(world):
    steps = {
        "author": [say("MY OPENING"), *fix("claude"), {"status": 500}, say("O1: revise — guarded")],
        "reviewer": [say(BLOCKER + DISAGREE), say(RESOLVED)],
    }
    result = thorough(world, steps, "claude")

    assert result.outcome == (1, "CONSENSUS", "changes-needed", "agreed"), result.err
    assert continued(world) == [False, False, False, True]
    assert "may have left edits" in bodies(world, "author")[-1]
    assert result.json["usage"]["input_tokens"] == 100 * (len(world.calls) - 1)


def test_a_new_conversation_that_passes_for_the_old_one_is_counted_whole(world):
    """Codex begins anew, without a word, when it takes an id for a name that it does not know."""
    real = (world.bin / "codex").readlink()
    (world.bin / "codex").unlink()
    unknown = 'for a; do shift; [ "$was" = resume ] && a=unknown-name; set -- "$@" "$a"; was=$a; done'
    world.program("codex", f'{unknown}\nexec {real} "$@"')
    steps = {"author": [say("O1: rebut — stats.py:1")], "reviewer": [say(BLOCKER + DISAGREE), say(RESOLVED)]}
    result = quick(world, steps, seat(world, "codex", **{"continue": True}))

    assert len(moves(world)) >= 3
    assert not any(continued(world))
    assert counted_once(world, result)
