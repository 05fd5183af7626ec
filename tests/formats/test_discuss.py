import pytest

from git_debate.formats.discuss import read_stance
from git_debate.formats.shared.replies import read_summary
from git_debate.reports.documents import verdict_document
from git_debate.reports.json_result import result
from tests.support.formats import OPPOSE, SUPPORT, discussion
from tests.support.table import FAIL


def test_it_ends_on_the_reviewers_support_and_the_author_sums_up():
    table = discussion({"r1/reviewer": OPPOSE, "r2/reviewer": "STANCE: UNCERTAIN"})
    assert table.outcome == (0, "agreed")
    assert table.keys[-3:] == ["r3/author", "r3/reviewer", "r3/author/closing"]
    assert "<r1/author>" in table.brief("r1/reviewer")
    assert "It is weak." in table.brief("r2/author")
    assert all(f"<r{n}/author>" in table.brief("r3/author/closing") for n in (1, 2, 3))
    details = result(table.record)["discuss"]
    assert [details[key] for key in ("position", "agreed", "disputed")] == [
        "Use a queue.",
        "It must be durable.",
        "Its size.",
    ]
    verdict = verdict_document(table.record)
    assert "| 1 | UNCERTAIN | OPPOSE |\n| 2 | UNCERTAIN | UNCERTAIN |\n| 3 | UNCERTAIN | SUPPORT |" in verdict
    assert "| 2 | reviewer, critique | unknown | unknown | 0.0 s |" in verdict
    assert "0 of 7 turns continued" in verdict


def test_the_authors_support_ends_nothing_and_the_cap_escalates():
    table = discussion({"r?/author": SUPPORT, "r?/reviewer": OPPOSE})
    assert table.outcome == (3, "round-cap")
    assert table.keys[-1] == "r5/author/closing"
    assert "does not support" in table.brief(table.keys[-1])


def test_a_reply_without_a_stance_gets_one_retry():
    assert discussion({"r1/reviewer": "Fine by me."}).outcome == (0, "agreed")
    table = discussion({"r1/reviewer*": "Fine by me."})
    assert table.outcome == (3, "malformed")
    assert "Fine by me." in table.brief("r1/reviewer/retry")


@pytest.mark.parametrize("key", ["r1/author", "r1/reviewer", "r1/author/closing"])
def test_a_failed_call_is_no_agreement(key):
    assert discussion({key: FAIL}).outcome == (4, "seat-failed")


def test_a_ruling_reopens_it():
    table = discussion({"r1/reviewer": OPPOSE}, rounds=1).rule("It must be cheap.")
    assert table.outcome == (0, "agreed")
    assert "It must be cheap." in table.brief("r2/reviewer")


@pytest.mark.parametrize(
    ("text", "stance"),
    [
        ("**Stance:** support", "SUPPORT"),
        ("## STANCE: SUPPORT — it holds", "SUPPORT"),
        ("STANCE: SUPPORT\nOn reflection:\nSTANCE: OPPOSE", None),
        ("STANCE: OPPOSE unless it is bounded", "OPPOSE"),
        ("STANCE: SUPPORT if it is bounded", None),
        ("STANCE: SUPPORT, OPPOSE or UNCERTAIN", None),
        ("STANCE: SUPPORTIVE", None),
        ("> STANCE: SUPPORT", None),
        ("```\nSTANCE: SUPPORT\n```", None),
        ("<think>\nSTANCE: SUPPORT\n</think>\nHm.", None),
        ("I cannot give STANCE: SUPPORT", None),
    ],
)
def test_stances(text, stance):
    assert read_stance(text).stance == stance


def test_a_summary_without_labels_is_the_position():
    assert read_summary("Use a queue.").position == "Use a queue."
    assert read_summary("## Final position\nA\n\n**Still disputed:** B").disputed == "B"


def test_a_condition_below_the_stance_is_a_condition():
    assert read_stance("STANCE: SUPPORT\n\nBut only if you add locking first.").fault
    assert not read_stance("But it holds.\nSTANCE: SUPPORT\n\nThanks.").fault
