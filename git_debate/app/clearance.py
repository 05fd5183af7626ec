"""A pass that a worker has worked out in advance, by the hook's own code, so that the push need not wait for that.

It is for the very commits that the destination then turns out to lack. Any change of the memory, the settings, the
rules or the bans outdates it, and the hook then decides afresh.
"""

import os
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from git_debate.app.push_result import PushResult
from git_debate.app.stamps import Stamped
from git_debate.repo.destination import Outgoing
from git_debate.repo.git import Repository

if TYPE_CHECKING:
    from git_debate.app.frontend import Frontend
    from git_debate.app.outlook import Outlook

Wording = Callable[[PushResult], Iterable[str]]


def cleared(repo: Repository, change: Outgoing) -> PushResult | None:
    said = _place(repo, change).read().get("said")
    return PushResult(goes=True, said=tuple(said)) if isinstance(said, list) and said else None


def clear(repo: Repository, change: Outgoing, outlook: "Outlook", frontend: "Frontend", wording: Wording) -> None:
    from git_debate.app.outlook import Push
    from git_debate.app.push_review import PushReview

    # A file that was left out may be readable by the time of the push, as when a ban lapses or LFS content is fetched.
    may_grow = any(file.unread for file in outlook.new.files)
    is_same_change = (outlook.new.base, outlook.new.head) == (change.base, change.head)
    if outlook.push is not Push.CLEAR or may_grow or not is_same_change:
        return
    place = _place(repo, change)
    stamp = place.watching(map(str, outlook.rests_on))
    if result := PushReview(repo, change, frontend).known_pass():
        place.write(stamp, said=list(wording(result)))


def _place(repo: Repository, change: Outgoing) -> Stamped:
    # PATH decides which program a seat is.
    facts: list[object] = [change, os.environ.get("PATH")]
    return Stamped(str(repo.common_dir), "cleared", [str(repo.top), change.branch], facts)
