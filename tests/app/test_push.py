"""The pre-push gate, through real pushes to a bare repository."""

import json
import shlex
import shutil
import signal
import subprocess
import sys

import pytest

from tests.support.gate import CONCEDED, gated, push, unchecked
from tests.support.world import AGREE, BLOCKER, DISAGREE, FIXED, REVISED, ROOT, finish, wait_for

ALLOW = "hook_allow_unreviewed = true\n"


@pytest.fixture
def world(world):
    """The remote has the base, and the hook is installed."""
    return gated(world)


def debated(world):
    topics = [json.loads((f / "events.jsonl").read_text().partition("\n")[0])["topic"] for f in world.folders]
    return sorted((topic["change"]["base"], topic["change"]["head"]) for topic in topics)


def remote_main(world):
    return world.git("rev-parse", "main", cwd=world.remote)


def test_what_is_pushed_is_debated_and_not_head(world):
    world.git("switch", "-q", "-c", "elsewhere", "HEAD~1")
    world.commit({"other.txt": "x\n"})
    result = push(world, "--porcelain", "origin", "main")
    assert (result.code, debated(world), world.keys) == (0, [(world.base, world.head)], ["r1/reviewer"]), result.err
    assert "CONSENSUS" not in result.out


@pytest.mark.parametrize(
    "args",
    [
        ("origin", "main:new-branch"),
        ("origin", "v1"),
        ("origin", "main", "v1", "main:copy"),
        ("origin", "HEAD"),
        ("origin", "HEAD@{0 minutes ago}:refs/heads/x"),
        ("--dry-run", "origin", "main"),
        ("REMOTE", "main:by-url"),
        ("UNKNOWN", "main"),
    ],
)
def test_the_ways_to_push_one_change(world, args):
    world.git("tag", "-a", "-m", "One", "v1")
    world.git("init", "-q", "--bare", unknown := world.root / "unknown.git")
    result = push(world, *({"REMOTE": world.remote, "UNKNOWN": unknown}.get(arg, arg) for arg in args))
    assert (result.code, debated(world), len(world.calls)) == (0, [(world.base, world.head)], 1), result.err


def test_what_costs_nothing(world):
    unchecked(world, "origin", "main", "main:old")
    world.git("notes", "add", "-m", "A note")
    world.git("tag", "blob", "HEAD:stats.py")
    for args in ("main", ":old", "main:copy", "refs/notes/commits", "blob", "+HEAD~1:main"):
        assert push(world, "origin", args).code == 0, args
    assert (world.calls, world.folders) == ([], [])


def test_a_first_push_starts_at_the_empty_tree(world):
    world.git("init", "-q", "--bare", fresh := world.root / "fresh.git")
    world.git("remote", "add", "fresh", fresh)
    world.git("remote", "remove", "origin")
    assert push(world, "fresh", "main").code == 0
    assert debated(world) == [(world.git("hash-object", "-t", "tree", "/dev/null"), world.head)]


def test_a_force_push(world):
    unchecked(world, "origin", "main")
    world.git("reset", "-q", "--hard", "HEAD~1")
    new = world.commit({"stats.py": FIXED})
    assert (push(world, "-f", "origin", "main").code, debated(world)) == (0, [(world.base, new)])


@pytest.mark.parametrize("force", [[], ["-f"]])
def test_a_remote_commit_that_is_unknown_here(world, force):
    moved = world.git("commit-tree", "main^{tree}", "-p", "main", "-m", "Theirs", cwd=world.remote)
    world.git("update-ref", "refs/heads/main", moved, cwd=world.remote)
    result = push(world, *force, "origin", "main")
    assert (result.code == 0, "Traceback" in result.err) == (bool(force), False)
    assert debated(world) == [(world.base, world.head)]


def test_a_merge_of_the_remotes_own_work_is_not_debated_as_ours(world):
    unchecked(world, "origin", "main:topic")
    world.git("switch", "-q", "-c", "theirs", "HEAD~1")
    for number in range(3):
        world.commit({f"{number}.txt": "x\n"})
    unchecked(world, "origin", "theirs:main")
    world.git("switch", "-q", "main")
    world.git("merge", "-q", "--no-edit", "theirs")
    assert push(world, "origin", "main:topic").code == 0
    assert (debated(world), world.calls) == ([], [])


def test_a_blocker_in_any_of_several_refs_stops_them_all(world):
    world.git("switch", "-q", "-c", "aaa", "HEAD~1")
    world.commit({"other.txt": "x\n"})
    world.program("judge", f"case $(cat) in *'-    if not xs'*) echo '{BLOCKER}';; esac; echo '{AGREE}'")
    result = push(world, "origin", "aaa:main", "main:aaa", GIT_DEBATE_REVIEWER="cmd:judge", GIT_DEBATE_AUTHOR="checks")
    assert (result.code, len(debated(world)), remote_main(world)) == (1, 2, world.base)
    assert "aaa" not in world.git("branch", cwd=world.remote)


def test_from_a_linked_worktree_a_revision_stops_the_push_until_it_is_applied(world):
    world.git("worktree", "add", "-q", "-b", "topic", top := world.root / "linked")
    world.configure("commit = true\n")
    meddles = "git commit -qam x; git init -q $TMPDIR/other; git checkout -q HEAD~1; git reset -q"
    world.seats({**REVISED, "r1/reviewer": {"say": REVISED["r1/reviewer"], "sh": meddles}})
    before = world.user_state()
    result = push(world, "origin", "topic:main", cwd=top)
    assert (result.code, "git debate apply" in result.err, remote_main(world)) == (1, True, world.base), result.err
    assert len(result.err.splitlines()) < 14, result.err  # no reply is quoted
    assert world.user_state() == before
    calls = len(world.calls)
    assert push(world, "origin", "topic:main", cwd=top).code == 1
    assert world.run("apply", cwd=top).code == 0
    assert (push(world, "origin", "topic:main", cwd=top).code, len(world.calls)) == (0, calls)
    assert world.git("show", "main:stats.py", cwd=world.remote) + "\n" == FIXED


def test_an_escalation_stops_it_until_it_is_ruled_on(world):
    world.seats({"reviewer": BLOCKER + DISAGREE})
    world.configure(ALLOW)
    result = push(world)
    assert (result.code, "git debate rule" in result.err) == (1, True)
    calls = len(world.calls)
    world.run("rule", "--dismiss", "O1")
    assert (push(world).code, len(world.calls)) == (0, calls)


def test_a_branch_that_has_passed_goes_through_although_its_start_is_pushed(world):
    unchecked(world, "origin", "main")
    world.commit({"notes.txt": "more\n"})
    assert world.run("review", "HEAD~2..HEAD").code == 0
    calls = len(world.calls)
    assert (push(world).code, len(world.calls)) == (0, calls)


def test_a_review_that_cannot_finish_stops_it_and_the_next_push_goes_on(world):
    world.configure("deadline = 8\n")
    world.seats({"r1/reviewer": BLOCKER + DISAGREE, "author": {"sleep": 100}})
    result = push(world)
    assert (result.code, remote_main(world)) == (1, world.base)
    assert all(words in result.err for words in ("deadline", "git debate resume", "GIT_DEBATE_SKIP=1"))
    world.configure("")
    world.seats({"author": "O1: rebut", "reviewer": "O1: withdrawn\n" + AGREE})
    assert (push(world).code, world.keys.count("r1/reviewer"), len(world.folders)) == (0, 1, 1)


def test_a_shorter_deadline_for_all_runs_holds_for_the_hook_too(world):
    world.configure("deadline = 3\n")
    world.seats({"reviewer": {"sleep": 100}})
    assert "deadline of" in push(world).err


def test_checks_is_used_only_when_named(world):
    result = push(world, GIT_DEBATE_REVIEWER="")
    assert (result.code, "only when it is named" in result.err, "GIT_DEBATE_SKIP=1" in result.err) == (1, True, True)
    assert push(world, GIT_DEBATE_REVIEWER="checks").code == 0


@pytest.mark.parametrize("seat", [None, "claude"])
def test_a_setting_lets_an_unreviewed_push_go_but_not_past_a_blocker(world, seat):
    env = {"GIT_DEBATE_REVIEWER": seat} if seat else {}
    world.configure(ALLOW)
    world.seats({})
    result = push(world, "--dry-run", "origin", "main", **env)
    assert (result.code, "NOT REVIEWED" in result.err) == (0, True)
    world.seats({"r1/reviewer": BLOCKER + DISAGREE})
    assert push(world).code == 1
    world.seats({})
    world.write({"notes.txt": "amended\n"})
    for step in (["commit", "-qa", "--amend", "--no-edit"], ["clean", "-qfdx"]):
        world.git(*step)
        result = push(world, **env)
        assert (result.code, "raised a blocker" in result.err) == (1, True)


def test_nor_past_a_secret(world):
    world.configure(ALLOW)
    world.commit({"key.txt": "ghp_" + "a1B2c3D4e5F6" * 3})
    world.commit({"key.txt": None})
    world.write({".debate.toml": "a typo"})
    assert "add a secret" in push(world).err


def test_an_older_pass_does_not_outweigh_a_blocker_in_a_debate_that_is_unfinished(world):
    assert world.run("review", "HEAD", "--quick").code == 0
    world.seats({"reviewer": BLOCKER + DISAGREE, "author": {"exit": 1}})
    assert world.run("review", "HEAD", "--quick", "--no-cache").code == 4
    assert (push(world).code, remote_main(world)) == (1, world.base)


def cut_off(world, number, *args, once):
    """Start a run, and send it the signal as soon as the second debate's record is as wanted."""
    running = world.start(*args)
    wait_for(lambda: any(once(path.read_text()) for path in world.repo.glob(".debate/*-2/events.jsonl")))
    running.send_signal(number)
    assert finish(running).code in (130, -signal.SIGKILL)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_nor_in_one_that_was_cut_off_while_another_reviewer_was_reading(world, number):
    assert world.run("review", "HEAD", "--quick").code == 0
    world.seats({"reviewer": BLOCKER + DISAGREE, "author": {"exit": 1}})
    seats = ("--reviewer", world.env["GIT_DEBATE_REVIEWER"], "--reviewer", "cmd:sleep 60")
    cut_off(world, number, "review", "HEAD", "--quick", "--no-cache", *seats, once=lambda text: "by zero" in text)
    world.configure(f"{ALLOW}hook_deadline = 0.1\n")
    result = push(world)
    assert (result.code, remote_main(world), "raised a blocker" in result.err) == (1, world.base, True)


# No disk can be filled at just that moment, so the first write of the blocker is made to fail as on a full one.
FULL_ONCE = """
import errno
from git_debate import history
from git_debate.cli.main import main
real = history.write_atomically
def full(path, data):
    if b"by zero" not in data:
        return real(path, data)
    history.write_atomically = real
    raise OSError(errno.ENOSPC, "No space left on device")
history.write_atomically = full
main()
"""


def test_nor_in_one_that_ended_on_a_full_disk(world):
    assert world.run("review", "HEAD", "--quick").code == 0
    world.seats(CONCEDED)
    argv = [sys.executable, "-Pc", FULL_ONCE, "review", "HEAD", "--quick", "--no-cache"]
    assert subprocess.run(argv, cwd=world.repo, env=world.env, capture_output=True).returncode == 4
    assert (push(world).code, remote_main(world)) == (1, world.base)


def test_nor_in_one_that_was_killed_after_it_was_resumed(world):
    assert world.run("review", "HEAD", "--quick").code == 0
    world.seats({"reviewer": BLOCKER + DISAGREE, "author": {"exit": 1}})
    assert world.run("review", "HEAD", "--quick", "--no-cache").code == 4
    world.seats({"author": {"sleep": 60}})
    cut_off(world, signal.SIGKILL, "resume", once=lambda text: text.count('"r2/author"') > 2)
    world.seats({"author": "O1: concede"})
    assert (push(world).code, remote_main(world)) == (1, world.base)


def test_the_way_on_is_right_for_work_that_was_reviewed_before_it_was_committed(world):
    world.git("reset", "-q", "--soft", "HEAD~1")
    world.seats(REVISED)
    world.run("review", "--staged", "--quick")
    world.git("commit", "-qm", "Later")
    world.git(*push(world).err.partition("push again:\n  git ")[2].partition("\n")[0].split())
    assert (push(world).code, len(world.calls)) == (0, 4)


def test_a_raised_budget_lets_the_next_push_go_on(world):
    world.seats({"r1/reviewer": "Hm.", "reviewer": AGREE})
    for calls, code in ((1, 1), (5, 0)):
        world.configure(f"max_calls = {calls}\n")
        assert push(world).code == code


def test_an_existing_hook_that_goes_by_its_name_keeps_it(world):
    world.run("hook", "uninstall")
    world.write(
        {".git/hooks/dispatch": '#!/bin/sh\n. "${0%/*}/${0##*/}.rules"\n', ".git/hooks/pre-push.rules": "exit 7"}
    )
    (world.repo / ".git/hooks/dispatch").chmod(0o755)
    (world.repo / ".git/hooks/pre-push").symlink_to("dispatch")
    before = sorted((world.repo / ".git/hooks").iterdir())
    world.run("hook", "install")
    assert (push(world).code, world.calls) == (1, [])
    world.write({".git/hooks/pre-push.rules": "exit 0"})
    assert push(world).code == 0
    world.run("hook", "uninstall")
    assert sorted((world.repo / ".git/hooks").iterdir()) == before


@pytest.mark.parametrize("name", ["GIT_DEBATE_SKIP", "GIT_DEBATE_ROLE"])
def test_skipped_or_inside_a_debate(world, name):
    result = push(world, **{name: "1"})
    assert (result.code, "NOT REVIEWED" in result.err, world.calls) == (0, True, [])


def test_with_a_path_that_lacks_the_program(world):
    (world.bin / "git-debate").unlink()
    assert (push(world, "--dry-run", "origin", "main").code, len(world.calls)) == (0, 1)
    (world.repo / ".git/debate/python").write_text("/gone\n")
    result = push(world)
    assert (result.code, "GIT_DEBATE_SKIP=1" in result.err) == (1, True)


@pytest.mark.parametrize("folder", [".git/hooks", "my hooks"])
def test_an_existing_hook_keeps_running_with_its_input_and_comes_back(world, folder):
    world.run("hook", "uninstall")
    if folder != ".git/hooks":
        world.git("config", "core.hooksPath", folder)
    text = f'#!/bin/sh\n{{ echo "$1"; cat; }} > {world.root}/seen\n[ ! -f {world.root}/refuse ]\n'
    world.write({f"{folder}/pre-push": text, "sub/a": ""})
    (world.repo / folder / "pre-push").chmod(0o755)
    for _ in range(2):
        assert "still runs" in world.run("hook", "install", cwd=world.repo / "sub").out
    (world.root / "refuse").touch()
    assert (push(world).code, world.calls) == (1, [])
    (world.root / "refuse").unlink()
    assert (push(world).code, len(world.calls)) == (0, 1)
    assert (world.root / "seen").read_text() == f"origin\nrefs/heads/main {world.head} refs/heads/main {world.base}\n"
    for _ in range(2):
        assert world.run("hook", "uninstall").code == 0
    assert [(p.name, p.read_text()) for p in (world.repo / folder).glob("pre-push*") if p.suffix != ".sample"] == [
        ("pre-push", text)
    ]


def test_husky_is_pointed_to_its_own_file(world):
    world.git("config", "core.hooksPath", ".husky/_")
    assert world.run("hook", "install").refused(".husky/pre-push")


def test_through_the_pre_commit_framework(world):
    world.run("hook", "uninstall")
    world.git("init", "-q", source := world.root / "source")
    shutil.copy(ROOT / ".pre-commit-hooks.yaml", source)
    world.git("add", ".", cwd=source)
    world.git("commit", "-qm", "Hooks", cwd=source)
    # The program on PATH stands in for the environment that pre-commit would build from the network.
    repos = [{"repo": str(source), "rev": world.git("rev-parse", "HEAD", cwd=source)}]
    repos[0]["hooks"] = [{"id": "git-debate", "language": "system"}]
    head = world.commit({".pre-commit-config.yaml": json.dumps({"repos": repos})})
    world.program("pre-commit", f'exec {shlex.quote(sys.executable)} -I -m pre_commit "$@"')
    for tool in ("bash", "dirname", "basename", "sed", "uname"):
        (world.bin / tool).symlink_to(shutil.which(tool))
    subprocess.run(["pre-commit", "install", "-t", "pre-push"], cwd=world.repo, env=world.env, check=True)
    world.seats(CONCEDED)
    result = push(world)
    assert (result.code, "The push is stopped" in result.out + result.err) == (1, True), result.out + result.err
    assert debated(world) == [(world.base, head)]
    world.run("rule", "--dismiss", "O1")
    assert (push(world).code, remote_main(world)) == (0, head)
