"""Writing, locking and removing files in ways that survive a crash, a full disk and a second run."""

import fcntl
import os
import shutil
import stat
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import BinaryIO

_TEMPORARY = "git-debate-tmp-"
_impatient = threading.Event()


def try_lock(file: BinaryIO | int, shared: bool = False) -> bool:
    """The kernel drops the lock when its holder dies, so it is never stale."""
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def opened_folder(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def locked_folder(folder: Path) -> Iterator[None]:
    with opened_folder(folder) as descriptor:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (fcntl.LOCK_NB if _impatient.is_set() else 0))
        yield


@contextmanager
def refusing_to_wait() -> Iterator[None]:
    """Meanwhile, in every thread, locking a folder that another process holds raises BlockingIOError."""
    _impatient.set()
    try:
        yield
    finally:
        _impatient.clear()


@contextmanager
def temporary_folder(parent: str | None = None) -> Iterator[Path]:
    """Only this user can enter it. It is locked while in use, so a later run can tell that a killed one left it."""
    home = Path(parent or tempfile.gettempdir())
    _clear_abandoned(home)
    while True:
        with tempfile.TemporaryDirectory(prefix=_TEMPORARY, dir=home) as folder, ExitStack() as held:
            # Until it is locked, another run may take it for an abandoned one.
            with suppress(FileNotFoundError):
                held.enter_context(locked_folder(Path(folder)))
            if os.path.isdir(folder):
                yield Path(folder)
                return


@cache
def _clear_abandoned(home: Path) -> None:
    for folder in home.glob(f"{_TEMPORARY}*"):
        with suppress(OSError):
            status = folder.lstat()
            if stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid():
                with opened_folder(folder) as descriptor:
                    if try_lock(descriptor):
                        remove(folder)


def no_link(path: str, flags: int) -> int:
    """An opener for files in a work tree, where a commit can put a symbolic link."""
    return os.open(path, flags | os.O_NOFOLLOW, 0o666)


def write_all(file: BinaryIO, data: bytes) -> None:
    """An unbuffered write to a nearly full disk succeeds in part. Only the next one fails."""
    rest = memoryview(data)
    while rest:
        rest = rest[file.write(rest) :]


def write_atomically(path: Path, data: bytes) -> None:
    if path.is_file() and path.read_bytes() == data:
        return
    draft = path.with_name(f".{path.name}.draft")
    try:
        with open(draft, "wb", buffering=0, opener=no_link) as file:
            write_all(file, data)
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def remove(path: Path) -> None:
    if path.is_symlink() or path.is_file():
        path.unlink()
    elif path.exists():
        try:
            shutil.rmtree(path)
        except PermissionError:  # build tools leave read-only folders behind
            path.chmod(stat.S_IRWXU)
            for folder, names, _ in os.walk(path):
                for inner in (Path(folder, name) for name in names):
                    if not inner.is_symlink():
                        inner.chmod(stat.S_IRWXU)
            shutil.rmtree(path)
