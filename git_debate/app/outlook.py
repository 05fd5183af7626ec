"""What a push of a branch would meet, as far as can be told with no call and without asking the remote."""

from collections.abc import Iterator
from enum import StrEnum
from itertools import islice
from pathlib import Path, PurePosixPath

from msgspec import Struct
from msgspec.structs import replace

from git_debate import config
from git_debate.app.evidence import Blockers, Earlier
from git_debate.app.review import Review
from git_debate.app.target import ResolvedTarget, resolve_span
from git_debate.app.topic import TopicBuilder, read_flags
from git_debate.config import Config, Named
from git_debate.config.guidance import RULE_FILES
from git_debate.core import policy
from git_debate.core.dismissals import undismissed
from git_debate.core.faults import Standing
from git_debate.core.policy import Plan, Step
from git_debate.core.record import Record
from git_debate.core.text import count
from git_debate.core.topic import Change, Topic
from git_debate.core.values import Claim
from git_debate.history import History
from git_debate.project import bans_of
from git_debate.repo.bases import foundations
from git_debate.repo.destination import Outgoing
from git_debate.repo.expected import expected_push, push_remote
from git_debate.repo.git import Repository
from git_debate.repo.hooks import Hooks
from git_debate.repo.targets import Span, unmerged_work
from git_debate.seats.choose import likely_seats

_RECENT_DEBATES = 20


class Push(StrEnum):
    NOTHING = "nothing"  # the remote has it all
    BLOCKED = "blocked"
    UNDECIDED = "undecided"  # a review has ended without a pass, and with no blocker to show for it
    UNREAD = "unread"
    UNTESTED = "untested"  # all is read, but scripts have yet to be run on this very code
    CLEAR = "clear"


class Outlook(Struct, frozen=True):
    push: Push
    change: Change  # all that the branch adds to the default one
    new: Change  # the part of it that a push would have read
    remote: str | None
    first_push_reads_more: bool  # there is no remote yet, and a new one would lack the default branch too
    gated: bool  # whether a push from this work tree goes through the hook
    blockers: tuple[Standing, ...]  # also those that the remote has already
    secrets: tuple[Claim, ...]
    unread: tuple[str, ...]
    debate: Record | None  # the one that a push would repeat, or go on with
    rests_on: tuple[Path, ...]  # the files of settings and rules by which it would come out otherwise

    @property
    def blocker_count(self) -> int:
        return len(self.blockers) + len(self.secrets)

    @property
    def in_short(self) -> str:
        if self.push is Push.NOTHING:
            return ""
        if self.blocker_count:
            return count(self.blocker_count, "blocker")
        if self.push is Push.CLEAR:
            return "" if self.first_push_reads_more else "reviewed"
        return "needs you" if self.push is Push.UNDECIDED else "not reviewed"


def outlook(repo: Repository, branch: str | None, run_proofs: bool) -> Outlook:
    """A `branch` of None is a detached HEAD."""
    span = unmerged_work(repo, branch)
    remote = push_remote(repo, branch)
    outgoing = _outgoing(repo, remote, span)
    gated = Hooks(repo).find_gate() is not None
    whole = resolve_span(repo, span)
    is_all_new = outgoing is not None and (outgoing.base, outgoing.had) == (span.base, (span.base,))
    if is_all_new:
        target = whole
    elif outgoing:
        target = resolve_span(repo, replace(span, base=outgoing.base), outgoing.had)
    else:
        target = resolve_span(repo, replace(span, base=span.head))

    builder = _as_for_a_push(repo, target, gated)
    topic = builder.review(seated=False)
    review = Review(repo, builder, topic, stop_early=True)
    plan = review.plan(run_proofs)
    # Where no hook and no setting chooses the seats, the user does, anew for each review.
    any_seats = not builder.settings.reviewer and not gated
    unread = _unread(repo, topic, plan, any_seats)

    blockers = {blocker.fault.key: blocker for blocker in review.evidence.blockers}
    secrets = review.evidence.live_secrets
    if not is_all_new:
        proving = _as_for_a_push(repo, whole, gated).review(seated=False) if run_proofs else None
        standing = Blockers(repo, whole.change, (), proving).standing(History(repo).entries(), whole.stored_dismissals)
        blockers = {blocker.fault.key: blocker for blocker in standing} | blockers
        secrets += undismissed(whole.secrets, whole.dismissals)

    return Outlook(
        push=_push(review, plan, unread, any_seats) if outgoing else Push.NOTHING,
        change=whole.change,
        new=topic.change,
        remote=remote,
        first_push_reads_more=remote is None and span.base != repo.empty_tree,
        gated=gated,
        blockers=tuple(blockers.values()),
        secrets=tuple({(claim.path, claim.line, claim.title): claim for claim in secrets}.values()),
        unread=unread,
        debate=plan.record,
        rests_on=(*files_of_settings(repo), *_files_of_guidance(repo, topic, builder.settings)),
    )


def is_plainly_unread(repo: Repository, branch: str) -> bool:
    """Whether there is something to push in a clone that has never had a review. No diff is needed to tell that."""
    if History(repo).entries():
        return False
    return _outgoing(repo, push_remote(repo, branch), unmerged_work(repo, branch)) is not None


def files_of_settings(repo: Repository) -> list[Path]:
    gate = Hooks(repo).folder / "pre-push"
    of_the_clone = [repo.common_dir / "config", repo.state_dir / "trusted", repo.state_dir / "accepted-bans"]
    return [config.user_file(), repo.top / config.PROJECT_FILE, gate, *of_the_clone]


def _files_of_guidance(repo: Repository, topic: Topic, settings: Config) -> Iterator[Path]:
    folders = {folder for file in topic.change.files for folder in PurePosixPath(file.path).parents}
    yield from (repo.top / folder / name for folder in folders for name in RULE_FILES)
    yield from (ban.source for bans in bans_of(repo, topic).values() for ban in bans.bans)
    if settings.templates:
        templates = repo.top / settings.templates
        yield from (templates, *(templates / name for name in topic.templates))


def _outgoing(repo: Repository, remote: str | None, span: Span) -> Outgoing | None:
    """Without a remote, what the branch adds to the default one stands in for it."""
    if remote is None:
        return None if span.base == span.head else Outgoing(span.head, span.branch, span.base, (span.base,))
    outgoing = expected_push(repo, remote, span.branch, span.head)
    if outgoing and outgoing.base == span.head:
        had = [commit for commit in outgoing.had if commit != repo.empty_tree]
        is_only_behind = foundations(repo, span.head, had) == [span.head]
        return None if is_only_behind else outgoing
    return outgoing


def _as_for_a_push(repo: Repository, target: ResolvedTarget, gated: bool) -> TopicBuilder:
    builder = TopicBuilder(repo, target, read_flags({}).over(Config(quick=True, commit=False, no_cache=False)))
    settings = builder.settings
    if gated and not settings.reviewer:
        history = History(repo)
        records = filter(None, (history.record(entry.id) for entry in reversed(history.entries())))
        if seats := likely_seats(record.topic for record in islice(records, _RECENT_DEBATES)):
            author, reviewer = (Named(name, Path()) for name in seats)
            builder.settings = replace(settings, author=settings.author or author, reviewer=[reviewer])
    return builder


def _unread(repo: Repository, topic: Topic, plan: Plan, any_seats: bool) -> tuple[str, ...]:
    earlier = Earlier(repo, topic, History(repo).entries(), any_seats)
    if plan.step is Step.REPEAT and plan.record and plan.record.tally.uncovered is not None:
        return tuple(sorted(plan.record.tally.uncovered))
    progress = earlier.progress()
    readers = filter(None, map(earlier.record, progress.debates))
    uncovered = [path for record in readers for path in record.tally.uncovered or ()]
    return tuple(sorted({*progress.unread, *uncovered}))


def _push(review: Review, plan: Plan, unread: tuple[str, ...], any_seats: bool) -> Push:
    if review.evidence.blocked:
        return Push.BLOCKED
    if plan.step is Step.REPEAT and plan.record:
        return Push.CLEAR if policy.may_go(plan.record.outcome, None, tolerated=()) else Push.UNDECIDED
    if policy.is_clear(plan, review.evidence) or (any_seats and not unread):
        return Push.CLEAR
    return Push.UNREAD if unread or plan.step in (Step.DEBATE, Step.RESUME) else Push.UNTESTED
