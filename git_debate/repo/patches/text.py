"""A patch that does not apply here, kept as a clean diff in a blob and read back file by file."""

from collections.abc import Iterable

from git_debate.core.topic import ChangedFile
from git_debate.repo.patches.model import Section
from git_debate.repo.patches.sections import Reader


def rendered(sections: Iterable[Section]) -> bytes:
    return "".join(section.render() for section in sections).encode(errors="surrogateescape")


def stored_diffs(data: bytes) -> list[tuple[ChangedFile, str, bool]]:
    return file_diffs(Reader(data.decode(errors="surrogateescape")).read())


def file_diffs(sections: Iterable[Section]) -> list[tuple[ChangedFile, str, bool]]:
    """Each file with its text, and whether it is a link or changes its mode."""
    files: dict[str, list[Section]] = {}
    for section in sections:
        files.setdefault(section.path, []).append(section)
    return [(_file(parts), "".join(part.render() for part in parts), _special(parts)) for parts in files.values()]


def _file(parts: list[Section]) -> ChangedFile:
    first, last = parts[0], parts[-1]
    status = "D" if not last.new else "A" if not first.old or first.copy else "R" if first.moves else "M"
    if status == "M" and not first.new and first.old_mode != last.new_mode:
        status = "T"
    old_path = first.old if first.moves else None
    if all(part.binary for part in parts):
        return ChangedFile(first.path, old_path, status, None, None, "binary")
    added, removed = (sum(hunk.count(sign) for part in parts for hunk in part.hunks) for sign in "+-")
    return ChangedFile(first.path, old_path, status, added, removed)


def _special(parts: list[Section]) -> bool:
    modes = {mode for part in parts for mode in (part.old_mode, part.new_mode) if mode}
    return len(modes) > 1 or any(not mode.startswith("100") for mode in modes)
