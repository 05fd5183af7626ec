# Debates each pull request, and takes `/debate` commands from its comments.
# Keep other jobs out of this file: whatever runs in it can write the record that a ruling builds on.
name: Debate

on:
  pull_request:
    types: [opened, synchronize, reopened, edited] # edited, for a change of base
  # The Action checks that the writer has write access, and runs the pull request's code in its sandbox alone.
  issue_comment: # zizmor: ignore[dangerous-triggers]
    types: [created]
  merge_group:

permissions: {}

jobs:
  # A job that joins a concurrency group cancels the one that waits there, so a stranger's comment must not get that far.
  access:
    name: Check the writer of a command
    if: github.event.issue.pull_request && startsWith(github.event.comment.body, '/debate')
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions: {}
    outputs:
      writes: ${{ steps.ask.outputs.writes }}
    steps:
      - id: ask
        shell: bash
        env:
          TOKEN: ${{ github.token }}
          WRITER: ${{ github.event.comment.user.login }}
        run: |
          answer=$(curl --silent --show-error --globoff --location --retry 3 --write-out ' %{http_code}' \
            --header @- "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/collaborators/$WRITER/permission" \
            <<<"Authorization: Bearer $TOKEN")
          writes='"permission": *"(admin|write)"'
          if [[ $answer =~ $writes ]]; then
            echo writes=true >>"$GITHUB_OUTPUT"
          elif [[ $answer != *" 200" && $answer != *" 404" ]]; then
            echo "::error::GitHub answered ${answer##* } when asked for the writer's access. Run this job again."
            exit 1
          fi

  debate:
    name: Debate
    needs: access
    if: ${{ !cancelled() && (github.event_name != 'issue_comment' || needs.access.outputs.writes == 'true') }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    concurrency: git-debate-${{ github.event.pull_request.number || github.event.issue.number || github.sha }}
    permissions:
      actions: read # earlier runs' records
      contents: read
      issues: read # those that a pull request links to, for its goal
      pull-requests: write # the comments
      statuses: write # the git-debate status, which is the one to require
    steps:
      # The base, never the pull request. Install here what its proofs need.
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.pull_request.base.ref || github.event.merge_group.base_ref }}
          persist-credentials: false
      # Replace this placeholder with the repository that holds git-debate, and a full commit id.
      - uses: OWNER/git-debate@COMMIT # zizmor: ignore[unpinned-uses]
        with:
          reviewer: claude
          max-calls: 30
          deadline: 3000
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
