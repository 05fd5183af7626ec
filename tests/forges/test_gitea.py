"""What is particular to Gitea, on a real one."""

import re

import pytest

from git_debate.forges import sites
from git_debate.forges.base import MARKER_START, CommitStatus, ForgeError, Issue, LineDraft, State
from git_debate.forges.gitea import Gitea
from tests.support.forge_host import MAINTAINER, READER, Call
from tests.support.gitea_server import JOB_LOGIN, OWNER, PAGE_SIZE
from tests.support.world import DISAGREE


def connect(gitea, token=None):
    forge = Gitea(gitea.site, token or gitea.token)
    return forge, forge.pull(gitea.number)


def draft(name, line=2):
    return LineDraft(f"{MARKER_START}{name} -->\nA fault.", "stats.py", "stats.py", line, line)


def post(forge, pull, *drafts):
    forge.add_line_notes(pull, drafts, lambda one: one.body in [note.body for note in forge.line_notes(pull)])


def test_a_jobs_own_token_does_all_that_a_job_needs(gitea):
    forge = sites.connect(gitea.job_env())
    pull = forge.pull(gitea.number)
    assert (forge.site, forge.login()) == (gitea.site, JOB_LOGIN)
    assert [forge.may_write(login) for login in (OWNER, "Maintainer", READER, "nobody")] == [True, True, False, False]
    assert forge.issue(gitea.add_issue("Crash", "On no orders.")).title == "Crash"
    forge.edit_note(pull, forge.add_note(pull, "One.", lambda: None), "Two.")
    post(forge, pull, draft("a"))
    (note,) = forge.line_notes(pull)
    forge.edit_line_note(pull, note, "Fixed.")
    forge.set_status(pull, CommitStatus("git-debate", State.FAILURE, "Blocked"))
    written = [*gitea.read_comments(), *gitea.read_line_comments()]
    assert [(comment.author, comment.body) for comment in written] == [(JOB_LOGIN, "Two."), (JOB_LOGIN, "Fixed.")]
    assert [status.state for status in gitea.read_statuses(pull.head)] == ["failure"]


def test_a_team_that_may_only_read_neither_rules_nor_is_shown_issues(gitea):
    server = gitea.server
    issue = gitea.add_issue("Crash", "On no orders.")
    gitea.move_to_organisation()
    forge, _ = connect(gitea)
    assert forge.may_write(OWNER)
    assert forge.issue(issue) == Issue(issue, "Crash", "On no orders.")
    team = {"name": "guests", "units_map": {"repo.code": "read", "repo.pulls": "read"}, "permission": "read"}
    team = server.call("POST", f"/orgs/{gitea.owner}/teams", {**team, "includes_all_repositories": True})
    server.call("PUT", f"/teams/{team['id']}/members/{READER}")
    assert forge.issue(issue) is None
    assert not forge.may_write("nobody")
    with pytest.raises(ForgeError, match="does not tell this token whether reader may write"):
        forge.may_write(READER)
    administrator, _ = connect(gitea, server.make_token(OWNER, "read:repository"))
    assert [administrator.may_write(login) for login in (MAINTAINER, READER, "nobody")] == [True, False, False]


def test_a_pull_request_that_a_reader_opens_without_a_branch_counts_as_a_forks(world, gitea):
    token = gitea.server.make_token(READER, "write:repository")
    world.git("push", "-q", gitea.clone_url.replace("://", f"://x:{token}@"), "HEAD:refs/for/main/mine")
    forge, own = connect(gitea)
    theirs = forge.pull(own.number + 1)
    assert (own.fork, theirs.fork, theirs.author, theirs.head) == (False, True, READER, world.head)


def test_a_forks_pull_request_on_a_public_repository_is_read_without_a_token(world, gitea):
    issue = gitea.add_issue("Crash", "")
    gitea.call("PATCH", "", {"private": False})
    gitea.call("POST", "forks", {}, READER)
    number = gitea.call("POST", "pulls", {"head": f"{READER}:topic", "base": "main", "title": "Mine"}, READER)["number"]
    forge = Gitea(gitea.site, "")
    pull = forge.pull(number)
    assert (pull.fork, pull.head, forge.merge_base(pull)) == (True, world.head, world.base)
    assert (forge.issue(issue), forge.issue(number)) == (Issue(issue, "Crash", ""), None)


def test_a_token_that_cannot_say_whose_it_is_is_told_the_scope(gitea):
    forge, _ = connect(gitea, gitea.server.make_token(MAINTAINER, "write:repository", "write:issue"))
    with pytest.raises(ForgeError) as refusal:
        forge.login()
    assert "read:user" in refusal.value.way_out


def test_what_a_failed_review_left_pending_is_not_posted_twice(gitea):
    forge, pull = connect(gitea)
    gitea.leave_pending(MAINTAINER, draft("a").body)
    assert list(forge.line_notes(pull)) == []

    def only_half_arrived(first):
        gitea.leave_pending(MAINTAINER, first.body)
        return False

    gitea.fail(Call.ADD_LINE_NOTES, 500)
    forge.add_line_notes(pull, [draft("a"), draft("b", 1)], only_half_arrived)
    assert [method for method, _ in gitea.requests].count("DELETE") == 2
    assert [(comment.body, comment.line) for comment in gitea.read_line_comments()] == [
        (draft("a").body, 2),
        (draft("b").body, 1),
    ]


def test_a_persons_pending_review_is_neither_published_nor_deleted(gitea):
    forge, pull = connect(gitea)
    gitea.leave_pending(READER, "Somebody else's.")
    post(forge, pull, draft("a"))
    mine = gitea.leave_pending(MAINTAINER, "Half a thought.")
    with pytest.raises(ForgeError, match="maintainer has a pending review"):
        post(forge, pull, draft("b"))
    assert [comment.body for comment in gitea.read_line_comments()] == [draft("a").body]
    (kept,) = gitea.call("GET", f"pulls/{pull.number}/reviews/{mine['id']}/comments", login=MAINTAINER)
    assert kept["body"] == "Half a thought."


def test_reviews_are_read_past_a_page_that_somebodys_draft_makes_short(gitea):
    gitea.leave_pending(READER, "Not yet.")
    for number in range(PAGE_SIZE + 1):
        gitea.say_on_line(OWNER, f"n{number}", "stats.py", 2)
    forge, pull = connect(gitea)
    assert [note.body for note in forge.line_notes(pull)] == [f"n{number}" for number in range(PAGE_SIZE + 1)]


def test_a_server_that_cannot_resolve_is_asked_and_its_refusal_is_no_failure(gitea):
    forge, pull = connect(gitea)
    post(forge, pull, draft("a"))
    (note,) = forge.line_notes(pull)
    forge.resolve(pull, note, True)
    assert gitea.requests[-1] == ("POST", f"/api/v1/repos/{gitea.site.repository}/pulls/comments/{note.id}/resolve")


def test_only_success_and_a_skip_are_read_as_a_pass(gitea):
    forge, pull = connect(gitea)
    for state in ("error", "warning", "skipped"):
        gitea.call("POST", f"statuses/{pull.head}", {"state": state, "context": "git-debate"})
    assert [status.state for status in forge.statuses(pull)] == [State.SUCCESS, State.FAILURE, State.FAILURE]


def test_the_comment_of_a_deleted_account_is_nobodys(gitea):
    gitea.server.add_account("leaver")
    gitea.call("PUT", "collaborators/leaver", {"permission": "write"})
    gitea.say("leaver", "Bye.")
    gitea.server.call("DELETE", "/admin/users/leaver")
    forge, pull = connect(gitea)
    assert [(note.author, note.body) for note in forge.notes(pull)] == [("", "Bye.")]


def test_a_models_text_mentions_nobody_and_refers_to_nothing(world, gitea):
    issue = gitea.add_issue("Other", "")
    pull_reference = f"{gitea.site.repository}!{issue}"
    hostile = f"@{READER} closes #{issue} fixes !{issue} {pull_reference} [[page]] [[x.png]] $x$ <img src=x> ``` `a"
    hostile += f" {gitea.pull_url.replace('pulls/1', f'issues/{issue}')}"
    fault = f"[major] stats.py:2 — mean() fails {hostile}\n{hostile}\n\n"
    world.debate({"reviewer": f"{fault}{DISAGREE} {hostile}"}, "--rounds", "1")
    run = world.run("comment", "--repo", gitea.site.repository, env=gitea.env())
    assert run.code == 0, run.err
    (comment,) = gitea.read_comments()
    (line_comment,) = gitea.read_line_comments()
    for body in (comment.body, line_comment.body):
        page = gitea.call("POST", "markup", {"Text": body, "Mode": "comment"})
        assert "mean() fails" in page
        assert "git-debate verdict" not in page
        assert not re.search("<img|issue-keyword|language-math", page)
        assert [link for link in re.findall(r'href="([^"]*)"', page) if "/commit/" not in link] == []
    assert gitea.call("GET", f"issues/{issue}/timeline") in ([], None)
    assert gitea.call("GET", "notifications", login=READER) == []
