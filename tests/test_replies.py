"""The reply grammar: the known shapes, then the whole kind of each."""

import json
import time
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from git_debate.core.places import Locator
from git_debate.core.replies import read_reply
from git_debate.core.topic import Role

CASES = json.loads((Path(__file__).parent / "cases/replies.json").read_bytes())["replies"]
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
    "after code": lambda text: f"~~~\n{BLOCKER}\nVERDICT: AGREE\n~~~\n\n{text}",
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
    ],
)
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
        ("> [major] a.py:1 — from last round", []),
    ],
)
def test_objections_in_other_layouts(text, expected):
    assert severities(text) == expected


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
        "O1: resolved (partly)",
    ],
)  # fmt: skip
def test_a_hedge_closes_nothing(text):
    assert responses(text) == {}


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


@given(st.lists(PIECES | st.text(max_size=3), max_size=60).map("".join))
def test_any_text_can_be_read_and_none_agrees_without_saying_so(text):
    assert review(text).verdict != "AGREE"


@given(st.lists(st.sampled_from([case["reply"] for case in CASES if "think" not in case["name"]]), max_size=4))
def test_a_blocker_on_a_line_of_its_own_is_never_lost(others):
    assert "the disk is wiped" in [
        c.title for c in review("\n\n".join([*others, "[major] x.py:1 — the disk is wiped"])).claims
    ]


@pytest.mark.parametrize(
    "unit", ["*", "[", "a/", "a.", " ", "_a", "> ", "- ", "```\n", "O1, ", "## Verdict\n", "[major] a.py:1 — x\n", "\n"]
)
def test_hostile_replies_take_linear_time(unit):
    def seconds(size):
        began = time.process_time()
        review("[major] " + unit * (size // len(unit)))
        return time.process_time() - began

    assert seconds(80_000) < 10 * seconds(20_000) + 0.5
