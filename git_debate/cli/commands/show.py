"""git debate show"""

import sys
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from git_debate.cli.options import DebateName, Json
from git_debate.cli.terminal.output import print_json, print_lines

if TYPE_CHECKING:
    from git_debate.core.record import Record
    from git_debate.repo.git import Repository


class Format(StrEnum):
    TEXT = "text"
    MARKDOWN = "markdown"
    JSON = "json"
    SARIF = "sarif"
    HTML = "html"


_FORMATS = (
    "text: the verdict and its arguments. markdown: the transcript too. sarif: the objections, for code scanners. "
    "html: one page, with the diff of a review."
)


def show(
    debate: DebateName = None,
    format_: Annotated[Format, typer.Option("--format", help=_FORMATS)] = Format.TEXT,
    as_json: Json = False,
) -> None:
    """Read a debate. No seat is called."""

    from git_debate.app.debates import find_debate
    from git_debate.app.fixes import ready_fixes
    from git_debate.repo.git import Repository
    from git_debate.reports.documents import verdict_document
    from git_debate.reports.json_result import result
    from git_debate.reports.transcript import transcript

    repo = Repository.find()
    store, name = find_debate(repo, debate)
    record = store.read(name)
    if as_json or format_ is Format.JSON:
        print_json(result(record))
    elif format_ is Format.MARKDOWN:
        print_lines([verdict_document(record, ready_fixes(repo, record)), transcript(record).removesuffix("\n")])
    elif format_ is Format.TEXT:
        _print_text(repo, record)
    elif format_ is Format.HTML:
        from git_debate.app.reports import html_page

        print_lines([html_page(repo, record)])
    else:
        _print_sarif(repo, record)


def _print_text(repo: "Repository", record: "Record") -> None:
    """A caveat comes first where the verdict could be taken for one on the code that the user has before them."""
    from git_debate.app.debates import has_moved_on
    from git_debate.cli.terminal.rows import BLANK, Row, print_rows
    from git_debate.cli.terminal.summary import print_summary
    from git_debate.repo.targets import current_branch
    from git_debate.reports.next_step import NextStep

    change = record.topic.change
    branch = change.branch if record.topic.format == "review" else None
    caveat, step = None, None
    if branch and has_moved_on(repo, record):
        caveat = f"{branch} has moved on since this review of {change.head[:12]}, so see `git debate status` on it."
        # A debate that is still open, or that has a fix to take, keeps its own command.
        if record.outcome.finished and not record.to_apply:
            step = NextStep(f"See how {branch} stands now", "git debate status")
    elif branch and branch != current_branch(repo):
        caveat = f"This is a review of {branch}, which is not the current branch."
    if caveat:
        print_rows([Row.of(caveat, "bold yellow"), BLANK], sys.stdout)
    print_summary(record, arguments=True, step=step)


def _print_sarif(repo: "Repository", record: "Record") -> None:
    from git_debate.app.reports import read_patches, require_review
    from git_debate.reports.sarif import sarif

    require_review(record, f"--format {Format.SARIF}")
    print_json(sarif(record, read_patches(repo, record).change))
