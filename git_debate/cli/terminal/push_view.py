"""Progress during a push: each blocker as soon as it is proved, and on a terminal one line on what is under way."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from git_debate.cli.terminal.faults import fault_row
from git_debate.cli.terminal.output import is_fancy
from git_debate.cli.terminal.progress import LiveView, View
from git_debate.cli.terminal.rows import Row
from git_debate.cli.terminal.screen import Screen, fitted
from git_debate.core.events import Event, Started, Tallied, Tried
from git_debate.core.record import Record
from git_debate.core.replay import Wanted
from git_debate.core.text import count
from git_debate.reports.fault_lines import Fault, faults_of

# Whatever progress has printed, this many rows of the screen are left for the result.
_ROWS_FOR_THE_RESULT = 14
_MAX_LIVE_FAULTS = 8


def print_progress(screen: Screen, text: str, most: int = 1) -> None:
    """In at most this many rows, and not at all once the result needs the rest of the screen."""
    spare = min(screen.room - _ROWS_FOR_THE_RESULT, most)
    if spare > 0:
        screen.print([fitted(Row.of(f"git debate: {text}"), spare)])


class Findings:
    """The faults that a running review has shown so far."""

    def __init__(self, record: Record) -> None:
        self._name = record.id
        self._events = list(record.events)
        self.faults = self._look()

    def add(self, event: Event) -> None:
        self._events.append(event)
        if isinstance(event, Started | Tried | Tallied):
            self.faults = self._look()

    def _look(self) -> tuple[Fault, ...]:
        return faults_of(Record(self._name, self._events, running=True))


class FoundLines:
    """Nothing can be taken back from a pipe, so each fault is printed once in a push, and only while there is room."""

    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._printed: set[str] = set()

    def print(self, faults: tuple[Fault, ...]) -> None:
        for fault in faults:
            spare = self._screen.room - _ROWS_FOR_THE_RESULT
            if fault.objection.fault_key in self._printed:
                continue
            self._printed.add(fault.objection.fault_key)
            text = f"Found: {fault.place} {fault.title}" if fault.place else f"Found: {fault.title}"
            if spare == 1 and fault is not faults[-1]:
                text = "More were found. The review goes on."
            print_progress(self._screen, text)


class PushView(View):
    def __init__(self, record: Record, lines: FoundLines) -> None:
        super().__init__(record)
        self._findings = Findings(record)
        self._lines = lines
        self._print_findings()

    def show(self, event: Event) -> None:
        self._follow(event)
        self._findings.add(event)
        self._print_findings()

    def pending(self, wanted: Sequence[Wanted]) -> None:
        super().pending(wanted)
        self._print_findings()

    def _print_findings(self) -> None:
        # A review that waits for nothing is about to end, and its result lists them.
        if self.thinking or self.wanted:
            self._lines.print(self._findings.faults)


class LivePushView(LiveView):
    def __init__(self, record: Record) -> None:
        self.findings = Findings(record)
        super().__init__(record)

    def show(self, event: Event) -> None:
        self._follow(event)
        self.findings.add(event)

    def _footer_rows(self) -> Iterator[Row]:
        faults = self.findings.faults
        yield from (fitted(fault_row(fault), 1, keeps_the_end=True) for fault in faults[:_MAX_LIVE_FAULTS])
        if hidden := faults[_MAX_LIVE_FAULTS:]:
            yield Row.of(f"  and {count(len(hidden), 'more fault')}", "red")
        if first := next(self._activity_rows(), None):
            others = len(self.thinking) - 1
            more = f", and {count(others, 'more call')}" if others > 0 else ""
            yield Row(first.lead, (*first.body, (more, "dim")))


@contextmanager
def open_push_view(record: Record, lines: FoundLines) -> Iterator[View]:
    if not is_fancy(sys.stderr):
        yield PushView(record, lines)
        return
    view = LivePushView(record)
    try:
        with view.animated():
            yield view
    except KeyboardInterrupt:
        # Someone who has seen enough, and goes off to mend it, must still be able to read it.
        lines.print(view.findings.faults)
        raise
