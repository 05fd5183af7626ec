"""The secrets that a diff adds, as blockers."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from msgspec.structs import replace

from git_debate.core.hunks import numbered
from git_debate.core.topic import Severity
from git_debate.core.values import Claim
from git_debate.secrets.finding import Secret

_ADVICE = "The tool found it. Revoke it and take it out of the history, or dismiss this if it is no real secret."
_Line = tuple[Secret, int | None]  # with its number, if the diff adds it


def added_secrets(patches: Iterable[tuple[str, str, Sequence[Secret]]]) -> tuple[Claim, ...]:
    """Of each path, patch and the secrets found in it, those in an issuer's own format.

    One that the change only moves, or whose line it edits, is not added.
    """
    found = [(path, lines) for path, patch, secrets in patches for lines in _secrets(patch, secrets)]
    known = {secret.value for _, lines in found for secret, number in lines if number is None}
    claims = []
    for path, lines in found:
        # Private keys of one kind share their first line, so it takes all the lines to tell them apart.
        if fresh := [(secret, number) for secret, number in lines if secret.value not in known]:
            whole = replace(fresh[0][0], value="".join(secret.value for secret, _ in fresh))
            title = f"a secret is added: {whole.kind}, digest {whole.digest}"
            claims.append(Claim(Severity.CRITICAL, title, path, fresh[0][1], text=_ADVICE))
    return tuple(claims)


def _secrets(patch: str, found: Sequence[Secret]) -> Iterator[list[_Line]]:
    if not (secrets := [secret for secret in found if secret.issued]):
        return
    lines = list(numbered(patch))
    ends = list(accumulate(len(line) + 1 for line, *_ in lines))
    held: list[_Line] = []
    for secret in secrets:
        if secret.first and held:
            yield held
            held = []
        line, _, number, inside = lines[bisect_right(ends, secret.start)]
        held.append((secret, number if inside and line[:1] == "+" else None))
    yield held
