"""The VERDICT line."""

import re
from itertools import takewhile

from git_debate.core.replies.lines import Kind, Line, without_pictures
from git_debate.core.values import Verdict

_WORD = r"(DISAGREE|AGREE|NEEDS[-_ ]USER)"
_AFRESH = "final|overall|review|revised|updated|corrected|correction|amended|new|actual"
_LABEL = re.compile(
    rf"\[?(?:(?:my|the) )?(?:(?:{_AFRESH}) ){{0,2}}verdict(?: \((?:{_AFRESH})\)|, (?:{_AFRESH}))?"
    r" ?(?:[:=→—–]+|-+>? |$) ?(.*)",
    re.I,
)
# Too loose a form to give a verdict in, but enough to take an AGREE back.
_RETRACTION = re.compile(
    rf"(?:(?:\w+[,:]? ){{0,3}}(?:{_AFRESH}|actually|wait|edit|update|reflection|thoughts?"
    r"|chang(?:e|ed|ing)|revis(?:e|ing))"
    r"\W{1,3}(?:\w+ ){0,2}verdict|verdict \((?!previous|earlier|last|if )[^()]{1,40}\))"
    r"(?: is(?: now)?| to| from AGREE to)?\W{1,4}(?:DISAGREE|NEEDS[-_ ]USER)\b",
    re.I,
)
_VALUE = re.compile(rf"[\[(\"'“]?{_WORD}(?![\w?]|-\w| \?)[\])\"'”]?(.*)", re.I)
_CHOICES = re.compile(rf"[<\[({{]?{_WORD}(?: ?(?:[|/]|,? or |,) ?{_WORD}| - {_WORD}(?: -|$))|<[^>]*>", re.I)
_SEPARATOR = r"[-—–―:.,;!(。，\]]"
_CONDITION = r"if|only|unless|provided|providing|once|after|pending|assuming|subject to|but|except|on condition|when"
# A dash opens the reason, where "only minor points remain" and "when it is empty, it returns 0" are no conditions.
_DASHED_CONDITION = re.compile(
    r"[-—–―:;,( ]+(?:but )?(?:only (?:if|when|once|after|in part|part(?:ly|ially))|if(?! anything)|once(?! again| more)"
    r"|provided|providing|unless|assuming|subject to|on (?:the )?condition|[as][so] long as|contingent|except"
    r"|conditional(?:ly| on| upon)|partially|partly|in part|pending (?:the|an?|fix(?:es)?|tests?|O\d+)"
    r"|(?:when|after) (?:(?:\S+ ){1,5}(?:is|are) )?(?:fixed|addressed|resolved))\b"
    r"|[.!] (?:but )?(?:only if|provided)\b",
    re.I,
)
_LATE_CONDITION = re.compile(r", provided\b|\bprovided that\b|\bbut only (?:if|once|after)\b|\bon condition\b", re.I)


def unqualified(rest: str, connectives: str) -> str | None:
    """What follows a word that gives way, or None where it hedges: "AGREE once fixed" is no agreement."""
    rest = without_pictures(rest.strip())
    if re.match(rf"[,(] ?(?:{_CONDITION}|partial(?:ly)?|partly|in part|mostly|conditional(?:ly)?)\b", rest, re.I):
        return None
    if _DASHED_CONDITION.match(rest):
        return None
    if rest and not re.match(rf"{_SEPARATOR}|(?:{connectives})\b", rest, re.I):
        return None
    return trimmed(rest)


def trimmed(rest: str) -> str:
    return re.sub(r"^(?:[—–―:,;!。，\] ]|[-.]+(?= |$))+", "", rest).strip()


def is_verdict(line: Line) -> bool:
    # Four spaces make a code block.
    return line.kind is Kind.SAID and line.indent < 4 and _LABEL.match(line.plain) is not None


def read_verdict(lines: list[Line]) -> tuple[Verdict | None, str]:
    found: dict[Verdict | None, str] = {}
    for index, line in enumerate(lines):
        if line.kind is Kind.SAID and not is_verdict(line) and _RETRACTION.match(line.plain):
            found[None] = ""
        if not is_verdict(line) or not (label := _LABEL.match(line.plain)):
            continue
        value = label[1]
        if not value:
            index = next((later for later in range(index + 1, len(lines)) if lines[later].text.strip()), index)
            if lines[index].kind is not Kind.SAID or not re.search(_WORD, lines[index].plain[:30], re.I):
                continue
            if is_verdict(lines[index]):
                continue
            value = lines[index].plain
        value = without_pictures(value)
        if not _CHOICES.match(value):
            verdict, reason = _read_value(value)
            wraps = value.endswith(tuple("-—–,"))
            if reason or wraps:
                reason = _whole_reason(lines, index, reason)
            if verdict is Verdict.AGREE and _LATE_CONDITION.search(reason):
                verdict = None
            if verdict is Verdict.AGREE and wraps and _DASHED_CONDITION.match(f"— {reason}"):
                verdict = None
            found[verdict] = reason or found.get(verdict, "")
    # An unreadable verdict beside an AGREE may be its retraction. Beside any other, it takes nothing away.
    if Verdict.AGREE not in found:
        found.pop(None, None)
    return next(iter(found.items())) if len(found) == 1 else (None, "")


def _read_value(value: str) -> tuple[Verdict | None, str]:
    if not (match := _VALUE.match(value)):
        return None, ""
    verdict = Verdict(re.sub("[_ ]", "-", match[1].upper().replace("ſ", "S").replace("İ", "I")))
    reason = unqualified(match[2], "because|since") if verdict is Verdict.AGREE else trimmed(match[2])
    return (None, "") if reason is None else (verdict, reason)


def _whole_reason(lines: list[Line], index: int, start: str) -> str:
    def wraps(line: Line) -> bool:
        return line.kind is Kind.SAID and bool(line.plain) and not is_verdict(line) and line.plain[0] != "["

    wrapped = takewhile(wraps, lines[index + 1 : index + 20])
    return " ".join([start and lines[index].after(start), *(line.text.strip() for line in wrapped)]).strip()


def read_question(lines: list[Line], reason: str) -> str:
    """The question as it was put. Where the verdict's reason only alludes to it, it stands in the text above."""
    if re.search("[?？]", reason):
        return reason
    said = "\n".join(line.text if line.kind is Kind.SAID and not is_verdict(line) else "" for line in lines)
    paragraphs = [paragraph.strip() for paragraph in re.split(r"\n{2,}", said) if paragraph.strip()]
    asked = [paragraph for paragraph in paragraphs if re.search("[?？]", paragraph)]
    return "\n".join([*asked, reason]).strip() or "\n".join(paragraphs[-1:]) or "No question was given."
