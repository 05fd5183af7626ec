# Debates each pull request, and takes `/debate` commands from its comments.
# Keep other jobs out of this file: whatever runs in it can write the record that a ruling builds on.
name: Debate

on:
  pull_request:
    types: [opened, synchronize, reopened, edited] # edited, for a change of base
  # The Action checks that the writer has write access, and runs the pull request's code in its sandbox alone.
  issue_comment: # zizmor: ignore[dangerous-triggers]
    types: [created]

permissions: {}

jobs:
  debate:
    name: Debate
    if: >-
      github.event_name == 'pull_request' ||
      (github.event.issue.pull_request && startsWith(github.event.comment.body, '/debate'))
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    concurrency: git-debate-${{ github.event.pull_request.number || github.event.issue.number }}
    permissions:
      actions: read # earlier runs' records
      contents: read
      pull-requests: write # the comments
      statuses: write # the git-debate status, which is the one to require
    steps:
      # The base, never the pull request.
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.pull_request.base.ref }}
          persist-credentials: false
      # So this is the base's Action, and a pull request cannot alter the code that judges it.
      # With $/ it would be the merge commit's.
      - uses: ./ # zizmor: ignore[self-repository]
        with:
          reviewer: claude
          max-calls: 30
          deadline: 3000
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
