"""From the target that the user typed to the change under review."""

import sys
from pathlib import Path, PurePosixPath

from msgspec import Struct
from msgspec.structs import replace

from git_debate import config
from git_debate.core.duplicates import undismissed
from git_debate.core.errors import UsageError
from git_debate.core.limits import MAX_DIFF_LINES
from git_debate.core.text import count, one_line, shown_path
from git_debate.core.topic import Change, Source
from git_debate.core.values import Claim, Dismissal
from git_debate.history import History
from git_debate.repo import leaks, pathspecs, targets
from git_debate.repo.diffs import FileDiff, changed_paths, read_diff, too_large, touches_debate_folder
from git_debate.repo.git import Repository
from git_debate.repo.pathspecs import Pathspec
from git_debate.repo.revisions import tree_of
from git_debate.repo.skipped import with_skips

_MAX_GOAL = 6000


class Target(Struct, frozen=True):
    name: str | None = None
    base: str | None = None
    staged: bool = False
    worktree: bool = False
    patch: str | None = None
    paths: tuple[str, ...] = ()


class Subject(Struct, frozen=True):
    change: Change
    title: str
    goal: str
    settings: config.Loaded
    notices: tuple[str, ...]
    why_empty: str | None
    secrets: tuple[Claim, ...]
    dismissals: tuple[Dismissal, ...]


class _Reading(Struct, frozen=True):
    """A target's files, before any is skipped."""

    span: targets.Span
    diffs: list[FileDiff]
    commits: int
    messages: list[str]
    left_out: int  # by the path filter
    in_debate_folder: bool
    patch: str | None = None
    alters: frozenset[str] = frozenset()  # the names of files that a patch in text changes


def read_subject(repo: Repository, target: Target) -> Subject:
    _require_one(target)
    specs = pathspecs.from_top(repo, target.paths)
    read = _read_git(repo, target, specs) if target.patch is None else _read_patch(repo, target.patch, specs)
    span = read.span
    if sum((diff.file.added or 0) + (diff.file.removed or 0) for diff in read.diffs) > MAX_DIFF_LINES:
        raise too_large(f"{MAX_DIFF_LINES:,} changed lines")
    settings = config.load(repo, span.base, span.head)
    # A patch in text has no base here, so the rules that it alters may be its own already.
    ignore = () if config.PROJECT_FILE in read.alters else settings.config.ignore or ()
    files = with_skips(repo, span.base, span.head, read.diffs, ignore, ".gitattributes" not in read.alters)
    change = Change(
        span.target, span.base, span.head, tree_of(repo, span.head), files, read.commits, span.source, span.branch,
        pathspecs.forms(specs), read.patch,
    )  # fmt: skip
    title, goal = _title(change, span, read.messages), _goal(change, read.messages)
    secrets, dismissals = leaks.in_diffs(read.diffs), _dismissals(repo, settings, change)
    if span.source is Source.COMMITS and read.commits > 1:
        secrets += tuple(leaks.in_history(repo, span.base, span.head, change.paths, secrets))
    why_empty = None if undismissed(secrets, dismissals) else _why_empty(change, read)
    return Subject(change, title, goal, settings, _notices(read), why_empty, secrets, dismissals)


def _dismissals(repo: Repository, settings: config.Loaded, change: Change) -> tuple[Dismissal, ...]:
    """Also under the names that their files now have."""
    renamed = {file.old_path: file.path for file in change.files}
    known = dict.fromkeys((*settings.config.dismissed, *History(repo).dismissals()))
    return (*known, *(replace(d, path=renamed[d.path]) for d in known if d.path in renamed))


def _require_one(target: Target) -> None:
    given = {
        "a target": target.name is not None,
        "--staged": target.staged,
        "--worktree": target.worktree,
        "--patch": target.patch is not None,
    }
    if len(names := [name for name, present in given.items() if present]) > 1:
        way_out = "Give one of them." + (" Paths go after `--`." if target.name else "")
        raise UsageError(f"{names[1]} and {names[0]} exclude each other.", way_out)
    if given["--patch"] and target.base:
        raise UsageError("--patch and --base exclude each other.", "Check out the commit that the patch applies to.")


def _read_git(repo: Repository, target: Target, specs: list[Pathspec]) -> _Reading:
    if target.staged or target.worktree:
        span = targets.uncommitted(repo, Source.STAGED if target.staged else Source.WORKTREE, target.base)
    elif target.name is None:
        span = targets.current(repo, target.base, pathspecs.forms(specs))
    else:
        span = targets.resolve(repo, target.name, target.base)
    return _read_trees(repo, span, specs, *targets.messages(repo, span))


def _read_trees(
    repo: Repository, span: targets.Span, specs: list[Pathspec], commits: int, messages: list[str]
) -> _Reading:
    ends = span.head, span.base
    pathspecs.require_known(repo, specs, lambda spec: any(pathspecs.in_tree(repo, end, spec) for end in ends))
    diffs = read_diff(repo, span.base, span.head, pathspecs.forms(specs))
    left_out = set(changed_paths(repo, span.base, span.head) if specs else ()) - {diff.file.path for diff in diffs}
    return _Reading(span, diffs, commits, messages, len(left_out), touches_debate_folder(repo, span.base, span.head))


def _read_patch(repo: Repository, name: str, specs: list[Pathspec]) -> _Reading:
    from git_debate.repo.patches.parse import MAX_BYTES, read_patch
    from git_debate.repo.patches.target import TextChange, locate

    patch = read_patch(_patch_bytes(name, MAX_BYTES + 1))
    span = locate(repo, patch, "the patch on stdin" if name == "-" else one_line(Path(name).name, 100))
    commits, messages = len(patch.messages) - bool(patch.title), patch.messages
    if span.source is Source.PATCH:
        return _read_trees(repo, span, specs, commits, messages)
    whole = TextChange.of(repo, span.head, patch)
    pathspecs.require_known(
        repo, specs, lambda spec: bool(whole.within(spec).sections) or pathspecs.in_tree(repo, span.head, spec)
    )
    text = whole.within(pathspecs.forms(specs))
    left_out = len({section.path for section in whole.sections} - {section.path for section in text.sections})
    alters = frozenset(PurePosixPath(path).name.lower() for path in whole.names)
    return _Reading(span, text.diffs(), commits, messages, left_out, whole.touches_debate_folder, text.store(), alters)


def _patch_bytes(name: str, most: int) -> bytes:
    if name == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise UsageError(
                "--patch - reads stdin, and nothing is piped to it.",
                "Pipe a diff in, as in `git diff | git debate review --patch -`, or name a file.",
            )
        return sys.stdin.buffer.read(most)
    try:
        with open(name, "rb") as file:
            return file.read(most)
    except IsADirectoryError as error:
        raise UsageError(f"{shown_path(name)} is a folder.", "Pipe the patches in it to `--patch -`.") from error
    except OSError as error:
        cause = f"The patch '{shown_path(name)}' cannot be read: {error.strerror}."
        raise UsageError(cause, "Name a file that holds a diff, or - for stdin.") from error


def _notices(read: _Reading) -> tuple[str, ...]:
    notices = list(read.span.notices)
    if read.left_out:
        notices.append(f"The paths given leave {count(read.left_out, 'changed file')} out of the review.")
    if read.in_debate_folder:
        notices.append("The change also touches .debate/, which is never reviewed.")
    return tuple(notices)


def _why_empty(change: Change, read: _Reading) -> str | None:
    if any(not file.skipped for file in change.files):
        return None
    # With no debate there is no other place to say what was left out.
    return " ".join([_emptiness(change, read), *read.span.notices])


def _emptiness(change: Change, read: _Reading) -> str:
    if files := change.files:
        listed = ", ".join(f"{shown_path(file.path)} ({file.skipped})" for file in files[:10])
        return f"the change holds only skipped files: {listed}{', ...' if files[10:] else '.'}"
    if read.left_out:
        return f"the paths given leave out the whole change, which is {count(read.left_out, 'file')}."
    if read.in_debate_folder:
        return "the change touches only .debate/, which is never reviewed."
    return read.span.why_empty or f"{change.target} changes no file."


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
    if len(goal) > _MAX_GOAL:
        messages = messages[-targets.MAX_MESSAGES :]
        goal = "\n".join(one_line(message.partition("\n")[0], 120) for message in messages)
    if (left_out := change.commits - len(messages)) > 0:
        goal = f"({left_out} earlier commits are left out.)\n\n{goal}"
    return goal.strip() or ("The commits do not say." if change.commits else "No commit message says what it is for.")
