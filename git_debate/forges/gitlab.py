"""GitLab's API, on gitlab.com and on a server of one's own."""

import hashlib
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import cached_property, partial
from typing import Any
from urllib.parse import quote

from git_debate.core.diffs import numbered
from git_debate.core.errors import UsageError
from git_debate.core.text import one_line
from git_debate.forges.base import CommitStatus, FileDiff, ForgeError, Issue, LineDraft, Note, Pull, Site
from git_debate.forges.client import Client, Dialect
from git_debate.forges.gitlab_statuses import Statuses

_RIGHTS = "the api scope, and the Developer role or a higher one"
_JOB_TOKEN_PREFIX = "glcbt-"
_DEVELOPER = 30  # the lowest access level that may push
_MAX_LINES_ABOVE = 100  # GitLab takes a larger number in a suggestion for this one, and so would replace too few lines
_WAITS_FOR_DIFF = (1, 2, 4, 8)  # seconds
_EDITOR = "query($id: NoteID!) { note(id: $id) { lastEditedBy { id } } }"


class GitLab:
    name = "GitLab"

    def __init__(self, site: Site, token: str) -> None:
        if token.startswith(_JOB_TOKEN_PREFIX):
            raise UsageError(
                "The GitLab token is a job's CI_JOB_TOKEN, which can write neither comments nor statuses.",
                f"Set GITLAB_TOKEN to a project, group or personal access token with {_RIGHTS}.",
            )
        self.site = site
        dialect = Dialect(self.name, root=f"/projects/{quote(site.repository, safe='')}", rights=_RIGHTS)
        self.client = Client(site, token, dialect)

    def login(self) -> str:
        return str(self.client.get("/user")["username"])

    def may_write(self, login: str) -> bool:
        """A role that comes from a group counts too."""
        users = self.client.get("/users", username=login)
        # Without a name to look for, GitLab lists everybody.
        user = next((user for user in users if user["username"].lower() == login.lower()), None)
        if not user:
            return False
        try:
            member = self.client.get(f"members/all/{user['id']}")
        except ForgeError as error:
            if error.status == 404:
                return False
            raise
        is_active = member["state"] == "active" and member.get("membership_state", "active") == "active"
        return bool(is_active and member["access_level"] >= _DEVELOPER)

    def pull(self, number: int) -> Pull:
        request = self._prepared(number)
        return Pull(
            number=number,
            head=request["sha"],
            head_branch=request["source_branch"],
            base_branch=request["target_branch"],
            into_default_branch=request["target_branch"] == self._project["default_branch"],
            # The id of a deleted fork is null.
            fork=request["source_project_id"] != request["target_project_id"],
            closed=request["state"] != "opened",
            merged=request["state"] == "merged",
            ref=f"refs/merge-requests/{number}/head",
            title=request["title"],
            description=request["description"] or "",
            author=_login(request),
            url=request["web_url"],
        )

    def open_heads(self) -> Iterator[tuple[int, str]]:
        for request in self.client.pages("merge_requests", state="opened"):
            yield request["iid"], request["sha"] or ""

    def merge_base(self, pull: Pull) -> str:
        refs = self._prepared(pull.number)["diff_refs"]
        # After a push, the merge request tells only of its new head.
        base = refs["base_sha"] if refs["head_sha"] == pull.head else self._version(pull)["base_commit_sha"]
        if not base:
            raise ForgeError(
                f"Merge request {pull.number} has no commit in common with its target branch.",
                "Rebase it on that branch.",
            )
        return str(base)

    def issue(self, number: int) -> Issue | None:
        try:
            issue = self.client.get(f"issues/{number}")
        except ForgeError as error:
            # A project whose issues are turned off answers with 403.
            if error.status in (403, 404):
                return None
            raise
        if issue["confidential"] or self._issues_have_fewer_readers():
            return None
        return Issue(number, issue["title"], issue["description"] or "")

    def diffs(self, pull: Pull) -> list[FileDiff]:
        return self._diffs(pull, self._version(pull))

    def notes(self, pull: Pull) -> Iterator[Note]:
        """A reply turns a comment into a DiscussionNote, so those count too."""
        for note in self.client.pages(f"{self._path(pull)}/notes", order_by="created_at", sort="asc"):
            if not note["system"] and "DiffNote" not in (note["type"] or ""):
                yield _note(pull, note)

    def was_edited(self, note: Note) -> bool:
        """An emoji or a reply updates a note too, and even moves its lastEditedAt. Only an edit gives it an editor."""
        if not note.updated:
            return False
        try:
            found = self.client.graphql(_EDITOR, id=f"gid://gitlab/Note/{note.id}")["note"]
        except ForgeError as error:
            if error.status not in (403, 404):
                raise
            return True
        return not found or found["lastEditedBy"] is not None

    def add_note(self, pull: Pull, body: str, arrived: Callable[[], Note | None]) -> Note:
        made = self.client.send("POST", f"{self._path(pull)}/notes", {"body": body}, done=arrived)
        return made if isinstance(made, Note) else _note(pull, made)

    def edit_note(self, pull: Pull, note: Note, body: str) -> None:
        self.client.send("PUT", f"{self._path(pull)}/notes/{note.id}", {"body": body})

    def line_notes(self, pull: Pull) -> Iterator[Note]:
        for discussion in self.client.pages(f"{self._path(pull)}/discussions"):
            first = discussion["notes"][0]
            if first["type"] == "DiffNote" and not first["system"]:
                yield _note(pull, first, discussion["id"])

    def add_line_notes(self, pull: Pull, drafts: Sequence[LineDraft], arrived: Callable[[LineDraft], bool]) -> None:
        """Each is a request of its own. Those whose lines GitLab refuses are told of once the others are posted."""
        if not drafts:
            return
        version = self._version(pull)
        has_ranges = any(draft.first < draft.last for draft in drafts)
        patches = {diff.path: diff.patch for diff in self._diffs(pull, version)} if has_ranges else {}
        refused = []
        for draft in drafts:
            thread = {"body": draft.body, "position": _position(draft, version, patches.get(draft.path, ""))}
            try:
                self.client.send("POST", f"{self._path(pull)}/discussions", thread, done=partial(arrived, draft))
            except ForgeError as error:
                if error.status not in (400, 422):
                    raise
                refused.append(f"{draft.path}:{draft.last}")
        if refused:
            raise ForgeError(
                f"GitLab refused {len(refused)} of {len(drafts)} line comments: {one_line(', '.join(refused), 300)}.",
                "The comment on the merge request as a whole has what they say.",
                400,
            )

    def edit_line_note(self, pull: Pull, note: Note, body: str) -> None:
        self.client.send("PUT", f"{self._path(pull)}/discussions/{note.thread}/notes/{note.id}", {"body": body})

    def resolve(self, pull: Pull, note: Note, resolved: bool) -> None:
        self.client.send("PUT", f"{self._path(pull)}/discussions/{note.thread}", {"resolved": resolved})

    def suggestion_fence(self, lines: int) -> str | None:
        above = lines - 1
        return f"suggestion:-{above}+0" if above <= _MAX_LINES_ABOVE else None

    def statuses(self, pull: Pull) -> Iterator[CommitStatus]:
        return self._statuses.read(pull)

    def set_status(self, pull: Pull, status: CommitStatus) -> None:
        self._statuses.set(pull, status)

    @cached_property
    def _project(self) -> Any:  # noqa: ANN401 (JSON)
        return self.client.get("")

    @cached_property
    def _statuses(self) -> Statuses:
        return Statuses(self.client, self._project)

    def _path(self, pull: Pull) -> str:
        """By the project's id, since the old name of one that has moved can be read but not written."""
        return f"/projects/{self._project['id']}/merge_requests/{pull.number}"

    def _prepared(self, number: int) -> Any:  # noqa: ANN401
        """GitLab works out a new merge request's commits in the background."""
        for seconds in (0, *_WAITS_FOR_DIFF):
            time.sleep(seconds)
            request = self.client.get(f"merge_requests/{number}")
            if request["sha"] and request["diff_refs"]:
                return request
        raise ForgeError(
            f"GitLab has no diff for merge request {number}.", "Check that its branch has commits, and try again."
        )

    def _version(self, pull: Pull) -> Any:  # noqa: ANN401
        """The newest diff of the head that we know. Somebody may have pushed another since."""
        for version in self.client.pages(f"{self._path(pull)}/versions"):
            if version["head_commit_sha"] == pull.head:
                return version
        raise ForgeError(f"GitLab has no diff of {pull.head[:12]} in merge request {pull.number}.")

    def _diffs(self, pull: Pull, version: Any) -> list[FileDiff]:  # noqa: ANN401
        files = self.client.get(f"{self._path(pull)}/versions/{version['id']}")["diffs"]
        diffs = []
        for file in files:
            # That of a binary file is a sentence.
            hunks = file["diff"] if file["diff"].startswith("@@") else ""
            diffs.append(FileDiff(file["new_path"], file["old_path"], hunks))
        return diffs

    def _issues_have_fewer_readers(self) -> bool:
        """An open project can keep its issues to its members. Who reads it without a token is not told these fields."""
        project = self._project
        is_open = project.get("visibility") != "private" and project.get("merge_requests_access_level") != "private"
        return bool(is_open and project.get("issues_access_level") == "private")


def _login(thing: Any) -> str:  # noqa: ANN401 (JSON)
    return str((thing["author"] or {}).get("username", ""))


def _note(pull: Pull, note: Any, thread: str = "") -> Note:  # noqa: ANN401
    return Note(
        id=str(note["id"]),
        author=_login(note),
        body=note["body"] or "",
        url=f"{pull.url}#note_{note['id']}",
        at=datetime.fromisoformat(note["created_at"]).timestamp(),
        updated=note["updated_at"] != note["created_at"],
        thread=thread,
        resolved=bool(note.get("resolved")),
    )


def _position(draft: LineDraft, version: Any, patch: str) -> dict[str, object]:  # noqa: ANN401
    """An added line has its new number alone, and an unchanged one must have both."""
    position: dict[str, object] = {
        "position_type": "text",
        "base_sha": version["base_commit_sha"],
        "start_sha": version["start_commit_sha"],
        "head_sha": version["head_commit_sha"],
        "old_path": draft.old_path,
        "new_path": draft.path,
        "new_line": draft.last,
    }
    if draft.old_last is not None:
        position["old_line"] = draft.old_last
    ends = _range_ends(draft.path, patch) if draft.first < draft.last else {}
    if draft.first in ends and draft.last in ends:
        position["line_range"] = {"start": ends[draft.first], "end": ends[draft.last]}
    return position


def _range_ends(path: str, patch: str) -> dict[int, dict[str, str | int]]:
    """How each line of the head is named as the start or the end of a range."""
    file_code = hashlib.sha1(path.encode(errors="surrogateescape"), usedforsecurity=False).hexdigest()
    is_all_new = patch.startswith("@@ -0,0 ")
    ends: dict[int, dict[str, str | int]] = {}
    for line, old, new, in_hunk in numbered(patch):
        code = f"{file_code}_{0 if is_all_new else old}_{new}"
        if in_hunk and line.startswith("+"):
            ends[new] = {"line_code": code, "type": "new", "new_line": new}
        elif in_hunk and line.startswith(" "):
            ends[new] = {"line_code": code, "type": "old", "old_line": old, "new_line": new}
    return ends
