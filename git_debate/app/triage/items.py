"""What there is to decide: blockers, the referee's questions and advice. No model is called."""

from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, auto
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from git_debate.app.apply_choice import can_be_taken_alone
from git_debate.app.debates import latest_first, store_of
from git_debate.app.fixes import Held, accepted_fix, fits, is_taken, offers_fixes
from git_debate.app.outlook import Outlook
from git_debate.app.status import status
from git_debate.app.taking import UNCOMMITTED
from git_debate.core.dismissals import covers, undismissed
from git_debate.core.events import Tried
from git_debate.core.faults import Standing
from git_debate.core.proofs import fails_as_predicted
from git_debate.core.record import Record
from git_debate.core.topic import Change, Source
from git_debate.core.values import Claim, Objection, Question, State, Status
from git_debate.history import History
from git_debate.repo.bases import lookup
from git_debate.repo.git import Repository
from git_debate.repo.targets import current_branch
from git_debate.repo.trees import all_present, is_ancestor, missing_commits
from git_debate.repo.worktree import read_status
from git_debate.reports import points, run_lines
from git_debate.reports.plain import Fault, FixState, account


class Kind(Enum):
    BLOCKER = auto()
    QUESTION = auto()
    ADVICE = auto()


class Item(Struct, frozen=True):
    kind: Kind
    key: str  # it stays the same when the items are gathered again
    work: Change  # what it stands against
    record: Record | None  # the debate that it is shown from; a secret may be in none
    fault: Fault | None = None  # as that debate has it
    claim: Claim | None = None  # at its place in `commit`
    commit: str = ""
    run: Tried | None = None  # of its proof, failing as predicted
    fix: Held | None = None  # if one is ready to be taken
    question: Question | None = None

    @property
    def objection(self) -> Objection | None:
        return self.fault.objection if self.fault else None

    @property
    def is_secret(self) -> bool:
        return self.fault is not None and self.fault.is_secret

    @property
    def is_undecided(self) -> bool:
        """Its debate waits for the referee."""
        return self.record is not None and self.record.outcome.status is Status.ESCALATED


class Agenda:
    """The items of one debate, or without a `name` of the current branch.

    Telling which blockers stand takes runs of their proofs, so that is done once. The debates are read anew each time.
    """

    def __init__(self, repo: Repository, name: str | None) -> None:
        self._repo = repo
        self._store = store_of(repo)
        self._history = History(repo)
        self._name = name
        self.branch = current_branch(repo)
        self.outlook: Outlook | None = None
        if self._is_about_the_branch():
            self.outlook = status(repo).outlook

    def items(self) -> list[Item]:
        reviews = self._reviews()
        found: dict[str, Item] = {}
        for item in (*self._blockers_of(reviews), *self._standing(), *self._secrets(reviews)):
            found.setdefault(item.key, item)
        blockers = [item for item in found.values() if not self._is_dismissed(item)]
        blockers.sort(key=_order)
        asking = {record.id: record for record in (*reviews[:1], *(item.record for item in blockers)) if record}
        questions = [item for record in asking.values() for item in self._questions(record, blockers)]
        read = [record for record in reviews if record.moves]
        advice = [item for record in read[:1] for item in self._advice(record) if not self._is_dismissed(item)]
        return [*blockers, *questions, *advice]

    @property
    def latest(self) -> Record | None:
        return next(iter(self._reviews()), None)

    @property
    def work(self) -> Change:
        """What the user is busy with."""
        latest = self.latest
        if latest and (self.outlook is None or latest.topic.change.source in UNCOMMITTED):
            return latest.topic.change
        assert self.outlook
        return self.outlook.change

    def _is_about_the_branch(self) -> bool:
        if self._name is None:
            return lookup(self._repo, "HEAD") is not None or not self._reviews()
        change = self._store.read(self._name).topic.change
        is_checked_out = change.branch == self.branch and (self.branch is not None or change.end == "HEAD")
        return change.source is Source.COMMITS and is_checked_out

    def _reviews(self) -> list[Record]:
        """The latest first, back to the first that has read something."""
        if self._name:
            return [self._store.read(self._name)]
        found = []
        for record in latest_first(self._store):
            if record.topic.format == "review" and self._is_of_this_branch(record):
                found.append(record)
                if record.moves:
                    break
        return found

    def _is_of_this_branch(self, record: Record) -> bool:
        """A review of what has been merged since, or of uncommitted work that is gone, is over."""
        change = record.topic.change
        if change.branch != self.branch or not all_present(self._repo, [change.head]):
            return False
        if change.source is not Source.COMMITS:
            return self._is_of_the_files(record)
        now = self.outlook.change if self.outlook else change
        if now.head in record.heads:
            return True
        if self.branch is None:
            return is_ancestor(self._repo, change.head, now.head) and not is_ancestor(self._repo, change.head, now.base)
        return now.base == self._repo.empty_tree or not is_ancestor(self._repo, change.head, now.base)

    def _is_of_the_files(self, record: Record) -> bool:
        change = record.topic.change
        if change.source not in UNCOMMITTED or not read_status(self._repo).dirty:
            return False
        return lookup(self._repo, f"{change.head}^") == lookup(self._repo, "HEAD")

    def _standing(self) -> Iterator[Item]:
        if self.outlook is None or self._name:
            return
        for blocker in self.outlook.blockers:
            record = self._latest_with(blocker)
            objection = same_fault(record, blocker.fault.key) if record else None
            item = self._item(Kind.BLOCKER, record, objection or blocker.fault.objection, self.outlook.change)
            if item:
                head = self.outlook.change.head
                run = _failing(each for each in blocker.runs if each.commit == head) or item.run
                yield replace(item, claim=blocker.claim, commit=head, run=run)

    def _latest_with(self, blocker: Standing) -> Record | None:
        reviews = [record for record in self._reviews() if same_fault(record, blocker.fault.key)]
        return reviews[0] if reviews else self._history.record(blocker.fault.debate)

    def _blockers_of(self, reviews: Sequence[Record]) -> Iterator[Item]:
        """The branch's own blockers leave out uncommitted work, and commits that the default branch has."""
        for record in reviews[:1]:
            change = record.topic.change
            is_at_hand = self.outlook is not None and self.outlook.change.head in record.heads
            is_merged = self.outlook is not None and self.outlook.change.base == self.outlook.change.head
            if self._name or change.source in UNCOMMITTED or (is_at_hand and is_merged):
                work = self.outlook.change if self.outlook and change.source is Source.COMMITS else change
                items = (self._item(Kind.BLOCKER, record, fault.objection, work) for fault in account(record).faults)
                yield from (item for item in items if item and not self._is_gone(item, record))

    def _is_gone(self, item: Item, record: Record) -> bool:
        """The user has committed more since this debate, and the branch no longer has the fault."""
        now, change = self.outlook, record.topic.change
        if now is None or change.source is not Source.COMMITS or now.change.head in record.heads:
            return False
        is_merged = now.change.base != self._repo.empty_tree and is_ancestor(self._repo, change.head, now.change.base)
        standing = {*(blocker.fault.key for blocker in now.blockers), *map(_secret_key, now.secrets)}
        return item.key not in standing and not is_merged

    def _secrets(self, reviews: Sequence[Record]) -> Iterator[Item]:
        if self.outlook is None or self._name:
            return
        change = self.outlook.change
        for claim in self.outlook.secrets:
            held = [(r, o) for r in reviews for o in r.tally.blockers if _secret_key(o.claim) == _secret_key(claim)]
            record, objection = held[0] if held else (None, Objection("", claim, 0, change.tree))
            fault = Fault(objection, "", "", FixState.SECRET)
            question = _question_on(record, objection)
            yield Item(Kind.BLOCKER, _secret_key(claim), change, record, fault, claim, change.head, question=question)

    def _advice(self, record: Record) -> Iterator[Item]:
        is_of_commits = record.topic.change.source is Source.COMMITS
        work = self.outlook.change if self.outlook and is_of_commits else record.topic.change
        yield from filter(None, map(partial(self._item, Kind.ADVICE, record, work=work), account(record).advice))

    def _questions(self, record: Record, blockers: Sequence[Item]) -> Iterator[Item]:
        """Those that are not put beside a blocker. Where nothing at all is asked, another round may be granted."""
        if record.outcome.status is not Status.ESCALATED:
            return
        own = [item for item in blockers if item.record and item.record.id == record.id]
        work = record.topic.change
        for question in record.outcome.questions:
            if question not in [item.question for item in own]:
                about = next((each for each in record.tally.objections if each.id == question.objection), None)
                item = self._item(Kind.QUESTION, record, about, work) if about else None
                key = f"{record.id}: {question.text}"
                yield replace(item or Item(Kind.QUESTION, key, work, record), key=key, question=question)
        if not (own or record.outcome.questions):
            yield Item(Kind.QUESTION, record.id, work, record)

    def _item(self, kind: Kind, record: Record | None, objection: Objection, work: Change) -> Item | None:
        """None if its fix has been taken, unless the branch's own check has found the fault since."""
        fix = self._fix_of(record, objection)
        tip = lookup(self._repo, "HEAD") if self.outlook and work == self.outlook.change else None
        if fix and is_taken(self._repo, *fix, tip):
            if not self._stands_with_its_fix(fix):
                return None
            fix = None
        is_stale = bool(fix and tip and not fits(self._repo, *fix, tip))
        fix = None if is_stale else fix
        runs = record.runs(objection.proof.script) if record and objection.proof else []
        base = record.topic.change.base if record else None
        run = _failing(each for each in runs if each.commit != base) if objection.proved else None
        told = [fault for fault in account(record).faults if fault.id == objection.id] if record else []
        state = told[0].fix if told else FixState.NONE
        if state in (FixState.READY, FixState.APPLIED_TO_NEWER_WORK) or fix:
            state = FixState.READY if fix else FixState.NONE
        if is_stale and state is FixState.NONE:
            state = FixState.STALE
        is_earlier = bool(fix and record and fix[0].id != record.id)
        failure = run_lines.failure(run) if run else ""
        fault = Fault(objection, points.who(objection.claim), failure, state, fix[0] if fix else None, is_earlier)
        key = objection.fault_key if objection.owners else _secret_key(objection.claim)
        commit = objection.commit or work.head
        return Item(kind, key, work, record, fault, objection.claim, commit, run, fix, _question_on(record, objection))

    def _fix_of(self, record: Record | None, objection: Objection) -> Held | None:
        """The latest that was made for its branch, or else its debate's own, or else any."""
        latest = accepted_fix(self._repo, objection.fault_key) if objection.blocker and objection.owners else None
        if record is None or (latest and latest[0].topic.change.branch == record.topic.change.branch):
            return latest
        has_its_own = offers_fixes(record) and objection in can_be_taken_alone(record)
        return (record, objection) if has_its_own and not missing_commits(self._repo, record) else latest

    def _stands_with_its_fix(self, fix: Held) -> bool:
        """As when the user has reverted it."""
        if self.outlook is None or all(each.fault.key != fix[1].fault_key for each in self.outlook.blockers):
            return False
        return is_taken(self._repo, *fix, self.outlook.change.head)

    def _is_dismissed(self, item: Item) -> bool:
        """It may have been dismissed in another debate, or in none."""
        assert item.objection
        claim = item.objection.claim
        dismissals = self._history.dismissals()
        if item.is_secret:
            return not undismissed([claim], dismissals)
        return item.objection.state is not State.UPHELD and any(covers(each, claim) for each in dismissals)


def same_fault(record: Record, fault_key: str) -> Objection | None:
    return next((objection for objection in record.tally.objections if objection.fault_key == fault_key), None)


def _order(item: Item) -> tuple[object, ...]:
    """Secrets first, and then as the debate lists them."""
    assert item.objection
    return not item.is_secret, item.objection.weight, len(item.objection.id), item.objection.id


def _secret_key(claim: Claim) -> str:
    return f"{claim.path}: {claim.title}"


def _failing(runs: Iterable[Tried]) -> Tried | None:
    return next(filter(fails_as_predicted, runs), None)


def _question_on(record: Record | None, objection: Objection) -> Question | None:
    for question in record.outcome.questions if record else ():
        if question.objection == objection.id or (question.revision and question.revision == objection.revision):
            return question
    return None
