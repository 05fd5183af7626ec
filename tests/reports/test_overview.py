"""verdict.md, the HTML page and the comment say the same things in the same order."""

import html
import re

import pytest

from git_debate.core.values import Outcome
from git_debate.forges.body import verdict
from git_debate.forges.commands import read_command
from git_debate.forges.steps import Run, next_step
from git_debate.reports.documents import verdict_document
from git_debate.reports.html import Patches, page
from git_debate.reports.overview import overview
from tests.support import formats, outcomes
from tests.support.table import FILES
from tests.support.world import DISAGREE

FIX = Patches(revised=[(FILES[0], "@@ -1 +1 @@\n-a\n+b\n")])
RUN = Run("https://github.invalid/run")
REPORTS = {
    "verdict": verdict_document,
    "page": lambda record: html.unescape(re.sub(r"(?s)<head>.*</head>|<[^>]+>", "", page(record, FIX))),
    "comment": lambda record: verdict(record, FIX),
}


def in_order(text, *pieces):
    return re.search(".*".join(map(re.escape, pieces)), text, re.DOTALL)


def before_the_transcript(text):
    return re.split(r"<summary>Transcript|\nRounds\n", text)[0]


@pytest.mark.parametrize("report", REPORTS)
def test_the_answer_comes_first_then_the_faults_then_the_command(report):
    text = before_the_transcript(REPORTS[report](outcomes.blocked(faults=2, fixed=2)))
    faults = ["divides by zero", "anyone with an empty report", "never invalidated", "anyone with an empty report"]
    assert in_order(text, "Blocked: 2 faults", "A fix for both is ready", *faults, "Take the fix", "apply", "check 1")
    assert text.count("fix ready, not applied") >= 2
    assert not re.search("resolved|no blocker is open|CONSENSUS", text.removeprefix("Status: CONSENSUS\n"))


def test_nothing_is_green_until_the_fix_is_applied():
    record = outcomes.blocked(fixed=1)
    assert not re.search(r'class="[^"]*good', page(record, FIX))
    assert '<span class="tag good">fixed</span>' in page(outcomes.applied(record), FIX)


def test_a_fix_in_an_earlier_review_is_offered_where_it_is_known_and_never_denied():
    earlier = outcomes.blocked(fixed=1)
    record = outcomes.carrying(earlier)
    assert in_order(
        page(record, Patches(), outcomes.fixes_in(earlier)), "from an earlier review", "git debate apply id"
    )
    assert in_order(
        verdict_document(record), "an earlier one may have", "no fix in this review", "git debate triage later"
    )


def test_each_objection_is_in_one_group():
    script = {"r1/reviewer": "".join(map(outcomes.raised, (1, 2))) + outcomes.raised(3, severity="minor") + DISAGREE}
    record = outcomes.blocked(faults=2, fixed=1, moves=script)
    assert sorted(point.id for point in overview(record).points) == ["O1", "O2", "O3"]


def disputed(last):
    script = {"r1/reviewer": outcomes.raised(1, proved=False) + DISAGREE, "author": "O1: rebut — no", "reviewer": last}
    return outcomes.review(script)


def command(text):
    return re.search(r"```\w+\n(.*)", text)[1]


@pytest.mark.parametrize(
    ("hold", "expected"),
    [
        (outcomes.blocked, "/debate rule --dismiss O1"),
        (lambda: disputed(f"O1: upheld\n{DISAGREE}"), "/debate rule --uphold O1"),
        (lambda: disputed("VERDICT: NEEDS-USER — is it meant?"), '/debate rule -m "..."'),
        (lambda: outcomes.ended(outcomes.blocked(), Outcome.incomplete("budget", "It is spent.")), "/debate resume"),
    ],
)
def test_the_actions_comment_gives_a_command_that_it_takes_and_no_other_comment_does(hold, expected):
    record = hold()
    assert command(next_step(record, Patches(), RUN)) == expected
    assert read_command(expected).verb == expected.split()[1]
    assert command(next_step(record, Patches(), None)).startswith("git debate ")


@pytest.mark.parametrize("line", ["+[REDACTED:key]", "+a\r", "+\x1b", "Binary files a/x and b/x differ", "+a" * 6000])
def test_a_fix_that_is_not_shown_exactly_is_not_offered_as_a_command(line):
    patches = Patches(revised=[(FILES[0], f"@@ -1 +1 @@\n{line}\n")])
    assert "git apply" not in next_step(outcomes.blocked(fixed=1), patches, RUN)


def test_a_pass_asks_for_nothing():
    assert next_step(outcomes.passed(), Patches(), RUN) == ""


def test_analysers_are_not_shown_to_argue(world):
    world.commit({"app.py": "print(undefined_name)\n"})
    assert world.run("review", "HEAD", "--reviewer", "checks").code == 1
    for command in (("show", "--format", "html"), ("comment", "--dry-run")):
        text = world.run(*command).out
        assert "undefined_name" in text
        assert not re.search("concede|Round 2", text)


def test_another_format_has_a_page(world):
    world.run(*formats.command(world, "plan"))
    text = world.run("show", "--format", "html").out
    assert in_order(
        text, "Finished:", "the plan is built", "git debate apply", "<h2>The plan</h2>", "Task 1: Guard mean"
    )
