from itertools import takewhile

from git_debate.core.events import Moved, Noted, Started, Surveyed, Tried
from git_debate.core.messages import message_of_work
from git_debate.core.notes import Built, Document, Raised
from git_debate.core.suites import FoundSuite, Survey
from git_debate.core.topic import Role
from git_debate.formats.plan.replies import read_plan
from git_debate.formats.shared.findings import read_findings
from git_debate.reports.documents import verdict_document
from tests.support.formats import PLAN, keys, planning
from tests.support.table import FAIL
from tests.support.world import AGREE, BLOCKER, DISAGREE


def failing(*commits):
    return lambda trial: (1, "IT BROKE") if trial.commit.removeprefix("commit-") in commits else (0, "")


def always_failing(run):
    return (0, "") if run.commit == "head" else (1, "IT BROKE")


def built(table):
    return [note.commit.removeprefix("commit-") for note in table.record.notes(Built) if note.commit]


def test_the_stages_in_their_order():
    table = planning(test="make test", runs=failing())
    assert table.keys == [
        "r1/author/study", "r1/debater1", "r1/debater2", "r2/debater1", "r2/debater2", "r3/debater1", "r3/debater2",
        "r4/author/plan", "task1/author", "task2/author", "review1/r1/reviewer1", "review1/r1/reviewer2",
    ]  # fmt: skip
    assert (table.record.outcome.status, table.outcome) == ("DECIDED", (0, "built"))
    assert [key for key, ask in table.asks.items() if ask.may_edit] == ["task1/author", "task2/author"]
    assert table.asks["task2/author"].commit == "commit-task1/author"
    assert [run.commit for run in table.record.of(Tried)] == ["commit-task1/author", "commit-task2/author"]
    assert table.record.to_apply.commit == "commit-task2/author"
    verdict = verdict_document(table.record)
    assert "- Guard in mean(), the simpler side." in verdict
    assert "task 2: Describe it (tests pass)" in verdict
    assert "git debate apply" in verdict


def test_who_sees_what():
    table = planning()
    assert "outside behaviour" in table.brief("r1/author/study")
    assert "<r1/author/study>" in table.brief("r1/debater2")
    assert "<r1/debater1>" not in table.brief("r1/debater2")
    rebuttal = table.brief("r3/debater2")
    assert [f"<r{n}/debater1>" in rebuttal for n in (1, 2, 3)] == [False, True, False]
    assert all(words in table.brief("r4/author/plan") for words in ("<r3/debater2>", "simpler side wins a tie"))
    assert "<r" not in table.brief("review1/r1/reviewer1")
    assert not any(ask.sees.transcript for ask in table.asks.values())


def test_a_dry_run_stops_at_the_plan_and_a_ruling_has_it_rewritten():
    table = planning(dry_run=True)
    assert (table.outcome, table.keys[-1], table.record.to_apply) == ((0, "planned"), "r4/author/plan", None)
    assert table.record.notes(Document) == [Document("plan.md", PLAN.strip())]
    assert "One task only." in table.rule("One task only.").brief("r5/author/plan")


def test_a_plan_without_tasks_is_no_plan():
    table = planning({"r4/author/plan*": "Just do it."})
    assert (table.outcome, table.record.notes(Document)) == ((4, "seat-failed"), [])


def test_a_failed_debater_stops_it():
    assert planning({"r1/debater2": FAIL}).outcome == (4, "seat-failed")


def test_one_attempt_to_mend_which_replaces_the_commit():
    table = planning(test="make test", runs=failing("task1/author"))
    assert built(table) == ["task1/author/mend", "task2/author"]
    mend = table.asks["task1/author/mend"]
    assert (mend.commit, mend.work.parent) == ("commit-task1/author", "head")
    assert "IT BROKE" in table.brief(mend.key)


def test_a_task_that_cannot_be_mended_stops_the_run_resumably():
    table = planning(test="make test", runs=failing("task2/author", "task2/author/mend"))
    assert (table.outcome, table.keys[-1]) == ((4, "task-failed"), "task2/author/mend")
    assert table.record.to_apply.commit == "commit-task1/author"
    assert table.run().outcome == (0, "built")
    assert built(table) == ["task1/author", "task2/author/mend2"]


def test_a_task_without_an_edit_is_not_done():
    assert planning({"task1/*": "Done, honestly."}).outcome == (4, "task-failed")
    assert planning({"task1/*/mend": "DECLINE: no"}, test="t", runs=failing("task1/author")).outcome == (
        4,
        "task-failed",
    )


def test_tests_that_cannot_run_do_not_pass():
    table = planning(test="make test")
    assert (table.outcome, table.record.to_apply) == ((4, "tests-not-run"), None)
    table.runs = failing()
    assert table.run().outcome == (0, "built")


PROOF = "```proof\n# expect: IT BROKE\nprove\n```\n"
MINOR = "[minor] stats.py:2 — the name misleads\n> return sum(xs) / len(xs)\nIt does.\n\n"
FIXING = {
    "review1/r1/reviewer1": BLOCKER + PROOF + DISAGREE,
    "review1/*/author": lambda ask: ("O1: revise — guarded", ask.key),
    "review1/r?/reviewer1": f"O1: resolved — it is\n\n{AGREE}",
}


def test_one_reviewers_blocker_is_proved_fixed_and_told_as_fixed():
    table = planning(FIXING, runs=failing("task2/author"))
    assert (table.outcome, table.states) == ((0, "built"), {"O1": "resolved"})
    assert table.record.to_apply.commit == "commit-review1/r2/author"
    assert "review1/r2/fix" in table.keys
    verdict = verdict_document(table.record)
    assert all(words in verdict for words in ("shown by a failing script", "Fixed in commit-revie", "3 commits"))
    assert "still stands" not in verdict


def test_a_fix_is_no_fix_while_its_proof_or_the_tests_fail():
    def breaks_the_tests(run):
        return failing("review1/r2/author", "review1/r3/author", "review1/r4/author")(run) if run.test else proof(run)

    proof = failing("task2/author")

    for options in (
        {"runs": always_failing},
        {"runs": breaks_the_tests, "test": "t"},
    ):
        table = planning(FIXING, **options)
        assert (table.outcome[0], table.record.to_apply) == (3, None)
        assert "What still stands" in verdict_document(table.record)


def test_a_conceded_blocker_is_no_pass_and_a_ruling_ends_it():
    script = {**FIXING, "review1/*/author": lambda ask: "O1: concede" if ask.round == 2 else ("O1: revise — so", "t")}
    table = planning(script)
    assert (table.outcome, table.record.to_apply) == ((3, "blockers"), None)
    assert table.rule("Guard it with max().").outcome == (0, "ruled")
    assert table.record.to_apply.commit == "commit-review1/r3/author"
    assert planning(script).rule(dismiss=["O1"]).outcome == (0, "ruled")


def test_a_blocker_is_reported_although_the_other_reviewer_failed():
    table = planning({**FIXING, "review1/r1/reviewer2": FAIL})
    assert (table.outcome, table.states, table.record.to_apply) == ((4, "seat-failed"), {"O1": "open"}, None)


def test_one_reviewers_minor_point_is_put_to_the_author_whose_edit_is_reviewed():
    table = planning({"review1/r1/reviewer2": MINOR + AGREE})
    assert table.keys[-3:] == ["point1/author", "review2/r1/reviewer1", "review2/r1/reviewer2"]
    assert table.record.review_of_the_build.change.base == "commit-task2/author"
    assert (table.outcome, table.states) == ((0, "built"), {"O1": "resolved"})
    assert "Fixed in commit-point" in verdict_document(table.record)


def test_a_minor_point_that_is_declined_or_not_mended_stops_nothing():
    script = {"review1/r1/reviewer2": MINOR + PROOF + AGREE}
    unmended = planning(script, runs=always_failing)
    for table in (planning({**script, "point1/*": "DECLINE: it is the usual name"}), unmended):
        assert (table.outcome, table.record.to_apply.commit) == ((0, "built"), "commit-task2/author")
        assert "The author left it" in verdict_document(table.record)
    assert unmended.rule(dismiss=["O1"]).states == {"O1": "dismissed"}


def test_the_review_can_be_skipped_but_not_be_silent():
    skipped = planning(skip_final=True)
    assert not keys(skipped, "review*")
    assert "Nobody has reviewed" in verdict_document(skipped.record)
    assert planning({"review1/r1/reviewer2*": "Looks nice."}).outcome == (3, "malformed")


def test_the_commit_for_a_ruling_is_reviewed_too():
    table = planning({"review2/r1/reviewer1": BLOCKER + DISAGREE, "review2/*/author": "O1: concede"})
    assert table.rule("Log it.").outcome == (3, "blockers")
    assert built(table)[-1] == "ruling1/author"


def test_an_older_record_goes_on_from_its_own_review():
    table = planning({"review1/*": FAIL})
    events = list(takewhile(lambda event: not isinstance(event, Surveyed), table.events))
    found = read_findings("[major] a.py:1 — it leaks")
    for name in ("debater1", "debater2"):
        events += [Started(f"final/{name}", Role.DEBATER, "s", 6), Moved(f"final/{name}", "", found)]
    table = planning(events=[*events, Noted("final/point1", Raised(found.items[0], ("debater1",), True))])
    assert table.keys[-3:] == ["fix1/author", "review1/r1/reviewer1", "review1/r1/reviewer2"]
    assert "it leaks. Fixed in commit-fix1" in verdict_document(table.record)
    finished = list(takewhile(lambda event: not isinstance(event, Surveyed), table.events))
    assert planning(events=[*finished, table.events[-1]]).keys[-1] == "fix1/author"


def test_a_commit_follows_the_projects_style_and_gives_the_reason():
    table = planning(
        {"*/plan": "### Task 1: Guard mean\nFiles: a.py\n**Why:** empty lists\ncrash it [skip ci]\n\ncode"}
    )
    work = table.asks["task1/author"].work
    assert work.paths == ("a.py",)
    message = message_of_work(work.subject, work.reason, ["a.py"], ["feat: add a", "fix: mend b"])
    assert message == "feat: guard mean\n\nEmpty lists crash it.\n\nPart of the plan: THE TASK."


def test_reading_a_plan():
    planned = read_plan(f"- Task 1: an overview\n\n{PLAN}```\n### Task 3: only code\n```")
    assert [(task.title, task.paths) for task in planned.tasks] == [
        ("Guard mean", ("stats.py",)), ("Describe it", ("notes.txt", "docs/a.md")),
    ]  # fmt: skip
    assert read_plan("### Task 1: x\n" * 21).fault


def test_declining_the_ruling_too_is_no_pass():
    table = planning({"task1/*": "DECLINE: no", "ruling1/*": "DECLINE: no"})
    assert table.rule("You must fix it.").outcome == (3, "ruling-unmet")


def test_a_task_that_failed_can_be_declined_and_is_dropped():
    table = planning({"task1/author/mend*": "DECLINE: it cannot pass"}, test="t", runs=failing("task1/author")).run()
    assert (table.outcome, built(table), table.asks["task2/author"].commit) == (
        (3, "declined"),
        ["task2/author"],
        "head",
    )


def test_no_blocker_of_the_final_review_is_lost():
    for form in ("[high] a.py:2 — x", "[blocking] a.py:2 — x", "a.py:2 [critical] x", "1. **Critical** a.py:2 — x"):
        first, _ = read_findings(f"{form}\n[minor] a.py:3 — y").items
        assert (first.weight.serious, first.path) == (True, "a.py"), form
    assert len(read_findings("".join(f"[critical] a.py:{n} — x\n" for n in range(1, 15))).items) == 14


def test_without_a_command_a_task_must_not_break_the_projects_own_tests():
    table = planning(test_budget=90, survey=Survey((FoundSuite("pytest"),)), runs=failing("task2/author"))
    assert built(table) == ["task1/author", "task2/author/mend"]
    assert "IT BROKE" in table.brief("task2/author/mend")
    assert "None breaks a test that was run." in table.record.outcome.detail


def test_tests_that_were_failing_or_cannot_run_stop_no_plan():
    table = planning(test_budget=90, survey=Survey((FoundSuite("pytest"),)))
    assert (table.outcome, built(table)) == ((0, "built"), ["task1/author", "task2/author"])
    assert "Untested: 2 commits. `pytest` could not be run: there is no sandbox." in table.record.outcome.detail


def test_a_point_about_the_fix_of_another_is_put_to_the_author_too_but_not_for_ever():
    script = {
        "review1/r1/reviewer2": MINOR + AGREE,
        "review2/r1/reviewer1": "[minor] stats.py:1 — the new guard has no test\nNothing covers it.\n\n" + AGREE,
        "review3/r1/reviewer1": "[minor] stats.py:2 — a comment is out of date\nIt says more.\n\n" + AGREE,
    }
    table = planning(script)
    assert keys(table, "point*") == ["point1/author", "point2/author"]
    assert (table.outcome, table.states) == ((0, "built"), {"O1": "resolved", "O2": "resolved", "O3": "open"})
    assert "--uphold O3` asks for a fix" in verdict_document(table.record)
    assert table.rule(uphold=["O3"]).states["O3"] == "resolved"
    assert "out of date. Fixed in commit-rulin" in verdict_document(table.record)
    refused = planning({**script, "ruling1/*": "DECLINE: it is current"}).rule(uphold=["O3"])
    assert "out of date. The author left it: it is current" in verdict_document(refused.record)


def test_a_declined_point_is_not_put_again():
    other = "[minor] stats.py:1 — the guard has no test\nNothing covers it.\n\n"
    table = planning({"review1/r1/reviewer2": MINOR + other + AGREE, "point1/*": "DECLINE: it is usual"})
    assert keys(table, "point*") == ["point1/author", "point2/author"]


def test_a_commit_names_a_long_task_in_whole_sentences():
    table = planning(task="# Guard mean. " + "It must " + "really " * 60 + "hold.\nMore.")
    assert table.asks["task1/author"].work.reason.endswith("Part of the plan: Guard mean.")
