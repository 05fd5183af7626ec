"""`git debate run`: a script of the user's, run just as a proof would be."""

import os
import posixpath
import queue
import re
import shlex
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from git_debate import config
from git_debate.core.errors import UsageError
from git_debate.core.limits import CALL_SECONDS, PROOF_SECONDS
from git_debate.core.text import one_line, shown_path
from git_debate.core.topic import Proofs
from git_debate.languages import ANY_FILE
from git_debate.project import users_folder
from git_debate.repo.bases import lookup
from git_debate.repo.git import Repository
from git_debate.repo.masked_checkout import real_commit_of
from git_debate.repo.revisions import changed_paths, tree_of
from git_debate.repo.stand_ins import has_filters, submodules
from git_debate.repo.targets import require_commit
from git_debate.repo.worktree import Status, commit_tree, leaving_no_objects, listed, read_status, write_tree
from git_debate.sandbox import Ran
from git_debate.turns.run_socket import Request, ask_the_debate
from git_debate.turns.sandboxed import Sandbox, SandboxSettings

Echo = Callable[[bytes], None]


def run_command(
    repo: Repository,
    wanted: list[str] | str,
    at: str | None,
    seconds: float | None,
    echo: Echo,
    tell: Callable[[str], None],
) -> Ran:
    """A command's words are run in the user's folder, and a whole script at the top, as a proof is. Raises NotRun."""
    folder = "." if isinstance(wanted, str) else users_folder(repo)
    script = wanted if isinstance(wanted, str) else shlex.join(wanted)
    if folder != ".":
        script = f"cd {shlex.quote(f'./{folder}')} || exit 125\n{script}"
    answer = ask_the_debate(repo.common_dir, lambda: Request(script, _debated_commit(repo, at), seconds))
    if answer is None:
        return run_here(repo, script, seconds, at=at, folder=folder, echo=echo, tell=tell)
    if answer.not_run:
        raise UsageError("The command was not run.", answer.not_run)
    echo(answer.output.encode(errors="replace"))
    if answer.output and not answer.output.endswith("\n"):
        tell("")  # a seat mostly reads both streams as one
    tell(answer.left)
    return Ran(answer.code, answer.output, answer.seconds, answer.limit)


def run_here(
    repo: Repository,
    script: str,
    seconds: float | None = None,
    near: Sequence[str] = (),
    *,
    at: str | None = None,
    folder: str = ".",
    echo: Echo = lambda _: None,
    tell: Callable[[str], None] = lambda _: None,
) -> Ran:
    """Run a script from the top of the files as they stand, or of the commit `at`. Raises NotRun.

    The subprojects of the files `near` are built. By default they are those of `folder`, of the latest work in it,
    and of the paths that the script names. Nothing in the result is masked.
    """
    settings = config.load(repo).config
    timeout = settings.timeout or CALL_SECONDS
    sandboxed = settings.proofs is not Proofs.UNSANDBOXED
    if not sandboxed:
        tell('This runs without a sandbox, as `proofs = "unsandboxed"` asks.')
    with leaving_no_objects(repo) as aside:
        base = require_commit(repo, at) if at is not None else lookup(repo, "HEAD")
        status = read_status(aside) if at is None else Status()
        commit = base if base and at is not None else _files_as_they_stand(aside, status, base)
        _require_folder(aside, commit, folder, at)
        sandbox_settings = SandboxSettings(
            base=base or repo.empty_tree,
            near=tuple(near) or (*_latest_work(aside, commit, folder), *_named(repo, folder, script)),
            sandboxed=sandboxed,
            setup=settings.setup,
            expose=tuple(settings.expose or ()),
            key_variables=tuple(seat.api_key_env for seat in settings.seats.values() if seat.api_key_env),
            build_seconds=max(timeout, seconds or 0),
        )
        sandbox = Sandbox(aside, sandbox_settings)
        limit = seconds or min(settings.proof_timeout or PROOF_SECONDS, timeout)
        if sandbox.needs_build(commit):
            tell("Building the project first. Later runs start from this build.")
        ran = _echoed(partial(sandbox.run, script, commit, limit), echo)
        if ran.code:
            for difference in _differences(aside, commit, status, sandbox_settings.expose):
                tell(difference)
        return ran


def _debated_commit(checkout: Repository, at: str | None) -> str | None:
    if at is None:
        return None
    # The seat's checkout knows a real commit by the first twelve digits of its id.
    copy = lookup(checkout, at) or lookup(checkout, at[:12])
    return (copy and real_commit_of(checkout, copy)) or one_line(at, 64)


def _files_as_they_stand(repo: Repository, status: Status, head: str | None) -> str:
    # A file with a conflict is taken as it stands too, so that a resolution can be tried before it is staged.
    status = replace(status, edited=[*status.edited, *status.unmerged], unmerged=[])
    tree = write_tree(repo, status, staged_only=False)
    if head and tree == tree_of(repo, head):
        return head
    return commit_tree(repo, tree, head, "Uncommitted work")


def _require_folder(repo: Repository, commit: str, folder: str, at: str | None) -> None:
    if folder == "." or repo.git.ask("cat-file", "-t", f"{commit}:{folder}") == "tree":
        return
    why = f"{one_line(at, 80)} has no such folder" if at else "it is empty, or git ignores it"
    raise UsageError(f"The command cannot start in {shown_path(folder)}: {why}.", "Run it from a folder above.")


def _latest_work(repo: Repository, commit: str, folder: str) -> tuple[str, ...]:
    """A path that stands for the folder, and the files in it that a review of this commit would be about."""
    prefix = "" if folder == "." else f"{folder}/"
    parent = lookup(repo, f"{commit}^")
    changed = changed_paths(repo, parent, commit) if parent else ()
    return (prefix + ANY_FILE, *(path for path in changed if path.startswith(prefix)))


def _named(repo: Repository, folder: str, script: str) -> Iterator[str]:
    """In a monorepo, `cd api && go test` and `pytest web/tests` say which subproject they need."""
    for word in dict.fromkeys(re.findall(r"[\w./@-]+", script)):
        path = posixpath.normpath(posixpath.join(folder, word.removesuffix("...")))
        if path == "." or f"{path}/".startswith(("/", "../")):
            continue
        if os.path.isdir(repo.top / path):
            yield f"{path}/{ANY_FILE}"
        elif os.path.isfile(repo.top / path):
            yield path


def _differences(repo: Repository, commit: str, status: Status, expose: Sequence[str]) -> Iterator[str]:
    """How the copy differs from the user's files, which may be why a command that works for them has failed."""
    exposed = [Path(os.path.normpath(repo.top / os.path.expanduser(name))) for name in expose]
    absent = [*submodules(repo, commit), *status.withheld]
    absent = [path for path in absent if not any((repo.top / path).is_relative_to(each) for each in exposed)]
    if absent:
        yield f"Submodules and untracked credentials are left out unless `expose` names them: {listed(absent)}."
    if has_filters(repo, commit):
        yield "Files under a filter, such as Git LFS or git-crypt, are there as git stores them."


def _echoed(run: Callable[[threading.Event, Echo], Ran], echo: Echo) -> Ran:
    """The run never waits for whoever reads its output, or a pager would use up its time and hold up its caps.

    An interrupt, or an error from `echo`, stops the run, and waits until it has cleared up after itself.
    """
    stop = threading.Event()
    printed: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
    with ThreadPoolExecutor(1) as pool:
        try:
            ran = pool.submit(run, stop, printed.put)
            ran.add_done_callback(lambda _: printed.put(None))
            while (data := printed.get()) is not None:
                echo(data)
            return ran.result()
        finally:
            stop.set()
