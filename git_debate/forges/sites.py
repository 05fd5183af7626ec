"""Which forge, and which repository on it: from the CI job, from the remote, or from a pull request's URL."""

import re
from collections.abc import Mapping, Sequence

from git_debate.core.errors import UsageError
from git_debate.forges.addresses import Address, read_address, read_pull_address, remote_urls, without_alias
from git_debate.forges.base import Forge, Kind, Site
from git_debate.forges.probing import probe
from git_debate.forges.servers import (
    Server,
    how_to_sign_in,
    job_server,
    known_servers,
    pages_of,
    server_at,
    token_for,
    why_not_sent,
)
from git_debate.repo.git import Repository

_NAME = re.compile(r"(?!\.+$)[\w.-]+", re.ASCII)


def connect(
    env: Mapping[str, str], repo: Repository | None = None, repository: str | None = None, writing: bool = True
) -> Forge:
    """The forge of this CI job, or else of this clone. `repository` names another one on it."""
    site = find_site(env, remote_urls(repo) if repo else (), repository)
    return connect_to(env, site, writing)


def connect_to(env: Mapping[str, str], site: Site, writing: bool = True) -> Forge:
    """What is public can be read without a token."""
    token = token_for(env, site)
    if writing and not token:
        needs = "The token must be one that may write to pull requests."
        if site.kind is Kind.GITLAB:
            needs = "It must be an access token with the api scope: CI_JOB_TOKEN cannot write comments."
        if cause := why_not_sent(env, site):
            raise UsageError(cause, f"If the token is for that server, set {how_to_sign_in(site)}.")
        raise UsageError(
            f"No token is set for {pages_of(site.kind, site.api)}.", f"Set {how_to_sign_in(site)}. {needs}"
        )
    if site.kind is Kind.GITLAB:
        from git_debate.forges.gitlab import GitLab

        return GitLab(site, token)
    if site.kind is Kind.GITEA:
        from git_debate.forges.gitea import Gitea

        return Gitea(site, token)
    from git_debate.forges.github import GitHub

    return GitHub(site, token)


def find_site(env: Mapping[str, str], remotes: tuple[str, ...] = (), repository: str | None = None) -> Site:
    """`remotes` are the spellings of one remote."""
    addresses = [address for url in remotes if (address := read_address(url))]
    if server := job_server(env):
        path = next((address.below(server.url) or address.path for address in addresses), "")
    else:
        server, path = _of_remote(known_servers(env), addresses)
    return _site(server, repository or _repository_in(env, server.kind) or path)


def find_pull(env: Mapping[str, str], url: str) -> tuple[Site, int]:
    """The repository and the number in a pull request's URL."""
    found = read_pull_address(url)
    if not found:
        raise UsageError(
            "That is not the URL of a pull request.",
            "Give its number, or a URL that ends in /pull/N, /pulls/N or /-/merge_requests/N.",
        )
    kind, address, number = found
    servers = [server for server in known_servers(env) if server.kind is kind]
    server, path = _match(servers, [address]) or _by_its_form(kind, address)
    return _site(server, path), number


def is_remote_of(site: Site, url: str) -> bool:
    """Whether a remote with this URL is that repository."""
    address = read_address(url)
    path = address.below(pages_of(site.kind, site.api)) if address else None
    return (path or "").lower() == site.repository.lower()


def _match(servers: Sequence[Server], addresses: Sequence[Address]) -> tuple[Server, str] | None:
    for address in addresses:
        for server in servers:
            if (path := address.below(server.url)) is not None:
                return server, path
    return None


def _of_remote(servers: Sequence[Server], addresses: Sequence[Address]) -> tuple[Server, str]:
    named = {server.api: server for server in servers if server.named_by}
    by_api = next((server for server in servers if server.named_by == "GITHUB_API_URL"), None)
    path = addresses[0].path if addresses else ""
    if not _match(servers, addresses):
        addresses = [without_alias(address) for address in addresses]
    if found := _match(servers, addresses):
        server, path = found
        # GITHUB_API_URL says where GitHub is, even for a remote on github.com.
        is_overruled = server.kind is Kind.GITHUB and not server.named_by
        return (by_api if by_api and is_overruled else server), path
    # A host for ssh often has another name than the server, and a folder has none.
    if len(named) == 1 and not any(address.is_web for address in addresses):
        return next(iter(named.values())), path
    if by_api:
        return by_api, path
    if not addresses:
        return server_at(Kind.GITHUB, "https://github.com"), ""
    address = addresses[0]
    if probed := probe(address):
        return probed, address.below(probed.url) or ""
    raise UsageError(
        f"It is not clear what kind of forge {address.host} is.",
        f"Set GITHUB_API_URL={address.origin}/api/v3 for GitHub Enterprise Server, GITLAB_HOST={address.origin} "
        f"for GitLab, or GITEA_SERVER_URL={address.origin} for Gitea or Forgejo. "
        "The token goes in GITHUB_TOKEN, GITLAB_TOKEN or GITEA_TOKEN.",
    )


def _by_its_form(kind: Kind, address: Address) -> tuple[Server, str]:
    """Only on GitLab can the folders before owner/name be groups as well as a sub-path."""
    *folders, owner, name = address.path.split("/")
    if kind is not Kind.GITLAB or not folders:
        return server_at(kind, "/".join([address.origin, *folders])), f"{owner}/{name}"
    server = probe(address, [kind]) or server_at(kind, address.origin)
    return server, address.below(server.url) or ""


def _repository_in(env: Mapping[str, str], kind: Kind) -> str | None:
    job = job_server(env)
    if kind is Kind.GITLAB:
        # A pipeline may run in a fork, while its merge request is in the parent.
        return (env.get("CI_MERGE_REQUEST_PROJECT_PATH") or env.get("CI_PROJECT_PATH")) if job else None
    if kind is Kind.GITEA:
        return (env.get("FORGEJO_REPOSITORY") or env.get("GITHUB_REPOSITORY")) if job else None
    return env.get("GITHUB_REPOSITORY")


def _site(server: Server, repository: str) -> Site:
    names = repository.split("/")
    has_its_depth = len(names) == 2 or (len(names) > 2 and server.kind is Kind.GITLAB)
    if not has_its_depth or not all(map(_NAME.fullmatch, names)):
        raise UsageError(
            f"It is not clear which repository on {server.url} this is.", "Name it with --repo OWNER/NAME."
        )
    return server.site(repository)
