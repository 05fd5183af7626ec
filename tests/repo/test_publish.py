"""apply is all or nothing: when it is killed, when the disk is full, and beside other commands."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from git_debate.repo.git import Git
from tests.support.world import BUGGY, FIXED, GUARDED, REVISED, ROOT, World, finish, wait_for

LARGE = "# a line\n" * 20_000 + FIXED
OLD = {"stats.py": BUGGY, "gone/a.txt": "a\n", "to_folder": "file\n", "to_file/b.txt": "b\n"}
NEW = {"stats.py": LARGE, "to_folder/c.txt": "c\n", "to_file": "now a file\n", "new/deep/d.txt": "d\n"}
EDIT = "rm -r gone to_folder to_file; mkdir to_folder; echo c > to_folder/c.txt; echo now a file > to_file"
TARGETS = {"HEAD": None, "--staged": "--soft", "--worktree": "--mixed"}


def revised(world, target="HEAD"):
    world.commit({**OLD, "stats.py": GUARDED})
    world.commit(OLD)
    if TARGETS[target]:
        world.git("reset", "-q", TARGETS[target], "HEAD~1")
    author = {"say": "O1: revise", "write": {name: NEW[name] for name in ("stats.py", "new/deep/d.txt")}, "sh": EDIT}
    result = world.debate({**REVISED, "r2/author": author}, "--quick", target=target)
    assert result.json["revisions"][0]["accepted"], result.err
    world.target, world.before = target, world.git("rev-parse", "HEAD")
    return world


def files(top):
    paths = (path for path in top.rglob("*") if path.relative_to(top).parts[0] not in (".git", ".debate"))
    return {str(path.relative_to(top)): path.read_text() for path in paths if path.is_file()}


def is_applied(world):
    """Fails unless the files, the index and the branch are all old or all new, with no lock left."""
    found = files(world.repo)
    assert found in (OLD, NEW), sorted(found)
    assert not list(world.repo.glob(".git/**/*.lock"))
    if world.target == "HEAD":
        assert world.git("status", "--porcelain") == ""
    elif world.target == "--staged":
        assert world.git("diff") + world.git("ls-files", "--others", "--exclude-standard") == ""
    assert (world.git("rev-parse", "HEAD") != world.before) == (world.target == "HEAD" and found == NEW)
    return found == NEW


def when_git_runs(world, pattern, command):
    """The shell command is run once, in place of the start of such a git command, which is "$git" "$@"."""
    (world.bin / "git").unlink()
    once = shlex.quote(str(world.root / f"once-{len(list(world.root.glob('once-*')))}"))
    world.program(
        "git",
        f"git={shlex.quote(shutil.which('git'))}\n"
        f'case "$*" in {pattern}) if mkdir {once} 2>/dev/null; then {command}; fi;; esac\nexec "$git" "$@"',
    )


def settled(world):
    # The guard cannot be recognised for a moment, while it becomes the program that settles the journal.
    wait_for(lambda: not (world.repo / ".git/debate/apply/journal.json").exists())
    wait_for(lambda: not world.processes())
    return world


@pytest.mark.parametrize("target", TARGETS)
def test_files_and_folders_change_places_and_a_private_file_stays_private(empty, target):
    world = revised(empty, target)
    (world.repo / "stats.py").chmod(0o600)
    assert (world.run("apply").code, is_applied(world)) == (0, True)
    assert ((world.repo / "stats.py").stat().st_mode & 0o777, (world.repo / "gone").exists()) == (0o600, False)
    if target == "HEAD":
        world.git("diff-index", "--quiet", "HEAD")


MOVE = '*"debate: apply"*'
KILLS = {
    "while it builds": ("*--dry-run*", "kill -{} $PPID", False),
    "with the files in place": (MOVE, "kill -{} $PPID; exit 1", False),
    "while the branch moves": (MOVE, "kill -{} $PPID; sleep 1", True),
    "with the branch moved": (MOVE, '"$git" "$@"; kill -{} $PPID; exit', True),
}


@pytest.mark.parametrize("name", ["KILL", "TERM"])
@pytest.mark.parametrize("when", KILLS)
def test_a_killed_apply_is_finished_or_undone_at_once(empty, when, name):
    world = revised(empty)
    pattern, command, applied = KILLS[when]
    when_git_runs(world, pattern, command.format(name))
    assert world.run("apply", real=True).code in (-9, 130)
    assert is_applied(settled(world)) == applied
    assert (world.run("apply", "--json").json["decision"], is_applied(world)) == ("pass", True)


@pytest.mark.parametrize("moved", [False, True])
@pytest.mark.parametrize("lock_removed", [False, True])
def test_after_a_power_cut_the_next_apply_puts_it_right(empty, moved, lock_removed):
    world = revised(empty)
    stopped = world.root / "stopped"
    when_git_runs(world, MOVE, ('"$git" "$@"; ' if moved else "") + f"touch {stopped}; sleep 60")
    process = world.start("apply")
    wait_for(stopped.exists)
    everything = world.processes()
    for stop in ("suspend", "kill"):
        for each in everything:
            getattr(each, stop)()
    finish(process)
    assert (world.repo / "stats.py").read_text() == LARGE
    if lock_removed:
        (world.repo / ".git/index.lock").unlink()
        world.git("status")
    assert (world.run("apply").code, is_applied(world)) == (0, True)


def test_a_commit_made_at_the_last_moment_undoes_it(empty):
    world = revised(empty)
    other = world.git("commit-tree", "HEAD^{tree}", "-p", "HEAD", "-m", "Other")
    when_git_runs(world, MOVE, f'"$git" update-ref refs/heads/main {other}')
    assert world.run("apply").refused("update-ref")
    world.before = other
    assert (is_applied(world), (world.repo / "new").exists()) == (False, False)


@pytest.mark.parametrize("target", TARGETS)
def test_a_file_saved_meanwhile_is_not_overwritten(empty, target):
    world = revised(empty, target)
    when_git_runs(world, "*filter.*required*read-tree*", f"echo mine >> {world.repo}/stats.py")
    world.git("config", "filter.unused.smudge", "cat")  # so that the command which builds aside can be told apart
    assert world.run("apply").refused("stats.py has just been edited")
    assert files(world.repo) == {**OLD, "stats.py": BUGGY + "mine\n"}


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_was_told_to_overlook_is_not_overwritten(empty, flag):
    world = revised(empty)
    world.git("update-index", flag, "stats.py")
    world.write({"stats.py": "mine\n"})
    before = world.user_state()
    assert (world.run("apply").refused("stats.py"), world.user_state()) == (True, before)


def test_the_lock_of_another_git_is_left_alone(empty):
    world = revised(empty)
    (lock := world.repo / ".git/index.lock").touch()
    assert (world.run("apply").refused("Another git command"), lock.exists(), files(world.repo)) == (True, True, OLD)


@pytest.mark.parametrize("layout", ["sparse", "sparse index", "split index"])
def test_other_kinds_of_index(empty, layout):
    world = revised(empty)
    if layout == "split index":
        world.git("update-index", "--split-index")
    else:
        world.git("sparse-checkout", "set", "--cone", *["--sparse-index"] * (layout == "sparse index"), "new")
    assert (world.run("apply").code, world.git("status", "--porcelain")) == (0, "")
    outside = () if layout == "split index" else ("to_folder/c.txt",)
    assert files(world.repo) == {name: text for name, text in NEW.items() if name not in outside}


def test_two_debates_in_two_work_trees_apply_one_after_the_other(world):
    world.git("worktree", "add", "-q", "--detach", linked := world.root / "linked")
    for top, text in ((world.repo, FIXED), (linked, FIXED.replace("1)", "1.0)"))):
        steps = {**REVISED, "r2/author": {"say": "O1: revise", "write": {"stats.py": "# fixed\n" + text}}}
        assert world.debate(steps, "--quick", target="main~1..main", cwd=top).code == 1
    when_git_runs(world, MOVE, f"touch {world.root}/moving; sleep 3")
    first = world.start("apply")
    wait_for((world.root / "moving").exists)
    assert world.run("apply", cwd=linked).refused("does not fit main")
    assert (finish(first).code, world.git("status", "--porcelain")) == (0, "")
    assert (world.repo / "stats.py").read_text() == "# fixed\n" + FIXED


@pytest.mark.parametrize("target", TARGETS)
def test_a_limit_on_file_size(empty, target):
    world = revised(empty, target)
    for blocks in (0, 1, 128):
        argv = ["sh", "-c", f"ulimit -f {blocks}; exec git debate apply"]
        done = subprocess.run(argv, cwd=world.repo, env=world.env, capture_output=True)
        assert (done.returncode in (2, 4), is_applied(settled(world))) == (True, False), done.stderr
    assert (world.run("apply").code, is_applied(world)) == (0, True)


def test_a_reflog_that_cannot_grow_undoes_it(empty):
    world = revised(empty)
    reflog = world.repo / ".git/logs/refs/heads/main"
    reflog.write_bytes(reflog.read_bytes() * 10_000)
    done = subprocess.run(["sh", "-c", "ulimit -f 1000; exec git debate apply"], cwd=world.repo, env=world.env)
    assert (done.returncode, is_applied(world)) == (4, False)


@pytest.mark.parametrize("target", TARGETS)
def test_a_full_disk(tmp_path, target, unavailable):
    in_a_namespace = ["unshare", "--user", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*in_a_namespace, "true"]).returncode:
        unavailable("a small disk of its own needs a user and mount namespace")
    argv = [*in_a_namespace, sys.executable, "-m", __name__, tmp_path, target]
    done = subprocess.run(argv, cwd=ROOT, env={"PATH": os.environ["PATH"]}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def on_a_small_disk(disk, target):
    """More and more room is made, so that the disk fills at one step after another."""
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk], check=True)
    world = revised(World(disk), target)
    filler, codes = disk / "filler", []
    for kib in (*range(0, 24, 4), 100, *range(176, 400, 4)):
        filler.write_bytes(bytes(shutil.disk_usage(disk).free - kib * 1024))
        result = finish(world.start("apply"))
        filler.unlink()
        codes.append(result.code)
        assert "Traceback" not in result.err and "bug of ours" not in result.err, result.err
        if is_applied(settled(world)):
            assert result.code == 0 or "The revisions are applied" in result.err, result.err
            break
        assert result.code in (2, 4), result.err
    assert (4 in codes, is_applied(world), world.run("apply", "--json").json["decision"]) == (True, True, "pass")


if __name__ == "__main__":
    on_a_small_disk(Path(sys.argv[1]), sys.argv[2])


def also_writing(world, files, target="HEAD"):
    author = {"say": "O1: revise", "write": {"stats.py": FIXED, **files}}
    result = world.debate({**REVISED, "r2/author": author}, "--quick", target=target)
    assert result.json["revisions"][0]["accepted"], result.err


def test_a_file_in_a_nested_repository_is_not_overwritten(world):
    world.git("reset", "-q", "HEAD~1")
    world.git("init", "-q", "tools")
    world.write({"tools/x.py": "MINE = 1\n"})
    also_writing(world, {"tools/x.py": "THEIRS = 1\n"}, "--worktree")
    assert world.run("apply").refused("tools/x.py is in the way")
    assert [(world.repo / name).read_text() for name in ("tools/x.py", "stats.py")] == ["MINE = 1\n", BUGGY]


def test_an_edit_outside_a_sparse_checkouts_cone_is_not_deleted(world):
    world.commit({"outside/a.py": "A = 1\n", "stats.py": GUARDED})
    world.commit({"stats.py": BUGGY})
    world.git("sparse-checkout", "set", "--cone", "inside")
    world.git("config", "sparse.expectFilesOutsideOfPatterns", "true")
    also_writing(world, {"outside/a.py": "A = 2\n"})
    world.write({"outside/a.py": "MINE = 1\n"})
    assert world.run("apply").refused("outside/a.py")
    assert [(world.repo / name).read_text() for name in ("outside/a.py", "stats.py")] == ["MINE = 1\n", BUGGY]


def test_with_a_git_directory_that_is_elsewhere(world):
    world.git("init", "-q", "--separate-git-dir", world.root / "elsewhere")
    also_writing(world, {})
    assert world.run("apply").code == 0
    assert ((world.repo / "stats.py").read_text(), world.git("status", "--porcelain")) == (FIXED, "")


def test_an_interrupt_just_as_git_starts_waits_until_it_has_ended(tmp_path, monkeypatch):
    def start_and_interrupt(*args, **options):
        running = start(*args, **options)
        signal.raise_signal(signal.SIGINT)
        return running

    start = Git._start
    monkeypatch.setattr(Git, "_start", start_and_interrupt)
    with pytest.raises(KeyboardInterrupt):
        Git(tmp_path).run_to_its_end("-c", "alias.slow=!sleep 0.3; touch ended", "slow")
    assert (tmp_path / "ended").exists()
