"""What the steps need of a CI system. All else about them is the same on each."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from pathlib import Path

from git_debate.action.job import Job
from git_debate.action.log import say
from git_debate.core.errors import UsageError
from git_debate.core.topic import Topic
from git_debate.core.values import Dismissal
from git_debate.forges import sites
from git_debate.forges.base import Forge, Pull
from git_debate.forges.records import Kept
from git_debate.forges.servers import pages_of, token_for
from git_debate.repo import remotes
from git_debate.repo.git import Git, Repository

# It gives the paths that a commit has changed since it left the base branch, or None if that can no longer be told.
Changes = Callable[[str], list[str] | None]


class System(ABC):
    records_need: str  # a sentence on the rights that it takes to read the records
    without_a_token = ""  # the way out, if it is not the one for a clone
    gives_every_step_the_token = False
    has_artifacts = True  # whether the run's page gives out its record

    def connect(self) -> Forge:
        site = sites.find_site(os.environ)
        if self.without_a_token and not token_for(os.environ, site):
            raise UsageError("This job has no token, so nothing is reviewed. This is not a pass.", self.without_a_token)
        return sites.connect_to(os.environ, site)

    def number(self) -> int:
        """That of the pull request, on a system where the job makes its own checkout."""
        raise UsageError("This job has a checkout already.", "Leave this step out.")

    @abstractmethod
    def asked(self, forge: Forge) -> Job | None:
        """Who asks for what. None if this run has nothing to do, and then the log says why."""

    def after_a_command(self, pull: Pull) -> str:
        """What else it takes to have a command carried out, in Markdown."""
        return ""

    @abstractmethod
    def scratch(self) -> Path:
        """A folder outside the checkout, which the steps of one job share."""

    def results(self) -> Path:
        """What is kept of this run."""
        return self.scratch() / "debate"

    @abstractmethod
    def run_url(self) -> str: ...

    def sign_in(self, repo: Repository, forge: Forge) -> Git:
        site = forge.site
        return remotes.signed_in(repo, pages_of(site.kind, site.api), token_for(os.environ, site))

    @abstractmethod
    def read_records(
        self, forge: Forge, repo: Repository, job: Job, changes: Changes
    ) -> tuple[list[Kept], tuple[Dismissal, ...]]:
        """What earlier runs have kept and can be believed, oldest first, and what maintainers have dismissed."""

    def require_keys(self, topic: Topic) -> None:  # noqa: B027 (most give every run of a branch the same secrets)
        """Raises UsageError where the system has kept from this run the keys that these seats need."""

    def keep_record(self, forge: Forge, job: Job) -> None:  # noqa: B027 (most leave it to the job's own file)
        """Store the results for later runs."""

    def guard_log(self) -> None:  # noqa: B027 (not every runner takes commands from the log)
        """From now on, nothing that this process prints is a command to the runner."""

    def report(self, level: str, message: str, title: str = "") -> None:
        """An error or a warning about the whole run."""
        say(f"{level.capitalize()}: {message}")

    def annotate(self, commands: Iterable[str]) -> None:  # noqa: B027 (only GitHub marks lines)
        """Mark lines of the diff."""

    def set_outputs(self, **outputs: object) -> None:  # noqa: B027 (not every system has outputs)
        """For the later steps of the job."""

    def summarise(self, markdown: str) -> None:
        """For whoever looks at the job."""
        say(*markdown.splitlines())
