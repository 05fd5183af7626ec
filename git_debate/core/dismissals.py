"""Whether a referee's dismissal covers an objection. A mistake would hide a real fault, so in doubt it does not."""

import re
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from git_debate.core.code import Block, Comparison, File, block_at, identifiers, module_of, short_name, split, squeezed
from git_debate.core.duplicates import about_other_things, account, code_names, telling_stems, words
from git_debate.core.proofs import expected
from git_debate.core.record import Record
from git_debate.core.values import Claim, Dismissal, Objection, Ruling

_MAX_TEXT = 2000


def in_its_function(claim: Claim, versions: Sequence[str]) -> Claim:
    """The claim with the function that it points into. `versions` are its file's texts, the latest first."""
    path = claim.path or ""
    blocks = split(path, File(versions[0])) if versions else {}
    block = block_at(blocks, claim.line, claim.quote)
    if block is None:
        return claim
    has_a_twin = any(other.body == block.body for other in blocks.values() if other is not block)
    return replace(claim, function=block.name, body="" if has_a_twin else block.body, after=_line_before(claim, block))


def _line_before(claim: Claim, block: Block) -> str:
    numbers = block.find(claim.quote.lstrip("+-")) or block.find(claim.source)
    if len(numbers) < 2:
        return ""
    own = min(numbers, key=lambda number: abs(number - (claim.line or 1)))
    return block.lines[block.numbers.index(own) - 1].strip()


def dismissed_by(record: Record, ruling: Ruling) -> list[Dismissal]:
    return [dismissal_of(each, ruling.text) for each in record.tally.objections if each.id in ruling.dismissed]


def dismissal_of(objection: Objection, reason: str) -> Dismissal:
    claim = objection.claim
    return Dismissal(
        path=claim.path or "",
        title=claim.title,
        quote=claim.source or claim.quote,
        reason=reason,
        function=claim.function,
        body=claim.body,
        after=claim.after,
        proof=objection.proof.script if objection.proof else "",
        text=account(claim)[:_MAX_TEXT],
    )


def covers(dismissal: Dismissal, claim: Claim) -> bool:
    if (claim.path or "") != dismissal.path:
        return False
    if None not in (dismissal.function, claim.function) and dismissal.function != claim.function:
        return False
    if dismissal.after != claim.after:
        return False
    function = short_name(claim.function or "")
    if dismissal.proof and claim.proof:
        if dismissal.proof.split() == claim.proof.split() and _tests_one_thing(claim.proof, function):
            return _same_line(dismissal, claim) or _calls(claim.proof, function) != set()
        if not _same_symptom(dismissal.proof, claim.proof):
            return False
        if _same_input(dismissal.proof, claim.proof, function):
            return _same_line(dismissal, claim)
    return _same_line(dismissal, claim) and _same_words(dismissal, claim)


def undismissed(findings: Iterable[Claim], dismissals: Iterable[Dismissal]) -> list[Claim]:
    """For the tool's own findings, whose titles differ in little but a digest."""
    known = {(dismissal.path, dismissal.title) for dismissal in dismissals}
    return [claim for claim in findings if (claim.path or "", claim.title) not in known]


def followed(dismissal: Dismissal, change: Comparison, renamed: Mapping[str, str]) -> Dismissal | None:
    """The dismissal at the place that its code has in the head. None if that could be one of several places."""
    path = renamed.get(dismissal.path, dismissal.path)
    home = change.new.blocks(path)
    if not dismissal.quote or (dismissal.function and dismissal.function in home):
        return replace(dismissal, path=path)
    holders = [block for block in change.new.all_in({path, *change.changed}) if block.find(dismissal.quote)]
    at_home = [block for block in holders if block.path == path]
    if dismissal.function is None:
        candidates = at_home
    elif dismissal.function:
        # Functions in two files may share a name, so that alone shows a move only if the change makes one.
        was_there = dismissal.function in change.old.blocks(dismissal.path)
        named = [block for block in holders if was_there and block.name == dismissal.function]
        candidates = [block for block in holders if block.body == dismissal.body or block in named]
    else:
        candidates = [
            block for block in holders if not block.name and (block in at_home or block.body == dismissal.body)
        ]
    if len(candidates) > 1:
        return None
    return _moved(dismissal, candidates[0]) if candidates else replace(dismissal, path=path)


def _moved(dismissal: Dismissal, block: Block) -> Dismissal:
    """An objection to the moved code names its new function and module, where the dismissed one named the old."""
    renames = {module_of(dismissal.path): module_of(block.path)}
    if short_name(dismissal.function or ""):
        renames[short_name(dismissal.function or "")] = short_name(block.name)

    def reworded(text: str) -> str:
        return re.sub(r"\w+", lambda word: renames.get(word[0], word[0]), text)

    return replace(
        dismissal,
        path=block.path,
        function=block.name,
        title=reworded(dismissal.title) if dismissal.function else dismissal.title,
        proof=reworded(dismissal.proof),
        text=reworded(dismissal.text),
    )


def _same_line(dismissal: Dismissal, claim: Claim) -> bool:
    lines = {squeezed(line.lstrip("+-")) for line in (claim.quote, claim.source)}
    return not dismissal.quote or squeezed(dismissal.quote.lstrip("+-")) in lines


def _same_symptom(one: str, other: str) -> bool:
    """One proof may expect "ZeroDivisionError" where another expects "division by zero"."""
    first, second = expected(one), expected(other)

    def within(part: str, whole: str) -> bool:
        return all(word in whole for word in words(part) if len(word) > 2)

    return within(first, second) or within(second, first)


def _tests_one_thing(script: str, function: str) -> bool:
    """A script that only runs the project's tests fails in the same way for many faults."""
    return bool(_calls(script, function)) or not re.search(r"test|spec|check", script, re.IGNORECASE)


def _calls(script: str, function: str) -> set[str]:
    """The arguments of each call of the function."""
    call = rf"\b{re.escape(function)}\(((?:[^()]|\([^()]*\))*)\)"
    return {squeezed(arguments) for arguments in re.findall(call, script)} if function else set()


def _same_input(one: str, other: str, function: str) -> bool:
    """Both scripts call the function with the same literal values, and with no others."""
    first = _calls(one, function)
    second = _calls(other, function)
    code = [re.sub(r"'[^']*'|\"[^\"]*\"", "", arguments) for arguments in first]
    return first == second and any(first) and not identifiers(code)


def _same_words(dismissal: Dismissal, claim: Claim) -> bool:
    """The new title says nothing that the dismissed objection did not, and little of the old title is left out."""
    if words(claim.title) == words(dismissal.title):
        return True
    if about_other_things(claim.title, dismissal.title):
        return False
    # Two faults of one line share its names, so only the other words count.
    names = " ".join([*code_names(claim.title), *code_names(dismissal.title), dismissal.quote])

    def stems(text: str) -> set[str]:
        return telling_stems(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text), names)

    old_title = stems(dismissal.title)
    new_title = stems(claim.title)
    if min(len(old_title), len(new_title)) < 2 or not new_title <= stems(f"{dismissal.title} {dismissal.text}"):
        return False
    return len(old_title & stems(account(claim))) >= 0.75 * len(old_title)
