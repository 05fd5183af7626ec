"""What a push of a branch would meet, as far as can be told with no call and without asking the remote."""

from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path, PurePosixPath

from msgspec import Struct
from msgspec.structs import replace

from git_debate import config
from git_debate.app.bans import without_banned
from git_debate.app.evidence import Blockers, Earlier
from git_debate.app.outgoing import builder_for
from git_debate.app.review import Review
from git_debate.config import Config
from git_debate.config.guidance import RULE_FILES
from git_debate.core import policy
from git_debate.core.dismissals import undismissed
from git_debate.core.faults import Standing
from git_debate.core.policy import Evidence, Plan, Step
from git_debate.core.record import Record
from git_debate.core.text import count
from git_debate.core.topic import Change, Topic
from git_debate.core.values import Claim, Status
from git_debate.history import History
from git_debate.project import bans_of
from git_debate.repo.bases import foundations
from git_debate.repo.destination import Outgoing
from git_debate.repo.git import Repository
from git_debate.repo.hooks import Hooks
from git_debate.repo.targets import Span, unmerged_work
from git_debate.repo.unpushed import next_push, unpushed_work

_RECENT_DEBATES = 50


class Push(StrEnum):
    NOTHING = "nothing"  # the remote has it all
    BLOCKED = "blocked"
    UNDECIDED = "undecided"  # a review waits for the user, or has ended with neither a pass nor a blocker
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
    settings: Config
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
    remote, outgoing = _outgoing(repo, span)
    new = outgoing or Outgoing(span.head, branch, span.head, (span.head,))
    gated = Hooks(repo).find_gate() is not None

    builder = builder_for(repo, new, new.base)
    topic = _with_likely_seats(repo, builder.review(seated=False))
    review = Review(repo, builder, topic, stop_early=True)
    plan = review.plan(run_proofs)
    evidence = review.evidence
    push, unread = _push(plan, evidence), _unread(repo, topic, plan)
    if gated and push is Push.CLEAR and topic.any_model_may_read and not policy.rests_on_models(plan, evidence):
        # The hook takes the word of the checks seat only where that is named.
        push, unread = Push.UNREAD, tuple(file.path for file in topic.change.files if not file.skipped)

    change, blockers, secrets = replace(topic.change, target=span.target), evidence.blockers, evidence.live_secrets
    if (new.base, new.had) != (span.base, (span.base,)):
        change, blockers, secrets = _with_what_was_pushed(repo, span, evidence, run_proofs)

    return Outlook(
        push=push if outgoing else Push.NOTHING,
        change=change,
        new=topic.change,
        remote=remote,
        first_push_reads_more=remote is None and new.base != repo.empty_tree,
        gated=gated,
        blockers=blockers,
        secrets=tuple(secrets),
        unread=unread,
        debate=plan.record,
        settings=builder.settings,
        rests_on=(*files_of_settings(repo), *_files_of_guidance(repo, topic, builder.settings)),
    )


def _with_what_was_pushed(
    repo: Repository, span: Span, brought: Evidence, run_proofs: bool
) -> tuple[Change, tuple[Standing, ...], list[Claim]]:
    """A fault stands against the branch even if it has got past the gate, and no longer stops a push."""
    builder = builder_for(repo, Outgoing(span.head, span.branch, span.base, ()), span.base)
    target = builder.target
    proving = builder.review(seated=False) if run_proofs else None
    keys = [blocker.fault.key for blocker in brought.blockers]
    entries = History(repo).entries()
    others = Blockers(repo, target.change, (), proving).standing(entries, target.stored_dismissals, skip=keys)
    secrets = [*brought.live_secrets, *undismissed(target.secrets, target.dismissals)]
    distinct = {(claim.path, claim.line, claim.title): claim for claim in secrets}
    return replace(target.change, target=span.target), (*brought.blockers, *others), list(distinct.values())


def is_plainly_unread(repo: Repository, branch: str) -> bool:
    """Whether there is something to push in a clone that has never had a review. No diff is needed to tell that."""
    if History(repo).entries():
        return False
    _, outgoing = _outgoing(repo, unmerged_work(repo, branch))
    return outgoing is not None


def files_of_settings(repo: Repository) -> list[Path]:
    hooks = Hooks(repo).folder
    of_the_clone = [repo.common_dir / "config", repo.state_dir / "trusted", repo.state_dir / "accepted-bans"]
    return [config.user_file(), repo.top / config.PROJECT_FILE, hooks, hooks / "pre-push", *of_the_clone]


def _files_of_guidance(repo: Repository, topic: Topic, settings: Config) -> Iterator[Path]:
    folders = {folder for file in topic.change.files for folder in PurePosixPath(file.path).parents}
    yield from (repo.top / folder / name for folder in folders for name in RULE_FILES)
    yield from (ban.source for bans in bans_of(repo, topic).values() for ban in bans.bans)
    if settings.templates:
        templates = repo.top / settings.templates
        yield from (templates, *(templates / name for name in topic.templates))


def _outgoing(repo: Repository, span: Span) -> tuple[str | None, Outgoing | None]:
    """The remote, and what it lacks."""
    remote, outgoing = next_push(repo, span.branch, span.head)
    if remote is None:
        return None, _local_work(repo, span)
    if outgoing and outgoing.base == span.head:
        had = [commit for commit in outgoing.had if commit != repo.empty_tree]
        if foundations(repo, span.head, had) == [span.head]:  # the branch is only behind
            return remote, None
    return remote, outgoing


def _local_work(repo: Repository, span: Span) -> Outgoing | None:
    """With no remote, it is what background reviews read, or else what the branch adds to the default one."""
    if Hooks(repo).reviews_commits:
        return unpushed_work(repo, span.branch)
    return None if span.base == span.head else Outgoing(span.head, span.branch, span.base, (span.base,))


def _with_likely_seats(repo: Repository, topic: Topic) -> Topic:
    """Only an agent CLI can say whether it is ready. So those that were last chosen stand in, with their bans."""
    if not topic.any_model_may_read:
        return topic
    for old in (record.topic for record in recent_reviews(repo)):
        if old.any_model_may_read and old.has_a_model_reviewer:
            seated = replace(topic, author=old.author, reviewers=old.reviewers, default_reviewer=old.default_reviewer)
            return without_banned(repo, seated)
    return topic


def recent_reviews(repo: Repository) -> Iterator[Record]:
    """The latest first."""
    history = History(repo)
    entries = history.entries()[-_RECENT_DEBATES:]
    return filter(None, (history.record(entry.id) for entry in reversed(entries)))


def _unread(repo: Repository, topic: Topic, plan: Plan) -> tuple[str, ...]:
    if plan.step is Step.REPEAT and plan.record and plan.record.tally.uncovered is not None:
        return tuple(sorted(plan.record.tally.uncovered))
    earlier = Earlier(repo, topic, History(repo).entries())
    progress = earlier.progress()
    readers = filter(None, map(earlier.record, progress.debates))
    uncovered = [path for record in readers for path in record.tally.uncovered or ()]
    return tuple(sorted({*progress.unread, *uncovered}))


def _push(plan: Plan, evidence: Evidence) -> Push:
    if evidence.blocked:
        return Push.BLOCKED
    if policy.is_clear(plan, evidence):
        return Push.CLEAR
    if plan.step is Step.REPEAT and plan.record:
        return Push.CLEAR if policy.may_go(plan.record.outcome, None, tolerated=()) else Push.UNDECIDED
    if plan.record and plan.record.outcome.status is Status.WAITING:
        return Push.UNDECIDED
    return Push.UNREAD if plan.step in (Step.DEBATE, Step.RESUME) else Push.UNTESTED
