"""Progress on stderr: each move as it arrives and, on a terminal, who is thinking and how the objections stand."""

import re
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from git_debate.cli.terminal.output import console, is_fancy
from git_debate.cli.terminal.rows import (
    BLANK,
    Row,
    objection_row,
    objection_rows,
    print_rows,
    quoted_rows,
    section_rows,
)
from git_debate.core.events import Closed, Event, Failed, Moved, Noted, Ruled, SeatRan, Started, Tallied, Tried
from git_debate.core.notes import Attendance, Dealt, Note
from git_debate.core.record import Record
from git_debate.core.replay import Ask, ScriptRun, Wanted
from git_debate.core.running import Running
from git_debate.core.text import count, one_line, shown_path
from git_debate.core.topic import Role
from git_debate.core.values import Objection
from git_debate.reports import run_lines, wording

if TYPE_CHECKING:
    from rich.console import RenderableType

_ROLE_COLOURS = {Role.AUTHOR: "blue", Role.MODERATOR: "blue", Role.SYNTHESIST: "blue", Role.JUDGE: "yellow"}
_VOICE_COLOURS = ("magenta", "cyan", "green", "yellow", "red")
_COUNTED_STAGES = ("answer", "triage")  # Their size is known when they start, so they get a progress bar.
_BAR_WIDTH = 30
_FRAMES_PER_SECOND = 8


class View:
    """Plain lines, for a pipe or a log."""

    def __init__(self, record: Record) -> None:
        self.topic = record.topic
        self.tally = record.tally
        self.wanted: Sequence[Wanted] = ()
        self.scripts: Sequence[Running] = ()
        self.thinking: dict[str, Started] = {}
        self._calls: dict[str, Started] = {}
        # The record may be half way, with calls under way that began before this view did.
        for event in record.events:
            self._follow(event)
        self._after_a_run = False
        # A panel's first round is revealed at once, however many runs it takes.
        self._held_back: list[tuple[Started, Moved]] = []
        if not record.notes(Attendance):
            self._held_back = [(started, move) for started, move in record.moves if self._is_blind(started)]

    def show(self, event: Event) -> None:
        self._print(list(self._rows(event)))
        self._follow(event)
        self._after_a_run = isinstance(event, Tried)

    def pending(self, wanted: Sequence[Wanted]) -> None:
        self.wanted = wanted

    def running(self, scripts: Sequence[Running]) -> None:
        self.scripts = scripts

    @contextmanager
    def paused(self) -> Iterator[None]:
        yield

    def _print(self, rows: list[Row]) -> None:
        print_rows(rows)

    def _follow(self, event: Event) -> None:
        """Keep track of what is under way."""
        if isinstance(event, Started):
            self._calls[event.key] = self.thinking[event.key] = event
        elif isinstance(event, Moved | Failed):
            self.thinking.pop(event.key, None)
            self.wanted = [wanted for wanted in self.wanted if wanted.key != event.key]
        elif isinstance(event, Closed):
            self.thinking.clear()
            self.wanted = ()
            self.scripts = ()

    def _rows(self, event: Event) -> Iterator[Row]:
        if isinstance(event, Started):
            yield from self._started(event)
        elif isinstance(event, Moved):
            yield from self._moved(event)
        elif isinstance(event, Noted):
            yield from self._noted(event.note)
        elif isinstance(event, Tried):
            yield self._tried(event)
        elif isinstance(event, SeatRan):
            yield self._seat_ran(event)
        elif isinstance(event, Failed):
            yield from self._failed(event)
        elif isinstance(event, Tallied):
            yield from self._tallied(event)
        elif isinstance(event, Ruled):
            yield from self._ruled(event)

    def _started(self, event: Started) -> list[Row]:
        if self.topic.format == "tournament" or event.silent:
            return []
        return [self._heading(event, "thinking")]

    def _moved(self, move: Moved) -> Iterator[Row]:
        started = self._calls[move.key]
        if self._is_blind(started):
            self._held_back.append((started, move))
        else:
            yield from self._move_rows(started, move)

    def _noted(self, note: Note) -> Iterator[Row]:
        from git_debate.reports.notes import told

        if isinstance(note, Attendance):
            for started, move in sorted(self._held_back, key=_moderator_first):
                yield from self._move_rows(started, move)
            self._held_back = []
        section = told(note)
        if section.table:
            yield BLANK
            yield from section_rows(section)
        elif not isinstance(note, Dealt):
            text = "\n".join(one_line(line) for line in section.lines)
            yield Row.of(text, lead=f"{section.heading}: ", lead_style="bold")
            yield BLANK

    def _tried(self, run: Tried) -> Row:
        result = (run_lines.result(run, self.topic), "green" if run.passed else "yellow")
        return Row(lead=(("  ran  ", "dim"),), body=(result, (run_lines.detail(run), "dim")))

    def _seat_ran(self, run: SeatRan) -> Row:
        started = self._calls[run.key]
        who = (f"  {self._title(started)}", _colour(started))
        if self._is_blind(started):
            return Row(body=(who, (" ran a script", "dim")))
        result = f" ran on {wording.place_of(run, self.topic)}: "
        ending = (wording.ending(run), "green" if run.passed else "yellow")
        return Row(body=(who, (result, "dim"), ending, (f" · {wording.gist(run.script)}", "dim")))

    def _failed(self, failure: Failed) -> Iterator[Row]:
        started = self._calls[failure.key]
        yield self._heading(started, f"failed after {wording.duration(failure.seconds)}")
        yield Row.of(failure.cause, "red", lead="  ")
        yield BLANK

    def _tallied(self, event: Tallied) -> Iterator[Row]:
        if self._after_a_run:
            yield BLANK
        changed = wording.changes(self.tally, event.tally)
        self.tally = event.tally
        rows = self._changed_objections(changed)
        rows += [_notice(text) for text in self.tally.notices]
        if rows:
            yield from rows
            yield BLANK

    def _ruled(self, event: Ruled) -> Iterator[Row]:
        ruling = event.ruling
        yield Row.of(f"Referee ruling · round {event.round}", "bold yellow")
        if ruling.text:
            yield Row.of(ruling.text, lead="  ")
        for objection_id in ruling.dismissed:
            yield Row.of(f"{objection_id} dismissed", lead="  ")
        for objection_id in ruling.upheld:
            yield Row.of(f"{objection_id} upheld", lead="  ")
        yield BLANK

    def _is_blind(self, started: Started) -> bool:
        return self.topic.format == "panel" and started.stage == "opening"

    def _changed_objections(self, objections: list[Objection]) -> list[Row]:
        return objection_rows(objections)

    def _move_rows(self, started: Started, move: Moved) -> Iterator[Row]:
        if not started.silent:
            costs = [wording.duration(move.seconds), wording.turn_usage(move)]
            yield self._heading(started, " · ".join(cost for cost in costs if cost))
            if self.topic.format == "tournament":
                # A tournament's scores tell more than its hundred replies would.
                return
            yield from quoted_rows(move.text, _colour(started))
        if move.revision:
            for commit in move.revision.commits:
                paths = ", ".join(shown_path(path) for path in commit.paths)
                yield Row.of(f"{commit.id[:12]} changes {paths}", "green", lead="  revision ", lead_style="green")
        for note in move.notes:
            yield _notice(note)
        if move.revision or move.notes or not started.silent:
            yield BLANK

    def _heading(self, started: Started, state: str) -> Row:
        style = f"bold {_colour(started)}"
        detail = f" ({_short_seat(started.seat)}) · {state}"
        return Row(body=((self._title(started), style), (detail, "dim")))

    def _title(self, started: Started) -> str:
        return _stage_title(started) if started.stage else self._review_title(started)

    def _review_title(self, started: Started) -> str:
        title = f"Round {started.round} · {wording.speaker(started, self.topic)}"
        if started.retry:
            title += ", format retry"
        return title


class LiveView(View):
    """The same moves, above a footer that is redrawn."""

    def __init__(self, record: Record) -> None:
        from rich.live import Live

        super().__init__(record)
        self._console = console(sys.stderr)
        self._bar_total = 0
        # Rich's own redrawing can come between a print and the erasing of the footer, which then stays on the screen.
        self._drawing = threading.Lock()
        self._live = Live(
            console=self._console,
            get_renderable=self._footer,
            transient=True,
            auto_refresh=False,
            redirect_stdout=False,
            redirect_stderr=False,
        )

    @contextmanager
    def animated(self) -> Iterator[None]:
        done = threading.Event()
        redrawing = threading.Thread(target=self._redraw_until, args=(done,), daemon=True)
        with self._live:
            redrawing.start()
            try:
                yield
            finally:
                done.set()
                redrawing.join()

    def _redraw_until(self, done: threading.Event) -> None:
        while not done.wait(1 / _FRAMES_PER_SECOND):
            with self._drawing:
                if self._live.is_started:
                    self._live.refresh()

    def pending(self, wanted: Sequence[Wanted]) -> None:
        left = sum(map(_counts_for_bar, wanted))
        with self._drawing:
            under_way = any(map(_counts_for_bar, self.wanted))
            self._bar_total = max(self._bar_total, left) if under_way else left
            super().pending(wanted)

    @contextmanager
    def paused(self) -> Iterator[None]:
        with self._drawing:
            self._live.stop()
        rows = objection_rows(self.tally.objections)
        if rows:
            print_rows([*rows, BLANK])
        try:
            yield
        finally:
            self._live.start()

    def _print(self, rows: list[Row]) -> None:
        from rich.console import Group

        if rows:
            drawn = [row.rich(self._console) for row in rows]
            with self._drawing:
                self._console.print(Group(*drawn), crop=False)

    def _started(self, event: Started) -> list[Row]:
        return []

    def _changed_objections(self, objections: list[Objection]) -> list[Row]:
        return []

    def _footer(self) -> "RenderableType":
        from rich.console import Group

        drawn = [row.rich(self._console, one_line=True) for row in self._footer_rows()]
        return Group(*drawn)

    def _footer_rows(self) -> Iterator[Row]:
        yield from self._objection_rows()
        yield from self._activity_rows()
        yield from self._bar_rows()

    def _objection_rows(self) -> Iterator[Row]:
        objections = sorted(self.tally.objections, key=lambda objection: (not objection.stands, objection.weight))
        room = max(self._console.height // 3, 1)
        for objection in objections[:room]:
            yield objection_row(objection, short=True)
        hidden = len(objections) - room
        if hidden > 0:
            yield Row.of(f"  and {count(hidden, 'more objection')}", "dim")

    def _activity_rows(self) -> Iterator[Row]:
        frames = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏" if self._has_unicode else "|/-\\"
        tick = int(time.monotonic() * _FRAMES_PER_SECOND)
        spinner = frames[tick % len(frames)] + " "
        # This runs in the redrawing thread, so it reads a copy of what the main thread may change.
        for started in list(self.thinking.values()):
            seconds = max(time.time() - started.at, 0)
            heading = self._heading(started, f"thinking for {seconds:.0f} s")
            yield Row(lead=((spinner, _colour(started)),), body=heading.body)
            for script in self.scripts:
                if script.turn == started.key:
                    yield Row.of(self._seats_script(started, script), "dim", lead="    ")
        built = (script for script in self.scripts if script.is_building and not script.turn)
        for place in dict.fromkeys(wording.place_of(script, self.topic) for script in built):
            yield Row.of(f"building {place}", "dim", lead=spinner, lead_style="green")
        runs = sum(isinstance(wanted, ScriptRun) for wanted in self.wanted)
        if runs:
            yield Row.of(f"{count(runs, 'run')} of proofs and tests to go", "dim", lead=spinner, lead_style="green")

    def _seats_script(self, started: Started, script: Running) -> str:
        if self._is_blind(started):
            return "running a script"
        place = wording.place_of(script, self.topic)
        doing = f"building {place}" if script.is_building else f"running on {place}"
        return f"{doing} · {wording.gist(script.script)}"

    def _bar_rows(self) -> list[Row]:
        left = sum(_counts_for_bar(wanted) for wanted in self.wanted)
        if not left:
            return []
        total = self._bar_total
        done = total - left
        filled = _BAR_WIDTH * done // total
        full, empty = ("━", "─") if self._has_unicode else ("#", "-")
        label = "parts read" if self.topic.is_review else "done"
        body = (
            (full * filled, "magenta"),
            (empty * (_BAR_WIDTH - filled), "dim"),
            (f" {done} of {total} {label}", ""),
        )
        return [Row(lead=(("  ", ""),), body=body)]

    @property
    def _has_unicode(self) -> bool:
        return self._console.encoding.startswith("utf")


@contextmanager
def open_view(record: Record) -> Iterator[View]:
    if not is_fancy(sys.stderr):
        yield View(record)
        return
    view = LiveView(record)
    with view.animated():
        yield view


def _counts_for_bar(wanted: Wanted) -> bool:
    if not isinstance(wanted, Ask):
        return False
    return wanted.part is not None or wanted.stage in _COUNTED_STAGES


def _moderator_first(turn: tuple[Started, Moved]) -> tuple[bool, int]:
    started, _ = turn
    return started.role is Role.VOICE, started.index


def _stage_title(started: Started) -> str:
    """A key begins with the place of its turn: r2, task1, match3, final."""
    place, number = re.findall(r"([a-z]*)(\d*)", started.key)[0]
    place_name = "Round" if place == "r" else place.capitalize()
    where = f"{place_name} {number}".strip()
    title = f"{where} · {started.name or started.role}"
    if started.stage not in ("turn", place):
        title += f", {started.stage}"
    if "/retry" in started.key:
        title += ", retry"
    return title


def _short_seat(seat: str) -> str:
    """A command is shown without the folders of its paths."""
    if seat.startswith("cmd:"):
        seat = re.sub(r"[^\s:]*/", "", seat)
    return one_line(seat, 24)


def _colour(started: Started) -> str:
    if started.role in _ROLE_COLOURS:
        return _ROLE_COLOURS[started.role]
    if not started.name:
        return _VOICE_COLOURS[0]
    return _VOICE_COLOURS[started.index % len(_VOICE_COLOURS)]


def _notice(text: str) -> Row:
    return Row.of(text, "yellow", lead="  note: ", lead_style="yellow")
