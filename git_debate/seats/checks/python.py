"""Python, through ruff's bug rules."""

import json
import os
import re
from collections.abc import Sequence
from typing import Any

from ruff import find_ruff_bin  # type: ignore[import-untyped]

from git_debate.core.errors import CallFailed
from git_debate.core.topic import Severity
from git_debate.seats.checks.findings import Finding, Tree, batches
from git_debate.seats.checks.project import builtins, target_version

# Code that cannot do what it says.
_BLOCKING = (
    "F404", "F407", "F50", "F521", "F524", "F525", "F6", "F70", "F821", "F822", "F823", "F901", "PLE",
    "B002", "B003", "B006", "B012", "B016", "B022", "B025", "B029", "B030", "B031", "B032", "B035",
)  # fmt: skip
# Often a slip, sometimes meant.
_MINOR = (
    "F401", "F402", "F522", "F523", "F541", "F811", "F841", "W605", "B004", "B005", "B015", "B018", "B020", "B023",
    "B033", "B014", "PLE0604", "PLE0605", "PLE1205", "PLE1206", "PLE25",
)  # fmt: skip
# Valid syntax, but not yet or no longer in the version that the project supports. The file is read all the same.
_OF_A_VERSION = re.compile(r"\bPython 3\.\d+")
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n|$)")


class Ruff:
    name = "ruff"

    def covers(self, tree: Tree, path: str) -> bool:
        if path.endswith((".py", ".pyi", ".pyw")):
            return _is_utf8(tree, path)
        if "." in os.path.basename(path):
            return False
        return bool(re.match(r"#!.*\bpython", tree.text(path)[:200])) and _is_utf8(tree, path)

    def findings(self, tree: Tree, paths: Sequence[str]) -> list[Finding]:
        return [finding for finding, _ in self._diagnose(tree, paths)]

    def fix(self, tree: Tree, findings: Sequence[Finding]) -> None:
        """One at a time from the bottom up, since `--fix` would also mend what the change did not introduce."""
        for wanted in sorted((finding for finding in findings if finding.fixable), key=lambda finding: -finding.line):
            fixes = [(f.line, fix) for f, fix in self._diagnose(tree, [wanted.path]) if f.kind == wanted.kind and fix]
            near = [fix for line, fix in fixes if abs(line - wanted.line) <= len(findings)]
            exact = [fix for line, fix in fixes if line == wanted.line]
            if (fix := next(iter(exact or near), None)) and fix["applicability"] == "safe":
                _apply(tree, wanted.path, fix["edits"])

    def _diagnose(self, tree: Tree, paths: Sequence[str]) -> list[tuple[Finding, Any]]:
        items = []
        for command in _commands(tree, paths):
            done = tree.run(command)
            if done.code != 0 or "Failed to lint" in done.stderr:
                raise CallFailed(done.failure())
            items += json.loads(done.stdout)
        found, unparsed = [], set()
        for item in items:
            finding = _finding(tree, item, paths)
            if finding.path not in unparsed:
                found.append((finding, item["fix"]))
            if finding.unparsed:
                unparsed.add(finding.path)  # what follows the first syntax error is mostly its echo
        return found


def _commands(tree: Tree, paths: Sequence[str]) -> list[list[str]]:
    # Isolated, and with the base's builtins, or the change could switch the rules off or define its own typo.
    command = [
        *(find_ruff_bin(), "check", "--isolated", "--no-cache", "--no-fix", "--exit-zero"),
        *("--output-format=json", "--output-file=/dev/stdout", f"--select={','.join(_BLOCKING + _MINOR)}"),
    ]
    options = {
        folder: (
            f"--target-version={target_version(tree, folder)}",
            f"--config=builtins={json.dumps(builtins(tree.base or tree, folder), ensure_ascii=False)}",
        )
        for folder in set(map(os.path.dirname, paths))
    }
    groups: dict[tuple[str, str], list[str]] = {}
    for path in paths:
        groups.setdefault(options[os.path.dirname(path)], []).append(path)
    return [[*command, *flags, *batch] for flags, group in groups.items() for batch in batches(group)]


def _finding(tree: Tree, item: dict[str, Any], paths: Sequence[str]) -> Finding:
    path, line = os.path.relpath(item["filename"], tree.root), item["location"]["row"]
    if "\ufffd" in path:  # JSON cannot carry a name that is not UTF-8
        path = next((name for name in paths if os.fsencode(name).decode(errors="replace") == path), path)
    code, source = item["code"], tree.source(path, line)
    if code in (None, "invalid-syntax"):
        if _OF_A_VERSION.search(item["message"]):
            return Finding(Ruff.name, path, line, Severity.MAJOR, item["message"], source)
        return Finding(Ruff.name, path, line, Severity.CRITICAL, "not valid Python", source, item["message"], True)
    severity = Severity.MINOR if code.startswith(_MINOR) else Severity.MAJOR
    fixable = bool(item["fix"]) and item["fix"]["applicability"] == "safe"
    return Finding(Ruff.name, path, line, severity, f"{item['message']} (ruff {code})", source, fixable=fixable)


def _is_utf8(tree: Tree, path: str) -> bool:
    """Ruff reads nothing else."""
    try:
        (tree.root / path).read_bytes().decode()
    except UnicodeDecodeError:
        return False
    return True


def _apply(tree: Tree, path: str, edits: list[dict[str, Any]]) -> None:
    whole = (tree.root / path).read_bytes().decode()
    text = whole.removeprefix("\ufeff")  # ruff's columns do not count the mark
    starts = [line.start() for line in _LINE.finditer(text)]

    def offset(location: dict[str, int]) -> int:
        return starts[min(location["row"], len(starts)) - 1] + location["column"] - 1

    mark = whole[: len(whole) - len(text)]
    for edit in sorted(edits, key=lambda edit: -offset(edit["location"])):
        text = text[: offset(edit["location"])] + edit["content"] + text[offset(edit["end_location"]) :]
    (tree.root / path).write_bytes((mark + text).encode())
