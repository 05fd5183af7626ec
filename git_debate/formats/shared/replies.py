"""The grammars that several formats share. Decoration is forgiven; what is quoted or fenced is never a seat's word."""

import re
from collections.abc import Iterator, Sequence

from git_debate.core.citations import PLACE
from git_debate.core.parsed import Finding, Findings, Prose, Summary, Weight
from git_debate.core.replies.lines import Kind, Line, split_lines
from git_debate.core.replies.no_findings import says_nothing
from git_debate.core.replies.tags import read_tag

_WEIGHTS = {
    **dict.fromkeys(("fatal", "critical"), Weight.FATAL),
    **dict.fromkeys(("major", "blocker"), Weight.MAJOR),
    "minor": Weight.MINOR,
    **dict.fromkeys(("style", "nit"), Weight.STYLE),
}
_WEIGHT = "|".join(_WEIGHTS)
_FINDING = re.compile(rf"(?:\[({_WEIGHT})\]|({_WEIGHT})(?= ?[:—–]| - | (?-i:[A-Z]) ?[:—–]))[ :—–-]*(.+)", re.I)
_PLACE = re.compile(r"([^\s:]*[./][^\s:]*\w|[^\s:]+(?=:\d))(?::(\d{1,9})(?:-\d+)?)? ?[:—–-]+ (.+)")
_AGAINST = re.compile(r"(?:[Aa]nswer )?([A-Z]) ?(?:[:—–]|- ) ?(.+)")
_NONE = re.compile(r"(?:none(?: found)?|n/a|nothing)\W*", re.I)
MAX_FINDINGS = 12  # beyond this only serious ones are kept


def is_said(line: Line) -> bool:
    return line.kind is Kind.SAID and line.indent < 4


def is_none(text: str) -> bool:
    return not text.strip() or bool(_NONE.fullmatch(text.strip()))


def labelled(lines: Sequence[Line], label: str) -> Iterator[re.Match[str]]:
    """Each line that begins with this pattern and a colon. The last group is the rest of the line."""
    pattern = re.compile(rf"(?:{label}) ?(?:[:=—–]|- ) ?(.*)", re.I)
    return (match for line in lines if is_said(line) and (match := pattern.fullmatch(line.plain)))


def values(lines: Sequence[Line], label: str) -> tuple[str, ...]:
    found = (match.groups()[-1].strip() for match in labelled(lines, label))
    return tuple(value for value in found if not is_none(value))


def sections(lines: Sequence[Line], start: re.Pattern[str]) -> Iterator[tuple[Line, re.Match[str], str]]:
    """Each line that fits, with the text between it and the next."""
    found = [(n, match) for n, line in enumerate(lines) if is_said(line) and (match := start.fullmatch(line.plain))]
    for (first, match), end in zip(found, [*(n for n, _ in found[1:]), len(lines)], strict=False):
        yield lines[first], match, "\n".join(line.text for line in lines[first + 1 : end]).strip("\n").rstrip()


def spoken(text: str) -> str:
    """Without a model's thinking."""
    return "\n".join(line.text for line in split_lines(text)).strip()


def read_prose(text: str) -> Prose:
    return Prose(fault="" if spoken(text) else "It holds thinking, and no reply.")


def read_summary(text: str) -> Summary:
    start = re.compile(r"(?:final |still )?(position|answer|agreed|agreements?|disputed|stuck)(?: ?:(.*))?", re.I)
    parts = {"position": "", "agreed": "", "disputed": ""}
    for line, match, body in sections(split_lines(text), start):
        name = {"ag": "agreed", "di": "disputed", "st": "disputed"}.get(match[1][:2].lower(), "position")
        parts[name] = f"{parts[name]}\n{line.after(match[2].strip()) if match[2] else ''}\n{body}".strip()
    position = parts["position"] or spoken(text)
    return Summary(position, parts["agreed"], parts["disputed"], fault=read_prose(text).fault)


def read_findings(text: str) -> Findings:
    """Silence is not a clean bill: a reply without findings must say so."""
    lines = list(map(_in_our_form, split_lines(text)))
    found = [_finding(line, match, body) for line, match, body in sections(lines, _FINDING) if not is_none(match[3])]
    if found or any(is_said(line) and re.fullmatch(r"no findings\W*", line.plain, re.I) for line in lines):
        found.sort(key=lambda finding: list(Weight).index(finding.weight))
        return Findings(tuple(f for number, f in enumerate(found) if f.weight.serious or number < MAX_FINDINGS))
    return Findings(fault="It has no finding in the form asked for, and no line NO FINDINGS.")


def _in_our_form(line: Line) -> Line:
    """Whatever a review would take for an objection is a finding here too."""
    tag = read_tag(line) if line.kind is Kind.SAID and not (is_said(line) and _FINDING.fullmatch(line.plain)) else None
    if tag and not tag.field and not says_nothing(tag.rest) and (tag.bracketed or PLACE.search(tag.rest)):
        return Line(f"[{tag.severity}] {line.after(tag.rest)}", line.kind)
    return line


def _finding(line: Line, match: re.Match[str], body: str) -> Finding:
    weight, title = _WEIGHTS[(match[1] or match[2]).lower()], match[3]
    if against := _AGAINST.fullmatch(title):
        return Finding(weight, line.after(against[2]), body, against=against[1])
    if place := _PLACE.fullmatch(title):
        return Finding(weight, line.after(place[3]), body, place[1], int(place[2]) if place[2] else None)
    return Finding(weight, line.after(title), body)


def worded(finding: Finding) -> str:
    place = f"{finding.path}{f':{finding.line}' if finding.line else ''} — " if finding.path else ""
    return f"[{finding.weight}] {place}{finding.title}\n{finding.text}".strip()
