"""The secrets that a diff adds, as blockers."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate

from git_debate.core.hunks import numbered
from git_debate.core.topic import Severity
from git_debate.core.values import Claim
from git_debate.secrets.finding import Secret, find

_ADVICE = "The tool found it. Revoke it and take it out of the history, or dismiss this if it is no real secret."


def added_secrets(patches: Iterable[tuple[str, str]]) -> tuple[Claim, ...]:
    """Those in an issuer's own format. One that the change only moves, or whose line it edits, is not added."""
    added: list[tuple[str, int, Secret]] = []
    known: set[str] = set()
    for path, patch in patches:
        if not (secrets := [secret for secret in find(patch) if secret.issued]):
            continue
        lines = list(numbered(patch))
        ends = list(accumulate(len(line) + 1 for line, *_ in lines))
        follows_added = False
        for secret in secrets:
            line, _, number, inside = lines[bisect_right(ends, secret.start)]
            is_new = inside and line[:1] == "+"
            if not is_new:
                known.add(secret.value)
            elif secret.first or not follows_added:
                added.append((path, number, secret))
            follows_added = is_new
    return tuple(
        Claim(Severity.CRITICAL, f"a secret is added: {secret.kind}, digest {secret.digest}", path, line, text=_ADVICE)
        for path, line, secret in added
        if secret.value not in known
    )
