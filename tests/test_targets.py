"""Ranges, branches and commits: which change is debated, and that it is read as git reads it."""

import os

import pytest

from tests.support.world import AGREE, REVISED


def review(world, *args, **options):
    return world.run("review", *args, "--json", "--quick", *world.seats({"reviewer": AGREE}), **options)


def span(world, *args, **options):
    result = review(world, *args, **options)
    assert (result.code, result.json["reason"]) == (0, "agreed"), result.err
    return result.json["base"], result.json["head"]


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
    assert span(forked, "feature", "--base", "HEAD~1") == (forked.first, forked.tip)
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
    result = world.run("review", *args)
    assert (result.code, result.out.startswith("nothing to review"), why in result.out) == (0, True, True)
    assert not (world.repo / ".debate").exists()
    nothing = review(world, *args).json
    assert (nothing["reason"], nothing.keys()) == ("nothing-to-review", review(world, world.head).json.keys())


def test_uncommitted_work_is_not_passed_unread(world):
    world.write({"new.py": "x = 1\n"})
    before = world.user_state()
    assert [file["path"] for file in review(world).json["files"]] == ["new.py"]
    assert "+x = 1" in world.brief("r1/reviewer")
    assert world.user_state() == before


def test_a_shallow_clone_is_not_mistaken_for_a_short_history(world):
    world.git("clone", "-q", "--depth=1", world.repo.as_uri(), clone := world.root / "shallow")
    for target in ("HEAD", "HEAD~1..HEAD", "HEAD~3..HEAD"):
        assert review(world, target, cwd=clone).refused("shallow", "git fetch")


def test_unrelated_histories(world):
    world.git("switch", "-q", "--orphan", "other")
    world.commit({"x": "x"})
    assert review(world, "main..other").refused("no merge base")


def lines(tag):
    return "".join(f"{tag} line {number}\n" for number in range(12)).encode()


NAMES = [
    "my docs/read me.txt", "trailing ", 'say "hi".txt', "back\\slash", "tab\there", "new\nline", "café/日本語.py",
    "caf\udce9.txt", "plan b/notes.txt", "-n.txt", "app/[id]/page.tsx", ":colon",
]  # fmt: skip


def test_awkward_changes_under_hostile_settings_match_gits_own_count(empty):
    world = empty
    old = {name: lines(ascii(name)) for name in NAMES} | {
        "old.py": lines("moved"),
        "gone": lines("gone"),
        "type": b"t\n",
    }
    contents = {
        "crlf": b"a\r\nb\r\n", "cr": b"10%\r20%\n", "ff": "x\x0cy\u2028z\n".encode(), "latin1": b"caf\xe9\n",
        "noeol": b"a",
        "patch": b"diff --git a/y b/y\n--- a/y\n+++ b/y\n@@ -1 +1 @@\n-a\n+c\n", "late-nul": b"x\n" * 5000 + b"\0\0\n",
        "empty": b"", "hidden.nodiff": b"HIDDEN\nSOURCE", "utf16": "SIXTEEN\n".encode("utf-16"), "image": b"\0\1",
    }  # fmt: skip
    world.commit(old)
    world.write({"type": None})
    (world.repo / "type").symlink_to("old.py")
    new = {name: old[name].replace(b"line 5", b"five") for name in NAMES}
    world.commit(new | contents | {"old.py": None, "b b/new.py": lines("moved") + b"more\n", "gone": None})
    fields, expected = iter(world.git("diff", "--numstat", "-z", "-M", "HEAD~1").split("\0")[:-1]), []
    for field in fields:
        added, removed, path = field.split("\t", 2)
        old_path, path = (None, path) if path else (next(fields), next(fields))
        expected.append((path, old_path, *(None if n == "-" else int(n) for n in (added, removed))))

    world.write({".gitattributes": "*.nodiff -diff\n*.py diff=demo\n"})
    settings = "diff.noprefix=true color.ui=always diff.external=false diff.demo.textconv=false diff.relative=true"
    for (
        setting
    ) in f"{settings} diff.context=0 diff.renames=false core.bigFileThreshold=10 diff.demo.binary=true".split():
        world.git("config", *setting.split("="))
    result = review(
        world, "HEAD", cwd=world.repo / "my docs", env={"GIT_DIFF_OPTS": "-u0", "GIT_LITERAL_PATHSPECS": "1"}
    )

    files = result.json["files"]
    assert [(file["path"], file["old_path"], file["added"], file["removed"]) for file in files] == expected
    assert [(file["path"], file["skipped"]) for file in files if not file["reviewed"]] == [("image", "binary")]
    for text in ("+HIDDEN\n+SOURCE", "+SIXTEEN", "+caf\\xe9", " moved line 9\n"):
        assert text in world.brief("r1/reviewer")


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
