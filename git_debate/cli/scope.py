"""Drafting a review's topic from the target, the flags and the configuration."""

import os
from collections.abc import Sequence
from pathlib import Path

from git_debate import config
from git_debate.config import Config, Named
from git_debate.core.errors import UsageError
from git_debate.core.text import one_line, shown_path
from git_debate.core.topic import Change, Preset, SeatSpec, Topic
from git_debate.repo import targets
from git_debate.repo.diffs import read_diff, touches_debate_folder
from git_debate.repo.git import Repository
from git_debate.repo.revisions import tree_of
from git_debate.seats.choose import fill_seats, parse_seat

_CRITERIA = "The change does what its goal says, and breaks nothing that worked before."
_MOST_GOAL = 6000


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
    def __init__(self, repo: Repository, target: str | None, base: str | None) -> None:
        self._repo, self._settings = repo, Config()
        self._span = span = targets.resolve(repo, target, base)
        commits, self._messages = targets.messages(repo, span)
        files = tuple(diff.file for diff in read_diff(repo, span.base, span.head))
        self.change = Change(span.target, span.base, span.head, tree_of(repo, span.head), files, commits)
        self._notices = []
        if touches_debate_folder(repo, span.base, span.head):
            self._notices.append("The change also touches .debate/, which is never reviewed.")

    def why_empty(self) -> str | None:
        files = self.change.files
        if any(not file.skipped for file in files):
            return None
        if files:
            listed = ", ".join(f"{shown_path(file.path)} ({file.skipped})" for file in files[:10])
            return f"the change holds only skipped files: {listed}{', ...' if files[10:] else '.'}"
        if self._notices:
            return "the change touches only .debate/, which is never reviewed."
        return self._span.why_empty or f"{self.change.target} changes no file."

    def seat(self, name: str, folder: Path = Path()) -> SeatSpec:
        return parse_seat(name, folder, self._settings.seats)

    def topic(self, flags: Config, goal: str | None) -> Topic:
        loaded = config.load(self._repo, self.change)
        self._settings = settings = flags.over(loaded.config)
        reviewers = [self.seat(*named) for named in settings.reviewer or ()]
        if reviewers[1:]:
            raise UsageError("A review has one reviewer.", "Name only one, and run a second review for the other.")
        named_author = self.seat(*settings.author) if settings.author else None
        author, reviewer, how = fill_seats(named_author, next(iter(reviewers), None))
        return Topic(
            title=self._title(),
            goal=(goal or "").strip() or self._goal(),
            criteria=_CRITERIA,
            change=self.change,
            author=author,
            reviewers=(reviewer,),
            constraints=tuple(settings.constraint or ()),
            rounds=settings.rounds or 4,
            preset=Preset.QUICK if settings.quick else Preset.CLASSIC if settings.classic else Preset.DEFAULT,
            revise=not settings.no_revise,
            format_retry=not settings.no_format_retry,
            timeout=settings.timeout or 600,
            analysers=tuple(settings.analysers.values()),
            notices=(*filter(None, [how]), *loaded.notices, *self._notices),
            sealed=loaded.sealed,
        )

    def _title(self) -> str:
        if self._span.branch and self.change.commits > 1:
            return one_line(self._span.branch, 100)
        subject = self._messages[-1].partition("\n")[0] if self._messages else ""
        return one_line(subject or self.change.target, 100)

    def _goal(self) -> str:
        """Whole messages while they fit, else their subjects."""
        goal = "\n\n".join(self._messages)
        if len(goal) > _MOST_GOAL:
            goal = "\n".join(one_line(message.partition("\n")[0], 120) for message in self._messages)
        if left_out := self.change.commits - len(self._messages):
            goal = f"({left_out} earlier commits are left out.)\n\n{goal}"
        return goal.strip() or "The commits do not say."
