"""The perspectives that a panel's voices argue from, and which seat gets which."""

from collections import Counter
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
_PERSPECTIVE_BY_SEAT = {"grok": "sceptic", "codex": "implementer", "gemini": "realist", "claude": "analyst"}
_RESERVES = 2


def perspective_named(word: str) -> str | None:
    """By its short name, or by the whole of it, as in user-advocate."""
    respelled = word.lower().replace("skeptic", "sceptic").replace("rigor", "rigour")
    wanted = " ".join(respelled.replace("-", " ").split())
    for name, description in PERSPECTIVES.items():
        title = description.partition(":")[0]
        long_name = title.removeprefix("a ").replace("-", " ")
        if wanted in (name, long_name):
            return name
    return None


def cast(wanted: Sequence[tuple[SeatSpec, str | None]], moderator: SeatSpec) -> tuple[Member, ...]:
    """The panel's voices, then its reserves, which are on the moderator's seat."""
    seats = [seat for seat, _ in wanted] + [moderator] * _RESERVES
    perspectives = _assign_perspectives(wanted)
    uses: Counter[str] = Counter()
    members = []
    for number, (seat, perspective) in enumerate(zip(seats, perspectives, strict=True)):
        uses[perspective] += 1
        name = perspective if uses[perspective] == 1 else f"{perspective}{uses[perspective]}"
        is_reserve = number >= len(wanted)
        members.append(Member(Role.VOICE, seat, name, PERSPECTIVES[perspective], reserve=is_reserve))
    return tuple(members)


def _assign_perspectives(wanted: Sequence[tuple[SeatSpec, str | None]]) -> list[str]:
    """Those that were asked for go first, then those that suit a seat. The rest get the least used one."""
    chosen = [perspective for _, perspective in wanted]
    for number, (seat, asked_for) in enumerate(wanted):
        suited = _PERSPECTIVE_BY_SEAT.get(seat.kind)
        if not asked_for and suited not in chosen:
            chosen[number] = suited
    chosen += [None] * _RESERVES

    uses = Counter(chosen)
    assigned = []
    for perspective in chosen:
        if not perspective:
            perspective = min(PERSPECTIVES, key=lambda name: uses[name])
            uses[perspective] += 1
        assigned.append(perspective)
    return assigned
