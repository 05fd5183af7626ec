"""What fits as the last of some arguments. A parameter's kind is told from its name in the synopsis."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from git_debate.cli.completion.introspect import Parameter, Verb
from git_debate.core.errors import UsageError


@dataclass(frozen=True)
class Offer:
    words: dict[str, str] = field(default_factory=dict)  # each with its description
    files: bool = False  # the shell lists those itself
    lead: str = ""  # the start of the last argument, which stays: `--file=`, `main..` or `claude,`


def offer(root: Verb, before: Sequence[str], last: str) -> Offer:
    verb, path, rest = root, [], list(before)
    helping = rest[:1] == ["help"]
    del rest[:helping]
    while rest and (inner := verb.verb(rest[0])):
        verb = inner
        path.append(rest.pop(0))
    if not helping and (last.startswith("-") or not verb.is_group):
        return _in_verb(verb, " ".join(path), rest, last)
    extra = {} if path or helping else {"help": "Show the help of a command"}
    return Offer({} if rest else {name: inner.summary for name, inner in verb.verbs().items()} | extra)


def _in_verb(verb: Verb, name: str, before: Sequence[str], last: str) -> Offer:
    given: list[str] = []
    wanted, options_ended = None, False
    for word in before:
        if wanted:
            wanted = None
        elif options_ended or not word.startswith("-"):
            given.append(word)
        elif word == "--":
            options_ended = True
        elif (option := verb.option(word)) and option.value:
            wanted = option
    if options_ended and name == "review":
        return Offer(files=True)
    if wanted:
        return _value(wanted, name, given, last)
    if last.startswith("-") and not options_ended:
        flag, equals, value = last.partition("=")
        if equals and (option := verb.option(flag)):
            found = _value(option, name, given, value)
            return replace(found, lead=f"{flag}={found.lead}")
        return _flags(verb)
    if argument := verb.arguments[len(given) : len(given) + 1]:
        return _value(argument[0], name, given, last)
    return Offer() if options_ended else _flags(verb)


def _flags(verb: Verb) -> Offer:
    flags = {flag: option.help for option in verb.options for flag in option.flags if flag.startswith("--")}
    return Offer(flags | {"--help": "Show the help."})


def _value(parameter: Parameter, verb: str, given: Sequence[str], text: str) -> Offer:
    debate = given[0] if given else None
    match re.findall("[A-Z]+", parameter.value):
        case ["FILE" | "PATH", *_]:
            return Offer(files=True)
        case ["SEAT", *_]:
            return _seat(parameter.value, verb, text)
        case ["TARGET", *_]:
            lead, found = _up_to(r"\.\.", text), Offer()
            with suppress(UsageError):
                found = Offer(_plain(revisions()), lead=lead)
            # --about takes a file too.
            fits = any((lead + word).startswith(text) for word in found.words)
            return found if fits or not parameter.flags else Offer(files=True)
        case ["REV"]:
            return Offer(_plain(revisions()))
        case ["REMOTE"]:
            return Offer(_plain(remotes()))
        case ["DEBATE"]:
            return Offer(_plain(debates()))
        case ["ID"]:
            return Offer(_plain(objections(debate)), lead=_up_to(",", text))
        case ["KEY"]:
            return Offer(_plain(keys(debate)))
    return Offer(dict.fromkeys(parameter.choices, ""))


def _seat(form: str, verb: str, text: str) -> Offer:
    lead = _up_to(",", text) if "," in form else ""
    seat = text.removeprefix(lead)
    if "ROLE" in form and "=" in seat:
        return Offer(roles(), lead=_up_to("=", text))
    if seat.startswith("cmd:"):
        return Offer(files=True, lead=f"{lead}cmd:")
    return Offer(_plain(seats(with_checks=verb == "review")), lead=lead)


def _up_to(pattern: str, text: str) -> str:
    """As far as the last match."""
    return found[0] if (found := re.match(f".*{pattern}", text)) else ""


def _plain(words: dict[str, str]) -> dict[str, str]:
    """A repository chose these names. None may act on the terminal, break the answer's lines or pass for an option."""
    return {word: text for word, text in words.items() if word and word.isprintable() and not word.startswith("-")}


if TYPE_CHECKING:
    from git_debate.core.record import Record


def revisions() -> dict[str, str]:
    from git_debate.repo.git import Repository

    places = ("refs/heads", "refs/tags", "refs/remotes")
    names = Repository.find().git.text("for-each-ref", "--format=%(refname:lstrip=2)", *places)
    return dict.fromkeys(["HEAD", *names.split("\n")], "")


def remotes() -> dict[str, str]:
    from git_debate.repo.git import Repository

    return dict.fromkeys(Repository.find().git.text("remote").split("\n"), "")


def alias(name: str) -> str:
    from git_debate.repo.git import Repository

    with suppress(UsageError):
        return Repository.find().git.text("config", "--get", f"alias.{name}")
    return ""


def seats(with_checks: bool) -> dict[str, str]:
    from git_debate import config
    from git_debate.repo.git import Repository
    from git_debate.seats.agents import AGENTS
    from git_debate.seats.apis import APIS

    found = dict.fromkeys(AGENTS, "Agent CLI") | {f"{name}:": "HTTP API" for name in APIS}
    found |= {"cmd:": "Any program", "me": "You"} | ({"checks": "Static analysis"} if with_checks else {})
    with suppress(UsageError):
        found |= dict.fromkeys(config.user_settings().seats, "Configured")
        found |= dict.fromkeys(config.load(Repository.find()).config.seats, "Configured")
    return found


def roles() -> dict[str, str]:
    from git_debate.formats.panel.perspectives import PERSPECTIVES

    return {name: text.partition(":")[0] for name, text in PERSPECTIVES.items()}


def debates() -> dict[str, str]:
    from git_debate.repo.git import Repository
    from git_debate.store import Store

    return dict.fromkeys(reversed(Store(Repository.find()).names()), "")


def objections(debate: str | None) -> dict[str, str]:
    return {objection.id: objection.claim.title for objection in _record(debate).tally.objections}


def keys(debate: str | None) -> dict[str, str]:
    return {waiting.key: waiting.role for waiting in _record(debate).outcome.waiting}


def _record(debate: str | None) -> "Record":
    from git_debate.repo.git import Repository
    from git_debate.store import Store

    store = Store(Repository.find())
    return store.read(store.find(debate))
