"""Telling the user how a background review ended: on the desktop, or else at their next commit."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from git_debate import config
from git_debate.app.desktop import notify
from git_debate.core.errors import UsageError
from git_debate.core.record import Record
from git_debate.core.text import one_line
from git_debate.files import remove, write_atomically
from git_debate.repo.git import Repository

_MAX_LINE = 200


class Notice(Struct, frozen=True):
    headline: str
    details: tuple[str, ...] = ()
    failure: str | None = None  # the same for each review that fails for one reason


def announce(repo: Repository, branch: str | None, ended: Record | Exception) -> None:
    """A notice that cannot be given takes nothing from the review, which `status` still shows."""
    notice = _of_error(ended) if isinstance(ended, Exception) else _of_record(ended)
    title = one_line(f"git debate: {_short(branch)} in {repo.top.name}", _MAX_LINE)
    lines = [one_line(line, _MAX_LINE) for line in (notice.headline, *notice.details)]
    with suppress(OSError):
        if _is_repeated(repo, notice):
            return
        withdraw(repo, branch)
        if not (_wants_desktop(repo) and notify(title, "\n".join(lines))):
            _keep(repo, branch, "\n  ".join([title, *lines]))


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


def _of_record(record: Record) -> Notice:
    return Notice("The review has ended.", ("git debate status",))


def _of_error(error: Exception) -> Notice:
    cause, way_out = (error.cause, error.way_out) if isinstance(error, UsageError) else (str(error), "")
    return Notice(f"Not reviewed: {cause}", (way_out,) if way_out else (), failure=cause)


def _is_repeated(repo: Repository, notice: Notice) -> bool:
    return False


def _wants_desktop(repo: Repository) -> bool:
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


def _path(repo: Repository, branch: str | None) -> Path:
    return _folder(repo) / hashlib.sha256(os.fsencode(_short(branch))).hexdigest()[:20]
