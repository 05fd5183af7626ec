"""git debate stop"""

from git_debate.cli.terminal.output import print_lines


def stop() -> None:
    """Stop the reviews that run in the background, in every work tree of this clone.

    What they have found is kept. The next commit or push goes on from there.
    """
    from git_debate.app.stopping import stop_reviews
    from git_debate.repo.git import Repository

    print_lines(stop_reviews(Repository.find()) or ["No review is running in the background."])
