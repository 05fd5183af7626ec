"""The reply grammar: the known shapes, then the whole kind of each."""

import json
import time
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from git_debate.core.citations import Locator
from git_debate.core.replies import read_reply
from git_debate.core.topic import Role

CASES = json.loads((Path(__file__).parents[1] / "cases/replies.json").read_bytes())["replies"]
BLOCKER = "[major] app/io.py:12 — the file is never closed"


def review(text):
    return read_reply(text, Role.REVIEWER)


def severities(text):
    return [claim.severity for claim in review(text).claims]


def responses(text, role=Role.REVIEWER):
    return {response.id: response.word for response in read_reply(text, role).responses}


WRAPPINGS = {
    "as given": lambda text: text,
    "crlf": lambda text: text.replace("\r\n", "\n").replace("\n", "\r\n"),
    "byte order mark": lambda text: "\ufeff" + text,
    "coloured": lambda text: "\n".join(f"\x1b[1;31m{line}\x1b[0m" for line in text.split("\n")),
    "indented": lambda text: "\n".join(f"    {line}" for line in text.split("\n")),
    "trailing spaces": lambda text: text.replace("\r", "").replace("\n", "  \n") + " \n\n",
    "after a thought": lambda text: f"<think>\n```\n{BLOCKER}\nVERDICT: NEEDS-USER\n</think>\n{text}",
    "after a preamble": lambda text: f"I read the change.\n\n{text}",
    "after code": lambda text: f"~~~\n[major]\nVERDICT: AGREE\n~~~\n\n{text}",
    "lower case": str.lower,
}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_known_shapes_however_they_are_wrapped(case):
    for name, wrap in WRAPPINGS.items():
        reading = review(wrap(case["reply"]))
        blockers = sum(claim.severity != "minor" for claim in reading.claims)
        assert (reading.verdict, blockers) == (case["verdict"], case["blockers"]), name


def test_decoration_never_changes_a_verdict():
    labels = [
        "VERDICT: ",
        "Verdict:",
        "**Verdict**: ",
        "**VERDICT:** ",
        "### Verdict — ",
        "Final verdict: ",
        "- VERDICT: ",
    ]
    labels += ["__Verdict__: ", "VERDICT ： ", "✅ Verdict: ", "**Verdict:**\n\n", "# VERDICT\n", "<b>VERDICT:</b> "]
    words = {"AGREE": "AGREE", "disagree": "DISAGREE", "NEEDS-USER": "NEEDS-USER", "Needs User": "NEEDS-USER"}
    words |= {"NEEDS_USER": "NEEDS-USER", "NEEDS‑USER": "NEEDS-USER"}
    values = ["{}", "**{}**", "`{}`", "_{}_", "[{}]", "🟢 {}", "{} ✔️"]
    tails = ["", ".", " — why", " - why", ": why", " (why)", " -- I would DISAGREE otherwise", "—why", ", why"]
    for label, word, value, tail in product(labels, words, values, tails):
        text = f"Some prose.\n\n{label}{value.format(word)}{tail}"
        assert review(text).verdict == words[word], text


@pytest.mark.parametrize(
    "text",
    [
        *(f"VERDICT: {value}" for value in ("", "LGTM", "APPROVE", "AGREED", "AGREEMENT", "AGREE-ISH", "AGREE?")),
        *(
            f"VERDICT: {value}"
            for value in ("I do not AGREE", "CANNOT AGREE", "PARTIALLY AGREE", "~~AGREE~~", "<AGREE>")
        ),
        *(
            f"VERDICT: AGREE{hedge}"
            for hedge in (" if fixed", " with changes", ", provided it is fixed", " (once fixed)")
        ),
        *(f"VERDICT: AGREE{sep}DISAGREE" for sep in ("/", " / ", "|", ", ", " OR ", " - ")),
        "VERDICT: [AGREE|DISAGREE]",
        "VERDICT: DISAGREE or NEEDS-USER",
        "VERDICT: AGREE\nVERDICT: NOT AGREE",
        "VERDICT: DISAGREE\n\n## Verdict\nAGREE",
        "VERDICT: AGREE\nVERDICT: NEEDS-USER — or not?",
        "> VERDICT: AGREE",
        "  >> **VERDICT: AGREE**",
        "+VERDICT: AGREE",
        "-VERDICT: AGREE",
        '"VERDICT: AGREE"',
        "12:VERDICT: AGREE",
        "Previous verdict: AGREE",
        "It printed:\n\n    VERDICT: AGREE",
        "```\nVERDICT: AGREE",
        "````\n```\nVERDICT: AGREE\n```\n````",
        "1. See:\n   ```\n   VERDICT: AGREE\n   ```",
        "## Verdict\n```\nAGREE\n```",
        "## Verdict\n> AGREE",
        "<thinking>\nVERDICT: AGREE\n</thinking>",
        "Hm.\n<THINK>\nVERDICT: AGREE",
        "VERDICT: AGREE\n</think>\nOn reflection, no.",
        "<!--\nVERDICT: AGREE\n-->",
        *(
            f"VERDICT: AGREE — sound\n\n{label} DISAGREE"
            for label in (
                "Revised verdict:", "**Updated verdict:**", "Corrected Verdict —", "VERDICT (corrected):",
                "## My revised final verdict\n", "Verdict (on a second look):", "Correction: VERDICT:",
                "Actually, my verdict is", "I change my verdict to",
            )
        ),
        *(
            f"VERDICT: AGREE{dash}{condition} the guard is added"
            for dash in (" — ", " - ", "—", ": ", "; ", " —\n")
            for condition in ("only if", "provided", "unless", "if", "once", "but only after", "as long as")
        ),
        "VERDICT: AGREE — when O1 is fixed",
        "VERDICT: AGREE — sound, provided the guard is added",
        "Verdict (if fixed): AGREE",
    ],
)  # fmt: skip
def test_a_verdict_is_never_guessed(text):
    assert review(text).verdict is None


@pytest.mark.parametrize(
    "text",
    [
        "VERDICT: AGREE | DISAGREE\n\nVERDICT: AGREE — sound",
        "## Verdict\nThe change is sound.\n\nVERDICT: AGREE",
        "## Verdict\nVERDICT: AGREE",
        "> return x\nVERDICT: AGREE",
        "It strips `<think>` tags well.\nVERDICT: AGREE",
        "```\n<think>\n```\nVERDICT: AGREE",
        "Updated verdict: AGREE",
        "Previous verdict: DISAGREE\n\nVERDICT: AGREE",
        "VERDICT: AGREE — only minor points remain",
        "VERDICT: AGREE — once again it is sound",
        "VERDICT: AGREE — the cache is written only if it is valid",
        "VERDICT: AGREE. If you like, rename it.",
    ],
)
def test_what_surrounds_a_verdict_does_not_hide_it(text):
    assert review(text).verdict == "AGREE"


def test_decoration_never_hides_an_objection():
    leads = ["", "- ", "1. ", "2) ", "### ", "### 1. ", "🔴 ", "O1: ", "F3 — ", "- [ ] ", "Issue 2: ", "  * ", "NEW: "]
    tags = [
        "[{}]",
        "**[{}]**",
        "({})",
        "{}:",
        "**{}** —",
        "`[{}]`",
        "【{}】",
        "[{}][security]",
        "[Severity: {}]",
        "\\[{}\\]",
    ]
    scale = {"critical": "critical", "P0": "critical", "MAJOR": "major", "High": "major", "blocker": "major"}
    scale |= {"medium": "major", "P2": "major", "Minor": "minor", "nit": "minor", "low": "minor", "P3": "minor"}
    for lead, tag, word in product(leads, tags, scale):
        text = f"{lead}{tag.format(word)} app/io.py:12 — never closed"
        claims = [(c.severity, c.path, c.line, c.title) for c in review(text).claims]
        assert claims == [(scale[word], "app/io.py", 12, "never closed")], text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[showstopper] db.py:7 — drops the table", ["major"]),
        ("[major] None is passed to save()", ["major"]),
        ("[major] No retry on failure", ["major"]),
        ("[major] 0 is treated as missing", ["major"]),
        ("db.py:7 [critical] drops the table", ["critical"]),
        ("- db.py:7 — major — drops the table", ["major"]),
        ("1. Lost update in save() (major)", ["major"]),
        ("### Lost update — **Critical**", ["critical"]),
        ("I have one objection: [major] db.py:7 — drops the table", ["major"]),
        ("**Major** db.py:7 drops the table", ["major"]),
        ("Major issue: the table is dropped", ["major"]),
        ("### 1. Lost update\nSeverity: high\nFile: db.py:7\n\n### 2. Typo\n**Severity:** low", ["major", "minor"]),
        ("1. Lost update\n   - Severity: odd\n2. Typo\n   - Severity: minor", ["major", "minor"]),
        ("[major] db.py:7 — drops it\nSeverity: major", ["major"]),
        (
            "| # | Where | Severity | What |\n|-|-|-|-|\n| 1 | a.py:1 | major | x |\n| 2 | a.py:2 | Low | y |",
            ["major", "minor"],
        ),
        ("Severity | Where | What\n---|---|---\n🔴 Critical | a.py:1 | drops it", ["critical"]),
        (
            "## Major issues\n1. a.py:1 one\n   - detail\n2. a.py:2 two\n## Minor\n* three\n## Notes\n- no",
            ["major"] * 2 + ["minor"],
        ),
        ("**Critical:**\n- one\n- two\n\n**Summary**\n- fine", ["critical"] * 2),
        ("## Critical (2)\n### Lost update\n- why\n- how\n### No backup\n## Summary\n- fine", ["critical"] * 2),
        ("### Major\nThe table is dropped.\nThat is bad.", ["major"]),
        ("### Major\nNone.\n### Minor\n- a name", ["minor"]),
        ("### Major\n- [minor] a.py:1 — a name", ["minor"]),
        ("[major]\nRace in save().\n- first this\n- then that", ["major"]),
        ("[major] a.py:1 — it never strips </think>\n\nVERDICT: AGREE", ["major"]),
        ("Findings:\n\n    [major] a.py:1 — indented", ["major"]),
        ("Critical: 0, Major: 0, Minor: 2", []),
        ("- Critical: none\n- Major: None found.\n- **Blockers:** n/a", []),
        ("[major] None.\n[critical] no issues found", []),
        ("### Critical issues\nNo critical issues were found.\n\n### Major\n_None_\n\n### Blockers\n—", []),
        ("| Severity | Count |\n|---|---|\n| Critical | 0 |\n| Major | 2 |", []),
        ("| Critical | Major | Minor |\n|---|---|---|\n| 0 | 0 | 1 |", []),
        ("Major refactors are risky. High-level design is fine.\nCritical path: unchanged.", []),
        ("I found no [major] issues.\nNothing here is `[critical]`", []),
        ("- [x] read a.py:3\n[docs](http://a.b/c.py:3) say so\n[ok] a.py:3 is right", []),
        ("> [minor] a.py:1 — from last round", []),
    ],
)
def test_objections_in_other_layouts(text, expected):
    assert severities(text) == expected


HEADINGS = {
    "Critical Issues Found": "critical", "Critical / Major": "critical", "Must fix before merge": "major",
    "🔴 Critical and major findings (2)": "critical", "Blocking issues to address": "major", "Merge blockers": "major",
    "High-priority security issues": "major", "Issues (major)": "major", "Non-blocking issues found": "minor",
}  # fmt: skip


@pytest.mark.parametrize("form", ["## {}", "**{}**", "{}:", "### 1. {}"])
def test_headings_over_objections(form):
    for heading, severity in HEADINGS.items():
        assert severities(f"{form.format(heading)}\n- the table is dropped\n- no backup") == [severity] * 2, heading
    for heading in ("Major changes", "Critical path", "No critical issues found", "Major issues resolved"):
        assert severities(f"{form.format(heading)}\n- the table is kept") == [], heading


@pytest.mark.parametrize(
    "text",
    [
        "[Major - Security] the token is logged",
        "[major: correctness] the last page is lost",
        "[Major security hole] the token is logged",
        "[major] No tests cover this problem.",
        "[major] None (not a list) is returned",
        "[major] None - callers crash",
        "[major] Nothing. That is what the user sees on failure.",
        "[major] 0, low values and None are all refused",
        "[major] a.py:3 — int | str | None is not handled",
        "## Major\n- No tests cover this problem.",
        "## Major\n- None (not a list) is returned",
        "## Major\nNone. But the table is dropped.",
        "- a.py:3 drops the table. Severity: High",
        "The table is dropped. **Severity:** 🔴 High. Nothing restores it.",
        "### Lost update\nSeverity level: High",
        "### Lost update\nFile: a.py:3, Severity: High",
        "### Lost update\n**File:** a.py:3 | **Severity:** High | **Confidence:** Low",
        "[minor] a.py:3 — drops the table. Severity: High",
        "[minor] a.py:3 — drops the table\nNothing restores it, so severity: high.",
        "### Lost update\nSeverity: major\nBlocking: Yes",
        "| 1 | Major (correctness) | drops the table |",
        "| Major / security | the token is logged |",
        "| a.py:3 | Major: drops the table |",
        "| minor | a.py:3 | drops the table | major |",
        "| Area | Severity |\n|-|-|\n| Test coverage | High |",
        "| SQL injection in login | High |",
        "| major | None - callers crash | save() |",
        "- The table is dropped (major, confirmed)",
        "a.py:3 (major, confirmed) drops the table",
        "(major, confirmed) the table is dropped",
        "Objection: [major] the table is dropped",
        "One more thing — [major] the table is dropped",
        "Nothing is `[critical]`, but: [major] a.py:3 — the table is dropped",
        "**Important:** the lock is never released.",
        "**Important:** the tests pass only because they are skipped.",
        "[major][a.py:3] drops the table",
        "[x] a.py:3 [major] drops the table",
        "- Errors are handled by nothing (major)",
        "Major: none; blocker: the table is dropped",
        "O1 [major] a.py:3 — the link is not: resolved",
        "[✗] a.py:3 drops the table",
        "O1 [major] a.py:3 — resolved paths escape the root",
        "O1: resolved — but [major] a.py:3 — new fault",
        "O1: withdrawn, but (major) a.py:3 is new",
        "O1: upheld — and also [major] b.py:3 — new fault",
        "| O1 | resolved | [major] a.py:3 — new fault |",
        "### O1: title\nStatus: resolved — but [major] a.py:3 — new fault",
    ],
)
def test_a_blocker_is_not_dropped(text):
    assert severities(text) == ["major"]


@pytest.mark.parametrize(
    "text",
    [
        "- One. Severity: High\n- Two. Severity: Low",
        "One is lost. Severity: High\n\nTwo is odd. Severity: Low",
        "[major] a.py:1 — One is lost\n\nTwo is odd. Severity: Low",
        "I read it.\n\n- One\n  Severity: High\n- Two\n  Severity: Low",
    ],
)
def test_each_severity_field_has_its_own_objection(text):
    assert [(claim.severity, claim.title[:3]) for claim in review(text).claims] == [("major", "One"), ("minor", "Two")]


@pytest.mark.parametrize(
    "text",
    [
        "There are no blockers.", "No critical issues were found in this change.", "None found in the changed lines.",
        "Nothing blocking.", "I have no [critical] or [major] objections.", "I did not find any major problems.",
        "Nothing critical or major to report.", "None. The guard is sound.", "None (all were fixed)",
    ],
)  # fmt: skip
def test_saying_that_there_is_nothing(text):
    for form in ("{}", "- {}", "## Critical Issues Found\n{}", "**Blockers**\n- {}", "Major: {}"):
        assert severities(form.format(text)) == [], form


@pytest.mark.parametrize(
    "text",
    [
        "Major: none, minor: 2",
        "[critical]: 0, [major]: 0",
        "Critical: 0 | Major: 0 | Files: 3",
        "[major] None found in the changed lines.",
        "Blocking: No",
        "[minor] a.py:3 — a name\n- **Blocking:** No, but worth a look",
        "[minor][confidence: high] a.py:3 — a name",
        "**Important:** the tests pass.",
        "| Test coverage | High |",
        "| Aspect | Rating |\n|---|---|\n| Security | High |",
        "| minor | a.py:3 | a name | High |",
        "| Major (correctness) | 0 |",
        "- There are no [major] objections left after the revision, which is good.",
        "- It parses the version (major, minor, patch)",
        "- It calls `log(severity: high)` now",
        "The scale is: [critical], [major] or [minor].",
        "No issues with severity: high were found.",
        "[minor][critical path] a.py:3 — a name",
        "[✓] a.py:3 is guarded",
        "[question] a.py:3 — why a list?",
        "`[id].py:1` is fine",
        "O1 [major] a.py:3 — resolved",
        "O1: upheld — [major] a.py:3 is as it was",
        "> O1: resolved — but [major] a.py:3 — new fault",
    ],
)
def test_what_is_no_blocker(text):
    assert set(severities(text)) <= {"minor"}


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        ("a/b.py:3 — x", ("a/b.py", 3, "x")),
        ("`a/b.py:3-9` – x", ("a/b.py", 3, "x")),
        ("a/b.py#L3: x", ("a/b.py", 3, "x")),
        ("`a/b.py`, line 3 - x", ("a/b.py", 3, "x")),
        ("a/b.py — x", ("a/b.py", None, "x")),
        ("my docs/read me.txt:3 — x", ("my docs/read me.txt", 3, "x")),
        ("`what is in it:3` — x", ("what is in it", 3, "x")),
        ("app/[id]/page.tsx:3 — x", ("app/[id]/page.tsx", 3, "x")),
        ("pkg/__init__.py:3 — `*args` is lost by __call__", ("pkg/__init__.py", 3, "`*args` is lost by __call__")),
        ("Makefile:3 — x", ("Makefile", 3, "x")),
        ("café/日本語.py:3 — x", ("café/日本語.py", 3, "x")),
        ("no retry (net.py:30)", ("net.py", 30, "no retry (net.py:30)")),
        ("`[id].py:1` — x", ("[id].py", 1, "x")),
        ("[id]/page.tsx:1 — x", ("[id]/page.tsx", 1, "x")),
        ("[a.py:3](https://example.invalid/a.py#L3) — x", ("a.py", 3, "x")),
        ("[`a/b.py:3-5`](a/b.py): x", ("a/b.py", 3, "x")),
        ("[a.py](https://example.invalid/a.py#L3-L5) — x", ("a.py", 3, "x")),
        ("[a.py:3] x", ("a.py", 3, "x")),
        ("a.py:3 — `**kwargs` is **lost**", ("a.py", 3, "`**kwargs` is lost")),
        ("**a.py:3 — `a ** b` and `**c`**", ("a.py", 3, "`a ** b` and `**c`")),
        ("no place at all", (None, None, "no place at all")),
    ],
)
def test_places(head, expected):
    (claim,) = review(f"[major] {head}").claims
    assert (claim.path, claim.line, claim.title) == expected


def test_the_documented_reply():
    reading = review(
        "O1: resolved — the guard is back\nO2: upheld — src/api.py:40 still passes None\nO3: withdrawn — it checks\n\n"
        "[major] src/stats.py:14 — mean() divides by zero\n> return sum(xs) / len(xs)\nreport() passes [].\n"
        "```proof\n# expect: ZeroDivisionError\npython -c 'x'\n```\n\nVERDICT: DISAGREE — O2 and the\nnew one"
    )
    assert [(r.id, r.word) for r in reading.responses] == [("O1", "resolved"), ("O2", "upheld"), ("O3", "withdrawn")]
    (claim,) = reading.claims
    assert (claim.quote, claim.proof) == ("return sum(xs) / len(xs)", "# expect: ZeroDivisionError\npython -c 'x'\n")
    assert reading.reason == "O2 and the new one"


@pytest.mark.parametrize(
    "form",
    [
        "O1: {}", "- **O1**: {} — why", "**O1: {}** — why", "### O1 — {}", "O1 (major): {}.", "O1 [major]: `{}`",
        "o1 - {}", "[major] O1: {} — why", "| O1 | {} | why |", "| O1 | major | {} |", "O1: ✅ {}", "1. O01 → {}",
        "O1 — it crashes if empty: {}", "| O1 | the title | {} |", "| O1 | major | the title | {} | why |",
        "O1 [major] a.py:3 — {}", "- **O1** [major] a.py:3 — the title — **{}**. Why.",
        "### O1: the title\nStatus: {}", "### O1: [major] a.py:3 — the title\n\nWhy.\n\n- **Status:** {} — why",
        "**O1: the title**\nSeverity: major\nStatus: {}", "O1: {} — when the list is empty it now returns 0",
    ],
)  # fmt: skip
def test_answers_forgive_decoration(form):
    for role, words in {Role.AUTHOR: "revise rebut concede", Role.REVIEWER: "resolved upheld withdrawn"}.items():
        for word in words.split():
            for spelled in (word, word.upper()):
                assert responses(form.format(spelled), role) == {"O1": word}
                assert not read_reply(form.format(spelled), role).claims


@pytest.mark.parametrize(
    "text",
    [
        "O1: not resolved", "O1: unresolved", "O1: resolved?", "O1: resolved in part", "O1: partially resolved",
        "O1: withdrawn if you add a test", "O1: resolved | upheld | withdrawn", "> O1: resolved",
        "```\nO1: resolved\n```", "I would say O1: resolved", "O1: concede", "O1: resolved\nO1: withdrawn",
        "O1: resolved (partly)", "O1: resolved — partially, as b.py still fails", "O1: resolved — only if it is tested",
        "O1: resolved - mostly.", "O1: withdrawn — provided you add a test", "| O1 | title | resolved | partly |",
        "O1 — title: not resolved", "O1 — title: resolved?", "O1 — title: resolved if it is tested",
        "O1: still open — the author says: resolved", "O1: not resolved — see: resolved.", "O1: if tested: resolved",
        "### O1: title\nStatus: partially resolved", "### O1: title\nStatus: resolved — once it is tested",
        "### O1: title\n### Another matter\nStatus: resolved", "### O1: title\nO2 is next.\nStatus: resolved",
        "Status: resolved", "I withdraw O1 if you add a test", "I withdraw O1's second half", "I would withdraw O1",
        "O1: still crashes. The author wrote:\nResponse: resolved", "I do not withdraw O1", "I withdraw O1 — partly",
    ],
)  # fmt: skip
def test_a_hedge_closes_nothing(text):
    assert responses(text) == {}


def test_answers_in_the_first_person():
    assert responses("I withdraw O1.\nI uphold O2 and O3: it fails") == {
        "O1": "withdrawn",
        "O2": "upheld",
        "O3": "upheld",
    }
    assert responses("I concede O1 — true\nI concede O2 only in part", Role.AUTHOR) == {"O1": "concede"}


def test_an_answer_can_raise_a_new_objection():
    reading = review("O1: resolved — but [major] a.py:3 — new fault\n> return x")
    assert [(r.id, r.word) for r in reading.responses] == [("O1", "resolved")]
    assert [(c.path, c.line, c.title, c.quote) for c in reading.claims] == [("a.py", 3, "new fault", "return x")]


def test_answers_to_several_and_conflicting_ones():
    assert responses("O1, O2 and O12: revised", Role.AUTHOR) == dict.fromkeys(["O1", "O2", "O12"], "revise")
    assert responses("O1: revise\nO1: rebut\nO2: concede or rebut", Role.AUTHOR) == {}
    assert responses("O1: resolved\nO1: upheld") == {"O1": "upheld"}


@pytest.mark.parametrize(
    ("head", "path", "found"),
    [
        ("src/a.py:2 — x\n> +  return   b", "src/a.py", True),
        ("/checkout/src/a.py:1 — x", "src/a.py", True),
        ("b/src/a.py:1 — x\n> `def a(...):`", "src/a.py", True),
        ("a.py:1 — x", "src/a.py", True),
        ("Lost update src/a.py:1 — x", "src/a.py", True),
        ("src/a.py:3 — x", "src/a.py", False),
        ("src/a.py:2 — x\n> return c", "src/a.py", False),
        ("other.py:1 — x", "other.py", False),
    ],
)
def test_places_are_checked_against_the_code(head, path, found):
    locator = Locator(lambda name: ["def a(b):\n    return b\n"] * (name == "src/a.py"), ["src/a.py"], "/checkout")
    (claim,) = locator.locate(review(f"[major] {head}")).claims
    assert (claim.path, claim.found) == (path, found)


PIECES = st.sampled_from(
    [*"\n\n *_`#>|[]():—-", "```", "VERDICT", "DISAGREE", "major", "O1", "resolved", "a.py:1", "<think>", "Severity"]
)


@pytest.mark.parametrize(
    "lead", ["", "- ", "1. ", "### ", "Finding 1: ", "[minor] b.py:1 — a name\n", "## Checked\n- "]
)
def test_no_layout_of_a_grave_severity_is_let_pass(lead):
    forms = [
        "[{}] {}", "{}: {}", "({}) {}", "{} issue: {}", "{} #1 — {}", "[correctness][{}] {}", "[{} bug] {}", "[{}]\n{}",
        "{} risks\n- {}", "{}:\n- {}", "{1} [{0}]", "{1} ({0})", "{1}. Severity: {0}", "{1}\nSeverity — {0}",
        "{1}\n- **Priority**: {0}",
    ]  # fmt: skip
    words = ["major", "Critical", "High", "P1", "blocker", "Medium", "must-fix"]
    titles = ["a.py:3 — the table is dropped", "No test covers the drop", "the correct value is lost in a.py:3"]
    for form, word, title in product(forms, words, titles):
        text = lead + form.format(word, title)
        assert set(severities(text)) - {"minor"}, text


@pytest.mark.parametrize(
    ("tag", "severity"),
    [
        *((tag, "minor") for tag in ("[P2 non-blocking]", "[high, not blocking]", "[P1][nonblocking]", "[P2 nit]")),
        *((tag, "major") for tag in ("[major, non-blocking]", "[minor, blocking]", "[P2][non-blocking I/O]")),
        ("[P0 non-blocking]", "critical"),
    ],
)
def test_a_tag_that_waives_blocking_lowers_only_what_cannot_be_placed(tag, severity):
    assert [(c.severity, c.unclear) for c in review(f"{tag} a.py:3 — x").claims] == [(severity, None)]


def test_nothing_that_is_nested_too_deeply_for_markdown_agrees():
    assert review("- " * 30 + "```\n" + " " * 60 + "VERDICT: AGREE\n```\nVERDICT: AGREE").verdict is None


@given(st.lists(PIECES | st.text(max_size=3), max_size=60).map("".join))
def test_any_text_can_be_read_and_none_agrees_without_saying_so(text):
    assert review(text).verdict != "AGREE"


@given(st.lists(st.sampled_from([case["reply"] for case in CASES if "think" not in case["name"]]), max_size=4))
def test_a_blocker_on_a_line_of_its_own_is_never_lost(others):
    assert "the disk is wiped" in [
        c.title for c in review("\n\n".join([*others, "[major] x.py:1 — the disk is wiped"])).claims
    ]


@pytest.mark.parametrize(
    "unit",
    [
        "*", "[", "a/", "a.", " ", "_a", "> ", "- ", "```\n", "O1, ", "## Verdict\n", "[major] a.py:1 — x\n", "\n", "`",
        "\n- a", "\n" + "- " * 30, "\n" + "| a " * 200 + "\n" + "|-" * 200 + "\na" * 300, "\na\n---", "\n### a.py:1 x",
        "\nVERDICT: AGREE — when a", "\nVERDICT: AGREE\n" + "but fix " * 300, "\n\na.py:1 crashes",
        "[a.py:1](", "| major ", "\nO1: " + "a: " * 99, "\n- " + "no [major] " * 30, "\nx. Severity: low",
    ],
    ids=lambda unit: unit[:20],
)  # fmt: skip
def test_hostile_replies_take_linear_time(unit):
    def seconds(size):
        began = time.process_time()
        review("[major] " + unit * (size // len(unit)))
        return time.process_time() - began

    assert seconds(80_000) < 10 * seconds(20_000) + 0.5


def test_a_table_stays_in_its_blocker_and_a_row_with_a_severity_is_still_an_objection():
    table = "| Input | After |\n|---|---|\n| [] | crash |\n"
    reply = (
        f"[major] stats.py:2 — it divides by zero\n\n{table}| major | io.py:7 loses data |\n\nVERDICT: DISAGREE — no"
    )
    first, second = read_reply(reply, Role.REVIEWER).claims
    assert (first.text, second.path) == (table.strip(), "io.py")
