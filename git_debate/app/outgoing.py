"""Planning the review of outgoing commits. A push and a background review do it alike, so each counts for the other."""

from msgspec import Struct

from git_debate.app.frontend import Frontend
from git_debate.app.review import Review, review_of
from git_debate.app.target import resolve_span
from git_debate.app.topic import TopicBuilder, read_flags
from git_debate.config import Config
from git_debate.core import policy
from git_debate.core.errors import UsageError
from git_debate.core.policy import Plan, Step
from git_debate.core.topic import Topic
from git_debate.repo.destination import Outgoing
from git_debate.repo.git import Repository
from git_debate.repo.targets import Span
from git_debate.reports import wording


class Planned(Struct, frozen=True):
    builder: TopicBuilder
    review: Review | None = None
    plan: Plan | None = None
    nothing: str | None = None  # why no debate is needed


def builder_for(repo: Repository, change: Outgoing, base: str) -> TopicBuilder:
    why_empty = "the push brings no line that is new." if base == change.head else None
    name = f"{base[:12]}..{change.branch or change.head}"
    span = Span(name, base, change.head, change.branch, why_empty, notices=change.notices)
    # Git has fixed what it will send, so a commit made now would be left behind while the fault went out.
    flags = read_flags({}).over(Config(quick=True, commit=False, no_cache=False))
    return TopicBuilder(repo, resolve_span(repo, span, change.had), flags)


def planned(repo: Repository, change: Outgoing, builder: TopicBuilder, frontend: Frontend) -> Planned:
    review = review_of(repo, builder, stop_early=True)
    if review is None:
        return Planned(builder, nothing=builder.target.why_empty or "")
    plan = review.plan()
    if plan.step is Step.DEBATE and builder.target.change.base == change.head:
        # No line is new, but the reviewer has to see the code of the blockers that it is asked about.
        return planned(repo, change, builder_for(repo, change, change.had[0]), frontend)
    is_blocked = plan.step is Step.SETTLE and review.evidence.blocked
    if not (is_blocked or policy.rests_on_models(plan, review.evidence)):
        _require_a_chosen_reviewer(builder, review.topic, frontend)
    if not policy.is_clear(plan, review.evidence):
        return Planned(builder, review, plan)
    debates = ", ".join(record.id for record in review.evidence.read_by)
    unread = wording.unread_files(review.topic.change.files)
    not_read = f" Not read: {unread}." if unread else ""
    nothing = f"these commits have been read in {debates}, and no blocker stands.{not_read}"
    return Planned(builder, review, nothing=nothing)


def _require_a_chosen_reviewer(builder: TopicBuilder, topic: Topic, frontend: Frontend) -> None:
    if not builder.settings.reviewer and topic.reviewers[0].is_checks:
        frontend.tell(*builder.target.settings.notices)
        raise UsageError(
            "No agent CLI is ready, and the hook uses the checks seat only when it is named.",
            'Install and log in to one, or put reviewer = "checks" in .debate.toml.',
        )
