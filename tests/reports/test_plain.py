"""Each sentence of the plain account is true of the review that it describes."""

import dataclasses
import time

import pytest
from msgspec.structs import replace

from git_debate.core.events import Closed, Moved, Opened, Started, Tried
from git_debate.core.record import INTERRUPTED, Record
from git_debate.core.topic import ChangedFile, Role, SeatSpec, Severity
from git_debate.core.values import Claim, Decision, Given, Outcome, ParsedReply, Status, Waiting
from git_debate.reports.plain import FixState, account
from git_debate.reports.spending import seconds_taken, spent
from tests.support.outcomes import (
    FIX,
    applied,
    blocked,
    carrying,
    ended,
    fixes_in,
    passed,
    raised,
    review,
    until_the_call,
)
from tests.support.table import FAIL, FILES, TOPIC
from tests.support.world import AGREE, DISAGREE

SECRET = Claim(Severity.CRITICAL, "A GitHub token is added", "keys.py", 1)
WITH_A_SKIPPED_FILE = replace(TOPIC.change, files=(*FILES, ChangedFile("a.png", None, "A", None, None, "binary")))
ONE = "1 fault, shown by a failing script."
REBUTS = {"author": "O1: rebut — no", "reviewer": "O1: upheld\n" + DISAGREE}
FAULTY = {"r2/fix": raised(2) + DISAGREE, "r3/author": "O2: concede — true"}
KNOWN = "This debate found no blocker, but the code has 1 known fault, from other."

CASES = {
    "May go: the review found no fault.": passed,
    "May go: the review found nothing that blocks it. There is 1 piece of advice.": (
        lambda: passed(raised(1, False, "minor"))
    ),
    "May go: the review found no fault. 1 file was not read in full.": lambda: passed(change=WITH_A_SKIPPED_FILE),
    "May go: no fault is left (1 withdrawn).": lambda: review(
        {**REBUTS, "r1/reviewer": raised(1, False) + DISAGREE, "reviewer": "O1: withdrawn\n" + AGREE}
    ),
    "May go: no fault is left (2 fixed).": lambda: applied(blocked(2, fixed=2)),
    "Blocked: 4 faults, each shown by a failing script. A fix for all 4 is ready, and your tests pass with it.": (
        lambda: blocked(4, fixed=4, test="make test")
    ),
    f"Blocked: {ONE} A fix is ready, but no tests were run on it.": lambda: blocked(fixed=1),
    "Blocked: 3 faults, 2 of them shown by a failing script. A fix for 1 of the 3 is ready, but no tests were run on it.": (  # noqa: E501
        lambda: blocked(3, fixed=1, proved=2)
    ),
    "Blocked: 2 faults, none shown by a failing script. No fix is ready.": lambda: blocked(2, proved=0),
    f"Blocked: {ONE} A fix was made, but it has a fault of its own.": (
        lambda: blocked(fixed=1, moves=FAULTY, failing={"2": [FIX]})
    ),
    f"Blocked: {ONE} A fix is ready, and your tests pass with it.": (
        lambda: applied(blocked(2, fixed=2, test="make test"), left=("O2",))
    ),
    f"Blocked: {ONE} The fixes are applied to newer work, which this review has not read.": (
        lambda: applied(blocked(fixed=1), moved=True)
    ),
    "Blocked: only some of the fixes are applied, and no reviewer has read the code like that.": (
        lambda: applied(blocked(fixed=1), left=("O9",))
    ),
    "Blocked: 1 secret.": lambda: review({}, given=Given(findings=(SECRET,), settled=True)),
    "Blocked: this debate found no blocker, but the code has 1 known fault, from other.": (
        lambda: ended(passed(), Outcome(Status.CONSENSUS, Decision.CHANGES_NEEDED, "known-blocker", KNOWN))
    ),
    f"Needs your decision: the author and the reviewer did not agree in 2 rounds. So far: {ONE} No fix is ready.": (
        lambda: review({**REBUTS, "r1/reviewer": raised(1) + DISAGREE})
    ),
    "Needs your decision: the review has 1 question that only you can answer.": (
        lambda: review({"reviewer": "VERDICT: NEEDS-USER — is this meant?"})
    ),
    f"Not finished: the run stopped before the debate was over. So far: {ONE} No fix is ready.": (
        lambda: ended(blocked(moves={"r2/author": FAIL}), INTERRUPTED)
    ),
    f"Still running: the review has no verdict yet. So far: {ONE} No fix is ready yet.": (
        lambda: until_the_call(blocked(fixed=1), "r2/author")
    ),
    "Your move: the review waits for 1 move from you.": lambda: ended(
        review({}), Outcome(Status.WAITING, Decision.UNDECIDED, "waiting", "", (), (Waiting("k", Role.AUTHOR, 1),))
    ),
}


@pytest.mark.parametrize("text", CASES)
def test_the_account_says(text):
    assert account(CASES[text]()).text == text


def test_a_fault_whose_fix_is_not_applied_is_a_fault():
    (fault,) = account(blocked(fixed=1)).faults
    assert fault.line == "stats.py:1: mean divides by zero. Who: anyone with an empty report. (fix ready)"
    assert fault.failure == "Error: boom1"


@pytest.mark.parametrize(
    ("key", "state"), [("r2/author", FixState.BEING_MADE), ("r2/reviewer", FixState.UNCHECKED)], ids=str
)
def test_a_fix_is_followed_while_the_review_runs(key, state):
    assert account(until_the_call(blocked(fixed=1), key)).faults[0].fix is state


def test_a_person_applies_a_fix_for_everything_and_otherwise_goes_through_the_faults():
    whole, part = account(blocked(2, fixed=2)), account(blocked(2, fixed=1))
    assert whole.step.command == whole.terminal_step.command == part.step.command == "git debate apply id"
    assert part.terminal_step.command.startswith("git debate triage")


def test_a_carried_blocker_has_the_fix_of_the_review_that_found_it():
    earlier = blocked(fixed=1, test="make test")
    found = account(carrying(earlier), fixes_in(earlier))
    assert found.more == ("A fix is ready from an earlier review, and your tests passed with it then.",)
    assert found.step.command == found.terminal_step.command == "git debate apply id"
    assert account(carrying(earlier)).more == ("No fix is ready.",)


def test_fixes_of_several_reviews_are_not_said_to_be_tested_together():
    first = blocked(fixed=1, test="make test")
    second = blocked(fixed=1, moves={"r1/reviewer": raised(2) + DISAGREE}, test="make test")
    second = dataclasses.replace(second, id="second")
    found = account(carrying(first, second), fixes_in(first, second))
    assert found.more == ("Fixes for both are ready, from 2 reviews. They have not been tested together.",)
    assert found.terminal_step.command.startswith("git debate triage")


def test_a_repeated_outcome_names_the_review_that_it_repeats():
    record = blocked(fixed=1)
    opened = replace(record.opened, at=time.time())
    repeated = Record("id", [opened, *record.events[1:]], cached=True)
    at = time.strftime("%H:%M", time.localtime(opened.at))
    assert spent(repeated) == f"No new calls. This repeats the review of {at}, which took 2 rounds."


def call(key, began, ended, role=Role.REVIEWER):
    return Started(key, role, "seat", 1, at=began), Moved(key, "", ParsedReply(), at=ended)


def test_time_spent_has_scripts_and_builds_and_counts_no_overlap_or_pause():
    first, second = call("a", 0, 10), call("b", 2, 12)
    events = [
        Opened(replace(TOPIC, author=SeatSpec("me", "me"))),
        *(first[0], second[0], first[1], second[1]),
        Tried("proof", "", "head", seconds=1, took=8, at=20),
        call("cut short", 20, 0)[0],
        Closed(Outcome.incomplete("deadline", ""), at=25),
        call("killed", 500, 0)[0],
        *call("killed", 1000, 1005),
        *call("mine", 1005, 2000, Role.AUTHOR),
    ]
    assert seconds_taken(Record("id", events)) == 12 + 8 + 5 + 5


def test_a_call_that_is_still_under_way_counts_until_now():
    call = Started("r1/reviewer", Role.REVIEWER, "cmd", 1, at=time.time() - 5)
    assert 5 <= seconds_taken(Record("id", [passed().opened, call], running=True)) < 60
