"""Edits of a checkout, held back until all of them are known to work."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from git_debate.core.errors import out_of_space
from git_debate.seats.apis.replacing import created, replaced
from git_debate.seats.apis.tree import Refused, Text, confined, named, read_text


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
