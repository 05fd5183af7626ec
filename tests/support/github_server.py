"""A GitHub Enterprise Server on loopback, with one private repository. It keeps state and refuses as GitHub does."""

import base64
import json
import re
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, urlencode, urlsplit

from git_debate.forges.base import Kind, Site
from tests.support import schemas
from tests.support.forge_host import Call, Comment, Fault, ForgeHost, LineComment, Status

REPOSITORY, REPOSITORY_ID, NUMBER = "acme/stats", 1, 7
BOT = "github-actions[bot]"
TOKEN, READ_ONLY, PERSONAL = "token-of-the-workflow", "token-of-a-fork", "token-of-a-person"
LOGINS = {TOKEN: BOT, READ_ONLY: BOT, PERSONAL: "maintainer"}
PERMISSIONS = {"maintainer": "write", "reader": "read"}


def _timestamp(seconds):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


class Refusal(Exception):
    def __init__(self, status, message, headers=None):
        self.answer = status, {"message": message}, headers or {}


class GitHub(ForgeHost):
    number, token, read_only_token, can_resolve = NUMBER, PERSONAL, READ_ONLY, True
    routes = {  # noqa: RUF012 (it is never changed)
        Call.PULL: ("GET", r"/pulls/\d+"),
        Call.NOTES: ("GET", r"/issues/\d+/comments"),
        Call.ADD_NOTE: ("POST", r"/issues/\d+/comments"),
        Call.EDIT_NOTE: ("PATCH", r"/issues/comments/\d+"),
        Call.ADD_LINE_NOTES: ("POST", "/reviews"),
        Call.SET_STATUS: ("POST", r"/statuses/\w+"),
        "user": ("GET", "/user"),
        "files": ("GET", "/files"),
        "compare": ("GET", "/compare/.*"),
        "artifacts": ("GET", "/artifacts"),
    }

    def __init__(self, world):
        super().__init__()
        self.world, self.bare = world, world.root / "server" / f"{REPOSITORY}.git"
        world.git("init", "-q", "--bare", "-b", "main", self.bare)
        self.comments, self.inline, self.statuses, self.sarifs, self.artifacts = [], [], [], [], []
        self.history, self.other_pulls, self.runs, self.zips = [], [], {}, {}
        self.requests, self.violations = [], []
        self.title, self.description, self.issues = "Simplify mean", None, {}
        self.resolved = set()  # the ids of the comments that begin those threads
        self.public = False
        self.enterprise = False  # then it keeps to Enterprise Server's description of the API, and takes its uploads
        self.queue = []  # the merge queue from its front: a pull request's number, and its group's commit or None
        self.may_resolve = True  # which takes `contents: write`
        self.fork, self.ids, self._blocked_until = False, count(100), 0
        self.base_branch, self.state, self.described, self._servers = "main", "open", [], []
        self.url, self._storage = self._serve(_Handler), self._serve(_Storage)
        self.api = f"{self.url}/api/v3"
        self.site = Site(Kind.GITHUB, self.api, REPOSITORY)
        self.pull_url, self.clone_url = f"{self.url}/{REPOSITORY}/pull/{NUMBER}", f"{self.url}/{REPOSITORY}.git"

    def _serve(self, handler):
        server = ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (handler,), {"github": self}))
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        self._servers.append(server)
        return f"http://127.0.0.1:{server.server_port}"

    def close(self):
        for server in self._servers:
            server.shutdown()
            server.server_close()
        assert not self.violations

    def git(self, *args):
        return self.world.git(*args, cwd=self.bare)

    def push(self, head="HEAD", base=None):
        refs = [f"+{head}:refs/pull/{NUMBER}/head", *([f"+{base}:refs/heads/main"] if base else [])]
        self.world.git("push", "-q", self.bare, *refs)
        self.head = self.git("rev-parse", f"refs/pull/{NUMBER}/head")
        self.base = self.git("rev-parse", "main")

    def env(self, token=None):
        return {"GITHUB_TOKEN": token or self.token, "GITHUB_API_URL": self.api}

    def job_env(self):
        job = {"GITHUB_ACTIONS": "true", "GITHUB_SERVER_URL": self.url, "GITHUB_REPOSITORY": REPOSITORY}
        return {**self.env(TOKEN), **job}

    def describe(self, title, description):
        self.title, self.description = title, description

    def close_pull(self):
        self.state = "closed"

    def add_issue(self, title, text):
        number = next(self.ids)
        self.issues[number] = {"title": title, "body": text, "repository_url": f"{self.api}/repos/{REPOSITORY}"}
        return number

    def say(self, login, body):
        self.comments.append(self._comment(login, body))
        return self.comments[-1]

    def say_on_line(self, login, body, path, line, **more):
        self.inline.append({**self._comment(login, body), "path": path, "line": line, **more})
        return self.inline[-1]

    def read_comments(self):
        return [Comment(comment["user"]["login"], comment["body"]) for comment in self.comments]

    def read_line_comments(self):
        return [
            LineComment(each["user"]["login"], each["body"], each["path"], each["line"], each["id"] in self.resolved)
            for each in self._first_comments()
        ]

    def read_statuses(self, commit):
        return [Status(s["context"], s["state"], s["description"]) for sha, s in self.described if sha == commit]

    def _first_comments(self):
        return [comment for comment in self.inline if "in_reply_to_id" not in comment]

    def _comment(self, login, body):
        id_, now = next(self.ids), _timestamp(time.time())
        place = {"id": id_, "node_id": f"C_{id_}", "html_url": f"{self.url}/c/{id_}"}
        return {**place, "user": {"login": login}, "body": body, "created_at": now, "updated_at": now}

    def add_run(self, event, **changes):
        own = event == "issue_comment"
        run = {
            "id": next(self.ids), "event": event, "workflow_id": 1,
            "head_sha": self.git("rev-parse", "main") if own else self.head, "head_branch": "main" if own else "topic",
            "head_repository": {"id": 2 if self.fork and not own else REPOSITORY_ID}, **changes,
        }  # fmt: skip
        self.runs[run["id"]] = run
        return run

    def add_artifact(self, run, name, data):
        id_, origin = next(self.ids), {name: run[name] for name in ("id", "head_sha", "head_branch")}
        origin |= {"repository_id": REPOSITORY_ID, "head_repository_id": run["head_repository"]["id"]}
        made = _timestamp(id_)
        self.zips[id_] = data
        self.artifacts.append(
            {"id": id_, "name": name, "expired": False, "size_in_bytes": 1, "created_at": made, "workflow_run": origin}
        )

    @property
    def pull(self):
        head = {"sha": self.head, "ref": "topic", "repo": {"id": 2 if self.fork else REPOSITORY_ID}}
        base = {"sha": self.base, "ref": self.base_branch, "repo": {"id": REPOSITORY_ID, "default_branch": "main"}}
        words = {"title": self.title, "body": self.description, "user": {"login": "maintainer"}}
        return {"number": NUMBER, "state": self.state, "head": head, "base": base, "html_url": self.pull_url, **words}

    def answer(self, method, path, query, body, token):
        self.requests.append((method, path))
        if path == "/api/v3/meta":
            return 200, {"verifiable_password_authentication": True}, {}
        if not token and (method != "GET" or path.endswith("/user")):
            raise Refusal(401, "Requires authentication")
        if not token and not (self.public and path.startswith("/api/v3/")):
            raise Refusal(404, "Not Found")
        if token and token not in LOGINS:
            raise Refusal(401, "Bad credentials")
        if path == "/api/graphql":
            return 200, self._graphql(body["query"], body["variables"], token), {}
        path = path.removeprefix("/api/v3")
        description = schemas.ENTERPRISE if self.enterprise else schemas.GITHUB
        description.check_request(method, path, query, body)
        fault = self._fault(method, path)
        if method != "GET" and token == READ_ONLY:
            raise Refusal(403, "Resource not accessible by integration")
        inner = path.removeprefix(f"/repos/{REPOSITORY}/")
        if zipped := re.fullmatch(r"actions/artifacts/(\d+)/zip", inner):
            return 302, {}, {"Location": f"{self._storage}/blob/{zipped[1]}"}
        status, answer = self._read(inner, query, token) if method == "GET" else self._write(inner, body, token)
        answer, headers = self._paged(answer, path, query)
        description.check_answer(method, path, status, answer)
        if fault is Fault.LOST:
            raise Refusal(502, "Server Error")
        return status, answer, headers

    def _graphql(self, query, variables, token):
        if query == "{ viewer { login } }":
            return {"data": {"viewer": {"login": LOGINS[token]}}}
        if "mergeQueue" in query:
            nodes = [
                {"position": position, "headCommit": commit and {"oid": commit}, "pullRequest": {"number": number}}
                for position, (number, commit) in enumerate(self.queue, 1)
            ]
            return {"data": {"repository": {"mergeQueue": {"entries": {"nodes": nodes}}}}}
        if mutation := re.search(r"\b(un)?resolveReviewThread", query):
            if token == READ_ONLY or not self.may_resolve:
                return {"data": {mutation[0]: None}, "errors": [{"message": "Resource not accessible by integration"}]}
            change = self.resolved.discard if mutation[1] else self.resolved.add
            change(int(variables["id"].removeprefix("T_")))
            return {"data": {mutation[0]: {"thread": {"id": variables["id"]}}}}
        assert (f"{variables['owner']}/{variables['name']}", variables["number"]) == (REPOSITORY, NUMBER)
        threads = []
        for first in self._first_comments():
            comments = {"nodes": [{"id": first["node_id"]}]}
            threads.append({"id": f"T_{first['id']}", "isResolved": first["id"] in self.resolved, "comments": comments})
        start = int(variables["after"] or 0)
        more = {"hasNextPage": len(threads) > start + 100, "endCursor": str(start + 100)}
        page = {"pageInfo": more, "nodes": threads[start : start + 100]}
        return {"data": {"repository": {"pullRequest": {"reviewThreads": page}}}}

    def _fault(self, method, path):
        assert time.time() >= self._blocked_until, "a request came before the rate limit had ended"
        kind = self.take_fault(method, path)
        if kind in ("primary", Fault.SPENT):
            self._blocked_until = reset = int(time.time()) + (1 if kind == "primary" else 3000)
            raise Refusal(403, "API rate limit exceeded", {"x-ratelimit-remaining": 0, "x-ratelimit-reset": reset})
        if kind is Fault.LIMITED:
            self._blocked_until = time.time() + 1
            raise Refusal(429, "You have exceeded a secondary rate limit", {"retry-after": 1})
        if isinstance(kind, int):
            raise Refusal(kind, "Refused")
        return kind

    def _paged(self, answer, path, query):
        items = answer.get("artifacts") if isinstance(answer, dict) else answer
        if items is None:
            return answer, {}
        size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
        link = f'<{self.api}{path}?{urlencode({**query, "page": page + 1})}>; rel="next"'
        shown = items[(page - 1) * size : page * size]
        return shown if items is answer else {"artifacts": shown}, {"Link": link} if items[page * size :] else {}

    def _read(self, path, query, token):
        if path == "/user" and token != PERSONAL:
            raise Refusal(403, "Resource not accessible by integration")
        if commit := re.fullmatch(r"commits/(\w+)/statuses", path):
            return 200, [status for sha, status in reversed(self.described) if sha == commit[1]]
        if ends := re.fullmatch(r"compare/(\w+)\.\.\.(\w+)", path):
            return 200, {"merge_base_commit": {"sha": self.git("merge-base", ends[1], ends[2])}}
        answers = {
            "/user": lambda: {"login": LOGINS[token]},
            "pulls": lambda: [self.pull, *self.other_pulls],
            f"pulls/{NUMBER}": lambda: self.pull,
            f"pulls/{NUMBER}/files": lambda: list(self._files()),
            f"pulls/{NUMBER}/comments": lambda: self.inline,
            f"issues/{NUMBER}/comments": lambda: self.comments,
            f"issues/{NUMBER}/events": lambda: self.history,
            "actions/artifacts": lambda: {"artifacts": [a for a in self.artifacts if a["name"] == query["name"]]},
            **{f"pulls/{pull['number']}": pull.copy for pull in self.other_pulls if pull["number"] != NUMBER},
            **{f"issues/{number}": issue.copy for number, issue in self.issues.items()},
            **{f"actions/runs/{id_}": run.copy for id_, run in self.runs.items()},
            **{f"collaborators/{login}/permission": {"permission": p}.copy for login, p in PERMISSIONS.items()},
        }
        if path not in answers:
            raise Refusal(404, "Not Found")
        return 200, answers[path]()

    def _write(self, path, body, token):
        if any(len(part.get("body", "")) > 65_536 for part in (body, *body.get("comments", ()))):
            raise Refusal(422, "Body is too long (maximum is 65536 characters)")
        if path == f"issues/{NUMBER}/comments":
            return 201, self.say(LOGINS[token], body["body"])
        if path.startswith(("issues/comments/", "pulls/comments/")):
            listed = self.comments if path.startswith("issues") else self.inline
            (comment,) = [comment for comment in listed if path.endswith(f"/{comment['id']}")]
            assert comment["user"]["login"] == LOGINS[token], "it edited somebody else's comment"
            comment.update(body, updated_at=_timestamp(time.time() + 1))
            return 200, comment
        if path == f"pulls/{NUMBER}/reviews":
            assert (body["event"], body["commit_id"], bool(body["body"])) == ("COMMENT", self.head, True)
            for comment in body["comments"]:
                self._check_anchor(comment)
            for comment in body["comments"]:
                self.say_on_line(LOGINS[token], **comment)
            return 200, {"id": next(self.ids)}
        if path.startswith("statuses/"):
            if len(body["description"]) > 140:
                raise Refusal(422, "description is too long")
            self.statuses.append((path.removeprefix("statuses/"), body["state"]))
            self.described.append((path.removeprefix("statuses/"), body))
            return 201, {"id": next(self.ids)}
        assert path == "code-scanning/sarifs"
        self.sarifs.append(body)
        return 202, {"id": "1"}

    def _files(self):
        change = f"main...{self.head}"
        fields = iter(self.git("diff", "-z", "--name-status", change).split("\0")[:-1])
        for status in fields:
            renamed = {"previous_filename": next(fields)} if status.startswith("R") else {}
            names = {**renamed, "filename": next(fields)}
            yield {**names, "patch": "".join(self.git("diff", change, "--", *names.values()).partition("@@")[1:])}

    def _check_anchor(self, comment):
        patch = next((file["patch"] for file in self._files() if file["filename"] == comment["path"]), "")
        heads = re.findall(r"(?m)^@@ \S+ \+(\d+)(?:,(\d+))?", patch)
        hunks = [range(int(start), int(start) + int(size or 1)) for start, size in heads]
        last, first = comment["line"], comment.get("start_line")
        if (first and first >= last) or not any(last in hunk and (first or last) in hunk for hunk in hunks):
            raise Refusal(422, "Pull request review thread line must be part of the diff")


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        url, data = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        token = self.headers.get("Authorization", "").partition(" ")[2]
        if url.path.startswith(f"/{REPOSITORY}.git/"):
            return self._git(url, data, base64.b64decode(token).decode().partition(":")[2])
        try:
            body = json.loads(data) if data else None
            status, answer, headers = self.github.answer(
                self.command, url.path, dict(parse_qsl(url.query)), body, token
            )
        except Refusal as refusal:
            status, answer, headers = refusal.answer
        except Exception as error:  # noqa: BLE001 (the test fails on it when the server closes)
            self.github.violations.append(f"{self.command} {self.path}: {error!r}")
            status, answer, headers = 400, {}, {}
        return self._send(status, json.dumps(answer).encode(), headers)

    do_POST = do_PATCH = do_GET

    def _git(self, url, data, token):
        is_a_push = "receive-pack" in self.path
        if not token and (is_a_push or not self.github.public):
            return self._send(401, b"", {"WWW-Authenticate": 'Basic realm="GitHub"'})
        if token and (token not in LOGINS or (token == READ_ONLY and is_a_push)):
            return self._send(403, b"", {})
        request = {
            "GIT_PROJECT_ROOT": str(self.github.bare.parents[1]), "GIT_HTTP_EXPORT_ALL": "1", "REMOTE_USER": "x",
            "REQUEST_METHOD": self.command, "PATH_INFO": url.path, "QUERY_STRING": url.query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""), "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }  # fmt: skip
        env = {**self.github.world.env, **request}
        output = subprocess.run(["git", "http-backend"], input=data, env=env, capture_output=True).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        return self._send(200, body, dict(line.split(": ", 1) for line in head.decode().split("\r\n")))

    def _send(self, status, body, headers):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


class _Storage(_Handler):
    """The other host, from which artifacts are downloaded."""

    def do_GET(self):
        self.github.violations += ["the token went to another host"] * ("Authorization" in self.headers)
        self._send(200, self.github.zips[int(self.path.rpartition("/")[2])], {})
