"""Putting things to the user. Without a terminal nothing here ever prompts."""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING

import typer
from msgspec.structs import replace

from git_debate.cli.terminal.output import is_terminal, write
from git_debate.cli.terminal.progress import View
from git_debate.cli.terminal.rows import BLANK, Row, print_rows
from git_debate.core.errors import UsageError
from git_debate.core.limits import MAX_ROUNDS, MAX_SECONDS
from git_debate.core.parsed import Query
from git_debate.core.replay import Ask
from git_debate.core.text import shown_path
from git_debate.core.topic import SeatSpec, Topic
from git_debate.core.values import Outcome, Question, Ruling
from git_debate.reports import wording
from git_debate.seats.choose import build_seat
from git_debate.secrets import masked

if TYPE_CHECKING:
    from git_debate.turns.manual import ManualSeat

_FIELDS = ("Goal", "Success", "Constraints", "Author", "Reviewer", "Round cap", "Budget", "Format retry")
_HINTS = {
    "Constraints": " (separate them with ;)",
    "Budget": " (seconds for each call)",
    "Format retry": " (yes or no)",
}


class Referee:
    def __init__(self, view: View | None = None, desk: "Callable[[], ManualSeat] | None" = None) -> None:
        self._view, self._desk = view, desk
        self._declined = False
        self.present = is_terminal(sys.stdin) and is_terminal(sys.stderr)

    def confirm(
        self, topic: Topic, completed: Topic, seat: Callable[[str], SeatSpec], complete: Callable[[Topic], Topic]
    ) -> Topic:
        """`complete` adds what follows from the choices, and so must be shown anew after each."""
        print_rows(scope_rows(completed, numbered=True))
        while True:
            choice = _prompt("Enter starts, a number corrects that line, q quits: ", at_end="q").strip().lower()
            if choice in ("", "y", "yes"):
                break
            if choice in ("q", "quit", "n", "no"):
                print_rows([Row.of("Nothing was reviewed.")])
                raise typer.Exit(130)
            if field := {str(number): field for number, field in enumerate(_FIELDS, 1)}.get(choice):
                try:
                    topic = _corrected(topic, field, _prompt(f"{field}{_HINTS.get(field, '')}: ").strip(), seat)
                    print_rows([BLANK, *scope_rows(complete(topic), numbered=True)])
                except UsageError as error:
                    print_rows([Row.of(str(error), "red")])
        print_rows([BLANK])
        return topic

    def go_ahead(self) -> None:
        if self.present:
            if _prompt("Enter starts, q quits: ", at_end="q").strip().lower() not in ("", "y", "yes"):
                print_rows([Row.of("Nothing was debated.")])
                raise typer.Exit(130)
            print_rows([BLANK])

    def permit(self, question: str) -> bool:
        if not self.present:
            return True
        with self._view.paused() if self._view else nullcontext():
            answer = _prompt(f"{question} [Y/n] ", at_end="n")
            print_rows([BLANK])
        return not answer.strip().lower().startswith("n")

    def answer(self, outcome: Outcome) -> Ruling | None:
        if not self.present:
            return None
        with self._view.paused() if self._view else nullcontext():
            answers = {question: _answer(question) for question in outcome.questions}
            print_rows([BLANK])
        return _ruling({question: answer for question, answer in answers.items() if answer.strip()})

    def inquire(self, queries: Sequence[Query]) -> tuple[str, ...]:
        if not self.present:
            return ("",) * len(queries)
        with self._view.paused() if self._view else nullcontext():
            return tuple(map(_choice, queries))

    def take_turn(self, ask: Ask) -> bool:
        from git_debate.cli.terminal.editor import edit_move

        assert self._desk
        desk = self._desk()
        brief = desk.write_brief(ask)
        if not self.present or self._declined:
            return False
        with self._view.paused() if self._view else nullcontext():
            self._declined = not edit_move(desk, ask, brief)  # who leaves one for later is not shown the next
        return not self._declined


def _choice(query: Query) -> str:
    options = {str(number): option for number, option in enumerate(query.options, 1)}
    print_rows([Row.of(query.text, "bold", "The moderator asks: ")])
    print_rows(Row.of(option, lead=f"  {number}  ") for number, option in options.items())
    print_rows([Row.of(query.assumption, lead="  Enter alone assumes: ")] if query.assumption else [])
    answer = _prompt("A number, or your own words: " if options else "Your answer: ").strip()
    print_rows([BLANK])
    return masked(options.get(answer, answer))


def _answer(question: Question) -> str:
    print_rows([Row.of(question.text, "bold", f"The {question.asker} asks: ")])
    while True:
        text = _prompt(f"Your answer ({'' if question.role else 'yes or no; '}Enter alone leaves it for later): ")
        if question.role or re.match(r"\s*($|(y|yes|n|no)\b)", text, re.IGNORECASE):
            return text


def _ruling(answers: dict[Question, str]) -> Ruling | None:
    """The tool's own questions are such that yes lets the code stand."""
    yes = {question for question, answer in answers.items() if answer.strip().lower().startswith("y")}
    said = [
        text if question.role or not answers.keys() - {question} else f"{question.text} {text}"
        for question, text in answers.items()
    ]
    ruling = Ruling(
        masked("\n\n".join(said)),
        tuple(question.objection for question in answers if question.objection and question in yes),
        tuple(question.objection for question in answers if question.objection and question not in yes),
        any(question.revision for question in yes),
    )
    return ruling if answers else None


def _prompt(text: str, at_end: str = "") -> str:
    write(sys.stderr, text)
    line = sys.stdin.buffer.readline().decode(errors="replace")
    return line.rstrip("\r\n") if line else at_end


def scope_rows(topic: Topic, numbered: bool = False) -> Iterator[Row]:
    for notice in filter(None, (wording.no_model_notice(topic), *topic.notices)):
        yield Row.of(notice, "yellow")
    change, indent = topic.change, "  " if numbered else ""
    yield Row.of(f"Debate: {topic.title}", "bold")
    yield Row.of(f"{change.target}: {wording.size(topic)}", lead=f"{indent}{'Change':<14}")
    yield Row.of(re.sub(r"\b([0-9a-f]{12})[0-9a-f]{28,}", r"\1", change.diff_command), lead=f"{indent}{'Diff':<14}")
    if skipped := [f"{shown_path(file.path)} ({file.skipped})" for file in change.files if file.skipped]:
        yield Row.of(", ".join(skipped[:10]) + (", ..." if skipped[10:] else ""), lead=f"{indent}{'Skipped':<14}")
    yield Row.of(wording.rules(topic), lead=f"{indent}{'Rules':<14}")
    if not all(seat.is_checks for seat in topic.reviewers):
        yield Row.of(wording.proving(topic), lead=f"{indent}{'Proofs':<14}")
    if topic.rules:
        sources = dict.fromkeys(shown_path(rule.source) for rule in topic.rules)
        yield Row.of(", ".join(sources), lead=f"{indent}{'Guidance':<14}")
    parts = [f", in {len(p)} parts" if (p := topic.parts_of(index)) else "" for index in range(len(topic.reviewers))]
    values = (
        topic.goal.replace("\n\n", "\n"),
        topic.criteria,
        "\n".join(topic.constraints) or "none",
        wording.seat_line(topic.author),
        "\n".join(wording.seat_line(seat) + part for seat, part in zip(topic.reviewers, parts, strict=True)),
        str(topic.rounds),
        wording.budget(topic.budget, topic.timeout),
        "yes" if topic.format_retry else "no",
    )
    for number, (field, value) in enumerate(zip(_FIELDS, values, strict=True), 1):
        yield Row.of(value, lead=f"{f'{number} ' if numbered else ''}{field:<14}")
    yield BLANK


def _corrected(topic: Topic, field: str, text: str, seat: Callable[[str], SeatSpec]) -> Topic:
    if field == "Constraints":
        return replace(topic, constraints=tuple(part.strip() for part in text.split(";") if part.strip()))
    if not text:
        return topic
    if field in ("Author", "Reviewer"):
        build_seat(spec := seat(text), topic.analysers)
        return replace(topic, author=spec) if field == "Author" else replace(topic, reviewers=(spec,))
    if field == "Round cap":
        return replace(topic, rounds=_number(text, MAX_ROUNDS))
    if field == "Budget":
        return replace(topic, timeout=_number(text, MAX_SECONDS))
    if field == "Format retry":
        return replace(topic, format_retry=not text.lower().startswith("n"))
    return replace(topic, goal=masked(text), goal_given=True) if field == "Goal" else replace(topic, criteria=text)


def _number(text: str, most: int) -> int:
    if not (text.isdecimal() and len(text) < 10 and 1 <= int(text) <= most):
        raise UsageError("That is not a number in range.", f"Give a whole number from 1 to {most}.")
    return int(text)
