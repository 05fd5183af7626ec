"""Wiring a stored debate to its seats, the referee and the view, and reporting how it ended."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import typer
from msgspec import Struct
from msgspec.structs import replace

from git_debate import config
from git_debate.cli.commands.apply import apply_at_the_end
from git_debate.cli.terminal.output import print_json, print_lines, tell
from git_debate.cli.terminal.progress import open_view
from git_debate.cli.terminal.prompts import Referee
from git_debate.cli.terminal.summary import print_summary
from git_debate.core.duplicates import was_dismissed
from git_debate.core.errors import UsageError, out_of_space
from git_debate.core.events import Budgeted, Event, Moved, Ruled
from git_debate.core.precedent import dismissed_by, objects
from git_debate.core.record import Record
from git_debate.core.replay import Format, under_way
from git_debate.core.text import one_line
from git_debate.core.topic import Budget, Change, SeatSpec, Topic
from git_debate.core.values import Ruling
from git_debate.formats import rules_of
from git_debate.history import History
from git_debate.repo.git import Repository
from git_debate.reports import json_result as json_report
from git_debate.runner import Pace, Runner, next_step
from git_debate.seats.base import Seat
from git_debate.seats.choose import build_seat, has_price
from git_debate.secrets import find, masked
from git_debate.store import Debate
from git_debate.trust import require_sealed
from git_debate.turns import Turns

if TYPE_CHECKING:
    from git_debate.turns.manual import ManualSeat


class Limits(Struct, frozen=True):
    """What one run is given beside the topic. None leaves it as the debate has it."""

    timeout: float | None = None
    deadline: float | None = None
    jobs: int | None = None
    calls: int | None = None
    tokens: int | None = None
    cost: float | None = None

    def budget(self, old: Budget) -> Budget:
        return Budget(
            old.calls if self.calls is None else self.calls,
            old.tokens if self.tokens is None else self.tokens,
            old.cost if self.cost is None else self.cost,
        )


def build_seats(repo: Repository, topic: Topic, budget: Budget, resumed: bool = False) -> dict[SeatSpec, Seat]:
    """Refuses a seat that is missing, not trusted, or cannot be held to the budget."""
    require_sealed(repo, topic)
    refuse_checks(topic)
    _require_no_secret(topic)
    tuning = _tuning(repo, topic) if resumed else {}
    for spec in topic.seats if budget.cost is not None else ():
        if not has_price(spec):
            raise UsageError(
                f"The seat '{one_line(spec.name, 80)}' does not report its cost, so --max-cost could not be kept.",
                "Use --max-tokens or --max-calls, or give the seat input_price and output_price in a [seats] table.",
            )
    return {spec: build_seat(_retuned(spec, tuning), topic.analysers) for spec in dict.fromkeys(topic.seats)}


def _require_no_secret(topic: Topic) -> None:
    """A command is stored as it is, so that the debate can be resumed."""
    for command in filter(None, (topic.test, topic.setup, *(" ".join(seat.argv) for seat in topic.seats))):
        if any(secret.issued for secret in find(command)):
            raise UsageError(
                f"The command `{one_line(masked(command), 80)}` holds a secret, which would be stored and sent.",
                "Have it read the secret from a file or, for a seat, from the environment.",
            )


def _tuning(repo: Repository, topic: Topic) -> Mapping[str, SeatSpec]:
    with suppress(UsageError):
        return config.load(repo, topic.change.base, topic.change.head).config.seats
    return {}


def _retuned(spec: SeatSpec, tuning: Mapping[str, SeatSpec]) -> SeatSpec:
    """A failed call says to raise one of these and resume, so they are read anew. Who speaks, and where, is not."""
    now = tuning.get(spec.name)
    if not now or (now.kind, now.model, now.base_url) != (spec.kind, spec.model, spec.base_url):
        return spec
    return replace(spec, context=now.context, max_output=now.max_output, tools=now.tools, effort=now.effort)


def refuse_checks(topic: Topic) -> None:
    if topic.format != "review" and any(seat.is_checks for seat in topic.seats):
        raise UsageError(
            f"The seat 'checks' has no model, so it cannot take part in {topic.format}.",
            "Name another. `git debate doctor` lists the ways to seat a model.",
        )


def run(
    repo: Repository,
    debate: Debate,
    limits: Limits,
    ruling: Ruling | None = None,
    seats: dict[SeatSpec, Seat] | None = None,
) -> Record:
    """`seats` are those of a debate that has only just been opened, and so needs no checking again."""
    record, topic, memory = debate.record, debate.record.topic, History(repo)
    rules = rules_of(topic)
    # Whatever can refuse the run comes before the ruling is stored, so that a refusal changes nothing.
    budget = limits.budget(record.budget)
    given: list[Event] = [Budgeted(budget)] if budget != record.budget else []
    given += [Ruled(record.rounds, ruling)] if ruling else []
    if seats is None:
        if asks := next_step(rules, Record(record.id, [*record.events, *given])).asks:
            require_commits(repo, record)
        seats = _Seats(partial(build_seats, repo, topic, budget, len(record.events) > 1), now=bool(asks))
    try:
        debate.reserve_space()
        _keep_veto(memory, debate, rules, given)
        _remember_rulings(memory, Record(record.id, [*record.events, *given]), len(record.of(Ruled)))
        with open_view(record) as view:
            turns = Turns(repo, debate, seats, limits.timeout or topic.timeout)
            referee = Referee(view, partial(_desk, repo, debate, turns))
            Runner(debate, rules, turns, referee, view, Pace(limits.jobs or topic.jobs, limits.deadline)).run(*given)
        _remember_rulings(memory, debate.record, len(record.of(Ruled)) + bool(ruling))  # those given at a prompt
        memory.remember(debate.record)
    except KeyboardInterrupt:
        tell("", f"Interrupted. Go on with: git debate resume {record.id}")
        raise
    except OSError as error:
        if out_of_space(error) and (not ruling or len(debate.record.events) > len(record.events)):
            error.add_note(f"Free some space, then go on with: git debate resume {record.id}")
        raise
    finished = debate.record.outcome.finished and debate.record.to_apply
    if finished and (topic.commit or (topic.author.is_me and _desk(repo, debate, turns).has_the_revisions())):
        apply_at_the_end(repo, debate)
    return debate.record


def _keep_veto(memory: History, debate: Debate, rules: Format, given: Sequence[Event]) -> None:
    """A run can be killed at any moment. So a blocker is in memory, against older passes, before it is on record."""
    if debate.record.topic.format != "review":
        return
    vetoes = False

    def remember(*coming: Event) -> None:
        nonlocal vetoes
        record = under_way(rules, Record(debate.record.id, [*debate.record.events, *coming]))
        memory.remember(record)  # as no judgement, and only if it objects
        vetoes = objects(record)

    def before_storing(event: Event) -> None:
        if not vetoes and isinstance(event, Moved) and event.reading.claims:
            remember(event)

    remember(*given)
    debate.before_storing = before_storing


def _desk(repo: Repository, debate: Debate, turns: Turns) -> "ManualSeat":
    from git_debate.turns.manual import ManualSeat

    return ManualSeat(repo, debate, turns.calls)


class _Seats(dict[SeatSpec, Seat]):
    """A ruling that settles everything needs no seat, so they are built only once a call is in sight."""

    def __init__(self, build: Callable[[], dict[SeatSpec, Seat]], now: bool) -> None:
        self._build = build
        super().__init__(self._build() if now else {})

    def __missing__(self, spec: SeatSpec) -> Seat:
        self.update(self._build())
        return self[spec]


def _remember_rulings(memory: History, record: Record, known: int) -> None:
    for event in record.of(Ruled)[known:] if record.topic.format == "review" else ():
        upheld = [objection.claim for objection in record.tally.objections if objection.id in event.ruling.upheld]
        revoked = [d for d in memory.dismissals() if any(was_dismissed(claim, d) for claim in upheld)]
        if (dismissed := dismissed_by(record, event.ruling)) or revoked:
            memory.rule(dismissed, revoked)


def require_commits(repo: Repository, record: Record) -> None:
    change = record.topic.change
    commits = [change.base, change.head, record.topic.since, *(revision.commit for revision in record.tally.revisions)]
    for name in filter(None, (*commits, change.patch)):
        if repo.git.ask("cat-file", "-e", "--end-of-options", name) is None:
            raise UsageError(
                f"The debated commit {one_line(name)[:12]} is no longer in this repository.",
                "Fetch it again, or start a new review.",
            )


def report(record: Record, as_json: bool) -> typer.Exit:
    if as_json:
        print_json(json_report.result(record))
    else:
        print_summary(record)
    return typer.Exit(record.outcome.exit_code)


def report_nothing(change: Change, why: str, as_json: bool) -> typer.Exit:
    line = f"nothing to review: {why}"
    if as_json:
        tell(line)
        print_json(json_report.nothing_to_review(change.base, change.head, change.files, why))
    else:
        print_lines([line])
    return typer.Exit(0)
