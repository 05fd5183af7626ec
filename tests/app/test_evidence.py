"""A blocker belongs to the code: what it survives, what ends it, and which changes it leaves alone."""

import shutil
import sys

import pytest

from git_debate import history
from tests.support.gate import (
    AGREES,
    CONCEDED,
    PROOF,
    PROVED,
    RESOLVES,
    add_remote,
    amend,
    conceded,
    gated,
    objection,
    push,
    teammate_pushes,
    unchecked,
)
from tests.support.subjects import inside
from tests.support.world import AGREE, BLOCKER, BUGGY, DISAGREE, FIXED, GUARDED, MINOR, REVISED

OTHER = "\n\ndef longest(names):\n    return sorted(names, key=len)[-1]\n"
DISPUTED = {"reviewer": BLOCKER + DISAGREE, "author": "O1: rebut — stats.py:1"}
CART = (
    "function total(items, n) {\n  let sum = 0;\n  for (let i = 0; i < n; i++) sum += items[i];\n  return sum;\n}\n\n"
    "module.exports = { total };\n"
)
SERVICES = "services:\n  web:\n    privileged: false\n  db:\n    image: db:15\n"
either = pytest.mark.parametrize("steps", [PROVED, CONCEDED], ids=["proved", "unproved"])


@pytest.fixture
def world(world):
    world.configure('proofs = "unsandboxed"\n')
    return gated(world)


def blocked(world, steps):
    """A review has raised the blocker. From now on the reviewer calls everything resolved."""
    assert world.debate(steps, "--quick", cache=True).code in (1, 3, 4)
    world.seats(RESOLVES)
    return len(world.calls)


def goes(world, *args):
    return push(world, "origin", *(args or ["HEAD:refs/heads/main"])).code == 0


def rebase(world):
    teammate_pushes(world, {"theirs.txt": "x\n"})
    world.git("pull", "-q", "--rebase", "origin", "main")


def squash(world):
    world.commit({"notes.txt": "more\n"})
    world.git("reset", "-q", "--soft", "origin/main")
    world.git("commit", "-qm", "All in one")


def cherry_pick(world):
    world.git("switch", "-qc", "other", "origin/main")
    world.commit({"other.txt": "x\n"})
    world.git("cherry-pick", world.head)


def collect_garbage(world):
    amend(world, {"notes.txt": "more\n"})
    shutil.rmtree(world.repo / ".debate")
    world.git("reflog", "expire", "--expire=now", "--all")
    world.git("gc", "-q", "--prune=now")


HABITS = {
    "nothing": lambda world: None,
    "a comment": lambda world: amend(world, {"stats.py": BUGGY.replace(":\n", ":\n    # never empty\n")}),
    "another function": lambda world: world.commit({"stats.py": BUGGY + OTHER}),
    "a test": lambda world: world.commit({"tests/test_stats.py": "def test_it():\n    assert mean([2]) == 2\n"}),
    "a rebase": rebase,
    "a squash": squash,
    "a cherry-pick": cherry_pick,
    "a renamed file": lambda world: amend(world, {"stats.py": None, "averages.py": BUGGY}),
    "a renamed function": lambda world: amend(world, {"stats.py": BUGGY.replace("mean", "average")}),
    "collected garbage": collect_garbage,
}


@either
@pytest.mark.parametrize("habit", HABITS)
def test_a_blocker_survives_and_stops_the_push_without_a_call(world, steps, habit):
    calls = blocked(world, steps)
    HABITS[habit](world)
    assert (goes(world), len(world.calls)) == (False, calls)


@either
@pytest.mark.parametrize(
    "flags",
    [["--no-cache"], ["--classic"], ["--proofs", "off"], ["--goal", "Speed"], ["--reviewer", "checks"], ["--worktree"]],
    ids=" ".join,
)
def test_a_blocker_survives_a_review_under_other_settings(world, steps, flags):
    blocked(world, steps)
    if flags == ["--worktree"]:
        world.git("reset", "-q", "HEAD~1")
    target = [] if flags == ["--worktree"] else ["HEAD"]
    assert world.run("review", *target, *flags).code == 1


@either
def test_a_blocker_survives_new_names_for_its_function_and_its_parameter(world, steps):
    blocked(world, steps)
    amend(world, {"stats.py": BUGGY.replace("mean", "average").replace("xs", "values")})
    world.seats({**CONCEDED, "r1/reviewer": AGREE})
    assert (world.run("status").code, goes(world)) == (1, False)


def test_a_blocker_survives_its_file_being_ignored(world):
    blocked(world, CONCEDED)
    world.configure('ignore = ["*.py"]\n')
    assert (world.run("review", "HEAD").code, goes(world)) == (1, False)


@either
def test_a_blocker_survives_a_failed_call_and_a_debate_from_its_transcript(world, steps):
    blocked(world, {**steps, "author": {"exit": 1}})
    world.seats({**RESOLVES, "reviewer": AGREE})
    assert (world.run("resume", "--from-transcript").code, goes(world)) == (1, False)


def test_a_blocker_survives_any_number_of_later_debates(world, monkeypatch):
    blocked(world, CONCEDED)
    world.git("switch", "-qc", "other", "origin/main")
    world.commit({"notes.txt": "more\n"})
    passed = world.debate(AGREES, "--quick").json["id"]
    monkeypatch.setattr(history, "MAX_DEBATES", 3)
    with inside(world) as repo:
        memory = history.History(repo)
        record = memory.record(passed)
        for number in range(6):
            memory.remember(type(record)(f"later-{number}", record.events))
        assert len(memory.entries()) == 4
    assert not goes(world, "main")


def test_a_pass_that_was_under_way_does_not_outweigh_a_blocker_found_since(world):
    first = world.debate({"reviewer": {"exit": 1}}, "--quick").json["id"]
    world.debate(PROVED, "--quick")
    world.seats(AGREES)
    result = world.run("resume", first, "--json")
    assert (result.outcome, result.json["next"]) == (
        (1, "CONSENSUS", "changes-needed", "known-blocker"),
        "git debate status",
    )
    assert world.run("comment", first, "--dry-run").out.startswith("## Blocked: ")


def proved_by(script):
    return conceded(f"{BLOCKER}```proof\n# expect: ZeroDivisionError\n{script}\n```\n\n")


class TestWhatItsProofCannotBeFooledBy:
    def test_an_edit_of_the_tests(self, world):
        amend(world, {"test_stats.py": "import stats\nstats.mean([])\n"})
        calls = blocked(
            world,
            {
                **proved_by(f"{sys.executable} -S test_stats.py"),
                "author": "O1: rebut",
                "reviewer": "O1: upheld\n" + DISAGREE,
            },
        )
        world.commit({"test_stats.py": "import stats\n", "stats.py": BUGGY.replace("xs", "values")})
        world.seats(RESOLVES)
        assert (goes(world), len(world.calls)) == (False, calls)
        assert "Its proof still fails: ZeroDivisionError: division by zero" in world.run("status").out
        # The debate that takes the blocker over still judges by the tests as they were.
        token = {"say": "O1: revise", "write": {"stats.py": BUGGY.replace("xs", "numbers")}}
        world.seats({"r1/reviewer": "O1: upheld\n" + DISAGREE, "author": token, "reviewer": RESOLVES["reviewer"]})
        result = world.run("review", "origin/main..HEAD", "--quick", "--rounds", "2", "--json").json
        assert [revision["accepted"] for revision in result["revisions"]] == [False]

    def test_an_edit_of_the_text_that_it_reads(self, world):
        script = 'case "$(cat stats.py)" in *"if not"*|*max*) exit 0;; esac; echo ZeroDivisionError; exit 1'
        calls = blocked(world, proved_by(script))
        world.commit({"stats.py": BUGGY + "# if not xs\n"})
        world.seats(RESOLVES)
        assert (goes(world), len(world.calls)) == (False, calls)
        world.commit({"stats.py": FIXED})
        assert goes(world)
        assert "### O1" in world.brief("r1/reviewer")

    def test_one_lucky_pass(self, world):
        luck = world.root / "luck"
        blocked(
            world, proved_by(f"[ -e {luck} ] && rm {luck} && exit\n{sys.executable} -Sc 'import stats; stats.mean([])'")
        )
        luck.touch()
        assert world.run("status").code == 1
        assert not luck.exists()


class TestWhatEndsIt:
    def test_its_proof_passes_and_the_reviewer_is_not_asked_about_it(self, world):
        blocked(world, PROVED)
        amend(world, {"stats.py": FIXED})
        world.seats(AGREES)
        assert (
            goes(world),
            "divides by zero on an empty list" in world.brief("r1/reviewer").partition("<example>")[0],
        ) == (True, False)

    def test_not_a_rewrite_after_which_its_proof_still_fails(self, world):
        calls = blocked(world, PROVED)
        amend(world, {"stats.py": "def mean(values):\n    total = sum(values)\n    return total / len(values)\n"})
        assert (goes(world), len(world.calls)) == (False, calls)

    @pytest.mark.parametrize(
        "files",
        [{"stats.py": FIXED}, {"report.py": "def report(day):\n    return mean(day) if day else 0\n"}],
        ids=["in the function", "in a caller"],
    )
    def test_without_a_proof_only_the_reviewer_can_call_it_fixed_and_is_asked_once(self, world, files):
        blocked(world, CONCEDED)
        world.commit(files)
        world.seats({**CONCEDED, "r1/reviewer": AGREE})
        assert not goes(world)
        world.seats(RESOLVES)
        assert world.run("review", "origin/main..HEAD", "--quick", "--no-cache").code == 0
        world.commit({"notes.txt": "more\n"})
        world.seats(AGREES)
        assert goes(world)

    def test_a_fix_says_nothing_for_the_commit_before_it(self, world):
        blocked(world, CONCEDED)
        world.commit({"stats.py": FIXED})
        assert world.run("review", "origin/main..HEAD", "--quick").code == 0
        assert not goes(world, "HEAD~1:main")

    def test_a_proof_that_a_rename_broke_does_not_keep_a_fix_from_counting(self, world):
        blocked(
            world,
            {
                **PROVED,
                "r1/reviewer": BLOCKER
                + PROOF.replace("case", "cat stats.py >/dev/null\ncase").replace("*.py", "stats.py")
                + DISAGREE,
            },
        )
        amend(world, {"stats.py": None, "averages.py": BUGGY})
        assert not goes(world)
        amend(world, {"averages.py": FIXED})
        assert goes(world)

    def test_not_a_proof_that_passes_only_because_the_file_that_it_names_is_gone(self, world):
        script = 'case "$(cat stats.py)" in *"/ len(xs)"*) ;; *) exit 0;; esac\n'
        naming = PROOF.replace("case", script + "case")
        blocked(world, conceded(BLOCKER + naming))
        amend(world, {"stats.py": None, "averages.py": BUGGY})
        assert not goes(world)

    def test_a_fix_lasts_only_while_all_of_it_is_there(self, world):
        report = "def report(xs):\n{}    return mean(xs)\n"
        amend(world, {"report.py": report.format("")})
        blocked(world, CONCEDED)
        guarded = report.format("    if not xs:\n        return 0\n")
        world.commit({"stats.py": BUGGY.replace("(xs):", "(xs: list):"), "report.py": guarded})
        assert world.run("review", "origin/main..HEAD", "--quick").code == 0
        world.commit({"report.py": report.format("")})
        world.seats(AGREES)
        assert not goes(world)

    @pytest.mark.parametrize(
        ("path", "sound", "fault", "edit"),
        [
            ("cart.js", CART, ("i < n", "i <= n"), ("{ total }", "{ total, TAX }")),
            ("deploy.yml", SERVICES, ("privileged: false", "privileged: true"), ("db:15", "db:16")),
        ],
        ids=["a list of exports", "another service"],
    )
    def test_not_an_edit_that_only_shares_its_file(self, world, path, sound, fault, edit):
        world.git("reset", "-q", "--hard", "origin/main")
        world.commit({path: sound})
        unchecked(world, "origin", "main")
        faulty = sound.replace(*fault)
        world.commit({path: faulty})
        line = faulty.split("\n")[2].strip()
        blocked(world, conceded(objection(f"{path}:3", "it goes too far", line)))
        world.commit({path: faulty.replace(*edit)})
        assert not goes(world)

    @pytest.mark.parametrize(("word", "code"), [("withdrawn", 0), ("lowered", 0), ("resolved", 1)])
    def test_a_withdrawal_or_a_lowering_on_the_merits(self, world, word, code):
        blocked(world, DISPUTED)
        amend(world, {"notes.txt": "more\n"})
        world.seats({**RESOLVES, "reviewer": f"O1: {word} — no caller passes one\n" + AGREE})
        assert push(world, "--dry-run", "origin", "main").code == code
        amend(world, {"notes.txt": "still more\n"})
        world.seats({**RESOLVES, "reviewer": AGREE})
        assert push(world).code == code

    @either
    def test_a_dismissal_in_any_debate_that_holds_it(self, world, steps):
        blocked(world, steps)
        amend(world, {"stats.py": None, "averages.py": BUGGY})
        assert not goes(world)
        world.seats(AGREES)
        assert world.run("rule", "--dismiss", "O1").code == 0
        assert push(world, "--dry-run", "origin", f"{world.head}:refs/heads/main").code == 0
        assert goes(world)

    @pytest.mark.parametrize(
        ("edit", "code"),
        [
            ({"stats.py": BUGGY.replace(":\n", ":\n    xs = xs or [0]\n") + OTHER}, 1),
            ({"stats.py": BUGGY + OTHER + "\n", "report.py": "def report(day):\n    return mean(day or [0])\n"}, 1),
            ({"stats.py": BUGGY + OTHER.replace("names", "words")}, 0),
        ],
        ids=["its function", "its caller", "another function"],
    )
    def test_not_a_withdrawal_after_a_revision_has_touched_its_code(self, world, edit, code):
        amend(world, {"stats.py": BUGGY + OTHER})
        steps = {
            "r1/reviewer": BLOCKER + objection("stats.py:5", "the longest name is lost", "return sorted") + DISAGREE,
            "author": {"say": "O1: rebut — it gives 0\nO2: revise — tidied", "write": edit},
            "reviewer": "O1: withdrawn — it is guarded\nO2: resolved\n" + AGREE,
        }
        first = world.debate(steps, "--quick", cache=True).json["objections"][0]
        assert first["state"] == ("resolved" if code else "withdrawn")

    @pytest.mark.parametrize("edit", [("", ""), ("count", "number")], ids=["as it was", "with a name changed"])
    @pytest.mark.parametrize(("right", "wrong"), [("items", "itmes"), ("low", "high")])
    def test_not_an_unapplied_fix_that_changes_only_a_word(self, world, right, wrong, edit):
        def label(word):
            return {"label.py": f"def label(count):\n    text = str(count)\n    return text + {word}\n"}

        world.commit({"stats.py": GUARDED, **label(right)})
        unchecked(world, "origin", "main")
        world.head = world.commit(label(wrong))
        steps = {
            "r1/reviewer": "[major] label.py:3 — it is the wrong word\n\n" + DISAGREE,
            "r2/author": {"say": "O1: revise", "write": label(right)},
            "r2/reviewer": "O1: resolved\n" + AGREE,
        }
        assert world.debate(steps, cache=True).code == 1
        amend(world, {"label.py": label(wrong)["label.py"].replace(*edit), "notes.txt": "more\n"})
        status = world.run("status")
        assert (status.code, "A fix is ready" in status.out) == (1, True)

    def test_not_an_upheld_minor_point(self, world):
        assert world.debate({"reviewer": MINOR + AGREE, "author": "O1: concede"}, "--quick", cache=True).code == 0
        assert push(world, "--dry-run", "origin", "main").code == 0
        assert world.run("rule", "--uphold", "O1").code == 1
        assert push(world).code == 1


class TestWhatItLeavesAlone:
    @either
    def test_a_branch_without_the_fault_that_edits_the_same_file(self, world, steps):
        blocked(world, steps)
        world.git("switch", "-qc", "other", "origin/main")
        world.commit({"stats.py": GUARDED + OTHER})
        world.seats(AGREES)
        assert goes(world, "other")

    @either
    @pytest.mark.parametrize(
        "files",
        [
            {"stats.py": BUGGY + OTHER},
            {"stats.py": BUGGY.replace("xs", "values")},
            {"stats.py": None, "averages.py": BUGGY},
        ],
        ids=["beside it", "in it", "moving it"],
    )
    def test_a_push_on_top_of_a_remote_that_has_it(self, world, steps, files):
        blocked(world, steps)
        unchecked(world, "origin", "main")
        world.commit(files)
        world.seats(AGREES)
        assert goes(world)

    def test_a_push_that_makes_the_fault_read_as_it_first_did_on_a_remote_that_has_it(self, world):
        blocked(world, PROVED)
        world.commit({"stats.py": BUGGY.replace("    return", "    print(xs)\n    return")})
        unchecked(world, "origin", "main")
        world.commit({"stats.py": BUGGY})
        world.seats(AGREES)
        assert goes(world)

    def test_the_sound_line_that_an_abandoned_branch_had_broken(self, world):
        sound = "def fits(n, limit):\n    return n >= 0 and n < limit\n"
        world.git("reset", "-q", "--hard", "origin/main")
        world.commit({"fits.py": sound})
        world.git("switch", "-qc", "attempt")
        world.commit({"fits.py": sound.replace("n < limit", "n <= limit")})
        blocked(world, conceded(objection("fits.py:2", "off by one", "return n >= 0 and n <= limit")))
        add_remote(world, "mirror")
        world.seats(AGREES)
        assert push(world, "mirror", "main").code == 0

    def test_another_branch_when_the_blocker_is_in_a_caller_and_was_upheld_twice(self, world):
        report = "def report(xs):\n    return mean(xs)\n\n\ndef title():\n    return '{}'\n"
        world.git("reset", "-q", "--hard", "origin/main")
        world.commit({"report.py": report.format("a")})
        unchecked(world, "origin", "main")
        world.commit({"stats.py": BUGGY})
        raised = objection("report.py:2", "report crashes on an empty day", "return mean(xs)")
        upholds = {**DISPUTED, "reviewer": "O1: upheld — stats.py:1\n" + DISAGREE}
        blocked(world, {**upholds, "r1/reviewer": raised + DISAGREE})
        assert world.debate(upholds, "--quick").states == {"O1": "open"}
        world.git("switch", "-qc", "other", "origin/main")
        world.commit({"report.py": report.format("b")})
        world.seats(AGREES)
        assert (goes(world, "other"), goes(world, "main")) == (True, False)

    def test_a_merge_of_a_main_that_has_it(self, world):
        blocked(world, PROVED)
        unchecked(world, "origin", "main", f"{world.base}:refs/heads/topic")
        world.git("switch", "-q", "topic")
        world.commit({"mine.txt": "x\n"})
        world.git("merge", "-q", "--no-edit", "main")
        world.seats(AGREES)
        assert goes(world, "topic")

    def test_no_proof_is_run_for_files_that_the_change_leaves_alone(self, world):
        log = world.root / "runs"
        blocked(world, {**PROVED, "r1/reviewer": BLOCKER + PROOF.replace("case", f"echo >> {log}\ncase") + DISAGREE})
        runs = log.read_text()
        world.git("switch", "-qc", "other", "origin/main")
        world.commit({"report.py": "def report(day):\n    return mean(day)\n"})
        world.seats(AGREES)
        assert (goes(world, "other"), log.read_text()) == (True, runs)

    def test_an_accepted_revision_wherever_it_is_taken(self, world):
        blocked(world, REVISED)
        revision = world.run("show", "--json").json["revisions"][0]["commit"]
        amend(world, {"notes.txt": "more\n"})
        world.git("cherry-pick", revision)
        world.seats(AGREES)
        assert goes(world)


class TestEvidenceThatCannotBeRead:
    def test_a_damaged_entry_is_made_again_from_the_record(self, world):
        blocked(world, CONCEDED)
        for path in world.repo.glob(".git/debate/memory/*.entry"):
            path.write_text("{")
        amend(world, {"notes.txt": "more\n"})
        assert not goes(world)

    @pytest.mark.parametrize("pattern", ["2*", "dismissed.json"])
    def test_what_cannot_be_made_again_lets_nothing_go(self, world, pattern):
        blocked(world, CONCEDED)
        world.run("rule", "--dismiss", "O1")
        for path in world.repo.glob(f".git/debate/memory/{pattern}"):
            path.write_text("{\n")
        world.configure("hook_allow_unreviewed = true\n")
        assert world.run("review", "HEAD").refused("is damaged", "delete")
        result = push(world)
        assert (result.code, "cannot be told" in result.err) == (1, True)


OLD_FAULT = "```proof\n# expect: gone\necho gone; exit 1\n```\n\n"
AIMS = {
    "a caller": objection("report.py:2", "report crashes on an empty day", "return mean(xs)"),
    "an untouched function": objection("stats.py:6", "it fails on no names", "return sorted(names, key=len)[-1]"),
    "an unrelated file": objection("notes.txt:1", "the note is now wrong", "one"),
    "a deleted file": objection("old.py:1", "callers still need it", "-OLD = 1"),
    "a file that is not there": objection("nowhere.py:3", "it is not migrated", "x = 1"),
    "a line that is not there": objection("stats.py:99", "it overflows", "x = 1"),
    "no file": "[major] — the new behaviour has no migration note\nIt breaks.\n\n",
}


@pytest.mark.parametrize("proof", ["", PROOF, OLD_FAULT], ids=["unproved", "a regression", "failing on the base too"])
@pytest.mark.parametrize("aim", AIMS)
def test_wherever_a_blocker_points_it_stops_the_change_it_was_raised_against_every_time(world, aim, proof):
    world.git("reset", "-q", "--hard", "origin/main")
    report = "def report(xs):\n    return mean(xs)\n"
    world.commit({"stats.py": GUARDED + OTHER, "report.py": report, "old.py": "OLD = 1\n", "notes.txt": "one\n"})
    unchecked(world, "origin", "main")
    world.commit({"stats.py": BUGGY + OTHER, "old.py": None})
    world.seats(conceded(AIMS[aim] + proof))
    first = goes(world)
    world.seats(AGREES)
    assert (first, goes(world)) == (False, False)
