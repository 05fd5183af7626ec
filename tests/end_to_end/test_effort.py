"""What keeps the tool quick, held by counting rather than by the clock. `python -m bench.speed` has the times."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest

from tests.support.api_server import server_fixture  # noqa: F401
from tests.support.world import AGREE, finish

VERBOSE = {"PYTHONVERBOSE": "1"}
SELDOM_NEEDED = {"rich", "httpx", "psutil", "kingfisher_sdk", "markdown_it", "tomlkit", "unidiff", "regex"}


def imported(run):
    """Each library, and each module of ours by its name inside the package."""
    assert run.code == 0
    names = re.findall(r"^import '([\w.]+)'", run.err, re.MULTILINE)
    assert "git_debate.cli.entry" in names
    return {name[11:] if name.startswith("git_debate.") else name.partition(".")[0] for name in names}


def count_git(world):
    log = world.root / "git.log"
    (world.bin / "git").unlink()
    world.program("git", f'echo >> {shlex.quote(str(log))}; exec {shlex.quote(shutil.which("git"))} "$@"')
    return lambda: len(log.read_text())


@pytest.mark.parametrize("verb", [[], ["review"], ["hook", "run"]])
def test_help_imports_none_of_the_work(empty, verb):
    loaded = imported(empty.run(*verb, "-h", env=VERBOSE, real=True))
    assert not loaded & {*SELDOM_NEEDED, "git", "jinja2", "msgspec"}
    assert ("cli.commands.questions" in loaded) == (not verb)


def test_a_clean_debate_imports_little_and_starts_few_gits(world):
    gits = count_git(world)
    loaded = imported(world.debate({"reviewer": AGREE}, env=VERBOSE, real=True))
    assert not loaded & {
        *SELDOM_NEEDED,
        "seats.agents.base",
        "seats.apis.base",
        "sandbox.run",
        "cli.commands.questions",
    }
    assert (len(world.calls), gits() <= 32) == (1, True), gits()


def test_a_server_is_asked_for_a_models_size_once(world, server):
    server.steps["reviewer"] = [AGREE]
    assert world.run("review", "HEAD", "--quick", "--reviewer", "openai:m", env=server.env).code == 0
    assert (len(server.requests), len(server.chats)) == (2, 1)


def test_a_push_that_has_passed_imports_nothing_that_runs_a_debate(world):
    world.git("init", "-q", "--bare", remote := world.root / "remote.git")
    world.git("remote", "add", "origin", remote)
    world.git("push", "-q", "origin", "HEAD~1:refs/heads/main")
    world.env["GIT_DEBATE_REVIEWER"] = world.seats({"reviewer": AGREE})[1]
    assert [world.run(*args).code for args in (["hook", "install"], ["review", "HEAD", "--quick"])] == [0, 0]
    gits, pipe = count_git(world), subprocess.PIPE
    argv, env = [shutil.which("git"), "push", "origin", "main"], world.env | VERBOSE
    # Git puts its own folder first on a hook's PATH, which would hide the counting one.
    world.program("git-debate", f"PATH={world.bin}\n{(world.bin / 'git-debate').read_text()}")
    result = finish(subprocess.Popen(argv, cwd=world.repo, env=env, stdout=pipe, stderr=pipe))
    assert not imported(result) & {*SELDOM_NEEDED, "typer", "jinja2", "runner", "turns", "formats", "core.replies"}
    assert (len(world.calls), "May go" in result.err, gits() <= 21) == (1, True, True), gits()


def test_a_later_debate_writes_only_the_files_that_differ(world):
    def written():
        return {(path.name, path.stat().st_ctime_ns) for path in world.home.glob("**/checkouts/*/tree/*.py")}

    world.commit({f"file{number}.py": f"{number}\n" for number in range(20)})
    assert world.debate({"reviewer": AGREE}, "--quick").code == 0
    before = written()
    world.commit({"file7.py": "seven\n"})
    assert world.debate({"reviewer": AGREE}, "--quick").code == 0
    assert (len(before), [name for name, _ in written() - before]) == (21, ["file7.py"])


def test_a_prompt_with_its_note_imports_no_library_and_starts_two_gits(world):
    assert world.debate({"reviewer": AGREE}, "--quick", target="HEAD~2..HEAD").code == 0
    assert world.run("status", "--short").out == "reviewed\n"
    gits = count_git(world)
    code = "import sys; from git_debate.cli.entry import main; main(); print(*sys.modules)"
    argv = [sys.executable, "-P", "-c", code, "status", "--short"]
    line, modules = subprocess.check_output(argv, cwd=world.repo, env=world.env, text=True).splitlines()
    assert not set(modules.split()) & {*SELDOM_NEEDED, "typer", "git", "msgspec", "platformdirs", "git_debate.core"}
    assert (line, gits()) == ("reviewed", 2)
