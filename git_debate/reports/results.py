"""What a format other than review has come to, as sections for the verdict and as JSON."""

from collections.abc import Callable, Iterator

import msgspec

from git_debate.core.events import Moved, Started
from git_debate.core.notes import (
    Attack,
    Attendance,
    Built,
    Card,
    Clarified,
    Compared,
    Crowned,
    Dealt,
    Document,
    Missing,
    Raised,
    Scored,
)
from git_debate.core.parsed import Fate, Planned, Stanced, Summary, Turn
from git_debate.core.record import Record
from git_debate.core.topic import Role, TournamentTerms
from git_debate.reports import notes, wording
from git_debate.reports.notes import Section

Json = dict[str, object]


def sections(record: Record) -> list[Section]:
    own = _FORMATS[record.topic.format][0](record) if record.topic.format in _FORMATS else ()
    lines = tuple(f"{note.key}: {note.cause}" for note in _missing(record))
    return [section for section in (*own, Section("Missing outputs", lines)) if section]


def details(record: Record) -> Json:
    if record.topic.format not in _FORMATS:
        return {}
    own = _FORMATS[record.topic.format][1](record) | {"missing": _missing(record)}
    return {record.topic.format: msgspec.to_builtins(own)}


def _missing(record: Record) -> list[Missing]:
    """Not those that a later run has made good."""
    made = {move.key.partition("/retry")[0] for move in record.of(Moved) if not move.fault}
    return list({note.key: note for note in record.notes(Missing) if note.key not in made}.values())


def _summary(record: Record) -> Summary:
    """A ruling reopens the debate, and the closing before it is then out of date."""
    last = record.moves[-1][1] if record.moves and record.outcome.finished else None
    return last.read_as(Summary) if last else Summary()


def _summed_up(record: Record, *headings: str) -> Iterator[Section]:
    summary = _summary(record)
    for heading, text in zip(headings, (summary.position, summary.agreed, summary.disputed), strict=True):
        yield Section(heading, quote=text, chief=True)


def _summary_json(record: Record) -> Json:
    summary = _summary(record)
    return {name: getattr(summary, name) or None for name in ("position", "agreed", "disputed")}


def _document(record: Record) -> Document | None:
    return next(reversed(record.notes(Document)), None)


def _path(record: Record) -> str | None:
    return f"{record.folder}/{document.name}" if (document := _document(record)) else None


def _stances(record: Record) -> list[Json]:
    said = {(s.round, s.role): move.parsed.stance for s, move in record.moves if isinstance(move.parsed, Stanced)}
    rounds = sorted({round_ for round_, _ in said})
    return [{"round": n, **{role.value: said.get((n, role)) for role in (Role.AUTHOR, Role.REVIEWER)}} for n in rounds]


def _continued(record: Record) -> int:
    return sum(bool(move.conversation and move.conversation.continued) for move in record.of(Moved))


def _turn(started: Started, move: Moved) -> tuple[str, ...]:
    tokens = ("unknown" if n is None else f"{n:,}" for n in (move.usage.input_tokens, move.usage.output_tokens))
    return str(started.round), f"{started.role}, {started.stage}", *tokens, wording.duration(move.seconds)


def _discuss(record: Record) -> Iterator[Section]:
    yield from _summed_up(record, "Final position", "Agreed", "Still disputed")
    rows = [tuple(str(value or "none") for value in row.values()) for row in _stances(record)]
    yield Section("Stances", table=(("Round", "Author", "Reviewer"), *rows), chief=True)
    turns = [_turn(*turn) for turn in record.moves]
    continued = f"{_continued(record)} of {len(turns)} turns continued the CLI's own conversation."
    yield Section("Turns", (continued,), (("Round", "Turn", "Tokens in", "Tokens out", "Time"), *turns))


def _discuss_json(record: Record) -> Json:
    return {**_summary_json(record), "stances": _stances(record), "continued": _continued(record)}


def _positions(record: Record) -> dict[str, list[Json]]:
    """Each voice's first position and every change of it, in the order of the cast."""
    counted = {(note.round, name): name in note.converged for note in record.notes(Attendance) for name in note.spoke}
    traces: dict[str, list[Json]] = {name: [] for name in ("moderator", *(m.name for m in record.topic.cast))}
    for started, move in record.moves:
        if started.stage in ("opening", "turn") and not move.fault and (started.round, started.name) in counted:
            now = {"position": move.read_as(Turn).position, "converged": counted[started.round, started.name]}
            trace = traces.setdefault(started.name, [])
            if not trace or any(trace[-1][key] != value for key, value in now.items()):
                trace.append({"round": started.round, **now})
    return {name: trace for name, trace in traces.items() if trace}


def _panel(record: Record) -> Iterator[Section]:
    yield from _summed_up(record, "Answer", "Where they agree", "Where they are stuck")
    yield Section("Clarified", tuple(map(notes.clarified, record.notes(Clarified))))
    traces, rounds = _positions(record), record.notes(Attendance)
    silent = sorted({name for note in rounds for name in note.missed} - set(traces))
    yield Section("Never spoke, and so had no say", tuple(silent), chief=True)
    for name, trace in traces.items():
        lines = (f"Round {t['round']}{', converged' if t['converged'] else ''}: {t['position']}" for t in trace)
        yield Section(f"How the {name} moved", tuple(lines))
    yield Section("Who spoke", tuple(f"Round {note.round}. {' '.join(notes.attendance(note))}" for note in rounds))


def _panel_json(record: Record) -> Json:
    return {
        **_summary_json(record),
        "voices": _positions(record),
        "attendance": record.notes(Attendance),
        "clarified": record.notes(Clarified),
    }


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
        "file": _path(record),
        "decisions": planned.decisions,
        "tasks": [{"title": task.title, "paths": task.paths} for task in planned.tasks],
        "built": record.notes(Built),
        "review": record.notes(Raised),
    }


def _scores(record: Record) -> list[Scored]:
    return sorted(
        record.notes(Scored), key=lambda note: (("triage", "match", "council").index(note.stage), note.number)
    )


def _winner(record: Record) -> tuple[Crowned | None, Card | None, list[Attack]]:
    """The crowning, the leader's card, and the attacks on the leader that a judge verified."""
    if not (crowned := next(reversed(record.notes(Crowned)), None)):
        return None, None, []
    cards = {name: card for note in record.notes(Dealt) for name, card in note.cards.items()}
    attacks = [a for note in _scores(record) for a in note.attacks if a.target == crowned.leader and a.fate]
    return crowned, cards.get(crowned.leader), attacks


def _tournament(record: Record) -> Iterator[Section]:
    (crowned, card, attacks), document = _winner(record), _document(record)
    if crowned and card and document:
        yield Section("Answer", quote=document.text, chief=True)
        yield Section("The winning card", (f"{crowned.leader}: {notes.card(card)}",), chief=True)
        yield Section("Baseline", tuple(notes.COMPARED[note.winner] for note in record.notes(Compared)[-1:]))
        yield Section("Attacks survived", tuple(notes.attack(a) for a in attacks if a.fate is not Fate.STANDS))
        yield Section(
            "Attacks on the leader that stood", tuple(notes.attack(a) for a in attacks if a.fate is Fate.STANDS)
        )
        yield Section("The red team's attacks on the synthesis", tuple(map(notes.finding, crowned.attacks)))
    yield from map(notes.scored, _scores(record))
    yield Section("The bank of ideas", tuple(idea for note in _scores(record) for idea in note.ideas))


def _tournament_json(record: Record) -> Json:
    (crowned, card, attacks), terms = _winner(record), record.topic.terms_of(TournamentTerms)
    return {
        "file": _path(record),
        "mode": terms.mode,
        "agents": terms.agents,
        "seed": terms.seed,
        "leader": crowned and crowned.leader,
        "synthesis": crowned and crowned.synthesis,
        "card": card,
        "attacks": attacks,
        "baseline": next((note.winner for note in reversed(record.notes(Compared))), None),
        "scores": [{"stage": n.stage, "number": n.number, "standings": n.standings} for n in _scores(record)],
    }


_FORMATS: dict[str, tuple[Callable[[Record], Iterator[Section]], Callable[[Record], Json]]] = {
    "discuss": (_discuss, _discuss_json),
    "panel": (_panel, _panel_json),
    "plan": (_plan, _plan_json),
    "tournament": (_tournament, _tournament_json),
}
