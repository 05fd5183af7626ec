"""From a file's bytes to a patch."""

import re
from collections.abc import Iterator, Sequence

from git_debate.core.errors import UsageError
from git_debate.core.limits import MAX_DIFF_BYTES
from git_debate.core.text import count, decoded, one_line, visible
from git_debate.repo.patches import commits
from git_debate.repo.patches.hunks import AGAIN
from git_debate.repo.patches.model import Patch, Section, same_blob
from git_debate.repo.patches.sections import Reader

_HTML = re.compile(r"\s*<(?:!doctype html|html|head|body|div|pre|\?xml)\b", re.IGNORECASE)
_Read = tuple[commits.Commit, list[Section]]


def read_patch(data: bytes) -> Patch:
    """Empty input gives a patch without steps. Any other input that holds no diff is refused."""
    text = clean(data)
    if not text.strip():
        return Patch()
    if _HTML.match(text):
        raise UsageError("The input is an HTML page, not a diff.", "Download the raw diff, logged in if need be.")
    patch, read, not_held = Patch(bases=commits.stated_base(text)), [], []
    for commit in commits.split(text):
        reader = Reader(commit.diff, commit.line)
        read.append((commit, sections := reader.read()))
        not_held += reader.not_held
        if len(sections) < commit.files:
            cause = f"its diffstat counts {count(commit.files, 'file')}, and it holds {len(sections)}"
            raise UsageError(f"The patch is truncated: {cause}.", "Save the whole of it again.")
    if not any(sections for _, sections in read):
        raise _no_diff(text, not_held)
    _fill(patch, read[::-1] if _newest_first(read) else read)
    if not_held:
        patch.notices.append(
            f"Not reviewed, as the patch names {count(len(not_held), 'change')} without holding the content: "
            f"{one_line('; '.join(not_held[:5]), 300)}. `diff -ruN` includes new and deleted files."
        )
    return patch


def _no_diff(text: str, not_held: list[str]) -> UsageError:
    if not_held:
        return UsageError("The input holds no diff, only the names of files.", "Make it again with `diff -ruN`.")
    if "\0" in text:
        return UsageError("The input holds no diff: it is a binary file.", "Unpack it if it is compressed.")
    return UsageError(f"The input holds no diff. It starts: {one_line(text.lstrip()[:200], 60)}", AGAIN)


def _fill(patch: Patch, read: Sequence[_Read]) -> None:
    for commit, sections in read:
        steps = list(_steps(sections))
        patch.steps += steps[::-1] if _direction(steps) < 0 else steps
        if commit.message:
            patch.messages.append(visible(commit.message))
        if commit.cover and commit.message:
            patch.title = commit.message.partition("\n")[0]
    patch.bases += [commit.parent for commit, sections in read if sections and commit.parent][:1]
    if any(commit.quotes_diff for commit, _ in read):
        patch.notices.append("A commit message quotes a diff. It is not reviewed, though `git am` may apply it.")


def _steps(sections: list[Section]) -> Iterator[list[Section]]:
    """Diffs that were merely joined: a new one starts where a file comes again."""
    step: list[Section] = []
    seen: set[str] = set()
    for section in sections:
        retyped = step and section.old is None and step[-1].new is None  # git deletes a file, and adds the link
        if section.path in seen and not (retyped and step[-1].path == section.path):
            yield step
            step, seen = [], set()
        step.append(section)
        seen.add(section.path)
    if step:
        yield step


def _newest_first(read: Sequence[_Read]) -> bool:
    if not any(commit.logged for commit, _ in read):
        return False
    if direction := _direction([sections for _, sections in read]):
        return direction < 0
    dates = [commit.date for commit, _ in read if commit.date is not None]
    return not dates or dates[0] >= dates[-1]


def _direction(steps: Sequence[list[Section]]) -> int:
    """Positive if each version of a file leads on to the next, and negative if they lead back."""
    last: dict[str, tuple[str, str]] = {}
    votes = 0
    for section in (section for step in steps for section in step):
        if section.blobs:
            if before := next((last[name] for name in section.names if name in last), None):
                votes += same_blob(before[1], section.blobs[0]) - same_blob(before[0], section.blobs[1])
            last.update(dict.fromkeys(section.names, section.blobs))
    return votes


MAX_BYTES = MAX_DIFF_BYTES
MAX_LINES = 2_000_000

_COLOUR = re.compile(r"\x1b\[[0-9;:]*[mK]")
_STARTS = r"(?:diff --git |@@ -\d|From [0-9a-f]{40,64} |commit [0-9a-f]{40}|# HG changeset patch)"
_AT_THE_EDGE = re.compile(rf"^{_STARTS}", re.MULTILINE)
_AT_A_MARGIN = re.compile(rf"^([> \t]++){_STARTS}", re.MULTILINE)
_PADDED = re.compile(r"^\+\+\+ .* \n@@ -.* \n", re.MULTILINE)
_FIRST_HEADER = re.compile(r"^[> \t]*+(?:diff |\+\+\+ |@@ -\d).*", re.MULTILINE)


def too_large(limit: str) -> UsageError:
    return UsageError(f"The patch is larger than the limit of {limit}.", "Split it, and review the parts.")


def clean(data: bytes) -> str:
    if len(data) > MAX_BYTES:
        raise too_large(f"{MAX_BYTES // 10**6} MB")
    # `git diff --text` keeps the NULs of a file, which may be in UTF-16. The patch around them is still ASCII.
    text = None if b"\n@@ -" in data else decoded(data)
    if text is None:
        text = data.decode("utf-8-sig", "surrogateescape")
    if "\n" not in text:
        text = text.replace("\r", "\n")
    if text.count("\n") > MAX_LINES:
        raise too_large(f"{MAX_LINES:,} lines")
    text = text.replace("\n\ufeff", "\n")  # files that were joined
    # Colour and CRs are taken out only if the headers have them. Otherwise they are the files' own.
    if "\x1b" in text and not _AT_THE_EDGE.search(text):
        text = _COLOUR.sub("", text)
    if header := _FIRST_HEADER.search(text):
        for _ in range(min(len(header[0]) - len(header[0].rstrip("\r")), 2)):
            text = text.replace("\r\n", "\n").removesuffix("\r")
    if _PADDED.search(text):  # copied from a terminal that fills each line with spaces
        text = "\n".join(line.rstrip(" ") for line in text.split("\n"))
    return _without_margin(text)


def _without_margin(text: str) -> str:
    """A diff that is quoted or indented as a whole. Beside one that is not, a margin belongs to a hunk or a message."""
    if _AT_THE_EDGE.search(text) or not (found := _AT_A_MARGIN.search(text)):
        return text
    margin = found[1]
    bare = margin.rstrip()
    return "\n".join(
        line[len(margin) :] if line.startswith(margin) else "" if line.rstrip() == bare else line
        for line in text.split("\n")
    )
