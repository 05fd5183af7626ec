"""Ranges, branches and commits: which change is debated, and that it is read as git reads it."""

import os

import pytest

from tests.support.subjects import paths, refusal, subject
from tests.support.world import AGREE, REVISED


def review(world, *args, **options):
    return world.run("review", *args, "--json", "--quick", *world.seats({"reviewer": AGREE}), **options)


def span(world, name=None, base=None):
    change = subject(world, name, base=base).change
    return change.base, change.head


@pytest.fixture
def forked(world):
    """main is one commit past the point where feature, two commits long and checked out, left it."""
    world.git("switch", "-qc", "feature")
    world.first, world.tip = world.commit({"a.txt": "a\n"}), world.commit({"b.txt": "b\n"})
    world.git("switch", "-q", "main")
    world.main = world.commit({"main.txt": "m\n"})
    world.git("switch", "-q", "feature")
    return world


@pytest.mark.parametrize("args", [["main..feature"], ["main...feature"], ["main.."], ["feature"], []])
def test_from_the_merge_base(forked, args):
    assert span(forked, *args) == (forked.head, forked.tip)


def test_the_base_of_a_branch(forked):
    assert span(forked, "feature", "HEAD~1") == (forked.first, forked.tip)
    assert review(forked, "feature", "--base", "HEAD~1").json["base"] == forked.first
    forked.git("remote", "add", "origin", "../nowhere")
    forked.git("update-ref", "refs/remotes/origin/trunk", forked.base)
    forked.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/trunk")
    assert span(forked, "feature") == (forked.base, forked.tip)


def test_one_commit(forked):
    forked.git("tag", "-am", "v1", "v1", forked.first)
    assert span(forked, "HEAD") == (forked.first, forked.tip)
    assert span(forked, "v1") == (forked.head, forked.first)
    forked.git("merge", "-q", "main", "-m", "Merge")
    assert span(forked, "HEAD")[0] == forked.tip


@pytest.mark.parametrize("target", ["HEAD~2..HEAD", "HEAD^^..HEAD", "HEAD~1", "4b825dc642cb..HEAD"])
def test_a_whole_history_starts_at_the_empty_tree(world, target):
    assert span(world, target)[0] == "4b825dc642cb6eb9a060e54bf8d69288fbee4904"


@pytest.mark.parametrize(
    ("files", "args", "why"),
    [
        ({}, ["HEAD"], "changes no file"),
        ({"a.png": b"\0\1"}, ["HEAD"], "a.png (binary)"),
        ({}, ["HEAD..HEAD~1"], "Did you mean"),
        ({}, [], "adds no commit"),
    ],
)
def test_nothing_to_review(world, files, args, why):
    world.commit(files)
    assert why in subject(world, *args).why_empty


def test_nothing_to_review_exits_0_and_makes_no_folder(world):
    result = world.run("review")
    assert (result.code, result.out.startswith("nothing to review"), "adds no commit" in result.out) == (0, True, True)
    assert not (world.repo / ".debate").exists()
    nothing = review(world).json
    assert (nothing["reason"], nothing.keys()) == ("nothing-to-review", review(world, world.head).json.keys())


def test_uncommitted_work_is_not_passed_unread(world):
    world.write({"new.py": "x = 1\n"})
    before = world.user_state()
    assert [file["path"] for file in review(world).json["files"]] == ["new.py"]
    assert "+x = 1" in world.brief("r1/reviewer")
    assert world.user_state() == before


def test_unrelated_histories(world):
    world.git("switch", "-q", "--orphan", "other")
    world.commit({"x": "x"})
    assert "no merge base" in refusal(world, "main..other")


@pytest.mark.parametrize(
    "layout", ["sha256", "linked", "bare-linked", "partial", "sparse", "shallow", "odd $HOME é:name"]
)
def test_repository_layouts(world, layout):
    place, url = world.root / layout, world.repo.as_uri()
    world.git("config", "uploadpack.allowFilter", "true")
    if layout == "sha256":
        world.git("init", "-q", "--object-format=sha256", place)
        world.repo = place
        world.with_bug()
    elif layout == "linked":
        world.git("worktree", "add", "-q", "--detach", place)
    elif layout == "bare-linked":
        world.git("clone", "-q", "--bare", url, world.root / "bare.git")
        world.git("worktree", "add", "-q", place, "main", cwd=world.root / "bare.git")
    else:
        flags = {"partial": ["--filter=blob:none", "--no-checkout"], "shallow": ["--depth=2"]}.get(layout, [])
        world.git("clone", "-q", *flags, url, place)
        if layout == "sparse":
            world.git("sparse-checkout", "set", "--no-cone", "/stats.py", cwd=place)
    looks = {"say": REVISED["r1/reviewer"], "sh": f"git diff --name-only HEAD~1 > {world.root}/seen"}
    result = world.debate({**REVISED, "r1/reviewer": looks}, cwd=place)
    assert result.states == {"O1": "resolved"}, result.err
    assert "notes.txt" in world.call("r1/reviewer")["files"]
    assert (world.root / "seen").read_text() == "stats.py\n"
    assert os.listdir(place / ".debate")


class TestTheUsualBase:
    """It leaves out other people's work, and none of the branch's own."""

    def remote(self, world, name, commit):
        world.git("remote", "add", name, "../nowhere")
        world.git("update-ref", f"refs/remotes/{name}/main", commit)

    def test_a_local_main_that_is_stale(self, forked):
        self.remote(forked, "origin", forked.first)
        assert paths(subject(forked)) == ["b.txt"]

    def test_a_local_main_with_commits_that_nobody_has_seen(self, forked):
        self.remote(forked, "origin", forked.base)
        assert paths(subject(forked)) == ["a.txt", "b.txt", "stats.py"]

    def test_a_fork_that_lags(self, forked):
        self.remote(forked, "origin", forked.base)
        self.remote(forked, "upstream", forked.first)
        found = subject(forked)
        assert (paths(found), found.change.target) == (["b.txt"], "upstream/main..feature")

    def test_a_merge_of_main(self, forked):
        forked.git("merge", "-q", "--no-commit", "main")
        forked.commit({"main.txt": "resolved otherwise\n"})
        assert paths(subject(forked)) == ["a.txt", "b.txt", "main.txt"]

    @pytest.mark.parametrize("how", [["switch", "-qc", "child"], ["switch", "-qc", "child", "--track", "feature"]])
    @pytest.mark.parametrize("later", [None, ["--allow-empty"], ["--amend"]])
    def test_a_stacked_branch_whatever_becomes_of_its_parent(self, forked, how, later):
        forked.git(*how)
        forked.commit({"child.txt": "c\n"})
        if later:
            forked.git("switch", "-q", "feature")
            forked.git("commit", "-qm", "Later", *later)
        found = subject(forked, "child")
        assert (paths(found), found.change.target) == (["child.txt"], "feature..child")

    def test_a_stacked_branch_that_has_merged_main(self, forked):
        forked.git("switch", "-qc", "child")
        forked.commit({"child.txt": "c\n"})
        forked.git("merge", "-q", "--no-edit", "main")
        assert (paths(subject(forked)), subject(forked).change.commits) == (["child.txt"], 2)

    def test_a_branch_on_a_colleagues(self, forked):
        self.remote(forked, "origin", forked.head)
        forked.git("update-ref", "refs/remotes/origin/theirs", forked.tip)
        forked.git("switch", "-qc", "mine", "--no-track", "origin/theirs")
        forked.git("branch", "-qD", "feature")
        forked.commit({"mine.txt": "m\n"})
        assert paths(subject(forked)) == ["mine.txt"]

    def test_neither_a_backup_nor_a_child_nor_its_own_remote_branch_is_a_parent(self, forked):
        self.remote(forked, "origin", forked.head)
        forked.git("update-ref", "refs/remotes/origin/feature", forked.tip)
        forked.git("branch", "-q", "--set-upstream-to", "origin/feature")
        forked.git("branch", "backup")
        forked.git("switch", "-qc", "child", forked.first)
        forked.git("rebase", "-q", "feature")
        forked.git("switch", "-q", "feature")
        forked.commit({"c.txt": "c\n"})
        assert paths(subject(forked)) == ["a.txt", "b.txt", "c.txt"]
