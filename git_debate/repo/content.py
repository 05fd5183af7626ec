"""Telling text from binary by a file's bytes and name, never by attributes, which a change can bring along."""

import re

from git_debate.core import lazy
from git_debate.core.text import decoded

_SOURCE = lazy.pattern(
    r"\.(py[iw]?|[cm]?js|[jt]sx|ts|rb|php|pl|lua|(ba|z)?sh|ps1|bat|go|rs|java|kts?|scala|swift|[ch](pp|xx)?|cc|cs"
    r"|sql|html?|css|vue|json|ya?ml|toml|md)$",
    re.IGNORECASE,
)
_CONTROLS = bytes([*range(1, 9), *range(14, 27), *range(28, 32), 127])


def named_like_source(path: str) -> bool:
    return bool(_SOURCE.search(path))


def as_text(data: bytes, expect_text: bool = False) -> str | None:
    """The content as text, or None if it is binary. Where text is expected, no number of NULs makes it binary."""
    text = decoded(data)
    if text is None:
        text = _unmarked_utf16(data)
    if text is None and expect_text:
        rest = data.replace(b"\0", b"")
        if rest and len(rest.translate(None, _CONTROLS)) > 0.95 * len(rest):
            return data.decode(errors="surrogateescape")
    return text


def _unmarked_utf16(data: bytes) -> str | None:
    """Without a byte order mark, UTF-16 shows as lines of mostly ASCII with a NUL beside each character."""
    for encoding, high_bytes in (("utf-16-le", data[1:8000:2]), ("utf-16-be", data[:8000:2])):
        if high_bytes.count(0) > 0.7 * len(high_bytes):
            try:
                text = data.decode(encoding)
            except UnicodeDecodeError:
                continue
            if "\n" in text and not re.search(r"[\x00-\x08\x0e-\x1a]", text):
                return text
    return None
