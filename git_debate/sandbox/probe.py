"""Whether this machine can make a sandbox. Every review asks, and most then run no proof, so it imports little."""

import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from msgspec import Struct

from git_debate import process
from git_debate.core.errors import CallFailed

SYSTEM = sys.platform
ISOLATION = ("--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--new-session", "--die-with-parent")
# Root needs no capability to write to /proc/sys.
KERNEL = ("--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev")
_INSTALL = "Install it: `sudo apt install bubblewrap`, `sudo dnf install bubblewrap` or `sudo pacman -S bubblewrap`."
# Each row is a setting under /proc/sys, the value at which it forbids user namespaces, and what to do about it.
_SWITCHES = (
    (
        "kernel/apparmor_restrict_unprivileged_userns",
        "1",
        "AppArmor forbids it user namespaces. Load its bwrap-userns-restrict profile (docs/sandbox.md says how), "
        "or run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`.",
    ),
    (
        "kernel/unprivileged_userns_clone",
        "0",
        "Allow user namespaces: `sudo sysctl kernel.unprivileged_userns_clone=1`.",
    ),
    (
        "user/max_user_namespaces",
        "0",
        "Allow user namespaces: `sudo sysctl user.max_user_namespaces=15000`.",
    ),
)
_OTHERWISE = "It needs user namespaces, which containers often forbid. Run on the host, or allow them in the container."


class Bubblewrap(Struct, frozen=True):
    program: str = ""
    recent: bool = False  # it knows --size and --disable-userns
    problem: tuple[str, str] | None = None


def sandbox_problem() -> tuple[str, str] | None:
    """Why there is no working sandbox, and how to get one. It is tried once for each process."""
    if SYSTEM == "linux":
        return bubblewrap().problem
    if SYSTEM == "darwin":
        # This loads most of the package, which the probe on Linux does not need.
        from git_debate.sandbox import seatbelt

        return seatbelt.problem()
    return f"There is no sandbox for {SYSTEM}.", "Run on Linux or macOS."


@cache
def bubblewrap() -> Bubblewrap:
    program = process.find_program("bwrap")
    if not program:
        return Bubblewrap(problem=("bubblewrap (bwrap) is not installed, or not on PATH.", _INSTALL))
    failure = _try_sandbox(program, "--disable-userns", "--size", "4096", "--tmpfs", "/dev/shm")
    if not failure:
        return Bubblewrap(program, recent=True)
    failure = _try_sandbox(program)
    if failure:
        cause = f"bubblewrap cannot make a sandbox here: {failure.rstrip('.')}."
        return Bubblewrap(problem=(cause, _way_out()))
    return Bubblewrap(program)


def _try_sandbox(program: str, *options: str) -> str | None:
    """Return what went wrong, or None if it worked."""
    argv = [program, *ISOLATION, "--ro-bind", "/", "/", *KERNEL, *options, "/bin/sh", "-c", "echo inside"]
    try:
        finished = process.run(argv, cwd=Path("/"), env={}, timeout=30)
    except CallFailed as error:
        return str(error)
    if finished.code == 0 and finished.stdout == "inside\n":
        return None
    return finished.failure()


def _way_out() -> str:
    for switch, forbidding, advice in _SWITCHES:
        with suppress(OSError):
            value = Path("/proc/sys", switch).read_text().strip()
            if value == forbidding:
                return advice
    return _OTHERWISE
