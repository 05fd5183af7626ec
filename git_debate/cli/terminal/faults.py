"""A review's plain account as rows: its first sentences, its faults and its one command."""

from collections.abc import Iterator

from git_debate.cli.terminal.rows import Row
from git_debate.core.record import Record
from git_debate.core.topic import Severity
from git_debate.reports import wording
from git_debate.reports.fault_lines import Offer, ReadyFix
from git_debate.reports.plain import Account, Answer, Fault, FixState, account

DETAIL_INDENT = " " * 6
_COLOURS = {Answer.MAY_GO: "green", Answer.FINISHED: "green", Answer.BLOCKED: "red", Answer.WAITING: "cyan"}


def account_here(record: Record) -> Account:
    """With the fixes that this clone's earlier debates hold."""
    return account(record, _ready_fixes(record))


def _ready_fixes(record: Record) -> ReadyFix:
    def offer(fault_key: str) -> Offer:
        from git_debate.app.fixes import ready_fixes
        from git_debate.repo.git import Repository

        return ready_fixes(Repository.find(), record)(fault_key)

    return offer


def answer_style(answer: Answer) -> str:
    return f"bold {_COLOURS.get(answer, 'yellow')}"


def answer_row(told: Account) -> Row:
    more = "".join(f" {sentence}" for sentence in told.more)
    return Row(body=((told.headline, answer_style(told.answer)), (more, "")))


def fault_row(fault: Fault) -> Row:
    """It is red whatever its fix has come to, since the code still has it."""
    where = f"{fault.place} " if fault.place else ""
    remarks = f" ({'; '.join(_remarks(fault))})"
    style = "yellow" if fault.fix is FixState.READY else "dim"
    return Row(((f"  {fault.id:<3} ", "bold red"),), ((where, "cyan"), (fault.title, "red"), (remarks, style)))


def _remarks(fault: Fault) -> list[str]:
    objection = fault.objection
    is_critical = objection.claim.severity is Severity.CRITICAL and not fault.is_secret
    proof = [f"proof: {objection.proof.result}"] if objection.proof and not objection.proved else []
    return [*["critical"] * is_critical, *proof, *wording.doubts(objection), fault.fix]


def detail_rows(fault: Fault) -> Iterator[Row]:
    """The more important first."""
    if fault.is_secret:
        # One that is not in the latest files has a sentence before its advice, which names the commit.
        where, _, advice = fault.objection.claim.text.partition(" Revoke it")
        if advice:
            yield Row.of(where, lead=DETAIL_INDENT)
    if fault.who:
        yield Row.of(f"Who: {fault.who}", lead=DETAIL_INDENT)
    if fault.failure:
        yield Row.of(f"Fails with: {fault.failure}", "dim", lead=DETAIL_INDENT)
