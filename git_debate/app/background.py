"""Reviewing commits in the background, so that the verdict is there when they are pushed."""

import hashlib
import json
import os
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from git_debate.core.errors import UsageError
from git_debate.files import write_atomically
from git_debate.repo.git import Repository

if TYPE_CHECKING:
    from git_debate.activity import Presence
    from git_debate.app.frontend import Frontend
    from git_debate.app.review import Review
    from git_debate.core.policy import Plan
    from git_debate.core.record import Record
    from git_debate.repo.destination import Outgoing

_DELAY = 5.0
_RECENT_DEBATES = 50
_PATIENCE = 3600  # seconds, after which a debate that waits for `me` is taken to be abandoned


class _Paused(UsageError):
    """The daily budget is spent. That is announced, but no review has failed, and it is over at midnight."""


def request(repo: Repository, ref: str = "HEAD") -> None:
    """Start a worker for this branch, and return at once."""
    from git_debate.app.detached import AfterCommit, start
    from git_debate.repo.targets import require_commit
    from git_debate.repo.unpushed import branch_of, note_what_is_old

    commit = require_commit(repo, ref)
    note_what_is_old(repo, but_the_tip_of=commit)
    _forget_the_commit()
    start(repo, AfterCommit(branch_of(repo, ref), commit))


def review_soon(repo: Repository) -> None:
    """After the user has settled something, there may be more that a background review can read."""
    from git_debate.app.notices import withdraw
    from git_debate.repo.bases import lookup
    from git_debate.repo.hooks import Hooks
    from git_debate.repo.unpushed import branch_of

    withdraw(repo, branch_of(repo, "HEAD"))
    if "GIT_DEBATE_ROLE" not in os.environ and Hooks(repo).reviews_commits and lookup(repo, "HEAD"):
        request(repo)


def _forget_the_commit() -> None:
    """Git tells its hooks the author of the commit that it has made, who is not the author of a fix."""
    for field in ("NAME", "EMAIL", "DATE"):
        os.environ.pop(f"GIT_AUTHOR_{field}", None)
        if committer := os.environ.get(f"GIT_COMMITTER_{field}"):
            os.environ[f"GIT_AUTHOR_{field}"] = committer


def delay(repo: Repository) -> float:
    """A mistake in the settings is reported by the review that follows."""
    from git_debate import config

    with suppress(UsageError):
        return config.load(repo).config.background_delay or _DELAY
    return _DELAY


def unpushed(repo: Repository, branch: str | None, commit: str) -> "Outgoing | None":
    from git_debate.app.stopping import was_stopped_at
    from git_debate.repo.unpushed import unpushed_work

    change = unpushed_work(repo, branch, commit)
    return None if change is None or was_stopped_at(repo, change.head) else change


def review(repo: Repository, change: "Outgoing", frontend: "Frontend", presence: "Presence") -> "Record | None":
    """What a push of this would have to read. None if no debate was needed."""
    from git_debate.app.allowance import DailyAllowance, today
    from git_debate.app.outgoing import builder_for, planned
    from git_debate.core.policy import Step

    if _waits_for_somebody(repo, change):
        return None
    found = planned(repo, change, builder_for(repo, change, change.base), frontend)
    if not (found.review and found.plan):
        return None
    plan = _worth_doing(found.review, found.plan)
    if plan is None:
        return None
    settings = found.builder.settings
    calls_a_model = not all(seat.is_checks for seat in found.review.topic.seats)
    if plan.step in (Step.DEBATE, Step.RESUME) and calls_a_model and (spent := today(settings).spent):
        raise _Paused(spent, "A push still reviews what is new.")
    return found.review.carry_out(plan, frontend, presence=presence, allowance=DailyAllowance(settings), by_hook=True)


def last_failure(repo: Repository, branch: str | None) -> UsageError | None:
    """Why this branch's latest detached review could not start. Whatever goes wrong later is in its debate's record."""
    with suppress(FileNotFoundError, ValueError):
        return UsageError(*json.loads(_failure_file(repo, branch).read_bytes()))
    return None


def note_failure(repo: Repository, branch: str | None, error: UsageError | None) -> None:
    path = _failure_file(repo, branch)
    if error is None or isinstance(error, _Paused):
        path.unlink(missing_ok=True)
        return
    path.parent.mkdir(exist_ok=True)
    write_atomically(path, json.dumps([error.cause, error.way_out]).encode())


def _failure_file(repo: Repository, branch: str | None) -> Path:
    return repo.state_dir / "failures" / hashlib.sha256(os.fsencode(branch or repo.top)).hexdigest()


def _waits_for_somebody(repo: Repository, change: "Outgoing") -> bool:
    """Whether the branch's latest debate has to be answered first.

    An author in the seat `me` commits a fix before handing in the move, which then has that commit read. And a seat's
    question must not be lost to a new reading in which it happens not to ask.
    """
    from git_debate.core.values import Status
    from git_debate.history import History
    from git_debate.repo.trees import all_present
    from git_debate.repo.versions import steps_between

    history = History(repo)
    records = filter(None, (history.record(entry.id) for entry in reversed(history.entries()[-_RECENT_DEBATES:])))
    latest = next((record for record in records if record.topic.change.branch == change.branch), None)
    if latest is None:
        return False
    if latest.outcome.status is Status.WAITING:
        return latest.events[-1].at > time.time() - _PATIENCE
    asked_of = latest.topic.change
    if latest.outcome.reason != "needs-user" or not all_present(repo, [asked_of.head]):
        return False
    paths = {file.path for file in asked_of.files}
    is_unpushed = not paths.isdisjoint(steps_between(repo, change.base, change.head))
    return is_unpushed and paths.isdisjoint(steps_between(repo, asked_of.head, change.head))


def _worth_doing(review: "Review", plan: "Plan") -> "Plan | None":
    """A blocker that the author has admitted is not argued again after each commit, and does not hold up the reading.

    While one is in dispute, nothing more is spent until the user has looked at it.
    """
    from git_debate.core import policy
    from git_debate.core.policy import Plan, Step

    evidence = review.evidence
    if plan.record or evidence.live_secrets or not evidence.blockers:
        return None if plan.step is Step.REPEAT else plan
    untouched = [blocker for blocker in evidence.blockers if not policy.may_be_resolved(blocker, review.topic)]
    if not review.concede(untouched):
        return None
    has_news = evidence.unread or len(untouched) < len(evidence.blockers)
    return Plan(Step.DEBATE) if has_news else None
