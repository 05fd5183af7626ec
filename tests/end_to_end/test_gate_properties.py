"""Seeded walks through a user's day, with real git and the real hook, against a model that is a few sets.

Every line that anybody writes holds a word of its own: `mine7`, `bug7` or `theirs7`. So the model can tell from a tree
which faults it has, and from a brief which lines were read.
"""

import json
import random
import re
import sys
from collections import Counter

import pytest

from tests.support.gate import gated, push, teammate_pushes, unchecked
from tests.support.world import World

FILES = ("a.py", "b.py", "c.py")
STEPS = 30
# The reviewer sees a bug only when it is told to, and calls whatever is put to it resolved. The author concedes.
SEAT = r"""
import json, os, re, signal, sys
folder, brief = sys.argv[1], sys.stdin.read()
mood = json.load(open(folder + "/mood"))
standing = re.findall(r"^### (O\d+)", brief, re.M)
if os.environ["GIT_DEBATE_ROLE"] == "author":
    if mood["kill"]:
        os.kill(os.getppid(), signal.SIGKILL)
    sys.exit(print("\n".join(f"{id_}: concede" for id_ in standing) or "It is sound."))
read, found = [], []
for line in brief.split("\n"):
    if line.startswith("+++ b/"):
        path = line[6:]
    elif word := re.match(r"\+ +\w+ = (\w+)\(", line):
        read.append(word[1])
        if word[1].startswith("bug") and mood["sharp"] and f"{word[1]}() loses" not in brief:
            found.append(word[1])
            check = f'case "$(cat *.py)" in *"{word[1]}("*) echo lost; exit 1; esac'
            print(f"[major] {path} — {word[1]}() loses data\n> {line[1:].strip()}")
            print(f"```proof\n# expect: lost\n{check}\n```\n")
print(*(f"{id_}: resolved" for id_ in standing), "VERDICT: " + ("DISAGREE" if found else "AGREE"), sep="\n")
with open(folder + "/log", "a") as log:
    print(json.dumps({"read": read, "found": found}), file=log)
"""


class Walk:
    def __init__(self, world, seed):
        self.world, self.random = world, random.Random(seed)
        self.count = 0
        self.dismissed = set()
        self.seen = Counter()
        self.trace = [f"seed {seed}"]
        functions = "".join(f"def {name}(x):\n    y = start(x)\n\n\n\n\n    return y\n\n\n" for name in ("f", "g"))
        world.commit({name: functions.replace("def ", f"def {name[0]}_") for name in FILES})
        gated(world, "HEAD")
        (world.root / "seat.py").write_text(SEAT)
        (world.root / "log").touch()
        world.env["GIT_DEBATE_REVIEWER"] = f"cmd:{sys.executable} -IS {world.root / 'seat.py'} {world.root}"
        world.configure('proofs = "unsandboxed"\nquick = true\n')
        world.git("switch", "-qc", "topic")

    def step(self):
        weights = {"commit": 6, "amend": 2, "squash": 1, "rename": 1, "rewind": 1, "rebase": 1, "merge": 2}
        weights |= {"review": 4, "push": 7}
        if self._standing(self._words("HEAD")):
            weights |= {"rule": 4, "skip_the_hook": 4}
        (name,) = self.random.choices(list(weights), list(weights.values()))
        self.trace.append(name)
        getattr(self, name)()

    def commit(self, *flags):
        path = self.random.choice(sorted(self.world.repo.glob("[abc]*.py")))
        lines = path.read_text().split("\n")
        bugs = [number for number, line in enumerate(lines) if "bug" in line]
        kind = self.random.choice(["mine", "mine", "bug", "bug", "bug", "comment", *["fix"] * 4 * bool(bugs)])
        self.count += 1
        if kind == "fix":
            del lines[self.random.choice(bugs)]
        else:
            place = self.random.choice([number for number, line in enumerate(lines) if "start(" in line])
            lines.insert(
                place + 1, f"    # note {self.count}" if kind == "comment" else f"    y = {kind}{self.count}(y)"
            )
        path.write_text("\n".join(lines))
        self.world.git("commit", "-qam", f"Step {self.count}", "--allow-empty", *flags)

    def amend(self):
        self.commit(*["--amend"] * self._has_own_commits())

    def squash(self):
        if self._has_own_commits():
            self.world.git("reset", "-q", "--soft", self.world.git("merge-base", "HEAD", "origin/main"))
            self.world.git("commit", "-qm", "Squashed", "--allow-empty")

    def rename(self):
        path = self.random.choice(sorted(self.world.repo.glob("[abc]*.py")))
        self.world.git("mv", path.name, f"{path.stem}x.py")
        self.world.git("commit", "-qm", "Renamed")

    def rewind(self):
        if self._has_own_commits():
            self.world.git("reset", "-q", "--hard", "HEAD~1")

    def rebase(self):
        self._fetch_theirs()
        self.world.git("rebase", "-q", "-X", "theirs", "--keep-empty", "origin/main")

    def merge(self):
        self._fetch_theirs()
        self.world.git("merge", "-q", "--no-edit", "-X", "ours", "origin/main")

    def review(self):
        self._set_mood()
        flags = self.random.choice([[], [], ["--no-cache"], ["--goal", "Another"]])
        code = self.world.run("review", "origin/main..HEAD", *flags).code
        base = self.world.git("merge-base", "HEAD", "origin/main")
        assert code != 0 or not self._standing(self._words("HEAD") - self._words(base)), self.trace
        self.seen["killed"] += code < 0

    def rule(self):
        self._set_mood(calm=True)
        for blocker in self.world.run("status", "--json").json["blockers"][:1]:
            self.world.run("resume", blocker["debate"])
            assert self.world.run("rule", blocker["debate"], "--dismiss", blocker["id"]).code in (0, 1), self.trace
            self.dismissed.add(blocker["title"].partition("(")[0])
            self.seen["dismissed"] += 1

    def skip_the_hook(self):
        unchecked(self.world, "-f", "origin", "HEAD:refs/heads/topic")
        self.random.choice([self.commit, self.amend, self.rename, self.rebase])()
        self.push("topic")

    def push(self, branch=None):
        world = self.world
        branch = branch or self.random.choice(["topic", "topic", "main"])
        if branch == "main" and world.git("rev-list", "HEAD..origin/main"):
            self.merge()
        self._set_mood()
        on_main = self._words(world.git("merge-base", "HEAD", "origin/main"))
        there = self._words(f"origin/{branch}") if world.git("branch", "-r", "--list", f"origin/{branch}") else set()
        brought = self._words("HEAD") - there - on_main
        proved_before = self._logged("found")
        read_before = (world.root / "log").read_text()
        is_promised = branch == "topic" and world.run("status", "--short").out in ("reviewed\n", "")
        result = push(world, "-f", "origin", f"HEAD:refs/heads/{branch}")
        if is_promised:
            assert (result.code, (world.root / "log").read_text()) == (0, read_before), self.trace
        killed = self.mood["kill"] and "The push is stopped" not in result.err
        self.seen["killed"] += bool(killed and result.code)
        if self._standing(brought):
            assert result.code != 0, self.trace
            self.seen["stopped by an earlier debate"] += bool(self._standing(brought) & proved_before)
        elif not (killed and result.code):
            assert result.code == 0, (self.trace, result.err)
            assert {word for word in brought if not word.startswith("theirs")} <= self._logged("read"), self.trace
            self.seen["went"] += bool(brought)
            self.seen["went on top of a fault"] += bool(self._standing(self._words("HEAD")))
        assert not any(word.startswith("theirs") for word in self._logged("read")), self.trace

    def _standing(self, words):
        return (words & self._logged("found")) - self.dismissed

    def _set_mood(self, calm=False):
        self.mood = {"sharp": not calm and self.random.random() < 0.6, "kill": not calm and self.random.random() < 0.4}
        (self.world.root / "mood").write_text(json.dumps(self.mood))

    def _logged(self, what):
        return {word for line in (self.world.root / "log").read_text().splitlines() for word in json.loads(line)[what]}

    def _words(self, commit):
        return set(re.findall(r"(?:mine|bug|theirs)\d+", self.world.git("grep", "-h", "=", commit)))

    def _has_own_commits(self):
        return bool(self.world.git("rev-list", "--no-merges", "HEAD^!", "^origin/main"))

    def _fetch_theirs(self):
        self.count += 1
        teammate_pushes(self.world, {f"t{self.count}.py": f"def t(x):\n    y = theirs{self.count}(x)\n"})
        self.world.git("fetch", "-q")


@pytest.mark.parametrize("first", [0, *(pytest.param(first, marks=pytest.mark.slow) for first in range(6, 60, 6))])
def test_no_push_brings_a_known_fault_or_an_unread_line_and_no_other_is_stopped(tmp_path, first):
    seen = Counter()
    for seed in range(first, first + 6):
        walk = Walk(World(tmp_path / str(seed)), seed)
        for _ in range(STEPS):
            walk.step()
        seen += walk.seen
    # The walks must come to each of these, or their assertions say little.
    assert seen.keys() == {"went", "went on top of a fault", "stopped by an earlier debate", "dismissed", "killed"}
