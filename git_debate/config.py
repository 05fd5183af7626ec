"""Configuration files: reading them, and deciding how far the repository's own is believed."""

import difflib
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import platformdirs
from msgspec.structs import replace

from git_debate import trust
from git_debate.core.errors import UsageError
from git_debate.core.limits import MOST_CONFIG_BYTES, MOST_ROUNDS, MOST_SECONDS
from git_debate.core.text import decoded, one_line
from git_debate.core.topic import Analyser, SeatSpec, Severity
from git_debate.repo.git import Repository
from git_debate.seats.choose import KINDS, parse_seat, split_command

PROJECT_FILE = ".debate.toml"

_Rule = tuple[Callable[[Any], bool], str]
_TEXT: _Rule = (lambda value: isinstance(value, str) and bool(value.strip()), "a string that is not empty")
_TEXTS: _Rule = (
    lambda value: all(map(_TEXT[0], value if isinstance(value, list) else [value])),
    "a string or a list of strings",
)
_FLAG: _Rule = (lambda value: isinstance(value, bool), "true or false")
_TABLE: _Rule = (lambda value: isinstance(value, dict), "a table")
_TOP: dict[str, _Rule] = {
    "author": _TEXT,
    "reviewer": _TEXTS,
    "rounds": (lambda value: type(value) is int and 1 <= value <= MOST_ROUNDS, f"a number from 1 to {MOST_ROUNDS}"),
    "timeout": (lambda value: type(value) in (int, float) and 0 < value <= MOST_SECONDS, "seconds, up to a day"),
    "constraint": _TEXTS,
    "ignore": _TEXTS,
    "quick": _FLAG,
    "classic": _FLAG,
    "no_revise": _FLAG,
    "no_format_retry": _FLAG,
    "seats": _TABLE,
    "analysers": _TABLE,
}
_TOKENS: _Rule = (lambda value: type(value) is int and 1 <= value <= 10**8, "a number of tokens")
_PRICE: _Rule = (lambda value: type(value) in (int, float) and 0 <= value < 10**6, "US dollars for a million tokens")
_SEAT = {
    "use": _TEXT,
    "model": _TEXT,
    "effort": (lambda value: isinstance(value, str) and bool(re.fullmatch(r"[a-z]+", value)), 'a word such as "high"'),
    "fast": _FLAG,
    "search": _FLAG,
    "continue": _FLAG,
    "base_url": (
        lambda value: isinstance(value, str) and bool(re.fullmatch(r"https?://[^\s/@?#]+(/[^\s?#]*)?", value)),
        "a URL that starts with http:// or https:// and holds no password or query",
    ),
    "api_key_env": (
        lambda value: isinstance(value, str) and bool(re.fullmatch(r"[A-Z_][A-Z0-9_]{0,60}", value)),
        "the name of an environment variable in capitals, not the key itself",
    ),
    "context": _TOKENS,
    "max_output": _TOKENS,
    "tools": _FLAG,
    "input_price": _PRICE,
    "output_price": _PRICE,
}
_ANALYSER = {
    "command": _TEXT,
    "files": _TEXTS,
    "fix": _TEXT,
    "exit_codes": (
        lambda value: isinstance(value, list) and all(type(code) is int and 0 <= code < 256 for code in value),
        "a list of exit codes, such as [0, 1]",
    ),
    "severity": (lambda value: value in list(Severity), '"critical", "major" or "minor"'),
}


class Named(NamedTuple):
    """A seat's name, and the folder that a relative program in it starts from."""

    name: str
    folder: Path


@dataclass(frozen=True)
class Config:
    """None is a setting that no file gives."""

    author: Named | None = None
    reviewer: Sequence[Named] | None = None
    rounds: int | None = None
    timeout: float | None = None
    constraint: Sequence[str] | None = None
    ignore: Sequence[str] | None = None
    quick: bool | None = None
    classic: bool | None = None
    no_revise: bool | None = None
    no_format_retry: bool | None = None
    seats: Mapping[str, SeatSpec] = field(default_factory=dict)
    analysers: Mapping[str, Analyser] = field(default_factory=dict)

    def over(self, lower: "Config") -> "Config":
        merged = vars(lower) | {name: value for name, value in vars(self).items() if value is not None}
        if self.quick or self.classic:  # they are one choice
            merged |= {"quick": self.quick, "classic": self.classic}
        merged |= {"seats": {**lower.seats, **self.seats}, "analysers": {**lower.analysers, **self.analysers}}
        return Config(**merged)

    @property
    def commands(self) -> list[tuple[str, ...]]:
        """All in it that would run a program."""
        named = [seat for seat in (self.author, *(self.reviewer or ())) if seat and seat.name.startswith("cmd:")]
        seats = [*(parse_seat(*seat, {}) for seat in named), *self.seats.values()]
        analysers = [argv for analyser in self.analysers.values() for argv in (analyser.command, analyser.fix)]
        return [argv for argv in (*(seat.argv for seat in seats), *analysers) if argv]


@dataclass(frozen=True)
class Loaded:
    config: Config
    notices: list[str]
    sealed: tuple[str, ...]


class _File:
    def __init__(self, name: str, data: bytes, folder: Path) -> None:
        if len(data) > MOST_CONFIG_BYTES:
            raise UsageError(f"{name} is larger than the limit of {MOST_CONFIG_BYTES:,} bytes.", "Shorten it.")
        text = decoded(data)
        if text is None or re.search("[\udc80-\udcff]", text):
            raise UsageError(f"{name} is not UTF-8 text.", "Save it as UTF-8.")
        self.name, self.folder, self.text = name, folder, re.sub(r"\r\n?", "\n", text)

    @property
    def seal(self) -> str:
        return trust.seal(PROJECT_FILE, self.text.encode())

    def parse(self) -> Config:
        import tomlkit

        try:
            top = self._checked(tomlkit.parse(self.text).unwrap(), _TOP, ())
        except tomlkit.exceptions.TOMLKitError as error:
            raise UsageError(f"{self.name} is not valid TOML: {one_line(str(error), 200)}.", "Mend it.") from error
        if top.get("quick") and top.get("classic"):
            self._fail(("classic",), "quick and classic exclude each other.", "Keep one of them.")
        for name in ("reviewer", "constraint"):
            if isinstance(top.get(name), str):
                top[name] = [top[name]]
        if "ignore" in top:
            top["ignore"] = self._patterns(top["ignore"], ("ignore",))
        if "author" in top:
            top["author"] = Named(top["author"], self.folder)
        if "reviewer" in top:
            top["reviewer"] = [Named(name, self.folder) for name in top["reviewer"]]
        top["seats"] = {name: self._seat(name, table) for name, table in top.get("seats", {}).items()}
        top["analysers"] = {name: self._analyser(name, table) for name, table in top.get("analysers", {}).items()}
        return Config(**top)

    def _seat(self, name: str, table: object) -> SeatSpec:
        if name.partition(":")[0] in KINDS:
            self._fail(("seats", name), f"'{name}' is the name of a built-in seat.", "Choose another.")
        options = self._checked(table, _SEAT, ("seats", name), required=["use"])
        use, options["continues"] = options.pop("use"), options.pop("continue", False)
        try:
            return replace(parse_seat(use, self.folder, {}), name=name, **options)
        except UsageError as error:
            self._fail(("seats", name, "use"), error.cause, error.way_out)

    def _analyser(self, name: str, table: object) -> Analyser:
        values = self._checked(table, _ANALYSER, ("analysers", name), required=["command", "files"])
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

    def _patterns(self, value: str | list[str], path: tuple[str, ...]) -> tuple[str, ...]:
        from pathspec import GitIgnoreSpec

        patterns = (value,) if isinstance(value, str) else tuple(value)
        try:
            GitIgnoreSpec.from_lines(patterns)
        except (ValueError, re.error) as error:
            self._fail(path, f"{one_line(str(error), 100)}.", "Write patterns as in .gitignore, such as src/**/*.py.")
        return patterns

    def _checked(
        self, table: object, rules: Mapping[str, _Rule], path: tuple[str, ...], required: Sequence[str] = ()
    ) -> dict[str, Any]:
        if not isinstance(table, dict):
            self._fail(path, f"{'.'.join(path)} must be a table.", f"Write it as [{'.'.join(path)}].")
        for key, value in table.items():
            if not (rule := rules.get(key.replace("-", "_"))):
                close = difflib.get_close_matches(key.lower(), rules, 1)
                way_out = f"Did you mean '{close[0]}'?" if close else f"The keys here are {', '.join(rules)}."
                self._fail((*path, key), f"'{one_line(key, 80)}' is not a setting.", way_out)
            if not rule[0](value):
                self._fail((*path, key), f"{key} cannot be {one_line(repr(value), 60)}.", f"Give {rule[1]}.")
        if missing := [key for key in required if key not in table]:
            self._fail(path, f"[{'.'.join(path)}] lacks '{missing[0]}'.", "Add it.")
        return {key.replace("-", "_"): value for key, value in table.items()}

    def _fail(self, path: tuple[str, ...], cause: str, way_out: str) -> NoReturn:
        # tomlkit keeps no positions, so follow the path's keys down the text.
        position = 0
        for key in path:
            pattern = re.compile(rf"^[^#\n]*?(?<![\w-])({re.escape(key)})[\"']?\s*[=.\]]", re.MULTILINE)
            if match := pattern.search(self.text, self.text.rfind("\n", 0, position) + 1):
                position = match.start(1)
        raise UsageError(f"{self.name}, line {self.text.count(chr(10), 0, position) + 1}: {cause}", way_out)


def _read(path: Path, name: str, folder: Path) -> _File | None:
    try:
        with path.open("rb") as file:
            return _File(name, file.read(MOST_CONFIG_BYTES + 1), folder)
    except (FileNotFoundError, NotADirectoryError):
        return None


def _project_file(repo: Repository) -> _File | None:
    if (repo.top / PROJECT_FILE).is_symlink():
        # A change could then alter the settings without touching a file of that name.
        raise UsageError(f"{PROJECT_FILE} is a symbolic link.", "Replace it with the file itself.")
    return _read(repo.top / PROJECT_FILE, PROJECT_FILE, repo.top)


def trust_project(repo: Repository) -> Config:
    """Believe the work tree's file, and the files that its commands name, exactly as they now read."""
    if not (file := _project_file(repo)):
        raise UsageError(f"This repository has no {PROJECT_FILE}.", "There is nothing to trust until you write one.")
    config = file.parse()
    trust.grant(repo, [file.seal], trust.named_files(repo, config.commands))
    return config


def load(repo: Repository, base: str, head: str) -> Loaded:
    """The settings that apply to this change."""
    user_path = platformdirs.user_config_path("git-debate") / "config.toml"
    user = _read(user_path, str(user_path), user_path.parent)
    here = file = _project_file(repo)
    notices, trusted = [], trust.seals(repo)
    altered = repo.git.run("diff-tree", "--name-only", base, head, "--", f":(top,icase){PROJECT_FILE}")
    if altered and not (here and here.seal in trusted):
        (data,) = repo.files(PROJECT_FILE, base)
        file = None if data is None else _File(f"The base's {PROJECT_FILE}", data, repo.top)
        notices.append(f"This change alters {PROJECT_FILE}, so the base's version applies until `git debate trust`.")
    project = file.parse() if file else Config()
    if file and project.commands and file.seal not in trusted:
        where = "" if here else f" in a checkout of {base[:12]}"
        raise UsageError(
            f"{file.name} would run `{one_line(shlex.join(project.commands[0]), 80)}`, and is not trusted as it reads.",
            f"Read {PROJECT_FILE}, then run `git debate trust`{where}.",
        )
    return Loaded(project.over(user.parse() if user else Config()), notices, trust.named_files(repo, project.commands))
