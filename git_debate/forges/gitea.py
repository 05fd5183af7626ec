"""Gitea's API, which Forgejo shares."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import Any
from urllib.parse import quote

from git_debate.forges.base import (
    MARKER_START,
    CommitStatus,
    FileDiff,
    ForgeError,
    Issue,
    LineDraft,
    Note,
    Pull,
    Site,
    State,
)
from git_debate.forges.client import Client, Dialect
from git_debate.repo.patches.names import from_label

_REVIEW = "Faults, advice and fixes from git-debate. Its comment on this pull request has the current verdict."
_WRITING = ("write", "admin", "owner")
_STATES = {"pending": State.PENDING, "success": State.SUCCESS, "skipped": State.SUCCESS}
_DELETED_ACCOUNT = -1
_FILE = re.compile(r"^--- (?P<old>.*)\n\+\+\+ (?P<new>.*)\n(?=@@ )", re.MULTILINE)


class Gitea:
    name = "Gitea"

    def __init__(self, site: Site, token: str) -> None:
        self.site = site
        dialect = Dialect(
            self.name,
            root=f"/repos/{site.repository}",
            rights="the scopes write:repository, write:issue and read:user, and an owner who may write",
            page_size=("limit", 50),
        )
        self.client = Client(site, token, dialect)

    def login(self) -> str:
        return str(self.client.get("/user")["login"])

    def may_write(self, login: str) -> bool:
        try:
            access = self.client.get(f"collaborators/{quote(login, safe='')}/permission")
        except ForgeError as error:
            if error.status == 404:
                return False
            # Only an administrator may ask this about somebody else, and a job's token is none.
            if error.status == 403:
                return self._is_assignable_as_writer(login)
            raise
        return access["permission"] in _WRITING

    def _is_assignable_as_writer(self, login: str) -> bool:
        """Issues can be assigned to those who may write, and also to the members of a team that may only read."""
        if login.lower() not in (user["login"].lower() for user in self.client.get("assignees")):
            return False
        if all(_access(team, "repo.code") in _WRITING for team in self._teams()):
            return True
        raise ForgeError(
            f"Gitea does not tell this token whether {login} may write, since some teams here may only read.",
            "Use the token of one of the repository's administrators.",
            403,
        )

    def _teams(self) -> list[Any]:
        try:
            return list(self.client.get("teams"))
        except ForgeError as error:
            # This is the answer for a repository that belongs to a person.
            if error.status == 405:
                return []
            raise

    def pull(self, number: int) -> Pull:
        pull = self.client.get(f"pulls/{number}")
        head = pull["head"]
        base = pull["base"]
        ref = f"refs/pull/{number}/head"
        return Pull(
            number=number,
            head=head["sha"],
            head_branch=head["ref"],
            base_branch=base["ref"],
            into_default_branch=base["ref"] == base["repo"]["default_branch"],
            # Any reader can open one with no branch at all, by a push to refs/for/. It is trusted no more than a fork.
            fork=head["repo_id"] != base["repo_id"] or head["ref"] == ref,
            closed=pull["state"] != "open",
            merged=bool(pull.get("merged")),
            ref=ref,
            title=pull["title"],
            description=pull["body"] or "",
            author=_login(pull),
            url=pull["html_url"],
        )

    def open_heads(self) -> Iterator[tuple[int, str]]:
        for pull in self._pages("pulls", state="open"):
            yield pull["number"], pull["head"]["sha"]

    def merge_base(self, pull: Pull) -> str:
        return str(self.client.get(f"pulls/{pull.number}")["merge_base"])

    def issue(self, number: int) -> Issue | None:
        try:
            issue = self.client.get(f"issues/{number}")
        except ForgeError as error:
            if error.status == 404:
                return None
            raise
        if issue.get("pull_request") or self._hides_issues():
            return None
        return Issue(number, issue["title"], issue["body"] or "")

    def _hides_issues(self) -> bool:
        """No single issue can be made private, but a team can be shown the pull requests and not the issues."""
        if not self.client.get("")["private"]:
            return False
        readers = [team for team in self._teams() if _access(team, "repo.pulls") != "none"]
        return any(_access(team, "repo.issues") == "none" for team in readers)

    def diffs(self, pull: Pull) -> list[FileDiff]:
        """Its list of files has no patches, so the diff is read whole."""
        text = self.client.fetch(f"pulls/{pull.number}.diff").content.decode(errors="replace")
        diffs = []
        for section in text.split("\ndiff --git "):
            if not (header := _FILE.search(section)):
                continue
            old_path = _path(header["old"])
            path = _path(header["new"]) or old_path
            diffs.append(FileDiff(path, old_path or path, section[header.end() :].removesuffix("\n")))
        return diffs

    def notes(self, pull: Pull) -> Iterator[Note]:
        return map(_note, self._pages(f"issues/{pull.number}/comments"))

    def was_edited(self, note: Note) -> bool:
        return note.updated

    def add_note(self, pull: Pull, body: str, arrived: Callable[[], Note | None]) -> Note:
        made = self.client.send("POST", f"issues/{pull.number}/comments", {"body": body}, done=arrived)
        return made if isinstance(made, Note) else _note(made)

    def edit_note(self, pull: Pull, note: Note, body: str) -> None:
        self.client.send("PATCH", f"issues/comments/{note.id}", {"body": body})

    def line_notes(self, pull: Pull) -> Iterator[Note]:
        """Answers too, since the API does not tell them from the first of a thread."""
        for review in self._pages(f"pulls/{pull.number}/reviews"):
            if review["state"] != "PENDING" and review["comments_count"]:
                yield from map(_note, self._comments_of(pull, review))

    def add_line_notes(self, pull: Pull, drafts: Sequence[LineDraft], arrived: Callable[[LineDraft], bool]) -> None:
        """As one review. Gitea adds each comment to the account's pending review, and then publishes all of that."""
        if not drafts:
            return

        def is_done() -> bool:
            if arrived(drafts[0]):
                return True
            self._clear_pending_review(pull)
            return False

        self._clear_pending_review(pull)
        comments = [{"path": draft.path, "new_position": draft.last, "body": draft.body} for draft in drafts]
        review = {"commit_id": pull.head, "event": "COMMENT", "body": _REVIEW, "comments": comments}
        self.client.send("POST", f"pulls/{pull.number}/reviews", review, done=is_done)

    def _clear_pending_review(self, pull: Pull) -> None:
        """What a failed request of ours left there would be posted twice. What a person wrote is not ours to touch."""
        review = self._pending_review(pull)
        if not review:
            return
        texts = [review["body"], *(comment["body"] for comment in self._comments_of(pull, review))]
        if any(text and not text.startswith(MARKER_START) for text in texts):
            raise ForgeError(
                f"{_login(review)} has a pending review there, which Gitea would publish along with these.",
                "Submit or discard it, and try again.",
                409,
            )
        path = f"pulls/{pull.number}/reviews/{review['id']}"
        self.client.send("DELETE", path, None, done=lambda: not self._pending_review(pull))

    def _pending_review(self, pull: Pull) -> Any:  # noqa: ANN401 (JSON)
        for review in self._pages(f"pulls/{pull.number}/reviews"):
            # The server's administrators are shown those of others too.
            if review["state"] == "PENDING" and _login(review) == self.login():
                return review
        return None

    def _comments_of(self, pull: Pull, review: Any) -> list[Any]:  # noqa: ANN401
        comments = self.client.get(f"pulls/{pull.number}/reviews/{review['id']}/comments")
        return sorted(comments, key=lambda comment: comment["id"])

    def edit_line_note(self, pull: Pull, note: Note, body: str) -> None:
        self.edit_note(pull, note, body)

    def resolve(self, pull: Pull, note: Note, resolved: bool) -> None:
        verb = "resolve" if resolved else "unresolve"
        try:
            self.client.send("POST", f"pulls/comments/{note.id}/{verb}", None)
        except ForgeError as error:
            # Gitea 1.25 and older have no such request.
            if error.status not in (404, 405):
                raise

    def suggestion_fence(self, lines: int) -> str | None:
        return None

    def statuses(self, pull: Pull) -> Iterator[CommitStatus]:
        # Its usual order is by the second, within which two can be set. Despite its name, this one is newest first.
        for status in self._pages(f"statuses/{pull.head}", sort="leastindex"):
            state = _STATES.get(status["status"], State.FAILURE)
            yield CommitStatus(status["context"], state, status["description"], status["target_url"])

    def set_status(self, pull: Pull, status: CommitStatus) -> None:
        def is_set() -> bool:
            return status == next((each for each in self.statuses(pull) if each.context == status.context), None)

        fields = {
            "state": status.state,
            "context": status.context,
            "description": status.description,
            "target_url": status.url,
        }
        self.client.send("POST", f"statuses/{pull.head}", fields, done=is_set)

    def _pages(self, path: str, **query: str) -> Iterator[Any]:
        """Some lists heed the size of a page only if they are told which page."""
        return self.client.pages(path, None, page=1, **query)


def _access(team: Any, unit: str) -> str:  # noqa: ANN401
    if team["permission"] in ("admin", "owner"):
        return str(team["permission"])
    return str((team["units_map"] or {}).get(unit, "none"))


def _path(label: str) -> str:
    """Without git's a/ or b/. It is empty for the side on which there is no file."""
    name, _ = from_label(label)
    return (name or "")[2:]


def _login(thing: Any) -> str:  # noqa: ANN401
    user = thing["user"]
    # What was imported from another forge is filed under the account that imported it.
    if not user or user["id"] == _DELETED_ACCOUNT or thing.get("original_author"):
        return ""
    return str(user["login"])


def _note(comment: Any) -> Note:  # noqa: ANN401
    return Note(
        id=str(comment["id"]),
        author=_login(comment),
        body=comment["body"],
        url=comment["html_url"],
        at=datetime.fromisoformat(comment["created_at"]).timestamp(),
        updated=comment["updated_at"] != comment["created_at"],
        resolved=bool(comment.get("resolver")),
    )
