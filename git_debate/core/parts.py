"""Splitting a change that is too large for one brief into parts, and a file's diff into pieces."""

import math
import re
from collections.abc import Collection, Iterable, Mapping

from msgspec import Struct

from git_debate.core.diffs import HUNK, Line, is_test, numbered, size, stem
from git_debate.core.topic import Part, Piece

_REACH = 3  # lines of a diff on each side of a disputed one
_WORD = re.compile(r"[a-z_]\w{2,}")
_PROSE = re.compile(r"\.(?:md|rst|txt|adoc)$")
_WEIGHT_OF_A_NAME = 5
_MAX_USERS = 20


class Cut(Struct, frozen=True):
    """A piece of one file's diff, with its first and last line in the new file."""

    text: str
    first: int
    last: int


def weight(patch: str, limit: int) -> int:
    """Its size, for planning. A line is never split, so one that is longer than a part fills just one."""
    if len(patch) <= limit:
        return size(patch)
    return sum(min(size(line) + 1, limit) for line in patch.split("\n"))


def plan(sizes: Mapping[str, int], limit: int, patches: Mapping[str, str] | None = None) -> tuple[Part, ...]:
    """Nothing, if the whole fits. Every file is in exactly one part, or cut into pieces that are.

    The `patches` tell which code a test is about, where its name does not.
    """
    if sum(sizes.values()) <= limit:
        return ()
    groups = _related_files(sizes, patches or {})
    parts: list[list[Piece]] = []
    room = 0
    for group in groups:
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
    _mix_tests_with_code(parts, sizes, limit)
    return tuple(tuple(part) for part in parts if part)


def _mix_tests_with_code(parts: list[list[Piece]], sizes: Mapping[str, int], limit: int) -> None:
    """A part of tests alone gives them to the nearest parts with room, or takes code from one that can spare it."""

    def fits(piece: Piece, part: list[Piece]) -> bool:
        return sum(sizes[each.path] // each.of for each in [*part, piece]) <= limit

    code = [[piece for piece in part if not is_test(piece.path)] for part in parts]
    for number, part in enumerate(parts):
        if code[number]:
            continue
        nearest = sorted((other for other in range(len(parts)) if code[other]), key=lambda other: abs(other - number))
        for piece in list(part):
            if home := next((parts[other] for other in nearest if fits(piece, parts[other])), None):
                part.remove(piece)
                home.append(piece)
        spare = ((other, piece) for other in nearest if code[other][1:] for piece in reversed(code[other]))
        if part and (taken := next((each for each in spare if fits(each[1], part)), None)):
            other, piece = taken
            for holder in (parts, code):
                holder[other].remove(piece)
                holder[number].insert(0, piece)


def _related_files(paths: Collection[str], patches: Mapping[str, str]) -> list[list[str]]:
    """Files of one name in one folder, with their tests from wherever those are kept. Neighbours stay neighbours."""
    groups: dict[tuple[str, str], list[str]] = {}
    named: dict[str, tuple[str, str]] = {}
    sources = [path for path in paths if not is_test(path)]
    for path in sources:
        groups.setdefault(_group_of(path), []).append(path)
        named.setdefault(stem(path), _group_of(path))
    users = _users_of_words({path: patches.get(path, "") for path in sources})
    for path in filter(is_test, paths):
        key = _group_of(path)
        if key not in groups:
            tested = None if stem(path) in named else _tested(patches.get(path, ""), users)
            key = _group_of(tested) if tested else named.get(stem(path), key)
        groups.setdefault(key, []).append(path)
    return [groups[key] for key in sorted(groups)]


def _group_of(path: str) -> tuple[str, str]:
    return path.rpartition("/")[0], stem(path)


def _users_of_words(patches: Mapping[str, str]) -> dict[str, list[str]]:
    """For each word, the source files whose patches have it. A file's own name counts several times."""
    users: dict[str, list[str]] = {}
    for path, patch in patches.items():
        if not _PROSE.search(path):
            for word in [*_words(patch), *[stem(path)] * _WEIGHT_OF_A_NAME]:
                users.setdefault(word, []).append(path)
    return users


def _tested(patch: str, users: Mapping[str, list[str]]) -> str | None:
    """The source file that a test imports or mentions most. A word that many files have says little."""
    scores: dict[str, float] = {}
    for word in sorted(_words(patch)):
        paths = users.get(word, [])
        for path in paths if len(paths) <= _MAX_USERS else ():
            scores[path] = scores.get(path, 0) + 1 / len(set(paths))
    return max(scores, key=scores.__getitem__, default=None)


def _words(patch: str) -> set[str]:
    """Of its hunks, since all headers have the same ones."""
    return set(_WORD.findall(patch.partition("\n@@ ")[2].lower()))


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
        if not line.text.startswith("\\ No newline"):
            index = min(done * count // total, index + 1, count - 1)
        pieces[index].append(line)
        done += size(line.text) + 1
    return [_as_diff(header, piece) for piece in pieces]


def around(patch: str, places: Iterable[tuple[int, str]]) -> str:
    """The diff near these lines of the new file. Each comes with its text, by which it is found if it has moved."""
    lines = list(numbered(patch))
    new = [index for index, line in enumerate(lines) if line.in_hunk and line.text[:1] in " +"]
    kept: set[int] = set()
    for number, source in places:
        alike = [index for index in new if source and lines[index].text[1:].split() == source.split()]
        near = alike or [index for index in new if abs(lines[index].new - number) <= _REACH]
        if near:
            centre = min(near, key=lambda index: abs(lines[index].new - number))
            kept.update(range(centre - _REACH, centre + _REACH + 1))
    if not kept:
        return ""
    header = "\n".join(line.text for line in lines if not line.in_hunk and line.text.startswith(("--- ", "+++ ")))
    # A blank line that is in no hunk ends one, so each stretch gets a header with its own numbers.
    gap = Line("", 0, 0, False)
    shown = [line if index in kept and line.in_hunk else gap for index, line in enumerate(lines)]
    return _as_diff(header, shown).text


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
        hunk_header = HUNK.match(line.text)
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
