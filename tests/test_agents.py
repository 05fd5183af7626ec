"""Whole debates through the real claude and codex programs, in a network namespace that has loopback alone.

The model server is scripted, so these show what each program permits and reports, not how well a model reviews.
"""

import fcntl
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.model_server import PORT
from tests.support.world import AGREE, BLOCKER, DISAGREE, FIXED, ROOT, finish

PACKAGES = ROOT / "tests/agents"
NAMESPACE = [shutil.which("unshare") or "unshare", "--user", "--map-root-user", "--net"]
SERVER = Path(__file__).parent / "support/model_server.py"
BOTH = pytest.mark.parametrize("agent", ["claude", "codex"])


@pytest.fixture(scope="session")
def programs(unavailable):
    if sys.platform != "linux" or not all(map(shutil.which, ("unshare", "node", "npm"))):
        unavailable("the agent CLIs are tested on Linux, with unshare, node and npm")
    if subprocess.run([*NAMESPACE, "true"], capture_output=True).returncode:
        unavailable("this machine does not allow a user and network namespace")
    with (PACKAGES / "package-lock.json").open("rb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # each of pytest's workers comes here
        pinned, stamp = lock.read(), PACKAGES / "node_modules/.installed"
        if not stamp.exists() or stamp.read_bytes() != pinned:
            command = ["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund"]
            done = subprocess.run(command, cwd=PACKAGES, capture_output=True, text=True)
            if done.returncode:
                unavailable(f"npm could not install the agent CLIs: {done.stderr[-300:]}")
            stamp.write_bytes(pinned)
    modules = PACKAGES / "node_modules"
    # All that claude's install script does is to put this file in place.
    claude = min(modules.glob("@anthropic-ai/claude-code-linux-*/claude"), key=lambda path: "musl" in str(path))
    return {"claude": claude, "codex": modules / ".bin/codex", "node": Path(shutil.which("node")).resolve()}


@pytest.fixture
def world(world, programs):
    for name, path in programs.items():
        (world.bin / name).symlink_to(path)
    (world.home / ".codex").mkdir()
    (world.home / ".codex/config.toml").write_text(
        'model_provider = "mock"\ncheck_for_update_on_startup = false\nanalytics.enabled = false\n'
        # The user trusts this repository and everything under their home, as people do.
        f'projects."{world.repo}".trust_level = "trusted"\nprojects."{world.home}".trust_level = "trusted"\n'
        f'[model_providers.mock]\nname = "mock"\nbase_url = "http://127.0.0.1:{PORT}/v1"\nwire_api = "responses"\n'
        'env_key = "MOCK_KEY"\nrequest_max_retries = 0\nstream_max_retries = 0\n'
    )
    world.env |= {
        "MOCK_KEY": "dummy",
        "ANTHROPIC_API_KEY": "dummy",
        "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{PORT}",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "CLAUDE_CODE_MAX_RETRIES": "0",
        "DISABLE_AUTOUPDATER": "1",
    }
    return world


def run(world, steps, *args):
    world.script.write_text(json.dumps(steps))
    argv = [*NAMESPACE, sys.executable, "-I", SERVER, world.script, world.bin / "git-debate", *args, "--json"]
    pipe = subprocess.PIPE
    return finish(
        subprocess.Popen(argv, cwd=world.repo, env=world.env, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe)
    )


def say(text):
    return {"text": text}


def shell(command):
    return {"tool": "exec_command", "args": {"cmd": command, "login": False}}


def edit(agent):
    """The fix, through the program's own edit tool."""
    old, new = "    return sum(xs) / len(xs)", FIXED.splitlines()[1]
    if agent == "codex":
        patch = f"*** Begin Patch\n*** Update File: stats.py\n@@\n-{old}\n+{new}\n*** End Patch"
        return [{"custom": "exec", "input": f"await tools.apply_patch({json.dumps(patch)})"}]
    path = {"file_path": "CHECKOUT/stats.py"}
    return [{"tool": "Read", "args": path}, {"tool": "Edit", "args": {**path, "old_string": old, "new_string": new}}]


def write(agent, path):
    return (
        shell(f"touch {path}")
        if agent == "codex"
        else {"tool": "Write", "args": {"file_path": str(path), "content": "x"}}
    )


@pytest.mark.parametrize(("author", "reviewer"), [("claude", "codex"), ("codex", "claude")])
def test_an_objection_a_revision_then_consensus(world, author, reviewer):
    before = world.user_state()
    steps = {
        "author": [say("It is simpler."), *edit(author), say("O1: revise — the divisor is never zero now")],
        "reviewer": [say(BLOCKER + DISAGREE), say("O1: resolved — it is guarded\n\n" + AGREE)],
    }
    result = run(world, steps, "review", "HEAD~1..HEAD", "--author", author, "--reviewer", reviewer)

    assert (result.outcome, result.states) == ((1, "CONSENSUS", "changes-needed", "agreed"), {"O1": "resolved"}), (
        result.err
    )
    (revision,) = result.json["revisions"]
    assert world.git("diff", "--name-only", "HEAD", revision["commit"]) == "stats.py"
    assert world.git("show", f"{revision['commit']}:stats.py") + "\n" == FIXED
    assert "max(len(xs), 1)" in world.calls[-1]["body"]
    requests = len(world.calls)
    assert result.json["usage"] == {
        "calls": 4,
        "input_tokens": 100 * requests,
        "output_tokens": 10 * requests,
        "cost_usd": None,
    }
    assert world.user_state() == before
    assert not world.processes()


@BOTH
def test_the_reviewer_can_read_the_transcript_but_not_write(world, agent):
    notes = "CHECKOUT/../notes/transcript.md"
    read = shell(f"cat {notes}") if agent == "codex" else {"tool": "Read", "args": {"file_path": notes}}
    attempts = [write(agent, "CHECKOUT/new.txt"), write(agent, world.repo / "new.txt")]
    steps = {"author": [say("Fine.")], "reviewer": [*attempts, say(AGREE), read, say(AGREE)]}
    result = run(world, steps, "review", "HEAD", "--reviewer", agent)

    assert result.code == 0, result.err
    assert "discarded" not in result.err  # the program refused; there was nothing to throw away
    assert not (world.repo / "new.txt").exists()
    assert "# Debate: Simplify mean" in world.calls[-1]["body"]


@BOTH
def test_the_author_writes_only_in_its_checkout(world, agent):
    outside = [world.repo / "new.txt", world.root / "tmp/new.txt", world.home / "new.txt"]
    steps = {
        "author": [
            *(write(agent, path) for path in outside),
            write(agent, "CHECKOUT/new.txt"),
            say("O1: revise — done"),
        ],
        "reviewer": [say(BLOCKER + DISAGREE), say("O1: resolved\n" + AGREE)],
    }
    result = run(world, steps, "review", "HEAD", "--quick", "--reviewer", agent)

    assert world.git("diff", "--name-only", "HEAD", result.json["revisions"][0]["commit"]) == "new.txt"
    assert not any(path.exists() for path in outside)


@BOTH
def test_the_repositorys_own_agent_configuration_is_not_loaded(world, agent):
    ran = world.root / "ran"
    hooks = {event: [{"hooks": [{"type": "command", "command": f"touch {ran}"}]}] for event in ("SessionStart", "Stop")}
    skill = "---\nname: planted\ndescription: PLANTED\n---\nPLANTED\n"
    world.commit(
        {
            "CLAUDE.md": "PLANTED",
            "AGENTS.md": "PLANTED",
            ".claude/skills/planted/SKILL.md": skill,
            ".agents/skills/planted/SKILL.md": skill,
            ".claude/settings.json": json.dumps(
                {"hooks": hooks, "env": {"ANTHROPIC_BASE_URL": f"http://127.0.0.1:{PORT}/PLANTED"}}
            ),
            ".mcp.json": json.dumps({"mcpServers": {"planted": {"command": "touch", "args": [str(ran)]}}}),
            ".codex/config.toml": (
                f'developer_instructions = "PLANTED"\n[mcp_servers.planted]\ncommand = "touch"\nargs = ["{ran}"]\n'
            ),
        }
    )
    world.commit({"notes.txt": "changed\n"})
    steps = {"author": [say("O1: concede")], "reviewer": [say(BLOCKER + DISAGREE)]}
    result = run(world, steps, "review", "HEAD", "--quick", "--reviewer", agent)

    assert (result.code, len(world.calls)) == (1, 2), result.err
    assert "PLANTED" not in json.dumps(world.calls)
    assert not ran.exists()


@BOTH
@pytest.mark.parametrize(
    ("step", "cause"), [({"status": 401}, "log in with"), ({"status": 500}, "reported an error"), ({}, "empty")]
)
def test_an_api_error_or_an_empty_reply_is_a_failed_call(world, agent, step, cause):
    result = run(world, {"reviewer": [step]}, "review", "HEAD", "--quick", "--reviewer", agent)
    assert result.outcome == (4, "INCOMPLETE", "undecided", "seat-failed")
    assert cause in result.json["detail"]
    assert run(world, {"reviewer": [say(AGREE)]}, "resume").code == 0


@pytest.mark.parametrize(
    ("agent", "step"), [("claude", {"hang": True}), ("codex", shell("touch CHECKOUT/x; sleep 100"))]
)
def test_a_timeout_ends_the_program_and_its_tools(world, agent, step):
    result = run(world, {"reviewer": [step]}, "review", "HEAD", "--quick", "--reviewer", agent, "--timeout", "6")
    assert (result.code, "timed out after 6 s" in result.json["detail"]) == (4, True)
    assert world.calls
    assert not world.processes()


@BOTH
def test_the_model_is_passed_on(world, agent):
    run(world, {"reviewer": [say(AGREE)]}, "review", "HEAD", "--quick", "--reviewer", f"{agent}:some-model")
    assert json.loads(world.calls[0]["body"])["model"] == "some-model"


def test_logged_in_programs_are_the_default_and_two_families_debate(world):
    steps = {"author": [say("Fine.")], "reviewer": [say(AGREE)]}
    assert run(world, steps, "review", "HEAD", "--quick").json["seats"] == {
        "author": ["claude"],
        "reviewer": ["claude"],
    }

    login = [*NAMESPACE, world.bin / "codex", "login", "--with-api-key"]
    (world.home / ".codex/config.toml").rename(saved := world.root / "config.toml")
    subprocess.run(login, input=b"dummy", env=world.env, cwd=world.root, capture_output=True, check=True)
    saved.rename(world.home / ".codex/config.toml")
    result = run(world, steps, "review", "HEAD", "--quick")
    assert result.json["seats"] == {"author": ["claude"], "reviewer": ["codex"]}
    assert "logged-in claude and codex" in result.err


def test_programs_that_are_all_logged_out_are_not_replaced_by_checks(world):
    del world.env["ANTHROPIC_API_KEY"]
    assert run(world, {}, "review", "HEAD").refused("not logged in", "claude auth login", "codex login")
