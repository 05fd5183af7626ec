"""What GitHub's runner has in common with Gitea's and Forgejo's, which copy it."""

import json
import os
from pathlib import Path
from typing import Any

from git_debate.action import log
from git_debate.action.systems.base import System
from git_debate.forges.annotations import annotation


class Actions(System):
    def event(self) -> tuple[str, Any]:
        return os.environ["GITHUB_EVENT_NAME"], json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())

    def scratch(self) -> Path:
        return Path(os.environ["RUNNER_TEMP"], "git-debate")

    def guard_log(self) -> None:
        log.stop_commands()

    def report(self, level: str, message: str, title: str = "") -> None:
        log.issue([annotation(level, message, title=title)])

    def set_outputs(self, **outputs: object) -> None:
        log.set_outputs(**outputs)
