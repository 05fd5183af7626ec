"""How the blockers that are posted on a pull request bear on the verdict that is about to be posted there."""

import dataclasses
from collections.abc import Iterator
from functools import cached_property

from git_debate.app.fates import Fates
from git_debate.core.code import squeezed
from git_debate.core.events import Closed
from git_debate.core.record import Record
from git_debate.core.text import one_line
from git_debate.core.values import Decision, Outcome, Status
from git_debate.forges import standing
from git_debate.forges.base import Forge, Pull
from git_debate.forges.standing import Blocker, Board, Posted
from git_debate.repo.git import Repository
from git_debate.repo.revisions import changed_paths
from git_debate.repo.trees import all_present
from git_debate.reports.objections import in_the_change
from git_debate.reports.public import public
from git_debate.secrets import masked

BLOCKED = Outcome(Status.CONSENSUS, Decision.CHANGES_NEEDED, "known-blocker", "Another review's blocker stands.")
_MAX_CODE = 80
_MAX_TITLE = 100


class OtherReviews:
    def __init__(self, repo: Repository, forge: Forge, pull: Pull, start: str, fates: Fates | None) -> None:
        """The pull request's change begins at `start`. `fates` is None where no debate took place."""
        self._repo = repo
        self._head = pull.head
        self._start = start
        self._fates = fates
        self._board = Board(forge, pull)
        self._unended = [each for each in self._board.posted if not (fates and fates.ending(each.blocker.key))]

    @cached_property
    def standing(self) -> list[Posted]:
        """Those that this review does not hold against the change by itself."""
        found: dict[str, Posted] = {}
        for posted in self._unended:
            blocker = posted.blocker
            if not (self._is_known(blocker) or self._board.is_dismissed(posted) or self._is_gone(blocker)):
                found.setdefault(blocker.key, posted)
        return list(found.values())

    @property
    def are_dismissed(self) -> bool:
        """Whether a maintainer has cleared the way."""
        return not self.standing and any(map(self._board.is_dismissed, self._board.posted))

    def bearing_on(self, record: Record) -> Record:
        if not self.standing or record.outcome.decision is not Decision.PASS:
            return record
        return dataclasses.replace(record, events=[*record.events, Closed(BLOCKED)])

    def notices(self, then: str) -> list[str]:
        return [standing.notice(self.standing, then)] if self.standing else []

    @cached_property
    def hidden_list(self) -> str:
        """One whose line is gone stays listed, since a push may bring that back."""
        blockers = {blocker.key: blocker for blocker in self._own()}
        for posted in filter(self._board.is_ours, self._unended):
            blockers.setdefault(posted.blocker.key, posted.blocker)
        return standing.hidden_list(list(blockers.values()))

    def _own(self) -> Iterator[Blocker]:
        if not self._fates:
            return
        record = self._fates.record
        titles = {objection.id: objection.claim.title for objection in public(record).tally.objections}
        for objection in sorted(record.tally.objections, key=lambda each: each.weight):
            if objection.blocker and in_the_change(objection, record):
                claim = objection.claim
                path = claim.path or ""
                code = squeezed(claim.source)[:_MAX_CODE]
                title = one_line(titles[objection.id], _MAX_TITLE)
                if code not in self._text_of(path):
                    code = ""  # or it would count as gone from the start
                yield Blocker(objection.fault_key, one_line(path, 300), claim.line or 0, title, code)

    def _is_known(self, blocker: Blocker) -> bool:
        fates = self._fates
        if not fates or fates.record.outcome.decision is Decision.PASS:
            return False
        objection = fates.objection(blocker.key)
        return objection is not None and objection.blocker

    def _is_gone(self, blocker: Blocker) -> bool:
        """Its line may have moved to any file that the pull request changes."""
        if not self._start or not all_present(self._repo, [self._start, self._head]):
            return False
        changed = changed_paths(self._repo, self._start, self._head)
        return not changed or not any(blocker.code in self._text_of(path) for path in (blocker.path, *changed))

    def _text_of(self, path: str) -> str:
        (data,) = self._repo.files(path, self._head)
        return squeezed(masked((data or b"").decode(errors="replace"), path=path))
