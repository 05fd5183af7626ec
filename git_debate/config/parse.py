"""Reading one configuration file. Whatever is wrong with it is named with its line."""

import difflib
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

from msgspec.structs import replace

from git_debate.config import keys
from git_debate.config.settings import PRESETS, Config, Named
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
        self.name = name
        self.folder = folder
        self.text = as_text(name, data, MAX_CONFIG_BYTES)

    def parse(self) -> Config:
        import tomlkit

        try:
            document = tomlkit.parse(self.text).unwrap()
        except tomlkit.exceptions.TOMLKitError as error:
            raise UsageError(f"{self.name} is not valid TOML: {one_line(str(error), 200)}.", "Mend it.") from error
        top = self._checked(document, keys.TOP, ())
        presets = [name for name in PRESETS if top.get(name)]
        if len(presets) > 1:
            self._fail((presets[-1],), f"{' and '.join(presets)} exclude each other.", "Keep one of them.")
        seats = {name: self._seat(name, table) for name, table in top.get("seats", {}).items()}
        readers: dict[str, Any] = {
            "author": self._named_seat,
            "moderator": self._named_seat,
            "judge": self._named_seat,
            "with": self._named_seats,
            "reviewer": self._named_seats,
            "constraint": _listed,
            "expose": self._absolute_paths,
            "ignore": lambda patterns: self._patterns(patterns, ("ignore",)),
            "proofs": Proofs,
            "seats": lambda _: seats,
            "analysers": lambda tables: {name: self._analyser(name, table) for name, table in tables.items()},
            "rules": lambda tables: [self._rule(index, table) for index, table in enumerate(tables)],
            "dismissed": lambda tables: [self._dismissal(index, table) for index, table in enumerate(tables)],
        }
        values = dict(top)
        for key, value in top.items():
            if key in readers:
                values[key] = readers[key](value)
        with_ = values.pop("with", None)
        return Config(with_=with_, **values)

    def _named_seat(self, name: str) -> Named:
        return Named(name, self.folder)

    def _named_seats(self, names: str | list[str]) -> list[Named]:
        return [self._named_seat(name) for name in _listed(names)]

    def _absolute_paths(self, paths: str | list[str]) -> list[str]:
        expanded = [os.path.expanduser(path) for path in _listed(paths)]
        return [os.path.abspath(self.folder / path) for path in expanded]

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
            names = ", ".join(sorted(known)) or "none"
            self._fail((*path, key), f"{seat.kind} has no '{key}' option.", f"It has: {names}.")
        prices = options.keys() & {"input_price", "output_price"}
        if len(prices) == 1:
            self._fail((*path, *prices), "One price is of no use alone.", "Give input_price and output_price.")
        continues = options.pop("continue", None)
        return replace(seat, name=name, continues=continues, **options)

    def _analyser(self, name: str, table: object) -> Analyser:
        path = ("analysers", name)
        values = self._checked(table, keys.ANALYSER, path, required=["command", "files"])
        shown_name = one_line(name, 80)
        owner = f"The analyser '{shown_name}' in {self.name}"
        command = split_command(values["command"], owner, self.folder)
        files = self._patterns(values["files"], (*path, "files"))
        fix = split_command(values["fix"], owner, self.folder) if "fix" in values else ()
        for key, argv in (("command", command), ("fix", fix)):
            if any("{files}" in word and word != "{files}" for word in argv):
                way_out = """Give it a word of its own, as in sh -c 'lint "$@"' - {files}."""
                self._fail((*path, key), "{files} stands inside a word.", way_out)
        severity = Severity(values.get("severity", Severity.MAJOR))
        exit_codes = tuple(values.get("exit_codes", ()))
        return Analyser(shown_name, command, files, fix, severity, exit_codes)

    def _rule(self, index: int, table: object) -> Rule:
        path = ("rules", index)
        values = self._checked(table, keys.RULE, path, required=["text"])
        patterns = self._patterns(values.get("paths", []), (*path, "paths"))
        return Rule("the configuration", values["text"], patterns)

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
        """The table's values, under keys that are spelled with underscores."""
        heading = _heading(path)
        if not isinstance(table, dict):
            self._fail(path, f"{heading.strip('[]')} must be a table.", f"Write it under {heading}.")
        values = {}
        for key, value in table.items():
            name = key.replace("-", "_")
            if name not in known:
                self._fail((*path, key), f"'{one_line(key, 80)}' is not a setting here.", _nearest(key, known, heading))
            is_valid, expected = known[name]
            if not is_valid(value):
                shown = "that" if name in _MAY_BE_SECRET else one_line(masked(repr(value)), 60)
                self._fail((*path, key), f"{key} cannot be {shown}.", f"Give {expected}.")
            values[name] = value
        for key in required:
            if key not in table:
                self._fail(path, f"{heading} lacks '{key}'.", "Add it.")
        return values

    def _fail(self, path: _Path, cause: str, way_out: str) -> NoReturn:
        raise UsageError(f"{self.name}, line {self._line_of(path)}: {cause}", way_out)

    def _line_of(self, path: _Path) -> int:
        """tomlkit keeps no positions, so this follows the path's keys down the text."""
        position = 0
        for key in path:
            if isinstance(key, int):
                headings = list(re.finditer(rf"^[ \t]*\[\[\s*{path[0]}\s*\]\]", self.text, re.MULTILINE))
                if key < len(headings):
                    position = headings[key].start()
                continue
            name = re.escape(key).replace("_", "[-_]")
            pattern = re.compile(rf"^[^#\n]*?(?<![\w-])({name})[\"']?\s*[=.\]]", re.MULTILINE)
            line_start = self.text.rfind("\n", 0, position) + 1
            if match := pattern.search(self.text, line_start):
                position = match.start(1)
        return self.text.count("\n", 0, position) + 1


def _listed(value: str | list[str]) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value)


def _heading(path: _Path) -> str:
    if path and isinstance(path[-1], int):
        return f"[[{path[0]}]]"
    dotted = ".".join(map(str, path))
    return f"[{dotted}]"


def _nearest(key: str, known: Mapping[str, keys.Key], heading: str) -> str:
    name = key.replace("-", "_")
    if name in keys.TOP:
        return f"It belongs at the top of the file, above {heading} and every other heading."
    close = difflib.get_close_matches(name.lower(), known, n=1, cutoff=0.7)
    if close:
        return f"Did you mean '{close[0]}'?"
    return f"The settings here are: {', '.join(sorted(known))}."
