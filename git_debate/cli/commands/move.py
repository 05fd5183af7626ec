"""git debate next, and git debate move"""

from typing import TYPE_CHECKING, Annotated

import typer

from git_debate.cli.options import Deadline, DebateName, Jobs, Json, MaxCalls, MaxCost, MaxTokens, Timeout

if TYPE_CHECKING:
    from git_debate.core.record import Record
    from git_debate.core.values import Waiting


def next_moves(debate: DebateName = None, as_json: Json = False) -> None:
    """List the moves that wait for the seat `me`, with their briefs. No seat is called."""
    from git_debate.app.debates import find_debate
    from git_debate.cli.terminal.output import print_json, print_lines
    from git_debate.repo.git import Repository
    from git_debate.reports.json_result import result
    from git_debate.reports.next_step import next_command

    store, name = find_debate(Repository.find(), debate)
    record = store.read(name)
    if as_json:
        print_json(result(record))
    elif record.outcome.waiting:
        print_lines([line for waiting in record.outcome.waiting for line in _shown(record, waiting)])
    else:
        step = next_command(record)
        print_lines([f"No move is waiting: {record.id} is {record.outcome.status}.", f"{step.why}: {step.command}"])


def _shown(record: "Record", waiting: "Waiting") -> list[str]:
    from git_debate.app.debates import waiting_brief

    brief = waiting_brief(record, waiting) or "`git debate resume` writes this brief again.\n"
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
    from git_debate.app import run
    from git_debate.app.debates import find_debate
    from git_debate.app.inputs import read_text
    from git_debate.cli.terminal.frontend import Terminal
    from git_debate.cli.terminal.output import tell
    from git_debate.cli.terminal.summary import report
    from git_debate.core.limits import MAX_REPLY_BYTES
    from git_debate.repo.git import Repository

    repo = Repository.find()
    limits = run.Limits(timeout, deadline, jobs, max_calls, max_tokens, max_cost)
    store, name = find_debate(repo, debate)
    text = read_text(file, "--file", MAX_REPLY_BYTES)
    with store.open(name) as opened:
        run.submit_move(repo, opened, key, text, limits)
        tell(f"Your move {key} is recorded.", "")
        raise report(run.run(repo, opened, Terminal(), limits), as_json)
