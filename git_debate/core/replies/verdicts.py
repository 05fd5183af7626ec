"""The VERDICT line."""

import re
from itertools import takewhile

from git_debate.core.replies.lines import Kind, Line, trimmed, without_pictures
from git_debate.core.replies.wording import HEDGE, UNFINISHED, has_reservation
from git_debate.core.text import one_line
from git_debate.core.values import Verdict

_WORD = r"(DISAGREE|AGREE|NEEDS[-_ ]USER)"
_AFRESH = "final|overall|review|revised|updated|corrected|correction|amended|new|actual"
_LABEL = re.compile(
    rf"\[?(?:(?:my|the) )?(?:(?:{_AFRESH}) ){{0,2}}verdict(?: \((?:{_AFRESH})\)|, (?:{_AFRESH}))?"
    r" ?(?:[:=→—–]+|-+>? |$) ?(.*)",
    re.I,
)
# Below an AGREE, these are enough to take it back.
_RETRACTION = re.compile(r"(?-i:DISAGREE|NEEDS.USER)|^(?:provided|assuming|only if|let me(?! know))\b", re.I)
_APART = r"$|[-—–―:.,;!(。，\]]"
_VALUE = re.compile(rf"[\[(\"'“]?{_WORD}(?![\w?]|-\w| \?)[\])\"'”]?(.*)", re.I | re.A)
_CHOICES = re.compile(rf"[<\[({{]?{_WORD}(?: ?(?:[|/]|,? or |,) ?{_WORD}| - {_WORD}(?: -|$))|<[^>]*>", re.I)


def unqualified(rest: str, connectives: str) -> str | None:
    """What follows a word that gives way, or None where it hedges: "resolved once fixed" resolves nothing."""
    rest = without_pictures(rest.strip())
    apart = re.match(rf"{_APART}|(?:{connectives})\b", rest, re.I)
    return trimmed(rest) if apart and not HEDGE.search(trimmed(rest)) else None


def is_verdict(line: Line) -> bool:
    # Four spaces make a code block.
    return line.kind is Kind.SAID and line.indent < 4 and _LABEL.match(line.plain) is not None


def read_verdict(lines: list[Line], blocked: bool) -> tuple[Verdict | None, str, str]:
    """The verdict and its reason, or else what is wrong with it. A blocker in the reply accounts for a reservation."""
    found: dict[Verdict, str] = {}
    fault = ""
    used = None  # the line below a bare label, once it has been read as that label's value
    filled = [line for line in lines if line.text.strip()]
    for index, line in enumerate(filled):
        if not is_verdict(line):
            is_later = Verdict.AGREE in found and line.kind is Kind.SAID and line is not used
            if is_later and _RETRACTION.search(line.plain):
                fault = f'takes its AGREE back: "{one_line(line.plain, 160)}"'
            continue
        value, below = _LABEL.sub(r"\1", line.plain, count=1), filled[index + 1 : index + 20]
        if not value and below and below[0].kind is Kind.SAID and re.match(rf".{{0,20}}{_WORD}", below[0].plain, re.I):
            line = used = below.pop(0)
            value = "" if is_verdict(line) else line.plain
        if not (value := without_pictures(value)) or _CHOICES.match(value):
            continue
        match = _VALUE.match(value)
        rest = without_pictures(match[2]) if match else ""
        wrapped = [each.text.strip() for each in takewhile(_continues, below)]
        reason = " ".join([trimmed(rest) and line.after(trimmed(rest)), *wrapped]).strip()
        if not match:
            fault = f'has a verdict that is none of AGREE, DISAGREE and NEEDS-USER: "{one_line(value, 160)}"'
        elif match[1].upper() == Verdict.AGREE and (why := why_no_agreement(rest, reason, blocked)):
            fault = f'has an AGREE that {why}: "{one_line(" ".join([value, *wrapped]), 160)}"'
        else:
            verdict = Verdict(re.sub("[_ ]", "-", match[1].upper()))
            found[verdict] = reason or found.get(verdict, "")
    if len(found) > 1:
        return None, "", f"has more than one verdict: {' and '.join(found)}"
    # An unreadable verdict beside an AGREE may be its retraction. Beside any other, it takes nothing away.
    if not found or (fault and Verdict.AGREE in found):
        return None, "", fault
    return *found.popitem(), ""


def _continues(line: Line) -> bool:
    return line.kind is Kind.SAID and not line.starts and not is_verdict(line) and not line.plain.startswith("[")


def why_no_agreement(rest: str, reason: str, blocked: bool) -> str:
    if UNFINISHED.search(reason or rest):
        return "is unfinished"
    runs_on = not re.match(rf"{_APART}|because\b|since\b", rest, re.I)
    hedged = has_reservation(re.sub("[`*]", "", reason)) and not blocked
    return "comes with a condition or a reservation" if runs_on or hedged else ""


def read_question(lines: list[Line], reason: str) -> str:
    """The question as it was put. Where the verdict's reason only alludes to it, it stands in the text above."""
    if re.search("[?？]", reason):
        return reason
    said = "\n".join(line.text if line.kind is Kind.SAID and not is_verdict(line) else "" for line in lines)
    paragraphs = [paragraph.strip() for paragraph in re.split(r"\n{2,}", said) if paragraph.strip()]
    asked = [paragraph for paragraph in paragraphs if re.search("[?？]", paragraph)]
    return "\n".join([*asked, reason]).strip() or "\n".join(paragraphs[-1:]) or "No question was given."
