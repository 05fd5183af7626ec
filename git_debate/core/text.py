"""Keeping other people's text as text."""

import re

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")
# Controls that move a cursor, overrides that reorder a line, and bytes that were not UTF-8.
_UNSAFE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]|\r(?!\n)")


def without_colour(text: str) -> str:
    return _ESCAPES.sub("", text)


def _spelled(match: re.Match[str]) -> str:
    code = ord(match[0])
    if 0xDC80 <= code <= 0xDCFF:
        code -= 0xDC00
    return f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}"


def visible(text: str) -> str:
    """The same text with whatever could act on a terminal spelled out."""
    return _UNSAFE.sub(_spelled, text)


def one_line(text: str, limit: int | None = None) -> str:
    line = visible(" ".join(without_colour(text).split()))
    return line if limit is None or len(line) <= limit else line[: limit - 1].rstrip() + "…"


def shown_path(path: str) -> str:
    return re.sub(r"[\t\n\r\u2028\u2029]", _spelled, visible(path))


def place(path: str | None, line: int | None) -> str:
    if path is None:
        return ""
    return shown_path(path) + (f":{line}" if line else "")


def decoded(data: bytes) -> str | None:
    """A file's content as text, or None if it is binary."""
    for mark, encoding in ((b"\xff\xfe\0\0", "utf-32"), (b"\0\0\xfe\xff", "utf-32"), (b"\xff\xfe", "utf-16"),
                           (b"\xfe\xff", "utf-16")):  # fmt: skip
        if data.startswith(mark):
            try:
                return data.decode(encoding)
            except UnicodeDecodeError:
                break
    # Git's own test, without the attributes through which a change could call its source binary.
    if b"\0" not in data[:8000]:
        return data.decode("utf-8-sig", "surrogateescape")
    # Nor can a NUL in a comment hide a source file.
    controls = len(data) - len(data.translate(None, bytes([*range(9), *range(14, 32), 127])))
    if controls * 10 > len(data) or data.count(b"\n") < 2:
        return None
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return None


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
