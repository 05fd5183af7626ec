"""Writing on a pull request in ways that are safe to repeat."""

from functools import cached_property
from typing import Any

from git_debate.core.record import Record
from git_debate.forges.client import Client
from git_debate.forges.inline import inline_comments, marker_of
from git_debate.forges.pulls import Pull
from git_debate.forges.suggestions import anchors_of
from git_debate.reports.html import Patches

_REVIEW = "Objections and suggestions from git-debate. Its comment on this pull request has the current verdict."


class Poster:
    def __init__(self, client: Client, pull: Pull) -> None:
        self._client, self._pull = client, pull

    def keep(self, text: str, key: str = "verdict") -> str:
        """Make or update our one comment of this key. Gives its address."""
        marker, path = f"<!-- git-debate {key} -->", f"issues/{self._pull.number}/comments"
        body = {"body": f"{marker}\n{text}"}
        comment = self._ours(path).get(marker)
        if not comment:
            comment = self._client.send("POST", path, body, done=lambda: self._ours(path).get(marker))
        elif comment["body"] != body["body"]:
            self._client.send("PATCH", f"issues/comments/{comment['id']}", body)
        return str(comment["html_url"])

    def inline(self, record: Record, patches: Patches) -> int:
        """Post, as one review, what no run has posted yet. Gives how many comments that was."""
        if not record.tally.objections:
            return 0
        pull = f"pulls/{self._pull.number}"
        # GitHub's own diff decides, since one line outside it loses the whole review. Large files have no patch.
        anchors = {file["filename"]: anchors_of(file.get("patch", "")) for file in self._client.pages(f"{pull}/files")}
        posted = self._ours(f"{pull}/comments")
        new = [c for c in inline_comments(record, patches, anchors) if marker_of(c["body"]) not in posted]
        if new:
            review = {"commit_id": self._pull.head, "event": "COMMENT", "body": _REVIEW, "comments": new}
            first = marker_of(new[0]["body"])
            self._client.send("POST", f"{pull}/reviews", review, done=lambda: first in self._ours(f"{pull}/comments"))
        return len(new)

    @cached_property
    def _login(self) -> str:
        return self._client.login()

    def _ours(self, path: str) -> dict[str, Any]:
        """By marker. Anybody can write one, so it counts only on the first line of a comment of our own."""
        ours = [c for c in self._client.pages(path) if (c["user"] or {}).get("login") == self._login]
        return {marker_of(comment.get("body") or ""): comment for comment in reversed(ours)}
