"""Comments on the lines of the diff. Each begins with a marker by which a later run knows it."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence

from git_debate.core.diffs import numbered
from git_debate.core.record import Record
from git_debate.forges.base import FileDiff, LineDraft
from git_debate.forges.body import evidence, title
from git_debate.forges.suggestions import Anchors, Suggestion, anchors_of, suggest
from git_debate.forges.text import length
from git_debate.reports.html import Patches
from git_debate.reports.markdown import fence
from git_debate.reports.objections import fingerprinted, head_lines, in_the_change
from git_debate.reports.overview import overview
from git_debate.reports.public import public

_MAX_OBJECTIONS = 25
_MAX_CHARACTERS = 30_000


def marker(key: str) -> str:
    return f"<!-- git-debate {key} -->"


def marker_of(body: str) -> str:
    return body.partition("\n")[0].strip()


def inline_comments(
    record: Record, patches: Patches, diffs: Sequence[FileDiff], suggestion_fence: Callable[[int], str | None]
) -> list[LineDraft]:
    """The forge's own diff decides where they may go, since it takes no comment on a line outside that."""
    files = {diff.path: diff for diff in diffs}
    anchors = {diff.path: anchors_of(diff.patch) for diff in diffs}
    patches = patches.public(record)
    record = public(record)
    objections = list(_objection_comments(record, patches, anchors, files))
    comments = objections[:_MAX_OBJECTIONS]
    if record.to_apply:
        suggestions = suggest(patches.revised, anchors)
        for number, suggestion in enumerate(suggestions, 1):
            info = suggestion_fence(len(suggestion.old))
            comments.append(_suggestion_comment(suggestion, number, len(suggestions), info, files[suggestion.path]))
    return comments


def _objection_comments(
    record: Record, patches: Patches, anchors: Mapping[str, Anchors], files: Mapping[str, FileDiff]
) -> Iterator[LineDraft]:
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
        yield _comment(f"objection {fingerprint}", text, files[path], line, line)


def _suggestion_comment(suggestion: Suggestion, number: int, total: int, info: str | None, file: FileDiff) -> LineDraft:
    identity = ascii((suggestion.path, suggestion.old, suggestion.new))
    digest = hashlib.sha256(identity.encode()).hexdigest()[:32]
    if total > 1:
        lead = f"Part {number} of {total} of the fix. Take them together."
    else:
        lead = "The fix, which the reviewer has accepted:"
    lines = list(suggestion.new)
    if not info:
        lines = [*(f"-{line}" for line in suggestion.old), *(f"+{line}" for line in suggestion.new)]
    fix = fence("\n".join(lines) + "\n", info or "diff")
    text = f"{lead}\n\n{fix}"
    return _comment(f"suggestion {digest}", text, file, suggestion.first, suggestion.last)


def _comment(key: str, text: str, file: FileDiff, first: int, last: int) -> LineDraft:
    unchanged = {new: old for line, old, new, in_hunk in numbered(file.patch) if in_hunk and line[:1] in ("", " ")}
    return LineDraft(f"{marker(key)}\n{text}", file.path, file.old_path, first, last, unchanged.get(last))
