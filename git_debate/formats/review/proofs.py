"""Having the tool run the reviewers' proofs."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial

from msgspec.structs import replace

from git_debate.core.events import Tried
from git_debate.core.ledger import Ledger
from git_debate.core.proofs import fails_as_predicted, without_repeats
from git_debate.core.replay import Replay, ScriptRun
from git_debate.core.source_text import has_a_proof_of_fixes
from git_debate.core.topic import Source, Topic
from git_debate.core.trials import Retrial, is_steady, run_for_fix, try_fault, try_fix, varies
from git_debate.core.values import Disposition, LedgerSnapshot, Objection, ParsedReply, Proof, Result, State

_SETBACKS = {
    Retrial.FAILS: "does not pass.",
    Retrial.UNSTEADY: "passes on some runs and fails on others, which proves no fix.",
    Retrial.FAILS_WITH_OLD_TESTS: (
        "does not pass. It is run with the tests as they were, since edited tests prove no fix. "
        "If it needs those edits and they are right, the referee can dismiss the objection."
    ),
}
_COSMETIC = "only reads the source, in which nothing but comments or spacing has changed. That is no fix."
_UNPROVED = "now passes, but it only reads the source. That proves no fix, so the reviewer must judge the code itself."


class Prover:
    def __init__(self, replay: Replay, topic: Topic) -> None:
        self._replay = replay
        self._topic = topic
        self._runs: dict[str, Tried] = {}
        self._retrials: dict[tuple[str, str, str], Retrial] = {}  # by objection, script and commit
        self._holders: Mapping[str, tuple[str, ...]] = {}
        self.varying: set[str] = set()  # the scripts that came out otherwise when they were doubted

    def prove(
        self,
        ledger: Ledger,
        readings: Iterable[ParsedReply],
        drafted: Iterable[Objection],
        posted: LedgerSnapshot | None,
    ) -> dict[str, Proof]:
        """What each proof in these reviews shows.

        `drafted` are the objections as the reviews will leave them, and `posted` is the record's tally of that.
        """
        answered: dict[str, list[Objection]] = {}
        for reading in readings:
            for claim in reading.claims:
                answered.setdefault(claim.proof or "", [])
            for response in reading.responses:
                if response.id in ledger.objections:
                    answered.setdefault(response.proof or "", []).append(ledger.objections[response.id])
        answered.pop("", None)
        if not self._topic.runs_proofs:
            text = self._topic.change.source is Source.TEXT
            why = "the patch does not apply here" if text else "proofs are off in this debate"
            return {script: Proof(script, Result.NOT_RUN, why) for script in answered}
        self._holders = _holders(drafted)
        proofs = self._replay.each(answered, lambda script: self._prove(script, ledger, answered[script], posted))
        return {proof.script: proof for proof in proofs}

    def retry(self, ledger: Ledger) -> list[str]:
        """Run, on the code as it now stands, each proof that has failed as predicted. Advice waits for no fix."""
        live = [o for o in ledger.objections.values() if o.stands or o.state is State.RESOLVED]
        proved = [objection for objection in live if _working(objection) and (objection.blocker or objection.revision)]
        self._holders = _holders(proved)
        pairs = [(objection, proof) for objection in proved for proof in _working(objection)]
        if self._topic.runs_proofs:
            # Moves that are still to be replayed were made in the light of the runs that the record has.
            past = self._replay.leftovers
            self._replay.each(pairs, lambda pair: self._retry(*pair, ledger.commit, past))
        ledger.passed(self.passing)
        return [
            f"The proof of {objection.id} {self._finding(objection, ledger)}"
            for objection in proved
            if objection.stands or ledger.revisions.failing(objection, ledger.commit)
        ]

    def doubt(self, ledger: Ledger, readings: Iterable[ParsedReply], word: Disposition, past: bool) -> None:
        """Repeat the proofs of the objections that were answered with this word, since two runs can agree by luck."""
        ids = {response.id for reading in readings for response in reading.responses if response.word is word}
        answered = [objection for objection in ledger.objections.values() if objection.id in ids and objection.stands]
        doubted = [objection for objection in answered if not objection.intention]
        self._holders = _holders(ledger.objections.values())
        proofs = [proof for objection in doubted for proof in _working(objection)]
        self._replay.each(proofs, lambda proof: self._doubt(proof, past))

    def setbacks(self, ledger: Ledger, scripts: Collection[str]) -> list[str]:
        """Why any of these proofs, which came after the revision, does not count as passing on it."""
        doubtful = (Retrial.UNSTEADY, Retrial.FAILS_WITH_OLD_TESTS)
        return [
            f"The proof of {id_} {_SETBACKS[retrial]}"
            for (id_, script, commit), retrial in self._retrials.items()
            if commit == ledger.commit and script in scripts and retrial in doubtful
        ]

    @property
    def passing(self) -> set[tuple[str, str]]:
        """The scripts that have passed for all of their objections, each with its commit."""
        tried = {(script, commit) for _, script, commit in self._retrials}
        failed = {key[1:] for key, retrial in self._retrials.items() if retrial is not Retrial.PASSES}
        return tried - failed

    def runs(self, objections: Iterable[Objection]) -> tuple[Tried, ...]:
        """Those that bear on these objections, without any that only came out the same again."""
        scripts = {proof.script for objection in objections for proof in objection.proofs}
        runs = sorted(self._runs.values(), key=lambda run: run.commit != self._topic.change.base)
        return tuple(without_repeats(run for run in runs if run.script in scripts))

    def _prove(
        self, script: str, ledger: Ledger, answered: Sequence[Objection], posted: LedgerSnapshot | None
    ) -> Proof:
        current = ledger.commit
        on_the_base = ScriptRun(script, self._topic.change.base)
        # It may have been mended after the revision that it is to judge. If it passes there, it is tried on the fault.
        faulty = _faulty_commit(answered[-1]) if answered else current
        is_fixed = False
        if faulty != current:
            wanted = run_for_fix(Proof(script), answered[-1].claim, faulty, current)
            is_fixed = self._first_for_fix(wanted, past=posted is not None).passed
        head, base = self._run([ScriptRun(script, faulty if is_fixed else current), on_the_base])
        if head.passed:
            (head,) = self._run([ScriptRun(script, faulty)])
        proof = try_fault(head, base, partial(self._run, past=posted is not None))
        if proof.confirmed and proof.shown_on != self._topic.change.head:
            proof = self._with_its_origin(proof, ledger, past=posted is not None)
        if posted:
            proof = _as_posted(proof, posted)
        if proof.confirmed:
            self._replay.each(answered, lambda objection: self._retry(objection, proof, current, posted is not None))
        return proof

    def _with_its_origin(self, proof: Proof, ledger: Ledger, past: bool) -> Proof:
        """Of a fault that was shown on a revision: whether the change had it already, or a fix has brought it in."""
        head = self._topic.change.head
        accepted = [each.commit for each in ledger.revisions.all if each.accepted and each.commit != proof.shown_on]
        runs = self._run([ScriptRun(proof.script, commit) for commit in (head, *accepted)], past)
        if any(run.commit == head and fails_as_predicted(run) for run in runs):
            return replace(proof, on_head=True)
        passing = [run for run in runs if run.passed]
        commits = [run.commit for run in passing]
        if head not in commits or not is_steady(passing, partial(self._run, past=past)):
            return proof
        # It worked before the fix, which makes it a regression whether or not the base has that code.
        return replace(proof, result=Result.REGRESSION, on_head=False, clears=tuple(commits[1:]))

    def _doubt(self, proof: Proof, past: bool) -> None:
        commits = [proof.shown_on, *[self._topic.change.base] * (proof.result is Result.REGRESSION)]
        keys = [ScriptRun(proof.script, commit).key for commit in commits]
        if varies([self._runs[key] for key in keys if key in self._runs], partial(self._run, past=past)):
            self.varying.add(proof.script)

    def _retry(self, objection: Objection, proof: Proof, commit: str, past: bool) -> None:
        # A proof that is given again answers to the tests with which it first showed the fault.
        held = next((each for each in _working(objection) if each.script == proof.script), proof)
        wanted = run_for_fix(proof, objection.claim, held.shown_on or objection.commit, commit)
        first = self._first_for_fix(wanted, past)
        self._retrials[objection.id, proof.script, commit] = try_fix(first, partial(self._run, past=past))

    def _first_for_fix(self, wanted: ScriptRun, past: bool) -> Tried:
        """A debate of an earlier release has it only with the revision's own tests."""
        (first,) = self._run([wanted], past) or self._run([replace(wanted, tests_of=None)])
        return first

    def _finding(self, objection: Objection, ledger: Ledger) -> str:
        for proof in _working(objection):
            retrial = self._retrials.get((objection.id, proof.script, ledger.commit), Retrial.FAILS)
            if retrial is not Retrial.PASSES:
                # Why it fails is of use only if somebody has tried to make it pass.
                return _SETBACKS[retrial if objection.revision else Retrial.FAILS]
        if ledger.revisions.is_cosmetic(objection, ledger.commit):
            return _COSMETIC
        return "now passes." if has_a_proof_of_fixes(objection) else _UNPROVED

    def _run(self, wanted: Sequence[ScriptRun], past: bool = False) -> list[Tried]:
        """What is `past` is not reopened: an earlier release made fewer runs, and its debates go on from those."""
        due = [each for each in wanted if not past or self._replay.has_run(each)]
        named = [replace(each, objections=self._holders.get(each.script, ())) for each in due]
        runs = self._replay.each(named, self._replay.run)
        self._runs |= {run.key: run for run in runs}
        return runs


def _working(objection: Objection) -> list[Proof]:
    """The test command can be a proof too, but tests.py runs that."""
    return [proof for proof in objection.proofs if proof.confirmed and not proof.test]


def _faulty_commit(objection: Objection) -> str:
    return next((proof.shown_on for proof in objection.proofs if proof.shown_on), objection.commit)


def _holders(objections: Iterable[Objection]) -> dict[str, tuple[str, ...]]:
    """The objections that have each script."""
    holders: dict[str, tuple[str, ...]] = {}
    for objection in objections:
        for proof in objection.proofs:
            holders[proof.script] = (*holders.get(proof.script, ()), objection.id)
    return holders


def _as_posted(proof: Proof, posted: LedgerSnapshot) -> Proof:
    """The seats have been told the result that is in the record, so a better judge cannot change it."""
    told = [each for objection in posted.objections for each in objection.proofs if each.script == proof.script]
    return proof if not told or any(each.result is proof.result for each in told) else told[-1]
