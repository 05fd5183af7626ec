"""The sandbox on Linux. It starts from an empty root, and shows the tree under test at the repository's own path."""

import errno
import os
import platform
import struct
from pathlib import Path

from git_debate.sandbox.dependencies import Dependencies
from git_debate.sandbox.launcher import FILTER_DESCRIPTOR, INFO_DESCRIPTOR
from git_debate.sandbox.mounts import Mounts, object_folders
from git_debate.sandbox.paths import home, make_way, real, within
from git_debate.sandbox.probe import ISOLATION, KERNEL, bubblewrap
from git_debate.sandbox.workspace import NotRun, RunFolders

_TEMPORARY = ("/tmp", "/var/tmp", "/dev/shm")


def enclose(stage: RunFolders, view: Mounts, loans: Dependencies) -> tuple[list[str], dict[str, str]]:
    """What to put before a command, and the variables that go with it."""
    (stage.private / "filter").write_bytes(program())
    mounts = _Mounts(stage, view)
    argv = [
        bubblewrap().program, *ISOLATION, *(["--disable-userns"] if bubblewrap().recent else []), *KERNEL,
        "--seccomp", str(FILTER_DESCRIPTOR), "--info-fd", str(INFO_DESCRIPTOR),
        *mounts.machine(), *mounts.lent(loans), *mounts.objects(), *mounts.sealed(), "--chdir", "/", "--",
    ]  # fmt: skip
    return argv, {"HOME": str(mounts.home), "TMPDIR": "/tmp"}


class _Mounts:
    def __init__(self, stage: RunFolders, view: Mounts) -> None:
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
        if bubblewrap().recent:
            return ["--size", str(self._workspace.caps.temporary), "--tmpfs", str(path)]
        return ["--bind", str(self._stage.folder(str(path).replace("/", "-"))), str(path)]  # under the cap on disk

    def _cover(self, path: Path, folder: bool) -> list[str]:
        if not folder:
            return ["--ro-bind", str(self._empty), str(path)]
        self._blank.append(path)
        return ["--tmpfs", str(path)]

    def lent(self, loans: Dependencies) -> list[str]:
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


_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT = 0, 4, 16
_ALLOW, _REFUSE = 0x7FFF0000, 0x00050000 | errno.ENOSYS
_AF_VSOCK, _X32, _IO_URING_SETUP = 40, 0x40000000, 425  # io_uring can open sockets too
# The audit architecture, then the numbers of socket, add_key, request_key and keyctl.
_MACHINES = {"x86_64": (0xC000003E, 41, 248, 249, 250), "aarch64": (0xC00000B7, 198, 217, 218, 219)}


def program() -> bytes:
    """Classic BPF. Each instruction is a code, how far to jump if true and if false, and a value."""
    allow, refuse = (_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _REFUSE)
    code = [allow]
    if machine := _MACHINES.get(platform.machine()):
        architecture, socket, *keyrings = machine
        code = [(_LOAD, 0, 0, _ARCHITECTURE), (_IF_EQUAL, 1, 0, architecture), refuse]
        code += [(_LOAD, 0, 0, _NUMBER), (_IF_AT_LEAST, 0, 1, _X32), refuse]
        for number in (*keyrings, _IO_URING_SETUP):
            code += [(_IF_EQUAL, 0, 1, number), refuse]
        code += [(_IF_EQUAL, 0, 3, socket), (_LOAD, 0, 0, _FIRST_ARGUMENT), (_IF_EQUAL, 0, 1, _AF_VSOCK), refuse, allow]
    return b"".join(struct.pack("=HBBI", *instruction) for instruction in code)
