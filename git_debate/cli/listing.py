"""git debate list"""

from git_debate.cli.options import Json
from git_debate.cli.output import print_json, print_lines, tell


def list_debates(as_json: Json = False) -> None:
    """List this work tree's debates, latest first."""
    from git_debate.core.errors import UsageError
    from git_debate.core.text import shown_path
    from git_debate.repo.git import Repository
    from git_debate.reports.as_json import SCHEMA, result
    from git_debate.store import Store

    store, records = Store(Repository.find()), []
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
        outcomes = [(record.id, record.outcome) for record in records]
        print_lines(
            [
                f"{shown_path(name):<{width}}  {o.status:<10}  {o.decision if o.status == 'CONSENSUS' else o.reason}"
                for name, o in outcomes
            ]
        )
