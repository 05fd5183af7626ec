"""discuss --adversarial: the text becomes a change that adds it, and that is reviewed."""

from pathlib import Path

import typer
from msgspec.structs import replace

from git_debate.cli import reviewing, session
from git_debate.cli.estimate import report_estimate
from git_debate.cli.scope import Draft
from git_debate.cli.sitting import Sitting
from git_debate.core.topic import Change, DiscussTerms, Source, Topic
from git_debate.repo.diffs import DEBATE_FOLDER, read_diff
from git_debate.repo.git import Repository
from git_debate.repo.worktree import commit_tree, private_index, stage

_CRITERIA = "The text is correct, consistent with the repository, and complete enough to act on."


class _TextDraft(Draft):
    def topic(self) -> Topic:
        topic = replace(super().topic(), format="discuss", terms=DiscussTerms(adversarial=True), criteria=_CRITERIA)
        session.refuse_checks(topic)
        return replace(topic, test=None, commit=False)


def hold(sitting: Sitting) -> typer.Exit:
    repo, as_json = sitting.repo, sitting.given["as_json"]
    texts = {_name(repo, n, a.name): a.text for n, a in enumerate(sitting.attachments, 1)}
    change = _adding(repo, sitting.subject.change, texts or {"proposal/proposal.md": sitting.task.rstrip() + "\n"})
    subject = replace(sitting.subject, change=change, title=sitting.title, goal=sitting.task)
    goal = sitting.settings.goal and f"{sitting.task}\n\n{sitting.settings.goal}"
    draft = _TextDraft(repo, subject, replace(sitting.flags, no_cache=True, goal=goal))
    if sitting.given["estimate"]:
        return report_estimate(repo, draft, as_json)
    return session.report(reviewing.review(repo, draft), as_json)


def _name(repo: Repository, number: int, given: str) -> str:
    """A file of the repository keeps its place, so that the revisions apply to it."""
    path, top = Path(given).resolve(), repo.top.resolve()
    inside = path.relative_to(top).parts if given != "-" and path.is_relative_to(top) else ()
    if inside and {".git", DEBATE_FOLDER}.isdisjoint(inside):
        return "/".join(inside)
    return f"proposal/{number}-{'stdin.md' if given == '-' else path.name}"


def _adding(repo: Repository, seen: Change, texts: dict[str, str]) -> Change:
    blobs = {path: repo.git.text("hash-object", "-w", "--stdin", stdin=text.encode()) for path, text in texts.items()}
    with private_index(repo, seen.tree) as git:
        stage(git, (("0", blob, path) for path, blob in blobs.items()))
        base = commit_tree(repo, git.text("write-tree"), None, "The repository without the text")
        stage(git, (("100644", blob, path) for path, blob in blobs.items()))
        tree = git.text("write-tree")
    head = commit_tree(repo, tree, base, "The text under debate")
    files = tuple(diff.file for diff in read_diff(repo, base, head))
    return Change("the text", base, head, tree, files, 0, Source.PATCH)
