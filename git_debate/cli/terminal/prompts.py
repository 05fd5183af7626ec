"""Putting things to the user. Without a terminal nothing here ever prompts."""

import sys
from collections.abc import Callable, Sequence

import typer
from msgspec.structs import replace

from git_debate.app.ruling import ruling_from_answers, says_no, says_yes
from git_debate.cli.terminal.editor import edit_move
from git_debate.cli.terminal.output import write
from git_debate.cli.terminal.progress import View
from git_debate.cli.terminal.rows import BLANK, Row, print_rows
from git_debate.cli.terminal.scope import FIELDS, scope_rows
from git_debate.core.errors import UsageError
from git_debate.core.limits import MAX_ROUNDS, MAX_SECONDS
from git_debate.core.parsed import Query
from git_debate.core.replay import Ask
from git_debate.core.topic import SeatSpec, Topic
from git_debate.core.values import Outcome, Question, Ruling
from git_debate.secrets import masked
from git_debate.turns.manual import ManualSeat

_START = ("", "y", "yes")
_HINTS = {
    "Constraints": " (separate them with ;)",
    "Budget": " (seconds for each call)",
    "Format retry": " (yes or no)",
}


def confirm(topic: Topic, seat: Callable[[str], SeatSpec], complete: Callable[[Topic], Topic]) -> Topic:
    """`complete` adds what follows from the choices, and so must be shown anew after each."""
    fields = {str(number): field for number, field in enumerate(FIELDS, 1)}
    print_rows(scope_rows(complete(topic), numbered=True))
    while True:
        choice = _prompt("Enter starts, a number corrects that line, q quits: ", at_end="q").strip().lower()
        if choice in _START:
            break
        if choice in ("q", "quit", "n", "no"):
            print_rows([Row.of("Nothing was reviewed.")])
            raise typer.Exit(130)
        if field := fields.get(choice):
            text = _prompt(f"{field}{_HINTS.get(field, '')}: ").strip()
            try:
                corrected = _corrected(topic, field, text, seat)
                print_rows([BLANK, *scope_rows(complete(corrected), numbered=True)])
                topic = corrected
            except UsageError as error:
                print_rows([Row.of(str(error), "red")])
    print_rows([BLANK])
    return topic


def go_ahead() -> None:
    if _prompt("Enter starts, q quits: ", at_end="q").strip().lower() not in _START:
        print_rows([Row.of("Nothing was debated.")])
        raise typer.Exit(130)
    print_rows([BLANK])


class TerminalReferee:
    def __init__(self, view: View, manual_seat: Callable[[], ManualSeat], present: bool, answers: bool = True) -> None:
        """Without `answers`, the questions that a debate ends on are left for later."""
        self._answers = answers
        self._view = view
        self._manual_seat = manual_seat
        self._declined = False
        self.present = present

    def permit(self, question: str) -> bool:
        if not self.present:
            return True
        with self._view.paused():
            answer = _prompt(f"{question} [Y/n] ", at_end="n")
            print_rows([BLANK])
        return not answer.strip().lower().startswith("n")

    def answer(self, outcome: Outcome) -> Ruling | None:
        if not (self.present and self._answers):
            return None
        with self._view.paused():
            answers = {question: _answer(question) for question in outcome.questions}
            print_rows([BLANK])
        given = {question: answer for question, answer in answers.items() if answer.strip()}
        return ruling_from_answers(given) if given else None

    def inquire(self, queries: Sequence[Query]) -> tuple[str, ...]:
        if not self.present:
            return ("",) * len(queries)
        with self._view.paused():
            return tuple(map(_choice, queries))

    def take_turn(self, ask: Ask) -> bool:
        seat = self._manual_seat()
        brief = seat.write_brief(ask)
        if not self.present or self._declined:
            return False
        with self._view.paused():
            # Someone who leaves one move for later is not shown the next.
            self._declined = not edit_move(seat, ask, brief)
        return not self._declined


def _choice(query: Query) -> str:
    options = {str(number): option for number, option in enumerate(query.options, 1)}
    print_rows([Row.of(query.text, "bold", "The moderator asks: ")])
    print_rows(Row.of(option, lead=f"  {number}  ") for number, option in options.items())
    if query.assumption:
        print_rows([Row.of(query.assumption, lead="  Enter alone assumes: ")])
    answer = _prompt("A number, or your own words: " if options else "Your answer: ").strip()
    print_rows([BLANK])
    return masked(options.get(answer, answer))


def _answer(question: Question) -> str:
    """A seat's question takes any words. The tool's own needs a plain yes or no."""
    print_rows([Row.of(question.text, "bold", f"The {question.asker} asks: ")])
    while True:
        text = _prompt(f"Your answer ({'' if question.role else 'yes or no; '}Enter alone leaves it for later): ")
        if question.role or not text.strip() or says_yes(text) or says_no(text):
            return text


def _prompt(text: str, at_end: str = "") -> str:
    write(sys.stderr, text)
    line = sys.stdin.buffer.readline().decode(errors="replace")
    return line.rstrip("\r\n") if line else at_end


def _corrected(topic: Topic, field: str, text: str, seat: Callable[[str], SeatSpec]) -> Topic:
    if field == "Constraints":
        return replace(topic, constraints=tuple(part.strip() for part in text.split(";") if part.strip()))
    if not text:
        return topic
    if field in ("Author", "Reviewer"):
        spec = seat(text)
        return replace(topic, author=spec) if field == "Author" else replace(topic, reviewers=(spec,))
    if field == "Round cap":
        return replace(topic, rounds=_number(text, MAX_ROUNDS))
    if field == "Budget":
        return replace(topic, timeout=_number(text, MAX_SECONDS))
    if field == "Format retry":
        return replace(topic, format_retry=not text.lower().startswith("n"))
    if field == "Goal":
        return replace(topic, goal=masked(text), goal_given=True)
    return replace(topic, criteria=text)


def _number(text: str, most: int) -> int:
    if not (text.isdecimal() and len(text) < 10 and 1 <= int(text) <= most):
        raise UsageError("That is not a number in range.", f"Give a whole number from 1 to {most}.")
    return int(text)
