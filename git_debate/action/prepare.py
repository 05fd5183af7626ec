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
    if not job.only_orders:
        with suppress(ForgeError):  # a fork's token; the last step says so
            pulls.set_status(forge, pull, State.PENDING, "The debate is going on.", ci.run_url())
