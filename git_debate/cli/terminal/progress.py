"""Progress on stderr: each move as it arrives and, on a terminal, who is thinking and how the objections stand."""

import re
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from git_debate.cli.terminal.output import console, is_fancy
from git_debate.cli.terminal.rows import BLANK, Row, objection_row, print_rows, said, section_rows
from git_debate.core.events import Closed, Event, Failed, Moved, Noted, Ruled, Started, Tallied, Tried
from git_debate.core.notes import Attendance, Dealt, Note
from git_debate.core.record import Record
from git_debate.core.replay import Ask, ScriptRun, Wanted
from git_debate.core.text import count, one_line, shown_path
from git_debate.core.topic import Role
from git_debate.core.values import Objection
from git_debate.reports import wording
from git_debate.reports.wording import changes, duration, turn_usage

if TYPE_CHECKING:
    from rich.console import RenderableType

_ROLES = {**dict.fromkeys((Role.AUTHOR, Role.MODERATOR, Role.SYNTHESIST), "blue"), Role.JUDGE: "yellow"}
_VOICES = ("magenta", "cyan", "green", "yellow", "red")
_WAVES = ("answer", "triage")  # the stages whose size is known when they start


class View:
    """Plain lines, for a pipe or a log."""

    def __init__(self, record: Record) -> None:
        self.topic, self.tally = record.topic, record.tally
        self.wanted: Sequence[Wanted] = ()
        self._after_a_run = False
        self.thinking: dict[str, Started] = {}
        # A panel's first round is revealed at once, however many runs it takes.
        self._sealed = [] if record.notes(Attendance) else [turn for turn in record.moves if self._is_blind(turn[0])]

    def show(self, event: Event) -> None:
        self._print(list(self._rows(event)))
        self._after_a_run = isinstance(event, Tried)

    def pending(self, wanted: Sequence[Wanted]) -> None:
        self.wanted = wanted

    @contextmanager
    def paused(self) -> Iterator[None]:
        yield

    def _print(self, rows: list[Row]) -> None:
        print_rows(rows)

    def _rows(self, event: Event) -> Iterator[Row]:
        if isinstance(event, Started):
            self.thinking[event.key] = event
            yield from self._started(event)
        elif isinstance(event, Moved):
            self.wanted = [wanted for wanted in self.wanted if wanted.key != event.key]
            started = self.thinking.pop(event.key)
            if self._is_blind(started):
                self._sealed.append((started, event))
            else:
                yield from self._move(started, event)
        elif isinstance(event, Noted):
            yield from self._note(event.note)
        elif isinstance(event, Tried):
            what = (
                f"{'Tests' if event.test else 'Proof'} on {wording.where(event, self.topic)}: {wording.ending(event)}"
            )
            last = event.not_run or ("" if event.passed else event.output.strip().rpartition("\n")[2])
            style = "green" if event.passed else "yellow"
            yield Row((("  ran  ", "dim"),), ((what, style), (f" · {one_line(last, 200)}" if last else "", "dim")))
        elif isinstance(event, Failed):
            yield self._heading(self.thinking.pop(event.key), f"failed after {duration(event.seconds)}")
            yield from (Row.of(event.cause, "red", "  "), BLANK)
        elif isinstance(event, Tallied):
            yield from (BLANK,) if self._after_a_run else ()
            before, self.tally = self.tally, event.tally
            rows = [*self._changes(changes(before, self.tally)), *(_notice(text) for text in self.tally.notices)]
            yield from (*rows, BLANK) if rows else ()
        elif isinstance(event, Ruled):
            ruling = event.ruling
            texts = [
                ruling.text,
                *(f"{i} dismissed" for i in ruling.dismissed),
                *(f"{i} upheld" for i in ruling.upheld),
            ]
            yield Row.of(f"Referee ruling · round {event.round}", "bold yellow")
            yield from (*(Row.of(text, lead="  ") for text in texts if text), BLANK)
        elif isinstance(event, Closed):
            self.thinking.clear()
            self.wanted = ()

    def _is_blind(self, started: Started) -> bool:
        return self.topic.format == "panel" and started.stage == "opening"

    def _note(self, note: Note) -> Iterator[Row]:
        from git_debate.reports.notes import told

        if isinstance(note, Attendance):
            for turn in sorted(self._sealed, key=lambda turn: (turn[0].role is Role.VOICE, turn[0].index)):
                yield from self._move(*turn)
            self._sealed = []
        section = told(note)
        if section.table:
            yield from (BLANK, *section_rows(section))
        elif not isinstance(note, Dealt):
            yield from (Row.of("\n".join(map(one_line, section.lines)), "", f"{section.heading}: ", "bold"), BLANK)

    def _started(self, event: Started) -> list[Row]:
        return [] if self.topic.format == "tournament" else [self._heading(event, "thinking")]

    def _changes(self, objections: list[Objection]) -> list[Row]:
        return [objection_row(objection) for objection in objections]

    def _heading(self, started: Started, state: str) -> Row:
        part = "" if started.part is None else f", part {started.part + 1} of {len(self.topic.parts_of(started.index))}"
        number = f" {started.index + 1}" if started.role is Role.REVIEWER and self.topic.reviewers[1:] else ""
        turn = f"Round {started.round} · {started.role}{number}{part}{', format retry' if started.retry else ''}"
        if started.stage:
            turn = _staged(started)
        seat = one_line(re.sub(r"[^\s:]*/", "", started.seat) if started.seat[:4] == "cmd:" else started.seat, 24)
        return Row(body=((turn, f"bold {_colour(started)}"), (f" ({seat}) · {state}", "dim")))

    def _move(self, started: Started, move: Moved) -> Iterator[Row]:
        yield self._heading(started, " · ".join(filter(None, (duration(move.seconds), turn_usage(move)))))
        if self.topic.format == "tournament":  # its scores tell more than a hundred replies
            return
        yield from said(move.text, _colour(started))
        for commit in move.revision.commits if move.revision else ():
            paths = ", ".join(map(shown_path, commit.paths))
            yield Row.of(f"{commit.id[:12]} changes {paths}", "green", "  revision ", "green")
        yield from (*map(_notice, move.notes), BLANK)


class LiveView(View):
    """The same moves, above a footer that is redrawn."""

    def __init__(self, record: Record) -> None:
        from rich.live import Live

        super().__init__(record)
        self._console, self._parts = console(sys.stderr), 0
        self.live = Live(
            console=self._console, get_renderable=self._footer, transient=True, refresh_per_second=8,
            redirect_stdout=False, redirect_stderr=False,
        )  # fmt: skip

    @contextmanager
    def paused(self) -> Iterator[None]:
        self.live.stop()
        print_rows([*map(objection_row, self.tally.objections), BLANK] if self.tally.objections else [])
        try:
            yield
        finally:
            self.live.start()

    def _print(self, rows: list[Row]) -> None:
        from rich.console import Group

        if rows:
            self._console.print(Group(*(row.rich(self._console) for row in rows)))

    def _started(self, event: Started) -> list[Row]:
        return []

    def _changes(self, objections: list[Objection]) -> list[Row]:
        return []

    def _footer(self) -> "RenderableType":
        from rich.console import Group

        objections = sorted(self.tally.objections, key=lambda objection: (not objection.stands, objection.weight))
        room = max(self._console.height // 3, 1)
        rows = [objection_row(objection, short=True) for objection in objections[:room]]
        if objections[room:]:
            rows.append(Row.of(f"  and {count(len(objections) - room, 'more objection')}", "dim"))
        frames = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏" if self._console.encoding.startswith("utf") else "|/-\\"
        spinner = frames[int(time.monotonic() * 8) % len(frames)]
        for started in list(self.thinking.values()):  # a copy: this runs in rich's thread
            heading = self._heading(started, f"thinking for {max(time.time() - started.at, 0):.0f} s")
            rows.append(Row(((f"{spinner} ", _colour(started)),), heading.body))
        if trials := sum(isinstance(wanted, ScriptRun) for wanted in self.wanted):
            rows.append(Row.of(f"{count(trials, 'run')} of proofs and tests to go", "dim", f"{spinner} ", "green"))
        return Group(*(row.rich(self._console, one_line=True) for row in (*rows, *self._progress())))

    def _progress(self) -> list[Row]:
        left = sum(isinstance(w, Ask) and (w.part is not None or w.stage in _WAVES) for w in self.wanted)
        self._parts = max(self._parts, left) if left else 0
        if not left:
            return []
        done, (full, empty) = self._parts - left, "━─" if self._console.encoding.startswith("utf") else "#-"
        filled = 30 * done // self._parts
        bar = ((full * filled, "magenta"), (empty * (30 - filled), "dim"))
        return [
            Row(
                (("  ", ""),),
                (*bar, (f" {done} of {self._parts} {'parts read' if self.topic.is_review else 'done'}", "")),
            )
        ]


@contextmanager
def open_view(record: Record) -> Iterator[View]:
    if not is_fancy(sys.stderr):
        yield View(record)
        return
    view = LiveView(record)
    with view.live:
        yield view


def _staged(started: Started) -> str:
    """A key begins with the place of its turn: r2, task1, match3, final."""
    place, number = re.findall(r"([a-z]*)(\d*)", started.key)[0]
    where = f"{'Round' if place == 'r' else place.capitalize()} {number}".strip()
    stage = "" if started.stage in ("turn", place) else f", {started.stage}"
    return f"{where} · {started.name or started.role}{stage}{', retry' * ('/retry' in started.key)}"


def _colour(started: Started) -> str:
    return _ROLES.get(started.role) or _VOICES[started.index % len(_VOICES) if started.name else 0]


def _notice(text: str) -> Row:
    return Row.of(text, "yellow", "  note: ", "yellow")
