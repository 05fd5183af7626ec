"""A plan, and the author's report on a piece of work."""

import re

from git_debate.core.parsed import Planned, Task, Worked
from git_debate.core.replies.lines import split_lines
from git_debate.formats.shared.replies import is_said, sections, values

MAX_TASKS = 20
_TASK = re.compile(r"task \d{1,3} ?[:.—–-] ?(.+)", re.I)


def read_plan(text: str) -> Planned:
    lines = split_lines(text)
    found = list(sections(lines, _TASK))
    if any(line.heading for line, _, _ in found):  # then a list of the tasks elsewhere is only an overview
        lines = [line for line in lines if line.heading or not _TASK.fullmatch(line.plain) or not is_said(line)]
        found = list(sections(lines, _TASK))
    tasks = tuple(Task(line.after(match[1]), body, _paths(body)) for line, match, body in found)
    if not 1 <= len(tasks) <= MAX_TASKS:
        return Planned(fault=f'It has {len(tasks)} tasks. Give 1 to {MAX_TASKS}, each under "### Task N: title".')
    return Planned(tasks, values(lines, r"decision(?: \d+)?"))


def _paths(body: str) -> tuple[str, ...]:
    listed = ",".join(values(split_lines(body), "files?"))
    return tuple(path for path in (re.sub(r"\(.*\)", "", part).strip() for part in listed.split(",")) if path)


def read_work(text: str) -> Worked:
    return Worked(next(iter(values(split_lines(text), "declined?")), ""))
