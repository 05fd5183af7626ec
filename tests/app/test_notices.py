"""How the user is told that a background review has ended."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from git_debate.app import desktop
from git_debate.app.notices import announce, take_notices
from git_debate.core.errors import UsageError
from git_debate.core.values import Outcome
from git_debate.repo.git import Repository
from tests.support import outcomes
from tests.support.gate import CONCEDED, gated, push
from tests.support.world import ROOT, finish, wait_for

LOGGED_OUT = UsageError("codex is not logged in (request 41).", "Run `codex login`.")


@pytest.fixture
def repo(world, monkeypatch):
    """This process is in the world."""
    monkeypatch.setattr(os, "environ", world.env)
    monkeypatch.chdir(world.repo)
    return Repository.find()


@contextmanager
def running(argv, **options):
    with subprocess.Popen(argv, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def screen(world, tmp_path_factory, unavailable):
    """A session bus of the world's own. Gives the title and the body of each notification so far."""
    needed = [shutil.which(name, path=os.defpath) for name in ("dbus-daemon", "notify-send", "gdbus", "python3")]
    if not all(needed) or subprocess.run([needed[-1], "-c", "import jeepney"], env={}).returncode:
        unavailable("it needs dbus-daemon, notify-send, gdbus and python3-jeepney")
    (settings := world.root / "bus.conf").write_text(
        f"<busconfig><type>session</type><listen>unix:dir={tmp_path_factory.mktemp('bus')}</listen>"
        '<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy>'
        "</busconfig>"
    )
    log = world.root / "notifications"
    with running([needed[0], f"--config-file={settings}", "--print-address"], env={}, stdout=subprocess.PIPE) as bus:
        address = {"DBUS_SESSION_BUS_ADDRESS": bus.stdout.readline().decode().strip()}
        world.env.update(address)
        with running([needed[-1], "-I", ROOT / "tests/support/desktop.py", log], env=address):
            wait_for(log.exists)
            yield lambda: [tuple(json.loads(line)) for line in log.read_text().splitlines()]


def provide(world, program):
    (world.bin / program).symlink_to(shutil.which(program, path=os.defpath))


@pytest.mark.parametrize("program", ["notify-send", "gdbus"])
@pytest.mark.parametrize("language", ["C.UTF-8", "C"])
def test_text_reaches_the_desktop_as_text(world, repo, screen, program, language):
    provide(world, program)
    world.env["LANG"] = language
    assert desktop.notify("--help <i>é", "-u <a href='x'>é & \"q\"</a> \\n \\074 $(x) 😀\nnext")
    assert screen() == [("--help <i>é", "-u &lt;a href='x'&gt;é &amp; \"q\"&lt;/a&gt; \\n \\074 $(x) 😀\nnext")]


def test_what_the_desktop_has_shown_is_not_printed_too(world, repo, screen):
    provide(world, "notify-send")
    announce(repo, "topic", outcomes.passed())
    assert screen() == [("git debate: topic in repo", "May go: the review found no fault.")]
    assert take_notices(repo) == []


@pytest.mark.parametrize("why", ["setting", "ssh", "no bus"])
def test_it_waits_for_the_next_commit_where_no_desktop_takes_it(world, repo, screen, why):
    provide(world, "notify-send")
    if why == "setting":
        world.configure("desktop_notices = false\n")
    elif why == "ssh":
        world.env["SSH_CONNECTION"] = "elsewhere"
    else:
        world.env["DBUS_SESSION_BUS_ADDRESS"] = f"unix:path={world.root}/gone"
    announce(repo, "topic", outcomes.passed())
    assert (screen(), len(take_notices(repo)), take_notices(repo)) == ([], 2, [])


def test_a_desktop_that_hangs_is_given_up(world, repo, monkeypatch):
    world.program("notify-send", "sleep 60")
    monkeypatch.setattr(desktop, "_SECONDS", 0.2)
    began = time.monotonic()
    announce(repo, "topic", outcomes.passed())
    assert (time.monotonic() - began < 30, len(take_notices(repo)), world.processes()) == (True, 2, [])


def test_on_macos_the_text_is_no_part_of_the_script(world, repo, monkeypatch):
    world.program("osascript", f'printf "%s\\n" "$@" > {world.root}/arguments')
    monkeypatch.setattr(sys, "platform", "darwin")
    assert desktop.notify("title", '" & (do shell script "x")')
    arguments = (world.root / "arguments").read_text().splitlines()
    assert arguments[-4:] == ["-e", "end run", "title", '" & (do shell script "x")']


def test_a_blocked_review_names_its_first_faults_and_one_command(repo):
    announce(repo, "topic", outcomes.blocked(faults=4, fixed=4))
    _, headline, first, _, _, more, step = (line.strip() for line in take_notices(repo))
    assert headline.startswith("Blocked: 4 faults, each shown by a failing script. A fix for all 4 is ready")
    assert first.startswith("stats.py:1: mean divides by zero")
    assert (more, step) == ("And 1 more.", "See how it stands now, on topic: git debate status")


def test_the_desktop_is_told_at_once_so_it_offers_the_fix(world, repo):
    world.program("notify-send", f'printf "%s\\n" "$@" > {world.root}/arguments')
    announce(repo, "topic", outcomes.blocked(fixed=1))
    assert "Take the fix: git debate apply" in (world.root / "arguments").read_text()


def test_a_later_review_replaces_the_notice_of_its_own_branch(repo):
    for branch in ("one", "two"):
        announce(repo, branch, outcomes.blocked())
    announce(repo, "one", outcomes.passed())
    text = "\n".join(take_notices(repo))
    assert sorted(re.findall(r"(\w+) in repo.*\n  (May go|Blocked)", text)) == [("one", "May go"), ("two", "Blocked")]


def test_the_same_failure_is_told_once_until_a_review_has_worked(repo):
    def is_told(ended):
        announce(repo, "topic", ended)
        return bool(take_notices(repo))

    again = UsageError(LOGGED_OUT.cause.replace("41", "a97f"), LOGGED_OUT.way_out)
    unfinished = outcomes.ended(outcomes.passed(), Outcome.incomplete("seat-failed", "The reviewer timed out."))
    ends = [LOGGED_OUT, again, unfinished, LOGGED_OUT, unfinished, outcomes.passed(), LOGGED_OUT]
    assert list(map(is_told, ends)) == [True, False, True, False, False, True, True]


def test_a_failure_that_nobody_has_seen_is_not_lost_to_its_repeat(repo):
    for _ in range(2):
        announce(repo, "topic", LOGGED_OUT)
    assert "Not reviewed: codex is not logged in" in take_notices(repo)[1]


def test_a_notice_that_cannot_be_kept_is_no_error(repo):
    repo.state_dir.mkdir()
    (repo.state_dir / "notices").write_text("in the way")
    announce(repo, "topic", LOGGED_OUT)
    assert take_notices(repo) == []


class TestAfterARealReview:
    @pytest.fixture(autouse=True)
    def reviewed(self, world):
        gated(world).seats(CONCEDED)
        world.configure("background_delay = 0.1\n")
        world.run("hook", "install", "--background")
        world.commit({"more.txt": "more\n"})
        wait_for(lambda: world.calls and not world.processes(), 60)
        world.program("git-debate.quiet", "true")

    def commit(self, world):
        """It starts no further review."""
        (world.bin / "git-debate.quiet").replace(world.bin / "git-debate")
        argv = ["git", "commit", "-q", "--allow-empty", "-m", "Empty"]
        done = finish(subprocess.Popen(argv, cwd=world.repo, env=world.env, stderr=subprocess.PIPE))
        world.program("git-debate.quiet", "true")
        return done.err

    def test_the_next_commit_prints_it_once(self, world):
        reviewed = world.git("log", "-1", "--format=%h (%s)")
        title = f"git debate: main in repo, at the earlier commit {reviewed}"
        assert self.commit(world).startswith(f"{title}\n  Blocked: 1 fault")
        assert self.commit(world) == ""

    def test_a_push_puts_it_out_of_date(self, world):
        assert push(world).code == 1
        assert self.commit(world) == ""

    def test_a_ruling_puts_it_out_of_date(self, world):
        world.configure("background_delay = 60\n")
        assert world.run("rule", "--dismiss", "O1").code == 0
        world.run("stop")
        assert self.commit(world) == ""


def test_a_spent_budget_is_announced_after_one_commit_only(world, repo):
    gated(world).configure("background_delay = 0.1\nbackground_calls = 0\n")
    world.run("hook", "install", "--background")
    told = []
    for name in "ab":
        world.commit({name: "text\n"})
        wait_for(lambda: not world.processes(), 60)
        told.append(" ".join(take_notices(repo)))
    assert ("Not reviewed: Today's background budget" in told[0], told[1]) == (True, "")
    status = " ".join(world.run("status").out.split())
    assert ("failed" in status, status.count("is spent")) == (False, 1)


def test_a_review_that_the_user_stops_is_not_announced(world, repo):
    gated(world).configure("background_delay = 0.1\n")
    world.seats({"reviewer": {"sleep": 60}})
    world.run("hook", "install", "--background")
    world.commit({"a": "text\n"})
    wait_for(lambda: world.calls, 60)
    assert "Stopped" in world.run("stop").out
    assert take_notices(repo) == []
