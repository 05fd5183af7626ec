"""Dividing one tree of an author's into a commit for each fault, with real git."""

import random

import pytest

from git_debate.core.replay import Ask, BriefContext
from git_debate.core.topic import Role, Severity
from git_debate.core.values import Claim, Disposition, Objection, ParsedReply, Proof, Response
from git_debate.repo.git import Git, Repository
from git_debate.repo.hunks import TreeEdits
from git_debate.turns.series import SeriesMaker
from tests.support.table import TOPIC

STATS = """import os


def mean(xs):
    total = sum(xs)
    return total / len(xs)


def median(xs):
    middle = len(xs) // 2
    return xs[middle]


def home():
    return os.environ["HOME"]
"""
TESTS = "import stats\n\n\ndef test_two():\n    assert stats.mean([1, 3]) == 2\n"
MEAN = ("total / len(xs)", "total / max(len(xs), 1)")
MEDIAN = ("xs[middle]", "sorted(xs)[middle]")
EMPTY = ("stats.py:6", "mean() divides by zero on an empty list")
UNSORTED = ("stats.py:11", "median() is wrong for unsorted values")
TEST_EMPTY = "\n\ndef test_empty():\n    assert stats.mean([]) == 0\n"
TEST_ORDER = (
    '\n\n@pytest.mark.parametrize(\n    "xs", [[3, 1, 2]]\n)\ndef test_order(xs):\n    assert stats.median(xs) == 2\n'
)


def edited(text, *replacements):
    for old, new in replacements:
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    return text


def repository(world):
    git_dir = world.repo / ".git"
    return Repository(world.repo, git_dir, "sha1", Git(world.repo, world.env), git_dir / "index")


def objection(number, place, title, answer="", minor=False, proof=None, quote=""):
    path, _, line = place.partition(":")
    claim = Claim(Severity.MINOR if minor else Severity.MAJOR, title, path, int(line or 0) or None, quote)
    raised = Objection(f"O{number}", claim, 1, "", owners=("reviewer",), proofs=(Proof(proof),) if proof else ())
    return raised, Response(raised.id, Disposition.REVISE, answer)


def series_between(world, old, new, faults, **options):
    objections, answers = zip(*(objection(number, *fault) for number, fault in enumerate(faults, 1)), strict=True)
    ask = Ask("r2/author", Role.AUTHOR, 2, "author-answer", old, BriefContext(objections=objections))
    maker = SeriesMaker(repository(world), TOPIC, "debate")
    return maker.of_tree(ask, ParsedReply(responses=answers), world.git("rev-parse", f"{new}^{{tree}}"), **options)


@pytest.fixture
def divided(empty):
    """Gives each commit's objections, and these files as it has them."""

    def divide(before, after, *faults, **options):
        old, new = empty.commit(before), empty.commit(after)
        series = series_between(empty, old, new, faults, **options)
        repo = repository(empty)
        assert series.left_out or empty.git("diff", series.commits[-1].id, new) == ""
        return [
            (" ".join(commit.objections), *((repo.files(path, commit.id)[0] or b"").decode() for path in after))
            for commit in series.commits
        ]

    return divide


def test_two_fixes_in_one_file_each_take_the_test_that_was_appended_for_them(divided):
    tests = "import pytest\n" + TESTS + TEST_ORDER + TEST_EMPTY
    after = {"stats.py": edited(STATS, MEAN, MEDIAN), "test_stats.py": tests}
    assert divided({"stats.py": STATS, "test_stats.py": TESTS}, after, EMPTY, UNSORTED) == [
        ("O1", edited(STATS, MEAN), TESTS + TEST_EMPTY),
        ("O2", *after.values()),
    ]


def test_a_new_file_of_tests_is_divided_and_each_import_goes_with_the_first_that_needs_it(divided):
    after = {
        "stats.py": edited(STATS, MEAN, MEDIAN),
        "test_a.py": "import pytest\nimport stats\n" + TEST_ORDER + TEST_EMPTY,
    }
    first, _ = divided({"stats.py": STATS}, after, EMPTY, UNSORTED)
    assert first == ("O1", edited(STATS, MEAN), "import stats\n" + TEST_EMPTY)


@pytest.mark.parametrize(
    ("path", "start", "empty_case", "order_case", "end"),
    [
        (
            "stats_test.go",
            'package stats\n\nimport "testing"\n',
            '\nfunc TestEmpty(t *testing.T) {\n\tt.Run("none", func(t *testing.T) {\n\t\tmean(nil)\n\t})\n}\n',
            "\n// Order must not matter.\nfunc TestOrder(t *testing.T) {\n\tmedian(three)\n}\n",
            "",
        ),
        (
            "stats.test.js",
            "describe('stats', () => {\n  const three = [3, 1, 2];\n",
            "\n  it('takes an empty list', () => {\n    expect(mean([])).toBe(0);\n  });\n",
            "\n  it('sorts', async () => {\n    expect(median(three)).toBe(2);\n  });\n",
            "});\n",
        ),
        (
            "StatsTest.java",
            "class StatsTest {\n    int[] three = {3, 1, 2};\n",
            "\n    @Test\n    void takesNone() {\n        assertEquals(0, mean());\n    }\n",
            "\n    /**\n     * In any order.\n     */\n    @Test\n    void sorts() {\n        median(three);\n    }\n",
            "}\n",
        ),
        (
            "lib.rs",
            "#[cfg(test)]\nmod tests {\n    use super::*;\n",
            "\n    #[test]\n    fn takes_none() {\n        assert_eq!(mean(&[]), 0);\n    }\n",
            "\n    #[test]\n    fn sorts() {\n        assert_eq!(median(&[3, 1, 2]), 2);\n    }\n",
            "}\n",
        ),
    ],
    ids=["go", "js", "java", "rust"],
)
@pytest.mark.parametrize("is_new", [True, False])
def test_tests_are_divided_in_other_languages(divided, path, start, empty_case, order_case, end, is_new):
    before = {"stats.py": STATS} | ({} if is_new else {path: start + end})
    after = {"stats.py": edited(STATS, MEAN, MEDIAN), path: start + order_case + empty_case + end}
    assert divided(before, after, EMPTY, UNSORTED)[0] == ("O1", edited(STATS, MEAN), start + empty_case + end)


def test_faults_in_one_function_are_told_apart_by_their_lines_and_their_tests_by_their_words(divided):
    code = "def size(text):\n    number = int(text)\n    unit = 1\n    return abs(number) * unit\n"
    suffix, sign = ("int(text)", "int(text.rstrip('m'))"), ("abs(number)", "number")
    one = "def test_a():\n    assert size('256m')\n"
    other = "def test_negative_values():\n    assert size('-1') == -1\n\n\n"
    after = {"a.py": edited(code, suffix, sign), "test_a.py": other + one}
    faults = (
        ("a.py:2", "size() crashes", "", False, "python -c \"size('256m')\""),
        ("a.py:4", "a negative size is lost"),
    )
    assert divided({"a.py": code}, after, *faults)[0] == ("O1", edited(code, suffix), "\n\n" + one)


def test_an_objection_is_found_by_its_quote_after_its_line_has_moved(divided):
    faults = [("stats.py:6", "it is wrong", "", False, None, "return xs[middle]"), ("stats.py:5", "it crashes")]
    first, _ = divided({"stats.py": STATS}, {"stats.py": edited(STATS, MEAN, MEDIAN)}, *faults)
    assert first == ("O1", edited(STATS, MEDIAN))


def block(old, new):
    return f"done\n```edit stats.py\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n```"


@pytest.mark.parametrize(
    "answer", ["mended in `median`", "see stats.py:11", block("    return xs[middle]", "    return sorted(xs)[middle]")]
)
def test_an_answer_tells_where_its_fix_is(divided, answer):
    faults = ("report.py:1", "one", answer), ("report.py:1", "two", "it is in stats.py")
    first, _ = divided({"stats.py": STATS}, {"stats.py": edited(STATS, MEAN, MEDIAN)}, *faults)
    assert first == ("O1", edited(STATS, MEDIAN))


def test_edit_blocks_that_all_follow_the_last_answer_are_not_all_its_own(divided):
    blocks = "\n".join(block(f"    return {old}", f"    return {new}") for old, new in (MEAN, MEDIAN))
    first, _ = divided({"stats.py": STATS}, {"stats.py": edited(STATS, MEAN, MEDIAN)}, EMPTY, (*UNSORTED, blocks))
    assert first == ("O1", edited(STATS, MEAN))


HELPER = ("def mean(", "def checked(xs):\n    return list(xs) or [math.nan]\n\n\ndef mean(")
IMPORT = ("import os\n", "import math\nimport os\n")
USES = ("total / len(xs)", "total / len(checked(xs))"), ("xs[middle]", "checked(xs)[middle]")


@pytest.mark.parametrize(("answer", "order"), [("", ["O1", "O2"]), ("I added `checked`", ["O2", "O1"])])
def test_a_helper_and_its_import_come_no_later_than_their_first_use(divided, answer, order):
    after = {"stats.py": edited(STATS, HELPER, IMPORT, *USES)}
    first, second = divided({"stats.py": STATS}, after, EMPTY, (*UNSORTED, answer))
    assert [first[0], second[0]] == order
    assert first[1] == edited(STATS, HELPER, IMPORT, USES[order.index("O1")])


def test_an_import_is_removed_with_its_last_use(divided):
    home = ('os.environ["HOME"]', '"~"')
    after = {"stats.py": edited(STATS, MEAN, home, ("import os\n", ""))}
    assert divided({"stats.py": STATS}, after, EMPTY, ("stats.py:15", "no HOME"))[0] == ("O1", edited(STATS, MEAN))


@pytest.mark.parametrize("second", [("stats.py:6", "it fails for None"), ("report.py:3", "the report crashes")])
def test_one_edit_that_fixes_both_is_one_commit(divided, second):
    assert [ids for ids, _ in divided({"stats.py": STATS}, {"stats.py": edited(STATS, MEAN)}, EMPTY, second)] == [
        "O1 O2"
    ]


def test_faults_that_share_an_edit_leave_the_others_their_own_commits(divided):
    after = {"stats.py": edited(STATS, MEAN, MEDIAN), "NEWS": "Mended.\n"}
    commits = divided({"stats.py": STATS}, after, EMPTY, UNSORTED, ("stats.py:5", "None crashes it"))
    assert [ids for ids, *_ in commits] == ["O1 O3", "O2"]


def test_the_edits_for_a_minor_point_are_left_out_with_their_test_unless_they_are_the_users_own(divided):
    before = {"stats.py": STATS, "test_stats.py": TESTS}
    after = {
        "stats.py": edited(STATS, MEAN, MEDIAN),
        "test_stats.py": "import pytest\n" + TESTS + TEST_ORDER + TEST_EMPTY,
    }
    faults = (*UNSORTED, "", True), EMPTY
    assert divided(before, after, *faults) == [("O2", edited(STATS, MEAN), TESTS + TEST_EMPTY)]
    assert divided(before, after, *faults, whole=True) == [("O2", *after.values())]


@pytest.mark.parametrize(
    ("edits", "minor"),
    [
        ([MEAN, ("sum(xs)", "sum(xs, 0.0)")], ("stats.py:5", "it may be an int")),
        ([USES[0], HELPER, IMPORT], ("stats.py:15", "nothing checks it", "I added `checked`")),
    ],
)
def test_an_edit_for_a_minor_point_stays_where_the_fix_may_need_it(divided, edits, minor):
    after = {"stats.py": edited(STATS, *edits)}
    place, title, *answer = minor
    assert divided({"stats.py": STATS}, after, EMPTY, (place, title, "".join(answer), True)) == [
        ("O1", after["stats.py"])
    ]


def test_no_commit_holds_a_file_without_the_attributes_that_it_was_given(divided):
    after = {"stats.py": edited(STATS, MEAN), "rates.key": "7\n", ".gitattributes": "*.key filter=cipher\n"}
    faults = (*EMPTY, "with rates.key"), (".gitattributes:1", "keys are not encrypted", "", True)
    assert divided({"stats.py": STATS}, after, *faults) == [("O1", *after.values())]


def test_the_message_says_what_was_wrong_and_nothing_of_the_argument(empty):
    old, new = empty.commit({"stats.py": STATS}), empty.commit({"stats.py": edited(STATS, MEAN)})
    (commit,) = series_between(empty, old, new, [(*EMPTY, "You are right, as the proof shows.")]).commits
    assert empty.git("log", "-1", "--format=%B", commit.id) == (
        f"{commit.subject}\n\nWhat was wrong:\n- stats.py: {EMPTY[1]}\n\nDebate: debate\nObjections: O1\n"
    )


NAMES = ["a.py", "b.py", "test_a.py", "c.go", "d", "d/e.py", "odd\nname \udce9.txt", "x.bin", "-n.md"]


def random_content(chance, old):
    if chance.random() < 0.1:
        return chance.choice([b"", b"\0\1" + chance.randbytes(9), "é\nb\n".encode("utf-16"), b"\xef\xbb\xbfimport a\n"])
    ending = b"\r\n" if b"\r\n" in old or (not old and chance.random() < 0.3) else b"\n"
    lines = old.split(ending)[:-1]
    for _ in range(chance.randint(1, 3) if old else 8):
        name, other = (b"f%d" % chance.randrange(30) for _ in range(2))
        function = [b"", b"@mark", b"def %s():" % name, b"    return %s()" % other]
        new = chance.choice([function, function, [b"import " + name], [b""], [], [b"@@ -1 +1 @@ caf\xe9\r\x0c"]])
        at = chance.randint(0, len(lines))
        lines[at : at + chance.choice([0, 0, 1, 3])] = new
    return ending.join(lines) + chance.choice([ending, ending, b""])


def random_commit(world, chance, files):
    """`files` maps each path to its mode and content, and is edited."""
    for path in chance.sample(NAMES, 6):
        mode, content = files.pop(path, ("100644", b""))
        kind = chance.choice(["edit"] * 5 + ["delete", "rename", "mode", "link"])
        if kind == "rename":
            path = chance.choice(NAMES)
        if kind in ("mode", "link"):
            mode = "120000" if kind == "link" else chance.choice(["100755", "100644"])
        if kind != "delete":
            files.pop({"d": "d/e.py", "d/e.py": "d"}.get(path), None)
            files[path] = mode, content if kind == "rename" else random_content(chance, content)
    git = repository(world).git
    git.run("read-tree", "--empty")
    for path, (mode, content) in files.items():
        blob = git.text("hash-object", "-w", "--no-filters", "--stdin", stdin=content)
        git.run("update-index", "--add", "--cacheinfo", mode, blob, path)
    return world.git("commit-tree", "-m", "Random", world.git("write-tree"))


@pytest.mark.parametrize("seed", [*range(4), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(4, 60))])
def test_the_commits_add_up_to_exactly_the_authors_tree(empty, seed):
    chance = random.Random(seed)
    for name, value in {"core.autocrlf": "true", "filter.x.clean": "false", "filter.x.required": "true"}.items():
        empty.git("config", name, value)
    empty.git("config", "diff.interHunkContext", "5")
    empty.write({".git/info/attributes": "* filter=x\n"})
    files = {}
    old, new = (random_commit(empty, chance, files) for _ in range(2))
    faults = [
        (f"{chance.choice(NAMES)}:{chance.randint(1, 20)}", "it fails", f"`f{chance.randrange(30)}`") for _ in range(4)
    ]
    commits = series_between(empty, old, new, faults).commits

    tree = empty.git("rev-parse", f"{new}^{{tree}}")
    assert empty.git("rev-parse", f"{commits[-1].id}^{{tree}}") == tree
    assert sorted(id_ for commit in commits for id_ in commit.objections) == ["O1", "O2", "O3", "O4"]
    assert empty.git("rev-list", "--reverse", f"{old}..{commits[-1].id}").split() == [commit.id for commit in commits]
    assert all(commit.paths for commit in commits)
    # The last commit is given the tree itself, so the pieces are checked apart from it.
    edits = TreeEdits(repository(empty), old, new)
    assert edits.tree_with(edits.hunks) == tree
    for file in {hunk.file for hunk in edits.hunks if hunk.file.spans}:
        own = [hunk for hunk in edits.hunks if hunk.file is file]
        assert (file.content_with([]), file.content_with(own)) == (file.before, file.after)
        assert sorted(index for hunk in own for index in hunk.added) == [i for span in file.spans for i in span.new]
