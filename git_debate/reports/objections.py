"""An objection as it bears on the change that was submitted: its line, its words and its lasting name."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Mapping

from git_debate.core.diffs import numbered
from git_debate.core.policy import is_outstanding
from git_debate.core.record import Record
from git_debate.core.values import Finder, Fix, Objection, State

FIX_READY = "fix ready"

_PROOF = re.compile(r"^ *(`{3,}|~{3,}) *proof\b.*?^ *\1 *$", re.MULTILINE | re.DOTALL)


def _shown_lines(patch: str) -> dict[int, str]:
    """The lines of the new file that the diff shows, by number."""
    return {new: line[1:] for line, _, new, inside in numbered(patch) if inside and line[:1] in " +"}


def _squeezed(line: str) -> str:
    return "".join(line.split())


def head_lines(record: Record, patches: Mapping[str, str]) -> dict[str, int | None]:
    """Each objection's line at the head. It may have been raised against a revision, or against an earlier commit."""
    paths = {objection.claim.path or "" for objection in record.tally.objections}
    shown = {path: _shown_lines(patches.get(path, "")) for path in paths}
    return {o.id: _head_line(o, shown[o.claim.path or ""], record.topic.change.head) for o in record.tally.objections}


def _head_line(objection: Objection, shown: Mapping[int, str], head: str) -> int | None:
    line, source = objection.claim.line, _squeezed(objection.claim.source)
    if not line or line < 1:
        return None
    carried = objection.round == 0 and bool(objection.owners)
    if objection.commit in ("", head) and not carried:
        return line
    alike = [number for number, text in shown.items() if source and _squeezed(text.strip()[:300]) == source]
    return min(alike, key=lambda number: abs(number - line), default=None)


def is_advice(objection: Objection) -> bool:
    """A minor point that stands. It waits for nobody's answer."""
    return not objection.blocker and objection.stands


def came_with_a_fix(objection: Objection) -> bool:
    """The review of a fix reads nothing else, so what it finds is that fix's, unless a proof shows otherwise."""
    if objection.finder is Finder.FIX_REVIEW:
        return not objection.is_shown_on_the_head
    return objection.only_in_a_revision


def own_blockers(record: Record) -> list[Objection]:
    """Those that stand against the user's code."""
    return [objection for objection in record.tally.blockers if in_the_change(objection, record)]


def state_word(objection: Objection) -> str:
    if objection.intended:
        return "intended"
    is_left_as_it_is = objection.shown_state is State.OPEN and objection.fix is not Fix.APPROVED
    return "advice" if is_advice(objection) and is_left_as_it_is else objection.shown_state


def plain_state(objection: Objection, is_applied: bool = False) -> str:
    """The ledger calls a fault resolved once its fix is accepted. To a person it is there until that is applied."""
    if objection.state is not State.RESOLVED:
        return state_word(objection)
    if objection.revision is None and objection.fix is not Fix.COMMITTED:
        return "closed"
    is_in_the_code = is_outstanding(objection, is_applied) and not came_with_a_fix(objection)
    return FIX_READY if is_in_the_code else "fixed"


def in_the_change(objection: Objection, record: Record) -> bool:
    """A fault that a revision resolves is still there until that revision is applied."""
    taken = record.tally.commits_up_to(record.applied.revision) if record.applied else []
    if came_with_a_fix(objection) and objection.commit not in taken:
        return False
    return is_outstanding(objection, applied=record.has_the_fix(objection))


def fingerprinted(record: Record) -> Iterator[tuple[Objection, str]]:
    """By the text of the line, since its number moves and a model words its title anew each time."""
    seen: Counter[str] = Counter()
    # Those on equal lines are counted, and one from a later round must not take the number of an earlier one.
    for objection in sorted(record.tally.objections, key=lambda o: (o.round, o.claim.line or 0)):
        claim = objection.claim
        identity = f"{claim.path}\0{_squeezed(claim.source or claim.quote or claim.title)}"
        digest = hashlib.sha256(identity.encode(errors="backslashreplace")).hexdigest()[:32]
        seen[digest] += 1
        yield objection, f"{digest}:{seen[digest]}"


def prose(objection: Objection) -> str:
    """The reviewer's words without the proof, which is shown with its runs."""
    return (_PROOF.sub("", objection.claim.text) if objection.proofs else objection.claim.text).strip()
