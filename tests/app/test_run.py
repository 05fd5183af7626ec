"""resume, rule, show and list, and what they believe of a debate folder."""

import json
import shutil

import pytest

from tests.support.world import AGREE, BLOCKER, DISAGREE, REVISED, finish, wait_for

OBJECTS = {"reviewer": BLOCKER + DISAGREE}


@pytest.fixture
def escalated(world):
    world.result = world.debate(OBJECTS, "--rounds", "1")
    return world


def edit_events(world, old, new):
    path = world.folders[0] / "events.jsonl"
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_a_finished_debate_repeats_its_outcome_without_a_call(escalated):
    before = escalated.read("events.jsonl"), escalated.keys
    for args, code in (
        (["resume", "--json"], 3),
        (["show", "--format", "json"], 0),
        (["show", "simplify", "--json"], 0),
    ):
        again = escalated.run(*args)
        assert (again.code, again.json) == (code, escalated.result.json)
    assert (escalated.read("events.jsonl"), escalated.keys) == before


def test_show(escalated):
    assert "report() passes an empty list" in escalated.run("show").out
    markdown = escalated.run("show", "--format", "markdown").out
    assert markdown == escalated.read("verdict.md") + "\n" + escalated.read("transcript.md")


def test_a_taken_name_gets_a_number_and_the_latest_is_the_default(escalated):
    second = escalated.debate({"reviewer": "O1: withdrawn\n" + AGREE}, "--quick").json["id"]
    first = escalated.result.json["id"]
    assert second == f"{first}-2"
    assert escalated.run("show", "--json").json["id"] == second
    assert escalated.run("show", f".debate/{first}/", "--json").json["id"] == first
    assert [debate["id"] for debate in escalated.run("list", "--json").json["debates"]] == [second, first]
    assert escalated.run("list").out == f"{second}  May go\n{first}    Needs your decision: 1 fault\n"
    assert escalated.run("show", "simplify").refused("fits 2 debates")
    assert escalated.run("show", "other").refused("git debate list")


def test_a_new_debate_does_not_take_over_an_old_ones_revisions(world):
    first = world.debate(REVISED).json["id"]
    shutil.rmtree(world.repo / ".debate")
    assert world.debate(REVISED).json["id"] == f"{first}-2"


def test_without_debates(world):
    assert world.run("show").refused("no debate")
    assert (world.run("list").code, world.run("list", "--json").json["debates"]) == (0, [])


def test_rulings(escalated):
    assert escalated.run("rule", "--uphold", "o1", "--json").outcome == (1, "CONSENSUS", "changes-needed", "ruled")
    assert escalated.run("rule", "--dismiss", "O1", "-m", "Meant.", "--json").outcome == (
        0,
        "CONSENSUS",
        "pass",
        "ruled",
    )
    assert escalated.keys == ["r1/reviewer"]
    assert "Dismissed by the referee" in escalated.read("verdict.md")


def test_a_question_without_a_terminal_escalates_and_a_ruling_answers_it(world):
    result = world.debate({"r1/reviewer": "VERDICT: NEEDS-USER — must [] work?", "reviewer": AGREE})
    assert (result.code, result.json["questions"]) == (3, [{"role": "reviewer", "text": "must [] work?"}])
    assert "must [] work?" in world.read("verdict.md")
    assert world.run("rule", "-m", "No, never.").code == 0
    assert "No, never." in world.brief("r2/reviewer")


@pytest.mark.parametrize(
    ("flags", "word"),
    [
        ([], "empty"),
        (["-m", " "], "empty"),
        (["--dismiss", "O9"], "are O1"),
        (["--dismiss", "1", "--uphold", "O1"], "both"),
    ],
)
def test_a_bad_ruling_changes_nothing(escalated, flags, word):
    before = escalated.read("events.jsonl")
    assert escalated.run("rule", *flags).refused(word)
    assert escalated.read("events.jsonl") == before


def test_an_unfinished_debate_cannot_be_ruled_into_a_pass(world):
    world.debate({**OBJECTS, "author": {"exit": 1}})
    assert world.run("rule", "--dismiss", "O1").refused("not finished", "git debate resume")


def test_a_running_debate_is_locked_and_has_no_stale_verdict(world):
    world.debate(
        {"r1/reviewer": AGREE, "author": {"sh": f"until [ -f {world.root}/go ]; do sleep 0.05; done"}}, "--quick"
    )
    process = world.start("rule", "-m", "Look again.")
    wait_for(lambda: "r2/author" in world.keys)
    assert not (world.folders[0] / "verdict.md").exists()
    assert world.run("resume").refused("Another run")
    assert world.run("show", "--json").outcome == (0, "INCOMPLETE", "undecided", "running")
    (world.root / "go").touch()
    assert finish(process).code == 4


def test_a_debate_from_another_clone_is_read_but_not_believed(world):
    name = world.debate({"reviewer": AGREE}, "--quick").json["id"]
    world.git("add", "-f", ".debate")
    world.git("commit", "-qm", "Share")
    world.git("clone", "-q", ".", clone := world.root / "clone")
    assert world.run("show", cwd=clone).code == 0
    assert world.run("resume", cwd=clone).refused("not started in this clone")
    assert world.run("rule", "-m", "Again.", cwd=clone).refused("git debate trust")
    assert world.keys == ["r1/reviewer"]
    assert "seat.py" in world.run("trust", name, cwd=clone).out
    assert world.run("resume", cwd=clone).code == 0


def test_a_damaged_record_is_named_and_left_alone(escalated):
    edit_events(escalated, '"event":"tallied"', '"event":"tal')
    before = escalated.read("events.jsonl")
    assert escalated.run("resume").refused("damaged at line 4")
    listing = escalated.run("list")
    assert (listing.code, "damaged" in listing.err, escalated.read("events.jsonl")) == (0, True, before)


def test_a_record_of_a_later_format(escalated):
    edit_events(escalated, '"version":1', '"version":2')
    assert escalated.run("show").refused("Upgrade")


def test_the_stored_reading_counts_and_the_text_is_not_parsed_again(world):
    # The opening fails, so the reviewer's move is stored before the round is tallied.
    assert world.debate({**OBJECTS, "author": {"exit": 1}}, "--thorough", "--rounds", "1").code == 4
    edit_events(world, "VERDICT: DISAGREE", "VERDICT: AGREE")
    edit_events(world, "[major]", "[minor]")
    world.seats({})
    assert world.run("resume").code == 3


def test_a_record_that_no_longer_replays_is_continued_from_its_transcript(world):
    world.debate({"r1/reviewer": BLOCKER + DISAGREE})
    edit_events(world, "r1/reviewer", "round1/critic")
    calls = world.keys
    assert world.run("resume").refused("does not replay", "--from-transcript")
    assert world.keys == calls
    world.seats({**OBJECTS, "r2/author": "O1: concede"})
    assert world.run("resume", "--from-transcript").code == 1
    assert "### Ledger — round 1" in world.brief("r1/reviewer")


def test_a_transcript_that_was_edited_is_only_added_to(escalated):
    path = escalated.folders[0] / "transcript.md"
    path.write_text(edited := "My note.\n" + path.read_text())
    escalated.run("rule", "--dismiss", "O1")
    assert path.read_text().startswith(edited + "\n### Referee ruling")


def test_a_debated_commit_that_is_gone(world):
    world.debate({})
    world.git("reset", "-q", "--hard", "HEAD~1")
    world.git("reflog", "expire", "--expire=now", "--all")
    world.git("gc", "-q", "--prune=now")
    assert world.run("resume").refused("no longer in this repository")
    assert json.loads(world.run("show", "--json").out)["head"] == world.head
