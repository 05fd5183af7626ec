"""Nothing that is posted holds a seat's command line."""

import json
import re
import shlex

import pytest
from msgspec.structs import replace

from git_debate.core.events import Closed, Failed
from git_debate.core.record import Record
from git_debate.core.topic import Analyser, SeatSpec
from git_debate.core.values import Outcome
from git_debate.forges.annotations import annotations
from git_debate.forges.base import FileDiff
from git_debate.forges.body import verdict
from git_debate.forges.inline import remarks
from git_debate.forges.steps import Run
from git_debate.reports.html import Patches
from git_debate.reports.public import HIDDEN, CommandLines, public
from git_debate.reports.sarif import sarif
from tests.support import outcomes
from tests.support.table import FAIL, FILES
from tests.support.world import AGREE, DISAGREE

TYPED = "./bin/my_seat --password swordfish --url 'https://models.invalid/a b' key=hunter2"
ARGV = ("/home/ann/bin/my_seat", *shlex.split(TYPED)[1:])
SEAT = SeatSpec(f"cmd:{TYPED}", "cmd", argv=ARGV)
PRIVATE = re.compile("my_seat|swordfish|models.invalid|hunter2|/home/ann|--password")
ECHO = f"I am {' '.join(ARGV)}, or {list(ARGV)}, or {shlex.join(ARGV)}. Unknown: hunter2, --password=swordfish."
CAUSE = "my_seat exited with status 2: bad word swordfish in https://models.inv…"
SEATS = {"author": SEAT, "reviewers": (SEAT,), "notices": (f"--search does nothing for {SEAT.name}.",)}
DIFF = "@@ -0,0 +1,3 @@\n+a\n+b\n+c\n"
RAISED = outcomes.raised(1, title=f"it breaks {TYPED}", who=ECHO)


def failed(script, cause=CAUSE, **seats):
    record = outcomes.review(script, **(seats or SEATS))
    events = [replace(event, cause=cause) if isinstance(event, Failed) else event for event in record.events]
    detail = f"The call ({record.topic.author.name}) in round 1 failed: {cause}."
    return Record("id", [*events, Closed(Outcome.incomplete("seat-failed", detail))])


def argued(last, **options):
    script = {"r1/reviewer": RAISED + DISAGREE, "author": f"O1: rebut — {ECHO}", "reviewer": last}
    return outcomes.review(script, **SEATS, **options)


def fixed():
    return outcomes.blocked(fixed=1, moves={"r1/reviewer": RAISED + DISAGREE}, **SEATS)


CHECKS = SeatSpec("checks", "checks")
OUTCOMES = {
    "passed": lambda: outcomes.passed(f"{ECHO}\n\n", **SEATS),
    "blocked": lambda: outcomes.blocked(**SEATS),
    "fix-ready": fixed,
    "applied": lambda: outcomes.applied(fixed()),
    "running": lambda: outcomes.until_the_call(fixed(), "r2/author"),
    "carried": lambda: outcomes.review({}, given=outcomes.carrying(fixed()).opened.given, **SEATS),
    "withdrawn": lambda: argued(f"O1: withdrawn — {ECHO}\n{AGREE}"),
    "impasse": lambda: argued(f"O1: upheld — {ECHO}\n{DISAGREE}"),
    "question": lambda: argued(f"VERDICT: NEEDS-USER — {ECHO}?"),
    "malformed": lambda: outcomes.review({"reviewer": ECHO}, **SEATS),
    "failed": lambda: failed({"reviewer": FAIL}),
    "failed-later": lambda: failed({"reviewer": RAISED + DISAGREE, "author": FAIL}),
    "not-started": lambda: failed({"reviewer": FAIL}, f"{ARGV[0]} could not be started: No such file"),
    "named": lambda: failed({"reviewer": FAIL}, author=CHECKS, reviewers=(replace(SEAT, name="ours"),)),
    "analyser": lambda: failed(
        {"reviewer": FAIL},
        f"the analyser 'lint' failed: {CAUSE}",
        author=CHECKS,
        reviewers=(CHECKS,),
        analysers=(Analyser("lint", ARGV, ("*",)),),
    ),
    "budget": lambda: outcomes.ended(fixed(), Outcome.incomplete("budget", "The budget is spent.")),
    "unreviewed": lambda: outcomes.ended(fixed(), Outcome.incomplete("unreviewed", "Nobody read it.")),
}


@pytest.mark.parametrize("name", OUTCOMES)
def test_no_outcome_posts_a_command_line_by_any_route(name):
    record = OUTCOMES[name]()
    assert PRIVATE.search(repr(record))
    patches = Patches({"stats.py": DIFF}, [(FILES[0], f"@@ -1 +1 @@\n-a\n+run {TYPED}\n")])
    posted = [
        verdict(record, patches),
        verdict(record, patches, run=Run("https://github.invalid/run")),
        [each.body for each in remarks(record, patches, [FileDiff("stats.py", "stats.py", DIFF)], lambda _: None)],
        list(annotations(record, patches.change)),
        sarif(record, patches.change),
    ]
    # Markdown's escapes must not hide a word from this search.
    assert PRIVATE.findall(re.sub(r"\\|\u200b", "", json.dumps(posted, ensure_ascii=False))) == []
    assert PRIVATE.findall(repr(public(record))) == []


def test_a_failure_still_says_how_it_ended():
    assert "(cmd) in round 1 failed: the command exited with status 2" in verdict(OUTCOMES["failed"](), Patches())


def test_a_seat_without_a_command_keeps_its_name_and_its_failure():
    claude = SeatSpec("claude:opus", "claude")
    record = failed({"reviewer": FAIL}, "claude reported an error: no credit", author=SEAT, reviewers=(claude,))
    assert re.search("(?s)no credit.*`cmd` against `claude:opus`", verdict(record, Patches()))


def test_a_proof_and_a_path_that_share_words_with_a_seat_stay_exact():
    seat = SeatSpec(
        "cmd:/usr/bin/python3 -m review stats.py", "cmd", argv=("/usr/bin/python3", "-m", "review", "stats.py")
    )
    proof = "```proof\n# expect: boom1\n/usr/bin/python3 -m pytest -k review 1\n```\n"
    script = {"reviewer": f"[major] stats.py:2 — bad\n{proof}\n{DISAGREE}", "author": "O1: concede"}
    record = outcomes.review(script, author=seat, reviewers=(seat,))
    assert public(record).tally == record.tally


def test_a_message_that_quotes_a_part_of_a_command_is_known():
    lines = CommandLines([ARGV])
    assert lines.are_named_in("The command `my_seat --passw…` holds a secret.")
    assert not lines.are_named_in("The input rounds cannot be '0'.")
    assert lines.hidden("hunter2 and hunter22") == f"{HIDDEN} and hunter22"
