"""The grammar of arguing: contesting, lowering, what was meant, an author's own faults, and closing remarks."""

import pytest

from git_debate.core.replies import read_reply
from git_debate.core.topic import Role, Severity
from git_debate.core.values import Claim, Objection
from tests.support.replies import PROOF

ASKED = [
    Objection("O1", Claim(Severity.MAJOR, "mean() divides by zero", "src/stats.py", 2), 1, "tree"),
    Objection("O2", Claim(Severity.MINOR, "a name", "src/stats.py", 9), 1, "tree"),
]
OBJECTION = f"[major] stats.py:2 — mean() divides by zero\nWho: every shop.\n{PROOF}"
WORDS = "Make mean() raise on an empty list"


def author(text, asked=None):
    return read_reply(text, Role.AUTHOR, asked)


def reviewer(text, asked=None):
    return read_reply(text, Role.REVIEWER, asked)


@pytest.mark.parametrize("word", ["contest", "Contested", "minor", "**overstated**", "partly right", "partially true"])
def test_the_author_contests_a_severity(word):
    (response,) = author(f"O1: {word} — only tests call it").responses
    assert (response.word, response.text) == ("contest", "only tests call it")


@pytest.mark.parametrize(
    "text", ["O1 [minor]: revise — x", "| O1 | minor | the title | revise | x |", "O1: minor — revise — x"]
)
def test_a_severity_beside_an_answer_contests_nothing(text):
    assert [response.word for response in author(text).responses] == ["revise"]


@pytest.mark.parametrize(
    "rest",
    [
        f'"{WORDS}"', f"“{WORDS}”", f"`{WORDS}`", f"'{WORDS}'", f"‘{WORDS}’", f"«{WORDS}»", f'**"{WORDS}"**',
        f'the commit\'s subject is "{WORDS}", so `mean` must', f'the "strict" commit says:\n> {WORDS}',
        '\n\n> "Make mean() raise\n> on an empty list"', '"Make mean() raise\non an empty list"',
        f"it says\n```\n{WORDS}\n```", f'"{WORDS}"\n{PROOF}',
        f'"{WORDS}", and not "a much longer thing that the reviewer has said about it"',
    ],
)  # fmt: skip
def test_the_quote_of_an_intended(rest):
    (response,) = author(f"O1: intended — {rest}").responses
    assert (response.word, response.quote) == ("intended", WORDS)


def test_back_quotes_right_behind_the_dash():
    assert author(f"O1: intended—`{WORDS}`").responses[0].quote == WORDS


def test_a_quote_may_hold_quotes():
    for written in ('"Treat "none" as an error"', r'"Treat \"none\" as an error"', '`Treat "none" as an error`'):
        assert author(f"O1: intended — {written}").responses[0].quote == 'Treat "none" as an error'
    assert author("O1: intended — it's what the user's goal is").responses[0].quote == ""


@pytest.mark.parametrize(
    "form",
    [
        "O1: lowered — {}", "O1: lowered to minor — {}", "O1: Downgraded: {}", "O1: minor — {}", "O1: lowered\n{}",
        "O1: downgraded from major to minor. {}", "O1: lowered (major → minor) — {}", "I lower O1 to minor: {}",
        "| O1 | lowered | {} |", "O1 — the title: lowered — {}", "**O1: lowered to `minor`** — {}",
        "O1: lowered\n\n{}", "O1: contested — lowered — {}",
    ],
)  # fmt: skip
def test_the_reviewer_lowers_with_a_reason(form):
    reading = reviewer(form.format("only tests call it"), ASKED)
    assert [(r.word, r.text) for r in reading.responses] == [("lowered", "only tests call it")]
    assert not reading.claims


@pytest.mark.parametrize(
    "text",
    [
        "O1: lowered", "O1: lowered to minor.", "O1: minor", "O1: lowered — to minor", "O1: lowered if you add a test",
        "O1: lowered — provided that it is documented", "O1: minor — once the docs say so", "O1: not lowered — no",
        "O1: lowered\nOnly if you add a test.", "O1: lowered — it is rare,\nprovided that no caller does it",
        "O1: lowered?", "O1: lowered | upheld", "O1: lowered — rare\nO1: resolved", "O1: lower bound is still wrong",
        "O1: minor edits do not fix it", "O1: lowered — rare. Once you add a test.",
        "O1 — the author says: lowered — rare",
    ],
)  # fmt: skip
def test_lowering_without_a_reason_or_with_a_condition_is_no_answer(text):
    assert not reviewer(text).responses


@pytest.mark.parametrize(
    "words", ["lowered to major", "downgraded from critical to major", "lowered (critical → major)"]
)
def test_what_is_lowered_to_major_still_blocks(words):
    assert [response.word for response in reviewer(f"O1: {words} — no data is lost").responses] == ["upheld"]


def test_the_reason_for_lowering_may_say_when_it_fails():
    assert reviewer("O1: lowered — it is rare.\nIf a caller passes None, the error is loud.").responses


def test_the_reason_for_lowering_may_name_the_harm_but_not_demand_a_fix():
    assert not reviewer("O1: lowered — it is rare, but stats.py:2 crashes then").claims
    assert reviewer("O1: lowered — it is rare, but it must be fixed before merging").claims[0].unclear


@pytest.mark.parametrize("text", ["O3: minor — the name misleads", "O1: minor — a.py:3 — the name misleads"])
def test_a_minor_point_that_the_reviewer_numbers_itself_lowers_nothing(text):
    reading = reviewer(text, ASKED)
    assert ([c.title for c in reading.claims], reading.responses) == (["the name misleads"], ())


@pytest.mark.parametrize(
    "line", ["Subject: {}", "\n**Subject:** {}", "- Subject: `{}`", 'Commit subject: "{}"', "  subject: {}"]
)
def test_a_subject_is_taken_out_of_a_revise(line):
    subject = "fix(stats): return 0 for an empty list"
    first, second = author(f"O1: revise — guarded\n{line.format(subject)}\nO2: rebut — no\nSubject: x").responses
    assert (first.subject, first.text) == (subject, "guarded")
    assert (second.subject, second.text) == ("", "no\nSubject: x")


def test_a_subject_in_an_edit_is_code():
    assert not author("O1: revise — x\n```edit mail.txt\nSubject: Hello\n```").responses[0].subject


def test_the_author_reports_a_fault():
    reading = author(f"O1: rebut — no\n\n**[major]** b.py:3 — the total is lost\n> return 0\nWho: all.\n{PROOF}", ASKED)
    (claim,) = reading.claims
    assert (claim.severity, claim.path, claim.line, claim.quote) == ("major", "b.py", 3, "return 0")
    assert "ZeroDivisionError" in claim.proof
    assert [(r.text, r.proof) for r in reading.responses] == [("no", None)]
    assert author("[major] b.py:3 — the total is lost\nO1: rebut — no", ASKED).claims


@pytest.mark.parametrize(
    "text",
    [
        "b.py:3 crashes on an empty list. This must be fixed.", "### Empty input (b.py:3)", f"See:\n{PROOF}",
        "## Major\n- b.py:3 is weak", "High: b.py:3 — the weakest place", "> [major] b.py:3 — x", "[major] None.",
        "[major] O1 is fixed now",
        "```\n[major] b.py:3 — x\n```", "### [major] stats.py:2 — division by zero\n\nO1: revise — guarded",
        "[major] stats.py:2 — division by zero\n> return x\nO1: revise — guarded",
        "O1 [major] stats.py:2 — division by zero\nIt is so.\n\nO1: revise — guarded",
        "### O1: [major] stats.py:2 — division by zero\nStatus: revise", f"{OBJECTION}\n\nO1: revise — guarded",
    ],
)  # fmt: skip
def test_an_author_raises_nothing_by_guess_or_by_repeating(text):
    assert not author(text, ASKED).claims


@pytest.mark.parametrize(
    "remark",
    [
        "The rest of the change looks fine.",
        "Overall the change is sound, but the issue above must be fixed first.",
        "I also checked the callers in api.py:4 and found nothing.\n\nThanks for the clear commit message!",
        "No other problems were found.",
        "Otherwise this is good work. I could not run the tests.",
    ],
)
def test_closing_remarks_are_not_part_of_the_last_point(remark):
    ending = f"\n\n{remark}\n\nVERDICT: DISAGREE — it fails"
    assert reviewer(OBJECTION + ending).claims == reviewer(OBJECTION).claims
    assert reviewer(f"O1: upheld — still so{ending}").responses[0].text == "still so"


@pytest.mark.parametrize(
    "paragraph",
    [
        "The same happens in report.py:9.",
        "Otherwise the caller gets None.",
        "The rest looks fine. The migration drops the table.",
        "Overall it is sound, but the lock is never released.",
        "Apart from this issue, db.py:7 forgets the index.",
        "Apart from this issue, the migration drops the table.",
        "I also checked the export, which drops the last row.",
        "I also checked db.py:7, which crashes.",
        "Before the change it returned 0, which was correct.",
    ],
)
def test_what_may_be_a_fault_is_no_closing_remark(paragraph):
    claims = reviewer(f"{OBJECTION}\n\n{paragraph}\n\nVERDICT: DISAGREE — it fails").claims
    assert any(paragraph in f"{claim.title} {claim.text}" for claim in claims)


def test_the_authors_doubt_is_not_part_of_its_last_answer():
    text = "O1: revise — guarded\n\nSubject: Guard it\n\nAll tests pass.\n\nMy biggest remaining doubt is the cache."
    assert [(r.text, r.subject) for r in author(text).responses] == [("guarded", "Guard it")]


def test_a_closing_remark_can_still_admit_not_reading():
    assert reviewer(f"{OBJECTION}\n\nOverall fine. I did not read the diff.\n\nVERDICT: DISAGREE — x").unread
