"""The roles that a panel's voices take, and who suits which."""

from collections.abc import Sequence

from git_debate.core.topic import Member, Role, SeatSpec

PERSPECTIVES = {
    "sceptic": "a first-principles sceptic: question the premises, and ask whether this is the problem at all",
    "implementer": "a pragmatic implementer: say what can be built and shipped, and what it takes",
    "realist": "a systems realist: say how it behaves under load, in failure and after years of upkeep",
    "analyst": "a rigour analyst: ask for evidence, numbers and definitions, and find the gap in the logic",
    "advocate": "a user advocate: speak for the people who will have to live with it",
    "hawk": "a concision hawk: cut whatever is not needed, and prefer the smaller answer",
    "lateral": "a lateral thinker: offer the option that nobody has put on the table",
}
_SUITS = {"grok": "sceptic", "codex": "implementer", "gemini": "realist", "claude": "analyst"}
_RESERVES = 2


def perspective_named(word: str) -> str | None:
    """By its short name, or by the whole of it, as in user-advocate."""
    wanted = " ".join(word.lower().replace("skeptic", "sceptic").replace("rigor", "rigour").replace("-", " ").split())
    whole = {text.partition(":")[0][2:].replace("-", " "): name for name, text in PERSPECTIVES.items()}
    return wanted if wanted in PERSPECTIVES else whole.get(wanted)


def cast(wanted: Sequence[tuple[SeatSpec, str | None]], moderator: SeatSpec) -> tuple[Member, ...]:
    """Roles that were asked for go first, then those that suit a seat. The reserves are on the moderator's seat."""
    slants = [slant for _, slant in wanted]
    for number, (seat, _) in enumerate(wanted):
        if not slants[number] and (suited := _SUITS.get(seat.kind)) not in slants:
            slants[number] = suited
    members: list[Member] = []
    for number, seat in enumerate([*(seat for seat, _ in wanted), *[moderator] * _RESERVES]):
        slants += [None] * (number == len(slants))
        slant = slants[number] = slants[number] or min(PERSPECTIVES, key=slants.count)
        name = slant + (str(earlier + 1) if (earlier := slants[:number].count(slant)) else "")
        members.append(Member(Role.VOICE, seat, name, PERSPECTIVES[slant], reserve=number >= len(wanted)))
    return tuple(members)
