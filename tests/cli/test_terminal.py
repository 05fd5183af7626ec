"""What a person at a terminal of 80 columns sees and is asked."""

import re

from tests.support.terminal import Terminal
from tests.support.world import AGREE, BLOCKER, DISAGREE, REVISED, wait_for


def held(world, name, step):
    step = {"say": step} if isinstance(step, str) else step
    return {**step, "sh": f"until [ -f {world.root}/{name} ]; do sleep 0.05; done"}


def test_the_live_view_and_the_verdict(world):
    steps = {**REVISED, "r1/author": "word " * 40, "r2/author": held(world, "go", REVISED["r2/author"])}
    terminal = Terminal(world, "review", "HEAD", "--thorough", "--yes", *world.seats(steps))
    footer = r"O1 +major +open +stats.py:2 mean\(\) divides.*\n. Round 2 · author \(cmd:python.*thinking for [1-9]"
    screen = wait_for(lambda: re.search(footer, terminal.text), 60).string
    assert len(re.findall(r"^  │ word", screen, re.M)) == 3  # the bar goes on beside wrapped lines
    (world.root / "go").touch()
    assert terminal.finish() == 1
    assert "thinking" not in terminal.last
    assert re.search(r"\nBlocked: 1 fault.*\n  O1  stats.py:2 mean.*\(fix ready\)", terminal.last, re.S)
    assert "CONSENSUS" not in terminal.last
    assert terminal.last.endswith(f"git debate apply {world.folders[0].name}")
    assert re.search(rb"\x1b\[[\d;]*3[1-6]m", terminal.raw)


def test_no_color(world):
    terminal = Terminal(world, "review", "HEAD", "--yes", *world.seats(REVISED), NO_COLOR="1")
    assert terminal.finish() == 1
    assert not re.search(rb"\x1b\[[\d;]*m", terminal.raw)


def test_the_scope_is_shown_whole_again_after_a_correction(world):
    terminal = Terminal(world, "review", "HEAD", "--quick", *world.seats({"reviewer": AGREE}))
    terminal.sees("Enter starts")
    assert (world.calls, world.folders) == ([], [])
    for line in ("6", "0", "1", "Be faster"):
        terminal.type(line)
    screen = terminal.sees("Enter starts", 3)
    assert ("from 1 to 100" in screen, screen.count("Round cap     4"), "Goal          Be faster" in screen) == (
        True,
        2,
        True,
    )
    terminal.type("")
    assert (terminal.finish(), "Be faster" in world.read("topic.md")) == (0, True)


def test_quitting_at_the_scope_is_no_pass(world):
    terminal = Terminal(world, "review", "HEAD")
    terminal.sees("Enter starts")
    terminal.type("q")
    assert (terminal.finish(), world.folders) == (130, [])


def test_the_referee_is_asked_about_a_retry_and_answers_a_question(world):
    steps = {"r1/reviewer": "Hm.", "r1/reviewer/retry": "VERDICT: NEEDS-USER — must [] work?", "reviewer": AGREE}
    terminal = Terminal(world, "review", "HEAD", "--quick", "--yes", *world.seats(steps))
    terminal.sees("Ask again? [Y/n]")
    terminal.type("")
    terminal.sees("The reviewer asks: must [] work?")
    terminal.type("No, *never*.")
    assert terminal.finish() == 0
    assert "No, *never*." in world.read("transcript.md")


def test_the_tools_own_question_takes_yes_or_no(world):
    world.commit({"key.txt": "ghp_" + "a1B2c3D4e5F6" * 3})
    terminal = Terminal(world, "review", "HEAD", "--yes", *world.seats({"reviewer": AGREE}))
    terminal.sees("yes or no")
    terminal.type("perhaps")
    terminal.sees("yes or no", 2)
    terminal.type("no, revoke it")
    assert (terminal.finish(), world.run("show", "--json").states) == (1, {"O1": "upheld"})


def test_parts_have_a_progress_bar(world):
    world.commit({f"{name}.txt": f"{name * 30}\n" * 20 for name in "abc"})
    steps = {"reviewer": AGREE, "r1/reviewer/part2": held(world, "go", BLOCKER + DISAGREE), "author": "O1: concede"}
    terminal = Terminal(world, "review", "HEAD", "--quick", "--yes", "--part-size", "1000", *world.seats(steps))
    assert "part 2 of 3" in terminal.sees("2 of 3 parts read")
    (world.root / "go").touch()
    assert terminal.finish() == 1
