"""A pull request, and what is asked or said of it besides comments."""

import base64
import gzip
import json
from urllib.parse import quote

from msgspec import Struct

from git_debate.core.errors import UsageError
from git_debate.core.text import one_line
from git_debate.forges.client import Client, GitHubError

_CONTEXT = "git-debate"
# A status whose description begins like this holds nothing against its commit. The second is on older commits.
UNJUDGED = "Not reviewed:"
_UNJUDGED = (UNJUDGED, "INCOMPLETE:")


class Pull(Struct, frozen=True):
    number: int
    head: str
    head_branch: str
    base_branch: str
    fork: bool
    commits: int
    closed: bool
    # The name of its status. A status belongs to a commit, which a pull request with another base can share.
    context: str


def read_pull(client: Client, number: int) -> Pull:
    pull = client.get(f"pulls/{number}")
    head = pull["head"]
    base = pull["base"]
    # The repository of a deleted fork is null.
    fork = not head["repo"] or head["repo"]["id"] != base["repo"]["id"]
    into_default_branch = base["ref"] == base["repo"]["default_branch"]
    return Pull(
        number=number,
        head=head["sha"],
        head_branch=head["ref"],
        base_branch=base["ref"],
        fork=fork,
        commits=pull["commits"],
        closed=pull["state"] != "open",
        context=_CONTEXT if into_default_branch else f"{_CONTEXT} ({base['ref']})",
    )


def require_open(pull: Pull) -> None:
    if pull.closed:
        raise UsageError(f"Pull request {pull.number} is closed, so its verdict stays.", "Reopen it, or open another.")


def number_at(client: Client, heads: list[str]) -> int:
    """That of the one open pull request whose head is among these commits."""
    open_pulls = client.pages("pulls", state="open")
    numbers = [pull["number"] for pull in open_pulls if pull["head"]["sha"] in heads]
    if len(numbers) == 1:
        return int(numbers[0])
    subject = "Several open pull requests have" if numbers else "No open pull request has"
    commit = one_line(heads[0])[:12]
    raise UsageError(f"{subject} the debated commit {commit} at the head.", "Push it, or name one with --pr N.")


def may_write(client: Client, login: str) -> bool:
    """An event's author_association does not tell: a member or a collaborator may have read access only."""
    user = quote(login, safe="")
    try:
        access = client.get(f"collaborators/{user}/permission")
    except GitHubError as error:
        if error.status == 404:
            return False
        raise
    return access["permission"] in ("admin", "write")


def set_status(client: Client, pull: Pull, state: str, description: str, url: str) -> None:
    """A run that a comment started has no check on the pull request, so this carries the result."""
    status = {
        "state": state,
        "context": pull.context,
        "description": one_line(description, 140),
        "target_url": url,
    }
    client.send("POST", f"statuses/{pull.head}", status)


def standing_failure(client: Client, pull: Pull) -> str | None:
    """The description of the last judgement on this head, if that failed it. It outlives the artifacts."""
    try:
        # GitHub lists the newest first.
        for status in client.pages(f"commits/{pull.head}/statuses"):
            description = status["description"] or ""
            if status["context"] != pull.context:
                continue
            if status["state"] == "pending" or description.startswith(_UNJUDGED):
                continue
            if status["state"] == "success":
                return None
            return str(description or status["state"])
    except GitHubError as error:
        # A token that cannot read statuses cannot replace one either.
        if error.status not in (403, 404):
            raise
    return None


def upload_sarif(client: Client, pull: Pull, log: object) -> None:
    compressed = gzip.compress(json.dumps(log).encode())
    packed = base64.b64encode(compressed).decode()
    upload = {"commit_sha": pull.head, "ref": f"refs/pull/{pull.number}/head", "sarif": packed}
    client.send("POST", "code-scanning/sarifs", upload)
