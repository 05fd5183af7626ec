"""transcript.md. More events only ever add to the end of it, which is what lets the file be append-only."""

from functools import lru_cache
from typing import TYPE_CHECKING

from git_debate.core.events import (
    Applied,
    Budgeted,
    Closed,
    Event,
    Failed,
    Moved,
    Noted,
    Permitted,
    Ruled,
    SeatRan,
    Started,
    Tallied,
    Tried,
)
from git_debate.core.notes import Note
from git_debate.core.record import Record
from git_debate.core.topic import Topic
from git_debate.core.values import LedgerSnapshot
from git_debate.reports import run_lines, wording
from git_debate.reports.markdown import code, fence, inline
from git_debate.reports.objections import state_word
from git_debate.reports.templates import render
from git_debate.reports.wording import budget, changes, describe, duration, no_model_notice, turn_usage

if TYPE_CHECKING:
    from git_debate.reports.notes import Section


def transcript(record: Record, seat_runs: bool = True) -> str:
    """Calls made at the same time appear in the order they were started, so a reply may wait for an earlier one.

    What seats ran for themselves is no evidence, so the transcript that a seat is given has no `seat_runs`.
    """
    sections: list[str | None] = [f"# Debate: {inline(record.topic.title)}"]
    sections += filter(None, [no_model_notice(record.topic)])
    waiting: dict[str, tuple[int, Started]] = {}
    ran: dict[str, list[str]] = {}
    before = LedgerSnapshot()
    for event in record.events:
        if isinstance(event, Started):
            if event.key not in waiting:  # else it was cut off by a crash, and keeps its place
                waiting[event.key] = len(sections), event
                sections.append(None)
        elif isinstance(event, Moved | Failed) and event.key in waiting:
            index, started = waiting.pop(event.key)
            turn = _move(started, event) if isinstance(event, Moved) else _failure(started, event)
            sections[index] = "\n\n".join([turn, *ran.pop(event.key, [])])
        elif isinstance(event, SeatRan):
            if seat_runs:
                ran.setdefault(event.key, []).append(_seat_run(event, record.topic))
        elif isinstance(event, Tried):
            sections.append(_run(event, record.topic))
        elif isinstance(event, Tallied):
            sections.append(_tally(before, event.tally))
            before = event.tally
        else:
            if isinstance(event, Closed):
                sections, waiting = [section or "" for section in sections], {}
            sections.append(_other(event))
    ready = sections[: sections.index(None)] if None in sections else sections
    return "\n".join(f"{section}\n" for section in ready if section)


def _speaker(started: Started) -> str:
    return wording.part_played(started)


def _move(started: Started, move: Moved) -> str:
    if started.silent:
        outcome = _what_came_of(move)
        return "\n\n".join(["### Automatic fixes", *outcome]) if outcome else ""
    heading = f"## Round {started.round} — {_speaker(started)} ({inline(started.seat)})"
    parts = [f"### {_speaker(started).capitalize()} format retry" if started.retry else heading]
    if started.stage:
        parts.append(
            f"{inline((started.name or started.role).capitalize())}, {inline(started.stage)}: {code(started.key)}."
        )
    elif (voice := started.key.partition("/")[2].removesuffix("/retry")) not in (started.role, "fix"):
        parts.append(f"Pass {code(voice)}.")
    return "\n\n".join([*parts, fence(move.text), *_what_came_of(move)])


def _what_came_of(move: Moved) -> list[str]:
    parts = []
    for commit in move.revision.commits if move.revision else ():
        paths = ", ".join(map(code, commit.paths))
        reason = f" for {', '.join(commit.objections)}" if commit.objections else ""
        parts.append(f"Revision {code(commit.id)}{reason} changes {paths}.")
    parts += [f"Usage: {used}."] if (used := turn_usage(move)) else []
    return [*parts, *(f"Note: {inline(note)}" for note in move.notes)]


def _failure(started: Started, failed: Failed) -> str:
    who = inline(started.name) or _speaker(started)
    return f"### Failed call — round {started.round}, {who} ({inline(started.seat)})\n\n{fence(failed.cause)}"


def _run(run: Tried, topic: Topic) -> str:
    tests = "Test command" if topic.test else "Tests"
    heading = f"### {tests if run.test else run_lines.subject(run)} on {wording.where(run, topic)}{wording.again(run)}"
    output = [fence(wording.tail(run.printed, 8000))] if run.printed.strip() else []
    script = [] if wording.again(run) else [fence(run.script, "sh")]
    return "\n\n".join([heading, *script, _ending(run), *output])


def _ending(run: Tried | SeatRan) -> str:
    if run.not_run:
        return inline(f"Not run: {run.not_run}")
    return inline(f"Result: {wording.ending(run)}, after {duration(run.seconds)}.")


def _seat_run(run: SeatRan, topic: Topic) -> str:
    heading = f"#### In this turn it ran, on {wording.place_of(run, topic)}"
    output = [fence(wording.tail(run.output))] if run.output.strip() else []
    return "\n\n".join([heading, fence(run.script, "sh"), _ending(run), *output])


def _tally(before: LedgerSnapshot, tally: LedgerSnapshot) -> str:
    lines = [f"- {o.id} is {state_word(o)}: {inline(describe(o))}" for o in changes(before, tally)]
    lines += [f"- {inline(notice)}" for notice in tally.notices]
    return "\n".join([f"### Ledger — round {tally.round}\n", *lines]) if lines else ""


@lru_cache(maxsize=1024)  # the transcript is rendered anew after each event
def _section(section: "Section") -> str:
    return render("documents/_section", section=section, level="###").rstrip("\n")


def _noted(note: Note) -> str:
    from git_debate.reports.notes import told

    return _section(told(note))


def _other(event: Event) -> str:
    if isinstance(event, Ruled):
        ruling = event.ruling
        parts = [f"### Referee ruling — round {event.round}", fence(ruling.text) if ruling.text else ""]
        parts += [
            f"{word}: {', '.join(ids)}"
            for word, ids in (("Dismissed", ruling.dismissed), ("Upheld", ruling.upheld))
            if ids
        ]
        return "\n\n".join(filter(None, [*parts, "Accepted: the latest revision" * ruling.accept]))
    if isinstance(event, Noted):
        return _noted(event.note)
    if isinstance(event, Applied):
        left = f" The fixes of {inline(', '.join(event.left))} were not taken." if event.left else ""
        return f"### Applied\n\nThe revisions up to {code(event.commit)} are in {inline(event.where)}.{left}"
    if isinstance(event, Budgeted):
        return f"Note: the budget is now {budget(event.budget)}."
    if isinstance(event, Closed):
        return f"### Outcome — {event.outcome.status}, {inline(event.outcome.reason)}\n\n{inline(event.outcome.detail)}"
    if isinstance(event, Permitted) and not event.granted:
        return "Note: the referee declined the format retry."
    return ""
