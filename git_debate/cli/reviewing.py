"""From a drafted review to its record: from memory if it has been judged, else by debating it."""

import dataclasses

from msgspec.structs import replace

from git_debate.cli import session
from git_debate.cli.apply import apply_at_the_end
from git_debate.cli.output import tell
from git_debate.cli.referee import Referee
from git_debate.cli.scope import Draft
from git_debate.core.events import Opened
from git_debate.core.hunks import size
from git_debate.core.record import Record
from git_debate.core.replay import Ask, replay
from git_debate.core.topic import Proofs, Source, Topic
from git_debate.core.values import Given
from git_debate.formats.review import review as review_format
from git_debate.repo.git import Repository
from git_debate.repo.revisions import keep
from git_debate.reports.briefs import brief
from git_debate.store import Store
from git_debate.turns.material import Diffs


def review(repo: Repository, draft: Draft, ask: bool = True, topic: Topic | None = None) -> Record:
    store, topic = Store(repo), topic or draft.topic()
    if record := remembered(draft, topic):
        return _recall(repo, store, draft, record, topic)
    session.build_seats(repo, topic, topic.budget)
    topic = replace(topic, notices=(*topic.notices, *_sandbox_notice(topic)))
    topic = Referee().confirm(topic, draft.seat, lambda t: draft.complete(t)[0], ask and not draft.settings.yes)
    session.build_seats(repo, topic, topic.budget)
    topic, given = draft.complete(topic)
    if topic.templates:
        first_briefs(repo, topic, given)  # so that a faulty one is refused before any call
    with store.open(store.create(topic, given)) as debate:
        if topic.change.source is not Source.COMMITS:  # nothing else keeps our commit from being collected
            keep(repo, debate.record.id, topic.change.patch or topic.change.head)
        return session.run(repo, debate, session.Limits(deadline=draft.settings.deadline))


def remembered(draft: Draft, topic: Topic) -> Record | None:
    return None if draft.settings.no_cache else draft.memory.judged(topic, draft.given)


def first_briefs(repo: Repository, topic: Topic, given: Given) -> list[int]:
    """Write the briefs with which the debate would open, and give their sizes."""
    opened, diffs = Opened(topic, given=replace(given, carried=())), Diffs(repo, topic)
    asks = replay(review_format, Record("", [opened])).asks
    return [size(brief(topic, ask, diffs.material(ask))) for ask in asks if isinstance(ask, Ask)]


def _recall(repo: Repository, store: Store, draft: Draft, record: Record, topic: Topic) -> Record:
    tell(f"{record.id} has already judged this change, so no call is made. --no-cache debates it again.")
    store.restore(draft.memory.record(record.id) or record)
    if topic.commit and record.to_apply and record.topic.change.head == topic.change.head:
        with store.open(record.id) as debate:
            if debate.record.tally == record.tally and apply_at_the_end(repo, debate):
                record = debate.record
    return dataclasses.replace(record, recalled_for=topic.change)


def _sandbox_notice(topic: Topic) -> list[str]:
    """Said before any call is paid for."""
    if not (topic.test or (topic.runs_proofs and not all(seat.is_checks for seat in topic.reviewers))):
        return []
    if topic.proofs is Proofs.UNSANDBOXED:
        return ["Proofs and the test command run without a sandbox, as you asked."]
    from git_debate.proofs import sandbox_problem

    problem = sandbox_problem()
    return [f"Neither proofs nor a test command can be run. {' '.join(problem)}"] if problem else []
