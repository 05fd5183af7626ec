"""Why a push goes, in a line or two for each change."""

import shlex
from collections.abc import Iterator, Sequence

from git_debate.app.push_result import PushResult
from git_debate.cli.terminal.faults import account_here
from git_debate.core.record import Record
from git_debate.core.values import Decision
from git_debate.reports import plain, wording


def why_it_goes(result: PushResult, told: Sequence[str] = ()) -> Iterator[str]:
    record = result.record
    if result.nothing:
        yield f"nothing to review: {result.nothing}"
    elif record and record.outcome.finished:
        yield from wording.notices_for_a_push(record)
        yield from _why_it_passes(record)
    else:
        if result.error:
            yield from (*told, f"{result.error.cause} {result.error.way_out}")
        yield f"NOT REVIEWED, but hook_allow_unreviewed lets the push go. {_why_unreviewed(result)}"


def _why_it_passes(record: Record) -> Iterator[str]:
    told = account_here(record)
    show = f"`git debate show {shlex.quote(record.id)}`"
    if record.outcome.decision is not Decision.PASS:
        found = f"The review found {plain.counted(told.faults)}. " if told.faults else ""
        yield f"{found}The destination has these faults already, so the push goes. See {show}."
    else:
        yield f"{told.text} See {show}." if told.advice else told.text
    if unread := wording.unread_files(record.files):
        yield f"Not read: {unread}."


def _why_unreviewed(result: PushResult) -> str:
    if result.goes_on:
        return wording.GOES_ON
    if result.record:
        return f"The review did not finish. {result.record.outcome.detail}"
    return "The review could not start."
