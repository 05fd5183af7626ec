"""Run a command in this network namespace beside a scripted model server: `model_server.py SCRIPT COMMAND...`.

SCRIPT maps a role, or "role/stage", to a list of steps, one for each request; the last one repeats. A step is
{"text": ...}, {"tool": name, "args": {...}}, {"custom": name, "input": ...}, {"status": 401}, {"hang": true} or {}.
A text may have an "end": "limit" for the token limit, "refusal" for a stop by Anthropic's safety classifier, or
"broken" for a stream that stops before its last events.
The review of a fix runs beside the reviewer's own turn, so it has the role "fix", which agrees unless it is scripted.
A status may have a "message", and a tool of codex's a "namespace".
"CHECKOUT" in a step stands for the seat's folder. Requests are appended to SCRIPT.log. With "find": NAME
the entry lists the files of that name in SCRIPT's folder, since scratch files do not outlive the turn.
Each refresh token that is spent at /oauth/token is appended to SCRIPT.refreshed.
"""

import base64
import fcntl
import json
import re
import socket
import struct
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

PORT = 8080
_ids = count(time.time_ns())  # a continued conversation outlives the server, and must not meet an id again


def _ending(step, plain, tool, limit):
    return limit if step.get("end") == "limit" else tool if "tool" in step else plain


def anthropic_events(step):
    """Like the other wires, it gives the events of the content and those that close the stream."""
    usage = {"input_tokens": 100, "output_tokens": 0}
    message = {"id": f"msg_{next(_ids)}", "type": "message", "role": "assistant", "content": [], "usage": usage}
    events = [{"type": "message_start", "message": {**message, "model": "claude-sonnet-4-5"}}]
    if "tool" in step:
        block = {"type": "tool_use", "id": f"toolu_{next(_ids)}", "name": step["tool"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step["args"])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step.get("text")}
    if step:
        events += [
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
        ]
    reason = "refusal" if step.get("end") == "refusal" else _ending(step, "end_turn", "tool_use", "max_tokens")
    last = {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 10}}
    return events, [last, {"type": "message_stop"}]


def responses_events(step):
    id_ = f"item_{next(_ids)}"
    if "tool" in step:
        item = {"type": "function_call", "call_id": id_, "name": step["tool"], "arguments": json.dumps(step["args"])}
        item |= {"namespace": step["namespace"]} if "namespace" in step else {}
    elif "custom" in step:
        item = {"type": "custom_tool_call", "call_id": id_, "name": step["custom"], "input": step["input"]}
    else:
        content = [{"type": "output_text", "text": step.get("text"), "annotations": []}]
        item = {"type": "message", "role": "assistant", "id": id_, "content": content, "status": "completed"}
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    usage |= {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
    response = {"id": f"resp_{id_}", "object": "response", "created_at": 1, "model": "mock", "usage": usage}
    response |= {"status": _ending(step, "completed", "completed", "incomplete"), "output": [item] if step else []}
    if step.get("end") == "limit":
        response["incomplete_details"] = {"reason": "max_output_tokens"}
    done = {"type": "response.output_item.done", "sequence_number": 1, "output_index": 0, "item": item}
    last = {"type": f"response.{response['status']}", "sequence_number": 2, "response": response}
    return [done] if step else [], [last]


def gemini_events(step):
    part = {"functionCall": {"name": step["tool"], "args": step["args"]}} if "tool" in step else {"text": ""}
    if "text" in step:
        part = {"text": step["text"]}
    end = {"content": {"role": "model", "parts": []}, "finishReason": _ending(step, "STOP", "STOP", "MAX_TOKENS")}
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
    first = {"candidates": [{"content": {"role": "model", "parts": [part]}}]}
    return [first], [{"candidates": [end], "usageMetadata": usage}]


def chat_events(step):
    chunk = {"id": f"chat_{next(_ids)}", "object": "chat.completion.chunk", "created": 1, "model": "mock"}
    delta = {"role": "assistant", "content": step.get("text")}
    if "tool" in step:
        function = {"name": step["tool"], "arguments": json.dumps(step["args"])}
        delta["tool_calls"] = [{"index": 0, "id": f"call_{next(_ids)}", "type": "function", "function": function}]
    end = {"index": 0, "delta": {}, "finish_reason": _ending(step, "stop", "tool_calls", "length")}
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    return [{**chunk, "choices": [{"index": 0, "delta": delta}]}], [{**chunk, "choices": [end], "usage": usage}, None]


WIRES = {
    "/messages": anthropic_events,
    "/responses": responses_events,
    ":streamGenerateContent": gemini_events,
    "/chat/completions": chat_events,
}


def _frame(event):
    if event is None:
        return "data: [DONE]\n\n"
    return (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"


def token(seconds, **claims):
    """A JWT that expires after this long."""
    payload = json.dumps({"exp": int(time.time() + seconds), **claims}).encode()
    return f"e30.{base64.urlsafe_b64encode(payload).decode().rstrip('=')}.c2ln"


def _is_aside(path, body):
    """The programs also count tokens, name the session and choose a model."""
    return "count_tokens" in path or '"name":"session_title"' in body


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self._send(404, "application/json", "{}")

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0))).decode(errors="replace")
        if self.path == "/oauth/token":
            return self._refresh(body)
        role = re.search(r"You are the (\w+) (?:of a code change|in a [\w ]+\. This turn: ([\w-]+))", body)
        wire = next((wire for part, wire in WIRES.items() if part in self.path), None)
        if not role or not wire or _is_aside(self.path, body):
            return self.do_GET()
        name = "fix" if "Review every line of this fix" in body else role[1]
        steps = self.server.steps.get(f"{name}/{role[2]}") or self.server.steps[name]
        checkout = re.findall(r"The checkout for this turn is (/.*?/tree)", body)[-1]  # as JSON spells it
        step = json.loads(json.dumps(steps.pop(0) if steps[1:] else steps[0]).replace("CHECKOUT", checkout))
        headers = {name.lower(): value for name, value in self.headers.items()}
        self._log({"role": name, "path": self.path, "headers": headers, "body": body}, step.get("find"))
        if step.get("hang"):
            time.sleep(120)
        if "status" in step:
            error = {
                "type": "invalid_request_error",
                "code": step["status"],
                "message": step.get("message", "the server says no"),
            }
            return self._send(step["status"], "application/json", json.dumps({"type": "error", "error": error}))
        content, closing = wire(step)
        events = content if step.get("end") == "broken" else content + closing
        return self._send(200, "text/event-stream", "".join(map(_frame, events)))

    def _refresh(self, body):
        with open(self.server.script + ".refreshed", "a") as log:
            log.write(body + "\n")
        time.sleep(2)  # long enough for a second program to start and spend the same token
        renewed = {"access_token": token(10 * 86400), "refresh_token": f"refresh-{next(_ids)}"}
        self._send(200, "application/json", json.dumps(renewed))

    def _log(self, request, name):
        found = [str(path) for path in Path(self.server.script).parent.rglob(name)] if name else []
        with open(self.server.script + ".log", "ab", buffering=0) as log:
            log.write(json.dumps({**request, "found": found}).encode() + b"\n")

    def _send(self, status, kind, text):
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())


def main(script, *command):
    # The agents must have nowhere else to go.
    assert [name for _, name in socket.if_nameindex() if name != "lo" and _is_up(name)] == []
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, 0x8914, struct.pack("16sH14x", b"lo", 0x1))  # SIOCSIFFLAGS, IFF_UP
    server = ThreadingHTTPServer(("127.0.0.1", PORT), Handler)
    with open(script) as file:
        server.script = script
        server.steps = {"fix": [{"text": "VERDICT: AGREE — I found nothing."}], **json.load(file)}
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return subprocess.run(command).returncode


def _is_up(name):
    with socket.socket() as any_socket:
        answer = fcntl.ioctl(any_socket, 0x8913, struct.pack("16sH14x", name.encode(), 0))  # SIOCGIFFLAGS
    return struct.unpack("16sH14x", answer)[1] & 0x1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
