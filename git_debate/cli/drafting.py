"""The topic of each format other than review."""

import random

from msgspec.structs import replace

from git_debate.cli.casting import Casting, at_most, filled, tiered
from git_debate.cli.sitting import Sitting
from git_debate.cli.terminal.prompts import Referee
from git_debate.config import Named
from git_debate.core.errors import UsageError
from git_debate.core.limits import MAX_AGENTS, MAX_REVIEWERS
from git_debate.core.text import one_line
from git_debate.core.topic import (
    DiscussTerms,
    Member,
    Mode,
    PanelTerms,
    PlanTerms,
    Proofs,
    Role,
    SeatSpec,
    Topic,
    TournamentTerms,
)
from git_debate.reports.templates import shipped
from git_debate.seats.choose import options_of

_FAMILIES = ("claude", "codex", "gemini", "grok")


def discuss(sitting: Sitting, continues: bool) -> Topic:
    casting = Casting(sitting)
    if (sitting.flags.reviewer or ())[1:]:
        raise UsageError("A discussion has one reviewer.", "Name one, or use `git debate panel`.")
    author = casting.seat(sitting.settings.author)
    pool = casting.pool(author)
    if casting.chosen and not author:
        author, pool = pool[0], pool[1:] or pool
    seats = [_continuing(seat, continues) for seat in (author or pool[0], pool[0])]
    casting.say_who(seats)
    rounds = sitting.settings.rounds or 5
    return sitting.topic(seats[0], casting.notices, reviewers=(seats[1],), rounds=rounds, terms=DiscussTerms())


def _continuing(seat: SeatSpec, wanted: bool) -> SeatSpec:
    return replace(seat, continues=wanted and seat.continues is not False and "continues" in options_of(seat.kind))


def panel(sitting: Sitting, rounds: int | None, interview: bool) -> Topic:
    from git_debate.formats.panel.perspectives import cast

    casting, settings = Casting(sitting), sitting.settings
    moderator = casting.seat(settings.moderator or settings.author)
    voices = _voices(casting, moderator)
    seats = [seat for seat, _ in voices]
    moderator = moderator or min(seats, key=lambda seat: (seat.kind != "claude", seat.is_me))
    casting.say_who([moderator, *seats])
    terms = PanelTerms(rounds is not None, interview and not settings.yes and Referee().present)
    return sitting.topic(
        moderator, casting.notices, lead=Role.MODERATOR, cast=cast(voices, moderator), rounds=rounds or 8, terms=terms
    )


def _voices(casting: Casting, moderator: SeatSpec | None) -> list[tuple[SeatSpec, str | None]]:
    named = [_voice(casting, one) for one in casting.settings.with_ or ()]
    at_most(named, MAX_REVIEWERS, "voices")
    wanted = named or [(seat, None) for seat in casting.pool(moderator)]
    there = [voice for voice in wanted if casting.installed(voice[0])]
    if len(there) < min(len(named), 2) or not there:
        raise UsageError(f"A panel needs two voices. {' '.join(casting.notices)}", "Or name others with --with.")
    for family in _FAMILIES if casting.chosen else ():
        casting.installed(SeatSpec(family, family))
    if named[1:]:
        return there
    return [*there[:4], *((seat, None) for seat in filled([seat for seat, _ in there], 3)[len(there) :])]


def _voice(casting: Casting, named: Named) -> tuple[SeatSpec, str | None]:
    from git_debate.formats.panel.perspectives import PERSPECTIVES, perspective_named

    name, equals, role = named.name.rpartition("=")
    slant = perspective_named(role) if equals else None
    if equals and not slant and not name.startswith("cmd:"):
        raise UsageError(f"A panel has no role '{one_line(role, 40)}'.", f"Use {', '.join(PERSPECTIVES)}.")
    (seat,) = casting.seats([Named(name, named.folder) if slant else named])
    return seat, slant


def _debaters(sitting: Sitting, casting: Casting, author: SeatSpec | None) -> list[SeatSpec]:
    return casting.seats(sitting.settings.with_) or casting.pool(author)


def plan(sitting: Sitting, rounds: int | None, terms: PlanTerms) -> Topic:
    casting, settings = Casting(sitting), sitting.settings
    author = casting.seat(settings.author)
    seats = _debaters(sitting, casting, author)
    seats = filled(seats, 2 if casting.chosen else max(len(seats), 2))
    at_most(seats, MAX_REVIEWERS, "debaters")
    author = author or min(seats, key=lambda seat: seat.is_me)
    casting.say_who([author, *seats])
    test = None if terms.dry_run else (settings.test or "").strip() or None
    proofs = Proofs.UNSANDBOXED if settings.proofs is Proofs.UNSANDBOXED else Proofs.SANDBOX
    if test and proofs is Proofs.SANDBOX and not sitting.given["estimate"]:
        _require_sandbox()
    return sitting.topic(
        author, casting.notices, rounds=rounds or 2, terms=terms, test=test, proofs=proofs, setup=settings.setup,
        expose=tuple(settings.expose or ()),
        cast=tuple(Member(Role.DEBATER, seat, f"debater{number}") for number, seat in enumerate(seats, 1)),
    )  # fmt: skip


def _require_sandbox() -> None:
    """Said before any call is paid for."""
    from git_debate.sandbox import sandbox_problem

    if problem := sandbox_problem():
        raise UsageError(f"The test command cannot be run. {problem[0]}", " ".join(problem[1:]))


def tournament_terms(
    sitting: Sitting,
    agents: int | None,
    seed: int | None,
    rubric: str | None,
    baseline: str | None,
    disliked: str | None,
) -> TournamentTerms:
    from git_debate.formats.tournament.state import SIZES

    if disliked is not None and baseline is None:
        raise UsageError("--disliked says what is wrong with a baseline, and there is none.", "Add --baseline FILE.")
    mode = Mode(sitting.settings.mode or Mode.STD)
    return TournamentTerms(
        mode,
        agents or SIZES[mode].agents,
        random.randrange(10**6) if seed is None else seed,
        (shipped("templates") / "rubric.md").read_text() if rubric is None else sitting.read(rubric, "--rubric"),
        None if baseline is None else sitting.read(baseline, "--baseline"),
        sitting.masked(disliked or ""),
    )


def tournament(sitting: Sitting, rounds: int | None, terms: TournamentTerms) -> Topic:
    from git_debate.formats.tournament.state import SIZES

    casting, settings = Casting(sitting), sitting.settings
    author, judge = casting.seat(settings.author), casting.seat(settings.judge)
    seats = _debaters(sitting, casting, author)
    at_most(seats, MAX_AGENTS, "seats")
    casting.say_who(seats)
    early, late = terms.mode is Mode.MAX, terms.mode is not Mode.ECO
    cast = [
        *(Member(Role.DEBATER, tiered(seat, early)) for seat in seats),
        *(Member(Role.FINALIST, tiered(seat, late)) for seat in seats),
        *(Member(Role.JUDGE, tiered(seat, late)) for seat in ([judge] if judge else seats)),
        *(Member(Role.ATTACKER, tiered(seat, late)) for seat in seats),
    ]
    return sitting.topic(
        tiered(author or seats[0], late), casting.notices, lead=Role.SYNTHESIST, cast=tuple(cast),
        rounds=rounds or SIZES[terms.mode].council, terms=terms,
    )  # fmt: skip
