"""How the current branch stands, what is running, what it found and what it cost. No model is called."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial

from msgspec import Struct
from msgspec.structs import replace

from git_debate.app import allowance, background, notices
from git_debate.app.fixes import ready_fix
from git_debate.app.glance import Note
from git_debate.app.outlook import Outlook, Push, outlook, recent_reviews
from git_debate.app.under_way import UnderWay, under_way
from git_debate.core.errors import UsageError
from git_debate.core.events import Started
from git_debate.core.faults import Standing
from git_debate.core.record import Record
from git_debate.core.topic import Change
from git_debate.core.values import Claim, Objection
from git_debate.history import History
from git_debate.repo.git import Repository
from git_debate.repo.hooks import Hooks
from git_debate.repo.targets import current_branch, require_commit
from git_debate.repo.worktree import read_status
from git_debate.reports import plain, points, run_lines
from git_debate.reports.fault_lines import Fault, FixState, ReadyFix, faults_of
from git_debate.reports.next_step import NextStep, apply_command, next_command
from git_debate.store import Store


class Found(Struct, frozen=True):
    """A fault at its place in the head. A secret has no blocker and no debate, since it is found anew each time."""

    fault: Fault
    blocker: Standing | None = None
    debate: Record | None = None


class Status(Struct, frozen=True):
    outlook: Outlook
    top: str  # of this work tree
    found: tuple[Found, ...]
    running: tuple[UnderWay, ...]  # in the whole clone
    latest: Record | None  # the branch's latest review that is not running
    uncommitted: bool
    reviews_commits: bool
    today: allowance.Today
    failure: UsageError | None  # of the branch's last background review

    @property
    def change(self) -> Change:
        return self.outlook.change

    @property
    def _review_command(self) -> str:
        """It takes in the branch's faults if it has any, and else only what a push would read."""
        base = self.change.base if self.found else self.outlook.new.base
        return shlex.join(["git", "debate", "review", "--quick", f"{base[:12]}..HEAD"])

    @property
    def faults(self) -> list[Fault]:
        return [each.fault for each in self.found]

    @property
    def is_being_reviewed(self) -> bool:
        branch = self.change.branch
        return any(each.is_a_review and each.activity.is_for(branch, self.top) for each in self.running)

    def next_step(self, at_a_terminal: bool) -> NextStep | None:
        push, debate = self.outlook.push, self.outlook.debate
        if self.found:
            return self._step_against_faults(at_a_terminal)
        if push is Push.NOTHING:
            return None
        if self.is_being_reviewed:
            joins = self._push("A push waits for the review, and goes if it passes") if self.outlook.gated else None
            return joins or NextStep("Look again later", "git debate status")
        if push is Push.CLEAR:
            return self._push("Push it")
        if debate and push is not Push.UNTESTED:
            account = plain.account(debate)
            return account.terminal_step if at_a_terminal else account.step
        if not self.outlook.new.files:
            return self._push("A push runs them")
        return NextStep("Review it", self._review_command)

    def _step_against_faults(self, at_a_terminal: bool) -> NextStep:
        if any(fault.is_secret for fault in self.faults):
            why = "Revoke the secret, rewrite the commits so that none holds it, and review"
            return NextStep(why, self._review_command)
        holders = {fault.fixed_in.id: fault.fixed_in for fault in self.faults if fault.fixed_in}
        unfixed = [(each.blocker, each.debate) for each in self.found if each.blocker and not each.fault.fixed_in]
        if any(fault.fix is FixState.STALE for fault in self.faults) and not self.is_being_reviewed:
            return NextStep("Have a new fix made", "git debate triage" + " --fix" * (not at_a_terminal))
        if holders and not (at_a_terminal and (unfixed or len(holders) > 1)):
            why = "Take the fix, then look again" if unfixed or len(holders) > 1 else "Take the fix"
            # The command must take the ids that are shown.
            carriers = [each.debate for each in self.found if each.debate and each.fault.is_renumbered]
            return NextStep(why, apply_command(next(iter(carriers or holders.values())), self.change))
        if self.is_being_reviewed and not at_a_terminal:
            return NextStep("Look again later", "git debate status")
        if not self.is_being_reviewed:
            if any(blocker.altered and not blocker.stopped for blocker, _ in unfixed):
                return NextStep("Have a reviewer say whether it is fixed", self._review_command)
            if unfinished := [debate for _, debate in unfixed if debate and not debate.outcome.finished]:
                return next_command(unfinished[0])
        if at_a_terminal:
            return NextStep("Go through them" if self.found[1:] else "Look at it", "git debate triage")
        fault = unfixed[0][0].fault
        dismiss = shlex.join(["git", "debate", "rule", fault.debate, "--dismiss", fault.objection.id])
        return NextStep("Fix the code and commit, or dismiss a fault that is wrong", dismiss)

    def _push(self, why: str) -> NextStep | None:
        remote, branch = self.outlook.remote, self.change.branch
        return NextStep(why, shlex.join(["git", "push", remote, branch])) if remote and branch else None


def status(repo: Repository) -> Status:
    branch = current_branch(repo)
    # This is asked first. A review that ended in between would otherwise be missing from both answers.
    running = under_way(repo, branch)
    note = Note.of(repo, branch) if branch else None
    live = {each.record.id: each.record for each in running if each.record}
    ahead = _outlook_beside(repo, branch, live)
    if note:
        note.keep(ahead)
    notices.withdraw(repo, branch)

    fixes = cache(partial(ready_fix, repo, tip=ahead.change.head))
    head = ahead.change.head
    blockers = [_found(each, _debate(repo, each.fault.debate, live), fixes, head) for each in ahead.blockers]
    return Status(
        outlook=ahead,
        top=str(repo.top),
        found=(*map(_secret, ahead.secrets), *blockers),
        running=tuple(running),
        latest=_latest_review(repo, ahead, list(live)),
        uncommitted=read_status(repo).dirty,
        reviews_commits=Hooks(repo).reviews_commits,
        today=allowance.today(ahead.settings),
        failure=background.last_failure(repo, branch) if ahead.push not in (Push.CLEAR, Push.NOTHING) else None,
    )


def _outlook_beside(repo: Repository, branch: str | None, live: dict[str, Record]) -> Outlook:
    """To run the proofs that a debate is running on this very commit would take as long as to wait for it."""
    head = require_commit(repo, "HEAD")
    on_this_head = [name for name, record in live.items() if record.topic.change.head == head]
    if on_this_head:
        ahead = outlook(repo, branch, run_proofs=False)
        if all(blocker.fault.debate in on_this_head for blocker in ahead.blockers):
            return ahead
    return outlook(repo, branch, run_proofs=True)


def _found(blocker: Standing, debate: Record | None, fixes: ReadyFix, head: str) -> Found:
    objection = replace(blocker.fault.objection, claim=blocker.claim)
    failure = run_lines.predicted_failure(blocker.runs) if blocker.proved else ""
    if debate and debate.topic.change.head == head:
        failure = failure or run_lines.proved_by(objection, debate)
    fault = Fault(objection, points.who(blocker.claim), failure, _fix_in_progress(blocker, debate))
    offer = fixes(blocker.fault.key)
    if offer is FixState.STALE:
        fault = replace(fault, fix=offer) if fault.fix is FixState.NONE else fault
    elif offer:
        holder, held = offer
        fault = replace(fault, is_renumbered=held.id != objection.id)
        fault = replace(fault, fix=FixState.READY, fixed_in=holder, is_fixed_earlier=holder.topic.change.head != head)
    return Found(fault, blocker, debate)


def _fix_in_progress(blocker: Standing, debate: Record | None) -> FixState:
    """Of a fix that is ready, or is in other work, its debate says nothing that holds for this branch."""
    for fault in faults_of(debate) if debate else ():
        is_settled = fault.fix in (FixState.READY, FixState.APPLIED_TO_NEWER_WORK)
        if fault.objection.fault_key == blocker.fault.key and not is_settled:
            return fault.fix
    return FixState.NONE


def _secret(claim: Claim) -> Found:
    return Found(Fault(Objection("", claim, 0, ""), "", "", FixState.SECRET))


def _debate(repo: Repository, name: str, live: dict[str, Record]) -> Record | None:
    if name in live:
        return live[name]
    remembered = History(repo).record(name)
    return remembered and _in_full(repo, remembered)


def _latest_review(repo: Repository, ahead: Outlook, running: Sequence[str]) -> Record | None:
    """One that only restates what is known, as for a push that is stopped at once, has no advice and no cost."""
    for record in recent_reviews(repo):
        change = record.topic.change
        is_ours = change.branch == ahead.change.branch if change.branch else change.head == ahead.change.head
        if is_ours and record.id not in running and (record.moves or not record.opened.given.settled):
            return _in_full(repo, record)
    return None


def _in_full(repo: Repository, remembered: Record) -> Record:
    """Of a debate that was killed, the memory has the blockers, and only its folder has every call."""
    if not remembered.outcome.finished:
        with suppress(OSError, UsageError):
            store = Store(repo)
            record = store.read(remembered.id)
            if store.is_ours(record.id) and len(record.of(Started)) > len(remembered.of(Started)):
                return record
    return remembered
