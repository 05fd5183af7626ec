"""Splitting a change that is too large for one brief into parts, with related files together."""

import math
from collections.abc import Mapping

from git_debate.core import lazy
from git_debate.core.topic import Part, Piece

_TEST_NAME = lazy.pattern(r"^tests?[_-]|[_.-](?:tests?|spec)$|(?<=[a-z])(?:Tests?|Spec)$")
_TEST_FOLDER = lazy.pattern(r"(?:^|/)(?:tests?|specs?|__tests__|testing)/")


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
