"""The sandbox on Linux. It starts from an empty root, and shows the tree under test at the repository's own path."""

import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from git_debate import process
from git_debate.core.errors import CallFailed
from git_debate.proofs import seccomp
from git_debate.proofs.launcher import FILTER_DESCRIPTOR, INFO_DESCRIPTOR
from git_debate.proofs.lending import Loans
from git_debate.proofs.paths import home, make_way, real, within
from git_debate.proofs.stage import Stage
from git_debate.proofs.values import NotRun
from git_debate.proofs.view import View, object_folders

_ISOLATION = ("--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--new-session", "--die-with-parent")
# Root needs no capability to write to /proc/sys.
_KERNEL = ("--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev")
_TEMPORARY = ("/tmp", "/var/tmp", "/dev/shm")
_INSTALL = "Install it: `sudo apt install bubblewrap`, `sudo dnf install bubblewrap` or `sudo pacman -S bubblewrap`."
_SWITCHES = (
    ("kernel/apparmor_restrict_unprivileged_userns", "1",
     "AppArmor forbids it user namespaces. Load its bwrap-userns-restrict profile (docs/sandbox.md says how), "
     "or run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`."),
    ("kernel/unprivileged_userns_clone", "0",
     "Allow user namespaces: `sudo sysctl kernel.unprivileged_userns_clone=1`."),
    ("user/max_user_namespaces", "0", "Allow user namespaces: `sudo sysctl user.max_user_namespaces=15000`."),
)  # fmt: skip
_OTHERWISE = "It needs user namespaces, which containers often forbid. Run on the host, or allow them in the container."


@dataclass(frozen=True)
class _Trial:
    program: str = ""
    recent: bool = False  # it knows --size and --disable-userns
    problem: tuple[str, str] | None = None


@cache
def _trial() -> _Trial:
    program = process.find_program("bwrap")
    if not program:
        return _Trial(problem=("bubblewrap (bwrap) is not installed, or not on PATH.", _INSTALL))
    if not _failure(program, "--disable-userns", "--size", "4096", "--tmpfs", "/dev/shm"):
        return _Trial(program, recent=True)
    if failure := _failure(program):
        return _Trial(problem=(f"bubblewrap cannot make a sandbox here: {failure.rstrip('.')}.", _way_out()))
    return _Trial(program)


def _failure(program: str, *options: str) -> str | None:
    argv = [program, *_ISOLATION, "--ro-bind", "/", "/", *_KERNEL, *options, "/bin/sh", "-c", "echo inside"]
    try:
        finished = process.run(argv, cwd=Path("/"), env={}, timeout=30)
    except CallFailed as error:
        return str(error)
    return None if (finished.code, finished.stdout) == (0, "inside\n") else finished.failure()


def _way_out() -> str:
    for switch, forbidding, advice in _SWITCHES:
        with suppress(OSError):
            if Path("/proc/sys", switch).read_text().strip() == forbidding:
                return advice
    return _OTHERWISE


def problem() -> tuple[str, str] | None:
    return _trial().problem


def enclose(stage: Stage, view: View, loans: Loans) -> tuple[list[str], dict[str, str]]:
    """What to put before a command, and the variables that go with it."""
    (stage.private / "filter").write_bytes(seccomp.program())
    mounts = _Mounts(stage, view)
    argv = [
        _trial().program, *_ISOLATION, *(["--disable-userns"] if _trial().recent else []), *_KERNEL,
        "--seccomp", str(FILTER_DESCRIPTOR), "--info-fd", str(INFO_DESCRIPTOR),
        *mounts.machine(), *mounts.lent(loans), *mounts.objects(), *mounts.sealed(), "--chdir", "/", "--",
    ]  # fmt: skip
    return argv, {"HOME": str(mounts.home), "TMPDIR": "/tmp"}


class _Mounts:
    def __init__(self, stage: Stage, view: View) -> None:
        self._stage, self._view, self._workspace = stage, view, stage.workspace
        self._blank = [Path("/"), Path("/dev")]
        self._empty = stage.private / "empty"
        self._empty.touch()
        # At its usual path, where toolchains look for themselves.
        self.home = real(home())
        if self.home == Path("/") or not self.home.is_dir() or within(self.home, [stage.seen_tree, *view.readable]):
            self.home = Path("/run/home")

    def machine(self) -> list[str]:
        """From the root down, since what a path needs depends on the mount that it lies in."""
        view = self._view
        wanted = {
            **dict.fromkeys(view.links, "link"), **dict.fromkeys(view.readable, "shown"),
            **dict.fromkeys(filter(os.path.exists, view.hidden), "hidden"),
            **dict.fromkeys((*map(Path, _TEMPORARY), self.home), "temporary"), self._workspace.top: "tree",
        }  # fmt: skip
        made = {Path("/"): "hidden"}
        argv = ["--ro-bind", str(self._stage.kit), str(self._stage.seen_kit)]
        for path in sorted(wanted):
            kind, around = wanted[path], next((made[folder] for folder in path.parents if folder in made), "hidden")
            if around != "tree" and (kind in ("tree", "temporary") or (kind == "hidden") == (around == "shown")):
                made[path] = kind
                argv += self._mount(kind, path)
        return argv

    def _mount(self, kind: str, path: Path) -> list[str]:
        if kind == "link":
            return ["--symlink", self._view.links[path], str(path)]
        if kind == "shown":
            return ["--ro-bind-try", str(path), str(path)]
        if kind == "tree":
            return ["--bind", str(self._workspace.tree), str(path)]
        return self._temporary(path) if kind == "temporary" else self._cover(path, path.is_dir())

    def _temporary(self, path: Path) -> list[str]:
        if _trial().recent:
            return ["--size", str(self._workspace.caps.temporary), "--tmpfs", str(path)]
        return ["--bind", str(self._stage.folder(str(path).replace("/", "-"))), str(path)]  # under the cap on disk

    def _cover(self, path: Path, folder: bool) -> list[str]:
        if not folder:
            return ["--ro-bind", str(self._empty), str(path)]
        self._blank.append(path)
        return ["--tmpfs", str(path)]

    def lent(self, loans: Loans) -> list[str]:
        top, argv = self._workspace.top, []
        for name, source in loans.attached.items():
            argv += ["--ro-bind", str(source), str(top / name)]
        for name in loans.caches:
            argv += self._temporary(top / name)
        for name in loans.environments:
            settings = top / name / "pip.conf"  # may hold the password of an index
            if settings.is_file() and not settings.is_symlink():
                argv += self._cover(settings, folder=False)
        return argv

    def objects(self) -> list[str]:
        """The tree's .git names the real objects by a path that the tree itself now covers."""
        name = Path(".git/objects/info/alternates")
        if not make_way(self._workspace.tree, name) or (self._workspace.tree / name).is_symlink():
            raise NotRun("The scratch checkout was not reset after its last use.")
        argv, places = [], []
        for number, folder in enumerate(object_folders(self._workspace.objects)):
            places.append(place := Path(f"/run/git-objects/{number}"))
            argv += ["--ro-bind", str(folder), str(place)]
            if (folder / "info/alternates").is_file():
                argv += self._cover(place / "info/alternates", folder=False)
        listing = self._stage.private / "alternates"
        listing.write_text("".join(f"{place}\n" for place in places))
        return [*argv, "--ro-bind", str(listing), str(self._workspace.top / name)]

    def sealed(self) -> list[str]:
        """These are in memory and have no size limit. They were writable only to take mount points."""
        return [word for path in self._blank for word in ("--remount-ro", str(path))]
