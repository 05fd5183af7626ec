"""The scope of a format other than review, as labelled lines of plain text."""

from git_debate.core.text import count, one_line, shown_path
from git_debate.core.topic import PanelTerms, PlanTerms, Proofs, Role, Source, Topic, TournamentTerms
from git_debate.reports import wording


def outline(topic: Topic) -> list[tuple[str, str]]:
    lines = [
        ("Goal", topic.goal),
        ("Constraints", "\n".join(topic.constraints)),
        ("Files", ", ".join(shown_path(attachment.name) for attachment in topic.attachments)),
        ("Seats see", _sight(topic)),
        ("Runs", wording.own_runs(topic) if topic.seats_may_run else ""),
        ("Skipped", wording.unread_files(topic.change.files)),
        *((role.capitalize(), _seated(topic, role)) for role in Role),
        *_terms(topic),
        ("Budget", wording.budget(topic.budget, topic.timeout)),
    ]
    return [(label, text) for label, text in lines if text]


def _sight(topic: Topic) -> str:
    change = topic.change
    if change.files:
        return f"{change.target} ({wording.size(topic)}): git diff {change.base[:12]} {change.head[:12]}"
    return f"commit {change.head[:12]}" + ", a snapshot of the work tree" * (change.source is not Source.COMMITS)


def _seated(topic: Topic, role: Role) -> str:
    members = (member for member in topic.in_role(role) if not member.reserve)
    return "\n".join(f"{m.name}: " * bool(m.name) + one_line(wording.seat_line(m.seat)) for m in members)


def _terms(topic: Topic) -> list[tuple[str, str]]:
    terms = topic.terms
    if isinstance(terms, PanelTerms):
        return [("Rounds", f"{'exactly' if terms.exact else 'at most'} {topic.rounds}")]
    if isinstance(terms, PlanTerms):
        then = "plan.md only" if terms.dry_run else "build" if terms.skip_final else "build, review and fix"
        how = "without a sandbox" if topic.proofs is Proofs.UNSANDBOXED else "in the sandbox"
        which = f"`{topic.test}`" if topic.test else "the project's own"
        tests = f"{which} after each task, {how}" if topic.test or topic.test_budget else "none are run"
        return [
            ("Rounds", f"{topic.rounds} of rebuttal; then {then}"),
            ("Tests", "" if terms.dry_run else tests),
            ("Output", shown_path(terms.output) if terms.output else ""),
        ]
    if isinstance(terms, TournamentTerms):
        size = f"{terms.mode}: {terms.agents} debaters, up to {count(topic.rounds, 'council round')}"
        return [("Size", size), ("Seed", str(terms.seed)), ("Baseline", "given" * (terms.baseline is not None))]
    return [("Rounds", f"at most {topic.rounds}")]
