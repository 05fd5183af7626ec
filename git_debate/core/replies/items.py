"""Cutting a reply into passages: objections, answers to earlier ones, what is unclear, and plain prose."""

import re
import textwrap
from collections.abc import Container

from msgspec import Struct

from git_debate.core.citations import PLACE, first_place, leading_place
from git_debate.core.replies.answers import GIVING_WAY, Answer, read_answer
from git_debate.core.replies.closing import without_closing_remarks
from git_debate.core.replies.lines import Kind, Line, trimmed, without_pictures
from git_debate.core.replies.tags import NUMBERED, read_tag, severity_of
from git_debate.core.replies.unclear import Within, why_unclear
from git_debate.core.replies.verdicts import is_verdict
from git_debate.core.replies.wording import reports_harm, says_nothing
from git_debate.core.text import one_line
from git_debate.core.topic import Role, Severity
from git_debate.core.values import Claim, Disposition, Unclear

_DETAIL = re.compile(
    r"(?:file|location|where|line|scenario|proof|(?:\w+ )?fix|impact|evidence|why|who|(?:commit )?subject)s? ?(?::|$)",
    re.I,
)
_WELL_FORMED = re.compile(r"\[(critical|major|minor)\] ?(.+)", re.I)
_RULE = re.compile(r"(?:[-*_=|:] ?){3,}")
_NO_LINE = Line("", Kind.SAID)


class Passage(Struct):
    first: Line
    head: str  # what its first line says, beside any severity or answer
    words: tuple[str, ...] = ()  # those that give it a severity, and so make it an objection
    unclear: Unclear | None = None
    answer: Answer | None = None
    lines: list[Line] = []
    rated: bool = False  # it has had its "Severity:" field, so another belongs to the next objection
    strayed: bool = False  # a later paragraph has turned to another matter
    proof: str | None = None

    @property
    def text(self) -> str:
        return textwrap.dedent("\n".join(line.text for line in self.lines if not line.in_setup)).strip()

    @property
    def within(self) -> Within:
        upheld = self.answer and self.answer.word is Disposition.UPHELD
        # Unclear prose may turn out to be a mere summary, so it must not shelter what follows it.
        if (
            upheld
            or self.unclear not in (None, Unclear.PROSE)
            or (self.words and severity_of(self.words) is not Severity.MINOR)
        ):
            return Within.BLOCKER
        return Within.REMARK if (self.words or self.answer) and not self.strayed else Within.NOTHING


class Cutter:
    def __init__(self, lines: list[Line], role: Role, blockers: Container[str] | None = None) -> None:
        self.passages = [Passage(_NO_LINE, "")]
        self._role = role
        self._blockers = blockers
        self._heading = _NO_LINE
        self._section: tuple[str, ...] = ()  # the severity that this heading gives to what is under it
        self._header = ""  # of the table being read
        for above, line in zip([_NO_LINE, *lines], lines, strict=False):
            self._take(line, above, self.passages[-1])
        self._end_the_last_point()

    def _end_the_last_point(self) -> None:
        points = [index for index, passage in enumerate(self.passages) if passage.words or passage.answer]
        if not points:
            return
        last = self.passages[points[-1]]
        kept = without_closing_remarks(last.lines, last.head, self._role)
        # An answer or a tag that stands alone on its line has its text below it.
        if last.head or any(line.text.strip() for line in kept):
            self.passages.insert(points[-1] + 1, Passage(_NO_LINE, "", lines=last.lines[len(kept) :]))
            last.lines = kept

    def _take(self, line: Line, above: Line, current: Passage) -> None:
        self._header = self._header if "|" in line.text else ""
        if line.kind is not Kind.SAID or not line.plain:
            self._account_for(line, current)
        elif _RULE.fullmatch(line.plain):
            self._header = above.plain if "|" in line.text else ""
            if self._header and current.words and current.within is Within.BLOCKER:
                current.lines.append(line)  # the table is part of what the blocker says
            else:
                self._open(line, "")
        elif is_verdict(line):
            self._heading, self._section = _NO_LINE, ()
            self._account_for(line, self._open(line, line.plain))
        elif answer := read_answer(line.plain, current.first.plain, self._role, self._blockers):
            self._take_answer(line, answer, current)
        elif not (self._take_own_fault(line) if self._role is Role.AUTHOR else self._take_tag(line, current)):
            self._take_prose(line, current)

    def _open(self, line: Line, head: str, words: tuple[str, ...] = ()) -> Passage:
        self.passages.append(Passage(line, head and line.after(head), words))
        return self.passages[-1]

    def _take_answer(self, line: Line, answer: Answer, current: Passage) -> None:
        if answer.under_title:
            current.words, current.unclear = (), None  # It was the old objection's title, and no new one.
        self._open(line, answer.text).answer = answer
        # An answer may go on to raise something new. One that upholds often repeats the old, tag and all.
        old, *new = re.split(r"\b(?:but|however|also),? ", answer.text, maxsplit=1, flags=re.I)
        rest = Line("".join(new) if new or answer.word is Disposition.UPHELD else old, Kind.SAID)
        # What is lowered is still a fault, so the reason may well speak of the harm that it does.
        within = Within.REMARK if answer.word is Disposition.LOWERED else Within.NOTHING
        if self._role is Role.REVIEWER and (tag := read_tag(rest)) and PLACE.match(tag.rest):
            self._open(line, tag.rest, tag.words)
        elif new and answer.word in GIVING_WAY and (unclear := why_unclear(rest, within, "")):
            self._open(line, rest.text).unclear = unclear

    def _take_own_fault(self, line: Line) -> bool:
        """An author's prose is full of faults that it denies or has fixed, so only the brief's own form counts."""
        match = _WELL_FORMED.fullmatch(NUMBERED.sub("", line.plain))
        if not match or says_nothing(trimmed(match[2])):
            return False
        self._open(line, trimmed(match[2]), (match[1],))
        return True

    def _take_tag(self, line: Line, current: Passage) -> bool:
        if not (tag := read_tag(line, self._header)):
            return False
        if tag.field:
            has_own_title = tag.rest and (line.item or line.starts) and not _DETAIL.match(line.plain)
            if has_own_title or not current.head or (current.rated and "severity" in line.plain.lower()):
                current = self._open(line, tag.rest)
            current.lines.append(line)
            current.words += tag.words
            current.rated, current.unclear = True, None
        elif not tag.rest:
            self._heading, self._section = line, tag.words
            self._open(line, "")
        elif tag.bracketed or not says_nothing(tag.rest):
            opened = self._open(line, tag.rest, tag.words)
            is_bare_heading = current.unclear is Unclear.HEADING and not current.text
            fits = opened.within is Within.BLOCKER or not reports_harm(current.head)
            if is_bare_heading and fits and first_place(current.head) == first_place(tag.rest):
                current.unclear = None  # It was only the heading of this objection.
        return True

    def _take_prose(self, line: Line, current: Passage) -> None:
        if line.starts and not _DETAIL.match(line.plain):
            place = PLACE.search(line.plain)
            current.strayed |= bool(current.answer or (place and place[0] not in current.first.plain))
        if _DETAIL.match(line.plain) or not _opens_a_passage(line, current):
            self._account_for(line, current)
            return
        # The entries of a section are what comes first in it, its list items and its lower headings.
        if not (line.heading > self._heading.heading > 0 if line.heading else line.item or not current.head):
            self._section = ()
        introduces = line.plain.endswith(":") and not line.item and not PLACE.search(line.plain)
        if self._section and says_nothing(line.plain):
            self._heading, self._section = _NO_LINE, ()
        if self._section:
            self._open(line, "" if introduces else line.plain, () if introduces else self._section)
            return
        self._account_for(line, self._open(line, line.plain))
        if (line.is_title and not PLACE.search(line.plain)) or introduces:
            self._heading = line

    def _account_for(self, line: Line, current: Passage) -> None:
        """Add a line that is in no known form to its passage, or open an unclear one with it."""
        unclear = why_unclear(line, current.within, self._heading.plain.rstrip(":"))
        # An objection has one proof, and so has an answer.
        if line.proof and (current.proof or current.within is Within.NOTHING):
            unclear = Unclear.PROOF
        if unclear and self._role is Role.REVIEWER:
            is_prose = not (current.words or current.answer or current.proof)
            if current.first is not line and not (is_prose and (line.proof or _DETAIL.match(line.plain))):
                current = self._open(line, "" if line.proof else line.plain.lstrip("> "))
            current.unclear = unclear
        current.proof = current.proof or line.proof
        if current.first is not line or line.proof:
            current.lines.append(line)


def _opens_a_passage(line: Line, current: Passage) -> bool:
    if line.heading or 0 < line.item <= current.first.item or re.match(r"O\d+\b", line.plain):
        return True
    if current.words or current.answer or current.within is Within.BLOCKER:
        # A bold line in an objection is mostly a label of its own, such as "How to reproduce".
        return line.is_title and bool(current.rated or current.first.item or PLACE.search(line.plain))
    if current.first.item and current.head:
        return line.starts and not line.indent
    is_new_paragraph = line.plain.endswith(":") or (line.starts and not current.first.is_title)
    return bool(line.item) or line.is_title or not current.head or is_new_paragraph


def claim_of(passage: Passage) -> Claim:
    said = [line for line in passage.lines if line.kind is Kind.SAID and line.plain]
    path: str | None
    if leading := leading_place(passage.head):
        path, number, title = leading
    else:
        title = passage.head
        path, number = first_place("\n".join([title, *(line.text for line in said)]))
    title = without_pictures(trimmed(title)) or (said[0].plain if said else "no title given")
    quotes = [line.text.strip()[1:].strip() for line in passage.lines if line.kind is Kind.QUOTED]
    quote = re.sub(r"^`+ ?(.*?) ?`+$", r"\1", next(filter(None, quotes), ""))
    severity, title = severity_of(passage.words), one_line(title, 300)
    return Claim(severity, title, path, number, quote, passage.text, passage.proof, unclear=passage.unclear)
