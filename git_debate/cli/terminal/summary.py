"""The result as text: the verdict, the objections, and the one command to run next."""

import sys
from collections.abc import Iterator

import typer

from git_debate.cli.terminal.output import print_json, print_lines, tell
from git_debate.cli.terminal.rows import BLANK, MAX_ADVICE, Row, more_advice, objection_row, print_rows
from git_debate.core.notes import Document
from git_debate.core.record import Record
from git_debate.core.text import count, shown_path
from git_debate.core.topic import Change, Role
from git_debate.core.values import Finder, Objection
from git_debate.reports import json_result, points, run_lines, wording
from git_debate.reports.next_step import next_command

_COLOURS = {0: "green", 1: "red", 3: "yellow", 4: "yellow", 5: "cyan"}
_MAX_FILES = 12


def report(record: Record, as_json: bool) -> typer.Exit:
    if as_json:
        print_json(json_result.result(record))
    else:
        print_summary(record)
    return typer.Exit(record.outcome.exit_code)


def report_nothing(change: Change, why: str, as_json: bool) -> typer.Exit:
    line = f"nothing to review: {why}"
    if as_json:
        tell(line)
        print_json(json_result.nothing_to_review(change.base, change.head, change.files, why))
    else:
        print_lines([line])
    return typer.Exit(0)


def print_summary(record: Record, arguments: bool = False) -> None:
    print_rows(_summary(record, arguments), sys.stdout)


def _summary(record: Record, arguments: bool) -> Iterator[Row]:
    outcome, change = record.outcome, record.topic.change
    if notice := wording.no_model_notice(record.topic):
        yield Row.of(notice, "yellow")
    colour = _COLOURS[outcome.exit_code]
    yield Row.of(wording.headline(record), f"bold {colour}", f"{outcome.status}: ", f"bold {colour}")
    yield Row.of(outcome.detail)
    if arguments and record.topic.is_review:
        yield Row.of(
            f"{record.topic.title} ({change.base[:12]}..{change.head[:12]}; {wording.size(record.topic)})", "dim"
        )
    yield from _objections(record, arguments)
    for question in outcome.questions:
        yield from (BLANK, Row.of(question.text, "bold", f"The {question.asker} asks: "))
    yield BLANK
    yield from _reviewed(record) if record.topic.is_review else _results(record, arguments)
    yield from (Row.of(f"{w.key} ({w.role})", lead="Waiting   ") for w in outcome.waiting)
    spent = f"{count(record.rounds, 'round')}, {wording.spent(record.spending())}"
    yield Row.of(f"nothing now; then {spent}" if record.cached else spent, lead="Spent     ")
    yield Row.of(record.folder, lead="Folder    ")
    step = next_command(record)
    yield from (BLANK, Row.of(f"{step.why}:"), Row((("  ", ""),), ((step.command, "bold cyan"),), whole=True))


def _objections(record: Record, arguments: bool) -> Iterator[Row]:
    for heading, objections in points.grouped(record).headed:
        yield BLANK
        if heading != points.MAIN:
            yield Row.of(f"{heading}:", "bold")
        is_cut = heading == points.ADVICE and not arguments and len(objections) > MAX_ADVICE
        for objection in objections[:MAX_ADVICE] if is_cut else objections:
            yield objection_row(objection)
            yield from _arguments(objection, record) if arguments else _facts(objection, record)
        if is_cut:
            yield Row.of(f"{more_advice(objections)}, which `git debate show` lists", "dim", lead="  ")


def _reviewed(record: Record) -> Iterator[Row]:
    yield from _unread(record)
    if tested := wording.tested(record):
        yield Row.of(tested, lead="Tests     ")
    for commit, state in wording.revisions(record):
        yield Row.of(f"{commit.id[:12]} {wording.purpose(commit)}: {state}", lead="Revision  ")


def _results(record: Record, whole: bool) -> Iterator[Row]:
    from git_debate.cli.terminal.rows import section_rows
    from git_debate.reports.results import sections

    for section in sections(record):
        yield from section_rows(section) if whole or section.chief else ()
    for name in dict.fromkeys(document.name for document in record.notes(Document)):
        yield Row.of(f"{record.folder}/{name}", lead="Written   ")


def _facts(objection: Objection, record: Record) -> Iterator[Row]:
    for label, text in points.facts(objection, record):
        if label == points.FAILURE:
            yield Row.of(text, "dim", lead="      fails with ")
        else:
            yield Row.of(f"{label}: {text}", "dim", lead="      ")


def _arguments(objection: Objection, record: Record) -> Iterator[Row]:
    if objection.intended:
        yield from _facts(objection, record)
    if objection.claim.text:
        raiser = Role.AUTHOR if objection.finder is Finder.AUTHOR else Role.REVIEWER
        yield Row.of(objection.claim.text, lead=f"      {raiser:<10}")
    for proof in objection.proofs:
        runs = [run_lines.outcome(run, record.topic) + run_lines.detail(run) for run in record.runs(proof.script)]
        yield Row.of("\n".join([wording.meaning(proof), *runs]), lead="      proof     ")
    for argument in objection.arguments:
        said = f"{points.said(argument, objection, record)} — {argument.response.text}".removesuffix(" — ")
        yield Row.of(said, lead=f"      {argument.role:<10}")


def _unread(record: Record) -> Iterator[Row]:
    reasons: dict[str, list[str]] = {}
    for file in record.files:
        if file.skipped:
            reasons.setdefault(file.skipped, []).append(shown_path(file.path))
    for reason, paths in reasons.items():
        more = f" and {len(paths) - _MAX_FILES} more (see verdict.md)" if paths[_MAX_FILES:] else ""
        yield Row.of(f"{reason}: {', '.join(paths[:_MAX_FILES])}{more}", "yellow", "Not read  ")
