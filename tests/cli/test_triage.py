"""`git debate triage`, through a real terminal of 80 by 24."""

import shutil
from pathlib import Path

import pytest

from git_debate.cli.terminal.editor import editor_arguments
from git_debate.cli.terminal.triage.drawing import Pen
from git_debate.reports.next_step import NextStep
from tests.app.test_apply_some import BAD, GOOD, MENDED, fault, files, two_fixes
from tests.app.test_taking import stopped_by_a_carrier
from tests.formats.review.test_ruling_in_steps import DISPUTED
from tests.support.gate import CONCEDED, TOKEN, gated, push
from tests.support.terminal import Terminal
from tests.support.world import AGREE, BLOCKER, DISAGREE, FIXED, MINOR, REVISED, finish, wait_for

RESOLVED = "O1: resolved\n" + AGREE


class Triage(Terminal):
    def __init__(self, world, *args, **env):
        self._answered = 0
        super().__init__(world, "triage", *args, rows=24, controls=True, **env)

    def asks(self):
        """The screen, once a key is awaited."""

        def is_waiting():
            text = self.text
            assert self.process.poll() is None, text
            return self.raw.count(b"\n> ") > self._answered and text

        return wait_for(is_waiting, 60)

    def choose(self, *keys):
        for key in keys:
            self.asks()
            self._answered += 1
            self.press(key)
        return self

    def says(self, key, words):
        self.choose(key)
        wait_for(lambda: self.text.endswith("cancels):"))
        self.type(words)
        return self


def with_one_fault(world, steps=CONCEDED):
    world.base = world.commit({"a.sh": GOOD}, "Base")
    world.commit({"a.sh": BAD}, "Change a")
    world.configure('proofs = "unsandboxed"\n')
    assert world.debate({**steps, "r1/reviewer": fault("a.sh") + DISAGREE}, "--quick").code == 1
    return world


def test_a_script_is_told_which_commands_to_use(world):
    assert world.run("triage").refused("needs a terminal", "git debate apply", "git debate rule")


def test_with_nothing_to_do_it_says_so_in_a_line(world):
    gated(world)
    screen = Triage(world)
    assert (screen.finish(), screen.last) == (0, "Nothing to triage, but some of main has not been reviewed.")
    assert push(world).code == 0
    screen = Triage(world)
    assert screen.finish() == 0
    assert screen.last == "Nothing to triage: no blocker stands against main."


def test_fixes_are_shown_one_at_a_time_and_taken_in_any_order(empty):
    screen = Triage(two_fixes(empty))
    first = screen.asks()
    for words in ("1 of 2", "a.sh:3", "> 3  echo none", "all callers", "Proof   wrong", "+ echo $((1))", "[t] take"):
        assert words in first
    assert "[f]" not in first
    assert "2 of 2" in screen.choose("s").asks()
    screen.choose("b")
    assert "a.sh:3" in screen.asks().rpartition("1 of 2")[2]
    assert "1 piece of advice" in screen.choose("s", "t").asks()
    assert "Advice 1 of 1" in screen.choose("y").asks()
    assert (screen.choose("s").finish(), files(empty)) == (1, [BAD, MENDED])
    assert "Blocked: main has 1 blocker." in screen.last
    assert (Triage(empty).choose("t", "n").finish(), files(empty)) == (0, [MENDED, MENDED])


@pytest.mark.slow
def test_the_fixes_of_an_earlier_debate_are_taken_for_the_one_that_stopped_the_push(empty):
    screen = Triage(empty, stopped_by_a_carrier(empty))
    assert "from an earlier review" in screen.asks()
    assert screen.choose("t", "t").finish() == 0
    assert "git push" in screen.last.splitlines()[-1]
    assert (files(empty), push(empty).code) == ([MENDED, MENDED], 0)


def test_a_dismissal_needs_a_reason_and_calls_nobody_while_another_fault_is_disputed(world):
    assert world.debate(DISPUTED, "--quick", "--rounds", "2").code == 3
    calls = world.keys
    screen = Triage(world).says("d", "")
    assert "did not agree" in screen.asks()
    assert "2 of 2" in screen.says("d", "No day is empty.").asks()
    screen.press("\x03")
    assert (screen.finish(), screen.was_restored) == (130, True)
    assert world.run("show", "--json").states == {"O1": "dismissed", "O2": "open"}
    assert "No day is empty." in world.read("transcript.md")

    screen = Triage(world).choose("u")
    assert "[f] ask for a fix" in screen.asks()
    screen.press("\x04")
    assert (screen.finish(), screen.was_restored, world.keys) == (1, True, calls)


def test_a_blocker_of_an_unfinished_debate_can_be_dismissed(world):
    assert world.debate({"r1/reviewer": BLOCKER + DISAGREE, "author": {"exit": 1}}, "--quick").code == 4
    calls = world.keys
    screen = Triage(world).says("d", "No day is empty.")
    assert (screen.finish(), world.keys) == (4, calls)
    assert world.run("status").code == 0


@pytest.mark.parametrize("moved", [False, True])
def test_a_fix_is_asked_for_and_keys_typed_meanwhile_do_not_take_it(empty, moved):
    world = with_one_fault(empty)
    fixed = MENDED.replace("A number", "One" if moved else "A number")
    if moved:
        world.commit({"a.sh": BAD.replace("A number", "One")}, "Go on")
    go = world.root / "go"
    author = {"say": "O1: revise", "write": {"a.sh": fixed}, "sh": f"until [ -e {go} ]; do sleep 0.05; done"}
    world.seats({"r1/reviewer": "O1: upheld\n" + DISAGREE, "author": author, "reviewer": RESOLVED})
    head = world.git("rev-parse", "HEAD")
    screen = Triage(world).choose("f")
    screen.sees("thinking")
    screen.press("t")
    go.touch()
    assert "+ echo $((1))" in screen.asks()
    assert "Put this fix" in screen.choose("?").asks()
    assert world.git("rev-parse", "HEAD") == head
    assert screen.choose("t").finish() == 0
    assert (world.repo / "a.sh").read_text() == fixed


def test_the_editor_opens_where_the_line_now_is_and_the_proof_runs_on_what_was_saved(empty):
    world = with_one_fault(empty)
    world.write({"a.sh": f"\n\n{BAD}"})
    world.program("vim", f'echo "$@" > {world.root}/opened; echo "echo 1" > "$2"')
    screen = Triage(world, EDITOR="vim")
    assert "The fault is still there" in screen.choose("r").asks()
    assert "This line has changed" in screen.choose("e").asks()
    assert (world.root / "opened").read_text() == f"+5 {world.repo}/a.sh\n"
    assert "The fault is gone" in screen.choose("r").asks()
    world.write({"a.sh": "kill -9 $PPID\n"})
    assert "fails in another way" in screen.choose("r").asks()
    assert screen.choose("q").finish() == 1
    assert screen.last.endswith("git commit -a")


def test_a_fix_that_cannot_be_taken_leaves_the_item_open_and_the_users_edits_alone(world):
    world.debate(REVISED, "--quick")
    world.write({"stats.py": "def mean(xs):\n    return 1\n"})
    screen = Triage(world).choose("t")
    assert "overlap the revisions" in screen.asks()
    assert (world.repo / "stats.py").read_text().endswith("return 1\n")
    world.git("checkout", "stats.py")
    assert screen.choose("t").finish() == 0
    assert (world.repo / "stats.py").read_text() == FIXED


def test_a_new_fix_can_be_asked_for_where_the_old_one_no_longer_fits(empty):
    world = with_one_fault(empty, {"r2/author": {"say": "O1: revise", "write": {"a.sh": MENDED}}, "reviewer": RESOLVED})
    world.commit({"a.sh": BAD.replace("none", "none # still")}, "Go on")
    author = {"say": "O1: revise", "write": {"a.sh": GOOD}}
    world.seats({"r1/reviewer": "O1: upheld\n" + DISAGREE, "author": author, "reviewer": RESOLVED})
    screen = Triage(world, world.folders[0].name)
    asked = screen.asks()
    assert ("no longer fits" in asked, "[t]" in asked, "[f]" in asked) == (True, False, True)
    assert screen.choose("f", "t").finish() == 0
    assert (world.repo / "a.sh").read_text() == GOOD


def test_faults_that_were_fixed_in_one_commit_are_taken_together(world):
    author = {"say": "O1: revise\nO2: revise", "write": {"stats.py": FIXED}}
    world.debate({**DISPUTED, "author": author, "reviewer": "O2: resolved\n" + RESOLVED}, "--quick")
    screen = Triage(world)
    assert "It fixes this too: total() drops refunds" in screen.asks()
    assert screen.choose("t").finish() == 0
    assert (world.repo / "stats.py").read_text() == FIXED


def test_an_interrupt_ends_a_proof_that_hangs_and_leaves_no_process(empty):
    world = with_one_fault(empty)
    world.write({"a.sh": f"touch {world.root}/began; sleep 60\n"})
    screen = Triage(world).choose("r")
    wait_for((world.root / "began").exists)
    screen.press("\x03")
    assert (screen.finish(), screen.was_restored, world.processes()) == (130, True, [])


def test_fixes_of_uncommitted_work_come_back_as_edits(empty):
    world = two_fixes(empty, target="--worktree", undo=["--mixed"])
    screen = Triage(world).says("d", "It is meant.").choose("t", "n")
    assert screen.finish() == 0
    assert (files(world), world.git("rev-parse", "HEAD")) == ([BAD, MENDED], world.base)
    assert "No blocker stands against your uncommitted work." in screen.last


def test_a_secret_is_not_shown_and_can_be_dismissed_without_a_debate(world):
    world.commit({"settings.py": f'TOKEN = "{TOKEN}"\n'})
    screen = Triage(world)
    assert "secret" in screen.asks()
    assert "[f]" not in screen.asks()
    assert screen.says("d", "It is a sample.").finish() == 0
    assert TOKEN.encode() not in screen.raw
    assert world.run("status").code == 0


def test_a_seats_question_is_answered(world):
    assert world.debate({"r1/reviewer": "VERDICT: NEEDS-USER — May a day be empty?", "reviewer": AGREE}).code == 3
    screen = Triage(world)
    assert "The reviewer asks: May a day be empty?" in screen.asks()
    assert screen.choose("s").finish() == 3
    assert Triage(world).says("a", "No, never.").finish() == 0
    assert "No, never." in world.brief("r2/reviewer")


def test_a_fix_that_the_tests_cannot_vouch_for_is_accepted_and_then_taken(world):
    world.configure('proofs = "unsandboxed"\ntest = "exit 1"\n')
    assert world.debate(REVISED, "--quick").code == 3
    screen = Triage(world)
    assert "max(len(xs), 1)" in screen.asks()
    assert "[t]" not in screen.asks()
    assert screen.choose("y", "t").finish() == 0
    assert (world.repo / "stats.py").read_text() == FIXED


def test_advice_becomes_a_blocker_only_if_the_user_agrees(world):
    world.debate({"r1/reviewer": MINOR + AGREE}, "--quick")
    world.seats({"author": REVISED["r2/author"], "reviewer": REVISED["r2/reviewer"]})
    screen = Triage(world).choose("y", "f", "n")
    screen.asks()
    assert world.keys == ["r1/reviewer"]
    assert screen.choose("f", "y", "t").finish() == 0
    assert (world.repo / "stats.py").read_text() == FIXED


def test_it_waits_for_a_debate_that_is_running(world):
    go = world.root / "go"
    held = {**REVISED["r2/author"], "sh": f"until [ -e {go} ]; do sleep 0.05; done"}
    review = world.start("review", "HEAD", "--quick", *world.seats({**REVISED, "r2/author": held}))
    wait_for(lambda: "r2/author" in world.keys)
    screen = Triage(world)
    screen.sees("under way")
    go.touch()
    assert (screen.choose("t").finish(), finish(review).code) == (0, 1)


def test_long_and_hostile_text_fits_one_plain_screen_and_all_of_it_is_in_the_pager(world):
    hostile = "\x1b]0;title\x07\x1b[2J\x9b2J ünïcode"
    story = "\n".join(f"Sentence {number} of the story." for number in range(40))
    raised = BLOCKER.replace("empty list\n", f"empty list {hostile}\n", 1) + f"{story}\nWho: all. {hostile}\n\n"
    fix = FIXED + "".join(f"# line {number} {hostile}\n" for number in range(60))
    author = {"say": "O1: revise", "write": {"stats.py": fix}}
    world.debate({**REVISED, "r1/reviewer": raised + DISAGREE, "r2/author": author}, "--quick")
    paged = world.root / "paged"
    screen = Triage(world, NO_COLOR="1", LC_ALL="C", GIT_PAGER=f"cat > {paged}")
    shown = screen.asks()
    for words in ("1 of 1", "> 2      return sum", "Who     all.", "+     return sum(xs) / max", "more lines: press v"):
        assert words in shown
    assert screen.raw.isascii()
    assert b"\x1b" not in screen.raw
    assert screen.choose("v", "q").finish() == 1
    assert "Sentence 39" in paged.read_text()
    assert "# line 59 \\x1b]0;title" in paged.read_text()
    assert "\x1b" not in paged.read_text()


def test_a_path_that_leads_out_of_the_work_tree_is_neither_shown_nor_opened(world):
    (world.root / "outside.txt").write_text("private words\n")
    (world.repo / "link.txt").symlink_to(world.root / "outside.txt")
    world.commit({})
    raised = "[major] link.txt:1 — the link is wrong\nIt breaks.\n\n"
    world.debate({**CONCEDED, "r1/reviewer": raised + DISAGREE}, "--quick")
    screen = Triage(world, world.folders[0].name)
    assert "private words" not in screen.asks()
    assert "[e]" not in screen.asks()
    assert screen.choose("q").finish() == 1


@pytest.mark.parametrize(
    ("editor", "arguments"),
    [
        ("nvim", "+7 /a b.py"),
        ("nano -w", "+7 /a b.py"),
        ("env TERM=xterm emacsclient -t", "+7 /a b.py"),
        ("'/Applications/Visual Studio Code.app/bin/code' --wait", "--goto /a b.py:7"),
        ("code-insiders -w", "--goto /a b.py:7"),
        ("subl -n -w", "/a b.py:7"),
        ("idea.sh --wait", "--line 7 /a b.py"),
        ("my-own-script", "/a b.py"),
        ("'unclosed", "/a b.py"),
    ],
)
def test_each_editor_is_given_the_line_in_its_own_way(editor, arguments):
    assert " ".join(editor_arguments(editor, Path("/a b.py"), 7)) == arguments


def test_an_editor_is_known_through_a_link(tmp_path):
    shutil.copy(shutil.which("true"), tmp_path / "vim.basic")
    (tmp_path / "editor").symlink_to("vim.basic")
    assert editor_arguments(str(tmp_path / "editor"), Path("/a.py"), 7) == ["+7", "/a.py"]


def test_asking_for_a_fix_does_not_make_unread_code_count_as_read(world):
    gated(world)
    world.program("seat", f"exec {world.env['GIT_DEBATE_REVIEWER'].removeprefix('cmd:')}")
    world.env["GIT_DEBATE_REVIEWER"] = "cmd:seat"
    world.seats(CONCEDED)
    assert push(world).code == 1
    world.commit({"unread.py": "UNREAD = 1\n"})
    assert push(world).code == 1
    world.git("commit", "-q", "--amend", "-m", "Reworded")
    (world.bin / "seat").rename(world.bin / "gone")
    triage = Triage(world)
    triage.choose("f")
    triage.says("d", "Nobody passes an empty list")
    triage.finish()
    (world.bin / "gone").rename(world.bin / "seat")
    world.seats({"reviewer": AGREE})
    assert (push(world).code, "+UNREAD = 1" in world.calls[-1]["brief"]) == (0, True)


def test_a_long_line_breaks_between_words_and_never_in_a_command(monkeypatch):
    monkeypatch.setattr(Pen, "width", 40)
    command = "git debate apply 2027-01-01-simplify-mean --branch NAME"
    lines = [line.plain for line in Pen().prose(f"Review again, or run `{command}` and cherry-pick from there.")]
    assert lines == ["Review again, or run", f"`{command}`", "and cherry-pick from there."]
    lines = [line.plain for line in Pen().step(NextStep("Your edits count once they are committed", "git commit -a"))]
    assert lines == ["Your edits count once they are", "committed:", "  git commit -a"]
