"""The grammars that several formats share. Decoration is ignored, and so is anything that is quoted or fenced."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, takewhile

from git_debate.core.parsed import Prose, Summary
from git_debate.core.replies.lines import Kind, Line, split_lines
from git_debate.formats.shared.fields import SEPARATOR, fields, is_said

_NONE = re.compile(r"\(?(?:none(?: found| needed)?|n/a|not applicable|nothing)(?:\W*| [-—–] .*| \([^()]*\)\.?)", re.I)
_SUMMARY_HEADING = re.compile(
    r"(?:the |final |panel['’]s |still |remaining |(?:points|areas) of |what (?:is|was|remains) |where (?:\w+ ){1,3})*"
    r"(?:(?P<position>positions?|answer)|(?P<agreed>agreed?|agreements?)|(?P<disputed>disputed|disagreements?|stuck))"
    rf"(?: points)?(?: \([^()]*\))?(?:{SEPARATOR}(?P<rest>.*))?",
    re.I,
)


def match_said(pattern: re.Pattern[str], line: Line) -> re.Match[str] | None:
    """Match the whole of a line that the seat says itself."""
    if not is_said(line):
        return None
    return pattern.fullmatch(line.plain)


def is_none(text: str) -> bool:
    text = text.strip()
    return not text or bool(_NONE.fullmatch(text))


def join_lines(lines: Iterable[Line]) -> str:
    return "\n".join(line.text for line in lines)


def without_thinking(text: str) -> str:
    return join_lines(split_lines(text)).strip()


def each_value(lines: Sequence[Line], label: str) -> tuple[str, ...]:
    """A label may be repeated for each value, or stand once above a list of them."""
    return tuple(value for field in fields(lines, label) for value in field.items or [field.text] if value)


def values(lines: Sequence[Line], label: str) -> tuple[str, ...]:
    """What follows each such label, unless that is "none"."""
    return tuple(field.text for field in fields(lines, label) if not is_none(field.plain))


def first_value(lines: Sequence[Line], label: str) -> str:
    found = values(lines, label)
    return found[0] if found else ""


def sections(lines: Sequence[Line], heading: re.Pattern[str]) -> Iterator[tuple[Line, re.Match[str], str]]:
    """Each line that matches the heading, with its match and the text between it and the next."""
    matches = {}
    for number, line in enumerate(lines):
        if match := match_said(heading, line):
            matches[number] = match
    starts = list(matches)
    ends = [*starts[1:], len(lines)]
    for start, end in zip(starts, ends, strict=False):
        body = join_lines(lines[start + 1 : end])
        yield lines[start], matches[start], body.strip("\n").rstrip()


def read_prose(text: str) -> Prose:
    if not without_thinking(text):
        return Prose(fault="It holds thinking, and no reply.")
    return Prose()


def read_summary(text: str) -> Summary:
    """Without a label of its own, the position is what stands above the other two."""
    lines = _without_inner_labels(split_lines(text))
    parts = {"position": "", "agreed": "", "disputed": ""}
    paragraph_ends = {id(line) for line, following in pairwise(lines) if not following.text.strip()}
    for line, match, body in sections(lines, _SUMMARY_HEADING):
        name = next(name for name in parts if match[name])
        first_line = line.after(match["rest"].strip()) if match["rest"] else ""
        gap = "\n\n" if first_line and id(line) in paragraph_ends else "\n"
        parts[name] = f"{parts[name]}\n{first_line}{gap}{body}".strip()
    above = join_lines(takewhile(lambda line: not match_said(_SUMMARY_HEADING, line), lines)).strip()
    position = parts["position"] or above or without_thinking(text)
    return Summary(position, parts["agreed"], parts["disputed"], fault=read_prose(text).fault)


def _without_inner_labels(lines: list[Line]) -> list[Line]:
    """Where the labels stand out, an item such as "- Answer: 404" below one of them is only text."""

    def stands_out(line: Line) -> bool:
        return not line.item or line.plain.partition(":")[0].isupper()

    if not any(stands_out(line) for line in lines if match_said(_SUMMARY_HEADING, line)):
        return lines
    return [line if stands_out(line) else Line(line.text, Kind.QUOTED) for line in lines]
