"""What a brief holds of the objections and of the other side's move: what this turn must judge, each thing once."""

import re
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from git_debate.core.echoes import squeezed
from git_debate.core.events import Tried
from git_debate.core.proofs import expected, own_lines
from git_debate.core.replay import Ask
from git_debate.core.text import one_line
from git_debate.core.topic import Role
from git_debate.core.values import Argument, Disposition, Fix, Objection, Proof
from git_debate.reports.wording import tail

# After these answers nobody doubts what the proof shows.
_GRANTS_THE_FACTS = (Disposition.CONCEDE, Disposition.CONTEST, Disposition.INTENDED)
_FAILURE = re.compile(r"FAIL|[Ee]rror|panic|^E |^not ok|[Aa]ssert|[Ee]xpected")
_TELLING_LINES = 8
_TELLING_WIDTH = 200
_EMPTY_FENCE = re.compile(r"^[ \t]*(`{3,}|~{3,}).*\n\s*\1[ \t]*$\n?", re.MULTILINE)
_EDIT_BLOCK = re.compile(r"^(`{3,})edit .*\n<{7} SEARCH\n(?s:.*?)^>{7} REPLACE\n\1$", re.MULTILINE)
_SETUP_BLOCK = re.compile(r"^(`{3,})setup\n((?s:.*?))^\1$", re.MULTILINE)
_BARE_VERDICT = re.compile(r"VERDICT: DISAGREE\b.{0,200}")


class ShownRun(Struct, frozen=True):
    run: Tried
    output: str


class ShownProof(Struct, frozen=True):
    proof: Proof
    script: str  # empty if the objection's text has it, or it is not in dispute
    runs: Sequence[ShownRun]
    passes_now: bool


class Dispute(Struct, frozen=True):
    objection: Objection
    text: str
    proofs: Sequence[ShownProof]
    arguments: Sequence[Argument]
    has_scripts: bool


def is_settled(objection: Objection, ask: Ask) -> bool:
    """Its fix is approved, and no proof of it fails on the code under debate."""
    scripts = {proof.script for proof in objection.proofs if proof.confirmed}
    fails = any(run.script in scripts and run.commit == ask.commit and not run.passed for run in ask.sees.runs)
    return objection.fix is Fix.APPROVED and not fails


def dispute(objection: Objection, ask: Ask, brief: bool) -> Dispute:
    """It is `brief` for a seat that can look up the rest in the transcript."""
    proofs = [proof for proof in objection.proofs if proof.confirmed or proof == objection.proofs[-1]]
    in_doubt = not (brief and ask.role is Role.REVIEWER and proofs and _is_beyond_doubt(objection, proofs, ask))
    claim = objection.claim
    shown = []
    for proof in proofs:
        runs = [run for run in ask.sees.runs if run.script == proof.script and not run.not_run]
        script = proof.body if in_doubt and proof.script != claim.proof else ""
        shown_runs = _shown_runs(runs, proof, brief) if in_doubt else []
        shown.append(ShownProof(proof, script, shown_runs, _passes_now(proof, ask)))
    text = claim.text if in_doubt else _EMPTY_FENCE.sub("", claim.prose)
    arguments = [_without_script(argument, proofs) for argument in objection.arguments[-2:]]
    return Dispute(objection, text, shown, arguments, in_doubt)


def _is_beyond_doubt(objection: Objection, proofs: Sequence[Proof], ask: Ask) -> bool:
    """The fault is shown, and either the author grants that or the revision has passed every proof."""
    answer = objection.answer
    if not answer or not all(proof.confirmed for proof in proofs):
        return False
    return answer.word in _GRANTS_THE_FACTS or all(_passes_now(proof, ask) for proof in proofs)


def _passes_now(proof: Proof, ask: Ask) -> bool:
    """A proof with a caveat, such as that it only reads the source, vouches for no fix."""
    latest = [run for run in ask.sees.runs if (run.script, run.commit) == (proof.script, ask.commit)]
    return bool(latest) and all(run.passed for run in latest) and not proof.why


def _without_script(argument: Argument, proofs: Sequence[Proof]) -> Argument:
    """A proof that came with an answer is given with its runs."""
    response = argument.response
    body = next((proof.body for proof in proofs if proof.script == response.proof), None)
    if not body:
        return argument
    text = _EMPTY_FENCE.sub("", response.text.replace(body, ""))
    return replace(argument, response=replace(response, text=text.strip()))


def _shown_runs(runs: Sequence[Tried], proof: Proof, brief: bool) -> list[ShownRun]:
    """Once a proof has failed as predicted, its latest failure tells all. No output is given twice."""
    if brief and proof.confirmed:
        runs = [run for run in runs if not run.passed][-1:]
    shown: list[ShownRun] = []
    for run in runs:
        output = "" if run.passed else failure(run, brief)
        shown.append(ShownRun(run, "" if any(output == each.output for each in shown) else output))
    return shown


def failure(run: Tried, brief: bool) -> str:
    """What it printed or, in `brief`, the lines that tell what went wrong."""
    if not brief:
        return tail(run.printed)
    prediction = "" if run.test else expected(run.script)
    predicted = [line for line in own_lines(run) if prediction in squeezed(line)] if prediction else []
    lines = [line for line in run.printed.split("\n") if line.strip()]
    telling = predicted[-1:] or [line for line in lines[:-2] if _FAILURE.search(line)][-_TELLING_LINES:] + lines[-2:]
    return "\n".join(dict.fromkeys(one_line(line, _TELLING_WIDTH) for line in telling))


def rest_of_the_move(ask: Ask, covered: Sequence[Objection], edits_shown: bool) -> str:
    """The other side's move, without what it says of the objections that the brief has `covered` in its own way."""
    move = _EDIT_BLOCK.sub("", ask.sees.opponent) if edits_shown else ask.sees.opponent
    setups = "".join(proof.setup for objection in covered for proof in objection.proofs)
    move = _SETUP_BLOCK.sub(lambda block: "" if block[2] in setups else block[0], move)
    for objection in covered:
        claim = objection.claim
        move = _without_point(move, claim.title, claim.text)
        for argument in objection.arguments[-2:]:
            head, _, text = argument.response.text.partition("\n")
            move = _without_point(move, head, text, objection.id)
            if subject := argument.response.subject:
                move = _without_point(move, subject, "", "Subject")
    rest = re.sub(r"\n{3,}", "\n\n", move).strip()
    # The objections are the reasons for such a verdict.
    return "" if _BARE_VERDICT.fullmatch(rest) else rest


def _without_point(move: str, head: str, text: str, mark: str = "") -> str:
    """A point is a line with its mark that ends in its head, and the text below. What is not found so is kept."""
    start = move.find(head) if head else -1
    while start >= 0:
        begins, ends = move.rfind("\n", 0, start) + 1, start + len(head)
        below = move[ends:].lstrip()
        if mark in move[begins:start] and move[ends : ends + 1] in "\n" and below.startswith(text.strip()):
            return move[:begins] + below.removeprefix(text.strip())
        start = move.find(head, ends)
    return move
