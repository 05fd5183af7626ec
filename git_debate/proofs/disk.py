"""How much a run has written, measured a little at a time so that the other caps stay watched."""

import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from git_debate.proofs.values import GB, MB, size

_RESERVE = GB // 2
_BLOCK = 4096  # what even an empty file is taken to cost


class Disk:
    def __init__(self, folders: Sequence[Path], cap: int) -> None:
        self._folders, self._cap, self._since = folders, cap, time.time()
        self._free = [_free(folder) for folder in folders]
        self._sizes, self._written = self._walk(), 0

    def excess(self) -> str | None:
        # Free space also shows deleted files that are held open. But others write too, so alone it proves little.
        now = [_free(folder) for folder in self._folders]
        lost = [before - free for before, free in zip(self._free, now, strict=True)]
        if any(free < _RESERVE and gone > max(free, 16 * MB) for free, gone in zip(now, lost, strict=True)):
            return "nearly filled the disk"
        step = 10_000 if max(lost) > self._cap else 300
        sizes = list(islice(self._sizes, step))
        self._written += sum(sizes)
        if self._written > self._cap:
            return f"wrote more than {size(self._cap)} to disk"
        if len(sizes) < step:
            self._sizes, self._written = self._walk(), 0
        return None

    def _walk(self) -> Iterator[int]:
        for entry in _entries(self._folders):
            with suppress(OSError):
                facts = entry.stat(follow_symlinks=False)
                yield max(facts.st_blocks * 512 // max(facts.st_nlink, 1), _BLOCK) * (facts.st_ctime >= self._since)


def _entries(folders: Sequence[Path]) -> Iterator[os.DirEntry[str]]:
    waiting = list(map(str, folders))
    while waiting:
        with suppress(OSError), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                yield entry
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)


def _free(folder: Path) -> int:
    # The parent, which the script cannot remove.
    return shutil.disk_usage(folder.parent).free
