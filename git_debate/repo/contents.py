"""The text of files by their versions, and an edit of one version carried over to another."""

import re
import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from git_debate.core.coverage import ABSENT
from git_debate.core.rewritten import Merge
from git_debate.repo import lfs
from git_debate.repo.git import Repository
from git_debate.repo.versions import BLOB_DIFF

_LABELS = ("-L", "the new base", "-L", "the old base", "-L", "as it was read")
_MARKER = re.compile(rb"^<{7} the new base\r?$", re.MULTILINE)
_HEADING = re.compile(rb"^@@ -.*", re.MULTILINE)


class Contents:
    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        self._texts: dict[str, bytes | None] = {ABSENT: b""}
        self._lines: dict[str, Counter[bytes]] = {}
        self._merges: dict[tuple[str, str, str], Merge | None] = {}

    def load(self, versions: Iterable[str]) -> None:
        missing = list(set(versions) - set(self._texts))
        if not missing:
            return
        for version, data in zip(missing, self._repo.blobs(list(map(_blob, missing))), strict=True):
            is_text = data is not None and b"\0" not in data and not lfs.is_pointer(data)
            self._texts[version] = data if is_text else None

    def lines(self, version: str) -> Counter[bytes] | None:
        text = self._text(version)
        if text is None:
            return None
        if version not in self._lines:
            self._lines[version] = Counter(text.split(b"\n") if text else ())
        return self._lines[version]

    def merge(self, step: tuple[str, str], onto: str) -> Merge | None:
        """None unless all three are text files, and `onto` has the mode that the edit began with."""
        key = (*step, onto)
        if key not in self._merges:
            self._merges[key] = self._merge(*key)
        return self._merges[key]

    def _text(self, version: str) -> bytes | None:
        self.load([version])
        return self._texts[version]

    def _merge(self, old: str, new: str, onto: str) -> Merge | None:
        sides = (onto, old, new)
        if not all(version.startswith("100") for version in sides) or _mode(onto) != _mode(old):
            return None
        with tempfile.TemporaryDirectory(prefix="git-debate-") as folder:
            files = [Path(folder, str(number)) for number in range(len(sides))]
            for file, version in zip(files, sides, strict=True):
                text = self._text(version)
                if text is None:
                    return None
                file.write_bytes(text)
            # Its exit status is the number of conflicts. If it fails, it prints nothing.
            merged = self._repo.git.run("merge-file", "--stdout", *_LABELS, *map(str, files), check=False)
        if not merged:
            return None
        blob = self._repo.git.text("hash-object", "-w", "--no-filters", "--stdin", stdin=merged)
        version = f"{_mode(new)} {blob}"
        self._texts[version] = merged
        conflicts = _MARKER.search(merged) is not None
        return Merge(version, conflicts, not conflicts and self._hunks(old, new) == self._hunks(onto, version))

    def _hunks(self, old: str, new: str) -> bytes:
        """With the lines around them. A heading is left out, since git takes its words from any distance above."""
        patch = self._repo.git.run("diff", "-U3", "--inter-hunk-context=0", *BLOB_DIFF, _blob(old), _blob(new))
        return b"@@".join(_HEADING.split(patch)[1:])


def _mode(version: str) -> str:
    return version.partition(" ")[0]


def _blob(version: str) -> str:
    return version.partition(" ")[2]
