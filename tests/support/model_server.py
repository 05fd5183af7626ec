"""Run a command in this network namespace beside a scripted model server: `model_server.py SCRIPT COMMAND...`.

SCRIPT maps "author" and "reviewer" to a list of steps, one for each request; the last one repeats. A step is
{"text": ...}, {"tool": name, "args": {...}}, {"custom": name, "input": ...}, {"status": 401}, {"hang": true} or {}.
"CHECKOUT" in a step stands for the seat's folder. Requests are appended to SCRIPT.log.
"""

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

PORT = 8080
_ids = count(1)


def anthropic_events(step):
    usage = {"input_tokens": 100, "output_tokens": 0}
    message = {"id": f"msg_{next(_ids)}", "type": "message", "role": "assistant", "content": [], "usage": usage}
    yield {"type": "message_start", "message": {**message, "model": "claude-sonnet-4-5"}}
    if "tool" in step:
        block = {"type": "tool_use", "id": f"toolu_{next(_ids)}", "name": step["tool"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step["args"])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step.get("text")}
    if step:
        yield {"type": "content_block_start", "index": 0, "content_block": block}
        yield {"type": "content_block_delta", "index": 0, "delta": delta}
        yield {"type": "content_block_stop", "index": 0}
    reason = "tool_use" if "tool" in step else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 10}}
    yield {"type": "message_stop"}


def openai_events(step):
    id_ = f"item_{next(_ids)}"
    if "tool" in step:
        item = {"type": "function_call", "call_id": id_, "name": step["tool"], "arguments": json.dumps(step["args"])}
    elif "custom" in step:
        item = {"type": "custom_tool_call", "call_id": id_, "name": step["custom"], "input": step["input"]}
    else:
        content = [{"type": "output_text", "text": step.get("text")}]
        item = {"type": "message", "role": "assistant", "id": id_, "content": content}
    if step:
        yield {"type": "response.output_item.done", "item": item}
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    yield {"type": "response.completed", "response": {"id": f"resp_{id_}", "usage": usage}}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        role = re.search(r"You are the (author|reviewer) of a code change", body)
        if not role or "count_tokens" in self.path:
            return self._send(404, "application/json", "{}")
        with open(self.server.script + ".log", "ab", buffering=0) as log:
            log.write(json.dumps({"role": role[1], "path": self.path, "body": body}).encode() + b"\n")
        steps = self.server.steps[role[1]]
        checkout = re.search(r"/[^\s\"'<>\\]*/checkouts/[\w-]+/tree", body)
        step = json.loads(json.dumps(steps.pop(0) if steps[1:] else steps[0]).replace("CHECKOUT", checkout[0]))
        if step.get("hang"):
            time.sleep(120)
        if "status" in step:
            error = {"type": "error", "error": {"type": "invalid_request_error", "message": "the server says no"}}
            return self._send(step["status"], "application/json", json.dumps(error))
        events = anthropic_events(step) if "/messages" in self.path else openai_events(step)
        return self._send(
            200, "text/event-stream", "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)
        )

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
        server.script, server.steps = script, json.load(file)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return subprocess.run(command).returncode


def _is_up(name):
    with socket.socket() as any_socket:
        answer = fcntl.ioctl(any_socket, 0x8913, struct.pack("16sH14x", name.encode(), 0))  # SIOCGIFFLAGS
    return struct.unpack("16sH14x", answer)[1] & 0x1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
