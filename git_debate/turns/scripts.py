"""One run of a proof or of the test command, on a throwaway checkout."""

import threading
from functools import cached_property

from msgspec.structs import replace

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
        self._repo = repo
        self._topic = topic
        self._diffs = diffs
        self._timeout = timeout
        self._stop = stop

    def run(self, wanted: ScriptRun) -> Tried:
        from git_debate.sandbox import NotRun, Workspace, run_script, sandbox_problem

        topic = self._topic
        asked = Tried(wanted.key, wanted.script, wanted.commit, test=wanted.test)
        sandboxed = topic.proofs is not Proofs.UNSANDBOXED
        seconds = self._timeout if wanted.test else min(topic.proof_timeout, self._timeout)
        # A script can print a password of the diff's without the name that gave it away there.
        secrets = self._diffs.secrets_with_the_heads()
        try:
            if sandboxed and (problem := sandbox_problem()):
                raise NotRun(" ".join(problem))
            with checkout(self._repo, wanted.commit) as scratch:
                workspace = Workspace(
                    scratch.path,
                    self._repo.top,
                    self._repo.common_dir / "objects",
                    self._ignored,
                    sandboxed,
                    topic.setup,
                    topic.expose,
                    topic.key_variables,
                )
                ran = run_script(wanted.script, workspace, seconds, self._stop)
        except NotRun as cause:
            return replace(asked, not_run=one_line(masked(str(cause), secrets), 600))
        output = masked(without_colour(ran.output), secrets)
        return replace(asked, code=ran.code, output=output, seconds=round(ran.seconds, 3), limit=ran.limit)

    @cached_property
    def _ignored(self) -> tuple[str, ...]:
        from git_debate.repo.worktree import ignored_paths

        return ignored_paths(self._repo)
