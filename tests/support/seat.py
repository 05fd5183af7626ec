"""A scripted seat: `seat.py SCRIPT`. It shows that the machinery works, and nothing about the quality of reviews.

SCRIPT maps a key ("r2/author"), a role and a stage ("judge/triage") or a role to a reply, or to a step:
{"say": text, "write": {path: text or null}, "sh": command, "sleep": seconds, "exit": status}.
The reviewer of a fix, such as "r2/fix", agrees unless the script has its key.
"""

import json
import os
import sys
import time

script = sys.argv[1]
key, role = os.environ["GIT_DEBATE_KEY"], os.environ["GIT_DEBATE_ROLE"]
with open(script) as file:
    steps = json.load(file)
brief = sys.stdin.buffer.read().decode()
staged = f"{role}/{brief.partition(chr(10))[0].partition('This turn: ')[2].rstrip('.')}"
if key.removesuffix("/retry").endswith("/fix"):
    steps.setdefault(key, "VERDICT: AGREE — I found nothing.")
step = steps.get(key, steps.get(staged, steps.get(role, "The change is sound." if role == "author" else {"exit": 9})))
step = {"say": step} if isinstance(step, str) else step

call = {"key": key, "brief": brief, "cwd": os.getcwd(), "pid": os.getpid()}
with open(script + ".log", "ab", buffering=0) as log:
    log.write(json.dumps({**call, "env": dict(os.environ), "files": sorted(os.listdir())}).encode() + b"\n")

for path, text in step.get("write", {}).items():
    if text is None:
        os.remove(path)
    else:
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        with open(path, "wb") as file:
            file.write(text.encode())
if "sh" in step:
    os.system(step["sh"])
time.sleep(step.get("sleep", 0))
sys.stdout.buffer.write(step.get("say", "").encode(errors="surrogateescape"))
sys.exit(step.get("exit", 0))
