"""The second step, which has the models' keys and no token of the forge: review, resume or rule."""

import json
import os
import shutil
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from git_debate import config, trust
from git_debate.action import inputs, tools
from git_debate.action.job import Job, Order
from git_debate.action.log import say
from git_debate.action.systems.base import System
from git_debate.app.frontend import Frontend
from git_debate.app.pull_request import resolve_submission
from git_debate.app.reports import read_patches
from git_debate.app.resume import resume
from git_debate.app.review import review_of
from git_debate.app.ruling import read_ruling
from git_debate.app.run import Limits, run
from git_debate.app.topic import TopicBuilder
from git_debate.config import Config
from git_debate.core.errors import UsageError
from git_debate.core.policy import Step, could_be_a_lucky_retry
from git_debate.core.record import Record
from git_debate.forges import records
from git_debate.forges.commands import review_line
from git_debate.history import History
from git_debate.repo.git import Repository
from git_debate.repo.remotes import write_bundle
from git_debate.reports.html import page
from git_debate.reports.public import CommandLines, commands_of
from git_debate.reports.sarif import sarif
from git_debate.store import Store

SARIF = "debate.sarif"
# Where a seat could leave commands for the later steps, which have the token.
_RUNNER_FILES = ("GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STATE", "GITHUB_STEP_SUMMARY")
_NEWER = "The debate is newer than this command.", "Read its verdict, then comment again."


class _Refusal(UsageError):
    """In the Action's own words, which quote no seat."""


def debate(ci: System, frontend: Frontend) -> int:
    job = Job.load(ci.scratch())
    if job.problem or not job.has_work:
        return 0
    for name in _RUNNER_FILES:
        os.environ.pop(name, None)
    repo = Repository.find()
    try:
        record = _do_as_asked(repo, job, frontend)
    except UsageError as error:
        job.refuse(_fit_to_post(error, repo, job))
    else:
        if record:
            frontend.show_result(record)
            old, new = record.topic.change, record.recalled_for
            if new and (new.base, new.head) != (old.base, old.head):
                job.recalled_for = new
                job.revised = bool(record.applied)
            _write_results(repo, job, record, ci.results())
            job.debate = record.id
            job.outcome = record.outcome
    job.save(ci.scratch())
    return 0


def _do_as_asked(repo: Repository, job: Job, frontend: Frontend) -> Record | None:
    """The commands in their order. Where none of them gives a verdict, the head is reviewed as on a push."""
    flags = inputs.settings(repo.top)
    _trust_the_base(repo, flags)
    record = None
    for order in (order for order in job.orders if not order.refusal):
        try:
            if order.command.verb == "review":
                record = _review(repo, job, order, flags, frontend)
            elif order.command.verb == "dismiss":
                # The last step reads it from the comment. It names no commit, so it starts no model on a fork.
                record = _review(repo, job, None if job.pull.fork else order, flags, frontend)
            elif record and job.earlier and record.id != job.earlier:
                raise _Refusal(*_NEWER)
            else:
                record = _go_on(repo, job, order, flags, frontend)
        except UsageError as error:
            order.refuse(_fit_to_post(error, repo, job))
    if record or job.only_orders:
        return record
    return _review(repo, job, None, flags, frontend)


def _fit_to_post(error: UsageError, repo: Repository, job: Job) -> UsageError:
    """A refusal is posted. One that names a seat's command goes to the log instead."""
    message = f"{error.cause} {error.way_out}"
    if isinstance(error, _Refusal) or not CommandLines(_commands(repo, job)).are_named_in(message):
        return error
    say(message)
    return UsageError("The command of a seat cannot be used.", "The run's log says why.")


def _commands(repo: Repository, job: Job) -> list[tuple[str, ...]]:
    """Of every seat that this run may have tried to use, as far as they can be read."""
    commands = inputs.commands()
    with suppress(UsageError):
        commands += config.load(repo).config.commands
    with suppress(UsageError):
        commands += commands_of(Store(repo).read(job.earlier).topic) if job.earlier else []
    return commands


def _trust_the_base(repo: Repository, flags: Config) -> None:
    """It is checked out. A stored debate may have sealed the files that the inputs' commands name."""
    trust.grant(repo, [], trust.named_files(repo, flags.commands))
    if (repo.top / config.PROJECT_FILE).exists():
        config.trust_project(repo)


def _review(repo: Repository, job: Job, order: Order | None, flags: Config, frontend: Frontend) -> Record | None:
    assert job.submission
    target = resolve_submission(repo, job.submission)
    afresh = bool(order and order.command.no_cache)
    builder = TopicBuilder(repo, target, replace(flags, no_cache=afresh or None))
    if any(entry.sightings for entry in History(repo).entries()):
        tools.install_sandbox(builder.review(seated=False))  # their proofs are run before anything is planned
    named = builder.settings.reviewer or builder.settings.author
    review = review_of(repo, builder) if named or target.why_empty else None
    if review is None and builder.target.why_empty:
        job.nothing = builder.target.why_empty
        return None
    if review is None or not named:
        raise _Refusal("No seat is named.", "Set the input `reviewer`, or name one in the base's .debate.toml.")
    if any(seat.is_me for seat in review.topic.seats):
        raise _Refusal("Nobody can take the seat `me` in a workflow.", "Name others in `author` and `reviewer`.")
    plan = review.plan()
    if job.standing and not order and could_be_a_lucky_retry(plan):
        raise _Refusal(
            f"This commit has failed its debate ({job.standing}), and that stands.",
            f"Push a fix, or have a maintainer comment {review_line(job.pull)}.",
        )
    if plan.step not in (Step.REPEAT, Step.SETTLE):
        if job.pull.fork and not order and not all(seat.is_checks for seat in review.topic.seats):
            raise _Refusal(
                "This pull request comes from a fork, so it gets no model's key and no model has read it.",
                f"A maintainer can start the debate by commenting {review_line(job.pull)}.",
            )
        tools.install(review.topic)
    elif plan.untested:
        tools.install_sandbox(review.topic)
    return review.carry_out(plan, frontend)


def _limits(settings: Config) -> Limits:
    return Limits(None, settings.deadline, None, settings.max_calls, settings.max_tokens, settings.max_cost)


def _go_on(repo: Repository, job: Job, order: Order, flags: Config, frontend: Frontend) -> Record:
    assert job.earlier  # the first step has refused the command otherwise
    command = order.command
    limits = _limits(flags.over(config.load(repo).config))
    with Store(repo).open(job.earlier) as opened:
        record = opened.record
        if command.verb != "rule":
            if not record.outcome.finished:
                tools.install(record.topic)
            return resume(repo, opened, frontend, limits)
        if not record.outcome.finished:
            raise _Refusal("The debate is not finished.", "Comment `/debate resume` first.")
        ruling = read_ruling(record, command.text, command.dismiss, command.uphold, command.accept)
        tools.install(record.topic)
        return run(repo, opened, frontend, limits, ruling)


def _write_results(repo: Repository, job: Job, record: Record, folder: Path) -> None:
    patches = read_patches(repo, record)
    shutil.copytree(repo.top / record.folder, folder)
    (folder / "debate.html").write_text(page(record, patches))
    (folder / SARIF).write_text(json.dumps(sarif(record, patches.change), indent=2))
    # A ruling goes on from the change as it was submitted, so it cannot be given for the revised one.
    equal = (job.recalled_for.base, job.recalled_for.head) if job.recalled_for and not job.revised else None
    origin = records.Origin(job.pull.number, record.id, tuple(History(repo).dismissals()), equal)
    (folder / records.ORIGIN).write_text(json.dumps(msgspec.to_builtins(origin)))
    if record.tally.revisions:
        write_bundle(repo, record.id, record.topic.change.head, folder / records.BUNDLE)
