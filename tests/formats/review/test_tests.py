"""The rules by which tests judge a fix and a change, with scripted runs. turns/test_suites.py runs real ones."""

import random
from collections import Counter

import pytest

from git_debate.core.events import Started, Surveyed, Tallied, Tried
from git_debate.core.record import Record
from git_debate.core.replay import Ask, ScriptRun, replay, under_way
from git_debate.core.suites import FoundSuite, SuiteResults, Survey
from git_debate.core.topic import Preset, Proofs
from git_debate.core.values import Given
from git_debate.formats import rules_of
from git_debate.reports.documents import verdict_document
from git_debate.reports.json_result import result
from git_debate.reports.next_step import next_command
from tests.support.table import FAIL, Table
from tests.support.world import AGREE, BLOCKER, DISAGREE

FIX = "commit-r2/author"
CROSSED = (FIX, "head")  # the revised code with the head's tests
MOVES = {"r1/reviewer": BLOCKER + DISAGREE, "r2/author": ("O1: revise", "tree1"), "reviewer": "O1: resolved\n" + AGREE}
ALL, NEAR = FoundSuite("all", reports=True), FoundSuite("near", reports=True)
PASSES, FAILS = {"code": 0}, {"code": 1, "output": "Boom"}
UNRUN = {"not_run": "`setup` failed with status 1"}
WORDS = {"+": "passed", "-": "failed", "~": "skipped"}


def reporting(text, seconds=1.0):
    """As in "+a -b ~c": a passes, b fails and c is skipped."""
    results = SuiteResults.of({word[1:]: WORDS[word[0]] for word in text.split()})
    return {"code": int(bool(results.failed)), "output": "Boom", "results": results, "seconds": seconds}


def scripted(places):
    """`places` maps a commit, or a commit and whose tests it has, to a run, or to a list of a run and its repeats."""

    def run(wanted):
        place = (wanted.commit, wanted.tests_of) if wanted.tests_of else wanted.commit
        found = places.get(wanted.script, places)[place]
        found = found[min(wanted.again, len(found) - 1)] if isinstance(found, list) else found
        found = reporting(found) if isinstance(found, str) else found
        if wanted.seconds and found.get("seconds", 0) > wanted.seconds:
            return {"limit": f"timed out after {wanted.seconds:g} s", "seconds": wanted.seconds}
        return found

    return run


def debate(places, suites=(ALL,), moves=(), missing=(), edits=None, rewrites=None, writes=None, **topic):
    edits = CROSSED in places if edits is None else edits
    survey = Survey(tuple(suites), missing, edits, edits if rewrites is None else rewrites, writes)
    topic = {"preset": Preset.QUICK, "rounds": 2, "test_budget": 90, **topic}
    return Table(MOVES | dict(moves), runs=scripted(places), survey=survey, **topic)


def judged(table):
    """The result, whether the revision is accepted, and whatever the report names but the commands that ran."""
    (revision,) = result(table.record)["revisions"]
    report = revision["test_report"]
    named = {key: list(names) for key, names in report.items() if names and key not in ("result", "ran", "gaps")}
    return report["result"], revision["accepted"], named


def runs(table):
    return [(run.script, run.commit) for run in table.record.of(Tried)]


BROKEN_A = ("broken", False, {"broken": ["a"]})
BROKEN_ALL = ("broken", False, {"broken": ["all"]})
ALTERED_A = ("altered", False, {"altered": ["a"]})
UNTESTED = ("untested", True, {})


@pytest.mark.parametrize(
    ("revision", "head", "expected"),
    [
        ("-a +b", "+a +b", BROKEN_A),
        ("-a +b", "+b", BROKEN_A),
        ("-a -b +c", "+a -b +c", ("broken", False, {"broken": ["a"], "failed_before": ["b"]})),
        ("+a -b", "+a -b", ("passed", True, {"failed_before": ["b"]})),
        ("-b", "-b", ("untested", True, {"failed_before": ["b"]})),
        ("-file", "+a +b", ("broken", False, {"broken": ["file"]})),
        ("-file", "+a -other", ("broken", False, {"broken": ["file"]})),
        (FAILS, "+a", BROKEN_ALL),
        (FAILS, "+a -b", BROKEN_ALL),
        (FAILS, PASSES, BROKEN_ALL),
        (UNRUN, PASSES, BROKEN_ALL),
        ("-a", PASSES, BROKEN_A),
        (PASSES, PASSES, ("passed", True, {})),
        (PASSES, FAILS, ("passed", True, {})),
        (FAILS, FAILS, UNTESTED),
        (UNRUN, UNRUN, UNTESTED),
        ("", "", UNTESTED),
        ("~a", "~a", UNTESTED),
        # The revision makes a file load whose tests nobody has seen pass.
        ("-a +b", "-file", UNTESTED),
        ("-a +b", FAILS, UNTESTED),
        ("-a +b", reporting("+a +b", seconds=500), UNTESTED),
        ("~a +b", "+a +b", ALTERED_A),
        ("", "+a", ALTERED_A),
        # Source code generates these tests.
        ("+b", "+a +b", ALTERED_A),
        ("+b +c", "+a +b", ("passed", True, {"renamed": ["a"]})),
        ("~b +c", "+a ~b +d", ("altered", False, {"altered": ["a", "d"]})),
        (PASSES, "+a", ALTERED_A),
        ("+b -c", "+a +b -c", ("altered", False, {"altered": ["a"], "failed_before": ["c"]})),
        (["-a +b", "+a +b"], "+a +b", ("passed", True, {"flaky": ["a"]})),
        (["-a +b", "-a +b", "+a +b"], "+a +b", ("passed", True, {"flaky": ["a"]})),
        ("-a +b", ["+a +b", "-a +b"], ("passed", True, {"flaky": ["a"]})),
        (["-file", "+a"], "+a", ("passed", True, {"flaky": ["file"]})),
        (["-a -b", "-a +b"], "+a +b", ("broken", False, {"broken": ["a"], "flaky": ["b"]})),
        ([FAILS, PASSES], PASSES, ("passed", True, {"flaky": ["all"]})),
        (FAILS, [PASSES, FAILS], ("untested", True, {"flaky": ["all"]})),
        (reporting("+a", seconds=500), reporting("+a", seconds=2), BROKEN_ALL),
        (reporting("+a", seconds=500), reporting("+a", seconds=60), UNTESTED),
        ([reporting("+a", seconds=500), "+a"], "+a", ("passed", True, {"flaky": ["all"]})),
    ],
)
def test_what_counts_against_a_revision(revision, head, expected):
    table = debate({FIX: revision, "head": head})
    assert judged(table) == expected
    assert (table.outcome[1] == "needs-user") == (expected[0] == "altered")


WITHOUT = ("head", FIX)  # the revision's tests without the fix


def with_a_new_test(without, writes=True, **options):
    places = {FIX: "+a +new", CROSSED: "+a", "head": "+a", WITHOUT: without}
    return debate(places, rewrites=False, writes=writes, **options)


def failing_without(table):
    (revision,) = result(table.record)["revisions"]
    assert revision["accepted"]
    return revision["test_report"]["failing_without"]


@pytest.mark.parametrize(
    ("without", "expected"),
    [
        ("+a -new", ("new",)),
        ("+a +new", ()),
        ("-file", ("new",)),
        (FAILS, ("new",)),
        (reporting("+a", seconds=500), ("new",)),
        (UNRUN, None),
    ],
)
def test_the_tests_of_a_fix_are_run_without_it_and_that_is_no_obstacle(without, expected):
    table = with_a_new_test(without)
    assert failing_without(table) == expected
    said = {("new",): "It has a test that fails without it: `new`.", (): "It brings no test that fails without it."}
    notices = [notice for event in table.record.of(Tallied) for notice in event.tally.notices]
    for key, sentence in said.items():
        assert (sentence in notices, sentence in verdict_document(table.record)) == (key == expected,) * 2


def test_a_hang_without_the_fix_takes_no_time_from_the_suites_that_judge_it():
    table = with_a_new_test(reporting("+a", seconds=500), suites=[NEAR, ALL])
    assert result(table.record)["revisions"][0]["test_report"]["ran"] == ("near", "all")
    assert [run.script for run in table.record.of(Tried) if run.tests_of == FIX] == ["near"]


@pytest.mark.parametrize(("writes", "expected"), [(False, ()), (None, None)])
def test_nothing_more_is_run_without_a_new_test_or_after_a_survey_of_an_earlier_release(writes, expected):
    table = with_a_new_test("+a -new", writes)
    assert (failing_without(table), [run for run in table.record.of(Tried) if run.tests_of == FIX]) == (expected, [])


def test_the_users_command_is_run_without_the_fix_too():
    places = {FIX: PASSES, CROSSED: PASSES, "head": PASSES, WITHOUT: FAILS}
    table = debate(places, writes=True, test="check", test_budget=None, cross_checks=True)
    assert (failing_without(table), table.record.tally.tested) == (("check",), "passed")
    assert "It has a test that fails without it: `check`." in verdict_document(table.record)


def test_the_head_is_not_run_for_a_command_that_passes_and_reports_no_tests():
    assert runs(debate({FIX: PASSES}, [FoundSuite("all")])) == [("all", FIX)]


def test_nothing_is_run_without_a_revision_or_in_a_debate_that_began_without_a_budget():
    for table in (debate({}, moves={"r1/reviewer": AGREE}), debate({}, test_budget=None)):
        assert (table.record.of(Tried), table.record.of(Surveyed), table.outcome[1]) == ([], [], "agreed")


def test_the_nearest_tests_are_first_and_the_verdict_says_which_ran():
    slow = {FIX: reporting("+a +b", seconds=500), "head": reporting("+a +b", seconds=500)}
    table = debate(
        {"near": {FIX: reporting("+a", seconds=30), "head": "+a"}, "all": slow}, [NEAR, ALL, FoundSuite("other")]
    )
    assert judged(table) == ("passed", True, {})
    assert [run.seconds for run in table.record.of(Tried)] == [30, 1, 60, 60]
    said = "it passes `near`. `all` timed out after 60 s. `other` was not run, as the 90 s for tests were spent."
    assert said in verdict_document(table.record)


def test_a_broken_revision_costs_no_wider_suite_and_is_shown_to_the_author():
    table = debate({FIX: "-a", "head": "+a"}, [NEAR, ALL], rounds=3)
    assert {script for script, _ in runs(table)} == {"near"}
    assert "The revision breaks `a`" in table.brief("r3/author")
    assert "Boom" in table.brief("r3/author")
    assert table.rule("Take it.", accept=True).record.tally.accepted is None


def test_tests_that_cannot_run_ask_nobody():
    table = debate({}, [], missing=("pytest is not installed.",))
    assert (table.outcome, judged(table)) == ((1, "agreed"), UNTESTED)
    assert "untested. pytest is not installed." in verdict_document(table.record)


@pytest.mark.parametrize(("ran", "head"), [("-a", FAILS), ("-a", UNRUN), (FAILS, FAILS)])
def test_an_added_file_of_tests_must_pass_though_the_head_cannot_run_it(ran, head):
    suite = FoundSuite("a", reports=ran != FAILS, added=True)
    assert judged(debate({FIX: ran, "head": head}, [suite], edits=True)) == BROKEN_A


def test_an_added_test_that_hangs_leaves_time_for_a_wider_suite_to_show_it():
    hangs = reporting("+a", seconds=500)
    table = debate({FIX: hangs, CROSSED: "+a", "head": "+a"}, [FoundSuite("new", added=True), ALL])
    assert judged(table) == BROKEN_ALL


def test_a_deleted_file_of_tests_is_run_as_the_head_has_it():
    suite = FoundSuite("old", reports=True, deleted=True)
    assert judged(debate({CROSSED: "-a", "head": "+a"}, [suite])) == ALTERED_A


PINS_THE_FAULT = {
    FIX: "+a +b",
    CROSSED: "-a +b",
    "head": "+a +b",
    ("base", "head"): "-a +b",
    (FIX, "base"): "+b",
    ("head", FIX): "-a +b",
}


def test_a_test_that_pinned_the_fault_may_be_rewritten_and_that_is_said():
    table = debate(PINS_THE_FAULT)
    assert (table.outcome, judged(table)) == ((1, "agreed"), ("passed", True, {"replaced": ["a"]}))
    for text in (table.brief("r2/reviewer"), verdict_document(table.record)):
        assert "hold the fault in place: `a`" in text


@pytest.mark.parametrize(
    "otherwise",
    [
        {("base", "head"): "+a +b"},  # it held before the change
        {(FIX, "base"): "-a +b"},  # the base had it too
        {(FIX, "base"): "-file"},
        {("base", "head"): UNRUN},
        {("head", FIX): "+a +b"},  # as rewritten it passes whatever the code does
        {("head", FIX): "-file"},
        {FIX: "+b +c", ("head", FIX): "+b -c"},  # it is gone, and a test of the fix is added
        {FIX: "~a +b"},
    ],
)
def test_any_other_rewritten_test_is_the_referees_to_give_up(otherwise):
    table = debate(PINS_THE_FAULT | otherwise)
    assert (table.outcome, judged(table)) == ((3, "needs-user"), ALTERED_A)
    assert "`a`" in table.record.outcome.questions[0].text
    assert "as the head has them: `a`" in table.brief("r2/reviewer")
    assert next_command(table.record).command == "git debate rule id --accept"
    assert (table.rule(accept=True).outcome, table.states) == ((1, "ruled"), {"O1": "resolved"})


def test_no_test_is_excused_that_the_reviewer_was_not_told_of():
    assert judged(debate(PINS_THE_FAULT, rewrites=False)) == ALTERED_A


def test_a_dropped_test_that_the_code_still_passes_is_named():
    assert judged(debate({FIX: "~a +b", CROSSED: "+a +b +c", "head": "+a +b +c"})) == (
        "passed",
        True,
        {"removed": ["a", "c"]},
    )


def before_any_run(table):
    """What the debate wants once its last move is in, if no test has ended by then."""
    events = [event for event in table.events if not isinstance(event, Tried)]
    last_move = max(number for number, event in enumerate(events) if isinstance(event, Started)) + 1
    return Record("id", events[: last_move + 1])


def test_the_tests_run_beside_the_reviewer_and_nothing_is_accepted_before_they_are_in():
    table = debate({FIX: "+a", "head": "+a"})
    surveyed = next(number for number, event in enumerate(table.events) if isinstance(event, Surveyed))
    wanted = replay(rules_of(table.record.topic), Record("id", table.events[: surveyed + 1])).asks
    assert [type(each) for each in wanted] == [Ask, Ask, ScriptRun, ScriptRun]
    waiting = under_way(rules_of(table.record.topic), before_any_run(table))
    assert (waiting.tally.accepted, waiting.moves[-1][0].key) == (None, "r2/fix")


class TestTheGivenCommand:
    def debate(self, places, moves=(), **topic):
        moves = {"r1/reviewer": AGREE, **dict(moves)}
        return debate(places, [], moves, test="make", test_budget=None, cross_checks=True, **topic)

    @pytest.mark.parametrize(
        ("places", "tested"),
        [
            ({"head": PASSES}, "passed"),
            ({"head": [FAILS, FAILS, PASSES], "base": PASSES}, "passed"),
            ({"head": FAILS, "base": FAILS}, "failed-before"),
            ({"head": FAILS, "base": [PASSES, FAILS]}, "failed-before"),
            ({"head": UNRUN, "base": UNRUN}, "not-run"),
        ],
    )
    def test_blocks_nothing_that_the_change_did_not_break(self, places, tested):
        table = self.debate(places)
        assert (table.outcome, result(table.record)["tests"]) == ((0, "agreed"), tested)

    @pytest.mark.parametrize(
        "topic", [{}, {"preset": Preset.THOROUGH}, {"preset": Preset.CLASSIC, "proofs": Proofs.OFF}]
    )
    @pytest.mark.parametrize("head", [FAILS, {"limit": "timed out"}, UNRUN])
    def test_is_a_blocker_that_the_author_can_fix(self, head, topic):
        table = self.debate({"head": head, "base": PASSES, FIX: PASSES}, **topic)
        assert (table.outcome, table.states) == ((1, "agreed"), {"O1": "resolved"})
        (objection,) = result(table.record)["objections"]
        assert (objection["proof"], objection["runs"][0]["script"]) == ("regression", "make")
        assert "breaks the test command" in table.brief("r2/author")
        assert "breaks the test command" not in table.brief("r1/reviewer")

    @pytest.mark.parametrize("word", ["resolved", "withdrawn"])
    @pytest.mark.parametrize("author", ["O1: rebut", ("O1: revise", "tree1")])
    def test_no_words_close_it_but_the_referees(self, word, author):
        moves = {"r2/author": author, "reviewer": f"O1: {word}\n{AGREE}"}
        table = self.debate({"head": FAILS, "base": PASSES, FIX: FAILS}, moves)
        assert (table.outcome[0] in (1, 3), table.states) == (True, {"O1": "open"})
        assert table.rule(dismiss=["O1"]).outcome == (0, "ruled")

    def test_a_fix_of_the_tests_alone_is_the_referees_to_accept(self):
        table = self.debate({"head": FAILS, "base": PASSES, FIX: PASSES, CROSSED: FAILS})
        assert (table.outcome, judged(table)) == ((3, "needs-user"), ("altered", False, {"altered": ["make"]}))
        assert (table.rule(accept=True).outcome, table.states) == ((1, "ruled"), {"O1": "resolved"})

    def test_is_known_although_the_reviewer_fails(self):
        table = self.debate({"head": FAILS, "base": PASSES}, {"r1/reviewer": FAIL})
        assert (table.outcome, table.states) == ((4, "seat-failed"), {"O1": "open"})

    def test_runs_beside_round_1_and_no_pass_comes_before_it(self):
        table = self.debate({"head": PASSES})
        rules = rules_of(table.record.topic)
        assert [type(each) for each in replay(rules, Record("id", table.events[:1])).asks] == [Ask, ScriptRun]
        assert replay(rules, before_any_run(table)).outcome is None

    def test_no_proof_is_shown_under_an_id_that_it_may_yet_take(self):
        objection = BLOCKER + "```proof\n# expect: Boom\nprove\n```\n" + DISAGREE
        table = self.debate({"head": FAILS, "base": PASSES}, {"r1/reviewer": objection}, rounds=1)
        wanted = replay(rules_of(table.record.topic), before_any_run(table)).asks
        assert [each.script for each in wanted] == ["make"]
        assert {run.objections for run in table.record.of(Tried) if not run.test} == {("O2",)}

    @pytest.mark.parametrize(("head", "outcome"), [(PASSES, (0, "already-read")), (FAILS, (1, "tests-broken"))])
    def test_is_run_on_a_change_that_is_read_already(self, head, outcome):
        table = self.debate({"head": head, "base": PASSES}, given=Given(settled=True, uncovered=()))
        assert (table.outcome, table.keys) == (outcome, [])


def test_no_revision_that_breaks_a_test_is_ever_accepted():
    """Each commit's code and tests are drawn apart, and the oracle runs one against the other for itself."""
    seen = Counter()
    for seed in range(600):
        dice = random.Random(seed)
        tests = {"base": dict.fromkeys("abc", 0), "head": dict.fromkeys("abcd", 0)}
        code = {"base": dict.fromkeys("abcde", 0), "head": {name: int(dice.random() < 0.1) for name in "abcde"}}
        flaky = dice.choice(["", "", "a"])

        def outcomes(commit, tests_of, dice=dice, tests=tests, code=code):
            if commit not in code:
                code[commit] = {name: int(dice.random() < 0.1) for name in "abcde"}
                kept = [name for name in "abcde" if dice.random() < 0.9]
                tests[commit] = {name: code[commit][name] if dice.random() < 0.5 else 0 for name in kept}
            return {name: code[commit][name] == wanted for name, wanted in tests[tests_of or commit].items()}

        def run(wanted, outcomes=outcomes, flaky=flaky):
            passes = outcomes(wanted.commit, wanted.tests_of)
            if flaky in passes and not wanted.again and wanted.commit.startswith("commit"):
                passes[flaky] = False
            return reporting(" ".join("-+"[passed] + name for name, passed in passes.items()))

        def speak(ask, dice=dice):
            if ask.role == "author":
                return f"O1: {dice.choice(['revise', 'revise', 'rebut'])}", dice.choice([None, f"tree{ask.round}"])
            closing = f"O1: {dice.choice(['resolved', 'resolved', 'withdrawn', 'upheld'])}\n"
            return BLOCKER + DISAGREE if ask.round == 1 else closing + dice.choice([AGREE, AGREE, DISAGREE, ""])

        survey = Survey((NEAR, ALL), edits_tests=True, rewrites_tests=dice.random() < 0.5)
        table = Table(speak, runs=run, survey=survey, test_budget=90, rounds=5)
        on_the_head = outcomes("head", None)
        for revision in table.record.tally.revisions:
            own, crossed = outcomes(revision.commit, None), outcomes(revision.commit, "head")
            breaks = any(not passed and on_the_head.get(name, True) for name, passed in own.items())
            hides = any(passed and not crossed[name] for name, passed in on_the_head.items())
            assert not (revision.accepted and (breaks or hides)), seed
            assert (revision.tests == "broken") == breaks, seed
            assert (revision.tests == "altered") == (hides and not breaks), seed
            seen[revision.tests, revision.accepted] += 1
    assert min(seen[each] for each in [("passed", True), ("broken", False), ("altered", False)]) > 15, seen


def test_a_command_that_fails_for_an_old_reason_is_not_said_to_pass():
    table = debate({FIX: "+a -b", "head": "+a -b"})
    assert "it breaks no test of `all`. Failing before too" in verdict_document(table.record)
    assert "The revision breaks no test of `all`." in [n for e in table.record.of(Tallied) for n in e.tally.notices]


def test_the_same_commands_are_listed_once():
    moves = {"r2/reviewer": "O1: upheld\n" + DISAGREE, "r3/author": ("O1: revise", "tree2")}
    table = debate({FIX: "+a", "commit-r3/author": "+a", "head": "+a"}, [NEAR, ALL], moves, rounds=3)
    verdict = verdict_document(table.record)
    assert (verdict.count("it passes `near`, `all`"), verdict.count("it passes the same commands")) == (1, 1)
