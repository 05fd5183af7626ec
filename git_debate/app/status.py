"""How the current branch stands: the blockers in it, and what nobody has read. No model is called."""

import shlex

from msgspec import Struct

from git_debate.app.evidence import Blockers, Earlier
from git_debate.app.target import resolve_span
from git_debate.app.topic import TopicBuilder, read_flags
from git_debate.config import Config
from git_debate.core.dismissals import undismissed
from git_debate.core.faults import Standing
from git_debate.core.record import Record
from git_debate.core.topic import Change
from git_debate.core.values import Claim
from git_debate.history import History
from git_debate.repo.git import Repository
from git_debate.repo.hooks import Hooks
from git_debate.repo.targets import current_branch, unmerged_work
from git_debate.repo.worktree import read_status
from git_debate.reports import json_result


class Status(Struct, frozen=True):
    change: Change
    blockers: tuple[Standing, ...]
    debates: dict[str, Record]  # those that hold the blockers
    secrets: tuple[Claim, ...]
    unreviewed: tuple[str, ...]
    uncommitted: bool
    gated: bool  # whether a push from this work tree goes through the hook

    @property
    def blocked(self) -> bool:
        return bool(self.blockers or self.secrets)

    @property
    def review_command(self) -> str:
        return shlex.join(["git", "debate", "review", "--quick", f"{self.change.base[:12]}..HEAD"])

    def as_json(self) -> json_result.Json:
        return {
            "schema": json_result.SCHEMA,
            "branch": self.change.branch,
            "base": self.change.base,
            "head": self.change.head,
            "blockers": [
                *(json_result.blocker(each, self.debates.get(each.fault.debate)) for each in self.blockers),
                *map(json_result.secret, self.secrets),
            ],
            "unreviewed": self.unreviewed,
            "skipped": [json_result.changed_file(file) for file in self.change.files if file.unread],
            "uncommitted": self.uncommitted,
            "hook": self.gated,
        }


def status(repo: Repository) -> Status:
    target = resolve_span(repo, unmerged_work(repo, current_branch(repo)))
    # What counts as read is what would count for a push.
    builder = TopicBuilder(repo, target, read_flags({}).over(Config(quick=True, no_cache=False)))
    topic = builder.review(seated=False)
    entries = History(repo).entries()
    blockers = tuple(Blockers(repo, target.change, (), topic).standing(entries, target.stored_dismissals))
    earlier = Earlier(repo, topic, entries, any_seats=not builder.settings.reviewer)
    progress = earlier.progress()
    readers = filter(None, map(earlier.record, progress.debates))
    uncovered = [path for record in readers for path in record.tally.uncovered or ()]
    records = (History(repo).record(blocker.fault.debate) for blocker in blockers)
    return Status(
        change=target.change,
        blockers=blockers,
        debates={record.id: record for record in records if record},
        secrets=tuple(undismissed(target.secrets, target.dismissals)),
        unreviewed=tuple(sorted({*progress.unread, *uncovered})),
        uncommitted=read_status(repo).dirty,
        gated=Hooks(repo).find_gate() is not None,
    )
