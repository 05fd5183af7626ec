"""The result of a review on a terminal, and the scripts in it."""

import io
import re
import subprocess
import sys

import pytest
from rich.text import Text

from git_debate.cli.terminal.progress import open_view
from git_debate.cli.terminal.rows import Row, print_rows, quoted_rows
from git_debate.cli.terminal.summary import print_summary
from git_debate.core.record import Record
from tests.support.outcomes import applied, blocked, raised, review
from tests.support.world import DISAGREE

LONG = "a line that goes on " * 60
PROOF = (
    f"""# expect: boom
greet
cat <<-END
\t{LONG}
\tEND
{sys.executable} - <<'END'
if True:
    print("from Python")
END
"""
    + "true\n" * 60
)
SETUP = "```setup\ngreet() { echo hello; }\n```\n"
REPLY = f"{SETUP}\n[major] stats.py:1 — it breaks\nWho: all\n```proof\n{PROOF}```\n\n{DISAGREE}"


@pytest.fixture
def printed(monkeypatch):
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.delenv("NO_COLOR", raising=False)

    def by(printing, is_terminal=True):
        stream = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
        stream.isatty = lambda: is_terminal
        with monkeypatch.context() as patch:
            patch.setattr(sys, "stdout", stream)
            patch.setattr(sys, "stderr", stream)
            printing()
        return stream.buffer.getvalue().decode()

    return by


def plain(text):
    return re.sub(r"\x1b\[[\d;?]*[a-zA-Z]|\r", "", text)


def green(text):
    found = Text.from_ansi(text)
    return [found.plain[span.start : span.end] for span in found.spans if "color(2)" in str(span.style)]


def replayed(record):
    with open_view(Record(record.id, record.events[:1])) as view:
        for event in record.events[1:-1]:
            view.show(event)
        with view.paused():
            pass


def test_a_blocked_change_is_told_why_then_each_fault_then_the_command(printed):
    assert plain(printed(lambda: print_summary(blocked(2, fixed=1, test="make test")))).split("\n") == [
        "Blocked: 2 faults, each shown by a failing script. A fix for 1 of the 2 is",
        "ready, and your tests pass with it.",
        "",
        "  O1  stats.py:1 mean divides by zero (fix ready)",
        "      Who: anyone with an empty report",
        "      Fails with: Error: boom1",
        "  O2  stats.py:2 the cache is never invalidated (no fix)",
        "      Who: anyone with an empty report",
        "      Fails with: Error: boom2",
        "",
        "Spent     2 rounds, 4 calls, 0.0 s",
        "Folder    .debate/id",
        "",
        "Go through them:",
        "  git debate triage id",
        "",
    ]


def test_off_a_terminal_the_command_needs_none(printed):
    assert printed(lambda: print_summary(blocked(2, fixed=1)), False).endswith("\n  git debate apply id\n")


def test_a_fault_is_never_green_or_resolved_until_its_fix_is_applied(printed):
    record = blocked(fixed=1)
    result, progress = printed(lambda: print_summary(record)), printed(lambda: replayed(record))
    assert green(result) == []
    assert not any(word in result for word in ("CONSENSUS", "no blocker is open", "resolved"))
    assert re.search(r"O1 +major +fix ready", plain(progress))
    assert not any(re.search("resolved|proved|AGREE", words) for words in green(progress))
    after = printed(lambda: print_summary(applied(record)))
    assert (green(after), bool(re.search(r"O1 +major +fixed", plain(after)))) == (
        ["May go: no fault is left (1 fixed)."],
        True,
    )


@pytest.mark.parametrize("is_terminal", [True, False])
@pytest.mark.parametrize("where", ["progress", "show"])
def test_a_proof_that_is_copied_from_80_columns_runs_with_its_set_up(printed, where, is_terminal):
    record = review({"reviewer": REPLY}, rounds=1)
    printing = {"progress": lambda: replayed(record), "show": lambda: print_summary(record, arguments=True)}
    text = plain(printed(printing[where], is_terminal))
    (copied,) = re.findall(r"^# The set-up\n.*^true\n", text, re.S | re.M)
    ran = subprocess.run(["bash", "-e"], input=copied, capture_output=True, text=True, check=True)
    assert ran.stdout == f"The set-up is done.\nhello\n{LONG}\nfrom Python\n"


def test_the_words_around_a_proof_keep_their_bar(printed):
    text = printed(lambda: print_rows(quoted_rows(raised(1) + "May go: all is well.", "")), False)
    assert text.endswith("  │ ```proof\n# expect: boom1\ncheck 1\n  │ ```\n  │ May go: all is well.\n")


def test_a_command_in_a_sentence_is_never_broken(printed):
    short, long = "`git debate rule a-name --dismiss O1`", "`pytest " + "tests/a_file.py " * 9 + "-q`"
    text = plain(printed(lambda: print_rows([Row.of(f"{'word ' * 11}{short} or {long}.", lead="Tests     ")])))
    assert (short in text, long in text, text.count("\n")) == (True, True, 3)
