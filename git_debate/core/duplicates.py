"""Whether two objections are about one failure. The place alone does not tell: one line can hold two faults, and one
fault can be cited at two lines."""

import re
from collections.abc import Mapping, Sequence

from msgspec import Struct

from git_debate.core.proofs import expected
from git_debate.core.values import Claim, Disposition, Objection, ParsedReply, Response

_FILLER = frozenset(
    "a an and are as at be but by can does for from has if in is it its no not of on or so still that the this to "  # noqa: SIM905
    "when will with".split()
)
# True of nearly any fault, so they say nothing of which it is.
_GENERIC = "fails crashes raises throws breaks broken errors exception wrong incorrect returns causes makes bugs issue"
_EXPLAINED = 20  # distinct words, below which an overlap is chance
_NAME = re.compile(r"`([^`]{1,60}?)(?:\(\))?`|\b(\w+)\(|\b([a-z]\w*(?:_|[a-z][A-Z])\w+|\w*\d\w*)")


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def _stems(text: str) -> set[str]:
    # Four letters stand in for a stem: "divides" and "division" are one word then.
    return {word[:4] for word in words(text) if word not in _FILLER}


def telling_stems(text: str, without: str = "") -> set[str]:
    return _stems(text) - _stems(f"{without} {_GENERIC}")


def _overlap(one: str, other: str, without: str = "") -> float:
    first = telling_stems(one, without)
    second = telling_stems(other, without)
    return len(first & second) / min(len(first), len(second)) if first and second else 0.0


def code_names(title: str) -> set[str]:
    """The words that are code."""
    return {"".join(match).lower() for match in _NAME.findall(title)}


def about_other_things(one: str, other: str) -> bool:
    """Each names some code that the other does not mention."""
    only_in_one = any(name not in other.lower() for name in code_names(one))
    only_in_other = any(name not in one.lower() for name in code_names(other))
    return only_in_one and only_in_other


def _code(text: str) -> str:
    return "".join(text.lstrip("+-").split())


def _same_line(one: Claim, other: Claim) -> bool:
    same_quote = one.quote != "" and _code(one.quote) == _code(other.quote)
    return one.path == other.path and ((one.line is not None and one.line == other.line) or same_quote)


def reworded(one: Claim, other: Claim) -> bool:
    """Generous, as a mistake only brings the referee in early."""
    if one.proof and one.proof == other.proof:
        return True
    alike = _overlap(one.title, other.title)
    if one.path != other.path:
        return alike >= 0.8 and min(len(words(one.title)), len(words(other.title))) >= 4
    return alike >= (0.25 if _same_line(one, other) else 0.6)


def same_failure(one: Claim, other: Claim) -> bool:
    """Strict, as a mistake would hide one fault behind another, while a duplicate only costs an answer."""
    if one.proof and other.proof and one.proof.split() == other.proof.split():
        return True
    if about_other_things(one.title, other.title):
        return False
    # Reviewers who do not see each other word their titles and proofs apart, but explain a fault in the same terms.
    accounts = account(one), account(other)
    if all(len(_stems(text)) >= _EXPLAINED for text in accounts):
        # One mistake made in two files is two faults, unless one account leads to the other's file.
        linked = one.path == other.path or _leads_to(one, other) or _leads_to(other, one)
        # Two faults of one place share its nouns and their scenario, but seldom a word of their titles.
        if not _overlap(one.title, other.title):
            return linked and _overlap(*accounts) >= 0.65
        return linked and _overlap(*accounts) >= (0.5 if _same_line(one, other) else 0.6)
    return _titled_alike(one, other)


def _leads_to(one: Claim, other: Claim) -> bool:
    return any(cite.startswith(f"{other.path}:") for cite in one.cites)


def account(claim: Claim) -> str:
    """Without the quoted line and the proof, which two faults of one line would share."""
    prose = claim.prose.replace(claim.quote, "")
    return f"{claim.title} {prose}"


def _titled_alike(one: Claim, other: Claim) -> bool:
    expects = {expected(claim.proof or "") for claim in (one, other)}
    same_symptom = len(expects) == 1 and "" not in expects
    # Two faults of one function share its name, so only the other words count.
    alike = _overlap(one.title, other.title, " ".join(code_names(one.title) | code_names(other.title)))
    if len(expects - {""}) == 2:
        return alike >= 0.8 and one.path == other.path
    if _same_line(one, other):
        return alike >= (0.25 if same_symptom else 0.5)
    named_alike = any(
        name in words(one.title) and name in words(other.title) for name in code_names(f"{one.title} {other.title}")
    )
    cited = _leads_to(one, other) or _leads_to(other, one)
    linked = same_symptom or named_alike or (cited and one.path != other.path)
    if linked:
        return alike >= 0.5
    return alike >= 0.7 and one.path == other.path


class Review(Struct, frozen=True):
    owner: str
    reading: ParsedReply
    literal: bool = False  # an analyser's: findings that read alike are still different findings
    of_a_fix: bool = False


def identity(claim: Claim) -> tuple[object, ...]:
    return claim.path, claim.line, *words(claim.title)


def duplicate_of(claim: Claim, review: Review, objections: Mapping[str, Objection]) -> Objection | None:
    """Another pass's objection to the same failure. What one pass lists twice in other words, it means as two."""
    if review.literal:
        return None
    theirs = (o for o in objections.values() if o.stands and o.owners and review.owner not in o.owners)
    return next((objection for objection in theirs if same_failure(objection.claim, claim)), None)


def joint_word(objection: Objection, said: Mapping[str, Response]) -> Disposition | None:
    """It is closed only by all who raised it."""
    spoken: Sequence[Disposition] = [response.word for response in said.values()]
    if Disposition.UPHELD in spoken:
        return Disposition.UPHELD
    if not set(objection.owners) <= set(said):
        return None
    gravest_first = (Disposition.RESOLVED, Disposition.LOWERED)
    return next((word for word in gravest_first if word in spoken), Disposition.WITHDRAWN)
