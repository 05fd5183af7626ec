"""The tokens and the cost that --estimate foresees."""

import json
from collections import Counter

import pytest
from msgspec.structs import replace

from git_debate.app.estimate import _shares
from git_debate.core.events import Moved, Started
from git_debate.core.forecast import PastCall, Range, Work, forecast
from git_debate.core.topic import Mode, Role, SeatSpec
from git_debate.core.values import Usage
from git_debate.reports.estimate import as_json, lines
from git_debate.seats.overhead import HTTP_TOOL_BYTES
from git_debate.store import read_folder
from tests.support import formats
from tests.support.api_server import Step, server_fixture  # noqa: F401
from tests.support.projects import provide
from tests.support.world import AGREE

PRICED = SeatSpec("paid", "openai", "m", input_price=10, output_price=100)
WORK = Work(PRICED, calls=2, brief=4000, overhead=8000, requests=(1, 3))


def estimate(world, server, *args, more=""):
    world.configure(f'reviewer = "paid"\nauthor = "paid"\n[seats.paid]\nuse = "openai:m"\n{more}')
    world.env |= server.env
    return world.run(*(args or ("review", "HEAD")), "--estimate", "--json").json["estimate"]


def test_each_request_of_a_tool_loop_holds_all_before_it():
    found = forecast(WORK, [])
    assert found.tokens == Range(2 * (3000 + 500), 2 * (3000 + 4500 + 6000 + 4000))
    assert (found.cost.low, found.cost.high) == pytest.approx((2 * (0.03 + 0.05), 2 * (0.135 + 0.4)))


def test_a_seat_without_a_loop_sends_its_brief_once():
    assert forecast(replace(WORK, overhead=None), []).tokens == Range(2 * 1500, 2 * 5000)


def test_a_continued_conversation_sends_its_earlier_turns_again():
    assert forecast(replace(WORK, earlier_turns=1), []).tokens.low == 2 * (3000 + 1500 + 500)


def test_past_calls_are_scaled_to_the_brief_and_give_a_price():
    work = replace(WORK, seat=SeatSpec("claude", "claude"), calls=1, brief=12_000)
    found = forecast(work, [PastCall(2000, Usage(30_000, 0, 0.3))] * 3)
    assert found.tokens == Range(40_000, 90_000)
    assert (found.cost.low, found.cost.high) == pytest.approx((0.4, 0.9))


def test_a_cost_that_lacks_a_seat_is_not_given_as_the_whole():
    usual = [forecast(WORK, []), forecast(replace(WORK, seat=SeatSpec("codex", "codex")), [])]
    assert dict(lines(usual, usual))["Cost"].startswith("$0.16 to $1.10, without codex")
    assert as_json(usual)["cost_usd"] is None


@pytest.mark.parametrize(
    "table",
    [
        formats.discussion,
        formats.panel,
        formats.planning,
        *(lambda mode=mode: formats.tournament(mode=mode) for mode in Mode),
    ],
)
def test_the_calls_are_shared_among_the_roles_as_a_debate_shares_them(table):
    record = table().record
    # A plan's debaters are also its reviewers.
    made = Counter(s.role if record.topic.in_role(s.role) else Role.DEBATER for s in record.of(Started))
    shares = _shares(record.topic, made.total())
    for role, calls in made.items():
        share = sum(weight for member, weight in shares if member.role is role) / sum(weight for _, weight in shares)
        assert share == pytest.approx(calls / made.total(), abs=0.15)


def test_the_tools_of_an_http_seat_are_as_large_as_counted(world, server):
    server.steps["reviewer"] = [AGREE]
    assert estimate(world, server)["by_seat"][0]["basis"] == "tool-loop"
    assert estimate(world, server, more="tools = false")["by_seat"][0]["basis"] == "briefs"
    estimate(world, server)
    provide(world, "bwrap", "bash")
    assert world.run("review", "HEAD").code == 0
    (move,) = read_folder(world.folders[0]).of(Moved)
    assert len(json.dumps(server.chats[0].body)) - move.sent == pytest.approx(HTTP_TOOL_BYTES, rel=0.15)


def test_real_usage_goes_before_the_model_also_once_the_folder_is_gone(world, server):
    server.steps["reviewer"] = [Step(AGREE, usage=(900_000, 1000))]
    prices = "input_price = 10\noutput_price = 0"
    assert estimate(world, server, more=prices)["tokens"]["high"] < 900_000
    assert world.run("review", "HEAD").code == 0
    world.git("clean", "-qfdx", ".debate")
    world.commit({"more.txt": "more\n"})
    found = estimate(world, server, more=prices)
    assert 300_000 < found["tokens"]["low"] < 900_000 < found["tokens"]["high"]
    assert found["cost_usd"]["low"] < 9 < found["cost_usd"]["high"]
    assert "what it used in 1 earlier call" in world.run("review", "HEAD", "--estimate").out
    assert estimate(world, server, more='effort = "low"')["by_seat"][0]["basis"] == "tool-loop"


@pytest.mark.parametrize("name", formats.COMMANDS)
def test_every_format_counts_the_overhead_of_an_agent_cli(world, name):
    for agent in ("claude", "codex"):
        world.program(agent, "exit 1")

    def estimated(agent):
        return world.run(name, "Q", "--reviewer", agent, "--estimate", "--json").json["estimate"]

    small, large = estimated("claude"), estimated("codex")
    assert large["tokens"]["low"] > small["tokens"]["low"] > small["bytes"]["expected"] / 4 + 3000
    assert sum(seat["calls"] for seat in large["by_seat"]) == pytest.approx(large["calls"]["expected"], abs=0.5)


def test_seats_without_a_model_take_no_tokens(world):
    found = world.run("review", "HEAD", "--reviewer", "checks", "--estimate", "--json").json["estimate"]
    assert (found["tokens"], found["by_seat"]) == ({"low": 0, "high": 0}, [])
