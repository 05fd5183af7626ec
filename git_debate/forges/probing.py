"""Asking a server that nobody has named what kind of forge it is. No token is sent."""

from collections.abc import Iterator, Sequence

import httpx

from git_debate.forges.addresses import Address
from git_debate.forges.base import Kind
from git_debate.forges.client import USER_AGENT
from git_debate.forges.servers import Server, server_at
from git_debate.network import Transport

_TIMEOUT = 10
_MAX_SUB_PATH = 2  # folders


def probe(address: Address, kinds: Sequence[Kind] = tuple(Kind)) -> Server | None:
    with httpx.Client(headers={"User-Agent": USER_AGENT}, timeout=_TIMEOUT, transport=Transport()) as http:
        for url in _possible_roots(address):
            for kind in kinds:
                server = server_at(kind, url)
                try:
                    response = http.get(f"{server.api}/{'meta' if kind is Kind.GITHUB else 'version'}")
                except (httpx.HTTPError, httpx.InvalidURL):
                    return None
                if _answers_as(kind, response):
                    return server
    return None


def is_forgejo(address: Address) -> bool:
    """Forgejo answers as Gitea does, and also at a path of its own."""
    with httpx.Client(headers={"User-Agent": USER_AGENT}, timeout=_TIMEOUT, transport=Transport()) as http:
        try:
            answers = (http.get(f"{url}/api/forgejo/v1/version") for url in _possible_roots(address))
            return any(_answers_as(Kind.GITEA, answer) for answer in answers)
        except (httpx.HTTPError, httpx.InvalidURL):
            return False


def _possible_roots(address: Address) -> Iterator[str]:
    """A server may live below a sub-path. The last two folders are always the repository's."""
    folders = address.path.split("/")[:-2] if address.is_web else []
    for depth in range(min(len(folders), _MAX_SUB_PATH) + 1):
        yield "/".join([address.origin, *folders[:depth]])


def _answers_as(kind: Kind, response: httpx.Response) -> bool:
    """A server that wants a login for everything still refuses in its own words."""
    try:
        answer = response.json()
    except ValueError:
        return False
    if not isinstance(answer, dict) or response.status_code not in (200, 401, 403):
        return False
    if kind is Kind.GITHUB:
        return "x-github-request-id" in response.headers or "verifiable_password_authentication" in answer
    if kind is Kind.GITLAB:
        return answer.get("message") == "401 Unauthorized" or "revision" in answer
    return "version" in answer or "signed in user" in str(answer.get("message"))
