- id: git-debate
  name: git debate
  description: Debate the commits that are being pushed.
  entry: git-debate hook run
  language: python
  stages: [pre-push]
  pass_filenames: false
  always_run: true
  verbose: true
  minimum_pre_commit_version: "3.2.0"
- id: git-debate-background
  name: git debate, in the background
  description: Start a review of the branch after each commit and rebase, without waiting for it.
  entry: git-debate hook commit
  language: python
  stages: [post-commit, post-rewrite]
  pass_filenames: false
  always_run: true
  verbose: true
  minimum_pre_commit_version: "3.2.0"
