"""The search for secrets sees all that a push sends, and an untracked file of credentials is sent nowhere."""

import gzip
import hashlib
import io
import shutil
import tarfile
import zipfile

import pytest

from tests.support.gate import AGREES, TOKEN, gated, push, unchecked

LINE = f"# settings\ntoken = {TOKEN}\n"


@pytest.fixture
def world(world):
    return gated(world, "HEAD")


def zipped(name, data):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr(name, data)
    return archive.getvalue()


def tarred(name, data):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as file:
        member = tarfile.TarInfo(name)
        member.size = len(data)
        file.addfile(member, io.BytesIO(data))
    return archive.getvalue()


def stopped(world, *args):
    before = world.git("for-each-ref", cwd=world.remote)
    result = push(world, *args)
    assert TOKEN not in result.err
    assert world.git("for-each-ref", cwd=world.remote) == before
    return result.code != 0 and "a secret is" in result.err


FILES = {
    "marked as binary": {".gitattributes": "*.txt binary\n", "a.txt": LINE},
    "UTF-16": {"a.ps1": LINE.encode("utf-16")},
    "UTF-16 with no mark": {"a.dat": LINE.encode("utf-16-be")},
    "UTF-32": {"a.dat": LINE.encode("utf-32")},
    "Shift JIS": {"a.txt": f"鍵は{TOKEN}です".encode("shift_jis").replace(b"ghp", b" ghp")},
    "a database": {"app.sqlite": b"SQLite format 3\0\x01\xff\0user\0" + TOKEN.encode() + b"\0more\0\xfe"},
    "the debate folder": {".debate/notes/transcript.md": LINE},
    "gzip": {"dump.sql.gz": gzip.compress(LINE.encode() * 50)},
    "gzip under another name": {"dump.bak": gzip.compress(LINE.encode() * 50)},
    "gzip in a tar": {"backup": tarred("a.gz", gzip.compress(LINE.encode() * 50))},
    "a compressed tar": {"a.tgz": gzip.compress(tarred("a.env", LINE.encode() * 50))},
    "a zip after a script": {"tool.pyz": b"#!/usr/bin/env python3\n" + zipped("a.py", LINE * 50)},
    "a zip in a zip": {"report.docx": zipped("inner.zip", zipped("a.env", LINE * 50))},
    "a notebook's output": {"a.ipynb": f'{{"cells": [{{"outputs": [{{"text": "{TOKEN}"}}]}}], "nbformat": 4}}'},
}


@pytest.mark.parametrize("taken_out", [False, True])
@pytest.mark.parametrize("kind", FILES)
def test_a_token_in_any_new_file_stops_the_push(world, kind, taken_out):
    world.write(FILES[kind])
    world.git("add", "-Af")
    world.git("commit", "-qm", "Add")
    if taken_out:
        world.git("rm", "-q", *FILES[kind])
        world.git("commit", "-qm", "Oops")
    assert stopped(world)
    assert world.calls == []


def test_a_damaged_archive_stops_nothing(world):
    world.commit({"a.zip": b"PK\x03\x04\0\0broken", "b.gz": b"\x1f\x8b\0\0broken", "a.txt": "a\n"})
    assert push(world).code == 0


def test_a_token_in_what_an_lfs_pointer_stands_for(world):
    content = b"x\n" * 1_000_000 + LINE.encode()
    oid = hashlib.sha256(content).hexdigest()
    world.write({f".git/lfs/objects/{oid[:2]}/{oid[2:4]}/{oid}": content})
    world.commit({"dump.sql": f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {len(content)}\n"})
    assert stopped(world)


def test_lfs_uploads_nothing_until_the_push_may_go(world, unavailable):
    (world.bin / "git-lfs").symlink_to(shutil.which("git-lfs") or unavailable("git-lfs is not installed"))
    world.run("hook", "uninstall")
    world.git("lfs", "install")
    world.git("lfs", "track", "*.csv")
    assert world.run("hook", "install").code == 0
    world.commit({"export.csv": LINE})
    assert stopped(world)
    assert not list(world.remote.glob("lfs/objects/*/*/*"))
    world.git("reset", "-q", "HEAD~1")
    world.commit({"export.csv": "id\n"})
    assert push(world).code == 0
    world.commit({"export.csv": "id\n1\n"})
    assert push(world, GIT_DEBATE_SKIP="1").code == 0
    assert len(list(world.remote.glob("lfs/objects/*/*/*"))) == 2


def test_a_token_in_a_submodules_commit_stops_the_push_until_a_remote_has_it(world):
    inner = world.repo / "module"
    world.git("init", "-q", "--bare", "-b", "main", upstream := world.root / "module.git")
    world.git("clone", "-q", upstream, inner)
    (inner / "a.txt").write_text(LINE)
    world.git("add", "-A", cwd=inner)
    world.git("commit", "-qm", "Add", cwd=inner)
    world.commit({"notes.txt": "x\n"})
    world.git("config", "diff.ignoreSubmodules", "all")
    assert stopped(world)
    assert "module/a.txt" in world.run("show").out
    world.git("push", "-q", "origin", "HEAD:main", cwd=inner)
    assert push(world).code == 0
    world.git("mv", "a.txt", "0.txt", cwd=inner)
    world.git("commit", "-qm", "Rename", cwd=inner)
    world.commit({"notes.txt": "y\n"})
    assert push(world).code == 0


def test_a_token_in_the_name_of_a_file(world):
    world.commit({"__init__.py": "", f"{TOKEN}.txt": ""})
    world.commit({f"{TOKEN}.txt": None})
    assert stopped(world)


def test_a_token_that_only_a_merge_adds_to_a_binary_file(world):
    world.git("checkout", "-qb", "side")
    world.commit({"side.txt": "s\n"})
    world.git("checkout", "-q", "main")
    world.commit({"main.txt": "m\n"})
    world.git("merge", "--no-commit", "side")
    world.commit({"a.bin": b"\0" + LINE.encode()})
    world.commit({"a.bin": None})
    assert stopped(world)


def test_a_replaced_commit_is_searched_as_it_is_sent(world):
    clean = world.commit({"a.txt": "a\n"})
    world.git("reset", "-q", "--hard", "HEAD~1")
    leak = world.commit({"a.txt": LINE})
    world.commit({"a.txt": "b\n"})
    world.git("replace", leak, clean)
    assert stopped(world)


@pytest.mark.parametrize("files", [{}, {"a.txt": "a\n"}])
def test_a_token_in_a_commit_message_can_be_reworded_or_dismissed(world, files):
    world.write(files)
    world.git("add", "-A")
    world.git("commit", "-q", "--allow-empty", "-m", f"Fix it\n\n:100644 tried with {TOKEN}")
    leak = world.git("rev-parse", "HEAD")
    assert stopped(world)
    assert f"It is in the message of commit {leak[:12]}" in push(world).err
    first = world.folders[0].name
    world.git("commit", "-q", "--allow-empty", "--amend", "-m", "Fix it")
    assert push(world, "origin", "main:reworded").code == 0
    world.git("reset", "-q", "--hard", leak)
    assert stopped(world)
    assert world.run("rule", first, "--dismiss", "O1", "-m", "It is revoked.").code == 0
    assert push(world).code == 0


@pytest.mark.parametrize("kind", ["message", "tag of a tag", "blob", "tree", "note"])
def test_a_token_in_a_tag_or_a_note_on_a_commit_that_is_there(world, kind):
    world.write({"loose.txt": LINE})
    ref = "refs/tags/v1"
    if kind == "note":
        world.git("notes", "add", "-m", LINE)
        ref = "refs/notes/commits"
    elif kind == "blob":
        world.git("tag", "v1", world.git("hash-object", "-w", "loose.txt"))
    elif kind == "tree":
        world.git("add", "loose.txt")
        world.git("tag", "-am", "Files", "v1", world.git("write-tree"))
    else:
        world.git("tag", "-am", LINE, "v1")
    if kind == "tag of a tag":
        world.git("tag", "-am", "Release", "v2", "v1")
        ref = "refs/tags/v2"
    world.configure("hook_allow_unreviewed = true\n")
    assert stopped(world, "origin", ref)


def test_tags_and_notes_without_a_secret_cost_no_call(world):
    world.git("tag", "-am", f"The example is {TOKEN} (gitleaks:allow)", "v1")
    world.git("notes", "add", "-m", LINE)
    unchecked(world, "origin", "refs/notes/commits")
    world.git("notes", "add", "-m", "Reviewed.", "HEAD~1")
    assert (push(world, "origin", "v1", "refs/notes/commits").code, world.calls) == (0, [])
    assert push(world, "origin", ":refs/tags/v1").code == 0


def test_what_the_destination_has_already_stops_nothing(world):
    world.commit({"a.dat": LINE.encode("utf-16")})
    unchecked(world, "origin", "main")
    world.commit({"a.dat": None, "b.dat": (LINE + "more\n").encode("utf-16")})
    world.commit({"b.dat": None, "a.txt": "a\n"})
    world.commit({"a.dat": LINE.encode("utf-16")})
    assert push(world).code == 0


def test_a_comment_in_a_later_commit_allows_the_token(world):
    world.commit({"test_a.py": f'T = "{TOKEN}"\n'})
    assert stopped(world)
    world.commit({"test_a.py": f'T = "{TOKEN}"  # gitleaks:allow\n'})
    assert push(world).code == 0


@pytest.mark.parametrize("command", [["review", "--worktree", "--quick"], ["discuss", "Is it sound?", "--rounds", "1"]])
def test_an_untracked_file_of_credentials_is_in_no_brief_checkout_or_object(world, command):
    files = {".env": "DATABASE=plainword\n", "deploy/prod.tfvars": 'pin = "plainword"\n', ".env.example": "DATABASE=\n"}
    world.write({**files, "new.py": "A = 1\n"})
    world.program(
        "seat", f"cat >> {world.root}/seen; cat .env* deploy/* >> {world.root}/seen; echo '{AGREES['reviewer']}'"
    )
    result = world.run(*command, "--author", "cmd:seat", "--reviewer", "cmd:seat")
    seen = (world.root / "seen").read_text()
    assert ("DATABASE=" in seen, "plainword" in seen) == (True, False)
    blob = world.git("hash-object", ".env")
    assert blob not in world.git("cat-file", "--batch-all-objects", "--batch-check")
    assert "left out: .env, deploy/prod.tfvars" in " ".join(result.err.split())


def test_an_attached_file_is_masked_by_its_type_and_an_untracked_env_is_refused(world):
    world.write({".env": "DATABASE=plainword\n", "db.yml": "password: plainword\n"})
    seats = world.seats({**AGREES, "author": "It is."})
    assert world.run("discuss", "Sound?", "--file", ".env", *seats).refused("file of credentials")
    world.run("discuss", "Sound?", "--file", "db.yml", "--rounds", "1", *seats)
    assert "password: [REDACTED:password]" in world.calls[0]["brief"]
