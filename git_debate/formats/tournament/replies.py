"""Reading attacks, defences and judgements. A judgement that leaves anything out, or unclear, cannot be used."""

import re
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from itertools import dropwhile, takewhile

from git_debate.core.parsed import Defence, Fate, Findings, Judged
from git_debate.core.replies.lines import Line, split_lines
from git_debate.core.text import one_line
from git_debate.formats.shared.fields import (
    SEPARATOR,
    Field,
    UnclearError,
    fields,
    is_label,
    is_said,
    the_one,
    without_quotations,
)
from git_debate.formats.shared.findings import read_findings
from git_debate.formats.shared.replies import each_value, first_value, is_none, join_lines, match_said
from git_debate.formats.tournament.flaws import read_flaws
from git_debate.formats.tournament.scores import read_score

MAX_IDEAS = 5
CLOSE = 5  # Scores that are fewer points apart than this do not tell two answers apart.

_ANSWER = re.compile(r"[=\- ]*(?:my |final )*revised answer(?: \([^()]*\))?[=\- ]*(?:[:—–] ?(.*))?", re.I)
_NO_WHOLE_ANSWER = re.compile(
    r"\W*(?:(?:the |my )?answer (?:is |stands |remains )?)?"
    r"(?:unchanged|no changes?(?: needed)?|(?:the )?same as (?:before|above)|as (?:before|above)|see above)\W*",
    re.I,
)

_FATES = "stands|fixed|rejected"
_FATE = re.compile(
    rf"(?:^|[:|→—–.)\]] ?| - )(?:(?:still|it|is) )?\[?(?P<word>{_FATES})\]?"
    r"(?=$|[.,;:!] |[.!]$| ?[—–|(]| - | (?:because|since|as|by|in the|now)\b)",
    re.I,
)
_BUT = r"\W*(?:(?:but|though|only|as|an?|is|it|just) )*"
_HALF_A_FATE = re.compile(
    rf",? \(?(?:if|unless)\b|{_BUT}(?:part(?:ly|ial\w*)|in part|mostly|(?:or )?(?-i:{_FATES.upper()}))\b", re.I
)
_LESS_GRAVE = re.compile(rf"{_BUT}(?:minor|overstated|downgraded|not (?:as |so )?(?:fatal|major|grave))\b", re.I)
_ASIDES = re.compile(r"(?:\([^()]*\)? ?|\[[^\[\]]*\]? ?){0,2}")
_ATTACK_IDS = re.compile(r"(?:\| ?)?(?:\w+: )?(?:attacks? )?\[?(K\d{1,3}(?:(?:, | and |, and | & |/)K\d{1,3})*)\b\]?")

_CHOICE = re.compile(
    r"[\[(\"']?(?:answer )?(?P<choice>(?-i:[AB])|[ab](?=\W*$)|neither|tie)[\])\"']?"
    r"(?:$|[.!,;] (?!(?:or |answer )?(?-i:[AB])(?:\W*$| or))|[.!]$| ?[—–:(]| - "
    r"| (?:because|since|over|by|narrowly|is (?:clearly |slightly )?(?:better|stronger))\b)",
    re.I,
)
_CHOICES = re.compile(r"\W*A(?:,| ?[|/]) ?B,?(?: or| ?[|/])? ?NEITHER\W*", re.I)
_CONDITION = re.compile(r"\b(?:if|unless|otherwise|depending)\b", re.I)
_AFTERTHOUGHT = re.compile(
    r"\W*(?:correction|actually|wait|edit:|on (?:reflection|second thought)|scratch that"
    r"|(?:let me|i(?:['’]ll| will| should)?) (?:revise|correct|lower|raise|change|adjust|meant?))"
    r".*(?:\d|\b(?-i:[A-Z])\b(?<!I))",
    re.I,
)


def read_defence(text: str) -> Defence:
    lines = split_lines(text)
    labels = [(number, match) for number, line in enumerate(lines) if (match := match_said(_ANSWER, line))]
    answers = []
    for (number, match), end in zip(labels, [*(number for number, _ in labels[1:]), len(lines)], strict=False):
        beside = lines[number].after(match[1]) if match[1] else ""
        answers.append(f"{beside}\n{join_lines(lines[number + 1 : end])}".strip())
    whole = {answer for answer in answers if answer and not _NO_WHOLE_ANSWER.fullmatch(answer)}
    if len(whole) > 1:
        return Defence(fault='It has more than one "REVISED ANSWER:". Give only the one that you mean.')
    if not whole:
        return Defence(fault='It has no line "REVISED ANSWER:" with the whole answer below it.')
    return Defence(rebuttal=join_lines(lines[: labels[0][0]]).strip(), answer=whole.pop())


def read_criticism(letters: Sequence[str], text: str) -> Findings:
    """Where several answers are attacked at once, each finding must say which it is about."""
    findings = read_findings(text)
    if len(letters) > 1 and any(finding.against not in letters for finding in findings.items):
        return Findings(fault=f"Each finding must name its answer, one of {', '.join(letters)}, after its weight.")
    return findings


def read_triage(letters: Sequence[str], text: str) -> Judged:
    lines = split_lines(text)
    try:
        scores = _scores(lines, letters)
    except UnclearError as error:
        return Judged(fault=str(error))
    return Judged(scores, ideas=_ideas(lines)[:MAX_IDEAS], reasons=_reasons(lines, letters))


def read_scores(letters: Sequence[str], attacks: Sequence[str], text: str, slight: Container[str] = ()) -> Judged:
    """`slight` are the attacks that claim to be no more than minor."""
    lines = split_lines(text)
    try:
        scores = _scores(lines, letters)
        fates = _fates(lines, attacks, slight)
        flaws = read_flaws(lines, letters)
    except UnclearError as error:
        return Judged(fault=str(error))
    return Judged(scores, fates, flaws, reasons=_reasons(lines, letters))


def read_preference(text: str) -> Judged:
    """The preference decides. Scores are kept where both are clear, and must then bear it out."""
    lines = split_lines(text)
    scores: dict[str, float] = {}
    with suppress(UnclearError):
        scores = _scores(lines, "AB")
    stated = [field for field in fields(lines, "(?:i )?prefer(?:red|ence)?") if not _CHOICES.fullmatch(field.head)]
    try:
        choice = the_one((_choice_in(field) for field in stated if field.plain), "preference")
        _refuse_afterthoughts(lines, "prefer")
    except UnclearError as error:
        return Judged(fault=str(error))
    if not choice:
        return Judged(fault="It has no PREFER line with A, B or NEITHER.")
    lead = scores["A"] - scores["B"] if scores else 0
    if {"A": lead < 0, "B": lead > 0, "NEITHER": abs(lead) >= CLOSE}[choice]:
        given = f"A {scores['A']:g} and B {scores['B']:g}"
        return Judged(fault=f"It prefers {choice}, and yet scores {given}. Make the two agree.")
    return Judged(scores, prefers=choice, reason=first_value(lines, "reason"))


def _choice_in(field: Field) -> str:
    match = _CHOICE.match(field.head)
    if not match or _CONDITION.search(re.split(r"[.!] ", field.head)[0]):
        raise UnclearError(f"Its preference is not plainly one of A, B and NEITHER: {field.quoted}.")
    return match["choice"].upper().replace("TIE", "NEITHER")


def _scores(lines: Sequence[Line], letters: Sequence[str]) -> dict[str, float]:
    scores = {letter: score for letter in letters if (score := read_score(lines, letter)) is not None}
    if unscored := [letter for letter in letters if letter not in scores]:
        raise UnclearError(f"It has no SCORE line, from 0 to 100, for {', '.join(unscored)}.")
    _refuse_afterthoughts(lines, "score")
    return scores


def _refuse_afterthoughts(lines: Sequence[Line], label: str) -> None:
    """Prose below the last value with this label may correct it, in words that cannot be read with certainty."""
    said = [line for line in lines if is_said(line)]
    for line in takewhile(lambda line: not (is_label(line) and label in line.plain[:40].lower()), reversed(said)):
        if _AFTERTHOUGHT.match(line.plain):
            raise UnclearError(f'It corrects itself: "{one_line(line.plain, 160)}". Give only what you mean.')


def _fates(lines: Sequence[Line], attacks: Sequence[str], slight: Container[str]) -> dict[str, Fate]:
    remarks: dict[str, list[str]] = {attack_id: [] for attack_id in attacks}
    for attack_id, text in _on_attacks(lines):
        remarks.get(attack_id, []).append(text)
    fates = {}
    for attack_id in attacks:
        if fate := _fate_in(remarks[attack_id], attack_id, attack_id in slight):
            fates[attack_id] = fate
    if unjudged := [attack_id for attack_id in attacks if attack_id not in fates]:
        raise UnclearError(f"It does not say plainly STANDS, FIXED or REJECTED of {', '.join(unjudged)}.")
    return fates


def _on_attacks(lines: Sequence[Line]) -> Iterator[tuple[str, str]]:
    """The rest of each line that opens with an attack's id, and the lines below it that open with a fate."""
    ids: list[str] = []
    for line in filter(is_said, lines):
        text = without_quotations(line.plain)
        if opening := _ATTACK_IDS.match(text):
            ids, text = re.findall(r"K\d+", opening[1]), text[opening.end() :].strip()
        elif verdict := re.fullmatch(rf"(?:verdict|status|result){SEPARATOR}(.*)", text, re.I):
            text = verdict[1]
        elif is_label(line) or line.heading:
            ids = []
        elif not re.match(_FATES.upper(), text):
            continue
        yield from ((attack_id, text) for attack_id in ids)


def _fate_in(remarks: Sequence[str], attack_id: str, is_slight: bool) -> Fate | None:
    """A judge may reason about an attack before it rules, but what comes after the ruling must agree with it."""
    words = []
    for text in dropwhile(lambda text: not _fate_words(text), remarks):
        found = _fate_words(text)
        is_qualified = any(_is_qualified(match, is_slight) for match in found)
        if is_qualified or (not found and re.search(_FATES.upper(), text)):
            raise UnclearError(f'It is unclear what becomes of {attack_id}: "{one_line(text, 160)}". Give one word.')
        words += [match["word"].upper() for match in found]
    word = the_one(words, f"word for {attack_id}")
    return Fate(word.lower()) if word else None


def _is_qualified(match: re.Match[str], is_slight: bool) -> bool:
    """An attack stands only if it is as grave as it claims, so a grave one cannot stand as a minor one."""
    rest = match.string[match.end() :]
    stands_as_grave = match["word"].lower() == Fate.STANDS and not is_slight
    return bool(_HALF_A_FATE.match(rest) or (stands_as_grave and _LESS_GRAVE.match(rest)))


def _fate_words(text: str) -> list[re.Match[str]]:
    """In a reason, "fixed" is an ordinary word. It rules only where it comes first, or is in capitals."""
    matches = _FATE.finditer(text)
    return [match for match in matches if match["word"].isupper() or _ASIDES.fullmatch(text, 0, match.start())]


def _ideas(lines: Sequence[Line]) -> tuple[str, ...]:
    ideas = each_value(lines, r"ideas?(?: #?\d+| (?:from )?[A-Z])?")
    return tuple(idea for idea in ideas if not is_none(idea))


def _reasons(lines: Sequence[Line], letters: Sequence[str]) -> dict[str, str]:
    reasons = {letter: first_value(lines, rf"reason (?:for )?(?:answer )?{letter}") for letter in letters}
    return {letter: reason for letter, reason in reasons.items() if reason}
