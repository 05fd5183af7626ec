from git_debate.core.events import Tried
from git_debate.core.notes import Built, Document, Raised
from git_debate.core.suites import FoundSuite, Survey
from git_debate.formats.plan.replies import read_plan
from git_debate.formats.shared.findings import read_findings
from git_debate.reports.documents import verdict_document
from tests.support.formats import PLAN, keys, planning
from tests.support.table import FAIL


def failing(*commits):
    return lambda trial: (1, "IT BROKE") if trial.commit.removeprefix("commit-") in commits else (0, "")


def built(table):
    return [note.commit.removeprefix("commit-") for note in table.record.notes(Built) if note.commit]


def test_the_stages_in_their_order():
    table = planning(test="make test", runs=failing())
    assert table.keys == [
        "r1/author/study", "r1/debater1", "r1/debater2", "r2/debater1", "r2/debater2", "r3/debater1", "r3/debater2",
        "r4/author/plan", "task1/author", "task2/author", "final/debater1", "final/debater2",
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
    assert "<r" not in table.brief("final/debater1")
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


def test_what_the_final_review_has_fixed():
    shared, style = "[minor] stats.py:2 — the guard hides an empty list\n", "[style] stats.py:1 — rename xs\n"
    first = f"{shared}{style}[major] api.py:9 — None crashes report()\n[minor] a.py:1 — a lone doubt"
    table = planning({"final/debater1": first, "final/debater2": shared.replace("hides", "masks") + style})
    assert [table.asks[key].work.subject for key in keys(table, "fix*")] == [
        "Fix: None crashes report()", "Fix: the guard hides an empty list",
    ]  # fmt: skip
    assert built(table)[2:] == ["fix1/author", "fix2/author"]
    assert [point.finding.title for point in table.record.notes(Raised) if not point.to_fix] == [
        "a lone doubt",
        "rename xs",
    ]


def test_the_final_review_can_be_skipped_but_not_be_silent():
    assert not keys(planning(skip_final=True), "final/*")
    assert planning({"final/debater2*": "Looks nice."}).outcome == (4, "seat-failed")


def test_a_declined_blocker_goes_to_the_referee():
    table = planning({"final/debater1": "[critical] a.py:1 — it leaks", "fix1/author": "DECLINE: a.py:3 closes it"})
    assert table.outcome == (3, "declined")
    assert table.rule("Close it anyway.").outcome == (0, "ruled")
    assert built(table)[-1] == "ruling1/author"


def test_reading_a_plan():
    planned = read_plan(f"- Task 1: an overview\n\n{PLAN}```\n### Task 3: only code\n```")
    assert [(task.title, task.paths) for task in planned.tasks] == [
        ("Guard mean", ("stats.py",)), ("Describe it", ("notes.txt", "docs/a.md")),
    ]  # fmt: skip
    assert read_plan("### Task 1: x\n" * 21).fault


def test_declining_the_ruling_too_is_no_pass():
    table = planning({"final/debater1": "[critical] a.py:1 — it leaks", "[fr][iu]*1/author": "DECLINE: no"})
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
