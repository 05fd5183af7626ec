"""Where a discussion ended, what is still open, and how to go on from it."""

from collections.abc import Iterator

from git_debate.core.events import Moved, Started
from git_debate.core.parsed import Stanced
from git_debate.core.record import Record
from git_debate.core.topic import Role
from git_debate.core.values import Status
from git_debate.reports import wording
from git_debate.reports.closing import closing_json, closing_sections, own_words
from git_debate.reports.next_step import go_on
from git_debate.reports.notes import Json, Section


def sections(record: Record) -> Iterator[Section]:
    yield from closing_sections(record, "Final position", "Agreed", "Still disputed")
    if record.outcome.status is Status.ESCALATED:
        # The author writes the summary, so the side that disagrees is also given in its own words.
        critiques = [own_words(move) for started, move in record.moves if started.role is Role.REVIEWER]
        yield Section("The reviewer's last word", quote="".join(critiques[-1:]), chief=True)
    rows = map(_stance_row, _stances(record))
    yield Section("Stances", table=(("Round", "Author", "Reviewer"), *rows), chief=True)
    if record.outcome.status is Status.CONSENSUS:
        # After an agreement this is not the next step, since a program that follows those would never stop.
        step = go_on(record)
        yield Section("How to go on", (f"{step.why}:",), command=step.command, chief=True)
    turns = [_turn(*turn) for turn in record.moves]
    continued = f"{_continued(record)} of {len(turns)} turns continued the CLI's own conversation."
    yield Section("Turns", (continued,), (("Round", "Turn", "Tokens in", "Tokens out", "Time"), *turns))


def details(record: Record) -> Json:
    return {**closing_json(record), "stances": _stances(record), "continued": _continued(record)}


def _stances(record: Record) -> list[Json]:
    said = {(s.round, s.role): move.parsed.stance for s, move in record.moves if isinstance(move.parsed, Stanced)}
    rounds = sorted({round_ for round_, _ in said})
    return [{"round": n, **{role.value: said.get((n, role)) for role in (Role.AUTHOR, Role.REVIEWER)}} for n in rounds]


def _stance_row(row: Json) -> tuple[str, ...]:
    """In round 1 the author only proposes, and is asked for no stance."""
    author = row["author"] or ("proposed" if row["round"] == 1 else "not given")
    return str(row["round"]), str(author), str(row["reviewer"] or "not given")


def _continued(record: Record) -> int:
    return sum(bool(move.conversation and move.conversation.continued) for move in record.of(Moved))


def _turn(started: Started, move: Moved) -> tuple[str, ...]:
    tokens = ("unknown" if n is None else f"{n:,}" for n in (move.usage.input_tokens, move.usage.output_tokens))
    return str(started.round), f"{started.role}, {started.stage}", *tokens, wording.duration(move.seconds)
