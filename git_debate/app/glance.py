"""How a branch stands, in a few words for a shell prompt.

The answer is kept in a note in the git directory, with a stamp of all that it rests on. While the stamp holds, a prompt
needs two runs of git and none of the rest of this program. So whatever is slow to import is imported late here.
"""

from __future__ import annotations

import os
import time
from contextlib import suppress

from git_debate.app.stamps import Stamped, listing
from git_debate.repo import position

TYPE_CHECKING = False  # the typing module is slow to import
if TYPE_CHECKING:
    from collections.abc import Iterable

    from git_debate.app.outlook import Outlook
    from git_debate.repo.git import Repository

_NOT_REVIEWED = "not reviewed"
_SECONDS_TO_START = 10


class Note:
    """That of one branch in one work tree. Make it before the answer is worked out."""

    def __init__(self, common_dir: str, top: str, branch: str) -> None:
        self._place = Stamped(common_dir, "glance", [top, branch], [position.refs_around(top, branch)])

    @classmethod
    def of(cls, repo: Repository, branch: str) -> Note:
        return cls(str(repo.common_dir), str(repo.top), branch)

    def read(self) -> tuple[str, int] | None:
        """The words, and the number of blockers. None if it is missing, damaged or out of date."""
        match self._place.read():
            case {"words": str(words), "blockers": int(blockers)}:
                return words, blockers
        return None

    def knows_of_no_blocker(self) -> bool:
        """Whether the branch had none, perhaps some commits ago, and no debate has found anything since."""
        stored = self._place.latest()
        return stored.get("memory") == self._place.memory and stored.get("blockers") == 0

    def keep(self, outlook: Outlook) -> tuple[str, int]:
        return self.write(outlook.in_short, outlook.blocker_count, map(str, outlook.rests_on))

    def write(self, words: str, blockers: int, files: Iterable[str]) -> tuple[str, int]:
        self._place.write(self._place.watching(files), memory=self._place.memory, words=words, blockers=blockers)
        return words, blockers


def line() -> str:
    """For the branch that is checked out here. It is empty where there is nothing to say."""
    place = position.checked_out()
    if place is None:
        return ""
    common_dir, _, branch = place
    # This is asked first. A review that ended between the two would otherwise be missing from both.
    is_reviewing = _is_being_reviewed(os.path.join(common_dir, "debate"), branch)
    note = Note(*place)
    known = note.read()
    if known is None and is_reviewing and note.knows_of_no_blocker():
        return "reviewing"  # the usual prompt after a commit, whose news is for that review to tell
    words, blockers = known or _worked_out(note, branch)
    if not (is_reviewing and words):
        return words
    return f"reviewing, {words}" if blockers else "reviewing"


def refresh(repo: Repository, branch: str | None) -> Outlook | None:
    """Work the note out now, with the blockers' proofs, so that no prompt has to."""
    from git_debate.app.outlook import outlook
    from git_debate.core.errors import UsageError

    if branch:
        note = Note.of(repo, branch)
        with suppress(UsageError):  # the next prompt meets the same error, and says what it can
            found = outlook(repo, branch, run_proofs=True)
            note.keep(found)
            return found
    return None


def _worked_out(note: Note, branch: str) -> tuple[str, int]:
    from git_debate.app.outlook import files_of_settings, is_plainly_unread, outlook
    from git_debate.core.errors import UsageError
    from git_debate.files import refusing_to_wait
    from git_debate.repo.git import Repository

    repo = Repository.find(move_old_refs=False).offline()
    try:
        with refusing_to_wait():
            if not is_plainly_unread(repo, branch):
                return note.keep(outlook(repo, branch, run_proofs=False))
    except BlockingIOError:
        return _NOT_REVIEWED, 0
    except UsageError:
        pass  # the same error would stop a push
    return note.write(_NOT_REVIEWED, 0, map(str, files_of_settings(repo)))


def just_asked_at(state_dir: str, branch: str | None) -> float | None:
    """When the commit hook asked for a review of this branch, if that has not had time to enter itself as running."""
    running = os.path.join(state_dir, "running")
    with suppress(OSError), open(os.path.join(state_dir, "asked"), "rb") as file:
        asked = os.fstat(file.fileno()).st_mtime
        has_entered = os.path.exists(running) and os.path.getmtime(running) >= asked
        is_recent = 0 <= time.time() - asked < _SECONDS_TO_START
        if is_recent and not has_entered and os.fsdecode(file.read()) == f"refs/heads/{branch}":
            return asked
    return None


def _is_being_reviewed(state_dir: str, branch: str) -> bool:
    if just_asked_at(state_dir, branch):
        return True
    if not listing(os.path.join(state_dir, "running")):
        return False
    from pathlib import Path

    from git_debate.activity import Activities, Cause

    def is_a_review(cause: Cause, debate: str) -> bool:
        """A command may hold a debate of any format, and only reviews are remembered."""
        return cause is not Cause.COMMAND or Path(state_dir, "memory", f"{debate}.entry").exists()

    running = Activities(Path(state_dir)).all()
    return any(each.branch == branch and is_a_review(each.cause, each.debate) for each in running)
