"""Proxies and certificates. Each proxy is a server of ours that answers for itself, so no other host is reached."""

import socket
import socketserver
import threading

import httpx
import pytest

from git_debate.core.errors import UsageError
from git_debate.forges.base import Kind, Site
from git_debate.forges.client import Client
from git_debate.forges.github import GitHub
from git_debate.network import _ssl_context, proxy_for
from tests.support.api_server import _Handler, bench_fixture, refusal, server_fixture  # noqa: F401
from tests.support.world import AGREE

REMOTE = "http://model.invalid/v1"
RANGES = "localhost,::1,fd00::/8,10.0.0.0/8"

pytestmark = pytest.mark.usefixtures("bench")  # it clears the proxy variables


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:  # bound and not listening, so the port is ours and refuses
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


@pytest.fixture
def socks_port(server):
    """A SOCKS 5 proxy that hands every connection to our scripted server."""

    class Socks(socketserver.StreamRequestHandler):
        def handle(self):
            self.rfile.read(self.rfile.read(2)[1])
            self.wfile.write(b"\5\0")
            self.rfile.read(self.rfile.read(5)[4] + 2)
            self.wfile.write(b"\5\0\0\1" + bytes(6))
            _Handler(self.connection, self.client_address, server)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Socks) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.005,), daemon=True).start()
        yield proxy.server_address[1]
        proxy.shutdown()


@pytest.mark.parametrize(
    ("exemptions", "direct", "proxied"),
    [
        ("fd00::/8", "https://[fd12::1]:8080", "https://[fe00::1]"),
        ("[fd00::]/8", "https://[fd12::1]", "https://model.invalid"),
        ("fd00::1", "https://[fd00:0::1]", "https://[fd00::2]"),
        ("[fd00::1]:8080", "https://[fd00::1]:8080", "https://[fd00::1]"),
        (RANGES, "https://10.1.2.3", "https://192.0.2.1"),
        ("10.1.2.3/16", "https://10.1.9.9", "https://10.2.0.0"),
        ("corp.invalid", "https://a.corp.invalid.", "https://notcorp.invalid"),
        (".Corp.invalid", "https://corp.invalid", "https://corp.invalid.a.invalid"),
        ("a.invalid, *.corp.invalid b.invalid", "https://x.corp.invalid", "https://c.invalid"),
        ("corp.invalid:443", "https://corp.invalid", "https://corp.invalid:8443"),
        ("https://corp.invalid", "https://corp.invalid", "http://corp.invalid"),
        ("[,a:b:c,10.0.0.0/99,.,,<local>,a.invalid", "https://a.invalid", "https://b.invalid"),
        ("", "http://127.0.0.2:8080", "http://a.invalid"),
    ],
)
def test_what_no_proxy_exempts(monkeypatch, exemptions, direct, proxied):
    monkeypatch.setenv("ALL_PROXY", "proxy.invalid:3128")
    monkeypatch.setenv("NO_PROXY", exemptions)
    assert proxy_for(httpx.URL(direct)) is None
    assert proxy_for(httpx.URL(proxied)).setting == "ALL_PROXY"
    monkeypatch.setenv("no_proxy", "*")
    assert proxy_for(httpx.URL(proxied)) is None


def test_a_seat_and_the_forge_use_a_proxy_beside_ranges_and_a_bad_variable_of_no_concern(bench, server, monkeypatch):
    for name, value in {"http_proxy": server.url, "NO_PROXY": RANGES, "HTTPS_PROXY": "ftp://x"}.items():
        monkeypatch.setenv(name, value)
    server.pages["/user"] = {"login": "me"}
    assert bench.ask(bench.seat("openai", base_url=REMOTE), AGREE).text == AGREE
    assert GitHub(Site(Kind.GITHUB, "http://forge.invalid", "a/b"), "token").login() == "me"
    assert {request.headers["host"] for request in server.requests} == {"model.invalid", "forge.invalid"}


@pytest.mark.parametrize("scheme", ["socks5", "socks5h", "socks"])
def test_a_socks_proxy(bench, server, monkeypatch, socks_port, scheme):
    monkeypatch.setenv("all_proxy", f"{scheme}://127.0.0.1:{socks_port}")
    assert bench.ask(bench.seat("openai", base_url=REMOTE), AGREE).text == AGREE
    assert server.chats[0].headers["host"] == "model.invalid"


@pytest.mark.parametrize("kind", ["openai", "ollama"])
@pytest.mark.parametrize(
    "proxy", ["http://me:secret@127.0.0.1:PORT", "socks5://127.0.0.1:PORT", "ftp://me:secret@x", "http://me:secret"]
)
def test_a_proxy_that_fails_is_blamed_and_its_password_is_not_shown(bench, monkeypatch, closed_port, kind, proxy):
    monkeypatch.setenv("HTTP_PROXY", proxy.replace("PORT", str(closed_port)))
    monkeypatch.setattr(Client, "_back_off", lambda *_: None)
    seat = bench.seat(kind, base_url=REMOTE)
    with pytest.raises(UsageError) as of_the_forge:
        GitHub(Site(Kind.GITHUB, "http://forge.invalid", "a/b"), "token").login()
    for said in map(str, (bench.failure(seat, AGREE), seat.health(seat.spec), of_the_forge.value)):
        assert "HTTP_PROXY" in said
        assert "base_url" not in said
        assert "secret" not in said


def test_a_proxy_that_wants_a_login_is_blamed(bench, server, monkeypatch):
    monkeypatch.setenv("http_proxy", server.url)
    failure = str(bench.failure(bench.seat("openai", base_url=REMOTE), refusal(407)))
    assert "407" in failure
    assert "check the proxy in http_proxy" in failure


def test_certificates_that_cannot_be_loaded_are_blamed(bench, monkeypatch, closed_port):
    _ssl_context.cache_clear()
    monkeypatch.setenv("SSL_CERT_FILE", str(bench.notes / "missing.pem"))
    seat = bench.seat("openai", base_url=f"https://127.0.0.1:{closed_port}/v1")
    assert "certificates in SSL_CERT_FILE cannot be loaded" in str(bench.failure(seat, AGREE))
