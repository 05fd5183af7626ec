"""Workflow commands that mark lines of the diff."""

from collections.abc import Iterator, Mapping

from git_debate.core.record import Record
from git_debate.core.text import visible
from git_debate.reports import points, wording
from git_debate.reports.objections import head_lines, in_the_change, state_word

# GitHub shows ten of each level, and the result and our own warnings need room too.
_MAX_PER_LEVEL = 8
_MAX_MESSAGE = 2000
_RESERVED_IN_MESSAGE = "%\r\n"
_RESERVED_IN_PROPERTY = "%\r\n:,"


def annotations(record: Record, patches: Mapping[str, str]) -> Iterator[str]:
    lines = head_lines(record, patches)
    present = [objection for objection in record.objections if in_the_change(objection, record)]
    by_level = {
        "error": [objection for objection in present if objection.blocker],
        "warning": [objection for objection in present if not objection.blocker],
    }
    for level, objections in by_level.items():
        for objection in objections[:_MAX_PER_LEVEL]:
            claim = objection.claim
            facts = [f"{label}: {text}" for label, text in points.facts(objection, record)]
            message = "\n".join([claim.title + wording.remark(objection), *facts])
            title = f"{objection.id}, {claim.severity}, {state_word(objection)}"
            yield annotation(level, message, file=claim.path, line=lines[objection.id], title=title)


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
