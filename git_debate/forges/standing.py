"""The blockers that reviews have posted on a pull request. Through them, reviews held in different places meet.

Each account's verdict comment lists its blockers on a hidden second line, which every later edit carries on.
"""

import base64
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property

import msgspec
from msgspec import Struct

from git_debate.core.errors import UsageError
from git_debate.core.text import one_line
from git_debate.forges import commands
from git_debate.forges.base import MARKER_START, Forge, ForgeError, Kind, Note, Pull
from git_debate.forges.markers import marker, marker_of
from git_debate.forges.text import words
from git_debate.reports.markdown import code, fence

_LIST = re.compile(rf"{MARKER_START}blockers (\S+) -->")
_MAX_BYTES = 30_000  # of the list, which leaves a third of a comment for its text
_MAX_NAMED = 10


class Blocker(Struct, frozen=True, array_like=True):
    key: str  # of its fault
    path: str
    line: int
    title: str
    code: str  # the start of its line, without spaces; empty if it has none in the head that it was posted for

    @property
    def tag(self) -> str:
        """What a maintainer calls it. Unlike a number such as O1, it is the same for every review."""
        return self.key[:8]


class Posted(Struct, frozen=True):
    blocker: Blocker
    note: Note


class Board:
    """What the comments say, as far as their authors count."""

    def __init__(self, forge: Forge, pull: Pull) -> None:
        self._forge = forge
        self._notes = list(forge.notes(pull))
        self._may_write = cache(self._ask)
        listed = (Posted(blocker, note) for note in self._notes for blocker in _listed_in(note.body))
        # Where the forge will not say who may write, a blocker counts and a dismissal does not.
        self.posted = [each for each in listed if self._may_write(each.note.author) is not False]
        self._dismissals = list(self._read_dismissals()) if self.posted else []

    def is_ours(self, posted: Posted) -> bool:
        return posted.note.author == self._login

    def is_dismissed(self, posted: Posted) -> bool:
        authors = (author for author, tag in self._dismissals if tag == posted.blocker.tag)
        return any(author == posted.note.author or self._may_write(author) for author in authors)

    def _read_dismissals(self) -> Iterator[tuple[str, str]]:
        for note in self._notes:
            if not commands.is_command(note.body):
                continue
            with suppress(UsageError):
                command = commands.read_command(note.body)
                if command.verb == "dismiss" and not self._forge.was_edited(note):
                    yield from ((note.author, tag) for tag in command.dismiss)

    def _ask(self, login: str) -> bool | None:
        """None if the forge does not tell this token."""
        if not login:
            return False
        # A workflow posts as an app, which is no collaborator, and which only an administrator can install.
        if login == self._login or (self._forge.site.kind is Kind.GITHUB and login.endswith("[bot]")):
            return True
        try:
            return self._forge.may_write(login)
        except ForgeError as error:
            if error.status != 403:
                raise
            return None

    @cached_property
    def _login(self) -> str:
        return self._forge.login()


def hidden_list(blockers: Sequence[Blocker]) -> str:
    """What the text of a verdict comment begins with."""
    if not blockers:
        return ""
    data = msgspec.json.encode(blockers)
    if len(data) > _MAX_BYTES:
        return hidden_list(blockers[: len(blockers) * 9 // 10])
    return marker(f"blockers {base64.b64encode(data).decode()}") + "\n"


def _listed_in(body: str) -> list[Blocker]:
    second_line = marker_of(body.partition("\n")[2])
    if marker_of(body) == marker("verdict") and (found := _LIST.fullmatch(second_line)):
        with suppress(ValueError, msgspec.DecodeError):
            return msgspec.json.decode(base64.b64decode(found[1]), type=list[Blocker])
    return []


def notice(standing: Sequence[Posted], then: str) -> str:
    """Where they are, and the way out. `then` is Markdown, and says what brings the status up to date."""
    named = standing[:_MAX_NAMED]
    lines = []
    for posted in named:
        blocker = posted.blocker
        place = f"{blocker.path}:{blocker.line}" if blocker.line else blocker.path
        where = f" {code(one_line(place, 200))}" if place else ""
        source = f"[posted by {words(posted.note.author)}]({posted.note.url})"
        lines.append(f"- {code(one_line(blocker.tag))}{where}: {words(blocker.title)} ({source})")
    if unnamed := len(standing) - len(named):
        lines.append(f"- And {unnamed:,} more.")
    command = " ".join(["/debate dismiss", *(one_line(posted.blocker.tag) for posted in named)])
    parts = [
        "**Another review has posted what follows, and it stands, although this review does not have it.**",
        "\n".join(lines),
        "A blocker ends when its line is gone, or when the review that found it is run again and ends it. "
        "If it is wrong, or has been mended on other lines, a maintainer can comment:",
        fence(command, "text"),
        then,
    ]
    return "\n\n".join(filter(None, parts))
