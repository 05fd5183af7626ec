"""From a file's bytes to a patch."""

import re
from collections.abc import Iterator, Sequence

from git_debate.core.errors import UsageError
from git_debate.core.text import count, one_line, visible
from git_debate.repo.patches import commits
from git_debate.repo.patches.cleaning import clean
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
