"""The step before all others, where the job has no checkout: the tip of the base branch, and no token in it."""

import os
from pathlib import Path

from git_debate.action.systems.base import System
from git_debate.forges.servers import pages_of, token_for
from git_debate.repo import remotes


def checkout(ci: System) -> int:
    forge = ci.connect()
    site = forge.site
    branch = forge.pull(ci.number()).base_branch
    remotes.clone(Path.cwd(), pages_of(site.kind, site.api), site.repository, branch, token_for(os.environ, site))
    return 0
