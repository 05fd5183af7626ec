"""`git debate run`, with the real sandbox."""

import json
import os
import signal
import tempfile
import time
from pathlib import Path

import psutil
import pytest

from tests.support.projects import sandboxed
from tests.support.terminal import Terminal
from tests.support.world import AGREE, BLOCKER, BUGGY, DISAGREE, FIXED, GUARDED, finish, wait_for

EMPTY_MEAN = ("python3", "-c", "open('mark', 'w'); import stats; print(stats.mean([]))")
PASSWORD = "tr0ub4dor-and-3"


@pytest.fixture(autouse=True)
def sandbox(empty, unavailable):
    sandboxed(empty, unavailable)


def could_not_run(result, *words):
    assert (result.code, result.out) == (125, ""), result.err
    assert "Traceback" not in result.err
    return all(word in result.err for word in words)


def test_it_exits_with_the_status_of_the_command_on_each_commit(world):
    before = world.user_state()
    here, base = world.run("run", "--", *EMPTY_MEAN), world.run("run", "--at", "HEAD~1", "--", *EMPTY_MEAN)
    assert (here.code, base.code, base.out) == (1, 0, "0\n")
    assert "ZeroDivisionError" in here.out
    assert world.run("run", "sh", "-c", "exit 42").code == 42
    assert world.user_state() == before


def test_it_takes_the_files_as_they_stand_and_leaves_nothing_behind(world):
    world.commit({".gitignore": "ignored\n"})
    world.write({"staged": "1\n", "stats.py": "2\n"})
    world.git("add", "staged")
    world.write({"untracked": "3\n", "ignored": "4\n", ".env": "KEY=5\n", "notes.txt": None})
    before = world.user_state(), world.git("count-objects", "-v")

    result = world.run("run", "--", "sh", "-c", "cat staged stats.py untracked; echo .e* i* n*")

    assert result.out == "1\n2\n3\n.e* i* n*\n"
    assert (world.user_state(), world.git("count-objects", "-v")) == before


def test_it_works_before_the_first_commit(empty):
    empty.write({"first": "hello\n"})
    assert empty.run("run", "cat", "first").out == "hello\n"
    assert could_not_run(empty.run("run", "--at", "HEAD", "true"), "no commits yet")


def test_a_resolution_can_be_tried_before_it_is_staged(world):
    world.git("checkout", "-qb", "other", world.base)
    world.commit({"stats.py": FIXED})
    with pytest.raises(AssertionError):
        world.git("merge", "main")
    world.write({"stats.py": GUARDED})
    assert world.run("run", *EMPTY_MEAN).out == "0\n"
    assert world.git("status", "--short") == "UU stats.py"


def test_a_command_starts_in_the_users_folder_and_a_proof_at_the_top(world):
    world.commit({"-a b/notes.txt": "inner\n"})
    inner = world.repo / "-a b"
    (world.root / "proof").write_bytes(b"\xef\xbb\xbf#!/usr/bin/python3\r\nprint(open('notes.txt').read()[:3])\r\n")
    assert world.run("run", "cat", "notes.txt", cwd=inner).out == "inner\n"
    assert world.run("run", "--script", world.root / "proof", cwd=inner).out == "one\n"
    assert could_not_run(world.run("run", "--at", "HEAD~1", "true", cwd=inner), "HEAD~1 has no such folder")


def test_it_has_the_sandbox_and_the_settings_of_a_proof(world):
    (world.home / "private").write_text("mine\n")
    look = ("sh", "-c", f'echo "$GREETING$OPENAI_API_KEY"; cat {world.home}/private')
    world.write({".debate.toml": 'setup = "export GREETING=hello"\n'})
    assert could_not_run(world.run("run", *look), "is not trusted")
    world.run("trust")

    result = world.run("run", *look, env={"OPENAI_API_KEY": "a-key-for-tests"})

    assert result.code == 1
    assert result.out.startswith("hello\n")
    assert "mine" not in result.out


def test_its_own_failures_have_a_status_of_their_own(world):
    assert could_not_run(world.run("run"), "no command")
    assert could_not_run(world.run("run", "--nonsense", "true"), "--nonsense")
    assert could_not_run(world.run("run", "--script", "x", "true"), "exclude each other")
    assert could_not_run(world.run("run", "--at", "nowhere", "true"), "'nowhere' is not a commit")
    assert could_not_run(world.run("run", "true", cwd=world.home), "not inside a git repository")
    assert world.run("run", "-h").code == 0
    world.configure('setup = "echo no compiler; false"\n')
    assert could_not_run(world.run("run", "true"), "`setup` failed", "no compiler")
    (world.bin / "bwrap").unlink()
    assert could_not_run(world.run("run", "true"), "bubblewrap")


def test_it_is_stopped_at_a_proofs_time_limit(world):
    world.configure("proof_timeout = 0.5\n")
    result = world.run("run", "sh", "-c", "echo begun; sleep 60")
    assert (result.code, result.out) == (124, "begun\n")
    assert world.run("run", "--timeout", "30", "sleep", "1").code == 0


def test_a_seat_runs_its_own_edits_on_the_real_files(world):
    settings = f'DB_PASSWORD = "{PASSWORD}"\n'
    world.commit({"settings.py": settings, "stats.py": GUARDED})
    head = world.commit({"stats.py": BUGGY})
    world.configure("max_runs = 3\n")
    log = world.root / "log"
    check = 'python3 -c "import settings as s, stats; print(len(s.DB_PASSWORD), s.DB_PASSWORD); stats.mean([])"'
    commands = [f"-- {check}", f"--at {head} -- {check}", f"--at HEAD~1 -- {check}", "true"]
    shell = "; ".join(f"git debate run {command} >>{log} 2>&1; echo status $? >>{log}" for command in commands)
    author = {"say": "O1: revise — fixed", "write": {"stats.py": FIXED}, "sh": shell}
    steps = {"r1/reviewer": BLOCKER + DISAGREE, "r2/author": author, "r2/reviewer": "O1: resolved — yes\n" + AGREE}

    result = world.debate(steps, "--quick")

    said = log.read_text()
    assert [line for line in said.splitlines() if line.startswith("status")] == [f"status {n}" for n in (0, 1, 0, 125)]
    assert said.startswith(f"{len(PASSWORD)} [REDACTED:")
    assert "has had the 3 runs that it is allowed" in said
    assert PASSWORD not in said + result.err + world.read("events.jsonl")
    events = [json.loads(line) for line in world.read("events.jsonl").splitlines()]
    assert [(each["edits"], each["code"]) for each in events if each["event"] == "seat-ran"] == [
        *((True, 0), (False, 1), (False, 0))
    ]


def test_output_comes_whole_and_as_it_was_printed(world):
    program = "import sys; sys.stdout.buffer.write(b'\\xff\\x1b[0m' + b'0123456789' * 50000)"
    result = world.run("run", "python3", "-c", program, real=True)
    assert os.fsencode(result.out) == b"\xff\x1b[0m" + b"0123456789" * 50000


def test_output_comes_live_and_an_interrupt_ends_the_command(world):
    process = world.start("run", "sh", "-c", "echo begun; sleep 100")
    assert process.stdout.readline() == b"begun\n"
    sleeper = wait_for(lambda: [each for each in psutil.Process(process.pid).children(True) if each.name() == "sleep"])

    process.send_signal(signal.SIGINT)

    assert (finish(process, 20).code, psutil.wait_procs(sleeper, 5)[1]) == (130, [])
    assert list((world.root / "tmp").iterdir()) == []


def test_a_seats_run_ends_with_its_turn(world):
    result = world.debate(
        {"reviewer": {"say": AGREE, "sh": "setsid git debate run sleep 100 >/dev/null 2>&1 & sleep 2"}}, "--quick"
    )
    assert result.code == 0, result.err
    assert json.loads(world.read("events.jsonl").splitlines()[-1])["event"] == "closed"
    wait_for(lambda: not world.processes())


def test_output_cannot_act_on_a_terminal(world):
    terminal = Terminal(world, "run", "sh", "-c", r"printf 'one\n\033[2J\033ctwo\n'")
    assert terminal.finish() == 0
    assert terminal.last == "one\n\\x1bctwo"


def test_the_subproject_that_a_command_names_is_set_up(world):
    world.commit({"api/pyproject.toml": '[project]\nname = "api"\n', "api/src/served.py": "print('served')\n"})
    world.commit({"notes.txt": "elsewhere\n"})
    assert world.run("run", "sh", "-c", "cd api && python3 -m served").out == "served\n"
    assert world.run("run", "python3", "-m", "served", cwd=world.repo / "api").out == "served\n"
    assert world.run("run", "python3", "-m", "served").code == 1


@pytest.fixture
def short_tmp(world):
    """A socket goes into TMPDIR only if that path is short, and pytest's own folders may not be."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        world.env["TMPDIR"] = folder
        yield Path(folder)


def test_the_next_run_clears_away_what_a_killed_debate_left_and_no_more(world, short_tmp):
    seats = world.seats({"reviewer": {"say": AGREE, "sh": "sleep 100"}})
    debate = world.start("review", "HEAD", "--quick", *seats)
    (socket,) = wait_for(lambda: list(short_tmp.glob("*/socket")))
    assert (world.run("run", "true").code, socket.exists()) == (0, True)

    debate.kill()
    finish(debate)
    wait_for(lambda: not world.processes())

    assert world.run("run", "true").code == 0
    assert list(short_tmp.iterdir()) == []


def test_a_slow_reader_takes_none_of_the_commands_time(world):
    process = world.start("run", "--timeout", "2", "python3", "-c", "print('x' * 400_000)")
    assert process.stdout.raw.read(1) == b"x"
    time.sleep(2.5)
    result = finish(process)
    assert (result.code, len(result.out)) == (0, 400_000)


def test_the_command_ends_once_its_reader_has_gone(world):
    process = world.start("run", "sh", "-c", "while echo more; do sleep 0.1; done")
    assert process.stdout.readline() == b"more\n"
    process.stdout.close()
    assert (process.wait(20), process.stderr.read()) == (141, b"")
    assert not world.processes()


def test_a_failure_says_how_the_copy_differs_from_the_users_files(world):
    assert world.run("run", "false").err == ""
    assert "`sh -c`" in world.run("run", "echo one && echo two").err
    world.git("clone", "-q", ".", "lib")
    world.commit({"data/.gitattributes": "*.bin filter=lfs\n"})
    world.write({".env": "KEY=1\n"})

    failed = world.run("run", "cat", "lib/notes.txt")

    assert "unless `expose` names them: lib, .env." in failed.err
    assert "as git stores them" in failed.err
    assert world.run("run", "true").err == ""
    world.configure(f'expose = ["{world.repo}/lib"]\n')
    exposed = world.run("run", "sh", "-c", "cat lib/notes.txt; false")
    assert exposed.out == "one\ntwo\nthree\n"
    assert "names them: .env." in exposed.err


def test_a_seat_may_set_a_runs_time_and_is_told_its_bounds(world):
    world.configure("proof_timeout = 0.2\nmax_runs = 2\n")
    log = world.root / "log"
    commands = ["--timeout 20 sh -c 'sleep 0.5; printf done'", "--at nowhere true", "sleep 20", "true"]
    shell = "; ".join(f"git debate run {command} >>{log} 2>&1; echo status $? >>{log}" for command in commands)

    world.debate({"reviewer": {"say": AGREE, "sh": shell}}, "--quick")

    said = log.read_text()
    assert [line[7:] for line in said.splitlines() if line.startswith("status")] == ["0", "125", "124", "125"]
    assert said.startswith("done\nLeft in this turn: 1 run, ")
    assert f"--at takes the base {world.base[:12]}" in said
    assert "doctor" not in said
