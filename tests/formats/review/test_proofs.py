"""The rules for proofs and the test command, with scripted runs. turns/test_scripts.py runs real ones."""

import random

import pytest
from msgspec.structs import replace

from git_debate.core.events import Tallied, Tried
from git_debate.core.proofs import judge
from git_debate.core.topic import Preset, Proofs
from git_debate.core.values import Given
from git_debate.reports import documents, wording
from git_debate.reports.next_step import next_command
from tests.support.table import Table
from tests.support.world import AGREE, BLOCKER, DISAGREE, MINOR

PASSES, FAILS = (0, ""), (1, "Boom: it went off")
OTHER = "[major] stats.py:30 — the cache is never invalidated\n\n"
RESOLVES = "O1: resolved\n" + AGREE
FIX = ("O1: revise — guarded", "tree1")


def proof(name="p"):
    return f"```proof\n# expect: boom\n{name}\n```\n"


PROVED = BLOCKER + proof() + DISAGREE


def failing_on(*commits, tests=()):
    return lambda trial: FAILS if trial.commit in (tests if trial.test else commits) else PASSES


def result(table, id_="O1"):
    return next(o.proof.result for o in table.record.tally.objections if o.id == id_)


def run(script="# expect: Boom", code=1, output=None, **fields):
    output = ("boom" if code else "") if output is None else output
    return Tried("key", script, "commit", code, output, **fields)


@pytest.mark.parametrize(
    ("head", "base", "expected"),
    [
        (run(), run(code=0), "regression"),
        (run(script='x\n  #expect: "a  b"\r\n', output="A\nb"), run(code=0), "regression"),
        (run(), run(), "reproduced"),
        (run(), run(code=None, limit="timed out"), "reproduced"),
        (run(), run(code=None, not_run="setup failed"), "reproduced"),
        (run(output="other"), run(code=0), "broken"),
        (run(output="+ # expect: Boom"), run(code=0), "broken"),
        (run(output="boom FAILED"), run(code=0, output="boom PASSED"), "broken"),
        (run(script="false"), run(code=0), "broken"),
        (run(script="# expect:\nboom"), run(code=0), "broken"),
        (run(code=None, limit="timed out"), run(code=0), "broken"),
        (run(code=0), run(), "not-reproduced"),
        (run(code=None, not_run="no sandbox"), run(code=0), "not-run"),
    ],
)
def test_the_proof_table(head, base, expected):
    assert judge(head, base).result == expected


@pytest.mark.parametrize("topic", [{"proofs": Proofs.OFF}, {"preset": Preset.CLASSIC}])
def test_proofs_that_are_off_are_not_run(topic):
    table = Table({"reviewer": PROVED}, runs=failing_on("head"), rounds=1, **topic)
    assert (result(table), table.record.of(Tried)) == ("not-run", [])


class TestWordsAgainstARegression:
    def withdrawn(self, **options):
        script = {"r1/reviewer": PROVED, "author": "O1: rebut — meant", "reviewer": "O1: withdrawn\n" + AGREE}
        return Table(script, **{"runs": failing_on("head"), **options})

    def test_a_withdrawal_becomes_a_question(self):
        table = self.withdrawn()
        assert (table.outcome, table.states) == ((3, "needs-user"), {"O1": "open"})
        assert next_command(table.record).command == "git debate rule id --uphold O1"

    def test_only_dismissing_closes_it(self):
        table = self.withdrawn()
        assert table.rule("Hm.").outcome == (3, "needs-user")
        assert table.rule(dismiss=["O1"]).outcome == (0, "ruled")
        assert self.withdrawn().rule(uphold=["O1"]).outcome == (1, "ruled")

    def test_an_old_fault_may_be_withdrawn(self):
        assert self.withdrawn(runs=failing_on("head", "base")).outcome == (0, "agreed")

    def test_a_weaker_proof_does_not_replace_it(self):
        script = {"r1/reviewer": PROVED, "reviewer": "O1: withdrawn\n" + proof("weak") + AGREE}
        table = Table(script, runs=lambda t: FAILS if t.commit == "head" and "weak" not in t.script else PASSES)
        assert (table.outcome, result(table)) == ((3, "needs-user"), "regression")

    def test_nor_does_a_format_retry(self):
        script = {"r1/reviewer": BLOCKER + proof(), "reviewer": "O1: withdrawn\n" + AGREE}
        assert Table(script, runs=failing_on("head"), rounds=1).outcome == (3, "needs-user")


class TestAcceptance:
    def revised(self, runs, closing=RESOLVES, **options):
        script = {"r1/reviewer": PROVED, "r2/author": FIX, "reviewer": closing, **options.pop("moves", {})}
        return Table(script, runs=runs, **{"rounds": 2, **options})

    def test_a_fix_that_makes_the_proof_pass(self):
        table = self.revised(failing_on("head"), test="make test")
        assert (table.outcome, table.states) == ((1, "agreed"), {"O1": "resolved"})
        assert [run.commit for run in table.asks["r2/reviewer"].sees.runs if not run.test] == [
            *("base", "head", "commit-r2/author")
        ]

    @pytest.mark.parametrize(("word", "base"), [("resolved", ()), ("withdrawn", ()), ("resolved", ("base",))])
    def test_not_while_the_proof_fails(self, word, base):
        table = self.revised(failing_on("head", "commit-r2/author", *base), f"O1: {word}\n{AGREE}")
        assert table.outcome == ((3, "needs-user") if word == "withdrawn" else (1, "no-sound-fix"))
        assert (table.states, table.record.tally.accepted) == ({"O1": "open"}, None)

    def test_nor_if_it_could_not_be_run_again(self):
        table = self.revised(lambda t: {"not_run": "setup failed"} if "r2" in t.commit else failing_on("head")(t))
        assert table.record.tally.accepted is None

    def test_a_broken_proof_leaves_it_to_the_reviewer(self):
        assert self.revised(lambda _: (1, "no such command")).states == {"O1": "resolved"}

    def test_a_proof_that_was_mended_after_the_revision_is_run_on_what_it_was_about(self):
        def runs(trial):
            return failing_on("head")(trial) if "mended" in trial.script else (1, "typo")

        table = self.revised(runs, "O1: resolved\n" + proof("mended") + AGREE)
        assert (table.states, result(table)) == ({"O1": "resolved"}, "regression")

    def test_never_if_it_breaks_the_tests(self):
        table = self.revised(failing_on("head", tests=["commit-r2/author"]), test="make test")
        assert (table.outcome, table.record.tally.accepted) == ((1, "no-sound-fix"), None)
        assert table.rule("Take it.", accept=True).record.tally.accepted is None
        assert "breaks the test command" in " ".join(table.asks["r3/author"].sees.notices)

    @pytest.mark.parametrize("ran", [FAILS, {"not_run": "there is no sandbox"}])
    def test_tests_that_cannot_judge_it_leave_it_to_the_referee(self, ran):
        def stuck():
            return self.revised(lambda t: ran if t.test else failing_on("head")(t), test="make test")

        table = stuck()
        assert (table.outcome, table.record.tally.accepted) == ((3, "needs-user"), None)
        assert next_command(table.record).command == "git debate rule id --accept"
        assert (table.rule(accept=True).outcome, table.states) == ((1, "ruled"), {"O1": "resolved"})
        assert stuck().rule("No.").record.tally.accepted is None

    @pytest.mark.parametrize("word", ["withdrawn", "resolved"])
    def test_a_proof_that_another_revision_mends_is_resolved_and_not_withdrawn(self, word):
        moves = {"r1/reviewer": OTHER + PROVED, "r2/author": ("O1: revise\nO2: rebut", "tree1")}
        table = self.revised(failing_on("head", "base"), f"O1: resolved\nO2: {word}\n{AGREE}", moves=moves)
        assert (table.outcome, table.states["O2"]) == ((1, "agreed"), "resolved")

    def test_a_later_fix_may_not_undo_an_earlier_one(self):
        moves = {
            "r1/reviewer": BLOCKER + proof() + OTHER + DISAGREE,
            "r2/reviewer": "O1: resolved\n" + DISAGREE,
            "r3/author": ("O2: revise", "tree2"),
            "r3/reviewer": "O2: resolved\n" + AGREE,
        }
        table = self.revised(failing_on("head", "commit-r3/author"), moves=moves, rounds=3)
        assert [revision.accepted for revision in table.record.tally.revisions] == [True, False]

    def test_a_later_fix_does_not_carry_a_failed_one_in(self):
        moves = {
            "r1/reviewer": BLOCKER + proof() + OTHER + DISAGREE,
            "r2/reviewer": "O1: upheld\n" + DISAGREE,
            "r3/author": ("O1: concede\nO2: revise", "tree2"),
            "r3/reviewer": "O2: resolved\n" + DISAGREE,
        }
        table = self.revised(lambda t: PASSES if t.commit == "base" else FAILS, moves=moves, rounds=3)
        assert table.record.tally.accepted is None


REVISION = "commit-r2/author"


def revised(runs, first=PROVED, closing=RESOLVES, moves=None):
    return Table({"r1/reviewer": first, "r2/author": FIX, "reviewer": closing, **(moves or {})}, runs=runs, rounds=2)


def notices(table):
    return " ".join(notice for event in table.record.of(Tallied) for notice in event.tally.notices)


class TestRepeats:
    def test_a_sound_proof_is_run_twice_on_each_commit_under_its_objections_id(self):
        table = revised(failing_on("head"), MINOR + PROVED, moves={"r2/author": ("O2: revise", "tree1")})
        runs = [(run.commit, run.objections) for run in table.record.of(Tried)]
        assert runs == [(commit, ("O2",)) for commit in ("head", "base", "head", "base", REVISION, REVISION)]

    @pytest.mark.parametrize("ran", [PASSES, (1, "typo")])
    def test_one_that_proves_nothing_is_not_repeated(self, ran):
        assert len(Table({"reviewer": PROVED}, runs=lambda _: ran, rounds=1).record.of(Tried)) == 2

    @pytest.mark.parametrize(("commit", "second"), [("head", PASSES), ("head", (1, "other")), ("base", FAILS)])
    def test_a_result_that_differs_proves_no_fault_and_the_objection_stands(self, commit, second):
        def runs(trial):
            return second if trial.again and trial.commit == commit else failing_on("head")(trial)

        table = Table({"reviewer": PROVED}, runs=runs, rounds=1)
        (objection,) = table.record.tally.blockers
        assert (objection.proof.result, "differs" in objection.proof.why) == ("broken", True)

    def test_one_lucky_pass_proves_no_fix(self):
        table = revised(lambda t: FAILS if t.commit == "head" or (t.again and "r2" in t.commit) else PASSES)
        assert (table.record.tally.accepted, "passes on some runs" in notices(table)) == (None, True)

    def test_a_debate_that_went_on_without_repeats_is_not_reopened(self):
        whole = revised(failing_on("head"))
        old = [event for event in whole.events[:-1] if not (isinstance(event, Tried) and event.again)]
        old = [replace(e, key=e.key.split("/tests-of")[0], tests_of=None) if isinstance(e, Tried) else e for e in old]
        quoted = [replace(e, output="1 | f('boom')") if isinstance(e, Tried) and e.code else e for e in old]
        for events in (old, quoted):
            table = Table({}, events=events)
            assert (table.events[:-1], table.outcome) == (events, whole.outcome)


class TestDoubts:
    def argued(self, runs, answer="O1: rebut — it is luck"):
        return Table({"r1/reviewer": PROVED, "author": answer, "reviewer": "O1: withdrawn\n" + AGREE}, runs=runs)

    @pytest.mark.parametrize("answer", ["O1: rebut — it is luck", "No answer."])
    @pytest.mark.parametrize(("commit", "later"), [("head", PASSES), ("base", FAILS)])
    def test_a_lucky_regression_is_broken_and_words_then_close_it(self, answer, commit, later):
        table = self.argued(lambda t: later if (t.commit, t.again) == (commit, 6) else failing_on("head")(t), answer)
        assert (table.outcome, table.states, result(table)) == ((0, "agreed"), {"O1": "withdrawn"}, "broken")
        assert ("several more times, and is broken" in table.brief("r2/reviewer")) == ("rebut" in answer)
        assert Table({}, events=table.events[:-1]).events == table.events

    @pytest.mark.parametrize("later", [FAILS, {"not_run": "setup failed"}, {"limit": "timed out"}])
    def test_a_steady_one_stands_and_is_repeated_once_in_a_debate(self, later):
        table = self.argued(lambda t: later if t.commit == "head" and t.again > 1 else failing_on("head")(t))
        assert (table.outcome, result(table), len(table.record.of(Tried))) == ((3, "needs-user"), "regression", 14)

    def test_a_debate_that_went_on_without_them_is_not_reopened(self):
        events = self.argued(failing_on("head")).events[:-1]
        old = [event for event in events if not (isinstance(event, Tried) and event.again > 1)]
        assert Table({}, events=old).events[:-1] == old


class TestAProofThatNothingPasses:
    def argued(self, word):
        first = (
            BLOCKER + proof() + OTHER + proof("never") + "[major] stats.py:50 — a third\n\n" + proof("third") + DISAGREE
        )
        return revised(
            lambda t: FAILS if "never" in t.script else failing_on("head")(t),
            first,
            f"O1: resolved\nO2: {word}\nO3: withdrawn\n{AGREE}",
            {"r2/author": ("O1: revise\nO2: revise\nO3: rebut", "tree1")},
        )

    def test_once_withdrawn_it_holds_nothing_back_and_the_head_does_not_pass(self):
        table = self.argued("withdrawn")
        assert (table.outcome, result(table, "O2")) == ((1, "agreed"), "broken")
        assert (table.record.tally.accepted.commit, table.states["O2"]) == (REVISION, "resolved")
        assert Table({}, events=table.events[:-1]).events == table.events

    def test_otherwise_the_referee_is_told_what_to_dismiss(self):
        table = self.argued("resolved")
        assert next_command(table.record).command == "git debate rule id --dismiss O2"
        assert "not accepted; the proof of O2 has not passed on it" in wording.revisions(table.record)[0][1]
        assert table.rule(dismiss=["O2"]).record.tally.accepted.commit == REVISION

    def test_what_was_only_rebutted_is_not_said_to_have_been_revised_for(self):
        said = notices(self.argued("withdrawn"))
        assert "O2 counts as resolved, not withdrawn: the code was revised for it" in said
        assert "O3 counts as resolved, not withdrawn: a revision for something else bears on it" in said


class TestEditsOfTests:
    def runs(self, trial):
        return FAILS if trial.commit == "head" or trial.tests_of == "head" else PASSES

    def test_they_prove_no_fix(self):
        table = revised(self.runs)
        assert (table.record.tally.accepted, table.states) == (None, {"O1": "open"})
        assert "edited tests prove no fix" in table.brief("r2/reviewer")

    def test_nor_by_a_proof_that_comes_after_them(self):
        table = revised(self.runs, BLOCKER + DISAGREE, "O1: resolved\n" + proof() + AGREE)
        assert (table.record.tally.accepted, "edited tests prove no fix" in notices(table)) == (None, True)

    @pytest.mark.parametrize(("first", "mended"), [(PROVED, ""), (BLOCKER + DISAGREE, proof())])
    def test_nor_do_they_count_against_a_fix(self, first, mended):
        def runs(trial):
            return (1, "redeclared") if trial.commit == REVISION and not trial.tests_of else failing_on("head")(trial)

        table = revised(runs, first, "O1: resolved\n" + mended + AGREE)
        assert (table.states, result(table)) == ({"O1": "resolved"}, "regression")
        assert [run.tests_of for run in table.record.of(Tried) if run.commit == REVISION] == ["head", "head"]

    @pytest.mark.parametrize("place", ["tests/test_stats.py:2", "pytest.ini:2"])
    def test_unless_the_fault_is_there(self, place):
        table = revised(self.runs, f"[major] {place} — it checks the wrong value\n\n{proof()}{DISAGREE}")
        assert table.states == {"O1": "resolved"}


def test_a_fix_of_what_a_proof_only_reads_is_the_reviewers_to_judge_and_is_called_unproved():
    table = revised(failing_on("head"), BLOCKER + proof("grep -q guard stats.py") + DISAGREE)
    assert "the reviewer must judge the code itself" in table.brief("r2/reviewer")
    assert "the fix of O1 is unproved" in wording.revisions(table.record)[0][1]


class TestMending:
    def mended(self, wrong_passes_on, mended="mended", **moves):
        def runs(trial):
            if "wrong" in trial.script:
                return PASSES if trial.commit in wrong_passes_on else FAILS
            return (1, "typo") if "typo" in trial.script else failing_on("head")(trial)

        script = {"r1/reviewer": BLOCKER + proof("wrong") + DISAGREE, "r2/author": FIX}
        script |= {"r2/reviewer": "O1: resolved\n" + proof(mended) + AGREE, **moves}
        return Table(script, runs=runs, rounds=2)

    def scripts(self, table):
        return [each.script.split("\n")[1] for each in table.record.tally.objections[0].proofs]

    def test_it_replaces_one_that_never_passed(self):
        table = self.mended(())
        assert (self.scripts(table), table.states) == (["mended"], {"O1": "resolved"})
        assert "replaces the earlier one" in notices(table)

    @pytest.mark.parametrize("commit", ["base", REVISION])
    def test_but_none_that_has(self, commit):
        assert self.scripts(self.mended([commit])) == ["wrong", "mended"]

    @pytest.mark.parametrize("weak", ["typo", "grep -q guard stats.py"])
    def test_a_weaker_one_replaces_nothing(self, weak):
        table = self.mended((), weak)
        assert (self.scripts(table), table.states) == (["wrong", weak], {"O1": "open"})

    def test_it_lets_the_users_own_fix_of_an_earlier_blocker_count(self):
        earlier = Table({"reviewer": BLOCKER + proof("wrong") + DISAGREE}, runs=lambda _: FAILS, rounds=1)
        (objection,) = earlier.record.tally.objections
        carried = replace(objection, origin="key", proofs=(replace(objection.proof, shown_on="faulty"),))
        table = Table(
            {"reviewer": "O1: resolved\n" + proof("mended") + AGREE},
            runs=lambda t: FAILS if "wrong" in t.script or t.commit == "faulty" else PASSES,
            given=Given(carried=(carried,)),
            preset=Preset.QUICK,
        )
        assert (table.outcome, self.scripts(table)) == ((0, "agreed"), ["mended"])

    def test_nor_is_one_replaced_that_the_record_went_on_with(self):
        both = self.mended(["base"]).record.tally.objections[0].proofs
        events = self.mended(()).events
        objection = replace(events[-2].tally.objections[0], proofs=both)
        tallied = replace(events[-2], tally=replace(events[-2].tally, objections=(objection,)))
        assert Table({}, events=[*events[:-2], tallied]).outcome == (1, "no-sound-fix")


def test_a_shared_setup_is_in_each_script_and_is_shown_once():
    reply = "```setup\nprepare the data\n```\n\n" + BLOCKER + proof("one") + OTHER + proof("two") + DISAGREE
    table = Table({"reviewer": reply}, runs=failing_on("head"), rounds=2)
    assert all("prepare the data" in run.script for run in table.record.of(Tried))
    for text in (table.brief("r2/author"), table.brief("r2/reviewer"), documents.verdict_document(table.record)):
        assert text.count("prepare the data") == 1


def test_whatever_is_mended_and_however_runs_vary_an_accepted_fix_has_passed_twice():
    accepted = 0
    for seed in range(150):
        dice = random.Random(seed)

        def runs(trial, dice=dice):
            chance = {"head": 0.1, "base": 0.6}.get(trial.commit, 0.75)
            return PASSES if dice.random() < chance else FAILS

        def speak(ask, dice=dice):
            if ask.role == "author":
                return "O1: revise", f"tree{ask.round}"
            mended = dice.choice(["", proof(), proof(f"p{ask.round}")])
            return (
                PROVED
                if ask.round == 1
                else dice.choice([f"O1: resolved\n{mended}{AGREE}", f"O1: upheld\n{mended}{DISAGREE}"])
            )

        table = Table(speak, runs=runs, rounds=4)
        held = [event.tally.objections[0].proofs for event in table.record.of(Tallied)]
        firm = {each.script for proofs in held for each in proofs if each.result == "regression" or each.has_passed}
        assert firm <= {each.script for each in held[-1]}, seed
        revision = table.record.tally.accepted
        for each in held[-1] if revision else ():
            passed = [run.passed for run in table.record.runs(each.script) if run.commit == revision.commit]
            assert not each.confirmed or passed == [True, True], seed
            accepted += each.confirmed
        assert Table({}, events=table.events[:-1]).events == table.events, seed
    assert accepted > 30


def test_proved_objections_come_first():
    table = Table({"reviewer": MINOR + OTHER.replace("major", "critical") + PROVED}, runs=failing_on("head"), rounds=1)
    assert [objection.id for objection in table.record.objections] == ["O3", "O2", "O1"]


def test_whatever_the_models_say_no_revision_is_accepted_against_the_evidence():
    accepted = 0
    for seed in range(400):
        dice, ran = random.Random(seed), {}

        def runs(trial, dice=dice, ran=ran):
            on_head = trial.commit == "head" and not trial.test
            ran[trial.test, trial.commit] = passed = not on_head and (trial.commit == "base" or dice.random() < 0.6)
            return PASSES if passed else FAILS

        def speak(ask, dice=dice):
            if ask.role == "author":
                return f"O1: {dice.choice(['revise', 'revise', 'rebut'])}", dice.choice([None, f"tree{ask.round}"])
            closing = f"O1: {dice.choice(['resolved', 'resolved', 'withdrawn', 'upheld'])}\n"
            return PROVED if ask.round == 1 else closing + dice.choice([AGREE, AGREE, DISAGREE, ""])

        table = Table(speak, runs=runs, test="make test", rounds=5)
        assert table.outcome[0] != 0, seed
        if revision := table.record.tally.accepted:
            accepted += 1
            assert ran[False, revision.commit] and ran[True, revision.commit], seed
            assert any(ask.role == "reviewer" and ask.commit == revision.commit for ask in table.asks.values()), seed
    assert accepted > 30


@pytest.mark.parametrize(("lacking", "tests"), [(True, "not-run"), (False, "broken")])
def test_tests_that_lack_a_new_dependency_are_not_broken_but_are_no_pass_either(lacking, tests):
    def not_run_on(commit):
        def runs(trial):
            if trial.test:
                return {"not_run": "no yaml", "lacks_dependency": lacking} if trial.commit == commit else PASSES
            return failing_on("head")(trial)

        script = {"r1/reviewer": PROVED, "r2/author": FIX, "reviewer": RESOLVES}
        return Table(script, runs=runs, rounds=2, test="make test", cross_checks=True).record.tally

    (raised,) = (each for each in not_run_on("head").objections if any(proof.test for proof in each.proofs))
    assert (raised.blocker, "cannot run" in raised.claim.title) == (True, lacking)
    assert not_run_on(REVISION).revisions[-1].tests == tests
