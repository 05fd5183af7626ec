"""Running the proofs and the tests on fixes in a form that no debate has seen: some of them, or on other work.

They are judged by the same code as in a debate. The runs are not stored, since the debate's rules did not ask for them.
"""

import re
import threading
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from git_debate.core.code import module_of
from git_debate.core.events import Event, Tried
from git_debate.core.ledger import Ledger
from git_debate.core.proofs import own_lines
from git_debate.core.record import INTERRUPTED, Record
from git_debate.core.replay import Replay, ScriptRun, Surveying, Wanted, replay
from git_debate.core.suites import FixReport, listed
from git_debate.core.text import one_line
from git_debate.core.topic import Topic
from git_debate.core.trials import Retrial, run_for_fix, try_fix
from git_debate.core.values import Given, Objection, Outcome, ParsedReply, Proof, Revision, Tests
from git_debate.formats.review.tests import Tester
from git_debate.repo.copies import Ground
from git_debate.repo.git import Repository
from git_debate.repo.merging import renamed
from git_debate.repo.revisions import changed_paths
from git_debate.repo.worktree import commit_tree
from git_debate.sandbox.cores import usable_cores
from git_debate.trust import require_sealed
from git_debate.turns.diffs import Diffs
from git_debate.turns.scripts import ScriptRunner

T = TypeVar("T")


class Finding(Struct, frozen=True):
    text: str  # a sentence, without its full stop if it is a failure
    failed: bool = False
    objection: str | None = None  # whose proof failed


class Trial:
    def __init__(self, repo: Repository, record: Record, ground: Ground) -> None:
        topic = record.topic
        if not ground.is_reviewed:
            # What the user's later work has broken is not held against the fixes.
            topic = replace(topic, change=replace(topic.change, head=ground.commit, tree=ground.tree), since=None)
        require_sealed(repo, topic)
        self._repo = repo
        self._record = record
        self._topic = topic
        paths = [objection.claim.path for objection in record.tally.objections if objection.claim.path]
        changed = set(changed_paths(repo, record.topic.change.tree, ground.tree))
        self._renamed = renamed(repo, record.topic.change.tree, ground.tree, sorted(changed.intersection(paths)))
        self._events: list[Event] = [replace(record.opened, topic=topic)]
        self._stop = threading.Event()
        self._scripts = ScriptRunner(repo, topic, Diffs(repo, topic), topic.timeout, self._stop)

    def of(self, tree: str, objections: Sequence[Objection]) -> list[Finding]:
        """What the runs show of this tree, in which these objections are to be fixed. It ends at a failure."""
        commit = commit_tree(self._repo, tree, self._topic.change.head, "The fixes that are to be applied")
        findings = self._driven(partial(self._proofs, commit, objections))
        if any(finding.failed for finding in findings):
            return findings
        return [*findings, *self._driven(partial(self._tests, Revision(commit, tree, ())))]

    def _proofs(self, commit: str, objections: Sequence[Objection], progress: Replay) -> list[Finding]:
        pairs = [(objection, proof) for objection in objections for proof in objection.proofs if proof.confirmed]
        outcomes = progress.each(pairs, lambda pair: _failure(*pair, commit, progress, self._renamed))
        remarks = list(dict.fromkeys(filter(None, outcomes)))
        idle = {remark.objection for remark in remarks}
        proved = ", ".join(objection.id for objection in objections if objection.proved and objection.id not in idle)
        unproved = ", ".join(objection.id for objection in objections if not objection.proved)
        passed = [Finding(f"Proofs that pass on the result: {proved}.")] if proved else []
        unknown = [Finding(f"There is no proof to run for {unproved}.")] if unproved else []
        return [remark for remark in remarks if remark.failed] or [*passed, *remarks, *unknown]

    def _tests(self, revision: Revision, progress: Replay) -> list[Finding]:
        ledger = Ledger(self._topic.change, Given())
        ledger.answer(0, ParsedReply(), revision)
        Tester(progress, self._topic).judge_the_revision(ledger)
        judged = ledger.revisions.all[-1]
        report = judged.report or FixReport()
        if judged.tests is Tests.BROKEN:
            return [Finding(f"The result breaks {listed(report.broken)}", failed=True)]
        if judged.tests is Tests.PASSED:
            return [Finding(f"The result {report.passes()}."), *map(Finding, report.gaps)]
        if judged.tests is None or not judged.tests.needs_ruling or self._was_waived(judged.tests, report):
            return [Finding(" ".join(["No test vouches for the result.", *report.remarks]))]
        doubts = {
            Tests.ALTERED: f"The result does not pass {listed(report.altered)} as your work has it",
            Tests.FAILED_BEFORE: "The test command fails on the result, as it does without the fixes",
            Tests.NOT_RUN: "The test command could not be run on the result",
        }
        return [Finding(doubts[judged.tests], failed=True)]

    def _was_waived(self, tests: Tests, report: FixReport) -> bool:
        """The referee has accepted a revision with this very doubt. Outside a review, tests may be rewritten."""
        if tests is Tests.ALTERED and not self._topic.is_review:
            return True
        alike = [each for each in self._record.tally.revisions if each.accepted and each.tests is tests]
        return any(set(report.altered) <= set((each.report or FixReport()).altered) for each in alike)

    def _driven(self, judge: Callable[[Replay], T]) -> T:
        """As the runner drives a format: it is run again, with each run that it asked for, until it asks for none."""
        results = []

        def rules(progress: Replay, _: Topic) -> Outcome:
            results.append(judge(progress))
            return INTERRUPTED

        with ThreadPoolExecutor(usable_cores()) as pool:
            try:
                while asks := replay(rules, Record(self._record.id, self._events)).asks:
                    self._events += pool.map(self._play, asks)
            except BaseException:
                self._stop.set()
                raise
        return results[-1]

    def _play(self, wanted: Wanted) -> Event:
        if isinstance(wanted, Surveying):
            return self._scripts.survey(wanted)
        assert isinstance(wanted, ScriptRun)
        return self._scripts.run(wanted)


def _failure(
    objection: Objection, proof: Proof, commit: str, progress: Replay, gone: Collection[str]
) -> Finding | None:
    """A proof that is written for a file under its old name may fail for that alone, and then it counts as none."""
    first = progress.run(run_for_fix(proof, objection.claim, proof.shown_on or objection.commit, commit))
    retrial = try_fix(first, lambda wanted: progress.each(wanted, progress.run))
    if retrial is Retrial.PASSES:
        return None
    path = objection.claim.path or ""
    names_it = path in gone and module_of(path) in re.findall(r"\w+", proof.script)
    if names_it and not first.passed:
        text = f"The proof of {objection.id} says nothing of the result, since {one_line(path)} has been renamed."
        return Finding(text, objection=objection.id)
    return Finding(f"The proof of {objection.id} {_how(first)}", failed=True, objection=objection.id)


def _how(first: Tried) -> str:
    if first.passed:
        return "passes on the result only some of the time"
    if why := first.not_run or first.limit:
        return f"could not be run on the result ({one_line(why, 300).rstrip('.')})"
    last_words = [line for line in own_lines(first) if line.strip()][-1:]
    return f"fails on the result ({one_line(''.join(last_words), 160) or f'exit {first.code}'})"
