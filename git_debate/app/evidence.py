"""Gathering what is known of a change: the blockers that it brings, and how much of it has been read.

No model is called here, and nothing is decided. core/policy.py weighs what is found.
"""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from git_debate import __version__, config
from git_debate.app.pull_memory import faults_of_pull_requests
from git_debate.core import policy
from git_debate.core.code import Comparison
from git_debate.core.coverage import ABSENT, Progress, Search
from git_debate.core.dismissals import followed
from git_debate.core.events import Tried
from git_debate.core.faults import Fault, Showing, Standing, Trace, names_what_is_gone, placed, trace
from git_debate.core.policy import Evidence
from git_debate.core.proofs import fails_as_predicted
from git_debate.core.record import Record
from git_debate.core.replay import ScriptRun
from git_debate.core.sites import Site, is_touched, presence
from git_debate.core.source_text import can_prove_a_fix, is_cosmetic, only_reads, rests_on_text
from git_debate.core.topic import Change, Proofs, Topic
from git_debate.core.trials import Retrial, is_steady, run_for_fix, try_fault, try_fix
from git_debate.core.values import Claim, Decision, Dismissal, Objection, Proof, Result
from git_debate.history import Entry, History
from git_debate.repo import leaks, versions
from git_debate.repo.git import Repository
from git_debate.repo.revisions import tree_of
from git_debate.repo.trees import all_present, fingerprint, missing_commits
from git_debate.sandbox.cores import usable_cores

if TYPE_CHECKING:
    from git_debate.turns.scripts import ScriptRunner


def dismissals_for(repo: Repository, change: Change, stored: Sequence[Dismissal]) -> tuple[Dismissal, ...]:
    """Each at the place that its code has in the change's head."""
    renamed = {file.old_path: file.path for file in change.files if file.old_path}
    if not stored:
        return ()
    comparison = versions.compare_change(repo, change, change.head, {each.path for each in stored})
    moved = (followed(dismissal, comparison, renamed) for dismissal in stored)
    return tuple(dict.fromkeys(filter(None, moved)))


class Blockers:
    """Which of the faults that this clone knows a change brings."""

    def __init__(self, repo: Repository, change: Change, had: Sequence[str], proving: Topic | None) -> None:
        """A fault that any commit in `had` holds already is not brought. `proving` says how proofs may be run."""
        self._repo = repo
        self._change = change
        self._had = had or [change.base]
        self._proving = proving
        self._stop = threading.Event()
        self._confined: set[str] = set()  # the faults whose proofs get a sandbox, although the user wants none

    def standing(
        self, entries: Sequence[Entry], stored: Sequence[Dismissal], skip: Sequence[str] = ()
    ) -> list[Standing]:
        sightings = [(entry.id, sighting) for entry in entries for sighting in entry.sightings]
        faults = [fault for fault in policy.known_faults(sightings) if fault.key not in skip]
        if not faults:
            return []
        if self._proving and self._proving.proofs is Proofs.UNSANDBOXED:
            self._confined = faults_of_pull_requests(self._repo, entries)
        paths = {path for fault in faults for path in fault.paths} | {each.path for each in stored}
        comparisons = {base: self._compare(base, paths) for base in self._had}
        first = comparisons[self._had[0]]
        dismissals = [each for dismissal in stored if (each := followed(dismissal, first, {}))]
        suspects = []
        for fault in faults:
            traces = {base: trace(fault, each, self._change.tree) for base, each in comparisons.items()}
            if all(map(policy.concerns, traces.values())):
                suspect = Standing(fault, placed(fault, first), proved=False, altered=False)
                if not policy.is_dismissed(fault, suspect.claim, stored, dismissals):
                    suspects.append((suspect, traces))
        with self._pool() as pool:
            found = pool.map(lambda pair: self._examine(pair[0], pair[1], first), suspects)
            return sorted(filter(None, found), key=lambda blocker: blocker.fault.objection.weight)

    def are_confined(self, blockers: Sequence[Standing]) -> bool:
        """Whether a debate that takes these over must use the sandbox, against the user's settings."""
        return any(blocker.fault.key in self._confined for blocker in blockers)

    def _compare(self, base: str, paths: set[str]) -> Comparison:
        return versions.compare_change(self._repo, replace(self._change, base=base), self._change.head, paths)

    @contextmanager
    def _pool(self) -> Iterator[ThreadPoolExecutor]:
        with ThreadPoolExecutor(usable_cores()) as pool:
            try:
                yield pool
            finally:
                self._stop.set()

    def _examine(self, suspect: Standing, traces: Mapping[str, Trace], comparison: Comparison) -> Standing | None:
        fault = suspect.fault
        if self._has_passed_here(fault):
            return None
        fault = self._with_faulty_commits(fault)
        claim = suspect.claim
        # A script that was never run may yet show the fault.
        usable = [each for each in fault.objection.proofs if each.confirmed or each.result is Result.NOT_RUN]
        proofs = [
            each
            for each in usable
            if self._may_run(each) and not names_what_is_gone(each.script, fault, comparison.new)
        ]
        is_altered = cache(lambda: self._is_altered(fault, claim, comparison))
        runs = _Runs(self._run_sandboxed if fault.key in self._confined else self._run)
        at_head = _together([self._at_head(proof, claim, runs, is_altered) for proof in proofs], proofs)
        stopped = self._stopped(proofs, runs) if at_head is Showing.NOTHING else None
        for base, traced in traces.items():
            # The base's run is made only where the answer depends on it.
            answers = {policy.brings(traced, at_head, at_base, bool(stopped)) for at_base in Showing}
            needed = proofs if len(answers) > 1 else []
            at_base = _together([runs.showing(proof, base) for proof in needed], needed)
            if not policy.brings(traced, at_head, at_base, bool(stopped)):
                return None
        proved = at_head is Showing.FAILS
        if proved and not fault.objection.proved:
            fault = self._with_first_results(fault, proofs, runs)
        made = runs.on([self._change.head, self._change.base])
        return Standing(fault, claim, proved, altered=not proved and is_altered(), runs=made, stopped=stopped)

    def _stopped(self, proofs: Sequence[Proof], runs: "_Runs") -> str | None:
        """Why a confirmed proof cannot run on the head. If it cannot on the base either, the machine is to blame."""
        for proof in (each for each in proofs if each.confirmed):
            why = runs.first(proof, self._change.head).not_run
            if why and not runs.first(proof, self._change.base).not_run:
                return why
        return None

    def _with_faulty_commits(self, fault: Fault) -> Fault:
        """With each proof naming the commit on which it showed the fault, unless git has collected that."""
        objection = fault.objection
        was_passed = any(mend.scripts for mend in fault.mends)
        proofs = []
        for proof in objection.proofs:
            if proof.confirmed:
                commit = proof.shown_on or objection.commit
                shown_on = commit if commit and all_present(self._repo, [commit]) else ""
                proof = replace(proof, shown_on=shown_on, has_passed=proof.has_passed or was_passed)
            proofs.append(proof)
        return replace(fault, objection=replace(objection, proofs=tuple(proofs)))

    def _with_first_results(self, fault: Fault, tried: Sequence[Proof], runs: "_Runs") -> Fault:
        """These proofs have had their first real run, and have yet to be compared with the base."""
        proofs = []
        for proof in fault.objection.proofs:
            if proof in tried:
                head = runs.first(proof, self._change.head)
                proof = try_fault(head, runs.first(proof, self._change.base), runs)
            proofs.append(proof)
        return replace(fault, objection=replace(fault.objection, proofs=tuple(proofs)))

    def _has_passed_here(self, fault: Fault) -> bool:
        """Whether a debate has already seen its proofs pass on this very tree, under these settings."""
        here = (self._change.tree, self._proving.script_settings) if self._proving else None
        return any((mend.tree, mend.scripts) == here for mend in fault.mends)

    def _may_run(self, proof: Proof) -> bool:
        return self._proving is not None and (proof.test or self._proving.runs_proofs)

    def _at_head(self, proof: Proof, claim: Claim, runs: "_Runs", is_altered: Callable[[], bool]) -> Showing:
        head = self._change.head
        (first,) = runs([run_for_fix(proof, claim, proof.shown_on, head)])
        if not first.passed:
            showing = runs.shown_by(first)
            # Old tests may no longer build with this code, and the proof can still show the fault without them.
            if showing is Showing.NOTHING and first.tests_of and fails_as_predicted(runs.first(proof, head)):
                return runs.showing(proof, head)
            return showing
        if not proof.confirmed or not can_prove_a_fix(proof, claim):
            return Showing.NOTHING
        if only_reads(proof, claim) and self._is_cosmetic(proof, claim):
            return Showing.NOTHING
        # Without the commit that has the tests as they were, only an edit of the fault's own code is believed.
        if not (proof.shown_on or proof.test or is_altered()):
            return Showing.NOTHING
        return Showing.PASSES if try_fix(first, runs) is Retrial.PASSES else Showing.NOTHING

    def _is_cosmetic(self, proof: Proof, claim: Claim) -> bool:
        if not proof.shown_on:
            return False
        since = versions.compare(self._repo, proof.shown_on, self._change.head, [claim.path] if claim.path else [])
        return is_cosmetic(claim, [proof], since)

    def _run(self, wanted: ScriptRun) -> Tried:
        return self._scripts.run(wanted)

    def _run_sandboxed(self, wanted: ScriptRun) -> Tried:
        return self._sandboxed_scripts.run(wanted)

    @cached_property
    def _scripts(self) -> "ScriptRunner":
        assert self._proving
        return self._runner(self._proving)

    @cached_property
    def _sandboxed_scripts(self) -> "ScriptRunner":
        assert self._proving
        return self._runner(replace(self._proving, proofs=Proofs.SANDBOX))

    def _runner(self, topic: Topic) -> "ScriptRunner":
        from git_debate.turns.diffs import Diffs
        from git_debate.turns.scripts import ScriptRunner

        return ScriptRunner(self._repo, topic, Diffs(self._repo, topic), topic.timeout, self._stop)

    def _is_altered(self, fault: Fault, claim: Claim, comparison: Comparison) -> bool:
        objection = replace(fault.objection, claim=claim)
        return all(self._is_altered_since(site, objection, comparison) for site in fault.sites)

    def _is_altered_since(self, site: Site, objection: Objection, comparison: Comparison) -> bool:
        if not self._change.patch and all_present(self._repo, [site.commit]):
            since = versions.compare(self._repo, site.commit, self._change.head, site.paths)
            cosmetic = rests_on_text(objection) and is_cosmetic(objection.claim, objection.proofs, since)
            return is_touched(site, since) and not cosmetic
        named = [region for region in site.regions if region.name is not None]
        return not named or not all(presence(region, comparison.new).exact for region in named)


class _Runs:
    """The runs of one fault's proofs. None of them is made twice."""

    def __init__(self, run: Callable[[ScriptRun], Tried]) -> None:
        self._run = run
        self._made: dict[str, Tried] = {}

    def __call__(self, wanted: Sequence[ScriptRun]) -> list[Tried]:
        for each in wanted:
            if each.key not in self._made:
                self._made[each.key] = self._run(each)
        return [self._made[each.key] for each in wanted]

    def first(self, proof: Proof, commit: str) -> Tried:
        return self([ScriptRun(proof.script, commit, test=proof.test)])[0]

    def showing(self, proof: Proof, commit: str) -> Showing:
        return self.shown_by(self.first(proof, commit))

    def shown_by(self, first: Tried) -> Showing:
        if not (first.passed or fails_as_predicted(first)) or not is_steady([first], self):
            return Showing.NOTHING
        return Showing.PASSES if first.passed else Showing.FAILS

    def on(self, commits: Sequence[str]) -> tuple[Tried, ...]:
        return tuple(run for run in self._made.values() if run.commit in commits)


def _together(showings: Sequence[Showing], proofs: Sequence[Proof]) -> Showing:
    """Only a script that has shown the fault can show it gone."""
    if Showing.FAILS in showings:
        return Showing.FAILS
    confirmed = {showing for showing, proof in zip(showings, proofs, strict=True) if proof.confirmed}
    return Showing.PASSES if confirmed == {Showing.PASSES} else Showing.NOTHING


class Earlier:
    """The debates that have seen this very change, or a part of it."""

    def __init__(self, repo: Repository, topic: Topic, entries: Sequence[Entry]) -> None:
        self._repo = repo
        self._topic = topic
        self._change = topic.change
        self._entries = entries
        self._of_this_release = {entry.id for entry in entries if entry.version == __version__}
        self.record = cache(History(repo).record)

    def of_this_change(self) -> tuple[Record, ...]:
        """The latest first, each with the outcome that it has for the change as it now is."""
        if not self._entries:
            return ()
        wanted = fingerprint(self._repo, self._change, self._change.head)
        found = []
        for entry in reversed(self._entries):
            record = self.record(entry.id) if wanted in (entry.submitted, entry.revised) else None
            if record and self._is_usable(record):
                found.append(entry.bearing_on(record, wanted))
        return tuple(filter(None, found))

    def progress(self) -> Progress:
        change = self._change
        wanted = [path for file in change.files if not file.skipped for path in (file.old_path, file.path) if path]
        readings = [reading for entry in reversed(self._entries) for reading in entry.readings]
        near = [reading for reading in readings if not reading.steps.keys().isdisjoint(wanted)]
        if not near or change.patch:
            return Progress({}, (), tuple(wanted))
        steps = versions.steps_between(self._repo, change.base, change.head)
        history = versions.versions_in_history(self._repo, change.base, change.head)
        history.update(
            {(path, new): len(history) + 1 for path, (_, new) in steps.items() if (path, new) not in history}
        )
        shows = cache(partial(versions.shows, self._repo))
        search = Search(steps, wanted, history, self._in_base, shows, near)
        exact = search.furthest(self._has_read)
        return self._through_rewriting(search, exact) if exact.unread else exact

    def _through_rewriting(self, search: Search, exact: Progress) -> Progress:
        from git_debate.core.rewritten import Rewritten
        from git_debate.repo.contents import Contents

        def counts(debate_id: str) -> bool:
            # Analysers judge whole files, so what they found in one version says nothing of another.
            record = self.record(debate_id)
            return record is not None and not self._stands_for_analysers(record) and self._has_read(debate_id)

        def may_recall(debate_id: str) -> bool:
            record = self.record(debate_id)
            return record is not None and policy.may_show_again(record, self._topic)

        return Rewritten(search, Contents(self._repo), cache(counts), may_recall).furthest(exact)

    def _has_read(self, debate_id: str) -> bool:
        record = self.record(debate_id)
        return record is not None and policy.has_read(record, self._topic) and self._is_usable(record)

    def _stands_for_analysers(self, record: Record) -> bool:
        return all(any(seat.is_checks for seat in topic.reviewers) for topic in (record.topic, self._topic))

    def _is_usable(self, record: Record) -> bool:
        """A debate that would have to go on, or be run again, needs its commits."""
        if self._stands_for_analysers(record) and record.id not in self._of_this_release:
            return False  # another release's analysers may find other things
        only_read = record.outcome.finished and not policy.scripts_could_differ(record, self._topic)
        return only_read or not missing_commits(self._repo, record)

    def _in_base(self, path: str) -> str:
        return self._base_versions.get(path, ABSENT)

    @cached_property
    def _base_versions(self) -> dict[str, str]:
        return versions.versions_in(self._repo, self._change.base)


def known_without_a_debate(
    repo: Repository, change: Change, had: Sequence[str], settings: config.Config, proving: Topic | None
) -> Evidence:
    """The checks that cost nothing. They need no seat, and work on a change that is too large for a debate."""
    stored = stored_dismissals(repo, settings)
    blockers = Blockers(repo, change, had, proving).standing(History(repo).entries(), stored)
    secrets = leaks.brought(repo, had, change.head, ())
    return Evidence(tuple(blockers), secrets, (*stored, *dismissals_for(repo, change, stored)))


def stored_dismissals(repo: Repository, settings: config.Config) -> tuple[Dismissal, ...]:
    return tuple(dict.fromkeys((*settings.dismissed, *History(repo).dismissals())))


def with_known_blockers(repo: Repository, record: Record, had: Sequence[str] = ()) -> Record:
    """The debate as it bears on its change now, when other debates may have found what it missed."""
    topic = record.topic
    if topic.format != "review" or record.outcome.decision is not Decision.PASS:
        return record
    own = [objection.fault_key for objection in record.tally.objections]
    entries = History(repo).entries()
    if all(sighting.objection.fault_key in own for entry in entries for sighting in entry.sightings):
        return record
    change = record.recalled_for or topic.change
    if record.applied and not record.recalled_for and all_present(repo, [record.applied.commit]):
        change = replace(change, head=record.applied.commit, tree=tree_of(repo, record.applied.commit))
    if not all_present(repo, [change.base, change.head]):
        return record
    dismissals = (*record.opened.given.dismissals, *History(repo).dismissals())
    return policy.with_blockers(record, Blockers(repo, change, had, topic).standing(entries, dismissals, skip=own))
