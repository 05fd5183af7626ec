"""Drafting a review's topic from the target, the flags and the configuration."""

import os
from collections.abc import Sequence
from pathlib import Path

from git_debate.cli.change import Subject
from git_debate.config import Config, Named
from git_debate.core.errors import UsageError
from git_debate.core.topic import Preset, SeatSpec, Topic
from git_debate.seats.choose import fill_seats, parse_seat

_CRITERIA = "The change does what its goal says, and breaks nothing that worked before."


def from_flags(
    author: str | None,
    reviewers: Sequence[str] | None,
    rounds: int | None,
    timeout: float | None,
    constraints: Sequence[str] | None,
    quick: bool,
    classic: bool,
    no_revise: bool,
    no_format_retry: bool,
) -> Config:
    if quick and classic:
        raise UsageError("--quick and --classic exclude each other.", "Give one of them.")
    if author is None:
        author = os.environ.get("GIT_DEBATE_AUTHOR") or None
    reviewers = reviewers or list(filter(None, [os.environ.get("GIT_DEBATE_REVIEWER")]))
    return Config(
        author=None if author is None else Named(author, Path()),
        reviewer=[Named(name, Path()) for name in reviewers] or None,
        rounds=rounds,
        timeout=timeout,
        constraint=constraints or None,
        quick=quick or None,
        classic=classic or None,
        no_revise=no_revise or None,
        no_format_retry=no_format_retry or None,
    )


class Draft:
    def __init__(self, subject: Subject) -> None:
        self._subject, self._settings = subject, Config()

    def seat(self, name: str, folder: Path = Path()) -> SeatSpec:
        return parse_seat(name, folder, self._settings.seats)

    def topic(self, flags: Config, goal: str | None) -> Topic:
        subject, loaded = self._subject, self._subject.settings
        self._settings = settings = flags.over(loaded.config)
        reviewers = [self.seat(*named) for named in settings.reviewer or ()]
        if reviewers[1:]:
            raise UsageError("A review has one reviewer.", "Name only one, and run a second review for the other.")
        named_author = self.seat(*settings.author) if settings.author else None
        author, reviewer, how = fill_seats(named_author, next(iter(reviewers), None))
        return Topic(
            title=subject.title,
            goal=(goal or "").strip() or subject.goal,
            criteria=_CRITERIA,
            change=subject.change,
            author=author,
            reviewers=(reviewer,),
            constraints=tuple(settings.constraint or ()),
            rounds=settings.rounds or 4,
            preset=Preset.QUICK if settings.quick else Preset.CLASSIC if settings.classic else Preset.DEFAULT,
            revise=not settings.no_revise,
            format_retry=not settings.no_format_retry,
            timeout=settings.timeout or 600,
            analysers=tuple(settings.analysers.values()),
            notices=(*filter(None, [how]), *loaded.notices, *subject.notices),
            sealed=loaded.sealed,
        )
