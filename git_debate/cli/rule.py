"""git debate rule"""

import re
from typing import TYPE_CHECKING, Annotated

import typer

from git_debate.cli.options import DebateName, Json, Timeout

if TYPE_CHECKING:
    from git_debate.core.record import Record
    from git_debate.core.values import Ruling


def rule(
    debate: DebateName = None,
    message: Annotated[
        list[str] | None, typer.Option("--message", "-m", metavar="TEXT", help="Your ruling, or your answer.")
    ] = None,
    dismiss: Annotated[list[str] | None, typer.Option(metavar="ID", help="It does not hold. Repeatable.")] = None,
    uphold: Annotated[list[str] | None, typer.Option(metavar="ID", help="It holds. Repeatable.")] = None,
    timeout: Timeout = None,
    as_json: Json = False,
) -> None:
    """Give the referee's binding ruling.

    It reopens a finished debate and runs it on for at least one round, unless it settles all that was open.
    """
    from git_debate.cli import session
    from git_debate.repo.git import Repository
    from git_debate.store import Store

    repo = Repository.find()
    store = Store(repo)
    with store.open(store.find(debate)) as opened:
        ruling = _ruling(opened.record, "\n\n".join(message or ()), dismiss or [], uphold or [])
        raise session.report(session.run(repo, opened, timeout, ruling), as_json)


def _ruling(record: "Record", text: str, dismiss: list[str], uphold: list[str]) -> "Ruling":
    from git_debate.core.errors import UsageError
    from git_debate.core.text import one_line
    from git_debate.core.values import Ruling
    from git_debate.reports.wording import next_step

    if not record.outcome.finished:
        raise UsageError(
            f"{record.id} is not finished, so there is nothing to rule on.", f"Run `{next_step(record).command}`."
        )
    known = [objection.id for objection in record.tally.objections]
    dismissed, upheld = _ids(dismiss), _ids(uphold)
    if unknown := [id_ for id_ in (*dismissed, *upheld) if id_ not in known]:
        way_out = f"Its objections are {', '.join(known)}." if known else "It has none; rule with -m TEXT."
        raise UsageError(f"{record.id} has no objection '{one_line(unknown[0], 40)}'.", way_out)
    if both := [id_ for id_ in dismissed if id_ in upheld]:
        raise UsageError(f"{both[0]} cannot be both dismissed and upheld.", "Choose one.")
    if not (text.strip() or dismissed or upheld):
        raise UsageError("The ruling is empty.", "Give -m TEXT, --dismiss ID or --uphold ID.")
    return Ruling(text, dismissed, upheld)


def _ids(given: list[str]) -> tuple[str, ...]:
    """O1, o1, 1 and 01 are the same, and a comma separates several."""
    parts = [part for text in given for part in re.split(r"[,\s]+", text) if part]
    return tuple(dict.fromkeys(re.sub(r"^[oO]?0*(?=[1-9]\d*$)", "O", part) for part in parts))
