"""They run the job files that `init` writes, as GitLab's runner and Gitea's do. apt-get, venv and pip are stand-ins."""

import json
import re
import shutil
import subprocess
from base64 import b64decode
from dataclasses import dataclass

import yaml

from tests.support.gitlab_server import BOT
from tests.support.workflow_runner import zipped
from tests.support.world import ROOT, wait_for


@dataclass
class Job:
    failed: bool
    log: str


class _Runner:
    def __init__(self, world):
        self.world = world
        self.folder = world.root / "runner"
        self.tokens = []  # all that a job was given
        world.program("apt-get", "")
        (world.bin / "mktemp").symlink_to(shutil.which("mktemp"))
        pip = f'#!/bin/sh\necho "$*" >> {world.root}/pip.log'
        venv = (
            f'mkdir -p "$4/bin"; echo \'{pip}\' > "$4/bin/python"; chmod +x "$4/bin/python"\n'
            f'ln -s {world.bin}/git-debate "$4/bin/"'
        )
        world.program("python3", venv)
        source = world.root / "source"
        world.git("init", "-q", source)
        shutil.copy(ROOT / "ci-install.sh", source)
        world.git("add", ".", cwd=source)
        world.git("commit", "-q", "-m", "Release", cwd=source)
        commit = world.git("rev-parse", "HEAD", cwd=source)
        # These take the place of the file's own.
        self.inputs = {"GIT_DEBATE_SOURCE": f"file://{source}", "GIT_DEBATE_COMMIT": commit}

    def _clear(self):
        shutil.rmtree(self.folder, ignore_errors=True)
        (self.folder / "work").mkdir(parents=True)
        return self.folder / "work"

    def _shell(self, script, env):
        argv = [shutil.which("bash"), "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
        env = {**self.world.env, **env, **self.inputs}
        done = subprocess.run(
            argv, cwd=self.folder / "work", env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        log = done.stdout + done.stderr
        assert "a bug of ours" not in log, log
        return Job(done.returncode != 0, log)


class GitLabRunner(_Runner):
    """As in a container, the shell that runs the script has every variable from its start."""

    login = BOT

    def __init__(self, host):
        super().__init__(host.world)
        self.host = host
        self._variables = None

    def after_push(self):
        """In a new pipeline."""
        self._variables = self.host.job_env()
        self.host.jobs.pop()  # the file has another name for it
        self._pipeline = self.host.pipelines[-1]
        return self.again()

    def command(self, login, body):
        self.host.say(login, body)
        return self.again()

    def again(self):
        host, work = self.host, self._clear()
        ((name, job),) = yaml.safe_load(host.git("show", f"{self._pipeline['sha']}:.gitlab-ci.yml")).items()
        running = host.add_job(self._pipeline, name, "running")
        env = {**job["variables"], **self._variables, "CI_JOB_NAME": name, "CI_PROJECT_DIR": str(work)}
        self.tokens = [env.get("GITLAB_TOKEN"), env["CI_JOB_TOKEN"]]
        done = self._shell("\n".join(["export JOB_SHELL=$$", *job["script"], ":"]), env)
        running.update(status="failed" if done.failed else "success", finished_at=host._now())
        (folder,) = job["artifacts"]["paths"]
        if files := {str(path.relative_to(work)): path.read_bytes() for path in (work / folder).glob("*")}:
            host.keep_artifacts(running, zipped(files))
        return done


class GiteaRunner(_Runner):
    """It registers as a runner, so Gitea itself reads the workflow, starts it, and gives out the event and secrets."""

    def __init__(self, host):
        super().__init__(host.world)
        self.host = host
        server = host.server
        self.login = f"debate-{host.site.repository.partition('/')[2]}"
        server.add_account(self.login)
        self.set_visibility("private")
        host.call("PUT", f"collaborators/{self.login}", {"permission": "write"})
        self.set_token("write:repository", "write:issue", "write:package", "read:user")
        secret = host.call("POST", "actions/runners/registration-token")["token"]
        runner = host._as_runner("Register", {"name": "ci", "token": secret, "labels": ["ubuntu-latest"]})["runner"]
        self._identity = {"x-runner-uuid": runner["uuid"], "x-runner-token": runner["token"]}
        self.task = None

    def set_visibility(self, visibility):
        account = {"login_name": self.login, "visibility": visibility}
        self.host.server.call("PATCH", f"/admin/users/{self.login}", account)

    def set_token(self, *scopes):
        self.token = self.host.server.make_token(self.login, *scopes)
        self.host.call("PUT", "actions/secrets/DEBATE_TOKEN", {"data": self.token})

    def after_push(self):
        task = self.take("pull_request_target", lambda event: event["pull_request"]["head"]["sha"] == self.host.head)
        return self.run(task)

    def command(self, login, body):
        comment = self.host.say(login, body)
        return self.run(self.take("issue_comment", lambda event: event["comment"]["id"] == comment["id"]))

    def again(self):
        return self.run(self.task)

    def take(self, name, fits):
        """The task for this event. Those before it are skipped, as are the ones that our own comments start."""
        while True:
            task = wait_for(lambda: self.host._as_runner("FetchTask", {}, self._identity).get("task"), 60)
            state = {"id": task["id"], "result": "RESULT_SKIPPED"}
            self.host._as_runner("UpdateTask", {"state": state}, self._identity)
            context = task["context"]
            if context["event_name"] == name and fits(context["event"]):
                self.task = task if name == "pull_request_target" else self.task
                return task

    def run(self, task):
        self._clear()
        context, secrets = task["context"], task["secrets"]
        (job,) = yaml.safe_load(b64decode(task["workflowPayload"]))["jobs"].values()
        (self.folder / "event.json").write_text(json.dumps(context["event"]))
        output = self.folder / "output"
        output.touch()
        names = ("api_url", "event_name", "repository", "run_id", "run_number", "server_url")
        env = {f"GITHUB_{name.upper()}": context[name] for name in names}
        env |= {"GITEA_ACTIONS": "true", "GITHUB_ACTIONS": "true", "RUNNER_TEMP": str(self.folder)}
        env |= {"GITHUB_EVENT_PATH": str(self.folder / "event.json"), "GITHUB_OUTPUT": str(output)}
        env |= {"GITHUB_TOKEN": context["token"], "ACTIONS_RUNTIME_TOKEN": context["gitea_runtime_token"], **job["env"]}
        self.tokens = [self.token, context["token"], context["gitea_runtime_token"]]
        result = Job(False, "")
        for step in job["steps"]:
            condition = step.get("if", "")
            if "outputs.started" in condition and "started<<" not in output.read_text():
                continue
            if result.failed and "!cancelled()" not in condition:
                continue
            own = {
                name: re.sub(r"\$\{\{ secrets\.(\w+) }}", lambda found: secrets.get(found[1], ""), value)
                for name, value in step.get("env", {}).items()
            }
            assert "${{" not in step["run"]
            done = self._shell(step["run"], env | own)
            result = Job(result.failed or done.failed, result.log + done.log)
        return result

    def open_from_a_fork(self, login, commit):
        host, server = self.host, self.host.server
        fork = host.call("POST", "forks", {}, login)["full_name"]
        token = server.make_token(login, "write:repository")
        url = f"{server.url}/{fork}.git".replace("://", f"://{login}:{token}@")
        self.world.git("push", "-q", url, f"{commit}:refs/heads/forked")
        request = {"head": f"{login}:forked", "base": "main", "title": "From a fork"}
        host.number = host.call("POST", "pulls", request, login)["number"]
        host.head = commit
