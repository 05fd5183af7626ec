"""What a discussion, a panel and a tournament tell of their result."""

import html
import shlex

import pytest
from msgspec.structs import replace

from git_debate.core.events import Noted
from git_debate.core.notes import Compared, Crowned, Preference, Scored, Standing
from git_debate.core.record import Record
from git_debate.core.text import headline
from git_debate.reports.markdown import inline
from git_debate.reports.results import details, sections
from tests.support.formats import CONVERGED, OPPOSE, command, discussion, judging, panel, shown, tournament
from tests.support.table import FAIL


def told(record):
    """What the terminal prints, by heading."""
    return {each.heading: "\n".join([each.quote, *each.lines]).strip() for each in sections(record) if each.chief}


def with_note(record, is_it, note):
    events = [replace(e, note=note) if isinstance(e, Noted) and is_it(e.note) else e for e in record.events]
    return Record(record.id, events)


def test_a_panel_tells_its_dissent_and_each_voices_first_and_last_position():
    script = {"r1/realist": "POSITION: Wait.", "r2/realist": "POSITION: Hm.", "r3/realist": "POSITION: Buy one."}
    result = told(panel(script, rounds=3).record)
    assert result["Dissent"] == "The realist did not agree: Buy one."
    assert result["How the realist (scripted) moved"] == "Opened: Wait.\nEnded in round 3, not agreeing: Buy one."


def test_a_panel_tells_what_its_challenge_did():
    script = {
        "*/challenge": "<think>Hidden.</think>\nIt loses jobs.",
        "r2/*": CONVERGED,
        "r3/moderator": "POSITION: Use a durable queue.\n[CONVERGED]",
        "r3/realist": "Not so.",
    }
    result = told(panel(script).record)
    assert result["The sceptic's challenge, as devil's advocate in round 2"].split("\n") == [
        "It loses jobs.",
        "In their next turn, the realist did not agree to the answer.",
        "The moderator before it: Use a queue.",
        "The moderator after it: Use a durable queue.",
    ]
    assert not {"Dissent", "Challenge"} & set(result)


def test_an_agreement_that_nobody_challenged_says_so():
    assert told(panel().record)["Challenge"].startswith("None was called")


def test_a_discussion_without_support_has_the_reviewers_own_words():
    assert told(discussion({"r?/reviewer": OPPOSE}, rounds=2).record)["The reviewer's last word"] == OPPOSE
    assert "The reviewer's last word" not in told(discussion().record)


def test_every_other_debater_is_accounted_for():
    result = told(tournament({"answer/debater6*": FAIL, "match1/judge?": judging("STANDS")}).record)
    assert result["What eliminated the others"].split("\n") == [
        "debater2 lost council round 1 to debater1, 88 to 90.",
        "debater3 lost match 2 to debater2, 86 to 88.",
        "debater4 lost match 1 to debater1, 84 to 90. An attack stood: [major] it has a gap.",
        "Too low at triage for a match: debater5 (82).",
        "No answer came from debater6.",
    ]
    assert "answer/debater6" in result["Missing outputs"]


def test_a_match_that_nobody_judged_is_no_defeat():
    result = told(tournament({"match2/judge*": FAIL}).record)
    assert "debater2 is out because no judge decided match 2." in result["What eliminated the others"]


def test_the_judges_reasons_a_split_and_a_fatal_flaw_are_told():
    winner = Standing("debater1", (80, 84), goes_on=True, reasons=("It is short.", ""))
    loser = Standing("debater4", (83, 83), fatal=True, flaw="It divides by zero.")
    match = Scored("match", 1, (winner, loser))
    result = told(
        with_note(tournament().record, lambda n: isinstance(n, Scored) and n.stage == "match" and n.number == 1, match)
    )
    assert "Match 1: 82 points, against 83 for debater4 (fatal flaw)." in result["Why it won the tournament"]
    assert 'The judges split, 80 to 83 and 84 to 83. A judge: "It is short."' in result["Why it won the tournament"]
    assert "83 to 82, on a fatal flaw." in result["What eliminated the others"]
    assert "Fatal flaw: It divides by zero." in result["What eliminated the others"]


def test_a_baseline_that_won_or_split_the_judges_is_told():
    record = tournament(baseline="worth 100").record
    assert told(record)["Against the baseline"].startswith("The baseline won, so keep your old answer.")
    judges = Preference("champion", 90, 85, "It is whole."), Preference("baseline")
    split = with_note(record, lambda note: isinstance(note, Compared), Compared("neither", judges))
    assert told(split)["Against the baseline"].split("\n")[1:] == [
        "The judges split.",
        "Blind judge 1 gave the new answer 90 and the baseline 85, and prefers the new answer. It is whole.",
        "Blind judge 2 prefers the baseline.",
    ]


def test_a_comparison_is_not_told_of_a_later_answer():
    record = tournament(baseline="worth 10").record
    later = Record("id", [*record.events, Noted("ruling1/crowned", Crowned("debater1", True, "It is preferred."))])
    assert "Against the baseline" not in told(later)
    assert details(later)["tournament"]["baseline"] is None


@pytest.mark.parametrize(("flags", "code"), [([], 0), (["--rounds", "1"], 3)])
def test_the_command_that_goes_on_from_a_discussion_works_as_printed(world, flags, code):
    ended = world.run(*command(world, "discuss"), "--yes", *flags)
    assert ended.code == code
    (line,) = (line for line in ended.out.split("\n") if "git debate rule" in line)
    assert line.strip() in world.read("verdict.md")
    assert line.strip() in html.unescape(world.run("show", "--format", "html").out)
    before = len(world.calls)
    assert world.run(*shlex.split(line)[2:]).code == 0
    author, reviewer, _ = world.calls[before:]
    assert all("It is no reason to agree." in call["brief"] for call in (author, reviewer))


@pytest.mark.parametrize("name", ["panel", "tournament"])
def test_show_the_verdict_and_the_page_say_all_that_the_terminal_does(world, name):
    out = world.run(*command(world, name), "--yes").out
    points = [line.removeprefix("  - ") for line in out.split("\n") if line.startswith("  - ")]
    assert len(points) > 3
    assert f"`git debate show {world.folders[0].name}` and verdict.md add" in out
    page = html.unescape(world.run("show", "--format", "html").out)
    for text in (world.run("show").out, world.read("verdict.md").replace("\\", ""), page):
        assert [point for point in points if point not in text] == []


def test_a_voice_whose_mark_stayed_unclear_is_told_with_its_last_position():
    unclear = "POSITION: Buy one.\n\nIf that is accepted, then [CONVERGED]"
    table = panel({"r3/realist*": unclear}, rounds=3)
    assert all(move.fault for started, move in table.record.moves if started.key.startswith("r3/realist"))
    assert told(table.record)["Dissent"] == "The realist did not agree: Buy one."


def test_what_the_judges_write_reaches_the_result():
    def comparing(ask):
        scores = [f"SCORE {letter}: {value:g}" for letter, value in shown(ask).items()]
        return "\n".join([*scores, "REASON: It is whole.", f"PREFER: {max(shown(ask), key=shown(ask).get)}"])

    script = {"match1/judge?": judging(more="REASON A: It is clear.\nREASON B: It is clear."), "*/baseline": comparing}
    result = told(tournament(script, baseline="worth 70").record)
    assert "gave the new answer 99 and the baseline 70, and prefers the new answer. It is whole." in str(result)
    assert all("It is clear." in result[each] for each in ("Why it won the tournament", "What eliminated the others"))


def test_the_author_who_only_proposed_is_not_said_to_have_no_stance():
    record = discussion({"r?/author": "Use a queue.", "r1/reviewer": OPPOSE}).record
    (table,) = (each.table for each in sections(record) if each.heading == "Stances")
    assert table[1:] == (("1", "proposed", "OPPOSE"), ("2", "not given", "SUPPORT"))


def test_a_summary_keeps_its_paragraphs_and_says_when_nothing_is_disputed():
    result = told(discussion({"*/closing": "POSITION: Yes.\n\nIt is cheap.\nAGREED: A\nB\nDISPUTED: none"}).record)
    assert (result["Final position"], result["Agreed"]) == ("Yes.\n\nIt is cheap.", "A\nB")
    assert result["Still disputed"] == "Nothing."


def test_an_assumption_from_before_the_users_answer_is_not_told_as_a_ground():
    script = {
        "r1/moderator": "POSITION: Wait.\nASSUMPTION: Jobs are rare.",
        "r2/moderator": "POSITION: Wait.\nQUESTION: How many jobs?\nOPTION: Few\nOPTION: Many\nDEFAULT: Few",
    }
    table = panel(script, interview=True, answers=["Many"])
    result = told(table.record)
    assert result["What the answer rests on"] == "How many jobs? Answered: Many"
    assert result["Assumed before your last answer, which overrides them where they differ"] == "Jobs are rare."
    assert "An assumption is void" in table.brief("r2/sceptic")
    assert "Jobs are rare." in told(panel(script, interview=True, answers=[""]).record)["What the answer rests on"]


def test_the_preference_for_the_synthesis_is_told_once():
    assert told(tournament().record)["Why it won the tournament"].count("prefers the synthesis") == 1


def test_a_code_span_that_must_be_escaped_does_not_upset_the_next():
    assert inline(r"Both `\t` and `;` work") == r"Both \`\\t\` and `;` work"


def test_a_title_ends_with_a_sentence_or_else_with_a_word():
    assert headline("Add a cache. It must expire in time.", 25) == "Add a cache."
    assert headline("Add a cache, e.g. Redis, that expires", 28) == "Add a cache, e.g. Redis,…"
