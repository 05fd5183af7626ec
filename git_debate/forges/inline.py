"""Comments on the lines of the diff. Each begins with a marker by which a later run knows it."""

import hashlib
from collections.abc import Iterator, Mapping
from typing import Any

from git_debate.core.record import Record
from git_debate.forges.body import evidence, title
from git_debate.forges.suggestions import Anchors, Suggestion, suggest
from git_debate.forges.text import length
from git_debate.reports.html import Patches
from git_debate.reports.markdown import fence
from git_debate.reports.objections import fingerprinted, head_lines, in_the_change

_MAX_OBJECTIONS = 25
_MAX_CHARACTERS = 30_000

Comment = dict[str, Any]


def marker_of(body: str) -> str:
    return body.partition("\n")[0].strip()


def inline_comments(record: Record, patches: Patches, anchors: Mapping[str, Anchors]) -> list[Comment]:
    suggestions = suggest(patches.revised, anchors) if record.to_apply else []
    offers = [_offer(suggestion, number, len(suggestions)) for number, suggestion in enumerate(suggestions, 1)]
    return [*list(_objections(record, patches, anchors))[:_MAX_OBJECTIONS], *offers]


def _objections(record: Record, patches: Patches, anchors: Mapping[str, Anchors]) -> Iterator[Comment]:
    lines = head_lines(record, patches.change)
    for objection, fingerprint in sorted(fingerprinted(record), key=lambda pair: pair[0].weight):
        path, line = objection.claim.path or "", lines[objection.id]
        if line and line in anchors.get(path, {}) and in_the_change(objection, record):
            said = "\n\n".join(evidence(objection, record))
            text = title(objection) + (f"\n\n{said}" if length(said) < _MAX_CHARACTERS else "")
            yield _comment(f"objection {fingerprint}", text, path, line, line)


def _offer(suggestion: Suggestion, number: int, total: int) -> Comment:
    key = hashlib.sha256(ascii((suggestion.path, suggestion.old, suggestion.new)).encode()).hexdigest()[:32]
    lead = f"Part {number} of {total} of the accepted revision. Take them together." if total > 1 else ""
    text = f"{lead or 'The accepted revision:'}\n\n" + fence("\n".join(suggestion.new) + "\n", "suggestion")
    return _comment(f"suggestion {key}", text, suggestion.path, suggestion.first, suggestion.last)


def _comment(key: str, text: str, path: str, first: int, last: int) -> Comment:
    start = {"start_line": first, "start_side": "RIGHT"} if first < last else {}
    return {"path": path, "line": last, "side": "RIGHT", **start, "body": f"<!-- git-debate {key} -->\n{text}"}
