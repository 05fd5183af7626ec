"""A debate that is killed, or stopped by a full disk, resumes to the same outcome."""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.world import AGREE, BLOCKER, DISAGREE, FIXED, ROOT, World, finish, wait_for

# A format retry, a refused revision and an accepted one. The review of each fix runs beside the reviewer's call.
# O2 is withdrawn after a revision that may have cured it, so it counts as resolved.
STEPS = {
    "r1/reviewer": BLOCKER,
    "r1/reviewer/retry": "[major] notes.txt:1 — the first note is wrong\n\n" + DISAGREE,
    "r2/author": {"say": "O1: revise\nO2: rebut — see notes.txt:1", "write": {"stats.py": "def mean(xs): ...\n"}},
    "r2/reviewer": "O1: upheld — " + "now it does nothing. " * 400 + "\nO2: withdrawn\n" + DISAGREE,
    "r2/fix": "It is simpler. " * 400 + "\n" + AGREE,
    "r3/author": {"say": "O1: revise", "write": {"stats.py": FIXED}},
    "r3/reviewer": "O1: resolved\n" + AGREE,
}
EVENTS = 29


def events(world):
    paths = [folder / "events.jsonl" for folder in world.folders]
    return [json.loads(line) for path in paths for line in path.read_bytes().split(b"\n")[:-1]]


def recover(world, steps=STEPS):
    """Resume, and check all that is promised of it. Gives the keys that were called twice."""
    finished = {event["key"] for event in events(world) if event["event"] == "moved"}
    transcripts = [path.read_bytes() for folder in world.folders for path in folder.glob("transcript.md")]
    earlier = len(world.calls)
    result = world.run("resume", "--json") if world.folders else world.debate(steps)

    assert result.outcome == (1, "CONSENSUS", "changes-needed", "agreed"), result.err
    assert (result.states, result.json["rounds"]) == ({"O1": "resolved", "O2": "resolved"}, 3)
    assert [revision["accepted"] for revision in result.json["revisions"]] == [False, True]
    assert world.latest_kept(result.json["id"]) == result.json["revisions"][1]["commit"]
    assert world.git("show", f"{world.latest_kept(result.json['id'])}:stats.py") + "\n" == FIXED
    assert not finished & {call["key"] for call in world.calls[earlier:]}
    assert all(world.read("transcript.md").encode().startswith(old) for old in transcripts)
    assert world.run("show", "--format", "markdown").out == f"{world.read('verdict.md')}\n{world.read('transcript.md')}"
    assert world.read("transcript.md").count("\n## Round ") == 7
    return [key for key, times in Counter(world.keys).items() if times > 1]


@pytest.mark.parametrize(
    "seed", [seed if seed < 6 else pytest.param(seed, marks=pytest.mark.slow) for seed in range(200)]
)
def test_killed_at_a_seeded_point(world, seed):
    dice = random.Random(seed)
    before = world.user_state()
    process = world.start("review", "HEAD", *world.seats(STEPS), start_new_session=True, stderr=subprocess.DEVNULL)
    count, deadline = dice.randrange(EVENTS), time.monotonic() + 60
    while not ((world.repo / ".debate").exists() and len(events(world)) >= count):
        assert time.monotonic() < deadline
        time.sleep(0.001)
    time.sleep(dice.choice([0, 0.003, 0.03]) * dice.random())
    # Alone, or with any git that it is running.
    with suppress(ProcessLookupError):
        dice.choice([os.kill, os.killpg])(process.pid, signal.SIGKILL)
    finish(process)
    recover(world)
    assert world.user_state() == before
    assert wait_for(lambda: not world.processes())


@pytest.mark.parametrize("seed", range(3))
def test_files_torn_in_the_middle_of_a_write(world, seed):
    world.debate(STEPS)
    assert len(events(world)) == EVENTS
    dice, (folder,) = random.Random(seed), world.folders
    record = (folder / "events.jsonl").read_bytes()
    (folder / "events.jsonl").write_bytes(record[: dice.randrange(record.index(b"\n") + 1, len(record))])
    written = world.run("show", "--format", "markdown").out.partition("\n# Debate: ")[2].encode()
    os.truncate(folder / "transcript.md", dice.randrange(len(written)))
    (folder / "topic.md").unlink()
    recover(world)
    assert world.head in world.read("topic.md")


def test_two_runs_at_once_do_not_disturb_each_other(world):
    def steps(mine, theirs):
        meet = f"touch {world.root}/{mine}; until [ -f {world.root}/{theirs} ]; do sleep 0.05; done"
        return {**STEPS, "r3/author": {"say": "O1: revise", "write": {f"{mine}.txt": mine}, "sh": meet}}

    pairs = [("one", "two"), ("two", "one")]
    runs = [
        world.start("review", "HEAD", "--json", *world.seats(steps(*pair), world.root / f"{pair[0]}.json"))
        for pair in pairs
    ]
    results = [finish(run) for run in runs]
    assert len({result.json["id"] for result in results}) == 2
    for (mine, _), result in zip(pairs, results, strict=True):
        assert result.states == {"O1": "resolved", "O2": "resolved"}
        revised = world.git("diff", "--name-only", "HEAD", world.latest_kept(result.json["id"]))
        assert set(revised.split()) == {f"{mine}.txt", "stats.py"}


def test_checkouts_are_reused_and_a_crashed_runs_are_cleared_away(world):
    home = world.home / ".cache/git-debate/checkouts"
    world.env["XDG_CACHE_HOME"] = str(world.home / ".cache")
    process = world.start("review", "HEAD", "--quick", *world.seats({"reviewer": {"sleep": 100}}))
    wait_for(lambda: world.calls)
    process.kill()
    finish(process)
    (crashed,) = home.iterdir()
    for _ in range(2):
        assert world.debate({"reviewer": AGREE}, "--classic").code == 0
    assert len({call["cwd"] for call in world.calls[1:]}) == len(list(home.iterdir())) == 1
    assert not crashed.exists()


@pytest.mark.parametrize(
    "when",
    ["r2/fix", "r3/reviewer", "r2/author", "16", "200", "312"]
    + [pytest.param(when, marks=pytest.mark.slow) for when in ("r1/reviewer/retry", *map(str, range(2, 400, 8)))],
)
def test_a_full_disk(tmp_path, unavailable, when):
    namespace = ["unshare", "--user", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*namespace, "true"], capture_output=True).returncode:
        unavailable("a small disk of its own needs a user and mount namespace")
    done = subprocess.run(
        [*namespace, sys.executable, "-m", __name__, tmp_path, when], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def on_a_small_disk(folder, when):
    """The disk fills during the call with this key or, given a number, has that many KiB free from the start."""
    disk = folder / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", disk], check=True)
    world = World(disk).with_bug()
    world.script, filler, steps = folder / "script.json", disk / "filler", STEPS
    if when.isdigit():
        filler.write_bytes(bytes(shutil.disk_usage(disk).free - int(when) * 1024))
    else:
        step = STEPS[when] if isinstance(STEPS[when], dict) else {"say": STEPS[when]}
        steps = {**STEPS, when: {**step, "sh": f"yes > {filler}"}}
    result = world.debate(steps)
    assert "Traceback" not in result.err
    assert result.code == 4 or (result.code == 1 and when != "r2/fix"), result.err
    assert result.code == 1 or "disk is full" in result.err, result.err
    filler.unlink()
    world.seats(STEPS)
    # Not even the call that was under way is paid for twice.
    assert recover(world) == [], result.err


if __name__ == "__main__":
    on_a_small_disk(Path(sys.argv[1]), sys.argv[2])
