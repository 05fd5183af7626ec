"""Giving a new checkout the memory of this pull request's earlier runs."""

import re
from contextlib import suppress

from git_debate.action.job import Job
from git_debate.action.log import say
from git_debate.action.systems.base import System
from git_debate.core.errors import UsageError
from git_debate.files import remove
from git_debate.forges import records
from git_debate.forges.base import Forge
from git_debate.history import History
from git_debate.repo import remotes
from git_debate.repo.git import Git, Repository
from git_debate.repo.trees import all_present
from git_debate.store import Store


class EarlierRuns:
    def __init__(self, ci: System, repo: Repository, signed_in: Git, job: Job) -> None:
        self._ci = ci
        self._repo = repo
        self._git = signed_in
        self._job = job

    def restore(self, forge: Forge) -> None:
        job = self._job
        found, dismissals = self._ci.read_records(forge, self._repo, job, self._changes)
        History(self._repo).rule(dismissals, [])
        latest = {kept.record.id: kept for kept in found}
        current = {kept.record.opened.at for kept in found if kept.is_for(job.merge_base, job.pull.head)}
        for kept in (kept for kept in found if kept is latest[kept.record.id]):
            record = kept.record
            if not self._fetched(record.topic.change.head):
                say(f"The commit that {record.id} debated cannot be fetched, so only its blockers are taken from it.")
                History(self._repo).remember(record)
                continue
            self._remember(kept)
            if record.opened.at in current:  # not by name, which two debates can share if one was out of reach
                job.earlier = record.id

    def _remember(self, kept: records.Kept) -> None:
        repo, record = self._repo, kept.record
        if kept.bundle:
            (bundle := self._ci.scratch() / records.BUNDLE).write_bytes(kept.bundle)
            remotes.read_bundle(repo, record.id, bundle)
        remove(repo.top / record.folder)  # one that an earlier job left
        Store(repo).restore(record)
        History(repo).remember(record)

    def _fetched(self, commit: str) -> bool:
        """After a force push it is on no branch, but the forge still gives it out."""
        if re.fullmatch("[0-9a-f]{40,64}", commit) and not all_present(self._repo, [commit]):
            with suppress(UsageError):
                self._git.run("fetch", "-q", "--no-tags", "--no-recurse-submodules", "origin", commit)
        return all_present(self._repo, [commit])

    def _changes(self, commit: str) -> list[str] | None:
        start = self._repo.git.ask("merge-base", self._job.base, commit) if self._fetched(commit) else None
        if not start or start == commit:  # what it changed can no longer be told
            return None
        return remotes.changed_paths(self._repo, start, commit)
