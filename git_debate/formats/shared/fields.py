"""Labelled values, such as "SCORE A: 93", and the rule by which one of them may decide something.

The lines are those that a review is read from, so decoration is ignored, and so is anything quoted or fenced.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from git_debate.core.replies.lines import CODE_SPAN, Kind, Line, without_pictures
from git_debate.core.text import one_line

T = TypeVar("T")

# The words with which the briefs ask for a value. Each ends the value before it.
_LABELS = (
    r"STANCE|POSITION|ANSWER|AGREED|DISPUTED|STUCK|ASSUMPTIONS?|QUESTION|OPTIONS?|DEFAULT|DECISION|DECLINE|FILES?|TASK"
    r"|SCORE|FLAW|IDEA|REASON|PREFER|VERDICT|K\d{1,3}"
)
_LEAD_IN = (
    r"(?:(?:my|the|final|overall|revised|updated|corrected|amended|adjusted|new|current"
    r"|(?:correction|actually|wait|edit|update|on reflection|so|therefore)[:,]?(?: [-—–])?) ){0,3}"
)
_ASIDE = r"(?: ?\((?P<aside>[^()]{1,120})\)|, (?:final|revised|corrected))?"
# A hyphen sets a value off only with a space behind it. Otherwise it is a sign, or the start of an option.
SEPARATOR = r" ?(?:[:=—–→]|-+>?(?= |$)) ?"
_ANY_LABEL = re.compile(rf"{_LEAD_IN}(?:{_LABELS})(?: \w{{1,3}})?{_ASIDE}(?:{SEPARATOR}|$)", re.I)
_INNER_LABEL = re.compile(rf"(?<=[.!?,;])\** +(?=\**(?:{_LABELS})(?: \w{{1,3}})?\**:)")
_NO_PROSE = re.compile(r"\||\[(?:CONVERGED|THIN)\]|(?:[-*_=] ?){3,}$", re.I)
_QUOTATION = re.compile(rf'{CODE_SPAN.pattern}|"[^"]{{1,400}}"|“[^”]{{1,400}}”')
_MAX_LINES = 40  # of one value


class UnclearError(Exception):
    """A value cannot be taken. The message says why, in a sentence for the seat that is asked again."""


@dataclass(frozen=True)
class Field:
    label: re.Match[str]
    head: str  # the value's first line, without decoration
    plain: str  # all of its lines, without decoration
    text: str  # all of its lines, with their code spans
    items: tuple[str, ...]  # where the value is nothing but a list
    below: Sequence[Line]  # the rest of the reply, as far as the next label

    @property
    def quoted(self) -> str:
        label = self.label.string[: self.label.start("value")]
        return f'"{one_line(label.strip() + " " + self.plain, 160)}"'


def is_said(line: Line) -> bool:
    """Whether the seat says this itself. An indented line is code, unless it is an item of a list."""
    return line.kind is Kind.SAID and (line.indent < 4 or line.item > 0)


def is_label(line: Line) -> bool:
    return is_said(line) and bool(_ANY_LABEL.match(line.plain))


def without_quotations(text: str) -> str:
    """Of the same length, with code spans and what stands in quotation marks blanked out."""
    return _QUOTATION.sub(lambda match: "·" * len(match[0]), text)


def fields(lines: Sequence[Line], label: str) -> Iterator[Field]:
    """Each value with this label: beside it or below it, with the lines onto which it wraps."""
    pattern = re.compile(rf"{_LEAD_IN}(?:{label}){_ASIDE}(?:{SEPARATOR}|$)(?P<value>.*)", re.I)
    lines = [part for line in lines for part in _one_label_each(line)]
    matches = [pattern.fullmatch(line.plain) if is_said(line) else None for line in lines]
    for number, match in enumerate(matches):
        if not match:
            continue
        end = number + 1
        while end < len(lines) and not matches[end] and not is_label(lines[end]):
            end += 1
        yield _field(lines[number], match, lines[number + 1 : end])


def _one_label_each(line: Line) -> list[Line]:
    """A label in capitals may also follow a sentence, or another value, on the same line."""
    if not is_said(line):
        return [line]
    parts = []
    start = 0
    for gap in _INNER_LABEL.finditer(without_quotations(line.text)):
        before = replace(line, text=line.text[start : gap.start()])
        ends_a_sentence = before.text.endswith((".", "!", "?")) and re.search(r"[^\W\d]", before.text)
        if ends_a_sentence or is_label(before):
            parts.append(before)
            start = gap.end()
    return [*parts, Line(line.text[start:], line.kind)] if parts else [line]


def _field(line: Line, match: re.Match[str], below: Sequence[Line]) -> Field:
    beside = without_pictures(match["value"]).strip()
    plain = [beside] if beside else []
    written = [line.after(beside)] if beside else []
    items: list[str] = []
    for each in below[:_MAX_LINES]:
        if not each.text.strip():
            continue
        if each.kind is not Kind.SAID or _NO_PROSE.match(each.plain) or not each.plain:
            break
        is_announced = not plain or plain[-1].endswith(":")
        wraps = not (each.starts or each.item or each.is_title)
        if each.heading or not (is_announced or wraps or (items and each.item)):
            break
        if each.item:
            items.append(_as_written(each))
        elif items:
            items[-1] += f" {_as_written(each)}"
        if each.item and written and written[-1][-1] not in ":;,.":
            written[-1] += ";"
        plain.append(each.plain)
        written.append(_as_written(each))
    head = plain[0] if plain else ""
    is_a_list = bool(items) and items[0].startswith(written[0].removesuffix(";"))
    return Field(match, head, " ".join(plain), " ".join(written), tuple(items) if is_a_list else (), below)


def _as_written(line: Line) -> str:
    """Without its bullet or emphasis, and with its code spans."""
    text = re.sub(r"^(?:[-*+•]|\d{1,3}[.)]) +", "", line.text.strip())
    # `after` finds what follows a label, so the line is given one.
    labelled = Line(f"x: {text}", line.kind)
    return labelled.after(labelled.plain.removeprefix("x: "))


def table_cells(lines: Sequence[Line]) -> Iterator[tuple[str, str, str]]:
    """Each cell of each table, after the first cell of its row and the heading of its column."""
    header: list[str] = []
    for line in lines:
        if not is_said(line) or "|" not in line.plain:
            header = []
            continue
        cells = [cell.strip() for cell in line.plain.strip("|").split("|")]
        if not header:
            header = cells
        elif len(cells) == len(header) and re.search(r"\w", line.plain):
            yield from ((cells[0], column, cell) for column, cell in zip(header[1:], cells[1:], strict=True))


def the_one(values: Iterable[T], what: str) -> T | None:
    """The value that was given, however often. Between two that differ, the seat must choose for itself."""
    distinct = list(dict.fromkeys(values))
    if len(distinct) > 1:
        listed = " and ".join(f"{value:g}" if isinstance(value, float) else str(value) for value in distinct[:4])
        raise UnclearError(f"It gives more than one {what}: {listed}. Give only the one that you mean.")
    return distinct[0] if distinct else None
