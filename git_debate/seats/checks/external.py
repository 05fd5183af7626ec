"""An analyser of the user's: any program that prints SARIF or `path:line: message`."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import unquote

from pathspec import GitIgnoreSpec

from git_debate.core.errors import CallFailed
from git_debate.core.text import without_colour
from git_debate.core.topic import Analyser, Severity
from git_debate.process import Finished
from git_debate.seats.checks.findings import Finding, Tree, batches

_FILES = "{files}"
_LINE = re.compile(r"(.+?):(\d{1,9})(?::\d+)?(?::\s*|\s+)(\S.*)")
_ASIDE = re.compile(r"(?:note|info|hint|style)\b ?:", re.I)
_TRACEBACK = re.compile(r"^[ +|]*(?:Exception Group )?Traceback \(most recent call last\):", re.MULTILINE)
_PYTHON_WARNING = re.compile(r"[A-Z]\w*Warning: ")
# Unlike the time of day or the address in a line of its log.
_FILE_NAME = re.compile(r"(?!.*://)(?:[^\s:]*/[^:]*\.|[^\s:]*[./])[^\W\d][\w-]*|-|<?stdin>?")
_NO_NAME = re.compile(r"^\d{1,9}:(?!\d\d\b).*", re.MULTILINE)  # as grep prints a match when it is given one file

_Report = tuple[str, int, str, bool]  # path, line, message, and whether it is only a note


class External:
    def __init__(self, analyser: Analyser) -> None:
        self._analyser, self.name = analyser, analyser.name
        self._patterns = GitIgnoreSpec.from_lines(analyser.files)

    def covers(self, tree: Tree, path: str) -> bool:
        return self._patterns.match_file(path)

    def findings(self, tree: Tree, paths: Sequence[str]) -> list[Finding]:
        found = []
        for argv in _commands(self._analyser.command, paths):
            done = tree.run(argv)
            for path, line, message, aside in self._reports(tree, done):
                severity = Severity.MINOR if aside else self._analyser.severity
                title = f"{message.replace(f'{tree.root}/', '')} ({self.name})"
                source = tree.source(path, line)
                found.append(Finding(self.name, path, line, severity, title, source, movable=bool(source)))
        return found

    def _reports(self, tree: Tree, done: Finished) -> list[_Report]:
        """Silence from an analyser that crashed, or that looked at other files, is not a clean result."""
        if _TRACEBACK.search(without_colour(done.stderr)):
            raise CallFailed(f"the analyser '{self.name}' crashed: {done.failure()}")
        reports = self._sarif(tree, done.stdout)
        if reports is None:
            printed = list(_lines(tree, f"{done.stdout}\n{done.stderr}"))
            # os.path.isfile, since a line that only looks like a place can be too long for a name.
            reports = [report for report in printed if os.path.isfile(tree.root / report[0])]
            named = [path for path, _, _, aside in printed if not aside or _is_inside(tree, path)]
            named += ["-"] * bool(_NO_NAME.search(without_colour(done.stdout)))
        else:
            named = [path for path, *_ in reports]
        if named and not any(_is_inside(tree, path) for path in named):
            raise CallFailed(
                f"the analyser '{self.name}' reported findings, but none under the name of a file in the checkout; "
                "make it print each path from the repository's root"
            )
        # Most analysers exit 1 when they find something. One that does so without a finding has crashed.
        if done.code not in (0, *(self._analyser.exit_codes or [1] * bool(reports))):
            raise CallFailed(f"the analyser '{self.name}' failed: {done.failure()}; if that is normal, set exit_codes")
        return reports

    def baseline(self, base: Tree, old: Sequence[str], new: Sequence[str]) -> list[Finding]:
        """A command for the whole project reports old findings too, so new files alone call for a run on the base."""
        ran = any(base.regular(path) and self.covers(base, path) for path in old)
        if ran or _FILES in self._analyser.command or not any(self.covers(base, path) for path in new):
            return []
        # Without any file of its kind there it is still not run: many analysers fail on an empty project.
        paths = self._patterns.match_tree_files(base.root, follow_links=False)
        return self.findings(base, [path for path in paths if not path.startswith(".git/")])

    def fix(self, tree: Tree, findings: Sequence[Finding]) -> None:
        paths = sorted({finding.path for finding in findings if tree.regular(finding.path)})
        for argv in _commands(self._analyser.fix, paths) if self._analyser.fix else ():
            tree.run(argv)  # whether it worked is for the next analysis to say

    def _sarif(self, tree: Tree, output: str) -> list[_Report] | None:
        start = re.search(r"^\ufeff?(\{)", output, re.MULTILINE)
        if not start or '"runs"' not in output:
            return None
        try:
            runs = json.JSONDecoder().raw_decode(output, start.start(1))[0]["runs"]
            if any(call.get("executionSuccessful") is False for run in runs for call in run.get("invocations", [])):
                raise CallFailed(f"the analyser '{self.name}' says that its run did not succeed")
            return [_result(tree, run, result) for run in runs for result in run["results"] if _is_fault(result)]
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise CallFailed(f"the analyser '{self.name}' printed SARIF that cannot be read: {error!r}") from error


def _commands(argv: Sequence[str], paths: Sequence[str]) -> list[list[str]]:
    if _FILES not in argv:
        return [list(argv)] if paths else []
    return [[word for part in argv for word in (batch if part == _FILES else [part])] for batch in batches(paths)]


def _relative(tree: Tree, path: str) -> str:
    return os.path.relpath(os.path.join(tree.root, path), tree.root)


def _is_inside(tree: Tree, path: str) -> bool:
    return path.split("/")[0] != ".." and os.path.exists(tree.root / path)


def _lines(tree: Tree, output: str) -> Iterator[_Report]:
    for line in without_colour(output).split("\n"):
        if not (match := _LINE.match(line.strip()[:2000])):
            continue
        path = _relative(tree, match[1])
        # An analyser that is written in Python warns of its own code in this form too.
        if _is_inside(tree, path) or (_FILE_NAME.fullmatch(match[1]) and not _PYTHON_WARNING.match(match[3])):
            yield path, int(match[2]), match[3], bool(_ASIDE.match(match[3]))


def _is_fault(result: dict[str, Any]) -> bool:
    return result.get("kind", "fail") == "fail" and not result.get("suppressions")


def _result(tree: Tree, run: dict[str, Any], result: dict[str, Any]) -> _Report:
    location = (result.get("locations") or [{}])[0].get("physicalLocation", {})
    artifact = location.get("artifactLocation", {})
    if "uri" not in artifact and "index" in artifact:
        artifact = run["artifacts"][artifact["index"]]["location"]
    path = unquote(re.sub("^file:(//(localhost)?)?", "", artifact.get("uri", ".")))
    rule = result.get("ruleId", "")
    rules = run.get("tool", {}).get("driver", {}).get("rules", [])
    default = next((r.get("defaultConfiguration", {}).get("level") for r in rules if r.get("id") == rule), None)
    message = ": ".join(filter(None, (rule, result["message"].get("text") or result["message"].get("id"))))
    line = int(location.get("region", {}).get("startLine", 1))
    return _relative(tree, path), line, message, result.get("level", default) in ("note", "none")
