"""A debate with a real model behind a real server: `pytest -m slow tests/end_to_end/test_real_model.py`.

It needs `pip install "transformers[serving]" torch`, with `transformers` on PATH. The model is far too weak to review,
so this checks the wire, and that the outcome follows from what the model really said.
"""

import json
import os
import shutil
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import pytest
from msgspec.structs import replace

from git_debate.core.errors import CallFailed
from git_debate.core.events import Failed, Moved, decode
from git_debate.core.topic import SeatSpec
from git_debate.seats.apis.openai import OpenAI
from tests.support.api_server import Bench
from tests.support.world import finish, wait_for

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PASSED_ON = ("HF_", "SSL_CERT_", "REQUESTS_CA_BUNDLE", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def model_url(tmp_path_factory):
    tmp_path = tmp_path_factory.mktemp("server")
    if not (program := shutil.which("transformers")):
        pytest.skip('transformers is not on PATH; install "transformers[serving]" and torch')
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    env = {
        "HOME": str(tmp_path),
        "PATH": os.defpath,
        "HF_HOME": str(Path.home() / ".cache/huggingface"),  # so that the model is downloaded once
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "HF_HUB_DISABLE_UPDATE_CHECK": "1",
        "OMP_NUM_THREADS": os.environ.get("OMP_NUM_THREADS", "1"),
        **{name: value for name, value in os.environ.items() if name.upper().startswith(PASSED_ON)},
    }
    argv = [program, "serve", MODEL, "--host", "127.0.0.1", "--port", str(port), "--dtype", "float32"]
    log = tmp_path / "server.log"
    with log.open("wb") as output, subprocess.Popen(argv, env=env, stdout=output, stderr=output) as server:

        def listening():
            assert server.poll() is None, log.read_text()
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        try:
            wait_for(listening, 900)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


class Tap(BaseHTTPRequestHandler):
    """Passes requests on to the model's server, and keeps its streams."""

    def log_message(self, *_):
        pass

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        with httpx.Client(timeout=900, trust_env=False, headers={"content-type": "application/json"}) as client:
            response = client.request(self.command, self.server.target + self.path, content=body)
        if body:
            self.server.streams.append(response.text)
        self.send_response(response.status_code)
        self.end_headers()
        self.wfile.write(response.content)

    do_POST = do_GET


def said(stream):
    """The text, the reason for its end and the tokens read, by other code than the seat's."""
    chunks = [json.loads(line[6:]) for line in stream.split("\n") if line.startswith("data: {")]
    choices = [choice for chunk in chunks for choice in chunk["choices"]]
    text = "".join(choice["delta"].get("content") or "" for choice in choices)
    return text, choices[-1]["finish_reason"], chunks[-1]["usage"]["prompt_tokens"]


def test_the_outcome_follows_from_what_a_real_model_said(world, model_url):
    with ThreadingHTTPServer(("127.0.0.1", 0), Tap) as tap:
        tap.target, tap.streams = model_url, []
        threading.Thread(target=tap.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{tap.server_port}/v1"
        world.configure(f'[seats.tiny]\nuse = "openai:{MODEL}"\nbase_url = "{url}"\ncontext = 8192\nmax_output = 500\n')
        seats = "--author", "tiny", "--reviewer", "tiny"
        run = finish(world.start("review", "HEAD", "--json", *seats, "--rounds", 2, "--timeout", 900), 3600)
        tap.shutdown()

    replies = [said(stream) for stream in tap.streams]
    print(run.outcome, *replies, sep="\n")
    events = [decode(line.encode()) for line in world.read("events.jsonl").split("\n") if line]
    moves, failures = ([event for event in events if isinstance(event, kind)] for kind in (Moved, Failed))
    whole = [text for text, end, _ in replies if end == "stop" and text.strip()]

    assert any(text.strip() for text, _, _ in replies)
    assert run.json["usage"]["input_tokens"] == sum(tokens for _, _, tokens in replies)
    assert all(move.text in whole for move in moves)
    assert len(failures) == len(replies) - len(whole)
    assert all("cut off" in failure.cause or "empty" in failure.cause for failure in failures)
    if failures:
        assert run.outcome == (4, "INCOMPLETE", "undecided", "seat-failed")
    elif run.json["status"] == "CONSENSUS":
        assert "agree" in [move.text for move in moves if "reviewer" in move.key][-1].lower()
    else:
        assert (run.code, run.json["decision"]) in ((3, "undecided"), (4, "undecided"))


def test_a_whole_reply_and_a_brief_beyond_the_context(tmp_path, model_url, monkeypatch):
    """In a debate this model mostly repeats itself until it is cut off. A plain question it can finish."""
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    seat = OpenAI.build(SeatSpec("tiny", "openai", MODEL, base_url=f"{model_url}/v1", max_output=200))
    call = replace(Bench(tmp_path, None).call(timeout=900), brief="What is the capital of France?")
    reply = seat.answer(call)
    assert "Paris" in reply.text and reply.usage.input_tokens and reply.usage.output_tokens
    with pytest.raises(CallFailed, match="beyond the model's context"):
        seat.answer(replace(call, brief="word " * 9000))
