"""A panel's answer, its dissent, how each voice moved, and what a challenge did."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from git_debate.core.events import Moved, Noted, Started
from git_debate.core.notes import Attendance, Clarified
from git_debate.core.parsed import Turn
from git_debate.core.record import Record
from git_debate.core.values import Status
from git_debate.reports import notes
from git_debate.reports.closing import closing_json, closing_sections, own_words
from git_debate.reports.notes import Json, Section, in_words

_MODERATOR = "moderator"


class _Spoken(Struct, frozen=True):
    """A turn that counted."""

    name: str
    order: int  # among the record's moves
    round: int
    position: str
    converged: bool


def sections(record: Record) -> Iterator[Section]:
    voices, rounds = _voices(record), record.notes(Attendance)
    yield from closing_sections(record, "Answer", "Where they agree", "Where they are stuck")
    if record.outcome.finished:
        yield Section("Dissent", _dissent(voices), chief=True)
    silent = sorted({name for note in rounds for name in note.missed} - set(voices))
    yield Section("Never spoke, and so had no say", tuple(silent), chief=True)
    yield from _grounds(record)
    for name, turns in voices.items():
        yield Section(f"How the {name}{_seat_of(record, turns[0])} moved", _movement(turns), chief=True)
    yield from _challenges(record, voices)
    for note in rounds:
        turns = [turn for own in voices.values() for turn in own if turn.round == note.round]
        positions = (f"The {turn.name}: {turn.position}" for turn in turns)
        yield Section(f"Round {note.round}", (" ".join(notes.attendance(note)), *positions))


def details(record: Record) -> Json:
    return {
        **closing_json(record),
        "voices": {name: _changes(turns) for name, turns in _voices(record).items()},
        "attendance": record.notes(Attendance),
        "clarified": record.notes(Clarified),
    }


def _grounds(record: Record) -> Iterator[Section]:
    """An answer in a later round may overturn what was assumed before it, so that is not told as a ground."""
    held: list[Clarified] = []
    earlier: list[Clarified] = []
    stage = ""
    for event in record.of(Noted):
        if not isinstance(event.note, Clarified):
            continue
        previous, stage = stage, event.key.partition("/")[0]
        if stage != previous and not event.note.assumed:
            earlier += [note for note in held if note.assumed]
            held = [note for note in held if not note.assumed]
        held.append(event.note)
    yield Section("What the answer rests on", tuple(map(notes.clarified, held)), chief=True)
    heading = "Assumed before your last answer, which overrides them where they differ"
    yield Section(heading, tuple(note.answer for note in earlier if note.answer), chief=True)


def _voices(record: Record) -> dict[str, list[_Spoken]]:
    """The turns of each voice that spoke, in the order of the cast."""
    counted = {(note.round, name): name in note.converged for note in record.notes(Attendance) for name in note.spoke}
    voices: dict[str, dict[int, _Spoken]] = {name: {} for name in (_MODERATOR, *(m.name for m in record.topic.cast))}
    for order, (started, move) in enumerate(record.moves):
        converged = counted.get((started.round, started.name))
        if started.stage not in ("opening", "turn") or converged is None:
            continue
        # A turn whose mark stayed unclear has a fault, but it was heard. Of several tries, the last counts.
        position = move.read_as(Turn).position
        if position or not move.fault:
            voices[started.name][started.round] = _Spoken(started.name, order, started.round, position, converged)
    return {name: list(turns.values()) for name, turns in voices.items() if turns}


def _changes(turns: Sequence[_Spoken]) -> list[Json]:
    """The first position, and every change of it."""
    kept: list[_Spoken] = []
    for turn in turns:
        if not kept or (kept[-1].position, kept[-1].converged) != (turn.position, turn.converged):
            kept.append(turn)
    return [{"round": turn.round, "position": turn.position, "converged": turn.converged} for turn in kept]


def _seat_of(record: Record, turn: _Spoken) -> str:
    """A whole command line would swamp the heading."""
    seat = record.moves[turn.order][0].seat
    return "" if seat.startswith("cmd:") else f" ({seat})"


def _movement(turns: Sequence[_Spoken]) -> tuple[str, ...]:
    first, last = turns[0], turns[-1]
    opening = "Opened" if first.round == 1 else f"Joined in round {first.round}"
    lines = [f"{opening}: {first.position}"]
    if first is last:
        return (*lines, "It spoke only once.")
    standing = "agreeing" if last.converged else "not agreeing"
    position = "the same position." if last.position == first.position else last.position
    return (*lines, f"Ended in round {last.round}, {standing}: {position}")


def _dissent(voices: dict[str, list[_Spoken]]) -> tuple[str, ...]:
    last_turns = [turns[-1] for turns in voices.values()]
    if not any(turn.converged for turn in last_turns):
        return ("Nobody declared agreement. The last position of each is below.",)
    return tuple(f"The {turn.name} did not agree: {turn.position}" for turn in last_turns if not turn.converged)


def _challenges(record: Record, voices: dict[str, list[_Spoken]]) -> Iterator[Section]:
    made = [(order, *turn) for order, turn in enumerate(record.moves) if _is_a_challenge(*turn)]
    if not made and record.outcome.status is Status.CONSENSUS:
        yield Section("Challenge", ("None was called, so no devil's advocate has tested the answer.",), chief=True)
    for order, started, move in made:
        heading = f"The {started.name}'s challenge, as devil's advocate in round {started.round}"
        yield Section(heading, tuple(_effect(order, voices)), quote=own_words(move), chief=True)


def _is_a_challenge(started: Started, move: Moved) -> bool:
    return started.stage == "challenge" and not move.fault


def _effect(challenge: int, voices: dict[str, list[_Spoken]]) -> Iterator[str]:
    """Whether two wordings mean the same cannot be told here, so the reader is given both."""
    following = ([turn for turn in turns if turn.order > challenge] for turns in voices.values())
    replies = [turns[0] for turns in following if turns]
    if not replies:
        yield "Nobody has answered it."
        return
    unconvinced = [f"the {turn.name}" for turn in replies if not turn.converged]
    if unconvinced:
        yield f"In their next turn, {in_words(unconvinced)} did not agree to the answer."
    else:
        yield "In their next turn, all agreed to the answer."
    moderated = voices.get(_MODERATOR, [])
    before = [turn.position for turn in moderated if turn.order < challenge]
    after = [turn.position for turn in moderated if turn.order > challenge]
    if before and after and before[-1] == after[0]:
        yield "The moderator's position did not change."
    elif before and after:
        yield f"The moderator before it: {before[-1]}"
        yield f"The moderator after it: {after[0]}"
