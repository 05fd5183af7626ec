"""git debate completion, and the hidden command that its scripts ask at each Tab."""

import sys
from contextlib import suppress
from typing import Annotated, Literal

import typer

from git_debate.cli.terminal.output import write

Shell = Literal["bash", "zsh", "fish"]
SCRIPTS = {
    "bash": "bash-completion/completions/git-debate",
    "zsh": "zsh/site-functions/_git-debate",
    "fish": "fish/vendor_conf.d/git-debate.fish",
}


def completion(
    shell: Annotated[Shell, typer.Argument(metavar="bash|zsh|fish", help="The shell that is to load it.")],
) -> None:
    """Print the script for Tab completion."""
    from git_debate.reports.templates import shipped

    script = shipped("share") / SCRIPTS[shell]
    write(sys.stdout, script.read_text(encoding="utf-8"))


def complete(context: typer.Context, shell: Shell, line: str, breaks: Annotated[str, typer.Argument()] = "") -> None:
    """Say what fits at the end of this command line.

    Users keep copies of the scripts, so these arguments and the answer's form must stay as they are.
    """
    from git_debate.cli.completion.line import answer

    # Nobody wants a message in the middle of a command, and the usual report of a bug would write a log.
    with suppress(Exception):
        rows = answer(context.find_root(), shell, line, breaks)
        write(sys.stdout, "".join(f"{row}\n" for row in rows))
