"""What a plan has built is reviewed as any change is. This only gives such a review its place in the plan's record."""

import dataclasses
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import TypeVar

from msgspec.structs import replace

from git_debate.core.events import Moved, Tallied
from git_debate.core.policy import conclusion
from git_debate.core.record import INTERRUPTED
from git_debate.core.replay import Ask, Replay, Surveying
from git_debate.core.topic import Change, Preset, Topic
from git_debate.core.values import Decision, Given, LedgerSnapshot, Outcome, Revision, Ruling, Status
from git_debate.formats.plan.build import Builder
from git_debate.formats.review.rounds import Review

T = TypeVar("T")
R = TypeVar("R")

REVIEW_ROUNDS = 4
_CRITERIA = "The change carries out the task, and breaks nothing that worked before."
_OF_A_LATER_STEP = "Earlier commits carry out the task below, and have passed review. This change only amends them."


def review_topic(plan: Topic, change: Change) -> Topic:
    """The debaters' seats review. Their briefs hold no plan, so that the diff is judged on its merits."""
    is_later = change.base != plan.change.head
    files = [f"The file {each.name}:\n{each.text}" for each in plan.attachments]
    return replace(
        plan,
        format="review",
        change=change,
        goal="\n\n".join(filter(None, (_OF_A_LATER_STEP * is_later, plan.task, plan.goal, *files))),
        goal_given=True,
        criteria=_CRITERIA,
        reviewers=tuple(member.seat for member in plan.cast),
        rounds=REVIEW_ROUNDS,
        preset=Preset.QUICK,
        cross_checks=bool(plan.test),
        cast=(),
        terms=None,
        attachments=(),
        background="",
    )


class BuildReview:
    def __init__(
        self, replay: Replay, builder: Builder, number: int, base: str, rounds_before: int, fixed: Collection[str]
    ) -> None:
        """Of the commits after `base`. `fixed` are the minor points of an earlier review that they carry out."""
        scope = replay.surveyed(Surveying(base, builder.commit, for_review=True))
        assert scope.review
        self._topic = scope.review
        self._replay = _Nested(replay, f"review{number}/", self._topic, rounds_before, builder.revisions)
        self._review = Review(self._replay, self._topic)
        ledger = self._review.state.ledger
        ledger.follow(builder.objections, fixed)
        if ledger.objections:
            self._review.state.post("given", [])
        self._outcome = INTERRUPTED

    @property
    def tally(self) -> LedgerSnapshot:
        state = self._review.state
        return self._replay.widened(state.tally(state.ledger))

    @property
    def last_round(self) -> int:
        return self.tally.round

    def hold(self, rulings: Sequence[tuple[str, Ruling]]) -> None:
        self._review.state.rulings += rulings
        self._outcome = self._review.argue(None)

    def obey(self, ruling: Ruling) -> None:
        if self._outcome.status is Status.CONSENSUS and not (ruling.dismissed or ruling.accept):
            # The author has given up on the blockers that stand, so the ruling must hand it another turn.
            ruling = replace(ruling, wants_a_fix=True)
        self._outcome = self._review.argue(self._review.obey(ruling, self._outcome))

    def obstacle(self) -> Outcome | None:
        """The plan's outcome, unless the code with its accepted fixes has passed."""
        outcome, tally = self._outcome, self.tally
        if outcome.status is not Status.CONSENSUS:
            return outcome
        assert tally.accepted
        fixed = conclusion(tally, self._topic.change, outcome.reason, outcome.detail, tally.accepted.commit)
        if fixed.decision is Decision.PASS:
            return None
        if fixed.status is not Status.CONSENSUS:
            return fixed
        detail = "The plan is built, but its review found faults that have no accepted fix."
        return Outcome(Status.ESCALATED, Decision.UNDECIDED, "blockers", detail)


class _Nested(Replay):
    """The record as a review sees it: its keys are under a prefix, and its rounds and revisions follow the plan's."""

    def __init__(self, plan: Replay, prefix: str, topic: Topic, rounds_before: int, built: Iterable[Revision]) -> None:
        vars(self).update(vars(plan))  # the collections are shared, so what it uses and wants counts for the plan
        self.given = Given()
        self._plan = plan
        self._prefix = prefix
        self._topic = topic
        self._rounds_before = rounds_before
        self._built = tuple(built)

    def widened(self, tally: LedgerSnapshot) -> LedgerSnapshot:
        return replace(tally, round=self._rounds_before + tally.round, revisions=(*self._built, *tally.revisions))

    def ask(self, ask: Ask) -> Moved:
        key = self._prefix + ask.key
        move = super().ask(dataclasses.replace(ask, key=key, review=self._topic, rounds_before=self._rounds_before))
        return replace(move, key=ask.key)

    def each(self, items: Iterable[T], branch: Callable[[T], R]) -> list[R]:
        """A review that stops here must still report the blockers in the replies that it has."""
        so_far = self.so_far
        self._plan.so_far = (lambda: self._for_the_plan(so_far())) if so_far else None
        return super().each(items, branch)

    def recorded(self, key: str) -> Moved | None:
        return super().recorded(self._prefix + key)

    def has_moved(self, key: str) -> bool:
        return super().has_moved(self._prefix + key)

    def posted(self, key: str) -> LedgerSnapshot | None:
        return super().posted(self._prefix + key)

    def permitted(self, key: str, question: str) -> bool:
        return super().permitted(self._prefix + key, question)

    def went_on_after(self, round_: int) -> bool | None:
        if super().went_on_after(self._rounds_before + round_) is False:
            return False
        # A later round may be one of the plan's own, so only a move of this review shows that it went on.
        return any(key.startswith(f"{self._prefix}r{round_ + 1}/") for key in self._moves) or None

    def post(self, key: str, tally: LedgerSnapshot) -> None:
        super().post(self._prefix + key, self.widened(tally))
        self._plan.so_far = None

    def _for_the_plan(self, tallied: Tallied) -> Tallied:
        return Tallied(self._prefix + tallied.key, self.widened(tallied.tally))
