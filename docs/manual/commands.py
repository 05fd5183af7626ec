"""The sections that are read off the command line."""

import re
from collections.abc import Iterator
from functools import cache

import typer

from docs.manual.blocks import Code, Section, Terms
from git_debate.cli.completion.introspect import Parameter, Verb
from git_debate.cli.main import app

_SHARED_BY = 3  # verbs, from which on an option is described only once


@cache
def root() -> Verb:
    command = typer.main.get_command(app)
    return Verb(command, typer.Context(command))


def leaves(group: Verb, path: str = "") -> Iterator[tuple[str, Verb]]:
    for name, verb in group.verbs().items():
        yield from leaves(verb, f"{path}{name} ") if verb.is_group else [(path + name, verb)]


def synopsis(name: str, verb: Verb) -> str:
    required = [f"{option.flags[0]} {option.value}" for option in verb.options if option.required]
    arguments = [a.value if a.required or a.value.startswith("[") else f"[{a.value}]" for a in verb.arguments]
    return " ".join(["git debate", name, *required, *["[OPTIONS]"] * bool(verb.options), *arguments])


def commands(verbs: dict[str, Verb]) -> list[Section]:
    shared = _shared(verbs)
    return [_command(name, verb, shared) for name, verb in verbs.items()]


def options(verbs: dict[str, Verb]) -> Terms:
    own = {"`-h`": "Show a summary of the program or of a command. After a command, `--help` does too."}
    return Terms("Option", own | _meanings([*root().options, *_shared(verbs)]))


def _shared(verbs: dict[str, Verb]) -> list[Parameter]:
    """Those that several verbs have, and that mean the same in all of them."""
    uses: dict[str, list[Parameter]] = {}
    for verb in verbs.values():
        for option in verb.options:
            uses.setdefault(option.flags[0], []).append(option)
    return [found[0] for found in uses.values() if len(found) >= _SHARED_BY and len(set(found)) == 1]


def _command(name: str, verb: Verb, shared: list[Parameter]) -> Section:
    blocks: list[str | Code | Terms | Section] = [Code([synopsis(name, verb)])]
    blocks += [" ".join(paragraph.split()) for paragraph in verb.help.split("\n\n")]
    if own := [*verb.arguments, *(option for option in verb.options if option not in shared)]:
        blocks.append(Terms("Argument or option", _meanings(own)))
    if common := [f"`{option.flags[0]}`" for option in verb.options if option in shared]:
        blocks.append(f"Shared options: {', '.join(common)}.")
    return Section(name, blocks)


def _meanings(parameters: list[Parameter]) -> dict[str, str]:
    return {_term(parameter): parameter.help + _range(parameter) for parameter in parameters}


def _term(parameter: Parameter) -> str:
    if not parameter.flags:
        return "`" + re.sub(r"^\[(\w+)\]", r"\1", parameter.value) + "`"
    return ", ".join(f"`{f'{flag} {parameter.value}'.strip()}`" for flag in sorted(parameter.flags, key=_is_long))


def _is_long(flag: str) -> bool:
    return flag.startswith("--")


def _range(parameter: Parameter) -> str:
    if not parameter.least:
        return ""
    return f" From {parameter.least} to {parameter.most}." if parameter.most else f" At least {parameter.least}."
