"""Workflow commands that mark lines of the diff."""

from collections.abc import Iterator, Mapping

from git_debate.core.record import Record
from git_debate.core.text import visible
from git_debate.reports import wording
from git_debate.reports.objections import head_lines, in_the_change

_MOST = 8  # of each level. GitHub shows ten, and the result and our own warnings need room too


def annotation(level: str, message: str, **properties: str | int | None) -> str:
    given = [f"{name}={_escaped(str(value), ':,')}" for name, value in properties.items() if value]
    return f"::{level}{' ' * bool(given)}{','.join(given)}::{_escaped(message[:2000])}"


def _escaped(text: str, more: str = "") -> str:
    return "".join(f"%{ord(c):02X}" if c in f"%\r\n{more}" else c for c in visible(text)).replace("##[", "## [")


def annotations(record: Record, patches: Mapping[str, str]) -> Iterator[str]:
    lines, present = head_lines(record, patches), [o for o in record.objections if in_the_change(o, record)]
    for level, blocker in (("error", True), ("warning", False)):
        for o in [objection for objection in present if objection.blocker == blocker][:_MOST]:
            title = f"{o.id}, {o.claim.severity}, {o.state}"
            yield annotation(level, o.claim.title + wording.remark(o), file=o.claim.path, line=lines[o.id], title=title)
