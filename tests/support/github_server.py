"""A GitHub Enterprise Server on loopback, with one repository. It keeps state and refuses what GitHub refuses."""

import base64
import json
import re
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, urlencode, urlsplit

from tests.support import schemas

REPOSITORY, REPOSITORY_ID, NUMBER = "acme/stats", 1, 7
BOT = "github-actions[bot]"
TOKEN, READ_ONLY, PERSONAL = "token-of-the-workflow", "token-of-a-fork", "token-of-a-person"
LOGINS = {TOKEN: BOT, READ_ONLY: BOT, PERSONAL: "maintainer"}
PERMISSIONS = {"maintainer": "write", "reader": "read"}


class Refusal(Exception):
    def __init__(self, status, message, headers=None):
        self.answer = status, {"message": message}, headers or {}


class GitHub:
    def __init__(self, world):
        self.world, self.bare = world, world.root / "server" / f"{REPOSITORY}.git"
        world.git("init", "-q", "--bare", "-b", "main", self.bare)
        self.comments, self.inline, self.statuses, self.sarifs, self.artifacts = [], [], [], [], []
        self.history, self.other_pulls, self.runs, self.zips = [], [], {}, {}
        self.requests, self.violations = [], []
        self.faults = []  # (method, end of the path, kind), each used once
        self.fork, self.ids, self._blocked_until = False, count(100), 0
        self.base_branch, self.state, self.described, self._servers = "main", "open", [], []
        self.url, self._storage = self._serve(_Handler), self._serve(_Storage)
        self.api = f"{self.url}/api/v3"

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
        self.commits = int(self.git("rev-list", "--count", f"main..{self.head}"))

    def say(self, login, body):
        id_ = next(self.ids)
        self.comments.append({"id": id_, "user": {"login": login}, "body": body, "html_url": f"{self.url}/c/{id_}"})
        return self.comments[-1]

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
        made = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(id_))
        self.zips[id_] = data
        self.artifacts.append(
            {"id": id_, "name": name, "expired": False, "size_in_bytes": 1, "created_at": made, "workflow_run": origin}
        )

    @property
    def pull(self):
        head = {"sha": self.head, "ref": "topic", "repo": {"id": 2 if self.fork else REPOSITORY_ID}}
        base = {"ref": self.base_branch, "repo": {"id": REPOSITORY_ID, "default_branch": "main"}}
        return {"number": NUMBER, "state": self.state, "head": head, "base": base}

    def answer(self, method, path, query, body, token):
        self.requests.append((method, path))
        if token not in LOGINS:
            raise Refusal(401, "Bad credentials")
        if path == "/api/graphql":
            assert body == {"query": "{ viewer { login } }"}
            return 200, {"data": {"viewer": {"login": LOGINS[token]}}}, {}
        path = path.removeprefix("/api/v3")
        schemas.check_request(method, path, query, body)
        fault = self._fault(method, path)
        if method != "GET" and token == READ_ONLY:
            raise Refusal(403, "Resource not accessible by integration")
        inner = path.removeprefix(f"/repos/{REPOSITORY}/")
        if zipped := re.fullmatch(r"actions/artifacts/(\d+)/zip", inner):
            return 302, {}, {"Location": f"{self._storage}/blob/{zipped[1]}"}
        status, answer = self._read(inner, query, token) if method == "GET" else self._write(inner, body, token)
        answer, headers = self._paged(answer, path, query)
        schemas.check_answer(method, path, status, answer)
        if fault == "lost":
            raise Refusal(502, "Server Error")
        return status, answer, headers

    def _fault(self, method, path):
        assert time.time() >= self._blocked_until, "a request came before the rate limit had ended"
        fault = next((f for f in self.faults if f[0] == method and path.endswith(f[1])), None)
        kind = self.faults.pop(self.faults.index(fault))[2] if fault else None
        if kind in ("primary", "spent"):
            self._blocked_until = reset = int(time.time()) + (1 if kind == "primary" else 3000)
            raise Refusal(403, "API rate limit exceeded", {"x-ratelimit-remaining": 0, "x-ratelimit-reset": reset})
        if kind == "secondary":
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
        answers = {
            "/user": lambda: {"login": LOGINS[token]},
            "pulls": lambda: [self.pull, *self.other_pulls],
            f"pulls/{NUMBER}": lambda: {**self.pull, "commits": self.commits},
            f"pulls/{NUMBER}/files": lambda: [{"filename": name, "patch": text} for name, text in self._patches()],
            f"pulls/{NUMBER}/comments": lambda: self.inline,
            f"issues/{NUMBER}/comments": lambda: self.comments,
            f"issues/{NUMBER}/events": lambda: self.history,
            "actions/artifacts": lambda: {"artifacts": [a for a in self.artifacts if a["name"] == query["name"]]},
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
        if path.startswith("issues/comments/"):
            (comment,) = [comment for comment in self.comments if path.endswith(f"/{comment['id']}")]
            assert comment["user"]["login"] == LOGINS[token], "it edited somebody else's comment"
            comment.update(body)
            return 200, comment
        if path == f"pulls/{NUMBER}/reviews":
            assert (body["event"], body["commit_id"], bool(body["body"])) == ("COMMENT", self.head, True)
            for comment in body["comments"]:
                self._check_anchor(comment)
            self.inline += [{**comment, "user": {"login": LOGINS[token]}} for comment in body["comments"]]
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

    def _patches(self):
        for name in self.git("diff", "-z", "--name-only", f"main...{self.head}").split("\0")[:-1]:
            yield name, "".join(self.git("diff", f"main...{self.head}", "--", name).partition("@@")[1:])

    def _check_anchor(self, comment):
        heads = re.findall(r"(?m)^@@ \S+ \+(\d+)(?:,(\d+))?", dict(self._patches()).get(comment["path"], ""))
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
        """The repository is private."""
        if token not in LOGINS or (token == READ_ONLY and "receive-pack" in self.path):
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
