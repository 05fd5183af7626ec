"""The stages of a plan, in their order."""

from collections.abc import Callable, Mapping, Sequence

from git_debate.core.duplicates import reworded, same_failure
from git_debate.core.notes import Built, Document, Raised
from git_debate.core.parsed import Finding, Findings, Parsed, Planned, Task, Weight
from git_debate.core.replay import Ask, BriefContext, Passage, Replay
from git_debate.core.text import count, one_line
from git_debate.core.topic import PlanTerms, Role, Severity, Topic
from git_debate.core.values import Claim, Decision, Outcome, Ruling, Status
from git_debate.formats.plan.build import Builder
from git_debate.formats.plan.replies import MAX_TASKS, read_plan
from git_debate.formats.shared.replies import MAX_FINDINGS, read_findings, read_prose, spoken, worded
from git_debate.formats.shared.retry import insist

_USUAL_TASKS = 4


def plan(floor: Replay, topic: Topic) -> Outcome:
    planning = _Planning(floor, topic)
    planning.debate()
    outcome = planning.carry_out(planning.write_plan())
    while ruling := floor.ruling():
        outcome = planning.obey(ruling)
    return outcome


def expected_calls(topic: Topic) -> tuple[int, int, int]:
    terms, debaters = topic.terms_of(PlanTerms), len(topic.cast)
    planned = 2 + debaters * (1 + topic.rounds)
    if terms.dry_run:
        return planned, planned, planned + 1
    reviews = 0 if terms.skip_final else debaters
    most = planned + 1 + 2 * MAX_TASKS + 2 * reviews * (1 + MAX_FINDINGS)
    return planned + 1 + reviews, planned + _USUAL_TASKS + reviews + bool(reviews), most


class _Planning:
    def __init__(self, floor: Replay, topic: Topic) -> None:
        self.floor, self.topic, self.terms = floor, topic, topic.terms_of(PlanTerms)
        self.names = [member.name for member in topic.cast]
        self.builder, self.round = Builder(floor, topic), 1
        self.known: list[Passage] = []  # what the author moderates from
        self.rulings: list[tuple[str, Ruling]] = []
        self.text = ""
        self.declined: list[Built] = []

    def debate(self) -> None:
        study = self.floor.ask(self._ask("r1/author/study", None, "study", [], read_prose))
        context = Passage("The author's summary of the context", study.text)
        latest = self._positions("opening", [context])
        self.known = [context, *latest]
        for _ in range(self.topic.rounds):
            self.round += 1
            latest = self._positions("rebuttal", [context, *latest])
            self.known += latest

    def write_plan(self) -> Planned:
        self.round += 1
        known = [*self.known, *([Passage("The plan so far", self.text)] if self.text else [])]
        move = insist(self.floor, self._ask(f"r{self.round}/author/plan", None, "plan", known, read_plan))
        self.text = spoken(move.text)
        self.floor.note(f"{move.key}/document", Document("plan.md", self.text))
        return move.read_as(Planned)

    def carry_out(self, planned: Planned) -> Outcome:
        if self.terms.dry_run:
            detail = f"The plan has {count(len(planned.tasks), 'task')}. Nothing was built."
            return Outcome(Status.DECIDED, Decision.PASS, "planned", detail)
        self._build("task", planned.tasks)
        if not self.terms.skip_final and self.builder.revisions:
            self._build("fix", self._final_review())
        if self.declined:
            detail = f"The author declined {', '.join(built.label for built in self.declined)}. The rest is built."
            return Outcome(Status.ESCALATED, Decision.UNDECIDED, "declined", detail)
        return self._decided("built")

    def obey(self, ruling: Ruling) -> Outcome:
        self.rulings.append(("", ruling))
        if self.terms.dry_run:
            return self.carry_out(self.write_plan())
        self.round += 1
        left = [Passage(f"You declined {built.label}: {built.title}", built.declined) for built in self.declined]
        task = Task(one_line(ruling.text, 72), ruling.text)
        built = self.builder.build("ruling", len(self.rulings), task, self.round, self._sight(left))
        if built.declined:
            detail = "The author made no edit for the ruling. What was built before it can still be applied."
            return Outcome(Status.ESCALATED, Decision.UNDECIDED, "ruling-unmet", detail)
        self.declined = []
        return self._decided("ruled")

    def _decided(self, reason: str) -> Outcome:
        if not self.builder.revisions:
            return Outcome(Status.ESCALATED, Decision.UNDECIDED, "declined", "Nothing was built.")
        tested = "The test command passes on each." if self.topic.test else "No test command was given."
        detail = f"The plan is built in {count(len(self.builder.revisions), 'commit')}. {tested}"
        return Outcome(Status.DECIDED, Decision.PASS, reason, detail)

    def _positions(self, stage: str, seen: Sequence[Passage]) -> list[Passage]:
        asks = [self._ask(f"r{self.round}/{name}", name, stage, seen, read_prose) for name in self.names]
        moves = self.floor.each(asks, self.floor.ask)
        return [Passage(f"{name} in round {self.round}", m.text) for name, m in zip(self.names, moves, strict=True)]

    def _build(self, stage: str, tasks: Sequence[Task]) -> None:
        self.round += stage == "task"
        for number, task in enumerate(tasks, 1):
            built = self.builder.build(stage, number, task, self.round, self._sight([]))
            self.declined += [built] if built.declined else []

    def _final_review(self) -> list[Task]:
        """They are not shown the debate or the plan, so that the diff is judged on its merits."""
        self.round += 1
        asks = [self._ask(f"final/{name}", name, "review", [], read_findings) for name in self.names]
        moves = self.floor.each(asks, lambda ask: insist(self.floor, ask))
        points = sift({name: move.read_as(Findings).items for name, move in zip(self.names, moves, strict=True)})
        for number, point in enumerate(points, 1):
            self.floor.note(f"final/point{number}", point)
        found = [point.finding for point in points if point.to_fix]
        return [Task(f"Fix: {f.title}", worded(f), (f.path,) if f.path else ()) for f in found]

    def _sight(self, passages: Sequence[Passage]) -> BriefContext:
        return BriefContext(passages=(Passage("The plan", self.text), *passages), rulings=tuple(self.rulings))

    def _ask(
        self, key: str, name: str | None, stage: str, passages: Sequence[Passage], read: Callable[[str], Parsed]
    ) -> Ask:
        role, index = (Role.DEBATER, self.names.index(name)) if name else (Role.AUTHOR, 0)
        sees = BriefContext(passages=tuple(passages), rulings=tuple(self.rulings))
        return Ask(
            key,
            role,
            self.round,
            "plan",
            self.builder.commit,
            sees,
            index=index,
            name=name or "",
            stage=stage,
            read=read,
        )


def sift(findings: Mapping[str, Sequence[Finding]]) -> list[Raised]:
    """What two debaters raise, or a blocker from one. Style is left however many raise it."""
    groups: list[dict[str, Finding]] = []
    for name, items in findings.items():
        for finding in items:
            alike = (g for g in groups if name not in g and all(_same(finding, other) for other in g.values()))
            if (group := next(alike, None)) is None:
                groups.append(group := {})
            group[name] = finding
    return [_raised(group) for group in groups]


def _raised(group: Mapping[str, Finding]) -> Raised:
    gravest = min(group.values(), key=lambda finding: list(Weight).index(finding.weight))
    shared = sum(finding.weight is not Weight.STYLE for finding in group.values()) > 1
    return Raised(gravest, tuple(group), gravest.weight.serious or shared)


def _same(one: Finding, other: Finding) -> bool:
    """Strict between blockers, where a mistake would hide one behind the other."""
    alike = same_failure if one.weight.serious and other.weight.serious else reworded
    return alike(*(Claim(Severity.MINOR, f.title, f.path, f.line, text=f.text) for f in (one, other)))
