"""The repositories under review. Each added line is unique, so that it can be looked for in what was sent."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.speed.machine import Machine

GUARDED = "def mean(xs):\n    return sum(xs) / len(xs) if xs else 0\n"
BUGGY = "def mean(xs):\n    return sum(xs) / len(xs)\n"
Commit = Mapping[str, str]  # the files that it writes


@dataclass(frozen=True)
class Change:
    """The last commits of a repository's branch `work`."""

    path: Path
    commits: int
    lines: frozenset[str]  # those that they add


def small(machine: Machine, name: str, bystanders: int = 0) -> Change:
    """Three commits that add 300 lines to six files. One of those lines drops a guard against an empty list."""
    others = {f"lib/{n // 100}/file_{n}.py": f"NUMBER = {n}\n" for n in range(bystanders)}
    commits = [{"stats.py": BUGGY + _source(0, 49)} | _modules([1], 50), _modules([2, 3], 50), _modules([4, 5], 50)]
    return _repository(machine, name, {"stats.py": GUARDED} | _modules(range(1, 6), 0) | others, commits)


def large(machine: Machine, name: str) -> Change:
    """One commit that adds 20,000 lines to 100 files."""
    return _repository(machine, name, _modules(range(100), 0), [_modules(range(100), 200)])


def _modules(numbers: Iterable[int], lines: int) -> dict[str, str]:
    return {f"module_{number}.py": f"# Values, part {number}\n{_source(number, lines)}" for number in numbers}


def _source(file: int, lines: int) -> str:
    return "".join(f"value_{file:02}_{n:03} = max({n:3} * 311, {file:2}) + {n % 89:2}\n" for n in range(lines))


def _repository(machine: Machine, name: str, start: Commit, commits: Sequence[Commit]) -> Change:
    path = machine.root / name
    machine.git(machine.root, "init", "-q", "-b", "work", path)
    machine.git(path, "fast-import", "--quiet", stdin="".join(map(_imported, (start, *commits))).encode())
    machine.git(path, "reset", "-q", "--hard")
    machine.git(path, "branch", "main", f"HEAD~{len(commits)}")
    return Change(path, len(commits), _lines(commits) - _lines([start]))


def _lines(commits: Sequence[Commit]) -> frozenset[str]:
    return frozenset(line for commit in commits for text in commit.values() for line in text.splitlines())


def _imported(commit: Commit) -> str:
    head = "commit refs/heads/work\ncommitter Bench <bench@localhost> 1767225600 +0000\ndata 15\nAdd the values\n"
    return head + "".join(f"M 100644 inline {path}\ndata {len(text)}\n{text}" for path, text in commit.items())
