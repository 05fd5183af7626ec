"""From the target that the user typed, or that a push sends, to the change under review."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from msgspec import Struct

from git_debate import config
from git_debate.app.evidence import dismissals_for, stored_dismissals
from git_debate.app.inputs import read_bytes
from git_debate.core.dismissals import undismissed
from git_debate.core.errors import UsageError
from git_debate.core.limits import MAX_DIFF_BYTES, MAX_DIFF_LINES
from git_debate.core.text import count, one_line, shown_path
from git_debate.core.titles import MAX_TITLE, says_something, title_of_commits
from git_debate.core.topic import Change, Source
from git_debate.core.values import Claim, Dismissal
from git_debate.repo import leaks, pathspecs, targets
from git_debate.repo.diffs import FileDiff, changed_paths, read_diff, too_large, touches_debate_folder
from git_debate.repo.git import Repository
from git_debate.repo.pathspecs import Pathspec
from git_debate.repo.revisions import tree_of
from git_debate.repo.shown import as_shown
from git_debate.repo.skipped import with_skips
from git_debate.secrets import key_values, longest_first, masked

_MAX_GOAL = 6000
_MAX_LISTED = 10


class Target(Struct, frozen=True):
    name: str | None = None
    base: str | None = None
    staged: bool = False
    worktree: bool = False
    patch: str | None = None
    paths: tuple[str, ...] = ()
    pull: str | None = None


class ResolvedTarget(Struct, frozen=True):
    change: Change
    title: str
    goal: str
    settings: config.Loaded
    notices: tuple[str, ...]
    why_empty: str | None = None
    secrets: tuple[Claim, ...] = ()
    stored_dismissals: tuple[Dismissal, ...] = ()
    dismissals: tuple[Dismissal, ...] = ()  # the same, at the places that their code has in the head
    had: tuple[str, ...] = ()  # for a push, what its destination has already; otherwise that is the base
    masks: tuple[str, ...] = ()  # the secrets that its commit messages may repeat
    description: str = ""  # a pull request's, with its title


class _Contents(Struct, frozen=True):
    """A target's files, before any is skipped."""

    span: targets.Span
    diffs: list[FileDiff]
    commits: int
    messages: list[str]
    left_out: int  # by the path filter
    in_debate_folder: bool
    paths: tuple[str, ...]
    patch: str | None = None
    alters: frozenset[str] = frozenset()  # the names of files that a patch in text changes


def pull_request_in(target: Target) -> str | None:
    """The number or the URL of the pull request that it names, if any. No revision has the form of a URL."""
    _require_one(target)
    is_url = target.name is not None and target.name.lower().startswith(("https://", "http://"))
    name = target.name if is_url else target.pull
    if name is not None and target.base:
        raise UsageError("A pull request names its own base.", "Leave out --base.")
    return name


def resolve_target(repo: Repository, target: Target) -> ResolvedTarget:
    _require_one(target)
    specs = pathspecs.from_top(repo, target.paths)
    if target.patch is not None:
        return _resolved(repo, _read_patch(repo, target.patch, specs), ())
    if target.staged or target.worktree:
        span = targets.uncommitted(repo, Source.STAGED if target.staged else Source.WORKTREE, target.base)
    elif target.name is None:
        span = targets.current(repo, target.base, pathspecs.forms(specs))
    else:
        span = targets.resolve(repo, target.name, target.base)
    return _resolved(repo, _read_trees(repo, span, specs, *targets.messages(repo, span)), ())


def resolve_span(
    repo: Repository, span: targets.Span, had: tuple[str, ...] = (), paths: tuple[str, ...] = ()
) -> ResolvedTarget:
    specs = pathspecs.from_top(repo, paths) if paths else []
    return _resolved(repo, _read_trees(repo, span, specs, *targets.messages(repo, span)), had)


def _resolved(repo: Repository, contents: _Contents, had: tuple[str, ...]) -> ResolvedTarget:
    span = contents.span
    settings = config.load(repo, span.base, span.head, span.pull)
    # A patch in text has no base here, so the rules that it alters may be its own already.
    ignore = () if config.PROJECT_FILE in contents.alters else settings.config.ignore or ()
    trusts_attributes = ".gitattributes" not in contents.alters
    shown = as_shown(repo, contents.diffs)
    change = Change(
        target=span.target,
        base=span.base,
        head=span.head,
        tree=tree_of(repo, span.head),
        files=with_skips(repo, span.base, span.head, shown, ignore, trusts_attributes),
        commits=contents.commits,
        source=span.source,
        branch=span.branch,
        paths=contents.paths,
        patch=contents.patch,
        pull=span.pull,
    )
    changed_lines = sum((file.added or 0) + (file.removed or 0) for file in change.files if not file.skipped)
    if changed_lines > MAX_DIFF_LINES:
        raise too_large(f"{MAX_DIFF_LINES:,} changed lines")
    secrets = leaks.of_change(repo, span, contents.diffs, contents.paths, had)
    stored = stored_dismissals(repo, settings.config)
    dismissals = dismissals_for(repo, change, stored)
    # Half of a secret would not be known for one, so these are masked before they are shortened.
    keys = key_values([seat.api_key_env for seat in settings.config.seats.values() if seat.api_key_env])
    # A message may repeat a password without the name that gives it away in the diff.
    found = (secret for diff in contents.diffs for secret in diff.secrets)
    keys += longest_first(secret.value for secret in found if secret.distinctive and not secret.issued)
    messages = [masked(message, keys) for message in contents.messages]
    subjects = [message.partition("\n")[0] for message in messages[-contents.commits :]]
    if span.source is Source.COMMITS and contents.commits > 1:
        subjects = [masked(subject, keys) for subject in targets.own_subjects(repo, span.base, span.head)]
    series_title = masked(span.title or "", keys)
    return ResolvedTarget(
        change=change,
        title=_title(change, series_title, subjects),
        goal=_goal(change, messages),
        settings=settings,
        notices=_notices(contents),
        why_empty=None if undismissed(secrets, dismissals) else _why_empty(change, contents),
        secrets=secrets,
        stored_dismissals=stored,
        dismissals=dismissals,
        had=had,
        masks=tuple(keys),
    )


def _require_one(target: Target) -> None:
    given = {
        "a target": target.name is not None,
        "--staged": target.staged,
        "--worktree": target.worktree,
        "--patch": target.patch is not None,
        "--pr": target.pull is not None,
    }
    names = [name for name, present in given.items() if present]
    if len(names) > 1:
        way_out = "Give one of them." + (" Paths go after `--`." if target.name else "")
        raise UsageError(f"{names[1]} and {names[0]} exclude each other.", way_out)
    if given["--patch"] and target.base:
        raise UsageError("--patch and --base exclude each other.", "Check out the commit that the patch applies to.")


def _read_trees(
    repo: Repository, span: targets.Span, specs: list[Pathspec], commits: int, messages: list[str]
) -> _Contents:
    ends = span.head, span.base
    pathspecs.require_known(repo, specs, lambda spec: any(pathspecs.in_tree(repo, end, spec) for end in ends))
    paths = pathspecs.forms(specs)
    diffs = read_diff(repo, span.base, span.head, paths)
    unfiltered = changed_paths(repo, span.base, span.head) if specs else []
    left_out = set(unfiltered) - {diff.file.path for diff in diffs}
    in_debate_folder = touches_debate_folder(repo, span.base, span.head)
    return _Contents(span, diffs, commits, messages, len(left_out), in_debate_folder, paths)


def _read_patch(repo: Repository, name: str, specs: list[Pathspec]) -> _Contents:
    from git_debate.repo.patches.parse import read_patch
    from git_debate.repo.patches.target import TextChange, locate

    patch = read_patch(read_bytes(name, "--patch", MAX_DIFF_BYTES + 1))
    span = locate(repo, patch, "the patch on stdin" if name == "-" else one_line(Path(name).name, 100))
    commits = len(patch.messages) - bool(patch.title)
    if span.source is Source.PATCH:
        return _read_trees(repo, span, specs, commits, patch.messages)
    whole = TextChange.of(repo, span.head, patch)

    def exists(spec: Sequence[str]) -> bool:
        return bool(whole.within(spec).sections) or pathspecs.in_tree(repo, span.head, spec)

    pathspecs.require_known(repo, specs, exists)
    text = whole.within(pathspecs.forms(specs))
    left_out = {section.path for section in whole.sections} - {section.path for section in text.sections}
    return _Contents(
        span=span,
        diffs=text.diffs(),
        commits=commits,
        messages=patch.messages,
        left_out=len(left_out),
        in_debate_folder=whole.touches_debate_folder,
        paths=pathspecs.forms(specs),
        patch=text.store(),
        alters=frozenset(PurePosixPath(path).name.lower() for path in whole.names),
    )


def _notices(contents: _Contents) -> tuple[str, ...]:
    notices = list(contents.span.notices)
    if contents.left_out:
        notices.append(f"The paths given leave {count(contents.left_out, 'changed file')} out of the review.")
    if contents.in_debate_folder:
        notices.append("The change also touches .debate/, which is never reviewed.")
    return tuple(notices)


def _why_empty(change: Change, contents: _Contents) -> str | None:
    if any(not file.skipped for file in change.files):
        return None
    # With no debate there is no other place to say what was left out.
    return " ".join([_emptiness(change, contents), *contents.span.notices])


def _emptiness(change: Change, contents: _Contents) -> str:
    if change.files:
        listed = ", ".join(f"{shown_path(file.path)} ({file.skipped})" for file in change.files[:_MAX_LISTED])
        ending = ", ..." if len(change.files) > _MAX_LISTED else "."
        return f"the change holds only skipped files: {listed}{ending}"
    if contents.left_out:
        return f"the paths given leave out the whole change, which is {count(contents.left_out, 'file')}."
    if contents.in_debate_folder:
        return "the change touches only .debate/, which is never reviewed."
    return contents.span.why_empty or f"{change.target} changes no file."


def _title(change: Change, series_title: str, subjects: list[str]) -> str:
    if change.commits > 1 and says_something(series_title):
        return one_line(series_title, MAX_TITLE)
    if change.source in (Source.STAGED, Source.WORKTREE):
        what = "Staged changes" if change.source is Source.STAGED else "Uncommitted work"
        return one_line(f"{what} on {change.branch}" if change.branch else what, MAX_TITLE)
    return title_of_commits(subjects, max(change.commits, 1)) or one_line(change.target, MAX_TITLE)


def _goal(change: Change, messages: list[str]) -> str:
    """Whole messages while they fit, else their subjects."""
    goal = "\n\n".join(messages)
    if len(goal) > _MAX_GOAL:
        messages = messages[-targets.MAX_MESSAGES :]
        goal = "\n".join(one_line(message.partition("\n")[0], 120) for message in messages)
    left_out = change.commits - len(messages)
    if left_out > 0:
        goal = f"({left_out} earlier commits are left out.)\n\n{goal}"
    return goal.strip() or ("The commits do not say." if change.commits else "No commit message says what it is for.")
