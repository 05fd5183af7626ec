"""The result as text: whether the change may go and why, its faults, and the one command to run next."""

import sys
from collections.abc import Iterator

import typer

from git_debate.cli.terminal.faults import DETAIL_INDENT, account_here, answer_row, answer_style, detail_rows, fault_row
from git_debate.cli.terminal.output import is_terminal, print_json, print_lines, tell
from git_debate.cli.terminal.rows import (
    BLANK,
    MAX_ADVICE,
    Row,
    more_advice,
    objection_row,
    print_rows,
    script_rows,
    step_rows,
)
from git_debate.core.notes import Document
from git_debate.core.record import Record
from git_debate.core.source_text import rests_on_text
from git_debate.core.text import shown_path
from git_debate.core.topic import Change, Role
from git_debate.core.values import Finder, Objection, Tests
from git_debate.reports import json_result, points, run_lines, wording
from git_debate.reports.next_step import NextStep, next_command
from git_debate.reports.plain import Account, answer_of, result_of
from git_debate.reports.spending import spent

_SETTLED = "Settled"
_MAX_FILES = 12
_THE_REST = {
    "discuss": "each turn's tokens and time",
    "panel": "the positions in every round",
    "tournament": "every score, reason and idea",
}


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


def print_summary(record: Record, arguments: bool = False, step: NextStep | None = None) -> None:
    """With `arguments`, each objection comes with all that was said and run for it. `step` replaces a review's own."""
    rows = _review(record, arguments, step) if record.topic.is_review else _other_format(record, arguments)
    print_rows(rows, sys.stdout)


def _review(record: Record, arguments: bool, step: NextStep | None) -> Iterator[Row]:
    told, topic = account_here(record), record.topic
    yield answer_row(told)
    if record.outcome.reason == "impasse":
        yield Row.of(record.outcome.detail)
    if notice := wording.no_model_notice(topic):
        yield Row.of(notice, "yellow")
    if arguments:
        span = f"{topic.change.base[:12]}..{topic.change.head[:12]}"
        branch = f" on {topic.change.branch}" if topic.change.branch else ""
        yield Row.of(f"{topic.title} ({span}{branch}; {wording.size(topic)})", "dim")
    if told.faults:
        yield BLANK
    for fault in told.faults:
        yield fault_row(fault)
        yield from _arguments(fault.objection, record) if arguments else detail_rows(fault)
    yield from _other_objections(record, told, arguments)
    yield from _questions(record)
    yield from _unread(record)
    if tested := wording.tested(record):
        yield Row.of(tested, lead="Tests     ")
    if arguments or _needs_explaining(record):
        for commit, state in wording.revisions(record):
            yield Row.of(f"{commit.id[:12]} {wording.purpose(commit)}: {state}", lead="Revision  ")
    yield from _ending(record, step or (told.terminal_step if is_terminal(sys.stdout) else told.step))


def _needs_explaining(record: Record) -> bool:
    """Whether there is more to say of the revisions than the first sentences have."""
    revisions = record.tally.revisions
    is_sound = revisions and revisions[-1].accepted and revisions[-1].tests in (None, Tests.PASSED)
    return not is_sound or any(map(rests_on_text, record.tally.objections))


def _other_format(record: Record, arguments: bool) -> Iterator[Row]:
    yield Row.of(f"{result_of(record)}.", answer_style(answer_of(record)))
    yield Row.of(record.outcome.detail)
    yield from _questions(record)
    yield from _results(record, arguments)
    yield from _ending(record, next_command(record))


def _questions(record: Record) -> Iterator[Row]:
    for question in record.outcome.questions:
        yield from (BLANK, Row.of(question.text, "bold", f"The {question.asker} asks: "))
    yield BLANK


def _ending(record: Record, step: NextStep) -> Iterator[Row]:
    yield from (Row.of(f"{w.key} ({w.role})", lead="Waiting   ") for w in record.outcome.waiting)
    yield Row.of(spent(record), lead="" if record.cached else "Spent     ")
    yield Row.of(record.folder, lead="Folder    ")
    yield BLANK
    yield from step_rows(step)


def _other_objections(record: Record, told: Account, arguments: bool) -> Iterator[Row]:
    """Those that do not block the change."""
    groups = points.grouped(record)
    listed = {objection.id for objection in (*told.advice, *(fault.objection for fault in told.faults))}
    headed = {
        points.OF_FIXES: [objection for objection in groups.of_fixes if objection.id not in listed],
        points.MEANT: groups.meant,
        points.ADVICE: list(told.advice),
        _SETTLED: [objection for objection in groups.main if objection.id not in listed],
    }
    for heading, objections in headed.items():
        if not objections:
            continue
        yield from (BLANK, Row.of(f"{heading}:", "bold"))
        is_cut = heading == points.ADVICE and not arguments and len(objections) > MAX_ADVICE
        for objection in objections[:MAX_ADVICE] if is_cut else objections:
            yield objection_row(objection, is_applied=record.has_the_fix(objection))
            yield from _arguments(objection, record) if arguments else _facts(objection, record)
        if is_cut:
            yield Row.of(f"{more_advice(objections)}, which `git debate show` lists", "dim", lead="  ")


def _results(record: Record, whole: bool) -> Iterator[Row]:
    from git_debate.cli.terminal.rows import section_rows
    from git_debate.reports.results import sections

    every = sections(record)
    shown = [section for section in every if whole or section.chief]
    for section in shown:
        yield from section_rows(section)
    if len(shown) < len(every):
        rest = _THE_REST.get(record.topic.format, "the rest")
        yield Row.of(f"`git debate show {record.id}` and verdict.md add {rest}.", lead="More      ")
    for name in dict.fromkeys(document.name for document in record.notes(Document)):
        yield Row.of(f"{record.folder}/{name}", lead="Written   ")


def _facts(objection: Objection, record: Record) -> Iterator[Row]:
    for label, text in points.facts(objection, record):
        yield Row.of(f"{label}: {text}", "dim", lead=DETAIL_INDENT)


def _arguments(objection: Objection, record: Record) -> Iterator[Row]:
    from git_debate.reports.scripts import without_scripts

    if objection.intended:
        yield from _facts(objection, record)
    claim = objection.claim
    if text := without_scripts(claim.text) if objection.proofs else claim.text:
        raiser = Role.AUTHOR if objection.finder is Finder.AUTHOR else Role.REVIEWER
        yield Row.of(text, lead=f"{DETAIL_INDENT}{raiser:<10}")
    for proof in objection.proofs:
        runs = [run_lines.outcome(run, record.topic) + run_lines.detail(run) for run in record.runs(proof.script)]
        yield Row.of("\n".join([wording.meaning(proof), *runs]), lead=f"{DETAIL_INDENT}proof     ")
        yield from (BLANK, *script_rows(proof.script), BLANK)
    for argument in objection.arguments:
        response = argument.response
        text = without_scripts(response.text) if response.proof else response.text
        said = f"{points.said(argument, objection, record)} — {text}".removesuffix(" — ")
        yield Row.of(said, lead=f"{DETAIL_INDENT}{argument.role:<10}")
        if response.proof and all(proof.script != response.proof for proof in objection.proofs):
            yield from (BLANK, *script_rows(response.proof), BLANK)


def _unread(record: Record) -> Iterator[Row]:
    reasons: dict[str, list[str]] = {}
    for file in record.files:
        if file.skipped:
            reasons.setdefault(file.skipped, []).append(shown_path(file.path))
    for reason, paths in reasons.items():
        more = f" and {len(paths) - _MAX_FILES} more (see verdict.md)" if paths[_MAX_FILES:] else ""
        yield Row.of(f"{reason}: {', '.join(paths[:_MAX_FILES])}{more}", "yellow", "Not read  ")
