"""What the hook has found out about one change of a push."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    from git_debate.core.errors import UsageError
    from git_debate.core.policy import Evidence
    from git_debate.core.record import Record
    from git_debate.core.values import Claim


class PushResult(Struct, frozen=True):
    goes: bool
    record: Record | None = None
    nothing: str | None = None  # why no debate was needed
    error: UsageError | None = None  # why none could start
    known: Evidence | None = None  # what stands against the push, where no finished debate says so
    unknown: str | None = None  # why even that cannot be told
    outside_commits: tuple[Claim, ...] = ()  # secrets in tags and notes, which belong to no change
    goes_on: bool = False  # the hook's deadline has passed, and the review goes on by itself
    said: tuple[str, ...] = ()  # why it goes, where a worker has decided that in advance
