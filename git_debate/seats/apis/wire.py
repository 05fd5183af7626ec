"""One HTTP request, which ends when the watch says so."""

import json
import socket
import ssl
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

import httpx
import msgspec

from git_debate import __version__
from git_debate.seats.apis import framing
from git_debate.seats.apis.endpoint import Endpoint
from git_debate.seats.apis.faults import Fault, Unreachable, broken, from_status
from git_debate.seats.apis.watch import Watch

T = TypeVar("T")

_CONNECT_SECONDS = 15
_MOST_ERROR_BYTES = 1_000_000


def exchange(
    endpoint: Endpoint,
    path: str,
    headers: Mapping[str, str],
    body: object,
    watch: Watch,
    read: Callable[[Iterator[object]], T],
) -> T:
    """A GET if there is no body. Raises Fault, TimeUp or Cancelled."""
    line = _Line()
    content = None if body is None else json.dumps(body, ensure_ascii=False).encode(errors="replace")

    def request() -> T:
        with (
            _client(endpoint, watch) as client,
            client.stream(
                "POST" if content else "GET",
                endpoint.url(path),
                content=content,
                headers={"content-type": "application/json", "user-agent": f"git-debate/{__version__}", **headers},
                extensions={"trace": line.trace},
            ) as response,
        ):
            if not response.is_success:
                raise from_status(response.status_code, response.headers, _error_body(response))
            return read(framing.values(response.iter_bytes()))

    try:
        return watch.run(request)
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError, msgspec.ValidationError) as error:
        raise _fault(error) from None  # the library's error holds the request, and so the key
    finally:
        line.hang_up()


class _Line:
    """A handle on the connection. Shutting it wakes the reading thread, and tells the server to stop generating."""

    def __init__(self) -> None:
        self._sockets: list[socket.socket] = []
        self._over = False

    def trace(self, event: str, details: Mapping[str, Any]) -> None:
        if event.endswith("connect_tcp.complete"):
            # A copy, as TLS takes over the original.
            self._sockets.append(details["return_value"].get_extra_info("socket").dup())
            if self._over:
                self.hang_up()

    def hang_up(self) -> None:
        self._over = True
        for connection in self._sockets:
            with suppress(OSError), connection:
                connection.shutdown(socket.SHUT_RDWR)


def _client(endpoint: Endpoint, watch: Watch) -> httpx.Client:
    try:
        return httpx.Client(
            verify=_certificates(endpoint.base.scheme == "https"),
            timeout=httpx.Timeout(watch.left + 1, connect=_CONNECT_SECONDS),
            follow_redirects=False,  # the key and the code go to the server that the user named, and to no other
            trust_env=not endpoint.local,  # a proxy's loopback is not ours
        )
    except (ImportError, OSError, ValueError, httpx.InvalidURL) as error:
        raise Fault("cannot be reached with this proxy or these certificates", str(error)) from None


@cache
def _certificates(needed: bool) -> ssl.SSLContext:
    """They are slow to load. A context without any trusts nobody."""
    return httpx.create_ssl_context() if needed else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def _error_body(response: httpx.Response) -> object:
    data = b""
    with suppress(httpx.HTTPError):  # the status is worth more than the reason why its text broke off
        for chunk in response.iter_bytes():
            if len(data := data + chunk) > _MOST_ERROR_BYTES:
                break
    return framing.loaded(data) or data.decode(errors="replace")


def _fault(error: Exception) -> Fault:
    said = str(error) or type(error).__name__
    if isinstance(error, msgspec.ValidationError):
        return Fault("answered in a form that this API does not have", said, status=200)
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError):
        return Unreachable("cannot be reached", said, passing="[SSL" not in said or "EOF" in said)
    if isinstance(error, httpx.InvalidURL | UnicodeError):
        return Unreachable("is not a valid address", said)
    return broken(said)
