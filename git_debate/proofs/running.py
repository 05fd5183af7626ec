"""One run, from laying out the tree to reading the result."""

import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from git_debate.core.errors import CallFailed, Cancelled, out_of_space
from git_debate.core.text import one_line
from git_debate.files import remove
from git_debate.proofs import bubblewrap, probing, python, scripts, seatbelt
from git_debate.proofs.environment import environment
from git_debate.proofs.lending import Loans
from git_debate.proofs.output import Marks, Output
from git_debate.proofs.paths import real
from git_debate.proofs.stage import Stage
from git_debate.proofs.tidying import sweep, tidied
from git_debate.proofs.values import NotRun, Ran, Workspace
from git_debate.proofs.view import View
from git_debate.proofs.watching import Watch


def run_script(script: str, workspace: Workspace, timeout: float, stop: threading.Event) -> Ran:
    if stop.is_set():
        raise Cancelled
    if workspace.sandboxed and (problem := probing.sandbox_problem()):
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
def _stage(workspace: Workspace) -> Iterator[Stage]:
    workspace = replace(workspace, tree=real(workspace.tree), top=real(workspace.top))
    remounted = workspace.sandboxed and probing.SYSTEM == "linux"
    # Beside the tree it is cleared away even after a crash. But as TMPDIR it must be short enough for a socket's name.
    private = real(tempfile.mkdtemp(prefix="proof-", dir=workspace.tree.parent if remounted else None))
    try:
        with tidied(workspace.tree):
            yield Stage(workspace, private, remounted)
    finally:
        with suppress(OSError):
            sweep(private)
            remove(private)


def _prepare(script: str, stage: Stage, marks: Marks) -> tuple[list[str], dict[str, str]]:
    loans = Loans(stage)
    command, env = scripts.entry(script, stage, marks), environment(stage, loans)
    if not stage.workspace.sandboxed:
        return command, env | {"TMPDIR": str(stage.folder("tmp"))}
    environments: list[Path] = [*(stage.workspace.top / name for name in loans.environments), *python.activated()]
    enclose = bubblewrap.enclose if stage.remounted else seatbelt.enclose
    sandbox, more = enclose(stage, View(stage.workspace, environments), loans)
    return [*sandbox, *command], env | more


def _failure(what: str, ran: Ran) -> str:
    how = ran.limit or (f"failed with status {ran.code}" if ran.code else "ended the shell before the script began")
    last_words = one_line(" ".join(ran.output.strip().split("\n")[-5:])[-500:])
    return f"{what} {how}" + (f": {last_words}" if last_words else ".")
