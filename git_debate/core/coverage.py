"""Whether what a reviewer could read amounts to a review of the change."""

import re
from collections.abc import Collection, Iterable

from git_debate.core.topic import Change, ChangedFile

_NOT_SOURCE = re.compile(
    r"(\.(md|markdown|rst|txt|adoc|json|toml|ya?ml|lock|ini|cfg|csv|svg)"
    r"|(^|/)(licen[cs]e|copying|notice|authors|readme|changelog|codeowners|\.git\w+|\.editorconfig))$",
    re.IGNORECASE,
)


def is_source(path: str) -> bool:
    return not _NOT_SOURCE.search(path)


def nothing_read(change: Change, uncovered: Collection[str]) -> bool:
    return any(not file.skipped for file in change.files) and none_vouches(change.files, uncovered)


def none_vouches(files: Iterable[ChangedFile], uncovered: Collection[str]) -> bool:
    """A parsed package.json does not vouch for the Go files beside it: where there is source, only source counts."""
    offered, unread = [file for file in files if not file.skipped], set(uncovered)
    source = [file for file in offered if is_source(file.path)] or offered
    # Nor does a file that is gone, or one in which no line changed.
    if written := [file for file in source if file.status != "D" and (file.added, file.removed) != (0, 0)]:
        return all(file.path in unread for file in written)
    return not source or any(file.path in unread for file in source)
