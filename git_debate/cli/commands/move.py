"""git debate next, and git debate move"""

from typing import TYPE_CHECKING, Annotated

import typer

from git_debate.cli.options import Deadline, DebateName, Jobs, Json, MaxCalls, MaxCost, MaxTokens, Timeout

if TYPE_CHECKING:
    from git_debate.core.record import Record
    from git_debate.core.replay import Ask
    from git_debate.core.values import Waiting
    from git_debate.repo.git import Repository
    from git_debate.store import Debate


def next_moves(debate: DebateName = None, as_json: Json = False) -> None:
    """List the moves that wait for the seat `me`, with their briefs. No seat is called."""
    from git_debate.cli.terminal.output import print_json, print_lines
    from git_debate.repo.git import Repository
    from git_debate.reports.json_result import result
    from git_debate.reports.next_step import next_step
    from git_debate.store import Store

    store = Store(Repository.find())
    record = store.read(store.find(debate))
    if as_json:
        print_json(result(record))
    elif record.outcome.waiting:
        print_lines([line for waiting in record.outcome.waiting for line in _shown(record, waiting)])
    else:
        step = next_step(record)
        print_lines([f"No move is waiting: {record.id} is {record.outcome.status}.", f"{step.why}: {step.command}"])


def _shown(record: "Record", waiting: "Waiting") -> list[str]:
    from pathlib import Path

    path = Path(record.path, waiting.brief)
    # A folder that came with a commit could hold a link to any file of the user's.
    there = path.is_file() and path.resolve() == Path(record.path).resolve() / waiting.brief
    brief = path.read_bytes().decode(errors="replace") if there else "`git debate resume` writes this brief again.\n"
    return [f"==> {waiting.key} ({waiting.role}): {record.folder}/{waiting.brief}", "", brief]


def move(
    key: Annotated[str, typer.Option("--key", metavar="KEY", help="Which move this is, as `next` lists it.")],
    debate: DebateName = None,
    file: Annotated[str, typer.Option("--file", "-F", metavar="FILE", help="The move. Default: stdin.")] = "-",
    timeout: Timeout = None,
    deadline: Deadline = None,
    max_calls: MaxCalls = None,
    max_tokens: MaxTokens = None,
    max_cost: MaxCost = None,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Hand in a move for the seat `me`, and carry on.

    Exits as the debate does: 5 if another move is wanted. A refused move exits 2, and its turn stays open.
    """
    from git_debate.cli import session
    from git_debate.cli.inputs import read_text
    from git_debate.cli.terminal.output import tell
    from git_debate.core.limits import MAX_REPLY_BYTES
    from git_debate.repo.git import Repository
    from git_debate.store import Store

    repo, limits = Repository.find(), session.Limits(timeout, deadline, jobs, max_calls, max_tokens, max_cost)
    store = Store(repo)
    name, text = store.find(debate), read_text(file, "--file", MAX_REPLY_BYTES)
    with store.open(name) as opened:
        ask = _wanted(opened.record, key)
        # Whatever can refuse the run comes first, so that exit 2 always means that the move was not taken.
        session.require_commits(repo, opened.record)
        session.build_seats(repo, opened.record.topic, limits.budget(opened.record.budget))
        _hand_in(repo, opened, ask, text)
        tell(f"Your move {key} is recorded.", "")
        raise session.report(session.run(repo, opened, limits), as_json)


def _wanted(record: "Record", key: str) -> "Ask":
    from git_debate.core.errors import UsageError
    from git_debate.core.events import Moved
    from git_debate.core.replay import Ask
    from git_debate.core.text import one_line
    from git_debate.formats import rules_of
    from git_debate.reports.next_step import next_step as what_now
    from git_debate.runner import next_step

    asks = [] if record.outcome.finished else next_step(rules_of(record.topic), record).asks
    mine = {ask.key: ask for ask in asks if isinstance(ask, Ask) and record.topic.seat(ask.role, ask.index).is_me}
    if key in mine:
        return mine[key]
    made = any(move.key == key for move in record.of(Moved))
    raise UsageError(
        f"The move '{one_line(key, 80)}' {'has already been made' if made else 'is not wanted'} in {record.id}.",
        f"These are waiting: {', '.join(mine)}." if mine else f"None is waiting. Run `{what_now(record).command}`.",
    )


def _hand_in(repo: "Repository", debate: "Debate", ask: "Ask", text: str) -> None:
    from git_debate.core.errors import UsageError
    from git_debate.turns import Turns
    from git_debate.turns.manual import ManualSeat

    desk = ManualSeat(repo, debate, Turns(repo, debate, {}, debate.record.topic.timeout).calls)
    debate.write_documents()  # settles where the transcript stands, before anything is added
    try:
        desk.submit(ask, text)
    except UsageError as error:
        kept = f" It is kept in {desk.keep_draft(ask, text).relative_to(repo.top)}." if text.strip() else ""
        raise UsageError(error.cause, error.way_out + kept) from error
    debate.write_documents()
