"""All of git: targets, diffs, scratch checkouts and revisions."""
