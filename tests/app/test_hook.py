"""Installing the shims, and what they start. A recorder stands in for `hook commit`, which has tests of its own."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys

import psutil
import pytest
import yaml

from git_debate.activity import Activities
from git_debate.repo.git import Repository
from git_debate.repo.hook_path import record_path, use_recorded_path
from git_debate.repo.hooks import Hooks
from git_debate.sandbox import Workspace
from git_debate.sandbox.needs import machine_stamp
from tests.support.gate import add_remote, gated, push
from tests.support.world import AGREE, ROOT, finish, wait_for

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
    assert asked(world) == [world.git("rev-parse", "HEAD")]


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
    assert asked(world) == [world.git("rev-parse", ref) if ref == "HEAD" else ref]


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


def test_the_prompt_right_after_a_commit_knows_of_its_review(world):
    gated(world, "HEAD")
    install(world, "--background")
    world.commit({"b.txt": "b\n"})
    assert world.run("status", "--short", real=True).out == "reviewing\n"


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


def test_installing_says_what_will_be_spent(world):
    assert "daily budget, over all your clones, is 50 calls" in install(world, "--background")
    world.configure("background_calls = 7\nbackground_cost = 1.5\n")
    assert "7 calls (background_calls) or $1.5" in install(world, "--background")


def test_doctor_says_whether_commits_are_reviewed(world):
    world.configure('proofs = "off"\n')
    install(world)
    assert "commits are not reviewed" in world.doctor().out
    install(world, "--background")
    (world.repo / ".git/debate/path").unlink()
    report = world.doctor().out
    assert ("commits are reviewed" in report, "git debate hook path" in report) == (True, True)


def test_new_folders_come_first_and_recorded_ones_keep_their_order(world, monkeypatch):
    for name in ("mine", "system", "new"):
        (world.root / name).mkdir()
    (world.root / "link").symlink_to("system")

    def path(*names):
        return ":".join(str(world.root / name) if name.isalpha() else name for name in names)

    monkeypatch.setattr(os, "environ", world.env)
    monkeypatch.chdir(world.repo)
    repo = Repository.find()
    world.env.update(PATH=path("gits", "mine", ".", "system", "mine", ""), GIT_EXEC_PATH=path("gits"))
    record_path(repo)
    world.env["PATH"] = path("gits", "./bin", "link", "system", "new")
    use_recorded_path(repo)
    assert world.env["PATH"] == path("gits", "new", "mine", "system", "./bin")


def test_a_build_that_the_terminal_made_is_good_for_a_hook(world, monkeypatch):
    monkeypatch.setattr(os, "environ", world.env)
    monkeypatch.chdir(world.repo)
    repo = Repository.find()
    workspace = Workspace(repo.top, repo.common_dir, ())
    world.env["PATH"] = f"{world.root}/mine:{world.bin}:{world.root}/mine"
    in_the_terminal = machine_stamp(workspace)
    record_path(repo)
    world.env["PATH"] = str(world.bin)
    use_recorded_path(repo)
    assert machine_stamp(workspace) == in_the_terminal


class TestFromAGraphicalClient:
    """Its PATH has git and a shell, and neither git-debate nor the seat."""

    @pytest.fixture
    def world(self, empty):
        world = empty.with_bug()
        world.remote = add_remote(world, "origin", "HEAD~1")
        world.program("interpreter", f"cat >/dev/null; echo >> {world.root}/calls; echo '{AGREE}'")
        world.program("my-seat", "exec interpreter")
        world.configure('reviewer = "cmd:my-seat"\nbackground_delay = 0.1\n')
        (bare := world.root / "bare").mkdir()
        for tool in ("git", "sh"):
            (bare / tool).symlink_to(shutil.which(tool))
        return world

    def git(self, world, *args):
        pipe, env = subprocess.PIPE, {**world.env, "PATH": str(world.root / "bare")}
        return finish(subprocess.Popen(["git", *args], cwd=world.repo, env=env, stdout=pipe, stderr=pipe))

    def calls(self, world):
        log = world.root / "calls"
        return len(log.read_text()) if log.exists() else 0

    def test_a_review_of_its_commit_counts_in_the_terminal_and_the_other_way_round(self, world):
        own_hook(world, ".git/hooks/post-commit", f"touch {world.root}/ran")
        install(world, "--background")
        assert self.git(world, "commit", "--allow-empty", "-m", "Empty").code == 0
        wait_for(lambda: self.calls(world) and not world.processes(), 60)
        assert (push(world).code, self.calls(world), (world.root / "ran").exists()) == (0, 1, True)
        world.commit({"more.txt": "more\n"})
        wait_for(lambda: self.calls(world) == 2 and not world.processes(), 60)
        assert (self.git(world, "push", "origin", "main").code, self.calls(world)) == (0, 2)

    def test_a_hook_of_the_users_own_works_once_the_path_is_recorded(self, world):
        own_hook(world, ".git/hooks/pre-push", 'git debate hook run "$@"')
        settings = (world.repo / ".git/config").read_text()
        assert self.git(world, "push", "origin", "main").code == 1
        assert world.run("hook", "path").code == 0
        assert (self.git(world, "push", "origin", "main").code, self.calls(world)) == (0, 1)
        world.run("hook", "uninstall")
        assert (world.repo / ".git/config").read_text() == settings

    def test_the_shim_of_the_earlier_release_says_how_to_record_the_path(self, world):
        install(world)
        shutil.copyfile(ROOT / "tests/fixtures/clone-82c3868/pre-push", world.repo / ".git/hooks/pre-push")
        (world.repo / ".git/debate/path").unlink()
        assert "git debate hook path" in " ".join(self.git(world, "push", "origin", "main").err.split())
        world.run("hook", "path")
        assert self.git(world, "push", "origin", "main").code == 0

    def test_a_missing_key_is_explained(self, world):
        world.configure('reviewer = "anthropic:model"\n')
        install(world)
        told = " ".join(self.git(world, "push", "origin", "main").err.split())
        assert ("ANTHROPIC_API_KEY is not set" in told, "not started from a terminal" in told) == (True, True)
        assert "terminal" not in push(world, TERM="xterm").err


class TestWithAHookManager:
    @pytest.fixture
    def world(self, empty):
        world = gated(empty.with_bug())
        world.configure("background_delay = 60\n")
        yield world
        world.run("stop")

    def waiting(self, world):
        """The branches whose reviews wait to begin."""
        return [each.branch for each in Activities(world.repo / ".git/debate").all()]

    def test_husky_is_told_what_to_add_and_then_counts(self, world):
        world.git("config", "core.hooksPath", ".husky/_")
        refused = world.run("hook", "install", "--background")
        lines = dict(re.findall(r"to \.husky/([\w-]+), `(.*?)`", refused.err))
        assert (refused.code, list(lines)) == (2, ["pre-push", "post-commit", "post-rewrite"])
        for name, line in lines.items():
            own_hook(world, f".husky/_/{name}", f'sh -e .husky/{name} "$@"')
            world.write({f".husky/{name}": line})
        assert ".husky/post-commit starts a review after each commit" in install(world, "--background")
        world.commit({"more.txt": "more\n"})
        assert wait_for(lambda: self.waiting(world)) == ["main"]
        assert "Stopped the review of main" in world.run("hook", "uninstall").out
        assert self.waiting(world) == []

    def test_a_managers_file_counts_only_if_the_hook_is_that_managers(self, world, monkeypatch):
        monkeypatch.setattr(os, "environ", world.env)
        monkeypatch.chdir(world.repo)
        world.write({".lefthook/post-commit/debate.sh": "git debate hook commit\n"})
        for command, counts in (("git lfs post-commit", False), ("lefthook run post-commit", True)):
            own_hook(world, ".git/hooks/post-commit", command)
            assert Hooks(Repository.find()).reviews_commits is counts

    def test_lefthook_is_told_what_to_add(self, world):
        own_hook(world, ".git/hooks/post-commit", "lefthook run post-commit")
        assert ".lefthook/post-commit/debate.sh: git debate hook commit" in install(world, "--background")

    def pre_commit(self, world, hooks):
        world.commit({".pre-commit-config.yaml": json.dumps({"repos": [{"repo": "local", "hooks": hooks}]})})
        for tool in ("bash", "dirname"):
            (world.bin / tool).symlink_to(shutil.which(tool))
        self.install_pre_commit(world)

    def install_pre_commit(self, world):
        argv = [sys.executable, "-Im", "pre_commit", "install", "-t", "post-commit", "-t", "post-rewrite"]
        subprocess.run(argv, cwd=world.repo, env=world.env, check=True)

    @pytest.mark.slow
    def test_the_hook_of_pre_commit_asks_once_for_a_rebase(self, world):
        diverge(world)
        hook = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())[1]
        world.program("counted", f"echo >> {world.root}/runs; exec {hook['entry']}")
        self.pre_commit(world, [{**hook, "language": "system", "entry": "counted"}])
        world.git("rebase", "main")
        assert len((world.root / "runs").read_text()) > 1
        assert wait_for(lambda: self.waiting(world)) == ["topic"]

    def test_pre_commit_can_be_installed_again_over_the_shim(self, world):
        self.pre_commit(world, [])
        assert "git-debate-background" in install(world, "--background")
        self.install_pre_commit(world)
        argv = ["git", "commit", "-q", "--allow-empty", "-m", "Empty"]
        assert finish(subprocess.Popen(argv, cwd=world.repo, env=world.env, stderr=subprocess.PIPE)).err == ""
        assert wait_for(lambda: self.waiting(world)) == ["main"]
