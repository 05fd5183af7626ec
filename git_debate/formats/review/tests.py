"""Having the tool run the project's tests on each revision, and the user's test command on the change itself."""

from msgspec.structs import replace

from git_debate.core.events import Tried
from git_debate.core.ledger import Ledger
from git_debate.core.replay import Replay, ScriptRun, Surveying
from git_debate.core.suites import FixReport, FoundSuite, Survey, listed
from git_debate.core.topic import Severity, Topic
from git_debate.core.values import Claim, Proof, Result, State, Tests
from git_debate.formats.shared.suite_runs import SuiteRuns
from git_debate.formats.shared.suites import RevisionJudge, result_of

_ON_THE_CHANGE = {
    Tests.PASSED: "The test command passes on the change.",
    Tests.BROKEN: "The change breaks the test command.",
    Tests.FAILED_BEFORE: "The test command fails on the change, but does not pass on the base either.",
    Tests.NOT_RUN: "The test command could not be run on the change.",
}
_GIVEN = {
    Tests.PASSED: "The test command passes on the revision.",
    Tests.BROKEN: "The revision breaks the test command, and cannot be accepted as it is.",
    Tests.ALTERED: "The test command passes only with the revision's own tests, so the referee must accept it.",
    Tests.FAILED_BEFORE: "The test command fails on the revision, and failed on the change as submitted too.",
    Tests.NOT_RUN: "The test command could not be run.",
}
_DETECTED = {
    Tests.PASSED: "The revision {passes}.",
    Tests.BROKEN: "The revision breaks {broken}, and cannot be accepted as it is.",
    Tests.ALTERED: "The revision changes or switches off tests that the head passes, so the referee must accept it.",
    Tests.UNTESTED: "The revision is untested.",
}
_JUDGE_THE_REWRITE = "The reviewer is to uphold the objection if a rewritten test was right as the head has it."


class Tester:
    def __init__(self, replay: Replay, topic: Topic) -> None:
        self._replay = replay
        self._topic = topic
        self._runs = SuiteRuns(replay)
        self.on_the_change: Tests | None = None
        self.raised: str | None = None  # the objection that the change breaks the command, if round 1 brought it
        self.latest: list[str] = []  # the notices that the seats have yet to be given
        self._evidence: list[Tried] = []
        self._disclosed = 0  # how much of the evidence the seats may see

    def judge_the_change(self, ledger: Ledger, round_: int, owner: str) -> bool:
        """Raise a blocker if the test command passes on the base and not on the head. False if nothing was to run."""
        command, change = self._topic.test, self._topic.change
        if not (command and self._topic.cross_checks) or self.on_the_change:
            return False
        head = ScriptRun(command, change.head, test=True)
        base = ScriptRun(command, change.base, test=True)
        self.on_the_change = self._compare(head, base)
        self.latest = [_ON_THE_CHANGE[self.on_the_change]]
        run = self._runs.run(head)
        # Otherwise any change could switch the command off by adding a dependency.
        is_stopped = run.lacks_dependency and self._runs.run(base).passed
        if self.on_the_change is Tests.BROKEN or is_stopped:
            self._evidence.append(run)
            if command not in _broken_commands(ledger):
                proof = Proof(command, Result.REGRESSION, test=True)
                ledger.raise_proved(_claim(run, change.tree), round_, (owner,), proof)
                self.raised = list(ledger.objections)[-1] if round_ else None
        return True

    def _compare(self, head: ScriptRun, base: ScriptRun) -> Tests:
        run = self._runs.run(head)
        if run.passed:
            return Tests.PASSED
        if run.lacks_dependency:
            return Tests.NOT_RUN
        if self._runs.run(base).passed and self._runs.steady({head.script}, head, base):
            return Tests.BROKEN
        if self._runs.best(head).passed:
            return Tests.PASSED
        return Tests.NOT_RUN if run.not_run else Tests.FAILED_BEFORE

    def must_be_awaited(self, ledger: Ledger) -> bool:
        """Whether the reviewer needs the result to judge the revision. Otherwise the tests run beside its call."""
        if self._topic.test or _broken_commands(ledger):
            return True
        return bool(self._topic.test_budget) and self._survey(ledger).rewrites_tests

    def judge_the_revision(self, ledger: Ledger) -> list[str]:
        """Enter how the tests come out on the latest revision. Gives the notices, if this debate runs any."""
        topic = self._topic
        notices = []
        for command in _broken_commands(ledger):
            tests, _ = self._given(command, ledger)
            if tests in (Tests.PASSED, Tests.ALTERED) and (command == topic.test or tests is Tests.PASSED):
                ledger.passed([(command, ledger.commit)])
            elif command != topic.test:
                notices.append(f"`{command}`, which the change breaks, does not pass with the head's tests.")
        if topic.test:
            tests, report = self._given(topic.test, ledger)
            notices += [_GIVEN[tests], *report.without_the_fix]
        elif topic.test_budget:
            report = self._judged(self._survey(ledger), ledger, topic.test_budget)
            tests = result_of(report)
            notices.append(_DETECTED[tests].format(passes=report.passes(), broken=listed(report.broken)))
            notices += [*report.remarks, *([_JUDGE_THE_REWRITE] if report.replaced else [])]
        if topic.test or topic.test_budget:
            ledger.revisions = ledger.revisions.with_latest(tests=tests, report=report)
        self.latest = notices
        return notices

    def disclose(self) -> list[str]:
        """The notices, once. From now on the seats also see the runs that these rest on."""
        notices, self.latest = self.latest, []
        self._disclosed = len(self._evidence)
        return notices

    def runs(self, commit: str) -> tuple[Tried, ...]:
        """Those that show what is held against this commit."""
        disclosed = {run.key: run for run in self._evidence[: self._disclosed]}
        return tuple(run for run in disclosed.values() if run.commit == commit)

    def _survey(self, ledger: Ledger) -> Survey:
        return self._replay.survey(Surveying(self._topic.change.head, ledger.commit))

    def _given(self, command: str, ledger: Ledger) -> tuple[Tests, FixReport]:
        """A command of the user's must pass. Where it cannot judge the revision, the user is asked."""
        own = ScriptRun(command, ledger.commit, test=True)
        must_pass = command in _broken_commands(ledger)
        if self._topic.cross_checks or must_pass:
            survey = replace(self._survey(ledger), suites=(FoundSuite(command),), missing=())
            report = self._judged(survey, ledger, None, must_pass)
        else:
            report = self._by_one_run(own)
        tests = result_of(report)
        run = self._runs.best(own)
        if not run.passed:
            self._evidence.append(run)
        if tests is Tests.UNTESTED:
            tests = Tests.NOT_RUN if run.not_run else Tests.FAILED_BEFORE
        return tests, report

    def _by_one_run(self, own: ScriptRun) -> FixReport:
        if self._runs.run(own).passed:
            return FixReport(ran=(own.script,))
        if self._runs.run(replace(own, commit=self._topic.change.head)).passed:
            return FixReport(ran=(own.script,), broken=(own.script,))
        return FixReport()

    def _judged(self, survey: Survey, ledger: Ledger, budget: float | None, must_pass: bool = False) -> FixReport:
        change = self._topic.change
        # A command that only an earlier debate was given is run as a blocker's proof, and nothing else is asked of it.
        is_reported = budget is not None or survey.suites[0].command == self._topic.test
        commits = ledger.commit, change.head, change.base
        judge = RevisionJudge(self._runs, survey, *commits, budget, must_pass, tries_without=is_reported)
        report = judge.report()
        self._evidence += judge.evidence
        return report


def _broken_commands(ledger: Ledger) -> list[str]:
    """The test commands that are the proof of a blocker, of this debate's or an earlier one's."""
    held = [o for o in ledger.objections.values() if o.stands or o.state is State.RESOLVED]
    return list(dict.fromkeys(proof.script for o in held for proof in o.proofs if proof.test and proof.confirmed))


def _claim(run: Tried, tree: str) -> Claim:
    command = run.script
    title, what = "The change breaks the test command", "fails on the change each time."
    if run.lacks_dependency:
        title = "The test command cannot run on the change"
        what = f"cannot run on the change. {run.not_run} Install that and review again, or dismiss this by a ruling."
    text = f"The tool raised this: the user's test command passes on the base, and {what}\n\n```proof\n{command}\n```"
    # An exit status does not tell one fault from another, so a dismissal is to cover this very code and no other.
    return Claim(Severity.MAJOR, title, text=text, proof=command, source=f"tree {tree}")
