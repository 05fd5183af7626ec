"""The index and the work tree as targets."""

import shutil

import pytest

from git_debate.core.topic import Source
from tests.support.subjects import counts, paths, refusal, shown, subject
from tests.support.world import FIXED


@pytest.fixture
def dirty(world):
    world.write({"staged.py": "a\n", ".gitignore": "*.log\n.debate/\n"})
    world.git("add", "-A")
    world.write({"staged.py": "a\nb\n", "notes.txt": None, "new/é.py": "n\n", "x.log": "l\n", "later.py": "l\n"})
    world.git("add", "-N", "later.py")
    return world


def test_staged_is_the_index_alone(dirty):
    found = subject(dirty, staged=True)
    assert counts(found) == [(".gitignore", None, 2, 0), ("staged.py", None, 1, 0)]
    assert (found.change.source, found.change.branch, found.change.base) == (Source.STAGED, "main", dirty.head)


@pytest.mark.parametrize("flags", [{"worktree": True}, {}])
def test_the_work_tree_includes_untracked_files(dirty, flags):
    found = subject(dirty, cwd=dirty.repo / "new", **flags)
    assert paths(found) == [".gitignore", "later.py", "new/é.py", "notes.txt", "staged.py"]
    assert (found.change.source, found.change.branch, found.change.commits) == (Source.WORKTREE, "main", 0)
    assert dirty.git("rev-parse", f"{found.change.head}^") == found.change.base == dirty.head


def test_the_debate_folder_is_never_taken_in(world):
    world.write({".debate/old/topic.md": "t\n"})
    assert "adds no commit" in subject(world).why_empty
    world.write({"a.py": "a\n"})
    head = subject(world, worktree=True).change.head
    assert world.git("ls-tree", "--name-only", head).split() == ["a.py", "notes.txt", "stats.py"]


@pytest.mark.parametrize(
    "command",
    ["status", "update-index --index-version 4", "update-index --split-index", "update-index --untracked-cache"],
)
def test_nothing_of_the_users_is_touched_and_no_hook_runs(dirty, command):
    dirty.git("config", "core.splitIndex", str("split" in command))
    dirty.git(*command.split())
    dirty.program("hook", f"touch {dirty.root}/ran")
    for hook in ("post-index-change", "pre-commit", "post-commit", "reference-transaction"):
        shutil.copy(dirty.bin / "hook", dirty.repo / ".git/hooks" / hook)
    dirty.git("config", "commit.gpgSign", "true")
    before = dirty.user_state(), sorted((dirty.repo / ".git").iterdir())
    assert (len(paths(subject(dirty, staged=True))), len(paths(subject(dirty, worktree=True)))) == (2, 5)
    assert (dirty.user_state(), sorted((dirty.repo / ".git").iterdir())) == before
    assert not (dirty.root / "ran").exists()


def test_equal_work_has_an_equal_id(dirty):
    first = subject(dirty, worktree=True).change.head
    dirty.git("add", "-A")
    other = {"GIT_AUTHOR_NAME": "Other", "GIT_COMMITTER_DATE": "2030-01-01T00:00:00Z", "TZ": "Asia/Tokyo"}
    assert subject(dirty, worktree=True, env=other).change.head == first


def test_before_the_first_commit(empty):
    assert "no commits yet" in refusal(empty)
    assert "nothing is staged" in subject(empty, staged=True).why_empty
    empty.write({"a.py": "a\n"})
    assert "--worktree" in subject(empty, staged=True).why_empty
    found = subject(empty)
    assert (paths(found), found.change.branch, found.notices) == (["a.py"], "main", ())
    assert not (empty.repo / ".git/index").exists()


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_files_outside_a_sparse_checkout_are_not_deleted(world, index):
    world.commit({"in/a.py": "a\n", "out/b.py": "b\n", "out/c.py": "c\n", "far/d.py": "d\n"})
    world.git("sparse-checkout", "set", "--cone", index, "in")
    world.write({"in/a.py": "A\n", "out/new.py": "n\n"})
    before = world.user_state()
    assert paths(subject(world, worktree=True)) == ["in/a.py", "out/new.py"]
    assert world.user_state() == before


def test_files_and_folders_that_trade_places(world):
    world.commit({"folder/a": "a\n", "file": "f\n"})
    shutil.rmtree(world.repo / "folder")
    world.write({"file": None, "file/a": "inner\n"})
    (world.repo / "folder").symlink_to("file")
    found = subject(world, worktree=True)
    world.git("add", "-A")
    assert found.change.tree == world.git("write-tree")


def test_work_in_nested_repositories_is_named_and_left_out(world):
    world.git("clone", "-q", ".", "module")
    world.commit({})
    world.git("init", "-q", "fresh")
    world.write({"fresh/a.py": "a\n", "module/stats.py": FIXED})
    assert "fresh/" in "".join(subject(world).notices)
    world.write({"own.py": "o\n"})
    found = subject(world, worktree=True)
    assert (paths(found), "module/, fresh/" in found.notices[0]) == (["own.py"], True)
    world.git("commit", "-qam", "Fix", cwd=world.repo / "module")
    assert "+Subproject commit" in shown(world, subject(world, worktree=True).change)["module"]


@pytest.mark.parametrize("flags", [{"staged": True}, {"worktree": True}, {}])
def test_unmerged_paths_are_refused(world, flags):
    world.git("read-tree", "-m", "4b825dc642cb6eb9a060e54bf8d69288fbee4904", "HEAD", "HEAD~1")
    assert "unmerged paths: stats.py" in refusal(world, **flags)


def test_a_hook_reviews_the_index_that_is_being_committed(world):
    shutil.copy(world.repo / ".git/index", world.repo / ".git/next-index")
    world.write({"stats.py": FIXED})
    world.env["GIT_INDEX_FILE"] = ".git/next-index"
    world.git("add", "stats.py")
    assert paths(subject(world, staged=True)) == ["stats.py"]


def test_the_users_line_ending_rules_apply(world):
    (world.home / "attributes").write_text("* text=auto\n")
    world.git("config", "core.attributesFile", world.home / "attributes")
    world.git("config", "core.safecrlf", "true")
    world.write({"notes.txt": "one\r\ntwo\r\nfour\r\n"})
    assert counts(subject(world, worktree=True)) == [("notes.txt", None, 1, 1)]


def test_a_branch_with_commits_says_that_the_rest_is_not_reviewed(world):
    world.git("switch", "-qc", "feature")
    world.commit({"a.py": "a\n"}, "Add a")
    assert subject(world).notices == ()
    world.write({"b.py": "b\n"})
    found = subject(world)
    assert (paths(found), found.change.source) == (["a.py"], Source.COMMITS)
    assert "--worktree --base main" in found.notices[0]
    both = subject(world, worktree=True, base="main")
    assert (paths(both), both.change.base, both.goal) == (["a.py", "b.py"], world.head, "Add a")


def test_with_no_base_to_compare_with(world):
    world.git("branch", "-m", "trunk")
    assert "--base" in refusal(world)
    world.write({"b.py": "b\n"})
    found = subject(world)
    assert (paths(found), found.change.branch, "--base" in found.notices[0]) == (["b.py"], "trunk", True)


@pytest.mark.parametrize(
    "flags",
    [{"staged": True, "worktree": True}, {"name": "HEAD", "staged": True}, {"patch": "-", "worktree": True}],
)
def test_flags_that_exclude_each_other(world, flags):
    assert "exclude each other" in refusal(world, **flags)


def test_the_branch_whose_tip_is_the_head(world):
    def branch(name, **options):
        return subject(world, name, **options).change.branch

    world.git("branch", "twin")
    world.git("branch", "old", "HEAD~1")
    assert [branch("HEAD"), branch("old..twin"), branch("twin", base="old"), branch("HEAD~1")] == [
        "main",
        "twin",
        "twin",
        "old",
    ]
    world.git("switch", "-q", "--detach")
    assert (branch("HEAD"), branch(None, worktree=True)) == (None, None)
