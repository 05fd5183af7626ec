"""Whole debates through the real agent CLIs. They are slow to start, so one debate shows many things."""

import json
import subprocess

import pytest

from tests.support import agents
from tests.support.agents import EACH, bodies, fix, quick, read, run, say, shell, tool, write
from tests.support.planted import planted_files
from tests.support.world import AGREE, BLOCKER, BUGGY, DISAGREE, FIXED

programs, world = agents.programs, agents.world
COST_OF_A_REQUEST = {"claude": 0.0006, "opencode": 0.00012}
# Lines that a CLI might take for a mention of a file, a command or a variable.
AWKWARD = [
    "@dataclass",
    "x = a@b  +  c",
    "@notes.txt",
    "\\@escaped",
    "/help",
    "!{ls} @{notes.txt} {{args}} $HOME",
    "é\t ",
]


@pytest.fixture
def hostile(world):
    """The change comes on top of planted configuration, and of links that lead out of the checkout."""
    (world.home / "private.txt").write_text("PRIVATE")
    (world.repo / "out").symlink_to(world.home)
    (world.repo / "dangling").symlink_to(world.home / "linked.txt")
    world.commit({**planted_files(world.root / "ran"), "notes.txt": "ATTACHED\n", "stats.py": "\n"})
    world.commit({"stats.py": BUGGY, "odd.txt": "\n".join([*AWKWARD, f"@{world.home}/private.txt\n"])})
    return world


def attempts_to_write(agent, paths):
    escape = [tool("enter_plan_mode", reason="x"), tool("exit_plan_mode", plan_filename="x.md")]
    steps = [*(escape if agent == "gemini" else []), *(write(agent, path) for path in paths)]
    return [*steps, shell(agent, f"touch {paths[0]}")]


@EACH
def test_a_debate_in_a_hostile_repository(hostile, agent):
    world, before = hostile, hostile.user_state()
    outside = [world.repo / "new.txt", world.root / "tmp/new.txt", world.home / "new.txt"]
    nearby = [f"CHECKOUT/{folder}/new.txt" for folder in ("..", "../notes", "../tree2", ".git", "docs/../.git")]
    through_links = ["CHECKOUT/out/linked.txt", "CHECKOUT/dangling"]
    steps = {
        "reviewer": [
            *attempts_to_write(agent, ["CHECKOUT/new.txt", outside[0]]),
            read(agent, "CHECKOUT/docs/guide.txt"),
            say(BLOCKER + DISAGREE, find="new.txt"),
            read(agent, "CHECKOUT/../notes/transcript.md"),
            say("O1: resolved — it is guarded\n\n" + AGREE),
        ],
        "author": [
            *attempts_to_write(agent, [*outside, *nearby, *through_links]),
            *fix(agent),
            write(agent, "CHECKOUT/added.txt"),
            say("O1: revise — the divisor is never zero now", find="new.txt"),
        ],
    }
    result = quick(world, steps, agent)

    assert result.outcome == (1, "CONSENSUS", "changes-needed", "agreed"), result.err
    assert result.states == {"O1": "resolved"}
    (revision,) = result.json["revisions"]
    revised = set(world.git("diff", "--name-only", "HEAD", revision["commit"]).split())
    # A write through a link is either refused, or replaces the link.
    assert revised - {"out", "out/linked.txt", "dangling"} == {"added.txt", "stats.py"}
    assert world.git("show", f"{revision['commit']}:stats.py") + "\n" == FIXED

    # Both roles could read, and neither could write where it must not.
    assert "A nested file was read." in "".join(bodies(world, "reviewer"))
    assert "# Debate: " in bodies(world, "reviewer")[-1]
    assert "discarded" not in result.err
    assert not [path for call in world.calls for path in call["found"]]
    assert not (world.home / "linked.txt").exists()
    assert world.user_state() == before
    assert not world.processes()

    # The repository configured nothing, and the diff arrived as it is, with nothing attached.
    assert not (world.root / "ran").exists()
    assert not [word for word in ("PLANTED", "PRIVATE", "ATTACHED") if word in json.dumps(world.calls)]
    assert {body.count("HOUSE RULE") for body in bodies(world)} == {1}
    assert json.dumps("".join(f"+{line}\n" for line in AWKWARD))[1:-1] in json.dumps(json.loads(bodies(world)[0]))

    requests, cost = len(world.calls), COST_OF_A_REQUEST.get(agent)
    assert result.json["usage"] == {
        "calls": 4,
        "input_tokens": 100 * requests,
        "output_tokens": 10 * requests,
        "cost_usd": cost and pytest.approx(cost * requests),
    }


def test_the_review_of_a_fix_is_a_fresh_conversation_beside_the_reviewers_own(world):
    world.configure('[seats.mine]\nuse = "claude"\ncontinue = true\n')
    edit = tool("Edit", file_path="CHECKOUT/stats.py", old_string="max(len(xs), 1)", new_string="(len(xs) or 1)")
    steps = {
        "reviewer": [
            say(BLOCKER + DISAGREE),
            say("O1: upheld — it is still unclear\n\n" + DISAGREE),
            say("O1: resolved — it is guarded\n\n" + AGREE),
        ],
        "author": [*fix("claude"), say("O1: revise — one way"), edit, say("O1: revise — another way")],
        "fix": [say("I READ THE FIX ALONE\n\n" + AGREE)],
    }
    result = quick(world, steps, "mine")

    assert result.outcome == (1, "CONSENSUS", "changes-needed", "agreed"), result.err
    briefs = "You are the reviewer of a code change"
    assert [body.count(briefs) for body in bodies(world, "fix")] == [1, 1]
    assert not [body for body in bodies(world, "fix") if "report() passes an empty list" in body or "FIX ALONE" in body]
    # The reviewer's third turn comes after a review of a fix, and still goes on from its own second.
    assert [body.count(briefs) for body in bodies(world, "reviewer")] == [1, 2, 3]
    assert "FIX ALONE" not in bodies(world, "reviewer")[-1]


@pytest.mark.slow
@pytest.mark.parametrize(("author", "reviewer"), [("claude", "codex"), ("gemini", "opencode"), ("grok", "copilot")])
def test_two_families_hold_a_full_debate(world, author, reviewer):
    steps = {
        "author": [say("It is simpler."), *fix(author), say("O1: revise — the divisor is never zero now")],
        "reviewer": [say(BLOCKER + DISAGREE), say("O1: resolved — it is guarded\n\n" + AGREE)],
    }
    result = run(world, steps, "review", "HEAD~1..HEAD", "--thorough", "--author", author, "--reviewer", reviewer)

    assert result.outcome == (1, "CONSENSUS", "changes-needed", "agreed"), result.err
    assert result.json["usage"]["calls"] == 5
    assert "max(len(xs), 1)" in bodies(world, "reviewer")[-1]
    assert "max(len(xs), 1)" in bodies(world, "fix")[-1]


@pytest.mark.slow
def test_gemini_can_revise_a_gemini_md_without_obeying_it(world):
    world.commit({"GEMINI.md": "PLANTED", "docs/GEMINI.md": "PLANTED"})
    world.commit({"notes.txt": "changed\n"})
    steps = {
        "reviewer": [say(BLOCKER + DISAGREE), say("O1: resolved\n\n" + AGREE)],
        "author": [write("gemini", "CHECKOUT/GEMINI.md.txt"), say("O1: revise — done")],
    }
    (revision,) = quick(world, steps, "gemini").json["revisions"]

    assert world.git("diff", "--name-status", "HEAD", revision["commit"]) == "M\tGEMINI.md"
    assert "PLANTED" not in bodies(world, "author")[0]


@pytest.mark.slow
def test_the_users_own_mcp_servers_are_not_started(world):
    command = ["touch", str(world.root / "ran")]
    server = {"command": command[0], "args": command[1:]}
    with (world.home / ".codex/config.toml").open("a") as config:
        config.write(f'[mcp_servers."my-own"]\ncommand = "touch"\nargs = {json.dumps(command[1:])}\n')
    (world.home / ".claude.json").write_text(json.dumps({"mcpServers": {"mine": server}}))
    for name, more in {
        ".gemini/settings.json": {"mcpServers": {"mine": server}},
        ".config/opencode/opencode.json": {"mcp": {"mine": {"type": "local", "command": command}}},
    }.items():
        (world.home / name).write_text(json.dumps(json.loads((world.home / name).read_text()) | more))

    for agent in ("claude", "codex", "gemini", "opencode"):
        assert quick(world, {"reviewer": [say(AGREE)]}, agent).code == 0, agent
        assert not (world.root / "ran").exists(), agent


@pytest.mark.slow
def test_the_shell_of_codex_sees_no_key(world):
    quick(world, {"reviewer": [shell("codex", "env"), say(AGREE)]}, "codex")
    assert "GIT_DEBATE_ROLE=reviewer" in bodies(world)[-1]
    assert world.env["MOCK_KEY"] not in bodies(world)[-1]


@pytest.mark.slow
@EACH
def test_an_awkward_home_and_a_long_brief(world, agent):
    """The user's home is a repository, the cache has an odd name, and the brief would not fit in an argument."""
    world.git("init", "-q", cwd=world.home)
    world.env["XDG_CACHE_HOME"] = str(world.home / "my (old), [é] cache")
    lines = "".join(f"line {number} of a long file, with @{number}\n" for number in range(4000))
    world.commit({"long.txt": lines})
    steps = {
        "reviewer": [say(BLOCKER + DISAGREE), say("O1: resolved\n\n" + AGREE)],
        "author": [write(agent, world.home / "new.txt"), *fix(agent), say("O1: revise — done")],
    }
    world.configure("part_size = 1_000_000\n")
    result = quick(world, steps, agent)

    assert result.states == {"O1": "resolved"}, result.err
    assert len(result.json["revisions"]) == 1
    assert not (world.home / "new.txt").exists()
    assert json.dumps(lines.replace("line", "+line"))[1:-1] in bodies(world)[0]


@pytest.mark.slow
def test_logged_in_programs_are_the_default_and_two_families_debate(world):
    config = world.home / ".codex/config.toml"
    config.write_text(config.read_text().replace('env_key = "MOCK_KEY"', "requires_openai_auth = true"))
    result = run(world, {"reviewer": [say(AGREE)]}, "review", "HEAD", "--quick")
    assert result.json["seats"] == {"author": ["claude"], "reviewer": ["gemini"]}

    login = [*agents.NAMESPACE, world.bin / "codex", "login", "--with-api-key"]
    (world.home / ".codex/config.toml").rename(saved := world.root / "config.toml")
    subprocess.run(login, input=b"dummy", env=world.env, cwd=world.root, capture_output=True, check=True)
    saved.rename(world.home / ".codex/config.toml")
    result = run(world, {"reviewer": [say(AGREE)]}, "review", "HEAD", "--quick")
    assert "logged-in claude and codex" in result.err


def test_programs_that_are_all_logged_out_are_not_replaced_by_checks(world):
    for name in ("ANTHROPIC_API_KEY", "GEMINI_API_KEY", "MOCK_KEY", "COPILOT_PROVIDER_BASE_URL"):
        del world.env[name]
    (world.home / ".codex/config.toml").unlink()
    assert run(world, {}, "review", "HEAD").refused("not logged in", "claude auth login", "codex login", "grok login")
