"""The quality benchmark, with scripted seats. They test the harness, and say nothing about the quality of reviews."""

import json
import subprocess
import sys

import pytest

from git_debate.sandbox import sandbox_problem
from tests.support.projects import provide
from tests.support.world import AGREE, BLOCKER, BUGGY, DISAGREE, FIXED, GUARDED, ROOT, Run

EMPTY = '```proof\n# expect: ZeroDivisionError\npython -c "import stats; stats.mean([])"\n```\n\n'
UNITS = "[major] units.py:1 — a dozen is now thirteen\n"
UNITS += '```proof\n# expect: AssertionError\npython -c "import units; assert units.DOZEN == 12"\n```\n\n'
SLOW = "[major] sums.py:1 — summing is too slow for long lists\n\n"


class Bench:
    def __init__(self, world):
        self.world, self.study, self.manifest = world, world.root / "study", world.root / "cases.json"
        base = world.commit({"stats.py": GUARDED, "units.py": "DOZEN = 12\n"})
        head = world.commit({"stats.py": BUGGY, "units.py": "DOZEN = 13\n", "sums.py": "TOTAL = sum(range(9))\n"})
        later = world.commit({"notes.txt": "later\n"})
        self.fix = world.commit({"stats.py": GUARDED + "# mended\n"}, "Fix the empty list")
        world.git("tag", "v2")
        self.cases = [
            {"id": "bug", "repo": "o/repo", "language": "Python", "kind": "regression", "base": base, "head": head, "fix": self.fix},
            {"id": "sound", "repo": "o/repo", "language": "Python", "kind": "control", "base": head, "head": later, "size": "small"},
        ]
        self.cases[0]["defect"] = "An empty list raises."
        self.manifest.write_text(json.dumps({"cases": self.cases}), encoding="utf-8-sig")

    def __call__(self, *args):
        argv = [sys.executable, "-m", "bench.quality", *map(str, args)]
        done = subprocess.run(argv, cwd=ROOT, env=self.world.env, capture_output=True, text=True, timeout=200)
        return Run(done.returncode, done.stdout, done.stderr)

    def run(self, seats, *args):
        return self("run", self.study, "--manifest", self.manifest, "--clones", self.world.root, *seats, *args)

    def figures(self):
        result = self("report", self.study)
        assert result.code == 0, result.err
        rows = [line.strip("|").split("|") for line in result.out.splitlines() if line.startswith("|")]
        return {row[0].strip(): [cell.strip() for cell in row[1:]] for row in rows} | {"text": result.out}


@pytest.fixture
def bench(empty, unavailable):
    if problem := sandbox_problem():
        unavailable(problem[0])
    provide(empty, "bwrap")
    (empty.bin / "python3").symlink_to(sys._base_executable)
    return Bench(empty)


def test_every_arm_is_held_and_scored_first_by_the_known_fix_and_then_by_labels(bench):
    world, mended = bench.world, {"stats.py": FIXED, "units.py": "DOZEN = 12\n"}
    closing = "O1: resolved\nO2: withdrawn — it is linear\nO3: resolved\n" + AGREE
    steps = {
        "r1/reviewer": BLOCKER + EMPTY + SLOW + DISAGREE,
        "r1/reviewer1": BLOCKER + EMPTY + SLOW + DISAGREE,
        "r1/reviewer2": UNITS + DISAGREE,
        "r2/author": {"say": "O1: revise\nO2: rebut — stats.py:2\nO3: revise", "write": mended},
        "reviewer": closing,
    }
    assert bench.run(world.seats(steps), "--case", "bug", "--jobs", "2", "--", "--rounds", "3").code == 0
    assert "defence above" in "".join(call["brief"] for call in world.calls)
    figures = bench.figures()
    expected = {
        "": ["Single pass", "`--classic`", "Debate", "Debate, two reviewers"],
        "Known defects found": ["1 of 1", "0 of 1", "1 of 1", "1 of 1"],  # --classic runs no proofs
        "Further regressions proved": ["0", "0", "0", "1"],
        "Blockers withdrawn": ["0", "1", "1", "1"],
        "Blockers with an accepted fix": ["0", "1", "1", "2"],
        "Calls": ["1", "4", "4", "6"],
        "Tokens in": ["unknown"] * 4,
        "bug": ["found", "missed", "found", "found, 1 more proved"],
    }
    assert {name: figures[name] for name in expected} == expected
    assert figures["Blockers' proofs"][3] == "2 regression, 1 not given"
    assert not any("# mended" in path.read_text() for path in world.home.rglob("stats.py"))
    assert "0 of 9 objections are labelled" in figures["text"]

    path = bench.study / "labels.json"
    sheet = json.loads(path.read_text())
    assert not any(word in path.read_text() for word in ("classic", "pair", "withdrawn"))
    for entry in sheet["cases"]["bug"]["objections"].values():
        entry["fault"] = " Known" if "zero" in entry["title"] else "none"
    path.write_text(json.dumps({**sheet, "labeller": "a script"}))
    figures = bench.figures()
    assert figures["Known defects found"] == ["1 of 1"] * 4
    assert figures["Further regressions proved"] == ["0"] * 4
    assert figures["Blockers kept, but labelled no defect"] == ["1", "0", "0", "1"]
    assert "9 of 9 objections are labelled, by a script." in figures["text"]


def test_a_later_round_counts_what_the_first_missed_and_not_what_a_revision_broke(bench):
    broke = "[major] stats.py:1 — importing it prints\n"
    broke += "```proof\n# expect: noise\ntest -z \"$(python -c 'import stats')\" || { echo noise; exit 1; }\n```\n\n"
    steps = {
        "r1/reviewer": BLOCKER + EMPTY + DISAGREE,
        "r2/author": {"say": "O1: revise", "write": {"stats.py": FIXED + "print(1)\n"}},
        "r2/reviewer": "O1: resolved\n\n" + UNITS + broke + DISAGREE,
    }
    (bench.world.bin / "bwrap").unlink()  # proofs are tried again as the debate ran them
    flags = ("--rounds", "2", "--proofs", "unsandboxed")
    assert bench.run(bench.world.seats(steps), "--case", "bug", "--arm", "debate", "--", *flags).code == 0
    figures = bench.figures()
    assert figures["Blockers' proofs"] == ["3 regression"]
    assert figures["Further regressions proved"] == figures["Of those, after round 1"] == ["1"]
    assert figures["Blockers against a revision"] == ["1"]


def test_a_case_knows_nothing_of_what_came_later(bench):
    world = bench.world
    before = world.user_state()
    assert bench.run(world.seats({"reviewer": AGREE}), "--case", "bug", "--arm", "single").code == 0
    folder = bench.study / "bug/single"
    held = world.git("cat-file", "--batch-all-objects", "--batch-check=%(objectname)", cwd=folder).split()
    reachable = [line[:40] for line in world.git("rev-list", "--objects", bench.cases[0]["head"]).splitlines()]
    assert sorted(held) == sorted(reachable)
    assert not any(str(world.repo).encode() in p.read_bytes() for p in (folder / ".git").rglob("*") if p.is_file())
    assert "An empty list raises" not in world.brief("r1/reviewer")
    # Nor does a seat that looks around its repository come upon the answers.
    assert not any(b"An empty list raises" in p.read_bytes() for p in bench.study.rglob("*") if p.is_file())
    assert bench.figures()["Known defects found"] == ["0 of 1"]
    assert world.user_state() == before
    assert "labels.json has the answer" in bench.run(world.seats({}), "--case", "bug").err


def test_a_failed_call_is_no_miss_and_running_again_repeats_no_call(bench):
    world, only = bench.world, ("--case", "control", "--arm", "single")
    assert bench.run(world.seats({"reviewer": {"exit": 1}}), *only).code == 4
    result = bench("report", bench.study)
    assert (result.code, result.out) == (4, "Left out, since not every arm has finished them: sound.\n")
    assert json.loads((bench.study / "labels.json").read_text())["cases"] == {}
    seats = world.seats({"reviewer": "[major] notes.txt:1 — too vague\n" + DISAGREE})
    assert bench.run(seats, *only).code == 0
    calls = len(world.calls)
    assert (bench.run(seats, *only).code, len(world.calls)) == (0, calls)
    assert bench.figures()["Controls blocked"] == ["1 of 1"]
    assert "other seats" in bench.run(["--author", "me", "--reviewer", "me"], *only).err


def test_the_seat_me_waits_and_its_moves_count_as_calls(bench):
    seats, only = ["--author", "me", "--reviewer", "me"], ("--case", "small", "--arm", "single")
    assert bench.run(seats, *only).code == 5
    (reply := bench.world.root / "reply").write_text(AGREE)
    assert bench.world.run("move", "--key", "r1/reviewer", "-F", reply, cwd=bench.study / "sound/single").code == 0
    figures = bench.figures()
    assert (figures["Calls"], figures["sound"]) == (["1"], ["not blocked"])


@pytest.mark.parametrize(
    ("change", "args", "said"),
    [
        ({"repo": "o/other"}, (), "git clone https://github.com/o/other"),
        ({"head": "0" * 40}, (), "lacks commit 000000000000"),
        ({"id": "../up"}, (), "cases[0].id"),
        ({"id": "sound"}, (), "two with one id"),
        ({}, ("--case", "huge"), "The ids are: bug, sound."),
        ({}, ("--", "--quick"), "for the arms to set"),
        ({}, ("--arm", "duel"), "The arms are: single, classic, debate, pair."),
    ],
)
def test_bad_input_is_refused_before_any_call(bench, change, args, said):
    bench.manifest.write_text(json.dumps({"cases": [bench.cases[0] | change, bench.cases[1]]}))
    result = bench.run(bench.world.seats({}), *args)
    assert (result.code, len(result.err.splitlines()), bench.study.exists()) == (2, 2, False), result.err
    assert said in result.err
