"""The CI jobs that `init` writes for GitLab and for Gitea or Forgejo: where each goes, and what it says."""

import json
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import Struct

from git_debate.app.installation import Source, installed_from
from git_debate.forges.addresses import read_address, remote_urls
from git_debate.forges.probing import is_forgejo
from git_debate.repo.git import Repository
from git_debate.reports.templates import shipped

_PIPELINE, _INCLUDED, _JOB = ".gitlab-ci.yml", ".gitlab/git-debate.yml", b"git-debate-review:"
_FORGEJO, _GITEA, _GITHUB = ".forgejo/workflows", ".gitea/workflows", ".github/workflows"
# Debian's packages. The image has git, Node, make and a C compiler.
_ALWAYS = ("bubblewrap", "python3-venv")
_TOOLCHAINS = {
    "C": ("cmake", "meson"),
    "Go": ("golang-go",),
    "Java": ("default-jdk-headless", "maven"),
    "Python": ("pipx", "python3-dev"),
    "Rust": ("cargo",),
}
_PLACEHOLDER = Source("https://HOST", "OWNER/git-debate", "COMMIT")


class Needs(Struct, frozen=True):
    languages: Sequence[str]
    scripts: Sequence[str]  # which install the project's dependencies


class JobFile(Struct, frozen=True):
    name: str
    text: str
    advice: list[str]


def gitlab_job(repo: Repository, needs: Needs) -> JobFile:
    pipeline = repo.top / _PIPELINE
    advice = ["Read it: it names the seats, and the variables that they need."]
    is_included = os.path.lexists(pipeline) and not (pipeline.is_file() and _JOB in pipeline.read_bytes())
    if is_included:
        advice += [
            f"Add this line to the list under `include:` in {_PIPELINE}:",
            f"  - local: {_INCLUDED}",
            "The job runs only in merge request pipelines that have another job. If yours run on branches alone, "
            "first switch them over with `workflow: rules`.",
        ]
    steps = [f"- {json.dumps(f'(unset GITLAB_TOKEN && {script})')}" for script in needs.scripts]
    text = _filled("gitlab-ci.yml", needs.languages, steps, advice)
    # Every pipeline has .post, and a job there starts none. One of ours alone would hide the branch's failed tests.
    stage = ".post # every pipeline has it, and `needs` starts the job at once" if is_included else "test"
    return JobFile(_INCLUDED if is_included else _PIPELINE, text.replace("stage: STAGE", f"stage: {stage}"), advice)


def gitea_job(repo: Repository, needs: Needs) -> JobFile:
    on_forgejo = _is_on_forgejo(repo)
    folders = [_FORGEJO, _GITEA, _GITHUB] if on_forgejo else [_GITEA, _GITHUB]
    # The server reads only the first of these that it finds, so a new one would turn the project's workflows off.
    folder = next((each for each in folders if _has_files(repo.top / each)), folders[0])
    name = "debate-gitea.yml" if folder == _GITHUB else "debate.yml"
    advice = ["Read it: it names the seats, and the account and the secrets that it needs."]
    steps = [f"- run: {json.dumps(script)}" for script in needs.scripts]
    text = _filled("gitea-workflow.yml", needs.languages, steps, advice)
    label = "docker" if on_forgejo else "ubuntu-latest"
    return JobFile(f"{folder}/{name}", text.replace("runs-on: LABEL", f"runs-on: {label}"), advice)


def _has_files(folder: Path) -> bool:
    return folder.is_dir() and any(folder.iterdir())


def _is_on_forgejo(repo: Repository) -> bool:
    if (repo.top / ".forgejo").is_dir() or os.environ.get("FORGEJO_SERVER_URL"):
        return True
    address = next(filter(None, map(read_address, remote_urls(repo))), None)
    return address is not None and (address.host == "codeberg.org" or is_forgejo(address))


def _filled(template: str, languages: Iterable[str], steps: Sequence[str], advice: list[str]) -> str:
    """It adds to the advice if the file is left with a placeholder."""
    source = installed_from()
    if source:
        comment = "# Where git-debate comes from. The job must be able to fetch it without a password."
    else:
        source = _PLACEHOLDER
        comment = "# Replace these placeholders with the repository that holds git-debate, and a full commit id."
        advice.append("This installation does not tell where it came from: fill in GIT_DEBATE_SOURCE and its commit.")
    variables = [comment, f'GIT_DEBATE_SOURCE: "{source.url}.git"', f'GIT_DEBATE_COMMIT: "{source.commit}"']
    packages = {*_ALWAYS, *(package for language in languages for package in _TOOLCHAINS.get(language, ()))}
    text = (shipped("templates") / template).read_text(encoding="utf-8")
    text = text.replace("PACKAGES", " ".join(sorted(packages)))
    return _in_place_of("INSTALL_STEPS", steps, _in_place_of("SOURCE_LINES", variables, text))


def _in_place_of(word: str, lines: Sequence[str], text: str) -> str:
    """The lines take the place and the indentation of the one that ends in the word."""
    return re.sub(rf"(?m)^( *).*{word}\n", lambda found: "".join(f"{found[1]}{line}\n" for line in lines), text)
