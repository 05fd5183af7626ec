"""git debate rule"""

import re
from typing import TYPE_CHECKING, Annotated

import typer

from git_debate.cli.options import Deadline, DebateName, Jobs, Json, MaxCalls, MaxCost, MaxTokens, Timeout

if TYPE_CHECKING:
    from git_debate.core.record import Record
    from git_debate.core.values import Ruling

# An answer in words accepts a revision only if it plainly says so.
_YES = re.compile(r"\b(yes|accept(ed)?|approved?|go ahead)\b", re.IGNORECASE)
_DOUBT = re.compile(
    r"\?|n['’]t\b|\b(no|not|never|dont|cannot|unless|until|if|once|only|after|but|reject)\b", re.IGNORECASE
)


def rule(
    debate: DebateName = None,
    message: Annotated[
        list[str] | None, typer.Option("--message", "-m", metavar="TEXT", help="Your ruling, or your answer.")
    ] = None,
    dismiss: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="An objection that is wrong. Repeatable.")
    ] = None,
    uphold: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="An objection that is right. Repeatable.")
    ] = None,
    accept: Annotated[
        bool, typer.Option("--accept", help="Accept the latest revision, which the test command cannot judge.")
    ] = False,
    share: Annotated[
        bool, typer.Option("--share", help="Write the dismissals into .debate.toml, for the team.")
    ] = False,
    timeout: Timeout = None,
    deadline: Deadline = None,
    max_calls: MaxCalls = None,
    max_tokens: MaxTokens = None,
    max_cost: MaxCost = None,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Give the referee's binding ruling.

    It reopens a finished debate and runs it on for at least one round, unless it settles all that was open.
    """
    from git_debate import config
    from git_debate.cli import session
    from git_debate.cli.terminal.output import tell
    from git_debate.core.errors import UsageError
    from git_debate.core.precedent import dismissed_by
    from git_debate.repo.git import Repository
    from git_debate.store import Store

    repo, limits = Repository.find(), session.Limits(timeout, deadline, jobs, max_calls, max_tokens, max_cost)
    store = Store(repo)
    with store.open(store.find(debate)) as opened:
        ruling = read_ruling(opened.record, "\n\n".join(message or ()), dismiss or [], uphold or [], accept)
        shared = dismissed_by(opened.record, ruling)
        if share and not shared:
            raise UsageError("--share writes dismissals, and this ruling has none.", "Add --dismiss ID.")
        if share:
            config.share(repo, shared, check_only=True)
        record = session.run(repo, opened, limits, ruling)
        if share:
            config.share(repo, shared)
            tell(f"The dismissal is in {config.PROJECT_FILE}. Commit it to share it.", "")
        raise session.report(record, as_json)


def read_ruling(record: "Record", text: str, dismiss: list[str], uphold: list[str], accept: bool) -> "Ruling":
    from git_debate.core.errors import UsageError
    from git_debate.core.text import one_line
    from git_debate.core.values import Ruling, Tests
    from git_debate.reports.next_step import next_step
    from git_debate.secrets import masked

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
    if any(question.revision for question in record.outcome.questions) and not upheld:
        accept |= bool(_YES.search(text)) and not _DOUBT.search(text)
    latest = next(reversed(record.tally.revisions), None)
    if accept and not (latest and not latest.accepted and latest.tests in (Tests.FAILED_BEFORE, Tests.NOT_RUN)):
        raise UsageError(
            "No revision is waiting for your word on the test command.", "Rule with --dismiss, --uphold or -m."
        )
    if not (text.strip() or dismissed or upheld or accept):
        raise UsageError("The ruling is empty.", "Give -m TEXT, --dismiss ID or --uphold ID.")
    return Ruling(masked(text), dismissed, upheld, accept)


def _ids(given: list[str]) -> tuple[str, ...]:
    """O1, o1, 1 and 01 are the same, and a comma separates several."""
    parts = [part for text in given for part in re.split(r"[,\s]+", text) if part]
    return tuple(dict.fromkeys(re.sub(r"^[oO]?0*(?=[1-9]\d*$)", "O", part) for part in parts))
