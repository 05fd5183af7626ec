"""Workflow commands that mark lines of the diff."""

from collections.abc import Iterator, Mapping

from git_debate.core.record import Record
from git_debate.core.text import visible
from git_debate.reports.objections import head_lines, in_the_change
from git_debate.reports.overview import overview
from git_debate.reports.public import public

# GitHub shows ten of each level, and the result and our own warnings need room too.
_MAX_PER_LEVEL = 8
_MAX_MESSAGE = 2000
_RESERVED_IN_MESSAGE = "%\r\n"
_RESERVED_IN_PROPERTY = "%\r\n:,"


def annotations(record: Record, patches: Mapping[str, str]) -> Iterator[str]:
    record = public(record)
    lines = head_lines(record, patches)
    present = [point for point in overview(record).points if in_the_change(point.objection, record)]
    by_level = {
        "error": [point for point in present if point.objection.blocker],
        "warning": [point for point in present if not point.objection.blocker],
    }
    for level, points in by_level.items():
        for point in points[:_MAX_PER_LEVEL]:
            hurt = [f"Who: {point.who}"] if point.who else []
            facts = [f"{label}: {text}" for label, text in point.facts]
            message = "\n".join([point.title, *hurt, *facts])
            path = point.objection.claim.path
            yield annotation(level, message, file=path, line=lines[point.id], title=f"{point.id} ({point.state})")


def annotation(level: str, message: str, **properties: str | int | None) -> str:
    pairs = []
    for name, value in properties.items():
        if value:
            pairs.append(f"{name}={_escaped(str(value), _RESERVED_IN_PROPERTY)}")
    command = f"{level} {','.join(pairs)}" if pairs else level
    text = _escaped(message[:_MAX_MESSAGE], _RESERVED_IN_MESSAGE)
    return f"::{command}::{text}"


def _escaped(text: str, reserved: str) -> str:
    letters = [f"%{ord(letter):02X}" if letter in reserved else letter for letter in visible(text)]
    # The runner also obeys an older form of command, which may start anywhere in a line.
    return "".join(letters).replace("##[", "## [")
