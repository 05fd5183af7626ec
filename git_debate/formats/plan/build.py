"""One commit for each piece of work, with the tests after it."""

from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs

from git_debate.core.events import Tried
from git_debate.core.notes import Built
from git_debate.core.parsed import Task, Worked
from git_debate.core.replay import Ask, BriefContext, Passage, Replay, ScriptRun, Surveying, Work
from git_debate.core.suites import listed
from git_debate.core.text import count, headline
from git_debate.core.topic import Role, Topic
from git_debate.core.values import LedgerSnapshot, Objection, Outcome, Revision, Tests
from git_debate.formats.plan.replies import read_work, reason_of
from git_debate.formats.shared.suite_runs import SuiteRuns
from git_debate.formats.shared.suites import RevisionJudge, result_of

_MAX_OUTPUT = 6000
_MAX_TASK_IN_A_COMMIT = 300


class Builder:
    def __init__(self, replay: Replay, topic: Topic) -> None:
        self._replay = replay
        self._topic = topic
        self._suites = SuiteRuns(replay)
        self.revisions: list[Revision] = []
        self.objections: tuple[Objection, ...] = ()  # as the latest review has left them

    @property
    def commit(self) -> str:
        return self.revisions[-1].commit if self.revisions else self._topic.change.head

    @property
    def testing(self) -> str:
        """A sentence on how the commits were tested."""
        if any(revision.tests and revision.tests.needs_ruling for revision in self.revisions):
            return "You accepted a fix that the tests do not vouch for."
        if self._topic.test:
            return "The test command passes on each."
        if not self._topic.test_budget:
            return "No test command was given."
        untested = [revision.report for revision in self.revisions if revision.tests is Tests.UNTESTED]
        if not untested:
            return "None breaks a test that was run."
        gaps = dict.fromkeys(gap for report in untested if report for gap in report.gaps[:1])
        return " ".join([f"Untested: {count(len(untested), 'commit')}.", *gaps])

    def build(
        self, stage: str, number: int, task: Task, round_: int, context: BriefContext, point: Objection | None = None
    ) -> Built:
        """It returns only once the work is committed and passes, or the author has declined it.

        Work on a minor `point` must pass its proofs too. It stops no run: if it cannot be mended, it is dropped.
        """
        assignment = Passage(f"Your {stage}: {task.title}", task.text or task.title)
        reason = f"{reason_of(task)}\nPart of the plan: {headline(self._topic.task, _MAX_TASK_IN_A_COMMIT)}"
        ask = Ask(
            key=f"{stage}{number}/author",
            role=Role.AUTHOR,
            round=round_,
            prompt="plan",
            commit=self.commit,
            sees=replace(context, passages=(*context.passages, assignment)),
            may_edit=True,
            stage=stage,
            read=read_work,
            work=Work(task.title, self.commit, task.paths, reason),
        )
        built = self._ask_until_done(ask, f"{stage} {number}", task.title, point)
        built = structs.replace(built, objection=point.id if point else None)
        self._replay.note(f"{ask.key}/built", built)
        return built

    def _ask_until_done(self, first: Ask, label: str, title: str, point: Objection | None) -> Built:
        ask = first
        revision = None
        mends = 0
        while True:
            move = self._replay.ask(ask)
            # Work that fails its tests may be given up, and dropped, only after it has stopped a run.
            may_decline = not revision or mends > 1
            if move.revision:
                revision = move.revision
            elif may_decline and move.read_as(Worked).declined:
                return Built(label, title, declined=move.read_as(Worked).declined)

            faults = [Passage("no file was changed", move.text)]
            if revision:
                revision, faults = self._tested(revision, label)
                faults += self._failing_proofs(point, revision.commit) if point else []
            if revision and not faults:
                self._accept(first.key, revision, first.round)
                return Built(label, title, self.commit, tested=revision.tests is Tests.PASSED, mended=mends > 0)
            faults += [Passage("from the tool", note) for note in move.notes]

            if mends and point:
                return Built(label, title, declined=f"Two attempts were dropped, since {faults[0].heading}.")
            if mends:
                # Each run makes one attempt to mend the work.
                cause = faults[0].heading
                detail = f"{label.capitalize()} could not be mended: {cause}. The commits before it are kept."
                self._replay.halt(f"{ask.key}/halt", Outcome.incomplete("task-failed", detail))
            mends += 1
            ask = _mend_ask(first, mends, revision, faults)

    def _tested(self, revision: Revision, label: str) -> tuple[Revision, list[Passage]]:
        """With what the author is to be told is wrong, the cause first. That is empty if the work can be accepted."""
        if self._topic.test:
            run = self._run_tests(self._topic.test, revision.commit, label)
            if run.passed:
                return structs.replace(revision, tests=Tests.PASSED), []
            ending = f"was stopped ({run.limit})" if run.limit else f"exits {run.code}"
            return revision, [Passage(f"the test command {ending}", run.printed[-_MAX_OUTPUT:])]
        if not self._topic.test_budget:
            return revision, []
        # A task may be meant to change what the tests say, so those from before it are not held against it.
        survey = self._replay.survey(Surveying(self.commit, revision.commit))
        judge = RevisionJudge(self._suites, survey, revision.commit, self.commit, None, self._topic.test_budget)
        report = judge.report()
        faults = [Passage(f"it breaks {listed(report.broken)}", run.printed[-_MAX_OUTPUT:]) for run in judge.evidence]
        return structs.replace(revision, tests=result_of(report), report=report), faults

    def _failing_proofs(self, point: Objection, commit: str) -> list[Passage]:
        wanted = [ScriptRun(proof.script, commit, objections=(point.id,)) for proof in point.proofs if proof.confirmed]
        runs = self._replay.each(wanted, self._replay.run)
        return [Passage("its proof still fails", run.printed[-_MAX_OUTPUT:]) for run in runs if not run.passed]

    def _run_tests(self, command: str, commit: str, label: str) -> Tried:
        """No edit mends a command that cannot be started, and it never counts as passing."""
        failed_starts = 0
        while True:
            wanted = ScriptRun(command, commit, test=True, again=failed_starts)
            run = self._replay.run(wanted)
            if not run.not_run:
                return run
            detail = f"The test command could not be run after {label}: {run.not_run}"
            self._replay.halt(f"{wanted.key}/halt", Outcome.incomplete("tests-not-run", detail))
            failed_starts += 1

    def _accept(self, key: str, revision: Revision, round_: int) -> None:
        self.revisions.append(structs.replace(revision, accepted=True))
        self.post(key, round_)

    def post(self, key: str, round_: int) -> None:
        self._replay.post(key, LedgerSnapshot(round_, self.objections, tuple(self.revisions)))


def _mend_ask(first: Ask, number: int, failed: Revision | None, faults: Sequence[Passage]) -> Ask:
    """The first ask again, on top of the work that failed and with what was wrong with it."""
    assert first.work
    commit = first.commit
    paths = list(first.work.paths)
    if failed:
        commit = failed.commit
        paths += failed.paths
    unique_paths = tuple(dict.fromkeys(paths))
    feedback = [Passage(f"Your last attempt: {fault.heading}", fault.text) for fault in faults]
    suffix = f"mend{number}" if number > 1 else "mend"
    return replace(
        first,
        key=f"{first.key}/{suffix}",
        commit=commit,
        sees=replace(first.sees, passages=(*first.sees.passages, *feedback)),
        stage="mend",
        work=replace(first.work, paths=unique_paths),
    )
