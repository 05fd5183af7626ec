"""Writing out the script, and the entry script that runs `setup` and then it."""

import os
import re
import secrets
import shlex

from git_debate.process import find_program
from git_debate.proofs import shell
from git_debate.proofs.output import Marks
from git_debate.proofs.paths import real, too_wide, within
from git_debate.proofs.stage import Stage

_EXPECT = re.compile(r"^[ \t]*#[ \t]*expect:.*", re.IGNORECASE | re.MULTILINE)
_SHEBANG = re.compile(r"\A(?:[ \t]*(?:#(?!!).*)?\n)*[ \t]*#!(.*)")


def entry(script: str, stage: Stage, marks: Marks) -> list[str]:
    """The command to run in the sandbox."""
    bash = _bash(stage)
    enter = f"cd {shlex.quote(str(stage.seen_tree))} || exit"
    lines = [f"echo {marks.entered}", enter]
    if stage.workspace.setup:
        # Sourced, so that what it exports reaches the script.
        setup = stage.write("setup", _plain(stage.workspace.setup))
        lines += ["set -e", f". {shlex.quote(str(setup))}", "case $? in 0) ;; *) exit 1;; esac", enter]
    lines += [f"echo {marks.started}", f"exec {shlex.join(_command(script, stage, bash))}"]
    return [bash or "/bin/sh", str(stage.write("entry", "\n".join(lines) + "\n"))]


def _bash(stage: Stage) -> str | None:
    for found in (find_program("bash"), "/bin/bash"):
        if found and os.access(found, os.X_OK):
            path = real(found)
            if not too_wide(path.parent) and not within(path, stage.workspace.checkouts):
                return str(path)
    return None


def _plain(text: str) -> str:
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\0", "")
    return text.encode(errors="replace").decode() + "\n"


def _command(script: str, stage: Stage, bash: str | None) -> list[str]:
    # The prediction is matched against the output, so nothing that quotes the script may find it there.
    text = _EXPECT.sub("", _plain(script), count=1)
    shebang = _SHEBANG.match(text)
    program, *options = _interpreter(shebang[1] if shebang else "") or ["sh"]
    if program not in ("sh", "bash", "dash"):
        return [program, *options, _in_tree(text, stage)]
    prelude = shell.strictness(text) if bash else "set -e"
    flags = "".join(f"; set {option}" for option in options if re.fullmatch("-[eu]+", option))
    # With a bare $0, `cd "$(dirname "$0")"` stays in the tree.
    return [bash or "/bin/sh", "-c", f"{prelude}{flags}; . {shlex.quote(str(stage.write('proof', text)))}", "proof"]


def _interpreter(shebang: str) -> list[str]:
    """By name alone: a model guesses at /usr/bin/python3, and means the project's Python."""
    words = shebang.split()
    if words and os.path.basename(words[0]) == "env":
        words = words[2:] if words[1:2] == ["-S"] else words[1:]
    return [os.path.basename(words[0]), *words[1:]] if words and os.path.isabs(words[0]) else words


def _in_tree(text: str, stage: Stage) -> str:
    """Node and others resolve imports from the script's own folder."""
    name = f".proof-{secrets.token_hex(4)}"
    with open(stage.workspace.tree / name, "x", encoding="utf-8") as file:
        file.write(re.sub(r"\A\s*(?=#!)", "", text))
    return f"./{name}"
