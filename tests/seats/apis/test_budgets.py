"""Budgets and limits with a seat that reports its usage."""

import pytest

from tests.support.api_server import Step, server_fixture  # noqa: F401
from tests.support.world import AGREE

LOOKS = Step(calls=[("read", {"path": "stats.py"})], usage=(100_000, 10))


def review(world, server, *flags, more=""):
    world.configure(f'reviewer = "paid"\n[seats.paid]\nuse = "openai:m"\ninput_price = 10\noutput_price = 0\n{more}')
    world.env |= server.env
    return world.run("review", "HEAD", "--json", *flags)


@pytest.mark.parametrize(("usage", "move_cost", "total_cost"), [((1500, 10), 0.015, 0.06), (None, None, None)])
def test_a_cost_limit_pauses_also_where_the_server_reports_nothing(world, server, usage, move_cost, total_cost):
    server.steps.update(author=[Step("Fine.", usage=usage)], reviewer=[Step(AGREE, usage=usage)])
    paused = review(world, server, "--thorough", "--max-cost", "0.001")
    assert (paused.json["reason"], len(server.chats)) == ("budget", 2)
    done = world.run("resume", "--max-cost", "1", "--json")
    assert (done.code, done.json["usage"]["cost_usd"]) == (0, total_cost)
    assert [move["cost_usd"] for move in done.json["moves"]] == [move_cost] * 4


def test_a_call_that_has_spent_the_budget_is_wound_up(world, server):
    server.steps["reviewer"] = [LOOKS]
    result = review(world, server, "--quick", "--max-tokens", "1000")
    assert (result.code, len(server.chats)) == (4, 2)


def test_what_a_call_had_used_at_the_deadline_counts(world, server):
    server.steps["reviewer"] = [LOOKS, Step(hang=True)]
    result = review(world, server, "--quick", "--deadline", "5")
    assert (result.json["reason"], result.json["usage"]["input_tokens"]) == ("deadline", 100_000)


def test_a_brief_of_which_the_server_read_a_fraction_is_no_review(world, server):
    world.commit({"a.txt": "a few more words\n" * 4000})
    server.steps["reviewer"] = [Step(AGREE, usage=(4000, 10))]
    assert review(world, server, "--quick").json["reason"] == "seat-failed"


def test_resume_takes_a_context_that_has_been_raised(world, server):
    server.steps["reviewer"] = [AGREE]
    assert "raise the seat's `context`" in review(world, server, "--quick", more="context = 500").json["detail"]
    review(world, server, "--estimate", more="context = 50_000")
    assert world.run("resume").code == 0
