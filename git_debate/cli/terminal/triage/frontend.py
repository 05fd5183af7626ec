"""How a debate is shown when triage has it go on."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from git_debate.cli.terminal.frontend import Terminal
from git_debate.cli.terminal.progress import open_view
from git_debate.cli.terminal.prompts import TerminalReferee
from git_debate.core.events import Event, Ruled, Started, Tallied
from git_debate.core.record import Record
from git_debate.core.replay import Wanted
from git_debate.core.running import Running
from git_debate.core.topic import Topic
from git_debate.runner import Referee, Watcher
from git_debate.turns.manual import ManualSeat


class TriageFrontend(Terminal):
    """A debate's questions become items, so nobody is asked them as it runs."""

    @property
    def present(self) -> bool:
        return False

    def show_destinations(self, topic: Topic, moved: bool, ask: bool) -> None:
        """Code goes to a new place only if the user agrees."""
        Terminal().show_destinations(topic, moved, ask)

    @contextmanager
    def watching(self, record: Record, manual_seat: Callable[[], ManualSeat]) -> Iterator[tuple[Referee, Watcher]]:
        with open_view(record) as view:
            yield TerminalReferee(view, manual_seat, present=True, answers=False), _WithoutEcho(view)


class _WithoutEcho:
    """The user knows what they have just ruled, so only what follows from it is shown."""

    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher
        self._is_ruling = False

    def show(self, event: Event) -> None:
        if isinstance(event, Ruled | Started):
            self._is_ruling = isinstance(event, Ruled)
        if not (self._is_ruling and isinstance(event, Ruled | Tallied)):
            self._watcher.show(event)

    def pending(self, wanted: Sequence[Wanted]) -> None:
        self._watcher.pending(wanted)

    def running(self, scripts: Sequence[Running]) -> None:
        self._watcher.running(scripts)
