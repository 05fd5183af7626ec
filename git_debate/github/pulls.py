"""A pull request, and what is asked or said of it besides comments."""

import base64
import gzip
import json
from urllib.parse import quote

from msgspec import Struct

from git_debate.core.errors import UsageError
from git_debate.core.text import one_line
from git_debate.github.client import Client, GitHubError

STATUS_CONTEXT = "git-debate"


class Pull(Struct, frozen=True):
    number: int
    head: str
    head_branch: str
    base_branch: str
    fork: bool
    commits: int


def read_pull(client: Client, number: int) -> Pull:
    pull = client.get(f"pulls/{number}")
    head, base = pull["head"], pull["base"]
    fork = not head["repo"] or head["repo"]["id"] != base["repo"]["id"]  # a deleted fork is null
    return Pull(number, head["sha"], head["ref"], base["ref"], fork, pull["commits"])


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


def set_status(client: Client, commit: str, state: str, description: str, url: str) -> None:
    """A run that a comment started has no check on the pull request, so this carries the result."""
    status = {"state": state, "context": STATUS_CONTEXT, "description": one_line(description, 140), "target_url": url}
    client.send("POST", f"statuses/{commit}", status)


def upload_sarif(client: Client, pull: Pull, log: object) -> None:
    packed = base64.b64encode(gzip.compress(json.dumps(log).encode())).decode()
    upload = {"commit_sha": pull.head, "ref": f"refs/pull/{pull.number}/head", "sarif": packed}
    client.send("POST", "code-scanning/sarifs", upload)
