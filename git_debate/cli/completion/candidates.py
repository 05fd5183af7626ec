"""What fits as the last of some arguments. A parameter's kind is told from its name in the synopsis."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from git_debate.cli.completion.introspect import Parameter, Verb
from git_debate.cli.completion.lookups import debates, keys, objections, pulls, remotes, revisions, roles, seats
from git_debate.core.errors import UsageError


@dataclass(frozen=True)
class Offer:
    words: dict[str, str] = field(default_factory=dict)  # each with its description
    files: bool = False  # the shell lists those itself
    lead: str = ""  # the start of the last argument, which stays: `--file=`, `main..` or `claude,`


def offer(root: Verb, before: Sequence[str], last: str) -> Offer:
    rest = list(before)
    asks_for_help = rest[:1] == ["help"]
    if asks_for_help:
        rest.pop(0)

    verb = root
    path = []
    while rest:
        inner = verb.verb(rest[0])
        if not inner:
            break
        verb = inner
        path.append(rest.pop(0))

    if not asks_for_help and (last.startswith("-") or not verb.is_group):
        return _in_verb(verb, " ".join(path), rest, last)
    if rest:
        return Offer()
    words = {name: command.summary for name, command in verb.verbs().items()}
    if not path and not asks_for_help:
        words["help"] = "Show the help of a command"
    return Offer(words)


def _in_verb(verb: Verb, name: str, before: Sequence[str], last: str) -> Offer:
    arguments: list[str] = []
    awaiting_value = None
    options_ended = False
    for word in before:
        if awaiting_value:
            awaiting_value = None
        elif options_ended or not word.startswith("-"):
            arguments.append(word)
            options_ended |= name == "run"  # the rest belongs to the user's own command
        elif word == "--":
            options_ended = True
        else:
            option = verb.option(word)
            if option and option.value:
                awaiting_value = option

    if options_ended and name in ("review", "run"):
        return Offer(files=True)
    if awaiting_value:
        return _value(awaiting_value, name, arguments, last)
    if last.startswith("-") and not options_ended:
        flag, equals, value = last.partition("=")
        option = verb.option(flag)
        if not equals or not option:
            return _flags(verb)
        found = _value(option, name, arguments, value)
        return replace(found, lead=f"{flag}={found.lead}")
    if len(arguments) < len(verb.arguments):
        next_argument = verb.arguments[len(arguments)]
        return _value(next_argument, name, arguments, last)
    return Offer() if options_ended else _flags(verb)


def _flags(verb: Verb) -> Offer:
    words = {}
    for option in verb.options:
        for flag in option.flags:
            if flag.startswith("--"):
                words[flag] = option.help
    words["--help"] = "Show the help."
    return Offer(words)


def _value(parameter: Parameter, verb: str, arguments: Sequence[str], text: str) -> Offer:
    debate = arguments[0] if arguments else None
    match re.findall("[A-Z]+", parameter.value):
        case ["FILE" | "PATH", *_]:
            return Offer(files=True)
        case ["SEAT", *_]:
            return _seat(parameter.value, verb, text)
        case ["TARGET", *_]:
            return _target(parameter, text)
        case ["REV"]:
            return Offer(_safe(revisions()))
        case ["REMOTE"]:
            return Offer(_safe(remotes()))
        case ["N", *_] if "--pr" in parameter.flags:
            return Offer(pulls())
        case ["DEBATE"]:
            return Offer(_safe(debates()))
        case ["ID"]:
            return Offer(_safe(objections(debate, verb)), lead=_up_to_last(",", text))
        case ["KEY"]:
            return Offer(_safe(keys(debate)))
    return Offer(dict.fromkeys(parameter.choices, ""))


def _target(parameter: Parameter, text: str) -> Offer:
    lead = _up_to_last("..", text)
    found = Offer()
    with suppress(UsageError):
        found = Offer(_safe(revisions()), lead=lead)
    fits = any((lead + word).startswith(text) for word in found.words)
    # As the value of an option, which is --about, a target may be a file too.
    if parameter.flags and not fits:
        return Offer(files=True)
    return found


def _seat(synopsis: str, verb: str, text: str) -> Offer:
    lead = _up_to_last(",", text) if "," in synopsis else ""
    seat = text.removeprefix(lead)
    if "ROLE" in synopsis and "=" in seat:
        return Offer(roles(), lead=_up_to_last("=", text))
    if seat.startswith("cmd:"):
        return Offer(files=True, lead=f"{lead}cmd:")
    names = seats(with_checks=verb == "review")
    return Offer(_safe(names), lead=lead)


def _up_to_last(separator: str, text: str) -> str:
    """With the separator itself. It is empty if there is none."""
    match = re.match(f".*{re.escape(separator)}", text)
    return match[0] if match else ""


def _safe(words: dict[str, str]) -> dict[str, str]:
    """A repository chose these names. None may act on the terminal, break the answer's lines or pass for an option."""
    safe = {}
    for word, description in words.items():
        if word and word.isprintable() and not word.startswith("-"):
            safe[word] = description
    return safe
