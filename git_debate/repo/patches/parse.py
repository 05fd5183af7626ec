"""From a file's bytes to a patch: undoing what saving or pasting did to the text, and putting its diffs in order."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from git_debate.core.errors import UsageError
from git_debate.core.limits import MAX_DIFF_BYTES
from git_debate.core.text import count, decoded, one_line, visible
from git_debate.repo.patches import commits
from git_debate.repo.patches.hunks import AGAIN
from git_debate.repo.patches.model import Patch, Section, same_blob
from git_debate.repo.patches.sections import Reader

MAX_BYTES = MAX_DIFF_BYTES
MAX_LINES = 2_000_000

_COLOUR = re.compile(r"\x1b\[[0-9;:]*[mK]")
_STARTS = r"(?:diff --git |@@ -\d|From [0-9a-f]{40,64} |commit [0-9a-f]{40}|# HG changeset patch)"
_AT_THE_EDGE = re.compile(rf"^{_STARTS}", re.MULTILINE)
_AT_A_MARGIN = re.compile(rf"^([> \t]++){_STARTS}", re.MULTILINE)
_PADDED = re.compile(r"^\+\+\+ .* \n@@ -.* \n", re.MULTILINE)
_FIRST_HEADER = re.compile(r"^[> \t]*+(?:diff |\+\+\+ |@@ -\d).*", re.MULTILINE)
_HTML = re.compile(r"\s*<(?:!doctype html|html|head|body|div|pre|\?xml)\b", re.IGNORECASE)


class _ParsedCommit(NamedTuple):
    commit: commits.Commit
    sections: list[Section]


def read_patch(data: bytes) -> Patch:
    """Empty input gives a patch without steps. Any other input that holds no diff is refused."""
    text = _cleaned(_as_lines(data))
    if not text.strip():
        return Patch()
    if _HTML.match(text):
        raise UsageError("The input is an HTML page, not a diff.", "Download the raw diff, logged in if need be.")

    series = []
    not_held = []
    for commit in commits.split(text):
        reader = Reader(commit.diff, commit.line)
        sections = reader.read()
        if len(sections) < commit.files:
            cause = f"its diffstat counts {count(commit.files, 'file')}, and it holds {len(sections)}"
            raise UsageError(f"The patch is truncated: {cause}.", "Save the whole of it again.")
        series.append(_ParsedCommit(commit, sections))
        not_held += reader.not_held
    if not any(sections for _, sections in series):
        raise _no_diff(text, not_held)
    if _is_newest_first(series):
        series.reverse()

    patch = _as_patch(series, commits.stated_base(text))
    if not_held:
        examples = one_line("; ".join(not_held[:5]), 300)
        patch.notices.append(
            f"Not reviewed, as the patch names {count(len(not_held), 'change')} without holding the content: "
            f"{examples}. `diff -ruN` includes new and deleted files."
        )
    return patch


def _as_lines(data: bytes) -> str:
    if len(data) > MAX_BYTES:
        raise _too_large(f"{MAX_BYTES // 10**6} MB")
    # `git diff --text` keeps the NULs of a file, which may be in UTF-16. The patch around them is still ASCII.
    text = None if b"\n@@ -" in data else decoded(data)
    if text is None:
        text = data.decode("utf-8-sig", "surrogateescape")
    if "\n" not in text:
        text = text.replace("\r", "\n")
    if text.count("\n") > MAX_LINES:
        raise _too_large(f"{MAX_LINES:,} lines")
    return text


def _cleaned(text: str) -> str:
    # Files that were joined each bring their own byte order mark.
    text = text.replace("\n\ufeff", "\n")
    # Colour and CRs are taken out only if the headers have them. Otherwise they are the files' own.
    if "\x1b" in text and not _AT_THE_EDGE.search(text):
        text = _COLOUR.sub("", text)
    if header := _FIRST_HEADER.search(text):
        added_crs = len(header[0]) - len(header[0].rstrip("\r"))
        for _ in range(min(added_crs, 2)):
            text = text.replace("\r\n", "\n").removesuffix("\r")
    # Some terminals fill each line with spaces, which are then copied with it.
    if _PADDED.search(text):
        text = "\n".join(line.rstrip(" ") for line in text.split("\n"))
    return _without_margin(text)


def _without_margin(text: str) -> str:
    """A diff that is quoted or indented as a whole. Beside one that is not, a margin belongs to a hunk or a message."""
    if _AT_THE_EDGE.search(text):
        return text
    found = _AT_A_MARGIN.search(text)
    if not found:
        return text
    margin = found[1]
    lines = []
    for line in text.split("\n"):
        if line.startswith(margin):
            lines.append(line.removeprefix(margin))
        elif line.rstrip() == margin.rstrip():
            lines.append("")
        else:
            lines.append(line)
    return "\n".join(lines)


def _as_patch(series: Sequence[_ParsedCommit], stated_bases: list[str]) -> Patch:
    parents = [commit.parent for commit, sections in series if sections and commit.parent]
    patch = Patch(bases=stated_bases + parents[:1])
    for commit, sections in series:
        steps = list(_steps(sections))
        if _direction(steps) < 0:
            steps.reverse()
        patch.steps += steps
        if commit.message:
            patch.messages.append(visible(commit.message))
        if commit.cover and commit.message:
            patch.title = commit.message.partition("\n")[0]
    if any(commit.quotes_diff for commit, _ in series):
        patch.notices.append("A commit message quotes a diff. It is not reviewed, though `git am` may apply it.")
    return patch


def _steps(sections: list[Section]) -> Iterator[list[Section]]:
    """Diffs that were merely joined: a new one starts where a file comes again."""
    step: list[Section] = []
    seen: set[str] = set()
    for section in sections:
        if section.path in seen and not _is_change_of_type(step[-1], section):
            yield step
            step = []
            seen = set()
        step.append(section)
        seen.add(section.path)
    if step:
        yield step


def _is_change_of_type(first: Section, second: Section) -> bool:
    """Where a file becomes a link, git deletes the one and adds the other in a single diff."""
    return first.path == second.path and first.new is None and second.old is None


def _is_newest_first(series: Sequence[_ParsedCommit]) -> bool:
    if not any(commit.logged for commit, _ in series):
        return False
    if direction := _direction([sections for _, sections in series]):
        return direction < 0
    dates = [commit.date for commit, _ in series if commit.date is not None]
    return not dates or dates[0] >= dates[-1]


def _direction(steps: Sequence[list[Section]]) -> int:
    """Positive if each version of a file leads on to the next, and negative if they lead back."""
    last_blobs: dict[str, tuple[str, str]] = {}
    votes = 0
    for section in chain.from_iterable(steps):
        if not section.blobs:
            continue
        old, new = section.blobs
        earlier = [last_blobs[name] for name in section.names if name in last_blobs]
        if earlier:
            earlier_old, earlier_new = earlier[0]
            if same_blob(earlier_new, old):
                votes += 1
            if same_blob(earlier_old, new):
                votes -= 1
        for name in section.names:
            last_blobs[name] = section.blobs
    return votes


def _too_large(limit: str) -> UsageError:
    return UsageError(f"The patch is larger than the limit of {limit}.", "Split it, and review the parts.")


def _no_diff(text: str, not_held: list[str]) -> UsageError:
    if not_held:
        return UsageError("The input holds no diff, only the names of files.", "Make it again with `diff -ruN`.")
    if "\0" in text:
        return UsageError("The input holds no diff: it is a binary file.", "Unpack it if it is compressed.")
    return UsageError(f"The input holds no diff. It starts: {one_line(text.lstrip()[:200], 60)}", AGAIN)
