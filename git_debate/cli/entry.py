"""Where the program starts. Prompts and hooks are served from here, since the parser is slow to import."""

import sys


def main() -> None:
    arguments = sys.argv[1:]
    if arguments == ["status", "--short"]:
        from git_debate.cli.terminal.glance import print_glance

        print_glance()
        return
    if arguments[:1] == ["hook"]:
        from git_debate.cli.hooks import run_if_plain

        run_if_plain(arguments[1:])
    from git_debate.cli.main import main as run_a_verb

    run_a_verb()
