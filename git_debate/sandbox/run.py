"""One run, from laying out the tree to reading the result."""

import os
import secrets
import stat
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from git_debate.core.errors import CallFailed, Cancelled, out_of_space
from git_debate.core.text import one_line
from git_debate.files import remove
from git_debate.sandbox import bubblewrap, probe, python, seatbelt
from git_debate.sandbox.dependencies import Dependencies
from git_debate.sandbox.environment import environment
from git_debate.sandbox.monitor import Marks, Output, Watch
from git_debate.sandbox.mounts import Mounts
from git_debate.sandbox.paths import children, is_folder, real
from git_debate.sandbox.script import entry as script_entry
from git_debate.sandbox.workspace import NotRun, Ran, RunFolders, Workspace


def run_script(script: str, workspace: Workspace, timeout: float, stop: threading.Event) -> Ran:
    if stop.is_set():
        raise Cancelled
    if workspace.sandboxed and (problem := probe.sandbox_problem()):
        raise NotRun(" ".join(problem))
    marks = Marks()
    output = Output(marks)
    try:
        with _stage(workspace) as stage:
            command, env = _prepare(script, stage, marks)
            ran = Watch(stage, output, timeout, stop).run(command, env)
    except (OSError, CallFailed) as error:
        if out_of_space(error):
            raise
        raise NotRun(f"The script could not be run: {error}") from error
    if not output.started:
        raise NotRun(_failure("`setup`" if output.entered and workspace.setup else "The sandbox", ran))
    return ran


@contextmanager
def _stage(workspace: Workspace) -> Iterator[RunFolders]:
    workspace = replace(workspace, tree=real(workspace.tree), top=real(workspace.top))
    remounted = workspace.sandboxed and probe.SYSTEM == "linux"
    # Beside the tree it is cleared away even after a crash. But as TMPDIR it must be short enough for a socket's name.
    private = real(tempfile.mkdtemp(prefix="proof-", dir=workspace.tree.parent if remounted else None))
    try:
        with tidied(workspace.tree):
            yield RunFolders(workspace, private, remounted)
    finally:
        with suppress(OSError):
            sweep(private)
            remove(private)


def _prepare(script: str, stage: RunFolders, marks: Marks) -> tuple[list[str], dict[str, str]]:
    loans = Dependencies(stage)
    command, env = script_entry(script, stage, marks), environment(stage, loans)
    if not stage.workspace.sandboxed:
        return command, env | {"TMPDIR": str(stage.folder("tmp"))}
    environments: list[Path] = [*(stage.workspace.top / name for name in loans.environments), *python.activated()]
    enclose = bubblewrap.enclose if stage.remounted else seatbelt.enclose
    sandbox, more = enclose(stage, Mounts(stage.workspace, environments), loans)
    return [*sandbox, *command], env | more


def _failure(what: str, ran: Ran) -> str:
    how = ran.limit or (f"failed with status {ran.code}" if ran.code else "ended the shell before the script began")
    last_words = one_line(" ".join(ran.output.strip().split("\n")[-5:])[-500:])
    return f"{what} {how}" + (f": {last_words}" if last_words else ".")


_LONGEST_PATH = 700  # below the tree. Deeper ones come near PATH_MAX, and near the recursion limit of shutil.rmtree


@contextmanager
def tidied(tree: Path) -> Iterator[None]:
    """Every process of the run must have ended by the end of the block, or it could swap a folder for a link."""
    # In a fresh checkout only a submodule is an empty folder, and git cleans nothing inside one.
    submodules = [Path(folder) for folder, folders, files in os.walk(tree) if not folders and not files]
    try:
        yield
    finally:
        sweep(tree)
        for submodule in submodules:
            for leftover in children(submodule) if real(submodule) == submodule else []:
                remove(leftover)


def sweep(tree: Path) -> None:
    waiting, repositories = [str(tree)] if is_folder(tree) else [], []
    while waiting:
        folder = waiting.pop()
        with suppress(OSError):
            if os.lstat(folder).st_mode & stat.S_IRWXU != stat.S_IRWXU:
                os.chmod(folder, 0o755)
            if len(os.fsencode(folder.removeprefix(str(tree)))) > _LONGEST_PATH:
                folder = str(Path(folder).rename(tree / secrets.token_hex(8)))
            for entry in list(os.scandir(folder)):
                if entry.name.lower() == ".git" and folder != str(tree):
                    repositories.append(Path(entry.path))  # its hooks would run for the next seat to use git there
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)
                elif not entry.is_symlink() and not entry.is_file():  # git does not see pipes and sockets
                    os.unlink(entry.path)
    for repository in repositories:
        remove(repository)
