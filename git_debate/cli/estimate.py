"""--estimate: what a review would take. It calls nobody and writes nothing."""

import sys
from statistics import fmean

import typer

from git_debate.cli.reviewing import first_briefs
from git_debate.cli.scope import Draft
from git_debate.cli.terminal.output import print_json
from git_debate.cli.terminal.prompts import scope_rows
from git_debate.cli.terminal.rows import BLANK, Row, print_rows
from git_debate.core.record import BYTES_PER_TOKEN
from git_debate.core.text import count
from git_debate.formats.review import expected_calls
from git_debate.repo.git import Repository
from git_debate.reports import json_result as json_report
from git_debate.reports import wording


def report_estimate(repo: Repository, draft: Draft, as_json: bool) -> typer.Exit:
    topic = draft.topic()
    judged = draft.remembered(topic)
    topic, given = draft.complete(topic, seats={})
    calls = (0, 0, 0) if judged else expected_calls(topic)
    each = 0 if judged else int(fmean(first_briefs(repo, topic, given)))
    sent = tuple(each * number for number in calls)
    if as_json:
        print_json(json_report.estimate(topic, calls, sent, judged.id if judged else None))
        return typer.Exit(0)
    files = [
        Row.of(wording.file_line(f) + (f": {f.skipped}" if f.skipped else ""), lead="  ") for f in topic.change.files
    ]
    rows = [
        Row.of(f"{calls[1]} if no blocker is raised; at least {calls[0]}, at most {calls[2]}", lead="Calls  "),
        Row.of(f"about {count(sent[1], 'byte')} of briefs ({sent[1] // BYTES_PER_TOKEN:,} tokens); "
               f"about {sent[2]:,} at most. What seats read for themselves comes on top.", lead="Sent   "),
    ]  # fmt: skip
    if judged:
        rows = [Row.of(f"0: {judged.id} has already judged this change", lead="Calls  ")]
    print_rows([*scope_rows(topic), *files, BLANK, *rows], sys.stdout)
    return typer.Exit(0)
