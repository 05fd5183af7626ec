"""What a CI run keeps of its debate for later runs, wherever that is stored."""

import io
import json
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Struct

from git_debate.core import events
from git_debate.core.record import Record
from git_debate.core.values import Dismissal

ORIGIN, EVENTS, BUNDLE = "origin.json", "events.jsonl", "revisions.bundle"


class Origin(Struct, frozen=True):
    pull: int
    debate: Annotated[str, msgspec.Meta(pattern=r"^\w[\w-]*\Z")]  # it names a folder and a ref
    dismissals: tuple[Dismissal, ...] = ()
    recalled_for: tuple[str, str] | None = None  # the base and the head of an equal change


@dataclass(frozen=True)
class Kept:
    record: Record
    bundle: bytes  # its revisions
    origin: Origin

    def is_for(self, base: str, head: str) -> bool:
        change = self.record.topic.change
        return (base, head) in ((change.base, change.head), self.origin.recalled_for)


def pack(folder: Path) -> bytes:
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path in sorted(folder.glob("[!.]*")):
            archive.write(path, path.name)
    return data.getvalue()


def unpack(data: bytes, pull: int, folder: str = "") -> Kept | None:
    """Members are read by name and never written out. A zip that another release wrote may not be readable."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            origin = msgspec.convert(json.loads(archive.read(folder + ORIGIN)), Origin)
            told = [events.decode(line) for line in archive.read(folder + EVENTS).split(b"\n")[:-1]]
            bundle = archive.read(folder + BUNDLE) if folder + BUNDLE in archive.namelist() else b""
    except (zipfile.BadZipFile, KeyError, ValueError):
        return None
    first = next(iter(told), None)
    if origin.pull != pull or not isinstance(first, events.Opened) or first.version > events.VERSION:
        return None
    record = Record(origin.debate, told)
    # On Enterprise Server a re-run adds its files to the earlier attempt's, which may have had revisions.
    return Kept(record, bundle if bundle and record.tally.revisions else b"", origin)


def in_order(found: Sequence[Kept]) -> tuple[list[Kept], tuple[Dismissal, ...]]:
    """From those of successive runs, the debates by their own time, and the dismissals that the last run knew."""
    debates = sorted(found, key=lambda kept: kept.record.events[-1].at)
    return debates, found[-1].origin.dismissals if found else ()
