"""Undoing what terminals, shells, editors and messages do to a diff on its way here."""

import re

from git_debate.core.errors import UsageError
from git_debate.core.limits import MOST_DIFF_BYTES
from git_debate.repo.content import as_text

MOST_BYTES = MOST_DIFF_BYTES
MOST_LINES = 2_000_000

_COLOUR = re.compile(r"\x1b\[[0-9;:]*[mK]")
_STARTS = r"(?:diff --git |@@ -\d|From [0-9a-f]{40,64} |commit [0-9a-f]{40}|# HG changeset patch)"
_AT_THE_EDGE = re.compile(rf"^{_STARTS}", re.MULTILINE)
_AT_A_MARGIN = re.compile(rf"^([> \t]++){_STARTS}", re.MULTILINE)
_PADDED = re.compile(r"^\+\+\+ .* \n@@ -.* \n", re.MULTILINE)
_FIRST_HEADER = re.compile(r"^[> \t]*+(?:diff |\+\+\+ |@@ -\d).*", re.MULTILINE)


def too_large(limit: str) -> UsageError:
    return UsageError(f"The patch is larger than the limit of {limit}.", "Split it, and review the parts.")


def clean(data: bytes) -> str:
    if len(data) > MOST_BYTES:
        raise too_large(f"{MOST_BYTES // 10**6} MB")
    if (text := as_text(data)) is None:
        text = data.decode("utf-8-sig", "surrogateescape")  # `git diff --text` keeps a file's NULs
    if "\n" not in text:
        text = text.replace("\r", "\n")
    if text.count("\n") > MOST_LINES:
        raise too_large(f"{MOST_LINES:,} lines")
    text = text.replace("\n\ufeff", "\n")  # files that were joined
    # Colour and CRs are taken out only if the headers have them. Otherwise they are the files' own.
    if "\x1b" in text and not _AT_THE_EDGE.search(text):
        text = _COLOUR.sub("", text)
    if header := _FIRST_HEADER.search(text):
        for _ in range(min(len(header[0]) - len(header[0].rstrip("\r")), 2)):
            text = text.replace("\r\n", "\n").removesuffix("\r")
    if _PADDED.search(text):  # copied from a terminal that fills each line with spaces
        text = "\n".join(line.rstrip(" ") for line in text.split("\n"))
    return _without_margin(text)


def _without_margin(text: str) -> str:
    """A diff that is quoted or indented as a whole. Beside one that is not, a margin belongs to a hunk or a message."""
    if _AT_THE_EDGE.search(text) or not (found := _AT_A_MARGIN.search(text)):
        return text
    margin = found[1]
    bare = margin.rstrip()
    return "\n".join(
        line[len(margin) :] if line.startswith(margin) else "" if line.rstrip() == bare else line
        for line in text.split("\n")
    )
