"""Drafting a review's topic from the change, the flags and the configuration."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from git_debate.cli.change import Subject
from git_debate.config import Config, Named
from git_debate.config.guidance import Guidance, own_templates
from git_debate.core.diffs import plan, size, weight
from git_debate.core.errors import UsageError
from git_debate.core.limits import MAX_REVIEWERS, MIN_PART_BYTES, PART_BYTES
from git_debate.core.record import Record
from git_debate.core.text import count
from git_debate.core.topic import Budget, Preset, Proofs, SeatSpec, Source, Topic
from git_debate.core.values import Given
from git_debate.history import History
from git_debate.repo.diffs import under_debate
from git_debate.repo.git import Repository
from git_debate.reports.templates import brief_templates, check_templates
from git_debate.seats.base import Backend, Seat
from git_debate.seats.choose import fill_seats, options_of, parse_seat
from git_debate.secrets import masked

_CRITERIA = "The change does what its goal says, and breaks nothing that worked before."
# The rest of the context is for the instructions, the files that the seat reads and its reply.
_DIFF_BYTES_PER_TOKEN = 1.2
_BRIEF_BYTES_PER_TOKEN = 1.8
_INSTRUCTION_BYTES = 4000


def named_seats(author: str | None, reviewers: Sequence[str] | None) -> Config:
    """From the flags, or else from the environment."""
    if author is None:
        author = os.environ.get("GIT_DEBATE_AUTHOR") or None
    reviewers = reviewers or list(filter(None, [os.environ.get("GIT_DEBATE_REVIEWER")]))
    return Config(
        author=None if author is None else Named(author, Path()),
        reviewer=[Named(name, Path()) for name in reviewers] or None,
    )


class Draft:
    def __init__(self, repo: Repository, subject: Subject, flags: Config) -> None:
        self._repo, self._subject, self.memory = repo, subject, History(repo)
        self.settings = flags.over(subject.settings.config)
        self.given = Given(subject.secrets, subject.dismissals)

    def seat(self, name: str, folder: Path = Path()) -> SeatSpec:
        return self._searching(parse_seat(name, folder, self.settings.seats))

    def topic(self) -> Topic:
        subject, settings = self._subject, self.settings
        author, reviewers, how = self._seats()
        guidance, applies = Guidance(self._repo, subject.change), subject.change.source is not Source.TEXT
        rules, templates = guidance.rules(settings.rules), self.templates(guidance)
        return Topic(
            title=masked(subject.title),
            goal=masked((settings.goal or "").strip() or subject.goal),
            goal_given=bool((settings.goal or "").strip()),
            criteria=_CRITERIA,
            change=subject.change,
            author=author,
            reviewers=reviewers,
            constraints=tuple(map(masked, settings.constraint or ())),
            rounds=settings.rounds or 4,
            preset=Preset.QUICK if settings.quick else Preset.CLASSIC if settings.classic else Preset.DEFAULT,
            revise=applies and not settings.no_revise,
            format_retry=not settings.no_format_retry,
            timeout=settings.timeout or 600,
            budget=Budget(settings.max_calls, settings.max_tokens, settings.max_cost),
            jobs=settings.jobs or 4,
            proofs=(settings.proofs or Proofs.SANDBOX) if applies else Proofs.OFF,
            proof_timeout=settings.proof_timeout or 120,
            test=(settings.test or "").strip() or None,
            setup=settings.setup,
            expose=tuple(settings.expose or ()),
            commit=bool(settings.commit),
            analysers=tuple(settings.analysers.values()),
            rules=tuple(replace(rule, text=masked(rule.text)) for rule in rules),
            templates=templates,
            notices=(*how, *subject.settings.notices, *guidance.notices, *subject.notices),
            sealed=subject.settings.sealed,
        )

    def remembered(self, topic: Topic) -> Record | None:
        return None if self.settings.no_cache else self.memory.judged(topic, self.given)

    def complete(self, topic: Topic, seats: Mapping[SeatSpec, Seat]) -> tuple[Topic, Given]:
        """Add what an earlier debate of these seats has read, and the parts. Only the seats given are asked a size."""
        earlier = None if self.settings.no_cache else self.memory.earlier(topic, self.given.dismissals)
        if earlier:
            left = count(len(earlier.objections), "open objection")
            notice = (
                f"{earlier.id} has judged the change up to {earlier.commit[:12]}, so only what came after it and "
                f"{left} are debated (--no-cache debates it all)."
                if earlier.commit
                else f"The whole change is debated, with {left} from {earlier.id} (--no-cache starts without)."
            )
            topic = replace(topic, since=earlier.commit, notices=(*topic.notices, notice))
        diffs = under_debate(self._repo, topic, topic.change.head)
        limits = {seat: self._part_size(seat, topic, seats.get(seat)) for seat in topic.seats if not seat.is_checks}
        plans = {
            limit: plan({d.file.path: weight(d.text, limit) for d in diffs}, limit) for limit in {*limits.values()}
        }
        parts = tuple(plans[limits[seat]] if seat in limits else () for seat in topic.reviewers)
        topic = replace(topic, part_size=limits.get(topic.author, PART_BYTES), parts=parts if any(parts) else ())
        changed = {file.path for file in topic.change.files}
        dismissals = tuple(sorted(self.given.dismissals, key=lambda dismissal: dismissal.path not in changed))
        return topic, Given(self.given.findings, dismissals, earlier.objections if earlier else ())

    def _seats(self) -> tuple[SeatSpec, tuple[SeatSpec, ...], list[str]]:
        reviewers = [self.seat(*named) for named in self.settings.reviewer or ()]
        if len(reviewers) > MAX_REVIEWERS:
            raise UsageError(f"A review has at most {MAX_REVIEWERS} reviewers.", "Name fewer.")
        # Where only reviewers are named, a model among them makes the better author.
        first = next((seat for seat in reviewers if not seat.is_checks), next(iter(reviewers), None))
        author, reviewer, how = fill_seats(self.seat(*self.settings.author) if self.settings.author else None, first)
        seats = [self._searching(seat) for seat in (author, *(reviewers or [reviewer]))]
        deaf = [seat.name for seat in dict.fromkeys(seats) if self.settings.search and not seat.search]
        notices = [how, f"--search does nothing for {', '.join(deaf)}." if deaf else None]
        return seats[0], tuple(seats[1:]), list(filter(None, notices))

    def _searching(self, seat: SeatSpec) -> SeatSpec:
        return replace(seat, search=True) if self.settings.search and "search" in options_of(seat.kind) else seat

    def _part_size(self, spec: SeatSpec, topic: Topic, seat: Seat | None) -> int:
        if self.settings.part_size:
            return self.settings.part_size
        context = spec.context or (seat.context_tokens() if isinstance(seat, Backend) else None)
        if not context:
            return PART_BYTES
        beside = [
            topic.goal,
            *(rule.text for rule in topic.rules),
            *(f"- {file.path}\n" for file in topic.change.files),
        ]
        room = int(context * _BRIEF_BYTES_PER_TOKEN) - _INSTRUCTION_BYTES - sum(map(size, beside))
        return max(min(int(context * _DIFF_BYTES_PER_TOKEN), room, PART_BYTES), MIN_PART_BYTES)

    def templates(self, guidance: Guidance) -> dict[str, str]:
        if not (folder := self.settings.templates):
            return {}
        names = brief_templates()
        found = own_templates(Path(folder), names) if os.path.isabs(folder) else guidance.templates(folder, names)
        if not found and not guidance.notices:
            raise UsageError(f"{folder} holds no template.", f"They are named {', '.join(names)}.")
        check_templates(found)
        return found
