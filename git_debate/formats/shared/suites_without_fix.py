"""Whether a fix has a test that fails without it: the revision's tests, run on the code that it revises."""

from msgspec.structs import replace

from git_debate.core.events import Tried
from git_debate.core.replay import ScriptRun
from git_debate.formats.shared.suite_runs import SuiteRuns, failed_in, reported_in, vouched_in

_MIN_SECONDS = 1
_HANG_FACTOR = 3  # a run that is stopped after this many times as long as it takes with the fix has hung


class RunsWithoutFix:
    """They go beside the runs that judge the revision, and take none of their time, since a fault may be a hang."""

    def __init__(self, runs: SuiteRuns, writes_tests: bool | None, budget: float | None) -> None:
        self._runs = runs
        self._writes_tests = writes_tests
        self._left = budget
        self._failing: set[str] = set()
        self._in_doubt = writes_tests is None

    def wanted(self, run: ScriptRun) -> list[ScriptRun]:
        """This run within the time that is left, or none if it could tell nothing more."""
        if not self._writes_tests or self._failing:
            return []
        if self._left is None:
            return [run]
        if self._left < _MIN_SECONDS:
            self._in_doubt = True
            return []
        return [replace(run, seconds=min(self._left, run.seconds or self._left))]

    def compare(self, wanted: ScriptRun, fixed: Tried, with_old_tests: Tried | None) -> None:
        """`fixed` is the same suite on the revision, and `with_old_tests` that with the tests from before it."""
        run = self._runs.run(wanted)
        if self._left is not None:
            self._left -= run.seconds
        passing = vouched_in(fixed)
        has_hung = run.seconds > _HANG_FACTOR * fixed.seconds
        if run.not_run or not passing or (run.limit and not has_hung):
            self._in_doubt = True
        elif named := passing & failed_in(run):
            self._failing |= named
        elif failed_in(run) - failed_in(fixed):
            # Tests that do not compile or load without the fix go unreported, and so do the old ones beside them.
            old = reported_in(with_old_tests) if with_old_tests else set()
            self._failing |= (passing - reported_in(run) - old) or {run.script}

    def failing(self, flaky: set[str], all_ran: bool) -> set[str] | None:
        """None if it cannot be told whether there is any."""
        if steady := self._failing - flaky:
            return steady
        is_unsure = self._in_doubt or self._failing or (self._writes_tests and not all_ran)
        return None if is_unsure else set()
