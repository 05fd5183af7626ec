"""Running a model's shell script so that a failure in the middle is not lost.

Plain `set -e` would end `cmd; [ $? -eq 1 ]` before its test. So a failing command ends the script unless the next
command reads its status.
"""

import os
import re
import secrets
import shlex
from collections.abc import Iterator

from git_debate.process import find_program
from git_debate.sandbox.monitor import Marks
from git_debate.sandbox.paths import real, too_wide, within
from git_debate.sandbox.workspace import RunFolders

_HERE_DOCUMENT = re.compile(r"""(?<!<)<<-?\s*\\?['"]?([A-Za-z_]\w*)""")
_STATUS = re.compile(r"\$\?|\$\{\?\}|PIPESTATUS")
_ONLY_PRINTS = re.compile(r"\s*(echo|printf)\b")
# The status is handed up through functions and the sourced file, so that the caller's own line is judged too.
_TRAP = '_failed=$?; case $LINENO in {lines}) ;; *) [ -z "${{BASH_SOURCE-}}" ] || return $_failed; exit $_failed;; esac'


def strictness(script: str) -> str:
    """The bash commands to run before the script is sourced."""
    checked = "|".join(map(str, _checked_lines(script)))
    own_choice = re.search(r"\bset +\+(\w*e|o +errexit)", script)
    stop = f"set -E; trap {shlex.quote(_TRAP.format(lines=checked))} ERR" if checked and not own_choice else "set -e"
    # `pytest | tail` must fail with pytest, but `failing-command | grep message` is asking about grep.
    shortened = re.search(r"\|&?\s*(tee|tail|cat)\b", script) and not re.search(r"\|&?\s*([ef]?grep|head)\b", script)
    return stop + ("; set -o pipefail" if shortened else "")


def _checked_lines(script: str) -> list[int]:
    checked: list[int] = []
    before = range(0)
    for lines, text in _statements(script):
        first, *later = map(_reads_status, text.split(";"))
        if first:
            checked += before
        if any(later):
            checked += lines
        before = lines
    return checked


def _reads_status(command: str) -> bool:
    # In `cmd || code=$?` it is the status of cmd, whose failure ends nothing anyway.
    return bool(_STATUS.search(re.split(r"\|\||&&", command)[0])) and not _ONLY_PRINTS.match(command)


def _statements(script: str) -> Iterator[tuple[range, str]]:
    """Lines that belong together, without their here-documents. Which one bash blames varies with its version."""
    numbered = enumerate(script.split("\n"), 1)
    text, start = "", 0
    for number, line in numbered:
        if not text and (not line.strip() or line.lstrip().startswith("#")):
            continue
        text, start, end = text + line + "\n", start or number, number
        for word in _HERE_DOCUMENT.findall(line):
            end = next((later for later, body in numbered if body.strip() == word), end)
        if _is_whole(text):
            yield range(start, end + 1), text
            text, start = "", 0


def _is_whole(text: str) -> bool:
    bare = re.sub(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|(?<!\S)#[^\n]*""", "", text, flags=re.DOTALL)
    still_open = "'" in bare or '"' in bare or bare.count("(") > bare.count(")")
    return not still_open and not text.rstrip().endswith(("\\", "|", "&&"))


_EXPECT = re.compile(r"^[ \t]*#[ \t]*expect:.*", re.IGNORECASE | re.MULTILINE)
_SHEBANG = re.compile(r"\A(?:[ \t]*(?:#(?!!).*)?\n)*[ \t]*#!(.*)")


def entry(script: str, stage: RunFolders, marks: Marks) -> list[str]:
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


def _bash(stage: RunFolders) -> str | None:
    for found in (find_program("bash"), "/bin/bash"):
        if found and os.access(found, os.X_OK):
            path = real(found)
            if not too_wide(path.parent) and not within(path, stage.workspace.checkouts):
                return str(path)
    return None


def _plain(text: str) -> str:
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\0", "")
    return text.encode(errors="replace").decode() + "\n"


def _command(script: str, stage: RunFolders, bash: str | None) -> list[str]:
    # The prediction is matched against the output, so nothing that quotes the script may find it there.
    text = _EXPECT.sub("", _plain(script), count=1)
    shebang = _SHEBANG.match(text)
    program, *options = _interpreter(shebang[1] if shebang else "") or ["sh"]
    if program not in ("sh", "bash", "dash"):
        return [program, *options, _in_tree(text, stage)]
    prelude = strictness(text) if bash else "set -e"
    flags = "".join(f"; set {option}" for option in options if re.fullmatch("-[eu]+", option))
    # With a bare $0, `cd "$(dirname "$0")"` stays in the tree.
    return [bash or "/bin/sh", "-c", f"{prelude}{flags}; . {shlex.quote(str(stage.write('proof', text)))}", "proof"]


def _interpreter(shebang: str) -> list[str]:
    """By name alone: a model guesses at /usr/bin/python3, and means the project's Python."""
    words = shebang.split()
    if words and os.path.basename(words[0]) == "env":
        words = words[2:] if words[1:2] == ["-S"] else words[1:]
    return [os.path.basename(words[0]), *words[1:]] if words and os.path.isabs(words[0]) else words


def _in_tree(text: str, stage: RunFolders) -> str:
    """Node and others resolve imports from the script's own folder."""
    name = f".proof-{secrets.token_hex(4)}"
    with open(stage.workspace.tree / name, "x", encoding="utf-8") as file:
        file.write(re.sub(r"\A\s*(?=#!)", "", text))
    return f"./{name}"
