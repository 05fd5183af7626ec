"""The first step: who asks for what, the commits, the base's checkout, and what earlier runs have left."""

from contextlib import suppress

from git_debate.action import inputs
from git_debate.action.history import EarlierRuns
from git_debate.action.job import Job, Order
from git_debate.action.systems.base import System
from git_debate.app.pull_request import submission_of
from git_debate.core.errors import UsageError
from git_debate.files import remove
from git_debate.forges import artifacts, commands, pulls
from git_debate.forges.base import Forge, ForgeError, Pull, State
from git_debate.forges.posting import Poster
from git_debate.repo import remotes
from git_debate.repo.git import Repository
from git_debate.store import Store


def prepare(ci: System) -> int:
    forge = ci.connect()
    if not (job := ci.asked(forge)):
        return 0
    job.standing = pulls.standing_failure(forge, job.pull)
    remove(ci.results())
    try:
        for order in job.orders:
            _read_order(order, job.pull)
            _take_up(ci, forge, job.pull, order)
        if job.has_work:
            _read_inputs(job)
            _set_stage(ci, forge, Repository.find(), job)
    except UsageError as error:
        job.refuse(error)
    finally:
        job.save(ci.scratch())
        ci.set_outputs(artifact=artifacts.artifact_name(job.pull.number), started="true")
    return 0


def _read_order(order: Order, pull: Pull) -> None:
    try:
        pulls.require_open(pull)
        order.command = commands.read_command(order.text)
        commands.require_head(order.command, pull)
    except UsageError as error:
        order.refuse(error)


def _take_up(ci: System, forge: Forge, pull: Pull, order: Order) -> None:
    """Before it is carried out, so that a run which breaks off cannot leave it to be carried out twice."""
    if order.waited and not order.refusal:
        try:
            Poster(forge, pull).keep(f"[This run]({ci.run_url()}) has taken the command up.", order.answer_key)
        except UsageError as error:
            order.refuse(error)


def _read_inputs(job: Job) -> None:
    job.tolerated = inputs.tolerated()
    job.inline = bool(inputs.flag("inline"))
    job.sarif = bool(inputs.flag("sarif"))
    job.push = bool(inputs.flag("push_revisions"))


def _set_stage(ci: System, forge: Forge, repo: Repository, job: Job) -> None:
    pull = job.pull
    if remotes.holds_credentials(repo):
        raise UsageError(
            f"The checkout holds a {forge.name} token, which a seat could read.",
            "Give actions/checkout `persist-credentials: false`.",
        )
    git = ci.sign_in(repo, forge)
    job.base, job.merge_base = remotes.fetch_pull(git, pull.base_branch, pull.head)
    job.submission = submission_of(forge, pull, job.base, job.merge_base)
    job.checkout = remotes.checked_out(repo)
    remotes.check_out(repo, job.base)
    # On a runner that keeps its disk, any earlier job could have written the trust and the memory there.
    remove(repo.state_dir)
    try:
        EarlierRuns(ci, repo, git, job).restore(forge)
    except ForgeError as error:
        cause = f"Earlier runs cannot be read, so it cannot be told whether a blocker stands. {error.cause}"
        raise UsageError(cause, f"Run the job again. {ci.records_need}") from error
    job.restored = True
    for order in job.orders:
        if not order.refusal and order.command.verb in ("rule", "resume"):
            _bind(forge, repo, job, order)
    if job.has_work:
        _set_pending(ci, forge, job)


def _bind(forge: Forge, repo: Repository, job: Job, order: Order) -> None:
    """A command is about the verdict that its writer saw. In any other debate, O1 is another objection."""
    if not job.earlier:
        cause = "No run that can be believed has left a debate on the current head."
        order.refuse(UsageError(cause, f"Comment {commands.review_line(job.pull, '--no-cache')} first."))
    elif not Poster(forge, job.pull).was_showing(Store(repo).read(job.earlier), order.id):
        cause = "The verdict of the current head's debate was not the one showing when this was written."
        way_out = (
            f"Read that verdict, then comment again. If it is not here, {commands.review_line(job.pull)} posts it."
        )
        order.refuse(UsageError(cause, way_out))


def _set_pending(ci: System, forge: Forge, job: Job) -> None:
    """Otherwise an earlier pass would outlast a run that finds a blocker and is then cancelled."""
    with suppress(ForgeError):  # a fork's token; the last step says so
        job.status_before = pulls.current_status(forge, job.pull)
        pulls.set_status(forge, job.pull, State.PENDING, "The debate is going on.", ci.run_url())
        job.pending = True
