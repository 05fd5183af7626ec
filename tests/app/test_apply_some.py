"""Fixes in a form that no debate has seen: some of them, as fixups, or on work that has moved."""

import dataclasses
import shlex
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from git_debate.app.apply import Request, apply
from git_debate.core.errors import UsageError
from git_debate.core.events import Closed, Opened, Tallied
from git_debate.core.record import Record
from git_debate.core.topic import Source
from git_debate.core.values import LedgerSnapshot, Proof, Result
from git_debate.reports.next_step import next_command
from tests.core.test_policy import CHANGES, OPEN, REVISION
from tests.core.test_policy import FIXED as RESOLVED
from tests.support.gate import add_remote, amend, gated, push, unchecked
from tests.support.table import TOPIC
from tests.support.world import AGREE, DISAGREE, FIXED, REVISED

GOOD, BAD, MENDED = (f"# A number.\n\necho {word}\n" for word in ("1", "none", "$((1))"))


def fault(name):
    proof = f'```proof\n# expect: wrong\n[ "$(sh {name})" = 1 ] || {{ echo wrong; exit 1; }}\n```'
    return f"[major] {name}:3 — {name} gives no number\n> echo none\nWho: all callers.\n{proof}\n\n"


def two_fixes(world, *flags, target="HEAD~2..HEAD", undo=(), fixes=None):
    """O1 is in a.sh and O2 in b.sh, each from a commit of its own."""
    world.base = world.commit({"a.sh": GOOD, "b.sh": GOOD}, "Base")
    world.commit({"a.sh": BAD}, "Change a")
    world.head = world.commit({"b.sh": BAD}, "Change b")
    if undo:
        world.git("reset", "-q", *undo, "HEAD~2")
    steps = {
        "r1/reviewer": fault("a.sh") + fault("b.sh") + "[minor] a.sh:1 — the comment says little\n\n" + DISAGREE,
        "r2/author": {
            "say": "O1: revise — a.sh\nO2: revise — b.sh",
            "write": fixes or {"a.sh": MENDED, "b.sh": MENDED},
        },
        "r2/reviewer": "O1: resolved\nO2: resolved\n" + AGREE,
    }
    world.configure('proofs = "unsandboxed"\n')
    world.seat = world.seats(steps)[1]
    result = world.debate(steps, "--quick", *flags, target=target)
    assert [each["accepted"] for each in result.json["revisions"]] == [True, True], result.err
    return world


def files(world):
    return [(world.repo / name).read_text() for name in ("a.sh", "b.sh")]


def test_one_fix_is_taken_and_the_other_fault_stands_until_a_later_apply(empty):
    world = two_fixes(empty)
    before = world.user_state()
    assert world.run("apply", "--only", "O9").refused("no objection 'O9'", "O1, O2")
    assert world.run("apply", "--only", "O3").refused("O3 is a minor point")
    assert world.user_state() == before
    taken = world.run("apply", "--only", "O2", "--json")
    assert (files(world), taken.json["fixes_left"], taken.json["decision"]) == ([BAD, MENDED], ["O1"], "changes-needed")
    assert "Proofs that pass on the result: O2" in taken.err
    status = world.run("status", "--json").json
    assert ([each["path"] for each in status["blockers"]], "b.sh" in status["unreviewed"]) == (["a.sh"], True)
    assert (world.run("resume").code, world.run("apply").code, world.run("resume").code) == (1, 0, 0)
    assert (files(world), world.git("rev-parse", "HEAD~2")) == ([MENDED, MENDED], world.head)


@pytest.mark.parametrize(("target", "undo"), [("--staged", "--soft"), ("--worktree", "--mixed")])
def test_one_fix_of_uncommitted_work(empty, target, undo):
    world = two_fixes(empty, target=target, undo=[undo])
    assert (world.run("apply", "--only", "O2", "--json").json["fixes_left"], files(world)) == (["O1"], [BAD, MENDED])
    assert (world.run("apply", "--json").json["decision"], files(world)) == ("pass", [MENDED, MENDED])
    assert world.git("diff", "--name-only") == ("" if target == "--staged" else "a.sh\nb.sh")


@pytest.mark.parametrize("shown_by", ["proof", "test"])
def test_a_fix_that_needs_another_is_refused_with_the_command_that_works(empty, shown_by):
    if shown_by == "proof":
        world = two_fixes(empty, fixes={"a.sh": MENDED, "b.sh": BAD.replace("echo none", "sh a.sh")})
    else:
        world = two_fixes(empty, "--test", '[ "$(sh a.sh)" = "$(sh b.sh)" ]')
    before = world.user_state()
    refusal = world.run("apply", "--only", "O2")
    cause = "The proof of O2 fails" if shown_by == "proof" else "The result breaks"
    assert (refusal.refused(cause, "needs the fix of O1"), world.user_state()) == (True, before)
    command = shlex.split(refusal.err.split("`")[-2])
    assert (command[-4:], world.run(*command[2:]).code) == (["--only", "O1", "--only", "O2"], 0)


def test_no_part_of_the_fixes_is_taken_with_a_fault_that_another_part_mends(empty):
    empty.commit({"a.sh": GOOD, "b.sh": GOOD}, "Base")
    empty.head = empty.commit({"a.sh": BAD, "b.sh": BAD}, "Change both")
    noisy = MENDED + '[ -n "$(sh b.sh 2>&1 >/dev/null)" ] || echo noise >&2\n'
    proof = '```proof\n# expect: wrong\n[ -z "$(sh a.sh 2>&1 >/dev/null)" ] || { echo wrong; exit 1; }\n```\n'
    steps = {
        "r1/reviewer": fault("a.sh") + fault("b.sh") + DISAGREE,
        "r2/author": {"say": "O1: revise — a.sh\nO2: revise — b.sh", "write": {"a.sh": noisy, "b.sh": MENDED}},
        "r2/reviewer": "O1: resolved\nO2: resolved\n" + AGREE,
        "r2/fix": "[major] b.sh:3 — there is noise\n" + proof + DISAGREE,
        "r3/author": {"say": "O3: revise — b.sh", "write": {"b.sh": MENDED + "echo quiet >&2\n"}},
        "r3/reviewer": "O3: resolved\n" + AGREE,
    }
    empty.configure('proofs = "unsandboxed"\n')
    assert empty.debate(steps).outcome == (1, "CONSENSUS", "changes-needed", "agreed")
    assert empty.run("apply", "--only", "O1").refused("The proof of O3 fails")


def test_after_the_autosquash_of_fixups_the_push_costs_no_call(empty):
    world = gated(two_fixes(empty), pushed="HEAD~2")
    calls = len(world.calls)
    assert world.run("apply", "--fixup", "--only", "O2").code == 0
    said = world.run("apply", "--fixup").out
    assert world.git("log", "-2", "--format=%s").splitlines() == ["fixup! Change a", "fixup! Change b"]
    (rebase,) = [line.split()[1:] for line in said.splitlines() if "git rebase" in line]
    world.git("-c", "sequence.editor=:", *rebase)
    assert (world.git("rev-parse", "HEAD~2"), world.git("show", "HEAD~1:a.sh") + "\n") == (world.base, MENDED)
    pushed = push(world, GIT_DEBATE_AUTHOR=world.seat)
    assert (pushed.code, len(world.calls)) == (0, calls), pushed.err
    assert "already" in world.run("apply").out


def test_after_an_amend_the_fixes_that_hold_are_taken_and_nothing_unread_passes(empty):
    world = two_fixes(empty)
    amend(world, {"b.sh": BAD.replace("# A number.", "exit"), "new.sh": GOOD})
    refusal = world.run("apply")
    assert refusal.refused("The proof of O2 fails", "--only O1` takes the others", "--branch")
    amend(world, {"a.sh": MENDED, "b.sh": BAD.replace("A number", "One")})
    tip = world.git("rev-parse", "HEAD")
    result = world.run("apply", "--json").json
    assert (files(world), world.git("rev-parse", "HEAD^")) == ([MENDED, MENDED.replace("A number", "One")], tip)
    assert (result["decision"], result["applied"], "review" in result["next"]) == ("changes-needed", None, True)
    assert "new.sh" in world.run("status", "--json").json["unreviewed"]


def test_after_a_rebase_onto_a_moved_base_the_fixes_go_on_top_and_keep_what_the_base_brought(empty):
    world = two_fixes(empty)
    world.git("switch", "-qc", "upstream", world.base)
    world.commit({"a.sh": GOOD.replace("A number", "One"), "theirs.sh": GOOD}, "Theirs")
    world.git("rebase", "-q", "upstream", "main")
    tip, calls = world.git("rev-parse", "HEAD"), len(world.calls)

    applied = world.run("apply")

    assert (applied.code, "Proofs that pass on the result: O1, O2" in applied.out) == (0, True), applied.err
    assert files(world) == [MENDED.replace("A number", "One"), MENDED]
    assert (world.git("rev-parse", "main~2"), world.git("diff", "--name-only", tip, "main")) == (tip, "a.sh\nb.sh")
    assert (world.git("status", "--porcelain"), len(world.calls)) == ("", calls)
    assert world.run("status", "--json").json["blockers"] == []
    before = world.user_state()
    assert ("already" in world.run("apply").out, world.user_state()) == (True, before)


def test_the_review_of_a_remotes_branch_offers_what_can_work(world):
    add_remote(world, "origin", "HEAD~1")
    unchecked(world, "origin", "HEAD:refs/heads/feature")
    world.git("reset", "-q", "--hard", "HEAD~1")
    hint = world.debate(REVISED, "--quick", target="main..origin/feature").json["next"]
    assert world.run("apply").refused("--branch", "--here", "--patch")
    assert world.run(*shlex.split(hint)[2:]).code == 0
    assert "git apply" in world.run("apply", "--patch").out
    assert "+    return sum(xs) / max" in world.read("revisions.patch")
    world.git("branch", "-q", "--track", "feature", "origin/feature")
    assert (world.run("apply").code, world.git("show", "feature:stats.py") + "\n") == (0, FIXED)


def stored(*objections, **change):
    topic = replace(TOPIC, change=replace(TOPIC.change, **change))
    tally = LedgerSnapshot(2, (RESOLVED, *objections), (REVISION,), uncovered=())
    return Record("id", [Opened(topic), Tallied("", tally), Closed(CHANGES)])


@pytest.mark.parametrize("request_", [Request(), Request(here=True), Request(branch="b"), Request(patch=True)])
def test_an_earlier_releases_accepted_revision_with_a_blocker_of_its_own_is_refused(request_):
    record = stored(replace(OPEN, id="O2", commit=REVISION.commit))
    with pytest.raises(UsageError, match=r"a blocker of its own, O2.*git debate rule id --uphold O2"):
        apply(None, SimpleNamespace(record=record), request_, print)
    assert record.to_apply is None


def test_a_blocker_that_the_change_has_too_does_not_keep_the_fixes_back():
    proof = Proof("false", Result.REGRESSION, on_head=True)
    assert stored(replace(OPEN, id="O2", commit=REVISION.commit, proofs=(proof,))).to_apply == REVISION


@pytest.mark.parametrize(
    ("reviewed", "now", "flags"),
    [
        ({"branch": "main"}, {"head": "rebased"}, ""),
        ({"branch": "main"}, {"branch": "other"}, " --here"),
        ({"branch": None, "target": "main..HEAD"}, {}, ""),
        ({"branch": None, "target": "main..origin/feature"}, {}, " --branch fixes-id"),
        ({"branch": "main", "source": Source.STAGED}, {"source": Source.COMMITS}, " --here"),
    ],
)
def test_the_hint_names_a_place_that_can_take_the_fixes(reviewed, now, flags):
    record = stored(**reviewed)
    recalled = dataclasses.replace(record, recalled_for=replace(record.topic.change, **now))
    assert next_command(recalled).command == f"git debate apply id{flags}"
