"""Reviews in memory that end in each way that a person has to be told about."""

import dataclasses

from msgspec.structs import replace

from git_debate.core import policy
from git_debate.core.events import Applied, Closed, Started
from git_debate.core.record import Record
from git_debate.core.topic import Preset
from git_debate.core.values import Fix, Given, State
from tests.support.table import Table
from tests.support.world import AGREE, DISAGREE

FIX = "commit-r2/author"
TITLES = ("mean divides by zero", "the cache is never invalidated", "results are truncated", "a lock leaks")


def raised(number, proved=True, severity="major", title=None, who="anyone with an empty report"):
    """The objection that is to get this number."""
    proof = f"```proof\n# expect: boom{number}\ncheck {number}\n```\n" if proved else ""
    return f"[{severity}] stats.py:{number} — {title or TITLES[number - 1]}\nWho: {who}\n{proof}\n"


def review(script, failing=(), tests_fail_on=(), **options):
    """Each proof fails on the head alone, unless `failing` gives other commits for its number."""

    def runs(run):
        number = run.script.split()[-1]
        commits = tests_fail_on if run.test else dict(failing).get(number, ["head"])
        return (1, f"Error: boom{number}") if run.commit in commits else (0, "")

    return Table(script, runs=runs, **{"preset": Preset.QUICK, **options}).record


def passed(before="", **options):
    return review({"reviewer": before + AGREE}, **options)


def blocked(faults=1, fixed=0, proved=None, moves=(), **options):
    """The author fixes the first `fixed` of them, and concedes the others."""
    numbers = range(1, faults + 1)
    answers = "\n".join(f"O{n}: {'revise — mended' if n <= fixed else 'concede — true'}" for n in numbers)
    closings = "".join(f"O{n}: {'resolved' if n <= fixed else 'upheld'}\n" for n in numbers)
    script = {
        "r1/reviewer": "".join(raised(n, proved is None or n <= proved) for n in numbers) + DISAGREE,
        "r2/author": (answers, "tree1") if fixed else answers,
        "r2/reviewer": closings + (AGREE if fixed == faults else DISAGREE),
        **dict(moves),
    }
    return review(script, **options)


def carrying(*earlier, name="later"):
    """A later review, which the blockers of these settle without a call."""
    held = [objection for record in earlier for objection in record.tally.objections]
    carried = tuple(replace(each, state=State.OPEN, fix=Fix.NONE, origin=each.fault_key) for each in held)
    return dataclasses.replace(review({}, given=Given(carried=carried, settled=True)), id=name)


def fixes_in(*records):
    """As app.fixes.ready_fix finds them."""
    resolved = [(record, each) for record in records for each in record.tally.objections if not each.stands]
    return {objection.fault_key: (record, objection) for record, objection in resolved}.get


def applied(record, **fields):
    taken = dataclasses.replace(record, events=[*record.events, Applied(FIX, FIX, "main", **fields)])
    return dataclasses.replace(taken, events=[*taken.events, policy.closing(taken, record.outcome)])


def until_the_call(record, key):
    """As it was while that call was under way."""
    end = next(index for index, event in enumerate(record.events) if isinstance(event, Started) and event.key == key)
    return Record(record.id, record.events[: end + 1], running=True)


def ended(record, outcome):
    return Record(record.id, [*record.events, Closed(outcome)])
