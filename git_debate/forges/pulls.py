"""What is asked or said of a pull request besides comments, on any forge."""

from collections.abc import Iterable, Iterator

from git_debate.core.errors import UsageError
from git_debate.core.policy import outstanding_blockers
from git_debate.core.record import Record
from git_debate.core.text import count, one_line
from git_debate.forges.base import CommitStatus, Forge, ForgeError, Pull, State
from git_debate.reports.overview import overview
from git_debate.reports.public import public

# A status whose description begins like this holds nothing against its commit. The second is on older commits.
UNJUDGED = "Not reviewed:"
_UNJUDGED = (UNJUDGED, "INCOMPLETE:")
_MAX_DESCRIPTION = 140  # GitHub's limit, which is the lowest


def require_open(pull: Pull) -> None:
    if pull.merged:
        raise UsageError(
            f"Pull request {pull.number} is merged, so its verdict stays.",
            "Open another.",
        )
    if pull.closed:
        raise UsageError(f"Pull request {pull.number} is closed, so its verdict stays.", "Reopen it, or open another.")


def number_at(open_heads: Iterable[tuple[int, str]], heads: list[str]) -> int:
    """That of the one open pull request whose head is among these commits."""
    numbers = [number for number, head in open_heads if head in heads]
    if len(numbers) == 1:
        return numbers[0]
    subject = "Several open pull requests have" if numbers else "No open pull request has"
    commit = one_line(heads[0])[:12]
    raise UsageError(f"{subject} the debated commit {commit} at the head.", "Push it, or name one with --pr N.")


def set_status(forge: Forge, pull: Pull, state: State, description: str, url: str) -> None:
    """A run that a comment started has no check on the pull request, so this carries the result."""
    status = CommitStatus(pull.context, state, one_line(description, _MAX_DESCRIPTION), url)
    if status != current_status(forge, pull):
        forge.set_status(pull, status)


def status_line(record: Record) -> str:
    """A later run reads from its first words whether anything is held against this commit."""
    if record.outcome.finished:
        return overview(public(record)).headline
    if raised := outstanding_blockers(record.tally, record.topic.change):
        return f"Blocked: {count(len(raised), 'fault')} so far, and the review did not finish"
    return f"{UNJUDGED} the review did not finish, so this is not a pass"


def standing_failure(forge: Forge, pull: Pull) -> str | None:
    """The description of the last judgement on this head, if that failed it. It outlives the artifacts."""
    status = failed_status(forge, pull)
    return (status.description or status.state) if status else None


def failed_status(forge: Forge, pull: Pull) -> CommitStatus | None:
    for status in _our_statuses(forge, pull):
        if status.state is not State.PENDING and not status.description.startswith(_UNJUDGED):
            return None if status.state is State.SUCCESS else status
    return None


def current_status(forge: Forge, pull: Pull) -> CommitStatus | None:
    return next(_our_statuses(forge, pull), None)


def last_result(forge: Forge, pull: Pull) -> CommitStatus | None:
    """The status with which the last run on this head has ended."""
    return next((status for status in _our_statuses(forge, pull) if status.state is not State.PENDING), None)


def _our_statuses(forge: Forge, pull: Pull) -> Iterator[CommitStatus]:
    """Newest first."""
    try:
        yield from (status for status in forge.statuses(pull) if status.context == pull.context)
    except ForgeError as error:
        # A token that cannot read statuses cannot replace one either.
        if error.status not in (403, 404):
            raise
