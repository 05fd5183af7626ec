"""JSON, TOML and YAML that does not parse."""

import json
import re
import tomllib
from collections.abc import Sequence
from typing import NoReturn

import yaml

from git_debate.core.topic import Severity
from git_debate.seats.checks.findings import Finding, Tree

_LANGUAGES = {"json": "JSON", "toml": "TOML", "yaml": "YAML", "yml": "YAML"}
# Files whose readers allow comments and trailing commas.
_JSONC = re.compile(r"(^|/)(\.vscode/[^/]*|[tj]sconfig[^/]*|\.?devcontainer|\.eslintrc|\.babelrc|deno|turbo)\.json$")
_STRING = r'("(?:[^"\\\n]|\\.)*")'
_TEMPLATE = re.compile(r"(?<!\$)\{\{|\{%|<%")


class Data:
    name = "syntax"

    def covers(self, tree: Tree, path: str) -> bool:
        language = _language(path)
        # A Helm chart or a Jinja file is no YAML until it has been rendered.
        return bool(language) and not (_TEMPLATE.search(tree.text(path)) and _error(path, tree.text(path)))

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


def _no_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")


def _without_comments(text: str) -> str:
    text = re.sub(rf"{_STRING}|//[^\n]*|/\*[\s\S]*?\*/", lambda m: m[1] or "\n" * m[0].count("\n"), text)
    return re.sub(rf"{_STRING}|,(?=\s*[}}\]])", lambda m: m[1] or "", text)


def _error(path: str, text: str) -> tuple[int, str] | None:
    try:
        if _language(path) == "JSON":
            json.loads(
                _without_comments(text) if _JSONC.search(path) else text, parse_constant=_no_constant, parse_int=str
            )
        elif _language(path) == "TOML":
            tomllib.loads(text)
        else:
            # Composed, not loaded: tags such as !Ref are for the file's own reader to know.
            list(yaml.compose_all(text, Loader=yaml.SafeLoader))
    except json.JSONDecodeError as error:
        return error.lineno, error.msg
    except yaml.MarkedYAMLError as error:
        return error.problem_mark.line + 1 if error.problem_mark else 1, str(error.problem)
    except (ValueError, yaml.YAMLError, RecursionError) as error:
        line = re.search(r"\(at line (\d+)", str(error))
        return int(line[1]) if line else 1, str(error)
    return None
