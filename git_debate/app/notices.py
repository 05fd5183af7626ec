"""Telling the user how a background review ended: on the desktop, or else at their next commit."""

import hashlib
import re
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import NamedTuple

from git_debate.core.errors import UsageError
from git_debate.core.record import Record
from git_debate.core.text import one_line
from git_debate.files import remove, write_atomically
from git_debate.repo.git import Repository

_MAX_LINE = 300
_MAX_FAULTS = 3


class _Notice(NamedTuple):
    lines: list[str]
    step: str | None = None  # what to run, for as long as the branch stays as it was reviewed
    failure: str | None = None  # why the review did not finish, if that is all that there is to tell


def announce(repo: Repository, branch: str | None, ended: Record | UsageError) -> None:
    """A notice that cannot be given takes nothing from the review, which `status` still shows."""
    from git_debate.app.desktop import notify

    with suppress(OSError, UsageError):
        notice = _of_error(ended) if isinstance(ended, UsageError) else _of_record(repo, ended)
        title = one_line(f"git debate: {_short(branch)} in {repo.top.name}", _MAX_LINE)
        if isinstance(ended, Record) and ended.outcome.finished and ended.spending().calls:
            remove(_failures(repo))
        # One that still waits has not been seen, so a repeated failure takes its place all the same.
        if notice.failure and not _is_news(repo, notice.failure) and not _path(repo, branch).exists():
            return
        withdraw(repo, branch)
        if not (_wants_desktop() and notify(title, "\n".join(_fitted(*notice.lines, notice.step)))):
            _keep(repo, branch, _for_the_next_commit(repo, title, branch, ended, notice))


def _for_the_next_commit(
    repo: Repository, title: str, branch: str | None, ended: Record | UsageError, notice: _Notice
) -> str:
    """That commit may be the very one that mends the fault, so no step that the review called for is offered."""
    if isinstance(ended, UsageError):
        title += ", before this commit"
    else:
        head = (ended.recalled_for or ended.topic.change).head
        named = repo.git.ask("log", "-1", "--no-show-signature", "--format=%h (%s)", head, "--")
        title += f", at the earlier commit {named or head[:12]}"
    step = notice.step and f"See how it stands now, on {_short(branch)}: git debate status"
    return "\n  ".join(_fitted(title, *notice.lines, step))


def _fitted(*lines: str | None) -> list[str]:
    return [one_line(line, _MAX_LINE) for line in lines if line]


def withdraw(repo: Repository, branch: str | None) -> None:
    """The user has seen how this branch stands, so a notice that waits for their next commit is out of date."""
    with suppress(OSError):
        _path(repo, branch).unlink()


def take_notices(repo: Repository) -> list[str]:
    """The lines that wait, for a hook manager that runs us without hooks/commit.sh. They are given once."""
    lines = []
    for path in sorted(_folder(repo).glob("[!.]*")):
        with suppress(OSError):
            text = path.read_text(encoding="utf-8", errors="replace")
            path.unlink()
            lines += text.splitlines()
    return lines


def forget_notices(repo: Repository) -> None:
    remove(_folder(repo))


def _of_record(repo: Repository, record: Record) -> _Notice:
    from git_debate.app.fixes import ready_fixes
    from git_debate.reports.plain import Answer, account

    told = account(record, ready_fixes(repo, record))
    lines = [told.text, *(fault.line for fault in told.faults[:_MAX_FAULTS])]
    if unnamed := told.faults[_MAX_FAULTS:]:
        lines.append(f"And {len(unnamed)} more.")
    step = None if told.answer is Answer.MAY_GO else f"{told.terminal_step.why}: {told.terminal_step.command}"
    has_only_failed = told.answer is Answer.UNFINISHED and not told.faults
    return _Notice(lines, step, record.outcome.detail if has_only_failed else None)


def _of_error(error: UsageError) -> _Notice:
    return _Notice([f"Not reviewed: {error.cause}", error.way_out], failure=error.cause)


def _is_news(repo: Repository, failure: str) -> bool:
    """Each is told once a day, and again after a review has worked. Times and ids in it do not make it another."""
    key = _digest(re.sub(r"\S*\d\S*", "", failure))
    entry = f"{date.today()} {key}"
    path = _failures(repo)
    told = path.read_text(errors="replace").splitlines() if path.exists() else []
    if entry in told:
        return False
    of_today = [each for each in told if each.startswith(str(date.today()))]
    _folder(repo).mkdir(parents=True, exist_ok=True)
    write_atomically(path, "\n".join([*of_today, entry]).encode())
    return True


def _wants_desktop() -> bool:
    """Only the user's own file is asked. If it cannot be read, they may have said no in it."""
    from git_debate import config

    try:
        return config.user_settings().desktop_notices is not False
    except UsageError:
        return False


def _keep(repo: Repository, branch: str | None, text: str) -> None:
    _folder(repo).mkdir(parents=True, exist_ok=True)
    write_atomically(_path(repo, branch), f"{text}\n".encode(errors="replace"))


def _short(branch: str | None) -> str:
    return (branch or "HEAD").removeprefix("refs/heads/")


def _folder(repo: Repository) -> Path:
    return repo.state_dir / "notices"


def _failures(repo: Repository) -> Path:
    return _folder(repo) / ".failures"


def _path(repo: Repository, branch: str | None) -> Path:
    return _folder(repo) / _digest(_short(branch))


def _digest(text: str) -> str:
    return hashlib.sha256(ascii(text).encode()).hexdigest()[:20]
