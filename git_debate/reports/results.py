"""What a format other than review has come to, as sections for the verdict and as JSON."""

from collections.abc import Callable, Iterator

import msgspec

from git_debate.core.events import Moved
from git_debate.core.notes import (
    Built,
    Missing,
    Raised,
)
from git_debate.core.parsed import Planned
from git_debate.core.record import Record
from git_debate.reports import discussion_result, notes, panel_result, tournament_result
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


def _planned(record: Record) -> Planned:
    plans = [move.parsed for move in record.of(Moved) if isinstance(move.parsed, Planned) and not move.fault]
    return plans[-1] if plans else Planned()


def _plan(record: Record) -> Iterator[Section]:
    planned, done = _planned(record), record.notes(Built)
    yield Section("Decisions", planned.decisions, chief=True)
    yield Section("Commits", tuple(notes.built(note) for note in done if note.commit), chief=True)
    yield Section("Declined", tuple(notes.built(note) for note in done if not note.commit), chief=True)
    labels = {note.label for note in done}
    left = (f"task {n}: {task.title}" for n, task in enumerate(planned.tasks, 1) if f"task {n}" not in labels)
    yield Section("Tasks not built", tuple(left), chief=True)
    yield Section("Final review", tuple(map(notes.raised, record.notes(Raised))), chief=True)
    warnings = (note for started, move in record.moves if move.revision for note in move.notes)
    yield Section("Look at these", tuple(dict.fromkeys(warnings)), chief=True)


def _plan_json(record: Record) -> Json:
    planned = _planned(record)
    return {
        "file": notes.document_path(record),
        "decisions": planned.decisions,
        "tasks": [{"title": task.title, "paths": task.paths} for task in planned.tasks],
        "built": record.notes(Built),
        "review": record.notes(Raised),
    }


_FORMATS: dict[str, tuple[Callable[[Record], Iterator[Section]], Callable[[Record], Json]]] = {
    "discuss": (discussion_result.sections, discussion_result.details),
    "panel": (panel_result.sections, panel_result.details),
    "plan": (_plan, _plan_json),
    "tournament": (tournament_result.sections, tournament_result.details),
}
