"""Who takes which seat, outside a review. No vendor is sent anything just because the user named another."""

from collections.abc import Sequence
from itertools import cycle, islice

from msgspec.structs import replace

from git_debate.cli.sitting import Sitting
from git_debate.config import Named
from git_debate.core.errors import UsageError
from git_debate.core.text import one_line
from git_debate.core.topic import SeatSpec
from git_debate.process import find_program
from git_debate.seats.agents import AGENTS
from git_debate.seats.choose import agents_at_hand, none_ready, options_of

# These programs have names for their tiers that outlive a model. The others are given an effort instead.
_TIERS = {"claude": ("haiku", "opus"), "gemini": ("flash", "pro")}


class Casting:
    def __init__(self, sitting: Sitting) -> None:
        self._draft, self._name, self.settings = sitting.draft, sitting.name, sitting.settings
        self.notices: list[str] = []
        self.chosen = False  # whether the tool picked seats that nobody named

    def seat(self, named: Named | None) -> SeatSpec | None:
        return self._draft.seat(*named) if named else None

    def seats(self, named: Sequence[Named] | None) -> list[SeatSpec]:
        return [self._draft.seat(*one) for one in named or ()]

    def pool(self, lead: SeatSpec | None) -> list[SeatSpec]:
        """For roles that nobody was named for: the seats that are set for reviews, or else the logged-in CLIs."""
        also = [lead] if lead and not lead.is_me else []
        if reviewers := self.seats(self.settings.reviewer):
            return list(dict.fromkeys([*reviewers, *also]))
        ready, unready = agents_at_hand()
        found = [self._draft.seat(seat.name) for seat in ready if not lead or seat.kind != lead.kind] + also
        flag = "--reviewer" if self._name == "discuss" else "--with"
        if not found and unready:
            raise none_ready(unready, f"seats with {flag}")
        if not found:
            raise UsageError(
                f"{self._name} needs a model, and no agent CLI is installed.",
                f"Name seats with {flag}. `git debate doctor` lists the ways to seat a model.",
            )
        self.chosen = True
        return found

    def say_who(self, seats: Sequence[SeatSpec]) -> None:
        if self.chosen:
            names = ", ".join(dict.fromkeys(seat.name for seat in seats))
            self.notices.append(f"Seats that were not named go to: {names}.")

    def installed(self, seat: SeatSpec) -> bool:
        """One that is not is named in a notice, with how to install it."""
        program = seat.argv[0] if seat.kind == "cmd" else seat.kind
        if (seat.kind != "cmd" and seat.kind not in AGENTS) or find_program(program):
            return True
        how = f" Install it with `npm install -g {AGENTS[seat.kind].package}`." if seat.kind in AGENTS else ""
        if (notice := f"{one_line(program, 80)} is not installed, so it has no voice.{how}") not in self.notices:
            self.notices.append(notice)
        return False


def filled(seats: Sequence[SeatSpec], number: int) -> list[SeatSpec]:
    """One model may hold several roles."""
    return list(islice(cycle(seats), number))


def at_most(seats: Sequence[object], most: int, what: str) -> None:
    if len(seats) > most:
        raise UsageError(f"There can be at most {most} {what}.", "Name fewer.")


def tiered(seat: SeatSpec, strong: bool) -> SeatSpec:
    """Its cheaper or its strongest model. One that was named stays. Every turn starts afresh, as judges are blind."""
    seat = replace(seat, continues=False)
    if model := (seat.cheap_model, seat.strong_model)[strong]:
        return replace(seat, model=model)
    if seat.model or seat.kind not in AGENTS:
        return seat
    if seat.kind in _TIERS:
        return replace(seat, model=_TIERS[seat.kind][strong])
    return replace(seat, effort=seat.effort or ("low", "high")[strong]) if "effort" in options_of(seat.kind) else seat
