"""What prose amounts to: nothing, praise, an alarm, a hedge, or an admission that the change was not read."""

import re

from git_debate.core.citations import PLACE


def _any_of(words: str, signs: str = "(?!)") -> re.Pattern[str]:
    """`signs` are pictures, and words of scripts that put no space between words."""
    return re.compile(rf"(?<!\w)(?:{words})(?![\w-])|{signs}", re.I)


FAULT = "(?:issue|finding|objection|problem|bug|concern|defect|point|blocker|fault|flaw|regression)s?"
# "No tests cover this problem" has the shape of "No new major problem". These words give it away.
_KINDS = r"(?: (?!(?:the|this|that|an?|of|for|to|on|in|is|are|tests?|checks?|guards?) )[\w\[\]/,-]{1,30}){0,5}"
_NOTHING = re.compile(
    rf"\(?(?:there \w+ |(?:i|we) (?:\w+ ){{0,2}})?(?:none|n/a|nil|no|\d+(?: {FAULT})?"
    r"|(?:nothing|\w*n['’o]t \w+ anything)(?: critical| major| blocking| else| new| or| that blocks(?: this \w+)?)*"
    rf"|(?:no|zero|0|\w*n['’o]t \w+ any){_KINDS} {FAULT})(?: were| was| ha\w+ been)?(?: found| \w+ed| remain\w*)?"
    r"(?: to \w+| (?:in|with|for|on|at) (?:this|the|these)(?: \w+){1,2}| here| this round| so far)*\)?"
    r"(?:[.!]?|(?P<remark>[.!] .*| ?[—–].*| - .*| \([^()]*\)\.?)| ?[,;|/·] ?(?:\S+ )?(?:\d+|none)\b.*)",
    re.I,
)
NEGATION = _any_of(r"no|not|\w+n['’]t|cannot|never|none|nothing|neither|without|kein\w*|pas|нет?", "[没无無未없]|なし")
CONTRAST = _any_of("(?<!all )but|however|(?:al)?though|except(?! clause)|only because|aber|mais|pero|но", "但|しかし")
_PRAISE = _any_of(
    r"correct(?:ly)?|right|fine|ok(?:ay)?|good|sound|safe(?:ly)?|clean|nice\w*|solid|intended|intentional\w*|expected"
    r"|deliberate\w*|unchanged|unaffected|harmless|as before|(?:check|verifi|confirm|review|examin|test|cover|trac)ed"
    r"|^checks|verification|strengths?|positives?|pass(?:es)?\b(?! \w)|works|matches|consistent|preserve[sd]|handles",
    "[✓✔☑✅👍🟢]",
)
_MILD = _any_of(
    r"minor|nits?|optional|non-?blocking|cosmetic|style|follow-up|(?:no\w*|\w+n['’]t) (?:\w+ ){0,2}block\w*|coverage"
    r"|[cw]ould (?:be (?:\w+er|more|improved)|help|benefit)|\w*n['’o]t (?:run|execute)|no (?:\w+ )?caller|pre-?existing"
)
# With these, a fault is one that the change mends, or that was looked for, or that the change did not bring.
_BYGONE = _any_of(
    r"fix(?:es|ing)?|(?<!be )(?:fixed|addressed|resolved)|prevent\w*|avoid\w*|guard(?:s|ed)|rejects|closes|resolves"
    r"|addresses|removes|previous\w*|earlier|old|original|was|used to|whether|looked|^before|would|tests?|O\d+"
)
_DEMAND = _any_of(
    r"(?:must|needs? to|ha(?:s|ve) to) be (?:fixed|addressed|resolved|corrected|reverted)|needs (?:a fix|fixing)"
    r"|(?:should be \w+ed|^fix\b[^.;]{0,80}) first|(?:be \w+ed|fix\b[^.;]{0,80}) before (?:\w+ ){0,3}(?:merg|ship)\w*"
    r"|(?:do not|don['’]t|(?:can|should|must) ?not(?: be)?|not (?:ready|safe) to) (?:merge|ship)\w*|required changes?"
    r"|request(?:ing)? changes|changes (?:are )?(?:requested|required)|blocks (?:the |this )?(?:merge|change|release)"
    r"|is an? (?:blocker|showstopper)|is (?:critical|major)\W*$|^(?:must|required)(?=:)"
    rf"|(?:one|two|three|[1-9]|an?) (?:critical|major|blocking) {FAULT}"
)
_HARM = _any_of(
    r"(?:crash(?:es)?|panics)(?! only| fix)|segfaults|deadlocks|leaks|corrupts|loses|breaks(?! on| out| the loop)|hangs"
    r"|bypasses|overflows|wipes|is (?:now )?(?:broken|wrong|incorrect|vulnerable|unsafe)|(?:returns|gives) \w* ?wrong"
    r"|incorrectly|fails for|no longer works|does(?: not|n['’]t) (?:handle|validate|close|escape)|has an? bug"
    r"|(?:^|a )regression(?! test)|sql injection|data loss|divi(?:des|sion) by zero|off.by.one"
)
_GRAVE = _any_of(
    r"(?:critical|major|blocking)(?! changes?| paths?| sections?| versions?| calls?)|blocker|severe|serious|fatal"
    r"|urgent|show.?stopper|deal.?breaker|[ps][0-2]|sev.?\w|[ck]r[ií]ti(?:sch|qu|sk|c[oa]s?\b)\w*|schwer\w*|graves?"
    r"|majeure?|mayor|blo[qc]+u?e?ante?|ernstig|hoch|alt[ao]|élevée?|krytyczn\w+|критич\w+|серь[её]зн\w+|блокир\w+",
    "严重|嚴重|重大|致命|阻塞|심각|치명|!!|[⚠🔴🟠🟥🚨❌⛔🛑❗‼✗✘]",
)
_CONDITION = (
    r"(?:only )?(?:if(?! anything| you (?:like|want|wish|would))|unless|provided(?! by)|providing|assuming|subject to"
    r"|once(?! again| more)|on (?:the )?condition|[as][so] long as|contingent|conditional\w*|except(?! clause)|modulo"
    r"|pending (?:the|an?|fix\w*|tests?|ci|O\d+)|(?:when|after) (?:\S+ ){0,6}(?:fixed|addressed|resolved|restored))"
)
HEDGE = re.compile(
    rf"(?:^|[,;(—–] ?|\b(?:but|fine|good|ok|acceptable|sound|merged?|ship) |\. (?=only|provided))(?:{_CONDITION})\b"
    r"|(?:^|[,(] ?)(?:only )?(?:part(?:ial)?ly|partial(?! \w)|in part|mostly|maybe|probably|not (?:yet|quite|fully))\b"
    r"|\b(?:tentative|provisional|preliminary|reluctant|with reservations|i guess|(?:not |un)(?:sure|certain)\b)",
    re.I,
)
UNFINISHED = re.compile(
    r"(?:(?<!-)[-—–,:(…]|\.\.\.|\b(?:and|but|or|the|because|if|(?<!it )(?<!as )is|todo|(?:so far|for now)\.?))\s*$"
    r"|^<.*>$|\b(?:let me|i will|i['’]ll|i still need to) (?:now |next )?(?:check|read|look|continue|review)",
    re.I,
)
_UNREAD = re.compile(
    r"(?:\b(?:i|we|and|but)(?:['’]m| am| was| were| have| could| can| did| do)? ?(?:not|n?['’]t|unable to|failed to|no)"
    r"|(?:^|[—–] )(?:unable to|could ?n['’o]t|cannot|failed to))(?: able to| been| way to| yet| fully| have)* "
    r"(?:read|open|access(?: to)?|seen?|view|review(?:ed)?|load|inspect|look\w* at) (?:(?:all|any|the rest)(?: of)? )?"
    r"(?:(?:the|this) )?(?:(?:full|whole|entire|actual|changed|remaining) )?(?:anything\W*$|[\w/-]+\.\w{1,5}(?![\w:(])"
    r"|(?:diff|patch|(?<!any )change|file|code|repo|repository)s?\b(?! (?:that|which|paths?|to|of|for|\w+ing)\b))"
    r"|\b(?:diff|patch) (?:(?:is|was|seems|appears)(?: to be)? (?:empty|missing|truncated|cut off|unreadable|too large"
    r"|not (?:provided|included|shown|available|visible))|could not be (?:read|opened))|\breview is (?:incomplete|part)"
    r"|\bno (?:diff|code) was (?:provided|shown)|\bi (?:have )?only (?:read|reviewed|saw) (?:the first|part|half)"
    r"|\bi ran out of|\bwithout (?:reading|seeing) the (?:diff|change)|\bich konnte .{0,40}nicht (?:lesen|öffnen)"
    r"|\bi (?:read|reviewed) nothing\W*$|\bai pas pu lire|\bno pude leer|не смог\w* прочит|我无法(?:读取|访问)",
    re.I,
)
# A seat without tools is shown little but the diff, and may say so.
_EXCUSED = _any_of(
    r"^if|^when|(?:other|another) parts?|outside|rest of the (?:code|repo\w*)|(?:on|from|only|beyond) the diff"
)


def says_nothing(text: str, remark: bool = True) -> bool:
    """Whether this is "None." or a count. A remark may follow, unless it makes an exception or may name a fault."""
    if not (match := _NOTHING.fullmatch(text)):
        return not re.search(r"\w", text)
    harmless = not CONTRAST.search(text) and (not PLACE.search(text) or is_calm(match["remark"] or ""))
    return harmless and (remark or not match["remark"])


def praises(text: str) -> bool:
    """What follows a "but" has the last word."""
    last = CONTRAST.split(text)[-1]
    return any(not NEGATION.search(last[: praise.start()][-12:]) for praise in _PRAISE.finditer(last))


def is_calm(text: str) -> bool:
    return bool(NEGATION.search(text) or _BYGONE.search(text) or _MILD.search(text)) or praises(text)


def is_grave(label: str) -> bool:
    """Whether a label holds a word or a sign, of any scale or language, for a serious fault."""
    return bool(_GRAVE.search(label)) and not is_calm(label)


def demands_a_fix(text: str) -> bool:
    return _asserts(_DEMAND, text)


def reports_harm(text: str) -> bool:
    """With neither a place nor a "but", such words mostly tell what the change is for."""
    return bool(PLACE.search(text) or CONTRAST.search(text)) and asserts_harm(text)


def asserts_harm(text: str) -> bool:
    return _asserts(_HARM, text)


def _asserts(phrase: re.Pattern[str], text: str) -> bool:
    """Whether some clause says this of the code as it is now, and neither denies nor approves it."""
    for clause in re.split(rf"[.;!?] |{CONTRAST.pattern}", text, flags=re.I):
        if match := phrase.search(clause):
            before, after = clause[: match.start()], clause[match.end() :]
            if not (is_calm(before) or praises(after) or re.search(r"\b(?:fixed|gone|closed|no more)\b", after)):
                return True
    return False


def has_reservation(reason: str) -> bool:
    """Whether an agreement with this reason is hedged. A "but" is let pass only before what is plainly slight."""
    excused = [_MILD.search(part) or praises(part) for part in CONTRAST.split(reason)[1:]]
    return bool(HEDGE.search(reason)) or demands_a_fix(reason) or asserts_harm(reason) or not all(excused)


def admits_not_reading(sentence: str) -> bool:
    return bool(_UNREAD.search(sentence)) and not _EXCUSED.search(sentence)
