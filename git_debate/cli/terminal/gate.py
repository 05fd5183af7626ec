"""How a branch or a push stands, as text."""

import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout

from git_debate.app.push import PushResult
from git_debate.app.status import Status
from git_debate.cli.terminal.output import tell
from git_debate.cli.terminal.rows import BLANK, Row, print_rows
from git_debate.core.faults import Standing
from git_debate.core.record import Record
from git_debate.core.text import count, place, shown_path
from git_debate.core.values import Claim, Decision, State
from git_debate.reports import points, run_lines, wording
from git_debate.reports.next_step import apply_command, next_command
from git_debate.reports.objections import own_blockers

_STOPPED_BY_A_TAG = (
    "git debate: The push is stopped, since a tag or a note holds a secret. Revoke it, and make the tag or the notes "
    "again without it. If it is no real secret, put `gitleaks:allow` on its line."
)
_SKIP = "GIT_DEBATE_SKIP=1 skips this gate."
_MAX_FILES = 12


def report_push(result: PushResult) -> int:
    """All of it is said on stderr, since git mixes a hook's stdout into its own. Gives the exit status."""
    record = result.record
    if result.nothing:
        tell(f"git debate: nothing to review: {result.nothing}")
        return 0
    if result.outside_commits:
        tell(*map(_outside_commits, result.outside_commits), "", _STOPPED_BY_A_TAG, _SKIP)
        return 1
    if result.error:
        tell(f"git debate: {result.error.cause}", result.error.way_out)
    if record and not (result.goes and record.cached):
        from git_debate.cli.terminal.summary import print_summary

        with redirect_stdout(sys.stderr):
            print_summary(record)
    elif record and (unread := wording.unread_files(record.files)):
        tell(f"git debate: Not read: {unread}.")
    if record and record.outcome.finished:
        if not result.goes:
            tell("", *_where_the_secrets_are(record), f"git debate: The push is stopped. {_way_on(record)}", _SKIP)
        elif record.outcome.decision is not Decision.PASS:
            tell("", "git debate: The destination has these faults already, so the push goes.")
        return 0 if result.goes else record.outcome.exit_code
    what = _why_unfinished(record)
    if result.goes:
        tell("", f"git debate: NOT REVIEWED, but hook_allow_unreviewed lets the push go. {what}")
        return 0
    tell("", f"git debate: The push is stopped. {what}", *_what_is_known(result), _SKIP)
    return record.outcome.exit_code if record else 2


def print_status(status: Status) -> None:
    print_rows(_status_rows(status), sys.stdout)


def _outside_commits(claim: Claim) -> str:
    where = f"It is in {shown_path(claim.path)}." if claim.path else claim.text.partition(". ")[0] + "."
    return f"git debate: {claim.title}. {where}"


def _where_the_secrets_are(record: Record) -> Iterator[str]:
    """One that is not in the latest files has a sentence before its advice, which names the commit."""
    for objection in record.tally.blockers:
        where, _, advice = objection.claim.text.partition(" Revoke it")
        if advice and not objection.owners:
            yield f"{objection.id}: {where}"


def _why_unfinished(record: Record | None) -> str:
    if record is None:
        return "The review could not start."
    if record.outcome.reason == "unreviewed":
        return "The review did not finish."
    resume = "Pushing again, or `git debate resume`, goes on from there, and nothing is paid for twice."
    return f"The review did not finish. {resume}"


def _what_is_known(result: PushResult) -> list[str]:
    if result.known is None:
        return [f"It cannot be told whether a blocker stands. {result.unknown}"] if result.unknown else []
    if result.known.live_secrets:
        return ["These commits add a secret, and no setting lets that through."]
    debates = dict.fromkeys(blocker.fault.debate for blocker in result.known.blockers)
    return [f"{debate} has raised a blocker, and no setting lets that through." for debate in debates]


def _way_on(record: Record) -> str:
    standing = own_blockers(record)
    dismiss = f" --dismiss {standing[0].id}" if standing else ' -m "..."'
    rule = f"`git debate rule {record.id}{dismiss}`"
    take = f"Run `{next_command(record).command}`"
    if record.outcome.decision is not Decision.CHANGES_NEEDED:
        return f"Rule on it, as in {rule}, then push again."
    if secrets := [objection.id for objection in standing if not objection.owners]:
        return (
            "Revoke the secret, and rewrite the commits so that none holds it. If it is no real secret, put "
            f"`gitleaks:allow` on its line, or run `git debate rule {record.id} --dismiss {','.join(secrets)}`."
        )
    if not standing:
        return f"{take}, then push again{': that push costs no call' if record.to_apply else ''}."
    first = f"{take}, fix the other blockers" if record.to_apply else "Fix the blockers"
    return f"{first} or dismiss them with {rule}, then push again."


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
