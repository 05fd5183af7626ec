"""The last step: the comment, the status, the summary and the outputs. Its exit status is the check's."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from git_debate import config
from git_debate.action.debate import SARIF
from git_debate.action.job import Job
from git_debate.action.systems.base import System
from git_debate.app.comment_text import comment_on
from git_debate.app.evidence import known_without_a_debate
from git_debate.app.fates import Fates
from git_debate.app.fixes import ready_fixes
from git_debate.app.other_reviews import BLOCKED, OtherReviews
from git_debate.app.reports import read_patches
from git_debate.core.errors import UsageError
from git_debate.core.events import Closed
from git_debate.core.policy import as_applied, may_go
from git_debate.core.record import Record
from git_debate.core.topic import Change
from git_debate.core.values import Decision, Outcome, Status
from git_debate.forges import body, pulls
from git_debate.forges.annotations import annotations
from git_debate.forges.base import CommitStatus, Forge, ForgeError, State
from git_debate.forges.github import GitHub
from git_debate.forges.posting import Poster
from git_debate.forges.steps import Run
from git_debate.forges.text import words
from git_debate.repo import remotes
from git_debate.repo.copies import pushable
from git_debate.repo.git import Repository
from git_debate.repo.revisions import tree_of
from git_debate.reports.html import Patches
from git_debate.reports.markdown import code
from git_debate.reports.overview import overview
from git_debate.reports.public import public
from git_debate.reports.sarif import sarif
from git_debate.store import Store

_REFUSED = 2
_INCOMPLETE = 4
_CRASHED = "The run ended before the debate did.", "Its log says why."


@dataclass(frozen=True)
class _Report:
    outcome: Outcome
    headline: str  # for the commit's status
    detail: str  # for the annotation of the whole run
    text: str
    record: Record | None = None
    patches: Patches = field(default_factory=Patches)
    others: OtherReviews | None = None  # None if the comments cannot be read


def publish(ci: System) -> int:
    job, forge = Job.load(ci.scratch()), ci.connect()
    try:
        _keep(ci, forge, job)
        _answer(ci, forge, job)
        if not job.has_work:
            _put_the_status_back(ci, forge, job)
            return _REFUSED
        return _publish(ci, forge, job, _report(ci, forge, job))
    finally:
        if job.checkout:
            with _warning(ci, "The checkout stays at the base."):
                remotes.check_out(Repository.find(), job.checkout)


@contextmanager
def _warning(ci: System, what: str) -> Iterator[None]:
    """What cannot be posted changes no verdict, and does not hold up the rest."""
    try:
        yield
    except UsageError as error:
        ci.report("warning", f"{what} {error.cause}")


def _keep(ci: System, forge: Forge, job: Job) -> None:
    """Before the verdict is posted, so that a ruling on it finds the record."""
    if not job.debate:
        return
    try:
        ci.keep_record(forge, job)
    except UsageError as error:
        problem = UsageError(f"This run's record cannot be kept as the latest. {error.cause}", error.way_out)
        if job.is_a_pass:
            job.debate = None
            job.restored = False
            job.refuse(problem)
        else:
            ci.report("warning", problem.cause)


def _answer(ci: System, forge: Forge, job: Job) -> None:
    """A command that is refused leaves the verdict and the status as they were."""
    for order in job.orders:
        if order.refusal:
            text = f"The command was not carried out. {words(order.refusal, 1000)}"
            ci.summarise(text)
            ci.report("error", order.refusal)
        elif order.waited and (job.debate or job.nothing):
            text = f"[This run]({ci.run_url()}) has carried the command out."
        else:
            continue
        with _warning(ci, "The command is not answered."):
            Poster(forge, job.pull).keep(text, order.answer_key)


def _put_the_status_back(ci: System, forge: Forge, job: Job) -> None:
    if not job.pending:
        return
    unjudged = CommitStatus(job.pull.context, State.FAILURE, f"{pulls.UNJUDGED} this is not a pass", ci.run_url())
    status = job.status_before or unjudged
    with _warning(ci, "The commit status stays pending."):
        pulls.set_status(forge, job.pull, status.state, status.description, status.url)


def _publish(ci: System, forge: Forge, job: Job, report: _Report) -> int:
    outcome = report.outcome
    record = report.record
    pull = job.pull
    exit_code = outcome.exit_code if outcome.finished else _INCOMPLETE
    blocked = None if outcome.finished else _is_blocked(job)
    may_be_held = report.others is None or bool(report.others.standing)
    fails = not may_go(outcome, blocked, job.tolerated) or (may_be_held and not may_go(BLOCKED, True, job.tolerated))
    standing = job.standing if not record and not outcome.finished else None  # no verdict must not replace one
    folder, file = (ci.results(), ci.results() / SARIF) if record else ("", "")
    ci.set_outputs(status=outcome.status, decision=outcome.decision, reason=outcome.reason, folder=folder, sarif=file)
    ci.summarise(report.text)
    if exit_code:
        ci.report("error" if fails else "warning", report.detail, title="git-debate")
    ci.annotate(annotations(record, report.patches.change) if record else ())
    if not standing:
        with _warning(ci, "The verdict is not on the pull request."):
            _comment(ci, forge, job, report)
    # An empty upload would close the alerts.
    if record and job.sarif and outcome.finished and isinstance(forge, GitHub):
        with _warning(ci, "The SARIF is not uploaded."):
            forge.upload_sarif(pull, sarif(record, report.patches.change, dismissed=False))
    with _warning(ci, "The commit status is not set."):
        state = State.FAILURE if fails else State.SUCCESS
        pulls.set_status(forge, pull, state, standing or report.headline, ci.run_url())
    return exit_code if fails else 0


def _is_blocked(job: Job) -> bool | None:
    """Whether anything is known against the head, for a run whose debate did not finish.

    This step holds the token, so it runs no proof: a blocker counts if the text of its code is there.
    """
    if job.standing:
        return True
    if not job.restored:
        return None
    try:
        repo = Repository.find()
        change = Change("", job.merge_base, job.pull.head, tree_of(repo, job.pull.head), ())
        return known_without_a_debate(repo, change, [job.merge_base], config.load(repo).config, None).blocked
    except UsageError:
        return None


def _comment(ci: System, forge: Forge, job: Job, report: _Report) -> None:
    now = forge.pull(job.pull.number)
    if (now.head, now.base_branch) != (job.pull.head, job.pull.base_branch):
        raise UsageError("It has another head or base by now.", "The run for that one comments.")
    if not report.others:
        raise UsageError("Its comments cannot be read, and ours may list blockers.", "Run the job again.")
    poster = Poster(forge, job.pull)
    text = report.others.hidden_list + report.text
    if report.record:
        poster.show(text, report.record)
    else:
        poster.keep(text)
    if report.record and job.inline:
        with _warning(ci, "The objections are not on their lines."):
            fates = Fates(Repository.find(), report.record, job.pull.head, whole=True)
            poster.inline(report.record, report.patches, fates, add=not job.revised)  # revisions move the lines


def _report(ci: System, forge: Forge, job: Job) -> _Report:
    repo = Repository.find()
    record = _record(repo, job, job.debate) if job.debate else None
    fates = Fates(repo, record, job.pull.head, whole=True) if record else None
    try:
        others = OtherReviews(repo, forge, job.pull, job.merge_base, fates)
    except ForgeError as error:
        others = None
        if job.is_a_pass or job.nothing:
            record = job.nothing = None
            cause = f"It cannot be told whether another review's blocker stands. {error.cause}"
            job.problem = cause, "Run the job again."
    report = _judged(ci, forge, job, record, others) if record else _unjudged(ci, job, others)
    return replace(report, others=others)


def _notices(ci: System, job: Job, others: OtherReviews | None) -> list[str]:
    return others.notices(ci.after_a_command(job.pull)) if others else []


def _unjudged(ci: System, job: Job, others: OtherReviews | None) -> _Report:
    notices = _notices(ci, job, others)
    if job.nothing and notices:
        headline = "Blocked: another review's blocker stands"
        return _Report(BLOCKED, headline, f"{headline}.", "\n\n".join([f"## {headline}", *notices]))
    if job.nothing:
        text = f"## Nothing to review\n\nAt {code(job.pull.head[:12])}, {words(job.nothing, 2000)}"
        outcome = Outcome(Status.CONSENSUS, Decision.PASS, "nothing-to-review", "")
        return _Report(outcome, "Nothing to review", "", text)
    problem = job.problem or _CRASHED
    outcome = Outcome.incomplete("not-reviewed", " ".join(problem))
    headline = f"{pulls.UNJUDGED} this is not a pass"
    then = ci.after_a_command(job.pull) if "/debate" in problem[1] else ""
    text = "\n\n".join([body.not_reviewed(job.pull.head, *problem, then), *notices])
    return _Report(outcome, headline, f"{headline}. {outcome.detail}", text)


def _record(repo: Repository, job: Job, name: str) -> Record:
    record = Store(repo).read(name)
    if job.revised:
        record = as_applied(record)
    closed = Closed(job.outcome or record.outcome)
    return replace(record, events=[*record.events, closed], recalled_for=job.recalled_for)


def _judged(ci: System, forge: Forge, job: Job, record: Record, others: OtherReviews | None) -> _Report:
    repo = Repository.find()
    if others:
        record = others.bearing_on(record)
    patches = read_patches(repo, record)
    fix_branch = _push_the_fix(ci, forge, repo, job, record)
    run = Run(ci.run_url(), fix_branch, ci.has_artifacts, ci.after_a_command(job.pull))
    used = len(others.hidden_list) if others else 0
    text = comment_on(repo, record, patches, _notices(ci, job, others), run, used)
    summary = overview(public(record), ready_fixes(repo, record))
    detail = " ".join([f"{summary.headline}.", *summary.more])
    return _Report(record.outcome, pulls.status_line(record), detail, text, record, patches)


def _push_the_fix(ci: System, forge: Forge, repo: Repository, job: Job, record: Record) -> str | None:
    """Gives the branch. Never for a fork: on a branch here, its code would run with this repository's secrets."""
    if job.push and record.to_apply and not job.pull.fork and not job.recalled_for:
        branch = f"debate/pr-{job.pull.number}-{record.to_apply.commit[:12]}"
        with _warning(ci, "The revisions are not pushed."):
            git = ci.sign_in(repo, forge)
            remotes.push_branch(git, pushable(repo, record), branch)
            return branch
    return None
