"""The PATH of the user's terminal, kept for hooks that a graphical client starts with a bare one."""

import os
import shlex
import sys
from pathlib import Path

from git_debate.files import write_atomically
from git_debate.process import IN_A_HOOK
from git_debate.repo.git import Repository

_ALIAS = "alias.debate"
_ALIAS_ENDS = " -P -m git_debate"


def record_path(repo: Repository) -> None:
    """A relative folder would mean another one in a hook. Git's own is left out, since each git adds its own."""
    gits_own = os.environ.get("GIT_EXEC_PATH")
    folders = [each for each in os.get_exec_path() if os.path.isabs(each) and each != gits_own and "\n" not in each]
    repo.state_dir.mkdir(exist_ok=True)
    write_atomically(repo.state_dir / "python", os.fsencode(sys.executable) + b"\n")
    if folders:
        write_atomically(repo.state_dir / "path", os.fsencode(os.pathsep.join(dict.fromkeys(folders))) + b"\n")


def add_alias(repo: Repository) -> None:
    """For a hook manager's `git debate`. Git turns to an alias only when PATH has no such program."""
    alias = repo.git.ask("config", _ALIAS)
    if alias is None or alias.endswith(_ALIAS_ENDS):
        repo.git.run("config", "--local", _ALIAS, f"!{shlex.quote(sys.executable)}{_ALIAS_ENDS}")


def forget_path(repo: Repository) -> None:
    for name in ("python", "path"):
        (repo.state_dir / name).unlink(missing_ok=True)
    repo.git.ask("config", "--local", "--unset", _ALIAS, f"{_ALIAS_ENDS}$")


def recorded_path(state_dir: Path) -> list[str]:
    try:
        text = os.fsdecode((state_dir / "path").read_bytes())
    except FileNotFoundError:
        return []
    return list(filter(os.path.isabs, text.strip("\r\n").split(os.pathsep)))


def use_recorded_path(repo: Repository) -> None:
    """Folders that are new come first, as those of an environment that was activated since should.

    A client's /usr/bin must not hide the user's own `node`, so the others keep the order that they had in the terminal.
    That holds under any name: /bin is often a link to /usr/bin.
    """
    recorded = recorded_path(repo.state_dir)
    known = set(map(os.path.realpath, recorded))
    new = [folder for folder in os.get_exec_path() if os.path.realpath(folder) not in known]
    # Coming first, a relative folder would let the work tree's files stand in for the user's programs.
    relative = [folder for folder in new if not os.path.isabs(folder)] if recorded else []
    first = [folder for folder in new if folder not in relative]
    os.environ["PATH"] = os.pathsep.join([*first, *recorded, *relative])
    os.environ[IN_A_HOOK] = "1"
