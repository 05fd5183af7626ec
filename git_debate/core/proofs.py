"""The proof table: what two runs of a reviewer's script say about the code."""

import re

from git_debate.core.events import Tried
from git_debate.core.values import Proof, Result

_EXPECT = re.compile(r"^[ \t]*#+[ \t]*expect(?:ed|s)?[ \t]*:(.*)", re.IGNORECASE | re.MULTILINE)


def _squeezed(text: str) -> str:
    return " ".join(text.casefold().split())


def expected(script: str) -> str:
    """The text that the failure is predicted to print, or nothing."""
    text = _squeezed(match[1]) if (match := _EXPECT.search(script)) else ""
    return text[1:-1].strip() if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'`" else text


def fails_as_predicted(run: Tried) -> bool:
    return judge(run, run).confirmed


def judge(head: Tried, base: Tried) -> Proof:
    script = head.script
    wanted = expected(script)
    if head.not_run:
        return Proof(script, Result.NOT_RUN, head.not_run)
    if head.passed:
        return Proof(script, Result.NOT_REPRODUCED)
    if head.limit:
        return Proof(script, Result.BROKEN, f"it {head.limit}")
    if not wanted:
        return Proof(script, Result.BROKEN, 'it has no "# expect:" line')
    # A shell or an interpreter may echo the script, and with it the prediction itself.
    if wanted not in _squeezed(re.sub(r"(?im)#+[ \t]*expect(?:ed|s)?[ \t]*:.*", "", head.output)):
        return Proof(script, Result.BROKEN, "it failed without printing the expected text")
    return Proof(script, Result.REGRESSION if base.passed else Result.REPRODUCED)
