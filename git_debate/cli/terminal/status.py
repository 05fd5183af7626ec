"""How a branch stands, as text."""

import shlex
import sys
from collections.abc import Iterator, Sequence

from git_debate.app.status import Status
from git_debate.cli.terminal.rows import BLANK, Row, print_rows
from git_debate.core.faults import Standing
from git_debate.core.text import count, place, shown_path
from git_debate.core.values import Claim, State
from git_debate.reports import points, run_lines, wording
from git_debate.reports.next_step import apply_command

_MAX_FILES = 12


def print_status(status: Status) -> None:
    print_rows(_status_rows(status), sys.stdout)


def _status_rows(status: Status) -> Iterator[Row]:
    change = status.change
    name = change.branch or "HEAD"
    found = len(status.blockers) + len(status.secrets)
    if found:
        yield Row.of(f"Blocked: {name} has {count(found, 'blocker')}.", "bold red")
    else:
        yield Row.of(f"No blocker stands against {name}.", "bold green")
    for blocker in status.blockers:
        yield from (BLANK, _claim_row(blocker.claim), *_blocker_rows(blocker, status))
    for claim in status.secrets:
        yield from (BLANK, _claim_row(claim))
    yield BLANK
    yield Row.of(f"{change.target}: {count(change.commits, 'commit')}", lead="Compared      ")
    skipped = wording.unread_files(change.files)
    if status.unreviewed or not skipped:
        yield Row.of(_files(status.unreviewed), "yellow" if status.unreviewed else "", "Not reviewed  ")
    if skipped:
        yield Row.of(skipped, "yellow", "Skipped       ")
    if status.uncommitted:
        yield Row.of("Uncommitted work is left out of all this.", "yellow")
    if not status.gated:
        yield Row.of("Pushes from this work tree are not reviewed. `git debate hook install` sets that up.", "yellow")
    if status.unreviewed or status.secrets or any(blocker.altered for blocker in status.blockers):
        yield from (BLANK, Row.of("Review it:"), _command(status.review_command))


def _claim_row(claim: Claim) -> Row:
    where = f"{place(claim.path, claim.line)} " if claim.path else ""
    return Row(((f"  {claim.severity:<9}", "red"),), ((where, "cyan"), (claim.title, "")))


def _blocker_rows(blocker: Standing, status: Status) -> Iterator[Row]:
    fault = blocker.fault
    indent = " " * 11
    if blocker.proved:
        why = f"Its proof still fails: {run_lines.predicted_failure(blocker.runs)}"
    elif blocker.altered:
        why = "Its code has changed, so a reviewer has to say whether it is fixed."
    else:
        why = "Nothing that bears on it has changed."
    yield Row.of(f"{fault.objection.id} of {fault.debate}. {why}", "dim", indent)
    if hurt := points.who(blocker.claim):
        yield Row.of(f"{points.WHO}: {hurt}", "dim", indent)
    record = status.debates.get(fault.debate)
    name = shlex.quote(fault.debate)
    if record and not record.outcome.finished:
        yield _command(f"git debate resume {name}", f"{indent}Its debate is unfinished: ")
    elif record and record.to_apply and fault.objection.state is State.RESOLVED:
        yield _command(apply_command(record, status.change), f"{indent}A fix is ready: ")
    else:
        yield _command(f"git debate rule {name} --dismiss {fault.objection.id}", f"{indent}If it is wrong: ")


def _command(command: str, lead: str = "  ") -> Row:
    return Row(((lead, "dim"),), ((command, "bold cyan"),), whole=True)


def _files(paths: Sequence[str]) -> str:
    if not paths:
        return "nothing"
    more = f" and {len(paths) - _MAX_FILES:,} more" if len(paths) > _MAX_FILES else ""
    return ", ".join(map(shown_path, paths[:_MAX_FILES])) + more
