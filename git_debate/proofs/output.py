"""Keeping a bounded part of what a run prints, and telling the script's part from what came before it."""

import re
import secrets
from dataclasses import dataclass, field
from pathlib import Path

_FIRST, _LAST = 16_000, 48_000


@dataclass(frozen=True)
class Marks:
    """Lines that the entry script prints. An exit status alone cannot say whether the script was ever reached."""

    entered: str = field(default_factory=lambda: secrets.token_hex(16))
    started: str = field(default_factory=lambda: secrets.token_hex(16))


class Output:
    def __init__(self, marks: Marks) -> None:
        self._awaited = [f"{mark}\n".encode() for mark in (marks.entered, marks.started)]
        self._first, self._last = bytearray(), bytearray()
        self.total = 0

    @property
    def entered(self) -> bool:
        return len(self._awaited) < 2

    @property
    def started(self) -> bool:
        return not self._awaited

    def add(self, chunk: bytes) -> None:
        self._last += chunk
        self.total += len(chunk)
        while self._awaited and self._awaited[0] in self._last:
            self._last = self._last.partition(self._awaited.pop(0))[2]
            self._first, self.total = bytearray(), len(self._last)
        self._first += self._last[:-_LAST][: _FIRST - len(self._first)]
        del self._last[:-_LAST]

    def text(self, *roots: Path) -> str:
        """With paths below these roots made relative, so that runs on different checkouts read alike."""
        missing = self.total - len(self._first) - len(self._last)
        gap = f"\n[{missing:,} bytes left out]\n".encode() if missing else b""
        text = (self._first + gap + self._last).decode(errors="replace")
        for root in roots:
            pattern = rf"(?<![\w.-])(?:file://)?{re.escape(str(root))}(?:(/)(?=[\w.@])|(?![\w-]|\.\w))"
            text = re.sub(pattern, lambda match: "" if match[1] else ".", text)
        return text
