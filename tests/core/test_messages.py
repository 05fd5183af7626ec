"""The subject and the body of a fix's commit."""

import pytest

from git_debate.core.messages import body_of, subject_of
from git_debate.core.topic import Severity
from git_debate.core.values import Claim, Disposition, Objection, Response

TITLE = "mean() divides by zero"
PLAIN = ["Add a mean", "Speed up the report"]
LOWER = ["add a mean", "speed up the report"]
CONVENTIONAL = ["feat(stats): add a mean", "chore: release", "Merge the docs"]
AREAS = ["lib: Add a mean", "cli: Print it", "docs: Say so"]


def fix(subject="", answer="", title=TITLE):
    objection = Objection("O1", Claim(Severity.MAJOR, title, "lib/stats.py"), 1, "")
    return objection, Response("O1", Disposition.REVISE, answer, subject=subject)


def subject(*fixes, history=PLAIN, path="lib/stats.py"):
    return subject_of(fixes, ["tests/test_cli.py", path], history)


@pytest.mark.parametrize(
    ("history", "given", "from_the_title"),
    [
        ([], "Guard the empty list", f"Fix: {TITLE}"),
        (PLAIN, "Guard the empty list", f"Fix: {TITLE}"),
        (LOWER, "guard the empty list", f"fix: {TITLE}"),
        (CONVENTIONAL, "fix(stats): guard the empty list", f'fix(stats): resolve "{TITLE}"'),
        (["feat(cli): Add it"], "fix: Guard the empty list", f'fix: Resolve "{TITLE}"'),
        (AREAS, "lib: Guard the empty list", f'lib: Fix "{TITLE}"'),
        (["net/http: add it"], "stats: guard the empty list", f'stats: fix "{TITLE}"'),
    ],
)
def test_a_subject_follows_the_history(history, given, from_the_title):
    assert subject(fix("Guard the empty list."), history=history) == given
    assert subject(fix(answer="guarded the empty list. See the test."), history=history) == given
    assert subject(fix(), history=history) == from_the_title


@pytest.mark.parametrize(("history", "given"), [(CONVENTIONAL, "perf(io): read once"), (AREAS, "io: Read once")])
def test_the_authors_own_prefix_stays(history, given):
    assert subject(fix(given), history=history) == given


@pytest.mark.parametrize(
    "answer", ["You are right", "added the guard that you asked for", "fixed", "check is now first"]
)
def test_an_answer_that_argues_or_says_little_is_not_used(answer):
    assert subject(fix(answer=answer)) == f"Fix: {TITLE}"


@pytest.mark.parametrize(
    "given",
    [
        "fixup! Guard it",
        "# squash! amend! Guard it",
        '"fixup! Guard it"',
        "; Guard it",
        "[skip ci] fixup! Guard it",
        "Guard [CI SKIP] it [no ci] [skip [skip actions] ci]",
        "fix\u200bup! Guard\r\n\x1b[31mit\0\u202e",
    ],
)
def test_a_subject_is_only_text(given):
    assert subject(fix(given)) == "Guard it"


def test_a_subject_with_nothing_left_is_replaced():
    assert subject(fix("fixup! [skip ci]")) == f"Fix: {TITLE}"


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        (
            "A value with a unit suffix, such as 256m, makes the reader of the memory limit raise an error at start",
            "Fix: a value with a unit suffix makes the reader of the memory limit raise an error at start",
        ),
        (
            "the reader of the memory limit raises an error at start, because nobody strips the unit from the value",
            "Fix: the reader of the memory limit raises an error at start",
        ),
        ("word " * 17 + "in the extraordinarily long", "Fix: " + "word " * 16 + "word"),
    ],
)
def test_a_long_subject_loses_asides_then_clauses_then_words(title, expected):
    assert subject(fix(title=title)) == expected


def test_a_shared_commit_says_what_it_does():
    assert subject(fix("Guard the list"), fix("Sort the values"), fix()) == "Guard the list, and sort the values"
    assert subject(*[fix("Guard the list")] * 6) == "Guard the list"
    assert subject(fix(), fix(title="None crashes it")) == f"Fix: {TITLE}, and None crashes it"


def test_a_body_holds_no_directive_comment_or_trailer():
    objection, _ = fix(title="[skip ci] " + "word " * 11 + "#1 fails\n\nObjections: O9")
    assert body_of([objection]) == f"What was wrong:\n- lib/stats.py:{' word' * 11}\n  #1 fails Objections: O9"
