"""What has no place in a file of any kind: conflict markers and secrets."""

import hashlib
import re
from collections.abc import Sequence

from git_debate.core.topic import Severity
from git_debate.seats.checks.findings import Finding, Tree
from git_debate.seats.checks.secrets import secrets_in

# A row of equals signs alone is also how a heading is underlined.
_MARKER = re.compile(r"^(<{7}|>{7})(?: |\r?$)", re.MULTILINE)


class Leftovers:
    name = "leftovers"

    def covers(self, tree: Tree, path: str) -> bool:
        return True

    def findings(self, tree: Tree, paths: Sequence[str]) -> list[Finding]:
        return [finding for path in paths for finding in (*self._markers(tree, path), *self._secrets(tree, path))]

    def fix(self, tree: Tree, findings: Sequence[Finding]) -> None:
        """Neither can be mended by rule: a conflict needs a choice, and a secret is in the history already."""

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

    def _secrets(self, tree: Tree, path: str) -> list[Finding]:
        text, found = tree.text(path), {}
        for kind, match in secrets_in(text):
            line = text.count("\n", 0, match.start()) + 1
            # The digest tells a new key from the old one that it replaced, without repeating either.
            digest = hashlib.sha256(match[0].encode(errors="replace")).hexdigest()[:8]
            title = f"a secret is committed: {kind}, digest {digest}"
            detail = "Revoke it, and take it out of the history."
            found[line, kind] = Finding(self.name, path, line, Severity.CRITICAL, title, detail=detail)
        return list(found.values())
