"""Where a branch stands among the refs, for a shell prompt.

Git is started directly here, since importing GitPython would take longer than a prompt may.
"""

import os
import subprocess

_HEADS = "refs/heads/"
_FIELDS = "%(refname) %(objectname) %(symref) %(upstream) %(push)"


def checked_out() -> tuple[str, str, str] | None:
    """The common git directory, the top of the work tree and the branch. None unless a branch is checked out."""
    asked = ("--path-format=absolute", "--git-common-dir", "--show-toplevel", "--symbolic-full-name", "HEAD")
    facts = os.fsdecode(_git(".", "rev-parse", *asked)).split("\n")[:-1]
    if len(facts) != 3 or not facts[2].startswith(_HEADS):
        return None
    common_dir, top, ref = facts
    return common_dir, top, ref.removeprefix(_HEADS)


def refs_around(top: str, branch: str) -> bytes:
    """The branch, and every ref that a push of it may be compared with."""
    local = (_HEADS + name for name in (branch, "main", "master"))
    return _git(top, "for-each-ref", f"--format={_FIELDS}", *local, "refs/remotes/")


def _git(folder: str, *args: str) -> bytes:
    """Empty if it fails."""
    done = subprocess.run(["git", *args], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    return b"" if done.returncode else done.stdout
