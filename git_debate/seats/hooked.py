"""Why a seat that works in the terminal may not work in a hook. Each gives sentences to add to an error's way out."""

import os

from git_debate.process import IN_A_HOOK

_WHY = " Git was not started from a terminal, so this hook lacks"


def about_variables() -> str:
    advice = "Start your git client from a terminal, or set the key for your whole desktop session."
    return f"{_WHY} the variables that your shell sets. {advice}" if _is_under_a_client() else ""


def about_programs() -> str:
    advice = "If the program works there, run `git debate hook path` in it."
    return f"{_WHY} what your shell has added to PATH. {advice}" if _is_under_a_client() else ""


def _is_under_a_client() -> bool:
    """A detached review has no terminal of its own, but it inherits the variable that one sets."""
    return IN_A_HOOK in os.environ and os.environ.get("TERM", "dumb") == "dumb"
