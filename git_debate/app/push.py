"""Deciding on each change that a push brings to its destination. The usual one needs few imports."""

import os
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from git_debate.app.clearance import cleared
from git_debate.app.notices import withdraw
from git_debate.app.push_result import PushResult
from git_debate.repo.bases import HEADS
from git_debate.repo.destination import Destination
from git_debate.repo.git import Repository
from git_debate.repo.pushes import read_updates

if TYPE_CHECKING:
    from git_debate.app.frontend import Frontend


def review_push(repo: Repository, remote: str, url: str, text: str, frontend: "Frontend") -> Iterator[PushResult]:
    """A result for each change in the push. `text` is what the hook was given on stdin."""
    began = time.monotonic()
    updates = read_updates(repo, text, url, os.environ)
    if not all(update.remote_ref.startswith(HEADS) for update in updates):
        from git_debate.repo import leaks

        if secrets := leaks.outside_commits(repo, updates):
            yield PushResult(goes=False, outside_commits=tuple(secrets))
    for change in Destination(repo, remote, url).outgoing(updates):
        result = cleared(repo, change)
        if result is None:
            from git_debate.app.push_review import PushReview

            result = PushReview(repo, change, frontend).result_in_time(began)
        withdraw(repo, change.branch)
        yield result
