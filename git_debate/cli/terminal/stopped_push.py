"""The screen of a push that is stopped: why, each fault, and the one command, in the room that there is."""

import dataclasses
import shlex
import sys
from collections.abc import Iterator, Sequence

from git_debate.app.push_result import PushResult
from git_debate.cli.terminal.faults import account_here, answer_row, detail_rows, fault_row
from git_debate.cli.terminal.output import is_terminal
from git_debate.cli.terminal.rows import BLANK, Row, step_rows
from git_debate.cli.terminal.screen import as_many_as_fit, fitted, height
from git_debate.core.events import Closed
from git_debate.core.record import Record
from git_debate.core.text import count, shown_path
from git_debate.core.values import Claim
from git_debate.reports.next_step import NextStep
from git_debate.reports.plain import Account, Answer, Fault
from git_debate.reports.spending import spent
from git_debate.reports.wording import GOES_ON, notices_for_a_push

_STOPPED = Row.of("git debate: The push is stopped. GIT_DEBATE_SKIP=1 skips this gate.")
_REVOKE = "Revoke the secret, and {}. If it is no real secret, put `gitleaks:allow` on its line"
_GOES_ON = (
    f"The hook's deadline has passed. {GOES_ON} Push again to join it, or wait for it in `git debate triage`. "
    "`git debate stop` ends it."
)
# The rows that a fault's title may take, and those for each of its details. The first that fits is used.
_LAYOUTS = ((3, (2, 2)), (2, (2, 1)), (2, (1, 1)), (2, (1,)), (1, (1,)), (1, ()))


def stopped_rows(result: PushResult, told: Sequence[str], room: int) -> list[Row]:
    """`told` is what was said on the way, which may explain why there is no review."""
    room -= height([_STOPPED])
    if result.outside_commits:
        rows = _secrets_outside_commits(result.outside_commits, room)
    elif result.record:
        rows = _review(result, _as_it_now_is(result.record, result.goes_on), room)
    else:
        rows = _no_review(result, told, room)
    return [*rows, _STOPPED]


def _as_it_now_is(record: Record, goes_on: bool) -> Record:
    if not goes_on:
        return record
    events = record.events[:-1] if isinstance(record.events[-1], Closed) else record.events
    return dataclasses.replace(record, events=events, running=True)


def _secrets_outside_commits(claims: Sequence[Claim], room: int) -> list[Row]:
    first = Row.of("Blocked: a tag or a note holds a secret.", "bold red")
    advice = Row.of(_REVOKE.format("make the tag or the notes again without it") + ".")
    listed = [fitted(Row.of(f"{claim.title}. {_where(claim)}", "red", lead="  "), 2) for claim in claims[:room]]
    return [first, *_with_the_rest_counted(listed, len(claims), room - height([first, advice])), advice]


def _where(claim: Claim) -> str:
    return f"It is in {shown_path(claim.path)}." if claim.path else claim.text.partition(". ")[0] + "."


def _no_review(result: PushResult, told: Sequence[str], room: int) -> list[Row]:
    if result.error:
        first = fitted(Row.of(f"git debate: The review could not start. {result.error.cause}"), 7)
        rows = [first, fitted(Row.of(result.error.way_out), 4)]
    else:
        rows = [Row.of(f"{Answer.RUNNING}: the review has no verdict yet.", "bold yellow"), Row.of(_GOES_ON)]
    rows += _what_is_known(result)
    said = _notice_rows(told if result.error else ())
    return [*as_many_as_fit(said, room - height(rows)), *rows]


def _review(result: PushResult, record: Record, room: int) -> list[Row]:
    told = account_here(record)
    first = [BLANK, fitted(answer_row(told), 4)]
    way_on = [Row.of(_GOES_ON)] if result.goes_on else step_rows(_step(record, told))
    last = [*_what_is_known(result), *way_on]
    room -= height([*first, *last])
    questions = [Row.of(each.text, "bold", f"The {each.asker} asks: ") for each in record.outcome.questions]
    asked = as_many_as_fit((fitted(row, 2) for row in questions), room - min(len(told.faults), room // 2))
    room -= height(asked)
    faults = _fault_rows(told.faults, room)
    room -= height(faults)
    change = record.recalled_for or record.topic.change
    cost = fitted(Row.of(f"{change.branch or change.head[:12]}: {spent(record)}", "dim"), 2)
    extras = as_many_as_fit([BLANK, cost, *_notice_rows(notices_for_a_push(record))], room)
    return [*first, *faults, *asked, *extras, *last]


def _notice_rows(lines: Sequence[str]) -> Iterator[Row]:
    return (fitted(Row.of(line, "yellow"), 4) for line in lines if line)


def _fault_rows(faults: Sequence[Fault], room: int) -> list[Row]:
    rows: list[Row] = []
    for title_rows, rows_of_details in _LAYOUTS:
        rows = []
        for fault in faults[:room]:
            rows.append(fitted(fault_row(fault), title_rows, keeps_the_end=True))
            rows += [fitted(row, most) for row, most in zip(detail_rows(fault), rows_of_details, strict=False)]
        if len(faults) <= room and height(rows) <= room:
            return rows
    return _with_the_rest_counted(rows, len(faults), room)


def _with_the_rest_counted(rows: list[Row], total: int, room: int) -> list[Row]:
    if len(rows) == total and height(rows) <= room:
        return rows
    shown = as_many_as_fit(rows, room - 1)
    return [*shown, Row.of(f"and {total - len(shown):,} more", "red", lead="  ")] if room > 0 else []


def _what_is_known(result: PushResult) -> list[Row]:
    """Why hook_allow_unreviewed does not let it go."""
    known = result.known
    if known is None:
        text = f"It cannot be told whether a blocker stands. {result.unknown}" if result.unknown else ""
    elif known.live_secrets:
        text = "These commits add a secret, and no setting lets that through."
    elif debates := list(dict.fromkeys(blocker.fault.debate for blocker in known.blockers)):
        who = debates[0] + " has" if len(debates) == 1 else count(len(debates), "review") + " have"
        text = f"{who} raised a blocker, and no setting lets that through."
    else:
        text = ""
    return [fitted(Row.of(text), 2)] if text else []


def _step(record: Record, told: Account) -> NextStep:
    """The push itself reviews again, so no command is named for that."""
    step = told.terminal_step if is_terminal(sys.stderr) else told.step
    if told.answer is Answer.UNFINISHED and record.outcome.reason != "unreviewed":
        return NextStep(f"Nothing is paid for twice. Push again, or {step.why.lower()}", step.command)
    if told.answer is Answer.ASKS:
        return NextStep(f"{step.why}, and push again", step.command)
    if told.answer is not Answer.BLOCKED or not told.faults:
        return step
    secrets = [fault for fault in told.faults if fault.is_secret]
    dismiss = shlex.join(["git", "debate", "rule", record.id, "--dismiss", (secrets or told.faults)[0].id])
    if secrets:
        return NextStep(_REVOKE.format("rewrite the commits so that none holds it") + ", or run", dismiss)
    if step.command.startswith("git debate review"):
        return NextStep("Fix the code, commit and push again. If a fault is no real one, dismiss it", dismiss)
    return NextStep(f"{step.why}, and push again", step.command)
