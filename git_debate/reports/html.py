"""A debate as one HTML page that loads nothing and runs nothing, with a review's objections at their lines."""

import base64
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from git_debate.core.diffs import numbered
from git_debate.core.notes import Document
from git_debate.core.record import Record
from git_debate.core.text import count, shown_path, visible
from git_debate.core.topic import ChangedFile
from git_debate.core.values import Objection
from git_debate.reports import spending, wording
from git_debate.reports.objections import came_with_a_fix, head_lines, prose
from git_debate.reports.overview import overview
from git_debate.reports.plain import ReadyFix
from git_debate.reports.public import public_diff
from git_debate.reports.rounds import rounds
from git_debate.reports.templates import shipped

MAX_ROWS = 10_000
_MAX_CHARACTERS = 1_000
_CONTEXT_LINES = 12  # These are kept on each side of an objection, even when the room is used up.
_ROW_KINDS = {"+": "add", "-": "del"}
_SHOWN_HEADERS = ("@@", "old mode", "new mode", "new file", "deleted file", "Binary files")

_ByLine = Mapping[int | None, Sequence[Objection]]


@dataclass(frozen=True)
class Patches:
    """Diffs by path, with their secrets masked."""

    change: Mapping[str, str] = field(default_factory=dict)
    revised: Sequence[tuple[ChangedFile, str]] = ()  # from the head to the last accepted revision
    missing: bool = False  # the commits are gone

    def public(self, record: Record) -> "Patches":
        """With the fix as it may be posted. The change itself is on the pull request already."""
        return replace(self, revised=[(file, public_diff(record, text)) for file, text in self.revised])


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


def page(record: Record, patches: Patches, ready_fix: ReadyFix | None = None) -> str:
    # Few commands make a page, and all would wait for these.
    from jinja2 import Environment, FileSystemLoader, StrictUndefined
    from markupsafe import Markup

    from git_debate.reports.outline import outline
    from git_debate.reports.rendered import Renderer
    from git_debate.reports.results import sections

    folder = shipped("templates") / "page"
    environment = Environment(
        loader=FileSystemLoader(folder),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    renderer = Renderer()
    environment.filters.update(
        path=shown_path,
        counted=count,
        rendered=lambda text: Markup(renderer.text(text)),
        spans=lambda text: Markup(renderer.line(text)),
    )
    style = (folder / "page.css").read_text(encoding="utf-8")
    style_digest = hashlib.sha256(style.encode()).digest()

    changed_paths = {file.path for file in record.files}
    of_fixes = [objection for objection in record.objections if came_with_a_fix(objection)]
    of_the_change = [objection for objection in record.objections if not came_with_a_fix(objection)]
    placed = _place_objections(of_the_change, head_lines(record, patches.change))
    revised_files = [file for file, _ in patches.revised]
    revised_patches = {file.path: text for file, text in patches.revised}
    summary = overview(record, ready_fix)
    name = "review" if record.topic.is_review else "result"
    html = environment.get_template(f"{name}.html.j2").render(
        record=record,
        topic=record.topic,
        outcome=record.outcome,
        summary=summary,
        points={point.id: point for point in summary.points},
        sections=sections(record),
        plans=record.notes(Document)[-1:] if record.topic.format == "plan" else [],
        outline=[] if record.topic.is_review else outline(record.topic),
        listings=_listings(record.files, patches.change, placed),
        revised=_listings(revised_files, revised_patches, {}),
        outside=[objection for objection in of_the_change if objection.claim.path not in changed_paths],
        of_fixes=of_fixes,
        missing=patches.missing,
        rounds=rounds(record),
        spent=spending.spent(record),
        prose=prose,
        say=wording,
        style=style,
        style_hash=base64.b64encode(style_digest).decode(),
    )
    # In ASCII, the page is the same whatever the encoding of the pipe that it is written to.
    return visible(html).encode("ascii", "xmlcharrefreplace").decode()


def _place_objections(objections: Sequence[Objection], lines: Mapping[str, int | None]) -> Mapping[str, _ByLine]:
    """By path, then by line."""
    placed: dict[str, dict[int | None, list[Objection]]] = {}
    for objection in objections:
        by_line = placed.setdefault(objection.claim.path or "", {})
        line = lines[objection.id]
        by_line.setdefault(line, []).append(objection)
    return placed


def _listings(files: Sequence[ChangedFile], patches: Mapping[str, str], placed: Mapping[str, _ByLine]) -> list[Listing]:
    """Files under dispute have the first claim on the room."""
    room = MAX_ROWS
    listings = {}
    disputed_first = sorted(files, key=lambda file: file.path not in placed)
    for file in disputed_first:
        patch = patches.get(file.path, "")
        by_line = placed.get(file.path, {})
        rows = list(_rows(patch, by_line, room))
        room -= len(rows)
        listings[file.path] = Listing(file, rows, elsewhere=_without_a_row(by_line, rows))
    return [listings[file.path] for file in files]


def _without_a_row(by_line: _ByLine, rows: Sequence[Row]) -> list[Objection]:
    shown = {objection.id for row in rows for objection in row.objections}
    others = []
    for objections in by_line.values():
        others += [objection for objection in objections if objection.id not in shown]
    return others


def _rows(patch: str, by_line: _ByLine, room: int) -> Iterator[Row]:
    near_objection: set[int] = set()
    for number in by_line:
        if number:
            near_objection.update(range(number - _CONTEXT_LINES, number + _CONTEXT_LINES + 1))

    left_out = 0
    for line, old, new, in_hunk in numbered(patch):
        if not in_hunk and not line.startswith(_SHOWN_HEADERS):
            continue
        # A run of removed lines has one number in the new file, and can be of any length.
        always_shown = new in near_objection and not line.startswith("-")
        if room <= 0 and not always_shown:
            if in_hunk:
                left_out += 1
            continue
        if left_out:
            yield _gap(left_out)
            left_out = 0
        room -= 1
        if in_hunk and not line.startswith("\\"):
            yield _code_row(line, old, new, by_line)
        else:
            yield Row("hunk", _cut(line))
    if left_out:
        yield _gap(left_out)


def _code_row(line: str, old: int, new: int, by_line: _ByLine) -> Row:
    kind = _ROW_KINDS.get(line[:1], "same")
    text = _cut(line[1:].removesuffix("\r"))
    if kind == "del":
        return Row(kind, text, old=old)
    objections = by_line.get(new, ())
    if kind == "add":
        return Row(kind, text, new=new, objections=objections)
    return Row(kind, text, old=old, new=new, objections=objections)


def _cut(text: str) -> str:
    more = len(text) - _MAX_CHARACTERS
    if more <= 0:
        return text
    return f"{text[:_MAX_CHARACTERS]} … and {more:,} more characters"


def _gap(lines: int) -> Row:
    return Row("gap", f"Lines left out of this page, for its size: {lines:,}")
