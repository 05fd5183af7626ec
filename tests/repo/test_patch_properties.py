"""The patch reader on generated changes, with difflib as an independent writer."""

import difflib
from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from git_debate.core.errors import UsageError
from git_debate.repo.patches.names import quoted
from git_debate.repo.patches.net import net_change
from git_debate.repo.patches.parse import read_patch
from git_debate.repo.patches.text import rendered, stored_diffs

# Lines that look like the parts of a patch, or of a message around one.
TRICKY = [
    "a",
    "b",
    "c",
    "",
    " ",
    "-- ",
    "--",
    "-- a/x",
    "++ b/x",
    "@@ -1 +1 @@",
    "diff --git a/x b/x",
    "> quoted",
    "```",
    "From abc Mon Sep 17 00:00:00 2001",
    "commit 0123456",
    "Subject: x",
    "\\ No newline",
    "é\x0c\u2028",
    "\tx",
    "x\r",
    "[-a-]",
    "Binary files a and b differ",
    "1 file changed",
]
contents = st.lists(st.sampled_from(TRICKY).map(lambda line: f"{line}\n"), max_size=14)
names = st.lists(st.sampled_from(["a", "b", "b x", 'q"', "é", "t\tb", "[id]", "\udce9"]), min_size=1, max_size=3).map(
    "/".join
)
changes = st.dictionaries(
    names, st.tuples(contents, contents).filter(lambda two: two[0] != two[1]), min_size=1, max_size=3
)


def written(change, context=3):
    parts = []
    for path, (old, new) in change.items():
        a, b = quoted(f"a/{path}"), quoted(f"b/{path}")
        parts += [f"diff --git {a} {b}\n", *difflib.unified_diff(old, new, a, b, n=context)]
    return "".join(parts).encode(errors="surrogateescape")


def applied(old, sections):
    lines = list(old)
    for hunk in (hunk for section in sections for hunk in reversed(section.hunks)):
        span = slice(hunk.old_start, hunk.old_start + len(hunk.side("-")))
        assert lines[span] == hunk.side("-")
        lines[span] = hunk.side("+")
    return lines


def each_line(change):
    return lambda data: b"".join(change(line) + b"\n" for line in data.split(b"\n")[:-1])


SAVINGS = [
    lambda data: data,
    lambda data: data.replace(b"\n", b"\r\n"),
    lambda data: b"\xef\xbb\xbf" + data,
    lambda data: b"Look:\n\n```diff\n" + data + b"```\nThanks\n",
    lambda data: b"From 0 Mon Sep 17 00:00:00 2001\nSubject: [PATCH] x\n\n---\n" + data + b"-- \n2.39\n",
    each_line(lambda line: b"\x1b[32m" + line + b"\x1b[m"),
    each_line(lambda line: b"> " + line),
    each_line(lambda line: b"    " + line),
    each_line(lambda line: b"" if line == b" " else line),
]


@given(changes, st.sampled_from(SAVINGS), st.integers(0, 4))
def test_a_saved_patch_turns_the_old_files_into_the_new(change, save, context):
    sections = read_patch(save(written(change, context))).sections
    assert {s.path: applied(change[s.path][0], [s]) for s in sections} == {p: new for p, (_, new) in change.items()}


@given(changes)
def test_the_clean_diff_reads_back_as_itself(change):
    clean = rendered(read_patch(written(change)).sections)
    assert "".join(text for _, text, _ in stored_diffs(clean)).encode(errors="surrogateescape") == clean


@given(st.lists(contents, min_size=3, max_size=5), st.integers(0, 3))
def test_the_net_change_of_a_series_is_what_its_steps_do(versions, context):
    steps = [written({"f": (old, new)}, context) for old, new in pairwise(versions) if old != new]
    net = net_change(read_patch(b"".join(steps)).steps)
    assert len(net) <= 1
    assert applied(versions[0], net) == versions[-1]


@given(changes, st.data())
def test_a_patch_with_a_changed_line_missing_is_refused(change, data):
    lines = written(change).split(b"\n")
    changed = [n for n, line in enumerate(lines) if line[:1] in (b"+", b"-") and line[:3] not in (b"+++", b"---")]
    if changed:
        del lines[data.draw(st.sampled_from(changed))]
        try:
            read_patch(b"\n".join(lines))
        except UsageError:
            return
        raise AssertionError(b"\n".join(lines))


@settings(max_examples=200)
@given(
    changes, st.sampled_from(SAVINGS), st.lists(st.tuples(st.integers(0), st.integers(0, 30), st.binary(max_size=4)))
)
def test_damage_never_crashes_the_reader_or_empties_the_patch(change, save, blows):
    data = bytearray(save(written(change)))
    for place, length, instead in blows:
        start = place % (len(data) + 1)
        data[start : start + length] = instead
    try:
        patch = read_patch(bytes(data))
    except UsageError:
        return
    assert patch.steps or not data.decode("utf-8-sig", "ignore").strip()
    net = net_change(patch.steps)
    assert {file.path for file, _, _ in stored_diffs(rendered(net))} == {section.path for section in net}
