"""git debate list"""

from typing import TYPE_CHECKING

from git_debate.cli.options import Json
from git_debate.cli.terminal.output import print_json, print_lines, tell
from git_debate.core.text import one_line, shown_path

if TYPE_CHECKING:
    from git_debate.core.record import Record


def list_debates(as_json: Json = False) -> None:
    """List this work tree's debates, latest first."""
    from git_debate.app.debates import store_of
    from git_debate.core.errors import UsageError
    from git_debate.repo.git import Repository
    from git_debate.reports.json_result import SCHEMA, result

    store, records = store_of(Repository.find()), []
    names = store.names()
    for name in reversed(names):
        try:
            records.append(store.read(name))
        except UsageError as error:
            tell(f"git debate: {error.cause}")  # one damaged record must not hide the others
    if as_json:
        print_json({"schema": SCHEMA, "debates": [result(record) for record in records]})
    elif not names:
        tell("There is no debate here yet. Start one with `git debate review HEAD`.")
    elif records:
        width = max(len(record.id) for record in records)
        mixed = any(record.topic.format != "review" for record in records)
        print_lines([f"{shown_path(record.id):<{width}}  {_state(record, mixed)}" for record in records])


def _state(record: "Record", with_format: bool) -> str:
    from git_debate.cli.terminal.faults import account_here
    from git_debate.reports.plain import result_of

    state = account_here(record).short if record.topic.is_review else result_of(record)
    return f"{one_line(record.topic.format):<10}  " * with_format + state
