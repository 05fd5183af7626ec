"""Reading a judge's FLAW lines. One eliminates an answer, so it counts only where it plainly states a flaw."""

import re
from collections.abc import Sequence

from git_debate.core.replies.lines import Line
from git_debate.core.replies.wording import CONTRAST, FAULT, NEGATION, asserts_harm, praises, says_nothing
from git_debate.formats.shared.fields import SEPARATOR, Field, UnclearError, fields

_LETTERS = r"(?:answers? )?(?P<letters>(?-i:[A-Z])(?:(?:, | and | & | ?/ ?)(?-i:[A-Z]))*)\b"
# "Flaws:" and "Flaw in A:" also head a judge's remarks on lesser faults, so those forms count only in capitals.
_LABEL = rf"(?:fatal flaws?|(?-i:FLAWS?)|flaw(?= \w\b))(?:(?: in| for| of)? \(?{_LETTERS}\)?)?"
_LETTERS_FIRST = re.compile(rf"{_LETTERS}{SEPARATOR}", re.I)
_CLAUSE_END = re.compile(rf"[.;,:!] |[.!]$| ?[—–]| \(| - | (?:{CONTRAST.pattern})", re.I)

_FOUND = (
    r"(?:f[io]u?nd|verif\w+|identif\w+|confirm\w*|detect\w*|observ\w+|seen?|saw|spot\w*|note\w*|report\w*|flag\w*|add)"
)
_GRAVE = r"(?:fatal(?! (?:error|exception|signal|case|path))|disqualifying)"
_OF_THE_SEARCH = (
    rf"(?:(?:that|which|we|can|could|would|have|has|had|is|are|was|were|be|been|able|to|of|in|for|on|at|by|worth|so"
    rf"|far|here|this|the|it|my|myself|own|answer|[A-Z]|time|all|me|nature|a|new|else|further|independently|additional|above|any"
    rf"|apparent|evident|present|obvious|serious|significant|major|critical|consequence|either|such|as|{_GRAVE}"
    rf"|remain\w*|left|exists?|stands?|applicable|after|revision|checking|testing|inspection|{_FOUND})\b ?)*"
)
_KIND = rf"(?:(?:{_GRAVE}|verifi\w+|confirmed|real|such|new|other|further|additional|serious|major|critical|known) )*"
_NO_FLAW = rf"(?:no|zero) {_KIND}{FAULT}"
_DENIALS = (
    rf"(?:there (?:is|are|was|were) )?(?:none|nothing|nil|n/a|no|not(?= \w)|{_NO_FLAW}) ?{_OF_THE_SEARCH}",
    rf"(?:i |we )?(?:\w+ )?{_FOUND} (?:none|nothing|{_NO_FLAW}) ?{_OF_THE_SEARCH}",
    rf"(?:i |we )?(?:\w*(?: ?not|n['’]t)|(?:was |am )?unable to) {_FOUND} "
    rf"(?:one|anything|(?:an?|any)(?: {_KIND}{FAULT})?) ?{_OF_THE_SEARCH}",
    rf"(?:it|(?:the )?answer|(?:answer )?[A-Z]) ha(?:s|ve) (?:none|{_NO_FLAW}) ?{_OF_THE_SEARCH}",
)
_DENIAL = re.compile("|".join(f"(?:{denial})" for denial in _DENIALS), re.I)
_NOT_FATAL = re.compile(
    rf"(?:(?:{NEGATION.pattern})(?: \S+){{0,10}} |non-?){_GRAVE}(?: {FAULT}| ones?| level)? ?{_OF_THE_SEARCH}$", re.I
)
# A real flaw speaks of the answer. These words speak of the judging, or take the flaw half back.
_OF_THE_JUDGING = re.compile(
    rf"\b(?:{_GRAVE}|flaws?|attacks?|(?:i|we)(?! \w+ that)|K\d+|beyond|significan\w+|worth|warrant\w*)\b", re.I
)
_SLIGHT = re.compile(
    r"^(?:only |just |a |some )*(?:minor|slight\w*|small|possibl\w+|potential\w*|perhaps|maybe|arguably|probably"
    rf"|unverified|unclear|omitted|skipped|see)\b|^<.*>$|(?:\bnot|n['’]t|\bnon)[ -]?(?:\w+ ){{0,2}}{_GRAVE}\b"
    r"|\bi (?:\w+ ?not|\w+n['’]t) (?:verif|confirm)",
    re.I,
)
_EXCEPTION = re.compile(r"\b(?:except|other than|apart from|aside from|besides)\b(?! (?:for )?K\d)", re.I)


def read_flaws(lines: Sequence[Line], letters: Sequence[str]) -> dict[str, str]:
    """By the answer's letter."""
    flaws: dict[str, str] = {}
    denied = set()
    for field in fields(lines, _LABEL):
        named = field.label["letters"] or field.label["aside"] or ""
        plain, text = field.plain, field.text
        if not named and (first := _LETTERS_FIRST.match(plain)):
            named, plain, text = first["letters"], plain[first.end() :], plain[first.end() :]
        about = [letter for letter in re.findall(r"\b[A-Z]\b", named) if letter in letters]
        if not _states_a_flaw(plain, field):
            denied.update(about)
        elif not about:
            raise UnclearError(f"It does not say which answer has this flaw: {field.quoted}.")
        else:
            flaws.update({letter: flaws.get(letter, text) for letter in about})
    if both := sorted(denied & set(flaws)):
        raise UnclearError(f"It says both that {both[0]} has a fatal flaw and that it has none.")
    return flaws


def _states_a_flaw(text: str, field: Field) -> bool:
    text = text[:1000].strip("[] ").removeprefix("(")
    first = _CLAUSE_END.split(text, maxsplit=1)[0].strip(" )")
    rest = text[len(first) :]
    calls_it_slight = bool(_NOT_FATAL.search(first))
    if not re.search(r"\w", text) or calls_it_slight or _DENIAL.fullmatch(first):
        turn = "".join(CONTRAST.split(rest)[1:])
        is_grave = re.search(rf"\b(?:{_GRAVE}|unusable)\b", turn, re.I) and not NEGATION.search(turn)
        if not (is_grave or _EXCEPTION.search(rest) or (asserts_harm(turn) and not calls_it_slight)):
            return False
    elif not _may_be_no_flaw(first, text, field.label["aside"] or ""):
        return True
    raise UnclearError(
        f"It is unclear whether this is a fatal flaw that you verified: {field.quoted}. "
        "If it is, begin with what the answer does wrong. If it is not, leave the line out."
    )


def _may_be_no_flaw(first: str, text: str, aside: str) -> bool:
    if _SLIGHT.search(text) or _SLIGHT.search(aside):
        return True
    clauses = [clause.strip(" ()") for clause in _CLAUSE_END.split(text)]
    if any(_DENIAL.fullmatch(clause) or _NOT_FATAL.search(clause) for clause in clauses) or says_nothing(first):
        return True
    if NEGATION.search(first):
        is_bare_none = re.match(r"none (?!of |is |are |gets? |values? )", first, re.I)
        return bool(is_bare_none or _OF_THE_JUDGING.search(first))
    return praises(" ".join(first.split()[-1:])) and not CONTRAST.search(text)
