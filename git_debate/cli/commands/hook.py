"""git debate hook"""

from typing import Annotated

import typer

from git_debate.cli.hooks import after_commit, before_push
from git_debate.cli.terminal.output import print_lines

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
    raise typer.Exit(before_push(remote, url))


@app.command()
def commit(
    ref: Annotated[
        str | None, typer.Argument(metavar="[REF]", help="The branch that was committed to. Default: the current one.")
    ] = None,
) -> None:
    """Have a branch reviewed in the background, once commits to it have paused. It returns at once."""
    raise typer.Exit(after_commit(ref))
