"""Cutting a reply into its objections and its answers to earlier ones."""

import re
import textwrap
from dataclasses import dataclass, field

from git_debate.core.places import PLACE, first_place, leading_place
from git_debate.core.replies.lines import Kind, Line, without_pictures
from git_debate.core.replies.tags import Tag, read_tag, says_nothing
from git_debate.core.replies.verdicts import is_verdict, trimmed, unqualified
from git_debate.core.text import one_line
from git_debate.core.topic import Role, Severity
from git_debate.core.values import Claim, Response, Word

_WORDS = {
    Role.AUTHOR: {Word.REVISE: "revised?", Word.REBUT: "rebut(?:ted|tal)?", Word.CONCEDE: "conceded?"},
    Role.REVIEWER: {Word.RESOLVED: "resolved?", Word.UPHELD: "upheld|uphold", Word.WITHDRAWN: "withdrawn?"},
}
_ANY_WORD = "|".join(pattern for words in _WORDS.values() for pattern in words.values())
_ASIDE = r"(?:\[[^\]]{1,80}\]|\([^)]{1,80}\)|\| ?(?:critical|major|minor)) ?"
_RESPONSE = re.compile(
    rf"(?:\| ?|\[\w+\] ?|objection )?\[?(O\d{{1,6}}(?:(?:, | and |, and | & |/)O\d{{1,6}})*)\]? ?(?:{_ASIDE})?"
    rf"(?:[-—–:=→>.|)]+|is|are)? ?[^\w\s\[]{{0,2}} ?(?:I )?\[?({_ANY_WORD})(?![\w?]|-\w)\]?(.*)",
    re.I,
)
_CHOICES = re.compile(rf" ?(?:[|/,]|,? or) ?(?:{_ANY_WORD})\b", re.I)
_DETAIL = re.compile(r"(?:file|path|location|where|place|line|scenario|proof|fix|impact|evidence|why)s? ?:", re.I)


@dataclass
class _Item:
    head: str
    severity: Severity | None = None
    ids: tuple[str, ...] = ()
    word: Word | None = None
    lines: list[Line] = field(default_factory=list)

    @property
    def text(self) -> str:
        return textwrap.dedent("\n".join(line.text for line in self.lines)).strip()

    @property
    def proof(self) -> str | None:
        return next((line.proof for line in self.lines if line.proof), None)


class _Cutter:
    def __init__(self, role: Role) -> None:
        self.role = role
        self.items: list[_Item] = []
        self.current: _Item | None = None
        self.section: Tag | None = None  # a severity that stood alone, and applies to what follows
        self.level = 0  # of that section's heading
        self.listing: tuple[int, int] | None = None  # the heading level and indent of the section's entries
        self.title = ""  # the latest line that could head a "Severity:" field

    def feed(self, line: Line) -> None:
        if line.kind is not Kind.SAID or not line.text.strip():
            self._extend(line)
        elif is_verdict(line):
            self.current = self.section = None
        elif response := self._response(line):
            self._open(response)
        elif self.role is Role.REVIEWER and (tag := read_tag(line)):
            self._tagged(line, tag)
        elif not self._entry(line):
            self._prose(line)

    def _open(self, item: _Item) -> None:
        self.items.append(item)
        self.current, self.title = item, ""

    def _extend(self, line: Line) -> None:
        if self.current:
            self.current.lines.append(line)

    def _response(self, line: Line) -> _Item | None:
        if not (match := _RESPONSE.match(line.plain)):
            return None
        word = next((w for w, pattern in _WORDS[self.role].items() if re.fullmatch(pattern, match[2], re.I)), None)
        rest = match[3].strip("| ") and re.sub(r"^ ?\|", " —", match[3].rstrip("| "))
        closes = word in (Word.RESOLVED, Word.WITHDRAWN)
        text = unqualified(rest, "by|via|with|in(?! part)|because|since|as|now") if closes else trimmed(rest)
        ids = tuple(f"O{int(number)}" for number in re.findall(r"\d+", match[1]))
        if text is None or _CHOICES.match(match[3]):
            return _Item("")  # speaks of an objection, but says nothing that can be entered
        return _Item(line.after(text) if text else "", ids=ids, word=word)

    def _tagged(self, line: Line, tag: Tag) -> None:
        if tag.field:
            self._field(tag)
        elif not tag.rest:
            self.current, self.section, self.level, self.listing = None, tag, line.heading, None
        elif says_nothing(tag.rest):
            self.current = None
        else:
            self._open(_Item(line.after(tag.rest), tag.severity))
            if self.section and not self.listing:
                self.listing = line.heading, line.indent

    def _field(self, tag: Tag) -> None:
        if self.current and self.current.severity and not self.title and not self.current.head.startswith("Severity"):
            self.current.severity = min(self.current.severity, tag.severity, key=lambda severity: severity.rank)
        else:
            self._open(_Item(self.title or tag.rest or f"Severity {tag.severity}", tag.severity))

    def _entry(self, line: Line) -> bool:
        """Take the line as an objection of the section above it, if it is one."""
        if not self.section:
            return False
        bold = re.fullmatch(r"\*\*[^*]+\*\*:?", line.text.strip()) and not PLACE.search(line.plain)
        leaves = (
            line.heading <= self.level if line.heading and self.level else line.heading or (bold and not self.level)
        )
        if leaves and (self.listing or self.level) and not _DETAIL.match(line.plain):
            self.section = None
            return False
        if self.listing:
            listed = line.bullet or line.heading or PLACE.match(line.plain)
            sibling = listed and line.heading == self.listing[0] and line.indent <= self.listing[1]
            if not sibling or _DETAIL.match(line.plain) or (self.section.bracketed and not self.level and self.current):
                return False
        self.listing = self.listing or (line.heading, line.indent)
        if says_nothing(line.plain):
            self.current = self.section = None
        elif line.plain.endswith(":") and not (line.bullet or line.heading or PLACE.search(line.plain)):
            self.listing = None  # an introduction to the list
        else:
            self._open(_Item(line.after(line.plain), self.section.severity))
        return True

    def _prose(self, line: Line) -> None:
        if (line.heading and not _DETAIL.match(line.plain + ":")) or re.fullmatch(r"\s*([-*_=])\1{2,}\s*", line.text):
            self.current, self.title = None, line.plain.strip("-=_")
            return
        titled = re.match(r"\d{1,3}[.)] |\*\*", line.text) and not _DETAIL.match(line.plain)
        if titled or not (self.current or self.title):
            self.title = line.plain
        self._extend(line)


def read_items(lines: list[Line], role: Role) -> tuple[tuple[Claim, ...], tuple[Response, ...]]:
    cutter = _Cutter(role)
    for line in lines:
        cutter.feed(line)
    claims = tuple(_claim(item, item.severity) for item in cutter.items if item.severity)
    said: dict[str, list[Response]] = {}
    for item in cutter.items:
        for id_ in item.ids:
            if item.word:
                said.setdefault(id_, []).append(
                    Response(id_, item.word, f"{item.head}\n{item.text}".strip(), item.proof)
                )
    return claims, tuple(response for responses in said.values() if (response := _one_of(responses)))


def _one_of(responses: list[Response]) -> Response | None:
    """Two different words for one objection close nothing."""
    if len({response.word for response in responses}) == 1:
        return max(responses, key=lambda response: len(response.text))
    return next((response for response in responses if response.word is Word.UPHELD), None)


def _claim(item: _Item, severity: Severity) -> Claim:
    path: str | None
    if leading := leading_place(item.head):
        path, line, title = leading
    else:
        said = "\n".join(line.text for line in item.lines if line.kind is Kind.SAID)
        (path, line), title = first_place(f"{item.head}\n{said}"), item.head
    below = next((line.plain for line in item.lines if line.kind is Kind.SAID and line.plain), "")
    title = without_pictures(trimmed(title).replace("**", "")) or below or "no title given"
    quote = next((text for line in item.lines if line.kind is Kind.QUOTED and (text := _unquoted(line))), "")
    return Claim(severity, one_line(title, 300), path, line, quote, item.text, item.proof)


def _unquoted(line: Line) -> str:
    text = line.text.strip()[1:].strip()
    return text.strip("`").strip() if text.startswith("`") and text.endswith("`") else text
