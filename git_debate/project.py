"""The user's clone as an agent CLI sees it, and what the CLIs of a debate are forbidden to read in it."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from git_debate.core.topic import Topic
from git_debate.files import write_atomically
from git_debate.repo.git import Git, Repository
from git_debate.seats.agents import AGENTS
from git_debate.seats.agents.project import Bans, Project
from git_debate.seats.agents.settings import read_text

_ACCEPTED = "accepted-bans"


def users_folder(repo: Repository) -> str:
    """Where the user is, from the top of the work tree. Git runs hooks and aliases at the top, and tells them."""
    here, top = Path.cwd(), repo.top.resolve()
    if here == top and repo.prefix is not None:
        here = (top / (repo.prefix or _prefix_of_an_alias(top))).resolve()
    return str(here.relative_to(top)) if here.is_relative_to(top) else "."


def _prefix_of_an_alias(top: Path) -> str:
    """An alias such as `!git push` starts a second git at the top, which tells its hook nothing of the first."""
    # Each git puts its own folder on PATH. So a plain push is spared a slow import.
    if os.get_exec_path().count(os.environ.get("GIT_EXEC_PATH", "")) < 2:
        return ""
    import psutil

    with suppress(psutil.Error):
        process = psutil.Process().parent()
        while process and "GIT_PREFIX" in (env := process.environ()) and Path(process.cwd()) == top:
            if env["GIT_PREFIX"]:
                return env["GIT_PREFIX"]
            process = process.parent()
    return ""


def project_of(repo: Repository, topic: Topic | None = None) -> Project:
    """A debate keeps to the folder in which it began. Git is run only once a seat asks about a file."""
    change = topic.change if topic else None
    main = repo.common_dir.parent if repo.common_dir.name == ".git" else repo.top
    tops = tuple(dict.fromkeys(top.resolve() for top in (main, repo.top)))
    here = (tops[-1] / ((topic and topic.began_in) or users_folder(repo))).resolve()
    folders = [*tops, here] if here.is_relative_to(tops[-1]) and here.is_dir() else tops

    def located(path: Path) -> tuple[Path, Path]:
        top = next(top for top in reversed(tops) if path.is_relative_to(top))
        return top, path.relative_to(top)

    @cache
    def is_tracked(path: Path) -> bool:
        top, name = located(path)
        git = repo.git if top == tops[-1] else Git(top)
        listed = git.text("ls-files", "-z", "--", f":(icase,literal){name.parent}").lower().split("\0")
        # Its folder may be a link or a submodule.
        return str(name).lower() in listed or str(name.parent).lower() in listed

    @cache
    def in_base(path: Path) -> str:
        return in_commit(change.pull.base_tip if change.pull else change.base, path) if change else ""

    def in_commit(commit: str, path: Path) -> str:
        (blob,) = repo.blobs([f"{commit}:{located(path)[1]}"], follow_links=True)
        return (blob or b"").decode("utf-8-sig", errors="replace")

    def in_work_tree(path: Path) -> str:
        """A pull request gives no settings, even while it is checked out."""
        text = read_text(path)
        if not (text and change and change.pull and is_tracked(path)):
            return text
        before, after = in_commit(change.base, path), in_commit(change.head, path)
        return before if text.split() == after.split() else text

    changed = tuple(name for file in (change.files if change else ()) for name in (file.path, file.old_path) if name)
    return Project(tuple(dict.fromkeys(folders)), tops, repo.common_dir, changed, is_tracked, in_base, in_work_tree)


def bans_of(repo: Repository, topic: Topic) -> dict[str, Bans]:
    """For each kind of agent CLI that has a seat."""
    return _bans_in(project_of(repo, topic), topic)


def established_bans(repo: Repository, topic: Topic) -> dict[str, Bans]:
    """Without those that the change itself brings, unless the user has accepted them."""
    project, change = project_of(repo, topic), topic.change
    if change.pull:
        return _bans_in(project, topic)
    accepted = _accepted(repo)

    @cache
    def without_the_edit(path: Path) -> str:
        names = [f"{commit}:{project.shown(path)}" for commit in (change.base, change.head)]
        before, after = repo.blobs(names, follow_links=True)
        is_the_changes = before != after and project.is_tracked(path) and _digest(path) not in accepted
        return "" if is_the_changes else read_text(path)

    return _bans_in(replace(project, in_work_tree=without_the_edit), topic)


def accept_bans(repo: Repository, files: Iterable[Path]) -> None:
    """The bans in these files of settings, as they now read, count as the user's own from now on."""
    digests = _accepted(repo) | set(map(_digest, files))
    repo.state_dir.mkdir(exist_ok=True)
    write_atomically(repo.state_dir / _ACCEPTED, "\n".join(sorted(digests)).encode())


def _accepted(repo: Repository) -> set[str]:
    return set(read_text(repo.state_dir / _ACCEPTED).split())


def _digest(path: Path) -> str:
    return hashlib.sha256(os.fsencode(read_text(path))).hexdigest()


def _bans_in(project: Project, topic: Topic) -> dict[str, Bans]:
    specs = {seat.kind: seat for seat in topic.seats if seat.kind in AGENTS}
    return {kind: AGENTS[kind].unchecked(spec, project).bans() for kind, spec in specs.items()}
