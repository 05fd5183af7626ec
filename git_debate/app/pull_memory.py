"""What a clone remembers of pull requests: which one a review was of, and which faults came from one."""

from collections.abc import Sequence
from contextlib import suppress

import msgspec
from msgspec import Struct

from git_debate.core.record import Record
from git_debate.core.topic import PullRequest
from git_debate.files import write_atomically
from git_debate.history import Entry, History
from git_debate.repo.git import Repository
from git_debate.store import Store

_FILE = "last-pull-request.json"


class _LastReview(Struct, frozen=True):
    """A review that repeats an earlier debate leaves no new one to tell of it."""

    pull: PullRequest
    debate: str
    latest: str  # the newest debate at that time


def note_review(repo: Repository, pull: PullRequest, record: Record) -> None:
    last = _LastReview(pull, record.id, Store(repo).find(None))
    write_atomically(repo.state_dir / _FILE, msgspec.json.encode(last))


def debate_just_repeated(repo: Repository) -> str | None:
    """The debate that stands for the pull request that was reviewed last, unless another has begun since."""
    last, store = _last_review(repo), Store(repo)
    return last.debate if last and last.debate in store.names() and last.latest == store.find(None) else None


def pull_of(repo: Repository, record: Record) -> PullRequest | None:
    last = _last_review(repo)
    return last.pull if last and last.debate == record.id else record.topic.change.pull


def faults_of_pull_requests(repo: Repository, entries: Sequence[Entry]) -> set[str]:
    """Their keys. Their proofs were written under a stranger's influence and run that code, so they stay confined."""
    history = History(repo)
    keys = set()
    for entry in entries:
        record = history.record(entry.id) if entry.sightings else None
        if record is None or record.topic.change.pull:
            keys |= {sighting.objection.fault_key for sighting in entry.sightings}
    return keys


def _last_review(repo: Repository) -> _LastReview | None:
    with suppress(FileNotFoundError, msgspec.DecodeError):
        return msgspec.json.decode((repo.state_dir / _FILE).read_bytes(), type=_LastReview)
    return None
