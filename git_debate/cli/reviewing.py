"""From a drafted review to its record: from memory if it has been judged, else by debating it."""

import dataclasses

from msgspec.structs import replace

from git_debate.cli import session
from git_debate.cli.apply import apply_at_the_end
from git_debate.cli.output import tell
from git_debate.cli.referee import Referee
from git_debate.cli.scope import Draft
from git_debate.core.record import Record
from git_debate.core.topic import Proofs, Source, Topic
from git_debate.repo.git import Repository
from git_debate.repo.revisions import keep
from git_debate.store import Store


def review(repo: Repository, draft: Draft, ask: bool = True) -> Record:
    store, topic = Store(repo), draft.topic()
    if record := remembered(draft, topic):
        return _recall(repo, store, draft, record, topic)
    session.build_seats(repo, topic, topic.budget)
    topic = replace(topic, notices=(*topic.notices, *_sandbox_notice(topic)))
    topic = Referee().confirm(topic, draft.seat, lambda t: draft.complete(t)[0], ask and not draft.settings.yes)
    session.build_seats(repo, topic, topic.budget)
    with store.open(store.create(*draft.complete(topic))) as debate:
        if topic.change.source is not Source.COMMITS:  # nothing else keeps our commit from being collected
            keep(repo, debate.record.id, topic.change.head)
        return session.run(repo, debate, session.Limits(deadline=draft.settings.deadline))


def remembered(draft: Draft, topic: Topic) -> Record | None:
    return None if draft.settings.no_cache else draft.memory.judged(topic, draft.dismissals)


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
