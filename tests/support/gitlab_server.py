"""A GitLab on loopback, with one private project in a subgroup. It keeps state, and refuses as GitLab does.

It is written from GitLab's API documentation, and from its source where that is silent. It has not been compared with
a running GitLab. A parameter that GitLab would ignore, or a quick action in a note that came through the API, is
recorded as a violation, on which the test fails.
"""

import base64
import hashlib
import json
import re
import subprocess
import threading
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from markdown_it import MarkdownIt

from git_debate.forges.base import Kind, Site
from tests.support.forge_host import MAINTAINER, READER, Call, Comment, Fault, ForgeHost, LineComment, Status

PROJECT, PROJECT_ID, FORK_ID, NUMBER = "acme/tools/stats", 41, 42, 7
BOT = f"project_{PROJECT_ID}_bot_0a1b2c"
GUEST, REPORTER, DEVELOPER, MAINTAINER_LEVEL = 10, 20, 30, 40
PERSONAL, READ_ONLY, OF_THE_READER = "token-of-a-person", "token-that-only-reads", "token-of-the-reader"
PROJECT_TOKEN = "token-of-the-project"
JOB_TOKEN = "glcbt-64_job"  # CI_JOB_TOKEN, which git takes. None of the API that is here takes it as a Bearer token
HEAD_REF, MERGE_REF = f"refs/merge-requests/{NUMBER}/head", f"refs/merge-requests/{NUMBER}/merge"
_QUICK_ACTION = re.compile(
    r"/(approve|assign|assign_reviewer|award|cc|close|draft|label|lock|merge|milestone|react|ready|rebase|relabel|"
    r"reopen|shrug|spend|subscribe|tableflip|target_branch|title|todo|unapprove|unassign|unlabel|unlock)( .*|\s*)",
    re.IGNORECASE,
)
_STATES = {"pending": "pending", "running": "pending", "success": "success", "failed": "failure"}
_PROJECT = r"/projects/(?P<project>[^/]+)"
_REQUEST = rf"{_PROJECT}/merge_requests/(?P<iid>\d+)"
_ENDPOINTS = []


def endpoint(method, pattern, takes="", role=0, anonymous=False):
    """`takes` names its parameters, and `role` is the lowest that may call it in a private project."""

    def register(function):
        _ENDPOINTS.append((method, re.compile(pattern), set(takes.split()), role, anonymous, function))
        return function

    return register


class Refusal(Exception):
    def __init__(self, status, body, headers=None):
        self.answer = status, body, headers or {}


def not_found(what=""):
    return Refusal(404, {"message": f"404 {what} Not Found" if what else "404 Not found"})


def forbidden():
    return Refusal(403, {"message": "403 Forbidden"})


def _invalid(name, how="is invalid"):
    return Refusal(400, {"error": f"{name} {how}"})


def _require(values, *names, within=""):
    for name in names:
        if values.get(name) is None:
            raise _invalid(f"{within}[{name}]" if within else name, "is missing")


@dataclass
class Request:
    login: str | None
    params: dict
    project: int | None = None
    parts: dict = field(default_factory=dict)  # of the path


class GitLabHost(ForgeHost):
    number, token, read_only_token, can_resolve = NUMBER, PERSONAL, READ_ONLY, True
    page_size = 5  # GitLab gives up to 100. With fewer, most lists have a second page
    routes = {  # noqa: RUF012 (nothing changes it)
        Call.PULL: ("GET", r"/merge_requests/\d+"),
        Call.NOTES: ("GET", r"/merge_requests/\d+/notes"),
        Call.ADD_NOTE: ("POST", r"/merge_requests/\d+/notes"),
        Call.EDIT_NOTE: ("PUT", r"/merge_requests/\d+/notes/\d+"),
        Call.ADD_LINE_NOTES: ("POST", "/discussions"),
        Call.SET_STATUS: ("POST", r"/statuses/\w+"),
    }

    def __init__(self, world):
        super().__init__()
        self.world = world
        self.bare = world.root / "gitlab" / f"{PROJECT}.git"
        world.git("init", "-q", "--bare", "-b", "main", self.bare)
        self.ids = count(100)
        self.tokens = {
            PERSONAL: (MAINTAINER, "api"),
            READ_ONLY: (MAINTAINER, "read_api"),
            OF_THE_READER: (READER, "api"),
            PROJECT_TOKEN: (BOT, "api"),
        }
        self.users = {}
        self.roles = {PROJECT_ID: {}, FORK_ID: {}}  # with those that come from a group
        for login, role in ((MAINTAINER, MAINTAINER_LEVEL), (READER, REPORTER), (BOT, DEVELOPER)):
            self.add_user(login, role)
        self.settings = {"visibility": "private", "issues_access_level": "enabled"}
        self.settings |= {"merge_requests_access_level": "enabled", "only_allow_merge_if_pipeline_succeeds": False}
        self.old_names = []  # of the project, before it was moved
        self.title, self.description, self.state, self.base_branch = "Simplify mean", None, "opened", "main"
        self.source_project = PROJECT_ID
        self.unprepared = 0  # how many more times the merge request is read before it has a diff
        self.notes, self.versions, self.pipelines, self.jobs, self.issues = [], [], [], [], {}
        self.requests, self.violations, self.quick_actions = [], [], []
        self._set_statuses = []
        self.artifacts = {}  # the zip of each job that has one
        self._clock = 0
        self._blocked_until = 0
        self._lock = threading.RLock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (_Handler,), {"gitlab": self}))
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.api = f"{self.url}/api/v4"
        self.site = Site(Kind.GITLAB, self.api, PROJECT)
        self.pull_url = f"{self.url}/{PROJECT}/-/merge_requests/{NUMBER}"
        self.clone_url = f"{self.url}/{PROJECT}.git"

    def close(self):
        self._server.shutdown()
        self._server.server_close()
        assert not self.violations

    def git(self, *args):
        return self.world.git(*args, cwd=self.bare)

    # What the tests do and see.

    @property
    def public(self):
        return self.settings["visibility"] == "public"

    @public.setter
    def public(self, public):
        self.settings["visibility"] = "public" if public else "private"

    @property
    def fork(self):
        return self.source_project != PROJECT_ID

    @fork.setter
    def fork(self, fork):
        self.source_project = FORK_ID if fork else PROJECT_ID

    def add_user(self, login, role=None, state="active"):
        self.users[login] = {"id": next(self.ids), "username": login, "name": login.title(), "state": state}
        if role:
            self.roles[PROJECT_ID][login] = role

    def env(self, token=None):
        return {"GITLAB_TOKEN": token or self.token, "GITLAB_HOST": self.url}

    def job_env(self):
        """That of a new merge request pipeline. GITLAB_TOKEN is a variable that the project has set."""
        pipeline = self.add_pipeline()
        job = self.add_job(pipeline, "review", "running")
        self.git("update-ref", f"refs/pipelines/{pipeline['id']}", self.head)
        project_url = f"{self.url}/{PROJECT}"
        variables = {
            "CI": "true",
            "GITLAB_CI": "true",
            "GITLAB_TOKEN": PROJECT_TOKEN,
            "GITLAB_USER_LOGIN": MAINTAINER,
            "CI_API_V4_URL": self.api,
            "CI_COMMIT_REF_NAME": "topic",
            "CI_COMMIT_SHA": self.head,
            "CI_DEFAULT_BRANCH": "main",
            "CI_JOB_ID": job["id"],
            "CI_JOB_NAME": job["name"],
            "CI_JOB_TOKEN": JOB_TOKEN,
            "CI_JOB_URL": f"{project_url}/-/jobs/{job['id']}",
            "CI_MERGE_REQUEST_DIFF_BASE_SHA": self.versions[-1]["base_commit_sha"],
            "CI_MERGE_REQUEST_EVENT_TYPE": "detached",
            "CI_MERGE_REQUEST_IID": NUMBER,
            "CI_MERGE_REQUEST_PROJECT_ID": PROJECT_ID,
            "CI_MERGE_REQUEST_PROJECT_PATH": PROJECT,
            "CI_MERGE_REQUEST_PROJECT_URL": project_url,
            "CI_MERGE_REQUEST_REF_PATH": HEAD_REF,
            "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME": "topic",
            "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": "",  # only a pipeline for merged results has it
            "CI_MERGE_REQUEST_SOURCE_PROJECT_ID": self.source_project,
            "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": self.base_branch,
            "CI_MERGE_REQUEST_TITLE": self.title,
            "CI_PIPELINE_ID": pipeline["id"],
            "CI_PIPELINE_SOURCE": "merge_request_event",
            "CI_PIPELINE_URL": pipeline["web_url"],
            "CI_PROJECT_DIR": self.world.repo,
            "CI_PROJECT_ID": PROJECT_ID,
            "CI_PROJECT_PATH": PROJECT,
            "CI_PROJECT_URL": project_url,
            "CI_REPOSITORY_URL": self.clone_url.replace("://", f"://gitlab-ci-token:{JOB_TOKEN}@"),
            "CI_SERVER_URL": self.url,
        }
        return {name: str(value) for name, value in variables.items()}

    def push(self, head="HEAD", base=None):
        refs = [f"+{head}:{HEAD_REF}"]
        refs += [] if self.fork else [f"+{head}:refs/heads/topic"]
        refs += [f"+{base}:refs/heads/main"] if base else []
        self.world.git("push", "-q", self.bare, *refs)
        self.head, start = self.git("rev-parse", HEAD_REF, "main").split()
        if self.versions:
            self._add_note(MAINTAINER, "added 1 commit", system=True)
        commits = {"head_commit_sha": self.head, "start_commit_sha": start}
        commits["base_commit_sha"] = self.git("merge-base", start, self.head)
        self.versions.append({"id": next(self.ids), **commits, "created_at": self._now(), "state": "collected"})

    def describe(self, title, description):
        self.title, self.description = title, description
        self._add_note(MAINTAINER, "changed the description", system=True)

    def close_pull(self):
        self.state = "closed"

    def add_issue(self, title, text, confidential=False):
        """Issues are numbered apart from merge requests."""
        number = len(self.issues) + 1
        words = {"title": title, "description": text, "confidential": confidential}
        self.issues[number] = {"id": next(self.ids), "iid": number, "project_id": PROJECT_ID, **words}
        return number

    def say(self, login, body):
        return self._add_note(login, body)

    def edit(self, login, note, body):
        note.update(body=body, updated_at=self._now(), editor=self.users[login])

    def react(self, note):
        """With an emoji."""
        note.update(updated_at=self._now())

    def say_on_line(self, login, body, path, line):
        position = {"position_type": "text", "old_path": path, "new_path": path, "old_line": None, "new_line": line}
        return self._add_note(login, body, type="DiffNote", position=position, resolved=False)

    def reply(self, login, note, body):
        """A reply makes a thread of a plain comment."""
        note.update(type=note["type"] or "DiscussionNote", resolvable=True, resolved=False)
        shared = {name: note[name] for name in ("type", "discussion", "position", "resolved") if name in note}
        return self._add_note(login, body, **shared)

    def read_comments(self):
        plain = [note for note in self.notes if not note["system"] and note["type"] != "DiffNote"]
        return [Comment(note["author"]["username"], note["body"]) for note in plain]

    def read_line_comments(self):
        comments = []
        for first, *_ in self._threads().values():
            if place := first.get("position"):
                login = first["author"]["username"]
                comments.append(
                    LineComment(login, first["body"], place["new_path"], place["new_line"], first["resolved"])
                )
        return comments

    def read_statuses(self, commit):
        return [status for sha, status in self._set_statuses if sha == commit]

    def add_pipeline(self, source="merge_request_event", ref=HEAD_REF, project=PROJECT_ID, sha=None):
        id_ = next(self.ids)
        pipeline = {"id": id_, "project_id": project, "sha": sha or self.head, "ref": ref, "source": source}
        pipeline |= {"web_url": f"{self.url}/{PROJECT}/-/pipelines/{id_}", "created_at": self._now()}
        self.pipelines.append(pipeline)
        return pipeline

    def add_merged_results_pipeline(self):
        merge = self.git("commit-tree", "-p", "main", "-p", self.head, "-m", self._now(), f"{self.head}^{{tree}}")
        self.git("update-ref", MERGE_REF, merge)
        pipeline = self.add_pipeline(ref=MERGE_REF, sha=merge)
        pipeline["source_sha"] = self.head
        return pipeline

    def add_job(self, pipeline, name, status, stage="test", login=MAINTAINER):
        for older in self._jobs_of(pipeline):
            older["retried"] = older["name"] == name
        job = {"id": next(self.ids), "pipeline_id": pipeline["id"], "sha": pipeline["sha"], "ref": pipeline["ref"]}
        job |= {"name": name, "status": status, "stage": stage, "author": self.users[login], "retried": False}
        job |= {"description": None, "target_url": None, "allow_failure": False, "created_at": self._now()}
        self.jobs.append(job)
        return job

    def keep_artifacts(self, job, data):
        self.artifacts[job["id"]] = data
        job["artifacts_file"] = {"filename": "artifacts.zip", "size": len(data)}

    def merge_check(self):
        """The state of the pipeline that "Pipelines must succeed" looks at, or None if the head has none."""
        of_the_head = [each for each in self._request_pipelines() if self.head in (each["sha"], each.get("source_sha"))]
        return self._state_of(of_the_head[0]) if of_the_head else None

    # What GitLab does for every request.

    def answer(self, method, path, query, body, token):
        with self._lock:
            self.requests.append((method, path))
            fault = self._fault(method, path)
            for its_method, pattern, takes, role, anonymous, function in _ENDPOINTS:
                if its_method == method and (found := pattern.fullmatch(path.removeprefix("/api/v4"))):
                    request = Request(self._sign_in(method, token, anonymous), {**query, **body})
                    assert set(request.params) <= takes | {"page", "per_page"}, "GitLab would ignore a parameter"
                    self._admit(request, method, found.groupdict(), role)
                    answer = function(self, request)
                    break
            else:
                raise Refusal(404, {"error": "404 Not Found"})
            if fault is Fault.LOST:
                raise Refusal(502, "<html><title>GitLab is not responding (502)</title></html>")
            answer, headers = self._paged(answer, path, query) if isinstance(answer, list) else (answer, {})
            return 201 if method == "POST" else 200, answer, headers

    def _fault(self, method, path):
        assert time.time() >= self._blocked_until, "a request came before the rate limit had ended"
        fault = self.take_fault(method, path)
        if fault in (Fault.LIMITED, Fault.SPENT):
            seconds = 1 if fault is Fault.LIMITED else 3000
            self._blocked_until = time.time() + seconds if fault is Fault.LIMITED else 0
            headers = {"Retry-After": seconds, "RateLimit-Remaining": 0, "RateLimit-Reset": int(time.time()) + seconds}
            raise Refusal(429, "Retry later\n", headers)
        if isinstance(fault, int):
            raise Refusal(fault, {"message": f"{fault} Refused"})
        return fault

    def _sign_in(self, method, token, anonymous):
        if not token and anonymous:
            return None
        if token not in self.tokens:
            raise Refusal(401, {"message": "401 Unauthorized"})
        login, scope = self.tokens[token]
        if scope != "api" and (method, scope) != ("GET", "read_api"):
            why = "The request requires higher privileges than provided by the access token."
            raise Refusal(403, {"error": "insufficient_scope", "error_description": why, "scope": "api"})
        return login

    def _admit(self, request, method, parts, role):
        request.parts = parts
        if "project" not in parts:
            return
        name = unquote(parts["project"]).lower()
        known = {PROJECT: PROJECT_ID, str(PROJECT_ID): PROJECT_ID, str(FORK_ID): FORK_ID}
        request.project = PROJECT_ID if name in self.old_names else known.get(name)
        if not request.project or not (self.public or self._role(request)):
            raise not_found("Project")
        if name in self.old_names and method != "GET":
            raise Refusal(405, {"message": "Non GET methods are not allowed for moved projects"})
        if "iid" in parts and (request.project, int(parts["iid"])) != (PROJECT_ID, NUMBER):
            raise not_found()
        if self._role(request) < role and not (self.public and role < DEVELOPER):
            raise forbidden()

    def _role(self, request):
        return self.roles[request.project].get(request.login, 0)

    def _paged(self, items, path, query):
        size, page = min(int(query.get("per_page", 20)), self.page_size), int(query.get("page", 1))
        last = max(-(-len(items) // size), 1)
        pages = {"first": 1, "last": last, **({"next": page + 1} if page < last else {})}
        links = [f'<{self.url}{path}?{urlencode({**query, "page": n})}>; rel="{rel}"' for rel, n in pages.items()]
        headers = {"Link": ", ".join(links), "X-Page": page, "X-Per-Page": size, "X-Next-Page": pages.get("next", "")}
        return items[(page - 1) * size : page * size], {**headers, "X-Total": len(items), "X-Total-Pages": last}

    def _now(self):
        """No two things happen in one millisecond."""
        self._clock = max(int(time.time() * 1000), self._clock + 1)
        return datetime.fromtimestamp(self._clock / 1000, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"

    # Users, the project and its issues.

    @endpoint("GET", "/version")
    def _get_version(self, _):
        return {"version": "18.0.0", "revision": "0123456789a"}

    @endpoint("GET", "/user")
    def _get_user(self, request):
        return {**self.users[request.login], "bot": request.login == BOT}

    @endpoint("GET", "/users", "username")
    def _list_users(self, request):
        name = request.params.get("username", "").lower()
        return [user for login, user in self.users.items() if name in ("", login.lower())]

    @endpoint("GET", _PROJECT, anonymous=True)
    def _get_project(self, request):
        project = {"id": request.project, "path_with_namespace": PROJECT, "default_branch": "main"}
        project |= {"web_url": f"{self.url}/{PROJECT}", "http_url_to_repo": self.clone_url}
        return {**project, **self.settings} if request.login else project

    @endpoint("GET", rf"{_PROJECT}/members/all/(?P<user>\d+)")
    def _get_member(self, request):
        for login, role in self.roles[request.project].items():
            if self.users[login]["id"] == int(request.parts["user"]):
                return {**self.users[login], "access_level": role}
        raise not_found()

    @endpoint("GET", rf"{_PROJECT}/issues/(?P<issue>\d+)", anonymous=True)
    def _get_issue(self, request):
        level = self.settings["issues_access_level"]
        if level == "disabled" or (level == "private" and not self._role(request)):
            raise forbidden()
        issue = self.issues.get(int(request.parts["issue"]))
        if not issue or (issue["confidential"] and self._role(request) < REPORTER):
            raise not_found()
        return issue

    # The merge request and its diffs.

    def _summary(self):
        request = {"id": 9000, "iid": NUMBER, "project_id": PROJECT_ID, "state": self.state, "web_url": self.pull_url}
        request |= {"title": self.title, "description": self.description, "author": self.users[MAINTAINER]}
        request |= {"source_branch": "topic", "source_project_id": self.source_project, "sha": self.head}
        return {**request, "target_branch": self.base_branch, "target_project_id": PROJECT_ID}

    @endpoint("GET", f"{_PROJECT}/merge_requests", "state source_branch", REPORTER, anonymous=True)
    def _list_requests(self, request):
        state = request.params.get("state", "all")
        if state not in ("opened", "closed", "locked", "merged", "all"):
            raise _invalid("state", "does not have a valid value")
        is_wanted = state in ("all", self.state) and request.params.get("source_branch", "topic") == "topic"
        return [self._summary()] if is_wanted else []

    @endpoint("GET", _REQUEST, role=REPORTER, anonymous=True)
    def _get_request(self, _):
        if self.unprepared:
            self.unprepared -= 1
            return {**self._summary(), "diff_refs": None}
        refs = {f"{end}_sha": self.versions[-1][f"{end}_commit_sha"] for end in ("base", "start", "head")}
        return {**self._summary(), "diff_refs": refs}

    @endpoint("GET", f"{_REQUEST}/versions", role=REPORTER)
    def _list_versions(self, _):
        return self.versions[::-1]

    @endpoint("GET", rf"{_REQUEST}/versions/(?P<version>\d+)", role=REPORTER)
    def _get_diff_version(self, request):
        for version in self.versions:
            if version["id"] == int(request.parts["version"]):
                return {**version, "diffs": self._diffs(version)}
        raise not_found()

    def _diffs(self, version):
        ends = version["base_commit_sha"], version["head_commit_sha"]
        fields = iter(self.git("diff", "-z", "-M", "--name-status", *ends).split("\0")[:-1])
        patches = re.split(r"(?m)^diff --git ", self.git("diff", "-M", *ends) + "\n")[1:]
        diffs = []
        for status, patch in zip(fields, patches, strict=True):
            old = next(fields)
            new = next(fields) if status[0] == "R" else old
            text = re.search(r"(?ms)^(@@ |Binary files ).*", patch)
            kind = {"new_file": status == "A", "renamed_file": status[0] == "R", "deleted_file": status == "D"}
            diffs.append({"old_path": old, "new_path": new, "diff": text[0] if text else "", **kind})
        return diffs

    # Notes and discussions.

    def _add_note(self, login, body, **more):
        id_, now = next(self.ids), self._now()
        note = {"id": id_, "type": None, "body": body, "author": self.users[login], "system": False}
        note |= {"created_at": now, "updated_at": now, "resolvable": "resolved" in more, "internal": False}
        note |= {"discussion": hashlib.sha1(str(id_).encode()).hexdigest(), **more}
        self.notes.append(note)
        return note

    def _threads(self):
        threads = {}
        for note in self.notes:
            threads.setdefault(note["discussion"], []).append(note)
        return threads

    def _discussion(self, id_):
        notes = self._threads()[id_]
        return {"id": id_, "individual_note": not notes[0]["type"], "notes": [_shown(note) for note in notes]}

    def _text_of(self, request):
        """Quick actions count in a paragraph at the top level, so not in code, a quotation, a list or HTML."""
        _require(request.params, "body")
        lines = request.params["body"].replace("\r", "").split("\n")
        paragraphs = [
            each.map
            for each in MarkdownIt().parse("\n".join(lines))
            if each.type == "paragraph_open" and not each.level
        ]
        actions = [n for first, end in paragraphs for n in range(first, end) if _QUICK_ACTION.fullmatch(lines[n])]
        self.quick_actions += [lines[number] for number in actions]
        self.violations += [f"a note ran the quick action {lines[number]}" for number in actions]
        text = "\n".join(line for number, line in enumerate(lines) if number not in actions).rstrip()
        if not text or len(text) > 1_000_000:
            problem = "is too long (maximum is 1000000 characters)" if text else "can't be blank"
            raise Refusal(400, {"message": f'400 Bad request - Note {{:note=>["{problem}"]}}'})
        return text

    @endpoint("GET", f"{_REQUEST}/notes", "sort order_by", REPORTER)
    def _list_notes(self, request):
        order = request.params.get("order_by", "created_at")
        notes = sorted(self.notes, key=lambda note: note[order], reverse=request.params.get("sort") != "asc")
        return [_shown(note) for note in notes]

    @endpoint("POST", f"{_REQUEST}/notes", "body", REPORTER)
    def _post_note(self, request):
        return _shown(self._add_note(request.login, self._text_of(request)))

    @endpoint("PUT", rf"{_REQUEST}(/discussions/(?P<thread>\w+))?/notes/(?P<note>\d+)", "body", REPORTER)
    def _put_note(self, request):
        note = next((note for note in self.notes if note["id"] == int(request.parts["note"])), None)
        if not note or request.parts["thread"] not in (None, note["discussion"]):
            raise not_found()
        is_own = note["author"]["username"] == request.login
        if note["system"] or not (is_own or self._role(request) >= MAINTAINER_LEVEL):
            raise forbidden()
        assert is_own, "it edited somebody else's comment"
        self.edit(request.login, note, self._text_of(request))
        return _shown(note)

    @endpoint("POST", "/api/graphql", "query variables")
    def _ask_for_an_editor(self, request):
        assert request.params["query"] == "query($id: NoteID!) { note(id: $id) { lastEditedBy { id } } }"
        wanted = request.params["variables"]["id"]
        note = next(note for note in self.notes if wanted == f"gid://gitlab/Note/{note['id']}")
        editor = {"id": f"gid://gitlab/User/{note['editor']['id']}"} if "editor" in note else None
        return {"data": {"note": {"lastEditedBy": editor}}}

    @endpoint("GET", f"{_REQUEST}/discussions", role=REPORTER)
    def _list_discussions(self, _):
        return [self._discussion(id_) for id_ in self._threads()]

    @endpoint("POST", f"{_REQUEST}/discussions", "body position", REPORTER)
    def _post_discussion(self, request):
        more = {"type": "DiscussionNote", "resolved": False}
        if position := request.params.get("position"):
            self._check_position(position)
            more |= {"type": "DiffNote", "position": {"old_line": None, "new_line": None, **position}}
        note = self._add_note(request.login, self._text_of(request), **more)
        return self._discussion(note["discussion"])

    @endpoint("PUT", rf"{_REQUEST}/discussions/(?P<thread>\w+)", "resolved", REPORTER)
    def _resolve_discussion(self, request):
        _require(request.params, "resolved")
        notes = self._threads().get(request.parts["thread"])
        if not notes:
            raise not_found("Discussion")
        is_own = notes[0]["author"]["username"] == request.login
        if not notes[0]["resolvable"] or not (is_own or self._role(request) >= DEVELOPER):
            raise forbidden()
        for note in notes:
            note.update(resolved=request.params["resolved"], updated_at=self._now())
        return self._discussion(request.parts["thread"])

    def _check_position(self, position):
        _require(position, "base_sha", "start_sha", "head_sha", "position_type", within="position")
        if position["position_type"] != "text":
            raise _invalid("position[position_type]", "does not have a valid value")
        lines = self._lines(position)
        if (position.get("old_line"), position.get("new_line")) not in lines:
            problem = """{:line_code=>["can't be blank", "must be a valid line code"]}"""
            raise Refusal(400, {"message": f"400 Bad request - Note {problem}"})
        for name, end in position.get("line_range", {}).items():
            numbers = end.get("old_line"), end.get("new_line")
            kind = "new" if numbers[0] is None else "old"
            assert (end["line_code"], end["type"]) == (lines.get(numbers), kind), f"the range's {name} is on no line"

    def _lines(self, position):
        """The code of each line of the position's file, by the old and the new number that name it."""
        ends = ("base", "start", "head")
        versions = [v for v in self.versions if all(v[f"{end}_commit_sha"] == position[f"{end}_sha"] for end in ends)]
        files = {(file["old_path"], file["new_path"]): file["diff"] for v in versions[-1:] for file in self._diffs(v)}
        patch = files.get((position.get("old_path"), position.get("new_path")), "")
        lines = {}
        old = new = 0
        for line in patch.split("\n"):
            if header := re.match(r"@@ -(\d+)\S* \+(\d+)", line):
                old, new = int(header[1]), int(header[2])
            elif line.startswith((" ", "+", "-")):
                code = f"{hashlib.sha1(position['new_path'].encode()).hexdigest()}_{old}_{new}"
                lines[None if line[0] == "+" else old, None if line[0] == "-" else new] = code
                old += line[0] != "+"
                new += line[0] != "-"
        return lines

    # Pipelines and commit statuses.

    def _jobs_of(self, pipeline):
        return [job for job in self.jobs if job["pipeline_id"] == pipeline["id"] and not job["retried"]]

    def _state_of(self, pipeline):
        states = {job["status"] for job in self._jobs_of(pipeline)}
        if states & {"pending", "running"}:
            return "pending" if states == {"pending"} else "running"
        return next((state for state in ("failed", "canceled", "success") if state in states), "created")

    def _request_pipelines(self):
        """Its own come first, and then those of its source branch, each newest first."""
        own = [each for each in self.pipelines if each["source"] == "merge_request_event"]
        of_branch = [
            each for each in self.pipelines if (each["project_id"], each["ref"]) == (self.source_project, "topic")
        ]
        return [*own[::-1], *of_branch[::-1]]

    def _commit(self, request):
        sha = request.parts["sha"]
        found = self.git("rev-list", "--ignore-missing", "--no-walk", "--parents", sha).split()
        if not found:
            raise not_found("Commit")
        return {"id": found[0], "parent_ids": found[1:]}

    @endpoint("GET", rf"{_PROJECT}/repository/commits/(?P<sha>\w+)", role=REPORTER, anonymous=True)
    def _get_commit(self, request):
        return self._commit(request)

    @endpoint("GET", f"{_PROJECT}/pipelines", role=REPORTER)
    def _list_pipelines(self, request):
        listed = [each for each in reversed(self.pipelines) if each["project_id"] == request.project]
        return [{**_shown(each), "status": self._state_of(each)} for each in listed]

    @endpoint("GET", f"{_REQUEST}/pipelines", role=REPORTER)
    def _list_request_pipelines(self, request):
        readable = [project for project, roles in self.roles.items() if self.public or request.login in roles]
        listed = [each for each in self._request_pipelines() if each["project_id"] in readable]
        return [{**_shown(each), "status": self._state_of(each)} for each in listed]

    @endpoint("GET", rf"{_PROJECT}/pipelines/(?P<pipeline>\d+)/jobs", "include_retried", REPORTER)
    def _list_jobs(self, request):
        jobs = [job for job in reversed(self.jobs) if job["pipeline_id"] == int(request.parts["pipeline"])]
        jobs = [job for job in jobs if request.params.get("include_retried") == "true" or not job["retried"]]
        return [{"finished_at": None, **_shown(job)} for job in jobs if job["stage"] != "external"]

    @endpoint("GET", rf"{_PROJECT}/jobs/(?P<job>\d+)/artifacts", role=DEVELOPER)
    def _get_artifacts(self, request):
        if int(request.parts["job"]) not in self.artifacts:
            raise not_found()
        return self.artifacts[int(request.parts["job"])]

    @endpoint("GET", rf"{_PROJECT}/repository/commits/(?P<sha>\w+)/statuses", "all name ref stage", REPORTER)
    def _list_statuses(self, request):
        sha = self._commit(request)["id"]
        pipelines = [
            each["id"] for each in self.pipelines if (each["project_id"], each["sha"]) == (request.project, sha)
        ]
        jobs = [job for job in self.jobs if job["pipeline_id"] in pipelines]
        for name in {"name", "ref", "stage"} & set(request.params):
            jobs = [job for job in jobs if job[name] == request.params[name]]
        return [_shown(job) for job in jobs if request.params.get("all") == "true" or not job["retried"]]

    @endpoint(
        "POST", rf"{_PROJECT}/statuses/(?P<sha>\w+)", "state ref name target_url description pipeline_id", DEVELOPER
    )
    def _post_status(self, request):
        params = request.params
        state, name = params.get("state"), params.get("name", "default")
        if state not in (*_STATES, "canceled", "skipped"):
            raise _invalid("state", "does not have a valid value")
        words = {key: params[key] for key in ("description", "target_url") if params.get(key)}
        for key, text in words.items():
            if len(text) > 255:
                raise Refusal(400, {"message": {key: ["is too long (maximum is 255 characters)"]}})
        if not words.get("target_url", "http://").startswith(("http://", "https://")):
            raise Refusal(400, {"message": {"target_url": ["is blocked: Only allowed schemes are http, https"]}})
        pipeline = self._pipeline_for(request)
        namesakes = [job for job in self._jobs_of(pipeline) if job["name"] == name]
        if any(job["stage"] != "external" for job in namesakes):
            raise Refusal(400, {"message": {"name": ["has already been taken"]}})
        # A job that has ended is never changed. A new one takes its place.
        own = [job for job in namesakes if job["author"]["username"] == request.login]
        job = next((job for job in own if job["status"] in ("pending", "running")), None)
        if job and state in ("pending", job["status"]):
            event = "enqueue" if state == "pending" else "run"
            raise Refusal(400, {"message": f"Cannot transition status via :{event} from :{job['status']}"})
        job = job or self.add_job(pipeline, name, state, "external", request.login)
        job.update(words, status=state)
        self._set_statuses.append((job["sha"], Status(name, _STATES.get(state, state), job["description"] or "")))
        return _shown(job)

    def _pipeline_for(self, request):
        """The newest that matches, or else a new one."""
        sha, params = self._commit(request)["id"], request.params
        wanted = {"project_id": request.project, "sha": sha, "ref": params.get("ref"), "id": params.get("pipeline_id")}
        for pipeline in reversed(self.pipelines):
            if all(value in (None, pipeline[name]) for name, value in wanted.items()):
                return pipeline
        if wanted["id"]:
            raise not_found("Pipeline for pipeline_id, sha and ref")
        ref = wanted["ref"] or self.git("branch", "--format=%(refname:short)", "--contains", sha).partition("\n")[0]
        if not ref:
            raise not_found("References for commit")
        return self.add_pipeline("external", ref, request.project, sha)


def _shown(thing):
    """Without what GitLab knows of it and does not tell."""
    hidden = ("discussion", "editor", "retried", "stage", "source_sha")
    return {name: value for name, value in thing.items() if name not in hidden}


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        url = urlsplit(self.path)
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        credentials = self.headers.get("Authorization", "").partition(" ")[2]
        if url.path.startswith(f"/{quote(PROJECT)}.git/"):
            return self._git(url, data, *base64.b64decode(credentials).decode().partition(":")[::2])
        if not url.path.startswith(("/api/v4/", "/api/graphql")):
            return self._send(302, b"", {"Location": f"{self.gitlab.url}/users/sign_in"})
        token = self.headers.get("PRIVATE-TOKEN", credentials)
        try:
            body = json.loads(data) if data else {}
            status, answer, headers = self.gitlab.answer(
                self.command, url.path, dict(parse_qsl(url.query)), body, token
            )
        except Refusal as refusal:
            status, answer, headers = refusal.answer
        except Exception as error:  # noqa: BLE001 (the test fails on it when the server closes)
            self.gitlab.violations.append(f"{self.command} {self.path}: {error!r}")
            status, answer, headers = 400, {}, {}
        if isinstance(answer, str | bytes):
            return self._send(status, answer.encode() if isinstance(answer, str) else answer, headers)
        return self._send(status, json.dumps(answer).encode(), {**headers, "Content-Type": "application/json"})

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def _git(self, url, data, user, token):
        """An access token is the password, with any name that is not empty. A job's token needs its own name."""
        gitlab = self.gitlab
        is_a_push = "receive-pack" in self.path
        login, scope = gitlab.tokens.get(token if user else "", (None, None))
        is_a_job = (user, token) == ("gitlab-ci-token", JOB_TOKEN)
        if not (login or is_a_job) and (token or is_a_push or not gitlab.public):
            return self._send(401, b"HTTP Basic: Access denied.", {"WWW-Authenticate": 'Basic realm="GitLab"'})
        role = gitlab.roles[PROJECT_ID].get(login, 0)
        may_read = gitlab.public or is_a_job or role >= REPORTER
        if not may_read or (is_a_push and (scope != "api" or role < DEVELOPER)):
            return self._send(403, b"You are not allowed to do this with the code of this project.", {})
        request = {
            "GIT_PROJECT_ROOT": str(gitlab.world.root / "gitlab"),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_CONFIG_PARAMETERS": "'receive.hideRefs=refs/merge-requests/' 'uploadpack.allowAnySHA1InWant=true'",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "REMOTE_USER": user or "anonymous",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": url.path,
            "QUERY_STRING": url.query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        env = {**gitlab.world.env, **request}
        output = subprocess.run(["git", "http-backend"], input=data, env=env, capture_output=True).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        return self._send(200, body, dict(line.split(": ", 1) for line in head.decode().split("\r\n")))

    def _send(self, status, body, headers):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
