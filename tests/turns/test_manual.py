"""The seat `me`, `next`, `move`, and the skill that uses them."""

import re
import shlex
from pathlib import Path

import pytest

from tests.support.formats import CLOSING, SCRIPT, SUPPORT
from tests.support.terminal import Terminal
from tests.support.world import AGREE, BLOCKER, BUGGY, DISAGREE, FIXED, REVISED, ROOT

REVISE = "O1: revise — the divisor is never zero now"


def move(world, key, text):
    (world.root / "move.md").write_text(text)
    return world.run("move", "--key", key, "--file", world.root / "move.md", "--json")


def waiting(run):
    assert run.outcome == (5, "WAITING", "undecided", "waiting"), run.err
    return [entry["key"] for entry in run.json["waiting"]]


def defending(world, target="HEAD", script=REVISED):
    reviewer = world.seats(script)[1]
    assert waiting(world.run("review", target, "--author", "me", "--reviewer", reviewer, "--json")) == ["r2/author"]
    return world


def test_the_author_of_a_review_revises_by_committing(world):
    listed = defending(world).run("next")
    assert listed.code == 0
    assert all(
        words in listed.out for words in ("==> r2/author (author)", "divides by zero", "commit your edits to main")
    )
    (entry,) = world.run("next", "--json").json["waiting"]
    assert Path(entry["brief"]).read_text() in listed.out
    assert waiting(world.run("resume", "--json")) == ["r2/author"]
    assert world.read("verdict.md").startswith("Status: WAITING")

    events = world.read("events.jsonl")
    world.write({"stats.py": FIXED})
    assert move(world, "r2/author", REVISE).refused("main holds nothing new", "r2-author.draft.md")
    assert world.read("waiting/r2-author.draft.md") == REVISE
    assert move(world, "r3/author", REVISE).refused("is not wanted")
    assert move(world, "r2/reviewer", AGREE).refused("is not wanted")
    assert move(world, "r2/author", "I fixed it.").refused("answers none of O1")
    assert move(world, "r2/author", "O7: rebut — no").refused("no objection O7")
    assert move(world, "r2/author", " \n").refused("empty")
    assert world.read("events.jsonl") == events

    fix = world.commit({}, "Guard mean")
    before, run = world.user_state(), move(world, "r2/author", REVISE)
    assert (run.outcome, run.states) == ((0, "CONSENSUS", "pass", "agreed"), {"O1": "resolved"}), run.err
    assert (run.json["applied"], run.json["usage"]["calls"]) == (fix, 3)
    assert "max(len(xs), 1)" in world.brief("r2/reviewer")
    assert world.user_state() == before
    assert not (world.folders[0] / "waiting").exists()
    assert "No move is waiting" in world.run("next").out


def test_a_thorough_review_waits_for_the_opening_and_takes_it_once(world):
    reviewer = world.seats(REVISED)[1]
    run = world.run("review", "HEAD", "--thorough", "--author", "me", "--reviewer", reviewer, "--json")
    assert waiting(run) == ["r1/author"]
    assert waiting(move(world, "r1/author", "It is simpler.")) == ["r2/author"]
    events = world.read("events.jsonl")
    assert move(world, "r1/author", "Again.").refused("already been made", "r2/author")
    assert world.read("events.jsonl") == events


TWO_FAULTS = {
    "r1/reviewer": BLOCKER + "[major] notes.txt:2 — the second note is wrong\n\n" + DISAGREE,
    "r2/reviewer": "O1: resolved\nO2: resolved\n" + AGREE,
}


def test_each_of_the_users_own_commits_is_put_down_to_its_fault(world):
    defending(world, script=TWO_FAULTS)
    notes = world.commit({"notes.txt": "one\n2\nthree\n"}, "Mend the note")
    mean = world.commit({"stats.py": FIXED}, "Guard mean")
    run = move(world, "r2/author", "O1: revise\nO2: revise")
    assert [(each["commit"], each["objections"]) for each in run.json["revisions"]] == [(notes, ["O2"]), (mean, ["O1"])]
    assert (run.code, run.json["applied"]) == (0, mean)


def test_a_password_in_the_subject_of_the_users_commit_is_not_stored(world):
    world.commit({"settings.py": 'DB_PASSWORD = "hunter2hunter2x9"\n', "stats.py": FIXED})
    world.head = world.commit({"stats.py": BUGGY})
    defending(world).commit({"stats.py": FIXED}, "Guard mean, tried with hunter2hunter2x9")
    assert move(world, "r2/author", REVISE).json["revisions"][0]["subject"].startswith("Guard mean")
    assert "hunter2hunter2x9" not in world.read("events.jsonl")


def test_uncommitted_edits_become_one_commit_for_each_fault(world):
    world.git("reset", "-q", "HEAD~1")
    defending(world, "--worktree", TWO_FAULTS).write({"stats.py": FIXED, "notes.txt": "one\n2\nthree\n"})
    run = move(world, "r2/author", "O1: revise\nO2: revise")
    assert (run.code, [each["objections"] for each in run.json["revisions"]]) == (0, [["O1"], ["O2"]])


def test_an_amended_commit_or_a_secret_is_refused(world):
    defending(world).write({"stats.py": FIXED})
    world.git("commit", "-qa", "--amend", "--no-edit")
    assert move(world, "r2/author", REVISE).refused("does not build on", "git reset --soft")
    world.git("reset", "--soft", world.head)
    world.commit({"key.py": "TOKEN = 'ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6'\n"})
    assert move(world, "r2/author", REVISE).refused("add a secret to key.py")


def test_a_withdrawal_after_a_commit_that_touches_the_fault_clears_that_commit_alone(world):
    script = {"r1/reviewer": "[major] notes.txt:1 — a typo\n\n" + REVISED["r1/reviewer"]}
    script["reviewer"] = "O1: resolved\nO2: withdrawn\n" + AGREE
    defending(world, script=script).commit({"stats.py": FIXED, "notes.txt": "One\n"})
    run = move(world, "r2/author", "O1: revise — in notes.txt\nO2: rebut — it cannot happen")
    assert run.code == 0
    world.git("reset", "-q", "--hard", world.head)
    assert [blocker["id"] for blocker in world.run("status", "--json").json["blockers"]] == ["O1", "O2"]
    assert world.debate({"reviewer": AGREE}, "--quick").states == {"O1": "open", "O2": "open"}


def test_a_quote_that_is_not_found_is_noted_and_refuses_no_move(world):
    defending(world, script=TWO_FAULTS).commit({"stats.py": FIXED})
    run = move(world, "r2/author", f'{REVISE}\nO2: intended — "the notes are meant to be wrong"')
    assert [each["objections"] for each in run.json["revisions"]] == [["O1"]]
    assert "the notes are meant to be wrong" in world.brief("r2/reviewer")


def test_a_commit_that_no_answer_claims_is_said_to_be_left_out(world):
    defending(world).commit({"stats.py": FIXED})
    assert move(world, "r2/author", "O1: concede — true").code == 1
    assert f"Only {world.head[:12]} is debated" in world.read("transcript.md")


def test_a_waiting_review_can_be_shown_in_every_way(world):
    defending(world)
    for format_ in ("text", "markdown", "sarif", "html"):
        shown = world.run("show", "--format", format_)
        assert (shown.code, "WAITING" in shown.out or "waits for" in shown.out) == (0, True), shown.err
    assert world.run("rule", "-m", "Go.").refused("git debate next")


def test_uncommitted_work_is_revised_in_place(world):
    world.git("reset", "HEAD~1")
    defending(world, "--worktree").write({"stats.py": FIXED})
    assert move(world, "r2/author", REVISE).outcome == (0, "CONSENSUS", "pass", "agreed")
    assert world.git("rev-parse", "HEAD") == world.base


def test_as_the_reviewer_of_a_discussion_by_stdin(world):
    author = world.seats(SCRIPT)[1]
    assert waiting(world.run("discuss", "Q", "--author", author, "--reviewer", "me", "--json")) == ["r1/reviewer"]
    assert move(world, "r1/reviewer", "Fine.").refused("STANCE")
    (world.root / "move.md").write_text(SUPPORT)
    with (world.root / "move.md").open() as stdin:
        assert world.run("move", "--key", "r1/reviewer", stdin=stdin).code == 0


def test_a_whole_wave_of_a_tournament_waits_at_once(world):
    run = world.run("tournament", "Q", "--with", "me", "--mode", "eco", "--max-calls", "0", "--json")
    keys = [f"answer/debater{number}" for number in range(1, 7)]
    assert waiting(run) == keys
    assert waiting(move(world, keys[3], "MY ANSWER")) == keys[:3] + keys[4:]
    assert "MY ANSWER" not in world.run("next").out


def test_as_the_author_of_a_plan(world):
    seat = world.seats(SCRIPT)[1]
    world.run("plan", "T", "--author", "me", "--with", seat, "--rounds", "1", "--skip-final")
    move(world, "r1/author/study", "It is small.")
    assert waiting(move(world, "r3/author/plan", "### Task 1: Guard it")) == ["task1/author"]
    commit = world.commit({"stats.py": FIXED})
    run = move(world, "task1/author", "Done.")
    assert (run.outcome, run.json["applied"]) == ((0, "DECIDED", "pass", "built"), commit)


def test_on_a_terminal_the_brief_opens_in_gits_editor(world):
    """It writes a reply without a stance, mends it when that is refused, and leaves the next turn for later."""
    script = (
        f'cat "$1" >> {world.root}/opened; read -r first < "$1"; case "$(cat "$1")" in\n'
        f'*Refused*) echo "{SUPPORT}" > "$1";; *closing*) ;; *) echo "Fine." > "$1";; esac'
    )
    world.program("my-editor", script)
    world.git("config", "core.editor", "my-editor")
    terminal = Terminal(world, "discuss", "THE QUESTION", "--author", "me", "--reviewer", "me", "--yes")
    assert terminal.finish() == 5, terminal.last
    opened = (world.root / "opened").read_text()
    assert opened.count("THE QUESTION") == 4
    assert "# Refused: The move cannot be used." in opened
    assert move(world, "r1/author/closing", CLOSING).code == 0


def test_doctor_knows_the_seat(world):
    world.configure('author = "me"\nreviewer = "checks"\n')
    assert "me against checks" in world.doctor().out


def test_next_follows_no_link(world):
    run = world.run("discuss", "Q", "--reviewer", "me", "--json")
    (world.home / "private").write_text("PRIVATE")
    (brief := Path(run.json["waiting"][0]["brief"])).unlink()
    brief.symlink_to(world.home / "private")
    assert "PRIVATE" not in world.run("next").out


@pytest.mark.parametrize(
    ("flag", "path", "template"),
    [
        ("--skill", ".claude/skills/git-debate/SKILL.md", "SKILL.md"),
        ("--skill", ".agents/skills/git-debate/SKILL.md", "SKILL.md"),
        ("--github", ".github/workflows/debate.yml", "workflow.yml"),
    ],
)
def test_init_installs_and_never_overwrites(empty, flag, path, template):
    assert empty.run("init", flag).code == 0
    # How a workflow names the Action depends on where this installation came from.
    start, _, _ = (ROOT / "templates" / template).read_text().partition("      # Replace this placeholder")
    assert (empty.repo / path).read_text().startswith(start)
    empty.write({path: "mine"})
    assert f"{path} is already there" in empty.run("init", flag).out
    assert (empty.repo / path).read_text() == "mine"


def test_the_commands_of_the_skill_work_as_written(world):
    skill = (ROOT / "templates/SKILL.md").read_text()
    assert re.match(r"---\nname: git-debate\ndescription: .{50,1024}\n---\n", skill)
    start, submit, rule = (
        shlex.split(line.partition(" <<")[0]) for line in re.findall("```sh\ngit debate (.*)", skill)
    )
    world.git("checkout", "-qb", "feature")
    world.git("branch", "-f", "main", world.base)
    world.env["GIT_DEBATE_REVIEWER"] = world.seats({**REVISED, "reviewer": AGREE})[1]
    assert waiting(world.run(*start)) == ["r2/author"]
    (world.root / "move.md").write_text("VERDICT: NEEDS-USER — May a list be empty?")
    asked = world.run(*submit, "--file", world.root / "move.md")
    assert (asked.code, asked.json["questions"]) == (3, [{"role": "author", "text": "May a list be empty?"}])
    assert waiting(world.run(*rule)) == ["r3/author"]
    assert "the user's answer" in world.run("next").out


def building(world, *flags):
    world.run("plan", "T", "--author", "me", "--with", world.seats(SCRIPT)[1], "--rounds", "1", "--skip-final", *flags)
    move(world, "r1/author/study", "It is small.")
    move(world, "r3/author/plan", "### Task 1: One\n### Task 2: Two")


def test_the_way_back_from_mixing_edit_blocks_and_commits_keeps_both_tasks(world):
    building(world)
    move(world, "task1/author", "```edit one.txt\n<<<<<<< SEARCH\n=======\n1\n>>>>>>> REPLACE\n```")
    world.commit({"two.txt": "2\n"})
    world.git(*re.search(r"`git (merge \w+)`", move(world, "task2/author", "Done.").err)[1].split(), "--no-edit")
    assert move(world, "task2/author", "Done.").code == 0
    assert world.git("diff", "--name-only", world.head, "HEAD").split() == ["one.txt", "two.txt"]


BLOCK = "```edit one.txt\n<<<<<<< SEARCH\n=======\n1\n>>>>>>> REPLACE\n```"


def test_after_edit_blocks_the_brief_says_how_to_commit_on_top_of_them(world):
    building(world)
    move(world, "task1/author", BLOCK)
    world.git(*re.search(r"git (merge --ff-only \w+)", world.run("next").out)[1].split())
    world.commit({"two.txt": "2\n"})
    assert move(world, "task2/author", "Done.").code == 0


def test_uncommitted_files_that_lack_a_task_do_not_undo_it(empty):
    building(empty)
    move(empty, "task1/author", BLOCK)
    assert "which your own files do not have" in empty.run("next").out
    empty.write({"two.txt": "2\n"})
    assert move(empty, "task2/author", "Done.").refused("would undo")


def test_the_author_of_a_plan_answers_its_review(world):
    script = {**SCRIPT, "review1/r1/reviewer1": BLOCKER + DISAGREE, "review1/r2/reviewer1": f"O1: resolved\n\n{AGREE}"}
    world.run("plan", "T", "--author", "me", "--with", world.seats(script)[1], "--rounds", "1")
    move(world, "r1/author/study", "It is small.")
    move(world, "r3/author/plan", "### Task 1: One")
    assert waiting(move(world, "task1/author", BLOCK)) == ["review1/r2/author"]
    world.git(*re.search(r"git (merge --ff-only \w+)", world.run("next").out)[1].split())
    world.commit({"stats.py": FIXED})
    assert move(world, "review1/r2/author", REVISE).outcome == (0, "DECIDED", "pass", "built")


def test_a_task_that_is_reverted_is_not_built(world):
    building(world, "--test", "test ! -e bad", "--proofs", "unsandboxed")
    world.commit({"bad": "x"})
    assert waiting(move(world, "task1/author", "Done.")) == ["task1/author/mend"]
    world.git("revert", "--no-edit", "HEAD")
    assert move(world, "task1/author/mend", "Mended.").refused("nothing new")
