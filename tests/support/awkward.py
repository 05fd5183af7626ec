"""Changes that tools misread, and git's own account of them."""

import os
import subprocess


def git_bytes(world, *args, stdin=b"", cwd=None):
    done = subprocess.run(
        ["git", *map(str, args)], cwd=cwd or world.repo, env=world.env, input=stdin, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def numstat(world, *args):
    """Each file as (path, old path, added, removed)."""
    fields, files = iter(world.git("diff", "--numstat", "-z", "-M", *args).split("\0")[:-1]), []
    for field in fields:
        added, removed, path = field.split("\t", 2)
        old_path, path = (None, path) if path else (next(fields), next(fields))
        files.append((path, old_path, *(None if n == "-" else int(n) for n in (added, removed))))
    return files


def history(world, branch, *trees, parent=None):
    """Commit each (message, {path: content or (mode, content)}) in turn, without writing any name to disk."""
    script = b""
    for message, tree in trees:
        script += b"commit refs/heads/%s\ncommitter Test <test@example.invalid> 1700000000 +0000\n" % branch.encode()
        script += _data(message.encode()) + (b"from %s\n" % parent.encode() if parent else b"") + b"deleteall\n"
        parent = None
        for path, entry in tree.items():
            mode, content = entry if isinstance(entry, tuple) else ("100644", entry)
            name = b'"%s"' % b"".join(b"\\%03o" % byte for byte in os.fsencode(path))
            if mode == "160000":
                script += b"M 160000 %s %s\n" % (content, name)
            else:
                script += b"M %s inline %s\n%s" % (mode.encode(), name, _data(content))
    git_bytes(world, "fast-import", "--quiet", "--force", stdin=script)


def _data(content):
    return b"data %d\n%s\n" % (len(content), content)


def lines(tag, count=12):
    return "".join(f"{tag} line {number}\n" for number in range(count)).encode()


def edit(path, old=None, new=None):
    old = lines(ascii(path)) if old is None else old
    return {path: old}, {path: old.replace(b"line 5", b"LINE five") if new is None else new}


def move(old, new, extra=b""):
    return {old: lines(ascii(old))}, {new: lines(ascii(old)) + extra}


# name -> (files before, files after)
CASES = {
    "plain": edit("src/plain.py"),
    "path-space": edit("my docs/read me.txt"),
    "path-trailing-space": edit("trailing "),
    "path-quote": edit('say "hi".txt'),
    "path-apostrophe": edit("it's.txt"),
    "path-backslash": edit("back\\slash.txt"),
    "path-tab": edit("tab\there.txt"),
    "path-newline": edit("new\nline.txt"),
    "path-non-ascii": edit("café/日本語.py"),
    "path-non-ascii-space": edit("résumé final.md"),
    "path-latin1": edit("caf\udce9.txt"),
    "path-b-inside": edit("plan b/notes.txt"),
    "path-b-inside-mode": ({"team b/run.sh": b"r\n"}, {"team b/run.sh": ("100755", b"r\n")}),
    "path-dir-a": edit("a/main.py"),
    "path-dir-c": edit("c/main.c"),
    "path-dash": edit("-n.txt"),
    "path-glob": edit("app/[id]/page.tsx"),
    "path-colon": edit(":colon.txt"),
    "add": ({}, {"added.py": lines("added")}),
    "add-space": ({}, {"new file.py": lines("new file")}),
    "add-non-ascii": ({}, {"naïve.py": lines("naive")}),
    "delete": ({"gone.py": lines("gone")}, {}),
    "delete-non-ascii": ({"über.py": lines("uber")}, {}),
    "rename": move("old.py", "new.py"),
    "rename-edit": move("old2.py", "pkg/new2.py", b"more\n"),
    "rename-space": move("old name.py", "new name.py", b"more\n"),
    "rename-to-non-ascii": move("ascii.py", "ünï.py", b"more\n"),
    "rename-b-inside": move("x.txt", "option b/x.txt"),
    "copy": ({"orig.py": lines("orig")}, {"orig.py": lines("orig") + b"z\n", "copy.py": lines("orig")}),
    "mode": ({"run.sh": b"echo\n"}, {"run.sh": ("100755", b"echo\n")}),
    "binary": edit("img.bin", b"\0\1\2old", b"\0\1\2new"),
    "binary-and": edit("cats and dogs.bin", b"\0cat", b"\0dog"),
    "symlink": ({"link": ("120000", b"old.py")}, {"link": ("120000", b"new.py")}),
    "file-to-symlink": ({"typechange": lines("type")}, {"typechange": ("120000", b"added.py")}),
    "file-to-dir": ({"thing": lines("thing")}, {"thing/inner.py": b"inner\n"}),
    "submodule": ({"sub": ("160000", b"1" * 40)}, {"sub": ("160000", b"2" * 40)}),
    "empty-add": ({}, {"pkg/__init__.py": b""}),
    "empty-delete": ({"olddir/.keep": b""}, {}),
    "emptied": edit("emptied.py", new=b""),
    "filled": edit("filled.py", b"", lines("filled")),
    "no-eol-both": edit("noeol.txt", b"a\nb", b"a\nc"),
    "no-eol-fixed": edit("noeol2.txt", b"a\nb", b"a\nb\n"),
    "crlf": edit("crlf.txt", lines("crlf").replace(b"\n", b"\r\n")),
    "lf-to-crlf": edit("eol.txt", lines("eol"), lines("eol").replace(b"\n", b"\r\n")),
    "lone-cr": edit("cr.txt", lines("cr").replace(b"line 4", b"10%\r20%\rdone")),
    "form-feed": edit("ff.c", lines("ff").replace(b"line 4", b"x\x0cy\x1cz")),
    "u2028": edit("ls.js", lines("ls").replace(b"line 4", "x\u2028y\x85z".encode())),
    "latin1": edit("latin1.txt", lines("l1").replace(b"line 4", b"caf\xe9")),
    "utf8-bom": edit("bom.cs", b"\xef\xbb\xbfone\ntwo\n", b"\xef\xbb\xbfONE\ntwo\n"),
    "utf16": edit("utf16.txt", "one\n".encode("utf-16"), "two\n".encode("utf-16")),
    "sql-comment": edit("q.sql", b"-- old\nselect 1;\n", b"++ new\nselect 1;\n"),
    "patch-in-patch": edit(
        "fix.patch",
        b"diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n",
        b"diff --git a/y b/y\n--- a/y\n+++ b/y\n@@ -1 +1 @@\n-a\n+c\n",
    ),
    "blank-context": edit("blank.py", b"a\n\nline 5\n\nb\n\n"),
    "attr-no-diff": edit("hidden.nodiff"),  # see ATTRIBUTES
}
ATTRIBUTES = "*.nodiff -diff\n*.py diff=demo\n"
SETTINGS = [
    ["diff.noprefix=true"], ["diff.mnemonicPrefix=true"], ["diff.srcPrefix=old/", "diff.dstPrefix=new/"],
    ["color.ui=always"], ["color.diff=always"], ["diff.external=echo"], ["diff.demo.command=echo"],
    ["diff.demo.textconv=sort -r"], ["diff.relative=true"], ["core.quotepath=false"],
    ["diff.submodule=log"], ["diff.submodule=diff"], ["diff.ignoreSubmodules=all"],
    ["diff.suppressBlankEmpty=true"], ["diff.context=0"], ["diff.interHunkContext=20"],
    ["diff.renames=false"], ["diff.renames=copies"], ["diff.renameLimit=1"], ["diff.algorithm=patience"],
    ["core.abbrev=12"], ["core.bigFileThreshold=100"], ["log.showSignature=true"], ["diff.demo.binary=true"],
]  # fmt: skip


def commit_cases(world, branch, names=CASES):
    """Two commits on a branch, the second of which makes all these changes."""
    before, after = ({path: entry for name in names for path, entry in CASES[name][side].items()} for side in (0, 1))
    history(world, branch, ("Before", before), ("After", after))
