"""Whole debates with the HTTP seats, through the command line."""

import signal
import time

import pytest

from tests.support.api_server import KEY, KINDS, Step, refusal, server_fixture  # noqa: F401
from tests.support.world import AGREE, BLOCKER, BUGGY, DISAGREE, FIXED, finish

each_api = pytest.mark.parametrize("kind", KINDS)
RESOLVED = "O1: resolved — it is guarded\n\n" + AGREE
REVISE = "O1: revise — the divisor is never zero now\n"


def seats(seat):
    return "review", "HEAD", "--json", "--author", seat, "--reviewer", seat


def key_is_nowhere(world, *runs):
    stored = [path.read_text(errors="replace") for path in (world.repo / ".debate").rglob("*") if path.is_file()]
    printed = [run.out + run.err for run in runs]
    return not any(KEY in text for text in stored + printed)


def revised(world, run):
    (revision,) = run.json["revisions"]
    return world.git("show", f"{revision['commit']}:stats.py") + "\n"


@each_api
def test_a_debate_with_tools(world, server, kind):
    (world.home / "private.txt").write_text("the user's own\n")
    before = world.user_state()
    looks = [("read", {"path": "stats.py"}), ("read", {"path": str(world.home / "private.txt")})]
    fix = ("edit", {"path": "stats.py", "old": "len(xs)", "new": "max(len(xs), 1)"})
    server.steps["reviewer"] = [Step(calls=[*looks, fix]), BLOCKER + DISAGREE, Step(calls=looks[:1]), RESOLVED]

    def author(body):
        may_edit = "'edit'" in str(body)
        is_first_turn = len(body["messages"]) == 1
        return Step(calls=[fix]) if may_edit and is_first_turn else REVISE

    server.steps["author"] = [author]

    run = world.run(*seats(f"{kind}:m"), env=server.env)

    assert run.outcome == (1, "CONSENSUS", "changes-needed", "agreed")
    assert revised(world, run) == FIXED
    assert run.json["usage"]["input_tokens"] == 100 * len(server.chats)
    code, private, edit = next(chat.results for chat in server.chats if len(chat.results) == 3)
    assert "sum(xs) / len(xs)" in code
    assert "outside the checkout" in private
    assert "no tool named edit" in edit
    last = [chat for chat in server.chats if chat.role == "reviewer"][-1]
    assert "max(len(xs), 1)" in last.results[0]
    assert world.user_state() == before
    assert key_is_nowhere(world, run)


def test_a_debate_by_edit_blocks(world, server):
    world.configure(f'[seats.local]\nuse = "openai:m"\nbase_url = "{server.url}/v1"\ntools = false\n')
    server.steps["reviewer"] = [BLOCKER + DISAGREE, RESOLVED]
    server.steps["author"] = [
        f"{REVISE}\n```edit stats.py\n<<<<<<< SEARCH\n{BUGGY}=======\n{FIXED}>>>>>>> REPLACE\n```"
    ]

    run = world.run(*seats("local"))

    assert run.outcome == (1, "CONSENSUS", "changes-needed", "agreed")
    assert revised(world, run) == FIXED
    assert not any(chat.tools for chat in server.chats)
    assert any("<<<<<<< SEARCH" in chat.brief and f"```text\n{BUGGY}```" in chat.brief for chat in server.chats)


@each_api
def test_each_failure_pauses_the_debate_and_resume_goes_on(world, server, kind):
    """One debate meets them all, which also shows that a failed resume can be resumed."""
    failures = {
        "answered 401": refusal(401, f"{KEY} is wrong"),
        "answered 429": refusal(429, retry_after="0"),
        "answered 500": refusal(500, retry_after="0"),
        "the reply was empty": "",
        "broke off the stream": Step(AGREE, cut="drop"),
        "timed out after 1.5 s": Step(hang=True),
    }
    commands = [(*seats(f"{kind}:m"), "--quick")]
    commands += [("resume", "--json")] * 4
    commands.append(("resume", "--json", "--timeout", 1.5))
    runs = []
    for command, (cause, step) in zip(commands, failures.items(), strict=True):
        steps = [step]
        if "broke" in cause:
            # Three of the four tries go on refusals without a wait, which spares the test the pauses between them.
            steps = [refusal(503, retry_after="0")] * 3 + steps
        server.steps["reviewer"] = steps
        runs.append(world.run(*command, env=server.env))
        assert runs[-1].outcome == (4, "INCOMPLETE", "undecided", "seat-failed")
        assert cause in world.read("verdict.md")
    server.steps["reviewer"] = [AGREE]
    runs.append(world.run("resume", "--json", "--timeout", 60, env=server.env))
    assert runs[-1].outcome == (0, "CONSENSUS", "pass", "agreed")
    assert key_is_nowhere(world, *runs)


def test_an_interrupt_ends_a_blocked_call(world, server):
    server.steps["reviewer"] = [Step(hang=True)]
    process = world.start(*seats("openai:m"), env=server.env)
    assert server.hanging.wait(60)
    began = time.monotonic()
    process.send_signal(signal.SIGINT)
    assert finish(process).code == 130
    assert time.monotonic() - began < 5


def test_a_missing_key_is_refused_before_a_debate_starts(world, server):
    # Were the refusal ever lost, the request would end at our own server, which is no proxy.
    run = world.run(*seats("anthropic:m"), env={"HTTPS_PROXY": server.url})
    assert run.refused("ANTHROPIC_API_KEY is not set")
    assert world.folders == []


def test_a_debate_through_the_responses_api(world, server):
    world.configure('[seats.new]\nuse = "openai:m"\napi = "responses"\n')
    fix = Step(calls=[("edit", {"path": "stats.py", "old": "len(xs)", "new": "max(len(xs), 1)"})], thinking="hm")
    server.steps["reviewer"] = [BLOCKER + DISAGREE, RESOLVED]
    server.steps["author"] = [lambda body: fix if "'edit'" in str(body) and len(body["input"]) == 1 else REVISE]

    run = world.run(*seats("new"), env=server.env)

    assert run.outcome == (1, "CONSENSUS", "changes-needed", "agreed")
    assert revised(world, run) == FIXED
    assert {(chat.path, chat.body["store"]) for chat in server.chats} == {("/v1/responses", False)}
    assert key_is_nowhere(world, run)


def test_the_user_is_told_when_a_model_had_no_tools(world, server):
    server.steps["reviewer"] = [refusal(400, f"tools are not supported with {KEY}"), AGREE]

    run = world.run("review", "HEAD", "--quick", "--reviewer", "openai:m", env=server.env)

    assert run.code == 0
    for shown in (run.out + run.err, world.read("transcript.md")):
        assert "model had no tools, since the server refused them" in " ".join(shown.split())
    assert key_is_nowhere(world, run)
