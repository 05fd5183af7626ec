"""A patch that does not apply here, kept as a clean diff in a blob and read back file by file."""

from collections.abc import Iterable

from git_debate.core.topic import ChangedFile
from git_debate.repo.patches.model import Section
from git_debate.repo.patches.sections import Reader


def rendered(sections: Iterable[Section]) -> bytes:
    return _text(sections).encode(errors="surrogateescape")


def stored_diffs(data: bytes) -> list[tuple[ChangedFile, str, bool]]:
    text = data.decode(errors="surrogateescape")
    return file_diffs(Reader(text).read())


def file_diffs(sections: Iterable[Section]) -> list[tuple[ChangedFile, str, bool]]:
    """Each file with its text, and whether it is a link or changes its mode."""
    files: dict[str, list[Section]] = {}
    for section in sections:
        files.setdefault(section.path, []).append(section)
    return [(_changed_file(parts), _text(parts), _is_special(parts)) for parts in files.values()]


def _text(sections: Iterable[Section]) -> str:
    return "".join(section.render() for section in sections)


def _changed_file(parts: list[Section]) -> ChangedFile:
    first = parts[0]
    status = _status(first, parts[-1])
    old_path = first.old if first.moves else None
    if all(part.binary for part in parts):
        return ChangedFile(first.path, old_path, status, None, None, "binary")
    hunks = [hunk for part in parts for hunk in part.hunks]
    added = sum(hunk.count("+") for hunk in hunks)
    removed = sum(hunk.count("-") for hunk in hunks)
    return ChangedFile(first.path, old_path, status, added, removed)


def _status(first: Section, last: Section) -> str:
    """The letter that `git diff --name-status` would give."""
    if not last.new:
        return "D"
    if not first.old or first.copy:
        return "A"
    if first.moves:
        return "R"
    if not first.new and first.old_mode != last.new_mode:
        return "T"
    return "M"


def _is_special(parts: list[Section]) -> bool:
    modes = {mode for part in parts for mode in (part.old_mode, part.new_mode) if mode}
    return len(modes) > 1 or any(not mode.startswith("100") for mode in modes)
