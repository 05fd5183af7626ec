"""git debate init"""

from typing import Annotated

import typer

from git_debate.cli.terminal.output import print_lines


def init(
    skill: Annotated[
        bool, typer.Option("--skill", help="Install the Agent Skill with which a coding agent defends its change.")
    ] = False,
    github: Annotated[bool, typer.Option("--github", help="Write a workflow that reviews pull requests.")] = False,
    gitlab: Annotated[bool, typer.Option("--gitlab", help="Write a GitLab job that reviews merge requests.")] = False,
    gitea: Annotated[bool, typer.Option("--gitea", help="Write such a workflow for Gitea or Forgejo.")] = False,
) -> None:
    """Write a commented .debate.toml, or the starter files that the options name. No file is ever overwritten."""
    from git_debate.app.starter import write_starters
    from git_debate.repo.git import Repository

    for line in write_starters(Repository.find(), skill, github, gitlab, gitea):
        print_lines([line])
