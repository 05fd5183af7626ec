"""Running a model's shell script so that a failure in the middle is not lost.

Plain `set -e` would end `cmd; [ $? -eq 1 ]` before its test. So a failing command ends the script unless the next
command reads its status.
"""

import re
import shlex
from collections.abc import Iterator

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
