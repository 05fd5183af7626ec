"""Running the command line in a fork of a process that has its imports behind it, which halves a test's time.

The fork gets the world's environment and nothing else. `World.start` runs the real program, for what needs that.
"""

import contextlib
import importlib
import multiprocessing
import os
import pkgutil
import sys
import tempfile
from pathlib import Path

_LIBRARIES = ("pytest", "git", "jinja2.sandbox", "markdown_it", "tomlkit", "psutil", "pathspec", "httpx", "unidiff")
_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload([__name__, "tests.support.preloaded"])


def preload():
    import git_debate

    ours = (module.name for module in pkgutil.walk_packages(git_debate.__path__, "git_debate."))
    for name in (*_LIBRARIES, *(name for name in ours if not name.endswith("__main__"))):
        importlib.import_module(name)
    # These are done on first use, and take as long as the rest of a short debate.
    importlib.import_module("pydantic").TypeAdapter(int | None)
    templates = importlib.import_module("git_debate.reports.templates")._environment(())
    for name in templates.list_templates(filter_func=lambda name: name.endswith(".md.j2")):
        templates.get_template(name)


def run_forked(args, cwd, env, timeout=120):
    """Gives the exit code, stdout and stderr."""
    with tempfile.TemporaryDirectory() as folder:
        outputs = Path(folder, "out"), Path(folder, "err")
        child = _context.Process(target=_main, args=(args, str(cwd), env, outputs))
        child.start()
        child.join(timeout)
        if child.exitcode is None:
            child.kill()
            raise TimeoutError(args)
        return child.exitcode, *(os.fsdecode(path.read_bytes()) for path in outputs)


def _main(args, cwd, env, outputs):
    from git_debate.cli.main import main

    for number, path in enumerate((os.devnull, *outputs)):
        os.dup2(os.open(path, os.O_RDWR | os.O_CREAT), number)
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    tempfile.tempdir = None
    with contextlib.ExitStack() as streams:
        sys.stdin, sys.stdout, sys.stderr = (
            streams.enter_context(open(number, mode, encoding="utf-8", closefd=False))
            for number, mode in enumerate("rww")
        )
        sys.argv = ["git-debate", *args]
        try:
            main()
        except SystemExit as ending:
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(ending.code or 0)
