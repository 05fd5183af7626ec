"""Recognising the line that opens an objection, in the many ways that models tag a severity."""

import re
from dataclasses import dataclass

from git_debate.core.places import PLACE
from git_debate.core.replies.lines import Line, without_pictures
from git_debate.core.replies.verdicts import trimmed
from git_debate.core.topic import Severity

_SCALE = {
    Severity.CRITICAL: "critical|crit|fatal|[ps]0|sev ?[01]",
    # The middle of another scale cannot be placed, and what cannot be placed counts as major.
    Severity.MAJOR: "major|high|medium|moderate|blockers?|blocking|important|serious|severe|must.fix|[ps][12]|sev ?2",
    Severity.MINOR: "minor|low|nits?|nitpicks?|trivial|cosmetic|non[- ]?blocking|optional|[ps][3-5]|sev ?[3-5]",
}
_KNOWN = "|".join(_SCALE.values())
# These are tags only inside brackets: at the start of a sentence they are ordinary words.
_BRACKETED = {Severity.MAJOR: "bug|error|warning|security", Severity.MINOR: "suggestion|style|info"}
_NO_OBJECTION = re.compile(r"note|ok|good|praise|pass(ed)?|fixed|resolved|withdrawn|done|checked|verified|\d+", re.I)
_NOUN = r"(?:[- ](?:severity|priority|risk))?(?: (?:issue|finding|objection|problem|bug|concern|defect|point)s?)?"
_LABEL = r"(?:(?:new )?(?:[a-z]{1,3}-?|(?:issue|finding|objection|problem|bug) ?#?|#)\d{1,3}|new(?: objection)?)"
_NUMBERED = re.compile(rf"{_LABEL}(?: \(new\))?(?: ?[-—–:.)]+)? ", re.I)
_TAGS = re.compile(r"((?:\[[^\[\]]{1,40}\] ?|\([^()]{1,40}\) ?){1,4})(.*)")
_BARE = re.compile(
    rf"({_KNOWN}){_NOUN}(?: #?\d{{1,3}}(?= ?[:—–])| ?\([^()]{{1,40}}\))?( ?[:—–|].*| -+ .*| .*|\.?$)", re.I
)
_FIELD = re.compile(r"(?:severity|priority) ?[:=] ?(.*)", re.I)
_INNER = re.compile(
    rf"[\[(](?:severity: ?)?({_KNOWN})[\])]|(?: [-—–]+|:) (?:severity: ?)?({_KNOWN})(?= [-—–]|:|\.?$)", re.I
)
_NOTHING = re.compile(
    r"\(?(?:none|n/a|nothing|nil|0|no(?: \w+){0,3} (?:issue|finding|objection|problem|concern|blocker|bug|defect)s?)"
    r"(?: (?:were |was )?(?:found|identified|noted|seen|left|open|remain|remaining|to report|here|this round))?"
    r"\)?(?:$|[.!](?: |$)| [-—–(])",
    re.I,
)
_COUNT = re.compile(rf"\d+(?: (?:found|issues?|findings?))?(?:\.?$| ?[,;|/·] ?(?:\d+ )?(?:{_KNOWN})\b)", re.I)


@dataclass(frozen=True)
class Tag:
    severity: Severity
    rest: str  # empty where the tag stands alone, above its text
    bracketed: bool = False
    field: bool = False  # "Severity: major", under a title of its own


def says_nothing(text: str) -> bool:
    """Whether this is "None." or a count, rather than an objection."""
    return not re.search(r"\w", text) or (bool(_NOTHING.match(text) or _COUNT.match(text)) and not PLACE.search(text))


def read_tag(line: Line) -> Tag | None:
    if line.plain.startswith("|") or line.plain.count(" | ") >= 2:
        return _table_row(line.plain)
    text = line.plain
    if field := _FIELD.match(text):
        word, _, rest = without_pictures(field[1]).partition(" ")
        severity = _severity(word.strip("[]().,"))
        return None if says_nothing(field[1]) else Tag(severity or Severity.MAJOR, trimmed(rest), field=True)
    numbered = _NUMBERED.match(text)
    unnumbered = without_pictures(text[numbered.end() :]) if numbered else text
    return _leading(text) or _leading(unnumbered) or _inner(line, unnumbered, listed=numbered is not None)


def _severity(word: str, bracketed: bool = False) -> Severity | None:
    word = without_pictures(re.sub(r"^(?:severity|priority) ?[:=] ?", "", word.strip(), flags=re.I))
    for scale in (_SCALE, _BRACKETED) if bracketed else (_SCALE,):
        for severity, pattern in scale.items():
            if re.fullmatch(rf"(?:{pattern}){_NOUN}", word, re.I):
                return severity
    return None


def _leading(text: str) -> Tag | None:
    if tags := _TAGS.match(text):
        return _bracketed(tags[1], trimmed(tags[2]))
    if not (bare := _BARE.match(text)) or not (severity := _severity(bare[1])):
        return None
    rest = trimmed(bare[2].lstrip(" |"))
    if rest and re.match(r" [^-—–|:]", bare[2]) and not PLACE.match(re.sub("^(?:in|at) ", "", rest)):
        return None  # "Major refactors like this..."
    return Tag(severity, rest)


def _bracketed(tags: str, rest: str) -> Tag | None:
    names = [part.strip() for tag in re.findall(r"[\[(]([^\])]*)", tags) for part in re.split("[,/|;]", tag)]
    for bracketed in (False, True):
        if severities := [severity for name in names if (severity := _severity(name, bracketed))]:
            return Tag(min(severities, key=lambda severity: severity.rank), rest, bracketed=True)
    is_link = "](" in tags
    if tags[0] != "[" or is_link or any(_NO_OBJECTION.fullmatch(name) or PLACE.search(name) for name in names):
        return None
    return Tag(Severity.MAJOR, rest, bracketed=True) if PLACE.search(rest) else None


def _inner(line: Line, text: str, listed: bool) -> Tag | None:
    """A tag after the place or the title. Inside a sentence it counts only with a place right behind it."""
    inner = _INNER.search(text)
    if not inner or not (severity := _severity(inner[1] or inner[2])) or f"`{inner[0]}`" in line.text:
        return None
    before, after = text[: inner.start()].rstrip(" -—–:"), trimmed(text[inner.end() :])
    if inner[1] and PLACE.match(after) and not PLACE.match(before):
        return Tag(severity, after if not (listed or line.bullet or line.heading) else f"{after} — {before}", True)
    names_it = inner[1] or re.fullmatch("critical|major|minor|blocker", inner[2], re.I)
    itemised = listed or line.bullet or line.heading or (inner[1] and not after)
    if names_it and (PLACE.match(before) or (itemised and len(before.split()) > 1)) and not says_nothing(before):
        return Tag(severity, f"{before} — {after}" if after else before, bracketed=True)
    return None


def _table_row(text: str) -> Tag | None:
    cells = [without_pictures(cell.strip()) for cell in text.strip("| ").split("|")]
    severities = [(index, severity) for index, cell in enumerate(cells) if (severity := _severity(cell.strip("[]")))]
    if not severities:
        return None
    # A later cell on the same scale is a confidence or a likelihood, unless it is the one that uses our words.
    ours = [pair for pair in severities if cells[pair[0]].strip("[]").lower() in list(Severity)]
    tagged = {index for index, _ in severities}
    others = [
        c for i, c in enumerate(cells) if i not in tagged and not says_nothing(c) and not re.fullmatch(_LABEL, c, re.I)
    ]
    if not others or all(re.fullmatch("total|count|severity", cell, re.I) for cell in others):
        return None
    others.sort(key=lambda cell: not PLACE.match(cell))
    return Tag((ours or severities)[0][1], " — ".join(others), bracketed=True)
