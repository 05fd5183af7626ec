"""What has no place in a file of any kind: conflict markers."""

import re
from collections.abc import Sequence

from git_debate.core.topic import Severity
from git_debate.seats.checks.findings import Finding, Tree

# A row of equals signs alone is also how a heading is underlined. SEARCH and REPLACE mark an edit block.
_MARKER = re.compile(r"^(?!<{7} SEARCH\r?$|>{7} REPLACE\r?$)(<{7}|>{7})(?: |\r?$)", re.MULTILINE)


class Leftovers:
    name = "leftovers"

    def covers(self, tree: Tree, path: str) -> bool:
        return True

    def findings(self, tree: Tree, paths: Sequence[str]) -> list[Finding]:
        return [finding for path in paths for finding in self._markers(tree, path)]

    def fix(self, tree: Tree, findings: Sequence[Finding]) -> None:
        """A conflict needs a choice, which no rule can make."""

    def _markers(self, tree: Tree, path: str) -> list[Finding]:
        text, found, inside = tree.text(path), [], False
        for marker in _MARKER.finditer(text):
            if marker[1][0] == "<" or not inside:
                line = text.count("\n", 0, marker.start()) + 1
                title, source = "unresolved conflict marker", tree.source(path, line)
                # All markers look alike, so one that was resolved elsewhere says nothing of this one.
                found.append(Finding(self.name, path, line, Severity.CRITICAL, title, source, movable=False))
            inside = marker[1][0] == "<"
        return found
