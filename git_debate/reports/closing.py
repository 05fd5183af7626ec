"""What the results of a discussion and a panel quote: the closing summary, and single turns."""

from collections.abc import Iterator

from git_debate.core.events import Moved
from git_debate.core.parsed import Summary
from git_debate.core.record import Record
from git_debate.core.replies.lines import split_lines
from git_debate.reports.notes import Json, Section


def closing(record: Record) -> Summary:
    """A ruling reopens the debate, and the closing before it is then out of date."""
    last = record.moves[-1][1] if record.moves and record.outcome.finished else None
    return last.read_as(Summary) if last else Summary()


def closing_sections(record: Record, *headings: str) -> Iterator[Section]:
    summary = closing(record)
    for heading, text in zip(headings, (summary.position, summary.agreed, summary.disputed), strict=True):
        if text.lower().strip("*_. ") == "none":
            yield Section(heading, ("Nothing.",), chief=True)
        else:
            yield Section(heading, quote=text, chief=True)


def own_words(move: Moved) -> str:
    """Without the thinking that some models put before a reply."""
    return "\n".join(line.text for line in split_lines(move.text)).strip()


def closing_json(record: Record) -> Json:
    summary = closing(record)
    return {name: getattr(summary, name) or None for name in ("position", "agreed", "disputed")}
