"""--patch: what is read from a saved patch, and where in the repository it is placed."""

import os
import pty
import time

import pytest

from git_debate.core.errors import UsageError
from git_debate.core.topic import Source
from git_debate.repo.patches import parse
from git_debate.repo.patches.net import net_change
from git_debate.repo.patches.parse import read_patch
from git_debate.repo.patches.text import file_diffs
from tests.support.awkward import git_bytes, history, lines, numstat
from tests.support.saved_patches import READABLE, REFUSED, SPAN, V1, V3, diff, gnu_diff, series, three_commits
from tests.support.subjects import counts, paths, refusal, shown, skips, subject
from tests.support.world import AGREE, World

EDIT = "--- a/{0}\n+++ b/{0}\n@@ -1 +1 @@\n-old\n+new\n"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """Where the patches are made. Its HEAD is put before them."""
    world = three_commits(World(tmp_path_factory.mktemp("source")))
    world.expected, world.tree = numstat(world, *SPAN), world.git("rev-parse", "main^{tree}")
    world.git("worktree", "add", "-q", "--detach", world.root / "before", "main~2")
    return world


def patched(world, data, **options):
    (world.root / "saved.diff").write_bytes(data if isinstance(data, bytes) else data.encode())
    return subject(world, patch=str(world.root / "saved.diff"), **options)


def files_in(data):
    found = file_diffs(net_change(read_patch(data if isinstance(data, bytes) else data.encode()).steps))
    return sorted((file.path, file.old_path, file.added, file.removed) for file, _, _ in found)


@pytest.mark.parametrize("name", READABLE)
def test_however_it_was_saved_it_is_the_same_change(source, name):
    data = READABLE[name](source)
    assert files_in(data) == source.expected
    change = patched(source, data, cwd=source.root / "before").change
    assert (change.source, change.tree) == (Source.PATCH, source.tree)


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_names_the_cause(source, name):
    make, words = REFUSED[name]
    with pytest.raises(UsageError, match=words):
        read_patch(make(source))


def test_a_series_gives_its_title_and_goal(source):
    found = patched(source, series(source))
    assert (found.title, found.goal, found.change.commits) == (
        "Second and 1 more commit",
        "Second\n\n- a bullet\n-- dashes\n\nThird",
        2,
    )
    assert patched(source, READABLE["log"](source)).goal == found.goal
    covered = series(source, "--cover-letter").replace(b"*** SUBJECT HERE ***", b"=?UTF-8?q?Spell=20caf=C3=A9?=")
    assert patched(source, covered).title == "Spell café"
    assert "quotes a diff" in patched(source, READABLE["diff-in-message"](source)).notices[-1]


def test_a_patch_from_stdin_is_debated_and_nothing_of_the_users_moves(world):
    before = world.user_state()
    (world.root / "in").write_bytes(git_bytes(world, "diff", "HEAD", "HEAD~1"))
    with (world.root / "in").open() as stdin:
        result = world.run(
            "review", "--patch", "-", "--json", "--quick", *world.seats({"reviewer": AGREE}), stdin=stdin
        )
    assert (result.code, result.json["base"]) == (0, world.head)
    assert "+    if not xs:" in world.brief("r1/reviewer")
    assert world.user_state() == before


def test_stdin_on_a_terminal_does_not_wait(world):
    ours, theirs = pty.openpty()
    try:
        assert world.run("review", "--patch", "-", stdin=theirs).refused("nothing is piped")
    finally:
        os.close(ours), os.close(theirs)


def test_input_that_is_empty_missing_or_too_large(world):
    for nothing in (b"", b"\n \n", b"\xff\xfe"):
        assert patched(world, nothing).why_empty == "the patch is empty."
    assert "No such file" in refusal(world, patch="absent.diff")
    assert "is a folder" in refusal(world, patch=".")
    assert "exclude each other" in refusal(world, patch="-", base="main")
    assert "limit of 100 MB" in refusal(world, patch="/dev/zero")
    with pytest.raises(UsageError, match="limit of 2,000,000 lines"):
        read_patch(b"+\n" * (parse.MAX_LINES + 1))


@pytest.fixture
def before(empty):
    """Another repository with the same files, and none of the later versions."""
    empty.commit(V1)
    return empty


def test_on_head_the_base_is_head(source, before):
    found = patched(before, diff(source))
    assert (found.change.base, found.change.branch, found.notices) == (before.git("rev-parse", "HEAD"), None, ())
    assert patched(before, READABLE["svn"](source)).change.head == found.change.head


@pytest.mark.parametrize("holder", ["HEAD", "work tree"])
def test_a_patch_that_is_applied_already(source, empty, holder):
    empty.commit({"other": "o\n"})
    (empty.commit if holder == "HEAD" else empty.write)(V3)
    found = patched(empty, READABLE["svn"](source))
    assert (found.change.source, counts(found), holder in found.notices[0]) == (Source.PATCH, source.expected, True)


def test_an_insertion_that_head_holds_is_not_made_twice(empty):
    empty.commit({"a": "one\ntwo\n"})
    empty.commit({"a": "one\nnew\ntwo\n"})
    change = patched(empty, git_bytes(empty, "diff", "-U0", "HEAD~1")).change
    assert change.tree == empty.git("rev-parse", "HEAD^{tree}")


def test_a_deletion_of_what_was_never_here_is_not_held(world):
    found = patched(world, "--- a/gone\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n")
    assert (found.change.source, found.change.files[0].status, paths(found)) == (Source.TEXT, "D", ["gone"])


def test_a_patch_from_an_older_version(source, before):
    old = before.git("rev-parse", "HEAD")
    before.commit(dict.fromkeys(V1, "rewritten\n") | {"later.py": "l\n"})
    by_blobs = patched(before, diff(source))
    assert (by_blobs.change.source, counts(by_blobs)) == (Source.PATCH, source.expected)
    assert "versions of its files" in by_blobs.notices[0]
    by_commit = patched(before, series(source) + f"\nbase-commit: {old}\n".encode())
    assert (by_commit.change.base, by_commit.change.tree) == (old, source.tree)


def test_a_patch_made_in_a_subfolder_or_above_the_top(source, before):
    relative = patched(before, diff(source, "--relative=src"), cwd=before.repo / "src")
    assert (relative.change.source, paths(relative)) == (Source.PATCH, ["src/app.py"])
    assert patched(before, gnu_diff(source, "-ru", "one/proj", "two/proj")).change.tree == source.tree


def test_the_users_apply_settings_do_not_alter_it(before):
    before.git("config", "apply.whitespace", "fix")
    found = patched(before, "--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+spaces  \n")
    assert shown(before, found.change)["new"].endswith("+spaces  \n")


@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
def test_a_patch_to_a_crlf_file_that_lost_its_crs(empty, ending):
    empty.commit({"dos.txt": b"old\r\n"})
    change = patched(empty, EDIT.format("dos.txt").encode().replace(b"\n", ending)).change
    assert git_bytes(empty, "show", f"{change.head}:dos.txt") == b"new\r\n"


def test_lost_lines_at_the_end_must_have_been_blank(source, before):
    cut = diff(source).partition(b" util line 8")[0]
    with pytest.raises(UsageError, match="truncated"):
        patched(before, cut)
    assert "truncated" in patched(World(before.root / "stranger"), cut).notices[1]


def test_a_cut_between_two_hunks_shows_in_the_ids(source, before):
    whole = diff(source, "-U1")
    found = patched(before, whole[: whole.rindex(b"@@ -", 0, whole.index(b"a/z.py"))])
    assert found.notices == (
        "src/app.py does not come out as the patch's index line says: the patch was edited, or truncated.",
    )


def test_a_patch_that_does_not_apply_is_text(source, world):
    found = patched(world, series(source))
    change = found.change
    assert (change.source, change.base, change.head) == (Source.TEXT, world.head, world.head)
    assert (sorted(counts(found)), "as text" in found.notices[0]) == (source.expected, True)
    assert "".join(shown(world, change).values()).encode() == git_bytes(world, "cat-file", "blob", change.patch)
    assert shown(world, change)["src/app.py"] in diff(source).decode()


def test_text_is_debated_without_any_commit(empty):
    (empty.root / "x.diff").write_text(EDIT.format("x.py"))
    result = empty.run(
        "review", "--patch", empty.root / "x.diff", "--json", "--quick", *empty.seats({"reviewer": AGREE})
    )
    assert (result.code, result.json["files"][0]["reviewed"]) == (0, True)
    assert "-old\n+new\n" in empty.brief("r1/reviewer")


def test_text_is_filtered_and_skipped_like_commits(world):
    world.configure('ignore = ["vendor/"]')
    patch = "".join(map(EDIT.format, ["src/a.py", "src/yarn.lock", "vendor/v.py", "b.py", ".debate/x"]))
    found = patched(world, patch, paths=("src", "vendor/*.py"))
    assert skips(found) == {"src/a.py": None, "src/yarn.lock": "generated", "vendor/v.py": "ignored"}
    assert ["@@" in text for text in shown(world, found.change).values()] == [True, False, False]
    assert ("leave 1 changed file" in found.notices[1], ".debate/" in found.notices[2]) == (True, True)
    assert "matches nothing" in refusal(world, patch=str(world.root / "saved.diff"), paths=("scr",))


def test_text_cannot_hide_behind_rules_that_it_alters(world):
    world.commit({".debate.toml": 'ignore = ["a.py"]\n', ".gitattributes": "b.py linguist-generated\n"})
    patch = "".join(map(EDIT.format, ["a.py", "b.py", ".debate.toml", ".gitattributes"]))
    assert set(skips(patched(world, patch)).values()) == {None}


@pytest.mark.parametrize("name", ["notes.txt", "new.py"])
def test_text_that_a_patch_calls_binary_is_refused(world, name):
    patch = f"diff --git a/{name} b/{name}\nindex 1234567..89abcde 100644\nBinary files a/{name} and b/{name} differ\n"
    with pytest.raises(UsageError, match="--text"):
        patched(world, patch)


@pytest.mark.parametrize(
    "names",
    [
        "--- a/../up\n+++ b/../up",
        "--- /etc/passwd\n+++ /etc/passwd",
        "--- /dev/null\n+++ b/.git/hooks/x",
        "--- /dev/null\n+++ /tmp/x",
        '--- "a/\\056./up"\n+++ "b/\\056./up"',
        "diff --git a/x b/y\nrename from ../x\nrename to y\n--- a/x\n+++ b/y",
    ],
)
def test_paths_that_leave_the_repository(names):
    with pytest.raises(UsageError, match="outside the repository"):
        read_patch(f"{names}\n@@ -0,0 +1 @@\n+x\n".encode())


def test_how_other_tools_add_and_delete_files():
    patch = read_patch(
        b"--- old/made\t1970-01-01 00:00:00.000000000 +0000\n+++ new/made\t2024-01-01\n@@ -0,0 +1 @@\n+x\n"
        b"--- c/gone\t(revision 3)\n+++ c/gone\t(nonexistent)\n@@ -1 +0,0 @@\n-x\n"
        b"--- /dev/null\n+++ new/hg\n@@ -0,0 +1 @@\n+x\n"
        b"Index: svn.png\n=====\nCannot display: file marked as a binary type.\n"
        b"Only in new: forgotten.py\nBinary files old/a and b.png and new/a and b.png differ\n"
    )
    assert [(section.old, section.new) for section in patch.sections] == [
        (None, "made"),
        ("c/gone", None),
        (None, "hg"),
        ("svn.png", "svn.png"),
        ("a and b.png", "a and b.png"),
    ]
    assert "forgotten.py" in patch.notices[0]


def test_the_net_change_of_a_series_that_renames_and_reverts(empty):
    text = lines("text")
    history(
        empty,
        "main",
        ("0", {"a": text, "same": b"s\n"}),
        ("1", {"b": text + b"x\n", "same": b"t\n", "brief": b"1\n"}),
        ("2", {"c": text + b"y\n", "same": b"s\n"}),
    )
    assert files_in(series(empty)) == numstat(empty, *SPAN) == [("c", "a", 1, 0)]
    assert counts(patched(empty, series(empty))) == [("c", "a", 1, 0)]


@pytest.mark.parametrize(
    "mail",
    [b"Subject: " + b"Re: [PATCH " * 20_000, b"Subject: x\n\n---\n" + b" a | 1\n 1 file changed\n" * 20_000 + b"x"],
    ids=["subject", "diffstat"],
)
def test_a_strange_mail_is_refused_quickly(mail):
    began = time.process_time()
    with pytest.raises(UsageError, match="no diff"):
        read_patch(mail)
    assert time.process_time() - began < 5


def test_diffs_that_do_not_follow_on_are_all_kept():
    assert files_in(EDIT.format("x") * 2) == [("x", None, 2, 2)]
