"""The application's frontend on a terminal or a pipe. What only a running debate needs is imported late."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from git_debate.cli.terminal.output import is_terminal, tell
from git_debate.core.record import Record
from git_debate.core.text import count
from git_debate.core.topic import SeatSpec, Topic

if TYPE_CHECKING:
    from git_debate.cli.terminal.push_view import FoundLines
    from git_debate.cli.terminal.screen import Screen
    from git_debate.runner import Referee, Watcher
    from git_debate.turns.manual import ManualSeat


class Terminal:
    @property
    def present(self) -> bool:
        return is_terminal(sys.stdin) and is_terminal(sys.stderr)

    def tell(self, *lines: str) -> None:
        tell(*lines)

    def show_scope(self, topic: Topic, ask: bool = False) -> None:
        from git_debate.cli.terminal.prompts import go_ahead
        from git_debate.cli.terminal.rows import print_rows
        from git_debate.cli.terminal.scope import scope_rows

        print_rows(scope_rows(topic))
        if ask and self.present:
            go_ahead()

    def show_destinations(self, topic: Topic, moved: bool, ask: bool) -> None:
        from git_debate.cli.terminal.prompts import go_ahead
        from git_debate.cli.terminal.rows import print_rows
        from git_debate.cli.terminal.scope import going_on_rows

        print_rows(going_on_rows(topic, moved))
        if ask and self.present:
            go_ahead()

    def confirm(self, topic: Topic, seat: Callable[[str], SeatSpec], complete: Callable[[Topic], Topic]) -> Topic:
        from git_debate.cli.terminal.prompts import confirm

        return confirm(topic, seat, complete)

    @contextmanager
    def watching(self, record: Record, manual_seat: "Callable[[], ManualSeat]") -> "Iterator[tuple[Referee, Watcher]]":
        from git_debate.cli.terminal.progress import open_view
        from git_debate.cli.terminal.prompts import TerminalReferee

        with open_view(record) as view:
            yield TerminalReferee(view, manual_seat, self.present), view

    def show_result(self, record: Record) -> None:
        from git_debate.cli.terminal.summary import print_summary

        print_summary(record)


class PushTerminal(Terminal):
    """The pre-push hook's. It asks nothing and quotes no reply, and all that it prints shares one screen."""

    def __init__(self) -> None:
        self.told: list[str] = []  # kept for the result, which needs it only if there is no verdict
        self._named: set[str] = set()

    @cached_property
    def screen(self) -> "Screen":
        from git_debate.cli.terminal.screen import Screen

        return Screen()

    @cached_property
    def _found_lines(self) -> "FoundLines":
        from git_debate.cli.terminal.push_view import FoundLines

        return FoundLines(self.screen)

    @property
    def present(self) -> bool:
        return False

    def tell(self, *lines: str) -> None:
        self.told += filter(None, lines)

    def show_scope(self, topic: Topic, ask: bool = False) -> None:
        self._name_destinations(topic, moved=False)

    def show_destinations(self, topic: Topic, moved: bool, ask: bool) -> None:
        self._name_destinations(topic, moved)

    @contextmanager
    def watching(self, record: Record, manual_seat: "Callable[[], ManualSeat]") -> "Iterator[tuple[Referee, Watcher]]":
        from git_debate.cli.terminal.prompts import TerminalReferee
        from git_debate.cli.terminal.push_view import open_push_view

        if not record.opened.given.settled:
            self._name_destinations(record.topic, moved=False)
        with open_push_view(record, self._found_lines) as view:
            yield TerminalReferee(view, manual_seat, present=False), view

    def _name_destinations(self, topic: Topic, moved: bool) -> None:
        """Each only once, however many refs the push has."""
        from git_debate.cli.terminal.push_view import print_progress
        from git_debate.cli.terminal.scope import MOVED, destinations_of

        places, warnings = destinations_of(topic)
        new_places = [place for place in places if place not in self._named]
        new_warnings = [warning for warning in (*[MOVED] * moved, *warnings) if warning not in self._named]
        self._named.update(new_places, new_warnings)
        if new_places:
            files = count(len(topic.change.files), "file")
            print_progress(self.screen, f"Sending {files} to {'; '.join(new_places)}", most=3)
        for warning in new_warnings:
            print_progress(self.screen, warning, most=3)
