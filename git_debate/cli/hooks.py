"""What `hook run` and `hook commit` do. The shims reach these without the parser, which is slow to import."""

import os
import sys

from git_debate.cli.boundary import exit_after
from git_debate.cli.terminal.output import is_terminal, tell


def run_if_plain(arguments: list[str]) -> None:
    """For arguments as the shims and hook managers give them, it does the work and exits. Others need the parser."""
    match arguments:
        case ["run", "--", remote, url]:
            exit_after(lambda: before_push(remote, url))
        case _ if any(argument.startswith("-") for argument in arguments):
            return
        case ["run", remote, url]:
            exit_after(lambda: before_push(remote, url))
        case ["commit", ref]:
            exit_after(lambda: after_commit(ref))
        case ["commit"]:
            exit_after(lambda: after_commit(None))


def before_push(remote: str, url: str) -> int:
    if "GIT_DEBATE_ROLE" in os.environ:
        tell("git debate: NOT REVIEWED, since this push comes from inside a debate.")
        return 0
    from git_debate.repo.git import Repository

    text = "" if sys.stdin is None or is_terminal(sys.stdin) else os.fsdecode(sys.stdin.buffer.read())
    remote = os.environ.get("PRE_COMMIT_REMOTE_NAME", remote)
    url = os.environ.get("PRE_COMMIT_REMOTE_URL", url)
    if _is_skipped():
        from git_debate.repo.pushes import refuse_old_refs

        refuse_old_refs(text, url, os.environ)
        tell("git debate: NOT REVIEWED, since GIT_DEBATE_SKIP is set.")
        return 0
    from git_debate.app.push import review_push
    from git_debate.cli.terminal.frontend import PushTerminal
    from git_debate.cli.terminal.gate import report_push
    from git_debate.repo.hook_path import use_recorded_path

    repo = Repository.find(move_old_refs=False)  # until it is known whether this push lists them
    use_recorded_path(repo)
    frontend = PushTerminal()
    return report_push(review_push(repo, remote or url, url, text, frontend), frontend)


def after_commit(ref: str | None) -> int:
    if "GIT_DEBATE_ROLE" in os.environ or _is_skipped():
        return 0
    from git_debate.app.background import request
    from git_debate.repo.git import Repository
    from git_debate.repo.hook_path import use_recorded_path
    from git_debate.repo.hooks import committed_branch

    repo = Repository.find()
    use_recorded_path(repo)
    # The shim names the branch, and has printed the notices. A hook manager leaves both to this command.
    if ref is None and (ref := committed_branch(repo)):
        from git_debate.app.notices import take_notices

        tell(*take_notices(repo))
    if ref:
        request(repo, ref)
    return 0


def _is_skipped() -> bool:
    return os.environ.get("GIT_DEBATE_SKIP", "") not in ("", "0", "false", "no")
