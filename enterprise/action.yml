# The Action for GitHub Enterprise Server. To renew it, run: .ci/enterprise > enterprise/action.yml
name: git-debate for Enterprise Server
description: Debate a pull request between an author agent and a reviewer agent, and post the verdict
branding:
  icon: message-square
  color: purple

inputs:
  author:
    description: The seat that defends the change. Default, as for the next seven, from the base's .debate.toml
  reviewer:
    description: The seat that attacks it. Several go one to a line
  rounds:
    description: The cap on rounds
  quick:
    description: true for one call on a clean change, even where .debate.toml says thorough or classic
  max-calls:
    description: Pause the debate after this many calls
  max-tokens:
    description: Start no call once this many tokens are used
  max-cost:
    description: Start no call once this many US dollars are spent
  deadline:
    description: Seconds for the debate in this run
  fail-on:
    description: What fails the check. Any of changes-needed, escalated and incomplete; or never
    default: changes-needed, escalated, incomplete
  inline:
    description: Put objections and suggestions on the lines of the diff
    default: "true"
  sarif:
    description: Upload the objections to code scanning. Needs write access to security-events
    default: "false"
  push-revisions:
    description: Push accepted revisions to a branch of their own. Needs write access to contents
    default: "false"
  github-token:
    description: For the API and for fetching. No seat gets it
    default: ${{ github.token }}

outputs:
  status:
    description: CONSENSUS, ESCALATED or INCOMPLETE. Empty if a comment was ignored or refused
    value: ${{ steps.publish.outputs.status }}
  decision:
    description: pass, changes-needed or undecided
    value: ${{ steps.publish.outputs.decision }}
  reason:
    description: Why it ended so
    value: ${{ steps.publish.outputs.reason }}
  folder:
    description: The debate's folder. Empty if there was no debate
    value: ${{ steps.publish.outputs.folder }}
  sarif:
    description: The SARIF file in that folder
    value: ${{ steps.publish.outputs.sarif }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      with:
        python-version: "3.13"
        update-environment: false

    # That Python finds its library only below /opt/hostedtoolcache, and self-hosted and container jobs have it elsewhere.
    # Its folder comes last, and for our steps alone, so that the project's own Python keeps its library.
    - id: install
      name: Install git-debate
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        if [[ $RUNNER_OS == Linux && $PYTHON != /opt/hostedtoolcache/* ]]; then
          export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}${PYTHON%/bin/*}/lib"
        fi
        echo "libraries=${LD_LIBRARY_PATH-}" >>"$GITHUB_OUTPUT"
        sh "$GITHUB_ACTION_PATH/../ci-install.sh" "$PYTHON" "$RUNNER_TEMP/git-debate/venv"

    - id: prepare
      name: Fetch the pull request
      shell: bash
      env:
        LD_LIBRARY_PATH: ${{ steps.install.outputs.libraries }}
        GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_INLINE: ${{ inputs.inline }}
        INPUT_SARIF: ${{ inputs.sarif }}
        INPUT_PUSH_REVISIONS: ${{ inputs.push-revisions }}
      run: exec "$RUNNER_TEMP/git-debate/venv/bin/git-debate" action prepare

    # With exec, no process above a seat has a token in its environment, even where the workflow set one for the job.
    - name: Debate
      if: steps.prepare.outputs.started == 'true'
      shell: bash
      env:
        LD_LIBRARY_PATH: ${{ steps.install.outputs.libraries }}
        INPUT_AUTHOR: ${{ inputs.author }}
        INPUT_REVIEWER: ${{ inputs.reviewer }}
        INPUT_ROUNDS: ${{ inputs.rounds }}
        INPUT_QUICK: ${{ inputs.quick }}
        INPUT_MAX_CALLS: ${{ inputs.max-calls }}
        INPUT_MAX_TOKENS: ${{ inputs.max-tokens }}
        INPUT_MAX_COST: ${{ inputs.max-cost }}
        INPUT_DEADLINE: ${{ inputs.deadline }}
      run: |
        unset GITHUB_TOKEN GH_TOKEN GH_ENTERPRISE_TOKEN GITHUB_ENTERPRISE_TOKEN "${!ACTIONS_@}"
        unset GITLAB_TOKEN GITLAB_ACCESS_TOKEN GITEA_TOKEN GITEA_SERVER_TOKEN FORGEJO_TOKEN
        exec "$RUNNER_TEMP/git-debate/venv/bin/git-debate" action debate

    # Before the verdict is posted, so that a ruling on it finds the record.
    - id: keep
      name: Keep the debate
      if: steps.prepare.outputs.started == 'true'
      continue-on-error: true
      uses: actions/upload-artifact@c24449f33cd45d4826c6702db7e49f7cdb9b551d # v3.2.1-node20
      with:
        name: ${{ steps.prepare.outputs.artifact }}
        path: ${{ runner.temp }}/git-debate/debate
        if-no-files-found: ignore

    - name: Say that the debate is not kept
      if: steps.keep.outcome == 'failure'
      shell: bash
      run: |
        echo "::warning::The debate is not kept, so no ruling or later run can build on it."

    - id: publish
      name: Post the verdict
      if: ${{ !cancelled() && steps.prepare.outputs.started == 'true' }}
      shell: bash
      env:
        LD_LIBRARY_PATH: ${{ steps.install.outputs.libraries }}
        GITHUB_TOKEN: ${{ inputs.github-token }}
      run: exec "$RUNNER_TEMP/git-debate/venv/bin/git-debate" action publish
