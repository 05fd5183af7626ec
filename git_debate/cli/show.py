"""git debate show"""

from enum import StrEnum
from typing import Annotated

import typer

from git_debate.cli.options import DebateName, Json
from git_debate.cli.output import print_json, print_lines


class Format(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    JSON = "json"


def show(
    debate: DebateName = None,
    format_: Annotated[
        Format, typer.Option("--format", help="text: the verdict and its arguments. markdown: the transcript too.")
    ] = Format.TEXT,
    as_json: Json = False,
) -> None:
    """Read a debate. No seat is called."""
    from git_debate.cli.summary import print_summary
    from git_debate.repo.git import Repository
    from git_debate.reports.as_json import result
    from git_debate.reports.documents import verdict_document
    from git_debate.reports.transcript import transcript
    from git_debate.store import Store

    store = Store(Repository.find())
    record = store.read(store.find(debate))
    if as_json or format_ is Format.JSON:
        print_json(result(record))
    elif format_ is Format.MARKDOWN:
        print_lines([verdict_document(record), transcript(record).removesuffix("\n")])
    else:
        print_summary(record, arguments=True)
