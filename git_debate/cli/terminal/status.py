"""How a branch stands, as text: whether it may be pushed, its faults, what runs, what it cost, and the one command."""

import sys
import time
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from git_debate.activity import Cause
from git_debate.app.allowance import Today
from git_debate.app.outlook import Push
from git_debate.app.status import Found, Status
from git_debate.app.under_way import UnderWay
from git_debate.cli.terminal.output import is_terminal
from git_debate.cli.terminal.rows import BLANK, Row, print_rows
from git_debate.core.record import Record
from git_debate.core.text import count, one_line, place, shown_path
from git_debate.core.values import Claim
from git_debate.reports import plain, run_lines, spending, wording
from git_debate.reports.fault_lines import FixState, faults_of
from git_debate.reports.plain import Answer

_MAX_FILES = 12
_MAX_POINTS = 3
_LABEL_WIDTH = 14
_CAUSES = {Cause.COMMIT: "after a commit", Cause.PUSH: "for a push", Cause.COMMAND: "by a command"}


def print_status(status: Status) -> None:
    print_rows(_rows(status, is_terminal(sys.stdout)), sys.stdout)


def _rows(status: Status, at_a_terminal: bool) -> Iterator[Row]:
    yield _headline(status)
    if status.found:
        yield BLANK
    for found in status.found:
        yield from _fault_rows(found)
    yield BLANK
    for each in status.running:
        yield from _labelled("Waiting" if each.is_waiting else "Running", _under_way_rows(each, status))
    yield from _scope_rows(status)
    if status.latest:
        yield from _labelled("Last review", _review_rows(status.latest))
    yield from _labelled("Background", _background_rows(status))
    if not status.outlook.gated:
        text = "Pushes from this work tree are not reviewed. `git debate hook install` sets that up."
        yield from _labelled("Hook", [Row.of(text, "yellow")])
    if step := status.next_step(at_a_terminal):
        yield from (BLANK, Row.of(f"{step.why}:"), Row((("  ", ""),), ((step.command, "bold cyan"),), whole=True))


def _labelled(label: str, rows: Iterable[Row]) -> Iterator[Row]:
    for number, row in enumerate(rows):
        yield replace(row, lead=((("" if number else label).ljust(_LABEL_WIDTH), "dim"),))


# Whether it may be pushed


def _headline(status: Status) -> Row:
    answer, why, colour = _with_faults(status) if status.found else _without_faults(status)
    return Row(body=((f"{answer}: ", f"bold {colour}"), (why, "")))


def _with_faults(status: Status) -> tuple[str, str, str]:
    ahead = status.outlook
    has = f"{_name(status)} has {plain.counted(status.faults)}."
    more = [plain.about_fixes(status.faults), "The review is still going on." * status.is_being_reviewed]
    if ahead.push is Push.BLOCKED:
        return "Blocked", " ".join(filter(None, [has, *more])), "red"
    if ahead.remote is None:
        older = "That is older work, which a first push would bring."
    else:
        older = f"That is on {ahead.remote} already, so it stops no push of this branch."
    return "Faulty", " ".join(filter(None, [has, older, *more])), "red"


def _without_faults(status: Status) -> tuple[str, str, str]:
    ahead, name = status.outlook, _name(status)
    if ahead.push is Push.NOTHING:
        why = f"{ahead.remote} has all of {name}." if ahead.remote else "there is no remote, and no new commit."
        return "Nothing to push", why, "default"
    if status.is_being_reviewed:
        return "Being reviewed", f"{name} has no verdict yet. No fault has been found so far.", "yellow"
    if ahead.push is Push.UNDECIDED and ahead.debate:
        account = plain.account(ahead.debate)
        return account.answer, account.why, "yellow"
    if ahead.push is Push.UNTESTED:
        return "Not tested", f"{name} has been read, but your tests or proofs have yet to run on this code.", "yellow"
    if ahead.push is not Push.CLEAR:
        if ahead.debate:
            return "Not reviewed", f"the review of {name} did not finish. No fault is known so far.", "yellow"
        unread = f"{count(len(ahead.unread), 'file')} to read" if ahead.unread else "a question open"
        return "Not reviewed", f"{name} has {unread} before it may be pushed.", "yellow"
    return _all_read(status)


def _all_read(status: Status) -> tuple[str, str, str]:
    ahead, name = status.outlook, _name(status)
    left_out = {*ahead.unread, *(file.path for file in ahead.new.files if file.unread)}
    if left_out:
        why = f"no fault stands against {name}, but {count(len(left_out), 'file')} will not be read in full."
    else:
        why = f"all that is new in {name} has been read, and no fault stands."
    if ahead.first_push_reads_more:
        return "No remote yet", f"{why} A first push also reads the history before it.", "yellow"
    return "May be pushed", why, "yellow" if left_out else "green"


def _name(status: Status) -> str:
    return status.outlook.change.branch or "HEAD"


def _fault_rows(found: Found) -> Iterator[Row]:
    fault, blocker = found.fault, found.blocker
    claim = fault.objection.claim
    fix = (f" ({fault.fix})", "bold" if fault.fix is FixState.READY else "dim")
    lead = f"  {claim.severity:<9}"
    yield Row(((lead, "red"),), (*_point(claim).body, fix))
    indent = " " * len(lead)
    if fault.who:
        yield Row.of(f"Who: {fault.who}", lead=indent)
    if blocker is None:
        return
    if fault.failure:
        yield Row.of(f"Its proof still fails: {fault.failure}", lead=indent)
    elif blocker.proved:
        yield Row.of("Its proof still fails.", lead=indent)
    elif blocker.stopped:
        yield Row.of(
            f"Its proof cannot run, so it stands until that passes or you rule. {blocker.stopped}", lead=indent
        )
    elif blocker.altered:
        yield Row.of("Its code has changed, so a reviewer has to say whether it is fixed.", lead=indent)
    yield Row.of(f"{fault.id} of {blocker.fault.debate}", "dim", indent)


def _point(claim: Claim, before: str = "") -> Row:
    where = f"{place(claim.path, claim.line)} " if claim.path else ""
    return Row(body=((before, "dim"), (where, "cyan"), (one_line(claim.title), "")))


def _points(kind: str, claims: Sequence[Claim]) -> Iterator[Row]:
    for claim in claims[:_MAX_POINTS]:
        yield _point(claim, f"{kind}: ")
    if more := len(claims[_MAX_POINTS:]):
        yield Row.of(f"{kind}: {more} more", "dim")


# What is running


def _under_way_rows(each: UnderWay, status: Status) -> Iterator[Row]:
    activity, record = each.activity, each.record
    what = "Review" if record is None else record.topic.format.capitalize()
    elsewhere = f" in {shown_path(activity.top)}" if activity.top != status.top else ""
    since = f"since {spending.clock_time(each.since)} ({_ago(each.since)})"
    yield Row.of(f"{what} of {activity.branch or 'HEAD'}{elsewhere}, {_CAUSES[activity.cause]}, {since}")
    if record is None:
        if not each.is_waiting:
            yield Row.of("Finding what is new, and running the proofs of known faults", "dim")
        return
    yield Row.of(record.id, "dim")
    for call in each.thinking:
        who = wording.speaker(call, record.topic) if record.topic.is_review else call.name or call.role
        seat = record.topic.seat(call.role, call.index)
        # A command line can be long, and may hold a key.
        name = seat.kind if seat.argv else seat.name
        yield Row.of(f"Thinking for {_ago(call.at)}: {who} ({name})", "magenta")
    if each.scripts:
        subjects = dict.fromkeys(run_lines.subject(run.tried()) for run in each.scripts)
        yield Row.of(f"Scripts under way: {'; '.join(subjects)}", "magenta")
    listed = {fault.objection.fault_key for fault in status.faults}
    faults = faults_of(record)
    yield from _points("Fault", [each.objection.claim for each in faults if each.objection.fault_key not in listed])
    used = record.spending()
    so_far = [count(len(faults), "blocker")] if record.topic.is_review else []
    yield Row.of(f"So far: {', '.join([*so_far, count(used.calls, 'call'), *wording.usage(used.usage)])}")


def _ago(at: float) -> str:
    seconds = max(time.time() - at, 0)
    return f"{seconds:.0f} s" if seconds < 10 else wording.duration(seconds)


# What has been read, and what it cost


def _scope_rows(status: Status) -> Iterator[Row]:
    ahead = status.outlook
    compared = f"{ahead.change.target}: {count(ahead.change.commits, 'commit')}"
    if ahead.push is not Push.NOTHING and ahead.new.commits != ahead.change.commits:
        compared += f", {ahead.new.commits:,} new"
    yield from _labelled("Compared", [Row.of(compared)])
    if ahead.unread:
        yield from _labelled("Not reviewed", [Row.of(_files(ahead.unread), "yellow")])
    if skipped := wording.unread_files(ahead.change.files):
        yield from _labelled("Skipped", [Row.of(skipped, "yellow")])
    if status.uncommitted:
        yield from _labelled("Left out", [Row.of("Uncommitted work", "yellow")])


def _files(paths: Sequence[str]) -> str:
    more = f" and {len(paths) - _MAX_FILES:,} more" if len(paths) > _MAX_FILES else ""
    return ", ".join(map(shown_path, paths[:_MAX_FILES])) + more


def _review_rows(record: Record) -> Iterator[Row]:
    """Its answer was for the code as it then was, so only what it found is repeated."""
    account = plain.account(record)
    yield Row.of(f"{record.id}, at {spending.clock_time(record.opened.at)}")
    if record.outcome.reason == "interrupted":
        yield Row.of("Interrupted. What it found is kept.", "yellow")
    elif account.answer is Answer.MAY_GO:
        yield Row.of(account.why[0].upper() + account.why[1:])
    elif account.answer is Answer.BLOCKED and account.faults:
        yield Row.of(f"It found {count(len(account.faults), 'fault')}.")
    else:
        yield Row.of(account.headline, "yellow")
    yield from _points("Advice", [objection.claim for objection in account.advice])
    yield Row.of(f"It took {spending.spent(record)}.")


def _background_rows(status: Status) -> Iterator[Row]:
    today, failure = status.today, status.failure
    if status.reviews_commits:
        yield Row.of(f"On. {_used(today)}")
    else:
        yield Row.of("Off. `git debate hook install --background` switches it on.")
        if today.used.calls:
            yield Row.of(_used(today))
    if failure:
        yield Row.of(f"Its last review failed: {failure.cause}", "yellow")
        yield Row.of(failure.way_out)
    if status.reviews_commits and today.spent:
        yield Row.of(f"{today.spent} A push still reviews what is new.", "yellow")


def _used(today: Today) -> str:
    used, limits = today.used, today.limits
    parts = [count(used.calls, "call") if limits.calls is None else f"{used.calls:,} of {count(limits.calls, 'call')}"]
    if limits.tokens is not None:
        parts.append(f"{used.tokens:,} of {count(limits.tokens, 'token')}")
    elif used.tokens:
        parts.append(count(used.tokens, "token"))
    if limits.cost is not None:
        parts.append(f"${used.cost:.2f} of ${limits.cost:.2f}")
    elif used.cost:
        parts.append(f"${used.cost:.2f}")
    return f"Used today: {', '.join(parts)}."
