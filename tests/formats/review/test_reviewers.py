"""Large changes and several reviewers: every line is read, and one failure is one objection."""

import random
import re

import pytest

from git_debate.core.diffs import numbered
from git_debate.core.duplicates import same_failure
from git_debate.core.events import Ruled
from git_debate.core.parts import cut, plan
from git_debate.core.record import Record
from git_debate.core.replay import replay
from git_debate.core.topic import Piece, Preset, SeatSpec, Severity
from git_debate.core.values import Claim, Ruling
from git_debate.formats.review import review
from tests.support.table import FAIL, SEAT, Table
from tests.support.world import AGREE, BLOCKER, DISAGREE

TWO = {"reviewers": (SEAT, SeatSpec("other", "cmd"))}
PARTS = {"parts": (((Piece("stats.py"),), (Piece("b.py"),), (Piece("c.py"),)),)}
AGAIN = "[critical] stats.py:9 — an empty list makes mean() divide by zero\n\n"
OBJECTS = BLOCKER + DISAGREE


@pytest.mark.parametrize("files", [100, 1])
def test_all_of_20000_lines_reach_a_reviewer(world, files):
    each = 20_000 // files
    world.commit({f"m{f}.py": "".join(f"value_{f * each + n} = {n}\n" for n in range(each)) for f in range(files)})
    meets = (
        f"touch {world.root}/busy$$; sleep 0.3; echo {world.root}/busy* >> {world.root}/seen; rm {world.root}/busy$$"
    )
    result = world.debate({"reviewer": {"say": AGREE, "sh": meets}}, "--quick", "--jobs", "2")
    briefs = [call["brief"] for call in world.calls]
    assert (result.code, len(briefs) > 3) == (0, True)
    assert sorted(int(n) for brief in briefs for n in re.findall(r"^\+value_(\d+) =", brief, re.M)) == [*range(20_000)]
    assert all(len(brief) < 130_000 and len(re.findall(r"^- m\d+\.py", brief, re.M)) == files for brief in briefs)
    assert max(len(line.split()) for line in (world.root / "seen").read_text().splitlines()) <= 2
    assert all(file["reviewed"] for file in result.json["files"])


def test_the_parts_follow_each_seats_context_and_the_author_gets_what_is_disputed(world):
    world.commit({"big.py": "".join(f"value_{n} = {n}\n" for n in range(3000))})
    steps = {
        "r1/reviewer2/part1": "[major] big.py:2000 — wrong\n" + DISAGREE,
        "reviewer": AGREE,
        "author": "O1: concede",
    }
    seat = world.seats(steps)[1]
    world.configure(f"[seats.small]\nuse = '''{seat}'''\ncontext = 16000\n")
    result = world.run("review", "HEAD", "--quick", "--author", "small", "--reviewer", seat, "--reviewer", "small")
    assert result.code == 1, result.err
    assert world.keys == ["r1/reviewer1", *(f"r1/reviewer2/part{n}" for n in (1, 2, 3)), "r2/author"]
    assert ("value_1999 " in world.brief("r2/author"), "value_5 " in world.brief("r2/author")) == (True, False)


def test_a_part_that_fails_makes_it_incomplete_and_only_that_is_asked_again(world):
    world.commit({f"{name}.txt": f"{name * 30}\n" * 20 for name in "abc"})
    result = world.debate({"reviewer": AGREE, "r1/reviewer/part3": {"exit": 1}}, "--quick", "--part-size", "1000")
    assert (result.code, any(file["reviewed"] for file in result.json["files"])) == (4, False)
    world.seats({"reviewer": AGREE})
    assert (world.run("resume").code, len(world.calls)) == (0, 4)


def test_reviewers_are_blind_and_get_the_files_in_different_orders(world):
    world.commit({f"{name}.txt": f"{name}\n" for name in "abcd"})
    steps = {"r1/reviewer1": "[major] a.txt:1 — THE-FIRST\n" + DISAGREE, "r1/reviewer2": "Hm.", "reviewer": AGREE}
    more = world.seats(steps)[2:] * 2
    world.debate(steps, "--quick", "--rounds", "1", *more)
    orders = {"".join(re.findall(r"^\+(\w)$", world.brief(f"r1/reviewer{n}"), re.M)) for n in (1, 2, 3)}
    assert (len(orders), {"".join(sorted(order)) for order in orders}) == (3, {"abcd"})
    assert "THE-FIRST" not in world.brief("r1/reviewer2") + world.brief("r1/reviewer2/retry")


def test_related_files_stay_together():
    names = ["app/cart.c", "app/cart.h", "app/user.py", "lib/zeta.py", "tests/test_user.py", "tests/zeta_test.py"]
    assert [[piece.path for piece in part] for part in plan(dict.fromkeys(names, 40), 130)] == [
        ["app/cart.c", "app/cart.h"],
        ["app/user.py", "tests/test_user.py"],
        ["lib/zeta.py", "tests/zeta_test.py"],
    ]


def test_a_plan_holds_every_file_once_within_the_limit():
    for seed in range(200):
        dice = random.Random(seed)
        sizes = {f"d{dice.randrange(3)}/f{n}.py": dice.choice([0, 10, 400, 999, 1000, 5000]) for n in range(12)}
        parts = plan(sizes, 1000)
        pieces = sorted((piece.path, piece.index, piece.of) for part in parts for piece in part)
        counts = {path: of for path, _, of in pieces}
        assert pieces == sorted((path, index, counts[path]) for path in sizes for index in range(counts[path])), seed
        assert all(sum(sizes[piece.path] // piece.of for piece in part) <= 1000 for part in parts), seed


def test_pieces_hold_every_line_once_at_its_own_number():
    def lines(patch):
        return [(line, old, new) for line, old, new, inside in numbered(patch) if inside and line[:1] != "\\"]

    for seed in range(200):
        dice, patch = random.Random(seed), "diff --git a/x b/x\n--- a/x\n+++ b/x\n"
        for start in range(1, dice.randrange(2, 400), 100):
            texts = ["", "x", "@@ -1 +1 @@", "-- a/x", "diff --git", "y" * 90]
            body = [dice.choice(" +-") + dice.choice(texts) for _ in range(dice.randrange(1, 40))]
            olds, news = (sum(line[0] in signs for line in body) for signs in (" -", " +"))
            patch += f"@@ -{start},{olds} +{start + 3},{news} @@ def f():\n" + "".join(f"{line}\n" for line in body)
        pieces = cut(patch + "\\ No newline at end of file\n", dice.randrange(1, 9))
        assert [entry for piece in pieces for entry in lines(piece.text)] == lines(patch), seed


def claim(place, title, expect=None):
    path, line = place.split(":")
    return Claim(Severity.MAJOR, title, path, int(line), proof=expect and f"# expect: {expect}\n{title}")


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        (
            ("a:2", "mean() divides by zero on an empty list"),
            ("a:1", "empty input causes division by zero in mean"),
            True,
        ),
        (("a:2", "mean() divides by zero on an empty list"), ("b:40", "report() crashes: mean of an empty list"), True),
        (("a:2", "the lock is never released on error"), ("a:8", "on an error the lock is not released"), True),
        (("a:2", "empty list crashes", "ZeroDivision"), ("a:2", "no guard for empty input", "ZeroDivision"), True),
        (("a:2", "mean() divides by zero on an empty list"), ("a:2", "mean() exhausts a generator"), False),
        (("a:2", "mean() crashes on an empty list", "Zero"), ("a:2", "mean() crashes on a string", "TypeError"), False),
        (("a:2", "get_user leaks the connection"), ("a:30", "get_order leaks the connection"), False),
        (("a:2", "Undefined name `x`"), ("a:2", "Undefined name `y`"), False),
        (("a:2", "missing null check"), ("b:2", "missing null check"), False),
    ],
)
def test_which_objections_are_one(one, other, same):
    assert same_failure(claim(*one), claim(*other)) == same_failure(claim(*other), claim(*one)) == same


STALE = (
    "The cache key is built from the path alone, so a request with another query string gets the stored response of "
    "the first one. A search page then shows the results of whoever searched before, until the entry expires."
)
STALE_AGAIN = (
    "Requests that differ only in their query string share one cache key, because it is built from the path. After "
    "one search, every visitor gets that stored response and its results until it expires."
)
GROWS = (
    "Nothing ever evicts from this dictionary, and each distinct path adds a key. A crawler that walks generated links "
    "makes the worker grow without bound, until the kernel kills it for lack of memory."
)


@pytest.mark.parametrize(
    ("path", "line", "title", "text", "cites", "same"),
    [
        ("a", 2, "wrong page served", STALE_AGAIN, (), True),
        ("a", 30, "wrong page served", STALE_AGAIN, (), True),
        ("b", 30, "wrong page served", STALE_AGAIN, ("a:2",), True),
        ("b", 2, "the cache key is incomplete", STALE, (), False),
        ("a", 2, "the cache key is incomplete", GROWS, (), False),
    ],
)
def test_objections_that_are_explained_are_compared_by_their_explanations(path, line, title, text, cites, same):
    def explained(title, path, line, text, expect, cites=()):
        proof = f"# expect: {expect}\n{' '.join(f'{n}word' for n in range(60))}"
        return Claim(
            Severity.MAJOR, title, path, line, text=f"{text}\n```proof\n{proof}\n```", proof=proof, cites=cites
        )

    one = explained("the cache key is incomplete", "a", 2, STALE, "stale")
    other = explained(title, path, line, text, "another", cites)
    assert same_failure(one, other) == same_failure(other, one) == same


def test_two_faults_of_one_line_stay_apart_though_they_share_a_scenario():
    expiry = (
        "The handler decodes the token from the request cookie and loads the user without checking its expiry. Anyone "
        "who holds an old cookie can send a request months after logout, and the server treats them as that user and "
        "serves the account page."
    )
    forgery = (
        "The token in the cookie is decoded with verification switched off, so the handler loads whichever user it "
        "names. Anyone can forge a cookie without the key, send one request, and the server opens a valid session for "
        "that user's account."
    )
    one = Claim(Severity.MAJOR, "expired sessions stay valid", "a", 12, text=expiry)
    assert not same_failure(one, Claim(Severity.MAJOR, "the signature is never verified", "a", 12, text=forgery))


class TestPooling:
    def test_a_record_whose_objections_would_get_other_ids_is_not_carried_on(self, monkeypatch):
        with monkeypatch.context() as other_release:
            other_release.setattr("git_debate.core.duplicates.same_failure", lambda *_: False)
            table = Table({"r1/reviewer1": OBJECTS, "r1/reviewer2": AGAIN + DISAGREE}, rounds=1, **TWO)
        ruled = Record("id", [*table.events, Ruled(1, Ruling("", ("O2",)))])
        assert (len(table.states), replay(review, ruled).diverged) == (2, True)

    def test_duplicates_merge_and_keep_the_higher_severity(self):
        table = Table({"r1/reviewer1": OBJECTS, "r1/reviewer2": AGAIN + DISAGREE}, rounds=1, **TWO)
        assert [(o.claim.severity, len(o.owners)) for o in table.record.tally.objections] == [("critical", 2)]

    @pytest.mark.parametrize(
        ("second", "state"), [("O1: withdrawn\n", "withdrawn"), ("O1: upheld\n", "open"), ("", "open")]
    )
    def test_all_who_raised_it_must_close_it(self, second, state):
        script = {"r1/reviewer1": OBJECTS, "r1/reviewer2": AGAIN + DISAGREE, "r2/reviewer1": "O1: withdrawn\n" + AGREE}
        assert Table({**script, "r2/reviewer2": second + AGREE}, rounds=2, **TWO).states == {"O1": state}

    def test_nobody_closes_anothers(self):
        script = {"r1/reviewer1": OBJECTS, "r2/reviewer1": AGREE, "reviewer": "O1: withdrawn\n" + AGREE}
        assert Table(script, rounds=2, **TWO).outcome == (3, "round-cap")

    @pytest.mark.parametrize(
        ("first", "second", "outcome"),
        [
            (AGREE, AGREE, (0, "agreed")),
            (AGREE, OBJECTS, (3, "round-cap")),
            (OBJECTS, "VERDICT: NEEDS-USER — so?", (3, "needs-user")),
            ("VERDICT: NEEDS-USER — so?", "Hm.", (3, "malformed")),
            (OBJECTS, DISAGREE, (3, "malformed")),
            (AGREE, FAIL, (4, "seat-failed")),
        ],
    )
    def test_the_gravest_verdict_counts(self, first, second, outcome):
        assert Table(lambda ask: (first, second)[ask.index], rounds=1, preset=Preset.QUICK, **TWO).outcome == outcome

    def test_a_blocker_is_reported_although_the_other_reviewer_failed(self):
        assert Table({"r1/reviewer2": OBJECTS}, **TWO).states == {"O1": "open"}

    def test_only_the_parts_that_a_dispute_or_a_revision_concerns_are_read_again(self):
        script = {
            "r1/reviewer/part2": "[major] b.py:1 — wrong\n" + DISAGREE,
            "author": ("O1: revise — in stats.py", "tree1"),
            "reviewer": "O1: resolved\n" + AGREE,
        }
        table = Table(script, preset=Preset.QUICK, **PARTS)
        assert (table.outcome, table.keys[3:]) == (
            (1, "agreed"),
            ["r2/author", "r2/reviewer/part1", "r2/reviewer/part2", "r2/fix"],
        )

    def test_no_pass_while_any_pass_has_not_agreed_or_holds_a_blocker(self):
        passes = 0
        for seed in range(400):
            dice, last, held = random.Random(seed), {}, set()

            def speak(ask, dice=dice, last=last, held=held):
                if ask.role == "author":
                    return "No."
                voice, lines = (ask.index, ask.part), []
                for objection in (*ask.sees.objections, *ask.sees.others):
                    if objection.stands and dice.random() < 0.8:
                        lines.append(f"{objection.id}: withdrawn")
                        held.discard((voice, objection.claim.title))
                if dice.random() < 0.12:
                    lines.append(f"[major] stats.py:1 — {(title := dice.choice(['alpha', 'beta']))}")
                    held.add((voice, title))
                last[voice] = dice.choice([AGREE] * 20 + [DISAGREE, "Hm."])
                return FAIL if dice.random() < 0.01 else "\n".join([*lines, last[voice]])

            table = Table(speak, preset=dice.choice(list(Preset)), **TWO, parts=(*PARTS["parts"], ()))
            if table.outcome[0] == 0:
                passes += 1
                assert (len(last), set(last.values()), held) == (4, {AGREE}, set()), seed
        assert passes > 100


def test_past_the_limits_a_change_is_refused(world):
    world.commit({"many.py": "x\n" * 500_001})
    assert world.debate({}).refused("limit of 500,000 changed lines", "paths after `--`")
    world.commit({"wide.txt": ("x" * 999 + "\n") * 100_001})
    assert world.debate({}).refused("limit of 100 MB")


def test_a_line_longer_than_a_part_makes_no_empty_parts(world):
    world.commit({"a.txt": "short\n" * 5 + "long " * 20_000 + "\n" + "short\n" * 5})
    assert world.debate({"reviewer": AGREE}, "--quick", "--part-size", "5000").code == 0
    briefs = [call["brief"] for call in world.calls]
    assert all(0 < brief.count("long ") <= 1400 for brief in briefs)
    assert sum(brief.count("\n+short") for brief in briefs) == 10


def test_parts_leave_room_for_the_rules(world):
    world.commit({"AGENTS.md": "Be careful.\n" * 1500})
    world.commit({"a.txt": "some words\n" * 3000})
    world.configure(f"[seats.small]\nuse = '''{world.seats({'reviewer': AGREE})[1]}'''\ncontext = 16000\n")
    assert world.run("review", "HEAD", "--quick", "--reviewer", "small").code == 0
    assert max(len(call["brief"]) for call in world.calls) < 28_800
