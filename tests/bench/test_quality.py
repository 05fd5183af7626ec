"""The quality benchmark, with scripted seats. They test the harness, and say nothing about the quality of reviews."""

import json
import subprocess
import sys

import msgspec
import pytest

from bench.quality.cases import Case, prepare
from git_debate.sandbox import sandbox_problem
from tests.support.projects import provide
from tests.support.world import AGREE, BLOCKER, BUGGY, DISAGREE, FIXED, GUARDED, ROOT, Run

EMPTY = '```proof\n# expect: ZeroDivisionError\npython -c "import stats; stats.mean([])"\n```\n\n'
UNITS = "[major] units.py:1 — a dozen is now thirteen\n"
UNITS += '```proof\n# expect: AssertionError\npython -c "import units; assert units.DOZEN == 12"\n```\n\n'
SLOW = "[major] sums.py:1 — summing is too slow for long lists\n\n"
NOISE = "[major] stats.py:1 — importing it prints\n"
NOISE += "```proof\n# expect: noise\ntest -z \"$(python -c 'import stats')\" || { echo noise; exit 1; }\n```\n\n"
WITH_AN_OPENING = "--thorough --no-revise"
OTHER_BUILD = f'test -z "$PYTHONPATH" && PYTHONPATH={ROOT} exec {sys.executable} -P -m git_debate "$@"'
LABELS = {
    "zero": (" Known", "must-fix"),
    "slow": ("slow", "real"),
    "dozen": ("dozen", "intended"),
    "prints": ("noise", "must-fix"),
}
ARGUED = {
    "r1/reviewer": BLOCKER + EMPTY + SLOW + UNITS + DISAGREE,
    "r2/author": {
        "say": 'O1: revise\nO2: contest — sums.py:1 has nine\nO3: intended — "A dozen is now a baker\'s dozen"',
        "write": {"stats.py": FIXED},
    },
    "reviewer": "O1: resolved\nO2: lowered — the list is short\nO3: withdrawn — it was meant\n" + AGREE,
}


class Bench:
    def __init__(self, world):
        self.world, self.study, self.manifest = world, world.root / "study", world.root / "cases.json"
        base = world.commit({"stats.py": GUARDED, "units.py": "DOZEN = 12\n"})
        files = {"stats.py": BUGGY, "units.py": "DOZEN = 13\n", "sums.py": "TOTAL = sum(range(9))\n"}
        head = world.commit(files, "A dozen is now a baker's dozen")
        later = world.commit({"notes.txt": "later\n"})
        self.fix = world.commit({"stats.py": GUARDED + "# mended\n"}, "Fix the empty list")
        world.git("tag", "v2")
        self.cases = [
            {
                "id": "bug",
                "repo": "o/repo",
                "language": "Python",
                "kind": "regression",
                "base": base,
                "head": head,
                "fix": self.fix,
            },
            {
                "id": "sound",
                "repo": "o/repo",
                "language": "Go",
                "kind": "everyday",
                "base": head,
                "head": later,
                "size": "small",
            },
        ]
        self.cases[0]["defect"] = "An empty list raises."
        self.manifest.write_text(json.dumps({"cases": self.cases}), encoding="utf-8-sig")

    def __call__(self, *args):
        argv = [sys.executable, "-m", "bench.quality", *map(str, args)]
        done = subprocess.run(argv, cwd=ROOT, env=self.world.env, capture_output=True, text=True, timeout=200)
        return Run(done.returncode, done.stdout, done.stderr)

    def on_the_study(self, command, *args):
        return self(command, self.study, "--manifest", self.manifest, *args)

    def run(self, seats, *args):
        return self.on_the_study("run", "--clones", self.world.root, *seats, *args)

    def figures(self, *args):
        result = self.on_the_study("report", *args)
        assert result.code == 0, result.err
        rows = [line[1:-1].split("|") for line in result.out.splitlines() if line.startswith("|")]
        return {row[0].strip(): [cell.strip() for cell in row[1:]] for row in rows} | {"text": result.out}

    def label(self, case, blockers, fixes=None):
        """`blockers` maps a word of a title to the fault's name and its label."""
        path = self.study / "labels" / case / "labels.json"
        sheet = json.loads(path.read_text())
        for entry in sheet["blockers"].values():
            entry["fault"], entry["label"] = next(said for word, said in blockers.items() if word in entry["title"])
            entry["only_with_patch"] = entry["fault"] == "noise"
        for entry in sheet["fixes"].values():
            entry["label"] = fixes
        path.write_text(json.dumps({**sheet, "labeller": "a script"}), encoding="utf-8-sig")

    def record(self, repository):
        (events,) = (self.study / repository).glob(".debate/*/events.jsonl")
        return [json.loads(line) for line in events.read_text().splitlines()]


def check(figures, expected):
    """Of the first column, which is that of all cases."""
    assert {name: figures.get(name, [None])[0] for name in expected} == expected


@pytest.fixture
def bench(empty, unavailable):
    if problem := sandbox_problem():
        unavailable(problem[0])
    provide(empty, "bwrap")
    (empty.bin / "python3").symlink_to(sys._base_executable)
    return Bench(empty)


@pytest.mark.slow
def test_blockers_are_counted_by_label_as_raised_and_at_the_end(bench):
    assert bench.run(bench.world.seats(ARGUED), "--case", "bug").code == 0
    assert bench.run(bench.world.seats({"reviewer": AGREE}), "--case", "everyday").code == 0
    figures = bench.figures()
    check(figures, {"Blockers as raised: not labelled": "3 (100%)", "Known defects that block": "0 of 1"})
    assert "not final" in figures["text"]

    folder = bench.study / "labels/bug"
    sheet = json.loads((folder / "labels.json").read_text())
    assert not any(word in json.dumps(sheet) for word in ("debate", "major", "lowered", "withdrawn", "O1"))
    (fix,) = sheet["fixes"].values()
    assert "+    return sum(xs) / max(len(xs), 1)" in (folder / fix["patch"]).read_text()

    bench.label("bug", LABELS, fixes="minor-fault")
    labelled = (folder / "labels.json").read_bytes()
    figures = bench.figures()
    assert (folder / "labels.json").read_bytes() == labelled
    assert figures[""] == ["All", "Known defect", "Everyday", "Python", "Go"]
    assert figures["Changes blocked"] == ["1 of 2", "1 of 1", "0 of 1", "1 of 1", "0 of 1"]
    calls = bench.world.calls
    expected = {
        "Known defects that block": "1 of 1",
        "Blockers as raised": "3",
        "Blockers as raised: must-fix": "1 (33%)",
        "Blockers as raised: real, but no reason to stop a push": "1 (33%)",
        "Blockers as raised: intended": "1 (33%)",
        "Blockers as raised: wrong": "0",
        "Blockers at the end": "1",
        "Blockers at the end: must-fix": "1 (100%)",
        "The author's answers": "1 contest, 1 intended, 1 revise",
        "What became of blockers": "1 lowered, 1 resolved, 1 withdrawn as intended",
        "Accepted fixes, by what they brought in": "1 minor-fault",
        "Revisions held back by their own review": "0",
        "Calls": str(len(calls)),
        "Bytes of briefs in round 1": f"{sum(len(c['brief'].encode()) for c in calls if c['key'] < 'r2'):,}",
        "Bytes of briefs after round 1": f"{sum(len(c['brief'].encode()) for c in calls if c['key'] > 'r2'):,}",
    }
    check(figures, expected)
    assert "Labelled by a script." in figures["text"]


def test_a_fault_that_a_revision_brought_in_is_no_blocker_of_the_change(bench):
    steps = {
        "r1/reviewer": BLOCKER + EMPTY + DISAGREE,
        "r2/author": {"say": "O1: revise", "write": {"stats.py": FIXED + "print(1)\n"}},
        "r2/reviewer": "O1: resolved\n" + AGREE,
        "r2/fix": NOISE + DISAGREE,
    }
    assert bench.run(bench.world.seats(steps), "--case", "bug", "--", "--rounds", "2").code == 0
    bench.figures()
    bench.label("bug", LABELS)
    expected = {
        "Blockers as raised": "1",
        "Blockers against a revision": "1 must-fix",
        "Revisions held back by their own review": "1",
        "Accepted fixes": "0",
    }
    check(bench.figures(), expected)


def test_further_calls_are_credited_only_with_what_the_first_pass_missed(bench):
    steps = {
        "r1/reviewer1": SLOW + DISAGREE,
        "r1/reviewer2": SLOW + BLOCKER + DISAGREE,
        "r1/reviewer": AGREE,
        "r2/reviewer": BLOCKER + SLOW + DISAGREE,
    }
    arms = ("--arm", "pair", "--arm", f"opening={WITH_AN_OPENING} --rounds 2")
    assert bench.run(bench.world.seats(steps), "--case", "bug", *arms, "--jobs", "2").code == 0
    bench.figures()
    bench.label("bug", LABELS)
    expected = {
        "First pass: must-fix faults": "0 (0.00 a call)",
        "First pass: other blockers": "1 (1.00 a call)",
        "First pass: changes stopped without one": "1",
        "A second blind pass adds: must-fix faults": "1 (1.00 a call)",
        "A second blind pass adds: other blockers": "0 (0.00 a call)",
        "A second blind pass adds: changes stopped for a must-fix fault": "0",
        "The opening and second reading add: calls": None,
    }
    check(bench.figures("--arm", "pair"), expected)
    expected = {
        "The opening and second reading add: calls": "3",
        "The opening and second reading add: must-fix faults": "1 (0.33 a call)",
        "The opening and second reading add: other blockers": "1 (0.33 a call)",
        "The opening and second reading add: changes stopped for a must-fix fault": "1",
    }
    check(bench.figures("--arm", "opening"), expected)


@pytest.mark.slow
def test_a_replay_gives_another_build_the_same_objections_and_edits_in_words_that_it_knows(bench):
    world = bench.world
    (bench.study / "bug").mkdir(parents=True)
    prepare(world.repo, msgspec.convert(bench.cases[0], Case), bench.study / "bug/debate")
    (bench.study / "bug/debate/.git/info").mkdir()
    (bench.study / "bug/debate/.git/info/exclude").write_text("vendor\n")
    (bench.study / "bug/debate/vendor").mkdir()
    (bench.study / "bug/debate/vendor/lib.txt").write_text("installed\n")
    assert bench.run(world.seats(ARGUED), "--case", "bug").code == 0
    calls = len(world.calls)
    world.program("other", OTHER_BUILD)
    for _ in range(2):
        result = bench.on_the_study("replay", "--build", "other", "--name", "old")
        assert result.code == 0, result.err
    assert len(world.calls) == calls

    assert (bench.study / "bug/debate.replays/old/repository/vendor/lib.txt").read_text() == "installed\n"
    ours, theirs = bench.record("bug/debate"), bench.record("bug/debate.replays/old/repository")
    tallies = [[event["tally"] for event in record if event["event"] == "tallied"][-1] for record in (ours, theirs)]
    claims = [[objection["claim"] for objection in tally["objections"]] for tally in tallies]
    assert [(c["title"], c["line"], c["proof"]) for c in claims[1]] == [
        (c["title"], c["line"], c["proof"]) for c in claims[0]
    ]
    assert tallies[1]["revisions"][0]["tree"] == tallies[0]["revisions"][0]["tree"]
    moves = {event["key"]: event for event in theirs if event["event"] == "moved"}
    words = [answer["word"] for key in ("r2/author", "r2/reviewer") for answer in moves[key]["reading"]["responses"]]
    assert words == ["revise", "rebut", "rebut", "resolved", "withdrawn", "withdrawn"]

    figures = bench.figures()
    sent = sum(move["sent"] for key, move in moves.items() if key > "r2")
    ratio = int(figures["Bytes of briefs after round 1"][0].replace(",", "")) / sent
    check(figures, {"Replayed to old: bytes after round 1": f"{sent:,} (ours: {ratio:.0%})"})


def test_a_turn_that_only_the_other_build_asks_for_ends_its_debate_and_is_counted_apart(bench):
    world = bench.world
    assert bench.run(world.seats({"reviewer": SLOW + DISAGREE}), "--case", "bug", "--arm", "single").code == 0
    world.program("other", OTHER_BUILD)
    assert bench.on_the_study("replay", "--build", "other", "--name", "old").code == 0
    moves = [event for event in bench.record("bug/single.replays/old/repository") if event["event"] == "moved"]
    assert (moves[-1]["key"], moves[-1]["text"]) == ("r2/author", "O1: concede")
    expected = {
        "Replayed to old: bytes after round 1": f"{moves[-1]['sent']:,} (ours: 0%)",
        "Replayed to old: the same, without turns that only it asked for": "0",
    }
    check(bench.figures(), expected)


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
    assert bench.figures()["Known defects that block"] == ["0 of 1"]
    assert world.user_state() == before
    assert "labels.json has the answer" in bench.run(world.seats({}), "--case", "bug").err


def test_a_failed_call_is_no_miss_and_running_again_repeats_no_call(bench):
    world, only = bench.world, ("--case", "everyday", "--arm", "single")
    assert bench.run(world.seats({"reviewer": {"exit": 1}}), *only).code == 4
    result = bench.on_the_study("report")
    assert (result.code, result.out) == (4, "Left out, since not every arm has finished them: sound.\n")
    assert not (bench.study / "labels").exists()
    seats = world.seats({"reviewer": "[major] notes.txt:1 — too vague\n" + DISAGREE})
    assert bench.run(seats, *only).code == 0
    calls = len(world.calls)
    assert (bench.run(seats, *only).code, len(world.calls)) == (0, calls)
    assert bench.figures()["Changes blocked"] == ["1 of 1"]
    assert "other seats" in bench.run(["--author", "me", "--reviewer", "me"], *only).err


def test_the_seat_me_waits_and_its_moves_count_as_calls(bench):
    seats, only = ["--author", "me", "--reviewer", "me"], ("--case", "small", "--arm", "single")
    assert bench.run(seats, *only).code == 5
    (reply := bench.world.root / "reply").write_text(AGREE)
    assert bench.world.run("move", "--key", "r1/reviewer", "-F", reply, cwd=bench.study / "sound/single").code == 0
    figures = bench.figures()
    assert (figures["Calls"], figures["sound"]) == (["1"], ["passed"])
    assert "Bytes of briefs in round 1" not in figures


def test_a_label_that_is_not_one_of_the_four_is_refused_and_kept(bench):
    assert bench.run(bench.world.seats({"reviewer": SLOW + DISAGREE}), "--case", "Python", "--arm", "single").code == 0
    bench.figures()
    bench.label("bug", {"slow": ("slow", "mustfix")})
    result = bench.on_the_study("report")
    assert result.code == 2
    assert "bug/labels.json" in result.err and "'mustfix'" in result.err
    assert "mustfix" in (bench.study / "labels/bug/labels.json").read_text()


@pytest.mark.parametrize(
    ("change", "args", "said"),
    [
        ({"repo": "o/other"}, (), "git clone https://github.com/o/other"),
        ({"head": "0" * 40}, (), "lacks commit 000000000000"),
        ({"id": "../up"}, (), "cases[0].id"),
        ({"id": "sound"}, (), "two with one id"),
        ({}, ("--case", "huge"), "The ids are: bug, sound."),
        ({}, ("--", "--quick"), "for the arms to set"),
        ({}, ("--arm", "../up=--quick"), "There is no arm '../up'."),
        ({}, ("--arm", "duel"), "The arms are: debate, single, pair, thorough."),
    ],
)
def test_bad_input_is_refused_before_any_call(bench, change, args, said):
    bench.manifest.write_text(json.dumps({"cases": [bench.cases[0] | change, bench.cases[1]]}))
    result = bench.run(bench.world.seats({}), *args)
    assert (result.code, len(result.err.splitlines()), bench.study.exists()) == (2, 2, False), result.err
    assert said in result.err
