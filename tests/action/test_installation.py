"""Where an installation came from, the name that `init` gives the Action, and the lock file."""

import json
import re
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from git_debate.app.action_name import with_action_named
from git_debate.app.installation import Source, source_in
from git_debate.repo.git import Repository
from tests.support.world import ROOT

COMMIT = "c0ffee" * 6 + "abcd"
ON_GITHUB = Source("https://github.com", "acme/git-debate", COMMIT)


def from_git(url, commit=COMMIT):
    return json.dumps({"url": url, "vcs_info": {"vcs": "git", "commit_id": commit}})


@pytest.mark.parametrize(
    "url",
    [
        "https://github.com/acme/git-debate",
        "https://me:hunter2@github.com/acme/git-debate.git/?token=hunter2",
        "https://${TOKEN}@GitHub.com/acme/git-debate.git",
    ],
)
def test_the_source_holds_no_credential(url):
    assert source_in(from_git(url)) == ON_GITHUB


@pytest.mark.parametrize(
    "recorded",
    [
        "",
        "[]",
        from_git("file:///home/me/git-debate"),
        from_git("https://github.com/acme/$(id)"),
        from_git("https://github.com/acme/git-debate", "main"),
        json.dumps({"url": "https://example.com/a/git_debate.whl", "archive_info": {}}),
        json.dumps({"url": "file:///gone", "dir_info": {"editable": True}}),
    ],
)
def test_what_cannot_be_told_is_nothing(recorded):
    assert source_in(recorded) is None


def test_an_editable_clone_gives_its_commit_once_that_is_pushed(world):
    world.git("remote", "add", "origin", "https://hunter2@github.com/acme/git-debate.git")
    editable = json.dumps({"url": world.repo.as_uri(), "dir_info": {"editable": True}})
    assert source_in(editable) is None
    world.git("update-ref", "refs/remotes/origin/main", "HEAD")
    assert source_in(editable) == Source("https://github.com", "acme/git-debate", world.head)
    assert source_in(json.dumps({"url": world.repo.as_uri(), "dir_info": {}})) is None


@pytest.mark.parametrize(
    ("host", "source", "name"),
    [
        ("github.com", ON_GITHUB, f"acme/git-debate@{COMMIT}"),
        ("github.com", None, "OWNER/git-debate@COMMIT"),
        ("github.com", Source("https://gitlab.com", "acme/git-debate", COMMIT), "OWNER/git-debate@COMMIT"),
        ("git.example.com", Source("https://git.example.com", "a/b", COMMIT), f"a/b/enterprise@{COMMIT}"),
        ("git.example.com", ON_GITHUB, "OWNER/git-debate/enterprise@COMMIT"),
    ],
)
def test_the_action_is_named_only_where_the_server_would_find_the_same_one(world, monkeypatch, host, source, name):
    world.git("remote", "add", "origin", f"https://{host}/acme/stats.git")
    monkeypatch.chdir(world.repo)
    workflow = with_action_named((ROOT / "templates/workflow.yml").read_text(), Repository.find(), source)
    assert re.findall(r"(?m)^      - uses: (\S+)", workflow)[-1] == name
    assert ("placeholder" in workflow) == ("unpinned-uses" in workflow) == name.startswith("OWNER")


def test_the_lock_file_agrees_with_the_project_and_has_only_hashed_pins():
    lines = (ROOT / "requirements.lock").read_text().replace("\\\n", "").splitlines()
    pin = re.compile(r"([\w-]+)==(\S+) (?:;[^/]*?)?(?: +--hash=sha256:[0-9a-f]{64})+")
    pins = dict(pin.fullmatch(line).groups() for line in lines if not line.startswith("#"))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    hook = project["tool"]["hatch"]["build"]["targets"]["wheel"]["hooks"]["custom"]
    for line in (*project["project"]["dependencies"], *project["build-system"]["requires"], *hook["dependencies"]):
        wanted = Requirement(line)
        assert pins.get(canonicalize_name(wanted.name), "0") in wanted.specifier, f"{line}: run .ci/lock"
        assert canonicalize_name(wanted.name) in pins


def test_init_tells_of_a_placeholder_that_it_leaves(world):
    world.git("remote", "add", "origin", "https://git.example.invalid/acme/stats.git")
    assert "replace the placeholders OWNER and COMMIT" in world.run("init", "--github").out
