"""The client that all forges share, against scripted answers and a clock that only sleeping moves."""

import httpx
import pytest

from git_debate.forges import client as module
from git_debate.forges.base import ForgeError, Kind, Site
from git_debate.forges.client import Client, Dialect
from git_debate.forges.github import GitHub

API = "https://forge.invalid/api/v1"
NOW = 1_000_000


class Wire:
    def __init__(self):
        self.answers, self.requests, self.slept = [], [], []

    def handle(self, request):
        self.requests.append(request)
        answer = self.answers.pop(0) if len(self.answers) > 1 else self.answers[0]
        if isinstance(answer, Exception):
            raise answer
        status, headers, body = answer
        return httpx.Response(status, headers=headers, json=body)

    def client(self, *answers, token="secret-token"):
        self.answers = list(answers)
        return Client(Site(Kind.GITEA, API, "a/b"), token, Dialect("Gitea", "/repos/a/b", "write:issue"))

    def sleep(self, seconds):
        self.slept += [seconds] if seconds else []

    def time(self):
        return NOW + sum(self.slept)

    monotonic = time


@pytest.fixture
def wire(monkeypatch):
    wire = Wire()
    monkeypatch.setattr(module, "Transport", lambda: httpx.MockTransport(wire.handle))
    monkeypatch.setattr(module, "time", wire)
    return wire


def test_a_link_gives_the_next_page_and_never_another_host(wire):
    link = {"Link": '<http://other.invalid/x?page=2&per_page=100>; rel="next"'}
    assert list(wire.client((200, link, [1]), (200, {}, [2])).pages("pulls", state="open")) == [1, 2]
    assert str(wire.requests[1].url) == f"{API}/repos/a/b/pulls?state=open&per_page=100&page=2"


def test_paging_by_a_total_ends_even_if_that_is_wrong_and_endless_paging_is_an_error(wire):
    total = {"X-Total-Count": "9"}
    assert list(wire.client((200, total, [1]), (200, total, [2]), (200, total, [])).pages("pulls")) == [1, 2]
    with pytest.raises(ForgeError, match="does not end"):
        list(wire.client((200, {"Link": '<?page=1>; rel="next"'}, [1])).pages("pulls"))


@pytest.mark.parametrize("place", ["https://other.invalid/x", "http://forge.invalid/x", "https://forge.invalid:444/x"])
def test_a_redirect_to_another_origin_gets_no_token_and_no_write(wire, place):
    moved = (302, {"Location": place}, {})
    wire.client(moved, (200, {}, {})).get("x")
    assert ["authorization" in request.headers for request in wire.requests] == [True, False]
    with pytest.raises(ForgeError, match="redirects a write"):
        wire.client(moved, (200, {}, {})).send("POST", "x", {})
    assert len(wire.requests) == 3


def test_a_write_to_a_renamed_repository_stays_a_write(wire):
    wire.client((301, {"Location": f"{API}/repos/a/c/x"}, {}), (201, {}, {})).send("POST", "x", {"body": "b"})
    assert (wire.requests[1].method, wire.requests[1].content) == ("POST", wire.requests[0].content)


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Retry-After": "7"}, 7),
        ({"RateLimit-Remaining": "0", "RateLimit-Reset": str(NOW + 9)}, 10),
        ({"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(NOW + 9)}, 10),
        ({}, 60),
    ],
)
def test_a_rate_limit_is_waited_out_but_not_for_ever(wire, headers, seconds):
    assert wire.client((429, headers, {}), (200, {}, 1)).get("x") == 1
    assert wire.slept == [seconds]
    with pytest.raises(ForgeError, match="Gitea's rate limit"):
        wire.client((429, headers, {})).get("x")
    assert len(wire.requests) < 12
    assert sum(wire.slept) < 660


@pytest.mark.parametrize("loss", [(502, {}, {}), httpx.ReadTimeout("")])
def test_a_write_is_sent_again_only_if_it_has_not_arrived(wire, loss):
    found = iter([None, "it"])
    assert wire.client(loss).send("POST", "x", {}, done=lambda: next(found)) == "it"
    assert len(wire.requests) == 2
    with pytest.raises(ForgeError):
        wire.client(loss).send("POST", "x", {})
    assert len(wire.requests) == 6


@pytest.mark.parametrize(
    ("status", "token", "way_out"),
    [
        (401, "secret-token", "has expired. Set GITEA_TOKEN, with GITEA_SERVER_URL=https://forge.invalid."),
        (403, "secret-token", "It needs write:issue."),
        (404, "", "If it is not public, set GITEA_TOKEN"),
    ],
)
def test_a_refusal_names_the_way_out_and_not_the_token(wire, status, token, way_out):
    with pytest.raises(ForgeError, match=way_out) as refusal:
        wire.client((status, {}, {"message": f"{'x' * 290} {token}"}), token=token).get("x")
    assert "secret" not in str(refusal.value)
    assert len(wire.requests) == 1


@pytest.mark.parametrize(("api", "slept"), [("https://api.github.com", [1.0]), ("https://forge.invalid/api/v3", [])])
def test_only_githubs_own_servers_get_a_pause_between_writes(wire, api, slept):
    wire.answers = [(201, {}, {})]
    client = GitHub(Site(Kind.GITHUB, api, "a/b"), "t").client
    client.send("POST", "x", {})
    client.send("POST", "x", {})
    assert wire.slept == slept
