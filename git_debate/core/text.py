"""Other people's text: reading it from bytes, and showing it so that it cannot act on a terminal."""

import codecs
import re
from contextlib import suppress

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))")
# These are controls that move a cursor, overrides that reorder a line, and bytes that were not UTF-8.
_UNSAFE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]|\r(?!\n)")

# Git calls a file binary if it has a NUL among this many bytes at its start.
_GIT_PROBE_BYTES = 8000
_WIDE_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be"]
_UNICODE_ENCODINGS = ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
# charset-normalizer's own limit of 0.2 suits prose. It takes code that is dense with punctuation for noise.
_MAX_NOISE = 2.0


def decoded(data: bytes) -> str | None:
    """A file's content as text, without its byte order mark, or None if it is binary.

    No code page is guessed, because a wrong one would change the file when it is written back. Bytes that are not
    UTF-8 become lone surrogates, which encode to the same bytes again.
    """
    has_nul = b"\0" in data[:_GIT_PROBE_BYTES]
    if has_nul or data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = _wide_text(data)
        if text is not None:
            return text
    if has_nul and not _is_text_with_nuls(data):
        return None
    return data.decode("utf-8-sig", "surrogateescape")


def mark_and_encoding(data: bytes, text: str) -> tuple[str, str] | None:
    """What turns the text into exactly these bytes. A file is never written in an encoding that was only guessed."""
    for encoding in _UNICODE_ENCODINGS:
        for mark in ("", "\ufeff"):
            with suppress(UnicodeEncodeError):
                if (mark + text).encode(encoding, "surrogateescape") == data:
                    return mark, encoding
    return None


def _wide_text(data: bytes) -> str | None:
    """The text, if the data is UTF-16 or UTF-32."""
    from charset_normalizer import from_bytes

    for match in from_bytes(data, cp_isolation=_WIDE_ENCODINGS, threshold=_MAX_NOISE):
        text = str(match).removeprefix("\ufeff")
        if match.bom or _is_mostly_ascii_lines(text):
            return text
    return None


def _is_mostly_ascii_lines(text: str) -> bool:
    """Whether to believe a guess that no mark supports.

    Any two ASCII bytes are also one character of UTF-16. So the library can read source that holds a NUL as Chinese,
    which would hide it from the review.
    """
    ascii_length = len(text.encode("ascii", "ignore"))
    return "\n" in text and "\0" not in text and ascii_length > 0.7 * len(text)


def _is_text_with_nuls(data: bytes) -> bool:
    """A NUL in a comment does not make a source file binary. An archive that is mostly padding is binary."""
    from charset_normalizer import is_binary

    rest = data.replace(b"\0", b"")
    if rest.count(b"\n") < 2 or len(rest) < len(data) / 2:
        return False
    return not is_binary(rest, cp_isolation=["utf_8"], threshold=_MAX_NOISE)


def without_colour(text: str) -> str:
    return _ESCAPES.sub("", text)


def visible(text: str) -> str:
    """The same text with whatever could act on a terminal spelled out."""
    return _UNSAFE.sub(_spelled_out, text)


def one_line(text: str, limit: int | None = None) -> str:
    words = without_colour(text).split()
    line = visible(" ".join(words))
    if limit is None or len(line) <= limit:
        return line
    return line[: limit - 1].rstrip() + "…"


def headline(text: str, limit: int) -> str:
    """The first line of a text. Of a long one, as many sentences as fit, or else as many words."""
    line = one_line(text.strip().partition("\n")[0].lstrip("# "))
    if len(line) <= limit:
        return line
    if sentences := re.match(r".{8,}(?<!\.\w)[.!?](?= [A-Z])", line[: limit + 2]):
        return sentences[0]
    return (line[:limit].rpartition(" ")[0] or line[: limit - 1]) + "…"


def excerpt(text: str, most: int) -> str:
    """In about that many bytes: its start, and more of its end, which is where a failure is."""
    data = text.encode(errors="replace")
    if len(data) <= most:
        return text
    start = data[: most // 4].decode(errors="ignore")
    end = data[len(data) - most * 3 // 4 :].decode(errors="ignore")
    return f"{start}\n[{len(data) - most:,} bytes are left out here]\n{end}"


def shown_path(path: str) -> str:
    return re.sub(r"[\t\n\r\u2028\u2029]", _spelled_out, visible(path))


def place(path: str | None, line: int | None) -> str:
    if path is None:
        return ""
    if not line:
        return shown_path(path)
    return f"{shown_path(path)}:{line}"


def count(number: int, noun: str) -> str:
    ending = "" if number == 1 else "s"
    return f"{number:,} {noun}{ending}"


def _spelled_out(match: re.Match[str]) -> str:
    code = ord(match[0])
    if 0xDC80 <= code <= 0xDCFF:
        # This surrogate stands for a byte that was not UTF-8.
        code -= 0xDC00
    if code < 0x100:
        return f"\\x{code:02x}"
    return f"\\u{code:04x}"
