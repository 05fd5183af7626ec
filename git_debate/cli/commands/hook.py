"""git debate hook"""

from typing import Annotated

import typer

from git_debate.cli.terminal.output import print_lines

app = typer.Typer(
    name="hook",
    add_completion=False,
    help="Review each push, in a pre-push hook.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@app.command()
def install() -> None:
    """Review each push. A pre-push hook that is there already goes on running, first."""
    from git_debate.repo.git import Repository
    from git_debate.repo.hooks import Hooks
    from git_debate.reports.templates import shipped

    hooks = Hooks(Repository.find())
    path = hooks.install((shipped("hooks") / "pre-push").read_bytes())
    lines = [f"{path} now reviews each push. GIT_DEBATE_SKIP=1 skips it once."]
    if hooks.earlier.exists():
        lines.append(f"The hook that was there runs first, from {hooks.earlier.name}.")
    if not any(path.is_relative_to(ours) for ours in (hooks.repo.top, hooks.repo.common_dir)):
        lines.append("That folder comes from core.hooksPath, so every repository that shares it is reviewed.")
    print_lines(lines)


@app.command()
def uninstall() -> None:
    """Stop reviewing pushes, and put back the hook that was there before."""
    from git_debate.repo.git import Repository
    from git_debate.repo.hooks import Hooks

    path = Hooks(Repository.find()).uninstall()
    print_lines([f"Removed the shim from {path}." if path else "The shim is not installed, so nothing was changed."])


@app.command()
def run(
    remote: Annotated[str, typer.Argument(help="The remote's name or URL, as git passes it.")] = "",
    url: Annotated[str, typer.Argument(help="Its URL.")] = "",
) -> None:
    """Debate what is being pushed. It reads git's lines on stdin, and exits 0 only if the push may go."""
    from git_debate.cli.gate import gate

    raise typer.Exit(gate(remote or url))
