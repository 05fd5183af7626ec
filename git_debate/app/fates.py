"""What has become of each objection that was once posted on a pull request, as far as this clone can tell."""

from functools import cached_property

from msgspec.structs import replace

from git_debate.app.evidence import Blockers
from git_debate.core.code import squeezed
from git_debate.core.dismissals import covers
from git_debate.core.record import Record
from git_debate.core.topic import Topic
from git_debate.core.values import Decision, Dismissal, Objection, State
from git_debate.forges.markers import Ending
from git_debate.history import Entry, History
from git_debate.repo.git import Repository
from git_debate.repo.revisions import tree_of
from git_debate.repo.trees import all_present
from git_debate.reports.objections import fingerprinted, in_the_change
from git_debate.secrets import masked


class Fates:
    def __init__(self, repo: Repository, record: Record, head: str, whole: bool, proving: Topic | None = None) -> None:
        """`whole` says whether the debate's change is the whole pull request, and `proving` how proofs may be run."""
        self._repo = repo
        self.record = record
        self._head = head
        self._proving = proving
        self._history = History(repo)
        self._own = {objection.fault_key: objection for objection in record.tally.objections}
        # Only then does a fault's absence from this debate say anything.
        has_a_verdict = record.outcome.finished and record.outcome.reason != "malformed"
        self._is_complete = whole and has_a_verdict and all_present(repo, [head])

    @property
    def is_clear(self) -> bool:
        return self._is_complete and self.record.outcome.decision is Decision.PASS

    def key_of(self, fingerprint: str) -> str | None:
        for record in (self.record, *self._earlier):
            for objection, its_fingerprint in fingerprinted(record):
                if its_fingerprint == fingerprint:
                    return objection.fault_key
        return None

    def objection(self, key: str) -> Objection | None:
        if key in self._own:
            return self._own[key]
        held = (objection for record in self._earlier for objection in record.tally.objections)
        return next((objection for objection in held if objection.fault_key == key), None)

    def stands(self, key: str) -> bool:
        if key in self._own:
            return in_the_change(self._own[key], self.record)
        return self._is_complete and key in self._found_since

    def ending(self, key: str) -> Ending | None:
        objection = self.objection(key)
        if objection is None or self.stands(key):
            return None
        if objection.state is State.WITHDRAWN:
            return Ending.WITHDRAWN
        if self._is_dismissed(objection):
            return Ending.DISMISSED
        if key in self._own:
            is_fixed = objection.state is State.RESOLVED and self.record.outcome.finished
            return Ending.FIXED if is_fixed else None
        if not self._is_complete:
            return None
        # A debate takes over every known blocker that its change brings, however little of the change it reads.
        if objection.blocker and key in self._sighted:
            return Ending.FIXED
        return Ending.OUTDATED if self._is_line_gone(objection) else None

    def _is_dismissed(self, objection: Objection) -> bool:
        if objection.state is State.DISMISSED:
            return True
        return objection.fault_key not in self._own and any(covers(each, objection.claim) for each in self._dismissals)

    def _is_line_gone(self, objection: Objection) -> bool:
        """Nobody follows advice from one debate to the next, so it lasts as long as its line does."""
        claim = objection.claim
        (data,) = self._repo.files(claim.path or "", self._head)
        text = masked((data or b"").decode(errors="replace"), path=claim.path or "")
        return squeezed(claim.source) not in squeezed(text)

    @cached_property
    def _entries(self) -> list[Entry]:
        return self._history.entries()

    @cached_property
    def _earlier(self) -> list[Record]:
        """The latest first."""
        records = (self._history.record(entry.id) for entry in reversed(self._entries))
        return [record for record in records if record]

    @cached_property
    def _dismissals(self) -> tuple[Dismissal, ...]:
        return (*self.record.opened.given.dismissals, *self._history.dismissals())

    @cached_property
    def _sighted(self) -> dict[str, float]:
        """When each blocker last got a new state."""
        sightings = sorted((each for entry in self._entries for each in entry.sightings), key=lambda each: each.at)
        return {sighting.objection.fault_key: sighting.at for sighting in sightings}

    @cached_property
    def _found_since(self) -> set[str]:
        """The blockers in the head that this debate could not have known of when it began."""
        record = self.record
        known_then = [key for key, at in self._sighted.items() if at < record.opened.at]
        change = record.recalled_for or record.topic.change
        change = replace(change, head=self._head, tree=tree_of(self._repo, self._head))
        blockers = Blockers(self._repo, change, (), self._proving)
        standing = blockers.standing(self._entries, self._dismissals, skip=[*self._own, *known_then])
        return {blocker.fault.key for blocker in standing}
