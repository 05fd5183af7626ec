"""Whether what a reviewer could read amounts to a review of the change."""

import re
from collections.abc import Collection

from git_debate.core.topic import Change

_NOT_SOURCE = re.compile(
    r"(\.(md|markdown|rst|txt|adoc|json|toml|ya?ml|lock|ini|cfg|csv|svg)"
    r"|(^|/)(licen[cs]e|copying|notice|authors|readme|changelog|codeowners|\.git\w+|\.editorconfig))$",
    re.IGNORECASE,
)


def nothing_read(change: Change, uncovered: Collection[str]) -> bool:
    """A parsed package.json does not vouch for the Go files beside it: where there is source, only source counts."""
    paths = [file.path for file in change.files if not file.skipped]
    source = [path for path in paths if not _NOT_SOURCE.search(path)]
    deleted = {file.path for file in change.files if file.status == "D"}  # nor does a file that is gone
    return set([path for path in source if path not in deleted] or source or paths) <= set(uncovered)
