"""A `cmd:` seat that repeats a debate's turns, and notes the size of each brief: `replay_seat.py FOLDER`.

It runs without the project's dependencies. `replays.py` writes the turns, and reads the sizes.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path


def main(folder: Path) -> None:
    key, role, round_ = (os.environ[f"GIT_DEBATE_{name}"] for name in ("KEY", "ROLE", "ROUND"))
    script = json.loads((folder / "turns.json").read_bytes())
    name = f"r{round_}/{role}"
    turn = script["turns"].get(name)
    brief = sys.stdin.buffer.read()
    # A call that is made again after a failure replaces its note, and so counts once.
    note = {"round": int(round_), "size": len(brief), "shared": turn is not None}
    (folder / "briefs" / key.replace("/", "-")).write_text(json.dumps(note))
    is_later_part = re.search(r"/part(?!1\b)\d+", key)
    if turn is None or is_later_part:
        turn = script["otherwise"]["opening" if name == "r1/author" else role]
    if turn["patch"]:
        subprocess.run(["git", "apply", "--whitespace=nowarn", folder / turn["patch"]], check=True)
    sys.stdout.buffer.write(turn["reply"].encode())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
