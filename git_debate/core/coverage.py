"""Which parts of a change have been read: by one reviewer, and by earlier debates together."""

import heapq
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec import Struct

from git_debate.core.topic import Change, ChangedFile

ABSENT = ""  # the version of a file that does not exist; any other is a mode and an object id
_MAX_STATES = 500
_NOT_SOURCE = re.compile(
    r"(\.(md|markdown|rst|txt|adoc|json|toml|ya?ml|lock|ini|cfg|csv|svg)"
    r"|(^|/)(licen[cs]e|copying|notice|authors|readme|changelog|codeowners|\.git\w+|\.editorconfig))$",
    re.IGNORECASE,
)

Steps = Mapping[str, tuple[str, str]]
"""For each changed path, its version before and after."""


class Reading(Struct, frozen=True):
    """A diff that a reviewer was shown."""

    debate: str
    steps: Steps
    skipped: tuple[str, ...] = ()  # the paths among them of which it saw only the name
    since: Mapping[str, str] = {}  # the versions that earlier debates had read, and from which its diff began

    def starts(self) -> list["Reading"]:
        """It covers the way from the base and, once the earlier part has been pushed, the way from there."""
        if not self.since:
            return [self]
        steps = {path: (self.since.get(path, old), new) for path, (old, new) in self.steps.items()}
        return [self, Reading(self.debate, steps, self.skipped)]


class Progress(Struct, frozen=True):
    """How far earlier readings lead from a change's base towards its head."""

    versions: Mapping[str, str]  # of the files that they take past the base
    debates: tuple[str, ...]
    unread: tuple[str, ...]


@dataclass(frozen=True)
class Search:
    """A reading counts whole or not at all, since a reviewer judges the files of a change together."""

    steps: Steps  # of the whole change
    wanted: Collection[str]  # the paths that have to be read
    history: Mapping[tuple[str, str], int]  # each version that the change's commits hold, with its place in time
    in_base: Callable[[str], str]
    # Whether the lines that differ between a file's version and the end of a step were all shown in that step.
    shows: Callable[[str, tuple[str, str]], bool]
    readings: Sequence[Reading]  # the latest first

    def furthest(self, counts: Callable[[str], bool]) -> Progress:
        """`counts` says whether a debate may be relied on. It is asked only of those that would help."""
        best = self.progress({}, ())
        queue = [(self._rank(best), 0, best)]
        seen = {frozenset(best.versions.items())}
        readings = [start for reading in self.readings for start in reading.starts()]
        while queue and best.unread and len(seen) < _MAX_STATES:
            _, _, reached = heapq.heappop(queue)
            for reading in readings:
                versions = self._after(reached.versions, reading, by_lines=reached is best)
                if versions is None or frozenset(versions.items()) in seen or not counts(reading.debate):
                    continue
                if self.moves_unread_lines(reached.versions, reading):
                    continue
                seen.add(frozenset(versions.items()))
                progress = self.progress(versions, (*reached.debates, reading.debate))
                heapq.heappush(queue, (self._rank(progress), len(seen), progress))
                if self._is_on_the_way(versions) and self._rank(progress) < self._rank(best):
                    best = progress
        return best

    def _after(self, versions: Mapping[str, str], reading: Reading, by_lines: bool) -> dict[str, str] | None:
        """Comparing lines takes time, so it is done only to get on from the furthest place."""
        for path, step in reading.steps.items():
            current = self.current(versions, path)
            if current not in step and not (by_lines and self.leads_on(path, current, step)):
                return None
        after = {**versions, **{path: new for path, (_, new) in reading.steps.items()}}
        return {path: version for path, version in after.items() if version != self._base(path)}

    def leads_on(self, path: str, current: str, step: tuple[str, str]) -> bool:
        """Whether a step that began elsewhere showed the way from this version to a later one of the change."""
        has_been_passed = self.history.get((path, step[1]), 0) <= self._time_of(path, current)
        return (step[1] == self.at_head(path) or not has_been_passed) and self.shows(current, step)

    def _time_of(self, path: str, version: str) -> int:
        return 0 if version == self._base(path) else self.history.get((path, version), 0)

    @cached_property
    def _unseen(self) -> set[tuple[str, str]]:
        return {(path, each.steps[path][1]) for each in self.readings for path in each.skipped}

    def moves_unread_lines(self, versions: Mapping[str, str], reading: Reading) -> bool:
        """Of a renamed file a reviewer sees only what differs from the old one, so that has to be known already."""
        steps = reading.steps.items()
        if not any(old == ABSENT and self.current(versions, path) != new for path, (old, new) in steps):
            return False
        deleted = [(path, old) for path, (old, new) in steps if new == ABSENT]
        return any(
            self.current(versions, path) != old or (path in versions and (path, old) in self._unseen)
            for path, old in deleted
        )

    def current(self, versions: Mapping[str, str], path: str) -> str:
        return versions[path] if path in versions else self._base(path)

    def at_head(self, path: str) -> str:
        return self.steps[path][1] if path in self.steps else self.in_base(path)

    def progress(self, versions: Mapping[str, str], debates: tuple[str, ...]) -> Progress:
        versions = {path: version for path, version in versions.items() if version != self._base(path)}
        unread = [path for path in self.wanted if path in self.steps and versions.get(path) != self.steps[path][1]]
        # A file that was read in a changed form, and has been put back since, differs from what the reviewer saw.
        put_back = [path for path in versions if path not in self.steps]
        return Progress(versions, debates, (*unread, *put_back))

    def _rank(self, progress: Progress) -> tuple[int, int]:
        return len(progress.unread), -sum(self.history.get(item, 0) for item in progress.versions.items())

    def _is_on_the_way(self, versions: Mapping[str, str]) -> bool:
        """Another branch may have been read from the same base. Its diff is no start for reading this one."""
        return all(item in self.history for item in versions.items())

    def _base(self, path: str) -> str:
        return self.steps[path][0] if path in self.steps else self.in_base(path)


def showed_as_much(old: Change, new: Change) -> bool:
    """Whether an earlier debate was shown as much of each file as a new one would be."""
    earlier = {file.path: file for file in old.files}
    wanted = [file for file in new.files if file.path in earlier and not file.skipped]
    return all(_shows_as_much(earlier[file.path], file) for file in wanted)


def _shows_as_much(old: ChangedFile, new: ChangedFile) -> bool:
    if old.skipped or (old.partly and not new.partly):
        return False
    # A debate that saw only a pointer, or a submodule's commit id, has not read what that stands for.
    return old.held_in is not None or new.held_in is None


def is_source(path: str) -> bool:
    return not _NOT_SOURCE.search(path)


def nothing_read(change: Change, uncovered: Collection[str]) -> bool:
    return any(not file.skipped for file in change.files) and none_vouches(change.files, uncovered)


def none_vouches(files: Iterable[ChangedFile], uncovered: Collection[str]) -> bool:
    """A parsed package.json does not vouch for the Go files beside it: where there is source, only source counts."""
    offered = [file for file in files if not file.skipped]
    source = [file for file in offered if is_source(file.path)] or offered
    unread = set(uncovered)
    # Nor does a file that is gone, or one in which no line changed.
    if written := [file for file in source if file.status != "D" and (file.added, file.removed) != (0, 0)]:
        return all(file.path in unread for file in written)
    return not source or any(file.path in unread for file in source)
