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
from git_debate.reports.overview import overview
from git_debate.reports.public import public

_MAX_OBJECTIONS = 25
_MAX_CHARACTERS = 30_000

Comment = dict[str, Any]


def marker(key: str) -> str:
    return f"<!-- git-debate {key} -->"


def marker_of(body: str) -> str:
    return body.partition("\n")[0].strip()


def inline_comments(record: Record, patches: Patches, anchors: Mapping[str, Anchors]) -> list[Comment]:
    patches = patches.public(record)
    record = public(record)
    objections = list(_objection_comments(record, patches, anchors))
    comments = objections[:_MAX_OBJECTIONS]
    if record.to_apply:
        suggestions = suggest(patches.revised, anchors)
        for number, suggestion in enumerate(suggestions, 1):
            comments.append(_suggestion_comment(suggestion, number, len(suggestions)))
    return comments


def _objection_comments(record: Record, patches: Patches, anchors: Mapping[str, Anchors]) -> Iterator[Comment]:
    lines = head_lines(record, patches.change)
    points = {point.id: point for point in overview(record).points}
    gravest_first = sorted(fingerprinted(record), key=lambda pair: pair[0].weight)
    for objection, fingerprint in gravest_first:
        path = objection.claim.path or ""
        line = lines[objection.id]
        if not line or line not in anchors.get(path, {}):
            continue
        if not in_the_change(objection, record):
            continue
        text = title(points[objection.id])
        details = "\n\n".join(evidence(objection, record))
        if length(details) < _MAX_CHARACTERS:
            text += f"\n\n{details}"
        yield _comment(f"objection {fingerprint}", text, path, line, line)


def _suggestion_comment(suggestion: Suggestion, number: int, total: int) -> Comment:
    identity = ascii((suggestion.path, suggestion.old, suggestion.new))
    digest = hashlib.sha256(identity.encode()).hexdigest()[:32]
    if total > 1:
        lead = f"Part {number} of {total} of the fix. Take them together."
    else:
        lead = "The fix, which the reviewer has accepted:"
    new_text = "\n".join(suggestion.new) + "\n"
    text = f"{lead}\n\n{fence(new_text, 'suggestion')}"
    return _comment(f"suggestion {digest}", text, suggestion.path, suggestion.first, suggestion.last)


def _comment(key: str, text: str, path: str, first: int, last: int) -> Comment:
    comment: Comment = {"path": path, "line": last, "side": "RIGHT"}
    if first < last:
        comment["start_line"] = first
        comment["start_side"] = "RIGHT"
    comment["body"] = f"{marker(key)}\n{text}"
    return comment
