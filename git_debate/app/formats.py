"""The topic of each format other than review."""

import random

from msgspec.structs import replace

from git_debate.app.question import Question
from git_debate.app.seating import SeatAssigner, filled, require_at_most, tiered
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


def discuss(question: Question, continues: bool) -> Topic:
    assigner = SeatAssigner(question.builder, question.format)
    if (question.flags.reviewer or ())[1:]:
        raise UsageError("A discussion has one reviewer.", "Name one, or use `git debate panel`.")
    author = assigner.seat(question.settings.author)
    pool = assigner.pool(author)
    if assigner.chosen and not author:
        author = pool[0]
        pool = pool[1:] or pool
    seats = [_continuing(seat, continues) for seat in (author or pool[0], pool[0])]
    assigner.announce(seats)
    rounds = question.settings.rounds or 5
    return question.topic(seats[0], assigner.notices, reviewers=(seats[1],), rounds=rounds, terms=DiscussTerms())


def _continuing(seat: SeatSpec, wanted: bool) -> SeatSpec:
    return replace(seat, continues=wanted and seat.continues is not False and "continues" in options_of(seat.kind))


def panel(question: Question, rounds: int | None, interview: bool) -> Topic:
    from git_debate.formats.panel.perspectives import cast

    assigner = SeatAssigner(question.builder, question.format)
    settings = question.settings
    moderator = assigner.seat(settings.moderator or settings.author)
    voices = _voices(assigner, moderator)
    seats = [seat for seat, _ in voices]
    moderator = moderator or min(seats, key=lambda seat: (seat.kind != "claude", seat.is_me))
    assigner.announce([moderator, *seats])
    terms = PanelTerms(rounds is not None, interview and not settings.yes)
    return question.topic(
        moderator, assigner.notices, lead=Role.MODERATOR, cast=cast(voices, moderator), rounds=rounds or 8, terms=terms
    )


def _voices(assigner: SeatAssigner, moderator: SeatSpec | None) -> list[tuple[SeatSpec, str | None]]:
    named = [_voice(assigner, one) for one in assigner.settings.with_ or ()]
    require_at_most(named, MAX_REVIEWERS, "voices")
    wanted = named or [(seat, None) for seat in assigner.pool(moderator)]
    there = [voice for voice in wanted if assigner.installed(voice[0])]
    if len(there) < min(len(named), 2) or not there:
        raise UsageError(f"A panel needs two voices. {' '.join(assigner.notices)}", "Or name others with --with.")
    for family in _FAMILIES if assigner.chosen else ():
        assigner.installed(SeatSpec(family, family))
    if named[1:]:
        return there
    # With fewer than three seats at hand, some speak twice.
    repeats = filled([seat for seat, _ in there], 3)[len(there) :]
    return [*there[:4], *((seat, None) for seat in repeats)]


def _voice(assigner: SeatAssigner, named: Named) -> tuple[SeatSpec, str | None]:
    from git_debate.formats.panel.perspectives import PERSPECTIVES, perspective_named

    name, equals, role = named.name.rpartition("=")
    slant = perspective_named(role) if equals else None
    if equals and not slant and not name.startswith("cmd:"):
        raise UsageError(f"A panel has no role '{one_line(role, 40)}'.", f"Use {', '.join(PERSPECTIVES)}.")
    (seat,) = assigner.seats([Named(name, named.folder) if slant else named])
    return seat, slant


def _debaters(question: Question, assigner: SeatAssigner, author: SeatSpec | None) -> list[SeatSpec]:
    return assigner.seats(question.settings.with_) or assigner.pool(author)


def plan(question: Question, rounds: int | None, terms: PlanTerms, estimating: bool) -> Topic:
    assigner = SeatAssigner(question.builder, question.format)
    settings = question.settings
    author = assigner.seat(settings.author)
    seats = _debaters(question, assigner, author)
    seats = filled(seats, 2 if assigner.chosen else max(len(seats), 2))
    require_at_most(seats, MAX_REVIEWERS, "debaters")
    author = author or min(seats, key=lambda seat: seat.is_me)
    assigner.announce([author, *seats])
    test = None if terms.dry_run else (settings.test or "").strip() or None
    proofs = Proofs.SANDBOX if test and settings.proofs is Proofs.OFF else settings.proofs or Proofs.SANDBOX
    detects = not (test or terms.dry_run or settings.proofs is Proofs.OFF)
    if test and proofs is Proofs.SANDBOX and not estimating:
        _require_sandbox()
    seats = [_continuing(seat, True) for seat in seats]
    topic = question.topic(
        author,
        assigner.notices,
        max_runs=question.builder.max_runs(),  # also in an empty repository, since the tasks fill it
        subjects=question.builder.subjects(),
        rules=tuple(replace(rule, text=question.builder.masked(rule.text)) for rule in settings.rules),
        format_retry=not settings.no_format_retry,
        rounds=rounds or 2,
        terms=terms,
        test=test,
        test_budget=question.builder.test_budget if detects else None,
        proofs=proofs,
        cast=tuple(Member(Role.DEBATER, seat, f"debater{number}") for number, seat in enumerate(seats, 1)),
    )
    return replace(topic, part_size=min(question.builder.part_size(seat, topic, None) for seat in topic.seats))


def _require_sandbox() -> None:
    """Said before any call is paid for."""
    from git_debate.sandbox import sandbox_problem

    if problem := sandbox_problem():
        raise UsageError(f"The test command cannot be run. {problem[0]}", " ".join(problem[1:]))


def tournament_terms(
    question: Question,
    agents: int | None,
    seed: int | None,
    rubric: str | None,
    baseline: str | None,
    disliked: str | None,
) -> TournamentTerms:
    from git_debate.formats.tournament.state import SIZES

    if disliked is not None and baseline is None:
        raise UsageError("--disliked says what is wrong with a baseline, and there is none.", "Add --baseline FILE.")
    mode = Mode(question.settings.mode or Mode.STD)
    return TournamentTerms(
        mode,
        agents or SIZES[mode].agents,
        random.randrange(10**6) if seed is None else seed,
        (shipped("templates") / "rubric.md").read_text() if rubric is None else question.read(rubric, "--rubric"),
        None if baseline is None else question.read(baseline, "--baseline"),
        question.builder.masked(disliked or ""),
    )


def tournament(question: Question, rounds: int | None, terms: TournamentTerms) -> Topic:
    from git_debate.formats.tournament.state import SIZES

    assigner = SeatAssigner(question.builder, question.format)
    settings = question.settings
    author = assigner.seat(settings.author)
    judge = assigner.seat(settings.judge)
    seats = _debaters(question, assigner, author)
    require_at_most(seats, MAX_AGENTS, "seats")
    assigner.announce(seats)
    # Whether the early rounds, and the late ones, get each seat's strongest model.
    early = terms.mode is Mode.MAX
    late = terms.mode is not Mode.ECO
    cast = [
        *(Member(Role.DEBATER, tiered(seat, early)) for seat in seats),
        *(Member(Role.FINALIST, tiered(seat, late)) for seat in seats),
        *(Member(Role.JUDGE, tiered(seat, late)) for seat in ([judge] if judge else seats)),
        *(Member(Role.ATTACKER, tiered(seat, late)) for seat in seats),
    ]
    return question.topic(
        tiered(author or seats[0], late),
        assigner.notices,
        lead=Role.SYNTHESIST,
        cast=tuple(cast),
        rounds=rounds or SIZES[terms.mode].council,
        terms=terms,
    )
