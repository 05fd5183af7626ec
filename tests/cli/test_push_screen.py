"""What a push prints: one screen at most when it is stopped, and a line or two when it goes."""

import dataclasses
import io
import random
import sys

import pyte
import pytest
from msgspec.structs import replace

from git_debate.app.push_result import PushResult
from git_debate.cli.terminal.frontend import PushTerminal, Terminal
from git_debate.cli.terminal.gate import report_push
from git_debate.core.errors import UsageError
from git_debate.core.events import Moved, Tallied
from git_debate.core.record import Record
from git_debate.core.topic import Severity
from git_debate.core.values import Claim, Given, Outcome
from tests.support.outcomes import blocked, carrying, ended, fixes_in, passed, raised, review, until_the_call
from tests.support.table import FAIL
from tests.support.world import DISAGREE

GITS_LAST_LINE = "error: failed to push some refs to 'ssh://git@forge.example.invalid/a-team/a-long-name.git'\n"


class Stream(io.TextIOWrapper):
    def __init__(self, is_terminal, encoding):
        super().__init__(io.BytesIO(), encoding, write_through=True)
        self.isatty = lambda: is_terminal

    @property
    def text(self):
        return self.buffer.getvalue().decode(self.encoding)

    def rows(self, more=""):
        screen = pyte.Screen(80, 200)
        pyte.Stream(screen).feed((self.text + more).replace("\n", "\r\n"))
        return "\n".join(row.rstrip() for row in screen.display).rstrip().split("\n")


@pytest.fixture
def stderr(monkeypatch):
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr("git_debate.cli.terminal.faults._ready_fixes", lambda _: fixes_in())

    def replaced(is_terminal=False, encoding="utf-8"):
        monkeypatch.setattr(sys, "stderr", Stream(is_terminal, encoding))
        return sys.stderr

    return replaced


def watch(frontend, record, begun=1):
    with frontend.watching(Record(record.id, record.events[:begun], running=True), None) as (_, watcher):
        for event in record.events[begun:]:
            watcher.show(event)


def push(*results, begun=1):
    frontend = PushTerminal()

    def reviewed():
        for result in results:
            frontend.tell("Something on the way. " * 20)
            if result.record:
                watch(frontend, result.record, begun)
            yield result

    return report_push(reviewed(), frontend)


def test_a_stopped_push_says_why_then_each_fault_then_the_command(stderr):
    stream = stderr()
    assert push(PushResult(False, blocked(2, fixed=2, test="make test"))) == 1
    assert stream.text.split("\n") == [
        "git debate: Sending 1 file to scripted: wherever that program sends it",
        "git debate: Found: stats.py:1 mean divides by zero",
        "git debate: Found: stats.py:2 the cache is never invalidated",
        "",
        "Blocked: 2 faults, each shown by a failing script. A fix for both is ready, and your tests pass with it.",
        "  O1  stats.py:1 mean divides by zero (fix ready)",
        "      Who: anyone with an empty report",
        "      Fails with: Error: boom1",
        "  O2  stats.py:2 the cache is never invalidated (fix ready)",
        "      Who: anyone with an empty report",
        "      Fails with: Error: boom2",
        "",
        "head: 2 rounds, 4 calls, 0.0 s",
        "Take the fix, and push again:",
        "  git debate apply id",
        "git debate: The push is stopped. GIT_DEBATE_SKIP=1 skips this gate.",
        "",
    ]


def words(chance, most):
    some = ("a", "`make  test`", "fault", "漢字" * 9, "x" * 90, "é…", "`" + "long command " * 9 + "`", "\x1b[2J")
    return " ".join(chance.choices(some, k=chance.randint(1, most)))


def any_stop(chance):
    number = chance.choice([1, 2, 4, 7, 25])
    reply = "".join(raised(n + 1, title=f"{n} {words(chance, 9)}", who=words(chance, 20)) for n in range(number))
    notices = tuple(words(chance, 30) for _ in range(chance.randint(0, 9)))
    answer = "\n".join(f"O{n + 1}: concede" for n in range(number))
    author = chance.choice([answer, FAIL, f"VERDICT: NEEDS-USER — {words(chance, 40)}"])
    record = review({"r1/reviewer": reply + DISAGREE, "author": author}, notices=notices)
    record = dataclasses.replace(record, id="2027-01-01-" + "name-" * 10)
    secrets = tuple(Claim(Severity.CRITICAL, words(chance, 9), f"{n}/{'deep/' * 30}") for n in range(number))
    return chance.choice(
        [
            PushResult(False, record),
            PushResult(False, record, unknown=words(chance, 40)),
            PushResult(False, record, goes_on=True),
            PushResult(False, review({}, given=Given(findings=secrets, settled=True))),
            PushResult(False, outside_commits=secrets),
            PushResult(False, error=UsageError(words(chance, 99), words(chance, 99)), unknown=words(chance, 40)),
        ]
    )


@pytest.mark.parametrize(("is_terminal", "encoding"), [(True, "utf-8"), (False, "utf-8"), (False, "ascii")])
def test_whatever_stops_a_push_fits_one_screen(stderr, is_terminal, encoding):
    for seed in range(15):
        chance, stream = random.Random(seed), stderr(is_terminal, encoding)
        other_refs = [PushResult(True, nothing=f"ref {n} is old.") for n in range(30)]
        assert push(*other_refs, PushResult(True, passed()), any_stop(chance))
        rows = stream.rows(GITS_LAST_LINE)
        assert len(rows) <= 23, "\n".join([f"seed {seed}", *rows])
        assert rows[-3].startswith("git debate: The push is stopped."), seed


def test_faults_for_which_there_is_no_room_are_counted(stderr):
    stream = stderr()
    reply = "".join(raised(n, title=f"fault {n}") for n in range(1, 31)) + DISAGREE
    push(PushResult(False, review({"r1/reviewer": reply, "author": FAIL})))
    listed = sum(row.startswith("  O") for row in stream.rows())
    assert (listed > 4, f"  and {30 - listed} more" in stream.rows()) == (True, True)


def test_a_person_is_sent_to_triage_and_a_script_to_a_command_that_needs_no_terminal(stderr):
    for is_terminal, command in ((True, "git debate triage id"), (False, "git debate rule id --dismiss O1")):
        stream = stderr(is_terminal)
        push(PushResult(False, blocked()))
        assert f"  {command}" in stream.rows()


def test_a_carried_blocker_is_said_to_have_its_fix_ready(stderr, monkeypatch):
    stream, earlier = stderr(), blocked(fixed=1)
    monkeypatch.setattr("git_debate.cli.terminal.faults._ready_fixes", lambda _: fixes_in(earlier))
    push(PushResult(False, carrying(earlier)))
    assert "A fix is ready from an earlier review" in stream.text
    assert "  git debate apply id" in stream.rows()
    assert "Found" not in stream.text


def test_a_blocker_is_shown_once_it_is_proved_and_before_its_round_is_tallied(stderr):
    record = blocked()
    tallied = next(index for index, event in enumerate(record.events) if isinstance(event, Tallied))
    another_call = replace(record.moves[0][0], key="r1/reviewer2")
    for end, is_shown in ((tallied - 2, False), (tallied, True)):
        stream = stderr()
        watch(PushTerminal(), Record("id", [*record.events[:end], another_call]))
        assert ("Found: stats.py:1 mean divides by zero" in stream.text) == is_shown


def test_a_push_that_joins_a_review_shows_what_it_has_found_and_what_is_under_way(stderr):
    stream = stderr(is_terminal=True)
    with PushTerminal().watching(until_the_call(blocked(fixed=1), "r2/author"), None) as (_, view):
        view._live.refresh()
        *_, fault, call = stream.rows()
    assert fault == "  O1  stats.py:1 mean divides by zero (fix being made)"
    assert "Round 2 · author (scripted) · thinking" in call
    assert not any("O1" in row for row in stream.rows())


@pytest.mark.parametrize("frontend", [PushTerminal, Terminal])
def test_a_view_can_be_opened_at_any_point_of_a_review(stderr, frontend):
    record = blocked(fixed=1)
    for begun in (index for index, event in enumerate(record.events) if isinstance(event, Moved)):
        stream = stderr()
        watch(frontend(), record, begun)
        assert stream.text


def test_at_the_deadline_the_review_is_said_to_go_on(stderr):
    stream = stderr()
    so_far = ended(until_the_call(blocked(fixed=1), "r2/author"), Outcome.incomplete("deadline", "It passed."))
    assert push(PushResult(False, so_far, goes_on=True)) == push(PushResult(False, goes_on=True)) == 4
    for words in ("Still running", "goes on by itself, and nothing is lost", "debate triage", "debate stop"):
        assert stream.text.count(words) == 2
    assert "(fix being made)" in stream.text


def test_a_push_that_goes_says_so_in_a_line_and_mentions_advice(stderr):
    stream = stderr()
    assert push(PushResult(True, passed(raised(1, False, "minor")))) == 0
    assert stream.text.split("\n")[1:] == [
        "git debate: May go: the review found nothing that blocks it. There is 1 piece of advice. "
        "See `git debate show id`.",
        "",
    ]
