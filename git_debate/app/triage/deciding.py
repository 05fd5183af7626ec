"""Carrying out what the user decides about an item, by the same code as `apply`, `rule` and `resume`."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from git_debate.app import resume as resuming
from git_debate.app.apply import Request, apply
from git_debate.app.debates import opened_when_ended
from git_debate.app.frontend import Frontend
from git_debate.app.known_secrets import without_known
from git_debate.app.review import Review
from git_debate.app.ruling import read_ruling
from git_debate.app.run import Limits
from git_debate.app.taking import aimed_at
from git_debate.app.target import resolve_span
from git_debate.app.topic import TopicBuilder, read_flags
from git_debate.app.triage.fix import offered_fix
from git_debate.app.triage.items import Item, same_fault
from git_debate.config import Config
from git_debate.core.dismissals import dismissal_of
from git_debate.core.errors import UsageError
from git_debate.core.record import Record
from git_debate.core.topic import Source
from git_debate.core.values import Ruling, State
from git_debate.history import History
from git_debate.repo.git import Repository
from git_debate.repo.targets import current_branch, unmerged_work
from git_debate.reports.plain import account
from git_debate.secrets import masked


def take(repo: Repository, item: Item, frontend: Frontend) -> list[str]:
    """Faults that were fixed in one commit are taken together, as the user was shown."""
    assert item.fix
    holder, objection = item.fix
    shown = offered_fix(repo, item)
    assert shown
    only = (objection.id, *(other.id for other in shown.also_fixes))
    request = aimed_at(repo, holder, item.work, Request(only))
    with opened_when_ended(repo, holder.id, frontend) as debate:
        if debate.record.tally.accepted != holder.tally.accepted:
            raise UsageError("The fix has changed since it was shown, so nothing was changed.", "Start triage again.")
        return apply(repo, debate, request, frontend.tell).lines


def rule(repo: Repository, record: Record, ruling: Ruling, frontend: Frontend) -> Record:
    with opened_when_ended(repo, record.id, frontend) as debate:
        checked = read_ruling(debate.record, ruling.text, ruling.dismissed, ruling.upheld, ruling.accept)
        # Only its text is taken: here a revision is accepted by a key, and never by a word in a reason.
        return resuming.rule(repo, debate, replace(ruling, text=checked.text), False, frontend, Limits())


def dismiss(repo: Repository, item: Item, reason: str, frontend: Frontend) -> None:
    """In a debate that can take a ruling without a call. Where there is none, the clone alone remembers it."""
    assert item.objection
    for record in _debates_of(repo, item):
        objection = same_fault(record, item.objection.fault_key)
        if objection and record.outcome.finished and record.tally.uncovered is not None:
            rule(repo, record, Ruling(reason, dismissed=(objection.id,), no_round=True), frontend)
            return
    reason = without_known(repo, item.record.topic, masked(reason)) if item.record else masked(reason)
    History(repo).rule([dismissal_of(item.objection, reason)], [])


def _debates_of(repo: Repository, item: Item) -> Iterator[Record]:
    """Its own, and then the others that have seen its fault, the latest first."""
    if item.record:
        yield item.record
    history = History(repo)
    for entry in reversed(history.entries()):
        is_seen = any(each.objection.fault_key == item.key for each in entry.sightings)
        if is_seen and (record := history.record(entry.id)):
            yield record


def can_ask_for_a_fix(item: Item) -> bool:
    """A round would pass over the questions that wait, so those come first."""
    record = item.record
    if record is None or item.objection is None or item.is_secret:
        return False
    has_an_author = record.topic.revise and not record.topic.author.is_me
    return has_an_author and not record.outcome.questions


def ask_for_a_fix(repo: Repository, items: Sequence[Item], stand_on_the_branch: bool, frontend: Frontend) -> Record:
    """The items are of one debate. Advice becomes a blocker, since the author fixes nothing else."""
    record = items[0].record
    assert record
    objections = [item.objection for item in items if item.objection]
    if stand_on_the_branch and any(_is_outdated(repo, item) for item in items):
        record = _carried_to_the_present(repo, record, frontend)
        objections = [objection for item in items if (objection := same_fault(record, item.key))]
        if not objections:
            return record
    if not record.outcome.finished:
        with opened_when_ended(repo, record.id, frontend) as debate:
            return resuming.resume(repo, debate, frontend, Limits())
    upheld = tuple(each.id for each in objections if each.state is State.RESOLVED or not each.blocker)
    ids = ", ".join(each.id for each in objections)
    text = f"Author, fix {ids}: edit the code, and answer {'each' if objections[1:] else 'it'} with revise."
    return rule(repo, record, Ruling(text, upheld=upheld, wants_a_fix=True), frontend)


def _is_outdated(repo: Repository, item: Item) -> bool:
    """A fix that was made for other code than the user has might not fit."""
    assert item.record and item.objection
    is_of_commits = item.record.topic.change.source is Source.COMMITS
    is_current = is_of_commits and repo.git.text("rev-parse", "HEAD") in item.record.heads
    return not is_current or item.objection.state is State.RESOLVED


def _carried_to_the_present(repo: Repository, old: Record, frontend: Frontend) -> Record:
    """A debate of the branch as it is now, which takes over the blockers with no call."""
    flags = read_flags({}).over(Config(quick=True, commit=False, no_cache=False))
    builder = TopicBuilder(repo, resolve_span(repo, unmerged_work(repo, current_branch(repo))), flags)
    is_seated = bool(builder.settings.author or builder.settings.reviewer)
    topic = builder.review(seated=is_seated)
    if not is_seated:
        topic = replace(topic, author=old.topic.author, reviewers=old.topic.reviewers)
    return Review(repo, builder, topic, stop_early=True).settle(frontend)


def why_unfinished(record: Record) -> list[str]:
    if record.outcome.finished:
        return []
    told = account(record)
    return [told.headline, f"{told.step.why}: {told.step.command}"]
