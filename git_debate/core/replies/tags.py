"""Recognising the line that opens an objection, in the many ways that models tag a severity."""

import re

from msgspec import Struct
from msgspec.structs import replace

from git_debate.core.citations import PLACE
from git_debate.core.replies.lines import CODE_SPAN, Line, without_pictures
from git_debate.core.replies.no_findings import only_nothing, says_nothing
from git_debate.core.replies.severity import FAULT, KNOWN, NOUN, NUMBER, OURS, gravest, parts, severity_of
from git_debate.core.replies.verdicts import trimmed
from git_debate.core.topic import Severity

_NO_OBJECTION = re.compile(
    r"note|ok|good|praise|pass(ed)?|fixed|resolved|withdrawn|done|checked|verified|question|q|fyi|\d+|[x?✓✔☑✅👍]", re.I
)
_NUMBERED = re.compile(
    rf"(?:{NUMBER}(?: \(new\))?(?: ?[-—–:.)]+)?|(?:new )?(?:objection|finding)(?: ?[-—–:]+)?) ", re.I
)
_TAG = re.compile(r"(?:\[([^\[\]]{1,60})\]|\(([^()]{1,60})\)) ?")
_IN_A_PATH = re.compile(r"(?<! )[./][\w\[(]")  # what follows the brackets of [id].py
_BARE = re.compile(
    rf"({KNOWN}){NOUN}(?: #?\d{{1,3}}(?= ?[:—–])| ?\([^()]{{1,40}}\))?( ?[:—–|].*| -+ .*| .*|\.?$)", re.I
)
_FIELD = re.compile(r"(?:severity|priority)(?: level| rating)? ?[:=] ?(.*)", re.I)
_INLINE_FIELD = re.compile(rf"\bseverity(?: level| rating)? ?[:—–] ?[^\w\s]{{0,2}} ?({KNOWN})\b(?!-)[\])]?", re.I)
_NOT_RATED = re.compile(rf"\b(?:no {FAULT}|nothing|none) (?:with|of|at|has|have|rated) $", re.I)
_BLOCKS = re.compile(r"block(?:ing|er)\?? ?: ?(?:(yes|true)|no|false)(?=$|[.,;!]| ?[—–(]| - )(.*)", re.I)
# "(major, confirmed)" is a tag; "(major, minor, patch)" and "(high, low)" are lists.
_REMARK = r"(?:(?: ?[,;:/—–]| -) ?(?! ?(?:minor|patch|low|high|medium) ?[,/\])])[^\[\]()]{1,40})?"
_INNER = re.compile(
    rf"[\[(](?:severity: ?|(?:new|confirmed), )?({KNOWN}){NOUN}{_REMARK}[\])]"
    rf"|(?: [-—–]+|:) (?:severity: ?)?({KNOWN})(?= [-—–]|:|\.?$)",
    re.I,
)
_DENIED = re.compile(rf"\b(?:no|not|nothing|any|neither)(?: new| an?)?(?: \[?(?:{KNOWN})\]?,?(?: n?or)?){{0,3}}$", re.I)
_INTRODUCED = re.compile(r"(?:[:—–.;]| -|\b(?:but|however|also),?) $", re.I)
# "Important:" also opens remarks that object to nothing. Only those that can be nothing else are let go.
_REASSURANCE = re.compile(
    r"(?:(?:all|the|existing|new|unit|\d+) ){0,4}(?:tests|test suite|suite|checks|build|ci) (?:(?:all|still) )?"
    r"(?:pass(?:es|ed)?|(?:is|are) (?:green|passing))(?: locally| now)?[.!]?"
    r"|i (?:ran|did not run|could not run) (?:the|any) (?:tests|test suite|code)[.!]?"
    r"|(?:the|this) (?:change|code|fix) (?:is|looks) (?:correct|sound|safe|fine|good|backwards?.compatible)[.!]?",
    re.I,
)
# With severities, these make a heading over objections. Any other word makes it one like "Major changes".
_OF_A_HEADING = re.compile(
    rf"{FAULT}|[1-9]\d?|and|or|to|be|that|the|found|identified|detected|new|open|remaining|outstanding|unresolved"
    r"|severity|priority|risks?|level|items?|errors?|fix(?:es)?|address|must|should|required|before|merg(?:e|ing)"
    r"|release|shipping|security|correctness|performance|vulnerabilities",
    re.I,
)


class Tag(Struct, frozen=True):
    severity: Severity
    rest: str  # empty where the tag stands alone, above its text
    bracketed: bool = False
    field: bool = False  # "Severity: major", under a title of its own
    inline: bool = False  # such a field after other text, which may be the title

    @property
    def void(self) -> bool:
        """Brackets are the form that the briefs ask for, so what follows them has the benefit of every doubt."""
        return only_nothing(self.rest) if self.bracketed else says_nothing(self.rest)


def read_tag(line: Line) -> Tag | None:
    text = line.plain
    if only_nothing(text):
        return None
    if blocks := _BLOCKS.match(text):
        return Tag(Severity.MAJOR, trimmed(blocks[2]), field=True) if blocks[1] else None
    if field := _FIELD.match(text):
        word, _, rest = without_pictures(field[1]).partition(" ")
        severity = severity_of(word.strip("[]().,")) or Severity.MAJOR
        return None if says_nothing(field[1]) else Tag(severity, trimmed(rest.lstrip("| ")), field=True)
    numbered = _NUMBERED.match(text)
    unnumbered = without_pictures(text[numbered.end() :]) if numbered else text
    tag = _heading(line) or leading_tag(text) or leading_tag(unnumbered) or _inner(line, unnumbered, bool(numbered))
    inline = _inline_field(line)
    if tag and inline and inline.severity.rank < tag.severity.rank:
        return replace(tag, severity=inline.severity)
    return tag or inline


def leading_tag(text: str) -> Tag | None:
    if _TAG.match(text):
        return _bracketed(text)
    if not (bare := _BARE.match(text)) or not (severity := severity_of(bare[1])):
        return None
    rest = trimmed(bare[2].lstrip(" |"))
    if rest and re.match(r" [^-—–|:]", bare[2]) and not PLACE.match(re.sub("^(?:in|at) ", "", rest)):
        return None  # "Major refactors like this..."
    if bare[1].lower() == "important" and _REASSURANCE.fullmatch(rest):
        return None
    return Tag(severity, rest)


def placed_tag(text: str) -> tuple[str, Tag] | None:
    """The text before a tag that has a place right behind it, and that tag."""
    for inner in _INNER.finditer(text):
        rest = re.sub("^(?:in|at) ", "", trimmed(text[inner.end() :]))
        if inner[1] and PLACE.match(rest) and (severity := severity_of(inner[1])):
            return text[: inner.start()], Tag(severity, rest, bracketed=True)
    return None


def _heading(line: Line) -> Tag | None:
    text = line.plain.removesuffix(":")
    marked = line.heading or text != line.plain or line.text.rstrip().endswith("**")
    if re.search(r"[:.!?]" if marked else r"[:.!?\d\[(]", text) or (line.bullet and not marked):
        return None
    pieces = re.split(rf"\b({KNOWN})\b", text, flags=re.I)
    severity = gravest(map(severity_of, pieces[1::2]))
    words = re.findall(r"\w+", " ".join(pieces[::2]))
    if not severity or not all(map(_OF_A_HEADING.fullmatch, words)) or _TAG.match(text):
        return None
    # "### Security issue (major)" is itself the objection.
    return None if re.search(rf"\w [\[(](?:{KNOWN})[\])]", text, re.I) and len(words) > 1 else Tag(severity, "")


def _bracketed(text: str) -> Tag | None:
    tags: list[str] = []
    end = 0
    while len(tags) < 4 and (tag := _TAG.match(text, end)):
        name = tag[1] or tag[2]
        is_place = _IN_A_PATH.match(text, tag.end()) or PLACE.search(name)
        if is_place and (tags or not any(map(severity_of, parts(name)))):
            break
        tags.append(name)
        end = tag.end()
    names, rest = [part for name in tags for part in parts(name)], trimmed(text[end:])
    square = text[0] == "["
    worded = re.findall(rf"^\[({OURS})\b", text, re.I) if tags else []  # [major security hole]
    severity = gravest(map(severity_of, names + worded)) or gravest(severity_of(name, True) for name in names)
    if severity:
        return Tag(severity, rest, bracketed=True)
    if not tags or not square or "](" in text[:end] or any(map(_NO_OBJECTION.fullmatch, names)):
        return None
    return Tag(Severity.MAJOR, rest, bracketed=True) if PLACE.search(rest) else None


def _inner(line: Line, text: str, numbered: bool) -> Tag | None:
    """A tag after the place or the title. Inside a sentence it counts only if a place or an objection follows it."""
    listed = numbered or line.bullet or line.heading
    for inner in _INNER.finditer(text):
        if not (severity := severity_of(inner[1] or inner[2])) or _is_code(line, inner[0]):
            continue
        before, after = text[: inner.start()].rstrip(" -—–:"), trimmed(text[inner.end() :])
        if inner[1] and PLACE.match(after) and not PLACE.match(before):
            return Tag(severity, f"{after} — {before}" if listed else after, bracketed=True)
        if says_nothing(before) or (inner[1] and after and _DENIED.search(text[: inner.start()].rstrip())):
            continue
        names_it = inner[1] or re.fullmatch(f"{OURS}|blocker", inner[2], re.I)
        itemised = listed or (inner[1] and not after)
        placed = PLACE.match(before) or (before.startswith("[") and PLACE.search(before))
        if names_it and (placed or (itemised and len(before.split()) > 1)):
            return Tag(severity, f"{before} — {after}" if after else before, bracketed=True)
        if inner[0][0] == "[" and _INTRODUCED.search(text[: inner.start()]) and re.match(r"(?!or |and )\w", after):
            return Tag(severity, after, bracketed=True)
    return None


def _is_code(line: Line, tag: str) -> bool:
    """Whether a tag is only mentioned, as `[major]` is, or belongs to a call, as in `bump(major)`."""
    spans = (span.partition(tag) for span in CODE_SPAN.findall(line.text[:2000]) if tag in span)
    return any(before == after == "`" or (tag[0] in "[(" and before[-1].isalpha()) for before, _, after in spans)


def _inline_field(line: Line) -> Tag | None:
    field = _INLINE_FIELD.search(line.plain)
    if not field or not (severity := severity_of(field[1])):
        return None
    if any(field[0] in span and span.strip("`") != field[0] for span in CODE_SPAN.findall(line.text)):
        return None  # it is the code's own, as in `log(severity: high)`
    if _NOT_RATED.search(line.plain[: field.start()]):
        return None
    around = line.plain[: field.start()].rstrip(" -—–,;|(["), trimmed(line.plain[field.end() :].lstrip(" |"))
    return Tag(severity, " — ".join(filter(None, around)), field=True, inline=True)
