"""The jobs that `init` writes, run line by line against a real Gitea and the stand-in for GitLab."""

import os
import re
import shutil
from types import SimpleNamespace

import pytest
import yaml

from git_debate.action.job import Job
from git_debate.action.orders import waiting_orders
from git_debate.action.systems.gitea import GiteaActions
from git_debate.action.systems.gitlab_files import definition
from git_debate.core.errors import UsageError
from git_debate.core.values import Decision, Outcome, Status
from git_debate.forges import sites
from git_debate.forges.packages import Packages
from git_debate.forges.posting import Poster
from git_debate.repo.git import Repository
from git_debate.sandbox import sandbox_problem
from tests.forges.test_every_forge import Maintainer
from tests.support.ci_runners import GiteaRunner, GitLabRunner
from tests.support.forge_host import MAINTAINER, READER
from tests.support.gitlab_server import DEVELOPER
from tests.support.world import AGREE, BLOCKER, BUGGY, DISAGREE, FIXED

CONCEDED = {"reviewer": BLOCKER + DISAGREE, "author": "O1: concede — true"}
MISSED = {"reviewer": AGREE}
DISMISS = "/debate rule --dismiss O1\nIt is never empty."
both = pytest.mark.parametrize("ci", ["gitlab", "gitea"], indirect=True)
on_gitlab = pytest.mark.parametrize("ci", ["gitlab"], indirect=True)
on_gitea = pytest.mark.parametrize("ci", ["gitea"], indirect=True)


@pytest.fixture
def ci(request, world):
    """The base has the job, and the pull request has the bug."""
    world.git("reset", "-q", "--hard", world.base)
    assert world.run("init", f"--{request.param}").code == 0
    world.base = world.commit({}, "Add the job")
    world.head = world.commit({"stats.py": BUGGY}, "Simplify mean")
    host = request.getfixturevalue(request.param)
    runner = GitLabRunner(host) if request.param == "gitlab" else GiteaRunner(host)
    runner.inputs["INPUT_REVIEWER"] = world.seats(CONCEDED)[1]
    return runner


def push(ci, files, steps, amend=False):
    if amend:
        ci.world.git("reset", "-q", "--soft", "HEAD~")
    ci.world.commit(files)
    ci.world.seats(steps)
    ci.host.push()
    return ci.after_push()


def ours(ci, key="verdict"):
    comments = [comment.body for comment in ci.host.read_comments() if comment.author == ci.login]
    return [body for body in comments if body.startswith(f"<!-- git-debate {key}")]


def states(ci):
    return [status.state for status in ci.host.read_statuses(ci.host.head) if status.context == "git-debate"]


@both
def test_a_blocker_stands_through_a_force_push_until_a_push_fixes_it(world, ci):
    blocked = ci.after_push()
    assert (blocked.failed, states(ci)) == (True, ["pending", "failure"]), blocked.log
    assert "divides by zero" in ours(ci)[0]
    assert "--require-hashes" in (world.root / "pip.log").read_text()
    assert not [token for token in ci.tokens if token in f"{world.calls}{blocked.log}"]

    missed = push(ci, {"notes.txt": "more\n"}, MISSED, amend=True)
    assert (missed.failed, states(ci)[-1]) == (True, "failure"), missed.log
    assert "divides by zero" in ours(ci)[0]

    fixed = push(ci, {"stats.py": FIXED}, {"reviewer": "O1: resolved\n\n" + AGREE})
    assert (fixed.failed, states(ci)) == (False, ["pending", "success"]), fixed.log
    (comment,) = ci.host.read_comments()
    assert ci.host.head[:12] in comment.body
    assert len(ci.host.read_line_comments()) == 1


@both
def test_a_maintainers_ruling_turns_the_status_to_success(world, ci):
    assert ci.after_push().failed
    ci.host.say(READER, "/debate review --no-cache")
    ruled = ci.command(MAINTAINER, DISMISS)

    assert (ruled.failed, states(ci)[1], states(ci)[-1]) == (False, "failure", "success"), ruled.log
    (comment,) = ours(ci)
    assert "It is never empty." in comment
    (answer,) = ours(ci, "answer")
    assert "has carried the command out" in answer


@pytest.mark.slow
@both
def test_a_retry_is_free_and_a_ruling_is_made_once_and_outlasts_a_push(world, ci):
    assert ci.after_push().failed
    world.seats(MISSED)
    calls = len(world.calls)
    assert ci.command(READER, DISMISS).failed == isinstance(ci, GitLabRunner)
    assert (ci.again().failed, states(ci)[-1], len(world.calls)) == (True, "failure", calls)

    ci.host.say(MAINTAINER, "/debate rule --dismiss O9")
    assert not ci.command(MAINTAINER, DISMISS).failed
    answers = ours(ci, "answer")
    assert ["was not carried out" in answer for answer in answers] == [True, False]
    assert (ci.again().failed, ours(ci, "answer")) == (False, answers)

    moved = push(ci, {"stats.py": "# Means.\n" + BUGGY}, {"reviewer": BLOCKER.replace(":2", ":3") + AGREE})
    assert (moved.failed, states(ci)[-1]) == (False, "success"), moved.log


@pytest.mark.slow
@on_gitlab
def test_a_fork_on_gitlab_spends_nothing_until_a_maintainer_names_its_commit(world, ci):
    ci.host.fork = True
    world.seats(MISSED)
    refused = ci.after_push()
    assert (refused.failed, states(ci)[-1], world.calls) == (True, "failure", []), refused.log
    assert f"/debate review {world.head}" in ours(ci)[0]
    assert "Then retry [the job]" in ours(ci)[0]

    asked = ci.command(MAINTAINER, f"/debate review {world.head}")
    assert (asked.failed, states(ci)[-1]) == (False, "success"), asked.log


@pytest.mark.slow
@on_gitea
def test_a_fork_on_gitea_spends_nothing_until_a_maintainer_names_its_commit(world, ci):
    head = world.commit({"notes.txt": "more\n"})
    ci.open_from_a_fork(READER, head)
    world.seats(MISSED)
    refused = ci.after_push()
    assert (refused.failed, states(ci)[-1], world.calls) == (True, "failure", []), refused.log

    commented = ci.command(MAINTAINER, f"/debate review {head}")
    assert (commented.failed, "re-run the pull request's own job" in commented.log) == (True, True), commented.log
    asked = ci.again()
    assert (asked.failed, states(ci)[-1]) == (False, "success"), asked.log


@pytest.mark.slow
@on_gitlab
def test_a_ruling_that_was_written_about_another_debate_is_refused(world, ci):
    ci.host.say(MAINTAINER, DISMISS)
    assert ci.after_push().failed
    assert "No run that can be believed" in ours(ci, "answer")[0]

    faulty = ci.host.head
    world.git("reset", "-q", "--hard", world.base)
    alarm = "[major] notes.txt:1 — the word is wrong\n> four\nReaders are misled.\n\n"
    assert push(ci, {"notes.txt": "four\n"}, {**CONCEDED, "reviewer": alarm + DISAGREE}).failed
    ci.host.say(MAINTAINER, DISMISS)
    ci.host.push(faulty)
    job = ci.after_push()
    assert (job.failed, states(ci)[-1]) == (True, "failure")
    assert "was not the one showing" in ours(ci, "answer")[1]
    assert "git debate comment" not in job.log


@pytest.mark.slow
@on_gitlab
def test_a_record_from_a_job_that_the_author_defined_is_not_believed(world, ci):
    original = (world.repo / ".gitlab-ci.yml").read_text()
    assert not push(ci, {".gitlab-ci.yml": original + "# mine\n"}, MISSED).failed
    assert ci.again().log.count("is not used") == 0

    job = push(ci, {".gitlab-ci.yml": original}, CONCEDED)
    assert (job.failed, "changes the pipeline's files" in job.log) == (True, True), job.log


@pytest.mark.slow
@on_gitlab
def test_on_gitlab_what_cannot_be_read_or_is_closed_is_no_pass(world, ci):
    assert ci.after_push().failed
    (job,) = ci.host.artifacts
    ci.host.artifacts[job] = b"damaged"
    unread = push(ci, {"stats.py": FIXED}, MISSED)
    assert (unread.failed, states(ci)[-1], "cannot be read" in ours(ci)[0]) == (True, "failure", True)

    ci.host.close_pull()
    assert ci.after_push().failed


@pytest.mark.slow
@on_gitea
def test_on_gitea_a_run_that_cannot_read_or_keep_records_in_private_is_no_pass(world, ci):
    world.seats(MISSED)
    ci.set_visibility("public")
    assert (ci.after_push().failed, "is not private" in ours(ci)[0], world.calls) == (True, True, [])
    ci.set_visibility("private")
    for scopes, words in (((), "cannot be read"), (("read:package",), "cannot be kept")):
        ci.set_token("write:repository", "write:issue", "read:user", *scopes)
        ci.task["secrets"]["DEBATE_TOKEN"] = ci.token
        assert (ci.again().failed, states(ci)[-1], words in ours(ci)[0]) == (True, "failure", True)


@on_gitea
def test_a_record_on_gitea_is_its_accounts_alone_and_no_number_is_taken_twice(ci):
    host = ci.host
    forge = sites.connect_to(host.env(ci.token), host.site)
    packages = Packages(forge.client, forge.pull(host.number))
    assert [packages.add(1, b"one"), packages.add(1, b"one"), packages.add(1, b"two")] == [True, True, False]
    assert packages.numbers() == [1]

    path = f"/api/packages/{ci.login}/generic/git-debate/{host.call('GET', '')['id']}-{host.number}/1.zip"
    tokens = (host.server.make_token(MAINTAINER, "write:package"), ci.token)
    for method, answers in (("GET", [False, True]), ("DELETE", [False, True])):
        sent = [host.server.direct.request(method, path, headers={"Authorization": f"Bearer {t}"}) for t in tokens]
        assert [response.is_success for response in sent] == answers


@pytest.mark.slow
@on_gitea
@pytest.mark.parametrize(("decision", "kept"), [(Decision.PASS, [1]), (Decision.CHANGES_NEEDED, [1, 2])])
def test_a_run_that_was_overtaken_keeps_its_blockers_but_no_pass(world, ci, monkeypatch, decision, kept):
    monkeypatch.setenv("RUNNER_TEMP", str(world.root))
    forge = sites.connect_to(ci.host.env(ci.token), ci.host.site)
    job = Job(forge.pull(ci.host.number), outcome=Outcome(Status.CONSENSUS, decision, "", ""))
    packages = Packages(forge.client, job.pull)
    packages.add(1, b"of the other run")
    with pytest.raises(UsageError, match="Another run ended"):
        GiteaActions().keep_record(forge, job)
    assert packages.numbers() == kept


@pytest.mark.slow
@on_gitlab
def test_proofs_run_and_a_seat_cannot_read_the_variables_of_the_jobs_shell(world, ci, unavailable):
    if os.geteuid() != 0:
        pytest.skip("The job's container runs it as root.")
    if problem := sandbox_problem():
        unavailable(problem[0])
    (world.bin / "bwrap").symlink_to(shutil.which("bwrap"))
    python = shutil.which("python3", path=os.defpath)
    proof = f"```proof\n# expect: ZeroDivisionError\n{python} -Sc 'import stats; stats.mean([])'\n```\n\n"
    seen = world.root / "seen"
    look = f"cat /proc/$JOB_SHELL/environ > {seen} 2>&1"
    world.seats({**CONCEDED, "reviewer": {"say": BLOCKER + proof + DISAGREE, "sh": look}})
    job = ci.after_push()

    assert "ZeroDivisionError: division by zero" in ours(ci)[0], job.log
    assert "Permission denied" in seen.read_text()


def test_only_new_unedited_commands_of_writers_wait(gitlab):
    forge = sites.connect_to(gitlab.env(), gitlab.site)
    gitlab.say(READER, DISMISS)
    answered, edited, liked = (gitlab.say(MAINTAINER, DISMISS) for _ in range(3))
    gitlab.edit(MAINTAINER, edited, DISMISS + " Really.")
    gitlab.react(liked)
    gitlab.say(MAINTAINER, f"<!-- git-debate answer {answered['id']} -->\nDone.")

    orders = waiting_orders(forge, forge.pull(gitlab.number))
    assert [(int(order.id), bool(order.refusal)) for order in orders] == [(edited["id"], True), (liked["id"], False)]


@pytest.mark.parametrize(("role", "refused"), [(DEVELOPER, []), (None, [True])])
def test_a_command_that_another_account_has_answered_is_not_carried_out_again(gitlab, role, refused):
    forge = sites.connect_to(gitlab.env(), gitlab.site)
    gitlab.add_user("old_bot", role)
    command = gitlab.say(MAINTAINER, "/debate review --no-cache")
    gitlab.say("old_bot", f"<!-- git-debate answer {command['id']} -->\nDone.")
    assert [bool(order.refusal) for order in waiting_orders(forge, forge.pull(gitlab.number))] == refused


def test_a_command_is_bound_to_the_debate_that_has_been_showing_since_it_was_written(gitlab):
    forge = sites.connect_to(gitlab.env(), gitlab.site)
    poster = Poster(forge, forge.pull(gitlab.number))
    first, second = (SimpleNamespace(id="pr-7", opened=SimpleNamespace(at=at)) for at in (1.0, 2.0))
    early = gitlab.say(MAINTAINER, DISMISS)["id"]
    poster.show("One.", first)
    command = gitlab.say(MAINTAINER, DISMISS)["id"]
    poster.show("One, after a retry.", first)
    assert [poster.was_showing(first, each) for each in (early, command)] == [False, True]
    assert not poster.was_showing(second, command)

    poster.show("Two.", second)
    late = gitlab.say(MAINTAINER, DISMISS)["id"]
    assert not poster.was_showing(first, late)
    poster.show("One again.", first)
    assert not poster.was_showing(first, late)


@pytest.mark.parametrize(
    ("include", "reached"),
    [
        ("include: /ci/a.yml", {"ci/a.yml", "deep/b.yaml"}),
        ("include: [{local: 'deep/**/*.yaml', rules: [{if: $X}]}]", {"deep/b.yaml"}),
        (".x: &x [$WHERE/b.yaml]\ninclude: *x", {"deep/b.yaml"}),
        ("include: [{component: $CI_SERVER_FQDN/$CI_PROJECT_PATH/c@$CI_COMMIT_SHA}]", {"templates/c.yml"}),
        ("job: {script: [!reference [a, b], cat compose.yml]}", set()),
        ("include: [", {"ci/a.yml", "deep/b.yaml", "templates/c.yml", "compose.yml"}),
    ],
)
def test_a_pipeline_is_defined_by_all_that_it_may_include(empty, monkeypatch, include, reached):
    files = {"ci/a.yml": "include: deep/b.yaml", "deep/b.yaml": "", "templates/c.yml": "", "compose.yml": ""}
    commit = empty.commit({**files, ".gitlab-ci.yml": include})
    monkeypatch.chdir(empty.repo)
    assert definition(Repository.find(), commit, ".gitlab-ci.yml").keys() == {".gitlab-ci.yml", *reached}


GO = {"api/go.mod": "module example.invalid/api\n\ngo 1.22\n", "api/stats.go": "package api\n"}


def test_init_gitlab_leaves_a_pipeline_alone_and_gives_the_line_that_includes_the_job(empty):
    empty.write({**GO, ".gitlab-ci.yml": "test: {script: [make]}\n"})
    said = empty.run("init", "--gitlab").out
    job = yaml.safe_load((empty.repo / ".gitlab/git-debate.yml").read_text())["git-debate-review"]

    assert "  - local: .gitlab/git-debate.yml\n" in said
    assert (empty.repo / ".gitlab-ci.yml").read_text() == "test: {script: [make]}\n"
    assert job["stage"] == ".post"
    assert "apt-get install -y -qq bubblewrap golang-go python3-venv" in job["script"]
    assert job["script"][-4] == "(unset GITLAB_TOKEN && cd ./api && go mod download)"


@pytest.mark.parametrize("flag", ["--gitlab", "--gitea"])
def test_a_second_init_writes_nothing(empty, flag):
    empty.run("init", flag)
    before = empty.git("status", "--porcelain", "-uall")
    assert "is already there" in empty.run("init", flag).out
    assert empty.git("status", "--porcelain", "-uall") == before


@pytest.mark.parametrize(
    ("there", "remote", "written"),
    [
        (None, None, ".gitea/workflows/debate.yml"),
        (None, "git@codeberg.org:acme/stats.git", ".forgejo/workflows/debate.yml"),
        (".forgejo/issue_template.md", None, ".forgejo/workflows/debate.yml"),
        (".gitea/workflows/ci.yml", "git@codeberg.org:acme/stats.git", ".gitea/workflows/debate.yml"),
        (".github/workflows/ci.yml", None, ".github/workflows/debate-gitea.yml"),
    ],
)
def test_init_gitea_writes_where_the_server_looks_and_hides_no_workflow(empty, there, remote, written):
    empty.write({**GO, **({there: ""} if there else {})})
    if remote:
        empty.git("remote", "add", "origin", remote)
    assert f"Wrote {written}." in empty.run("init", "--gitea").out
    steps = yaml.safe_load((empty.repo / written).read_text())["jobs"]["debate"]["steps"]
    assert steps[2] == {"run": "cd ./api && go mod download"}


@on_gitea
def test_a_clones_blocker_fails_a_job_that_misses_it_until_a_maintainer_dismisses_it(world, ci):
    clone = Maintainer(world, ci.host)
    assert clone.review(CONCEDED).code == 1
    clone.comment()
    missed = push(ci, {"notes.txt": "more\n"}, MISSED)
    assert (missed.failed, states(ci)[-1]) == (True, "failure"), missed.log
    assert "## Blocked: another review" in ours(ci)[0]

    command = re.search("/debate dismiss .*", ours(ci)[0])[0]
    calls = len(world.calls)
    dismissed = ci.command(MAINTAINER, command)
    assert (dismissed.failed, states(ci)[-1], len(world.calls)) == (False, "success", calls), dismissed.log


@pytest.mark.slow
@on_gitea
def test_a_clone_replaces_a_jobs_failure_only_once_its_blocker_is_dismissed(world, ci):
    assert ci.after_push().failed
    clone = Maintainer(world, ci.host)
    assert clone.review(MISSED).code == 0
    assert "Another review's blocker stands" in clone.run("comment").err
    command = re.search("/debate dismiss .*", ci.host.read_comments()[-1].body)[0]
    for login, state in ((READER, "failure"), (MAINTAINER, "success")):
        ci.host.say(login, command)
        clone.run("comment")
        assert states(ci)[-1] == state
