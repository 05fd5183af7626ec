"""Finding a debate by its name."""

from git_debate.history import History
from git_debate.repo.git import Repository
from git_debate.store import Store


def find_debate(repo: Repository, part: str | None) -> tuple[Store, str]:
    """The folder of a blocker's debate may have been deleted, or be in another work tree. It is written again."""
    store = Store(repo)
    if part and "/" not in part and (remembered := History(repo).record(part)):
        store.restore(remembered)
    return store, store.find(part)
