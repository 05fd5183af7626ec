"""Nothing is argued twice, and nothing is believed that was not argued here."""

import shutil
import tomllib

import pytest

from tests.support.gate import AGREES, CONCEDED, amend, gated, push, shown
from tests.support.world import AGREE, BLOCKER, BUGGY, DISAGREE, FIXED, GUARDED, REVISED


@pytest.fixture
def world(empty):
    empty.base = empty.commit({"stats.py": GUARDED, "notes.txt": "one\n"})
    empty.git("switch", "-q", "-c", "topic")
    empty.head = empty.commit({"stats.py": BUGGY}, "Simplify mean")
    return empty


def review(world, steps, *flags, **options):
    """The result, and the calls that were really made for it."""
    before = len(world.calls)
    result = world.debate(steps, *flags, target="topic", cache=True, **options)
    return result, len(world.calls) - before


def rebase(world, files):
    world.git("switch", "-q", "main")
    world.commit(files)
    world.git("rebase", "-q", "main", "topic")


@pytest.mark.parametrize(("steps", "code"), [(AGREES, 0), (CONCEDED, 1), ({"reviewer": BLOCKER + DISAGREE}, 3)])
def test_a_judged_change_costs_no_call_even_after_a_rebase(world, steps, code):
    first, _ = review(world, steps)
    rebase(world, {"notes.txt": "two\n"})
    again, calls = review(world, steps)
    assert (again.code, calls, again.json["id"], again.json["cached"]) == (code, 0, first.json["id"], True)
    assert (again.json["usage"]["calls"], again.json["head"]) == (0, world.git("rev-parse", "HEAD"))
    assert review(world, steps, "--estimate")[0].json["estimate"]["calls"]["max"] == 0
    assert review(world, steps, "--no-cache")[1] > 0


@pytest.mark.parametrize(
    ("first", "then", "recalled"),
    [
        (["--quick"], [], True),
        (["--thorough"], [], True),
        ([], ["--thorough"], False),
        (["--thorough", "--rounds", "1"], ["--thorough"], False),
        (["--classic"], ["--thorough"], False),
        (["--quick", "--constraint", "a"], ["--quick"], True),
        (["--quick"], ["--quick", "--constraint", "a"], False),
        (["--quick", "--goal", "Break it"], ["--quick"], True),
        (["--quick"], ["--quick", "--goal", "Break it"], False),
        (["--quick", "--proofs", "off"], ["--quick"], False),
        (["--quick"], ["--quick", "--test", "true"], True),
        (["--quick"], ["--quick", "--reviewer", "checks"], False),
        (["--quick", "--reviewer", "checks"], ["--quick"], True),
        (["--quick", "--author", "checks"], ["--quick"], True),
        (["--thorough", "--author", "checks"], ["--thorough"], False),
    ],
)
def test_only_the_same_reviewers_under_the_same_or_stricter_settings(world, first, then, recalled):
    assert review(world, AGREES, *first)[0].code == 0
    assert (review(world, AGREES, *then)[1] == 0) == recalled


@pytest.mark.parametrize("files", [{"REVIEW.md": "Be strict."}, {".debate.toml": ""}])
def test_new_rules_or_a_file_no_longer_ignored_call_for_a_new_debate(world, files):
    world.commit({"notes.txt": "two\n"})
    world.write({".debate.toml": 'ignore = "*.txt"'})
    review(world, AGREES, "--quick")
    world.write(files)
    assert review(world, AGREES, "--quick")[1] == 1


@pytest.mark.parametrize("steps", [{"reviewer": "Hm."}, {}])
def test_what_was_not_judged_is_not_remembered(world, steps):
    assert review(world, steps, "--quick")[0].code in (3, 4)
    assert review(world, AGREES, "--quick")[1] == 1


def test_a_later_objection_outweighs_an_older_pass(world):
    review(world, AGREES, "--thorough")
    review(world, CONCEDED, "--quick", "--no-cache")
    assert review(world, AGREES, "--quick")[0].code == 1
    assert review(world, AGREES, "--thorough")[0].code == 1


def test_after_apply_it_passes_and_without_the_revision_it_does_not(world):
    review(world, REVISED, "--quick")
    result, calls = review(world, REVISED, "--quick", "--commit")
    assert (result.code, calls, (world.repo / "stats.py").read_text()) == (0, 0, FIXED)
    result, calls = review(world, REVISED, "--quick")
    assert (result.code, calls) == (0, 0)
    world.git("reset", "-q", "--hard", "HEAD~1")
    result, calls = review(world, REVISED, "--quick")
    assert (result.code, calls) == (1, 0)
    rebase(world, {"notes.txt": "two\n"})
    world.git(*review(world, REVISED, "--quick")[0].json["next"].split()[1:])
    assert review(world, REVISED, "--quick")[0].code == 0


def test_the_folder_is_never_believed_and_comes_back_if_deleted(world):
    review(world, CONCEDED, "--quick")
    events = world.folders[0] / "events.jsonl"
    events.write_text(events.read_text().replace("changes-needed", "pass"))
    assert review(world, AGREES, "--quick")[0].code == 1
    shutil.rmtree(world.repo / ".debate")
    assert review(world, AGREES, "--quick")[1] == 0
    assert world.run("rule", "--dismiss", "O1").code == 0
    assert review(world, {}, "--quick")[0].code == 0
    world.git("clone", "-q", ".", clone := world.root / "clone")
    world.git("remote", "set-head", "origin", "main", cwd=clone)
    shutil.copytree(world.repo / ".debate", clone / ".debate")
    assert review(world, {}, "--quick", cwd=clone)[0].code == 4


class TestNewCommits:
    def test_only_they_are_debated(self, world):
        review(world, AGREES, "--quick")
        world.commit({"notes.txt": "LATER\n"})
        result, calls = review(world, AGREES, "--quick")
        assert (result.code, calls, result.json["since"]) == (0, 1, world.head)
        assert [file["path"] for file in result.json["files"] if file["reviewed"]] == ["notes.txt", "stats.py"]
        assert ("+LATER" in world.brief("r1/reviewer"), "if not xs" in world.brief("r1/reviewer")) == (True, False)
        # This is stricter than what read the first commit.
        assert review(world, AGREES, "--thorough")[0].json["since"] is None

    @pytest.mark.parametrize("steps", [CONCEDED, REVISED])
    @pytest.mark.parametrize(("closing", "passes"), [("O1: resolved\n", True), ("", False), ("O1: upheld\n", False)])
    def test_with_the_objections_that_were_open(self, world, steps, closing, passes):
        review(world, steps, "--quick")
        world.commit({"stats.py": FIXED.replace("max(len(xs), 1)", "(len(xs) or 1)")})
        result, _ = review(world, {"reviewer": closing + AGREE}, "--quick")
        assert "divides by zero" in world.brief("r1/reviewer")
        assert (result.code == 0, result.states["O1"] == "resolved") == (passes, passes)

    @pytest.mark.parametrize(("path", "code"), [("notes.txt", 1), ("stats.py", 0)])
    def test_what_the_referee_upheld_is_not_closed_by_words_alone(self, world, path, code):
        review(world, CONCEDED, "--quick")
        world.run("rule", "--uphold", "O1")
        world.commit({path: FIXED})
        assert review(world, {"reviewer": "O1: resolved\n" + AGREE}, "--quick")[0].code == code

    def test_a_debate_that_never_finished_leaves_its_blockers_but_vouches_for_nothing(self, world):
        assert review(world, {"reviewer": BLOCKER + DISAGREE, "author": {"exit": 1}}, "--quick")[0].code == 4
        world.commit({"notes.txt": "two\n"})
        result, _ = review(world, AGREES, "--quick", "--rounds", "1")
        assert (result.code, result.states, result.json["since"]) == (3, {"O1": "open"}, None)

    def test_a_carried_regression_needs_its_proof_to_pass(self, world):
        check = "case $(cat stats.py) in *if*|*max*) exit 0;; esac; echo gone; exit 1"
        proof = f"```proof\n# expect: gone\n{check}\n```\n"
        flags, resolves = ("--quick", "--proofs", "unsandboxed"), {"reviewer": "O1: resolved\n" + AGREE}
        result, _ = review(world, {**CONCEDED, "r1/reviewer": BLOCKER + proof + DISAGREE}, *flags)
        assert result.json["objections"][0]["proof"] == "regression"
        world.commit({"notes.txt": "two\n"})
        assert review(world, resolves, *flags)[0].code == 1
        world.commit({"stats.py": FIXED})
        assert review(world, resolves, *flags)[0].code == 0


class TestDismissals:
    MOVED = "[major] stats.py:4 — an empty list makes mean() divide by zero\n> return sum(xs) / len(xs)\n\n" + DISAGREE

    @pytest.fixture(autouse=True)
    def dismissed(self, world):
        world.write({".debate.toml": "# ours\r\nrounds = 2\r\n"})
        review(world, CONCEDED, "--quick")
        assert world.run("rule", "--dismiss", "O1", "-m", "Never empty.", "--share").code == 0
        world.write({"stats.py": "# one\n# two\n" + BUGGY})
        world.git("commit", "-qa", "--amend", "--no-edit")

    def test_it_survives_moved_lines_and_does_not_block_again(self, world):
        world.write({".debate.toml": None})
        result, calls = review(world, {"reviewer": self.MOVED}, "--quick")
        assert (result.code, result.states, calls) == (0, {"O1": "dismissed"}, 1)
        assert "Never empty." in world.brief("r1/reviewer")

    def test_another_fault_on_that_line_still_blocks(self, world):
        other = self.MOVED.replace("an empty list makes mean() divide by zero", "mean() exhausts a generator")
        assert review(world, {**CONCEDED, "r1/reviewer": other}, "--quick")[0].code == 1

    def test_upholding_takes_it_back(self, world):
        world.write({".debate.toml": None})
        review(world, {"reviewer": self.MOVED}, "--quick")
        assert world.run("rule", "--uphold", "O1").code == 1
        assert review(world, {**CONCEDED, "r1/reviewer": self.MOVED}, "--quick", "--no-cache")[0].code == 1

    def test_share_writes_it_for_the_team_but_a_change_cannot_bring_its_own(self, world):
        text = (world.repo / ".debate.toml").read_bytes().decode()
        assert text.startswith("# ours\r\nrounds = 2\r\n")
        assert [entry["reason"] for entry in tomllib.loads(text)["dismissed"]] == ["Never empty."]
        shutil.rmtree(world.repo / ".git/debate")
        steps = {**CONCEDED, "r1/reviewer": self.MOVED}
        assert review(world, steps, "--quick")[0].code == 0
        world.commit({})
        assert review(world, steps, "--quick")[0].code == 1


def test_a_pass_for_later_commits_falls_with_the_debate_that_it_rests_on(world):
    first = review(world, CONCEDED, "--quick")[0].json["id"]
    world.run("rule", "--dismiss", "O1")
    world.commit({"notes.txt": "two\n"})
    assert review(world, AGREES, "--quick")[0].code == 0
    assert world.run("rule", first, "--uphold", "O1").code == 1
    assert review(world, AGREES, "--quick")[0].code == 1


def test_half_of_a_revision_that_left_the_path_filter_is_not_the_revision(world):
    steps = {**REVISED, "r2/author": {"say": "O1: revise", "write": {"stats.py": FIXED, "notes.txt": "needed\n"}}}
    review(world, steps, "--quick", "--", "stats.py")
    world.commit({"stats.py": FIXED})
    assert review(world, AGREES, "--quick", "--", "stats.py")[1] > 0


class TestWhatAPassCovers:
    def test_commits_that_were_read_one_by_one_are_read_together_even_when_squashed(self, world):
        for text in ("two\n", "three\n"):
            assert world.debate(AGREES, "--quick", cache=True).code == 0
            world.commit({"notes.txt": text})
        world.debate(AGREES, "--quick", cache=True)
        world.git("reset", "-q", "--soft", "main")
        world.git("commit", "-qm", "Squashed")
        result, calls = review(world, {}, "--quick")
        assert (result.outcome, calls) == ((0, "CONSENSUS", "pass", "already-read"), 0)
        assert all(file["reviewed"] for file in result.json["files"])
        assert review(world, {}, "--quick", "--estimate")[0].json["estimate"]["calls"]["max"] == 0

    def test_an_amend_that_only_adds_a_file_has_only_that_read(self, world):
        review(world, AGREES, "--quick")
        amend(world, {"new.py": "NEW = 1\n"})
        review(world, AGREES, "--quick")
        assert ("+NEW = 1" in world.brief("r1/reviewer"), "if not xs" in world.brief("r1/reviewer")) == (True, False)

    def test_a_part_of_what_was_read_together_is_read_again(self, world):
        amend(world, {"caller.py": "GUARD = 1\n"})
        review(world, AGREES, "--quick")
        amend(world, {"caller.py": None})
        assert review(world, AGREES, "--quick")[1] == 1

    def test_a_file_that_is_put_back_after_the_reading_is_shown(self, world):
        amend(world, {"notes.txt": "guarded here\n"})
        review(world, AGREES, "--quick")
        world.commit({"notes.txt": "one\n"})
        assert (review(world, AGREES, "--quick")[1], "-guarded here" in shown(world)) == (1, True)

    @pytest.mark.parametrize(("middle", "calls"), [(GUARDED + "A = 1\n", 0), (GUARDED + "UNSEEN = 1\n", 1)])
    def test_a_wider_pass_covers_only_the_lines_that_it_showed(self, world, middle, calls):
        world.git("reset", "-q", "--hard", "main")
        world.commit({"stats.py": middle})
        world.commit({"stats.py": GUARDED + "A = 1\nB = 2\n"})
        review(world, AGREES, "--quick")
        assert world.debate(AGREES, "--quick", cache=True).code == 0
        assert len(world.calls) == 1 + calls

    def test_a_reading_through_a_path_filter_covers_only_those_paths(self, world):
        amend(world, {"other.py": "OTHER = 1\n"})
        review(world, AGREES, "--quick", "--", "stats.py")
        assert (review(world, AGREES, "--quick")[1], "+OTHER = 1" in world.brief("r1/reviewer")) == (1, True)


def test_the_same_command_goes_on_with_a_debate_that_did_not_finish(world):
    assert review(world, {**CONCEDED, "author": {"exit": 1}}, "--quick")[0].code == 4
    result, calls = review(world, CONCEDED, "--quick")
    assert (result.code, calls, len(world.folders), result.json["cached"]) == (1, 1, 1, False)


@pytest.mark.parametrize("name", ["draft.py", "draft.log"])
def test_a_review_of_a_rename_has_not_read_the_file(world, name):
    gated(world, "HEAD")
    world.commit({name: "NEVER_SHOWN = 1\n" + "".join(f"w{n} = {n}\n" for n in range(6000)), "b.py": "b = 1\n"})
    if name.endswith(".log"):
        assert world.run("review", "HEAD", "--quick").code == 0
    world.git("mv", name, "run.py")
    world.commit({})
    assert world.run("review", "HEAD", "--quick").code == 0
    assert "NEVER_SHOWN" not in shown(world)
    result = push(world, "origin", "topic:main")
    assert (result.code, "NEVER_SHOWN" in shown(world)) == (0, True), result.err
