"""The second step, which has the models' keys and no GitHub token: review, resume or rule."""

import json
import os
import shutil

import msgspec
from msgspec.structs import replace

from git_debate import config, trust
from git_debate.cli import reviewing, session
from git_debate.cli.action import inputs, tools
from git_debate.cli.action.job import Job, results
from git_debate.cli.change import Subject, Target, read_subject
from git_debate.cli.commands.rule import read_ruling
from git_debate.cli.patches import read_patches
from git_debate.cli.scope import Draft
from git_debate.cli.terminal.summary import print_summary
from git_debate.config import Config
from git_debate.core.duplicates import undismissed
from git_debate.core.errors import UsageError
from git_debate.core.precedent import strict_enough
from git_debate.core.record import Record
from git_debate.core.topic import Proofs, Topic
from git_debate.core.values import Decision
from git_debate.forges import artifacts
from git_debate.forges.commands import review_line
from git_debate.history import History
from git_debate.repo.git import Repository
from git_debate.repo.remotes import write_bundle
from git_debate.repo.trees import fingerprint
from git_debate.reports.html import page
from git_debate.reports.sarif import sarif
from git_debate.store import Store

SARIF = "debate.sarif"
# Where a seat could leave commands for the later steps, which have the token.
_RUNNER_FILES = ("GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STATE", "GITHUB_STEP_SUMMARY")
_CLOCK_SLACK = 5
_RECENT = 20


def debate() -> int:
    job = Job.load()
    if job.problem:
        return 0
    for name in _RUNNER_FILES:
        os.environ.pop(name, None)
    repo = Repository.find()
    try:
        flags = inputs.settings(repo.top)
        sealed = _trust_the_base(repo, flags)
        record = _review(repo, job, flags, sealed) if job.command.verb == "review" else _go_on(repo, job, flags)
    except UsageError as error:
        job.refuse(error)
    else:
        if record:
            print_summary(record)
            old, new = record.topic.change, record.recalled_for
            if new and (new.base, new.head) != (old.base, old.head):
                job.recalled_for, job.revised = new, bool(record.applied)
            _write_results(repo, job, record)
            job.debate = record.id
    job.save()
    return 0


def _trust_the_base(repo: Repository, flags: Config) -> tuple[str, ...]:
    """It is checked out. Gives the files that the inputs' commands name, which the change must leave alone."""
    sealed = trust.named_files(repo, flags.commands)
    trust.grant(repo, [trust.CHECKOUT_RULES], sealed)
    if (repo.top / config.PROJECT_FILE).exists():
        config.trust_project(repo)
    return sealed


def _review(repo: Repository, job: Job, flags: Config, sealed: tuple[str, ...]) -> Record | None:
    subject = read_subject(repo, Target(f"{job.base}..{job.pull.head}"))
    if subject.why_empty:
        job.nothing = subject.why_empty
        return None
    job.objected |= bool(undismissed(subject.secrets, subject.dismissals))
    flags = replace(flags, no_cache=job.command.no_cache or None)
    draft = Draft(repo, _confined(subject, sealed), flags)
    if not (draft.settings.reviewer or draft.settings.author):
        raise UsageError("No seat is named.", "Set the input `reviewer`, or name one in the base's .debate.toml.")
    topic = draft.topic()
    if any(seat.is_me for seat in topic.seats):
        raise UsageError("Nobody can take the seat `me` in a workflow.", "Name others in `author` and `reviewer`.")
    recalled, paused = draft.remembered(topic), _paused(repo, job, draft, topic)
    may_pass_unanswered = recalled.outcome.decision is Decision.PASS if recalled else not paused
    if job.standing and not job.comment and may_pass_unanswered:
        raise UsageError(
            f"This commit has failed its debate ({job.standing}), and that stands.",
            f"Push a fix, or have a maintainer comment {review_line(job.pull)}.",
        )
    if not recalled:
        if job.pull.fork and not job.comment and not all(seat.is_checks for seat in topic.seats):
            raise UsageError(
                "This pull request comes from a fork, so it gets no model's key and no model has read it.",
                f"A maintainer can start the debate by commenting {review_line(job.pull)}.",
            )
        tools.install(topic)
        if paused:
            with Store(repo).open(paused) as opened:
                record = session.run(repo, opened, _limits(draft.settings))
            job.recalled_for = topic.change if record.topic.change.head != job.pull.head else None
            return record
    return reviewing.review(repo, draft, ask=False, topic=topic)


def _paused(repo: Repository, job: Job, draft: Draft, topic: Topic) -> str | None:
    """The unfinished debate on this head, or on an equal change, so that an empty commit drops no blocker."""
    wanted = fingerprint(repo, topic.change, topic.change.head)
    equal = (
        record
        for record in reversed(draft.memory.latest(_RECENT))
        if fingerprint(repo, record.topic.change, record.topic.change.head) == wanted
        and record.opened.given.findings == draft.given.findings
    )
    record = Store(repo).read(job.earlier) if job.earlier else next(equal, None)
    if not record or job.command.no_cache:
        return None
    same = record.topic.seats == topic.seats and strict_enough(record, topic)
    return record.id if same and not record.outcome.finished else None


def _limits(settings: Config) -> session.Limits:
    return session.Limits(None, settings.deadline, None, settings.max_calls, settings.max_tokens, settings.max_cost)


def _confined(subject: Subject, sealed: tuple[str, ...]) -> Subject:
    """Without the settings that suit a user's own code: they would run the head's outside the sandbox."""
    loaded, settings = subject.settings, subject.settings.config
    notices = ["Analysers are not run, as they could load the change's code outside the sandbox."] * bool(
        settings.analysers
    )
    proofs = Proofs.OFF if settings.proofs is Proofs.OFF else Proofs.SANDBOX
    settings = replace(settings, analysers={}, proofs=proofs, commit=False)
    loaded = config.Loaded(settings, [*loaded.notices, *notices], (*loaded.sealed, *sealed))
    return replace(subject, settings=loaded)


def _go_on(repo: Repository, job: Job, flags: Config) -> Record:
    if not job.earlier:
        raise UsageError(
            "No run that can be believed has left a debate on the current head.",
            f"Comment {review_line(job.pull, '--no-cache')} first.",
        )
    command, ruling, limits = job.command, None, _limits(flags.over(config.load(repo).config))
    with Store(repo).open(job.earlier) as opened:
        record = opened.record
        if record.opened.at > job.commented_at + _CLOCK_SLACK:  # its O1 is another than the maintainer read
            raise UsageError("The debate is newer than this command.", "Read its verdict, then comment again.")
        if command.verb == "rule":
            if not record.outcome.finished:
                raise UsageError("The debate is not finished.", "Comment `/debate resume` first.")
            ruling = read_ruling(record, command.text, list(command.dismiss), list(command.uphold), command.accept)
        elif record.outcome.finished:
            return record
        tools.install(record.topic)
        return session.run(repo, opened, limits, ruling)


def _write_results(repo: Repository, job: Job, record: Record) -> None:
    folder, patches = results(), read_patches(repo, record)
    shutil.copytree(repo.top / record.folder, folder)
    (folder / "debate.html").write_text(page(record, patches))
    (folder / SARIF).write_text(json.dumps(sarif(record, patches.change), indent=2))
    # A ruling goes on from the change as it was submitted, so it cannot be given for the revised one.
    equal = (job.recalled_for.base, job.recalled_for.head) if job.recalled_for and not job.revised else None
    origin = artifacts.Origin(job.pull.number, record.id, tuple(History(repo).dismissals()), equal)
    (folder / artifacts.ORIGIN).write_text(json.dumps(msgspec.to_builtins(origin)))
    if record.tally.revisions:
        write_bundle(repo, record.id, record.topic.change.head, folder / artifacts.BUNDLE)
