"""The one path of a review, for the command, the hook and the Action: gather the evidence, plan, and carry that out."""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from git_debate.app.debates import store_of
from git_debate.app.evidence import Blockers, Earlier
from git_debate.app.frontend import Frontend
from git_debate.app.topic import TopicBuilder
from git_debate.core import policy
from git_debate.core.coverage import Progress
from git_debate.core.events import Tried
from git_debate.core.faults import Standing
from git_debate.core.policy import Evidence, Plan, Step
from git_debate.core.record import Record
from git_debate.core.text import count
from git_debate.core.topic import Proofs, SeatSpec, Topic
from git_debate.core.values import Decision, Fix, Given, Objection, Proof, Result, State
from git_debate.history import History
from git_debate.repo.git import Repository
from git_debate.repo.versions import commit_with
from git_debate.reports.wording import unread_files

if TYPE_CHECKING:
    from git_debate.activity import Presence
    from git_debate.app.estimate import Estimate
    from git_debate.app.run import Limits
    from git_debate.runner import Allowance
    from git_debate.seats.base import Seat
    from git_debate.store import Store


class Review:
    """Running a debate needs many imports that a repeated outcome does not, so they are made late."""

    def __init__(self, repo: Repository, builder: TopicBuilder, topic: Topic, stop_early: bool = False) -> None:
        self._repo = repo
        self._builder = builder
        self._target = builder.target
        self._stop_early = stop_early
        self._history = History(repo)
        self.topic = topic
        self.evidence = Evidence()
        self._progress = Progress({}, (), ())
        self._presence: Presence | None = None
        self._allowance: Allowance | None = None
        self._by_hook = False

    def plan(self, run_proofs: bool = True) -> Plan:
        target, topic = self._target, self.topic
        blockers = Blockers(self._repo, topic.change, target.had, topic if run_proofs else None)
        # A text that is reviewed as if it were a change has no earlier debates.
        entries = self._history.entries() if topic.format == "review" else []
        standing = blockers.standing(entries, target.stored_dismissals)
        self.evidence = Evidence(tuple(standing), target.secrets, target.dismissals)
        if blockers.are_confined(standing):
            notice = "A blocker comes from a pull request, so proofs and tests run in the sandbox."
            self.topic = topic = replace(topic, proofs=Proofs.SANDBOX, notices=(*topic.notices, notice))
        return self._plan_reading(topic)

    def needs_settling(self) -> bool:
        """Of a change with nothing to read. A file that nobody reads can still hold a fault, or break the tests."""
        plan = self.plan()
        return self.evidence.blocked or (plan.untested and bool(self.topic.change.files))

    def estimate(self) -> "Estimate":
        from git_debate.app.estimate import Estimate, estimate

        plan = self.plan(run_proofs=False)
        topic, given = self.scope(self.topic, {})
        if plan.step in (Step.DEBATE, Step.RESUME):
            return estimate(self._repo, topic, given)
        debates = [plan.record] if plan.record else self.evidence.read_by
        known = [record.id for record in reversed(debates)] + [each.fault.debate for each in self.evidence.blockers]
        return Estimate(topic, judged_by=next(iter(known), None))

    def _plan_reading(self, topic: Topic) -> Plan:
        earlier = Earlier(self._repo, topic, [] if self._builder.settings.no_cache else self._history.entries())
        usable = tuple(record for record in earlier.of_this_change() if _may_go_on(record, topic))
        self.evidence = replace(self.evidence, earlier=usable, read_by=())
        plan = policy.plan(topic, self.evidence, self._stop_early)
        if plan.record:
            # How much has been read is not worked out where a debate stands for the change. So nothing counts as read.
            self._take_progress(Progress({}, (), tuple(file.path for file in topic.change.files)), earlier)
            return plan
        self._take_progress(earlier.progress(), earlier)
        return policy.plan(topic, self.evidence, self._stop_early)

    def _take_progress(self, progress: Progress, earlier: Earlier) -> None:
        self._progress = progress
        read_by = tuple(filter(None, map(earlier.record, progress.debates)))
        self.evidence = replace(self.evidence, read_by=read_by, unread=progress.unread)

    def settle(self, frontend: Frontend) -> Record:
        """Open a debate that takes over the blockers with no call, even where an earlier one stands for the change."""
        self.plan()
        earlier = Earlier(self._repo, self.topic, self._history.entries())
        self._take_progress(earlier.progress(), earlier)
        return self._settle(frontend)

    def concede(self, blockers: Sequence[Standing]) -> bool:
        """Have a new debate take these over as conceded. False, and nothing is done, if the author disputes any."""
        if any(blocker.fault.objection.state is State.OPEN for blocker in blockers):
            return False
        standing = [_conceded(each) if each in blockers else each for each in self.evidence.blockers]
        self.evidence = replace(self.evidence, blockers=tuple(standing))
        return True

    def carry_out(
        self,
        plan: Plan,
        frontend: Frontend,
        confirm: bool = False,
        presence: "Presence | None" = None,
        allowance: "Allowance | None" = None,
        by_hook: bool = False,
    ) -> Record:
        self._presence, self._allowance, self._by_hook = presence, allowance, by_hook
        reruns = []
        while plan.step is Step.RERUN and plan.record:
            again = self._rerun(plan.record, frontend)
            if not again.outcome.finished:
                return self._for_this_change(again)
            reruns.append(again.id)
            plan = self.plan()
        if plan.step is Step.REPEAT and plan.record:
            if plan.record.id in reruns:
                return self._for_this_change(plan.record)
            return self._repeat(plan.record, frontend)
        if plan.step is Step.RESUME and plan.record:
            resumed = self._resume(plan.record, frontend)
            passes = resumed.outcome.decision is Decision.PASS and not resumed.applied
            if passes and policy.needs_testing(self.topic, [resumed]):  # it began before a rebase, on other code
                return self.carry_out(self.plan(), frontend, presence=presence, allowance=allowance, by_hook=by_hook)
            return resumed
        return self._settle(frontend) if plan.step is Step.SETTLE else self._debate(frontend, confirm)

    def scope(self, topic: Topic, seats: "dict[SeatSpec, Seat]") -> tuple[Topic, Given]:
        """What a new debate starts with. Only the seats given are asked for the size of their context."""
        progress, blockers = self._progress, self.evidence.blockers
        notices = []
        # Analysers compare whole files, so they gain nothing from what was read before.
        if progress.versions and progress.unread and not any(seat.is_checks for seat in topic.reviewers):
            since = commit_with(self._repo, topic.change.base, topic.change.head, self._versions_read(topic))
            topic = self._builder.from_since(topic, since)
            notices.append(
                f"{', '.join(progress.debates)} has judged a part of the change, "
                "so only the rest is read (--no-cache reads it all)."
            )
        if blockers:
            debates = ", ".join(dict.fromkeys(blocker.fault.debate for blocker in blockers))
            notices.append(f"The change has {count(len(blockers), 'blocker')} from {debates}.")
        topic = replace(topic, notices=(*_stopped_notices(self.evidence.blockers), *topic.notices, *notices))
        changed = {file.path for file in topic.change.files}
        dismissals = sorted(self.evidence.dismissals, key=lambda dismissal: dismissal.path not in changed)
        given = Given(self.evidence.secrets, tuple(dismissals), carried(blockers, topic), keeps_ids=True)
        return self._builder.with_parts(topic, seats), given

    def _versions_read(self, topic: Topic) -> dict[str, str]:
        """A file that was skipped then, and has been renamed since, must not look like one that is only moved."""
        skipped = {file.path for record in self.evidence.read_by for file in record.topic.change.files if file.skipped}
        unseen = skipped - {file.path for file in topic.change.files}
        return {path: version for path, version in self._progress.versions.items() if path not in unseen}

    def _taken_up(self, record: Record) -> "Store":
        """The store, with the folder of an earlier debate that is to stand for this review."""
        store = store_of(self._repo)
        store.restore(self._history.record(record.id) or record)
        if not self._by_hook:
            store.note_asked_for(record.id)
        return store

    def _repeat(self, record: Record, frontend: Frontend) -> Record:
        frontend.tell(f"{record.id} has already judged this change, so no call is made. --no-cache debates it again.")
        store = self._taken_up(record)
        if self.topic.commit and record.to_apply and record.topic.change.head == self.topic.change.head:
            from git_debate.app.apply import apply_at_the_end

            with store.open(record.id) as debate:
                if debate.record.tally == record.tally and apply_at_the_end(self._repo, debate, frontend):
                    record = debate.record
        return dataclasses.replace(record, recalled_for=self.topic.change, cached=True)

    def _resume(self, record: Record, frontend: Frontend) -> Record:
        from git_debate.app import run

        topic = self.topic
        frontend.tell(f"Going on with {record.id}.", "")
        store = self._taken_up(record)
        limits = replace(self._limits(), timeout=topic.timeout, jobs=topic.jobs, budget=topic.budget)
        with store.open(record.id) as debate:
            return self._for_this_change(run.run(self._repo, debate, frontend, limits, had=self._target.had))

    def _rerun(self, record: Record, frontend: Frontend) -> Record:
        new = self.topic
        notice = f"The settings for scripts have changed since {record.id}. They are run again, with its replies."
        frontend.tell(notice, "")
        topic = replace(
            record.topic,
            repeats=record.id,
            notices=(notice,),
            proofs=new.proofs,
            proof_timeout=new.proof_timeout,
            max_runs=new.max_runs,
            setup=new.setup,
            expose=new.expose,
            test=new.test,
            test_budget=new.test_budget,
            cross_checks=new.cross_checks,
            budget=new.budget,
            commit=False,
        )
        given = replace(record.opened.given, dismissals=self.evidence.dismissals)
        return self._start(topic, given, frontend, None)

    def _settle(self, frontend: Frontend) -> Record:
        topic, given = self.scope(self.topic, {})
        uncovered = {path for record in self.evidence.read_by for path in record.tally.uncovered or ()}
        given = replace(given, settled=True, uncovered=None if self.evidence.unread else tuple(sorted(uncovered)))
        return self._start(topic, given, frontend, None)

    def _debate(self, frontend: Frontend, confirm: bool) -> Record:
        from git_debate.app.estimate import first_briefs
        from git_debate.app.seating import build_seats

        topic = replace(self.topic, notices=(*self.topic.notices, *_sandbox_notices(self.topic)))

        def complete(drafted: Topic) -> Topic:
            self._plan_reading(drafted)  # what has been read depends on the seats
            return self.scope(drafted, build_seats(self._repo, drafted, drafted.budget))[0]

        confirming = confirm and not self._builder.settings.yes and frontend.present
        if confirming:
            topic = frontend.confirm(topic, self._builder.seat, complete)
        seats = build_seats(self._repo, topic, topic.budget)
        topic, given = self.scope(topic, seats)
        if not confirming:
            frontend.show_scope(topic)
        if topic.templates:
            first_briefs(self._repo, topic, given)  # so that a faulty one is refused before any call
        return self._start(topic, given, frontend, seats)

    def _start(self, topic: Topic, given: Given, frontend: Frontend, seats: "dict[SeatSpec, Seat] | None") -> Record:
        from git_debate.app import run

        blockers = () if topic.repeats else self.evidence.blockers
        runs = carried_runs(blockers, given)
        return run.start(self._repo, topic, given, frontend, self._limits(), seats, runs, self._target.had)

    def _limits(self) -> "Limits":
        from git_debate.app.run import Limits

        settings = self._builder.settings
        return Limits(
            deadline=settings.deadline,
            yes=bool(settings.yes),
            presence=self._presence,
            allowance=self._allowance,
            by_hook=self._by_hook,
        )

    def _for_this_change(self, record: Record) -> Record:
        old, new = record.topic.change, self.topic.change
        same = (old.head, old.pull and old.pull.number) == (new.head, new.pull and new.pull.number)
        return record if same else dataclasses.replace(record, recalled_for=self.topic.change)


def review_of(repo: Repository, builder: TopicBuilder, stop_early: bool = False) -> Review | None:
    """None if there is nothing to review: no file to read, and no blocker or test to run in those that are skipped.

    The builder's target then says why.
    """
    if builder.target.why_empty and not Review(repo, builder, builder.review(seated=False)).needs_settling():
        return None
    review = Review(repo, builder, builder.review(), stop_early)
    change = review.topic.change
    all_banned = change != builder.target.change and all(file.skipped for file in change.files)
    if all_banned and not review.needs_settling():
        why = f"the change holds only skipped files: {unread_files(change.files)}."
        builder.target = replace(builder.target, change=change, why_empty=" ".join([why, *builder.target.notices]))
        return None
    return review


def _may_go_on(record: Record, new: Topic) -> bool:
    """A debate keeps its settings through `resume` and `rule`, so only a confined one stands for a pull request."""
    return not _would_send_more(record, new) and (record.topic.is_confined or not new.change.pull)


def _would_send_more(record: Record, new: Topic) -> bool:
    """Whether going on with this debate would send a file that has been banned or ignored since it began."""
    skipped = {file.path for file in new.change.files if file.skipped}
    sent = {file.path for file in record.topic.change.files if not file.skipped}
    return not record.outcome.finished and bool(skipped & sent)


def _conceded(blocker: Standing) -> Standing:
    """The author of a fix has admitted its fault."""
    objection = blocker.fault.objection
    if objection.state is not State.RESOLVED:
        return blocker
    return replace(blocker, fault=replace(blocker.fault, objection=replace(objection, state=State.CONCEDED)))


def carried(blockers: Sequence[Standing], topic: Topic) -> tuple[Objection, ...]:
    """The blockers as a new debate takes them over."""
    found = []
    for blocker in blockers:
        objection = blocker.fault.objection
        resolvable = policy.may_be_resolved(blocker, topic)
        proofs = tuple(_as_it_now_stands(proof, resolvable) for proof in objection.proofs)
        state = objection.state if objection.stands else State.OPEN
        fix = Fix.OFFERED if resolvable else Fix.NONE
        found.append(
            replace(objection, claim=blocker.claim, state=state, fix=fix, proofs=proofs, origin=blocker.fault.key)
        )
    return with_distinct_ids(found)


def with_distinct_ids(objections: Sequence[Objection]) -> tuple[Objection, ...]:
    """Each keeps the id that the user knows it by. Of two from different debates with one id, one gets a later one."""
    by_number: dict[int, Objection] = {}
    last = max((objection.number for objection in objections), default=0)
    for objection in objections:
        if objection.number in by_number:
            last += 1
            by_number[last] = replace(objection, id=f"O{last}")
        else:
            by_number[objection.number] = objection
    return tuple(by_number[number] for number in sorted(by_number))


def carried_runs(blockers: Sequence[Standing], given: Given) -> list[Tried]:
    """The runs that showed the blockers to stand, under the ids that those have in the new debate."""
    ids = {objection.origin: objection.id for objection in given.carried}
    return [replace(run, objections=(ids[blocker.fault.key],)) for blocker in blockers for run in blocker.runs]


def _as_it_now_stands(proof: Proof, resolvable: bool) -> Proof:
    if proof.confirmed and resolvable:
        # Otherwise a proof that can no longer pass, as after a rename, would keep a real fix from counting.
        why = "it showed the fault in earlier code, and says nothing of this"
        return replace(proof, result=Result.NOT_RUN, why=why)
    return proof


def _stopped_notices(blockers: Sequence[Standing]) -> list[str]:
    return [
        f"The change keeps the proof of '{blocker.claim.title}' from running, so only a passing proof or a ruling ends "
        f"that blocker. Make it able to run and review again, or dismiss the blocker. {blocker.stopped}"
        for blocker in blockers
        if blocker.stopped
    ]


def _sandbox_notices(topic: Topic) -> list[str]:
    """They are given before any call is paid for."""
    has_a_model = not all(seat.is_checks for seat in topic.reviewers)
    if not (topic.test or (topic.runs_proofs and has_a_model)):
        return []
    if topic.proofs is Proofs.UNSANDBOXED:
        return ["Proofs and the test command run without a sandbox, as you asked."]
    from git_debate.sandbox import sandbox_problem

    problem = sandbox_problem()
    return [f"Neither proofs nor a test command can be run. {' '.join(problem)}"] if problem else []
