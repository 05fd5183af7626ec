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
    """Typer keeps the types of its commands and contexts private."""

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
        return " ".join(self.help.split()).partition(". ")[0].removesuffix(".")

    @property
    def options(self) -> list[Parameter]:
        return [parameter for parameter in self._parameters() if parameter.flags]

    @property
    def arguments(self) -> list[Parameter]:
        return [parameter for parameter in self._parameters() if not parameter.flags]

    def _parameters(self) -> list[Parameter]:
        return [_parameter(given) for given in self.command.params if not given.hidden]

    def option(self, flag: str) -> Parameter | None:
        return next((option for option in self.options if flag in option.flags), None)

    def verb(self, name: str) -> "Verb | None":
        found = self.command.get_command(self.context, name) if self.is_group else None
        return Verb(found, self.context) if found and not found.hidden else None

    def verbs(self) -> dict[str, "Verb"]:
        names = self.command.list_commands(self.context) if self.is_group else []
        return {name: verb for name in names if (verb := self.verb(name))}


def _parameter(given: Any) -> Parameter:  # noqa: ANN401 (typer keeps that type private)
    is_option = isinstance(given, TyperOption)
    choices = "|".join(getattr(choice, "value", choice) for choice in given.type_descriptor.choices or ())
    return Parameter(
        flags=tuple(given.opts) if is_option else (),
        value="" if is_option and given.is_flag else given.metavar or choices or given.name.upper(),
        help=given.help or "",
        required=given.required,
        repeats=given.multiple,
        least=given.min,
        most=given.max,
    )
