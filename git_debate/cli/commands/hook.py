"""git debate hook"""

import os
import sys
from typing import Annotated

import typer

from git_debate.cli.terminal.output import is_terminal, print_lines, tell

app = typer.Typer(
    name="hook",
    add_completion=False,
    help="Review each push, in a pre-push hook.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@app.command()
def install(
    background: Annotated[
        bool, typer.Option("--background", help="Also review after each commit, amend and rebase, without waiting.")
    ] = False,
    keep_path: Annotated[bool, typer.Option("--keep-path", help="Leave the recorded PATH as it is.")] = False,
) -> None:
    """Review each push, and record your PATH for the hooks. Hooks that are there already go on running."""
    from git_debate.app.hook import install_hook
    from git_debate.repo.git import Repository

    for line in install_hook(Repository.find(), background, keep_path):
        print_lines([line])


@app.command()
def path() -> None:
    """Record your PATH for the hooks, and install none. With it, a hook manager works from a graphical client."""
    from git_debate.app.hook import record_hook_path
    from git_debate.repo.git import Repository

    print_lines(record_hook_path(Repository.find()))


@app.command()
def uninstall(
    background: Annotated[
        bool, typer.Option("--background", help="Only stop reviewing after commits. Pushes are still reviewed.")
    ] = False,
) -> None:
    """Remove the hooks, end the reviews that they started, and put back the hooks that were there before."""
    from git_debate.app.hook import uninstall_hook
    from git_debate.repo.git import Repository

    print_lines(uninstall_hook(Repository.find(), background))


@app.command()
def run(
    remote: Annotated[str, typer.Argument(help="The remote's name or URL, as git passes it.")] = "",
    url: Annotated[str, typer.Argument(help="Its URL.")] = "",
) -> None:
    """Debate what is being pushed. It reads git's lines on stdin, and exits 0 only if the push may go."""
    if "GIT_DEBATE_ROLE" in os.environ:
        return tell("git debate: NOT REVIEWED, since this push comes from inside a debate.")
    from git_debate.repo.git import Repository

    text = "" if sys.stdin is None or is_terminal(sys.stdin) else os.fsdecode(sys.stdin.buffer.read())
    remote = os.environ.get("PRE_COMMIT_REMOTE_NAME", remote)
    url = os.environ.get("PRE_COMMIT_REMOTE_URL", url)
    if _is_skipped():
        from git_debate.repo.pushes import refuse_old_refs

        refuse_old_refs(text, url, os.environ)
        return tell("git debate: NOT REVIEWED, since GIT_DEBATE_SKIP is set.")
    from git_debate.app.push import review_push
    from git_debate.cli.terminal.frontend import Terminal
    from git_debate.cli.terminal.gate import report_push
    from git_debate.repo.hook_path import use_recorded_path

    repo = Repository.find(move_old_refs=False)  # until it is known whether this push lists them
    use_recorded_path(repo)
    for result in review_push(repo, remote or url, url, text, Terminal()):
        if code := report_push(result):
            raise typer.Exit(code)
    return None


@app.command()
def commit(
    ref: Annotated[
        str | None, typer.Argument(metavar="[REF]", help="The branch that was committed to. Default: the current one.")
    ] = None,
) -> None:
    """Have a branch reviewed in the background, once commits to it have paused. It returns at once."""
    if "GIT_DEBATE_ROLE" in os.environ or _is_skipped():
        return
    from git_debate.app.background import request
    from git_debate.repo.git import Repository
    from git_debate.repo.hook_path import use_recorded_path
    from git_debate.repo.hooks import committed_branch

    repo = Repository.find()
    use_recorded_path(repo)
    # The shim names the branch, and has printed the notices. A hook manager leaves both to this command.
    if ref is None and (ref := committed_branch(repo)):
        from git_debate.app.notices import take_notices

        tell(*take_notices(repo))
    if ref:
        request(repo, ref)


def _is_skipped() -> bool:
    return os.environ.get("GIT_DEBATE_SKIP", "") not in ("", "0", "false", "no")
