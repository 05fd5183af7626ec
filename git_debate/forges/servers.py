"""The servers that the user or the CI job has named, and the token that is meant for each.

Only the environment ties a token to a server. A remote, a URL and a repository's files may be anybody's.
"""

import re
from collections.abc import Iterator, Mapping
from urllib.parse import urlsplit

from msgspec import Struct
from msgspec.structs import replace

from git_debate.core.errors import UsageError
from git_debate.core.hosts import is_within
from git_debate.forges.base import Kind, Site
from git_debate.keys import ENTERPRISE_TOKENS, GITEA_TOKENS, GITHUB_TOKENS, GITLAB_TOKENS

_API_PATHS = {Kind.GITHUB: "/api/v3", Kind.GITLAB: "/api/v4", Kind.GITEA: "/api/v1"}
_PLAIN_URL = re.compile(r"https?://([\w.-]+|\[[\da-fA-F:]+\])(:([1-5]?\d{1,4}|6[0-5]\d{3}))?(/[\w./~-]*)?", re.ASCII)
# Each pair is one CLI's or one runner's. A token without a server of its own is for the first one that is named.
_TOKENS_AND_ADDRESS = {
    Kind.GITHUB: (GITHUB_TOKENS, "GITHUB_API_URL"),
    Kind.GITLAB: (GITLAB_TOKENS, "GITLAB_HOST"),
    Kind.GITEA: (GITEA_TOKENS, "GITEA_SERVER_URL"),
}
_GITEA_SERVERS = {
    "GITEA_SERVER_URL": "GITEA_SERVER_TOKEN",
    "GITEA_INSTANCE_URL": "GITEA_TOKEN",
    "FORGEJO_SERVER_URL": "FORGEJO_TOKEN",
}


class Server(Struct, frozen=True):
    kind: Kind
    url: str  # of its pages, with any sub-path
    api: str
    tokens: tuple[str, ...] = ()  # the variables whose token is meant for it
    named_by: str = ""  # a variable; empty for one that everybody knows, or that was merely found

    def site(self, repository: str) -> Site:
        return Site(self.kind, self.api, repository)


def server_at(kind: Kind, url: str) -> Server:
    host = urlsplit(url).hostname or ""
    if kind is Kind.GITHUB and is_githubs_own(host):
        return Server(kind, f"https://{host}", f"https://api.{host}")
    return Server(kind, url, url + _API_PATHS[kind])


def is_githubs_own(host: str) -> bool:
    """GitHub runs it: github.com, or an enterprise's own name below ghe.com."""
    return is_within(host, "github.com") or is_within(host, "ghe.com")


def pages_of(kind: Kind, api: str) -> str:
    """The address of the server that has this API, below which git finds its repositories."""
    host = urlsplit(api).hostname or ""
    if kind is Kind.GITHUB and is_githubs_own(host):
        return f"https://{host.removeprefix('api.')}"
    return api.removesuffix(_API_PATHS[kind])


def job_server(env: Mapping[str, str]) -> Server | None:
    """That of this CI job. Gitea's and Forgejo's runners set GitHub's variables too, so they come first."""
    if "true" in (env.get("GITEA_ACTIONS"), env.get("FORGEJO_ACTIONS")) or _has_giteas_api(env):
        return _named(env, Kind.GITEA, "FORGEJO_SERVER_URL") or _named(env, Kind.GITEA, "GITHUB_SERVER_URL")
    if env.get("GITLAB_CI") == "true":
        return _named_by_api(env, Kind.GITLAB, "CI_API_V4_URL") or _named(env, Kind.GITLAB, "CI_SERVER_URL")
    if env.get("GITHUB_ACTIONS") == "true":
        return _named_by_api(env, Kind.GITHUB, "GITHUB_API_URL") or _named(env, Kind.GITHUB, "GITHUB_SERVER_URL")
    return None


def known_servers(env: Mapping[str, str]) -> list[Server]:
    job = job_server(env)
    return [*_githubs(env, job), *_gitlabs(env, job), *_giteas(env, job)]


def token_for(env: Mapping[str, str], site: Site) -> str:
    """Empty if none is meant for this server."""
    for server in known_servers(env):
        if (server.kind, server.api) != (site.kind, site.api):
            continue
        for name in server.tokens:
            if token := env.get(name, "").strip():
                return token
    return ""


def why_not_sent(env: Mapping[str, str], site: Site) -> str:
    """For a server that gets no token. Empty unless one for its kind of forge is set, and lacks only an address."""
    tokens, variable = _TOKENS_AND_ADDRESS[site.kind]
    token = next((name for name in tokens if env.get(name, "").strip()), None)
    is_paired = any(server.named_by and token in server.tokens for server in known_servers(env))
    if not token or is_paired or _has_giteas_api(env):
        return ""
    return f"{variable} is not set, so {token} is not sent to {pages_of(site.kind, site.api)}."


def how_to_sign_in(site: Site) -> str:
    """What to set, to follow the word "set"."""
    url = pages_of(site.kind, site.api)
    address = urlsplit(url)
    if site.kind is Kind.GITEA:
        return f"GITEA_TOKEN, with GITEA_SERVER_URL={url}"
    if site.kind is Kind.GITLAB:
        return f"GITLAB_TOKEN, with GITLAB_HOST={url}"
    if address.netloc == "github.com":
        return "GITHUB_TOKEN"
    return f"GITHUB_TOKEN, with GITHUB_API_URL={site.api}"


def _has_giteas_api(env: Mapping[str, str]) -> bool:
    api = env.get("GITHUB_API_URL", "").rstrip("/")
    return env.get("GITHUB_ACTIONS") == "true" and api.endswith(_API_PATHS[Kind.GITEA])


def _githubs(env: Mapping[str, str], job: Server | None) -> Iterator[Server]:
    public = server_at(Kind.GITHUB, "https://github.com")
    in_giteas_job = job is not None and job.kind is Kind.GITEA
    by_api = None if in_giteas_job else _named_by_api(env, Kind.GITHUB, "GITHUB_API_URL")
    by_host = _named(env, Kind.GITHUB, "GH_HOST")
    named = job if job and job.kind is Kind.GITHUB else by_api
    # As for gh, GH_HOST takes the ordinary token only if GitHub runs that server.
    hosted = by_host if by_host and _is_hosted(by_host) else None
    enterprise = by_host or named
    if enterprise and not _is_hosted(enterprise) and enterprise is not job:
        yield replace(enterprise, tokens=ENTERPRISE_TOKENS)
    # In a job on Gitea, GITHUB_TOKEN may be that server's or GitHub's, so it goes to neither.
    yield replace(named or hosted or public, tokens=() if in_giteas_job else GITHUB_TOKENS)
    yield from filter(None, [hosted, public])


def _is_hosted(server: Server) -> bool:
    return is_githubs_own(urlsplit(server.api).hostname or "")


def _gitlabs(env: Mapping[str, str], job: Server | None) -> Iterator[Server]:
    public = server_at(Kind.GITLAB, "https://gitlab.com")
    named = [_named(env, Kind.GITLAB, name) for name in ("GITLAB_HOST", "GITLAB_URI", "GL_HOST")]
    own_job = job if job and job.kind is Kind.GITLAB else None
    first, *others = filter(None, [*named, own_job, public])
    yield replace(first, tokens=GITLAB_TOKENS)
    yield from others


def _giteas(env: Mapping[str, str], job: Server | None) -> Iterator[Server]:
    paired = {token: _named(env, Kind.GITEA, name) for name, token in _GITEA_SERVERS.items()}
    own_job = job if job and job.kind is Kind.GITEA else None
    first = next(filter(None, [*paired.values(), own_job]), None)
    for token in GITEA_TOKENS:
        if server := paired[token] or first:
            yield replace(server, tokens=(token,))
    yield from filter(None, [own_job])
    yield server_at(Kind.GITEA, "https://codeberg.org")
    yield server_at(Kind.GITEA, "https://gitea.com")


def _named(env: Mapping[str, str], kind: Kind, name: str) -> Server | None:
    url = _url_in(env, name)
    return replace(server_at(kind, url.removesuffix(_API_PATHS[kind])), named_by=name) if url else None


def _named_by_api(env: Mapping[str, str], kind: Kind, name: str) -> Server | None:
    api = _url_in(env, name)
    return Server(kind, pages_of(kind, api), api, named_by=name) if api else None


def _url_in(env: Mapping[str, str], name: str) -> str:
    """A bare host means https, so a token travels in the clear only to a server that was named with http://."""
    value = env.get(name, "").strip().rstrip("/")
    if not value:
        return ""
    url = value if "://" in value else f"https://{value}"
    if not _PLAIN_URL.fullmatch(url):
        raise UsageError(
            f"{name} is not a plain URL.", "Write it as https://HOST, with a port and a path if it has them."
        )
    parts = urlsplit(url)
    place = parts.netloc.lower().removesuffix(":443" if parts.scheme == "https" else ":80")
    return f"{parts.scheme}://{place}{parts.path}"
