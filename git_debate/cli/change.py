"""From the target that the user typed to the change under review."""

from dataclasses import dataclass

from git_debate import config
from git_debate.core.errors import UsageError
from git_debate.core.text import one_line, shown_path
from git_debate.core.topic import Change, Source
from git_debate.repo import targets
from git_debate.repo.diffs import read_diff, touches_debate_folder
from git_debate.repo.git import Repository
from git_debate.repo.revisions import tree_of

_MOST_GOAL = 6000


@dataclass(frozen=True)
class Target:
    name: str | None = None
    base: str | None = None
    staged: bool = False
    worktree: bool = False
    patch: str | None = None
    paths: tuple[str, ...] = ()


@dataclass(frozen=True)
class Subject:
    change: Change
    title: str
    goal: str
    settings: config.Loaded
    notices: tuple[str, ...]
    why_empty: str | None


def read_subject(repo: Repository, target: Target) -> Subject:
    span = _span(repo, target)
    commits, messages = targets.messages(repo, span)
    settings = config.load(repo, span.base, span.head)
    files = tuple(diff.file for diff in read_diff(repo, span.base, span.head))
    change = Change(
        span.target, span.base, span.head, tree_of(repo, span.head), files, commits, span.source, span.branch
    )
    in_folder = touches_debate_folder(repo, span.base, span.head)
    notices: tuple[str, ...] = ("The change also touches .debate/, which is never reviewed.",) if in_folder else ()
    notices = (*span.notices, *notices)
    why_empty = _why_empty(change, span, in_folder)
    return Subject(change, _title(change, span, messages), _goal(change, messages), settings, notices, why_empty)


def _span(repo: Repository, target: Target) -> targets.Span:
    given = {
        "a target": target.name is not None,
        "--staged": target.staged,
        "--worktree": target.worktree,
        "--patch": target.patch is not None,
    }
    if len(names := [name for name, present in given.items() if present]) > 1:
        way_out = "Give one of them." + (" Paths go after `--`." if target.name else "")
        raise UsageError(f"{names[1]} and {names[0]} exclude each other.", way_out)
    if target.staged or target.worktree:
        return targets.uncommitted(repo, Source.STAGED if target.staged else Source.WORKTREE, target.base)
    if target.name is None:
        return targets.current(repo, target.base, target.paths)
    return targets.resolve(repo, target.name, target.base)


def _why_empty(change: Change, span: targets.Span, in_folder: bool) -> str | None:
    files = change.files
    if any(not file.skipped for file in files):
        return None
    if files:
        listed = ", ".join(f"{shown_path(file.path)} ({file.skipped})" for file in files[:10])
        return f"the change holds only skipped files: {listed}{', ...' if files[10:] else '.'}"
    if in_folder:
        return "the change touches only .debate/, which is never reviewed."
    return span.why_empty or f"{change.target} changes no file."


def _title(change: Change, span: targets.Span, messages: list[str]) -> str:
    if span.title and change.commits > 1:
        return one_line(span.title, 100)
    if change.source in (Source.STAGED, Source.WORKTREE):
        what = "Staged changes" if change.source is Source.STAGED else "Uncommitted work"
        return one_line(f"{what} on {change.branch}" if change.branch else what, 100)
    subject = messages[-1].partition("\n")[0] if messages else ""
    return one_line(subject or change.target, 100)


def _goal(change: Change, messages: list[str]) -> str:
    """Whole messages while they fit, else their subjects."""
    goal = "\n\n".join(messages)
    if len(goal) > _MOST_GOAL:
        goal = "\n".join(one_line(message.partition("\n")[0], 120) for message in messages)
    if left_out := change.commits - len(messages):
        goal = f"({left_out} earlier commits are left out.)\n\n{goal}"
    return goal.strip() or ("The commits do not say." if change.commits else "No commit message says what it is for.")
