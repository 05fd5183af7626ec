"""The order in which items are put to the user, and what can be decided about each."""

from enum import Enum, auto

from git_debate.app.frontend import Frontend
from git_debate.app.triage import deciding
from git_debate.app.triage.items import Agenda, Item, Kind
from git_debate.app.triage.place import file_of, is_checked_out
from git_debate.core.errors import UsageError
from git_debate.core.record import Record
from git_debate.core.topic import Source
from git_debate.core.values import Ruling
from git_debate.repo.git import Repository


class Choice(Enum):
    TAKE = auto()
    ACCEPT = auto()
    ASK_FOR_A_FIX = auto()
    ANSWER = auto()
    DISMISS = auto()
    UPHOLD = auto()
    EDIT = auto()
    RUN = auto()
    BACK = auto()


class Triage:
    """Each decision is stored as it is made, so a session can end at any moment."""

    def __init__(self, repo: Repository, name: str | None, frontend: Frontend) -> None:
        self._repo = repo
        self.name = name
        self._frontend = frontend
        self.agenda = Agenda(repo, name)
        self._items = self.agenda.items()
        self._passed: list[Item] = []  # those that were shown and left behind, open or not
        self._current: Item | None = None
        self._refused: set[str] = set()  # those whose fixes could not be taken
        self._is_stale = False  # the branch has moved, or its blockers have changed, since they were checked

    def open(self, advice: bool) -> list[Item]:
        return [item for item in self._items if (item.kind is Kind.ADVICE) == advice]

    def next(self, advice: bool) -> Item | None:
        """The item at hand for as long as it is open, and then the first that has not been passed."""
        waiting = self._waiting(advice)
        at_hand = [item for item in self._items if self._current and item.key == self._current.key]
        if self._current and not at_hand:
            self._passed.append(self._current)
        self._current = next(iter(at_hand or waiting), None)
        return self._current

    def position(self, item: Item) -> tuple[int, int]:
        """As in "1 of 3". Advice is counted apart."""
        advice = item.kind is Kind.ADVICE
        passed = {each.key for each in self._passed if (each.kind is Kind.ADVICE) == advice} - {item.key}
        coming = {each.key for each in self._waiting(advice)} - {item.key}
        return len(passed) + 1, len(passed) + 1 + len(coming)

    def choices(self, item: Item) -> list[Choice]:
        record, objection, question = item.record, item.objection, item.question
        is_here = file_of(self._repo, item) is not None
        in_dispute = item.is_undecided and objection is not None and objection.blocker and objection.contested
        is_asked_about = question is not None and question.objection is not None
        can_be_run = bool(record and record.topic.change.source is not Source.TEXT and objection and objection.proved)
        offered = {
            Choice.TAKE: item.fix is not None and not item.work.pull,
            Choice.ACCEPT: question is not None and question.revision is not None,
            Choice.ASK_FOR_A_FIX: deciding.can_ask_for_a_fix(item) and (not item.fix or item.key in self._refused),
            Choice.ANSWER: item.is_undecided and not item.is_secret and (in_dispute or bool(question) or not objection),
            Choice.DISMISS: objection is not None,
            Choice.UPHOLD: in_dispute or is_asked_about,
            Choice.EDIT: is_here,
            Choice.RUN: can_be_run and is_checked_out(self._repo, item.work),
            Choice.BACK: self._last_skipped() is not None,
        }
        return [choice for choice, is_offered in offered.items() if is_offered]

    def skip(self) -> None:
        assert self._current
        self._passed.append(self._current)
        self._current = None

    def back(self) -> None:
        self._current = self._last_skipped()
        self._passed = [item for item in self._passed if self._current and item.key != self._current.key]

    def take(self, item: Item) -> list[str]:
        """Gives the lines that say what was done. If the fix does not fit, the user may ask for another."""
        try:
            lines = deciding.take(self._repo, item, self._frontend)
        except UsageError:
            if self._stands_on_the_branch(item):  # only then can a fix be made for the code as it now is
                self._refused.add(item.key)
            raise
        self._read_again()
        self._leave(item)
        return lines

    def dismiss(self, item: Item, reason: str) -> None:
        deciding.dismiss(self._repo, item, reason, self._frontend)
        self._read_again()
        self._leave(item)

    def uphold(self, item: Item) -> None:
        assert item.objection
        self._rule(item, Ruling(upheld=(item.objection.id,), no_round=True))

    def accept(self, item: Item) -> None:
        self._rule(item, Ruling(accept=True, no_round=True))

    def answer(self, item: Item, text: str) -> list[str]:
        """The seats argue another round. Gives what is to be said if that did not finish."""
        assert item.record
        record = deciding.rule(self._repo, item.record, Ruling(text), self._frontend)
        self._gather_again()
        return deciding.why_unfinished(record)

    def ask_for_a_fix(self, item: Item) -> list[str]:
        """Gives what is to be said of how that went."""
        record = self._ask([item])
        now = [each for each in self._items if each.key == item.key]
        if not now:
            return ["It no longer stands."]
        if now[0].fix and now[0].fix[0].id == record.id:
            return []
        return deciding.why_unfinished(record) or ["The author's turn ended with no fix to take."]

    def ask_for_all_fixes(self) -> Record | None:
        """For each blocker that has none which was made for the work as it is. Gives the last debate that was asked."""
        asked: set[str] = set()
        record = None
        while wanted := [item for item in self.open(advice=False) if item.key not in asked and _lacks_a_fix(item)]:
            together = [item for item in wanted if _debate_of(item) == _debate_of(wanted[0])]
            asked.update(item.key for item in together)
            record = self._ask(together)
        return record

    def conclude(self) -> tuple[Agenda, list[Item]]:
        """As things stand now, with the proofs run on what the branch has become."""
        if self._is_stale:
            self._gather_again()
        return self.agenda, self.open(advice=False)

    def _ask(self, items: list[Item]) -> Record:
        record = deciding.ask_for_a_fix(self._repo, items, all(map(self._stands_on_the_branch, items)), self._frontend)
        self.name = self.name and record.id  # a new debate may have taken over the blockers
        self._refused.difference_update(item.key for item in items)
        self._gather_again()
        return record

    def _rule(self, item: Item, ruling: Ruling) -> None:
        assert item.record
        deciding.rule(self._repo, item.record, ruling, self._frontend)
        self._read_again()

    def _stands_on_the_branch(self, item: Item) -> bool:
        outlook = self.agenda.outlook
        return outlook is not None and any(blocker.fault.key == item.key for blocker in outlook.blockers)

    def _leave(self, item: Item) -> None:
        """A fix that is written to a patch file, for one, leaves its fault open."""
        self._passed.append(item)
        self._current = None

    def _waiting(self, advice: bool) -> list[Item]:
        # One that has got a fix since it was skipped is shown again.
        passed = {(item.key, item.fix is not None) for item in self._passed}
        return [item for item in self.open(advice) if passed.isdisjoint({(item.key, True), (item.key, bool(item.fix))})]

    def _last_skipped(self) -> Item | None:
        still_open = {item.key: item for item in self._items if not self._current or item.key != self._current.key}
        return next((still_open[item.key] for item in reversed(self._passed) if item.key in still_open), None)

    def _read_again(self) -> None:
        self._items = self.agenda.items()
        self._is_stale = True

    def _gather_again(self) -> None:
        self.agenda = Agenda(self._repo, self.name)
        self._items = self.agenda.items()
        self._is_stale = False


def _lacks_a_fix(item: Item) -> bool:
    """One that was made for earlier work may fit and yet fail its proof, so it does not count."""
    has_one = item.fix is not None and item.work.head in item.fix[0].heads
    return item.kind is Kind.BLOCKER and deciding.can_ask_for_a_fix(item) and not has_one


def _debate_of(item: Item) -> str | None:
    return item.record.id if item.record else None
