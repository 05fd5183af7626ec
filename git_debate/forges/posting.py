"""Writing on a pull request in ways that are safe to repeat."""

from functools import cached_property

from git_debate.core.record import Record
from git_debate.forges.client import Client
from git_debate.forges.inline import Comment, inline_comments, marker, marker_of
from git_debate.forges.pulls import Pull
from git_debate.forges.suggestions import anchors_of
from git_debate.reports.html import Patches

_REVIEW = "Faults, advice and fixes from git-debate. Its comment on this pull request has the current verdict."


class Poster:
    def __init__(self, client: Client, pull: Pull) -> None:
        self._client = client
        self._pull = pull

    def keep(self, text: str, key: str = "verdict") -> str:
        """Make or update our one comment of this key. Gives its address."""
        path = f"issues/{self._pull.number}/comments"
        body = {"body": f"{marker(key)}\n{text}"}

        def find() -> Comment | None:
            return self._our_comments(path).get(marker(key))

        comment = find()
        if not comment:
            comment = self._client.send("POST", path, body, done=find)
        elif comment["body"] != body["body"]:
            self._client.send("PATCH", f"issues/comments/{comment['id']}", body)
        return str(comment["html_url"])

    def inline(self, record: Record, patches: Patches) -> int:
        """Post, as one review, what no run has posted yet. Gives how many comments that was."""
        if not record.tally.objections:
            return 0
        pull = f"pulls/{self._pull.number}"
        # GitHub's own diff decides, since one line outside it loses the whole review. Large files have no patch.
        anchors = {}
        for file in self._client.pages(f"{pull}/files"):
            anchors[file["filename"]] = anchors_of(file.get("patch", ""))
        posted = self._our_comments(f"{pull}/comments")
        comments = inline_comments(record, patches, anchors)
        new = [comment for comment in comments if marker_of(comment["body"]) not in posted]
        if not new:
            return 0

        def is_posted() -> bool:
            return marker_of(new[0]["body"]) in self._our_comments(f"{pull}/comments")

        review = {"commit_id": self._pull.head, "event": "COMMENT", "body": _REVIEW, "comments": new}
        self._client.send("POST", f"{pull}/reviews", review, done=is_posted)
        return len(new)

    @cached_property
    def _login(self) -> str:
        return self._client.login()

    def _our_comments(self, path: str) -> dict[str, Comment]:
        """The first with each marker. Anybody can write one, so it counts only on the first line of our own comment."""
        by_marker: dict[str, Comment] = {}
        for comment in self._client.pages(path):
            user = comment["user"] or {}
            if user.get("login") == self._login:
                body = comment.get("body") or ""
                by_marker.setdefault(marker_of(body), comment)
        return by_marker
