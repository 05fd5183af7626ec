"""The hidden first line of each comment, by which a later run knows it."""

import re
from enum import StrEnum

from msgspec import Struct

from git_debate.forges.base import MARKER_START

_LINE_MARKER = re.compile(rf"{MARKER_START}(?P<kind>objection|suggestion) (?P<digest>\S+)(?P<fields>( \w+=\S+)*) -->")
_SHOWN = re.compile(rf"{MARKER_START}shows (?P<debate>\S+) after (?P<after>\d+) -->")


class Shown(Struct, frozen=True):
    """The hidden last line of a CI job's verdict. That comment is edited in place, so nothing else tells its past."""

    debate: str
    after: int  # the newest comment when this debate came to be shown. On every forge a later one has a higher id

    def __str__(self) -> str:
        return marker(f"shows {self.debate} after {self.after}")

    def was_showing(self, debate: str, comment: str) -> bool:
        return self.debate == debate and int(comment) > self.after


class Ending(StrEnum):
    FIXED = "fixed"
    DISMISSED = "dismissed"
    WITHDRAWN = "withdrawn"
    OUTDATED = "outdated"


class LineMarker(Struct, frozen=True):
    """That of a comment on a line. An earlier release wrote only the kind and the digest."""

    kind: str  # objection or suggestion
    digest: str  # of an objection's line, or of a suggestion's edit
    faults: tuple[str, ...] = ()  # the key of the objection's fault, or of each that the suggestion fixes
    replaces: str = ""  # for a suggestion, how many lines, and a digest of them
    ended: Ending | None = None
    resolved: bool = False  # by us, so that a thread which a person resolved is never opened again

    @property
    def is_suggestion(self) -> bool:
        return self.kind == "suggestion"

    def __str__(self) -> str:
        fields = {
            "faults": ",".join(self.faults),
            "replaces": self.replaces,
            "ended": self.ended,
            "resolved": "yes" if self.resolved else "",
        }
        given = [f"{name}={value}" for name, value in fields.items() if value]
        return marker(" ".join([self.kind, self.digest, *given]))


def marker(key: str) -> str:
    return f"{MARKER_START}{key} -->"


def marker_of(body: str) -> str:
    return body.partition("\n")[0].strip()


def read_shown(body: str) -> Shown | None:
    found = _SHOWN.fullmatch(body.strip().rpartition("\n")[2])
    return Shown(found["debate"], int(found["after"])) if found else None


def read_line_marker(body: str) -> LineMarker | None:
    found = _LINE_MARKER.fullmatch(marker_of(body))
    if not found:
        return None
    fields = dict(field.split("=", 1) for field in found["fields"].split())
    return LineMarker(
        found["kind"],
        found["digest"],
        faults=tuple(filter(None, fields.get("faults", "").split(","))),
        replaces=fields.get("replaces", ""),
        ended=next((ending for ending in Ending if ending == fields.get("ended")), None),
        resolved="resolved" in fields,
    )
