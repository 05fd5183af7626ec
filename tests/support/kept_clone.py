"""A whole clone as a release left it: its debates, its memory, a dismissal, its trust and an installed hook.

`python -m tests.support.kept_clone NAME SOURCE` has the code in the folder SOURCE write tests/fixtures/NAME. Like the
kept debates, such a fixture is never written again.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from tests.support.kept import FIXTURES, SUMS, seat_on_path, sums
from tests.support.world import AGREE, BUGGY, DISAGREE, FIXED, GUARDED, World

CLONES = ("clone-82c3868",)
_SETTINGS = 'author = "cmd:scripted"\nreviewer = "cmd:scripted"\nproofs = "unsandboxed"\nquick = true\n'
_TOP, _PYTHON = "@TOP@", "@PYTHON@"


def objection(path, proved=False):
    text = f"[major] {path}:2 — mean() divides by zero on an empty list\n> return sum(xs) / len(xs)\n"
    check = f'case "$(cat {path})" in *"if not"*|*max*) ;; *) echo unguarded; exit 1; esac'
    return text + (f"```proof\n# expect: unguarded\n{check}\n```\n" if proved else "") + "\n"


def restore(world, name):
    """Turn a repository without commits into that clone, with a remote that has main."""
    kept = FIXTURES / name
    world.git("fetch", "-q", "--update-head-ok", kept / "refs.bundle", "refs/*:refs/*")
    world.git("reset", "-q", "--hard")
    shutil.copytree(kept / "debates", world.repo / ".debate")
    (world.repo / ".debate/.gitignore").write_text("*\n")
    shutil.copytree(kept / "state", world.repo / ".git/debate")
    _rename(world.repo / ".git/debate", {_TOP: str(world.repo), _PYTHON: sys.executable})
    shutil.copy(kept / "pre-push", world.repo / ".git/hooks")
    (world.repo / ".git/hooks/pre-push").chmod(0o755)
    world.remote = world.root / "remote.git"
    world.git("init", "-q", "--bare", "-b", "main", world.remote)
    world.git("remote", "add", "origin", world.remote)
    world.git("push", "-q", "--no-verify", "origin", "main")


def _rename(state, names):
    """Only these files name the machine on which they were written."""
    for path in (state / "python", *(state / "debates").iterdir()):
        text = path.read_text()
        for old, new in names.items():
            text = text.replace(old, new)
        path.write_text(text)


def _use(world):
    """Each branch removes the guard from a file of its own name."""
    branches = ("passed", "blocked", "fixed", "dismissed", "paused", "sidestepped")
    world.commit({".debate.toml": _SETTINGS, **{f"{name}.py": GUARDED for name in branches}})

    def run(*args):
        return world.run(*args, real=True).code

    def review(branch, steps, *flags, files=None):
        if not files:
            world.git("switch", "-q", "-c", branch, "main")
        world.commit(files or {f"{branch}.py": BUGGY}, f"Change {branch}")
        seat_on_path(world, "review", {"author": "O1: concede", "r2/author": "O1: concede", **steps})
        return run("review", branch, *flags)

    assert run("trust") == run("hook", "install") == 0
    assert review("passed", {"r1/reviewer": AGREE}) == 0
    assert review("blocked", {"r1/reviewer": objection("blocked.py", proved=True) + DISAGREE}) == 1
    assert review("blocked", {"r1/reviewer": AGREE}, files={"notes.txt": "one\n"}) == 1
    assert review("fixed", {"r1/reviewer": objection("fixed.py") + DISAGREE}) == 1
    assert review("fixed", {"r1/reviewer": "O1: resolved\n" + AGREE}, files={"fixed.py": FIXED}) == 0
    assert review("dismissed", {"r1/reviewer": objection("dismissed.py") + DISAGREE}) == 1
    assert run("rule", "--dismiss", "O1", "-m", "Never empty.") == 0
    revised = {
        "r1/reviewer": objection("paused.py", proved=True) + DISAGREE,
        "r2/author": {"say": "O1: revise — guarded", "write": {"paused.py": FIXED}},
    }
    assert review("paused", revised, "--max-calls", "2") == 4
    # The author denies the blocker, and mends it under the name of a minor point.
    mended = BUGGY.replace(":\n", ":\n    xs = xs or [0]\n")
    sidestepped = {
        "r1/reviewer": objection("sidestepped.py") + "[minor] sidestepped.py:1 — it is untidy\n\n" + DISAGREE,
        "r2/author": {"say": "O1: rebut — it gives 0\nO2: revise — tidied", "write": {"sidestepped.py": mended}},
    }
    assert review("sidestepped", sidestepped, "--max-calls", "2") == 4


def _write(kept, source):
    with tempfile.TemporaryDirectory() as root:
        world = World(Path(root))
        world.env["PYTHONPATH"] = str(source.resolve())
        _use(world)
        kept.mkdir()
        world.git("bundle", "create", "-q", kept / "refs.bundle", "--all")
        shutil.copytree(world.repo / ".debate", kept / "debates", ignore=shutil.ignore_patterns(".gitignore"))
        shutil.copytree(world.repo / ".git/debate", kept / "state")
        shutil.copy(world.repo / ".git/hooks/pre-push", kept)
        _rename(kept / "state", {str(world.repo): _TOP, sys.executable: _PYTHON})
    with SUMS.open("a") as file:
        file.writelines(f"{line}\n" for line in sums(kept))


if __name__ == "__main__":
    _write(FIXTURES / sys.argv[1], Path(sys.argv[2]))
