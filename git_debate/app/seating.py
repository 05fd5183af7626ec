"""Who takes which role outside a review, and building the seats of any debate."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import cycle, islice

from msgspec.structs import replace

from git_debate import config
from git_debate.app.bans import require_none_banned
from git_debate.app.topic import TopicBuilder
from git_debate.config import Named
from git_debate.core.errors import UsageError
from git_debate.core.text import one_line
from git_debate.core.topic import Budget, SeatSpec, Topic
from git_debate.process import find_program
from git_debate.project import project_of
from git_debate.repo.git import Repository
from git_debate.seats.agents import AGENTS
from git_debate.seats.base import Seat
from git_debate.seats.choose import agents_at_hand, build_seat, has_price, none_ready, options_of, passed_over
from git_debate.secrets import find, masked
from git_debate.trust import require_sealed

# These programs have names for their tiers that outlive a model. The others are given an effort instead.
_TIERS = {"claude": ("haiku", "opus"), "gemini": ("flash", "pro")}


class SeatAssigner:
    """No vendor is sent anything just because the user named another."""

    def __init__(self, builder: TopicBuilder, format_: str) -> None:
        self._builder = builder
        self._format = format_
        self.settings = builder.settings
        self.notices: list[str] = []
        self.chosen = False  # whether the tool picked seats that nobody named
        self._passed_over = ""

    def seat(self, named: Named | None) -> SeatSpec | None:
        return self._builder.seat(*named) if named else None

    def seats(self, named: Sequence[Named] | None) -> list[SeatSpec]:
        return [self._builder.seat(*one) for one in named or ()]

    def pool(self, lead: SeatSpec | None) -> list[SeatSpec]:
        """For roles that nobody was named for: the seats that are set for reviews, or else the logged-in CLIs."""
        also = [lead] if lead and not lead.is_me else []
        if reviewers := self.seats(self.settings.reviewer):
            return list(dict.fromkeys([*reviewers, *also]))
        ready, unready = agents_at_hand(self._builder.project)
        others = [self._builder.seat(seat.name) for seat in ready if not lead or seat.kind != lead.kind]
        if others or also:
            self.chosen = True
            self._passed_over = passed_over(unready)
            return others + also
        flag = "--reviewer" if self._format == "discuss" else "--with"
        if unready:
            raise none_ready(unready, f"seats with {flag}")
        raise UsageError(
            f"{self._format} needs a model, and no agent CLI is installed.",
            f"Name seats with {flag}. `git debate doctor` lists the ways to seat a model.",
        )

    def announce(self, seats: Sequence[SeatSpec]) -> None:
        if self.chosen:
            names = ", ".join(dict.fromkeys(seat.name for seat in seats))
            self.notices.append(f"Seats that were not named go to: {names}.{self._passed_over}")

    def installed(self, seat: SeatSpec) -> bool:
        """One that is not is named in a notice, with how to install it."""
        needs_a_program = seat.kind == "cmd" or seat.kind in AGENTS
        program = seat.argv[0] if seat.kind == "cmd" else seat.kind
        if not needs_a_program or find_program(program):
            return True
        how = f" Install it with `npm install -g {AGENTS[seat.kind].package}`." if seat.kind in AGENTS else ""
        notice = f"{one_line(program, 80)} is not installed, so it has no voice.{how}"
        if notice not in self.notices:
            self.notices.append(notice)
        return False


class LazySeats(dict[SeatSpec, Seat]):
    """A debate that makes no call needs no seat, so they are built only once a call is in sight."""

    def __init__(self, make: Callable[[], dict[SeatSpec, Seat]]) -> None:
        super().__init__()
        self._make = make

    def build(self) -> None:
        self.update(self._make())

    def __missing__(self, spec: SeatSpec) -> Seat:
        self.build()
        return self[spec]


def filled(seats: Sequence[SeatSpec], number: int) -> list[SeatSpec]:
    """One model may hold several roles."""
    return list(islice(cycle(seats), number))


def require_at_most(seats: Sequence[object], limit: int, what: str) -> None:
    if len(seats) > limit:
        raise UsageError(f"There can be at most {limit} {what}.", "Name fewer.")


def tiered(seat: SeatSpec, strong: bool) -> SeatSpec:
    """Its cheaper or its strongest model. One that was named stays. Every turn starts afresh, as judges are blind."""
    seat = replace(seat, continues=False)
    configured = seat.strong_model if strong else seat.cheap_model
    if configured:
        return replace(seat, model=configured)
    if seat.model or seat.kind not in AGENTS:
        return seat
    if seat.kind in _TIERS:
        cheap, strongest = _TIERS[seat.kind]
        return replace(seat, model=strongest if strong else cheap)
    if seat.effort or "effort" not in options_of(seat.kind):
        return seat
    return replace(seat, effort="high" if strong else "low")


def build_seats(repo: Repository, topic: Topic, budget: Budget, resumed: bool = False) -> dict[SeatSpec, Seat]:
    """Refuses a seat that is missing, not trusted, or cannot be held to the budget."""
    require_sealed(repo, topic)
    refuse_checks(topic)
    require_no_secret(topic)
    require_none_banned(repo, topic)
    if budget.cost is not None:
        _require_prices(topic)
    configured = _configured_now(repo, topic) if resumed else {}
    project = project_of(repo, topic)
    specs = dict.fromkeys(topic.seats)
    return {spec: build_seat(_retuned(spec, configured), topic.analysers, project) for spec in specs}


def refuse_checks(topic: Topic) -> None:
    if topic.format != "review" and any(seat.is_checks for seat in topic.seats):
        raise UsageError(
            f"The seat 'checks' has no model, so it cannot take part in {topic.format}.",
            "Name another. `git debate doctor` lists the ways to seat a model.",
        )


def require_no_secret(topic: Topic) -> None:
    """A command is stored as it is, so that the debate can be resumed."""
    commands = (topic.test, topic.setup, *(" ".join(seat.argv) for seat in topic.seats))
    for command in filter(None, commands):
        if any(secret.issued for secret in find(command)):
            raise UsageError(
                f"The command `{one_line(masked(command), 80)}` holds a secret, which would be stored and sent.",
                "Have it read the secret from a file or, for a seat, from the environment.",
            )


def _require_prices(topic: Topic) -> None:
    for spec in topic.seats:
        if not has_price(spec):
            raise UsageError(
                f"The seat '{one_line(spec.name, 80)}' does not report its cost, so --max-cost could not be kept.",
                "Use --max-tokens or --max-calls, or give the seat input_price and output_price in a [seats] table.",
            )


def _configured_now(repo: Repository, topic: Topic) -> Mapping[str, SeatSpec]:
    with suppress(UsageError):
        change = topic.change
        return config.load(repo, change.base, change.head, change.pull).config.seats
    return {}


def _retuned(spec: SeatSpec, configured: Mapping[str, SeatSpec]) -> SeatSpec:
    """A failed call says to raise one of these and resume, so they are read anew. Who speaks, and where, is not."""
    now = configured.get(spec.name)
    if not now or (now.kind, now.model, now.base_url) != (spec.kind, spec.model, spec.base_url):
        return spec
    return replace(spec, context=now.context, max_output=now.max_output, tools=now.tools, effort=now.effort)
