"""GitLab's own corners, against the stand-in. What all forges share is in test_every_forge.py."""

import hashlib

import pytest

from git_debate.core.errors import UsageError
from git_debate.forges import sites
from git_debate.forges.base import CommitStatus, ForgeError, Issue, Kind, LineDraft, Site, State
from git_debate.forges.client import Client
from git_debate.forges.gitlab import GitLab
from git_debate.forges.posting import Poster
from git_debate.forges.text import block, words
from tests.support.forge_host import MAINTAINER, READER, Call, Fault
from tests.support.gitlab_server import (
    BOT,
    DEVELOPER,
    FORK_ID,
    GUEST,
    JOB_TOKEN,
    OF_THE_READER,
    PROJECT_TOKEN,
)
from tests.support.world import FIXED

PENDING = CommitStatus("git-debate", State.PENDING, "Under review", "https://example.invalid/1")
FAILED = CommitStatus("git-debate", State.FAILURE, "Blocked: 1 fault", "https://example.invalid/2")
PASSED = CommitStatus("git-debate", State.SUCCESS, "Passed", "https://example.invalid/3")


@pytest.fixture
def forge(gitlab, monkeypatch):
    monkeypatch.setattr(Client, "_back_off", lambda *_: None)
    return GitLab(gitlab.site, gitlab.token)


@pytest.fixture
def pull(gitlab, forge):
    return forge.pull(gitlab.number)


def post(forge, pull, *drafts):
    forge.add_line_notes(pull, drafts, lambda draft: draft.body in [note.body for note in forge.line_notes(pull)])


def on_stats(body, line, old_line):
    return LineDraft(body, "stats.py", "stats.py", line, line, old_line)


def with_tests(gitlab, pipeline, status):
    gitlab.add_job(pipeline, "tests", status)
    return pipeline


class TestStatuses:
    def test_a_failure_becomes_a_success_on_the_same_commit_and_repeats_add_nothing(self, gitlab, forge, pull):
        checks = []
        for status in (PENDING, PENDING, FAILED, FAILED, PENDING, PASSED, PASSED):
            forge.set_status(pull, status)
            checks.append(gitlab.merge_check())
        assert checks == ["pending", "pending", "failed", "failed", "pending", "success", "success"]
        assert [each.state for each in gitlab.read_statuses(pull.head)] == ["pending", "failure", "pending", "success"]
        assert list(forge.statuses(pull)) == [PASSED, FAILED]
        assert len(gitlab.pipelines) == 1

    def test_a_pending_status_that_a_killed_job_left_is_no_error_and_another_account_ends_it(self, gitlab, forge, pull):
        job = GitLab(gitlab.site, PROJECT_TOKEN)
        job.set_status(pull, PENDING)
        job.set_status(pull, CommitStatus("git-debate", State.PENDING, "Under review again"))
        forge.set_status(pull, PASSED)
        assert gitlab.merge_check() == "success"

    @pytest.mark.parametrize("kind", ["branch", "merge request", "merged results", "both"])
    def test_it_blocks_the_merge_and_never_hides_failed_tests(self, gitlab, forge, pull, kind):
        if kind == "merged results":
            pipeline = gitlab.add_merged_results_pipeline()
        else:
            pipeline = gitlab.add_pipeline("push", "topic") if kind == "branch" else gitlab.add_pipeline()
        if kind == "both":
            gitlab.add_pipeline("push", "topic")
        gitlab.add_pipeline("push", "another-branch")
        before = len(gitlab.pipelines)
        with_tests(gitlab, pipeline, "success")
        forge.set_status(pull, FAILED)
        assert (gitlab.merge_check(), list(forge.statuses(pull))) == ("failed", [FAILED])
        forge.set_status(pull, PASSED)
        assert gitlab.merge_check() == "success"
        with_tests(gitlab, pipeline, "failed")
        forge.set_status(pull, CommitStatus("git-debate", State.SUCCESS, "Passed again"))
        assert (gitlab.merge_check(), len(gitlab.pipelines)) == ("failed", before)

    @pytest.mark.parametrize("add", ["add_pipeline", "add_merged_results_pipeline"])
    def test_a_failure_is_known_in_a_later_pipeline_of_the_head_and_is_set_there_too(self, gitlab, forge, pull, add):
        getattr(gitlab, add)()
        forge.set_status(pull, FAILED)
        with_tests(gitlab, getattr(gitlab, add)(), "success")
        assert list(forge.statuses(pull)) == [FAILED]
        forge.set_status(pull, FAILED)
        assert gitlab.merge_check() == "failed"

    @pytest.mark.parametrize("pipeline", ["none", "without jobs"])
    def test_a_success_does_not_stand_in_for_a_ci_that_has_not_run(self, world, gitlab, forge, pipeline):
        gitlab.settings["only_allow_merge_if_pipeline_succeeds"] = True
        with_tests(gitlab, gitlab.add_pipeline("push", "main", sha=world.base), "success")
        if pipeline != "none":
            gitlab.add_pipeline()
        pull = forge.pull(gitlab.number)
        forge.set_status(pull, FAILED)
        with pytest.raises(ForgeError, match="CI has not run"):
            forge.set_status(pull, PASSED)
        assert gitlab.merge_check() == "failed"
        with_tests(gitlab, gitlab.add_pipeline(), "success")
        forge.set_status(pull, PASSED)
        assert (gitlab.merge_check(), next(forge.statuses(pull))) == ("success", PASSED)

    def test_in_a_project_without_ci_a_success_is_the_whole_pipeline(self, gitlab, forge):
        gitlab.settings["only_allow_merge_if_pipeline_succeeds"] = True
        pull = forge.pull(gitlab.number)
        forge.set_status(pull, FAILED)
        forge.set_status(pull, PASSED)
        assert gitlab.merge_check() == "success"

    def test_a_pass_never_goes_to_the_pipeline_of_another_head(self, world, gitlab, forge, pull):
        old = gitlab.add_merged_results_pipeline()
        world.commit({"stats.py": FIXED})
        gitlab.push()
        gitlab.add_merged_results_pipeline()
        forge.set_status(pull, PASSED)
        assert [job["pipeline_id"] for job in gitlab.jobs] == [old["id"]]
        assert list(forge.statuses(forge.pull(gitlab.number))) == []

    def test_jobs_of_gitlabs_own_ci_are_no_statuses_and_a_cancelled_one_is_no_judgement(self, gitlab, forge, pull):
        gitlab.add_job(gitlab.add_pipeline("push", "topic"), "git-debate", "success")
        gitlab.add_job(gitlab.add_pipeline(), "git-debate", "canceled", "external")
        assert [status.state for status in forge.statuses(pull)] == [State.PENDING]

    def test_a_lost_answer_or_a_locked_commit_sets_it_once(self, gitlab, forge, pull):
        gitlab.fail(Call.SET_STATUS, Fault.LOST)
        forge.set_status(pull, PENDING)
        gitlab.fail(Call.SET_STATUS, 409, times=2)
        forge.set_status(pull, FAILED)
        assert [each.state for each in gitlab.read_statuses(pull.head)] == ["pending", "failure"]
        gitlab.fail(Call.SET_STATUS, 409, times=10)
        with pytest.raises(ForgeError, match="409"):
            forge.set_status(pull, PASSED)
        assert len(gitlab.faults) == 7

    def test_an_address_that_is_too_long_loses_only_the_link(self, gitlab, forge, pull):
        for _ in range(2):
            forge.set_status(pull, CommitStatus("git-debate", State.FAILURE, "Blocked", f"https://{'x' * 250}"))
        assert list(forge.statuses(pull)) == [CommitStatus("git-debate", State.FAILURE, "Blocked")]

    @pytest.mark.parametrize("public", [False, True])
    def test_a_forks_pipeline_is_out_of_reach_until_one_runs_in_the_parent(self, gitlab, forge, public):
        gitlab.fork, gitlab.public = True, public
        with_tests(gitlab, gitlab.add_pipeline(project=FORK_ID), "success")
        pull = forge.pull(gitlab.number)
        with pytest.raises(ForgeError, match="belongs to its fork"):
            forge.set_status(pull, FAILED)
        with_tests(gitlab, gitlab.add_pipeline(), "success")
        forge.set_status(pull, FAILED)
        assert (pull.fork, gitlab.merge_check()) == (True, "failed")

    def test_a_member_of_the_fork_sets_it_there_where_it_cannot_lift_the_parents_failure(self, gitlab, forge):
        gitlab.fork = True
        gitlab.roles[FORK_ID][MAINTAINER] = DEVELOPER
        pull = forge.pull(gitlab.number)
        forge.set_status(pull, FAILED)
        assert (gitlab.pipelines[0]["project_id"], gitlab.merge_check()) == (FORK_ID, "failed")
        gitlab.add_pipeline()
        forge.set_status(pull, FAILED)
        gitlab.add_job(gitlab.add_pipeline(project=FORK_ID), "git-debate", "success", "external")
        assert list(forge.statuses(pull)) == [FAILED]


class TestLineComments:
    def test_a_refused_line_loses_only_its_own_comment(self, gitlab, forge, pull):
        outside, lacks_old_line = on_stats("b", 90, None), on_stats("c", 2, None)
        with pytest.raises(ForgeError, match=r"refused 2 of 4 line comments: stats\.py:90, stats\.py:2\."):
            post(forge, pull, on_stats("a", 1, 1), outside, lacks_old_line, on_stats("d", 2, 4))
        assert [comment.body for comment in gitlab.read_line_comments()] == ["a", "d"]

    def test_a_missing_right_is_told_at_the_first_line(self, gitlab, pull):
        with pytest.raises(ForgeError, match="insufficient_scope"):
            post(GitLab(gitlab.site, gitlab.read_only_token), pull, on_stats("a", 1, 1), on_stats("b", 2, 4))
        assert [method for method, _ in gitlab.requests].count("POST") == 1

    def test_after_a_push_they_go_on_the_diff_that_was_debated(self, world, gitlab, forge, pull):
        world.git("reset", "-q", "--hard", world.base)
        base = world.commit({"other.txt": "new\n"})
        world.commit({"notes.txt": "changed\n"})
        gitlab.push(base=base)
        assert (forge.merge_base(pull), [diff.path for diff in forge.diffs(pull)]) == (world.base, ["stats.py"])
        post(forge, pull, on_stats("a", 2, 4))
        assert gitlab.notes[-1]["position"]["head_sha"] == world.head

    def test_a_range_names_both_of_its_ends(self, world, gitlab, forge):
        world.commit({"notes.txt": "one\nadded\ntwo\nthree\n", "new.txt": "a\nb\n"})
        gitlab.push()
        in_old, in_new = LineDraft("a", "notes.txt", "notes.txt", 2, 3, 2), LineDraft("b", "new.txt", "new.txt", 1, 2)
        post(forge, forge.pull(gitlab.number), in_old, in_new)
        first, second = (note["position"]["line_range"] for note in gitlab.notes[-2:])
        code = hashlib.sha1(b"notes.txt").hexdigest()
        assert first == {
            "start": {"line_code": f"{code}_2_2", "type": "new", "new_line": 2},
            "end": {"line_code": f"{code}_2_3", "type": "old", "old_line": 2, "new_line": 3},
        }
        assert second["start"]["line_code"].endswith("_0_1")

    def test_a_suggestion_reaches_up_from_its_line_as_far_as_gitlab_lets_it(self, forge):
        fences = [forge.suggestion_fence(lines) for lines in (1, 3, 101, 102)]
        assert fences == ["suggestion:-0+0", "suggestion:-2+0", "suggestion:-100+0", None]

    def test_a_thread_is_its_first_note_and_can_be_edited_resolved_and_reopened(self, gitlab, forge, pull):
        post(forge, pull, on_stats("a", 1, 1))
        gitlab.reply(READER, gitlab.notes[-1], "I disagree.")
        (note,) = forge.line_notes(pull)
        forge.edit_line_note(pull, note, "b")
        forge.resolve(pull, note, True)
        assert [(each.body, each.resolved) for each in forge.line_notes(pull)] == [("b", True)]
        forge.resolve(pull, note, False)
        assert [each.resolved for each in forge.line_notes(pull)] == [False]


class TestComments:
    def test_ours_is_found_after_a_reply_and_system_and_line_notes_are_left_out(self, gitlab, forge, pull):
        address = Poster(forge, pull).keep("One.")
        gitlab.reply(READER, gitlab.notes[-1], "Why?")
        gitlab.describe("Another title", "")
        gitlab.say_on_line(READER, "Here.", "stats.py", 2)
        assert Poster(forge, pull).keep("Two.") == address == f"{gitlab.pull_url}#note_{gitlab.notes[0]['id']}"
        found = [(note.author, forge.was_edited(note)) for note in forge.notes(pull)]
        assert found == [(MAINTAINER, True), (READER, False)]

    def test_the_old_name_of_a_project_that_has_moved_can_be_posted_to(self, gitlab):
        gitlab.old_names.append("acme/stats")
        forge = GitLab(Site(Kind.GITLAB, gitlab.api, "acme/stats"), gitlab.token)
        pull = forge.pull(gitlab.number)
        Poster(forge, pull).keep("One.")
        forge.set_status(pull, FAILED)
        assert (len(gitlab.read_comments()), gitlab.merge_check()) == (1, "failed")

    def test_a_models_text_runs_no_quick_action(self, gitlab, forge, pull):
        text = "/merge\n```\n/approve\n\n/close"
        Poster(forge, pull).keep("\n\n".join([words("/merge"), words(text), block(text, 100)]))
        assert gitlab.quick_actions == []
        assert "/approve" in gitlab.read_comments()[0].body

    def test_the_stand_in_notices_a_quick_action(self, gitlab, forge, pull):
        Poster(forge, pull).keep("Fine.\n/merge\n\n> /close")
        assert (gitlab.quick_actions, gitlab.violations.pop()) == (["/merge"], "a note ran the quick action /merge")


class TestAccess:
    def test_a_jobs_own_token_is_refused_with_the_one_that_is_needed(self, gitlab):
        with pytest.raises(UsageError, match="CI_JOB_TOKEN") as refusal:
            GitLab(gitlab.site, JOB_TOKEN)
        assert "access token with the api scope" in refusal.value.way_out

    def test_a_job_without_a_token_of_ours_is_told_that_its_own_will_not_do(self, gitlab):
        with pytest.raises(UsageError, match="No token") as refusal:
            sites.connect({**gitlab.job_env(), "GITLAB_TOKEN": ""})
        assert "api scope: CI_JOB_TOKEN cannot write" in refusal.value.way_out

    def test_a_reporter_can_comment_and_is_told_what_a_status_takes(self, gitlab, pull):
        forge = GitLab(gitlab.site, OF_THE_READER)
        Poster(forge, pull).keep("One.")
        with pytest.raises(ForgeError, match="403") as refusal:
            forge.set_status(pull, FAILED)
        assert "Developer role" in refusal.value.way_out

    def test_only_an_active_developer_or_higher_may_write(self, gitlab, forge):
        gitlab.add_user("guest", GUEST)
        gitlab.add_user("stranger")
        gitlab.add_user("blocked", DEVELOPER, state="blocked")
        logins = [MAINTAINER, MAINTAINER.upper(), BOT, READER, "guest", "stranger", "blocked", "nobody", ""]
        assert [login for login in logins if forge.may_write(login)] == logins[:3]

    def test_an_issue_with_fewer_readers_than_the_merge_request_is_not_given(self, gitlab, forge):
        plain, secret = gitlab.add_issue("Crash", None), gitlab.add_issue("Hole", "Details.", confidential=True)
        assert (forge.issue(plain), forge.issue(secret)) == (Issue(plain, "Crash", ""), None)
        for visibility, level, is_given in [
            ("private", "private", True),
            ("public", "private", False),
            ("internal", "private", False),
            ("private", "disabled", False),
        ]:
            gitlab.settings |= {"visibility": visibility, "issues_access_level": level}
            assert bool(GitLab(gitlab.site, gitlab.token).issue(plain)) == is_given

    def test_a_public_merge_request_is_read_without_a_token(self, world, gitlab):
        forge = GitLab(gitlab.site, "")
        with pytest.raises(ForgeError, match="404") as refusal:
            forge.pull(gitlab.number)
        assert "GITLAB_TOKEN" in refusal.value.way_out
        gitlab.public = True
        assert forge.merge_base(forge.pull(gitlab.number)) == world.base
        assert forge.issue(gitlab.add_issue("Crash", "Text.")).text == "Text."


class TestMergeRequest:
    def test_the_diff_of_a_new_one_is_waited_for_but_not_for_ever(self, world, gitlab, forge, monkeypatch):
        monkeypatch.setattr("git_debate.forges.gitlab._WAITS_FOR_DIFF", (0, 0))
        gitlab.unprepared = 2
        assert forge.pull(gitlab.number).head == world.head
        gitlab.unprepared = 3
        with pytest.raises(ForgeError, match="no diff"):
            forge.pull(gitlab.number)

    def test_a_merged_one_from_a_deleted_fork_into_another_branch(self, gitlab, forge):
        gitlab.state, gitlab.source_project, gitlab.base_branch = "merged", None, "stable"
        pull = forge.pull(gitlab.number)
        assert (pull.closed, pull.fork, pull.context) == (True, True, "git-debate (stable)")
        assert list(forge.open_heads()) == []

    def test_git_gives_out_its_head_to_a_token_and_takes_no_push_from_a_job(self, world, gitlab, pull):
        url = gitlab.clone_url.replace("://", f"://gitlab-ci-token:{JOB_TOKEN}@")
        assert world.git("ls-remote", url, pull.ref).split() == [world.head, pull.ref]
        with pytest.raises(AssertionError, match="403"):
            world.git("push", url, "HEAD:refs/heads/other")
        world.git("push", "-q", gitlab.clone_url.replace("://", f"://oauth2:{PROJECT_TOKEN}@"), "HEAD:refs/heads/other")
        assert gitlab.git("rev-parse", "other") == world.head
