"""Installing the hooks wherever git will look for them, and removing them. Each gives the lines to print."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from git_debate import config
from git_debate.activity import Cause
from git_debate.app.allowance import today
from git_debate.app.notices import forget_notices
from git_debate.app.stopping import stop_reviews
from git_debate.core.errors import UsageError
from git_debate.core.text import count
from git_debate.repo.git import Repository
from git_debate.repo.hook_path import add_alias, forget_path, record_path
from git_debate.repo.hooks import BACKGROUND, POST_CHECKOUT, POST_COMMIT, PRE_PUSH, Hook, Hooks, Manager, manager_of
from git_debate.repo.unpushed import forget_what_is_old, note_what_is_old
from git_debate.reports.templates import shipped

_PURPOSES = {
    "pre-push": "reviews each push",
    "post-commit": "starts a review after each commit",
    "post-rewrite": "starts a review after each rebase",
    "post-checkout": "installs these in each work tree that you add, since core.hooksPath is relative",
}


def install_hook(repo: Repository, background: bool = False, keep_path: bool = False) -> Iterator[str]:
    """Gives each line as soon as it is true, since a later hook may be refused."""
    here = Hooks(repo)
    if here.folder.exists() and not here.folder.is_dir():
        raise UsageError(f"core.hooksPath is {here.folder}, which switches hooks off.", "Unset it first.")
    if not keep_path:
        record_path(repo)
    work_trees = [here, *here.in_other_work_trees()]
    was_on = any(each.place(POST_COMMIT).has_shim for each in work_trees)
    wanted = [PRE_PUSH, *(BACKGROUND if background or was_on else ())]
    if manager_of(here.folder / PRE_PUSH.name) is Manager.HUSKY:
        yield from _leave_to_husky(here, wanted)
    else:
        yield from _install_shims(work_trees, wanted)
    yield "GIT_DEBATE_SKIP=1 skips the review once."
    if background:
        note_what_is_old(repo)
        yield from _what_happens(repo)


def _install_shims(work_trees: Sequence[Hooks], wanted: Sequence[Hook]) -> Iterator[str]:
    here, *others = work_trees
    for hook in wanted:
        yield from _install(here, hook)
    for other in others:
        for hook in wanted:
            yield from _install_if_possible(other, hook, f"{other.repo.top} has no {hook.name} hook of ours.")
    if here.differs_by_work_tree:
        loss = "core.hooksPath is relative, so a work tree that you add later has no hook."
        for each in work_trees:
            yield from _install_if_possible(each, POST_CHECKOUT, loss)
    if not any(here.folder.is_relative_to(ours) for ours in (here.repo.top, here.repo.common_dir)):
        yield "That folder comes from core.hooksPath, so every repository that shares it is reviewed."


def _install(hooks: Hooks, hook: Hook) -> list[str]:
    place = hooks.place(hook)
    try:
        place.take(_shim(hook))
    except UsageError:
        if caller := hooks.find_caller(hook):
            return [_through(hooks.repo, caller, hook)]
        raise
    lines = [f"{place.path} now {_PURPOSES[hook.name]}."]
    if place.earlier.is_file():
        lines.append(f"The hook that was there still runs, from {place.earlier.name}.")
        lines += _advice_on_its_manager(place.earlier, hook)
    return lines


def _install_if_possible(hooks: Hooks, hook: Hook, loss: str) -> list[str]:
    try:
        return _install(hooks, hook)
    except UsageError as error:
        return [f"{loss} {error}"]


def _shim(hook: Hook) -> bytes:
    """It is one file that needs no other, since a project may commit it."""
    heading = (
        f"#!/bin/sh\n{hook.mark}.\n"
        "# `git debate hook uninstall` removes it, and puts back the hook that was here before.\n\n"
        f"hook={hook.name}\nnamesake={hook.namesake}"
    )
    scripts = [(shipped("hooks") / name).read_text(encoding="utf-8") for name in ("shared.sh", hook.script)]
    return "\n".join([heading, *scripts]).encode()


def _advice_on_its_manager(earlier: Path, hook: Hook) -> list[str]:
    manager = manager_of(earlier)
    if manager is Manager.LEFTHOOK:
        script = f".lefthook/{hook.name}/debate.sh"
        return [f"lefthook may overwrite the shim. To have lefthook do its work, put this in {script}: {hook.command}"]
    if manager is Manager.PRE_COMMIT and hook.pre_commit_id:
        return [f"The shim works beside pre-commit. To have pre-commit do its work, add the id {hook.pre_commit_id}."]
    return []


def _leave_to_husky(hooks: Hooks, wanted: Sequence[Hook]) -> Iterator[str]:
    callers = {hook: hooks.find_caller(hook) for hook in wanted}
    missing = [f"to .husky/{hook.name}, `{hook.command}`" for hook, caller in callers.items() if not caller]
    if missing:
        raise UsageError(
            "husky manages this repository's hooks, and would overwrite a shim.",
            f"Add a line {'; '.join(missing)}. Then run this again.",
        )
    yield from (_through(hooks.repo, caller, hook) for hook, caller in callers.items() if caller)


def _through(repo: Repository, caller: Path, hook: Hook) -> str:
    """A hook that is not ours runs `git debate`, which a bare PATH lacks."""
    add_alias(repo)
    return f"{caller} {_PURPOSES[hook.name]}."


def _what_happens(repo: Repository) -> list[str]:
    return [
        "",
        "From now on, a few seconds after you commit, what you have not pushed is sent",
        "to your reviewer, without asking. The commit does not wait, and your files and",
        "branches are left alone. You are told when the review ends, and a push of what",
        "has passed makes no call.",
        *_about_the_budget(repo),
        "",
        "See what is running:  git debate status",
        "Stop it:              git debate stop",
        "Switch this off:      git debate hook uninstall --background",
    ]


def _about_the_budget(repo: Repository) -> list[str]:
    try:
        limits = today(config.load(repo).config).limits
    except UsageError as error:
        return [f"No review can begin yet. {error}"]
    amounts = [f"{count(limits.calls or 0, 'call')} (background_calls)"]
    if limits.tokens is not None:
        amounts.append(f"{count(limits.tokens, 'token')} (background_tokens)")
    if limits.cost is not None:
        amounts.append(f"${limits.cost:g} (background_cost)")
    return [f"The daily budget, over all your clones, is {' or '.join(amounts)}."]


def record_hook_path(repo: Repository) -> list[str]:
    record_path(repo)
    add_alias(repo)
    return ["This clone's hooks now find git-debate and all else on this PATH, whichever client starts them."]


def uninstall_hook(repo: Repository, background: bool = False) -> list[str]:
    here = Hooks(repo)
    unwanted = BACKGROUND if background else (PRE_PUSH, *BACKGROUND, POST_CHECKOUT)
    places = [each.place(hook) for each in (here, *here.in_other_work_trees()) for hook in unwanted]
    lines = [f"Removed the shim from {place.path}." for place in places if place.give_back()]
    lines = lines or ["No shim is installed, so none was removed."]
    for hook in unwanted:
        if caller := here.find_caller(hook):
            lines.append(f"{caller} still {_PURPOSES[hook.name]}. Take git-debate out of it to end that.")
    if background:
        lines += stop_reviews(repo, [Cause.COMMIT])
    else:
        lines += stop_reviews(repo)
        forget_path(repo)
    forget_notices(repo)
    forget_what_is_old(repo)
    return lines
