"""JSON, TOML and YAML that does not parse."""

import json
import re
import tomllib
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

import yaml

from git_debate.core.topic import Severity
from git_debate.seats.checks.findings import Finding, Tree

_LANGUAGES = {"json": "JSON", "toml": "TOML", "yaml": "YAML", "yml": "YAML"}
# Files whose readers allow comments and trailing commas.
_JSONC = re.compile(
    r"(^|/)(\.(vscode|zed|devcontainer)/.*|(api-extractor|tslint|typedoc|tsdoc)([.-][^/]*)?|[tj]sconfig[^/]*"
    r"|\.?devcontainer|\.(eslintrc|babelrc|oxlintrc|swcrc|jshintrc)|deno|turbo|rush|language-configuration)\.json$"
)
_STRING = r'("(?:[^"\\\n]|\\.)*")'
_TEMPLATE = re.compile(r"(?<!\$)\{\{|\{%|<%")
_QUOTED = re.compile(rf"(?<!\w)(?:{_STRING}|'[^'\n]*')")
# Tabs that YAML allows and both parsers refuse: on a blank line, before a comment, and after an entry's dash.
_SPACING = re.compile(r"^[ \t]+(?=#|\r?$)|^ *-[ \t]+", re.MULTILINE)
# Each refuses some valid YAML that the other reads.
_YAML_PARSERS = (yaml.CSafeLoader, yaml.SafeLoader) if yaml.__with_libyaml__ else (yaml.SafeLoader,)


class Data:
    name = "syntax"

    def covers(self, tree: Tree, path: str) -> bool:
        language = _language(path)
        # A Helm chart or a Jinja file is no YAML until it has been rendered.
        return bool(language) and not (_is_template(tree.text(path)) and _error(path, tree.text(path)))

    def findings(self, tree: Tree, paths: Sequence[str]) -> list[Finding]:
        found = []
        for path in paths:
            if error := _error(path, tree.text(path)):
                (line, why), title = error, f"not valid {_language(path)}"
                found.append(Finding(self.name, path, line, Severity.MAJOR, title, tree.source(path, line), why, True))
        return found

    def fix(self, tree: Tree, findings: Sequence[Finding]) -> None:
        """What the file should have said is not for a parser to guess."""


def _language(path: str) -> str | None:
    return _LANGUAGES.get(path.rpartition(".")[2].lower()) if "." in path else None


def _is_template(text: str) -> bool:
    """A whole "{{ x }}" in a string is data to the parser. In "{{ include "x" }}" the quotes are the template's."""

    def outside(string: re.Match[str]) -> str:
        opened, closed = re.findall(r"\{\{|\{%|<%", string[0]), re.findall(r"\}\}|%[}>]", string[0])
        return "" if len(opened) == len(closed) else string[0]

    return bool(_TEMPLATE.search(text) and _TEMPLATE.search(_QUOTED.sub(outside, text)))


def _no_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")


def _without_comments(text: str) -> str:
    text = re.sub(rf"{_STRING}|//[^\n]*|/\*[\s\S]*?\*/", lambda m: m[1] or "\n" * m[0].count("\n"), text)
    return re.sub(rf"{_STRING}|,(?=\s*[}}\]])", lambda m: m[1] or "", text)


def _parse_yaml(text: str) -> None:
    """Parsed, not loaded: tags such as !Ref are for the file's own reader to know, and an anchor may be set twice."""
    errors = []
    for variant in dict.fromkeys([_SPACING.sub(lambda match: match[0].replace("\t", " "), text), text]):
        for parser in _YAML_PARSERS:
            try:
                return _check_aliases(yaml.parse(variant, Loader=parser))
            except (yaml.YAMLError, ValueError) as error:
                errors.append(error)
    raise errors[0]


def _check_aliases(events: Iterable[yaml.Event]) -> None:
    anchors: set[str | None] = set()
    for event in events:
        if isinstance(event, yaml.DocumentStartEvent):
            anchors.clear()
        elif isinstance(event, yaml.AliasEvent) and event.anchor not in anchors:
            mark: Any = event.start_mark  # each parser has its own class
            raise yaml.MarkedYAMLError(problem=f"found undefined alias {event.anchor!r}", problem_mark=mark)
        elif isinstance(event, yaml.NodeEvent):
            anchors.add(event.anchor)


def _error(path: str, text: str) -> tuple[int, str] | None:
    try:
        if _language(path) == "JSON":
            json.loads(
                _without_comments(text) if _JSONC.search(path) else text, parse_constant=_no_constant, parse_int=str
            )
        elif _language(path) == "TOML":
            tomllib.loads(text)
        else:
            _parse_yaml(text)
    except json.JSONDecodeError as error:
        return error.lineno, error.msg
    except yaml.MarkedYAMLError as error:
        return error.problem_mark.line + 1 if error.problem_mark else 1, str(error.problem)
    except (ValueError, yaml.YAMLError, RecursionError) as error:
        line = re.search(r"\(at line (\d+)", str(error))
        return int(line[1]) if line else 1, str(error)
    return None
