"""Reviewing one change that a push brings to its destination."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from git_debate import config
from git_debate.activity import Activities, Presence
from git_debate.app.evidence import known_without_a_debate
from git_debate.app.frontend import Frontend
from git_debate.app.outgoing import builder_for, planned
from git_debate.app.push_result import PushResult
from git_debate.app.review import Review
from git_debate.app.topic import TopicBuilder
from git_debate.config import Config
from git_debate.core import policy
from git_debate.core.errors import UsageError
from git_debate.core.events import Closed
from git_debate.core.policy import Evidence, Obstacle, Plan, Step
from git_debate.core.record import Record
from git_debate.core.replay import ScriptRun, under_way
from git_debate.core.topic import Change, Topic
from git_debate.core.values import Decision, Outcome
from git_debate.repo.destination import Outgoing
from git_debate.repo.git import Repository
from git_debate.repo.revisions import tree_of

_DEADLINE = 240  # servers drop an idle push after about six minutes


class _TakesTime(Exception):
    """The hook decides only what is known already. Calls and tests are for a worker, which can outlast the push."""


class PushReview:
    def __init__(
        self,
        repo: Repository,
        change: Outgoing,
        frontend: Frontend,
        ends: float = 0.0,
        presence: Presence | None = None,
    ) -> None:
        """A worker gives its `presence`, and the moment at which the hook `ends` its wait."""
        self._repo = repo
        self._change = change
        self._frontend = frontend
        self._ends = ends
        self._presence = presence
        self._builder: TopicBuilder | None = None
        self._latest: Review | None = None

    def result_in_time(self, began: float) -> PushResult:
        with suppress(_TakesTime):
            return self.result()
        from git_debate.app import detached

        allowed = self._settings().hook_deadline or _DEADLINE
        job = detached.ForPush(self._change, allowed - (time.monotonic() - began))
        try:
            answer = detached.follow(self._repo, job, self._frontend)
        except UsageError as error:
            return self._failed(error)
        except KeyboardInterrupt:
            self._frontend.tell(self._after_an_interrupt())
            raise
        except detached.GoesOn as left:
            outcome = Outcome.incomplete("deadline", f"The hook's deadline of {allowed:g} s passed.")
            record = left.so_far and _so_far(left.so_far, outcome)
            return replace(self._unfinished(outcome), record=record, goes_on=True)
        assert isinstance(answer, PushResult)
        return answer

    def known_pass(self) -> PushResult | None:
        """None unless the change has passed, and neither a call nor a test is needed to tell that."""
        with suppress(_TakesTime):
            result = self.result()
            if result.nothing or (result.record and result.record.outcome.decision is Decision.PASS):
                return result
        return None

    def result(self) -> PushResult:
        try:
            found = self._review(self._change.base)
            if self._may_break_the_tests(found):
                found = self._review(self._change.had[0])
        except UsageError as error:
            return self._failed(error)
        if isinstance(found, str):
            return PushResult(goes=True, nothing=found)
        if not found.outcome.finished:
            return replace(self._unfinished(found.outcome), record=found)
        goes = policy.may_go(found.outcome, None, tolerated=()) or self._is_clear_now()
        return PushResult(goes, found)

    def _after_an_interrupt(self) -> str:
        running = Activities(self._repo.state_dir).all()
        if any(activity.is_for(self._change.branch, str(self._repo.top)) for activity in running):
            return "Interrupted. The review that was under way goes on, and `git debate stop` ends it."
        return "Interrupted. What the review has found is kept, and the next push goes on from there."

    def _failed(self, error: UsageError) -> PushResult:
        return replace(self._unfinished(Outcome.incomplete("not-reviewed", str(error))), error=error)

    def _may_break_the_tests(self, found: Record | str) -> bool:
        """Commits that are not new can break the test command together, as in a merge that git makes by itself."""
        outgoing, builder, review = self._change, self._builder, self._latest
        assert builder
        passes = isinstance(found, str) or policy.may_go(found.outcome, None, tolerated=())
        if not (passes and builder.settings.test) or builder.target.change.base in outgoing.had:
            return False
        topic = builder.review(seated=False)
        topic = replace(topic, change=replace(topic.change, base=outgoing.had[0]))
        records = [*review.evidence.earlier, *review.evidence.read_by] if review else []
        if not policy.needs_testing(topic, records if isinstance(found, str) else [found, *records]):
            return False
        if not self._presence:
            raise _TakesTime
        return _fails_only_on_the_head(self._repo, topic, outgoing.had, self._ends)

    def _is_clear_now(self) -> bool:
        """Rewritten commits are read against their base, so a debate can find a fault that the destination has already.

        The text is asked first, so that a push which plainly brings its fault waits for no second run of the proof.
        """
        review = self._latest
        assert review
        return all(policy.is_clear(review.plan(run_proofs), review.evidence) for run_proofs in (False, True))

    def _review(self, base: str) -> Record | str:
        """The debate, or else why none is needed."""
        self._builder = builder_for(self._repo, self._change, base)
        found = planned(self._repo, self._change, self._builder, self._frontend)
        self._builder, self._latest = found.builder, found.review
        if not (found.review and found.plan):
            return found.nothing or ""
        if not (self._presence or self._is_known(found.plan, found.review.evidence)):
            raise _TakesTime
        return found.review.carry_out(found.plan, self._frontend, presence=self._presence, by_hook=True)

    def _is_known(self, plan: Plan, evidence: Evidence) -> bool:
        """A review that is under way may yet fix or lower the blocker that it has found, so the push joins it."""
        if plan.step is not Step.SETTLE or plan.untested:
            return plan.step is Step.REPEAT
        running = {activity.debate for activity in Activities(self._repo.state_dir).all()}
        return bool(evidence.live_secrets) or running.isdisjoint(each.fault.debate for each in evidence.blockers)

    def _unfinished(self, outcome: Outcome) -> PushResult:
        settings = self._settings()
        if not settings.hook_allow_unreviewed:
            return PushResult(goes=False)
        outgoing = self._change
        change = Change("", outgoing.base, outgoing.head, tree_of(self._repo, outgoing.head), ())
        try:
            proving = self._builder.review(seated=False) if self._builder else None
        except UsageError:
            proving = None
        try:
            known = known_without_a_debate(self._repo, change, outgoing.had, settings, proving)
        except UsageError as error:
            return PushResult(policy.may_go(outcome, None, [Obstacle.INCOMPLETE]), unknown=error.cause)
        return PushResult(policy.may_go(outcome, known.blocked, [Obstacle.INCOMPLETE]), known=known)

    def _settings(self) -> Config:
        if self._builder:
            return self._builder.settings
        with suppress(UsageError):
            return config.load(self._repo, self._change.base, self._change.head).config
        with suppress(UsageError):
            return config.user_settings()
        return Config()


def _so_far(record: Record, outcome: Outcome) -> Record:
    from git_debate.formats import rules_of

    events = under_way(rules_of(record.topic), record).events
    return Record(record.id, [*events, Closed(outcome, at=time.time())], running=True, path=record.path)


def _fails_only_on_the_head(repo: Repository, topic: Topic, bases: Sequence[str], ends: float) -> bool:
    """A first look, of which no record is kept. Where time runs out, the test command may be broken."""
    from git_debate.turns.diffs import Diffs
    from git_debate.turns.scripts import ScriptRunner

    assert topic.test
    scripts = ScriptRunner(repo, topic, Diffs(repo, topic), topic.timeout, threading.Event())
    for commit in (topic.change.head, *bases):
        left = max(round(ends - time.monotonic()), 1)
        run = scripts.run(ScriptRun(topic.test, commit, test=True, seconds=min(left, topic.timeout)))
        if run.limit and left < topic.timeout:
            return True
        if run.passed == (commit == topic.change.head):
            return False
    return True
