"""What the project's tests say of a revision, compared with the commit that it revises."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from git_debate.core.events import Tried
from git_debate.core.replay import ScriptRun, Surveying
from git_debate.core.suites import FixReport, FoundSuite, Survey
from git_debate.core.text import one_line
from git_debate.core.values import Tests
from git_debate.formats.shared.suite_runs import SuiteRuns, failed_in, passed_in, reported_in, vouched_in
from git_debate.formats.shared.suites_without_fix import RunsWithoutFix

_MIN_SECONDS = 1  # no suite is begun with less of the budget left
_HANG_FACTOR = 3  # a suite that is stopped after this many times as long as it took on the head has hung


@dataclass
class _Findings:
    """As the fields of a FixReport."""

    ran: list[str] = field(default_factory=list)
    broken: set[str] = field(default_factory=set)
    altered: set[str] = field(default_factory=set)
    replaced: set[str] = field(default_factory=set)
    removed: set[str] = field(default_factory=set)
    renamed: set[str] = field(default_factory=set)
    flaky: set[str] = field(default_factory=set)
    failed_before: set[str] = field(default_factory=set)
    gaps: list[str] = field(default_factory=list)


@dataclass
class RevisionJudge:
    runs: SuiteRuns
    survey: Survey
    revision: str
    head: str  # the commit that it revises
    base: str | None  # None if the revision is free to change the tests, so that the head's are not held against it
    budget: float | None  # None for a command that the user gave, which has a time limit of its own
    must_pass: bool = False  # the head breaks that command, so failing there too is no excuse
    tries_without: bool = False  # whether its tests are also run without the fix, which decides nothing
    evidence: list[Tried] = field(default_factory=list)  # the runs that show what is held against the revision
    _found: _Findings = field(default_factory=_Findings)
    _seconds: float | None = None  # for each run of the suite at hand
    _without: RunsWithoutFix = field(init=False)

    def __post_init__(self) -> None:
        writes_tests = self.survey.writes_tests if self.tries_without else None
        self._without = RunsWithoutFix(self.runs, writes_tests, self.budget)

    def report(self) -> FixReport:
        found = self._found
        found.gaps += self.survey.missing
        left = self.budget
        for suite in self.survey.suites:
            if left is not None and left < _MIN_SECONDS:
                found.gaps.append(f"`{suite.command}` was not run, as the {self.budget:g} s for tests were spent.")
                continue
            # The head has nothing to compare a new test that hangs with, so time is kept for a wider suite to show it.
            self._seconds = left / _HANG_FACTOR if left and suite.added else left
            took = self._judge(suite)
            if found.broken:
                break
            if left is not None:
                left -= took
        names = self.runs.names
        is_whole = len(found.ran) == len(self.survey.suites)
        failing_without = self._without.failing(found.flaky, is_whole) if found.ran and not found.broken else None
        return FixReport(
            ran=tuple(found.ran),
            broken=names(found.broken),
            altered=names(found.altered),
            replaced=names(found.replaced - found.altered),
            removed=names(found.removed - found.altered - found.replaced),
            renamed=names(found.renamed - found.altered),
            flaky=names(found.flaky - found.broken - found.altered),
            failed_before=names(found.failed_before),
            gaps=tuple(found.gaps),
            failing_without=None if failing_without is None else names(failing_without),
        )

    def _wanted(self, suite: FoundSuite, commit: str, tests_of: str | None = None) -> ScriptRun:
        found_for = None if self.budget is None else Surveying(self.head, self.revision)
        return ScriptRun(suite.command, commit, True, tests_of=tests_of, seconds=self._seconds, found_for=found_for)

    def _judge(self, suite: FoundSuite) -> float:
        """Gives the seconds that it took of the budget."""
        holds_to_the_head = self.base is not None and not suite.added
        if suite.deleted and not holds_to_the_head:
            return 0
        own = crossed = self._wanted(suite, self.revision)
        if holds_to_the_head and self.survey.edits_tests:
            crossed = self._wanted(suite, self.revision, tests_of=self.head)
        if suite.deleted:
            own = crossed
        # Only the head's own run shows which tests there were, since source code can generate them.
        beside = [self._wanted(suite, self.head)] if holds_to_the_head and suite.reports else []
        without = [] if suite.deleted else self._without.wanted(self._wanted(suite, self.head, tests_of=self.revision))
        own_run, crossed_run, *_ = self.runs.each([own, crossed, *beside, *without])

        gap = self._cut_off(suite, own_run) or self._cut_off(suite, crossed_run)
        if not (suite.deleted or self._cut_off(suite, own_run)):
            gap = self._judge_own_tests(suite, own, crossed) or gap
        if holds_to_the_head and not (self._found.broken or self._cut_off(suite, crossed_run)):
            gap = self._judge_head_tests(suite, own, crossed) or gap
        for wanted in without:
            self._without.compare(wanted, self.runs.best(own), None if crossed == own else crossed_run)
        if gap and not self._found.broken:
            self._found.gaps.append(f"`{suite.command}` {gap}.")
        else:
            self._found.ran.append(suite.command)
        return max(own_run.seconds, crossed_run.seconds)

    def _cut_off(self, suite: FoundSuite, run: Tried) -> str | None:
        """What stopped the run, unless the suite is quick on the head. Then it has hung, which is a failure."""
        if run.lacks_dependency:
            return _not_run(run)
        if not run.limit or self._seconds is None:
            return None
        if suite.added:
            return run.limit
        quick = self._seconds / _HANG_FACTOR
        head = self.runs.run(replace(self._wanted(suite, self.head), seconds=quick))
        return run.limit if head.limit or head.not_run or head.seconds > quick else None

    def _judge_own_tests(self, suite: FoundSuite, own: ScriptRun, crossed: ScriptRun) -> str | None:
        """The tests as the revision has them. Gives the reason why they say nothing, if they do not."""
        found = self._found
        run = self.runs.run(own)
        if failed := failed_in(run):
            head = self._wanted(suite, self.head)
            head_run = self.runs.run(head)
            new = _new_failures(suite, run, head_run, self.runs.run(crossed))
            steady = self.runs.steady(new, own, head)
            found.broken |= steady
            found.flaky |= new - steady
            found.failed_before |= failed & failed_in(head_run) & reported_in(run)
            if steady:
                self.evidence.append(run)
                return None
            if run.not_run and not new:
                return _not_run(run)
            if failed - new - failed_in(head_run):
                return "fails, and it cannot be told whether it did so before"
            run = self.runs.best(own)
        if vouched_in(run):
            return None
        return "ran no test" if run.results and not run.results.failed else "does not pass without the revision either"

    def _judge_head_tests(self, suite: FoundSuite, own: ScriptRun, crossed: ScriptRun) -> str | None:
        """Whether the revised code passes every test that the head passed, as the head has it."""
        found = self._found
        own_run = self.runs.best(own)
        crossed_run = self.runs.best(crossed)
        if crossed_run.results and not (own_run.limit or own_run.lacks_dependency):
            found.removed |= vouched_in(crossed_run) - passed_in(own_run) - failed_in(own_run)
        if crossed_run.passed and not suite.reports:
            return None
        head = self._wanted(suite, self.head)
        head_run = self.runs.run(head)
        lost = vouched_in(head_run) - passed_in(crossed_run)
        renamed = _renamed(head_run, crossed_run)
        found.renamed |= renamed
        lost -= renamed
        if self.must_pass and own_run.passed:
            lost = {suite.command} - passed_in(crossed_run)
        steady = self.runs.steady(lost, crossed, head)
        found.flaky |= lost - steady
        replaced = self._pinning_the_fault(suite, steady, own_run, head_run)
        found.replaced |= replaced
        found.altered |= steady - replaced
        if steady - replaced:
            self.evidence.append(crossed_run)
        elif crossed != own and self.budget and (head_run.limit or head_run.not_run) and not crossed_run.passed:
            return "fails with the head's tests, and it cannot be told whether it did so before"
        elif suite.deleted and not vouched_in(crossed_run):
            return "passes no test"
        return None

    def _pinning_the_fault(self, suite: FoundSuite, lost: set[str], own: Tried, head: Tried) -> set[str]:
        """Those of the head's tests that a sound fix had to rewrite.

        Such a test holds nothing that was so before the change, and as rewritten it tells the fix from the head.
        """
        rewritten = lost & reported_in(own) & passed_in(own)
        if not rewritten or not self.survey.rewrites_tests:
            return set()
        assert self.base
        base_code, base_tests, head_code = self.runs.each(
            [
                self._wanted(suite, self.base, tests_of=self.head),
                self._wanted(suite, self.revision, tests_of=self.base),
                self._wanted(suite, self.head, tests_of=self.revision),
            ]
        )
        if any(run.limit or run.not_run for run in (base_code, base_tests)):
            return set()
        held_before = passed_in(base_code) | (reported_in(base_tests) - passed_in(base_tests))
        # Where a file of the base's tests does not load, any test that goes unreported may have been in it.
        if failed_in(base_tests) - reported_in(head) - {suite.command}:
            held_before |= rewritten - passed_in(base_tests)
        return (rewritten - held_before) & failed_in(head_code)


def _not_run(run: Tried) -> str:
    return f"could not be run: {one_line(run.not_run or '', 300).rstrip('.')}"


def _new_failures(suite: FoundSuite, run: Tried, head: Tried, crossed: Tried) -> set[str]:
    """What fails on the revision, and either passed on the head or is new."""
    failed = failed_in(run)
    passed_before = passed_in(head)
    if failed == {run.script}:
        lost_all = bool(passed_before) and not reported_in(run)
        is_new = suite.added and not suite.reports and not run.not_run
        return failed if head.passed or lost_all or is_new else set()
    new = failed - failed_in(head)
    # Where tests did not even load on the head, one that it does not report may be an old failure.
    unloaded = failed_in(head) - reported_in(run)
    if unloaded and not suite.added and vouched_in(head) <= reported_in(run):
        added = failed - reported_in(crossed) if reported_in(crossed) else set()
        return new & (passed_before | added)
    return new


def _renamed(head: Tried, crossed: Tried) -> set[str]:
    """Tests of the head's that are gone from the same files of tests, if as many others pass in their place.

    A test can be named after a value in the source, which a sound fix may change.
    """
    if not head.results or not crossed.results or failed_in(crossed) - failed_in(head):
        return set()
    gone = vouched_in(head) - reported_in(crossed)
    new = vouched_in(crossed) - reported_in(head)
    return gone if len(gone) <= len(new) else set()


def result_of(report: FixReport) -> Tests:
    if report.broken:
        return Tests.BROKEN
    if report.altered:
        return Tests.ALTERED
    return Tests.PASSED if report.ran else Tests.UNTESTED
