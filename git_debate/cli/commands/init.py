"""git debate init"""

from typing import TYPE_CHECKING, Annotated

import typer

from git_debate.cli.terminal.output import print_lines

if TYPE_CHECKING:
    from pathlib import Path

# Claude Code reads the first. The other agents share the second.
_SKILLS = (".claude/skills/git-debate/SKILL.md", ".agents/skills/git-debate/SKILL.md")
_WORKFLOW = ".github/workflows/debate.yml"


def init(
    skill: Annotated[
        bool, typer.Option("--skill", help="Install the Agent Skill with which a coding agent defends its change.")
    ] = False,
    github: Annotated[bool, typer.Option("--github", help="Write a workflow that reviews pull requests.")] = False,
) -> None:
    """Write a commented .debate.toml, or the starter files that the options name. No file is ever overwritten."""
    from git_debate.config import PROJECT_FILE
    from git_debate.repo.git import Repository

    top = Repository.find().top
    if not (skill or github):
        _write(top, PROJECT_FILE, "debate.toml", " Edit it, then check the set-up with `git debate doctor`.")
    for name in _SKILLS if skill else ():
        _write(top, name, "SKILL.md")
    if github:
        _write(top, _WORKFLOW, "workflow.yml", " Read it: it names the seats, and the secrets that they need.")


def _write(top: "Path", name: str, template: str, advice: str = "") -> None:
    import os

    from git_debate.core.errors import UsageError
    from git_debate.files import write_atomically
    from git_debate.reports.templates import shipped

    path = top / name
    if os.path.lexists(path):
        print_lines([f"{name} is already there, and is left as it is."])
        return
    if not path.resolve().is_relative_to(top.resolve()):
        raise UsageError(f"A symbolic link leads {name} out of the repository.", "Replace the link with a folder.")
    content = (shipped("templates") / template).read_bytes()
    path.resolve().parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, content)
    print_lines([f"Wrote {name}.{advice}"])
