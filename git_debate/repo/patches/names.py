"""File names in a patch's headers: quoting, prefixes, time stamps, and names that lead out of the repository."""

import codecs
import posixpath
import re

from git_debate.core.errors import UsageError
from git_debate.core.text import one_line

_QUOTED = r'"(?:[^"\\]|\\[0-3][0-7]{2}|\\[abtnvfr"\\])*"'
_ESCAPES = {"\t": "\\t", "\n": "\\n", "\r": "\\r", '"': '\\"', "\\": "\\\\"}
# What follows the name where the tab before it has become spaces.
_STAMP = re.compile(
    r"(?<! ) +(?=\d{4}-\d\d-\d\d \d\d:\d\d|\w{3} \w{3} [ \d]\d \d\d:\d\d"
    r"|\((?:revision \d+|working copy|nonexistent)\)$)"
)
_ABSENT = re.compile(r"\((?:nonexistent|revision 0)\)|1970-01-01 |1969-12-31 |\w{3} (?:Jan +0?1 .*1970|Dec 31 .*1969)")
_LONGEST = 4096


def quoted(name: str) -> str:
    escaped = re.sub(r'[\x00-\x1f\x7f"\\]', lambda match: _ESCAPES.get(match[0], f"\\{ord(match[0]):03o}"), name)
    return name if escaped == name else f'"{escaped}"'


def unquoted(name: str) -> str:
    if not re.fullmatch(_QUOTED, name):
        return name
    data = codecs.decode(name[1:-1].encode(errors="surrogateescape"), "unicode_escape").encode("latin-1")
    return data.decode(errors="surrogateescape")


def from_label(label: str) -> tuple[str | None, bool]:
    """The name on a ---/+++ line, and whether its stamp is one that tools give to a file that does not exist."""
    name, stamp = (*(label.split("\t", 1) if "\t" in label else _STAMP.split(label.rstrip(" "), 1)), "")[:2]
    return None if name == "/dev/null" else unquoted(name), bool(_ABSENT.search(stamp))


def from_pair(both: str, between: str = " ") -> tuple[str, str] | None:
    """Two names on one line. Either may hold the separator, so the split that makes them most alike wins."""
    cuts = [match.span() for match in re.finditer(between, both)] if len(both) <= 2 * _LONGEST else []
    middle = sorted(cuts, key=lambda cut: abs(sum(cut) - len(both)))[:50]
    pairs = [(unquoted(both[:start]), unquoted(both[end:])) for start, end in middle]
    return max(pairs, key=lambda pair: (len(_shared_end(*pair)), pair[1].startswith("b/")), default=None)


def one_path(old: str, new: str) -> str:
    """The file that two names stand for. What differs between them is prefix, whatever it looks like."""
    if shared := _shared_end(old, new):
        return shared
    if old.startswith("a/") and new.startswith("b/"):
        old, new = old[2:], new[2:]
    return old if new.startswith((f"{old}.", f"{old}~")) else new  # x.orig and x, or x and x.new


def checked(path: str) -> str:
    parts = path.lower().split("/")
    if path.startswith("/") or ".." in parts or ".git" in parts:
        raise UsageError(
            f"The patch names '{one_line(path, 200)}', which is outside the repository's files.",
            "Make it again with paths from the top of the repository.",
        )
    if "\0" in path or len(path) > _LONGEST or posixpath.normpath(path) == ".":
        raise UsageError(f"The patch names '{one_line(path, 80)}', which no file can be called.", "Make it again.")
    return posixpath.normpath(path)


def _shared_end(one: str, other: str) -> str:
    shared = posixpath.commonprefix([one.split("/")[::-1], other.split("/")[::-1]])
    return "/".join(reversed(shared))
