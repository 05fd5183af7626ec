"""Installing the shims, and what they start. A recorder stands in for `hook commit`, which has tests of its own."""

import shlex
import shutil
import sys

import psutil
import pytest

from tests.support.world import wait_for

RECORDER = """
if [ "$1 $2" = "hook commit" ]; then
    [ ! -f {root}/slow ] || sleep 3
    echo "$3" >> {root}/asked
    exit
fi
exec {python} -P -m git_debate "$@"
"""


@pytest.fixture
def world(world):
    world.commit({"a.txt": "a\n"})
    world.program("git-debate", RECORDER.format(root=world.root, python=shlex.quote(sys.executable)))
    return world


def install(world, *flags, **options):
    done = world.run("hook", "install", *flags, **options)
    assert done.code == 0, done.err
    return done.out


def asked(world):
    """The refs that reviews were asked for since the last look."""
    wait_for(lambda: not any("post-" in " ".join(command_line(each)) for each in world.processes()))
    log = world.root / "asked"
    refs = log.read_text().split() if log.exists() else []
    log.unlink(missing_ok=True)
    return refs


def command_line(process):
    try:
        return process.cmdline()
    except psutil.Error:
        return []


def own_hook(world, name, body):
    world.write({name: f"#!/bin/sh\n{body}\n"})
    (world.repo / name).chmod(0o755)


def hooks_in(folder):
    return sorted(path.name for path in folder.iterdir() if path.suffix != ".sample")


def diverge(world):
    world.git("branch", "topic")
    world.commit({"main.txt": "main\n"})
    world.git("switch", "-q", "topic")
    for name in "bcd":
        world.commit({f"{name}.txt": name})


def test_a_commit_and_an_amend_each_ask_for_one_review(world):
    install(world, "--background")
    world.commit({"b.txt": "b\n"})
    assert asked(world) == ["refs/heads/main"]
    world.git("commit", "-q", "--amend", "-m", "Better")
    assert asked(world) == ["refs/heads/main"]
    world.git("switch", "-q", "--detach")
    world.commit({"c.txt": "c\n"})
    assert asked(world) == ["HEAD"]


def test_a_client_that_captures_output_does_not_wait_and_may_leave_the_branch(world):
    install(world, "--background")
    (world.root / "slow").touch()
    world.commit({"b.txt": "b\n"})
    assert not (world.root / "asked").exists()
    world.git("switch", "-qc", "other")
    assert asked(world) == ["refs/heads/main"]


@pytest.mark.parametrize("backend", ["--merge", "--apply"])
@pytest.mark.parametrize("ref", ["refs/heads/topic", "HEAD"])
def test_a_rebase_asks_for_one_review_at_its_end(world, backend, ref):
    diverge(world)
    if ref == "HEAD":
        world.git("switch", "-q", "--detach")
    install(world, "--background")
    world.git("rebase", backend, "main")
    assert asked(world) == [ref]


def test_an_amend_in_the_middle_of_a_rebase_asks_for_nothing(world):
    diverge(world)
    install(world, "--background")
    world.env["GIT_SEQUENCE_EDITOR"] = f"{shutil.which('sed')} -i 1s/pick/edit/"
    world.git("rebase", "-i", "main")
    world.git("commit", "-q", "--amend", "-m", "Better")
    assert asked(world) == []
    world.git("rebase", "--continue")
    assert asked(world) == ["refs/heads/topic"]


@pytest.mark.parametrize(
    ("name", "value", "reviews"),
    [("GIT_DEBATE_ROLE", "author", 0), ("GIT_DEBATE_SKIP", "1", 0), ("GIT_DEBATE_SKIP", "0", 1)],
)
def test_a_skipped_commit_or_a_seats_asks_for_nothing(world, name, value, reviews):
    install(world, "--background")
    world.env[name] = value
    world.commit({"b.txt": "b\n"})
    assert len(asked(world)) == reviews


def test_a_commit_runs_two_gits_in_its_shim(world):
    install(world, "--background")
    trace = world.root / "trace"
    world.env["GIT_TRACE"] = str(trace)
    world.git("-c", "maintenance.auto=false", "commit", "-q", "--allow-empty", "-m", "Empty")
    assert trace.read_text().count("built-in: git ") == 1 + 2


def test_earlier_hooks_get_their_input_and_are_put_back(world):
    own_hook(world, ".git/hooks/post-commit", f'echo "${{0##*/}}" >> {world.root}/seen')
    own_hook(world, ".git/hooks/post-rewrite", f'{{ echo "$1"; cat; }} >> {world.root}/seen')
    before = {path: path.read_bytes() for path in (world.repo / ".git/hooks").iterdir()}
    for _ in range(2):
        assert install(world, "--background").count("still runs") == 2
    old = world.git("rev-parse", "HEAD")
    world.git("commit", "-q", "--amend", "-m", "Better")
    assert (world.root / "seen").read_text() == f"post-commit\namend\n{old} {world.git('rev-parse', 'HEAD')}\n"
    assert asked(world) == ["refs/heads/main"]
    world.run("hook", "uninstall")
    assert {path: path.read_bytes() for path in (world.repo / ".git/hooks").iterdir()} == before


def test_background_review_is_switched_on_and_off_apart_from_the_gate(world):
    folder = world.repo / ".git/hooks"
    install(world)
    assert hooks_in(folder) == ["pre-push"]
    install(world, "--background")
    install(world)
    assert hooks_in(folder) == ["post-commit", "post-rewrite", "pre-push"]
    world.run("hook", "uninstall", "--background")
    assert hooks_in(folder) == ["pre-push"]


@pytest.mark.parametrize("name", ["pre-push", "post-commit"])
def test_a_committed_hook_is_not_moved_and_counts_once_it_runs_us(world, name):
    own_hook(world, f".githooks/{name}", "true")
    world.commit({})
    world.git("config", "core.hooksPath", ".githooks")
    refused = world.run("hook", "install", "--background")
    assert (refused.code, "is committed" in refused.err, world.git("diff")) == (2, True, "")
    own_hook(world, f".githooks/{name}", refused.err.rpartition("instead: ")[2])
    assert install(world, "--background").count(f".githooks/{name}") == 1
    assert f".githooks/{name} still" in world.run("hook", "uninstall").out


def test_work_trees_get_the_background_shims_only_where_they_are_on(world):
    world.git("config", "core.hooksPath", ".githooks")
    install(world)
    world.git("worktree", "add", "-q", earlier := world.root / "earlier")
    assert hooks_in(earlier / ".githooks") == ["post-checkout", "pre-push"]
    install(world, "--background")
    recorded = (world.repo / ".git/debate/path").read_text()
    world.env["PATH"] += f":{world.root}/another"
    world.git("worktree", "add", "-q", later := world.root / "later")
    for top in (earlier, later):
        world.git("commit", "-q", "--allow-empty", "-m", "Empty", cwd=top)
        assert asked(world) == [f"refs/heads/{top.name}"]
    assert (world.repo / ".git/debate/path").read_text() == recorded
    world.run("hook", "uninstall")
    assert not list(world.root.glob("*/.githooks/*"))
