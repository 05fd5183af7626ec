"""Bad input gets one clear sentence and the way out, and leaves nothing behind."""

import re

import pytest

from tests.support.world import AGREE


@pytest.mark.parametrize("verb", ["review", "resume", "rule", "show", "list", "trust"])
def test_outside_a_repository(empty, verb):
    assert empty.run(verb, cwd=empty.home).refused("not inside a git repository", "git init")


def test_without_git(world):
    (world.bin / "git").unlink()
    assert world.run("review", "HEAD").refused("git is not installed", "Install it")
    assert world.run("-h").code == 0


def test_with_a_git_that_is_too_old(world):
    (world.bin / "git").unlink()
    world.program("git", "echo git version 2.20.1")
    assert world.run("review", "HEAD").refused("2.20 is too old")


def test_without_commits_or_a_work_tree(empty):
    assert empty.run("review", "HEAD").refused("no commits")
    assert empty.run("review", "HEAD", cwd=empty.repo / ".git").refused("no work tree")


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["nope"], ["'nope' is not a commit", "git log"]),
        (["HEAD..nope"], ["'nope' is not a commit"]),
        (["HEAD~9..HEAD"], ["'HEAD~9' is not a commit", "HEAD~2..HEAD"]),
        (["HEAD:stats.py"], ["is not a commit"]),
        (["^HEAD"], ["is not a commit"]),
        ([""], ["is not a commit"]),
        (["HEAD", "--base=--output=stolen"], ["is not a commit"]),
        (["HEAD~1..HEAD", "--base", "main"], ["names its own base"]),
        (["HEAD", "--reviewer", "claude"], ["not installed", "npm install -g @anthropic-ai/claude-code"]),
        (["HEAD", "--reviewer", "checks", "--author", "codex:m"], ["not installed", "npm install -g @openai/codex"]),
        (["HEAD", "--reviewer", "claude,codex"], ["several seats", "--reviewer can be repeated"]),
        (["HEAD", "--reviewer", "openai:a,ollama:b"], ["several seats"]),
        (["HEAD", "--reviewer", "cladue"], ["no seat named", "Did you mean 'claude'"]),
        (["HEAD", "--reviewer", "cmd:nope -x"], ["nope was not found"]),
        (["HEAD", "--reviewer", "cmd:./stats.py"], ["not executable", "chmod"]),
        (["HEAD", "--reviewer", "cmd:"], ["names no program"]),
        (["HEAD", "--reviewer", "cmd:cat 'x"], ["quoting"]),
        (["HEAD", *["--reviewer", "checks"] * 9], ["at most 8 reviewers"]),
        (["HEAD", "--quick", "--classic"], ["exclude each other"]),
        (["HEAD", "--thorough", "--quick"], ["--quick and --thorough exclude each other"]),
        (["HEAD", "--thorough", "--classic"], ["--thorough and --classic exclude each other"]),
    ],
)
def test_bad_review(world, args, words):
    assert world.run("review", *args).refused(*words)
    assert sorted(path.name for path in world.repo.iterdir()) == [".git", "notes.txt", "stats.py"]


@pytest.mark.parametrize("flags", [["--rounds", "0"], ["--timeout", "nan"], ["--timeout", "-1"], ["--nope"]])
def test_bad_flags(world, flags):
    result = world.run("review", "HEAD", *flags)
    assert (result.code, flags[0] in result.err, "Traceback" in result.err) == (2, True, False)


def test_a_debate_folder_that_is_a_link(world):
    (world.repo / ".debate").symlink_to(world.home)
    assert world.run("review", "HEAD").refused("not a plain folder")


@pytest.mark.parametrize("args", [["-h"], ["help"], ["help", "review"], ["review", "--help"], ["--version"]])
def test_help_through_git(empty, args):
    assert "debate" in empty.git("debate", *args)


def test_a_bug_of_ours_exits_70_with_a_log_and_can_be_resumed(world):
    (world.root / "site").mkdir()
    (world.root / "site/sitecustomize.py").write_text("import git_debate.core.replies as r\nr.read_verdict = None\n")
    path = f"{world.env['PYTHONPATH']}:{world.root / 'site'}"
    result = world.debate({"reviewer": AGREE}, "--quick", env={"PYTHONPATH": path}, real=True)
    assert (result.code, "Traceback" in result.err) == (70, False)
    with open(re.search(r"\S+\.log", result.err)[0]) as log:
        assert "Traceback" in log.read()
    assert world.run("resume").code == 0


def test_a_closed_pipe_does_not_change_the_exit_status(world):
    process = world.start("review", "HEAD", *world.seats({"reviewer": "no verdict"}))
    process.stdout.close()
    process.stderr.close()
    assert process.wait(60) == 3
