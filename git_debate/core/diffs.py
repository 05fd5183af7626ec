"""Working on the text of diffs: numbering it, splitting a change into parts, and seeing what it does to tests."""

import math
import re
from collections.abc import Iterator, Mapping

from msgspec import Struct

from git_debate.core.text import count, shown_path
from git_debate.core.topic import ChangedFile, Part, Piece

_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@(.*)")


class Cut(Struct, frozen=True):
    text: str
    first: int  # its lines in the new file
    last: int


def numbered(patch: str) -> Iterator[tuple[str, int, int, bool]]:
    """Each line, the numbers that the old and the new file have reached at it, and whether it is inside a hunk."""
    old = new = 0
    inside = False
    for line in patch.removesuffix("\n").split("\n"):
        if line[:1] == "@" and (hunk := _HUNK.match(line)):
            # An empty side is numbered by the line before it.
            old, new, inside = int(hunk[1]) + (hunk[2] == "0"), int(hunk[3]) + (hunk[4] == "0"), True
            yield line, old, new, False
            continue
        inside = inside and not line.startswith("diff ")
        yield line, old, new, inside
        if inside:
            old, new = old + (line[:1] in " -"), new + (line[:1] in " +")


def new_side(patch: str) -> str:
    """As much of the new file as the diff shows, each line at its number."""
    shown = {new: line[1:] for line, _, new, inside in numbered(patch) if inside and line[:1] in " +"}
    return "\n".join(shown.get(number, "") for number in range(1, min(max(shown, default=0), 10**6) + 1))


def size(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def weight(patch: str, limit: int) -> int:
    """Its size, for planning. A line is never cut, so one that is longer than a part fills just one."""
    return size(patch) if len(patch) <= limit else sum(min(size(line) + 1, limit) for line in patch.split("\n"))


def cut(patch: str, count: int) -> list[Cut]:
    """Exactly that many pieces of about one size. Together they hold every line once; some may be empty."""
    header, _, _ = patch.partition("\n@@ ")
    pieces: list[list[tuple[str, int, int, bool]]] = [[] for _ in range(count)]
    total, done, index = size(patch) + 1, 0, 0
    for entry in list(numbered(patch))[header.removesuffix("\n").count("\n") + 1 :]:
        if entry[0][:1] != "\\":  # "No newline at end of file" stays with its line
            index = min(done * count // total, index + 1, count - 1)
        pieces[index].append(entry)
        done += size(entry[0]) + 1
    return [_rebuilt(header.removesuffix("\n"), piece) for piece in pieces]


def _rebuilt(header: str, entries: list[tuple[str, int, int, bool]]) -> Cut:
    lines, run, context = [header], list[tuple[str, int, int, bool]](), ""
    for entry in [*entries, ("", 0, 0, False)]:
        if entry[3]:
            run.append(entry)
            continue
        if run:
            olds, news = (sum(line[:1] in signs for line, *_ in run) for signs in (" -", " +"))
            lines.append(f"@@ -{run[0][1] - (not olds)},{olds} +{run[0][2] - (not news)},{news} @@{context}")
            lines += (line for line, *_ in run)
        hunk, run = _HUNK.match(entry[0]), []
        context = hunk[5] if hunk else ""
        lines += [] if hunk or not entry[0] else [entry[0]]
    return Cut("\n".join(lines) + "\n", entries[0][2] if entries else 0, entries[-1][2] if entries else 0)


_TEST_NAME = re.compile(r"^tests?[_-]|[_.-](?:tests?|spec)$|(?<=[a-z])(?:Tests?|Spec)$")
_TEST_FOLDER = re.compile(r"(?:^|/)(?:tests?|specs?|__tests__|testing)/")


def is_test(path: str) -> bool:
    return bool(_TEST_FOLDER.search(path) or _TEST_NAME.search(_bare(path)))


def stem(path: str) -> str:
    """What a source file, its header and its tests have in common."""
    return _TEST_NAME.sub("", _bare(path)).lower()


def _bare(path: str) -> str:
    name = path.rpartition("/")[2]
    return name.rpartition(".")[0] or name


def plan(sizes: Mapping[str, int], limit: int) -> tuple[Part, ...]:
    """Nothing, if the whole fits. Every file is in exactly one part, or cut into pieces that are."""
    total = sum(sizes.values())
    if total <= limit:
        return ()
    parts: list[list[Piece]] = []
    room = 0
    for family in _families(sizes):
        whole = sum(sizes[path] for path in family)
        if room < whole <= limit:
            room = 0
        for path in family:
            of = max(math.ceil(sizes[path] / limit), 1)
            for index in range(of):
                if not parts or sizes[path] // of > room:
                    parts.append([])
                    room = limit
                parts[-1].append(Piece(path, index, of))
                room -= sizes[path] // of
    return tuple(map(tuple, parts))


def _families(paths: Mapping[str, int]) -> list[list[str]]:
    """Files of one name in one folder, with their tests from wherever those are kept. Neighbours stay neighbours."""
    families: dict[tuple[str, str], list[str]] = {}
    by_stem: dict[str, tuple[str, str]] = {}
    for path in sorted(paths, key=is_test):
        key = path.rpartition("/")[0], stem(path)
        if not is_test(path):
            by_stem.setdefault(key[1], key)
        elif key not in families:
            key = by_stem.get(key[1], key)
        families.setdefault(key, []).append(path)
    return [families[key] for key in sorted(families)]


_CHECK = re.compile(
    r"\b(?:def test|func Test|(?:it|test)\s*\(|assert|expect\s*\(|require\.|raises\b|should\b|t\.(?:Error|Fatal))"
    r"|#\[test\]|@Test\b|\.assert"
)
_SKIP = re.compile(
    r"\.(?:skip\w*|xfail|todo|only|Skip\w*)\b|\bx(?:it|describe)\s*\(|#\[ignore|@(?:Disabled|Ignore|skip)|expectedFailure"
    r"|--deselect|--ignore\b|collect_ignore|testPathIgnorePatterns"
)
_TEST_SETTINGS = re.compile(
    r"(?:^|/)(?:conftest\.py|pytest\.ini|tox\.ini|pyproject\.toml|package\.json|\w+est\.config\.\w+)$"
)


def weakening(file: ChangedFile, patch: str) -> str | None:
    name, tests = shown_path(file.old_path or file.path), is_test(file.old_path or file.path)
    if tests and (file.status == "D" or not is_test(file.path)):
        return f"The revision {'deletes' if file.status == 'D' else 'renames'} the test file {name}."
    inline = file.path.endswith(".rs")  # Rust keeps tests in the source, where .skip() is an iterator's
    if not (tests or inline or _TEST_SETTINGS.search(file.path)):
        return None
    lines = [line for line, _, _, inside in numbered(patch) if inside]
    removed, added = ({line[1:].strip() for line in lines if line[:1] == sign} for sign in "-+")
    lost = sum(bool(_CHECK.search(line)) for line in removed - added)
    skips = any("#[ignore" in line if inline else _SKIP.search(line) for line in added - removed)
    done = [f"removes or rewrites {count(lost, 'test line')}"] * bool(lost) + ["switches tests off"] * skips
    return f"The revision {' and '.join(done)} in {name}. Check that it does not weaken the tests." if done else None
