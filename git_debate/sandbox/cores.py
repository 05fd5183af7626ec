"""How many cores this process can keep busy. A container is often allowed far fewer than the machine has."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_GROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")


def usable_cores() -> int:
    limits = [os.cpu_count() or 1]
    if sys.platform == "linux":
        limits += [len(os.sched_getaffinity(0)), *_quotas()]
    return min(limits)


def _quotas() -> Iterator[int]:
    """Those of our control group and of the groups above it, in the files of either version."""
    groups = {Path()}
    with suppress(OSError):
        for line in _MEMBERSHIP.read_text(errors="replace").splitlines():
            group = Path(line.partition(":/")[2])
            groups |= {group, *group.parents}
    for group in groups:
        first_version = _GROUPS / "cpu" / group
        yield from _quota(_GROUPS / group / "cpu.max")
        yield from _quota(first_version / "cpu.cfs_quota_us", first_version / "cpu.cfs_period_us")


def _quota(*files: Path) -> Iterator[int]:
    """The files hold the time that is allowed and its period. Without a limit, the first is `max` or -1."""
    with suppress(OSError, ValueError):
        allowed, period = (int(word) for file in files for word in file.read_text().split())
        if allowed > 0:
            yield math.ceil(allowed / period)
