"""Putting things to the user. Without a terminal nothing here ever prompts."""

import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext

import typer
from msgspec.structs import replace

from git_debate.cli.output import is_terminal, write
from git_debate.cli.rows import BLANK, Row, print_rows
from git_debate.cli.view import View
from git_debate.core.errors import UsageError
from git_debate.core.limits import MOST_ROUNDS, MOST_SECONDS
from git_debate.core.text import shown_path
from git_debate.core.topic import Role, SeatSpec, Topic
from git_debate.core.values import Outcome, Ruling
from git_debate.reports import wording
from git_debate.seats.choose import build_seat

_FIELDS = ("Goal", "Success", "Constraints", "Author", "Reviewer", "Round cap", "Budget", "Format retry")
_HINTS = {
    "Constraints": " (separate them with ;)",
    "Budget": " (seconds for each call)",
    "Format retry": " (yes or no)",
}


class Referee:
    def __init__(self, view: View | None = None) -> None:
        self._view = view
        self.present = is_terminal(sys.stdin) and is_terminal(sys.stderr)

    def confirm(self, topic: Topic, seat: Callable[[str], SeatSpec], ask: bool) -> Topic:
        ask = ask and self.present
        print_rows(_scope(topic, numbered=ask))
        while ask:
            choice = _prompt("Enter starts, a number corrects that line, q quits: ", at_end="q").strip().lower()
            if choice in ("", "y", "yes"):
                break
            if choice in ("q", "quit", "n", "no"):
                print_rows([Row.of("Nothing was reviewed.")])
                raise typer.Exit(130)
            if field := {str(number): field for number, field in enumerate(_FIELDS, 1)}.get(choice):
                try:
                    topic = _corrected(topic, field, _prompt(f"{field}{_HINTS.get(field, '')}: ").strip(), seat)
                    print_rows([BLANK, *_scope(topic, numbered=True)])
                except UsageError as error:
                    print_rows([Row.of(str(error), "red")])
        print_rows([BLANK] if ask else [])
        return topic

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
            print_rows(Row.of(question.text, "bold", f"The {question.role} asks: ") for question in outcome.questions)
            text = _prompt("Your answer (Enter alone leaves it for later): ")
            print_rows([BLANK])
        return Ruling(text) if text.strip() else None


def _prompt(text: str, at_end: str = "") -> str:
    write(sys.stderr, text)
    line = sys.stdin.buffer.readline().decode(errors="replace")
    return line.rstrip("\r\n") if line else at_end


def _scope(topic: Topic, numbered: bool) -> Iterator[Row]:
    for notice in filter(None, (wording.no_model_notice(topic), *topic.notices)):
        yield Row.of(notice, "yellow")
    change, indent = topic.change, "  " if numbered else ""
    yield Row.of(f"Debate: {topic.title}", "bold")
    yield Row.of(f"{change.target}: {wording.size(topic)}", lead=f"{indent}{'Change':<14}")
    yield Row.of(f"git diff {change.base[:12]} {change.head[:12]}", lead=f"{indent}{'Diff':<14}")
    if skipped := [f"{shown_path(file.path)} ({file.skipped})" for file in change.files if file.skipped]:
        yield Row.of(", ".join(skipped[:10]) + (", ..." if skipped[10:] else ""), lead=f"{indent}{'Skipped':<14}")
    yield Row.of(wording.rules(topic), lead=f"{indent}{'Rules':<14}")
    values = (
        topic.goal.replace("\n\n", "\n"),
        topic.criteria,
        "\n".join(topic.constraints) or "none",
        wording.seat_line(topic, Role.AUTHOR),
        wording.seat_line(topic, Role.REVIEWER),
        str(topic.rounds),
        f"{topic.timeout:g} s for each call",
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
        return replace(topic, rounds=_number(text, MOST_ROUNDS))
    if field == "Budget":
        return replace(topic, timeout=_number(text, MOST_SECONDS))
    if field == "Format retry":
        return replace(topic, format_retry=not text.lower().startswith("n"))
    return replace(topic, goal=text) if field == "Goal" else replace(topic, criteria=text)


def _number(text: str, most: int) -> int:
    if not (text.isdecimal() and len(text) < 10 and 1 <= int(text) <= most):
        raise UsageError("That is not a number in range.", f"Give a whole number from 1 to {most}.")
    return int(text)
