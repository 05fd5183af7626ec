"""Runs the steps of action.yml as GitHub's runner does, each job in a new shallow checkout.

Stand-ins take the place of the two actions that it uses and, unless a Python is given, of venv and pip.
"""

import io
import json
import re
import shutil
import subprocess
import zipfile
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import yaml

from tests.support.github_server import NUMBER, REPOSITORY, TOKEN
from tests.support.world import ROOT

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
UPLOAD_V3 = "c24449f33cd45d4826c6702db7e49f7cdb9b551d"


@dataclass
class Job:
    workspace: Path
    failed: bool = False
    log: str = ""
    summary: str = ""
    outputs: dict = field(default_factory=dict)
    commands: list = field(default_factory=list)  # those that the runner would have obeyed

    @property
    def result(self):
        return self.failed, self.outputs["status"], self.outputs["decision"]


def pull_event(github):
    pull = github.pull
    base = {**pull["base"], "sha": github.git("rev-parse", "main")}
    return {"action": "synchronize", "number": NUMBER, "pull_request": {**pull, "base": base, "title": "$(false)"}}


def queue_event(commit):
    group = {"head_sha": commit, "head_ref": "refs/heads/gh-readonly-queue/main/pr-7-0", "base_ref": "refs/heads/main"}
    return {"action": "checks_requested", "merge_group": group, "repository": {"default_branch": "main"}}


def comment_event(github, login, body):
    comment = {**github.say(login, body), "author_association": "MEMBER"}
    comment["created_at"] = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return {"action": "created", "comment": comment, "issue": {"number": NUMBER, "pull_request": {"url": ""}}}


class Runner:
    def __init__(self, github, python=None, folder=ROOT):
        self.folder, self.action = folder, yaml.safe_load((folder / "action.yml").read_text())
        self.github, self.world = github, github.world
        self.temp, self.workspace = self.world.root / "runner/temp", self.world.root / "runner/work"
        self.world.program("fake-python", '[ "$3" = venv ] && mkdir -p "$4/bin" || exit 0\n'
                           'ln -s "$0" "$4/bin/python"; ln -s "${0%/*}/git-debate" "$4/bin/"')  # fmt: skip
        self.python = python or self.world.bin / "fake-python"

    def run(self, event=None, token=TOKEN, env=None, ref="main", before=None, **inputs):
        github, event = self.github, event or pull_event(self.github)
        name = "issue_comment" if "comment" in event else "merge_group" if "merge_group" in event else "pull_request"
        self._check_out(ref)
        if before:
            before(self.workspace)
        (self.temp / "event.json").write_text(json.dumps(event))
        self._run = github.add_run(name)
        self._env = {
            **self.world.env, "GITHUB_ACTIONS": "true", "GITHUB_ACTION_PATH": str(self.folder), "RUNNER_OS": "Linux",
            "GITHUB_EVENT_NAME": name, "GITHUB_EVENT_PATH": str(self.temp / "event.json"),
            "GITHUB_API_URL": github.api, "GITHUB_SERVER_URL": github.url, "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_RUN_ID": str(self._run["id"]), "RUNNER_TEMP": str(self.temp), "RUNNER_ENVIRONMENT": "self-hosted",
            "GITHUB_OUTPUT": str(self.temp / "output"), "GITHUB_STEP_SUMMARY": str(self.temp / "summary"),
            **(env or {}),
        }  # fmt: skip
        self._context = {"github.token": token, "runner.temp": str(self.temp)}
        for key, described in self.action["inputs"].items():
            given = inputs.pop(key.replace("-", "_"), described.get("default", ""))
            self._context[f"inputs.{key}"] = self._filled(given)
        assert not inputs
        return self._steps(Job(self.workspace))

    def _check_out(self, ref):
        shutil.rmtree(self.temp.parent, ignore_errors=True)
        self.temp.mkdir(parents=True)
        self.world.git("init", "-q", self.workspace)
        for command in (
            ("fetch", "-q", "--depth=1", f"file://{self.github.bare}", ref),
            ("checkout", "-q", "FETCH_HEAD"),
            ("remote", "add", "origin", f"{self.github.url}/{REPOSITORY}.git"),
        ):
            self.world.git(*command, cwd=self.workspace)

    def _filled(self, value):
        return re.sub(r"\$\{\{ (\S+) }}", lambda match: self._context.get(match[1], ""), str(value))

    def _wanted(self, step, job):
        terms = step.get("if", "").removeprefix("${{ ").removesuffix(" }}").split(" && ")
        equalities = [re.fullmatch(r"(\S+) == '(.*)'", term) for term in terms if term not in ("", "!cancelled()")]
        return ("!cancelled()" in terms or not job.failed) and all(self._context.get(m[1]) == m[2] for m in equalities)

    def _steps(self, job):
        for step in self.action["runs"]["steps"]:
            if self._wanted(step, job):
                if "upload-artifact" in step.get("uses", "") and not self._can_upload(step):
                    self._context[f"steps.{step['id']}.outcome"] = "failure"
                    continue
                outputs = self._use(step) if "uses" in step else self._shell(step, job)
                self._context |= {f"steps.{step.get('id')}.outputs.{name}": value for name, value in outputs.items()}
        job.outputs = {name: self._filled(output["value"]) for name, output in self.action["outputs"].items()}
        job.summary = (self.temp / "summary").read_text() if (self.temp / "summary").exists() else ""
        assert "a bug of ours" not in job.log, job.log
        return job

    def _can_upload(self, step):
        """Enterprise Server takes v3 alone, and github.com anything but that."""
        return step["uses"].endswith(UPLOAD_V3) == self.github.enterprise

    def _use(self, step):
        if step["uses"].startswith("actions/setup-python@"):
            return {"python-path": str(self.python)}
        assert step["uses"].startswith("actions/upload-artifact@")
        if (folder := Path(self._filled(step["with"]["path"]))).exists():
            data = zipped({path.name: path.read_bytes() for path in folder.glob("[!.]*")})
            self.github.add_artifact(self._run, self._filled(step["with"]["name"]), data)
        return {}

    def _shell(self, step, job):
        assert step["shell"] == "bash"
        assert "${{" not in step["run"]
        (self.temp / "output").write_text("")
        env = self._env | {name: self._filled(value) for name, value in step.get("env", {}).items()}
        argv = [shutil.which("bash"), "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
        done = subprocess.run(
            argv, cwd=self.workspace, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        job.failed |= done.returncode != 0
        job.log += done.stdout + done.stderr
        job.commands += [*obeyed(done.stdout), *obeyed(done.stderr)]
        written = re.findall(r"(?ms)^([\w-]+)(?:<<(\w+)\n(.*?)\n\2|=(.*?))$", (self.temp / "output").read_text())
        return {name: long or short for name, _, long, short in written}


def obeyed(output):
    password = None
    for line in map(str.strip, re.split("[\r\n]", output)):
        if password:
            password = None if line == f"::{password}::" else password
        elif line.startswith("::stop-commands::"):
            password = line.removeprefix("::stop-commands::")
        elif line.startswith("::") or "##[" in line:
            yield line


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()
