"""GitHub's merge queue, whose commits need the status too. They get it from the pull requests that they merge."""

from contextlib import suppress
from typing import Any

from git_debate.core.errors import UsageError
from git_debate.core.text import count
from git_debate.forges import pulls
from git_debate.forges.base import ForgeError, Pull, State
from git_debate.forges.github import GitHub

# A queue builds at most 100 groups at a time, and those are at its front.
_ENTRIES = """query($owner: String!, $name: String!, $branch: String!) {
  repository(owner: $owner, name: $name) {
    mergeQueue(branch: $branch) {
      entries(first: 100) { nodes { position headCommit { oid } pullRequest { number } } }
    }
  }
}"""


def judge_group(forge: GitHub, event: Any, url: str) -> str:  # noqa: ANN401 (JSON)
    """Sets the group's status, and gives its description. Raises UsageError unless it is a pass."""
    group = _as_pull(event)
    try:
        numbers = _members(forge, group)
        for number in numbers:
            _require_a_pass(forge, forge.pull(number))
    except UsageError as error:
        # Without a status the queue would wait for as long as its time limit.
        with suppress(ForgeError):
            pulls.set_status(forge, group, State.FAILURE, error.cause, url)
        raise
    description = f"Passed before queueing: {count(len(numbers), 'pull request')}"
    pulls.set_status(forge, group, State.SUCCESS, description, url)
    return description


def _as_pull(event: Any) -> Pull:  # noqa: ANN401
    group = event["merge_group"]
    base = group["base_ref"].removeprefix("refs/heads/")
    return Pull(
        number=0,
        head=group["head_sha"],
        head_branch=group["head_ref"].removeprefix("refs/heads/"),
        base_branch=base,
        into_default_branch=base == event["repository"]["default_branch"],
        fork=False,
        closed=False,
        ref=group["head_ref"],
    )


def _members(forge: GitHub, group: Pull) -> list[int]:
    """Those ahead count too: a queue can be set to merge them all when the last one's checks pass."""
    owner, name = forge.site.repository.split("/")
    queue = forge.client.graphql(_ENTRIES, owner=owner, name=name, branch=group.base_branch)["repository"]["mergeQueue"]
    numbers = []
    for entry in sorted(queue["entries"]["nodes"] if queue else (), key=lambda entry: entry["position"]):
        numbers.append(entry["pullRequest"]["number"])
        if entry["headCommit"] and entry["headCommit"]["oid"] == group.head:
            return numbers
    raise UsageError("This commit is not in the merge queue any more.", "The run for the new group gives the status.")


def _require_a_pass(forge: GitHub, pull: Pull) -> None:
    status = pulls.current_status(forge, pull)
    if not status or status.state is not State.SUCCESS:
        raise UsageError(
            f"Pull request {pull.number} is in this group, and its head has not passed its debate.",
            "Take it out of the queue until its status is a pass.",
        )
