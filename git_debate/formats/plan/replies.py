"""Reading a plan, and the author's report on a piece of work."""

import re
from collections.abc import Sequence

from git_debate.core.parsed import Planned, Task, Worked
from git_debate.core.replies.lines import CODE_SPAN, Kind, Line, split_lines, trimmed
from git_debate.formats.shared.fields import SEPARATOR, fields, is_label, is_said
from git_debate.formats.shared.replies import is_none, join_lines, sections, values

MAX_TASKS = 20
_TASK = re.compile(
    rf"task #?(?P<id>(?P<number>\d{{1,3}})(?:[a-z]|\.\d)?)(?: of \d+|/\d+)?(?: \([^()]*\))?"
    rf"(?:(?:(?![–—]\d){SEPARATOR}|[.)] )(?P<title>.*))?",
    re.I,
)
_FORM = 'each under a heading "### Task N: title"'


def read_plan(text: str) -> Planned:
    lines = _without_overview(split_lines(text))
    tasks = []
    headings = []
    for line, match, body in sections(lines, _TASK):
        title = line.after(match["title"]) if match["title"] else _title_in(body)
        if not title:
            return Planned(fault=f"Task {match['id']} has no title. Give the tasks {_FORM}.")
        tasks.append(Task(title, body, _paths(body)))
        headings.append(match)
    if not 1 <= len(tasks) <= MAX_TASKS:
        return Planned(fault=f"It has {len(tasks)} tasks. Give 1 to {MAX_TASKS}, {_FORM}.")
    if not _count_up(headings):
        ids = ", ".join(match["id"] for match in headings)
        return Planned(fault=f"Its tasks are numbered {ids}, so one is repeated or missing. Give each once, {_FORM}.")
    return Planned(tuple(tasks), values(lines, r"decision(?: #?\w?\d+| on [^:]{1,60})?"))


def _without_overview(lines: list[Line]) -> list[Line]:
    """Only the most prominent lines that name a task open one. The others merely speak of it."""
    prominence = {
        number: (line.heading > 0, line.is_title)
        for number, line in enumerate(lines)
        if is_said(line) and _TASK.fullmatch(line.plain)
    }
    highest = max(prominence.values(), default=None)
    # Within a task's text such a line is kept, as a quotation.
    return [
        line if prominence.get(number, highest) == highest else Line(line.text, Kind.QUOTED)
        for number, line in enumerate(lines)
    ]


def _count_up(headings: Sequence[re.Match[str]]) -> bool:
    ids = {match["id"].lower() for match in headings}
    numbers = {int(match["number"]) for match in headings}
    return len(ids) == len(headings) and numbers - {0} == set(range(1, max(numbers) + 1))


def _title_in(body: str) -> str:
    """The title of a task whose heading has only a number."""
    first = split_lines(body)[0]
    return re.sub(r"(?i)^title: ", "", first.plain) if is_said(first) and not is_label(first) else ""


def _paths(body: str) -> tuple[str, ...]:
    """Those that follow a task's "Files:", without the remarks about them."""
    paths = []
    for listed in values(split_lines(body), r"files?(?: to \w+| changed| touched)?"):
        # "Why:" ends no other value, since a decision's reason belongs to the decision.
        before_the_reason = re.split(r"(?i)(?:^| )[-*_ ]*why[*_]*:", listed)[0]
        bare = re.sub(r"(?<!\S)\([^()]*\)(?!/)", "", before_the_reason)
        for item in re.split(r"[,;] ?| and ", bare):
            named = re.split(r" [-—–] |(?<=`):", item)[0]
            spans = [span.strip("`") for span in CODE_SPAN.findall(named)]
            paths += spans or [trimmed(named).rstrip(". ")]
    return tuple(dict.fromkeys(filter(None, paths)))


def reason_of(task: Task) -> str:
    return " ".join(values(split_lines(task.text), "why")[:1])


def read_work(text: str) -> Worked:
    """The evidence for declining is all that follows the label, which may well be code."""
    for field in fields(split_lines(text), "declined?"):
        beside = field.label["value"].strip()
        below = join_lines(field.below).strip()
        is_wrapped = len(field.below) <= 1 or all(line.kind is Kind.SAID and not line.starts for line in field.below)
        if is_none(beside or field.plain or below):
            continue
        return Worked(declined=field.text if is_wrapped and field.text else f"{beside}\n{below}".strip())
    return Worked()
