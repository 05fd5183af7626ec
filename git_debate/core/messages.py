"""The commit message of a fix, in the style of the project's history.

The blind reviewer of a fix can read it, so it describes the change and holds nothing of the argument.
"""

import re
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence

from msgspec import Struct

from git_debate.core.code import module_of
from git_debate.core.diffs import is_test
from git_debate.core.text import one_line, without_colour
from git_debate.core.values import Objection, Response

FIX = "Fix: "  # it begins the title of work that is named after a fault
_WIDTH = 72
_LONGEST = 100  # a subject that would otherwise lose its meaning may be this long
_MAX_READ = 2000

# Git, and the services that run a project's checks, take these as orders.
_DIRECTIVE = re.compile(
    r"\[\s*(?:skip[\s_-][\w -]{2,20}|no[\s_-]+ci|[\w -]{2,20}[\s_-]skip)\s*\]|\*\*\*NO_CI\*\*\*|skip-checks:\s*true",
    re.I,
)
_LEADING = re.compile(r"(?:(?:fixup|squash|amend)!|[\s#;@!$%^&|:>*•]|-+\s)+", re.I)
_CONVENTIONAL = re.compile(
    r"(?:feat|fix|docs|style|refactor|perf|test|build|ci|chore|revert)(?:\(([^)]+)\))?!?: ", re.I
)
_AREA = re.compile(r"([\w./-]+(?:, ?[\w./-]+)*): ")
_ASIDE = re.compile(r" \([^()]*\)|, (?:such as|like|for example|e\.g\.) [^,]*,")
_CLAUSE = re.compile(r"[;,:] | [—–-] | (?=(?:because|so|since|which|instead|rather|when|if|while|and|but) )")
_DANGLING = re.compile(
    r"(?:\s+(?:a|an|the|and|or|but|of|to|in|on|at|by|for|with|from|as|is|are|that|its|no|not)|[\s,;:—–-])+$"
)
_VERB = re.compile(
    r"(?:I |we )?(?:now )?(?:(add|allow|check|clamp|convert|correct|escape|guard|handle|ignore|keep|limit"
    r"|preserve|raise|reject|remove|replace|restore|return|sort|strip|treat|use|validate)(?:e?d)?)"
    r" (?!(?:is|was|has|now|no|of)\b)",
    re.I,
)
_OF_THE_ARGUMENT = re.compile(r"\b(?:O\d+|you|your|I|reviewer|objection|proof|suggested|agreed?)\b", re.I)


class _Style(Struct, frozen=True):
    prefix: str  # such as "fix: " or "parser: "
    capital: bool
    is_conventional: bool = False


def subject_of(fixes: Sequence[tuple[Objection, Response]], paths: Sequence[str], history: Sequence[str]) -> str:
    """The author's own, or else one made from its answers, or else from the titles."""
    style = _style(history, paths)
    given = [subject for _, answer in fixes if (subject := _as_subject(answer.subject))]
    said = [action for _, answer in fixes if (action := _action(answer.text))]
    if subjects := list(dict.fromkeys(given or said)):
        first, *others = subjects
        subject = _joined([_styled(first, style), *(_cased(_split(other)[1], False) for other in others)])
        return _shortened(subject, _LONGEST if given else _WIDTH)
    return _of_faults([objection.claim.title for objection, _ in fixes], style)


def _of_faults(faults: Sequence[str], style: _Style) -> str:
    titles = list(filter(None, map(_as_subject, faults)))
    what = _joined(list(map(_in_a_sentence, titles))) if titles else "a fault found in review"
    if style.prefix:
        # A title tells what is wrong, and after a bare prefix it would read as what the commit does.
        lead = style.prefix + _cased("resolve" if style.is_conventional else "fix", style.capital)
        return f'{lead} "{_shortened(what, _LONGEST - len(lead) - 3)}"'
    return _shortened(f"{_cased('fix', style.capital)}: {what}", _LONGEST)


def body_of(objections: Sequence[Objection]) -> str:
    lines = ["What was wrong:"]
    for objection in objections:
        claim = objection.claim
        entry = _as_text(f"{claim.path}: {claim.title}" if claim.path else claim.title)
        # Git would drop a line that begins with a comment character when the commit is next edited.
        lines += textwrap.wrap(
            entry, _WIDTH, initial_indent="- ", subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
        )
    return "\n".join(lines)


def message_of_work(title: str, reason: str, paths: Sequence[str], history: Sequence[str]) -> str:
    """For a task of a plan. Each line of the reason becomes a paragraph."""
    if title.startswith(FIX):
        subject = _of_faults([title.removeprefix(FIX)], _style(history, paths))
    else:
        style = _style(history, paths, kind="feat")
        subject = _shortened(_styled(_as_subject(title) or "carry out a task", style), _LONGEST)
    lines = filter(None, map(_as_subject, reason.split("\n")))
    sentences = [_cased(line, True) + "." * (line[-1] not in "!?…") for line in lines]
    paragraphs = [textwrap.fill(each, _WIDTH, break_long_words=False, break_on_hyphens=False) for each in sentences]
    return "\n\n".join([subject, *paragraphs])


def _as_text(text: str) -> str:
    """One line, with nothing in it that acts on a terminal, on git or on a build."""
    line = " ".join(without_colour(text[:_MAX_READ]).split())
    line = "".join(letter for letter in line if unicodedata.category(letter) not in ("Cc", "Cf", "Cs"))
    while _DIRECTIVE.search(line):
        line = one_line(_DIRECTIVE.sub(" ", line))
    return one_line(line)


def _as_subject(text: str) -> str:
    line = _as_text(text)
    while True:
        if quoted := re.fullmatch(r"([\"'`])((?:(?!\1).)+)\1", line):
            line = quoted[2]
        elif leading := _LEADING.match(line):
            line = line[leading.end() :]
        else:
            return line.rstrip(". ")


def _action(answer: str) -> str:
    """The first sentence of an answer as an order, if it tells what was done and nothing else."""
    sentence = _as_subject(re.split(r"\n|[.;:] | [—–] ", answer.strip(), maxsplit=1)[0])
    verb = _VERB.match(sentence)
    rest = sentence[verb.end() :] if verb else ""
    if not verb or len(rest.split()) < 3 or _OF_THE_ARGUMENT.search(rest):
        return ""
    return f"{verb[1].lower()} {rest}"


def _style(history: Sequence[str], paths: Sequence[str], kind: str = "fix") -> _Style:
    """Whatever more than half of the subjects do."""
    texts = [_split(subject)[1] for subject in history]
    capital = 2 * sum(text[:1].islower() for text in texts) <= len(texts)
    conventional = [found for subject in history if (found := _CONVENTIONAL.match(subject))]
    areas = [found[1] for subject in history if (found := _AREA.match(subject))]
    code = [path for path in paths if not is_test(path)] or paths
    if 2 * len(conventional) > len(history):
        scope = next(_areas_of(code, [found[1] for found in conventional if found[1]]), None)
        return _Style(f"{kind}({scope}): " if scope else f"{kind}: ", capital, is_conventional=True)
    if 2 * len(areas) > len(history) and code:
        area = _as_subject(next(_areas_of(code, areas), module_of(code[0])))
        return _Style(f"{area}: " if area else "", capital)
    return _Style("", capital)


def _areas_of(paths: Sequence[str], known: Sequence[str]) -> Iterator[str]:
    """Those of the history that name one of these files, or a folder of theirs. The longest come first."""
    places = [f"/{place}/".lower() for path in paths for place in (path, path.rpartition(".")[0])]
    for area in sorted(known, key=len, reverse=True):
        if any(f"/{area.lower()}/" in place for place in places):
            yield area


def _split(subject: str) -> tuple[str, str]:
    """Its prefix, if it has one, and the rest."""
    prefix = _CONVENTIONAL.match(subject) or _AREA.match(subject)
    return (prefix[0], subject[prefix.end() :]) if prefix else ("", subject)


def _styled(subject: str, style: _Style) -> str:
    prefix, text = _split(subject)
    if style.is_conventional and not _CONVENTIONAL.match(subject):
        prefix = ""
    if prefix and not style.prefix:
        return subject
    return (prefix or style.prefix) + _cased(text, style.capital)


def _cased(text: str, capital: bool) -> str:
    """A first word that is code, or an abbreviation, stays as it is."""
    if not re.match(r"[A-Za-z][a-z]*(?:[ ']|$)", text):
        return text
    return (text[0].upper() if capital else text[0].lower()) + text[1:]


def _in_a_sentence(title: str) -> str:
    """A title's first word may be a name, such as None or Windows, so only an article loses its capital."""
    return _cased(title, False) if title.startswith(("A ", "An ", "The ")) else title


def _joined(parts: Sequence[str]) -> str:
    """As many as fit. The body lists every fault."""
    for end in range(len(parts), 1, -1):
        joined = f"{', '.join(parts[: end - 1])}, and {parts[end - 1]}"
        if len(joined) <= _LONGEST:
            return joined
    return parts[0]


def _shortened(text: str, most: int) -> str:
    """Asides go first, then whole clauses, and then whole words."""
    if len(text) > most:
        text = _ASIDE.sub("", text)
    if len(text) <= most:
        return text
    clause_ends = [found.start() for found in _CLAUSE.finditer(text) if most // 3 <= found.start() <= most]
    word_end = text.rfind(" ", most // 3, most + 1)
    # Some languages put no spaces between words.
    end = max(clause_ends, default=word_end if word_end > 0 else most)
    return _DANGLING.sub("", text[:end])
