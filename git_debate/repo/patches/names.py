"""File names in a patch's headers: quoting, prefixes, time stamps, and names that lead out of the repository."""

import codecs
import posixpath
import re

from git_debate.core.errors import UsageError
from git_debate.core.text import one_line

_QUOTED = r'"(?:[^"\\]|\\[0-3][0-7]{2}|\\[abtnvfr"\\])*"'
_ESCAPES = {"\t": "\\t", "\n": "\\n", "\r": "\\r", '"': '\\"', "\\": "\\\\"}
# This finds the stamp after a name where the tab between them has become spaces.
_STAMP = re.compile(
    r"(?<! ) +(?=\d{4}-\d\d-\d\d \d\d:\d\d|\w{3} \w{3} [ \d]\d \d\d:\d\d"
    r"|\((?:revision \d+|working copy|nonexistent)\)$)"
)
_ABSENT = re.compile(r"\((?:nonexistent|revision 0)\)|1970-01-01 |1969-12-31 |\w{3} (?:Jan +0?1 .*1970|Dec 31 .*1969)")
_MAX_PATH_LENGTH = 4096
_MAX_SPLITS = 50


def quoted(name: str) -> str:
    escaped = re.sub(r'[\x00-\x1f\x7f"\\]', _escape, name)
    return name if escaped == name else f'"{escaped}"'


def _escape(match: re.Match[str]) -> str:
    character = match[0]
    return _ESCAPES.get(character, f"\\{ord(character):03o}")


def unquoted(name: str) -> str:
    if not re.fullmatch(_QUOTED, name):
        return name
    escaped = name[1:-1].encode(errors="surrogateescape")
    # The codec gives one character for each byte, and Latin-1 turns those into the bytes again.
    data = codecs.decode(escaped, "unicode_escape").encode("latin-1")
    return data.decode(errors="surrogateescape")


def from_label(label: str) -> tuple[str | None, bool]:
    """The name on a ---/+++ line, and whether its stamp is one that tools give to a file that does not exist."""
    if "\t" in label:
        name, _, stamp = label.partition("\t")
    else:
        name, *rest = _STAMP.split(label.rstrip(" "), maxsplit=1)
        stamp = rest[0] if rest else ""
    absent = bool(_ABSENT.search(stamp))
    if name == "/dev/null":
        return None, absent
    return unquoted(name), absent


def from_pair(both: str, between: str = " ") -> tuple[str, str]:
    """Two names on one line, or two empty ones.

    Either may hold the separator, so the split that makes them most alike wins.
    """
    if len(both) > 2 * _MAX_PATH_LENGTH:
        return "", ""
    splits = [match.span() for match in re.finditer(between, both)]
    nearest_the_middle = sorted(splits, key=lambda span: abs(sum(span) - len(both)))
    pairs = []
    for start, end in nearest_the_middle[:_MAX_SPLITS]:
        pairs.append((unquoted(both[:start]), unquoted(both[end:])))
    return max(pairs, key=_likeness, default=("", ""))


def _likeness(pair: tuple[str, str]) -> tuple[int, bool]:
    old, new = pair
    return len(_shared_end(old, new)), new.startswith("b/")


def one_path(old: str, new: str) -> str:
    """The file that two names stand for. What differs between them is prefix, whatever it looks like."""
    if shared := _shared_end(old, new):
        return shared
    if old.startswith("a/") and new.startswith("b/"):
        old = old.removeprefix("a/")
        new = new.removeprefix("b/")
    # People compare x with x.new, or x.orig with x. The file is x either way.
    return old if new.startswith((f"{old}.", f"{old}~")) else new


def checked(path: str) -> str:
    parts = path.lower().split("/")
    if path.startswith("/") or ".." in parts or ".git" in parts:
        raise UsageError(
            f"The patch names '{one_line(path, 200)}', which is outside the repository's files.",
            "Make it again with paths from the top of the repository.",
        )
    if "\0" in path or len(path) > _MAX_PATH_LENGTH or posixpath.normpath(path) == ".":
        raise UsageError(f"The patch names '{one_line(path, 80)}', which no file can be called.", "Make it again.")
    return posixpath.normpath(path)


def _shared_end(one: str, other: str) -> str:
    reversed_parts = [name.split("/")[::-1] for name in (one, other)]
    shared = posixpath.commonprefix(reversed_parts)
    return "/".join(reversed(shared))
