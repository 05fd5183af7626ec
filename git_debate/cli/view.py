"""Progress on stderr: each move as it arrives and, on a terminal, who is thinking and how the objections stand."""

import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from git_debate.cli.output import console, is_fancy
from git_debate.cli.rows import BLANK, Row, objection_row, print_rows
from git_debate.core.events import Closed, Event, Failed, Moved, Ruled, Started, Tallied
from git_debate.core.record import Record
from git_debate.core.text import count, one_line, shown_path, without_colour
from git_debate.core.topic import Role
from git_debate.core.values import Objection
from git_debate.reports.wording import changes, duration

if TYPE_CHECKING:
    from rich.console import RenderableType

_ROLES = {Role.AUTHOR: "blue", Role.REVIEWER: "magenta"}
_MOST_LINES = 40
_LINE_STYLES = (
    (r"\W*VERDICT\W+AGREE", "bold green"),
    (r"\W*VERDICT\W", "bold yellow"),
    (r"\W*\[(critical|major)\]", "red"),
    (r"\W*\[minor\]", "yellow"),
    (r"\W*O\d+\W", "bold"),
    (r"\s*(>|```)", "dim"),
)


class View:
    """Plain lines, for a pipe or a log."""

    def __init__(self, record: Record) -> None:
        self.tally = record.tally
        self.thinking: dict[str, Started] = {}

    def show(self, event: Event) -> None:
        self._print(list(self._rows(event)))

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
            yield from _move(self.thinking.pop(event.key), event)
        elif isinstance(event, Failed):
            yield _heading(self.thinking.pop(event.key), f"failed after {duration(event.seconds)}")
            yield from (Row.of(event.cause, "red", "  "), BLANK)
        elif isinstance(event, Tallied):
            before, self.tally = self.tally, event.tally
            rows = [*self._changes(changes(before, self.tally)), *(_notice(text) for text in self.tally.notices)]
            yield from (*rows, BLANK) if rows else ()
        elif isinstance(event, Ruled):
            ruling = event.ruling
            said = [ruling.text, *(f"{i} dismissed" for i in ruling.dismissed), *(f"{i} upheld" for i in ruling.upheld)]
            yield Row.of(f"Referee ruling · round {event.round}", "bold yellow")
            yield from (*(Row.of(text, lead="  ") for text in said if text), BLANK)
        elif isinstance(event, Closed):
            self.thinking.clear()

    def _started(self, event: Started) -> list[Row]:
        return [_heading(event, "thinking")]

    def _changes(self, objections: list[Objection]) -> list[Row]:
        return [objection_row(objection) for objection in objections]


class LiveView(View):
    """The same moves, above a footer that is redrawn."""

    def __init__(self, record: Record) -> None:
        from rich.live import Live

        super().__init__(record)
        self._console = console(sys.stderr)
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
            self._console.print(Group(*(row.rich() for row in rows)))

    def _started(self, event: Started) -> list[Row]:
        return []

    def _changes(self, objections: list[Objection]) -> list[Row]:
        return []

    def _footer(self) -> "RenderableType":
        from rich.console import Group

        objections = sorted(self.tally.objections, key=lambda objection: not objection.stands)
        room = max(self._console.height // 3, 1)
        rows = [objection_row(objection) for objection in objections[:room]]
        if objections[room:]:
            rows.append(Row.of(f"  and {count(len(objections) - room, 'more objection')}", "dim"))
        frames = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏" if self._console.encoding.startswith("utf") else "|/-\\"
        spinner = frames[int(time.monotonic() * 8) % len(frames)]
        for started in list(self.thinking.values()):  # a copy: this runs in rich's thread
            heading = _heading(started, f"thinking for {max(time.time() - started.at, 0):.0f} s")
            rows.append(Row(((f"{spinner} ", _ROLES[started.role]),), heading.body))
        return Group(*(row.rich(one_line=True) for row in rows))


@contextmanager
def open_view(record: Record) -> Iterator[View]:
    if not is_fancy(sys.stderr):
        yield View(record)
        return
    view = LiveView(record)
    with view.live:
        yield view


def _heading(started: Started, state: str) -> Row:
    turn = f"Round {started.round} · {started.role}{', format retry' if started.retry else ''}"
    return Row(body=((turn, f"bold {_ROLES[started.role]}"), (f" ({one_line(started.seat, 24)}) · {state}", "dim")))


def _notice(text: str) -> Row:
    return Row.of(text, "yellow", "  note: ", "yellow")


def _move(started: Started, move: Moved) -> Iterator[Row]:
    yield _heading(started, duration(move.seconds))
    lines = [line.rstrip()[:1000] for line in without_colour(move.text).expandtabs(4).strip().split("\n")]
    if len(lines) > _MOST_LINES:
        left_out = f"… {len(lines) - _MOST_LINES + 1} more lines are in transcript.md"
        lines = [*lines[: _MOST_LINES - 4], left_out, *lines[-3:]]
    for line in lines:
        style = next((style for pattern, style in _LINE_STYLES if re.match(pattern, line, re.IGNORECASE)), "")
        # The bar sets a seat's words apart from the tool's own, which a reply could imitate.
        yield Row.of(line, style, "  │ ", _ROLES[started.role])
    if move.revision:
        paths = ", ".join(map(shown_path, move.revision.paths))
        yield Row.of(f"{move.revision.commit[:12]} changes {paths}", "green", "  revision ", "green")
    yield from (*map(_notice, move.notes), BLANK)
