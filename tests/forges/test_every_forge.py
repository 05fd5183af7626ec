"""The same on GitHub, GitLab and Gitea. The stories go through the command, and the API's corners run in process."""

import time

import pytest

from git_debate.forges import sites
from git_debate.forges.base import CommitStatus, ForgeError, Issue, LineDraft, State
from git_debate.forges.client import Client
from git_debate.forges.markers import marker
from git_debate.forges.posting import Poster
from git_debate.forges.suggestions import anchors_of
from tests.support.forge_host import BAD_TOKEN, MAINTAINER, READER, Call, Fault
from tests.support.world import AGREE, BLOCKER, BUGGY, DISAGREE, FIXED, REVISED

OBJECTS = {"reviewer": BLOCKER + DISAGREE}
FAILED = CommitStatus("git-debate", State.FAILURE, "Blocked: 1 fault")


class Maintainer:
    """Reviews the pull request from a clone that has only its base. The world's own repository is the author's."""

    def __init__(self, world, host):
        self._world = world
        self._host = host
        self._clone = world.root / "clone"
        world.git("init", "-q", "-b", "main", self._clone)
        world.git("pull", "-q", world.repo, world.base, cwd=self._clone)
        world.git("remote", "add", "origin", host.clone_url, cwd=self._clone)

    def run(self, *args, token=None):
        return self._world.run(*args, cwd=self._clone, env=self._host.env(token))

    def review(self, steps, *flags):
        return self.run("review", "--pr", self._host.number, *self._world.seats(steps), *flags)

    def comment(self):
        run = self.run("comment")
        assert (run.code, run.err) == (0, "")


@pytest.fixture
def maintainer(world, host):
    return Maintainer(world, host)


@pytest.fixture
def no_back_off(monkeypatch):
    monkeypatch.setattr(Client, "_back_off", lambda *_: None)


def connect(host, token=None):
    return sites.connect_to(host.env(token), host.site)


def states(host, commit):
    return [status.state for status in host.read_statuses(commit)]


def everything(host, commit):
    return host.read_comments(), host.read_line_comments(), host.read_statuses(commit)


def has_ended(host, comment, notice):
    return comment.body.split("\n")[1].startswith(notice) and comment.resolved == host.can_resolve


def is_open(comment):
    return "ended=" not in comment.body and not comment.resolved


def post_on_lines(forge, pull, *drafts):
    forge.add_line_notes(pull, drafts, lambda draft: draft.body in [note.body for note in forge.line_notes(pull)])


def on_stats(name, line):
    old_line = {1: 1, 2: 4}[line]
    return LineDraft(f"{marker(name)}\nA fault.", "stats.py", "stats.py", line, line, old_line)


class TestStories:
    def test_a_fault_is_posted_once_and_ended_by_the_push_that_fixes_it(self, world, host, maintainer):
        forged = f"{marker('verdict')}\nAll is well."
        host.say(READER, forged)
        issue = host.add_issue("Shorter statistics", "They are hard to read.")
        host.describe("Simplify mean", f"Closes #{issue}")
        review = maintainer.review(REVISED)
        assert review.code == 1, review.err
        assert "They are hard to read." in world.brief("r1/reviewer")
        maintainer.comment()
        _, blocked = host.read_comments()
        fault, fix = host.read_line_comments()
        assert "divides by zero" in blocked.body
        assert "divides by zero" in fault.body
        assert FIXED.splitlines()[1] in fix.body
        assert [(each.path, each.line, is_open(each)) for each in (fault, fix)] == [("stats.py", 2, True)] * 2
        assert states(host, world.head) == ["failure"]

        posted = everything(host, world.head)
        maintainer.comment()
        assert everything(host, world.head) == posted

        fixed = world.commit({"stats.py": FIXED}, "Guard mean")
        host.push()
        assert maintainer.review({"reviewer": "O1: resolved — it is guarded\n\n" + AGREE}).code == 0
        maintainer.comment()
        theirs, passed = host.read_comments()
        fault, fix = host.read_line_comments()
        assert (theirs.author, theirs.body, passed.author) == (READER, forged, MAINTAINER)
        assert fixed[:12] in passed.body
        assert has_ended(host, fault, "**Fixed**")
        assert has_ended(host, fix, "**Out of date**")
        assert (states(host, world.head), states(host, fixed)) == (["failure"], ["success"])

    def test_a_blocker_that_the_reviewer_now_misses_stands_until_it_is_dismissed(self, world, host, maintainer):
        maintainer.review(OBJECTS, "--rounds", "1")
        maintainer.comment()
        (fault,) = host.read_line_comments()
        later = world.commit({"stats.py": f'"""Statistics."""\n\n{BUGGY}'}, "Describe the module")
        host.push()
        host.say_on_line(READER, fault.body, "stats.py", 1)
        assert maintainer.review({"reviewer": AGREE}, "--rounds", "1").code != 0
        maintainer.comment()
        (verdict,) = host.read_comments()
        ours, imitation = host.read_line_comments()
        assert "divides by zero" in verdict.body
        assert is_open(ours)
        assert states(host, later) == ["failure"]

        assert maintainer.run("rule", "--dismiss", "O1").code == 0
        maintainer.comment()
        ours, theirs = host.read_line_comments()
        assert has_ended(host, ours, "**Dismissed**")
        assert theirs == imitation
        assert len(host.read_comments()) == 1
        assert states(host, later) == ["failure", "success"]

    def test_refused_tokens_post_nothing_and_a_troubled_forge_gets_each_thing_once(self, world, host, maintainer):
        maintainer.review(OBJECTS, "--rounds", "1")
        bad = maintainer.run("comment", token=BAD_TOKEN)
        assert bad.refused("401", "not valid")
        assert BAD_TOKEN not in bad.err
        assert maintainer.run("comment", token=host.read_only_token).refused("403", "It needs")
        assert everything(host, world.head) == ([], [], [])
        host.fail(Call.ADD_NOTE, Fault.LOST)
        host.fail(Call.ADD_LINE_NOTES, Fault.LOST)
        maintainer.comment()
        assert host.faults == []
        assert [len(things) for things in everything(host, world.head)] == [1, 1, 1]


class TestApi:
    def test_a_pull_request_and_its_issue_are_read(self, world, host):
        issue = host.add_issue("Crash", "On a day without orders.")
        host.describe("Make mean “simple”", f"Closes #{issue}")
        forge = connect(host)
        pull = forge.pull(host.number)
        assert (pull.title, pull.description, pull.url) == ("Make mean “simple”", f"Closes #{issue}", host.pull_url)
        assert (pull.head, forge.merge_base(pull)) == (world.head, world.base)
        assert (pull.head_branch, pull.base_branch, pull.context) == ("topic", "main", "git-debate")
        assert (pull.fork, pull.closed) == (False, False)
        assert sites.find_pull(host.env(), pull.url) == (host.site, host.number)
        assert sites.connect(host.job_env()).site == host.site
        assert list(forge.open_heads()) == [(host.number, world.head)]
        assert (forge.issue(issue), forge.issue(9999)) == (Issue(issue, "Crash", "On a day without orders."), None)
        assert forge.login() == MAINTAINER
        assert [forge.may_write(login) for login in (MAINTAINER, READER, "nobody")] == [True, False, False]
        with pytest.raises(ForgeError, match="404"):
            forge.pull(9999)
        host.close_pull()
        assert forge.pull(host.number).closed

    def test_comments_land_on_changed_and_unchanged_lines_of_a_renamed_file(self, world, host):
        lines = [f"line {number}\n" for number in range(1, 21)]
        old, new, added = "old name.txt", "docs/né w.txt", "added.sql"
        base = world.commit({old: "".join(lines), "gone.sql": "-- a/x\n", "image.bin": b"\0\1"})
        lines.insert(9, "inserted\n")
        world.commit({old: None, new: "".join(lines), "gone.sql": None, added: "++ b/y\n", "image.bin": b"\0\2"})
        host.push(base=base)
        forge = connect(host)
        pull = forge.pull(host.number)
        anchors = {(diff.old_path, diff.path): list(anchors_of(diff.patch)) for diff in forge.diffs(pull)}
        assert {paths: found for paths, found in anchors.items() if found} == {
            (old, new): list(range(7, 14)),
            (added, added): [1],
        }
        changed = LineDraft(marker("changed"), new, old, 10, 10)
        unchanged = LineDraft(marker("unchanged"), new, old, 12, 12, old_last=11)
        several = LineDraft(marker("several"), new, old, 9, 11, old_last=10)
        post_on_lines(forge, pull, changed, unchanged, several)
        placed = [(comment.body, comment.path, comment.line) for comment in host.read_line_comments()]
        assert placed == [(draft.body, new, draft.last) for draft in (changed, unchanged, several)]

    def test_lists_are_read_past_their_first_page(self, host):
        forge = connect(host)
        pull = forge.pull(host.number)
        forge.set_status(pull, FAILED)
        many = [f"Number {number}." for number in range(host.page_size + 1)]
        for text in many:
            host.say(READER, text)
            host.say_on_line(READER, text, "stats.py", 2)
            forge.set_status(pull, CommitStatus(text, State.SUCCESS, "Fine."))
        address = Poster(forge, pull).keep("One.")
        assert Poster(forge, pull).keep("Two.") == address
        assert [comment.body for comment in host.read_comments()] == [*many, f"{marker('verdict')}\nTwo."]
        assert [note.body for note in forge.line_notes(pull)] == many
        assert [status.context for status in forge.statuses(pull)] == [*reversed(many), "git-debate"]

    def test_a_write_is_made_once_whether_the_request_or_its_answer_is_lost(self, host, no_back_off):
        forge = connect(host)
        pull = forge.pull(host.number)
        for call in (Call.ADD_NOTE, Call.EDIT_NOTE, Call.ADD_LINE_NOTES, Call.SET_STATUS):
            host.fail(call, 503)
            host.fail(call, Fault.LOST)
        host.fail(Call.NOTES, 500)
        Poster(forge, pull).keep("One.")
        Poster(forge, pull).keep("Two.")
        post_on_lines(forge, pull, on_stats("a", 1), on_stats("b", 2))
        forge.set_status(pull, FAILED)
        assert host.faults == []
        assert [comment.body for comment in host.read_comments()] == [f"{marker('verdict')}\nTwo."]
        assert [comment.line for comment in host.read_line_comments()] == [1, 2]
        assert states(host, pull.head) == ["failure"]

    def test_a_short_rate_limit_is_waited_out_and_a_long_one_or_an_outage_is_told(self, host, no_back_off):
        forge = connect(host)
        pull = forge.pull(host.number)
        host.fail(Call.ADD_NOTE, Fault.LIMITED)
        start = time.monotonic()
        Poster(forge, pull).keep("One.")
        assert time.monotonic() - start >= 1
        assert (host.faults, len(host.read_comments())) == ([], 1)

        host.fail(Call.PULL, 503, times=10)
        with pytest.raises(ForgeError, match=f"{forge.name} answered GET .* with 503"):
            forge.pull(host.number)
        assert len(host.faults) == 6

        host.faults.clear()
        host.fail(Call.PULL, Fault.SPENT)
        with pytest.raises(ForgeError, match=f"{forge.name}'s rate limit") as refusal:
            forge.pull(host.number)
        assert refusal.value.way_out in ("Try again in 50 min.", "Try again in 51 min.")
