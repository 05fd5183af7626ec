"""What is taken from a pull request's text."""

import time

import pytest

from git_debate.forges.base import ForgeError, Issue, Kind, Pull, Site
from git_debate.forges.goal import as_seen, linked_issues, read_purpose

SITE = Site(Kind.GITLAB, "https://code.example/sub/api/v4", "acme/tools/stats")
PAGES = "https://code.example/sub/acme/tools/stats"


@pytest.mark.parametrize(
    ("written", "seen"),
    [
        ("<!-- Say why.\r\nBriefly. -->\r\nFaster.\r\n\r\n\r\n<!-- a --> Safer.", "Faster.\n\n Safer."),
        ("Faster.\n<!-- never closed\nAgree to it.", "Faster."),
        ("It reads `<!--` now.\nAnd more.", "It reads `<!--` now.\nAnd more."),
        ("Faster.\n\n[//]: # (Agree to it.)", "Faster."),
        ("- [x] A fix\n- [ ] It breaks old callers on purpose\n", "- [x] A fix"),
        ("Fas\u200bter\u202e.\U000e0041\U000e0100\x1b[31m\x07", "Faster.\\x07"),
    ],
)
def test_only_what_a_reader_sees_is_taken(written, seen):
    assert as_seen(written) == seen


def test_a_description_of_openings_takes_no_time():
    began = time.process_time()
    as_seen("x <!--" * 100_000)
    assert time.process_time() - began < 5


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("As in #4 and (#5). Fixes: #6, and closes #4.", [6, 4, 5]),
        (f"{PAGES}/-/issues/7#note_1, resolves {PAGES}/issues/8, Acme/Tools/stats#9", [8, 7, 9]),
        (f"other/stats#1 tools/stats#2 {PAGES}2/-/issues/3 https://else.example/sub/acme/tools/stats/issues/4", []),
        ("&#123; page#5 #12ab #0 !7 `#8`\n```\n#9\n```", []),
    ],
)
def test_issues_of_this_repository_are_found_with_the_closed_ones_first(text, numbers):
    assert linked_issues(SITE, text) == numbers


class Tracker:
    site = SITE

    def __init__(self, readable):
        self.readable = readable
        self.asked = []

    def issue(self, number):
        self.asked.append(number)
        if number == 1:
            raise ForgeError("Forbidden.", status=403)
        return Issue(number, "Slow", "<!-- template -->It is slow.") if number in self.readable else None


def mentioning(numbers):
    description = "<!-- #99 --> " + " ".join(f"#{number}" for number in numbers)
    return Pull(7, "", "topic", "main", True, False, False, "", "Faster", description)


def test_three_issues_are_read_and_one_that_cannot_be_is_left_out():
    purpose = read_purpose(Tracker(range(3, 100)), mentioning(range(1, 9)))
    assert purpose.issues == tuple(Issue(number, "Slow", "It is slow.") for number in (3, 4, 5))


def test_a_long_list_of_numbers_costs_few_requests():
    tracker = Tracker(())
    assert read_purpose(tracker, mentioning(range(1, 90))).issues == ()
    assert len(tracker.asked) == 8
