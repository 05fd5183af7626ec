# Debates each pull request, and takes `/debate` commands from its comments.
# Make an account for it whose visibility is Private, and give it write access here. Set the secret DEBATE_TOKEN to its
# token, with the scopes write:repository, write:issue, write:package and read:user. Set ANTHROPIC_API_KEY too.
name: Debate

on:
  # This file is then the base's. The pull request's code runs in the sandbox alone.
  pull_request_target:
    types: [opened, synchronize, reopened, edited] # edited, for a change of base
  issue_comment:
    types: [created]

concurrency:
  group: git-debate-${{ github.event.pull_request.number || github.event.issue.number }}
  cancel-in-progress: false

jobs:
  debate:
    name: Debate
    if: >-
      github.server_url != 'https://github.com' && (github.event_name != 'issue_comment' ||
      (github.event.issue.pull_request && startsWith(github.event.comment.body, '/debate')))
    runs-on: LABEL # any label of a runner that uses Docker
    # Proofs need user namespaces, which a privileged container has. Elsewhere none runs, and the comment says so.
    container:
      image: node:24-trixie
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    env:
      SOURCE_LINES
      INPUT_REVIEWER: claude
      INPUT_MAX_CALLS: "30"
      INPUT_DEADLINE: "3000"
      INPUT_INLINE: "true"
    steps:
      - name: Install git-debate
        run: |
          apt-get update -qq
          apt-get install -y -qq PACKAGES
          mkdir -p "$RUNNER_TEMP/git-debate/source"
          cd "$RUNNER_TEMP/git-debate"
          git -C source init -q
          git -C source fetch -q --depth=1 "$GIT_DEBATE_SOURCE" "$GIT_DEBATE_COMMIT"
          git -C source checkout -q FETCH_HEAD
          sh source/ci-install.sh python3 "$PWD/venv"
      - name: Check out the base
        env:
          GITEA_TOKEN: ${{ secrets.DEBATE_TOKEN }}
        run: exec "$RUNNER_TEMP/git-debate/venv/bin/git-debate" action checkout
      # This is the base. Install here what its proofs need.
      - run: INSTALL_STEPS
      - id: prepare
        name: Fetch the pull request
        env:
          GITEA_TOKEN: ${{ secrets.DEBATE_TOKEN }}
        run: exec "$RUNNER_TEMP/git-debate/venv/bin/git-debate" action prepare
      - name: Debate
        if: steps.prepare.outputs.started == 'true'
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        run: exec "$RUNNER_TEMP/git-debate/venv/bin/git-debate" action debate
      - name: Post the verdict
        if: ${{ !cancelled() && steps.prepare.outputs.started == 'true' }}
        env:
          GITEA_TOKEN: ${{ secrets.DEBATE_TOKEN }}
        run: exec "$RUNNER_TEMP/git-debate/venv/bin/git-debate" action publish
