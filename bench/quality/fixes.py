"""Whether a reviewer's proof shows the known defect: it fails just before the project's own fix, and passes on it."""

import threading
from contextlib import chdir
from pathlib import Path

from bench.quality.arms import Objection
from bench.quality.cases import Case, git, isolate
from git_debate.core.errors import UsageError
from git_debate.core.events import Tried
from git_debate.core.proofs import judge
from git_debate.core.text import without_colour
from git_debate.core.values import Result
from git_debate.proofs import NotRun, Workspace, run_script
from git_debate.repo.git import Repository
from git_debate.repo.scratch import checkout

SECONDS = 120


def cured_by_fix(clone: Path, case: Case, objection: Objection, folder: Path) -> bool:
    if not case.fix or objection.proof not in ("regression", "reproduced"):
        return False
    isolate(clone, case.fix, 2, folder)
    with chdir(folder):
        repo = Repository.find()
    before = git(folder, "rev-parse", "HEAD^")
    scripts = dict.fromkeys(run.script for run in objection.runs if run.commit == case.head and run.exit)
    return any(judge(_try(repo, s, before), _try(repo, s, case.fix)).result is Result.REGRESSION for s in scripts)


def _try(repo: Repository, script: str, commit: str) -> Tried:
    with checkout(repo, commit) as scratch:
        workspace = Workspace(scratch.path, repo.top, repo.common_dir / "objects", ())
        try:
            ran = run_script(script, workspace, SECONDS, threading.Event())
        except NotRun as error:
            raise UsageError(f"A proof cannot be run: {error}", "See docs/sandbox.md.") from error
    return Tried("", script, commit, ran.code, without_colour(ran.output), limit=ran.limit)
