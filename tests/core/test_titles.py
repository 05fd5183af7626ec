"""A range is titled after the whole of it."""

import pytest

from git_debate.core.titles import says_something, slug, title_of_commits
from tests.support.gate import AGREES


@pytest.mark.parametrize(
    ("subjects", "commits", "title"),
    [
        (["fixup! Add mean"], 1, "fixup! Add mean"),
        (["Add mean.", "Test it"], 2, "Add mean and 1 more commit"),
        (["fixup! Old", "squash! Old", "amend! Old", "WIP", "Wipe the cache"], 6, "Wipe the cache and 5 more commits"),
        (["wip", "wip"], 2, "wip and 1 more commit"),
        (["x" * 200, "y"], 2, "x" * 81 + "… and 1 more commit"),
        ([], 2, ""),
    ],
)
def test_the_first_real_subject_names_the_commits(subjects, commits, title):
    assert title_of_commits(subjects, commits) == title


def test_a_branch_says_something_unless_any_work_could_be_on_it():
    names = ["main", "origin/master", "ann/wip", "patch-1", "1234", "", "fix/empty-list", "retry", "PROJ-12", "修复"]
    assert list(filter(says_something, names)) == ["fix/empty-list", "retry", "PROJ-12", "修复"]


def test_a_long_subject_leaves_room_in_a_slug_for_the_other_commits():
    subject = "Make mean return zero for an empty list of orders"
    assert slug(subject) == "make-mean-return-zero-for-an-empty-list"
    assert slug(f"{subject} and 12 more commits") == "make-mean-return-zero-for-an-and-12-more"


def test_titles_and_folders_of_real_ranges(empty):
    def title(target, **options):
        return empty.debate(AGREES, target=target, **options).json["title"]

    empty.commit({"a.py": "a = 1\n"}, "Start")
    empty.git("switch", "-qc", "empty-lists")
    empty.git("switch", "-qc", "side")
    empty.commit({"b.py": "b = 1\n"}, "Add b")
    empty.git("switch", "-q", "empty-lists")
    empty.git("merge", "-q", "--no-ff", "-m", "Bring it in", "side")
    empty.commit({"b.py": "b = 2\n"}, "fixup! Add b")
    assert (title("main..HEAD"), title("empty-lists")) == ("Add b and 2 more commits", "empty-lists")
    empty.commit({"c.py": "c = 1\n"}, "Add c")
    assert title("empty-lists", cache=True) == "Follow-up: Add c (in empty-lists)"
    assert "follow-up-add-c-in-empty-lists" in empty.run("list").out.splitlines()[0]
    assert title("HEAD") == "Add c"
