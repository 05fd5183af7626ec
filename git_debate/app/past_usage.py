"""What seats have really used in this clone's latest debates."""

from contextlib import suppress

from git_debate.core.errors import UsageError
from git_debate.core.forecast import PastCall
from git_debate.core.record import Record
from git_debate.core.topic import SeatSpec, Topic
from git_debate.history import History
from git_debate.repo.git import Repository
from git_debate.store import Store

_MAX_DEBATES = 20  # from the memory, and as many from the debate folders


class PastUsage:
    def __init__(self, repo: Repository) -> None:
        records = {record.id: record for record in History(repo).latest(_MAX_DEBATES)}
        # The memory holds reviews alone. An estimate can do without a folder that cannot be read.
        store = Store(repo)
        for name in store.names()[-_MAX_DEBATES:]:
            with suppress(OSError, UsageError):
                if name not in records and store.is_ours(name):
                    records[name] = store.read(name)
        self._records = list(records.values())

    def calls(self, seat: SeatSpec, topic: Topic) -> list[PastCall]:
        """Those in debates of the same format, or else in any."""
        alike = [record for record in self._records if record.topic.format == topic.format]
        return _calls(alike, seat) or _calls(self._records, seat)


def _calls(records: list[Record], seat: SeatSpec) -> list[PastCall]:
    found = []
    for record in records:
        for started, move in record.moves:
            is_reported = move.usage.input_tokens and move.sent and not started.repeated
            if is_reported and _model(record.topic.seat(started.role, started.index)) == _model(seat):
                found.append(PastCall(move.sent, move.usage))
    return found


def _model(seat: SeatSpec) -> tuple[object, ...]:
    """What bears on a call's size, under whatever name the seat goes."""
    return seat.kind, seat.model, seat.base_url, seat.effort, seat.tools
