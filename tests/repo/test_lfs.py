"""A file in Git LFS is reviewed as its content where that is at hand, and is named as unread where it is not."""

import hashlib

import pytest

from tests.support.gate import CONCEDED, TOKEN, gated, push
from tests.support.gate import shown as changed_lines
from tests.support.notebooks import cell, image, notebook
from tests.support.subjects import shown, skips, subject
from tests.support.world import AGREE, BUGGY, GUARDED

PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256))


def pointer(world, content, stored=True, storage="lfs"):
    """It is stored as `git lfs clean` stores it."""
    content = content if isinstance(content, bytes) else content.encode()
    oid = hashlib.sha256(content).hexdigest()
    if stored:
        world.write({f".git/{storage}/objects/{oid[:2]}/{oid[2:4]}/{oid}": content})
    return f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {len(content)}\n"


def files(result):
    return {file["path"]: (file["reviewed"], file["skipped"]) for file in result.json["files"]}


def test_each_file_is_called_what_was_shown_of_it(empty):
    def missing(content):
        return pointer(empty, content, stored=False)

    empty.commit({"a.sql": pointer(empty, "keep;\nold;\n"), "half.sql": missing("1"), "gone.sql": missing("2")})
    empty.commit(
        {
            "a.sql": pointer(empty, f"keep;\nnew '{TOKEN}';\n"),
            "half.sql": pointer(empty, "whole;\n"),
            "gone.sql": None,
            "absent.sql": missing("drop table users;\n" * 9).replace("\n", "\r\n"),
            "logo.png": pointer(empty, PNG),
            "dump.sql": pointer(empty, "insert;\n" * 200_000),
            "n.ipynb": pointer(empty, notebook(cell("plot()", image(1)))),
            "sly.sh": missing("3") + "rm -rf ~\n",
        }
    )
    found = subject(empty, "HEAD")
    unread = {file.path: file.unread for file in found.change.files if file.path != "sly.sh"}
    lacking = dict.fromkeys(["half.sql", "gone.sql", "absent.sql", "dump.sql"], "lfs")
    assert unread == {"a.sql": None, "n.ipynb": None, "logo.png": "binary"} | lacking
    empty.debate({"reviewer": AGREE}, "--quick")
    brief = empty.brief("r1/reviewer")
    for text in (" keep;\n-old;\n+new '[REDACTED", "+whole;", "+plot()", "+rm -rf ~", "half.sql (lfs, shown in part)"):
        assert text in brief
    assert TOKEN not in brief
    assert len(brief) < 15_000


def test_every_report_names_an_unread_pointer(world):
    world.commit({"seed.sql": pointer(world, "drop;\n", stored=False), "a.py": "a = 1\n"})
    result = world.debate({"reviewer": AGREE}, "--quick")
    assert (result.code, files(result)) == (0, {"a.py": (True, None), "seed.sql": (False, "lfs")})
    assert "seed.sql (lfs)" in result.err
    assert "`seed.sql`: lfs" in world.read("verdict.md")
    assert "Not read  lfs: seed.sql" in world.run("show").out
    assert "`seed.sql` (lfs)" in world.run("comment", "--dry-run").out


def test_a_damaged_object_is_not_at_hand_and_other_storage_is_found(empty):
    empty.git("config", "lfs.storage", "elsewhere")
    empty.commit({name: pointer(empty, f"{name};\n", storage="elsewhere") for name in ("a.sql", "b.sql")})
    (damaged,) = (path for path in empty.repo.glob(".git/elsewhere/*/*/*/*") if path.read_text() == "b.sql;\n")
    damaged.write_text("c.sql;\n")
    found = subject(empty, "HEAD")
    assert skips(found) == {"a.sql": None, "b.sql": "lfs"}
    assert "+a.sql;" in shown(empty, found.change)["a.sql"]


def test_a_pointer_in_a_patch_that_does_not_apply(world):
    old, new = (pointer(world, text, stored=False).splitlines() for text in ("a", "bb"))
    hunk = f"@@ -1,3 +1,3 @@\n {old[0]}\n-{old[1]}\n-{old[2]}\n+{new[1]}\n+{new[2]}\n"
    (world.root / "p.diff").write_text(f"--- a/x.sql\n+++ b/x.sql\n{hunk}")
    assert skips(subject(world, patch=str(world.root / "p.diff"))) == {"x.sql": "lfs"}


def test_an_image_is_pushed_without_a_call_and_is_named(world):
    gated(world, "HEAD")
    world.commit({"film.mp4": pointer(world, PNG, stored=False)})
    assert "film.mp4 (lfs)" in world.run("status").out
    assert [file["skipped"] for file in world.run("status", "--json").json["skipped"]] == ["lfs"]
    result = push(world)
    assert (result.code, world.calls, "film.mp4 (lfs)" in result.err) == (0, [], True)


def test_a_pass_that_saw_no_content_does_not_stand_once_it_is_at_hand(world):
    world.commit({"seed.sql": pointer(world, "drop;\n", stored=False), "a.py": "a = 1\n"})
    assert world.debate({"reviewer": AGREE}, "--quick").code == 0
    pointer(world, "drop;\n")
    result = world.debate({"reviewer": AGREE}, "--quick", cache=True)
    assert (result.json["cached"], "+drop;" in changed_lines(world)) == (False, True)


def test_a_debate_does_not_go_on_without_content_that_it_was_to_read(world):
    world.commit({"seed.sql": pointer(world, "drop;\n")})
    assert world.debate({"reviewer": AGREE}, "--thorough", "--max-calls", "1").code == 4
    next(world.repo.glob(".git/lfs/objects/*/*/*")).unlink()
    result = world.run("resume", "--max-calls", "9")
    assert (result.code in (2, 4), "seed.sql" in result.err + result.out) == (True, True)
    assert world.run("show", "--format", "html").code == 0


@pytest.mark.parametrize(("later", "code"), [(BUGGY + "\n\ndef other():\n    return 1\n", 1), (GUARDED + "x = 1\n", 0)])
def test_a_blocker_is_known_by_its_lines_and_not_by_the_pointer(empty, later, code):
    empty.commit({"stats.py": pointer(empty, GUARDED)})
    gated(empty, "HEAD")
    empty.commit({"stats.py": pointer(empty, BUGGY)})
    empty.seats(CONCEDED)
    assert push(empty).code == 1
    empty.commit({"stats.py": pointer(empty, later)})
    empty.seats({"reviewer": AGREE})
    assert push(empty).code == code


def test_analysers_do_not_vouch_for_content_that_the_checkout_lacks(world):
    world.commit({"big.py": pointer(world, "x = undefined\n"), "a.py": "a = 1\n"})
    result = world.run("review", "HEAD", "--json", "--author", "checks", "--reviewer", "checks")
    assert (result.code, files(result)["big.py"]) == (0, (False, "no-analyser"))
