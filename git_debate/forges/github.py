"""GitHub's API, on github.com and on Enterprise Server."""

import base64
import gzip
import json
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import Any
from urllib.parse import quote, urlsplit

from msgspec.structs import replace

from git_debate.forges.base import CommitStatus, FileDiff, ForgeError, Issue, LineDraft, Note, Pull, Site, State
from git_debate.forges.client import Client, Dialect
from git_debate.forges.servers import is_githubs_own

_REVIEW = "Faults, advice and fixes from git-debate. Its comment on this pull request has the current verdict."
_THREADS = """query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviewThreads(first: 100, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes { id isResolved comments(first: 1) { nodes { id } } }
      }
    }
  }
}"""
_RESOLVE = "mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { thread { id } } }"
_UNRESOLVE = "mutation($id: ID!) { unresolveReviewThread(input: {threadId: $id}) { thread { id } } }"
_MAX_THREAD_PAGES = 50


class GitHub:
    name = "GitHub"

    def __init__(self, site: Site, token: str) -> None:
        self.site = site
        # GitHub asks for a pause to stay under its secondary limit, which is off by default on Enterprise Server.
        pause = 1.0 if is_githubs_own(urlsplit(site.api).hostname or "") else 0.0
        dialect = Dialect(
            self.name,
            root=f"/repos/{site.repository}",
            rights="write access to pull requests and to commit statuses",
            between_writes=pause,
            accept="application/vnd.github+json",
        )
        self.client = Client(site, token, dialect)

    def login(self) -> str:
        try:
            return str(self.client.get("/user")["login"])
        except ForgeError as error:
            # An app's token, such as a workflow's, has no user, and is refused with 403.
            if error.status != 403:
                raise
        viewer = self.client.graphql("{ viewer { login } }")["viewer"]
        app = str(viewer["login"]).removesuffix("[bot]")
        return f"{app}[bot]"

    def may_write(self, login: str) -> bool:
        """An event's author_association does not tell: a member or a collaborator may have read access only."""
        try:
            access = self.client.get(f"collaborators/{quote(login, safe='')}/permission")
        except ForgeError as error:
            if error.status == 404:
                return False
            raise
        return access["permission"] in ("admin", "write")

    def pull(self, number: int) -> Pull:
        pull = self.client.get(f"pulls/{number}")
        head = pull["head"]
        base = pull["base"]
        return Pull(
            number=number,
            head=head["sha"],
            head_branch=head["ref"],
            base_branch=base["ref"],
            into_default_branch=base["ref"] == base["repo"]["default_branch"],
            # The repository of a deleted fork is null.
            fork=not head["repo"] or head["repo"]["id"] != base["repo"]["id"],
            closed=pull["state"] != "open",
            merged=bool(pull.get("merged")),
            ref=f"refs/pull/{number}/head",
            title=pull["title"],
            description=pull["body"] or "",
            author=_login(pull),
            url=pull["html_url"],
        )

    def open_heads(self) -> Iterator[tuple[int, str]]:
        for pull in self.client.pages("pulls", state="open"):
            yield pull["number"], pull["head"]["sha"]

    def merge_base(self, pull: Pull) -> str:
        base = self.client.get(f"pulls/{pull.number}")["base"]["sha"]
        try:
            comparison = self.client.get(f"compare/{base}...{pull.head}", per_page=1)
        except ForgeError as error:
            # A token may comment without being allowed to read contents.
            if error.status in (403, 404):
                return str(base)
            raise
        return str(comparison["merge_base_commit"]["sha"])

    def issue(self, number: int) -> Issue | None:
        try:
            issue = self.client.get(f"issues/{number}")
        except ForgeError as error:
            if error.status in (404, 410):
                return None
            raise
        # One that was transferred is found by a redirect, in a repository that may have other readers.
        is_here = issue["repository_url"].lower().endswith(f"/repos/{self.site.repository}".lower())
        if "pull_request" in issue or not is_here:
            return None
        return Issue(number, issue["title"], issue["body"] or "")

    def diffs(self, pull: Pull) -> list[FileDiff]:
        diffs = []
        for file in self.client.pages(f"pulls/{pull.number}/files"):
            path = file["filename"]
            diffs.append(FileDiff(path, file.get("previous_filename", path), file.get("patch", "")))
        return diffs

    def notes(self, pull: Pull) -> Iterator[Note]:
        return map(_note, self.client.pages(f"issues/{pull.number}/comments"))

    def was_edited(self, note: Note) -> bool:
        return note.updated

    def add_note(self, pull: Pull, body: str, arrived: Callable[[], Note | None]) -> Note:
        made = self.client.send("POST", f"issues/{pull.number}/comments", {"body": body}, done=arrived)
        return made if isinstance(made, Note) else _note(made)

    def edit_note(self, pull: Pull, note: Note, body: str) -> None:
        self.client.send("PATCH", f"issues/comments/{note.id}", {"body": body})

    def line_notes(self, pull: Pull) -> Iterator[Note]:
        listed = self.client.pages(f"pulls/{pull.number}/comments")
        comments = [comment for comment in listed if not comment.get("in_reply_to_id")]
        threads = self._threads(pull) if comments else {}
        for comment in comments:
            thread, resolved = threads.get(comment["node_id"], ("", False))
            yield replace(_note(comment), thread=thread, resolved=resolved)

    def add_line_notes(self, pull: Pull, drafts: Sequence[LineDraft], arrived: Callable[[LineDraft], bool]) -> None:
        """As one review, which arrives whole or not at all."""
        if not drafts:
            return
        comments = [_line_comment(draft) for draft in drafts]
        review = {"commit_id": pull.head, "event": "COMMENT", "body": _REVIEW, "comments": comments}
        self.client.send("POST", f"pulls/{pull.number}/reviews", review, done=lambda: arrived(drafts[0]))

    def edit_line_note(self, pull: Pull, note: Note, body: str) -> None:
        self.client.send("PATCH", f"pulls/comments/{note.id}", {"body": body})

    def resolve(self, pull: Pull, note: Note, resolved: bool) -> None:
        if note.thread:
            self.client.graphql(_RESOLVE if resolved else _UNRESOLVE, id=note.thread)

    def suggestion_fence(self, lines: int) -> str | None:
        return "suggestion"

    def statuses(self, pull: Pull) -> Iterator[CommitStatus]:
        for status in self.client.pages(f"commits/{pull.head}/statuses"):
            state = State.FAILURE if status["state"] == "error" else State(status["state"])
            yield CommitStatus(status["context"], state, status["description"] or "", status.get("target_url") or "")

    def set_status(self, pull: Pull, status: CommitStatus) -> None:
        fields = {"state": status.state, "context": status.context, "description": status.description}
        if status.url:
            fields["target_url"] = status.url

        def is_set() -> bool:
            return status == next((each for each in self.statuses(pull) if each.context == status.context), None)

        self.client.send("POST", f"statuses/{pull.head}", fields, done=is_set)

    def upload_sarif(self, pull: Pull, log: object) -> None:
        compressed = gzip.compress(json.dumps(log).encode())
        packed = base64.b64encode(compressed).decode()
        self.client.send("POST", "code-scanning/sarifs", {"commit_sha": pull.head, "ref": pull.ref, "sarif": packed})

    def _threads(self, pull: Pull) -> dict[str, tuple[str, bool]]:
        """By the id of its first comment, each thread's own id and whether it is resolved. Only GraphQL has these."""
        owner, name = self.site.repository.split("/")
        threads = {}
        after = None
        for _ in range(_MAX_THREAD_PAGES):
            try:
                data = self.client.graphql(_THREADS, owner=owner, name=name, number=pull.number, after=after)
            except ForgeError as error:
                # A comment whose thread is not known can still be marked.
                if error.status in (401, 403, 404):
                    break
                raise
            page = data["repository"]["pullRequest"]["reviewThreads"]
            for thread in page["nodes"]:
                for first in thread["comments"]["nodes"]:
                    threads[first["id"]] = thread["id"], thread["isResolved"]
            if not page["pageInfo"]["hasNextPage"]:
                break
            after = page["pageInfo"]["endCursor"]
        return threads


def _login(thing: Any) -> str:  # noqa: ANN401 (JSON)
    return str((thing["user"] or {}).get("login", ""))


def _note(comment: Any) -> Note:  # noqa: ANN401
    return Note(
        id=str(comment["id"]),
        author=_login(comment),
        body=comment.get("body") or "",
        url=comment["html_url"],
        at=datetime.fromisoformat(comment["created_at"]).timestamp(),
        updated=comment["updated_at"] != comment["created_at"],
    )


def _line_comment(draft: LineDraft) -> dict[str, str | int]:
    comment: dict[str, str | int] = {"path": draft.path, "line": draft.last, "side": "RIGHT", "body": draft.body}
    if draft.first < draft.last:
        comment["start_line"] = draft.first
        comment["start_side"] = "RIGHT"
    return comment
