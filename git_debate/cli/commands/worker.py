"""The hidden verb by which a hook starts its detached review."""

from typing import Annotated

import typer


def worker(job: str, channel: Annotated[int | None, typer.Argument()] = None) -> None:
    from git_debate.app.detached import read_job
    from git_debate.app.worker import work
    from git_debate.cli.terminal.passed_push import why_it_goes

    work(read_job(job), channel, why_it_goes)
