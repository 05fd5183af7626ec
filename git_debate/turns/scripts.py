"""One run of a proof or of some tests, on a throwaway checkout."""

import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache, partial

from msgspec.structs import replace

from git_debate.core.events import Surveyed, Tried
from git_debate.core.replay import ScriptRun, Surveying
from git_debate.core.suites import SuiteResults
from git_debate.core.text import one_line
from git_debate.core.topic import Topic
from git_debate.languages import LANGUAGES
from git_debate.languages.base import TestResult
from git_debate.languages.dependencies import NewDependencies
from git_debate.repo.git import Repository
from git_debate.repo.labels import CannotUnmask
from git_debate.repo.tree_files import TreeFiles
from git_debate.sandbox import NotRun, Ran
from git_debate.secrets import PLACEHOLDER
from git_debate.turns.diffs import Diffs
from git_debate.turns.head_tests import with_suites_of, with_tests_of
from git_debate.turns.run_masks import RunMask
from git_debate.turns.sandboxed import Sandbox, SandboxSettings
from git_debate.turns.suites import Runnable, Surveyor


class ScriptRunner:
    """Threads may share one, and should: it remembers what is slow to find out."""

    def __init__(
        self,
        repo: Repository,
        topic: Topic,
        diffs: Diffs,
        timeout: float,
        stop: threading.Event,
        settings: SandboxSettings | None = None,
    ) -> None:
        usual = settings or SandboxSettings.of(topic)
        self._topic = topic
        self._timeout = timeout
        self._stop = stop
        self._sandbox = Sandbox(repo, usual)
        self._sandbox_near = cache(lambda path: Sandbox(repo, replace(usual, near=(path,))))
        self._mask = cache(partial(RunMask, repo, topic, diffs, stop=stop))
        self._surveyor = cache(partial(Surveyor, repo, changed=[file.path for file in topic.change.files]))
        self._with_tests_of = cache(partial(with_tests_of, repo))
        self._with_suites_of = cache(partial(with_suites_of, repo, command=topic.test))
        self._new_dependencies = cache(partial(NewDependencies.of, partial(TreeFiles, repo), topic.change))
        self._printed_on_the_base = cache(self._run_on_the_base)

    def survey(self, wanted: Surveying) -> Surveyed:
        surveyor = self._surveyor(wanted)
        survey = surveyor.edits(self._with_suites_of(wanted.revision, wanted.head))
        if self._topic.test_budget:
            suites = tuple(replace(each.found, command=name) for name, each in self._suites(wanted).items())
            missing = tuple(map(self._mask(wanted.revision).shown, surveyor.missing))
            survey = replace(survey, suites=suites, missing=missing)
        return Surveyed(wanted.key, survey)

    def run(self, wanted: ScriptRun, building: Callable[[], AbstractContextManager[None]] = nullcontext) -> Tried:
        """If the commit has to be built first, that happens inside `building`."""
        began = time.monotonic()
        tried = self._run(wanted, building)
        return replace(tried, took=round(time.monotonic() - began, 3))

    def _run(self, wanted: ScriptRun, building: Callable[[], AbstractContextManager[None]]) -> Tried:
        asked = wanted.tried()
        mask = self._mask(wanted.commit)
        try:
            # With a label where the real code has the value, a proof would pass or fail for the wrong reason.
            given = {} if wanted.test else mask.legend.values_for(wanted.script)
        except CannotUnmask as why:
            return replace(asked, limit=str(why))
        script = PLACEHOLDER.sub(lambda label: given.get(label[0], label[0]), wanted.script)
        suite = None
        if wanted.found_for:
            suite = self._suites(wanted.found_for).get(wanted.script)
            if suite is None:  # the debate was resumed with other tools installed
                return replace(asked, not_run="These tests are no longer found.")
            script = suite.script

        commit = wanted.commit
        masks = [mask]
        if wanted.tests_of:
            cross = self._with_suites_of if wanted.test else self._with_tests_of
            commit = cross(commit, wanted.tests_of)
            masks.append(self._mask(wanted.tests_of))
            if commit == wanted.commit and not wanted.test:  # the two have the same tests
                asked = replace(asked, tests_of=None)

        def shown(text: str) -> str:
            for each in masks:
                text = each.shown(text, wanted.script, given)
            return text

        sandbox = self._sandbox_for(suite)
        on_the_base = partial(self._printed_on_the_base, sandbox, script, self._seconds(wanted))
        try:
            if sandbox.needs_build(commit):
                with building():
                    sandbox.build(commit, self._stop)
            ran = sandbox.run(script, commit, self._seconds(wanted), self._stop)
        except NotRun as cause:
            lacking = self._lacking(wanted, str(cause), on_the_base)
            said = one_line(shown(lacking or str(cause)), 600)
            return replace(asked, not_run=said, lacks_dependency=bool(lacking))
        if ran.code and not ran.limit and (lacking := self._lacking(wanted, _printed(ran), on_the_base)):
            return replace(asked, output=shown(ran.output), not_run=shown(lacking), lacks_dependency=True)
        return replace(
            asked,
            code=ran.code,
            output=shown(ran.output),
            seconds=round(ran.seconds, 3),
            limit=ran.limit,
            results=_results(suite, ran, shown) if suite else None,
            warning=shown(ran.warning) if ran.warning else None,
        )

    def _lacking(self, wanted: ScriptRun, printed: str, on_the_base: Callable[[], str]) -> str | None:
        if wanted.commit == self._topic.change.base:
            return None
        return self._new_dependencies().why_not_run(printed, on_the_base)

    def _run_on_the_base(self, sandbox: Sandbox, script: str, seconds: float) -> str:
        base = self._topic.change.base
        try:
            if sandbox.needs_build(base):
                sandbox.build(base, self._stop)
            return _printed(sandbox.run(script, base, seconds, self._stop))
        except NotRun as cause:
            return str(cause)

    def _sandbox_for(self, suite: Runnable | None) -> Sandbox:
        """A revision can reach into a subproject that the change leaves alone, and that is not built otherwise."""
        built = [(each.language, each.folder) for each in self._topic.subprojects]
        if suite is None or (suite.subproject.language, suite.subproject.folder) in built:
            return self._sandbox
        return self._sandbox_near(suite.path)

    def _seconds(self, wanted: ScriptRun) -> float:
        usual = self._timeout if wanted.test else min(self._topic.proof_timeout, self._timeout)
        return wanted.seconds or usual

    def _suites(self, wanted: Surveying) -> dict[str, Runnable]:
        """By the name that the record knows them under. A script is not stored, since it may hold a secret."""
        mask = self._mask(wanted.revision)
        return {mask.shown(each.found.command): each for each in self._surveyor(wanted).suites}


def _printed(ran: Ran) -> str:
    return "\n".join([ran.output, ran.warning or "", *ran.reports.values()])


def _results(suite: Runnable, ran: Ran, shown: Callable[[str], str]) -> SuiteResults | None:
    """A test's name can hold its data, and so a secret. The report of a run that was stopped is not whole."""
    if ran.limit or not any(text.strip() for text in ran.reports.values()):
        return None
    results = LANGUAGES[suite.subproject.language].results(suite.subproject, ran.reports)
    names = [" ".join(name.splitlines()) for name in results]
    masked_names = shown("\n".join(names)).split("\n")
    if len(masked_names) != len(names):  # a secret was found across lines
        masked_names = [shown(name) for name in names]
    merged: dict[str, str] = {}
    for name, result in zip(masked_names, results.values(), strict=True):
        if merged.get(name) != TestResult.FAILED:
            merged[name] = result
    return SuiteResults.of(merged)
