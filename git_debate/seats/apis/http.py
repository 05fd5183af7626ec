"""One request to a model's server: its stream and its deadline."""

import json
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import cache
from itertools import chain
from typing import Any, TypeVar

import httpx
import msgspec

from git_debate import __version__
from git_debate.core.errors import Cancelled
from git_debate.core.limits import MAX_OUTPUT_BYTES
from git_debate.seats.apis.endpoint import Endpoint
from git_debate.seats.apis.faults import Fault, Unreachable, broken, from_event, from_status

T = TypeVar("T")


class TimeUp(Exception):
    pass


class Watch:
    def __init__(self, seconds: float, stop: threading.Event | None = None) -> None:
        self._end, self._stop = time.monotonic() + seconds, stop or threading.Event()

    @property
    def left(self) -> float:
        return max(self._end - time.monotonic(), 0)

    def within(self, seconds: float) -> "Watch":
        return Watch(min(seconds, self.left), self._stop)

    def check(self) -> None:
        if self._stop.is_set():
            raise Cancelled
        if not self.left:
            raise TimeUp

    def sleep(self, seconds: float) -> None:
        self._stop.wait(min(seconds, self.left))
        self.check()

    def run(self, work: Callable[[], T]) -> T:
        """In a daemon thread that can be left behind, since nothing interrupts a name look-up or a blocked read."""
        self.check()
        result: Future[T] = Future()

        def attempt() -> None:
            try:
                result.set_result(work())
            except Exception as error:  # noqa: BLE001 (it is raised again in the caller's thread)
                result.set_exception(error)

        threading.Thread(target=attempt, daemon=True).start()
        while not wait([result], min(0.05, self.left)).done:
            self.check()
        return result.result()


def values(chunks: Iterable[bytes]) -> Iterator[object]:
    lines = _lines(chunks)
    first = next((line for line in lines if line.strip()), b"").removeprefix(b"\xef\xbb\xbf")
    if first.startswith((b"data:", b"event:", b"id:", b"retry:", b":")):
        yield from _events(chain([first], lines))
    elif not first:
        raise Fault("sent an empty response", passing=True)
    elif not first.lstrip().startswith((b"{", b"[")):
        raise Fault("did not answer with JSON", first.decode(errors="replace"), status=200)
    elif loaded(first) is None:
        yield _whole(b"\n".join([first, *lines]))
    else:
        yield from (_whole(line) for line in chain([first], lines) if line.strip())


def loaded(data: bytes | str) -> object:
    """None for what is not JSON."""
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return None


def _whole(data: bytes) -> object:
    if (value := loaded(data)) is None:
        raise broken("a part of it is not JSON")  # to skip it could drop an objection
    return value


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    line, size = bytearray(), 0
    for chunk in chunks:
        if (size := size + len(chunk)) > MAX_OUTPUT_BYTES:
            raise Fault(f"sent more than the limit of {MAX_OUTPUT_BYTES:,} bytes")
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            yield bytes(line + end).removesuffix(b"\r")
            line.clear()
        line += rest
    yield bytes(line)


def _events(lines: Iterable[bytes]) -> Iterator[object]:
    """An event is given as soon as its data is whole, because some servers leave out the blank line after it."""
    name = data = b""
    for line in chain(lines, [b""]):
        field, _, text = line.partition(b":")
        if field == b"event":
            name = text.strip()
        elif field in (b"data", b"error"):
            data = (data + b"\n" + text).strip()
            if b"error" in (name, field):
                error = loaded(data) or data.decode(errors="replace")
                raise from_event(error.get("error", error) if isinstance(error, dict) else error)
            if data == b"[DONE]":
                return
            if (value := loaded(data)) is not None:
                yield value
                data = b""
        elif not line:
            if data and name != b"ping":
                _whole(data)
            name = data = b""


_CONNECT_SECONDS = 15
_MAX_ERROR_BYTES = 1_000_000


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
            return read(values(response.iter_bytes()))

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
            if len(data := data + chunk) > _MAX_ERROR_BYTES:
                break
    return loaded(data) or data.decode(errors="replace")


def _fault(error: Exception) -> Fault:
    said = str(error) or type(error).__name__
    if isinstance(error, msgspec.ValidationError):
        return Fault("answered in a form that this API does not have", said, status=200)
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError):
        return Unreachable("cannot be reached", said, passing="[SSL" not in said or "EOF" in said)
    if isinstance(error, httpx.InvalidURL | UnicodeError):
        return Unreachable("is not a valid address", said)
    return broken(said)
