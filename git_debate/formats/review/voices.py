"""Who speaks in a review: the author, and a pass for each reviewer and each part of the change."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from git_debate.core.topic import Role, Topic
from git_debate.core.values import Given, Objection, Verdict

_GRAVEST_FIRST = (None, Verdict.NEEDS_USER, Verdict.DISAGREE, Verdict.AGREE)


@dataclass(eq=False)
class Voice:
    name: str
    role: Role
    seen: str  # the commit that it saw last
    index: int = 0
    part: int | None = None
    paths: frozenset[str] | None = None  # None: the whole change
    said: str = ""
    untold: list[str] = field(default_factory=list)
    verdict: Verdict | None = None  # its latest usable one
    settled: bool = False  # it has agreed for good, and nothing has since happened that concerns it
    uncovered: tuple[str, ...] = ()

    def owns(self, objection: Objection) -> bool:
        return self.role is Role.AUTHOR or self.name in objection.owners


def passes(topic: Topic) -> list[Voice]:
    found = []
    for index in range(len(topic.reviewers)):
        name, head = f"reviewer{index + 1}" if topic.reviewers[1:] else "reviewer", topic.change.head
        found += [
            Voice(f"{name}/part{number + 1}", Role.REVIEWER, head, index, number, frozenset(p.path for p in part))
            for number, part in enumerate(topic.parts_of(index))
        ] or [Voice(name, Role.REVIEWER, head, index)]
    return found


def handed_over(given: Given, voices: Sequence[Voice]) -> Given:
    """The parts are not those of the earlier debate, so each objection goes to the pass that has its file."""

    def heir(objection: Objection, owner: str) -> str:
        same = [voice for voice in voices if voice.name.partition("/")[0] == owner.partition("/")[0]] or voices
        return next((voice for voice in same if objection.claim.path in (voice.paths or ())), same[0]).name

    carried = (replace(o, owners=tuple(dict.fromkeys(heir(o, owner) for owner in o.owners))) for o in given.carried)
    return replace(given, carried=tuple(carried))


def gravest(verdicts: Sequence[Verdict | None]) -> Verdict | None:
    return min(verdicts, key=_GRAVEST_FIRST.index)
