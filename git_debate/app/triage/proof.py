"""Running an objection's proof on the user's files as they are, by the rules that the gate has for a commit."""

import threading
from collections.abc import Callable, Sequence
from enum import Enum

from msgspec import Struct
from msgspec.structs import replace

from git_debate.app.pull_memory import faults_of_pull_requests
from git_debate.app.target import resolve_span
from git_debate.app.topic import TopicBuilder, read_flags
from git_debate.app.triage.items import Item
from git_debate.core.errors import UsageError
from git_debate.core.events import Tried
from git_debate.core.proofs import fails_as_predicted
from git_debate.core.replay import ScriptRun
from git_debate.core.source_text import can_prove_a_fix
from git_debate.core.topic import Proofs, Source
from git_debate.core.trials import Retrial, run_for_fix, try_fix
from git_debate.core.values import Claim, Proof
from git_debate.history import History
from git_debate.repo.git import Repository
from git_debate.repo.targets import uncommitted
from git_debate.repo.trees import all_present
from git_debate.repo.worktree import leaving_no_objects
from git_debate.trust import require_sealed
from git_debate.turns.diffs import Diffs
from git_debate.turns.scripts import ScriptRunner

Run = Callable[[Sequence[ScriptRun]], list[Tried]]


class Finding(Enum):
    """The gravest first."""

    STILL_THERE = "The fault is still there: its proof fails on your files as it did before."
    FAILS_OTHERWISE = "It cannot be told whether the fault is gone: its proof now fails in another way."
    NOT_RUN = "It cannot be told whether the fault is gone: its proof could not be run."
    UNSTEADY = "It cannot be told whether the fault is gone: its proof passes only some of the time."
    ONLY_READS = "Its proof passes on your files, but it only reads the source, so a reviewer has to judge the fix."
    GONE = "The fault is gone: its proof passes on your files."


class Rerun(Struct, frozen=True):
    finding: Finding
    run: Tried


def rerun_proof(repo: Repository, item: Item, tell: Callable[[str], None]) -> Rerun:
    """Uncommitted edits count. A fault with several proofs is gone only if they all pass."""
    objection = item.objection
    assert objection
    stop = threading.Event()
    with leaving_no_objects(repo) as aside:
        span = replace(uncommitted(aside, Source.WORKTREE, None), base=item.work.base, pull=item.work.pull)
        topic = TopicBuilder(aside, resolve_span(aside, span), read_flags({})).review(seated=False)
        is_unsandboxed = topic.proofs is Proofs.UNSANDBOXED
        if is_unsandboxed and objection.fault_key in faults_of_pull_requests(repo, History(repo).entries()):
            topic = replace(topic, proofs=Proofs.SANDBOX)
        proofs = [proof for proof in objection.proofs if proof.confirmed and (proof.test or topic.runs_proofs)]
        if not proofs:
            raise UsageError("Your settings turn proofs off.", 'Set proofs = "sandbox" to have them run.')
        require_sealed(aside, topic)
        where = "without a sandbox, as you have set" if topic.proofs is Proofs.UNSANDBOXED else "in the sandbox"
        tell(f"Running the proof on your files, {where}.")
        scripts = ScriptRunner(aside, topic, Diffs(aside, topic), topic.timeout, stop)

        def run(wanted: Sequence[ScriptRun]) -> list[Tried]:
            return [scripts.run(each) for each in wanted]

        found = []
        for proof in proofs:
            shown_on = proof.shown_on if proof.shown_on and all_present(repo, [proof.shown_on]) else ""
            (first,) = run([run_for_fix(proof, objection.claim, shown_on, span.head)])
            found.append(Rerun(_finding(first, proof, objection.claim, run), first))
    return min(found, key=lambda rerun: list(Finding).index(rerun.finding))


def _finding(first: Tried, proof: Proof, claim: Claim, run: Run) -> Finding:
    if first.not_run:
        return Finding.NOT_RUN
    if not first.passed:
        return Finding.STILL_THERE if fails_as_predicted(first) else Finding.FAILS_OTHERWISE
    if not can_prove_a_fix(proof, claim):
        return Finding.ONLY_READS
    return Finding.GONE if try_fix(first, run) is Retrial.PASSES else Finding.UNSTEADY
