"""Working on the text of diffs: numbering it, splitting a change into parts, and seeing what it does to tests."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from msgspec import Struct

from git_debate.core.text import count, shown_path
from git_debate.core.topic import ChangedFile, Part, Piece

_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@(.*)")
_MAX_LINE_NUMBER = 10**6

_TEST_NAME = re.compile(r"^tests?[_-]|[_.-](?:tests?|spec)$|(?<=[a-z])(?:Tests?|Spec)$")
_TEST_FOLDER = re.compile(r"(?:^|/)(?:tests?|specs?|__tests__|testing)/")
_TEST_SETTINGS = re.compile(
    r"(?:^|/)(?:conftest\.py|pytest\.ini|tox\.ini|pyproject\.toml|package\.json|\w+est\.config\.\w+)$"
)
_CHECK = re.compile(
    r"\b(?:def test|func Test|(?:it|test)\s*\(|assert|expect\s*\(|require\.|raises\b|should\b|t\.(?:Error|Fatal))"
    r"|#\[test\]|@Test\b|\.assert"
)
_SKIP = re.compile(
    r"\.(?:skip\w*|xfail|todo|only|Skip\w*)\b|\bx(?:it|describe)\s*\(|#\[ignore|@(?:Disabled|Ignore|skip)|expectedFailure"
    r"|--deselect|--ignore\b|collect_ignore|testPathIgnorePatterns"
)
# Rust keeps its tests in the source, where .skip() is an iterator's.
_RUST_SKIP = re.compile(r"#\[ignore")


class Line(NamedTuple):
    """A line of a diff, with the numbers that the old and the new file have reached at it."""

    text: str
    old: int
    new: int
    in_hunk: bool


class Cut(Struct, frozen=True):
    """A piece of one file's diff, with its first and last line in the new file."""

    text: str
    first: int
    last: int


def numbered(patch: str) -> Iterator[Line]:
    old = new = 0
    in_hunk = False
    for text in patch.removesuffix("\n").split("\n"):
        sign = text[:1]
        if sign == "@" and (header := _HUNK.match(text)):
            old = _first_number(header[1], header[2])
            new = _first_number(header[3], header[4])
            in_hunk = True
            yield Line(text, old, new, False)
            continue
        if text.startswith("diff "):
            in_hunk = False
        yield Line(text, old, new, in_hunk)
        if in_hunk and sign in " -":
            old += 1
        if in_hunk and sign in " +":
            new += 1


def _first_number(start: str, length: str | None) -> int:
    """A header numbers an empty side by the line before it."""
    return int(start) + 1 if length == "0" else int(start)


def new_side(patch: str) -> str:
    """As much of the new file as the diff shows, each line at its number."""
    shown = {}
    for line in numbered(patch):
        if line.in_hunk and line.text[:1] in " +":
            shown[line.new] = line.text[1:]
    last = min(max(shown, default=0), _MAX_LINE_NUMBER)
    return "\n".join(shown.get(number, "") for number in range(1, last + 1))


def size(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def weight(patch: str, limit: int) -> int:
    """Its size, for planning. A line is never cut, so one that is longer than a part fills just one."""
    if len(patch) <= limit:
        return size(patch)
    return sum(min(size(line) + 1, limit) for line in patch.split("\n"))


def plan(sizes: Mapping[str, int], limit: int) -> tuple[Part, ...]:
    """Nothing, if the whole fits. Every file is in exactly one part, or cut into pieces that are."""
    if sum(sizes.values()) <= limit:
        return ()
    parts: list[list[Piece]] = []
    room = 0
    for group in _related_files(sizes):
        group_size = sum(sizes[path] for path in group)
        if room < group_size <= limit:
            # The group stays together if it starts a new part.
            room = 0
        for path in group:
            pieces = max(math.ceil(sizes[path] / limit), 1)
            piece_size = sizes[path] // pieces
            for index in range(pieces):
                if not parts or piece_size > room:
                    parts.append([])
                    room = limit
                parts[-1].append(Piece(path, index, pieces))
                room -= piece_size
    return tuple(tuple(part) for part in parts)


def _related_files(paths: Iterable[str]) -> list[list[str]]:
    """Files of one name in one folder, with their tests from wherever those are kept. Neighbours stay neighbours."""
    groups: dict[tuple[str, str], list[str]] = {}
    sources: dict[str, tuple[str, str]] = {}
    for path in sorted(paths, key=is_test):
        folder = path.rpartition("/")[0]
        name = stem(path)
        key = (folder, name)
        if not is_test(path):
            sources.setdefault(name, key)
        elif key not in groups:
            key = sources.get(name, key)
        groups.setdefault(key, []).append(path)
    return [groups[key] for key in sorted(groups)]


def cut(patch: str, count: int) -> list[Cut]:
    """Exactly that many pieces of about one size. Together they hold every line once; some may be empty."""
    header = patch.partition("\n@@ ")[0].removesuffix("\n")
    header_length = header.count("\n") + 1
    body = list(numbered(patch))[header_length:]
    total = size(patch) + 1

    pieces: list[list[Line]] = [[] for _ in range(count)]
    done = index = 0
    for line in body:
        # "\ No newline at end of file" stays with the line before it.
        if not line.text.startswith("\\"):
            index = min(done * count // total, index + 1, count - 1)
        pieces[index].append(line)
        done += size(line.text) + 1
    return [_as_diff(header, piece) for piece in pieces]


def _as_diff(header: str, lines: list[Line]) -> Cut:
    """A diff of these lines alone, with hunk headers that count them."""
    output = [header]
    hunk: list[Line] = []
    heading = ""
    for line in lines:
        if line.in_hunk:
            hunk.append(line)
            continue
        output += _with_hunk_header(hunk, heading)
        hunk = []
        hunk_header = _HUNK.match(line.text)
        heading = hunk_header[5] if hunk_header else ""
        if line.text and not hunk_header:
            output.append(line.text)
    output += _with_hunk_header(hunk, heading)

    text = "\n".join(output) + "\n"
    if not lines:
        return Cut(text, 0, 0)
    return Cut(text, lines[0].new, lines[-1].new)


def _with_hunk_header(lines: list[Line], heading: str) -> list[str]:
    if not lines:
        return []
    texts = [line.text for line in lines]
    old_length = sum(text[:1] in " -" for text in texts)
    new_length = sum(text[:1] in " +" for text in texts)
    old_start = lines[0].old if old_length else lines[0].old - 1
    new_start = lines[0].new if new_length else lines[0].new - 1
    return [f"@@ -{old_start},{old_length} +{new_start},{new_length} @@{heading}", *texts]


def is_test(path: str) -> bool:
    return bool(_TEST_FOLDER.search(path) or _TEST_NAME.search(_name_without_suffix(path)))


def stem(path: str) -> str:
    """What a source file, its header and its tests have in common."""
    return _TEST_NAME.sub("", _name_without_suffix(path)).lower()


def _name_without_suffix(path: str) -> str:
    name = path.rpartition("/")[2]
    return name.rpartition(".")[0] or name


def weakening(file: ChangedFile, patch: str) -> str | None:
    """A warning, if a revision's edit to this file may weaken the tests."""
    old_path = file.old_path or file.path
    name = shown_path(old_path)
    was_test = is_test(old_path)
    if was_test and file.status == "D":
        return f"The revision deletes the test file {name}."
    if was_test and not is_test(file.path):
        return f"The revision renames the test file {name}."
    is_rust = file.path.endswith(".rs")
    if not (was_test or is_rust or _TEST_SETTINGS.search(file.path)):
        return None

    lines = [line.text for line in numbered(patch) if line.in_hunk]
    removed = {line[1:].strip() for line in lines if line.startswith("-")}
    added = {line[1:].strip() for line in lines if line.startswith("+")}
    lost_checks = [line for line in removed - added if _CHECK.search(line)]
    skip = _RUST_SKIP if is_rust else _SKIP

    effects = []
    if lost_checks:
        effects.append(f"removes or rewrites {count(len(lost_checks), 'test line')}")
    if any(skip.search(line) for line in added - removed):
        effects.append("switches tests off")
    if not effects:
        return None
    return f"The revision {' and '.join(effects)} in {name}. Check that it does not weaken the tests."
