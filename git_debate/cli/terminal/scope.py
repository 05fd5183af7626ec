"""What a debate is about to do, as text: its scope, and the estimate of what it would take."""

import os
import re
import sys
from collections.abc import Iterator

import typer
from msgspec.structs import replace

from git_debate.app.destinations import destination, exposure, with_addresses_cut
from git_debate.app.estimate import Estimate
from git_debate.cli.terminal.output import is_terminal, print_json
from git_debate.cli.terminal.rows import BLANK, Row, print_rows
from git_debate.core.text import one_line, shown_path
from git_debate.core.topic import SeatSpec, Topic
from git_debate.formats import expected_calls
from git_debate.project import project_of
from git_debate.repo.git import Repository
from git_debate.reports import json_result, wording
from git_debate.reports.outline import outline
from git_debate.seats.agents import AGENTS
from git_debate.seats.agents.project import NO_PROJECT

FIELDS = ("Goal", "Success", "Constraints", "Author", "Reviewer", "Round cap", "Budget", "Format retry")
MOVED = "That is another server or account than this debate began with."


def scope_rows(topic: Topic, numbered: bool = False) -> list[Row]:
    """With `numbered`, the lines that can be corrected each have a number."""
    rows = _review_rows(topic, numbered) if topic.is_review else _question_rows(topic)
    return [*rows, BLANK]


def going_on_rows(topic: Topic, moved: bool) -> list[Row]:
    rows = list(_destination_rows(topic))
    if moved:
        rows.append(Row.of(MOVED, "yellow"))
    return [*rows, BLANK] if rows else []


def report_estimate(estimate: Estimate, as_json: bool) -> typer.Exit:
    from git_debate.reports.estimate import as_json as forecast_json

    topic = estimate.topic
    if as_json:
        print_json(
            json_result.estimate(
                topic, estimate.calls, estimate.sent, estimate.judged_by, forecast_json(estimate.usual)
            )
        )
    elif topic.is_review:
        print_rows([*scope_rows(topic), *_file_rows(topic), BLANK, *_review_estimate(estimate)], sys.stdout)
    else:
        print_rows([*_question_rows(topic), *_forecast_rows(estimate)], sys.stdout)
    return typer.Exit(0)


def _labelled(label: str, text: str, margin: str = "") -> Row:
    return Row.of(text, lead=f"{margin}{label:<14}")


def _review_rows(topic: Topic, numbered: bool) -> Iterator[Row]:
    change = topic.change
    margin = "  " if numbered else ""
    for notice in filter(None, (wording.no_model_notice(topic), *topic.notices)):
        yield Row.of(notice, "yellow")
    yield Row.of(f"Debate: {topic.title}", "bold")
    yield _labelled("Change", f"{change.target}: {wording.size(topic)}", margin)
    command = re.sub(r"\b([0-9a-f]{12})[0-9a-f]{28,}", r"\1", change.diff_command)
    yield replace(_labelled("Diff", command, margin), whole=True)
    if skipped := wording.unread_files(change.files):
        yield _labelled("Skipped", skipped, margin)
    yield _labelled("Rules", wording.rules(topic), margin)
    if not all(seat.is_checks for seat in topic.reviewers):
        yield _labelled("Proofs", wording.proving(topic), margin)
    if topic.test or topic.revise:
        yield _labelled("Tests", wording.testing(topic), margin)
    if topic.rules:
        sources = dict.fromkeys(shown_path(rule.source) for rule in topic.rules)
        yield _labelled("Guidance", ", ".join(sources), margin)
    yield from _destination_rows(topic, margin)
    for number, (field, value) in enumerate(zip(FIELDS, _field_values(topic), strict=True), 1):
        yield _labelled(field, value, f"{number} " if numbered else "")


def _destination_rows(topic: Topic, margin: str = "") -> Iterator[Row]:
    places, warnings = destinations_of(topic)
    if places:
        yield _labelled("Code goes to", "\n".join(places), margin)
    for warning in warnings:
        yield Row.of(warning, "yellow", margin)


def destinations_of(topic: Topic) -> tuple[list[str], list[str]]:
    """Each seat that is sent the code with its account or server, and a warning for each that cannot be confined."""
    seats = dict.fromkeys(topic.seats)
    project = project_of(Repository.find(), topic) if any(seat.kind in AGENTS for seat in seats) else NO_PROJECT
    places = [f"{_short_name(seat)}: {place}" for seat in seats if (place := destination(seat, project))]
    # The scope is printed to either stream.
    if not (is_terminal(sys.stdout) and is_terminal(sys.stderr)):
        places = list(map(with_addresses_cut, places))
    warnings = filter(None, (exposure(seat, project) for seat in seats))
    return list(dict.fromkeys(places)), list(dict.fromkeys(warnings))


def _short_name(seat: SeatSpec) -> str:
    return one_line(os.path.basename(seat.argv[0]) if seat.argv else seat.name, 60)


def _field_values(topic: Topic) -> tuple[str, ...]:
    reviewers = []
    for index, seat in enumerate(topic.reviewers):
        parts = topic.parts_of(index)
        reviewers.append(wording.seat_line(seat) + (f", in {len(parts)} parts" if parts else ""))
    return (
        topic.goal.replace("\n\n", "\n"),
        topic.criteria,
        "\n".join(topic.constraints) or "none",
        wording.seat_line(topic.author),
        "\n".join(reviewers),
        str(topic.rounds),
        wording.budget(topic.budget, topic.timeout),
        "yes" if topic.format_retry else "no",
    )


def _question_rows(topic: Topic) -> Iterator[Row]:
    fewest, usual, most = expected_calls(topic)
    for notice in topic.notices:
        yield Row.of(notice, "yellow")
    yield Row.of(f"{topic.format.capitalize()}: {topic.title}", "bold")
    for label, text in outline(topic):
        yield _labelled(label, text)
    yield from _destination_rows(topic)
    yield _labelled("Calls", f"about {usual}; from {fewest} to {most} if none fails")


def _file_rows(topic: Topic) -> Iterator[Row]:
    for file in topic.change.files:
        yield Row.of(wording.file_line(file) + (f": {wording.file_note(file)}" if file.unread else ""), lead="  ")


def _review_estimate(estimate: Estimate) -> list[Row]:
    if estimate.judged_by:
        return [_labelled("Calls", f"0: {estimate.judged_by} has already judged this change")]
    fewest, usual, most = estimate.calls
    calls = _labelled("Calls", f"{usual} if no blocker is raised; at least {fewest}, at most {most}")
    return [calls, *_forecast_rows(estimate)]


def _forecast_rows(estimate: Estimate) -> list[Row]:
    from git_debate.reports.estimate import lines

    return [_labelled(label, text) for label, text in lines(estimate.usual, estimate.most)]
