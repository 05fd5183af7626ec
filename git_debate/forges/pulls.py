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
_UNJUDGED = ("Not reviewed:", "INCOMPLETE:")  # how the description of a status that holds nothing against a head begins


class Pull(Struct, frozen=True):
    number: int
    head: str
    head_branch: str
    base_branch: str
    fork: bool
    commits: int
    closed: bool
    context: str  # of its status. That belongs to the commit, which a pull request with another base can share


def read_pull(client: Client, number: int) -> Pull:
    pull = client.get(f"pulls/{number}")
    head, base = pull["head"], pull["base"]
    fork = not head["repo"] or head["repo"]["id"] != base["repo"]["id"]  # a deleted fork is null
    context = _CONTEXT if base["ref"] == base["repo"]["default_branch"] else f"{_CONTEXT} ({base['ref']})"
    return Pull(number, head["sha"], head["ref"], base["ref"], fork, pull["commits"], pull["state"] != "open", context)


def require_open(pull: Pull) -> None:
    if pull.closed:
        raise UsageError(f"Pull request {pull.number} is closed, so its verdict stays.", "Reopen it, or open another.")


def number_at(client: Client, heads: list[str]) -> int:
    """That of the one open pull request whose head is among these commits."""
    found = [pull["number"] for pull in client.pages("pulls", state="open") if pull["head"]["sha"] in heads]
    if len(found) != 1:
        cause = f"{'Several open pull requests have' if found else 'No open pull request has'} the debated commit"
        raise UsageError(f"{cause} {one_line(heads[0])[:12]} at the head.", "Push it, or name one with --pr N.")
    return int(found[0])


def may_write(client: Client, login: str) -> bool:
    """An event's author_association does not tell: a member or a collaborator may have read access only."""
    try:
        return client.get(f"collaborators/{quote(login, safe='')}/permission")["permission"] in ("admin", "write")
    except GitHubError as error:
        if error.status == 404:
            return False
        raise


def set_status(client: Client, pull: Pull, state: str, description: str, url: str) -> None:
    """A run that a comment started has no check on the pull request, so this carries the result."""
    status = {"state": state, "context": pull.context, "description": one_line(description, 140), "target_url": url}
    client.send("POST", f"statuses/{pull.head}", status)


def standing_failure(client: Client, pull: Pull) -> str | None:
    """The description of the last judgement on this head, if that failed it. It outlives the artifacts."""
    try:
        for status in client.pages(f"commits/{pull.head}/statuses"):  # newest first
            said = status["description"] or ""
            if status["context"] == pull.context and status["state"] != "pending" and not said.startswith(_UNJUDGED):
                return None if status["state"] == "success" else said or status["state"]
    except GitHubError as error:
        if error.status not in (403, 404):  # a token that cannot read statuses cannot replace one either
            raise
    return None


def upload_sarif(client: Client, pull: Pull, log: object) -> None:
    packed = base64.b64encode(gzip.compress(json.dumps(log).encode())).decode()
    upload = {"commit_sha": pull.head, "ref": f"refs/pull/{pull.number}/head", "sarif": packed}
    client.send("POST", "code-scanning/sarifs", upload)
