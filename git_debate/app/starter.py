"""The starter files that `init` writes. None is ever overwritten."""

import os
from collections.abc import Iterator
from pathlib import Path

from git_debate.config import PROJECT_FILE
from git_debate.core.errors import UsageError
from git_debate.files import write_atomically
from git_debate.reports.templates import shipped

# Claude Code reads the first. The other agents share the second.
_SKILLS = (".claude/skills/git-debate/SKILL.md", ".agents/skills/git-debate/SKILL.md")
_WORKFLOW = ".github/workflows/debate.yml"


def write_starters(top: Path, skill: bool, github: bool) -> Iterator[str]:
    """Gives a line for each file as soon as it is written, since a later one may be refused."""
    if not (skill or github):
        yield _write(top, PROJECT_FILE, "debate.toml", " Edit it, then check the set-up with `git debate doctor`.")
    if skill:
        for name in _SKILLS:
            yield _write(top, name, "SKILL.md")
    if github:
        yield _write(top, _WORKFLOW, "workflow.yml", " Read it: it names the seats, and the secrets that they need.")


def _write(top: Path, name: str, template: str, advice: str = "") -> str:
    path = top / name
    if os.path.lexists(path):
        return f"{name} is already there, and is left as it is."
    if not path.resolve().is_relative_to(top.resolve()):
        raise UsageError(f"A symbolic link leads {name} out of the repository.", "Replace the link with a folder.")
    content = (shipped("templates") / template).read_bytes()
    path.resolve().parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, content)
    return f"Wrote {name}.{advice}"
