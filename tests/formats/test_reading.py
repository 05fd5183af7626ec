"""The replies of a plan and a discussion, and the findings and labelled values that the formats share."""

import random

import pytest

from git_debate.core.replies.lines import split_lines
from git_debate.formats.discuss import read_stance
from git_debate.formats.plan.replies import read_plan, read_work
from git_debate.formats.shared.findings import read_findings
from git_debate.formats.shared.replies import read_summary, values
from tests.support.decoration import decorated, hidden
from tests.support.formats import discussion

TITLES = ["--where is ignored", "-1 is returned for a miss", "`--where` takes `*.py`", "`__init__.py` exports nothing"]


@pytest.mark.parametrize("seed", range(20))
def test_a_value_is_read_whole_however_it_is_dressed_and_wrapped(seed):
    chance = random.Random(seed)
    for title in TITLES:
        value = f"{title}, so keep one queue for each tenant"
        cut = chance.choice([number for number, letter in enumerate(value) if letter == " " and number > len(title)])
        stated = decorated(chance, "DECISION", value[:cut]) + "\n" + chance.choice(["", "  "]) + value[cut + 1 :]
        reply = f"{hidden(chance, 'DECISION: not this')}\n\n{stated}\n\nOther prose.\n"
        assert values(split_lines(reply), "decision") == (value,), reply


@pytest.mark.parametrize(
    ("text", "decisions"),
    [
        ("DECISION: a\nDECISION: b\n### Task 1: x", ("a", "b")),
        ("1. Files or rows. DECISION: rows,\n   as they lock.\n2. Next matter", ("rows, as they lock.",)),
        ("- Storage\n    - **DECISION (storage):** rows", ("rows",)),
        ("DECISION: keep both:\n- the flag\n- the setting", ("keep both: the flag; the setting",)),
        ('It goes on a line that begins "DECISION: so".', ()),
        ("DECISION: None.", ()),
        ("DECISION: None of the callers change.", ("None of the callers change.",)),
    ],
)
def test_decisions(text, decisions):
    assert read_plan(f"{text}\n\n" + "### Task 1: x" * ("Task" not in text)).decisions == decisions


@pytest.mark.parametrize("title", TITLES)
@pytest.mark.parametrize(
    "form", ["### Task 1: {}", "## Task 1 — {}", "**Task 1 - {}**", "Task 1. {}", "### Task 1 (small): {}"]
)
def test_a_task_keeps_its_title(form, title):
    assert [task.title for task in read_plan(form.format(title)).tasks] == [title]


@pytest.mark.parametrize("title", TITLES)
@pytest.mark.parametrize(
    "form", ["[MAJOR] {}", "**[MAJOR] A: {}**", "1. [major] a.py:3 — {}", "MAJOR: {}", "### [MAJOR] - {}"]
)
def test_a_finding_keeps_its_title(form, title):
    assert [finding.title for finding in read_findings(form.format(title)).items] == [title]


@pytest.mark.parametrize(
    "files",
    [
        "Files: a.py, docs/b c.md",
        "**Files:** `a.py` (new, with `main`), `docs/b c.md`.",
        "Files: a.py and docs/b c.md",
        "Files:\n- `a.py` — the flag\n- docs/b c.md (new)\n\nThen the code.",
        "Files: a.py,\ndocs/b c.md",
    ],
)
def test_a_tasks_files(files):
    assert read_plan(f"### Task 1: x\n{files}").tasks[0].paths == ("a.py", "docs/b c.md")


def test_prose_about_tasks_opens_none():
    (first, second) = read_plan("**Task 1: a**\nTask 2: see below\n\n**Task 2**\nb\n\nTask 1-2 are small.").tasks
    assert (first.title, first.text, second.title) == ("a", "Task 2: see below", "b")


@pytest.mark.parametrize("numbers", [(1, 3), (1, 1), (2,)])
def test_a_plan_with_a_task_missing_or_repeated_is_asked_for_again(numbers):
    assert "repeated or missing" in read_plan("".join(f"### Task {n}: x\n" for n in numbers)).fault


@pytest.mark.parametrize(
    ("text", "declined"),
    [
        ("**DECLINE:** No change is needed,\nas a.py:3 closes it.", "No change is needed, as a.py:3 closes it."),
        ("## DECLINE\n\n```\n3 passed\n```", "```\n3 passed\n```"),
        ("Done.\nDECLINE: not applicable", ""),
        ("DECLINE: N/A — I made the edit", ""),
        ('I need not write "DECLINE: why".', ""),
    ],
)
def test_declining(text, declined):
    assert read_work(text).declined == declined


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("## Major\n- a.py:1 — x\n## Minor\n- a.py:2 — y", [("major", ""), ("minor", "")]),
        ("| Severity | Place | Title |\n|---|---|---|\n| major | a.py:1 | it leaks |", [("major", "")]),
        ("[style] a.py:1 — rename it\n[FATAL] None of the examples run", [("fatal", ""), ("style", "")]),
        ("MAJOR B: x\n[MINOR, A] y\nC: [FATAL] z", [("fatal", "C"), ("major", "B"), ("minor", "A")]),
        ("## Answer A\n[MAJOR] x\nWhy.\n\n**Answer B**\n[MINOR] y", [("major", "A"), ("minor", "B")]),
        ("[MAJOR] A and B: x\n[MINOR] Answer C is long", [("major", "A"), ("major", "B"), ("minor", "C")]),
        ("[MAJOR] A crash follows", [("major", "")]),
        ("[FATAL] None (the default) crashes it", [("fatal", "")]),
        ("[FATAL] A: none\n[MINOR] A: wordy", [("minor", "A")]),
        ("The form is:\n[MAJOR] title\n\n**NO FINDINGS**", []),
        ("I ran it. No findings.", []),
        ("NO FINDINGS — it is sound.", []),
        ("I ran it.\n\nI found no issues.", []),
    ],
)
def test_findings(text, found):
    findings = read_findings(text)
    assert (findings.fault, [(each.weight, each.against) for each in findings.items]) == ("", found)


@pytest.mark.parametrize(
    "text",
    [
        "a.py:3 crashes on an empty list.\n\nNO FINDINGS",
        "[minor] a.py:1 — a typo\n\n[bug] a.py:3 — it drops rows",
        "```\n[major] a.py:3 — it drops rows\n```\nNO FINDINGS",
        "No findings, but it drops rows.",
        'I cannot write "NO FINDINGS".',
        "> NO FINDINGS",
    ],
)
def test_unclear_findings_are_asked_for_again(text):
    assert read_findings(text).fault


@pytest.mark.parametrize("seed", range(20))
def test_a_stance_is_read_however_it_is_dressed_and_never_from_a_quotation(seed):
    chance = random.Random(seed)
    stance, other = chance.sample(["SUPPORT", "OPPOSE", "UNCERTAIN"], 2)
    stated, quoted = decorated(chance, "STANCE", stance), hidden(chance, f"STANCE: {other}")
    assert read_stance(f"{quoted}\n\n{stated}").stance == stance
    assert read_stance(quoted).stance is None
    assert "more than one stance" in read_stance(f"{decorated(chance, 'STANCE', other)}\n\n{stated}").fault


@pytest.mark.parametrize(
    ("text", "stance"),
    [
        ("It holds. STANCE: SUPPORT", "SUPPORT"),
        ("STANCE: SUPPORT, OPPOSE or UNCERTAIN\n\nSTANCE: OPPOSE", "OPPOSE"),
        ("## Stance\n\nSTANCE: SUPPORT", "SUPPORT"),
        ("STANCE: SUPPORT —\nprovided that it is bounded", None),
        ("STANCE: SUPPORT, but it loses data", None),
        ("STANCE: SUPPORT\n\nOn reflection I must OPPOSE.", None),
        ("STANCE: SUPPORT\n\nCorrection: STANCE: OPPOSE", None),
        ("STANCE: NOT SUPPORT", None),
    ],
)
def test_stances_as_models_write_them(text, stance):
    assert read_stance(text).stance == stance


def test_the_retry_and_the_outcome_say_what_was_unclear():
    table = discussion({"r1/reviewer*": "STANCE: SUPPORT if it is bounded"})
    assert "Its SUPPORT comes with a condition" in table.brief("r1/reviewer/retry")
    assert "Its SUPPORT comes with a condition" in table.record.outcome.detail


@pytest.mark.parametrize(
    "text",
    [
        "POSITION: A\n- Answer: 404\nAGREED: B\nDISPUTED: C",
        "## Position\nA\n- Answer: 404\n## Points of agreement\nB\n## Where they are stuck\nC",
        "A\n- Answer: 404\n\n**Agreed** — B\n\n**Still disputed** — C",
    ],
)
def test_summaries(text):
    summary = read_summary(text)
    assert (summary.position, summary.agreed, summary.disputed) == ("A\n- Answer: 404", "B", "C")
