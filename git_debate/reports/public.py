"""A debate as it may be posted: without the command line of any seat.

A command line can hold a private path, host or password. Whatever is posted is made from `public(record)`, so no
phrase of a report has to take care of that.
"""

import dataclasses
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum
from itertools import pairwise
from pathlib import PurePath
from typing import TypeVar, cast

from msgspec import Struct
from msgspec.structs import replace

from git_debate.core.events import Failed, Started
from git_debate.core.record import Record
from git_debate.core.topic import SeatSpec, Topic

T = TypeVar("T")

# It has the form of a masked secret, so text that holds it is never offered as a suggestion.
HIDDEN = "[REDACTED:command]"
_PREFIX = "cmd:"
# A command is quoted as it was typed, as a shell would quote it, or as a list.
_BETWEEN_WORDS = r"""[\s'",=\\]+"""
# Any text can have such a word, a bare option or a small number, so it gives nothing away by itself.
_ORDINARY = re.compile(r"[A-Za-z][a-z]*|-[a-z-]+|[\d.]{1,5}|.{1,3}")


class CommandLines:
    """Finds the places where a text quotes any of these commands."""

    def __init__(self, commands: Iterable[Sequence[str]], known_anyway: str = "") -> None:
        """A word in `known_anyway` is hidden only as a part of its command."""
        commands = [command for command in commands if command]
        self._programs = _pattern(name for command in commands for name in (command[0], PurePath(command[0]).name))
        self._quotes = _pattern(phrase for command in commands for phrase in _phrases(command, known_anyway))

    def hidden(self, text: str) -> str:
        return self._quotes.sub(HIDDEN, text)

    def are_named_in(self, message: str) -> bool:
        """For a message of our own, which may quote a command in part. Such a quote starts with the program."""
        return bool(self._programs.search(message) or self._quotes.search(message) or f"'{_PREFIX}" in message)

    def how_it_failed(self, cause: str) -> str:
        """Without the program's last words, which follow a colon and can quote its arguments in any form."""
        ending = self._programs.sub("the command", cause, count=1).partition(": ")[0]
        return self.hidden(ending)


def public(record: Record) -> Record:
    topic = record.topic
    if not commands_of(topic):
        return record
    lines = _command_lines(record)
    # The outcome's detail repeats the causes, and notices name the seats.
    exact = {seat.name: seat.kind for seat in topic.seats if seat.name.startswith(_PREFIX)}
    for cause in _causes_from_commands(record):
        exact[cause] = lines.how_it_failed(cause)
    longest_first = sorted(exact, key=len, reverse=True)

    def clean(text: str) -> str:
        for private in longest_first:
            text = text.replace(private, exact[private])
        return lines.hidden(text)

    return dataclasses.replace(record, events=[_cleaned(event, clean) for event in record.events])


def public_diff(record: Record, diff: str) -> str:
    """A fix is code to be taken as it is, so only a whole command line is hidden in it."""
    whole = []
    for program, *arguments in commands_of(record.topic):
        if arguments:
            whole += [" ".join([name, *arguments]) for name in (program, PurePath(program).name)]
    return _pattern(whole).sub(HIDDEN, diff)


def _command_lines(record: Record) -> CommandLines:
    # A proof may well run the same interpreter as a seat, and must still work when it is copied.
    scripts = [proof.script for objection in record.tally.objections for proof in objection.proofs]
    paths = [file.path for file in record.topic.change.files]
    return CommandLines(commands_of(record.topic), known_anyway="\n".join([*paths, *scripts, *record.test_commands]))


def commands_of(topic: Topic) -> list[tuple[str, ...]]:
    """Each as it is run and as it was typed. The analysers are the commands of the checks seat."""
    commands = [seat.argv for seat in topic.seats]
    commands += [as_typed(seat.name) for seat in topic.seats if seat.name.startswith(_PREFIX)]
    commands += [command for analyser in topic.analysers for command in (analyser.command, analyser.fix)]
    return [command for command in commands if command]


def as_typed(name: str) -> tuple[str, ...]:
    """The words of a seat's name, even if a shell could not split it."""
    return tuple(_words(name.removeprefix(_PREFIX)))


def _causes_from_commands(record: Record) -> Iterator[str]:
    topic = record.topic
    seats = {started.key: topic.seat(started.role, started.index) for started in record.of(Started)}
    for failure in record.of(Failed):
        seat = seats.get(failure.key)
        ran_a_command = seat is None or seat.argv or (seat.is_checks and topic.analysers)
        if ran_a_command and (cause := failure.cause.rstrip(".")):
            yield cause


def _cleaned(value: T, clean: Callable[[str], str]) -> T:
    """A copy with each text in it cleaned, however deep it lies."""
    copy: object = value
    if isinstance(value, str) and not isinstance(value, Enum):
        copy = clean(value)
    elif isinstance(value, tuple):
        copy = tuple(_cleaned(item, clean) for item in value)
    elif isinstance(value, SeatSpec):
        # A name from a [seats] table is the user's own word for it, and stays.
        copy = replace(value, name=value.kind if value.name.startswith(_PREFIX) else value.name, argv=())
    elif isinstance(value, Struct):
        fields = {name: _cleaned(getattr(value, name), clean) for name in value.__struct_fields__}
        if isinstance(value, Topic):
            fields["analysers"] = ()
        copy = replace(value, **fields)
    return cast(T, copy)


def _phrases(command: Sequence[str], known_anyway: str) -> Iterator[str]:
    """The whole of it, and each part that tells something of it."""
    words = _words(" ".join(command))
    parts = [" ".join(command[1:]), PurePath(command[0]).name, *command, *words]
    parts += [f"{option} {value}" for option, value in pairwise(words) if option.startswith("--")]
    if len(words) > 1:
        yield " ".join(words)
    for part in parts:
        if part and not _ORDINARY.fullmatch(part) and part not in known_anyway:
            yield part


def _words(text: str) -> list[str]:
    return [word for word in re.split(_BETWEEN_WORDS, text) if word]


def _pattern(phrases: Iterable[str]) -> re.Pattern[str]:
    """Whole words alone, and the longest phrase where several begin alike."""
    spelled = {_BETWEEN_WORDS.join(map(re.escape, _words(phrase))) for phrase in phrases}
    choices = sorted(filter(None, spelled), key=len, reverse=True)
    return re.compile(rf"(?<![\w-])(?:{'|'.join(choices) or '(?!)'})(?![\w-])")
