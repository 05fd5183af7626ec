"""GitHub, GitLab and Gitea: their APIs, what is posted on a pull request, and what a CI job may believe."""
