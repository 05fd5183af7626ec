"""The seats' tool for running things, in whole debates of HTTP seats, with the real sandbox."""

import json
import re
import signal
import threading

import psutil
import pytest

from git_debate.core.errors import Cancelled
from git_debate.core.running import Running
from git_debate.turns.slots import ScriptSlots
from tests.support.api_server import API_NAMES, Step, server_fixture  # noqa: F401
from tests.support.projects import provide, sandboxed
from tests.support.terminal import Terminal
from tests.support.world import AGREE, BLOCKER, BUGGY, DISAGREE, GUARDED, finish, wait_for

PROOF = '# expect: ZeroDivisionError\npython3 -c "import stats; stats.mean([])"'
OBJECTION = f"{BLOCKER}```proof\n{PROOF}\n```\n\n{DISAGREE}"
RESOLVED = "O1: resolved — it is guarded\n\n" + AGREE
FIX = ("edit", {"path": "stats.py", "old": "len(xs)", "new": "max(len(xs), 1)"})


@pytest.fixture(autouse=True)
def sandbox(world, unavailable):
    sandboxed(world, unavailable)


def run(script=None, **arguments):
    return "run", {"script": script, **arguments}


def review(world, server, *flags, seat="openai:m"):
    return world.run(
        "review", "HEAD", "--json", "--quick", "--author", seat, "--reviewer", seat, *flags, env=server.env
    )


def told(world, server, *calls, flags=()):
    """What a reviewer is told of these calls."""
    server.steps["reviewer"] = [Step(calls=list(calls)), AGREE]
    result = review(world, server, *flags)
    assert result.code == 0, result.err
    return server.chats[-1].results


def recorded(world):
    events = map(json.loads, world.read("events.jsonl").splitlines())
    return [event for event in events if event["event"] == "seat-ran"]


@pytest.mark.parametrize("api", API_NAMES)
def test_each_api_offers_the_tool(world, server, api):
    use = 'use = "openai:m"\napi = "responses"' if api == "responses" else f'use = "{api}:m"'
    world.configure(f"[seats.mine]\n{use}\n")
    server.steps["reviewer"] = [Step(calls=[run("cat notes.txt")]), AGREE]

    result = review(world, server, seat="mine")

    assert result.code == 0, result.err
    assert "run" in server.chats[0].tools
    assert "exit 0" in server.chats[-1].results[0]
    assert "one\ntwo\nthree" in server.chats[-1].results[0]


def test_the_authors_run_of_a_proof_has_the_tests_that_it_failed_with(world, server):
    world.commit({"stats.py": GUARDED})
    world.commit({"stats.py": BUGGY, "tests/names.txt": "TestOld\n"})
    server.steps["reviewer"] = [OBJECTION.replace("python3", "grep -q TestOld tests/names.txt\npython3"), RESOLVED]
    clash = ("edit", {"path": "tests/names.txt", "old": "TestOld", "new": "TestEmpty"})
    server.steps["author"] = [Step(calls=[FIX, clash, run(proofs="O1")]), "O1: revise — guarded"]

    result = review(world, server)

    assert result.json["revisions"][0]["accepted"], result.err
    (results,) = (chat.results for chat in server.chats if chat.results)
    assert "The proof of O1 on your edited files: exit 0" in results[-1]


def test_the_reviewer_tries_its_proof_and_the_author_its_fix(world, server):
    server.steps["reviewer"] = [Step(calls=[run(PROOF, at="both")]), OBJECTION, RESOLVED]
    check = run(proofs="all", tests=True)
    server.steps["author"] = [Step(calls=[check, FIX, check]), "O1: revise — guarded"]

    result = review(world, server, "--test", 'python3 -c "import stats; assert stats.mean([2]) == 2"')

    assert result.outcome == (1, "CONSENSUS", "changes-needed", "agreed"), result.err
    (tried,), (before, _, after) = (chat.results for chat in server.chats if chat.results)
    assert f"The script on the head {world.head[:12]}: exit 1" in tried
    assert f"The script on the base {world.base[:12]}: exit 0" in tried
    assert "would be judged `regression`" in tried
    assert f"The proof of O1 on the head {world.head[:12]}: exit 1" in before
    assert "The proof of O1 on your edited files: exit 0" in after
    assert '== 2"` on your edited files: exit 0' in after
    assert "Left in this turn: 18 runs" in after
    runs = sorted((each["key"], each["edits"], each["code"]) for each in recorded(world))
    assert runs == [
        *(("r1/reviewer", False, 0), ("r1/reviewer", False, 1)),
        *(("r2/author", False, 0), ("r2/author", False, 1), ("r2/author", True, 0), ("r2/author", True, 0)),
    ]
    assert "Round 2 · author ran on its edited files: exit 0" in result.err
    assert "In this turn it ran, on its edited files" in world.read("transcript.md")
    assert [[each["exit"] for each in move["runs"]] for move in result.json["moves"]][2] == []
    assert sorted(each["edits"] for each in result.json["moves"][1]["runs"]) == [False, False, True, True]
    assert "Ran on its edited files: exit 0" in world.run("show", "--format", "html").out


def test_a_run_is_no_evidence_and_no_other_seat_is_shown_it(world, server):
    look = run('# expect: ZeroDivisionError\necho "only" mine; python3 -c "import stats; stats.mean([])"', at="both")

    def reviewer(body):
        if "O1" not in str(body):
            return BLOCKER + DISAGREE if body["messages"][1:] else Step(calls=[look])
        transcript = re.search(r"/[\w/.-]+/notes/", str(body))[0] + "transcript.md"
        return (
            "O1: upheld — it fails\n" + DISAGREE
            if body["messages"][1:]
            else Step(calls=[("read", {"path": transcript})])
        )

    server.steps = {"reviewer": [reviewer], "author": ["O1: rebut — stats.py:1 is never given one"]}

    result = review(world, server, "--rounds", "2")

    assert [(each["proof"], each["runs"]) for each in result.json["objections"]] == [(None, [])]
    assert "mean() divides by zero" in server.chats[-1].results[0]
    assert ["only mine" in str(chat.body) for chat in server.chats] == [False, True, False, False, False]
    assert "only mine" in world.read("transcript.md")
    assert world.run("resume", "--json").outcome == result.outcome


def test_edits_that_are_only_tried_leave_nothing_in_the_repository(world, server):
    server.steps["reviewer"] = [BLOCKER + DISAGREE]
    draft = ("edit", {"path": "draft.py", "new": "print('a draft')\n"})
    undo = ("edit", {"path": "draft.py", "delete": True})
    server.steps["author"] = [
        Step(calls=[draft, run("python3 draft.py; touch litter"), undo, run("echo *")]),
        "O1: concede",
    ]
    before = world.user_state(), world.git("count-objects", "-v")

    assert review(world, server, "--rounds", "2").code == 1

    _, tried, _, listed = next(chat.results for chat in server.chats if chat.results)
    assert "printed:\na draft" in tried
    assert "printed:\nnotes.txt stats.py" in listed
    assert (world.user_state(), world.git("count-objects", "-v")) == before
    assert list((world.root / "tmp").iterdir()) == []


def test_bad_arguments_cost_no_run_and_the_bounds_are_told(world, server):
    world.configure("max_runs = 2\nproof_timeout = 1\n")
    calls = [run("true", at="yesterday"), run(), run("true", cwd="/"), run(proofs=["O7"]), run(tests=True)]
    long = run("echo first; python3 -c \"print('é' * 90000)\"; echo last")

    *refused, slow, cut, spent = told(world, server, *calls, run("echo begun; sleep 30"), long, run("true"))

    assert all(text.startswith("Nothing was run. ") for text in refused), refused
    assert "here, head, base, both" in refused[0]
    assert "no proof of O7" in refused[3]
    assert "begun" in slow
    assert "1 s" in slow.partition("\n")[0]
    assert all(part in cut for part in ("first", "bytes are left out here", "last"))
    assert len(cut.encode()) < 20_000
    assert "has had the 2 runs that it is allowed" in spent
    assert len(recorded(world)) == 2


def test_runs_leave_the_seat_time_to_reply(world, server):
    first, second = told(world, server, run("sleep 60"), run("true"), flags=("--timeout", "8"))
    assert "exit" not in first
    assert "time for running things is used up" in second


def test_a_result_is_cut_to_the_models_context(world, server):
    world.configure('[seats.small]\nuse = "openai:m"\ncontext = 8000\n')
    server.steps["reviewer"] = [Step(calls=[run("python3 -c \"print('1234567\\n' * 1900, 'last')\"")]), AGREE]
    assert review(world, server, seat="small").code == 0
    (result,) = server.chats[-1].results
    assert len(result) < 6000
    assert all(part in result for part in ("exit 0", "last", "Left in this turn"))


@pytest.mark.parametrize("cause", ["--proofs=off", "--classic", "max_runs = 0", "no sandbox", "a patch"])
def test_it_is_not_offered_where_nothing_may_run(world, server, cause):
    target, flags = ["HEAD"], [cause] * cause.startswith("--")
    if cause == "no sandbox":
        (world.bin / "bwrap").unlink()
    elif cause == "a patch":
        (world.root / "patch").write_text("--- a/other.py\n+++ b/other.py\n@@ -1 +1 @@\n-a = 1\n+a = 2\n")
        target = ["--patch", world.root / "patch"]
    elif not flags:
        world.configure(cause)
    server.steps["reviewer"] = [AGREE]
    flags += [] if cause == "--classic" else ["--thorough"]  # so that the author is called too
    world.run("review", *target, "--author", "openai:m", "--reviewer", "openai:m", *flags, env=server.env)
    assert {tuple(chat.tools) for chat in server.chats} == {("read", "grep", "list")}


def test_a_proof_can_be_tried_on_a_first_commit(world, server):
    world.git("checkout", "-q", "--orphan", "first")
    world.commit({})
    (tried,) = told(world, server, run(PROOF, at="BOTH"))
    assert "would be judged `reproduced`" in tried


def test_another_format_has_it_with_the_users_setup(world, server):
    world.configure('setup = "export ANSWER=42"\n')
    server.step_for = lambda chat: Step(AGREE) if chat.results else Step(calls=[run("echo $ANSWER")])
    world.run("discuss", "Is it 42?", "--rounds", "1", "--author", "openai:m", "--reviewer", "openai:m", env=server.env)
    assert "printed:\n42" in server.chats[-1].results[0]


def test_a_run_is_shown_during_the_turn_and_an_interrupt_ends_the_next(world, server):
    server.steps["reviewer"] = [Step(calls=[run("echo one"), run("sleep 100")]), AGREE]
    seats = ("--author", "openai:m", "--reviewer", "openai:m")
    with (world.root / "err").open("w") as err:
        process = world.start("review", "HEAD", "--quick", *seats, env=server.env, stderr=err)
    wait_for(lambda: "exit 0 · echo one" in (world.root / "err").read_text())
    sleeper = wait_for(lambda: [each for each in psutil.Process(process.pid).children(True) if each.name() == "sleep"])

    process.send_signal(signal.SIGINT)

    assert finish(process, 20).code == 130
    assert psutil.wait_procs(sleeper, 5)[1] == []
    assert world.run("resume", env=server.env).code == 0


def test_all_seats_and_proofs_share_the_cores(monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 1)
    slots, stop = ScriptSlots(), threading.Event()
    with slots.taken(stop, Running("", "")):
        threading.Timer(0.1, stop.set).start()
        with pytest.raises(Cancelled), slots.taken(stop, Running("", "")):
            pytest.fail("two scripts ran on one core")
    with slots.taken(threading.Event(), Running("", "")):
        pass


def test_a_panels_blind_opening_does_not_show_what_was_run(world, server):
    server.step_for = lambda chat: Step("Yes.") if chat.results or not chat.tools else Step(calls=[run("echo a-hint")])
    seats = ("--with", "openai:a,openai:b", "--moderator", "openai:m")
    result = world.run("panel", "Is it 42?", "--rounds", "1", *seats, env=server.env)
    opening = [line for line in result.err.splitlines() if ", opening ran " in line]
    assert opening, result.err
    assert all(line.endswith("ran a script") for line in opening)


@pytest.mark.slow
def test_the_live_view_shows_a_build_and_a_run_while_they_last(world, server, unavailable):
    if not provide(world, "make", "cc", "xargs"):
        unavailable("make or a C compiler is not installed")
    base = world.commit({"Makefile": "all: main.c\n\tsleep 1\n", "stats.py": GUARDED, "main.c": "int one;\n"})
    head = world.commit({"stats.py": BUGGY, "main.c": "int two;\n"})
    server.steps |= {"reviewer": [Step(calls=[run("sleep 1")]), OBJECTION], "author": ["O1: concede"]}
    seats = ("--author", "openai:m", "--reviewer", "openai:m")

    terminal = Terminal(world, "review", "HEAD", "--quick", "--yes", "--rounds", "1", *seats, **server.env)

    terminal.sees(f"building the head {head[:12]} · sleep 1")
    terminal.sees(f"running on the head {head[:12]} · sleep 1")
    assert "running on" not in terminal.sees(f"building the base {base[:12]}")
    terminal.process.terminate()
    terminal.finish()
    assert "building" not in terminal.last


def test_the_reviewer_of_a_fix_runs_things_on_the_code_before_that_fix(world):
    other = "[major] notes.txt:1 — the count starts at the wrong number\n> one\nEvery total is off.\n\n"
    before = 'set -- $(git tag --points-at HEAD~1); git debate run --at "$2" -- cat stats.py notes.txt'
    steps = {
        "r1/reviewer": BLOCKER + other + DISAGREE,
        "r2/author": {
            "say": "O1: revise — guarded\nO2: rebut — see notes.txt:1",
            "write": {"stats.py": GUARDED + "#\n"},
        },
        "r2/reviewer": "O1: resolved — it is guarded\nO2: upheld — see stats.py:1\n\n" + DISAGREE,
        "r3/author": {"say": "O2: revise — notes.txt", "write": {"notes.txt": "zero\n"}},
        "r3/fix": {"say": AGREE, "sh": f"{before} > {world.root}/seen"},
        "r3/reviewer": "O2: resolved — it is right\n\n" + AGREE,
    }

    result = world.debate(steps, "--quick")

    assert result.states == {"O1": "resolved", "O2": "resolved"}, result.err
    assert (world.root / "seen").read_text() == GUARDED + "#\none\ntwo\nthree\n"
