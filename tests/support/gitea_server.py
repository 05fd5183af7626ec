"""A real Gitea, and a proxy on loopback in front of it, which injects faults.

Gitea refuses to run as root, so it gets a user namespace. It also gets a network with nothing in it, listens on a
Unix socket, and dies with the process that started it.
"""

import json
import os
import shutil
import subprocess
import sys
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path
from urllib.parse import urlsplit

import httpx

from git_debate.forges.base import Kind, Site
from git_debate.sandbox import sandbox_problem
from tests.support.forge_host import MAINTAINER, READER, Call, Comment, Fault, ForgeHost, LineComment, Status
from tests.support.world import wait_for

OWNER = "acme"
JOB_LOGIN = "gitea-actions"
PAGE_SIZE = 5  # the most that this server gives at once, so that paging takes few items
_ADMIN = "admin1"
_PASSWORD = "password-of-the-tests"
_SETTINGS = """
RUN_USER = nobody
WORK_PATH = {folder}
[server]
PROTOCOL = http+unix
HTTP_ADDR = {socket}
ROOT_URL = {url}/
OFFLINE_MODE = true
DISABLE_SSH = true
[repository]
ROOT = {folder}/repositories
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1$16
[api]
MAX_RESPONSE_ITEMS = {page_size}
DEFAULT_PAGING_NUM = {page_size}
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
[log]
LEVEL = warn
"""
_WORKFLOW = "on: push\njobs:\n  job:\n    runs-on: tests\n    steps:\n      - run: 'true'\n"


def missing():
    """Why this machine cannot run it, if it cannot."""
    if not _find_gitea():
        return "gitea is not installed."
    if sys.platform != "linux":
        return "The tests run Gitea in Linux's namespaces."
    problem = sandbox_problem()
    return problem and problem[0]


def _find_gitea():
    """.ci/run puts it beside the interpreter."""
    return shutil.which("gitea", path=os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")]))


class GiteaServer:
    def __init__(self, folder):
        self.host = None  # that of the test which is running
        self._folder = folder
        self._names = (f"stats{number}" for number in count(1))
        self._proxy = ThreadingHTTPServer(("127.0.0.1", 0), type("Proxy", (_Proxy,), {"gitea": self}))
        self.url = f"http://127.0.0.1:{self._proxy.server_port}"
        socket = folder / "socket"
        self.direct = httpx.Client(base_url=self.url, transport=httpx.HTTPTransport(uds=str(socket)), timeout=120)
        settings = _SETTINGS.format(folder=folder, socket=socket, url=self.url, page_size=PAGE_SIZE)
        (folder / "app.ini").write_text(settings)
        threading.Thread(target=self._proxy.serve_forever, args=(0.02,), daemon=True).start()
        self._process = self._start("web")
        wait_for(self._is_up, 180)
        self._add_accounts()

    def _start(self, *args):
        isolated = ["--unshare-user", "--uid", "65534", "--unshare-net", "--unshare-pid", "--die-with-parent"]
        files = ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--bind", self._folder, self._folder]
        gitea = [os.path.realpath(_find_gitea()), "--config", self._folder / "app.ini", *args]
        env = {"PATH": os.defpath, "HOME": self._folder, "TMPDIR": self._folder, "USER": "nobody"}
        with (self._folder / "output").open("ab") as output:
            argv = [shutil.which("bwrap"), *isolated, *files, *gitea]
            return subprocess.Popen(argv, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output)

    def _is_up(self):
        assert self._process.poll() is None, (self._folder / "output").read_text()
        try:
            return self.direct.get("/api/healthz").is_success
        except httpx.TransportError:
            return False

    def _add_accounts(self):
        account = ["--username", _ADMIN, "--password", _PASSWORD, "--email", "admin@example.invalid"]
        creation = self._start("admin", "user", "create", "--admin", *account)
        assert creation.wait() == 0, (self._folder / "output").read_text()
        for login in (OWNER, MAINTAINER, READER):
            self.add_account(login)
        self.token = self.make_token(MAINTAINER, "write:repository", "write:issue", "read:user")
        self.read_only_token = self.make_token(MAINTAINER, "read:repository", "read:issue", "read:user")

    def add_account(self, login):
        account = {"username": login, "email": f"{login}@example.invalid", "password": _PASSWORD}
        self.call("POST", "/admin/users", {**account, "must_change_password": False})

    def make_token(self, login, *scopes):
        return self.call("POST", f"/users/{login}/tokens", {"name": os.urandom(8).hex(), "scopes": scopes})["sha1"]

    def call(self, method, path, body=None, login=_ADMIN):
        response = self.direct.request(method, f"/api/v1{path}", json=body, auth=(login, _PASSWORD))
        assert response.is_success, f"{method} {path}: {response.status_code} {response.text}"
        is_json = "json" in response.headers.get("Content-Type", "")
        return response.json() if is_json and response.content else response.text

    def add_repository(self, world):
        """It is adopted from the disk, and so is private. A push would take seconds, for its hooks."""
        name = next(self._names)
        bare = self._folder / "repositories" / OWNER / f"{name}.git"
        world.git("init", "-q", "--bare", "-b", "main", bare)
        world.git("push", "-q", bare, f"{world.base}:refs/heads/main", f"{world.head}:refs/heads/topic")
        self.call("POST", f"/admin/unadopted/{OWNER}/{name}")
        for login, permission in ((MAINTAINER, "write"), (READER, "read")):
            self.call("PUT", f"/repos/{OWNER}/{name}/collaborators/{login}", {"permission": permission})
        return f"{OWNER}/{name}"

    def close(self):
        self._proxy.shutdown()
        self._proxy.server_close()
        self.direct.close()
        self._process.kill()
        self._process.wait()


class GiteaHost(ForgeHost):
    can_resolve = False
    page_size = PAGE_SIZE
    routes = {  # noqa: RUF012 (nothing changes it)
        Call.PULL: ("GET", r"/pulls/\d+"),
        Call.NOTES: ("GET", r"/issues/\d+/comments"),
        Call.ADD_NOTE: ("POST", r"/issues/\d+/comments"),
        Call.EDIT_NOTE: ("PATCH", r"/issues/comments/\d+"),
        Call.ADD_LINE_NOTES: ("POST", r"/pulls/\d+/reviews"),
        Call.SET_STATUS: ("POST", r"/statuses/\w+"),
    }

    def __init__(self, server, world):
        super().__init__()
        self.server = server
        self.world = world
        self.owner = OWNER
        self.requests = []  # the method and the path of each that came through the proxy
        self.token = server.token
        self.read_only_token = server.read_only_token
        self.site = Site(Kind.GITEA, f"{server.url}/api/v1", server.add_repository(world))
        self.clone_url = f"{server.url}/{self.site.repository}.git"
        self._job_token = None
        server.host = self
        pull = self.call("POST", "pulls", {"head": "topic", "base": "main", "title": "Simplify mean"}, MAINTAINER)
        self.number = pull["number"]
        self.pull_url = pull["html_url"]
        self.head = world.head

    def call(self, method, path, body=None, login=OWNER):
        return self.server.call(method, f"/repos/{self.site.repository}/{path}".rstrip("/"), body, login)

    def git_push(self, *refspecs):
        url = self.clone_url.replace("://", f"://{MAINTAINER}:{self.token}@")
        self.world.git("push", "-q", url, *refspecs)

    def env(self, token=None):
        return {"GITEA_TOKEN": token or self.token, "GITEA_SERVER_URL": self.server.url}

    def job_env(self):
        pull = self.call("GET", f"pulls/{self.number}")
        event = {"action": "synchronized", "number": self.number, "pull_request": pull}
        event |= {"repository": pull["base"]["repo"], "sender": pull["user"]}
        event_path = self.world.root / "event.json"
        event_path.write_text(json.dumps(event))
        return {
            "CI": "true",
            "GITEA_ACTIONS": "true",
            "GITEA_TOKEN": self.job_token(),
            "GITHUB_ACTIONS": "true",
            "GITHUB_ACTOR": MAINTAINER,
            "GITHUB_API_URL": self.site.api,
            "GITHUB_BASE_REF": "main",
            "GITHUB_EVENT_NAME": "pull_request",
            "GITHUB_EVENT_PATH": str(event_path),
            "GITHUB_HEAD_REF": "topic",
            "GITHUB_REF": f"refs/pull/{self.number}/head",
            "GITHUB_REPOSITORY": self.site.repository,
            "GITHUB_RUN_ID": "1",
            "GITHUB_RUN_NUMBER": "1",
            "GITHUB_SERVER_URL": self.server.url,
            "GITHUB_SHA": self.head,
            "GITHUB_WORKSPACE": str(self.world.repo),
        }

    def job_token(self):
        """A real one. We register as a runner, and take the job of a workflow on a branch of its own."""
        if not self._job_token:
            secret = self.call("POST", "actions/runners/registration-token")["token"]
            runner = self._as_runner("Register", {"name": "tests", "token": secret, "labels": ["tests"]})["runner"]
            workflow = {"content": b64encode(_WORKFLOW.encode()).decode(), "branch": "main", "new_branch": "job"}
            self.call("POST", "contents/.gitea/workflows/job.yml", workflow)
            identity = {"x-runner-uuid": runner["uuid"], "x-runner-token": runner["token"]}
            task = wait_for(lambda: self._as_runner("FetchTask", {}, identity).get("task"))
            self._job_token = task["secrets"]["GITEA_TOKEN"]
        return self._job_token

    def _as_runner(self, procedure, body, headers=None):
        path = f"/api/actions/runner.v1.RunnerService/{procedure}"
        return self.server.direct.post(path, json=body, headers=headers).raise_for_status().json()

    def push(self, head="HEAD", base=None):
        self.head = self.world.git("rev-parse", head)
        self.git_push(*([f"+{base}:refs/heads/main"] if base else []), f"+{self.head}:refs/heads/topic")
        merge_base = self.world.git("merge-base", self.head, self.call("GET", "branches/main")["commit"]["id"])

        def is_known():
            (ref,) = self.call("GET", f"git/refs/pull/{self.number}/head")
            pull = self.call("GET", f"pulls/{self.number}")
            return (ref["object"]["sha"], pull["merge_base"]) == (self.head, merge_base)

        wait_for(is_known, 60)

    def describe(self, title, description):
        self.call("PATCH", f"pulls/{self.number}", {"title": title, "body": description}, MAINTAINER)

    def close_pull(self):
        self.call("PATCH", f"pulls/{self.number}", {"state": "closed"})

    def add_issue(self, title, text):
        return self.call("POST", "issues", {"title": title, "body": text})["number"]

    def say(self, login, body):
        return self.call("POST", f"issues/{self.number}/comments", {"body": body}, login)

    def say_on_line(self, login, body, path, line):
        review = {"event": "COMMENT", "comments": [{"body": body, "path": path, "new_position": line}]}
        self.call("POST", f"pulls/{self.number}/reviews", review, login)

    def leave_pending(self, login, body):
        """A review that is begun with this comment, and not submitted."""
        comment = {"body": body, "path": "stats.py", "new_position": 2}
        review = {"event": "PENDING", "body": body, "comments": [comment]}
        return self.call("POST", f"pulls/{self.number}/reviews", review, login)

    def move_to_organisation(self):
        name = self.site.repository.partition("/")[2]
        self.owner = f"guild-of-{name}"
        self.server.call("POST", "/orgs", {"username": self.owner}, OWNER)
        self.call("POST", "transfer", {"new_owner": self.owner})
        self.site = Site(Kind.GITEA, self.site.api, f"{self.owner}/{name}")

    def read_comments(self):
        comments = self.call("GET", f"issues/{self.number}/comments")
        return [Comment(comment["user"]["login"], comment["body"]) for comment in comments]

    def read_line_comments(self):
        comments = []
        for review in self.read_all(f"pulls/{self.number}/reviews"):
            if review["state"] != "PENDING":
                comments += self.call("GET", f"pulls/{self.number}/reviews/{review['id']}/comments")
        return [
            LineComment(each["user"]["login"], each["body"], each["path"], each["position"], bool(each["resolver"]))
            for each in sorted(comments, key=lambda each: each["id"])
        ]

    def read_statuses(self, commit):
        statuses = sorted(self.read_all(f"statuses/{commit}"), key=lambda status: status["id"])
        return [Status(status["context"], status["status"], status["description"]) for status in statuses]

    def read_all(self, path):
        for page in count(1):
            items = self.server.call("GET", f"/repos/{self.site.repository}/{path}?page={page}")
            yield from items
            if len(items) < PAGE_SIZE:
                return


class _Proxy(BaseHTTPRequestHandler):
    """Gitea has no rate limit of its own. Those who want one put a proxy in front of it, which answers with 429."""

    def log_message(self, *_):
        pass

    def do_GET(self):
        host = self.gitea.host
        path = urlsplit(self.path).path
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        host.requests.append((self.command, path))
        fault = host.take_fault(self.command, path)
        if fault in (Fault.LIMITED, Fault.SPENT):
            return self._refuse(429, [("Retry-After", 1 if fault is Fault.LIMITED else 3000)])
        if isinstance(fault, int):
            return self._refuse(fault)
        response = self.gitea.direct.request(self.command, self.path, content=content, headers=self.headers.items())
        if fault is Fault.LOST:
            return self._refuse(502)
        of_one_hop = ("content-length", "content-encoding", "transfer-encoding", "connection")
        headers = [(name, value) for name, value in response.headers.multi_items() if name not in of_one_hop]
        return self._send(response.status_code, response.content, headers)

    do_POST = do_PATCH = do_PUT = do_DELETE = do_GET

    def _refuse(self, status, headers=()):
        self._send(status, f"<html><h1>{status}</h1></html>".encode(), headers)

    def _send(self, status, content, headers):
        self.send_response(status)
        for name, value in (*headers, ("Content-Length", len(content))):
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)
