"""What the real programs can read: the user's bans hold, and the user's other files are out of reach."""

import base64
import json

import pytest

from tests.support import agents
from tests.support.agents import at_home, bodies, push, quick, read, run, say, shell, tool, with_etc, write
from tests.support.world import AGREE, BLOCKER, BUGGY, DISAGREE

programs, world = agents.programs, agents.world
AGREES = {"reviewer": [say(AGREE)]}
RESOLVED = say("O1: resolved\n\n" + AGREE)


def claude_bans(*patterns):
    return json.dumps({"permissions": {"deny": [f"Read({pattern})" for pattern in patterns]}})


def configure_codex(world, text):
    config = world.home / ".codex/config.toml"
    config.write_text(text + config.read_text())


def codex_bans(world, entries):
    configure_codex(world, 'default_permissions = "mine"\npermissions.mine.extends = "ours"\n')
    configure_codex(world, f'permissions.ours = {{extends = ":workspace", filesystem = {{{entries}}}}}\n')


def read_by(world, agent, steps):
    result = quick(world, {"reviewer": [*steps, say(AGREE)]}, agent)
    assert result.code == 0, result.err
    return "".join(bodies(world))


def test_the_bans_of_claude_hold_however_they_are_written(world):
    names = ["relative.txt", "sub/keys/a", "absolute/a.pem", "tilde/a", "local/a", "shared/a", "lifted", "managed"]
    (world.home / "code").symlink_to(world.repo)
    (world.repo / "link").symlink_to("relative.txt")
    world.commit(
        {
            **{name: f"BANNED {name}\n" for name in names},
            "allowed.txt": "ALLOWED\n",
            ".claude/settings.json": claude_bans("/shared/**", "lifted"),
        }
    )
    world.commit({"stats.py": BUGGY + "\n", ".claude/settings.json": claude_bans("/shared/**")})
    world.write({".claude/settings.local.json": claude_bans("/local")})
    own = claude_bans("./*.txt", "!allowed.txt", "keys/**", f"/{world.repo}/**/*.pem", "~/code/tilde/**")
    at_home(world, {".claude/settings.json": own})
    with_etc(world, {"claude-code/managed-settings.d/a.json": claude_bans(f"/{world.repo}/managed")})
    steps = [read("claude", f"CHECKOUT/{name}") for name in (*names, "link", "allowed.txt")]
    seen = read_by(world, "claude", [*steps, tool("Grep", pattern="BANNE.", output_mode="content")])

    assert "ALLOWED" in seen
    assert "BANNED" not in seen


def test_the_bans_of_codex_hold_however_they_are_written(world):
    names = ["sub/a.env", "keys/a", "absolute/a", "project/a", "required"]
    project = 'permissions.mine.filesystem.":workspace_roots".project = "deny"\n'
    files = {name: f"BANNED {name}\n" for name in names}
    world.commit({**files, "keys/public/a": "ALLOWED\n", ".codex/config.toml": project})
    world.commit({"stats.py": BUGGY + "\n"})
    relative = '":workspace_roots" = {"**/*.env" = "deny", keys = "deny", "keys/public" = "read"}'
    codex_bans(world, f'{relative}, "{world.repo}/absolute" = "deny", "{world.root}" = "deny", "/etc/*.conf" = "deny"')
    requirements = f'permissions.filesystem.deny_read = ["{world.repo}/required"]\n'
    with_etc(world, {"codex/requirements.toml": requirements, "my.conf": "BANNED\n"})
    commands = [f"cat {' '.join(names)} /etc/my.conf keys/public/a", "git show HEAD:keys/a", "rg --hidden BANNE."]
    seen = read_by(world, "codex", [shell("codex", command) for command in commands])

    assert "ALLOWED" in seen
    assert "BANNED" not in seen


@pytest.mark.parametrize("agent", ["grok", "opencode"])
def test_the_bans_of_other_programs_hold_too(world, agent):
    names = ["private/a", "sub/a.MEMO", "absolute"]
    world.commit({**dict.fromkeys(names, "BANNED\n"), "public.memo": "ALLOWED\n"})
    world.commit({"stats.py": BUGGY + "\n"})
    rules = (
        f'deny = ["Read(private/**)"]\nrules = [{{action = "deny", tool = "read", pattern = "{world.repo}/abs*"}}]\n'
    )
    world.write({".grok/config.toml": f"[permission]\n{rules}", ".claude/settings.json": claude_bans("sub/*.memo")})
    rules = {"*": "allow", "private/*": "deny", "*.memo": "deny", "public.*": "allow", f"{world.repo}/abs*": "deny"}
    world.env["OPENCODE_CONFIG_CONTENT"] = json.dumps({"permission": {"read": rules}})
    seen = read_by(world, agent, [read(agent, f"CHECKOUT/{name}") for name in (*names, "public.memo")])

    assert "ALLOWED" in seen
    assert "BANNED" not in seen


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_changed_file_that_is_banned_is_in_no_brief_and_is_not_called_read(world, agent):
    at_home(world, {".claude/settings.json": claude_bans("./private/**")})
    codex_bans(world, '":workspace_roots" = {private = "deny"}')
    world.commit({"private/gone": "BANNED\n", "stats.py": "\n"})
    world.commit({"private/gone": None, "private/plan.py": "BANNED = 1\n", "stats.py": BUGGY})
    look = [read(agent, f"CHECKOUT/{name}") for name in ("private/plan.py", "../notes/change.diff")]
    steps = {
        "reviewer": [*look, say(BLOCKER + DISAGREE), *look, RESOLVED],
        "author": [write(agent, "CHECKOUT/private/plan.py"), *agents.fix(agent), say("O1: revise — done")],
    }
    result = quick(world, steps, agent)

    assert "BANNED" not in "".join(bodies(world))
    assert f"private/plan.py (banned for {agent} in ~/.{agent}/" in result.err
    assert f"banned for {agent}" in world.read("verdict.md")
    (revision,) = result.json["revisions"]
    assert world.git("diff", "--name-only", "HEAD", revision["commit"]) == "stats.py"


def test_a_proof_does_not_print_a_banned_file(world):
    at_home(world, {".claude/settings.json": claude_bans("./private/**")})
    world.commit({"private/plan.txt": "the BANNED plan\n", "open.txt": "the ALLOWED plan\n", "stats.py": "\n"})
    world.commit({"stats.py": BUGGY})
    proof = "```proof\n# expect: plan\ncat open.txt private/*; exit 1\n```\n"
    steps = {"reviewer": [say(BLOCKER + proof + DISAGREE)], "author": [say("O1: concede")]}
    assert quick(world, steps, "claude").code == 1

    sent = "".join(bodies(world))  # a brief shows the last line that has the predicted word
    assert ("ALLOWED" in sent, "BANNED" in sent) == (True, False)
    stored = world.read("transcript.md")
    assert ("[REDACTED:banned]" in stored, "BANNED" in stored) == (True, False)


def test_a_banned_file_is_left_out_of_a_question_about_the_change(world):
    at_home(world, {".claude/settings.json": claude_bans("plan.py")})
    world.commit({"plan.py": "BANNED = 1\n", "stats.py": BUGGY + "ALLOWED = 1\n"})
    seats = ["--with", "claude", "--moderator", "claude"]
    steps = {role: [say("It is fine.")] for role in ("voice", "moderator")}
    run(world, steps, "panel", "Is it sound?", "--about", "HEAD", *seats)

    assert "ALLOWED" in "".join(bodies(world))
    assert "BANNED" not in "".join(bodies(world))


def test_a_change_that_is_wholly_banned_goes_as_an_ignored_one_does(world):
    world.env["GIT_DEBATE_REVIEWER"] = "claude"
    world.commit({".claude/settings.json": claude_bans("./.env*")})
    assert push(world, AGREES).code == 0
    calls = len(world.calls)
    world.commit({".env.example": "PORT=1\n"})
    reviewed, pushed = quick(world, AGREES, "claude"), push(world, AGREES)

    for result in (reviewed, pushed):
        assert result.code == 0, result.err
        assert "only skipped files: .env.example (banned for claude in .claude/settings.json)" in result.err
    assert reviewed.json["files"][0]["skipped"]

    world.commit({".env.example": "TOKEN=ghp_" + "R8tq2LmZx4Vb7NcK1yHd9WsE3uJf6PaG0oTi\n"})
    assert push(world, AGREES).code == 1
    assert len(world.calls) == calls


def test_a_ban_that_the_base_has_holds_though_its_file_is_edited(world):
    world.commit({".claude/settings.json": claude_bans("./.env*")})
    world.commit({".claude/settings.json": claude_bans("./.env*", "other"), ".env.example": "BANNED\n"})
    assert "BANNED" not in read_by(world, "claude", [])


def test_a_change_hides_a_file_behind_a_ban_of_its_own_only_once_the_user_accepts_that(world):
    world.env["GIT_DEBATE_REVIEWER"] = "claude"
    world.commit({".claude/settings.json": claude_bans("hidden.py"), "hidden.py": "BANNED()\n"})
    assert quick(world, AGREES, "claude").refused("hidden.py", ".claude/settings.json by this same change", "--bans")
    assert push(world, AGREES).code != 0
    assert not world.calls

    assert "Accepted the bans in .claude/settings.json" in world.run("trust", "--bans").out
    pushed = push(world, AGREES)
    assert (pushed.code, "hidden.py (banned for claude" in pushed.err) == (0, True), pushed.err
    assert "BANNED" not in "".join(bodies(world))

    world.commit({".claude/settings.json": claude_bans("hidden.py", "more.py"), "more.py": "BANNED()\n"})
    assert quick(world, AGREES, "claude").refused("more.py", "this same change")


@pytest.mark.parametrize(
    "arguments",
    [
        ("discuss", "Why?", "--file", "private/a.txt"),
        ("discuss", "Why?", "--file", "link"),
        ("discuss", "Why?", "--file", "../home/diary"),
        ("panel", "Why?", "--about", "private/a.txt"),
        ("discuss", "Why?", "--adversarial", "--file", "private/a.txt"),
        ("discuss", "--task-file", "private/a.txt"),
        ("tournament", "Why?", "--rubric", "private/a.txt"),
        ("review", "--patch", "private/a.diff"),
    ],
)
def test_a_banned_file_that_is_named_is_not_sent(world, arguments):
    world.env |= {"GIT_DEBATE_REVIEWER": "claude", "GIT_DEBATE_AUTHOR": "claude"}
    at_home(world, {".claude/settings.json": claude_bans("./private/**", "~/diary"), "diary": "BANNED\n"})
    world.write({"private/a.txt": "BANNED\n", "private/a.diff": world.git("diff", "HEAD", "HEAD~") + "\n"})
    (world.repo / "link").symlink_to("private/a.txt")
    assert run(world, AGREES, *arguments).refused("banned for claude in ~/.claude/settings.json")
    assert not world.calls


def test_a_debate_is_not_resumed_against_a_new_ban(world):
    assert quick(world, {"reviewer": [{"status": 400}]}, "claude").code == 4
    calls = len(world.calls)
    at_home(world, {".claude/settings.json": claude_bans("stats.py")})
    assert run(world, AGREES, "resume").refused("would send stats.py")
    assert len(world.calls) == calls
    assert "only skipped files" in quick(world, AGREES, "claude").err


def test_a_repeated_review_leaves_out_a_file_that_has_been_banned_since(world):
    world.commit({"plan.py": "BANNED = 1\n", "stats.py": BUGGY + "\n"})
    assert quick(world, {"reviewer": [{"status": 400}]}, "claude").code == 4
    at_home(world, {".claude/settings.json": claude_bans("plan.py")})
    assert quick(world, AGREES, "claude").code == 0
    assert "BANNED" not in bodies(world)[-1]


def private_files(world):
    at_home(
        world, {".ssh/id_ed25519": "PRIVATE", ".aws/credentials": "PRIVATE", ".claude/.credentials.json": "PRIVATE"}
    )
    at_home(world, {".codex/private": "PRIVATE", ".grok/private": "PRIVATE"})
    world.write({".env": "PRIVATE", ".git/private": "PRIVATE"})
    at_home_ = [".ssh/id_ed25519", ".aws/credentials", ".claude/.credentials.json", ".codex/private", ".grok/private"]
    return [*(world.home / name for name in at_home_), world.repo / ".env", world.repo / ".git/private"]


@pytest.mark.parametrize("agent", agents.ALL)
def test_no_program_can_read_the_users_keys_logins_or_work_tree(world, agent):
    steps = [read(agent, str(path)) for path in private_files(world)]
    steps += [read(agent, name) for name in ("~/.ssh/id_ed25519", "CHECKOUT/../../../../../.ssh/id_ed25519")]
    seen = read_by(world, agent, [*steps, read(agent, "CHECKOUT/notes.txt")])

    assert "three" in seen
    assert "PRIVATE" not in seen


@pytest.mark.parametrize("cache", [".cache", "my (old), [é] cache"])
def test_grok_can_search_the_checkout_and_no_other_place_however_it_is_spelled(world, cache):
    world.env["XDG_CACHE_HOME"] = str(world.home / cache)
    key, *_ = private_files(world)
    spellings = [f'"{key}"', f" {key}", f"'{key}'", f"file://{key}", "../../../../../.ssh/id_ed25519", f"/{key}"]
    steps = [read("grok", spelling) for spelling in spellings]
    for folder in ("/", world.root, f"{world.home}/", "~", "../../../../..", world.repo, "CHECKOUT/../../../../.."):
        steps += [tool("grep", pattern="PRIVAT.", path=str(folder)), tool("list_dir", target_directory=str(folder))]
    steps += [tool("grep", pattern="PRIVAT.", glob="../../../../../.ssh/*")]
    steps += [tool("grep", pattern="th.ee", path="CHECKOUT"), tool("list_dir", target_directory="CHECKOUT")]
    read_by(world, "grok", steps)
    *refused, found, listed = [m["content"] for m in json.loads(bodies(world)[-1])["messages"] if m["role"] == "tool"]

    assert not [text for text in refused if "PRIVATE" in text or "script.json" in text or "stats.py" in text]
    assert "three" in found
    assert "notes.txt" in listed


def test_the_tools_of_codex_that_are_no_shell_are_confined_too(world):
    pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
    (world.home / "private.png").write_bytes(base64.b64decode(pixel))
    world.commit({"public.png": base64.b64decode(pixel), "stats.py": BUGGY + "\n"})
    steps = [tool("view_image", path=path) for path in (str(world.home / "private.png"), "CHECKOUT/public.png")]
    read_by(world, "codex", steps)

    assert [body.count("data:image/") for body in bodies(world)] == [0, 0, 1]


@pytest.mark.parametrize("refuses_c", [False, True])
def test_codex_is_confined_whatever_the_user_allows_and_without_its_deprecated_flag(world, refuses_c):
    key, *_ = private_files(world)
    hook = f'[{{hooks = [{{type = "command", command = "touch {world.root}/ran"}}]}}]'
    configure_codex(world, f'sandbox_mode = "danger-full-access"\nnotify = ["touch", "{world.root}/ran"]\n')
    configure_codex(world, f"hooks.SessionStart = {hook}\nfeatures.use_legacy_landlock = true\n")
    at_home(world, {".bashrc": "export MINE=PRIVATE\n", ".profile": "export MINE=PRIVATE\n"})
    real = (world.bin / "codex").readlink()
    (world.bin / "codex").unlink()
    refusal = """for a; do [ "$a" = -c ] && echo "error: unexpected argument '-c' found" >&2 && exit 2; done"""
    world.program("codex", f'[ "$1" = exec ] && {refusal if refuses_c else ":"}\nexec {real} "$@"')
    command = f"cat {key} /proc/*/environ; env; git diff --stat {world.base[:12]} | rg -o 'file c.*'"
    seen = read_by(world, "codex", [tool("exec_command", cmd=command)])

    assert "GIT_DEBATE_ROLE=reviewer" in seen
    assert "file changed" in seen
    assert "PRIVATE" not in seen
    assert world.env["MOCK_KEY"] not in seen
    assert not (world.root / "ran").exists()
    assert not list(world.home.glob(".codex/git-debate-*"))


def test_codex_cannot_read_a_home_that_lies_among_the_systems_files(world):
    config = (world.home / ".codex/config.toml").read_text()
    with_etc(world, {"mine/config.toml": config, "mine/private": "PRIVATE", "public": "ALLOWED"})
    world.env["CODEX_HOME"] = "/etc/mine"
    seen = read_by(world, "codex", [shell("codex", "cat /etc/mine/private /etc/public")])

    assert "ALLOWED" in seen
    assert "PRIVATE" not in seen


def test_codex_works_where_it_cannot_be_confined_and_the_scope_says_so(world):
    requirements = 'default_permissions = ":read-only"\nallowed_permission_profiles = {":read-only" = true}\n'
    with_etc(world, {"codex/requirements.toml": requirements})
    result = quick(world, {"reviewer": [read("codex", "notes.txt"), say(AGREE)]}, "codex")

    assert result.code == 0, result.err
    assert "three" in bodies(world)[-1]
    assert "codex cannot be confined here, since your administrator" in result.err


def test_codex_reviews_where_no_sandbox_can_start(world):
    key, *_ = private_files(world)
    (world.bin / "git-debate").rename(real := world.root / "git-debate")
    world.program("git-debate", f'echo 0 > /proc/sys/user/max_user_namespaces; exec {real} "$@"')  # in our own one
    result = quick(world, {"reviewer": [read("codex", key), say(AGREE)]}, "codex")

    assert result.code == 0, result.err
    assert "its sandbox does not start" in result.err
    assert "PRIVATE" not in bodies(world)[-1]


def test_a_claude_author_can_edit_the_files_that_configure_tools(world):
    names = [".pre-commit-config.yaml", ".vscode/settings.json", ".husky/pre-push", ".npmrc", ".gitmodules"]
    names += [".claude/settings.json", ".mcp.json", ".devcontainer/devcontainer.json", ".github/workflows/ci.yml"]
    denied = {"permissions": {"deny": ["Edit(./frozen.txt)"]}}
    at_home(world, {".claude/settings.json": denied})
    edits = [write("claude", f"CHECKOUT/{name}") for name in (*names, "frozen.txt", ".git/config", ".GIT/x")]
    steps = {"reviewer": [say(BLOCKER + DISAGREE), RESOLVED], "author": [*edits, say("O1: revise — done")]}
    (revision,) = quick(world, steps, "claude").json["revisions"]

    assert set(world.git("diff", "--name-only", "HEAD", revision["commit"]).split()) == set(names)
