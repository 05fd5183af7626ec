"""Where the quote of an `intended` is looked for, for each kind of target."""

import json

import pytest

from tests.support.world import BLOCKER, BUGGY, DISAGREE, FIXED, GUARDED

DOCUMENTED = "# An empty list has no mean,\r\n# so it is an error.\r\n" + BUGGY
QUOTE = "An empty list has no mean, so it is an error"
TITLES = ["the report is lost", "totals overflow", "a cache goes stale", "logins time out"]


def places(world, quotes, *flags, write=None):
    """Where each quote was found, and the notes on the author's move."""
    raised = "".join(f"[major] stats.py:1 — {title}\n\n" for title in TITLES[: len(quotes)])
    say = "".join(f'O{number}: intended — "{quote}"\n' for number, quote in enumerate(quotes, 2))
    author = {"say": f"O1: revise — guarded\n{say}", "write": write} if write else say
    steps = {"r1/reviewer": BLOCKER + raised + DISAGREE, "r2/author": author, "reviewer": "O1: upheld\n" + DISAGREE}
    run = world.run("review", *world.seats(steps), "--quick", "--rounds", "2", *flags)
    assert run.code == 3, run.err
    events = map(json.loads, world.read("events.jsonl").splitlines())
    (move,) = [event for event in events if event.get("key") == "r2/author" and "notes" in event]
    intended = [response for response in move["reading"]["responses"] if response["word"] == "intended"]
    return [response["quoted_from"] for response in intended], move["notes"]


def test_the_goal_the_messages_and_the_docs_of_commits(world):
    base = world.commit({"stats.py": GUARDED}, "Old words that were there")
    first = world.commit({"stats.py": BUGGY}, "Simplify\n\nReturning 0 hid\nmissing data.")
    world.commit({"stats.py": "\ufeff" + DOCUMENTED})
    quotes = ["Fail loudly on no data", "Returning 0 hid missing data", QUOTE, "Old words that were there"]
    found, notes = places(world, quotes, f"{base}..HEAD", "--goal", "Fail loudly on no data.")
    assert found == ["the goal", f"commit {first[:7]}", "stats.py", ""]
    (note,) = notes
    assert 'O5 intended, but its quote "Old words that were there" was not found' in note


def test_neither_a_revision_nor_the_old_docs_show_what_was_meant(world):
    world.commit({"stats.py": GUARDED, "README.md": "Old words that were there.\n"})
    world.commit({"stats.py": BUGGY, "README.md": "Old words that were there.\nMore.\n"})
    quotes = [QUOTE, "Old words that were there", "return sum(xs) / len(xs)", "More"]
    found, notes = places(world, quotes, "HEAD", write={"stats.py": f"# {QUOTE}\n{FIXED}"})
    assert found == ["", "", "", ""]
    assert "too short" in notes[-1]


@pytest.mark.parametrize("target", ["--staged", "--worktree", "patch", "patch that does not apply"])
def test_uncommitted_work_and_patches(world, target):
    world.commit({"stats.py": GUARDED}, "Old words that were there")
    flags, mailed = [target], ""
    if target.startswith("patch"):
        world.commit({"stats.py": DOCUMENTED.replace("\r", "")}, "Fail loudly on no data")
        flags, mailed = ["--patch", world.git("format-patch", "-1", "-o", world.root)], "the goal"
        world.git("reset", "-q", "--hard", "HEAD~")
        if target != "patch":
            world.git("checkout", "-q", "--orphan", "other")
            world.commit({"stats.py": "unrelated\n"})
            flags[1] = world.root / "edited.patch"
            lines = next(world.root.glob("0001*")).read_text().splitlines(keepends=True)
            flags[1].write_text("".join(line for line in lines if not line.startswith("index ")))
    else:
        world.write({"stats.py": DOCUMENTED})
        world.git("add", "-A")
    quotes = [QUOTE, "Fail loudly on no data", "Old words that were there", "No commit message says what it is for"]
    assert places(world, quotes, *flags)[0] == ["stats.py", mailed, "", ""]
