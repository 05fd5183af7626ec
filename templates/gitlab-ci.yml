# Debates each merge request. After a `/debate` command in a comment, retry this job.
# Set the CI/CD variables GITLAB_TOKEN (api scope, Developer role) and ANTHROPIC_API_KEY: masked, not protected, and
# for the environment git-debate alone, so that no job which runs the merge request's code has them.
git-debate-review: # not git-debate, which is the name of its status
  stage: STAGE
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  # Proofs need user namespaces, which a privileged Docker runner gives. Elsewhere none runs, and the comment says so.
  image: node:24-trixie
  # Nothing of another job's gets in.
  needs: []
  cache: []
  inherit:
    default: false
    variables: false
  environment:
    name: git-debate
    action: prepare
  resource_group: git-debate-$CI_MERGE_REQUEST_IID
  timeout: 1h
  variables:
    GIT_STRATEGY: none # the job checks out the base, never the merge request
    SOURCE_LINES
    INPUT_REVIEWER: claude
    INPUT_MAX_CALLS: "30"
    INPUT_DEADLINE: "3000"
    INPUT_INLINE: "true"
  script:
    - rm -rf "$CI_PROJECT_DIR/git-debate-record"
    - GIT_DEBATE_WORK="$(mktemp -d)"
    - export GIT_DEBATE_WORK
    - cd "$GIT_DEBATE_WORK"
    - mkdir source base
    - apt-get update -qq
    - apt-get install -y -qq PACKAGES
    - git -C source init -q
    - git -C source fetch -q --depth=1 "$GIT_DEBATE_SOURCE" "$GIT_DEBATE_COMMIT"
    - git -C source checkout -q FETCH_HEAD
    - sh source/ci-install.sh python3 "$PWD/venv"
    - cd base
    - ../venv/bin/git-debate action checkout
    # This is the base. Install here what its proofs need.
    - INSTALL_STEPS
    - ../venv/bin/git-debate action prepare
    - ../venv/bin/git-debate action debate || true # the next step reports a crash
    - ../venv/bin/git-debate action publish
  # Later runs read these to know which blockers stand.
  artifacts:
    when: always
    paths: [git-debate-record]
    access: developer
    expire_in: 1 year
