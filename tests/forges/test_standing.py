"""Reviews from several places on one pull request."""

import re
import shutil

import pytest

from git_debate.forges.base import ForgeError, Kind, Note, Site
from git_debate.forges.markers import marker
from git_debate.forges.standing import Blocker, Board, hidden_list
from tests.forges.test_every_forge import Maintainer, states
from tests.forges.test_review_pull import CONCEDED
from tests.support.forge_host import MAINTAINER, READER
from tests.support.world import AGREE

MISSES = {"reviewer": AGREE}
LISTING = f"{marker('verdict')}\n{hidden_list([Blocker('0123456789abcdef', 'a.py', 1, 'It fails', 'x=1')])}## Blocked"


class Notes:
    site = Site(Kind.GITHUB, "", "")

    def __init__(self, *said):
        self._said = said

    def notes(self, _):
        return [Note("", author, body, updated=bool(edited)) for author, body, *edited in self._said]

    def was_edited(self, note):
        return note.updated

    def login(self):
        return "me"

    def may_write(self, login):
        if login == "untold":
            raise ForgeError("", status=403)
        return login == MAINTAINER


@pytest.mark.parametrize("author", ["me", MAINTAINER, "github-actions[bot]", "untold", READER, ""])
def test_a_strangers_list_does_not_count(author):
    assert bool(Board(Notes((author, LISTING)), None).posted) == (author not in (READER, ""))


def test_a_quoted_or_broken_list_does_not_count():
    bodies = [f"Look:\n{LISTING}", f"{marker('verdict')}\n{marker('blockers e30')}", LISTING.replace("W1s", "e30")]
    assert not Board(Notes(*((MAINTAINER, body) for body in bodies)), None).posted


@pytest.mark.parametrize(
    ("author", "tag", "edited", "counts"),
    [
        (MAINTAINER, "01234567", (), True),
        (MAINTAINER, "01234567", (True,), False),
        (MAINTAINER, "01234560", (), False),
        (READER, "01234567", (), False),
        ("untold", "01234567", (), False),
    ],
)
def test_only_a_maintainers_own_words_dismiss(author, tag, edited, counts):
    board = Board(Notes(("me", LISTING), (author, f"/debate dismiss {tag}\r\nIt is meant.", *edited)), None)
    assert board.is_dismissed(board.posted[0]) == counts


def test_a_long_list_leaves_room_for_the_comment():
    assert 30_000 < len(hidden_list([Blocker("0" * 16, "é" * 300, 1, "é" * 100, "x")] * 500)) < 41_000


@pytest.mark.parametrize(("host", "ending"), [("github", "fix"), ("gitea", "dismissal")], indirect=["host"])
def test_a_second_clone_on_the_same_account_does_not_pass_the_first_ones_blocker(world, host, ending):
    def post(clone):
        assert clone.run("comment", "--no-inline").code == 0
        return host.read_comments()[0].body

    first = Maintainer(world, host)
    assert first.review(CONCEDED).code == 1
    post(first)
    shutil.rmtree(world.root / "clone")
    second = Maintainer(world, host)
    assert second.review(MISSES).code == 0
    comment = post(second)
    assert comment.split("\n")[2].startswith("## Blocked: another review")
    assert "`stats.py:2`" in comment
    assert "divides by zero" in comment
    assert set(states(host, world.head)) == {"failure"}

    head = world.commit({"README.md": "More.\n"})
    host.push()
    second.review(MISSES)
    command = re.search("/debate dismiss .*", post(second))[0]
    assert states(host, head) == ["failure"]

    if ending == "fix":
        head = world.commit({"stats.py": "def mean(xs):\n    return 0\n"})
        host.push()
        second.review(MISSES)
    else:
        host.say(MAINTAINER, command)
    assert "## May go" in post(second)
    assert states(host, head)[-1] == "success"
