"""What a debate has to say on the lines of the diff: its objections, and its fix as suggestions."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence

from msgspec import Struct

from git_debate.core.diffs import numbered
from git_debate.core.record import Record
from git_debate.core.values import Objection
from git_debate.forges.base import FileDiff, LineDraft
from git_debate.forges.body import evidence, title
from git_debate.forges.markers import LineMarker
from git_debate.forges.suggestions import Suggestion, anchors_of, replaced_lines, suggest
from git_debate.forges.text import length
from git_debate.reports.html import Patches
from git_debate.reports.markdown import fence
from git_debate.reports.objections import fingerprinted, head_lines, in_the_change
from git_debate.reports.overview import overview
from git_debate.reports.public import public

_MAX_OBJECTIONS = 25
_MAX_CHARACTERS = 30_000

SuggestionFence = Callable[[int], str | None]


class Remark(Struct, frozen=True):
    marker: LineMarker
    body: str  # which begins with the marker
    draft: LineDraft | None  # None if it has no place in the diff, though it may have a thread from earlier
    objection: Objection | None = None


def remarks(
    record: Record, patches: Patches, diffs: Sequence[FileDiff], suggestion_fence: SuggestionFence
) -> list[Remark]:
    """The forge's own diff decides where they may go, since it takes no comment on a line outside that."""
    files = {diff.path: diff for diff in diffs}
    patches = patches.public(record)
    found = list(_objections(record, patches, files))
    if record.to_apply:
        found += _suggestions(record, patches, files, suggestion_fence)
    return found


def _objections(record: Record, patches: Patches, files: Mapping[str, FileDiff]) -> Iterator[Remark]:
    """The markers come from the record as it is stored, since later debates know a fault by its exact words."""
    shown = public(record)
    lines = head_lines(shown, patches.change)
    points = {point.id: point for point in overview(shown).points}
    placed = 0
    for objection, fingerprint in sorted(fingerprinted(record), key=lambda pair: pair[0].weight):
        if not in_the_change(objection, record):
            continue
        marker = LineMarker("objection", fingerprint, (objection.fault_key,))
        point = points[objection.id]
        body = f"{marker}\n{title(point, numbered=False)}"
        details = "\n\n".join(evidence(point.objection, shown))
        if length(details) < _MAX_CHARACTERS:
            body += f"\n\n{details}"
        file = files.get(objection.claim.path or "")
        line = lines[objection.id]
        draft = None
        if file and line and line in anchors_of(file.patch) and placed < _MAX_OBJECTIONS:
            draft = _draft(body, file, line, line)
            placed += 1
        yield Remark(marker, body, draft, objection)


def _suggestions(
    record: Record, patches: Patches, files: Mapping[str, FileDiff], suggestion_fence: SuggestionFence
) -> Iterator[Remark]:
    anchors = {path: anchors_of(file.patch) for path, file in files.items()}
    suggestions = suggest(patches.revised, anchors)
    fixed = [each for each in record.tally.objections if each.revision and in_the_change(each, record)]
    faults = tuple(objection.fault_key for objection in fixed)
    for number, suggestion in enumerate(suggestions, 1):
        identity = ascii((suggestion.path, suggestion.old, suggestion.new))
        digest = hashlib.sha256(identity.encode()).hexdigest()[:32]
        marker = LineMarker("suggestion", digest, faults, replaced_lines(suggestion.old))
        if len(suggestions) > 1:
            lead = f"Part {number} of {len(suggestions)} of the fix. Take them together."
        else:
            lead = "The fix, which the reviewer has accepted:"
        body = f"{marker}\n{lead}\n\n{_fenced(suggestion, suggestion_fence(len(suggestion.old)))}"
        yield Remark(marker, body, _draft(body, files[suggestion.path], suggestion.first, suggestion.last))


def _fenced(suggestion: Suggestion, info: str | None) -> str:
    """As a diff, where the forge has no suggestions."""
    lines = list(suggestion.new)
    if not info:
        lines = [*(f"-{line}" for line in suggestion.old), *(f"+{line}" for line in suggestion.new)]
    return fence("\n".join(lines) + "\n", info or "diff")


def _draft(body: str, file: FileDiff, first: int, last: int) -> LineDraft:
    unchanged = {new: old for line, old, new, in_hunk in numbered(file.patch) if in_hunk and line[:1] in ("", " ")}
    return LineDraft(body, file.path, file.old_path, first, last, unchanged.get(last))
