"""Reading one configuration file. Whatever is wrong with it is named with its line."""

import difflib
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

from msgspec.structs import replace

from git_debate.config import keys
from git_debate.config.settings import Config, Named
from git_debate.core.errors import UsageError
from git_debate.core.limits import MAX_CONFIG_BYTES
from git_debate.core.text import decoded, one_line
from git_debate.core.topic import Analyser, Proofs, Rule, SeatSpec, Severity
from git_debate.core.values import Dismissal
from git_debate.seats.choose import KINDS, options_of, parse_seat, split_command
from git_debate.secrets import masked

_Path = tuple[str | int, ...]  # keys, and places in an array of tables
_MAY_BE_SECRET = ("api_key_env", "base_url")


def as_text(name: str, data: bytes, limit: int) -> str:
    if len(data) > limit:
        raise UsageError(f"{name} is larger than the limit of {limit:,} bytes.", "Shorten it.")
    text = decoded(data)
    if text is None or re.search("[\udc80-\udcff]", text):
        raise UsageError(f"{name} is not UTF-8 text.", "Save it as UTF-8.")
    return re.sub(r"\r\n?", "\n", text)


def read_file(path: Path, name: str, folder: Path) -> "File | None":
    try:
        with path.open("rb") as file:
            return File(name, file.read(MAX_CONFIG_BYTES + 1), folder)
    except (FileNotFoundError, NotADirectoryError):
        return None


class File:
    def __init__(self, name: str, data: bytes, folder: Path) -> None:
        self.name, self.folder, self.text = name, folder, as_text(name, data, MAX_CONFIG_BYTES)

    def parse(self) -> Config:
        import tomlkit

        try:
            top = self._checked(tomlkit.parse(self.text).unwrap(), keys.TOP, ())
        except tomlkit.exceptions.TOMLKitError as error:
            raise UsageError(f"{self.name} is not valid TOML: {one_line(str(error), 200)}.", "Mend it.") from error
        if top.get("quick") and top.get("classic"):
            self._fail(("classic",), "quick and classic exclude each other.", "Keep one of them.")
        seats = {name: self._seat(name, table) for name, table in top.get("seats", {}).items()}
        readers: dict[str, Any] = {
            **dict.fromkeys(("author", "moderator", "judge"), lambda name: Named(name, self.folder)),
            "with": lambda names: [Named(name, self.folder) for name in _listed(names)],
            "reviewer": lambda names: [Named(name, self.folder) for name in _listed(names)],
            "constraint": _listed,
            "expose": lambda paths: [os.path.abspath(self.folder / os.path.expanduser(p)) for p in _listed(paths)],
            "ignore": lambda patterns: self._patterns(patterns, ("ignore",)),
            "proofs": Proofs,
            "seats": lambda _: seats,
            "analysers": lambda tables: {name: self._analyser(name, table) for name, table in tables.items()},
            "rules": lambda tables: [self._rule(index, table) for index, table in enumerate(tables)],
            "dismissed": lambda tables: [self._dismissal(index, table) for index, table in enumerate(tables)],
        }
        values = {key: readers[key](value) if key in readers else value for key, value in top.items()}
        return Config(with_=values.pop("with", None), **values)

    def _seat(self, name: str, table: object) -> SeatSpec:
        path = ("seats", name)
        if name.partition(":")[0] in KINDS:
            self._fail(path, f"'{name}' is the name of a built-in seat.", "Choose another.")
        options = self._checked(table, keys.SEAT, path, required=["use"])
        try:
            seat = parse_seat(options.pop("use"), self.folder, {})
        except UsageError as error:
            self._fail((*path, "use"), error.cause, error.way_out)
        known = {"continue" if option == "continues" else option for option in options_of(seat.kind)}
        for key in options.keys() - known:
            self._fail(
                (*path, key), f"{seat.kind} has no '{key}' option.", f"It has: {', '.join(sorted(known)) or 'none'}."
            )
        if len(prices := options.keys() & {"input_price", "output_price"}) == 1:
            self._fail((*path, *prices), "One price is of no use alone.", "Give input_price and output_price.")
        continues = options.pop("continue", None)
        return replace(seat, name=name, continues=continues, **options)

    def _analyser(self, name: str, table: object) -> Analyser:
        values = self._checked(table, keys.ANALYSER, ("analysers", name), required=["command", "files"])
        owner = f"The analyser '{one_line(name, 80)}' in {self.name}"
        analyser = Analyser(
            one_line(name, 80),
            split_command(values["command"], owner, self.folder),
            self._patterns(values["files"], ("analysers", name, "files")),
            split_command(values["fix"], owner, self.folder) if "fix" in values else (),
            Severity(values.get("severity", Severity.MAJOR)),
            tuple(values.get("exit_codes", ())),
        )
        for key, argv in (("command", analyser.command), ("fix", analyser.fix)):
            if any("{files}" in word and word != "{files}" for word in argv):
                way_out = """Give it a word of its own, as in sh -c 'lint "$@"' - {files}."""
                self._fail(("analysers", name, key), "{files} stands inside a word.", way_out)
        return analyser

    def _rule(self, index: int, table: object) -> Rule:
        values = self._checked(table, keys.RULE, ("rules", index), required=["text"])
        return Rule(
            "the configuration", values["text"], self._patterns(values.get("paths", []), ("rules", index, "paths"))
        )

    def _dismissal(self, index: int, table: object) -> Dismissal:
        return Dismissal(**self._checked(table, keys.DISMISSED, ("dismissed", index), required=["path", "title"]))

    def _patterns(self, value: str | list[str], path: _Path) -> tuple[str, ...]:
        from pathspec import GitIgnoreSpec

        try:
            GitIgnoreSpec.from_lines(_listed(value))
        except (ValueError, re.error) as error:
            self._fail(path, f"{one_line(str(error), 100)}.", "Write patterns as in .gitignore, such as src/**/*.py.")
        return _listed(value)

    def _checked(
        self, table: object, known: Mapping[str, keys.Key], path: _Path, required: Sequence[str] = ()
    ) -> dict[str, Any]:
        heading = f"[[{path[0]}]]" if path and isinstance(path[-1], int) else f"[{'.'.join(map(str, path))}]"
        if not isinstance(table, dict):
            self._fail(path, f"{heading.strip('[]')} must be a table.", f"Write it under {heading}.")
        for key, value in table.items():
            if not (rule := known.get(key.replace("-", "_"))):
                self._fail((*path, key), f"'{one_line(key, 80)}' is not a setting here.", _nearest(key, known, heading))
            if not rule[0](value):
                shown = "that" if key.replace("-", "_") in _MAY_BE_SECRET else one_line(masked(repr(value)), 60)
                self._fail((*path, key), f"{key} cannot be {shown}.", f"Give {rule[1]}.")
        if missing := [key for key in required if key not in table]:
            self._fail(path, f"{heading} lacks '{missing[0]}'.", "Add it.")
        return {key.replace("-", "_"): value for key, value in table.items()}

    def _fail(self, path: _Path, cause: str, way_out: str) -> NoReturn:
        # tomlkit keeps no positions, so follow the path's keys down the text.
        position = 0
        for key in path:
            if isinstance(key, int):
                headings = list(re.finditer(rf"^[ \t]*\[\[\s*{path[0]}\s*\]\]", self.text, re.MULTILINE))
                position = headings[key].start() if key < len(headings) else position
                continue
            name = re.escape(key).replace("_", "[-_]")
            pattern = re.compile(rf"^[^#\n]*?(?<![\w-])({name})[\"']?\s*[=.\]]", re.MULTILINE)
            if match := pattern.search(self.text, self.text.rfind("\n", 0, position) + 1):
                position = match.start(1)
        raise UsageError(f"{self.name}, line {self.text.count(chr(10), 0, position) + 1}: {cause}", way_out)


def _listed(value: str | list[str]) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value)


def _nearest(key: str, known: Mapping[str, keys.Key], heading: str) -> str:
    if key.replace("-", "_") in keys.TOP:
        return f"It belongs at the top of the file, above {heading} and every other heading."
    close = difflib.get_close_matches(key.lower().replace("-", "_"), known, 1, 0.7)
    return f"Did you mean '{close[0]}'?" if close else f"The settings here are: {', '.join(sorted(known))}."
