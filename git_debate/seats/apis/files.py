"""The files that a model may touch, and their text as it may see it."""

import codecs
import os
import re
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from git_debate.core.text import count, one_line, shown_path, visible
from git_debate.seats.apis.http import Watch
from git_debate.seats.apis.messages import most_tokens
from git_debate.seats.base import Call
from git_debate.secrets import masked

MAX_FILE_BYTES = 2_000_000

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"), (codecs.BOM_UTF32_BE, "utf-32-be"), (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"), (codecs.BOM_UTF8, "utf-8"), (b"", "utf-8"),
)  # fmt: skip
UNKNOWN_ENCODING = "latin-1"  # one character for each byte, so whatever it really is survives an edit


class Refused(Exception):
    """A request that cannot be met. The message is a sentence for the model."""


class Text(Struct, frozen=True):
    content: str
    encoding: str = "utf-8"
    mark: bytes = b""

    def encoded(self) -> bytes:
        return self.mark + self.content.encode(self.encoding)

    def shown(self, keys: Sequence[str]) -> list[str]:
        """Its lines, numbered as git numbers them. The whole is masked first: a part may not show what is a secret."""
        lines = masked(self.content, [key for key in keys if "\n" not in key]).split("\n")
        return [line.removesuffix("\r") for line in (lines if lines[-1] else lines[:-1])]


def named(name: str) -> str:
    return one_line(name, 200) or "''"


def is_git(name: str) -> bool:
    """Some file systems take any of these spellings for .git."""
    return any(part.rstrip(". ").casefold() in (".git", "git~1") for part in re.split(r"[\\/:]", name))


def confined(name: str, root: Path, follow: bool = True) -> Path:
    """The real path. With `follow` off, a link at its end is taken as itself."""
    root = root.resolve()
    try:
        given = root / name
        if follow or given.name == "..":
            path = Path(os.path.realpath(given))
        else:
            path = Path(os.path.realpath(given.parent), given.name)
        # At a loop of links realpath gives up, and leaves the links after it unresolved.
        settled = os.path.realpath(path.parent) == str(path.parent) and not (follow and os.path.islink(path))
    except ValueError as error:
        raise Refused(f"{named(name)} is not a valid path.") from error
    if not (settled and path.is_relative_to(root)):
        raise Refused(f"{named(name)} is outside the checkout.")
    if is_git(str(path.relative_to(root))):
        raise Refused(f"{named(name)} belongs to git, and is not part of the code.")
    return path


def read_text(path: Path, name: str) -> Text:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise Refused(f"{named(name)} is {'a folder' if path.is_dir() else 'not a regular file'}.")
        if status.st_size > MAX_FILE_BYTES:
            raise Refused(f"{named(name)} is larger than the limit of {MAX_FILE_BYTES:,} bytes.")
        data = path.read_bytes()
    except FileNotFoundError as error:
        raise Refused(f"{named(name)} does not exist.") from error
    except OSError as error:
        raise Refused(f"{named(name)} cannot be read: {error.strerror}.") from error
    text = _decoded(data)
    if "\0" in text.content[:8000]:
        raise Refused(f"{named(name)} is binary.")
    return text


def _decoded(data: bytes) -> Text:
    mark, encoding = next(pair for pair in _MARKS if data.startswith(pair[0]))
    try:
        return Text(data[len(mark) :].decode(encoding), encoding, mark)
    except UnicodeDecodeError:
        return Text(data.decode(UNKNOWN_ENCODING), UNKNOWN_ENCODING)


_AROUND = 40  # lines on each side of an objection, in a file that is too long to show


def excerpts(call: Call, keys: Sequence[str], room: int, watch: Watch) -> str:
    """Files under dispute come first, since the author has to quote them to edit them."""
    claims = [objection.claim for objection in call.ask.sees.objections if objection.stands]
    changed = [file.path for file in call.files if not file.skipped and file.status != "D"]
    names = list(dict.fromkeys([*(claim.path for claim in claims if claim.path), *changed]))
    parts, omitted = [], 0
    for name in names:
        watch.check()
        places = sorted({claim.line for claim in claims if claim.path == name and claim.line})
        versions = _versions(call, name, places, keys) if room > 0 else ()
        if part := next((text for text in versions if most_tokens(text) < room), None):
            parts.append(part)
            room -= most_tokens(part) + 1
        else:
            omitted += name in changed
    if omitted:
        parts.append(f"For {count(omitted, 'changed file')} you have the diff alone.")
    return "\n\n".join(parts)


def _versions(call: Call, name: str, places: list[int], keys: Sequence[str]) -> Iterator[str]:
    """The longest first."""
    try:
        lines = read_text(confined(name, call.checkout), name).shown(keys)
    except Refused:
        return
    title = masked(shown_path(name), keys)
    yield _fenced(title, lines)
    spans: list[tuple[int, int]] = []
    for place in (place for place in places if place <= len(lines)):
        start = max(place - _AROUND, 1)
        if spans and start <= spans[-1][1] + 1:
            start = spans.pop()[0]
        spans.append((start, min(place + _AROUND, len(lines))))
    if spans:
        yield "\n\n".join(_fenced(f"{title}, lines {a} to {b} of {len(lines)}", lines[a - 1 : b]) for a, b in spans)


def _fenced(title: str, lines: list[str]) -> str:
    """The fence outruns every run of backticks in the file, so the file cannot close it and speak as the brief."""
    body = visible("\n".join(lines))
    fence = "`" + max(["``", *re.findall("`+", body)], key=len)
    return f"File {title}:\n{fence}text\n{body}\n{fence}"
