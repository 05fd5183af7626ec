"""A debate as one HTML page that loads nothing and runs nothing."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from git_debate.core.record import Record
from git_debate.core.text import count, place, shown_path, visible
from git_debate.core.topic import ChangedFile
from git_debate.core.values import Objection
from git_debate.reports import proofs, wording
from git_debate.reports.listings import listings
from git_debate.reports.next_step import next_step
from git_debate.reports.objections import head_lines, prose
from git_debate.reports.rendering import shipped
from git_debate.reports.rounds import rounds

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
        proofs=proofs,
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
