"""Finding a debate by its name."""

from pathlib import Path

from git_debate.core.record import Record
from git_debate.core.values import Waiting
from git_debate.history import History
from git_debate.repo.git import Repository
from git_debate.store import Store


def find_debate(repo: Repository, part: str | None) -> tuple[Store, str]:
    """The folder of a blocker's debate may have been deleted, or be in another work tree. It is written again."""
    store = Store(repo)
    if part and "/" not in part and (remembered := History(repo).record(part)):
        store.restore(remembered)
    return store, store.find(part)


def waiting_brief(record: Record, waiting: Waiting) -> str | None:
    path = Path(record.path, waiting.brief)
    # A folder that came with a commit could hold a link to any file of the user's.
    is_ours = path.is_file() and path.resolve() == Path(record.path).resolve() / waiting.brief
    return path.read_bytes().decode(errors="replace") if is_ours else None
