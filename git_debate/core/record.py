"""Questions that are answered from a debate's events alone, without replaying them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from msgspec.structs import replace

from git_debate.core.events import Closed, Event, Failed, Moved, Opened, Started, Tallied
from git_debate.core.topic import ChangedFile, Role, Topic
from git_debate.core.values import Conversation, Outcome, Tally, Usage

E = TypeVar("E", bound=Event)
N = TypeVar("N", int, float)

INTERRUPTED = Outcome.incomplete("interrupted", "The run stopped before the debate was over.")
RUNNING = Outcome.incomplete("running", "The debate is still going on.")


@dataclass(frozen=True)
class Spending:
    calls: int
    usage: Usage
    seconds: float


@dataclass(frozen=True)
class Record:
    id: str
    events: Sequence[Event]
    running: bool = False

    def of(self, kind: type[E]) -> list[E]:
        return [event for event in self.events if isinstance(event, kind)]

    @property
    def opened(self) -> Opened:
        first = self.events[0]
        assert isinstance(first, Opened)
        return first

    @property
    def topic(self) -> Topic:
        return self.opened.topic

    @property
    def folder(self) -> str:
        return f".debate/{self.id}"

    @property
    def outcome(self) -> Outcome:
        """Only a last event can close a debate: anything after one has reopened it."""
        last = self.events[-1]
        if isinstance(last, Closed):
            return last.outcome
        return RUNNING if self.running else INTERRUPTED

    @property
    def tally(self) -> Tally:
        return next((event.tally for event in reversed(self.events) if isinstance(event, Tallied)), Tally())

    @property
    def rounds(self) -> int:
        return max((event.round for event in self.of(Started)), default=0)

    @property
    def files(self) -> list[ChangedFile]:
        """Each changed file, with the reason why it was not reviewed, if it was not."""
        looked, uncovered = self.tally.uncovered is not None, set(self.tally.uncovered or ())

        def reason(file: ChangedFile) -> str | None:
            if not looked:
                return "unreviewed"
            return "no-analyser" if file.path in uncovered else None

        return [replace(file, skipped=file.skipped or reason(file)) for file in self.topic.change.files]

    def conversation(self, role: Role) -> Conversation | None:
        """That of the role's latest move. After a failed or lost call it holds turns that the record does not."""
        started = [event.key for event in self.of(Started) if event.role is role][:-1]  # the last is the call at hand
        return next((move.conversation for move in self.of(Moved) if [move.key] == started[-1:]), None)

    def spending(self, role: Role | None = None) -> Spending:
        """A total is known only if every reply of a model reported its part. Failed calls add what they reported."""
        started = [event for event in self.of(Started) if role in (None, event.role)]
        roles = {event.key: event.role for event in started}
        ended = [event for event in self.events if isinstance(event, Moved | Failed) and event.key in roles]
        paid = [
            event.usage
            for event in ended
            if not self.topic.seat(roles[event.key]).is_checks and (isinstance(event, Moved) or event.usage != Usage())
        ]
        usage = Usage(
            _total(part.input_tokens for part in paid),
            _total(part.output_tokens for part in paid),
            _total(part.cost_usd for part in paid),
        )
        return Spending(len(started), usage, sum(event.seconds for event in ended))


def _total(figures: Iterable[N | None]) -> N | None:
    parts = list(figures)
    known = [part for part in parts if part is not None]
    return round(sum(known), 6) if known and len(known) == len(parts) else None
