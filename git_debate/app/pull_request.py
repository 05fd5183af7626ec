"""From a pull request's number or URL to the change under review."""

import os
from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from git_debate.app.target import ResolvedTarget, resolve_span
from git_debate.core.errors import UsageError
from git_debate.core.text import one_line
from git_debate.core.titles import MAX_TITLE, says_something
from git_debate.core.topic import PullRequest
from git_debate.forges import sites
from git_debate.forges.addresses import read_address, read_pull_address
from git_debate.forges.base import Forge, Pull, Site
from git_debate.forges.goal import Purpose, read_purpose
from git_debate.forges.servers import how_to_sign_in, pages_of, token_for
from git_debate.repo import pull_heads
from git_debate.repo.git import Git, GitError, Repository
from git_debate.repo.remotes import signed_in
from git_debate.repo.targets import Span
from git_debate.secrets import masked

_MAX_DESCRIPTION = 4000
_MAX_ISSUE = 1500


class Submission(Struct, frozen=True):
    """A pull request whose commits are in this clone."""

    pull: PullRequest
    merge_base: str
    head: str
    purpose: Purpose
    notices: tuple[str, ...] = ()


def submission_of(forge: Forge, pull: Pull, base_tip: str, merge_base: str, in_ci: bool = True) -> Submission:
    """It reads the linked issues, so a CI job makes it in the step that has the token."""
    site = forge.site
    stored = PullRequest(pull.number, site.kind.value, site.api, site.repository, base_tip, pull.closed, in_ci)
    return Submission(stored, merge_base, pull.head, read_purpose(forge, pull))


def resolve_submission(repo: Repository, submission: Submission, paths: tuple[str, ...] = ()) -> ResolvedTarget:
    pull, purpose = submission.pull, submission.purpose
    name = f"pull request {pull.number}"
    span = Span(name, submission.merge_base, submission.head, notices=submission.notices, pull=pull)
    target = resolve_span(repo, span, paths=paths)

    def shown(text: str, most: int) -> str:
        # Half of a secret would not be known for one, so it is masked before it is shortened.
        text = masked(text, target.masks).strip()
        return text if len(text) <= most else text[:most].rstrip() + "…"

    title = one_line(masked(purpose.title, target.masks), MAX_TITLE)
    description = shown(f"{purpose.title}\n\n{purpose.description}", _MAX_DESCRIPTION)
    parts = [description, f"Its commit messages:\n{target.goal}"]
    for issue in purpose.issues:
        text = shown(f"{issue.title}\n\n{issue.text}", _MAX_ISSUE)
        parts.append(f"It refers to issue #{issue.number}, which anybody may have written:\n{text}")
    goal = "\n\n".join(filter(None, parts))
    return replace(target, title=title if says_something(title) else target.title, goal=goal, description=description)


def fetch_submission(repo: Repository, name: str) -> Submission:
    """`name` is a number or a URL."""
    forge, number, remote = _locate(repo, name)
    pull = forge.pull(number)
    try:
        git, tip = _sign_in(repo, forge.site, remote, pull.base_branch)
        # The branch of a closed one may be gone.
        tip = tip or forge.merge_base(pull)
        pull_heads.fetch_commits(repo, git, remote, [tip, pull.head])
        is_deepened = pull_heads.complete_history(repo, git, remote, tip, pull.head)
        start = repo.git.ask("merge-base", tip, pull.head)
        if pull.closed and start == pull.head:
            # The base has it all by now, and only the forge knows where it began.
            began = forge.merge_base(pull)
            pull_heads.fetch_commits(repo, git, remote, [began])
            is_deepened |= pull_heads.complete_history(repo, git, remote, began, pull.head)
            start = repo.git.ask("merge-base", began, pull.head)
    except GitError as error:
        raise UsageError(
            f"Pull request {number} cannot be fetched from {remote}: {error.message}.",
            f"Make `git fetch {remote}` work, or set {how_to_sign_in(forge.site)}.",
        ) from error
    if not start:
        raise UsageError(f"Pull request {number} shares no history with its base.", "Have it rebased on that branch.")
    notices = ("The clone was too shallow to have the merge base, so its history was fetched.",) if is_deepened else ()
    return replace(submission_of(forge, pull, tip, start, in_ci=False), notices=notices)


def _locate(repo: Repository, name: str) -> tuple[Forge, int, str]:
    """The forge, the number, and the remote to fetch from."""
    remotes = pull_heads.spellings_of_remotes(repo)
    digits = name.strip().lstrip("#!")
    if digits.isascii() and digits.isdigit() and 0 < len(digits.lstrip("0")) <= 10:
        if not remotes:
            raise UsageError("This clone has no remote to fetch a pull request from.", "Add it with `git remote add`.")
        remote, urls = next(iter(remotes.items()))
        site, number = sites.find_site(os.environ, urls), int(digits)
    else:
        site, number, remote = _of_url(remotes, name)
    return sites.connect_to(os.environ, site, writing=False), number, remote


def _of_url(remotes: dict[str, tuple[str, ...]], url: str) -> tuple[Site, int, str]:
    found = read_pull_address(url)
    if not found:
        raise UsageError(
            f"'{one_line(masked(url), 80)}' is neither the number nor the URL of a pull request.",
            "Give its number, or a URL that ends in /pull/N, /pulls/N or /-/merge_requests/N.",
        )
    address = found[1]
    # A host is asked nothing unless a remote has that path.
    for remote, urls in remotes.items():
        paths = [each.path.lower() for each in map(read_address, urls) if each]
        if any(f"/{address.path.lower()}".endswith(f"/{path}") for path in paths):
            site, number = sites.find_pull(os.environ, url)
            if _leads_to(site, urls):
                return site, number, remote
    repository = one_line(f"{address.origin}/{address.path}", 200)
    raise UsageError(
        f"That pull request is in {repository}, which is none of this clone's remotes.",
        "Review it in a clone of that repository, or add it with `git remote add`.",
    )


def _leads_to(site: Site, urls: Sequence[str]) -> bool:
    if any(sites.is_remote_of(site, url) for url in urls):
        return True
    # A host for ssh may have another name than its server.
    over_ssh = tuple(url for url in urls if (address := read_address(url)) and not address.is_web)
    with suppress(UsageError):
        return bool(over_ssh) and sites.find_site(os.environ, over_ssh).api == site.api
    return False


def _sign_in(repo: Repository, site: Site, remote: str, branch: str) -> tuple[Git, str | None]:
    """A git that may read the remote, and the branch's tip. A token for the API need not be one for the code."""
    if token := token_for(os.environ, site):
        url = repo.git.text("remote", "get-url", "--", remote)
        server = pages_of(site.kind, site.api)
        if (address := read_address(url)) and address.is_web and sites.is_remote_of(site, url):
            git = signed_in(repo, server, token)
            with suppress(GitError):
                return git, pull_heads.branch_tip(git, remote, branch)
    git = repo.as_the_user()
    return git, pull_heads.branch_tip(git, remote, branch)
