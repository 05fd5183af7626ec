"""Running a debate of any format: starting it, going on with it, or handing in a move."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from git_debate.activity import Activities, Activity, Cause, Presence
from git_debate.app import destinations
from git_debate.app.apply import apply_at_the_end
from git_debate.app.built_review import review_of_built
from git_debate.app.debates import store_of
from git_debate.app.evidence import with_known_blockers
from git_debate.app.frontend import Frontend
from git_debate.app.known_secrets import topic_without_known, without_known
from git_debate.app.plan_file import save_plan
from git_debate.app.seating import LazySeats, build_seats, require_no_secret
from git_debate.core.dismissals import covers, dismissed_by
from git_debate.core.errors import UsageError, out_of_space
from git_debate.core.events import Budgeted, Event, Moved, Ruled, Tallied, Tried
from git_debate.core.record import Record
from git_debate.core.replay import Ask, Format, under_way
from git_debate.core.text import one_line
from git_debate.core.topic import Budget, SeatSpec, Source, Topic
from git_debate.core.values import Given, Ruling
from git_debate.formats import rules_of
from git_debate.history import History
from git_debate.project import project_of
from git_debate.repo.git import Repository
from git_debate.repo.revisions import keep
from git_debate.repo.trees import require_commits
from git_debate.reports.next_step import next_command
from git_debate.runner import Allowance, Pace, Runner, replay_checked
from git_debate.seats.base import Seat
from git_debate.store import Debate
from git_debate.turns import Turns
from git_debate.turns.manual import ManualSeat


class Limits(Struct, frozen=True):
    """What one run is given beside the topic. None leaves it as the debate has it."""

    timeout: float | None = None
    deadline: float | None = None
    jobs: int | None = None
    calls: int | None = None
    tokens: int | None = None
    cost: float | None = None
    budget: Budget | None = None  # it replaces the debate's as a whole
    yes: bool = False  # a new destination needs no confirming
    presence: Presence | None = None  # this process's entry among what is under way, if it has one yet
    allowance: Allowance | None = None
    by_hook: bool = False  # and not by a command of the user's

    def budget_after(self, old: Budget) -> Budget:
        return self.budget or Budget(
            old.calls if self.calls is None else self.calls,
            old.tokens if self.tokens is None else self.tokens,
            old.cost if self.cost is None else self.cost,
        )


def start(
    repo: Repository,
    topic: Topic,
    given: Given,
    frontend: Frontend,
    limits: Limits,
    seats: dict[SeatSpec, Seat] | None,
    runs: Sequence[Tried] = (),
    had: Sequence[str] = (),
) -> Record:
    """`runs` are those of proofs that have just been made on this change, and need not be made again."""
    require_no_secret(topic)
    topic = replace(topic, destinations=destinations.digest(topic, project_of(repo, topic)))
    topic = topic_without_known(repo, topic)
    store = store_of(repo)
    with store.open(store.create(topic, given, limits.by_hook)) as debate:
        if pull := topic.change.pull:  # no ref names these
            keep(repo, debate.record.id, pull.base_tip)
            keep(repo, debate.record.id, topic.change.head)
        repeated = History(repo).record(topic.repeats) if topic.repeats else None
        if repeated and repeated.tally.revisions:
            keep(repo, debate.record.id, repeated.tally.revisions[-1].commit)
        elif topic.change.source is not Source.COMMITS:  # nothing else keeps our commit from being collected
            keep(repo, debate.record.id, topic.change.patch or topic.change.head)
        distinct = {each.key: each for each in runs}
        return run(repo, debate, frontend, limits, first=list(distinct.values()), seats=seats, had=had)


def run(
    repo: Repository,
    debate: Debate,
    frontend: Frontend,
    limits: Limits,
    ruling: Ruling | None = None,
    first: Sequence[Event] = (),
    seats: dict[SeatSpec, Seat] | None = None,
    had: Sequence[str] = (),
) -> Record:
    """`seats` are those of a debate that has only just been opened, and so needs no checking again."""
    with _under_way(repo, debate.record, limits.presence):
        return _run(repo, debate, frontend, limits, ruling, first, seats, had)


@contextmanager
def _under_way(repo: Repository, record: Record, presence: Presence | None) -> Iterator[None]:
    change = record.topic.change
    with ExitStack() as stack:
        if presence is None:
            # A debate of another format reads no commits for the gate, so no review waits for it.
            span = (change.base, change.head) if record.topic.format == "review" else ("", "")
            mine = Activity(Cause.COMMAND, str(repo.top), change.branch, *span)
            presence = stack.enter_context(Activities(repo.state_dir).entered(mine))
        presence.update(replace(presence.activity, folder=record.path, events=len(record.events)))
        yield


def _run(
    repo: Repository,
    debate: Debate,
    frontend: Frontend,
    limits: Limits,
    ruling: Ruling | None,
    first: Sequence[Event],
    seats: dict[SeatSpec, Seat] | None,
    had: Sequence[str],
) -> Record:
    record, history = debate.record, History(repo)
    topic = record.topic
    rules = rules_of(topic)
    budget = limits.budget_after(record.budget)
    given = list(first)
    if budget != record.budget:
        given.append(Budgeted(budget))
    if ruling:
        given.append(Ruled(record.rounds, replace(ruling, text=without_known(repo, topic, ruling.text))))
    coming = Record(record.id, [*record.events, *given])
    # Whatever can refuse the run comes before the ruling is stored, so that a refusal changes nothing.
    if seats is None:
        seats = _seats_for(repo, coming, resumed=len(record.events) > 1)
        if _may_call(coming, frontend):
            name_destinations(repo, topic, frontend, limits)
    repeats = history.record(topic.repeats) if topic.repeats else None
    turns = Turns(repo, debate, seats, limits.timeout or topic.timeout, repeats, partial(review_of_built, repo, topic))
    manual_seat = partial(ManualSeat, repo, debate, turns.calls)
    try:
        debate.reserve_space()
        _remember_as_it_goes(history, debate, rules, coming)
        _remember_rulings(history, coming, known=len(record.of(Ruled)))
        pace = Pace(limits.jobs or topic.jobs, limits.deadline, limits.allowance)
        with frontend.watching(record, manual_seat) as (referee, watcher):
            Runner(debate, rules, turns, referee, watcher, pace).run(*given)
        _remember_rulings(history, debate.record, known=len(coming.of(Ruled)))  # those given at a prompt
        history.remember(debate.record)
    except KeyboardInterrupt:
        frontend.tell("", f"Interrupted. Go on with: git debate resume {record.id}")
        raise
    except OSError as error:
        if out_of_space(error) and (not ruling or len(debate.record.events) > len(record.events)):
            error.add_note(f"Free some space, then go on with: git debate resume {record.id}")
        raise
    finally:
        if saving := save_plan(repo, debate.record):
            frontend.tell(saving)
    can_apply = debate.record.outcome.finished and debate.record.to_apply
    if can_apply and (topic.commit or (topic.author.is_me and manual_seat().has_the_revisions())):
        apply_at_the_end(repo, debate, frontend)
    return with_known_blockers(repo, debate.record, had)


def name_destinations(repo: Repository, topic: Topic, frontend: Frontend, limits: Limits) -> None:
    """The user's settings and variables may have changed since the scope was shown."""
    moved = topic.destinations not in (None, destinations.digest(topic, project_of(repo, topic)))
    frontend.show_destinations(topic, moved, ask=moved and not limits.yes)


def _may_call(record: Record, frontend: Frontend) -> bool:
    """A ruling at a prompt can also lead to calls."""
    step = replay_checked(rules_of(record.topic), record)
    if step.outcome:
        return frontend.present and bool(step.outcome.questions)
    return not record.opened.given.settled or bool(record.of(Ruled))


def submit_move(repo: Repository, debate: Debate, key: str, text: str, limits: Limits) -> None:
    record = debate.record
    ask = _waiting_move(record, key)
    # Whatever can refuse the run comes first, so that exit 2 always means that the move was not taken.
    require_commits(repo, record)
    build_seats(repo, record.topic, limits.budget_after(record.budget))
    seat = ManualSeat(repo, debate, Turns(repo, debate, {}, record.topic.timeout, None).calls)
    _remember_as_it_goes(History(repo), debate, rules_of(record.topic), record)
    debate.write_documents()  # settles where the transcript stands, before anything is added
    try:
        seat.submit(ask, text)
    except UsageError as error:
        kept = f" It is kept in {seat.keep_draft(ask, text).relative_to(repo.top)}." if text.strip() else ""
        raise UsageError(error.cause, error.way_out + kept) from error
    debate.write_documents()


def _waiting_move(record: Record, key: str) -> Ask:
    topic = record.topic
    wanted = [] if record.outcome.finished else replay_checked(rules_of(topic), record).asks
    mine = {ask.key: ask for ask in wanted if isinstance(ask, Ask) and topic.seat(ask.role, ask.index).is_me}
    if key in mine:
        return mine[key]
    made = any(move.key == key for move in record.of(Moved))
    cause = f"The move '{one_line(key, 80)}' {'has already been made' if made else 'is not wanted'} in {record.id}."
    if mine:
        raise UsageError(cause, f"These are waiting: {', '.join(mine)}.")
    raise UsageError(cause, f"None is waiting. Run `{next_command(record).command}`.")


def _seats_for(repo: Repository, record: Record, resumed: bool) -> LazySeats:
    seats = LazySeats(partial(build_seats, repo, record.topic, record.budget, resumed))
    if replay_checked(rules_of(record.topic), record).asks and resumed:
        require_commits(repo, record)
        seats.build()
    return seats


def _remember_as_it_goes(history: History, debate: Debate, rules: Format, coming: Record) -> None:
    """A run can be killed at any moment, so each blocker is in the history before it is on the debate's record."""
    if coming.topic.format != "review":
        return

    def before_storing(event: Event) -> None:
        record = debate.record
        raises = isinstance(event, Moved) and event.reading.claims
        alters = isinstance(event, Tallied) and event.tally.objections != record.tally.objections
        if raises or alters:
            history.remember(under_way(rules, Record(record.id, [*record.events, event])))

    history.remember(under_way(rules, coming))
    debate.before_storing = before_storing


def _remember_rulings(history: History, record: Record, known: int) -> None:
    if record.topic.format != "review":
        return
    for event in record.of(Ruled)[known:]:
        upheld = [objection.claim for objection in record.tally.objections if objection.id in event.ruling.upheld]
        # The debate knows each dismissal at the place to which its code has moved, and the history at its first one.
        matching = [each for each in record.opened.given.dismissals if any(covers(each, claim) for claim in upheld)]
        moved = {(each.quote, each.reason, each.body) for each in matching}
        revoked = [
            each
            for each in history.dismissals()
            if any(covers(each, claim) for claim in upheld)
            or (each.body and (each.quote, each.reason, each.body) in moved)
        ]
        dismissed = dismissed_by(record, event.ruling)
        if dismissed or revoked:
            history.rule(dismissed, revoked)
