"""Reading a plan, and the author's report on a piece of work."""

import re

from git_debate.core.parsed import Planned, Task, Worked
from git_debate.core.replies.lines import split_lines
from git_debate.formats.shared.replies import first_value, match_said, sections, values

MAX_TASKS = 20
_TASK = re.compile(r"task \d{1,3} ?[:.—–-] ?(?P<title>.+)", re.I)


def read_plan(text: str) -> Planned:
    lines = split_lines(text)
    if any(line.heading and match_said(_TASK, line) for line in lines):
        # Where the tasks have headings, a list of them elsewhere is only an overview.
        lines = [line for line in lines if line.heading or not match_said(_TASK, line)]
    tasks = []
    for line, match, body in sections(lines, _TASK):
        title = line.after(match["title"])
        tasks.append(Task(title, body, _paths(body)))
    if not 1 <= len(tasks) <= MAX_TASKS:
        return Planned(fault=f'It has {len(tasks)} tasks. Give 1 to {MAX_TASKS}, each under "### Task N: title".')
    decisions = values(lines, r"decision(?: \d+)?")
    return Planned(tuple(tasks), decisions)


def _paths(body: str) -> tuple[str, ...]:
    """Those on a task's "Files:" lines, without remarks in brackets."""
    paths = []
    for listed in values(split_lines(body), "files?"):
        for item in listed.split(","):
            path = re.sub(r"\(.*\)", "", item).strip()
            if path:
                paths.append(path)
    return tuple(paths)


def read_work(text: str) -> Worked:
    lines = split_lines(text)
    return Worked(declined=first_value(lines, "declined?"))
