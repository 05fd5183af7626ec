"""A debate as one HTML page that loads nothing and runs nothing."""

import base64
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from git_debate.core.diffs import numbered
from git_debate.core.record import Record
from git_debate.core.text import count, place, shown_path, visible
from git_debate.core.topic import ChangedFile
from git_debate.core.values import Objection
from git_debate.reports import wording
from git_debate.reports.next_step import next_step
from git_debate.reports.objections import head_lines, prose
from git_debate.reports.rounds import rounds
from git_debate.reports.templates import shipped

_TONES = {0: "good", 1: "bad"}


@dataclass(frozen=True)
class Patches:
    """Diffs by path, with their secrets masked."""

    change: Mapping[str, str] = field(default_factory=dict)
    revised: Sequence[tuple[ChangedFile, str]] = ()  # from the head to the last accepted revision
    missing: bool = False  # the commits are gone


def page(record: Record, patches: Patches) -> str:
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    folder = shipped("templates") / "page"
    environment = Environment(
        loader=FileSystemLoader(folder), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters.update(path=shown_path, counted=count, place=lambda claim: place(claim.path, claim.line))
    style, changed = (folder / "page.css").read_text(encoding="utf-8"), {file.path for file in record.files}
    revised = {file.path: text for file, text in patches.revised}
    html = environment.get_template("page.html.j2").render(
        record=record,
        topic=record.topic,
        outcome=record.outcome,
        tone=_TONES.get(record.outcome.exit_code, "open"),
        listings=listings(record.files, patches.change, _placed(record, patches.change)),
        revised=listings([file for file, _ in patches.revised], revised, {}),
        outside=[objection for objection in record.objections if objection.claim.path not in changed],
        missing=patches.missing,
        rounds=rounds(record),
        step=next_step(record),
        prose=prose,
        say=wording,
        proofs=wording,
        style=style,
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
    )
    # In ASCII, the page is the same whatever the encoding of the pipe that it is written to.
    return visible(html).encode("ascii", "xmlcharrefreplace").decode()


def _placed(record: Record, patches: Mapping[str, str]) -> dict[str, dict[int | None, list[Objection]]]:
    lines = head_lines(record, patches)
    placed: dict[str, dict[int | None, list[Objection]]] = {}
    for objection in record.objections:
        placed.setdefault(objection.claim.path or "", {}).setdefault(lines[objection.id], []).append(objection)
    return placed


MAX_ROWS = 10_000
_MAX_CHARACTERS = 1_000
_AROUND = 12  # the lines kept on each side of an objection, once the room is used up
_KINDS = {"+": "add", "-": "del"}
_TELLING = ("old mode", "new mode", "new file", "deleted file", "Binary files")

Placed = Mapping[int | None, Sequence[Objection]]  # by line


@dataclass(frozen=True)
class Row:
    kind: str  # add, del, same, hunk or gap
    text: str
    old: int | None = None
    new: int | None = None
    objections: Sequence[Objection] = ()


@dataclass(frozen=True)
class Listing:
    file: ChangedFile
    rows: list[Row]
    elsewhere: list[Objection] = field(default_factory=list)  # about this file, at no line that the diff shows


def listings(files: Sequence[ChangedFile], patches: Mapping[str, str], placed: Mapping[str, Placed]) -> list[Listing]:
    """Files under dispute have the first claim on the room."""
    room, found = MAX_ROWS, {}
    for file in sorted(files, key=lambda file: file.path not in placed):
        here = placed.get(file.path, {})
        rows = list(_rows(patches.get(file.path, ""), here, room))
        room -= len(rows)
        shown = {objection.id for row in rows for objection in row.objections}
        found[file.path] = Listing(file, rows, [o for some in here.values() for o in some if o.id not in shown])
    return [found[file.path] for file in files]


def _rows(patch: str, placed: Placed, room: int) -> Iterator[Row]:
    near = {line + step for line in placed if line for step in range(-_AROUND, _AROUND + 1)}
    left_out = 0
    for line, old, new, inside in numbered(patch):
        if not inside and not line.startswith(("@@", *_TELLING)):
            continue
        # A run of removed lines has one number in the new file, and can be of any length.
        if room <= 0 and (new not in near or line[:1] == "-"):
            left_out += inside
            continue
        if left_out:
            yield _gap(left_out)
        left_out, room = 0, room - 1
        yield _row(line, old, new, placed) if inside and line[:1] != "\\" else Row("hunk", _cut(line))
    if left_out:
        yield _gap(left_out)


def _row(line: str, old: int, new: int, placed: Placed) -> Row:
    kind, text = _KINDS.get(line[:1], "same"), _cut(line[1:].removesuffix("\r"))
    if kind == "del":
        return Row(kind, text, old)
    return Row(kind, text, old if kind == "same" else None, new, placed.get(new, ()))


def _cut(text: str) -> str:
    more = len(text) - _MAX_CHARACTERS
    return text if more <= 0 else f"{text[:_MAX_CHARACTERS]} … and {more:,} more characters"


def _gap(lines: int) -> Row:
    return Row("gap", f"Lines left out of this page, for its size: {lines:,}")
