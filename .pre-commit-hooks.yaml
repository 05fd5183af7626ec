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
