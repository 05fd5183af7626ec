"""git debate init"""

from git_debate.cli.output import print_lines


def init() -> None:
    """Write a commented .debate.toml. One that is there already is left alone."""
    import os

    from git_debate.config import PROJECT_FILE
    from git_debate.files import write_atomically
    from git_debate.repo.git import Repository
    from git_debate.reports.rendering import shipped

    path = Repository.find().top / PROJECT_FILE
    if os.path.lexists(path):
        print_lines([f"{PROJECT_FILE} is already there, and is left as it is."])
        return
    write_atomically(path, (shipped("templates") / "debate.toml").read_bytes())
    print_lines([f"Wrote {PROJECT_FILE}. Edit it, then check the set-up with `git debate doctor`."])
