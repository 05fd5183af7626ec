"""The rules for proofs through real scripts. formats/review/test_proofs.py has them in memory."""

import sys

import pytest

from git_debate.sandbox.cores import usable_cores
from tests.support.world import AGREE, BLOCKER, BUGGY, DISAGREE, FIXED, GUARDED

CALL = f"{sys.executable} -Sc 'import stats; stats.mean([])'"
RESOLVED = "O1: resolved\n" + AGREE


def objection(script):
    return f"{BLOCKER}```proof\n# expect: ZeroDivisionError\n{script}\n```\n\n{DISAGREE}"


def debate(world, steps, rounds):
    return world.run("review", "HEAD", "--quick", "--proofs", "unsandboxed", "--rounds", rounds, *world.seats(steps))


def test_a_run_is_shown_with_its_objection_and_its_failure(world):
    reply = f"```setup\ncheck() {{ {CALL}; }}\n```\n\n" + objection("check || { echo goodbye; exit 1; }")
    run = debate(world, {"reviewer": reply}, "1")
    (line,) = [line for line in run.err.splitlines() if "Proof of O1 on the head" in line and "again" not in line]
    assert line.endswith("exit 1 · ZeroDivisionError: division by zero")
    assert "Fails with: ZeroDivisionError: division by zero" in run.out


@pytest.mark.parametrize(
    ("code", "outcome"),
    [(BUGGY + "# if not xs\n", "not accepted"), (FIXED, "accepted; the fix of O1 is unproved")],
    ids=["a comment", "a fix"],
)
def test_a_proof_that_reads_the_source_is_not_satisfied_by_a_comment(world, code, outcome):
    reads = 'case "$(cat stats.py)" in *"if not"*|*max*) exit 0;; esac; echo ZeroDivisionError; exit 1'
    author = {"say": "O1: revise", "write": {"stats.py": code}}
    run = debate(world, {"r1/reviewer": objection(reads), "author": author, "reviewer": RESOLVED}, "2")
    assert f'for O1 ("Fix: mean() divides by zero on an empty list"): {outcome}' in run.out


def test_a_withdrawn_proof_that_nothing_passes_stops_neither_the_revision_nor_the_branch(world):
    padded = BUGGY.replace("    return", "    xs = xs or [0]\n    return")
    author = {"say": "O1: revise", "write": {"stats.py": padded}}
    first = objection(f"{sys.executable} -Sc '1/0'")
    assert debate(world, {"r1/reviewer": first, "author": author, "reviewer": "O1: withdrawn\n" + AGREE}, "2").code == 1
    assert world.run("status").code == 1
    assert (world.run("apply").code, world.run("status").code) == (0, 0)


def test_an_open_blocker_stands_only_while_the_branch_has_its_faulty_edit(world):
    assert debate(world, {"reviewer": objection(f"{sys.executable} -Sc '1/0'")}, "1").code == 3
    world.commit({"stats.py": BUGGY + "\nLIMIT = 1\n"})
    assert world.run("status").code == 1
    world.commit({"stats.py": GUARDED})
    assert world.run("status").code == 0


@pytest.mark.skipif(usable_cores() < 2, reason="one core runs one script")
def test_scripts_use_the_cores_however_few_calls_run_at_a_time(world):
    met = world.root / "met"
    met.mkdir()
    # Each run waits for a second one to begin.
    script = f": > {met}/$$; until set -- {met}/*; [ $# -gt 1 ]; do sleep 0.05; done; {CALL}"
    flags = ("--quick", "--rounds", "1", "--proofs", "unsandboxed", "--jobs", "1", "--timeout", "20")
    result = world.debate({"reviewer": objection(script)}, *flags)
    assert result.json["objections"][0]["proof"] == "regression"
