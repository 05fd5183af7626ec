"""The starter files that `init` writes. None is ever overwritten."""

import json
import os
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

import tomlkit

from git_debate.app import ci_jobs
from git_debate.app.action_name import with_action_named
from git_debate.app.installation import installed_from
from git_debate.app.subprojects import subprojects_here
from git_debate.config import PROJECT_FILE
from git_debate.core.errors import UsageError
from git_debate.core.text import one_line, shown_path
from git_debate.core.topic import Subproject
from git_debate.files import write_atomically
from git_debate.languages import LANGUAGES
from git_debate.repo.git import Repository
from git_debate.reports.templates import shipped

# Claude Code reads the first. The other agents share the second.
_SKILLS = (".claude/skills/git-debate/SKILL.md", ".agents/skills/git-debate/SKILL.md")
_WORKFLOW = ".github/workflows/debate.yml"
_ACTION_STEP = "      # Replace this placeholder"
_MAX_NAMED = 10


def write_starters(repo: Repository, skill: bool, github: bool, gitlab: bool, gitea: bool) -> Iterator[str]:
    """Gives a line for each file as soon as it is written, since a later one may be refused."""
    top = repo.top
    if not (skill or github or gitlab or gitea):
        _, found = subprojects_here(repo, folder=".")
        yield from (f"Found {_described(subproject)}." for subproject in found[:_MAX_NAMED])
        advice = " Edit it, then check the set-up with `git debate doctor`."
        yield _write(top, PROJECT_FILE, _settings(found), advice)
    if skill:
        for name in _SKILLS:
            yield _write(top, name, _template("SKILL.md"))
    if github:
        advice = " Read it: it names the seats, and the secrets that they need."
        workflow = _workflow(repo)
        if _ACTION_STEP in workflow:
            advice += " It cannot run until you replace the placeholders OWNER and COMMIT in the Action's `uses:` line."
        yield _write(top, _WORKFLOW, workflow, advice)
    for wanted, job_for in ((gitlab, ci_jobs.gitlab_job), (gitea, ci_jobs.gitea_job)):
        if wanted:
            job = job_for(repo, _needs(repo))
            is_new = not os.path.lexists(top / job.name)
            yield _write(top, job.name, job.text)
            yield from job.advice if is_new else ()


def _template(name: str) -> str:
    return (shipped("templates") / name).read_text(encoding="utf-8")


def _described(subproject: Subproject) -> str:
    place = f" in {shown_path(subproject.folder)}" if subproject.folder else ""
    tests = f"tested with `{one_line(subproject.test, 200)}`" if subproject.test else "with no tests"
    return f"{subproject.language} ({subproject.tool}){place}, {tests}"


def _settings(found: Sequence[Subproject]) -> str:
    """What was found goes into comments alone. A setting would need trust, and would not follow the project."""
    lines = [f"# Found, and used without any setting: {_described(each)}." for each in found[:_MAX_NAMED]]
    tested = next((each for each in found if each.test), None)
    command = _in_folder(tested.folder, tested.test) if tested and tested.test else "make test"
    text = _template("debate.toml").replace('"TEST"', tomlkit.string(command).as_string())
    return text.replace("# FOUND\n", "".join(f"{line}\n" for line in lines))


def _needs(repo: Repository) -> ci_jobs.Needs:
    files, found = subprojects_here(repo, folder=".")
    scripts = []
    for subproject in found[:_MAX_NAMED]:
        command = LANGUAGES[subproject.language].install(files, subproject)
        script = _in_folder(subproject.folder, command) if command else ""
        # The runner would evaluate an expression in a folder's name.
        if script and "${{" not in script:
            scripts.append(script)
    return ci_jobs.Needs([subproject.language for subproject in found], scripts)


def _workflow(repo: Repository) -> str:
    steps = "".join(f"      - run: {json.dumps(script)}\n" for script in _needs(repo).scripts)
    workflow = _template("workflow.yml").replace(_ACTION_STEP, steps + _ACTION_STEP)
    return with_action_named(workflow, repo, installed_from())


def _in_folder(folder: str, command: str) -> str:
    return f"cd {shlex.quote(f'./{folder}')} && {command}" if folder else command


def _write(top: Path, name: str, text: str, advice: str = "") -> str:
    path = top / name
    if os.path.lexists(path):
        return f"{name} is already there, and is left as it is."
    if not path.resolve().is_relative_to(top.resolve()):
        raise UsageError(f"A symbolic link leads {name} out of the repository.", "Replace the link with a folder.")
    path.resolve().parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, text.encode(errors="replace"))
    return f"Wrote {name}.{advice}"
