"""Which forge a remote, a URL or a job means, and which token goes there. Only the stand-in is ever asked."""

import shutil

import pytest

from git_debate.core.errors import UsageError
from git_debate.forges import sites
from git_debate.forges.base import Kind, Pull, Site
from git_debate.forges.pulls import require_open
from git_debate.forges.servers import how_to_sign_in, token_for
from git_debate.keys import FORGE_TOKENS, key_values, without_credentials, without_keys
from tests.support.world import AGREE

HUB, LAB, TEA = Kind
HOST = "https://git.example.invalid"
EVERY_TOKEN = {name: name for name in FORGE_TOKENS}
GITHUB_JOB = {"GITHUB_ACTIONS": "true", "GITHUB_API_URL": f"{HOST}/api/v3", "GITHUB_REPOSITORY": "a/b"}
GITEA_JOB = {**GITHUB_JOB, "GITEA_ACTIONS": "true", "GITHUB_SERVER_URL": HOST, "GITHUB_API_URL": f"{HOST}/api/v1"}
FORGEJO_JOB = {"FORGEJO_ACTIONS": "true", "FORGEJO_SERVER_URL": "http://forgejo:3000", "FORGEJO_REPOSITORY": "a/b"}
GITLAB_JOB = {"GITLAB_CI": "true", "CI_API_V4_URL": f"{HOST}/api/v4", "CI_PROJECT_PATH": "fork/b"}


@pytest.fixture(autouse=True)
def only_loopback_is_asked(monkeypatch):
    monkeypatch.setattr(sites, "without_alias", lambda address: address)
    real = sites.probe
    monkeypatch.setattr(sites, "probe", lambda at, *kinds: real(at, *kinds) if at.host == "127.0.0.1" else None)


@pytest.mark.parametrize(
    ("env", "remote", "site"),
    [
        ({}, "https://me:pw@GitHub.com/a/b.c.git", (HUB, "https://api.github.com", "a/b.c")),
        ({}, "git@github.com:a/b", (HUB, "https://api.github.com", "a/b")),
        ({}, "ssh://git@ssh.github.com:443/a/b.git/", (HUB, "https://api.github.com", "a/b")),
        ({}, "git@gitlab.com:a/sub/b.git", (LAB, "https://gitlab.com/api/v4", "a/sub/b")),
        ({}, "https://codeberg.org/a/b", (TEA, "https://codeberg.org/api/v1", "a/b")),
        ({"GITLAB_HOST": f"{HOST}:8443/lab/"}, f"{HOST}:8443/lab/a/s/b", (LAB, f"{HOST}:8443/lab/api/v4", "a/s/b")),
        ({"GITLAB_HOST": f"{HOST}/lab"}, "ssh://git.example.invalid:2222/a/b", (LAB, f"{HOST}/lab/api/v4", "a/b")),
        ({"GITLAB_HOST": HOST}, "git@github.com:a/b", (HUB, "https://api.github.com", "a/b")),
        ({"GITEA_SERVER_URL": "git.example.invalid"}, "work:a/b", (TEA, f"{HOST}/api/v1", "a/b")),
        (
            {"GITEA_INSTANCE_URL": "http://[::1]:3000"},
            "http://[::1]:3000/a/b",
            (TEA, "http://[::1]:3000/api/v1", "a/b"),
        ),
        ({"GH_HOST": "git.example.invalid"}, f"{HOST}:443/a/b", (HUB, f"{HOST}/api/v3", "a/b")),
        ({"GH_HOST": "acme.ghe.com"}, "acme@acme.ghe.com:a/b", (HUB, "https://api.acme.ghe.com", "a/b")),
        ({"GITHUB_API_URL": f"{HOST}/api/v3/"}, "git@github.com:a/b", (HUB, f"{HOST}/api/v3", "a/b")),
        ({"GITHUB_API_URL": f"{HOST}/api/v3"}, "git@gitlab.com:a/b", (LAB, "https://gitlab.com/api/v4", "a/b")),
        ({"GITHUB_REPOSITORY": "a/b"}, "/srv/b.git", (HUB, "https://api.github.com", "a/b")),
        (GITHUB_JOB, "git@gitlab.com:x/y", (HUB, f"{HOST}/api/v3", "a/b")),
        (GITEA_JOB, "", (TEA, f"{HOST}/api/v1", "a/b")),
        (FORGEJO_JOB, "", (TEA, "http://forgejo:3000/api/v1", "a/b")),
        ({**GITLAB_JOB, "CI_MERGE_REQUEST_PROJECT_PATH": "a/s/b"}, "", (LAB, f"{HOST}/api/v4", "a/s/b")),
    ],
)
def test_the_forge_is_recognised(env, remote, site):
    assert sites.find_site(env, (remote,)) == Site(*site)


@pytest.mark.parametrize(
    ("url", "site"),
    [
        ("https://github.com/a/b/pull/12/files#diff-1", (HUB, "https://api.github.com", "a/b")),
        (f"{HOST}/a/b/pull/12.diff", (HUB, f"{HOST}/api/v3", "a/b")),
        ("https://gitlab.com/a/s/b/-/merge_requests/12/diffs?x=1", (LAB, "https://gitlab.com/api/v4", "a/s/b")),
        (f"{HOST}/a/s/b/-/merge_requests/12", (LAB, f"{HOST}/api/v4", "a/s/b")),
        (f"{HOST}:3000/tea/a/b/pulls/12", (TEA, f"{HOST}:3000/tea/api/v1", "a/b")),
    ],
)
def test_a_pull_request_is_found_by_its_url(url, site):
    assert sites.find_pull({}, url) == (Site(*site), 12)


@pytest.mark.parametrize("url", ["https://github.com/a/b/issues/1", "file:///a/b/pull/1", f"{HOST}/a/../pull/1", "x"])
def test_any_other_url_is_refused(url):
    with pytest.raises(UsageError):
        sites.find_pull({}, url)


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        ({}, {"github.com": "GITHUB_TOKEN", "gitlab.com": "GITLAB_TOKEN"}),
        ({"GH_HOST": HOST}, {"github.com": "GITHUB_TOKEN", "hub": "GH_ENTERPRISE_TOKEN", "gitlab.com": "GITLAB_TOKEN"}),
        ({"GITLAB_HOST": HOST}, {"github.com": "GITHUB_TOKEN", "lab": "GITLAB_TOKEN"}),
        (
            {"GITEA_SERVER_URL": HOST},
            {"github.com": "GITHUB_TOKEN", "gitlab.com": "GITLAB_TOKEN", "tea": "GITEA_TOKEN"},
        ),
        (GITHUB_JOB, {"hub": "GITHUB_TOKEN", "gitlab.com": "GITLAB_TOKEN"}),
        (GITLAB_JOB, {"github.com": "GITHUB_TOKEN", "lab": "GITLAB_TOKEN"}),
        ({**GITLAB_JOB, "GITLAB_HOST": "gitlab.com"}, {"github.com": "GITHUB_TOKEN", "gitlab.com": "GITLAB_TOKEN"}),
        (GITEA_JOB, {"gitlab.com": "GITLAB_TOKEN", "tea": "GITEA_TOKEN"}),
    ],
)
def test_each_token_goes_to_one_server(env, expected):
    urls = {
        "github.com": "https://github.com/a/b/pull/1",
        "gitlab.com": "https://gitlab.com/a/b/-/merge_requests/1",
        "codeberg.org": "https://codeberg.org/a/b/pulls/1",
        "hub": f"{HOST}/a/b/pull/1",
        "lab": f"{HOST}/a/b/-/merge_requests/1",
        "tea": f"{HOST}/a/b/pulls/1",
        "another port": f"{HOST}:444/a/b/pull/1",
        "a longer name": "https://github.com.example.invalid/a/b/pull/1",
        "an enterprise of anybody's": "https://other.ghe.com/a/b/pull/1",
    }
    env = {**EVERY_TOKEN, **env}
    tokens = {name: token_for(env, sites.find_pull(env, url)[0]) for name, url in urls.items()}
    assert {name: token for name, token in tokens.items() if token} == expected


def test_a_url_in_the_clear_does_not_take_the_token_there():
    env = {"GITEA_SERVER_URL": "git.example.invalid", "GITEA_TOKEN": "t"}
    assert sites.find_pull(env, "http://git.example.invalid/a/b/pulls/1")[0].api == f"{HOST}/api/v1"


@pytest.mark.parametrize("url", [f"{HOST}/a/b/pull/1", f"{HOST}/a/b/-/merge_requests/1", f"{HOST}/x/a/b/pulls/1"])
def test_doing_what_the_error_says_is_enough(url):
    site, _ = sites.find_pull({}, url)
    with pytest.raises(UsageError, match=how_to_sign_in(site)):
        sites.connect_to(EVERY_TOKEN, site)
    token, setting = how_to_sign_in(site).split(", with ")
    assert token_for({token: "t", **dict([setting.split("=")])}, site) == "t"


def test_a_host_that_nothing_tells_of_is_asked_without_a_token(github):
    github.public = True
    site = sites.find_site(EVERY_TOKEN, (github.clone_url,))
    assert site == github.site
    # The stand-in refuses a token that it does not know.
    assert sites.connect_to(EVERY_TOKEN, site, writing=False).pull(github.number).head == github.head
    with pytest.raises(UsageError, match=f"GITLAB_HOST={HOST} for GitLab"):
        sites.find_site({}, (f"{HOST}/a/b",))


@pytest.mark.parametrize(("written", "used"), [("hub:", "git@github.com:"), ("git@github.com:", "/srv/mirror/")])
def test_a_remote_is_known_on_either_side_of_instead_of(world, written, used):
    world.git("remote", "add", "origin", f"{written}a/b")
    world.git("config", f"url.{used}.insteadOf", written)
    world.debate({"reviewer": AGREE}, "--quick")
    assert world.run("comment").refused("No token is set for https://github.com")


def test_an_alias_of_ssh_is_spelled_out(world, unavailable):
    if not (ssh := shutil.which("ssh")):
        unavailable("it needs ssh")
    (world.home / "ssh_config").write_text("Host work\n  HostName gitlab.com\n")
    world.program("ssh", f'exec {ssh} -F "$HOME/ssh_config" "$@"')
    world.git("remote", "add", "origin", "git@work:a/b.git")
    world.debate({"reviewer": AGREE}, "--quick")
    assert world.run("comment").refused("No token is set for https://gitlab.com")


def test_no_forges_token_reaches_a_seat_or_a_script_and_each_is_masked(monkeypatch):
    assert without_keys(EVERY_TOKEN) == {}
    assert without_credentials({**EVERY_TOKEN, "CI_REPOSITORY_URL": "https://gitlab-ci-token:t@host/a/b"}) == {}
    for name in ("GITLAB_TOKEN", "GITEA_TOKEN", "FORGEJO_TOKEN", "GH_ENTERPRISE_TOKEN", "CI_JOB_TOKEN"):
        monkeypatch.setenv(name, f"value-of-{name}")
        assert f"value-of-{name}" in key_values()


def test_a_token_without_its_servers_address_is_told_as_that():
    site = Site(Kind.GITEA, "https://git.example.invalid/api/v1", "a/b")
    with pytest.raises(UsageError, match="GITEA_SERVER_URL is not set, so GITEA_TOKEN is not sent"):
        sites.connect_to({"GITEA_TOKEN": "t"}, site)
    with pytest.raises(UsageError, match="No token is set"):
        sites.connect_to({"GITEA_TOKEN": "t", "GITEA_SERVER_URL": "https://other.example.invalid"}, site)


def test_a_merged_pull_request_is_not_to_be_reopened():
    with pytest.raises(UsageError, match="is merged") as refusal:
        require_open(Pull(1, "", "", "", True, False, closed=True, ref="", merged=True))
    assert "Reopen" not in refusal.value.way_out
