"""Deciding whether a push may go. All of it is said on stderr, since git mixes a hook's stdout into its own."""

import os
import sys
import time
from contextlib import redirect_stdout, suppress
from dataclasses import replace

from msgspec import structs

from git_debate import config
from git_debate.cli.change import Target, read_subject
from git_debate.cli.recalling import recall
from git_debate.cli.scope import Draft, named_seats
from git_debate.cli.terminal.output import is_terminal, tell
from git_debate.config import Config
from git_debate.core.duplicates import undismissed
from git_debate.core.errors import UsageError
from git_debate.core.precedent import objects, strict_enough
from git_debate.core.record import Record
from git_debate.core.topic import Topic
from git_debate.core.values import Decision
from git_debate.history import History
from git_debate.repo import leaks
from git_debate.repo.diffs import read_diff
from git_debate.repo.git import Repository
from git_debate.repo.pushes import Outgoing, outgoing, pre_commit_updates, read_updates
from git_debate.repo.trees import is_ancestor
from git_debate.reports.next_step import next_step
from git_debate.store import Store

_DEADLINE = 240  # servers drop an idle push after about six minutes
_SKIP = "GIT_DEBATE_SKIP=1 skips this gate."
_RECENT = 30


def gate(remote: str) -> int:
    began = time.monotonic()
    if os.environ.get("GIT_DEBATE_SKIP", "") not in ("", "0", "false", "no"):
        return _unreviewed("since GIT_DEBATE_SKIP is set")
    if "GIT_DEBATE_ROLE" in os.environ:
        return _unreviewed("since this push comes from inside a debate")
    framework = "PRE_COMMIT_REMOTE_NAME" in os.environ
    if not framework and is_terminal(sys.stdin):
        raise UsageError(
            "`hook run` reads what git gives a pre-push hook.", "Run `git debate hook install`, then push."
        )
    # Under pre-commit stdin is empty, unless this is the shim and it has kept that running.
    text = "" if sys.stdin is None or is_terminal(sys.stdin) else os.fsdecode(sys.stdin.buffer.read())
    updates = pre_commit_updates(os.environ) if framework and not text else read_updates(text)
    repo = Repository.find()
    for change in outgoing(repo, updates, os.environ.get("PRE_COMMIT_REMOTE_NAME", remote)):
        if code := _Gate(repo, change, began).decide():
            return code
    return 0


def _unreviewed(why: str) -> int:
    tell(f"git debate: NOT REVIEWED, {why}.")
    return 0


class _Gate:
    def __init__(self, repo: Repository, change: Outgoing, began: float) -> None:
        self._repo, self._change, self._began = repo, change, began
        self._draft: Draft | None = None

    def decide(self) -> int:
        try:
            record = self._review()
        except UsageError as error:
            tell(f"git debate: {error.cause}", error.way_out)
            return self._unfinished(2, "The review could not start.")
        if record is None:
            return 0
        if record.outcome.decision is Decision.PASS and record.recalled_for:
            return 0
        from git_debate.cli.terminal.summary import print_summary

        with redirect_stdout(sys.stderr):
            print_summary(record)
        if not record.outcome.finished:
            resume = "Pushing again, or `git debate resume`, goes on from there, and nothing is paid for twice."
            again = "" if record.outcome.reason == "unreviewed" else f" {resume}"
            return self._unfinished(record.outcome.exit_code, f"The review did not finish.{again}")
        if code := record.outcome.exit_code:
            tell("", f"git debate: The push is stopped. {_way_on(record)}", _SKIP)
        return code

    def _review(self) -> Record | None:
        subject = read_subject(self._repo, Target(self._change.target))
        if subject.why_empty:
            tell(f"git debate: nothing to review: {subject.why_empty}")
            return None
        # Git has fixed what it will send, so a commit made now would be left behind while the fault went out.
        flags = named_seats(None, None).over(Config(quick=True, commit=False, no_cache=False))
        self._draft = draft = Draft(self._repo, subject, flags)
        topic = draft.topic()
        if not draft.settings.reviewer and topic.reviewers[0].is_checks:
            tell(*subject.settings.notices)
            raise UsageError(
                "No agent CLI is ready, and the hook uses the checks seat only when it is named.",
                'Install and log in to one, or put reviewer = "checks" in .debate.toml.',
            )
        if judged := draft.remembered(topic):
            return recall(self._repo, judged, topic)
        if wider := draft.memory.passed_within(topic, draft.given):
            tell(f"{wider.id} has already passed these commits, so no call is made.")
            return replace(wider, recalled_for=topic.change)
        return self._debate(draft, topic)

    def _debate(self, draft: Draft, topic: Topic) -> Record:
        from git_debate.cli import reviewing, session  # a push that has passed already needs none of the machinery

        allowed = draft.settings.hook_deadline or min(draft.settings.deadline or _DEADLINE, _DEADLINE)
        left = max(round(allowed - (time.monotonic() - self._began)), 0.001)
        draft.settings = structs.replace(draft.settings, deadline=left)
        if paused := self._paused(topic):
            tell(f"Going on with {paused}.", "")
            budget, store = topic.budget, Store(self._repo)
            if kept := draft.memory.record(paused):
                store.restore(kept)
            with store.open(paused) as debate:
                limits = session.Limits(topic.timeout, left, topic.jobs, budget.calls, budget.tokens, budget.cost)
                return session.run(self._repo, debate, limits)
        return reviewing.review(self._repo, draft, ask=False, topic=topic)

    def _recent(self) -> list[Record]:
        """This clone's own debates of a change, the latest first."""
        records = {record.id: record for record in History(self._repo).latest(_RECENT)}  # outlives `git clean`
        with suppress(UsageError):
            store = Store(self._repo)
            for name in filter(store.is_ours, reversed(store.names()[-_RECENT:])):
                with suppress(UsageError):
                    stored = store.read(name)
                    # A run that was killed may have told the memory of a blocker that its last tally lacks.
                    if stored.outcome.finished or name not in records:
                        records[name] = stored
        reviews = (record for record in records.values() if record.topic.format == "review")
        return sorted(reviews, key=lambda record: -record.opened.at)

    def _paused(self, topic: Topic) -> str | None:
        def same(record: Record) -> bool:
            old, new = record.topic.change, topic.change
            return (old.base, old.head, old.paths) == (new.base, new.head, ()) and strict_enough(record, topic)

        record = next(filter(same, self._recent()), None)
        resumable = record and not record.outcome.finished and not record.topic.commit and not record.applied
        return record.id if record and resumable else None

    def _unfinished(self, code: int, what: str) -> int:
        allowed = self._settings().hook_allow_unreviewed
        raised = self._blocker() if allowed else None
        if allowed and not raised:
            tell("")
            return _unreviewed(f"but hook_allow_unreviewed lets the push go. {what.rstrip('.')}")
        tell("", f"git debate: The push is stopped. {what}", *filter(None, [raised]), _SKIP)
        return code

    def _settings(self) -> Config:
        if self._draft:
            return self._draft.settings
        with suppress(UsageError):
            return config.load(self._repo, self._change.base, self._change.head).config
        with suppress(UsageError):
            return config.user_settings()
        return Config()

    def _blocker(self) -> str | None:
        """One that was raised against this work, and that nothing is known to have fixed."""
        repo, change = self._repo, self._change
        dismissals = (*self._settings().dismissed, *History(repo).dismissals())
        try:
            diffs = read_diff(repo, change.base, change.head)
            secrets = list(leaks.in_diffs(diffs))
            secrets += leaks.in_history(repo, change.base, change.head, (), secrets)
        except UsageError:  # too large to read; what was raised against it still counts
            diffs, secrets = [], []
        if undismissed(secrets, dismissals):
            return "These commits add a secret, and no setting lets that through."
        paths = {diff.file.path for diff in diffs}
        for record in self._recent():
            old = record.topic.change
            within = is_ancestor(repo, old.head, change.head)
            reworked = not within and any(o.claim.path in paths for o in record.tally.objections)
            alike = old.base == change.base or old.branch == change.name
            if not (within or (reworked and alike)) or is_ancestor(repo, old.head, change.base):
                continue
            if objects(record) and not self._has_its_fixes(record):
                return f"{record.id} has raised a blocker, and no setting lets that through."
            if record.outcome.finished and within and old.base == change.base:
                break  # it has judged whatever the ones before it raised
        return None

    def _has_its_fixes(self, record: Record) -> bool:
        fixes = () if record.tally.blockers else record.fixed_in
        return any(is_ancestor(self._repo, fix, self._change.head) for fix in fixes)


def _way_on(record: Record) -> str:
    standing = record.tally.blockers
    rule, take = f"`git debate rule {record.id}`", f"Run `{next_step(record).command}`"
    if record.outcome.decision is not Decision.CHANGES_NEEDED:
        return f"Rule on it with {rule}, then push again."
    if any(not objection.owners for objection in standing):
        return f"Rewrite the commits so that none holds the secret, or dismiss it with {rule}, then push again."
    if record.to_apply and not standing:
        return f"{take}, then push again: that push costs no call."
    first = f"{take}, fix the other blockers" if record.to_apply else "Fix the blockers"
    return f"{first} or dismiss them with {rule}, then push again."
