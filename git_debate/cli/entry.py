"""Where the program starts. A shell prompt is answered here, since importing the rest would take longer than that."""

import sys

from git_debate.cli.terminal.glance import print_glance


def main() -> None:
    if sys.argv[1:] == ["status", "--short"]:
        print_glance()
        return
    from git_debate.cli.main import main as run_a_verb

    run_a_verb()
