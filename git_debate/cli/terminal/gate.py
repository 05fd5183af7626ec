"""How a push stands, as text."""

import sys
from collections.abc import Iterator
from contextlib import redirect_stdout

from git_debate.app.push import PushResult
from git_debate.cli.terminal.output import tell
from git_debate.core.record import Record
from git_debate.core.text import shown_path
from git_debate.core.values import Claim, Decision
from git_debate.reports import wording
from git_debate.reports.next_step import next_command
from git_debate.reports.objections import own_blockers

_STOPPED_BY_A_TAG = (
    "git debate: The push is stopped, since a tag or a note holds a secret. Revoke it, and make the tag or the notes "
    "again without it. If it is no real secret, put `gitleaks:allow` on its line."
)
_SKIP = "GIT_DEBATE_SKIP=1 skips this gate."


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
