"""One run of a proof or of the test command, on a throwaway checkout."""

import threading
from functools import cached_property

from git_debate.core.events import Tried
from git_debate.core.replay import ScriptRun
from git_debate.core.text import one_line, without_colour
from git_debate.core.topic import Proofs, Topic
from git_debate.repo.git import Repository
from git_debate.repo.scratch import checkout
from git_debate.secrets import masked
from git_debate.turns.diffs import Diffs


class ScriptRunner:
    def __init__(self, repo: Repository, topic: Topic, diffs: Diffs, timeout: float, stop: threading.Event) -> None:
        self._repo, self._topic, self._diffs, self._timeout, self._stop = repo, topic, diffs, timeout, stop

    def run(self, trial: ScriptRun) -> Tried:
        from git_debate.sandbox import NotRun, Workspace, run_script, sandbox_problem

        topic, asked = self._topic, (trial.key, trial.script, trial.commit)
        # A script can print a password of the diff's without the name that gave it away there.
        sandboxed, keys = topic.proofs is not Proofs.UNSANDBOXED, self._diffs.secrets_with_the_heads()
        try:
            if sandboxed and (problem := sandbox_problem()):
                raise NotRun(" ".join(problem))
            with checkout(self._repo, trial.commit) as scratch:
                workspace = Workspace(
                    scratch.path, self._repo.top, self._repo.common_dir / "objects", self._ignored, sandboxed,
                    topic.setup, topic.expose, topic.key_variables,
                )  # fmt: skip
                seconds = self._timeout if trial.test else min(topic.proof_timeout, self._timeout)
                ran = run_script(trial.script, workspace, seconds, self._stop)
        except NotRun as cause:
            return Tried(*asked, not_run=one_line(masked(str(cause), keys), 600), test=trial.test)
        output = masked(without_colour(ran.output), keys)
        return Tried(*asked, ran.code, output, round(ran.seconds, 3), ran.limit, test=trial.test)

    @cached_property
    def _ignored(self) -> tuple[str, ...]:
        from git_debate.repo.worktree import ignored_paths

        return ignored_paths(self._repo)
