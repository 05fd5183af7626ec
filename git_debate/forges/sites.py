"""Which GitHub, and which repository on it."""

import re
from collections.abc import Mapping

from git_debate.core.errors import UsageError
from git_debate.forges.client import Client, Site

_REMOTE = re.compile(
    r"(?:(?P<scheme>\w+)://)?(?:[^/]*@)?(?P<host>[\w.-]+)(?P<port>:\d+(?=/))?"
    r"[:/]/?(?P<repository>[\w.-]+/[\w.-]+?)(?:\.git)?/?"
)
_REPOSITORY = re.compile(r"[\w-][\w.-]*/(?!\.+$)[\w.-]+", re.ASCII)
_PLAIN_URL = re.compile(r"https?://[\w.-]+(:\d{1,5})?(/[\w./-]*)?")


def connect(env: Mapping[str, str], remote_url: str | None = None, repository: str | None = None) -> Client:
    token = env.get("GITHUB_TOKEN") or env.get("GH_TOKEN") or ""
    token = token.strip()
    if not token:
        raise UsageError("GITHUB_TOKEN is not set.", "Set it to a token that may write to pull requests.")
    site = find_site(env, remote_url, repository)
    return Client(site, token)


def find_site(env: Mapping[str, str], remote_url: str | None, repository: str | None) -> Site:
    remote = _REMOTE.fullmatch(remote_url or "")
    from_remote = remote["repository"] if remote else ""
    repository = repository or env.get("GITHUB_REPOSITORY") or from_remote
    if not _REPOSITORY.fullmatch(repository):
        raise UsageError("It is not clear which GitHub repository this is.", "Name it with --repo OWNER/NAME.")
    if api := env.get("GITHUB_API_URL"):
        if not _PLAIN_URL.fullmatch(api):
            raise UsageError("GITHUB_API_URL is not a plain URL.", "Write it as https://HOST/api/v3.")
        return Site(api.rstrip("/"), repository)
    if remote and remote["host"].lower() not in ("github.com", "ssh.github.com"):
        # A remote's host may be anybody's, so it is never sent the token unasked.
        host = remote["host"]
        port = remote["port"] if remote["port"] and remote["scheme"] == "https" else ""
        raise UsageError(
            f"The remote is on {host}, not on github.com.",
            f"If that is GitHub Enterprise Server, set GITHUB_API_URL=https://{host}{port}/api/v3.",
        )
    return Site("https://api.github.com", repository)
