"""apply and --commit: the only ways in which the user's branch and files change."""

import shutil
import subprocess

import pytest

from tests.support.projects import provide
from tests.support.world import AGREE, BLOCKER, BUGGY, DISAGREE, FIXED, GUARDED, REVISED


@pytest.fixture
def revised(world):
    world.result = world.debate(REVISED, "--quick")
    world.revision = world.result.json["revisions"][0]["commit"]
    return world


def work(world, top=None):
    top = top or world.repo
    files = {p.name: p.read_bytes() for p in top.iterdir() if p.is_file() and p.name != ".git"}
    return files, world.git("status", "--porcelain", cwd=top), world.git("diff", "--cached", cwd=top)


def test_apply_turns_the_outcome_into_a_pass_and_does_nothing_the_second_time(revised):
    assert revised.result.code == 1
    assert revised.run("apply", "--json").outcome == (0, "CONSENSUS", "pass", "agreed")
    assert (revised.git("rev-parse", "main"), revised.git("rev-parse", "main^")) == (revised.revision, revised.head)
    assert ((revised.repo / "stats.py").read_text(), revised.git("status", "--porcelain")) == (FIXED, "")
    revised.commit({"notes.txt": "later\n"})
    before = revised.user_state(), revised.read("events.jsonl")
    assert "already" in revised.run("apply").out
    assert (revised.user_state(), revised.read("events.jsonl")) == before
    assert revised.run("resume").code == 0
    assert "It is applied to main" in revised.read("verdict.md")


def test_a_blocker_that_stands_still_fails_it(world):
    steps = {
        "r1/reviewer": BLOCKER + "[major] notes.txt:1 — wrong\n" + DISAGREE,
        "r2/author": {"say": "O1: revise\nO2: concede", "write": {"stats.py": FIXED}},
        "reviewer": "O1: resolved\n" + DISAGREE,
    }
    result = world.debate(steps, "--quick", "--commit")
    assert (result.code, "Blockers still stand: O2" in result.err) == (1, True)
    assert (world.repo / "stats.py").read_text() == FIXED


@pytest.mark.parametrize("how", ["stored with CRLF", "autocrlf"])
def test_commit_in_a_dirty_linked_worktree_with_crlf_files(empty, how):
    def dos(text):
        return text.replace("\n", "\r\n").encode()

    if how == "autocrlf":
        empty.git("config", "core.autocrlf", "true")
    others = {name: dos("one\ntwo\n") for name in ("staged.txt", "unstaged.txt", "both.txt", "gone.txt")}
    empty.commit({"stats.py": dos(GUARDED), ".gitignore": "*.log\n", **others})
    head = empty.commit({"stats.py": dos(BUGGY)})
    empty.git("worktree", "add", "-q", "-b", "topic", top := empty.root / "linked")
    for name in ("staged.txt", "both.txt", "added.txt"):
        (top / name).write_bytes(dos("staged\n"))
        empty.git("add", name, cwd=top)
    for name in ("unstaged.txt", "both.txt", "untracked.txt", "ignored.log"):
        (top / name).write_bytes(dos("mine\n"))
    (top / "gone.txt").unlink()
    (files, status, staged), elsewhere = work(empty, top), work(empty)

    result = empty.debate(REVISED, "--quick", "--commit", cwd=top)
    assert result.outcome == (0, "CONSENSUS", "pass", "agreed"), result.err
    assert work(empty, top) == ({**files, "stats.py": dos(FIXED)}, status, staged)
    assert empty.git("diff", "--numstat", head, "topic") == "1\t1\tstats.py"
    assert (work(empty), empty.git("rev-parse", "main")) == (elsewhere, head)


@pytest.mark.parametrize("obstacle", ["unstaged", "staged", "deleted", "moved", "merge", "gone"])
def test_a_refusal_changes_nothing(revised, obstacle):
    words = ["stats.py", "overlap", "git stash"]
    if obstacle in ("unstaged", "staged", "deleted"):
        revised.write({"stats.py": None if obstacle == "deleted" else "# mine\n" + BUGGY})
        revised.git("add", *(["stats.py"] if obstacle == "staged" else ["-n", "."]))
    elif obstacle == "moved":
        revised.commit({"stats.py": BUGGY.replace("sum", "fsum")})
        words = ["The fix of O1 does not fit main", "--branch"]
    elif obstacle == "merge":
        (revised.repo / ".git/MERGE_HEAD").write_text(revised.base + "\n")
        words = ["merge is under way"]
    else:
        revised.git("branch", "-m", "main", "other")
        words = ["no longer exists", "--branch"]
    before = revised.user_state()
    assert revised.run("apply").refused(*words)
    assert revised.user_state() == before
    assert revised.run("resume").code == 1


@pytest.mark.parametrize(("path", "mine"), [("new.txt", "new.txt"), ("new/a.txt", "new"), ("new", "new/a.txt")])
def test_an_ignored_file_in_the_way_is_not_overwritten(world, path, mine):
    world.debate({**REVISED, "r2/author": {"say": "O1: revise", "write": {"stats.py": FIXED, path: "x"}}}, "--quick")
    world.write({mine: "precious", ".git/info/exclude": "new*\n"})
    before = world.user_state()
    assert world.run("apply").refused("overlap")
    assert world.user_state() == before


def test_a_commit_that_cannot_be_applied_is_no_pass(world):
    world.write({"stats.py": "mine\n"})
    result = world.debate(REVISED, "--quick", "--commit")
    assert (result.code, "Not applied" in result.err, (world.repo / "stats.py").read_text()) == (1, True, "mine\n")


def test_a_new_branch_leaves_the_reviewed_one_alone(revised):
    files = work(revised)
    for said in ("Applied", "already"):
        assert said in revised.run("apply", "--branch", "fixes").out
    assert [revised.git("rev-parse", name) for name in ("fixes", "HEAD")] == [revised.revision, revised.head]
    assert (work(revised), revised.run("resume").code) == (files, 1)
    assert revised.run("apply", "--branch", "main").refused("already exists")
    assert revised.run("apply", "--branch", "a..b").refused("cannot be the name")


@pytest.mark.parametrize("where", ["nowhere", "another work tree"])
def test_the_reviewed_branch_moves_wherever_it_is_checked_out(world, where):
    world.git("branch", "topic")
    world.git("reset", "-q", "--hard", "HEAD~1")
    if where != "nowhere":
        world.git("worktree", "add", "-q", world.root / "linked", "topic")
    assert world.debate(REVISED, "--quick", "--commit", target="topic").code == 0
    assert (world.git("show", "topic:stats.py") + "\n", (world.repo / "stats.py").read_text()) == (FIXED, GUARDED)
    if where != "nowhere":
        assert work(world, world.root / "linked")[1:] == ("", "")


def test_a_detached_head_moves_and_an_older_commit_is_refused(world):
    world.commit({"notes.txt": "later\n"})
    world.debate(REVISED, "--quick", target="HEAD~1")
    assert world.run("apply").refused("not the tip of a branch", "--branch")
    world.git("switch", "-q", "--detach", "HEAD~1")
    assert (world.run("apply").code, world.git("rev-parse", "HEAD^")) == (0, world.head)


def test_a_run_killed_between_the_files_and_the_branch_is_finished(revised):
    revised.git("read-tree", "-m", "-u", "HEAD", revised.revision)
    assert revised.run("apply").code == 0
    assert (revised.git("rev-parse", "HEAD"), revised.git("status", "--porcelain")) == (revised.revision, "")


def test_commits_are_signed_if_the_user_signs(revised, unavailable):
    if not provide(revised, "ssh-keygen"):
        unavailable("ssh-keygen is not installed")
    key = revised.root / "key"
    for name, value in {"commit.gpgsign": "true", "gpg.format": "ssh", "user.signingkey": key}.items():
        revised.git("config", name, value)
    before = revised.user_state()
    assert revised.run("apply").refused("could not be signed")
    assert revised.user_state() == before
    subprocess.run([shutil.which("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key], check=True, env={})
    (signers := revised.root / "signers").write_text(f"* {key.with_suffix('.pub').read_text()}")
    assert revised.run("apply").code == 0
    revised.git("-c", f"gpg.ssh.allowedSignersFile={signers}", "verify-commit", "HEAD")
    assert (revised.git("diff", "HEAD", revised.revision), revised.git("rev-parse", "HEAD^")) == ("", revised.head)
    tip = revised.git("rev-parse", "HEAD")
    assert ("already" in revised.run("apply").out, revised.git("rev-parse", "HEAD")) == (True, tip)


@pytest.mark.parametrize(("flag", "status"), [("--staged", "M  stats.py"), ("--worktree", " M stats.py")])
def test_revisions_to_uncommitted_work_come_back_as_edits(world, flag, status):
    world.git("reset", "-q", "--soft" if flag == "--staged" else "--mixed", "HEAD~1")
    assert world.debate(REVISED, "--quick", target=flag).code == 1
    world.write({"stats.py": BUGGY.replace("sum", "fsum")})
    assert world.run("apply").refused("overlap" if flag == "--staged" else "does not fit", "git diff")
    world.write({"stats.py": BUGGY, "notes.txt": "since\n"})
    for said in ("Applied", "already"):
        assert said in world.run("apply").out
    assert (world.repo / "stats.py").read_text() == FIXED
    assert (world.git("status", "--porcelain"), world.git("rev-parse", "HEAD")) == (
        f" M notes.txt\n{status}",
        world.base,
    )


def test_revisions_to_a_patch_come_back_as_a_patch(world):
    (patch := world.root / "change.patch").write_text(world.git("show") + "\n")
    world.git("reset", "-q", "--hard", "HEAD~1")
    assert world.debate(REVISED, "--quick", "--commit", target=f"--patch={patch}").code == 1
    assert world.git("status", "--porcelain") == ""
    world.git("apply", patch)
    world.git(*world.run("apply").out.splitlines()[1].split()[1:])
    assert (world.repo / "stats.py").read_text() == FIXED


def test_revisions_after_a_ruling_go_on_top_of_those_applied(revised):
    revised.run("apply")
    revised.seats(
        {
            "r3/reviewer": "[major] notes.txt:1 — wrong\n" + DISAGREE,
            "r4/author": {"say": "O2: revise", "write": {"notes.txt": "right\n"}},
            "r4/reviewer": "O2: resolved\n" + AGREE,
        }
    )
    assert revised.run("rule", "-m", "Read the notes too.").code == 1
    assert revised.run("apply", "--json").json["decision"] == "pass"
    assert revised.git("rev-parse", "HEAD~2") == revised.head


def test_here_merges_the_revisions_into_a_branch_that_has_moved(world):
    author = {"say": "O1: revise", "write": {"stats.py": FIXED, "notes.txt": "ONE\ntwo\nthree\n"}}
    world.debate({**REVISED, "r2/author": author}, "--quick")
    tip = world.commit({"notes.txt": "one\ntwo\nTHREE\n"})
    for said in ("Applied", "already"):
        assert said in world.run("apply", "--here").out
    assert (world.git("rev-parse", "HEAD^"), world.git("status", "--porcelain")) == (tip, "")
    assert [(world.repo / name).read_text() for name in ("stats.py", "notes.txt")] == [FIXED, "ONE\ntwo\nTHREE\n"]


def test_here_leaves_no_conflict_behind(revised):
    revised.commit({"stats.py": BUGGY.replace("sum", "fsum")})
    before = revised.user_state()
    assert revised.run("apply", "--here").refused("does not fit main", "--branch")
    assert revised.run("apply", "--here", "--branch", "fixes").refused("exclude each other")
    assert revised.user_state() == before
