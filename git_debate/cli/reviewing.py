"""From a drafted review to its record: from memory if it has been judged, else by debating it."""

from msgspec.structs import replace

from git_debate.cli import session
from git_debate.cli.recalling import recall
from git_debate.cli.scope import Draft
from git_debate.cli.terminal.prompts import Referee, scope_rows
from git_debate.cli.terminal.rows import print_rows
from git_debate.core.diffs import size
from git_debate.core.events import Opened
from git_debate.core.record import Record
from git_debate.core.replay import Ask, replay
from git_debate.core.topic import Proofs, SeatSpec, Source, Topic
from git_debate.core.values import Given
from git_debate.formats.review import review as review_format
from git_debate.repo.git import Repository
from git_debate.repo.revisions import keep
from git_debate.reports.briefs import brief
from git_debate.seats.base import Seat
from git_debate.store import Store
from git_debate.turns.diffs import Diffs


def review(repo: Repository, draft: Draft, ask: bool = True, topic: Topic | None = None) -> Record:
    store, topic = Store(repo), topic or draft.topic()
    if record := draft.remembered(topic):
        return recall(repo, record, topic)

    def seated(topic: Topic) -> tuple[Topic, Given, dict[SeatSpec, Seat]]:
        seats = session.build_seats(repo, topic, topic.budget)
        return *draft.complete(topic, seats), seats

    drafted = replace(topic, notices=(*topic.notices, *_sandbox_notice(topic)))
    topic, given, seats = seated(drafted)
    if ask and not draft.settings.yes and (referee := Referee()).present:
        topic, given, seats = seated(referee.confirm(drafted, topic, draft.seat, lambda t: seated(t)[0]))
    else:
        print_rows(scope_rows(topic))
    if topic.templates:
        first_briefs(repo, topic, given)  # so that a faulty one is refused before any call
    with store.open(store.create(topic, given)) as debate:
        if topic.change.source is not Source.COMMITS:  # nothing else keeps our commit from being collected
            keep(repo, debate.record.id, topic.change.patch or topic.change.head)
        return session.run(repo, debate, session.Limits(deadline=draft.settings.deadline), seats=seats)


def first_briefs(repo: Repository, topic: Topic, given: Given) -> list[int]:
    """Write the briefs with which the debate would open, and give their sizes."""
    opened, diffs = Opened(topic, given=replace(given, carried=())), Diffs(repo, topic)
    asks = replay(review_format, Record("", [opened])).asks
    return [size(brief(topic, ask, diffs.material(ask))) for ask in asks if isinstance(ask, Ask)]


def _sandbox_notice(topic: Topic) -> list[str]:
    """Said before any call is paid for."""
    if not (topic.test or (topic.runs_proofs and not all(seat.is_checks for seat in topic.reviewers))):
        return []
    if topic.proofs is Proofs.UNSANDBOXED:
        return ["Proofs and the test command run without a sandbox, as you asked."]
    from git_debate.sandbox import sandbox_problem

    problem = sandbox_problem()
    return [f"Neither proofs nor a test command can be run. {' '.join(problem)}"] if problem else []
