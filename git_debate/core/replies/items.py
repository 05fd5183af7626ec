"""Cutting a reply into its objections and its answers to earlier ones."""

import re
import textwrap

from msgspec import Struct, field

from git_debate.core.citations import PLACE, first_place, leading_place
from git_debate.core.replies.answers import Answer, read_answer, read_status, subject
from git_debate.core.replies.lines import Kind, Line, without_pictures
from git_debate.core.replies.no_findings import says_nothing
from git_debate.core.replies.severity import gravest
from git_debate.core.replies.tables import is_row, is_rule, read_row
from git_debate.core.replies.tags import Tag, placed_tag, read_tag
from git_debate.core.replies.verdicts import is_verdict, trimmed
from git_debate.core.text import one_line
from git_debate.core.topic import Role, Severity
from git_debate.core.values import Claim, Disposition, Response

_DETAIL = re.compile(
    r"(?:file|path|location|where|place|line|scenario|proof|fix|impact|evidence|why|blocking|category)s? ?:",
    re.I,
)


class _Item(Struct):
    head: str
    severity: Severity | None = None
    ids: tuple[str, ...] = ()
    word: Disposition | None = None
    lines: list[Line] = field(default_factory=list)
    indent: int = 0  # of the line that opened it
    rated: bool = False  # it has had its "Severity:" field, so another belongs to the next objection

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
        self.bullet: Line | None = None  # the latest that could head one indented under it
        self.subject: tuple[str, ...] = ()  # the objections whose title a "Status:" field would stand under
        self.echo: _Item | None = None  # that title, where it was taken for an objection
        self.previous = self.header = ""  # the line above, and the header of the table being read

    def feed(self, line: Line) -> None:
        self.header = self.previous if is_rule(line.plain) else self.header if "|" in line.plain else ""
        if line.kind is not Kind.SAID or not line.text.strip():
            self._extend(line)
        elif is_verdict(line):
            self.current, self.section, self.subject = None, None, ()
        elif answer := read_answer(line.plain, self.role):
            self.subject = ()
            self._answered(line, answer)
        elif answer := read_status(line.plain, self.subject, self.role):
            if self.echo and answer.word:
                self.echo.severity = None
            self._answered(line, answer)
        else:
            self._other(line)
        self.previous = line.plain

    def _other(self, line: Line) -> None:
        count = len(self.items)
        tag = self._tag(line) if self.role is Role.REVIEWER else None
        if tag:
            self._tagged(line, tag)
        elif not self._entry(line):
            self._prose(line)
        opened = self.items[-1] if len(self.items) > count else None
        if ids := subject(line.plain):
            self.subject, self.echo = ids, opened
        elif tag and tag.field and not tag.inline and not self.echo:
            self.echo = opened
        elif opened or line.heading or re.match(r"\d{1,3}[.)] |\*\*[^*]+\*\*\s*$|.{0,12}\bO\d", line.text):
            self.subject, self.echo = (), None

    def _tag(self, line: Line) -> Tag | None:
        if not is_row(line.plain):
            return read_tag(line)
        tag = None if line.plain.startswith("|") else read_tag(line)
        return tag if tag and tag.field else read_row(line.plain, self.header)

    def _open(self, line: Line, item: _Item) -> None:
        item.indent = line.indent
        self.items.append(item)
        self.current, self.title, self.bullet = item, "", None

    def _extend(self, line: Line) -> None:
        if self.current:
            self.current.lines.append(line)

    def _answered(self, line: Line, answer: Answer) -> None:
        self._open(line, _Item(answer.text and line.after(answer.text), ids=answer.ids, word=answer.word))
        if self.role is Role.REVIEWER and (placed := placed_tag(answer.text if answer.word else line.plain)):
            before, tag = placed
            # One that is upheld is often repeated, tag and all.
            if answer.word is not Disposition.UPHELD or re.search(
                r"\b(?:but|and|also|new|plus|another)\b", before, re.I
            ):
                self._open(line, _Item(line.after(tag.rest), tag.severity))

    def _tagged(self, line: Line, tag: Tag) -> None:
        if tag.field:
            self._field(line, tag)
        elif not tag.rest:
            self.current, self.section, self.level, self.listing = None, tag, line.heading, None
        elif tag.void:
            self.current = None
        else:
            self._open(line, _Item(line.after(tag.rest), tag.severity))
            if self.section and not self.listing:
                self.listing = line.heading, line.indent

    def _field(self, line: Line, tag: Tag) -> None:
        current, title = self.current, self.title
        if tag.inline and self._starts_item(line):
            current, title = None, tag.rest
        elif self.bullet and self.bullet.indent < line.indent:
            title = self.bullet.plain
        # "Blocking: yes" may follow the severity of the same objection.
        again = current and current.rated and not line.plain.lower().startswith("block")
        if not (current and current.severity) or title or again:
            self._open(line, current := _Item(title or tag.rest or f"Severity {tag.severity}"))
        current.severity = gravest([current.severity, tag.severity])
        current.rated = current.rated or not line.plain.lower().startswith("block")
        if tag.rest and tag.rest != current.head:
            self._extend(line)  # it may hold the place

    def _starts_item(self, line: Line) -> bool:
        if _DETAIL.match(line.plain) or (self.current and line.indent > self.current.indent):
            return False
        return bool(line.bullet or line.heading or not self.previous or PLACE.match(line.plain))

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
            self._open(line, _Item(line.after(line.plain), self.section.severity))
        return True

    def _prose(self, line: Line) -> None:
        if (line.heading and not _DETAIL.match(line.plain + ":")) or re.fullmatch(r"\s*([-*_=])\1{2,}\s*", line.text):
            self.current, self.title, self.bullet = None, line.plain.strip("-=_"), None
            return
        titled = re.match(r"\d{1,3}[.)] |\*\*", line.text) and not _DETAIL.match(line.plain)
        if titled or not (self.current or self.title):
            self.title = line.plain
        beside = not self.current or (self.current.rated and line.indent <= self.current.indent)
        if line.bullet and beside and not _DETAIL.match(line.plain) and not (self.bullet and line.indent):
            self.bullet = line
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
    return next((response for response in responses if response.word is Disposition.UPHELD), None)


def _claim(item: _Item, severity: Severity) -> Claim:
    path: str | None
    if leading := leading_place(item.head):
        path, line, title = leading
    else:
        said = "\n".join(line.text for line in item.lines if line.kind is Kind.SAID)
        (path, line), title = first_place(f"{item.head}\n{said}"), item.head
    below = next((line.plain for line in item.lines if line.kind is Kind.SAID and line.plain), "")
    title = without_pictures(trimmed(title)) or below or "no title given"
    quote = next((text for line in item.lines if line.kind is Kind.QUOTED and (text := _unquoted(line))), "")
    return Claim(severity, one_line(title, 300), path, line, quote, item.text, item.proof)


def _unquoted(line: Line) -> str:
    text = line.text.strip()[1:].strip()
    return text.strip("`").strip() if text.startswith("`") and text.endswith("`") else text
