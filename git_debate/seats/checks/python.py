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
        for wanted in sorted(findings, key=lambda finding: -finding.line):
            fixes = [(f.line, fix) for f, fix in self._diagnose(tree, [wanted.path]) if f.kind == wanted.kind and fix]
            near = [fix for line, fix in fixes if abs(line - wanted.line) <= len(findings)]
            exact = [fix for line, fix in fixes if line == wanted.line]
            if (fix := next(iter(exact or near), None)) and fix["applicability"] == "safe":
                _apply(tree, wanted.path, fix["edits"])

    def _diagnose(self, tree: Tree, paths: Sequence[str]) -> list[tuple[Finding, Any]]:
        # Isolated, or the change could switch the rules off. The newest target, so that no valid syntax is an error.
        command = [
            *(find_ruff_bin(), "check", "--isolated", "--no-cache", "--no-fix", "--exit-zero"),
            *("--target-version=py314", "--output-format=json", "--output-file=/dev/stdout"),
            f"--select={','.join(_BLOCKING + _MINOR)}",
        ]
        items = []
        for batch in batches(paths):
            done = tree.run([*command, *batch])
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


def _finding(tree: Tree, item: dict[str, Any], paths: Sequence[str]) -> Finding:
    path, line = os.path.relpath(item["filename"], tree.root), item["location"]["row"]
    if "\ufffd" in path:  # JSON cannot carry a name that is not UTF-8
        path = next((name for name in paths if os.fsencode(name).decode(errors="replace") == path), path)
    code, source = item["code"], tree.source(path, line)
    if code in (None, "invalid-syntax"):
        return Finding(Ruff.name, path, line, Severity.CRITICAL, "not valid Python", source, item["message"], True)
    severity = Severity.MINOR if code.startswith(_MINOR) else Severity.MAJOR
    return Finding(Ruff.name, path, line, severity, f"{item['message']} (ruff {code})", source)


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
