"""The stages of a plan, in their order."""

from collections.abc import Callable, Sequence

from git_debate.core.notes import Built, Document
from git_debate.core.parsed import Finding, Findings, Parsed, Planned, Task
from git_debate.core.replay import Ask, BriefContext, Passage, Replay
from git_debate.core.text import count, one_line
from git_debate.core.topic import PlanTerms, Role, Topic
from git_debate.core.values import Decision, Outcome, Ruling, Status
from git_debate.formats.plan.build import Builder
from git_debate.formats.plan.findings import merge_findings
from git_debate.formats.plan.replies import MAX_TASKS, read_plan
from git_debate.formats.shared.findings import MAX_FINDINGS, format_finding, read_findings
from git_debate.formats.shared.replies import read_prose, without_thinking
from git_debate.formats.shared.retry import ask_required

_USUAL_TASKS = 4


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
    usual_fixes = 1 if reviews else 0
    fewest = planning + 1 + reviews
    usual = planning + _USUAL_TASKS + reviews + usual_fixes
    # At worst the plan and each review are asked for twice, and each task and each fix is mended.
    most = planning + 1 + 2 * MAX_TASKS + 2 * reviews * (1 + MAX_FINDINGS)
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
        if not self.terms.skip_final and self.builder.revisions:
            fixes = self._final_review()
            self._build("fix", fixes)
        if self.declined:
            labels = ", ".join(built.label for built in self.declined)
            detail = f"The author declined {labels}. The rest is built."
            return Outcome(Status.ESCALATED, Decision.UNDECIDED, "declined", detail)
        return self._decided("built")

    def follow_ruling(self, ruling: Ruling) -> Outcome:
        self.rulings.append(("", ruling))
        if self.terms.dry_run:
            return self.carry_out(self.write_plan())
        self.round += 1
        declined = [Passage(f"You declined {built.label}: {built.title}", built.declined) for built in self.declined]
        context = self._build_context(declined)
        task = Task(one_line(ruling.text, 72), ruling.text)
        built = self.builder.build("ruling", len(self.rulings), task, self.round, context)
        if built.declined:
            detail = "The author made no edit for the ruling. What was built before it can still be applied."
            return Outcome(Status.ESCALATED, Decision.UNDECIDED, "ruling-unmet", detail)
        self.declined = []
        return self._decided("ruled")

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

    def _final_review(self) -> list[Task]:
        """The debaters are not shown the debate or the plan, so that the diff is judged on its merits."""
        self.round += 1
        asks = [self._ask(f"final/{name}", "review", [], read_findings, debater=name) for name in self.debaters]
        moves = self.replay.each(asks, lambda ask: ask_required(self.replay, ask))
        findings = {}
        for name, move in zip(self.debaters, moves, strict=True):
            findings[name] = move.read_as(Findings).items
        points = merge_findings(findings)
        for number, point in enumerate(points, 1):
            self.replay.note(f"final/point{number}", point)
        return [_fix_task(point.finding) for point in points if point.to_fix]

    def _decided(self, reason: str) -> Outcome:
        if not self.builder.revisions:
            return Outcome(Status.ESCALATED, Decision.UNDECIDED, "declined", "Nothing was built.")
        commits = count(len(self.builder.revisions), "commit")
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
    return Task(f"Fix: {finding.title}", format_finding(finding), paths)
