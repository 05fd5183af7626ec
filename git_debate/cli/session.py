"""Wiring a stored debate to its seats, the referee and the view, and reporting how it ended."""

import typer

from git_debate.cli.output import print_json, print_lines, tell
from git_debate.cli.referee import Referee
from git_debate.cli.summary import print_summary
from git_debate.cli.view import open_view
from git_debate.core.errors import UsageError, out_of_space
from git_debate.core.events import Ruled
from git_debate.core.record import Record
from git_debate.core.text import one_line
from git_debate.core.topic import Change, Role, Topic
from git_debate.core.values import Ruling
from git_debate.formats import FORMATS
from git_debate.repo.git import Repository
from git_debate.reports import as_json as json_report
from git_debate.runner import Runner, next_step
from git_debate.seats.base import Seat
from git_debate.seats.choose import build_seat
from git_debate.store import Debate
from git_debate.trust import require_sealed
from git_debate.turns import Turns


def build_seats(repo: Repository, topic: Topic) -> dict[Role, Seat]:
    """Refuses a seat that is missing or not trusted."""
    require_sealed(repo, topic)
    return {role: build_seat(topic.seat(role), topic.analysers) for role in Role}


def run(repo: Repository, debate: Debate, timeout: float | None = None, ruling: Ruling | None = None) -> Record:
    record = debate.record
    if not (rules := FORMATS.get(record.topic.format)):
        raise UsageError(f"This release cannot run a '{one_line(record.topic.format)}' debate.", "Upgrade git-debate.")
    # Whatever can refuse the run comes before the ruling is stored, so that a refusal changes nothing.
    ruled = [Ruled(record.rounds, ruling)] if ruling else []
    asks = next_step(rules, Record(record.id, [*record.events, *ruled])).asks
    seats = build_seats(repo, record.topic) if asks else {}
    if asks:
        _require_commits(repo, record)
    try:
        debate.reserve_space()
        with open_view(record) as view:
            turns = Turns(repo, debate, seats, timeout or record.topic.timeout)
            runner = Runner(debate, rules, turns, Referee(view), view.show)
            runner.run(*ruled)
    except KeyboardInterrupt:
        tell("", f"Interrupted. Go on with: git debate resume {record.id}")
        raise
    except OSError as error:
        if out_of_space(error) and (not ruling or len(debate.record.events) > len(record.events)):
            error.add_note(f"Free some space, then go on with: git debate resume {record.id}")
        raise
    return debate.record


def _require_commits(repo: Repository, record: Record) -> None:
    change = record.topic.change
    for name in (change.base, change.head, *(revision.commit for revision in record.tally.revisions)):
        if repo.git.ask("rev-parse", "--verify", "-q", "--end-of-options", f"{name}^{{tree}}") is None:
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
