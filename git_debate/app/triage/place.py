"""The code that an objection is about, as the user's files have it now."""

from difflib import SequenceMatcher
from pathlib import Path

from msgspec import Struct

from git_debate.app.triage.items import Item
from git_debate.core.code import squeezed
from git_debate.core.text import decoded
from git_debate.core.topic import Change, Source
from git_debate.repo.git import Repository
from git_debate.repo.targets import current_branch
from git_debate.repo.trees import all_present, is_ancestor


class Place(Struct, frozen=True):
    path: str
    lines: list[str]  # of the whole file
    line: int | None
    has_changed: bool  # the line that was objected to is no longer there


def place_of(repo: Repository, item: Item) -> Place | None:
    """Work that is not checked out is shown as it was reviewed. A secret's line is never shown."""
    claim = item.claim
    if claim is None or claim.path is None or item.is_secret:
        return None
    (reviewed,) = repo.files(claim.path, item.commit)
    if is_checked_out(repo, item.work):
        file = file_of(repo, item)
        content = file.read_bytes() if file else None
    else:
        content = reviewed if item.work.source is not Source.TEXT else None
    lines = _lines(content)
    if not lines:
        return None
    if not claim.line:
        return Place(claim.path, lines, None, has_changed=False)
    moved = min(_followed(claim.line, _lines(reviewed), lines), len(lines))
    source = squeezed(claim.source)
    # A long line is stored without its end.
    alike = [number for number, line in enumerate(lines, 1) if source and squeezed(line.strip()[:300]) == source]
    line = min(alike, key=lambda number: abs(number - moved), default=moved)
    return Place(claim.path, lines, line, has_changed=bool(source) and not alike)


def file_of(repo: Repository, item: Item) -> Path | None:
    """A model wrote the path, so it counts only if it leads to a plain file among the user's own."""
    path = item.claim.path if item.claim else None
    if not path or "\0" in path or not is_checked_out(repo, item.work):
        return None
    file = repo.top.resolve() / path
    is_inside = not Path(path).is_absolute() and {"..", ".git"}.isdisjoint(Path(path).parts)
    try:
        return file if is_inside and file.is_file() and file.resolve() == file else None
    except OSError:
        return None


def is_checked_out(repo: Repository, work: Change) -> bool:
    if work.source in (Source.PATCH, Source.TEXT):
        return False
    if work.source is not Source.COMMITS or (work.branch == current_branch(repo) and not work.pull):
        return True
    return all_present(repo, [work.head]) and is_ancestor(repo, work.head, "HEAD")


def _lines(content: bytes | None) -> list[str]:
    text = decoded(content) if content else None
    return [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")] if text else []


def _followed(line: int, old: list[str], new: list[str]) -> int:
    """The number that a line has after the edits from `old` to `new`, or that of what took its place."""
    for _, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if old_start < line <= old_end:
            return max(min(new_start + line - old_start, new_end), 1)
    return max(line, 1)
