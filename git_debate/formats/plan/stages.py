"""The stages of a plan, in their order."""

from collections.abc import Callable, Sequence

from git_debate.core.ledger import Ledger
from git_debate.core.messages import FIX
from git_debate.core.notes import Built, Document, Raised
from git_debate.core.parsed import Finding, Findings, Parsed, Planned, Task
from git_debate.core.replay import Ask, BriefContext, Passage, Replay
from git_debate.core.text import count, one_line
from git_debate.core.topic import PlanTerms, Role, Topic
from git_debate.core.values import Decision, Given, Objection, Outcome, Ruling, Status
from git_debate.formats.plan.build import Builder
from git_debate.formats.plan.replies import MAX_TASKS, read_plan
from git_debate.formats.plan.review import REVIEW_ROUNDS, BuildReview
from git_debate.formats.shared.findings import format_finding
from git_debate.formats.shared.replies import read_prose, without_thinking
from git_debate.formats.shared.retry import ask_required

_USUAL_TASKS = 4
_MAX_POINTS = 5
_REVIEWS_WITH_POINTS = 2  # Each edit can draw new minor points, so there must be an end.


def plan(replay: Replay, topic: Topic) -> Outcome:
    planning = _Planning(replay, topic)
    planning.debate()
    planned = planning.write_plan()
    outcome = planning.carry_out(planned)
    while ruling := replay.ruling():
        outcome = planning.follow_ruling(ruling)
    return outcome


def expected_calls(topic: Topic) -> tuple[int, int, int]:
    terms = topic.terms_of(PlanTerms)
    debaters = len(topic.cast)
    # The author studies the context and writes the plan. Each debater opens, and then rebuts once in each round.
    planning = 2 + debaters * (1 + topic.rounds)
    if terms.dry_run:
        return planning, planning, planning + 1
    reviews = 0 if terms.skip_final else debaters
    fewest = planning + 1 + reviews
    # Usually there is one turn of fixes, which every reviewer then reads.
    usual = planning + _USUAL_TASKS + reviews + (2 + reviews if reviews else 0)
    # At worst each reply is asked for twice, all work is mended, and the minor points draw another whole review.
    one_review = 2 * reviews + (REVIEW_ROUNDS - 1) * (1 + 2 * (reviews + 1))
    all_reviews = one_review + _REVIEWS_WITH_POINTS * (2 * _MAX_POINTS + one_review)
    most = planning + 1 + 2 * MAX_TASKS + (all_reviews if reviews else 0)
    return fewest, usual, most


class _Planning:
    def __init__(self, replay: Replay, topic: Topic) -> None:
        self.replay = replay
        self.topic = topic
        self.terms = topic.terms_of(PlanTerms)
        self.debaters = [member.name for member in topic.cast]
        self.builder = Builder(replay, topic)
        self.round = 1
        self.said: list[Passage] = []  # what the author writes the plan from
        self.rulings: list[tuple[str, Ruling]] = []
        self.plan_text = ""
        self.declined: list[Built] = []
        self.read_up_to = topic.change.head  # the commit up to which reviews have passed the code
        self.review: BuildReview | None = None  # the one that has not passed yet
        self.reviews = 0
        self.fixed: list[str] = []  # the minor points that have a commit
        self.weighed: set[str] = set()  # the minor points that have had their chance of one
        self.points_put = 0

    def debate(self) -> None:
        ask = self._ask("r1/author/study", "study", [], read_prose)
        study = self.replay.ask(ask)
        summary = Passage("The author's summary of the context", study.text)
        latest = self._positions("opening", [summary])
        self.said = [summary, *latest]
        for _ in range(self.topic.rounds):
            self.round += 1
            latest = self._positions("rebuttal", [summary, *latest])
            self.said += latest

    def write_plan(self) -> Planned:
        self.round += 1
        passages = list(self.said)
        if self.plan_text:
            passages.append(Passage("The plan so far", self.plan_text))
        ask = self._ask(f"r{self.round}/author/plan", "plan", passages, read_plan)
        move = ask_required(self.replay, ask)
        self.plan_text = without_thinking(move.text)
        self.replay.note(f"{move.key}/document", Document("plan.md", self.plan_text))
        return move.read_as(Planned)

    def carry_out(self, planned: Planned) -> Outcome:
        if self.terms.dry_run:
            detail = f"The plan has {count(len(planned.tasks), 'task')}. Nothing was built."
            return Outcome(Status.DECIDED, Decision.PASS, "planned", detail)
        self.round += 1
        self._build("task", planned.tasks)
        if self.builder.revisions:
            self._take_over_an_old_review()
        return self._review("built")

    def follow_ruling(self, ruling: Ruling) -> Outcome:
        self.rulings.append(("", ruling))
        if self.review:
            self.review.obey(ruling)
            return self._after_the_review("ruled")
        if ruling.dismissed:
            self._dismiss(ruling)
        if self.terms.dry_run:
            return self.carry_out(self.write_plan())
        declined = [Passage(f"You declined {built.label}: {built.title}", built.declined) for built in self.declined]
        context = self._build_context(declined)
        task = _ruling_task(ruling, self.builder.objections)
        if not task:
            return self._concluded("ruled")
        self.round += 1
        built = self.builder.build("ruling", len(self.rulings), task, self.round, context)
        if built.declined:
            detail = "The author made no edit for the ruling. What was built before it can still be applied."
            return Outcome(Status.ESCALATED, Decision.UNDECIDED, "ruling-unmet", detail)
        self.declined = []
        self.fixed += ruling.upheld
        return self._review("ruled")

    def _dismiss(self, ruling: Ruling) -> None:
        """The points of a review that has passed."""
        ledger = Ledger(self.topic.change, Given())
        ledger.follow(self.builder.objections, ())
        ledger.rule(Ruling(ruling.text, ruling.dismissed))
        self.builder.objections = tuple(ledger.objections.values())
        self.builder.post(f"ruling{len(self.rulings)}/dismissed", self.round)

    def _positions(self, stage: str, seen: Sequence[Passage]) -> list[Passage]:
        asks = [self._ask(f"r{self.round}/{name}", stage, seen, read_prose, debater=name) for name in self.debaters]
        moves = self.replay.each(asks, self.replay.ask)
        positions = []
        for name, move in zip(self.debaters, moves, strict=True):
            positions.append(Passage(f"{name} in round {self.round}", move.text))
        return positions

    def _build(self, stage: str, tasks: Sequence[Task]) -> None:
        context = self._build_context([])
        for number, task in enumerate(tasks, 1):
            built = self.builder.build(stage, number, task, self.round, context)
            if built.declined:
                self.declined.append(built)

    def _take_over_an_old_review(self) -> None:
        """A record from before plans had a ledger holds a single reading, and the points that were to be fixed."""
        moves = self.replay.take_moves("final/")
        if not moves:
            return
        self.round += 1
        readings = [move.read_as(Findings) for move in moves if not move.fault]
        points = [note for note in self.replay.notes_under("final/point") if isinstance(note, Raised)]
        if len(readings) == len(self.debaters) and (points or not any(reading.items for reading in readings)):
            self.read_up_to = self.builder.commit
            self._build("fix", [_fix_task(point.finding) for point in points if point.to_fix])

    def _review(self, reason: str) -> Outcome:
        """Have all that nobody has read reviewed. An outcome that the record has without a review stands."""
        is_unread = self.builder.commit != self.read_up_to
        if self.terms.skip_final or not is_unread or self.replay.ended_after(self.round):
            return self._concluded(reason)
        self.reviews += 1
        self.review = BuildReview(self.replay, self.builder, self.reviews, self.read_up_to, self.round, self.fixed)
        self.review.hold(self.rulings)
        return self._after_the_review(reason)

    def _after_the_review(self, reason: str) -> Outcome:
        assert self.review
        self.round = self.review.last_round
        if obstacle := self.review.obstacle():
            return obstacle
        self.builder.revisions = list(self.review.tally.revisions)
        while not self.builder.revisions[-1].accepted:
            self.builder.revisions.pop()
        self.builder.objections = self.review.tally.objections
        self.read_up_to = self.builder.commit
        self.review = None
        has_ended = self.reviews > 1 and self.replay.ended_after(self.round)
        if self.reviews <= _REVIEWS_WITH_POINTS and not has_ended:
            self._put_minor_points()
        return self._review(reason)

    def _put_minor_points(self) -> None:
        """One reviewer's word is enough, provided that the place which it cites is in the code."""
        points = [each for each in self.builder.objections if each.stands and not each.blocker and each.claim.found]
        points = sorted((point for point in points if point.id not in self.weighed), key=lambda point: point.weight)
        self.weighed.update(point.id for point in points)
        self.round += bool(points)
        for point in points[:_MAX_POINTS]:
            self.points_put += 1
            task = _point_task(point)
            built = self.builder.build("point", self.points_put, task, self.round, self._build_context([]), point)
            if built.commit:
                self.fixed.append(point.id)

    def _concluded(self, reason: str) -> Outcome:
        if not self.declined:
            return self._decided(reason)
        labels = ", ".join(built.label for built in self.declined)
        detail = f"The author declined {labels}. The rest is built."
        return Outcome(Status.ESCALATED, Decision.UNDECIDED, "declined", detail)

    def _decided(self, reason: str) -> Outcome:
        if not self.builder.revisions:
            return Outcome(Status.ESCALATED, Decision.UNDECIDED, "declined", "Nothing was built.")
        commits = count(sum(len(revision.commits) for revision in self.builder.revisions), "commit")
        return Outcome(Status.DECIDED, Decision.PASS, reason, f"The plan is built in {commits}. {self.builder.testing}")

    def _build_context(self, passages: Sequence[Passage]) -> BriefContext:
        the_plan = Passage("The plan", self.plan_text)
        return BriefContext(passages=(the_plan, *passages), rulings=tuple(self.rulings))

    def _ask(
        self,
        key: str,
        stage: str,
        passages: Sequence[Passage],
        read: Callable[[str], Parsed],
        debater: str = "",
    ) -> Ask:
        """A turn of this debater, or else of the author."""
        return Ask(
            key=key,
            role=Role.DEBATER if debater else Role.AUTHOR,
            round=self.round,
            prompt="plan",
            commit=self.builder.commit,
            sees=BriefContext(passages=tuple(passages), rulings=tuple(self.rulings)),
            index=self.debaters.index(debater) if debater else 0,
            name=debater,
            stage=stage,
            read=read,
        )


def _fix_task(finding: Finding) -> Task:
    paths = (finding.path,) if finding.path else ()
    return Task(FIX + finding.title, format_finding(finding), paths)


def _ruling_task(ruling: Ruling, objections: Sequence[Objection]) -> Task | None:
    """A ruling that only dismisses asks for no work."""
    upheld = [_point_task(objection) for objection in objections if objection.id in ruling.upheld]
    if not upheld and (ruling.dismissed or not ruling.text.strip()):
        return None
    said = [f"Why: The user ruled: {ruling.text}"] if ruling.text.strip() else []
    text = "\n\n".join([*said, *(task.text for task in upheld)])
    paths = tuple(path for task in upheld for path in task.paths)
    return Task(upheld[0].title if upheld else one_line(ruling.text, 72), text, paths)


def _point_task(point: Objection) -> Task:
    claim = point.claim
    place = f"{claim.path}:{claim.line}" if claim.line else claim.path or "the change"
    text = f"Why: A reviewer found this in {place}: {claim.title}\n\n{claim.text}"
    return Task(FIX + claim.title, text, (claim.path,) if claim.path else ())
