"""Telling text from binary by a file's bytes and name, never by attributes, which a change can bring along."""

import codecs
import re
from collections import Counter

from git_debate.core.text import decoded

_SOURCE = re.compile(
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


_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (b"", "utf-8"),
)


def restore_encoding(old: bytes, new: bytes) -> bytes:
    """The new text, stored as the old was. If nothing else differs, then the manner was the point of the edit."""
    before, after = decoded(old), decoded(new)
    if not before or after is None:
        return new
    mark, encoding = next(pair for pair in _MARKS if old.startswith(pair[0]))
    try:
        restored = mark + _lines_as_before(before, after).encode(encoding, "surrogateescape")
    except UnicodeEncodeError:
        return new
    return new if restored == old else restored


def _lines_as_before(before: str, after: str) -> str:
    olds, news = before.split("\n"), after.split("\n")
    crlf = Counter(line.endswith("\r") for line in olds[:-1])
    eight_bit = any("\udc80" <= character <= "\udcff" for character in before) if not before.isascii() else False
    known: dict[str, str] = {}
    for line in olds[:-1]:
        known |= dict.fromkeys(_readings(line.removesuffix("\r"), eight_bit), line)
    kept = set(olds[:-1])
    uniform = len({line.endswith("\r") for line in news[:-1]}) == 1 or len(crlf) == 1

    def restore(line: str) -> str:
        body = line.removesuffix("\r")
        if line in kept and not (uniform and len(crlf) == 2):
            return line
        if body in known:
            return known[body]
        ending = ("\r" if crlf[True] > crlf[False] else "") if crlf and uniform else line[len(body) :]
        return _eight_bit(body) + ending if eight_bit else body + ending

    last = olds[-1] if news[-1] in _readings(olds[-1], eight_bit) else news[-1]
    return "\n".join([*map(restore, news[:-1]), last])


def _readings(line: str, eight_bit: bool) -> list[str]:
    """What a tool that knows only UTF-8, or one that converts to it, makes of a line."""
    data = line.encode(errors="surrogateescape") if eight_bit else b""
    return [line, data.decode(errors="replace"), data.decode("cp1252", "replace")] if eight_bit else [line]


def _eight_bit(line: str) -> str:
    try:
        return line.encode("cp1252", "surrogateescape").decode("ascii", "surrogateescape")
    except UnicodeEncodeError:
        return line
