"""A chat completions server on loopback that answers from a script, and keeps what it is sent."""

import json
import threading
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Server(ThreadingHTTPServer):
    request_queue_size = 256  # gito connects for many files at once, and a dropped connection costs it a second

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self._mutex = f"http://127.0.0.1:{self.server_port}/v1/", threading.Lock()
        self.expect({})
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def expect(self, replies: Mapping[str, Sequence[str]], delay: float = 0) -> None:
        """Start afresh, with the replies of each model in their order. The last is repeated."""
        self._replies, self._delay, self._asked = replies, delay, Counter[str]()
        self.bodies: list[bytes] = []

    @property
    def prompts(self) -> list[str]:
        return [message["content"] for body in self.bodies for message in json.loads(body)["messages"]]

    def reply(self, model: str, body: bytes) -> str:
        if b"Review every line of this fix" in body:
            model = "fix"  # it asks the reviewer's model, at the same time as the reviewer does
        with self._mutex:
            self.bodies.append(body)
            self._asked[model] += 1
            text = self._replies[model][: self._asked[model]][-1]
        time.sleep(self._delay)
        return text


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True  # or each reply would wait 40 ms for an acknowledgement
    server: Server

    def do_GET(self) -> None:
        self._send("application/json", json.dumps({"data": []}))

    def do_POST(self) -> None:
        request = json.loads(body := self.rfile.read(int(self.headers["content-length"])))
        message = {"role": "assistant", "content": self.server.reply(request["model"], body)}
        choice = {"index": 0, "finish_reason": "stop", "delta" if request.get("stream") else "message": message}
        answer = json.dumps({"id": "1", "created": 0, "model": request["model"], "choices": [choice]})
        if request.get("stream"):
            self._send("text/event-stream", f"data: {answer}\n\ndata: [DONE]\n\n")
        else:
            self._send("application/json", answer)

    def _send(self, kind: str, text: str) -> None:
        self.send_response(200)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, format: str, *args: object) -> None:
        pass
