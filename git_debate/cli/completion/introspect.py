"""The verbs and their parameters as plain values, for completion and for the reference."""

import inspect
from dataclasses import dataclass
from typing import Any

from typer.core import TyperGroup, TyperOption


@dataclass(frozen=True)
class Parameter:
    flags: tuple[str, ...]  # none for an argument
    value: str  # what stands for the value in a synopsis; empty for a switch
    help: str
    required: bool = False
    repeats: bool = False
    least: float | None = None
    most: float | None = None

    @property
    def choices(self) -> list[str]:
        return self.value.split("|") if "|" in self.value else []


@dataclass(frozen=True)
class Verb:
    """A command or a group of commands. Its fields are untyped, since typer keeps those types private."""

    command: Any
    context: Any

    @property
    def is_group(self) -> bool:
        return isinstance(self.command, TyperGroup)

    @property
    def help(self) -> str:
        return inspect.cleandoc(self.command.help or "")

    @property
    def summary(self) -> str:
        one_line = " ".join(self.help.split())
        first_sentence = one_line.partition(". ")[0]
        return first_sentence.removesuffix(".")

    @property
    def options(self) -> list[Parameter]:
        return [parameter for parameter in self._parameters() if parameter.flags]

    @property
    def arguments(self) -> list[Parameter]:
        return [parameter for parameter in self._parameters() if not parameter.flags]

    def _parameters(self) -> list[Parameter]:
        return [_parameter(given) for given in self.command.params if not given.hidden]

    def option(self, flag: str) -> Parameter | None:
        for option in self.options:
            if flag in option.flags:
                return option
        return None

    def verb(self, name: str) -> "Verb | None":
        if not self.is_group:
            return None
        command = self.command.get_command(self.context, name)
        if not command or command.hidden:
            return None
        return Verb(command, self.context)

    def verbs(self) -> dict[str, "Verb"]:
        if not self.is_group:
            return {}
        verbs = {}
        for name in self.command.list_commands(self.context):
            if verb := self.verb(name):
                verbs[name] = verb
        return verbs


def _parameter(given: Any) -> Parameter:  # noqa: ANN401 (typer keeps that type private)
    is_option = isinstance(given, TyperOption)
    if is_option and given.is_flag:
        value = ""
    else:
        choices = [getattr(choice, "value", choice) for choice in given.type_descriptor.choices or ()]
        value = given.metavar or "|".join(choices) or given.name.upper()
    return Parameter(
        flags=tuple(given.opts) if is_option else (),
        value=value,
        help=given.help or "",
        required=given.required,
        repeats=given.multiple,
        least=given.min,
        most=given.max,
    )
