"""Working on the text of diffs: numbering it, and seeing what it does to tests."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from git_debate.core.text import count, shown_path
from git_debate.core.topic import ChangedFile

HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@(.*)")
_MAX_LINE_NUMBER = 10**6

_TEST_NAME = re.compile(r"^tests?(?:[_-]|$)|^conftest$|[_.-](?:tests?|spec)$|(?<=[a-z])(?:Tests?|Spec)$")
_TEST_FOLDER = re.compile(r"(?:^|/)(?:tests?|specs?|__tests__|testing|testdata|__snapshots__)/|\.snap$")
# Outside a folder of tests, such a file specifies something else, such as an API.
_SPECIFICATION = re.compile(r"[_.-]spec\.(?:py|go|rs|[ch]|ya?ml|json|md)$")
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
_SKIPS_OTHERS = re.compile(r"\.only\b")
_PLATFORM = re.compile(
    r"sys\.platform|os\.name|platform\.\w+\(|runtime\.GO(?:OS|ARCH)|process\.(?:platform|arch)|OnOs\b|\bWIN\b"
    r"|(?i:\bis_?(?:windows|linux|macos)\b)"
)
_CONDITION = re.compile(r"(?i)\bif\b|skip_?(?:if|unless)|OnOs\b")
_TEST_START = re.compile(
    r"(?:async )?def test|class Test|func Test|x?(?:it|test|describe)(?:\.\w+)*\s*\("
    r"|(?:async )?fn |(?:\w+ )?(?:void|fun) "
)


class Line(NamedTuple):
    """A line of a diff, with the numbers that the old and the new file have reached at it."""

    text: str
    old: int
    new: int
    in_hunk: bool


def numbered(patch: str) -> Iterator[Line]:
    old = new = 0
    in_hunk = False
    for text in patch.removesuffix("\n").split("\n"):
        sign = text[:1]
        if sign == "@" and (header := HUNK.match(text)):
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


def is_test(path: str) -> bool:
    if _TEST_FOLDER.search(path):
        return True
    return bool(_TEST_NAME.search(_name_without_suffix(path))) and not _SPECIFICATION.search(path)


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
    if _switches_tests_off(file, lines, skip):
        effects.append("switches tests off")
    if not effects:
        return None
    return f"The revision {' and '.join(effects)} in {name}. Check that it does not weaken the tests."


def _switches_tests_off(file: ChangedFile, lines: Sequence[str], skip: re.Pattern[str]) -> bool:
    """Whether these lines of a diff add a skip that keeps a test from running which ran before."""
    removed = {line[1:].strip() for line in lines if line.startswith("-")}
    is_new_file = file.status == "A" and not _TEST_SETTINGS.search(file.path)
    for edited, run in groupby(lines, key=lambda line: line[:1] in ("+", "-")):
        edit = list(run) if edited else []
        added = [line[1:] for line in edit if line.startswith("+")]
        rewrites_a_test = any(_TEST_START.match(line[1:].strip()) for line in edit if line.startswith("-"))
        for index, line in enumerate(added):
            if is_new_file or line.strip() in removed or not skip.search(line):
                continue
            is_in_a_new_test = not rewrites_a_test and _is_in_a_test(added, index)
            if _SKIPS_OTHERS.search(line) or not (is_in_a_new_test or _is_a_platform_guard(added, index)):
                return True
    return False


def _is_a_platform_guard(added: Sequence[str], index: int) -> bool:
    """The condition may be on the line above the skip or, as its first argument, on the line below."""
    below = added[index + 1 : index + 2] if added[index].rstrip().endswith("(") else []
    above = [line for line in added[max(index - 1, 0) : index] if line.lstrip().startswith("if")]
    statement = " ".join([*above, added[index], *below])
    return bool(_CONDITION.search(statement) and _PLATFORM.search(statement))


def _is_in_a_test(added: Sequence[str], index: int) -> bool:
    """Whether a test that begins among these lines has this line, as an annotation or in its body."""
    line = added[index]
    starts = [number for number, each in enumerate(added) if _TEST_START.match(each.strip())]
    if line.lstrip().startswith(("@", "#[")):
        return any(number > index for number in starts)
    return any(number == index or (number < index and _indent(added[number]) < _indent(line)) for number in starts)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
