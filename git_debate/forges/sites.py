"""Which GitHub, and which repository on it."""

import re
from collections.abc import Mapping

from git_debate.core.errors import UsageError
from git_debate.forges.client import Client, Site

_REMOTE = re.compile(r"(?:(\w+)://)?(?:[^/]*@)?([\w.-]+)(:\d+(?=/))?[:/]/?([\w.-]+/[\w.-]+?)(?:\.git)?/?")


def connect(env: Mapping[str, str], remote_url: str | None = None, repository: str | None = None) -> Client:
    token = (env.get("GITHUB_TOKEN") or env.get("GH_TOKEN") or "").strip()
    if not token:
        raise UsageError("GITHUB_TOKEN is not set.", "Set it to a token that may write to pull requests.")
    return Client(find_site(env, remote_url, repository), token)


def find_site(env: Mapping[str, str], remote_url: str | None, repository: str | None) -> Site:
    remote = _REMOTE.fullmatch(remote_url or "")
    repository = repository or env.get("GITHUB_REPOSITORY") or (remote[4] if remote else "")
    if not re.fullmatch(r"[\w-][\w.-]*/(?!\.+$)[\w.-]+", repository, re.ASCII):
        raise UsageError("It is not clear which GitHub repository this is.", "Name it with --repo OWNER/NAME.")
    if api := env.get("GITHUB_API_URL"):
        if not re.fullmatch(r"https?://[\w.-]+(:\d{1,5})?(/[\w./-]*)?", api):
            raise UsageError("GITHUB_API_URL is not a plain URL.", "Write it as https://HOST/api/v3.")
        return Site(api.rstrip("/"), repository)
    if remote and remote[2].lower() not in ("github.com", "ssh.github.com"):
        # A remote's host may be anybody's, so it is never sent the token unasked.
        port = (remote[3] or "") if remote[1] == "https" else ""
        raise UsageError(
            f"The remote is on {remote[2]}, not on github.com.",
            f"If that is GitHub Enterprise Server, set GITHUB_API_URL=https://{remote[2]}{port}/api/v3.",
        )
    return Site("https://api.github.com", repository)
