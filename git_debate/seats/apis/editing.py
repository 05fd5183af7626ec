"""Replacing a passage of a file for a model that has seen it masked, and with plain line ends."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from difflib import SequenceMatcher
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from git_debate.core.errors import out_of_space
from git_debate.seats.apis.files import UNKNOWN_ENCODING, Refused, Text, confined, named, read_text
from git_debate.secrets import PLACEHOLDER, find, unmasked


class _Splice(Struct, frozen=True):
    """Whole lines, as the model wrote them."""

    start: int
    old: list[str]
    new: list[str]

    @property
    def end(self) -> int:
        return self.start + len(self.old)


def created(content: str, name: str) -> Text:
    return _encodable(Text(_restored(content, [], name)), Text(""), name)


def replaced(text: Text, old: str, new: str, name: str, keys: Sequence[str]) -> Text:
    shown = text.shown(keys)
    splice = _only(_matches(shown, old.replace("\r\n", "\n"), new.replace("\r\n", "\n"), name), name)
    content = _spliced(text.content, splice, name)
    written = "\n".join([*shown[: splice.start], *splice.new, *shown[splice.end :]])
    if _exposes(text.content, content, written):
        raise Refused(f"The edit would leave a secret of {name} where it is no longer masked. Remove it or let it be.")
    return _encodable(replace(text, content=content), text, name)


def _matches(shown: list[str], old: str, new: str, name: str) -> list[_Splice]:
    """The strictest reading that matches at all decides."""
    ended = old.endswith("\n")
    olds = old.removesuffix("\n").split("\n")
    news = (new.removesuffix("\n").split("\n") if new else []) if ended else new.split("\n")
    exact = [_Splice(start, olds, news) for start in _starts(shown, olds)]
    loose = [_Splice(start, olds, news) for start in _starts(_trimmed(shown), _trimmed(olds))]
    return exact or (loose if ended else []) or _within_lines(shown, "\n".join(olds), "\n".join(news), name) or loose


def _trimmed(lines: list[str]) -> list[str]:
    return [line.rstrip() for line in lines]


def _starts(lines: list[str], wanted: list[str]) -> list[int]:
    return [n for n, line in enumerate(lines) if line == wanted[0] and lines[n : n + len(wanted)] == wanted]


def _within_lines(shown: list[str], old: str, new: str, name: str) -> list[_Splice]:
    whole = "\n".join(shown)
    first = whole.find(old) if old else -1
    places = [place for place in (first, whole.find(old, first + 1)) if min(first, place) >= 0]
    if len(places) == 1 and any(_splits_placeholder(whole, edge) for edge in (first, first + len(old))):
        raise Refused(f"The text to replace in {name} holds only a part of a [REDACTED] placeholder.")
    splices = []
    for place in places:
        before, after = whole[:place].rpartition("\n")[2], whole[place + len(old) :].partition("\n")[0]
        olds, news = (f"{before}{middle}{after}".split("\n") for middle in (old, new))
        splices.append(_Splice(whole.count("\n", 0, place), olds, news))
    return splices


def _splits_placeholder(text: str, position: int) -> bool:
    return any(match.start() < position < match.end() for match in PLACEHOLDER.finditer(text))


def _only(splices: list[_Splice], name: str) -> _Splice:
    if not splices:
        raise Refused(f"The text to replace was not found in {name}. Copy it exactly, with its indentation.")
    if len(splices) > 1:
        lines = f"lines {splices[0].start + 1} and {splices[1].start + 1}"
        raise Refused(f"The text to replace occurs more than once in {name} ({lines}). Give more lines around it.")
    return splices[0]


def _spliced(content: str, splice: _Splice, name: str) -> str:
    """Lines that the model left alone are copied from the file, with their own ends and secrets."""
    missing = "" if content.endswith("\n") else "\r\n" if "\r\n" in content else "\n"
    lines = [f"{line}\n" for line in (content + missing).split("\n")[:-1]]
    real = lines[splice.start : splice.end]
    middle = []
    for tag, first, last, start, end in SequenceMatcher(None, splice.old, splice.new).get_opcodes():
        if tag == "equal":
            middle += real[first:last]
        elif start < end:
            passage = _restored("\n".join(splice.new[start:end]), ["".join(real[first:last]), content], name)
            ending = "\r\n" if real[min(first, len(real) - 1)].endswith("\r\n") else "\n"
            middle += [line + ending for line in passage.split("\n")]
    result = "".join([*lines[: splice.start], *middle, *lines[splice.end :]])
    return result.removesuffix("\n").removesuffix("\r") if missing else result


def _restored(passage: str, sources: list[str], name: str) -> str:
    """The nearest source comes first, as two passwords of one file have the same placeholder."""
    for source in sources or [""]:
        if (restored := unmasked(passage, [source])) is not None:
            return restored
    raise Refused(f"The new text for {name} holds a [REDACTED] placeholder that stands for no one secret of that file.")


def _exposes(before: str, after: str, written: str) -> bool:
    """A secret is often known by the name beside it. What the model wrote itself does not count, or it could guess."""
    values = {secret.value for secret in find(before)}
    hidden = "\n".join(secret.value for secret in find(after)) if values else ""
    return any(after.count(value) > hidden.count(value) + written.count(value) for value in values)


def _encodable(text: Text, before: Text, name: str) -> Text:
    if text.encoding == UNKNOWN_ENCODING and not "".join(set(text.content) - set(before.content)).isascii():
        raise Refused(f"{name} is not UTF-8, so new text in it has to be ASCII.")
    try:
        text.encoded()
    except UnicodeEncodeError as error:
        raise Refused(f"The new text for {name} is not valid Unicode.") from error
    return text


class Draft:
    def __init__(self, checkout: Path, keys: Sequence[str]) -> None:
        self._checkout, self._keys = checkout.resolve(), keys
        self._texts: dict[Path, Text] = {}

    def edit(self, name: str, old: str, new: str) -> None:
        """An empty `old` creates the file."""
        path = confined(name, self._checkout)
        if old:
            self._texts[path] = replaced(self._text(path, name), old, new, named(name), self._keys)
        elif (path in self._texts or os.path.lexists(path)) and self._text(path, name).content:
            raise Refused(f"{named(name)} exists already. Give the text to replace.")
        elif not name.isprintable():
            raise Refused(f"{named(name)} is not a valid path.")
        else:
            self._texts[path] = created(new, named(name))

    def save(self) -> None:
        with ExitStack() as undo:
            for path, text in self._texts.items():
                try:
                    _write(path, text.encoded(), undo)
                except OSError as error:
                    if out_of_space(error):
                        raise
                    name = named(str(path.relative_to(self._checkout)))
                    raise Refused(f"{name} cannot be written: {error.strerror}.") from error
            undo.pop_all()

    def _text(self, path: Path, name: str) -> Text:
        return self._texts.get(path) or read_text(path, name)


def delete(name: str, checkout: Path) -> None:
    try:
        confined(name, checkout, follow=False).unlink()
    except OSError as error:
        raise Refused(f"{named(name)} cannot be deleted: {error.strerror}.") from error


def _write(path: Path, data: bytes, undo: ExitStack) -> None:
    """In place, which keeps the mode."""
    for folder in reversed(path.parents):
        if not folder.is_dir():
            folder.mkdir()
            undo.callback(folder.rmdir)
    before = path.read_bytes() if path.exists() else None
    with path.open("wb") as file:
        undo.callback(lambda: path.unlink() if before is None else path.write_bytes(before))
        file.write(data)
