"""A review in plain words: whether the change may go and why, each fault in a line, and the one command.

Every page that a person reads is made from these values. They are plain text, so each caller escapes them.
"""

import shlex
from collections import Counter
from collections.abc import Sequence
from enum import StrEnum

from msgspec import Struct

from git_debate.core.record import Record
from git_debate.core.text import count
from git_debate.core.topic import Source
from git_debate.core.values import Decision, Objection, Revision, State, Status, Tests
from git_debate.reports import wording
from git_debate.reports.fault_lines import Fault, FixState, ReadyFix, faults_of
from git_debate.reports.next_step import NextStep, apply_command, next_command
from git_debate.reports.objections import came_with_a_fix, in_the_change, is_advice

__all__ = ["Account", "Answer", "Fault", "FixState", "ReadyFix", "account", "answer_of"]


class Answer(StrEnum):
    """To the question whether the change may go. Each is the heading of an account."""

    MAY_GO = "May go"
    BLOCKED = "Blocked"
    ASKS = "Needs your decision"
    WAITING = "Your move"
    RUNNING = "Still running"
    UNFINISHED = "Not finished"
    FINISHED = "Finished"  # a debate that is no review, and so has no change to judge


class Account(Struct, frozen=True):
    answer: Answer
    why: str  # the rest of the first sentence, with its full stop
    more: tuple[str, ...]  # the sentences that follow it: the faults so far, the fixes, the advice, the unread files
    faults: tuple[Fault, ...]  # the blockers that are in the user's code, with a fix or without; the gravest first
    advice: tuple[Objection, ...]  # the minor points that are in it
    step: NextStep  # it works anywhere: in a script, for an agent, on a page
    terminal_step: NextStep  # for a person at a terminal

    @property
    def headline(self) -> str:
        return f"{self.answer}: {self.why}"

    @property
    def text(self) -> str:
        return " ".join([self.headline, *self.more])

    @property
    def short(self) -> str:
        """For a list of reviews."""
        secrets = sum(fault.is_secret for fault in self.faults)
        ready = sum(fault.fix is FixState.READY for fault in self.faults)
        numbers = {"secret": secrets, "fault": len(self.faults) - secrets}
        parts = [count(number, noun) for noun, number in numbers.items() if number]
        if ready:
            parts.append("fix ready" if ready == len(self.faults) else f"fix ready for {ready}")
        if self.advice and not parts:
            parts.append(f"{count(len(self.advice), 'piece')} of advice")
        return f"{self.answer}: {', '.join(parts)}" if parts else self.answer


def account(record: Record, ready_fix: ReadyFix | None = None) -> Account:
    """`ready_fix` finds, by a fault's key, the earlier debate that holds an accepted and unapplied fix for it."""
    faults = faults_of(record, ready_fix)
    advice = tuple(objection for objection in record.objections if _is_advice_in(objection, record))
    answer = answer_of(record)
    if answer is Answer.MAY_GO:
        why = _why_it_goes(record)
        more = [_about_advice(advice), _about_unread_files(record)]
    elif answer is Answer.BLOCKED:
        why = f"{counted(faults)}." if faults else _why_blocked_without_faults(record)
        more = [about_fixes(faults)]
    else:
        why = _why_undecided(record)
        more = [f"So far: {counted(faults)}." if faults else "", about_fixes(faults)]
    step = _step(record, faults)
    return Account(answer, why, tuple(filter(None, more)), faults, advice, step, _terminal_step(record, faults, step))


def answer_of(record: Record) -> Answer:
    outcome = record.outcome
    if outcome.status is Status.ESCALATED:
        return Answer.ASKS
    if outcome.status is Status.WAITING:
        return Answer.WAITING
    if not outcome.finished:
        return Answer.RUNNING if outcome.reason == "running" else Answer.UNFINISHED
    if not record.topic.is_review:
        return Answer.FINISHED
    return Answer.MAY_GO if outcome.decision is Decision.PASS else Answer.BLOCKED


def result_of(record: Record) -> str:
    """Of a debate that is no review, in a few words."""
    answer = answer_of(record)
    return f"{answer}: {why_of(record)}" if record.outcome.finished else answer


def why_of(record: Record) -> str:
    """Of a debate that is no review, the rest of the first sentence."""
    if not record.outcome.finished:
        return "there is no result yet"
    return wording.headline(record) if answer_of(record) is Answer.FINISHED else "it is not settled"


def _is_advice_in(objection: Objection, record: Record) -> bool:
    has_an_unapplied_fix = objection.revision is not None and in_the_change(objection, record)
    return not objection.blocker and (is_advice(objection) or has_an_unapplied_fix)


# Why


def _why_it_goes(record: Record) -> str:
    if record.outcome.reason == "nothing-to-review":
        return "the change holds only files that are not reviewed."
    raised = [each for each in record.tally.objections if each.blocker and not came_with_a_fix(each)]
    endings = Counter(_ending(objection) for objection in raised)
    if endings:
        listed = ", ".join(f"{number} {ending}" for ending, number in sorted(endings.items()))
        return f"no fault is left ({listed})."
    if record.outcome.reason == "already-read":
        return "earlier reviews have read all that is new, and no fault stands."
    if any(objection.stands for objection in record.tally.objections):
        return "the review found nothing that blocks it."
    return "the review found no fault."


def _ending(objection: Objection) -> str:
    if objection.intended:
        return "meant"
    return "fixed" if objection.state is State.RESOLVED else objection.state


def _why_blocked_without_faults(record: Record) -> str:
    if record.applied and record.outcome.reason != "known-blocker":
        return "only some of the fixes are applied, and no reviewer has read the code like that."
    return _as_a_clause(record.outcome.detail)


def _why_undecided(record: Record) -> str:
    outcome = record.outcome
    if outcome.reason == "running":
        return "the review has no verdict yet."
    if outcome.status is Status.WAITING:
        return f"the review waits for {count(len(outcome.waiting) or 1, 'move')} from you."
    if outcome.reason == "needs-user" and outcome.questions:
        return f"the review has {count(len(outcome.questions), 'question')} that only you can answer."
    if outcome.reason in ("round-cap", "impasse"):
        return f"the author and the reviewer did not agree in {count(record.rounds, 'round')}."
    return _as_a_clause(outcome.detail)


def _as_a_clause(sentence: str) -> str:
    """A word with more capitals than its first, such as O1, keeps them."""
    first = sentence.partition(" ")[0]
    is_an_ordinary_word = first.isalpha() and first.istitle()
    return sentence[0].lower() + sentence[1:] if is_an_ordinary_word else sentence


def counted(faults: Sequence[Fault]) -> str:
    """As in "4 faults, each shown by a failing script"."""
    secrets = sum(fault.is_secret for fault in faults)
    others = len(faults) - secrets
    proved = sum(fault.objection.proved for fault in faults)
    parts = [count(secrets, "secret")] if secrets else []
    if others == 1:
        parts.append(f"1 fault, {'shown' if proved else 'not shown'} by a failing script")
    elif others:
        which = {others: "each", 0: "none"}.get(proved, f"{proved} of them")
        parts.append(f"{count(others, 'fault')}, {which} shown by a failing script")
    return " and ".join(parts)


def _about_advice(advice: Sequence[Objection]) -> str:
    if not advice:
        return ""
    return f"There {'is' if len(advice) == 1 else 'are'} {count(len(advice), 'piece')} of advice."


def _about_unread_files(record: Record) -> str:
    unread = sum(bool(wording.file_note(file)) for file in record.files)
    if not unread:
        return ""
    return f"{count(unread, 'file')} {'was' if unread == 1 else 'were'} not read in full."


# The fixes


def about_fixes(faults: Sequence[Fault]) -> str:
    """One sentence, or none where there is nothing that a fix could mend."""
    fixable = [fault for fault in faults if not fault.is_secret]
    states = {fault.fix for fault in fixable}
    if FixState.READY in states:
        return _about_ready_fixes(fixable, among_secrets=len(fixable) < len(faults))
    if not fixable:
        return ""
    if states == {FixState.APPLIED_TO_NEWER_WORK}:
        return "The fixes are applied to newer work, which this review has not read."
    if FixState.STALE in states:
        return "A fix was made, but it no longer fits the branch."
    if FixState.FAULTY in states:
        return "A fix was made, but it has a fault of its own."
    if states & {FixState.BEING_MADE, FixState.UNCHECKED}:
        return "No fix is ready yet."
    return "No fix is ready."


def _about_ready_fixes(faults: Sequence[Fault], among_secrets: bool) -> str:
    ready = [fault for fault in faults if fault.fix is FixState.READY]
    if len(ready) < len(faults):
        which = f" for {len(ready)} of the {len(faults)}" + " faults" * among_secrets
    elif among_secrets:
        which = " for the fault" if len(faults) == 1 else f" for the {len(faults)} faults"
    else:
        which = {1: "", 2: " for both"}.get(len(faults), f" for all {len(faults)}")
    holders = _holders(ready)
    if len(holders) > 1:
        untested = any(_accepted(holder).tests is not Tests.PASSED for holder in holders)
        tests = "Not all of them have passed your tests" if untested else "They have not been tested together"
        return f"Fixes{which} are ready, from {len(holders)} reviews. {tests}."
    is_earlier = ready[0].is_fixed_earlier
    source = " from an earlier review" * is_earlier
    return f"A fix{which} is ready{source}, {_about_tests(_accepted(holders[0]), is_earlier)}."


def _holders(faults: Sequence[Fault]) -> list[Record]:
    """The debates that hold the ready fixes, each once."""
    by_name = {fault.fixed_in.id: fault.fixed_in for fault in faults if fault.fixed_in}
    return list(by_name.values())


def _accepted(record: Record) -> Revision:
    assert record.tally.accepted
    return record.tally.accepted


def _about_tests(revision: Revision, is_earlier: bool) -> str:
    """An earlier review ran them on the code as it then was."""
    report = revision.report
    passes, breaks, then = ("passed", "broke", " then") if is_earlier else ("pass", "breaks", "")
    if revision.tests is not Tests.PASSED:
        return _NOT_PASSED[revision.tests]
    if report and (report.replaced or report.removed):
        return f"and your tests {passes} with it{then}, but it rewrites or drops some"
    if report and report.gaps:
        return f"and it {breaks} none of the tests that could be run{then}"
    if report and (report.failed_before or report.flaky):
        return f"and it {breaks} none of your tests{then}"
    return f"and your tests {passes} with it{then}"


_NOT_PASSED = {
    None: "but no tests were run on it",
    Tests.UNTESTED: "but your tests could not check it",
    Tests.NOT_RUN: "but your tests could not be run",
    Tests.FAILED_BEFORE: "but your tests fail with it, as they did before",
    Tests.ALTERED: "but it passes your tests only by changing them",
    Tests.BROKEN: "but it breaks your tests",
}


# The one command


def _step(record: Record, faults: Sequence[Fault]) -> NextStep:
    holders = _holders(faults)
    now = record.recalled_for or record.topic.change
    if answer_of(record) is not Answer.BLOCKED or (now.pull and not now.pull.in_ci):
        return next_command(record)
    if not now.pull and any(fault.fix is FixState.STALE for fault in faults):
        return NextStep("Have a new fix made", f"{_triage_command(record)} --fix")
    if not holders:
        return next_command(record)
    has_its_own = any(holder.id == record.id for holder in holders)
    # The command must take the ids that are shown. This debate passes it on to those that hold the fixes.
    is_renumbered = any(fault.is_renumbered for fault in faults)
    command = apply_command(record if has_its_own or is_renumbered else holders[0], now)
    if len(holders) > 1:
        why = "Take the fixes of one review, then the others'"
    elif all(fault.fixed_in for fault in faults):
        why = "Take the fix"
    else:
        why = "Take the fix, then mend the rest"
    if now.branch and command.endswith("--here"):
        why += f", with {now.branch} checked out"
    return NextStep(why, command)


def _terminal_step(record: Record, faults: Sequence[Fault], step: NextStep) -> NextStep:
    """Triage, wherever there is something to choose."""
    answer = answer_of(record)
    if answer is Answer.ASKS:
        return NextStep("Decide", _triage_command(record))
    if (record.recalled_for or record.topic.change).pull:
        return step
    is_one_fix_for_all = all(fault.fixed_in for fault in faults) and len(_holders(faults)) == 1
    has_choices = any(not fault.is_secret and fault.fix is not FixState.APPLIED_TO_NEWER_WORK for fault in faults)
    is_in_the_files = record.topic.change.source is not Source.TEXT
    if answer is Answer.BLOCKED and has_choices and is_in_the_files and not is_one_fix_for_all:
        return NextStep("Go through them" if faults[1:] else "Look at it", _triage_command(record))
    return step


def _triage_command(record: Record) -> str:
    return shlex.join(["git", "debate", "triage", record.id])
