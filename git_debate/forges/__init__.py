"""GitHub: its API, the pull-request comment, and what a workflow run may believe."""
