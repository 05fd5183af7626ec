"""git debate status --short"""

import os
import re

import pytest

from git_debate.activity import Activities, Activity, Cause
from git_debate.files import locked_folder
from tests.support.gate import AGREES, CONCEDED, PROVED, add_remote, gated, push, unchecked
from tests.support.shells import Shell
from tests.support.world import FIXED, ROOT, finish


@pytest.fixture
def world(world):
    world.configure('proofs = "unsandboxed"\n')
    return gated(world)


def short(world, **options):
    result = world.run("status", "--short", **options)
    assert (result.code, result.err) == (0, "")
    return result.out.removesuffix("\n")


def under_way(world, branch="main", cause=Cause.COMMIT):
    return Activities(world.repo / ".git/debate").entered(Activity(cause, str(world.repo), branch))


def test_the_line_follows_a_branch_from_its_commit_to_its_push(world):
    assert short(world) == "not reviewed"
    world.debate(AGREES, "--quick")
    assert short(world) == "reviewed"
    world.commit({"notes.txt": "more\n"})
    assert short(world) == "not reviewed"
    assert (push(world).code, short(world)) == (0, "")


def test_a_dismissal_takes_a_blocker_off_the_line(world):
    world.debate(CONCEDED, "--quick")
    assert short(world) == "1 blocker"
    world.run("rule", "--dismiss", "O1", "-m", "No caller passes an empty list.")
    assert short(world) == "reviewed"
    (world.repo / ".git/debate/memory/dismissed.json").unlink()
    assert short(world) == "1 blocker"


def test_a_review_under_way_shows_only_on_its_own_branch_and_while_it_lives(world):
    with under_way(world):
        assert short(world) == "reviewing"
    with under_way(world, "other"), under_way(world, cause=Cause.COMMAND):
        assert short(world) == "not reviewed"
    world.debate(CONCEDED, "--quick")
    with under_way(world):
        assert short(world) == "reviewing, 1 blocker"


def test_a_review_counts_from_when_the_hook_asks_for_it_until_it_has_entered_itself_or_failed_to(world):
    asked = world.repo / ".git/debate/asked"
    asked.write_text("refs/heads/main")
    assert (short(world), world.run("status", "--json").json["running"][0]["waiting"]) == ("reviewing", True)
    with under_way(world):
        pass
    assert short(world) == "not reviewed"
    (world.repo / ".git/debate/running").rmdir()
    os.utime(asked, (0, 0))
    assert short(world) == "not reviewed"


def test_the_prompt_after_a_commit_leaves_the_work_to_the_review(world):
    world.debate(AGREES, "--quick")
    assert short(world) == "reviewed"
    (note,) = (world.repo / ".git/debate/glance").iterdir()
    before = note.read_bytes()
    world.commit({"notes.txt": "more\n"})
    with under_way(world):
        assert (short(world), note.read_bytes()) == ("reviewing", before)
        world.debate(CONCEDED, "--quick", target="HEAD~2..HEAD")
        assert short(world) == "reviewing, 1 blocker"


@pytest.mark.parametrize(
    "alter",
    [
        lambda world: world.git("update-ref", "-d", "refs/remotes/origin/main"),
        lambda world: world.configure('proofs = "unsandboxed"\ntest = "true"\n'),
        lambda world: world.write({"REVIEW.md": "Look for races.\n"}),
        lambda world: world.write({".debate.toml": "this is no TOML"}),
        lambda world: world.env.update(GIT_DEBATE_REVIEWER="cmd:another"),
    ],
    ids=["tracking refs", "settings", "rules", "broken settings", "seat"],
)
def test_reviewed_does_not_outlive_what_it_rests_on(world, alter):
    world.debate(AGREES, "--quick")
    assert short(world) == "reviewed"
    alter(world)
    assert short(world) == "not reviewed"


def test_a_side_branch_that_was_pushed_unread_is_still_new_to_main(world):
    unchecked(world, "origin", "main:side")
    assert short(world) == "not reviewed"


def test_a_branch_that_is_only_behind_has_nothing_to_push(world):
    unchecked(world, "origin", "main")
    world.git("reset", "-q", "--hard", "HEAD~1")
    assert short(world) == ""


def test_with_no_remote_a_branch_is_not_called_reviewed_while_main_is_unread(world):
    world.git("remote", "remove", "origin")
    world.git("switch", "-qc", "topic")
    world.commit({"notes.txt": "more\n"})
    assert short(world) == "not reviewed"
    world.debate(AGREES, "--quick")
    assert short(world) == ""
    add_remote(world, "origin")
    assert short(world) == "not reviewed"
    unchecked(world, "origin", "main")
    assert short(world) == "reviewed"


def test_it_runs_no_proof_but_keeps_what_the_full_status_has_proved(world):
    ran = world.root / "ran"
    marking = PROVED["r1/reviewer"].replace("# expect: gone\n", f"# expect: gone\ntouch {ran}\n")
    world.debate({**PROVED, "r1/reviewer": marking}, "--quick")
    world.commit({"stats.py": "def mean(xs):\n    xs = xs or [0]\n    return sum(xs) / len(xs)\n"})
    ran.unlink()
    assert (short(world), ran.exists()) == ("1 blocker", False)
    assert (world.run("status").code, ran.exists(), short(world)) == (0, True, "not reviewed")


def test_it_waits_for_no_lock_and_keeps_no_guess(world):
    world.debate(AGREES, "--quick")
    with locked_folder(world.repo / ".git/debate/memory"):
        assert finish(world.start("status", "--short"), timeout=30).out == "not reviewed\n"
    assert short(world) == "reviewed"


def test_a_damaged_note_is_worked_out_again(world):
    world.debate(CONCEDED, "--quick")
    assert short(world) == "1 blocker"
    (note,) = (world.repo / ".git/debate/glance").iterdir()
    for damage in ("", "[]", '{"stamp": 1, "files": 2}'):
        note.write_text(damage)
        assert short(world) == "1 blocker"


def test_a_partial_clone_fetches_nothing(world):
    world.commit({"stats.py": FIXED})
    unchecked(world, "origin", "main")
    world.git("config", "uploadpack.allowFilter", "true", cwd=world.remote)
    clone = world.root / "partial"
    world.git("clone", "-q", "--filter=blob:none", f"file://{world.remote}", clone)
    assert world.run("review", "HEAD", "--quick", cwd=clone).code == 0
    world.git("update-ref", "refs/remotes/origin/main", world.base, cwd=clone)
    packs = set((clone / ".git/objects/pack").iterdir())
    assert (short(world, cwd=clone), set((clone / ".git/objects/pack").iterdir())) == ("not reviewed", packs)


def test_it_is_silent_wherever_there_is_no_branch_to_push(world):
    world.git("init", "-q", unborn := world.root / "unborn")
    for folder in (world.home, unborn, world.remote, world.repo / ".git"):
        assert short(world, cwd=folder, real=True) == ""
    world.git("switch", "-q", "--detach")
    assert short(world, real=True) == ""
    world.git("switch", "-q", "main")
    (world.bin / "git").unlink()
    assert short(world, real=True) == ""


@pytest.mark.parametrize("name", ["bash", "zsh", "fish"])
def test_the_manuals_snippet_shows_it_in_the_prompt(world, name, unavailable):
    snippet = re.search(f"```{name}\n(.*?)```", (ROOT / "docs/blockers.md").read_text(), re.DOTALL)[1]
    with Shell(world, f"{name}-shipped", unavailable, after=snippet) as shell:
        shell.sees("not reviewed")
        world.debate(CONCEDED, "--quick")
        shell.type("")
        assert "1 blocker" in shell.sees("1 blocker").splitlines()[-1]


def test_short_and_json_exclude_each_other(world):
    assert world.run("status", "--short", "--json").refused("exclude each other")
