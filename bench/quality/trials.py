"""Running a reviewer's proof on commits that its debate did not try."""

import threading
from contextlib import chdir
from pathlib import Path

from bench.quality.arms import Objection
from bench.quality.cases import Case, git, isolate
from git_debate.core.errors import UsageError
from git_debate.core.events import Tried
from git_debate.core.proofs import judge
from git_debate.core.text import without_colour
from git_debate.core.values import Proof, Result
from git_debate.proofs import NotRun, Workspace, run_script
from git_debate.repo.git import Repository
from git_debate.repo.scratch import checkout

SECONDS = 120


def fails_on_head(folder: Path, case: Case, objection: Objection) -> bool | None:
    """A later round's proof was run on a revision, and may show a fault of the debate's own making."""
    if not (scripts := _scripts(objection)):
        return None
    return objection.round <= 1 or any(_prove(folder, script, case.head, case.base).confirmed for script in scripts)


def cured_by_fix(clone: Path, folder: Path, case: Case, objection: Objection) -> bool:
    """It fails just before the project's own fix and passes on it, so it is very likely about the known defect."""
    if not case.fix or not (scripts := _scripts(objection)):
        return False
    isolate(clone, case.fix, 2, folder)
    before = git(folder, "rev-parse", "HEAD^")
    return any(_prove(folder, script, before, case.fix).result is Result.REGRESSION for script in scripts)


def _scripts(objection: Objection) -> list[str]:
    proved = objection.proof in ("regression", "reproduced")
    return list(dict.fromkeys(run.script for run in objection.runs if run.exit and proved))


def _prove(folder: Path, script: str, bad: str, good: str) -> Proof:
    with chdir(folder):
        repo = Repository.find()
    return judge(_try(repo, script, bad), _try(repo, script, good))


def _try(repo: Repository, script: str, commit: str) -> Tried:
    with checkout(repo, commit) as scratch:
        workspace = Workspace(scratch.path, repo.top, repo.common_dir / "objects", ())
        try:
            ran = run_script(script, workspace, SECONDS, threading.Event())
        except NotRun as error:
            raise UsageError(f"A proof cannot be run: {error}", "See docs/sandbox.md.") from error
    return Tried("", script, commit, ran.code, without_colour(ran.output), limit=ran.limit)
