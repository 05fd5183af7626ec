"""What earlier readings still cover once the commits that they read have been amended or rebased.

The exact versions are then gone from the branch, so readings are chosen by how near they bring the files to the head.
That measure only chooses. Whatever differs between the place that is reached and the head is shown to a reviewer.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from msgspec import Struct

from git_debate.core.coverage import ABSENT, Progress, Reading, Search

_MAX_READINGS = 100  # the latest ones
_MAX_TRIED = 6  # in one move, since each try costs git processes


class Merge(Struct, frozen=True):
    """An edit of a file, as git carries it over to another version of that file."""

    version: str  # with markers, if there is a conflict
    conflicts: bool
    same_patch: bool  # a reviewer would be shown the very same hunks, with the same lines around them


class Contents(Protocol):
    def load(self, versions: Iterable[str]) -> None:
        """Read these at once, which is quicker than one by one."""

    def lines(self, version: str) -> Counter[bytes] | None:
        """None for what is no text in this repository."""

    def merge(self, step: tuple[str, str], onto: str) -> Merge | None: ...


class _Move(Struct, frozen=True):
    progress: Progress
    whole: bool  # nothing of the reading has to be looked at again


@dataclass(frozen=True)
class Rewritten:
    search: Search
    contents: Contents
    counts: Callable[[str], bool]  # whether a debate may be relied on
    may_recall: Callable[[str], bool]  # whether code that it read, and the branch no longer has, may be shown

    def furthest(self, exact: Progress) -> Progress:
        """`exact` is how far the readings lead through the versions that the branch has now."""
        latest = self.search.readings[:_MAX_READINGS]
        steps = [self.search.steps[path] for path in self.search.wanted if path in self.search.steps]
        steps += [step for reading in latest for step in self._shown(reading).values()]
        self.contents.load(version for step in steps for version in step)
        reached = list(self._walk(self.search.progress({}, ()), latest))
        if exact.versions:
            reached += self._walk(exact, latest)
        starts = [progress for progress in reached if self._is_a_start(progress)]
        return min([exact, *starts], key=self._distance)

    def _walk(self, progress: Progress, readings: Sequence[Reading]) -> Iterator[Progress]:
        """Each move comes nearer to the head, so the walk ends."""
        whole = True
        while progress.unread and (move := self._best_move(progress, readings)):
            progress, whole = move.progress, whole and move.whole
            # What did not fit has to come before a reviewer, whatever later readings do to that file.
            if whole or progress.unread:
                yield progress

    def _best_move(self, start: Progress, readings: Sequence[Reading]) -> _Move | None:
        """A conflict may come only of taking the readings in the wrong order, so one that fits whole goes first."""
        distance = self._distance(start)
        gains = [(self._gain(start.versions, reading), reading) for reading in readings]
        ranked = [reading for gain, reading in sorted(gains, key=lambda pair: -pair[0]) if gain > 0]
        usable = (reading for reading in ranked if self.counts(reading.debate))
        partial = []
        for _, reading in zip(range(_MAX_TRIED), usable, strict=False):
            move = self._move_after_earlier(start, reading, readings)
            if move and self._distance(move.progress) < distance:
                if move.whole:
                    return move
                partial.append(move)
        return min(partial, key=lambda move: self._distance(move.progress), default=None)

    def _move_after_earlier(self, start: Progress, reading: Reading, readings: Sequence[Reading]) -> _Move | None:
        """Work that was pushed bit by bit was read bit by bit, so a reading may fit only after those before it."""
        alone = self._move(start, reading)
        if alone and alone.whole:
            return alone
        older = readings[readings.index(reading) + 1 :]
        earlier = next((each for each in older if self._prepares(start, each, reading)), None)
        first = self._move_after_earlier(start, earlier, older) if earlier else None
        second = self._move(first.progress, reading) if first else None
        both = _Move(second.progress, first.whole and second.whole) if first and second else None
        moves = filter(None, (alone, both))
        return min(moves, key=lambda move: (not move.whole, self._distance(move.progress)), default=None)

    def _prepares(self, start: Progress, earlier: Reading, later: Reading) -> bool:
        """Whether it ends where the later one begins, with an edit that the files do not seem to have yet."""
        for path, (old, new) in self._shown(earlier).items():
            if new != ABSENT and path in later.steps and later.steps[path][0] == new:
                now = self._now(start.versions, path)
                if _difference(now, self._lines(old)) <= _difference(now, self._lines(new)):
                    return self.counts(earlier.debate)
        return False

    def _move(self, start: Progress, reading: Reading) -> _Move | None:
        search = self.search
        versions = dict(start.versions)
        whole = True
        for path, step in self._shown(reading).items():
            current = search.current(start.versions, path)
            if current in step or search.leads_on(path, current, step):
                versions[path] = step[1]
                continue
            merge = self.contents.merge(step, current)
            if merge and merge.same_patch:
                versions[path] = merge.version
                continue
            whole = False
            head = search.at_head(path)
            if merge and merge.conflicts and head != step[1]:
                versions[path] = merge.version  # as of a merge, the reviewer reads how the conflict was resolved
            elif path not in search.wanted or current == head:
                return None  # the file's edit has to be read anew, and this change does not show it
        if search.moves_unread_lines(start.versions, reading):
            return None
        return _Move(search.progress(versions, (*start.debates, reading.debate)), whole)

    def _shown(self, reading: Reading) -> dict[str, tuple[str, str]]:
        """It does not matter what has become of a file that nobody reads, such as a lock file."""
        return {path: step for path, step in reading.steps.items() if path not in reading.skipped}

    def _is_a_start(self, progress: Progress) -> bool:
        """A version that the branch does not hold can only be the old side in the diff of a file that is read."""
        search = self.search
        foreign = {path: each for path, each in progress.versions.items() if (path, each) not in search.history}
        for path, version in foreign.items():
            if path not in search.wanted or self.contents.lines(version) is None:
                return False
        return not foreign or all(map(self.may_recall, progress.debates))

    def _distance(self, progress: Progress) -> int:
        """About as many lines as are left to read. Each file counts too, since its lines may only have moved."""
        return sum(1 + _difference(self._now(progress.versions, path), self._wanted(path)) for path in progress.unread)

    def _gain(self, versions: Mapping[str, str], reading: Reading) -> int:
        """By how many lines the reading would bring the files nearer to the head. Their order is left aside."""
        gain = 0
        for path, (old, new) in self._shown(reading).items():
            before, wanted = self._now(versions, path), self._wanted(path)
            # The file may have none of the edit yet, or a part of it.
            guesses = (before + self._lines(new) - self._lines(old), self._lines(new))
            gain += _difference(before, wanted) - min(_difference(after, wanted) for after in guesses)
        return gain

    def _now(self, versions: Mapping[str, str], path: str) -> Counter[bytes]:
        return self._lines(self.search.current(versions, path))

    def _wanted(self, path: str) -> Counter[bytes]:
        return self._lines(self.search.at_head(path))

    def _lines(self, version: str) -> Counter[bytes]:
        lines = self.contents.lines(version)
        return Counter([version.encode()]) if lines is None else lines


def _difference(one: Counter[bytes], other: Counter[bytes]) -> int:
    return (one - other).total() + (other - one).total()
