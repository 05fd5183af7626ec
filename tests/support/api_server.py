"""A scripted server for the four HTTP APIs, on a free loopback port, and seats that talk to it in-process.

`steps` maps "author" and "reviewer" to a list with a step for each request; the last one repeats. A step is a reply,
a `Step`, or a function from the request's body to either. The review of a fix runs beside the reviewer's own turn,
so it has the list "fix", which agrees unless it is scripted.
"""

import json
import os
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from git_debate.core.errors import CallFailed
from git_debate.core.replay import Ask, BriefContext
from git_debate.core.topic import ChangedFile, Role, SeatSpec
from git_debate.seats.apis import APIS
from git_debate.seats.base import Call

KINDS = ("openai", "anthropic", "ollama")
API_NAMES = (*KINDS, "responses")  # the last is an `openai` seat that speaks the Responses API
KEY = "a-key-for-tests-0123456789"


@dataclass
class Step:
    text: str = ""
    calls: list = field(default_factory=list)  # of (name, arguments)
    thinking: str = ""
    end: str | None = None  # the API's word for why it stopped
    usage: tuple | None = (100, 10)
    plain: bool = False  # one JSON document, where a stream was asked for
    cut: str | None = None  # after the text: "close" the stream, "drop" the connection, send an "error", or "hang"
    status: int = 200
    headers: dict = field(default_factory=dict)
    raw: bytes | None = None
    hang: bool = False


def refusal(status, text="the server says no", **headers):
    return Step(text, status=status, headers={name.replace("_", "-"): value for name, value in headers.items()})


def sse(*events):
    return b"".join(b"data: " + json.dumps(event, ensure_ascii=False).encode() + b"\n\n" for event in events)


def _halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]] if text else []


def _json(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def _openai(step):
    """Each API's function gives the stream up to its text's end, the rest of it, and the same as one document."""
    end = step.end or ("tool_calls" if step.calls else "stop")
    usage = step.usage and {"prompt_tokens": step.usage[0], "completion_tokens": step.usage[1]}
    deltas = [{"role": "assistant", "content": None}, *({"reasoning_content": t} for t in _halves(step.thinking))]
    deltas += [{"content": text} for text in _halves(step.text)]
    calls = []
    for n, (name, arguments) in enumerate(step.calls):
        deltas.append({"tool_calls": [{"index": n, "id": f"id{n}", "function": {"name": name}}]})
        deltas += [{"tool_calls": [{"index": n, "function": {"arguments": t}}]} for t in _halves(_json(arguments))]
        calls.append({"id": f"id{n}", "function": {"name": name, "arguments": _json(arguments)}})
    tail = sse({"choices": [{"delta": {}, "finish_reason": end}]}, {"choices": [], "usage": usage})
    whole = {"choices": [{"message": {"content": step.text, "tool_calls": calls}, "finish_reason": end}]}
    return sse(*({"choices": [{"delta": d}]} for d in deltas)), tail + b"data: [DONE]\n\n", {**whole, "usage": usage}


def _response_items(step):
    """Each item, with the events that build it up."""
    if step.thinking:
        yield {"type": "reasoning", "id": "rs_0", "summary": [], "encrypted_content": f"sealed {step.thinking}"}, []
    if step.text:
        part = {"type": "output_text", "text": step.text, "annotations": []}
        events = [{"type": "response.content_part.added", "part": {**part, "text": ""}}]
        events += [{"type": "response.output_text.delta", "delta": t, "logprobs": []} for t in _halves(step.text)]
        events.append({"type": "response.output_text.done", "text": step.text, "logprobs": []})
        events.append({"type": "response.content_part.done", "part": part})
        phase = "commentary" if step.calls else "final_answer"
        item = {"type": "message", "id": "msg_0", "role": "assistant", "status": "completed", "phase": phase}
        yield {**item, "content": [part]}, [{**event, "content_index": 0} for event in events]
    for n, (name, arguments) in enumerate(step.calls):
        events = [{"type": "response.function_call_arguments.delta", "delta": t} for t in _halves(_json(arguments))]
        item = {"type": "function_call", "id": f"fc_{n}", "call_id": f"id{n}", "name": name, "status": "completed"}
        yield {**item, "arguments": _json(arguments)}, events


def _responses(step):
    response = {"id": "resp_0", "object": "response", "created_at": 0, "model": "m", "error": None, "output": []}
    response |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": [], "status": "in_progress"}
    events = [{"type": "response.created", "response": response}]
    output = []
    for index, (item, deltas) in enumerate(_response_items(step)):
        empty = {name: type(item[name])() for name in ("content", "arguments", "encrypted_content") if name in item}
        events.append({"type": "response.output_item.added", "output_index": index, "item": item | empty})
        events += [{**delta, "output_index": index, "item_id": item["id"]} for delta in deltas]
        events.append({"type": "response.output_item.done", "output_index": index, "item": item})
        output.append(item)
    whole = {**response, "output": output, "status": "incomplete" if step.end else "completed"}
    whole["incomplete_details"] = step.end and {"reason": step.end}
    whole["usage"] = step.usage and {
        "input_tokens": step.usage[0],
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens": step.usage[1],
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": sum(step.usage),
    }
    events.append({"type": f"response.{whole['status']}", "response": whole})
    *head, tail = (f"event: {e['type']}\n".encode() + sse({**e, "sequence_number": n}) for n, e in enumerate(events))
    return b"".join(head), tail, whole


def _anthropic(step):
    end = step.end or ("tool_use" if step.calls else "end_turn")
    given, made = ({"input_tokens": step.usage[0]}, {"output_tokens": step.usage[1]}) if step.usage else ({}, {})
    events = [{"type": "message_start", "message": {"usage": given and {**given, "output_tokens": 1}}}]
    thought = [("thinking", text) for text in _halves(step.thinking)] + [("signature", "signed")]
    blocks = [({"type": "thinking", "thinking": ""}, thought)] if step.thinking else []
    blocks.append(({"type": "text", "text": ""}, [("text", text) for text in _halves(step.text)]))
    content = [{"type": "text", "text": step.text}]
    for n, (name, arguments) in enumerate(step.calls):
        block = {"type": "tool_use", "id": f"id{n}", "name": name, "input": {}}
        blocks.append((block, [("partial_json", text) for text in _halves(_json(arguments))]))
        content.append({**block, "input": arguments})
    for index, (block, deltas) in enumerate(blocks):
        events += [{"type": "content_block_start", "index": index, "content_block": block}, {"type": "ping"}]
        for name, text in deltas:
            delta = {"type": f"{name.replace('partial', 'input')}_delta", name: text}
            events.append({"type": "content_block_delta", "index": index, "delta": delta})
        events.append({"type": "content_block_stop", "index": index})
    closing = [{"type": "message_delta", "delta": {"stop_reason": end}, "usage": made}, {"type": "message_stop"}]
    head, tail = (b"".join(f"event: {e['type']}\n".encode() + sse(e) for e in part) for part in (events, closing))
    return head, tail, {"type": "message", "content": content, "stop_reason": end, "usage": given | made}


def _ollama(step):
    calls = [{"function": {"name": name, "arguments": arguments}} for name, arguments in step.calls]
    messages = [{"thinking": step.thinking}, *({"content": text} for text in _halves(step.text)), {"tool_calls": calls}]
    last = {"done": True, "done_reason": step.end or "stop"}
    if step.usage:
        last |= {"prompt_eval_count": step.usage[0], "eval_count": step.usage[1]}
    head = "".join(json.dumps({"message": m, "done": False}, ensure_ascii=False) + "\n" for m in messages)
    whole = {"message": {"content": step.text, "tool_calls": calls}, **last}
    return head.encode(), json.dumps(last).encode() + b"\n", whole


_DIALECTS = {
    "/v1/chat/completions": _openai,
    "/v1/responses": _responses,
    "/v1/messages": _anthropic,
    "/api/chat": _ollama,
}


def _error(path, text):
    if path == "/api/chat":
        return {"error": text}
    return {"type": "error", "error": {"type": "overloaded_error", "message": text}}


@dataclass
class Request:
    path: str
    headers: dict
    body: dict | None

    @property
    def brief(self):
        content = (self.body.get("input") or self.body["messages"])[0]["content"]
        return content if isinstance(content, str) else content[0]["text"]

    @property
    def role(self):
        if "Review every line of this fix" in self.brief:
            return "fix"
        return re.search(r"You are the (author|reviewer)", self.brief)[1]

    @property
    def results(self):
        """What the tools returned."""
        if "input" in self.body:
            return [item["output"] for item in self.body["input"] if item.get("type") == "function_call_output"]
        messages = self.body["messages"]
        blocks = [block for m in messages if isinstance(m["content"], list) for block in m["content"]]
        return [m["content"] for m in messages + blocks if "tool" in (m.get("role"), m.get("type", "")[:-7])]

    @property
    def tools(self):
        return [tool.get("function", tool)["name"] for tool in self.body.get("tools", ())]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        data = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.path = re.sub("^http://[^/]*(?:/openai)?", "", self.path)  # so that it can stand as a proxy too
        request = Request(self.path, headers, json.loads(data) if data else None)
        self.server.requests.append(request)
        self.close_connection = True
        with suppress(OSError):
            self._play(self.server.step_for(request))

    do_POST = do_GET

    def _play(self, step):
        if step.hang:
            return self._hang()
        self.send_response(step.status)
        for name, value in {"transfer-encoding": "chunked", **step.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        data = self._content(step)
        for start in range(0, len(data), 101):  # so that lines and characters are split
            piece = data[start : start + 101]
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
        if step.cut == "hang":
            return self._hang()
        return step.cut == "drop" or self.wfile.write(b"0\r\n\r\n")

    def _content(self, step):
        if step.raw is not None:
            return step.raw
        if step.status != 200:
            return json.dumps(_error(self.path, step.text)).encode()
        head, tail, whole = _DIALECTS[self.path](step)
        if step.cut == "error":
            error = _error(self.path, "it is overloaded")
            return head + (json.dumps(error).encode() + b"\n" if self.path == "/api/chat" else sse(error)) + tail
        return json.dumps(whole, indent=1).encode() if step.plain else head + (b"" if step.cut else tail)

    def _hang(self):
        self.server.hanging.set()
        self.connection.settimeout(60)
        if not self.connection.recv(1):
            self.server.hung_up.set()


class ApiServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.steps = {"author": ["The change is sound."], "reviewer": [], "fix": ["VERDICT: AGREE — I found nothing."]}
        self.pages = {}  # by path, the JSON or the step for a request that is no chat
        self.requests = []
        self.hanging, self.hung_up = threading.Event(), threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def chats(self):
        return [request for request in self.requests if request.path in _DIALECTS]

    @property
    def env(self):
        urls = {"OPENAI_BASE_URL": f"{self.url}/v1", "ANTHROPIC_BASE_URL": self.url, "OLLAMA_HOST": self.url[7:]}
        return {**urls, "OPENAI_API_KEY": KEY, "ANTHROPIC_API_KEY": KEY}

    def step_for(self, request):
        if request.path not in _DIALECTS:
            page = self.pages.get(request.path, refusal(404))
            return page if isinstance(page, Step) else Step(raw=json.dumps(page).encode())
        steps = self.steps[request.role]
        step = steps.pop(0) if steps[1:] else steps[0]
        step = step(request.body) if callable(step) else step
        return Step(step) if isinstance(step, str) else step


class Bench:
    """A checkout, a server, and calls of a seat without the command line."""

    def __init__(self, root, server):
        self.server, self.checkout, self.notes = server, root / "tree", root / "notes"
        self.stop = threading.Event()
        self.notes.mkdir()
        self.write({"stats.py": "def mean(xs):\n    return sum(xs) / len(xs)\n", ".git/config": "[core] private\n"})

    def write(self, files):
        for name, content in files.items():
            (self.checkout / name).parent.mkdir(parents=True, exist_ok=True)
            (self.checkout / name).write_bytes(content if isinstance(content, bytes) else content.encode())

    def seat(self, kind, model="m", **options):
        if kind == "responses":
            return self.seat("openai", model, api="responses", **options)
        return APIS[kind].build(SeatSpec("local", kind, model, **options))

    def call(self, role="reviewer", timeout=20, diff="", changed=("stats.py",), objections=()):
        brief = f"You are the {role}.\n{diff}"
        return Call(
            ask=Ask("r1", Role(role), 1, "", "", BriefContext(objections=objections), may_edit=role == "author"),
            brief=brief,
            checkout=self.checkout,
            notes=self.notes,
            timeout=timeout,
            stop=self.stop,
            files=tuple(ChangedFile(name, None, "M", 1, 1) for name in changed),
            base_checkout=None,
            home=self.notes,
            bare_brief=lambda context: f"{brief}\nYou have no tools.\n{context}",
        )

    def ask(self, seat, *steps, role="reviewer", **call):
        self.server.steps[role] = list(steps)
        return (self.seat(seat) if isinstance(seat, str) else seat).answer(self.call(role, **call))

    def failure(self, seat, *steps, **call):
        with pytest.raises(CallFailed) as caught:
            self.ask(seat, *steps, **call)
        return caught.value


@pytest.fixture(name="server")
def server_fixture():
    with ApiServer() as server:
        yield server


@pytest.fixture(name="bench")
def bench_fixture(tmp_path, server, monkeypatch):
    for name in list(os.environ):
        if re.match("OPENAI_|ANTHROPIC_|OLLAMA_|.*_PROXY$", name.upper()):
            monkeypatch.delenv(name)
    for name, value in server.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("git_debate.seats.apis.retry.FIRST_PAUSE", 0.001)
    return Bench(tmp_path, server)
