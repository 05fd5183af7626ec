"""HTTP for every forge: the token, paging, rate limits, and retries that never create a thing twice."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import httpx

from git_debate import __version__
from git_debate.core.errors import UsageError
from git_debate.core.text import one_line
from git_debate.forges.base import ForgeError, Site
from git_debate.forges.servers import how_to_sign_in
from git_debate.network import ProxyFailed, Transport

USER_AGENT = f"git-debate/{__version__}"
_TRIES = 4
_MAX_WAIT = 600  # seconds, in all
_MAX_PAGES = 500
_MAX_REDIRECTS = 5


@dataclass(frozen=True)
class Dialect:
    """The few ways in which forges differ at this level."""

    name: str  # as a person writes it
    root: str  # the repository's path below the API, such as /repos/owner/name
    rights: str  # what a token needs, to follow "It needs"
    page_size: tuple[str, int] = ("per_page", 100)
    between_writes: float = 0.0  # seconds
    accept: str = "application/json"


class Client:
    """A path without a leading slash is below the repository. With an empty token, only what is public can be read."""

    def __init__(self, site: Site, token: str, dialect: Dialect) -> None:
        if not token.isascii() or not token.isprintable():
            raise UsageError(f"The {dialect.name} token holds characters that no token has.", "Set it again.")
        self.site = site
        self._token = token
        self._dialect = dialect
        self._waited = 0.0
        self._last_write = -math.inf
        headers = {"Accept": dialect.accept, "User-Agent": USER_AGENT}
        self._http = httpx.Client(headers=headers, timeout=60, transport=Transport())

    def get(self, path: str, **query: str | int) -> Any:  # noqa: ANN401 (JSON)
        return self._json(self.fetch(path, **query))

    def fetch(self, path: str, **query: str | int) -> httpx.Response:
        """For an answer that is not JSON, or whose headers matter."""
        return self._request("GET", self._url(path, query))

    def pages(self, path: str, key: str | None = None, **query: str | int) -> Iterator[Any]:
        """`key` names the list, where a page is an object."""
        size_name, size = self._dialect.page_size
        url: httpx.URL | None = self._url(path, {**query, size_name: size})
        seen = 0
        for _ in range(_MAX_PAGES):
            if url is None:
                return
            response = self._request("GET", url)
            page = self._json(response)
            items = (page[key] if key else page) or []
            yield from items
            seen += len(items)
            url = _next_page(url, response, seen if items else None)
        raise ForgeError(f"{self._dialect.name}'s list of {path} does not end after {_MAX_PAGES} pages.")

    def send(self, method: str, path: str, body: object, done: Callable[[], Any] = lambda: None) -> Any:  # noqa: ANN401
        """A write whose answer was lost may have happened. `done` looks for its result before it is sent again.

        Gives the forge's answer, or else whatever `done` found.
        """
        url = self._url(path)
        for attempt in range(1, _TRIES + 1):
            pause = self._last_write + self._dialect.between_writes - time.monotonic()
            time.sleep(max(pause, 0))
            response = self._try_once(method, url, body, last=attempt == _TRIES)
            self._last_write = time.monotonic()
            if response is not None:
                return self._json(response) if response.content else None
            self._back_off(attempt)
            if found := done():
                return found
        raise AssertionError("the last try raises")

    def graphql(self, query: str, **variables: object) -> Any:  # noqa: ANN401
        """For what is safe to repeat. A refusal comes with the status 200, and is raised as a 403."""
        url = httpx.URL(f"{self.site.api.removesuffix('/v3').removesuffix('/v4')}/graphql")
        response = self._request("POST", url, {"query": query, "variables": variables})
        answer = self._json(response)
        if answer.get("errors") or not answer.get("data"):
            cause = f"{self._dialect.name} refused a GraphQL request: {_message(response, self._token)}."
            raise ForgeError(cause, self._way_out(403), 403)
        return answer["data"]

    def _url(self, path: str, query: Mapping[str, str | int] | None = None) -> httpx.URL:
        below = path if path.startswith("/") else f"{self._dialect.root}/{path}".removesuffix("/")
        return httpx.URL(f"{self.site.api}{below}", params=query or None)

    def _request(self, method: str, url: httpx.URL, body: object = None) -> httpx.Response:
        """For what is safe to repeat."""
        for attempt in range(1, _TRIES + 1):
            response = self._try_once(method, url, body, last=attempt == _TRIES)
            if response is not None:
                return response
            self._back_off(attempt)
        raise AssertionError("the last try raises")

    def _try_once(self, method: str, url: httpx.URL, body: object, last: bool) -> httpx.Response | None:
        """None where the server or the network failed, unless this is the last try, which raises instead."""
        what = f"{method} {url.path}"
        try:
            response = self._outwait_rate_limits(method, url, body)
        except httpx.HTTPError as error:
            if last:
                raise self._unanswered(what, error) from error
            return None
        if response.is_server_error and not last:
            return None
        if not response.is_success:
            status = response.status_code
            cause = f"{self._dialect.name} answered {what} with {status}: {_message(response, self._token)}."
            raise ForgeError(cause, self._way_out(status), status)
        return response

    def _outwait_rate_limits(self, method: str, url: httpx.URL, body: object) -> httpx.Response:
        """Even a write is safe to repeat after a rate limit, since nothing was done."""
        times_limited = 0
        while True:
            response = self._follow_redirects(method, url, body)
            seconds = _rate_limit_wait(response, times_limited)
            if not seconds:
                return response
            if self._waited + seconds > _MAX_WAIT or times_limited == 2 * _TRIES:
                raise self._rate_limited(seconds)
            self._waited += seconds
            time.sleep(seconds)
            times_limited += 1

    def _follow_redirects(self, method: str, url: httpx.URL, body: object) -> httpx.Response:
        """httpx would turn a write to a renamed repository into a read, which succeeds and posts nothing."""
        for _ in range(_MAX_REDIRECTS):
            is_ours = _origin(url) == _origin(httpx.URL(self.site.api))
            if not is_ours and method != "GET":
                cause = f"{self._dialect.name} redirects a write to {url.host}, which the token is not for."
                raise ForgeError(cause, "If the server has moved, name its new address.")
            headers = {"Authorization": f"Bearer {self._token}"} if is_ours and self._token else {}
            content, data = (body, None) if isinstance(body, bytes) else (None, body)
            response = self._http.request(method, url, content=content, json=data, headers=headers)
            if response.next_request is None:
                return response
            url = response.next_request.url
        raise ForgeError(f"{self._dialect.name} redirects without end.", "Check the server's address.")

    def _back_off(self, attempt: int) -> None:
        time.sleep(2 ** (attempt - 1))

    def _json(self, response: httpx.Response) -> Any:  # noqa: ANN401
        try:
            return response.json()
        except ValueError as error:
            cause = f"{self.site.api} does not answer as {self._dialect.name}'s API."
            raise ForgeError(cause, "Check the server's address.") from error

    def _way_out(self, status: int) -> str:
        if status not in (401, 403, 404):
            return "Try again later."
        if not self._token:
            return f"Check the name and the number. If it is not public, set {how_to_sign_in(self.site)}."
        if status == 401:
            return f"The token is not valid, or has expired. Set {how_to_sign_in(self.site)}."
        if status == 403:
            return f"Give the token the permission for that. It needs {self._dialect.rights}."
        return "Check the name and the number, and that the token may read the repository."

    def _rate_limited(self, seconds: float) -> ForgeError:
        or_sign_in = "" if self._token else f", or set {how_to_sign_in(self.site)}"
        way_out = f"Try again in {math.ceil(seconds / 60)} min{or_sign_in}."
        return ForgeError(f"{self._dialect.name}'s rate limit is reached.", way_out)

    def _unanswered(self, what: str, error: httpx.HTTPError) -> ForgeError:
        name = self._dialect.name
        cause = f"{name} did not answer {what}: {type(error).__name__}."
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            return ForgeError(cause, "If the server has a private authority, name its certificate in SSL_CERT_FILE.")
        if isinstance(error, ProxyFailed):
            return ForgeError(
                f"{name} cannot be reached through the proxy: {one_line(str(error), 200)}.",
                f"Check the proxy in {error.setting}, or list the server in NO_PROXY.",
            )
        return ForgeError(cause)


def _origin(url: httpx.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


def _next_page(url: httpx.URL, response: httpx.Response, seen: int | None) -> httpx.URL | None:
    """`seen` counts the items so far, and is None after an empty page."""
    if link := response.links.get("next", {}).get("url"):
        # Only its query is taken, since a server behind a proxy has another name for itself than we have.
        return url.copy_merge_params(httpx.URL(link).params)
    # Some of Gitea's lists have a total and no link.
    total = response.headers.get("x-total-count", "")
    if seen is not None and total.isdigit() and seen < int(total):
        return url.copy_set_param("page", int(url.params.get("page", 1)) + 1)
    return None


def _rate_limit_wait(response: httpx.Response, times_limited: int) -> float:
    """How long to wait, or 0 if this is no rate limit."""
    if response.status_code not in (403, 429):
        return 0
    headers = response.headers
    retry_after = headers.get("retry-after", "")
    if retry_after.isdigit():
        return max(int(retry_after), 1)
    for prefix in ("x-ratelimit", "ratelimit"):
        reset = headers.get(f"{prefix}-reset", "")
        if headers.get(f"{prefix}-remaining") == "0" and reset.isdigit():
            return max(int(reset) - time.time(), 0) + 1
    if response.status_code == 429 or "rate limit" in response.text.lower():
        return 60 * 2.0**times_limited
    return 0


def _message(response: httpx.Response, token: str) -> str:
    """Gitea repeats a token that it does not know."""
    try:
        answer = response.json()
        messages = [answer.get("message"), answer.get("error"), answer.get("error_description")]
        for item in answer.get("errors") or ():
            messages.append(item.get("message") if isinstance(item, dict) else item)
        text = " ".join(str(message) for message in messages if message)
    except (ValueError, AttributeError, TypeError):
        text = ""
    if token:
        text = text.replace(token, "[REDACTED:key]")
    return one_line(text, 300).rstrip(".") or response.reason_phrase
