"""Running git. Only GitPython's command runner is used, in bytes: its object model misreads real repositories."""

import errno
import hashlib
import os
import re
import shutil
import signal
import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from msgspec import Struct, field
from msgspec.structs import replace

from git_debate.core.errors import UsageError
from git_debate.core.text import one_line
from git_debate.keys import blanked_keys
from git_debate.repo.kept import OLD_REFS, KeptCommits

if TYPE_CHECKING:
    import git

OLDEST = (2, 33)
_NO_ATTRIBUTES = "core.attributesFile=/dev/null"
_SETTINGS = (
    "core.quotepath=false",
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    _NO_ATTRIBUTES,
    "core.bigFileThreshold=512m",
    "diff.suppressBlankEmpty=false",
    "i18n.logOutputEncoding=UTF-8",
    "i18n.commitEncoding=UTF-8",
)
_OUT_OF_SPACE = re.compile("No space left on device|Disk quota exceeded|Out of diskspace|File too large")
_NOT_WRITTEN = re.compile("(?:unable to|could ?n.t|cannot|failed to) (?:write|create|close)|write error", re.IGNORECASE)


class GitError(UsageError):
    def __init__(self, command: str, stderr: str) -> None:
        lines = [line for line in stderr.splitlines() if re.match("fatal:|error:", line)] or [stderr]
        self.message = one_line(lines[0].removeprefix("fatal: ").removeprefix("error: "), 300).rstrip(".")
        super().__init__(f"git {command} failed: {self.message}.", "Mend that, then run the command again.")


class Git(Struct, frozen=True):
    cwd: Path
    env: Mapping[str, str] = field(default_factory=dict)
    settings: tuple[str, ...] = _SETTINGS

    def with_user_attributes(self) -> "Git":
        """For reading the user's own files, whose line endings and filters their global attributes may govern."""
        return replace(self, settings=tuple(setting for setting in self.settings if setting != _NO_ATTRIBUTES))

    def run(self, *args: str, stdin: bytes = b"", most: int | None = None, check: bool = True) -> bytes:
        """Past `most` bytes of output git is stopped, and what it has printed is given: one byte more than that."""
        running = self._start(args)
        assert running.proc
        stdout, stderr = _read_up_to(running.proc, most) if most else running.proc.communicate(stdin)
        if running.proc.returncode == 0 or not check or (most and len(stdout) > most):
            return bytes(stdout)
        raise self._failure(args, running.proc.returncode, stderr)

    def run_to_its_end(self, *args: str, lock: int | None = None) -> None:
        """For a command that takes one of git's locks, which it would leave behind if it were killed.

        No signal to us or to our group reaches it, and a limit on file size is an error for it and not a signal. It
        shares the `lock` that we hold, so if we die, nobody gets that before the command has ended.
        """
        shared = () if lock is None else (lock,)
        with _interrupts_deferred():
            running = self._start(args, start_new_session=True, restore_signals=False, pass_fds=shared)
            assert running.proc
            _, stderr = running.proc.communicate(b"")
        if running.proc.returncode:
            raise self._failure(args, running.proc.returncode, stderr)

    def _start(self, args: Sequence[str], **options: Any) -> "git.Git.AutoInterrupt":  # noqa: ANN401 (Popen's own)
        command = ["git", "--no-pager", "--no-optional-locks", *(x for s in self.settings for x in ("-c", s)), *args]
        env = {"GIT_TERMINAL_PROMPT": "0", **blanked_keys(), **self.env}
        running = _runner()(self.cwd).execute(command, istream=subprocess.PIPE, as_process=True, env=env, **options)
        return cast("git.Git.AutoInterrupt", running)

    def _failure(self, args: Sequence[str], status: int, stderr: bytes) -> Exception:
        message = stderr.decode(errors="replace")
        # Some of git's messages leave out why it could not write.
        cramped = _NOT_WRITTEN.search(message) and shutil.disk_usage(self.cwd).free < 16 * 2**20
        if cramped or _OUT_OF_SPACE.search(message) or status == -signal.SIGXFSZ:
            return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return GitError(next(arg for arg in args if not arg.startswith("-")), message)

    def text(self, *args: str, stdin: bytes = b"") -> str:
        return os.fsdecode(self.run(*args, stdin=stdin)).removesuffix("\n")

    def ask(self, *args: str) -> str | None:
        """For commands whose failure is an answer."""
        try:
            return self.text(*args)
        except GitError:
            return None


@cache
def _runner() -> "type[git.Git]":
    # Slow to import, and on import it would run a git of its own, twice, only to learn the version.
    settings = {"GIT_PYTHON_REFRESH": "quiet", "GIT_PYTHON_GIT_EXECUTABLE": "/nonexistent/git"}
    before = {name: os.environ[name] for name in settings if name in os.environ}
    os.environ.update(settings)
    try:
        import git
    finally:
        for name in settings:
            del os.environ[name]
        os.environ.update(before)
    return git.Git


@contextmanager
def _interrupts_deferred() -> Iterator[None]:
    """One that came while a process was being started would leave it running, with nobody to wait for its end."""
    is_interruptible = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP) if is_interruptible else ()
    arrived: list[int] = []
    handlers = {number: signal.signal(number, lambda which, _: arrived.append(which)) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for which in arrived:
            signal.raise_signal(which)


def _read_up_to(process: "subprocess.Popen[bytes]", most: int) -> tuple[bytes, bytes]:
    assert process.stdout and process.stderr
    with process, ThreadPoolExecutor(1) as pool:
        stderr = pool.submit(process.stderr.read)
        try:
            stdout = process.stdout.read(most + 1)
        except BaseException:
            process.kill()
            raise
        if len(stdout) > most:
            process.kill()
        return stdout, stderr.result()


class Repository(Struct, frozen=True):
    top: Path
    common_dir: Path
    object_format: str
    git: Git
    index: Path  # in a pre-commit hook, the one that is about to be committed
    caller: Mapping[str, str] = field(default_factory=dict)  # the `git -c` settings of the command that started us
    has_old_refs: bool = False  # when it was found
    prefix: str | None = None  # in a hook or an alias, the folder from which git says that it was started
    latest_diff: dict[object, Any] = field(default_factory=dict)  # a review asks for one several times

    @classmethod
    def find(cls, move_old_refs: bool = True) -> "Repository":
        """The repository that git would use here. It then removes git's repository variables from this process.

        A hook inherits an absolute GIT_DIR, with which any child's git would act on the user's branch.
        Every command starts here, so this is also where the refs of an earlier release are put out of a push's reach.
        """
        require_git()
        here = Git(_current_folder())
        try:
            facts = here.text(
                "rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir", "--show-object-format",
                "--git-path", "index", f"--glob={OLD_REFS}*", "--local-env-vars", "--show-toplevel",
            )  # fmt: skip
        except GitError as error:
            raise _no_repository(here.cwd, error) from error
        git_dir, common_dir, object_format, index, rest = facts.split("\n", 4)
        words, top = rest[: rest.index("/")].split(), rest[rest.index("/") :]
        local = [word for word in words if word.startswith("GIT_")]
        old_refs = set(words).difference(local)
        caller = {name: value for name, value in os.environ.items() if name.startswith("GIT_CONFIG_")}
        prefix = os.environ.get("GIT_PREFIX")
        for name in (*local, "GIT_DIFF_OPTS", "GIT_NAMESPACE", "GIT_ATTR_SOURCE"):
            os.environ.pop(name, None)
        for kind in ("LITERAL", "GLOB", "NOGLOB", "ICASE"):
            os.environ.pop(f"GIT_{kind}_PATHSPECS", None)
        git = Git(Path(top), {"GIT_DIR": git_dir, "GIT_WORK_TREE": top})
        repo = cls(Path(top), Path(common_dir), object_format, git, Path(index), caller, bool(old_refs), prefix)
        if move_old_refs:
            repo.move_old_refs()
        return repo

    def move_old_refs(self) -> None:
        """A repository that cannot be written can still be read."""
        if self.has_old_refs and os.access(self.common_dir, os.W_OK):
            self.kept.move_old_refs()

    def without_replacements(self) -> "Repository":
        """With its objects as a push sends them and a checkout has them, whatever refs/replace/ shows instead."""
        return replace(self, git=replace(self.git, env={**self.git.env, "GIT_NO_REPLACE_OBJECTS": "1"}))

    def offline(self) -> "Repository":
        """A partial clone then fails to read an object that it lacks, in place of fetching it."""
        return replace(self, git=replace(self.git, env={**self.git.env, "GIT_ALLOW_PROTOCOL": "none"}))

    def tracks(self, path: Path) -> bool:
        """False also for a path outside the work tree."""
        return self.git.ask("ls-files", "--error-unmatch", "--", f":(literal){os.path.abspath(path)}") is not None

    @property
    def kept(self) -> KeptCommits:
        return KeptCommits(self.git, self.common_dir)

    def as_the_user(self) -> Git:
        """For talking to a remote just as the user's own push does, with its settings and its prompts."""
        prompt = {"GIT_TERMINAL_PROMPT": os.environ.get("GIT_TERMINAL_PROMPT", "1")}
        return replace(self.git, env={**self.git.env, **self.caller, **prompt})

    @property
    def state_dir(self) -> Path:
        """For what must not come with a clone: nothing can be committed into the git directory."""
        return self.common_dir / "debate"

    @property
    def empty_tree(self) -> str:
        return hashlib.new(self.object_format, b"tree 0\0", usedforsecurity=False).hexdigest()

    def blobs(self, names: Sequence[str], follow_links: bool = False) -> list[bytes | None]:
        """The content of each object name, or None where it names no blob. Links are followed only within a tree."""
        asked = _askable(names)
        output = self._cat_file(asked, "--batch", *["--follow-symlinks"] * follow_links)
        found, start = {}, 0
        for name in asked:
            end = output.index(b"\n", start)
            header = re.fullmatch(rb"(?:[0-9a-f]+ )?(\w+) (\d+)", output[start:end])
            start = end + 1
            if header:
                if header[1] == b"blob":
                    found[name] = output[start : start + int(header[2])]
                start += int(header[2]) + 1
        return [found.get(name) for name in names]

    def blob_ids(self, names: Sequence[str]) -> list[str | None]:
        """The full id for each object name, or None where it names no blob."""
        asked = _askable(names)
        answers = (
            re.fullmatch(rb"(\w+) blob \d+", line) for line in self._cat_file(asked, "--batch-check").split(b"\n")
        )
        found = {name: answer[1].decode() for name, answer in zip(asked, answers, strict=False) if answer}
        return [found.get(name) for name in names]

    def commits_among(self, ids: Sequence[str]) -> set[str]:
        """Those that name commits here. A partial clone is not made to fetch the others."""
        asked = "".join(f"{id_}\n" for id_ in ids).encode()
        flags = ("--no-walk", "--ignore-missing", "--missing=allow-any", "--stdin")
        return set(self.git.text("rev-list", *flags, stdin=asked).split()) if ids else set()

    def _cat_file(self, names: Sequence[str], *flags: str) -> bytes:
        return self.git.run("cat-file", *flags, stdin=b"".join(os.fsencode(n) + b"\n" for n in names)) if names else b""

    def files(self, path: str, *commits: str) -> list[bytes | None]:
        """One path's content in each commit. A path that leaves the tree is in none."""
        if not path or "\0" in path or {"", ".", ".."} & set(path.split("/")):
            return [None for _ in commits]
        if re.search("[\n\r]", path):  # cat-file reads one name to a line
            return self.blobs([self.git.ask("rev-parse", "--verify", "-q", f"{c}:{path}") or "\0" for c in commits])
        return self.blobs([f"{commit}:{path}" for commit in commits])


def _askable(names: Sequence[str]) -> list[str]:
    return [name for name in names if not re.search("[\0\n\r]", name)]


def require_git() -> None:
    if not shutil.which("git"):
        raise UsageError("git is not installed, or not on PATH.", "Install it from https://git-scm.com/downloads.")
    version = re.search(r"(\d+)\.(\d+)", Git(Path("/")).text("version"))
    if version and (int(version[1]), int(version[2])) < OLDEST:
        raise UsageError(f"git {version[0]} is too old.", f"Install git {OLDEST[0]}.{OLDEST[1]} or later.")


def _current_folder() -> Path:
    try:
        return Path.cwd()
    except FileNotFoundError as error:
        raise UsageError("The current folder no longer exists.", "Change into a repository.") from error


def _no_repository(folder: Path, error: GitError) -> UsageError:
    if "not a git repository" in error.message:
        return UsageError(f"{folder} is not inside a git repository.", "Change into one, or make one with `git init`.")
    if "work tree" in error.message:
        return UsageError(
            f"{folder} has no work tree to keep a debate in.", "Run this in a checkout of the repository."
        )
    return UsageError(f"git cannot open this repository: {error.message}.", "`git status` says how to mend it.")
