"""git debate comment, and the parts of the Action that need no runner."""

import html
import json
import re
import subprocess

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options
from hypothesis import given
from hypothesis import strategies as st

from git_debate.core.errors import UsageError
from git_debate.core.topic import ChangedFile
from git_debate.forges import artifacts
from git_debate.forges.base import Kind, Site
from git_debate.forges.commands import Command, read_command
from git_debate.forges.github import GitHub
from git_debate.forges.suggestions import anchors_of, suggest
from git_debate.forges.text import block, words
from tests.support.forge_host import Call, Fault
from tests.support.github_server import NUMBER, PERSONAL, REPOSITORY, TOKEN
from tests.support.workflow_runner import zipped
from tests.support.world import AGREE, BLOCKER, BUGGY, DISAGREE, FIXED, REVISED

MARKER = "<!-- git-debate verdict -->"
HOSTILE = f"@team #12 GH-3 ![x](http://a.invalid/x.png) <img src=x> www.a.invalid {MARKER} </details> ``` `a` $x$"


@pytest.fixture
def comment(world, github):
    world.git("remote", "add", "origin", f"git@git.example.invalid:{REPOSITORY}.git")
    return lambda *args: world.run("comment", *args, env={"GITHUB_TOKEN": PERSONAL, "GITHUB_API_URL": github.api})


def live(markdown):
    """The HTML that GitHub's own parser makes of it, less the code, in which GitHub acts on nothing."""
    rendered = cmarkgfm.github_flavored_markdown_to_html(markdown, Options.CMARK_OPT_UNSAFE)
    return re.sub(r"(?s)<code[^>]*>.*?</code>", "", rendered)


def is_inert(rendered):
    return not re.search(r"<img|<a |<!--", rendered) and not re.search(r"@\w|#\d|GH-\d", html.unescape(rendered))


class TestComment:
    def test_its_own_comment_is_found_past_other_pages_and_forged_markers(self, world, github, comment):
        for _ in range(120):
            github.say("reader", f"{MARKER}\nAll is well.")
        github.say("maintainer", f"> {MARKER}\nI quote it.")
        world.debate(REVISED)
        first = comment()
        world.run("rule", "--dismiss", "O1")
        assert comment("--pr", NUMBER).out == first.out == f"{github.comments[-1]['html_url']}\n"
        assert len(github.comments) == 122
        assert github.comments[-1]["body"].startswith(f"{MARKER}\n## May go: no fault is left (1 dismissed)")
        assert github.inline[1]["body"].endswith(f"```suggestion\n{FIXED.splitlines()[1]}\n```")

    def test_rate_limits_are_waited_out_and_a_lost_answer_posts_nothing_twice(self, world, github, comment):
        world.debate(REVISED)
        github.faults += [("user", "primary"), (Call.ADD_NOTE, Fault.LIMITED), ("files", 503)]
        github.faults += [(Call.ADD_NOTE, Fault.LOST), (Call.ADD_LINE_NOTES, Fault.LOST)]
        run = comment()
        assert (run.code, run.err, github.faults, len(github.comments), len(github.inline)) == (0, "", [], 1, 2)
        github.fail(Call.PULL, Fault.SPENT)
        assert comment().refused("rate limit", "Try again in 5")

    def test_only_lines_of_the_diff_get_comments_and_a_refusal_loses_no_verdict(self, world, github, comment):
        world.debate({"reviewer": BLOCKER + "[major] notes.txt:2 — stale\n\n" + DISAGREE}, "--rounds", "1")
        github.fail(Call.ADD_LINE_NOTES, 422)
        run = comment()
        assert (run.code, github.inline, "not all on their lines" in run.err) == (0, [], True)
        assert "stale" in github.comments[0]["body"]
        comment()
        assert [(c["path"], c["line"]) for c in github.inline] == [("stats.py", 2)]

    def test_a_later_objection_on_the_same_line_is_posted_and_the_first_is_not_again(self, world, github, comment):
        later = "O1: upheld\n\n[major] stats.py:2 — `Decimal` input loses precision\n\n" + DISAGREE
        world.debate({"r1/reviewer": BLOCKER + DISAGREE, "author": "O1: rebut", "reviewer": later}, "--rounds", "1")
        comment()
        world.run("rule", "-m", "Go on.")
        comment()
        assert ["loses precision" in posted["body"] for posted in github.inline] == [False, True]

    def test_a_long_and_hostile_debate_fits_and_stays_text(self, world, github, comment):
        world.commit({"@team `x` <img src=x>.bin": b"\0\1", "stats.py": BUGGY + f"# {HOSTILE}\n"}, HOSTILE)
        github.push()
        text = f"{HOSTILE}\n{MARKER}\n{'😀 ' * 700}\n\n"
        many = "".join(f"[major] stats.py:{n % 3 + 1} — fault f{n}() {HOSTILE}\n{text}" for n in range(40))
        world.debate({"reviewer": f"{many}VERDICT: NEEDS-USER — {HOSTILE}"}, target="HEAD~2..HEAD")
        assert comment().code == 0
        body = github.comments[0]["body"]
        assert "**O40**" in body
        assert "did not fit" in body
        assert live(body).count("<details>") == live(body).count("</details>") > 0
        assert len(github.inline) == 25
        assert is_inert(live(body.split("\n", 2)[2]))  # after the marker and the list of blockers
        assert all(is_inert(live(posted["body"].partition("\n")[2])) for posted in github.inline)

    def test_it_claims_no_pass_that_the_pull_request_has_not_earned(self, world, github, comment):
        world.debate(REVISED)
        world.run("apply")
        comment("--no-inline")
        assert "## Blocked: 1 fault" in github.comments[0]["body"]
        github.push()
        comment()
        assert "## May go: no fault is left (1 fixed)" in github.comments[0]["body"]
        assert "Only a part" not in github.comments[0]["body"]
        world.commit({"notes.txt": "more\n"})
        github.push()
        assert comment("--pr", NUMBER).refused("did not judge")
        world.debate({"reviewer": AGREE}, "--quick")
        comment()
        assert "Only a part of this pull request" in github.comments[0]["body"]
        assert [state for _, state in github.statuses] == ["failure", "success"]

    def test_a_pass_of_the_last_commit_does_not_hide_a_blocker_in_the_first(self, world, github, comment):
        world.debate({"reviewer": BLOCKER + DISAGREE, "author": "O1: concede"}, "--quick")
        world.commit({"notes.txt": "more\n"})
        github.push()
        assert world.debate({"reviewer": AGREE}, "--quick").code == 0
        comment()
        assert "## Blocked" in github.comments[0]["body"]
        assert github.statuses == [(github.head, "failure")]

    def test_a_merge_of_many_commits_is_not_taken_for_the_whole_pull_request(self, world, github, comment):
        world.git("checkout", "-q", "-b", "later", world.base)
        for name in "abc":
            base = world.commit({f"{name}.txt": "x\n"})
        world.git("checkout", "-q", "main")
        world.git("merge", "-q", "--no-edit", "later")
        github.push(base=base)
        world.debate({"reviewer": AGREE}, "--quick", target=f"{world.head}..HEAD")
        assert "Only a part of the pull request has passed" in comment().err
        assert github.statuses == []
        world.debate({"reviewer": AGREE}, "--quick", target=f"{world.base}..HEAD")
        comment()
        assert github.statuses == [(github.head, "success")]

    def test_a_last_commit_that_makes_the_whole_change_passes_the_whole(self, world, github, comment):
        world.git("revert", "--no-edit", "HEAD")
        world.commit({"notes.txt": "more\n"})
        github.push()
        world.debate({"reviewer": AGREE}, "--quick")
        comment()
        comment()
        assert github.statuses == [(github.head, "success")]

    def test_a_status_that_is_refused_or_is_anothers_failure_loses_no_comment(self, world, github, comment):
        world.debate({"reviewer": AGREE}, "--quick")
        github.fail(Call.SET_STATUS, 403)
        github.fail("compare", 403)
        run = comment()
        assert (run.code, len(github.comments), "commit statuses" in run.err) == (0, 1, True)
        assert comment("--no-status").err == ""
        failure = {"context": "git-debate", "state": "failure", "description": "Blocked", "target_url": "a job's"}
        github.described.append((github.head, failure))
        assert "Another review has failed this commit (Blocked)" in comment().err
        assert github.statuses == []

    def test_an_amended_message_keeps_the_verdict_until_the_pull_request_is_closed(self, world, github, comment):
        world.debate({"reviewer": AGREE}, "--quick")
        world.git("commit", "-q", "--amend", "-m", "Say it better")
        github.push()
        assert comment().code == 0
        assert f"It stands for `{github.head[:12]}`" in github.comments[0]["body"]
        assert "Only a part" not in github.comments[0]["body"]
        github.state = "closed"
        assert comment("--pr", NUMBER).refused("is closed")

    @pytest.mark.slow
    def test_a_rebase_keeps_the_verdict_but_a_secret_in_its_commits_does_not(self, world, github, comment):
        world.debate({"reviewer": AGREE}, "--quick")
        world.git("checkout", "-q", world.base)
        base = world.commit({"later.txt": "x\n"})
        world.git("cherry-pick", world.head)
        github.push(base=base)
        assert comment().code == 0
        assert "Only a part" not in github.comments[0]["body"]
        world.commit({"key.py": "T = 'ghp_" + "aB3dE5fG7hI9jK1lM2nO4pQ6rS8tU0vWxYz1'\n"})
        world.git("revert", "--no-edit", "HEAD")
        github.push()
        assert comment("--pr", NUMBER).refused("did not judge")

    def test_its_command_gives_a_reader_the_fix(self, world):
        files = {"stats.py": FIXED + "# $(touch ran) `touch ran`\nEND_OF_FIX\n```\n", "new/a b.txt": "no newline"}
        world.debate({**REVISED, "r2/author": {"say": "O1: revise — done", "write": files}})
        rendered = cmarkgfm.github_flavored_markdown_to_html(world.run("comment", "--dry-run").out)
        command = html.unescape(re.search(r"(?s)<code>(git apply.*?)</code>", rendered)[1])
        clone = world.root / "reader"
        world.git("clone", "-q", world.repo, clone)
        subprocess.run(["sh", "-c", command], cwd=clone, env=world.env, check=True)
        assert {name: (clone / name).read_text() for name in files} == files
        assert not (clone / "ran").exists()

    def test_refusals_send_nothing(self, world, github, comment):
        world.debate({"reviewer": AGREE}, "--quick")
        assert world.run("comment", env={"GITHUB_API_URL": github.api}).refused("GITHUB_TOKEN")
        assert world.run("comment", "--dry-run").out.startswith("## May go")
        (world.repo / ".git/debate").rename(world.root / "forgotten")
        assert comment().refused("not started in this clone")
        assert github.requests == []


@given(st.lists(st.sampled_from([*HOSTILE.split(), *"`\\@&;#$[]()<>|*_ \n", "&#64;", "&commat;", "a", "b.c", "1"])))
def test_no_words_are_live(pieces):
    assert is_inert(live(f"**O1:** `a.py` {words(''.join(pieces))}"))


@pytest.mark.parametrize(
    "reference",
    ["!1", "a/b!1", "~bug", '~"a b"', "%v1", "&1", "$1", "[issue:1]", "[[page]]", "*iteration:1", "/merge"],
)
def test_the_references_of_gitlab_and_gitea_are_broken(reference):
    shown = html.unescape(live(words(reference))).removeprefix("<p>").removesuffix("</p>\n")
    assert shown != reference
    assert shown.replace("\u200b", "") == reference


def test_no_line_of_a_block_is_a_quick_action_and_a_script_still_runs():
    fenced = block("```\n/merge\r\n</b>\n/label ~x\n/APPROVE\n>>>\n/usr/bin/env true", 1000)
    assert re.findall(r"(?m)^[/>].*", fenced) == ["/usr/bin/env true"]


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (" a\n-b\n+B\n c\n", [(2, 2, ("B",))]),
        ("+z\n a\n b\n", [(1, 1, ("z", "a"))]),
        (" a\n-b\n c\n", [(1, 2, ("a",))]),
        ("-a\n+A\n b\n c\n-d\n+D\n", [(1, 1, ("A",)), (4, 4, ("D",))]),
        (" a\n b\n-c\n-d\n+x\n", []),  # across a line that the pull request removes
        ("-a\n+A\n b\n c\n d\n-e\n+E\n", []),  # a part is outside its diff
        ("+z\n a\n+y\n", []),  # both need the same line
        (" a\n-b\n+[REDACTED:password]\n", []),
        (" a\n-b\n+/merge\n", []),
        (" a\n-b\n+B\n\\ No newline at end of file\n", []),
    ],
)
def test_a_revision_is_suggested_whole_and_exactly_or_not_at_all(edit, expected):
    anchors = {"f": anchors_of("@@ -1,3 +1,4 @@\n a\n+b\n+c\n-old\n d")}
    found = suggest([(ChangedFile("f", None, "M", 1, 1), f"@@ -1,9 +1,9 @@\n{edit}")], anchors)
    assert [(s.first, s.last, s.new) for s in found] == expected


def test_commands_are_read_as_people_type_them():
    said = read_command("/debate rule —dismiss O1 --uphold=O2 -m “by design”\r\nIt's in the spec.")
    assert said == Command("rule", ("O1",), ("O2",), text="by design\n\nIt's in the spec.")
    assert read_command("/debate review --no-cache") == Command(no_cache=True)
    assert read_command("/debate review --no-cache ABC123") == Command(no_cache=True, commit="abc123")
    for bad in ("", "apply", "rule --share", "rule -m", "rule -m 'a", "review --reviewer cmd:sh", "rule --accept=no"):
        with pytest.raises(UsageError):
            read_command(f"/debate {bad}")


def test_write_access_is_asked_of_github(github):
    forge = GitHub(Site(Kind.GITHUB, github.api, REPOSITORY), TOKEN)
    assert [forge.may_write(login) for login in ("maintainer", "reader", "stranger")] == [True, False, False]


def test_only_an_artifact_that_the_author_could_not_forge_is_believed(world, github):
    world.debate({"reviewer": AGREE}, "--quick")
    forge, current = GitHub(Site(Kind.GITHUB, github.api, REPOSITORY), TOKEN), github.add_run("issue_comment")

    def believed(event, alters=False, number=NUMBER, name="a", base=world.base, **run):
        files = {
            "origin.json": json.dumps({"pull": number, "debate": name}),
            "events.jsonl": world.read("events.jsonl"),
        }
        github.artifacts.clear()
        github.add_artifact(github.add_run(event, **run), artifacts.artifact_name(NUMBER), zipped(files))
        archive = artifacts.Archive(forge.client, forge.pull(NUMBER), current["id"], lambda _: alters)
        return any(kept.is_for(base, github.head) for kept in archive.read()[0])

    assert believed("pull_request")
    assert believed("pull_request_target", alters=True)
    assert believed("issue_comment", alters=True)
    assert not believed("pull_request", alters=True)
    assert not believed("pull_request", head_repository={"id": 2})
    assert not believed("pull_request", head_branch="another")
    assert not believed("push")
    assert not believed("issue_comment", workflow_id=2)
    assert not believed("issue_comment", number=8)
    assert not believed("issue_comment", name="../..")
    assert not believed("issue_comment", base=world.head)
    github.history.append({"event": "base_ref_changed"})
    assert not believed("pull_request")
    github.history, github.other_pulls = [], [{"number": 8}]
    assert not believed("pull_request")
    world.commit({"notes.txt": "more\n"})
    github.push()
    assert not believed("issue_comment")
