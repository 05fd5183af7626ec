"""What we need of a forge. GitHub, GitLab and Gitea each have only their API behind this."""

from collections.abc import Callable, Iterator, Sequence
from enum import StrEnum
from typing import Protocol

from msgspec import Struct

from git_debate.core.errors import UsageError

MARKER_START = "<!-- git-debate "  # how each comment of ours begins


class Kind(StrEnum):
    GITHUB = "github"
    GITLAB = "gitlab"
    GITEA = "gitea"  # and Forgejo


class Site(Struct, frozen=True):
    kind: Kind
    api: str  # such as https://HOST/api/v4. The token is sent nowhere else
    repository: str  # owner/name, and on GitLab any groups between them


class ForgeError(UsageError):
    def __init__(self, cause: str, way_out: str = "Try again later.", status: int | None = None) -> None:
        super().__init__(cause, way_out)
        self.status = status  # of a refusal; None if no answer says what the forge makes of the request


class Pull(Struct, frozen=True):
    """A pull request, which GitLab calls a merge request."""

    number: int
    head: str
    head_branch: str
    base_branch: str
    into_default_branch: bool
    fork: bool
    closed: bool  # or merged
    ref: str  # under which the repository gives out its head, such as refs/pull/1/head
    title: str = ""
    description: str = ""
    author: str = ""  # a login
    url: str = ""
    merged: bool = False

    @property
    def context(self) -> str:
        """The name of its status. A status belongs to a commit, which a pull request with another base can share."""
        return "git-debate" if self.into_default_branch else f"git-debate ({self.base_branch})"


class Issue(Struct, frozen=True):
    number: int
    title: str
    text: str


class Note(Struct, frozen=True):
    """A comment on a pull request as a whole, or the first of a thread on a line."""

    id: str
    author: str  # a login; empty for a deleted account
    body: str
    url: str = ""
    at: float = 0.0  # when it was written
    updated: bool = False  # in any way, which need not be an edit
    thread: str = ""  # whatever else the forge needs to edit or resolve it
    resolved: bool = False


class FileDiff(Struct, frozen=True):
    path: str
    old_path: str
    patch: str  # its hunks; empty where the forge shows none


class LineDraft(Struct, frozen=True):
    """A comment that is to go on lines of the head."""

    body: str
    path: str
    old_path: str
    first: int
    last: int
    old_last: int | None = None  # the last line's number in the base, if the change leaves that line as it is


class State(StrEnum):
    PENDING = "pending"
    SUCCESS = "success"
    FAILURE = "failure"


class CommitStatus(Struct, frozen=True):
    context: str
    state: State
    description: str
    url: str = ""


class Forge(Protocol):
    """Each method raises ForgeError. A write whose answer is lost may have happened, so the caller says how to tell."""

    site: Site
    name: str  # as a person writes it

    def login(self) -> str:
        """Whom the token posts as."""

    def may_write(self, login: str) -> bool: ...

    def pull(self, number: int) -> Pull: ...

    def open_heads(self) -> Iterator[tuple[int, str]]:
        """The number and the head of each open pull request."""

    def merge_base(self, pull: Pull) -> str:
        """The commit from which the forge shows its diff, or else a later one of the base branch."""

    def issue(self, number: int) -> Issue | None:
        """None if there is none, or if not everybody who can read the pull request may read it."""

    def diffs(self, pull: Pull) -> list[FileDiff]:
        """As the forge shows them, since it takes no comment on a line outside them."""

    def notes(self, pull: Pull) -> Iterator[Note]:
        """Oldest first, and without those that the forge writes itself."""

    def was_edited(self, note: Note) -> bool:
        """Whether its text has changed since it was written. True if that cannot be told."""

    def add_note(self, pull: Pull, body: str, arrived: Callable[[], Note | None]) -> Note: ...

    def edit_note(self, pull: Pull, note: Note, body: str) -> None: ...

    def line_notes(self, pull: Pull) -> Iterator[Note]: ...

    def add_line_notes(self, pull: Pull, drafts: Sequence[LineDraft], arrived: Callable[[LineDraft], bool]) -> None: ...

    def edit_line_note(self, pull: Pull, note: Note, body: str) -> None: ...

    def resolve(self, pull: Pull, note: Note, resolved: bool) -> None:
        """It does nothing where the API cannot resolve a thread."""

    def suggestion_fence(self, lines: int) -> str | None:
        """The info string of a fence that replaces this many lines, up to the comment's last. None if it has none."""

    def statuses(self, pull: Pull) -> Iterator[CommitStatus]:
        """Those of its head, newest first."""

    def set_status(self, pull: Pull, status: CommitStatus) -> None: ...
