"""Errors, sorted by who can mend them. Anything else that escapes is a bug of ours."""

import errno

from git_debate.core.values import Usage


class UsageError(Exception):
    """The command, the configuration, the input or the machine's set-up is wrong."""

    def __init__(self, cause: str, way_out: str) -> None:
        super().__init__(f"{cause} {way_out}")
        self.cause = cause
        self.way_out = way_out

    def __reduce__(self) -> tuple[type["UsageError"], tuple[str, str]]:
        """A detached review sends it to the hook that waits."""
        return UsageError, (self.cause, self.way_out)


class CallFailed(Exception):
    """A seat gave no usable reply. It is recorded, and never read as agreement."""

    def __init__(self, cause: str, usage: Usage | None = None) -> None:
        super().__init__(cause)
        self.usage = usage or Usage()


class Cancelled(Exception):
    """The run is stopping, and a call was cut short through no fault of its seat."""

    usage = Usage()  # what it had used by then


def out_of_space(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
