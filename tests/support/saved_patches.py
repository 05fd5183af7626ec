"""One change, saved as a patch in each of the ways that people save one."""

import base64
import quopri
import re
import subprocess
import textwrap

from tests.support.awkward import git_bytes, history, lines

V1 = {"src/app.py": b"import os\n\n" + lines("app") + b"\n", "c/util.c": lines("util"), "z.py": b"a\nline 5\nb\n\n"}
V2 = {**V1, "src/app.py": V1["src/app.py"].replace(b"line 0", b"line zero")}
V3 = {path: data.replace(b"line 5", b"line five") for path, data in V2.items()}
SPAN = ("main~2", "main")


def three_commits(world):
    history(world, "main", ("First", V1), ("Second\n\n- a bullet\n-- dashes\n", V2), ("Third", V3))
    world.git("reset", "-q", "--hard")
    return world


def diff(world, *flags):
    return git_bytes(world, "diff", *flags, *SPAN)


def stripped(world):
    return diff(world).replace(b"\n \n", b"\n\n")


def with_margin(margin, data):
    return b"".join((margin + line).rstrip() + b"\n" for line in data.splitlines())


def series(world, *flags):
    return git_bytes(world, "format-patch", "--stdout", *flags, "main~2")


def quoting_a_diff(world, *flags):
    message = "Fix\n\nWas:\n\n--- a/q.py\n+++ b/q.py\n@@ -1 +1 @@\n-x\n+y\n"
    history(world, "quoting", (message, V3), parent="main~2")
    return git_bytes(world, "format-patch", "--stdout", *flags, "-1", "quoting")


def mailed(world, encoding, encode):
    return b"From: A <a@example.invalid>\nSubject: [PATCH] Fix\nContent-Transfer-Encoding: %s\n\n%s" % (
        encoding, encode(b"Why.\n---\n" + diff(world)),
    )  # fmt: skip


def gnu_diff(world, flags, old="proj.orig", new="proj"):
    for folder, tree in ((old, V1), (new, V3)):
        for path, data in tree.items():
            (world.root / folder / path).parent.mkdir(parents=True, exist_ok=True)
            (world.root / folder / path).write_bytes(data)
    return subprocess.run(["diff", flags, old, new], cwd=world.root, capture_output=True).stdout


def under(world, header):
    """Git's hunks under another tool's headers, so that it need not be installed."""
    return re.sub(
        rb"diff --git a/(\S+) .*\nindex .*\n--- .*\n\+\+\+ .*\n", lambda m: header.replace(b"%s", m[1]), diff(world)
    )


_SVN = b"Index: %s\n" + b"=" * 67 + b"\n--- %s\t(revision 1)\n+++ %s\t(working copy)\n"
_WHEN = b"\tMon Jan 01 00:00:00 2024 +0000\n"
_HG = b"diff -r 0123456789ab %s\n--- a/%s" + _WHEN + b"+++ b/%s" + _WHEN

# Each holds the whole of SPAN.
READABLE = {
    "plain": diff,
    "series": series,
    "series-cover-letter": lambda w: series(w, "--cover-letter", "--interdiff=main~1", "-v2", "--base=main~2"),
    "series-no-stat": lambda w: series(w, "--no-stat"),
    "series-attached": lambda w: series(w, "--attach"),
    "series-crlf": lambda w: series(w).replace(b"\n", b"\r\n"),
    "series-quoted": lambda w: b"On Monday you wrote:\n" + with_margin(b"> ", series(w)),
    "diff-in-message": quoting_a_diff,
    "diff-in-message-no-stat": lambda w: quoting_a_diff(w, "--no-stat"),
    "base64-mail": lambda w: mailed(w, b"base64", base64.encodebytes),
    "quoted-printable-mail": lambda w: mailed(w, b"quoted-printable", quopri.encodestring),
    "log": lambda w: git_bytes(w, "log", "-p", "main~2..main"),
    "log-reversed": lambda w: git_bytes(w, "log", "-p", "--reverse", "main~2..main"),
    "log-stat-coloured": lambda w: git_bytes(w, "log", "-p", "--stat", "--color", "--decorate", "main~2..main"),
    "log-oneline": lambda w: git_bytes(w, "log", "-p", "--oneline", "main~2..main"),
    "log-own-format": lambda w: git_bytes(w, "log", "-p", "--format=== %s", "main~2..main"),
    "no-prefix": lambda w: diff(w, "--no-prefix"),
    "mnemonic": lambda w: git_bytes(w, "-c", "diff.mnemonicPrefix=true", "diff", "main~2"),
    "custom-prefix": lambda w: diff(w, "--src-prefix=old/", "--dst-prefix=new/"),
    "zero-context": lambda w: diff(w, "-U0"),
    "coloured": lambda w: diff(w, "--color=always"),
    "crlf": lambda w: diff(w).replace(b"\n", b"\r\n"),
    "utf8-bom": lambda w: b"\xef\xbb\xbf" + diff(w),
    "powershell": lambda w: b"\xff\xfe" + diff(w).decode().replace("\n", "\r\n").encode("utf-16-le"),
    "utf16-unmarked": lambda w: diff(w).decode().encode("utf-16-be"),
    "blanks-stripped": stripped,
    "blanks-stripped-and-end": lambda w: stripped(w).rstrip(b"\n") + b"\n",
    "no-final-newline": lambda w: diff(w).rstrip(b"\n"),
    "padded": lambda w: b"".join(line.ljust(100) + b"\n" for line in series(w).splitlines()),
    "fenced": lambda w: b"Please look:\n\n```diff\n" + stripped(w).rstrip() + b"\n```\n\n- Thanks\n",
    "quoted-twice": lambda w: with_margin(b"> > ", diff(w)) + b"\nLooks odd to me.\n",
    "indented": lambda w: b"Like so:\n\n" + textwrap.indent(diff(w).decode(), "    ").encode() + b"\nRight?\n",
    "diff-ru": lambda w: gnu_diff(w, "-ru"),
    "diff-ru-absolute": lambda w: gnu_diff(w, "-ru", w.root / "old", w.root / "new"),
    "diff-ru-tabs-lost": lambda w: gnu_diff(w, "-ru").replace(b"\t", b"    "),
    "diff-u-orig": lambda w: under(w, b"--- %s.orig\n+++ %s\n"),
    "svn": lambda w: under(w, _SVN),
    "hg": lambda w: under(w, _HG),
    "hg-export": lambda w: b"# HG changeset patch\n# User A\n# Node ID 0123\nFix it\n\n" + under(w, _HG),
}


def combined(world):
    history(world, "side", ("Side", {**V1, "z.py": b"a\nside\nb\n\n"}), parent="main~2")
    history(world, "resolved", ("Resolved", {**V3, "z.py": b"a\nresolved\nb\n\n"}))
    merge = world.git("commit-tree", "resolved^{tree}", "-p", "main", "-p", "side", "-m", "Merge")
    return git_bytes(world, "show", "--cc", merge)


def _until(data, mark):
    return data[: data.rindex(mark)]


# Each with words that its refusal must hold.
REFUSED = {
    "html": (lambda w: b"<html>Sign in to continue</html>\n", "HTML"),
    "html-around-a-diff": (lambda w: b"<!DOCTYPE html>\n<pre>\n" + diff(w), "HTML"),
    "prose": (lambda w: b"Not Found\n", "no diff"),
    "stat-only": (lambda w: diff(w, "--stat"), "no diff"),
    "compressed": (lambda w: b"\x1f\x8b\x08\0\0\0\0\0", "binary"),
    "truncated": (lambda w: _until(diff(w), b"+line five"), "truncated"),
    "truncated-after-names": (lambda w: _until(diff(w), b"@@ -1"), "truncated"),
    "truncated-after-index": (lambda w: _until(diff(w), b"--- a/"), "truncated"),
    "truncated-between-files": (lambda w: _until(series(w), b"diff --git"), "truncated"),
    "line-lost": (lambda w: diff(w).replace(b"+util line five\n", b""), "damaged at line"),
    "line-put-in": (lambda w: diff(w).replace(b"+util line five\n", b"+util line five\n+more\n"), "damaged at line"),
    "lines-after-a-hunk": (lambda w: diff(w) + b"+more\n", "longer than its header"),
    "no-line-numbers": (lambda w: re.sub(rb"@@ .* @@", b"@@", diff(w)), "line numbers"),
    "garbled-hunk-header": (lambda w: diff(w).replace(b"@@ -1,4", b"@@-1,4"), "line numbers"),
    "no-names": (lambda w: b"@@ -1 +1 @@\n-a\n+b\n", "names"),
    "half-a-mode": (lambda w: b"diff --git a/x b/x\nold mode 100644\n", "truncated"),
    "mode-without-a-file": (lambda w: diff(w) + b"old mode 100644\nnew mode 100755\n", "mode"),
    "lines-without-a-hunk": (lambda w: b"diff --git a/x b/x\nnew file mode 100644\n+more\n", "damaged"),
    "word-diff": (lambda w: diff(w, "--word-diff"), "word diff"),
    "porcelain-word-diff": (lambda w: diff(w, "--word-diff=porcelain"), "word diff"),
    "colour-words": (lambda w: diff(w, "--color-words"), "word diff"),
    "combined": (combined, "combined"),
    "context": (lambda w: gnu_diff(w, "-rc"), "context diff"),
    "normal": (lambda w: gnu_diff(w, "-r"), "diff -u"),
    "graph": (lambda w: git_bytes(w, "log", "-p", "--graph", "main~2..main"), "--graph"),
    "mixed-margins": (lambda w: with_margin(b"> ", diff(w)) + b"\n" + diff(w), "quoted or indented"),
    "submodule-log": (lambda w: b"Submodule sub 1111111...2222222 (commits not present)\n" + diff(w), "--submodule"),
}
