"""What a format other than review has come to, as sections for the verdict and as JSON."""

from collections.abc import Callable, Iterator

import msgspec

from git_debate.core.events import Moved
from git_debate.core.notes import (
    Missing,
)
from git_debate.core.record import Record
from git_debate.reports import discussion_result, panel_result, plan_result, tournament_result
from git_debate.reports.notes import Json, Section


def sections(record: Record) -> list[Section]:
    own = _FORMATS[record.topic.format][0](record) if record.topic.format in _FORMATS else ()
    lines = tuple(f"{note.key}: {note.cause}" for note in _missing(record))
    return [section for section in (*own, Section("Missing outputs", lines, chief=True)) if section]


def details(record: Record) -> Json:
    if record.topic.format not in _FORMATS:
        return {}
    own = _FORMATS[record.topic.format][1](record) | {"missing": _missing(record)}
    return {record.topic.format: msgspec.to_builtins(own)}


def _missing(record: Record) -> list[Missing]:
    """Not those that a later run has made good."""
    made = {move.key.partition("/retry")[0] for move in record.of(Moved) if not move.fault}
    return list({note.key: note for note in record.notes(Missing) if note.key not in made}.values())


_FORMATS: dict[str, tuple[Callable[[Record], Iterator[Section]], Callable[[Record], Json]]] = {
    "discuss": (discussion_result.sections, discussion_result.details),
    "panel": (panel_result.sections, panel_result.details),
    "plan": (plan_result.sections, plan_result.details),
    "tournament": (tournament_result.sections, tournament_result.details),
}
