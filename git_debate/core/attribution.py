"""Which hunks of an author's turn fix which objection.

Each hunk goes to the objection with the most evidence for it. Objections that cannot be told apart share a commit, and
the commits are ordered so that none uses a name which only a later one defines.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from git_debate.core.citations import PLACE
from git_debate.core.code import are_nested, block_at, identifiers, short_name, squeezed
from git_debate.core.diffs import is_test, stem
from git_debate.core.hunks import Hunk, Source, is_function
from git_debate.core.values import Objection, Response

# What each kind of evidence is worth.
_IN_ITS_EDIT_BLOCK = 20
_AT_ITS_LINE = 8  # it falls with the distance
_IN_ITS_FUNCTION = 4
_NAMED_IN_ITS_ANSWER = 4  # the hunk's function, test or line
_BESIDE_ITS_OTHER_HUNKS = 3  # in one function with them
_CALLS_OR_IS_CALLED = 2
_FILE_IN_ITS_ANSWER = 2
_ITS_FILE = 1  # or one that it cites, or their tests
_SHARED_WORDS = 3  # at most

_STRONG = 4  # with this much evidence of place, a hunk is surely part of that fix
_TOO_CLOSE = 1.5  # strong evidence for two objections that differs by less cannot tell them apart

_EDIT_BLOCK = re.compile(
    r"^(?: *(?:```|~~~).*\n)? *<{5,9} ?SEARCH.*\n((?:(?! *<{5}).*\n)*?) *>{5,9} ?REPLACE", re.I | re.M
)
_AS_CODE = re.compile(r"`([^`\n]+)`|(\w+)\(|\b(\w+_\w+|\w*[a-z][A-Z]\w*)")
_WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])|\d+\w*|\[\]|\{\}")
_COMMON_WORDS = frozenset(
    re.findall(
        r"\w+",
        """the and for not are was has its that this with when now from import def func return assert expect test tests
        self python python3 const let""",
    )
)


@dataclass(eq=False)
class Fault:
    """An objection that was answered with revise."""

    objection: Objection
    answer: Response
    source: Source  # its file, as the turn began
    keeps: bool = True  # whether edits that are for it alone are wanted

    @cached_property
    def place(self) -> tuple[str | None, int | None]:
        """Its function, and the index of its line. A revision may have moved that since it was raised."""
        claim = self.objection.claim
        quote = claim.quote or claim.source
        block = block_at(self.source.blocks, claim.line, quote)
        if block is None:
            return None, None
        number = claim.line or 1
        nearest = min(block.find(quote.lstrip("+-")) or [number], key=lambda found: abs(found - number))
        return block.name, nearest - 1

    @cached_property
    def prose(self) -> str:
        return f"{self.answer.subject}\n{_EDIT_BLOCK.sub('', self.answer.text)}"

    @cached_property
    def block_lines(self) -> set[str]:
        """Those that the edit blocks under its answer add or remove."""
        lines = set()
        for body in _EDIT_BLOCK.findall(self.answer.text):
            old, *new = re.split(r"(?m)^ *={5,9}\s*$", body, maxsplit=1)
            lines |= _telling(old.split("\n")) ^ _telling("".join(new).split("\n"))
        return lines

    @cached_property
    def named(self) -> frozenset[str]:
        return identifiers("".join(groups) for groups in _AS_CODE.findall(self.prose))

    @cached_property
    def cited(self) -> list[tuple[str, int]]:
        return [(path, int(line)) for path, line in PLACE.findall(self.prose)]

    @cached_property
    def words(self) -> set[str]:
        claim = self.objection.claim
        proofs = [proof.body for proof in self.objection.proofs]
        return _words([claim.title, claim.text, claim.source, self.prose, *proofs])


@dataclass(eq=False)
class Group:
    """What becomes one commit."""

    faults: list[Fault]
    hunks: list[Hunk] = field(default_factory=list)


class Division(NamedTuple):
    groups: list[Group]  # in the order of their commits
    left_out: list[Hunk]


class _Score(NamedTuple):
    of_place: float
    total: float


def divide(hunks: Sequence[Hunk], faults: Sequence[Fault]) -> Division:
    """`faults` are in the order of the answers. At least one of them keeps its edits."""
    return _Attribution(hunks, faults).division()


def fixed_by(hunks: Sequence[Hunk], faults: Sequence[Fault]) -> list[Fault]:
    """Those for which these hunks, which are only a part of the turn's edits, hold an edit."""
    attribution = _Attribution(hunks, faults)
    return [fault for fault in faults if attribution.is_sure_of(fault)]


class _Attribution:
    def __init__(self, hunks: Sequence[Hunk], faults: Sequence[Fault]) -> None:
        self._hunks = hunks
        # Among equals the first wins, and that must not be one whose edits are left out.
        self._faults = sorted(faults, key=lambda fault: not fault.keeps)
        # Blocks that all follow the last answer are those of the whole reply.
        self._blocks_tell = any(fault.block_lines for fault in faults[:-1])
        self._owners: dict[Hunk, Fault] = {}
        self._supplied: set[tuple[Fault, bool]] = set()
        self._bound: list[tuple[Fault, Fault]] = []
        self._hunk_words = {hunk: _words([*hunk.old_lines, *hunk.new_lines]) for hunk in hunks}
        self._holders = Counter(word for words in self._hunk_words.values() for word in words)
        self._after = _ordering(hunks)
        self._scores = self._scored()
        for hunk in filter(self._is_placed, hunks):
            self._give(hunk)
        # What is surely part of a fix is evidence for the rest.
        self._scores |= self._scored()

    def is_sure_of(self, fault: Fault) -> bool:
        return any(fault in self._best(hunk) and self._scores[hunk][fault].of_place for hunk in self._hunks)

    def division(self) -> Division:
        undecided = [hunk for hunk in self._hunks if hunk not in self._owners]
        serving = [hunk for hunk in undecided if self._served_by(hunk)]
        for hunk in undecided:
            if hunk not in serving:
                self._give(hunk)
        self._give_to_their_users(serving)
        for fault in self._faults:
            self._bind_if_it_has_no_fix(fault)
        return self._in_order()

    def _scored(self) -> dict[Hunk, dict[Fault, _Score]]:
        """For each hunk that has no owner yet."""
        own = {fault: [hunk for hunk, owner in self._owners.items() if owner is fault] for fault in self._faults}
        words = {fault: fault.words.union(*map(self._hunk_words.__getitem__, own[fault])) for fault in self._faults}
        functions = {fault: set().union(*map(_functions, own[fault])) for fault in self._faults}
        users = Counter(word for each in words.values() for word in each)

        def score(hunk: Hunk, fault: Fault) -> _Score:
            of_place = _evidence_of_place(hunk, fault) + self._blocks_tell * _evidence_of_blocks(hunk, fault)
            beside = _BESIDE_ITS_OTHER_HUNKS * bool(_functions(hunk) & functions[fault])
            # A word tells more the fewer objections and hunks hold it, and nothing if every objection does.
            shared = self._hunk_words[hunk] & words[fault]
            telling = sum(1 / users[word] / self._holders[word] for word in sorted(shared) if users[word] < len(words))
            return _Score(of_place, of_place + beside + _SHARED_WORDS * telling / (telling + 1))

        unowned = [hunk for hunk in self._hunks if hunk not in self._owners]
        return {hunk: {fault: score(hunk, fault) for fault in self._faults} for hunk in unowned}

    def _is_placed(self, hunk: Hunk) -> bool:
        is_strong = any(score.of_place >= _STRONG for score in self._scores[hunk].values())
        return is_strong and not (self._best(hunk)[1:] and self._served_by(hunk))

    def _best(self, hunk: Hunk) -> list[Fault]:
        """The one with the most evidence, and then any that cannot be told from it."""
        scores = self._scores[hunk]
        ranked = sorted(self._faults, key=lambda fault: -scores[fault].total)
        most = scores[ranked[0]].total

        def is_as_good(fault: Fault) -> bool:
            is_strong = scores[fault].of_place >= _STRONG and not hunk.is_test
            return scores[fault].total == most or (is_strong and most - scores[fault].total < _TOO_CLOSE)

        return list(filter(is_as_good, ranked))

    def _give(self, hunk: Hunk) -> None:
        scores = self._scores[hunk]
        best = self._best(hunk)
        # Among equals, it goes to one that still lacks a fix, or a test if it is one.
        owner = min(best, key=lambda fault: (not fault.keeps, (fault, hunk.is_test) in self._supplied))
        self._owners[hunk] = owner
        self._supplied.add((owner, hunk.is_test))
        for fault in self._faults:
            is_strong = scores[fault].of_place >= _STRONG
            fixes_both = (fault in best and is_strong and not hunk.is_test) or _distance(hunk, fault) == 0
            # Edits are left out only if there is no doubt about any of them.
            in_doubt = (fault in best and scores[fault].total and not fault.keeps) or (is_strong and not owner.keeps)
            if fixes_both or in_doubt:
                self._bound.append((owner, fault))

    def _served_by(self, hunk: Hunk) -> tuple[list[Hunk], Callable[..., Fault]] | None:
        """What brings a name goes with the first hunk to use it, and what drops one with the last to stop."""
        if users := self._after.users.get(hunk):
            return users, min
        if former_users := self._after.former_users.get(hunk):
            return former_users, max
        return None

    def _give_to_their_users(self, serving: Sequence[Hunk]) -> None:
        waiting = list(serving)
        while waiting:
            served = {hunk: found for hunk in waiting if (found := self._served_by(hunk))}
            ready = [hunk for hunk in waiting if all(other in self._owners for other in served[hunk][0])]
            for hunk in ready or waiting[:1]:
                users, choose = served[hunk]
                owners = {self._owners[user] for user in users if user in self._owners}
                # It cannot come before what it needs itself, as an import of a new function does.
                needed = {self._owners.get(other) for other in self._after.earlier[hunk]}
                wanted = {owner for owner in owners if owner.keeps} or owners
                if choose is min:
                    wanted = {owner for owner in wanted if owner in needed} or wanted
                if wanted:
                    self._owners[hunk] = choose(wanted, key=self._faults.index)
                else:
                    self._give(hunk)
                waiting.remove(hunk)

    def _bind_if_it_has_no_fix(self, fault: Fault) -> None:
        """Then the edit that fixes it is one that went to another objection."""
        own = [hunk for hunk, owner in self._owners.items() if owner is fault]
        in_a_test = is_test(fault.objection.claim.path or "")
        fixes = [hunk for hunk in own if in_a_test or not hunk.is_test]
        places = {hunk: self._scores[hunk][fault].of_place for hunk in self._hunks if in_a_test or not hunk.is_test}
        # An edit that it got only for want of any other is no fix, if another edit is clearly in its place.
        has_a_fix = any(map(places.get, fixes)) or (fixes and max(places.values()) < _STRONG)
        if has_a_fix or not fault.keeps:
            return
        candidates = [hunk for hunk in self._hunks if not (own and hunk.is_test)]
        related = [hunk for hunk in candidates if self._scores[hunk][fault].total]
        kept = [hunk for hunk in candidates if self._owners[hunk].keeps and not own]
        if related or kept:
            likeliest = max(related or kept, key=lambda hunk: (not hunk.is_test, self._scores[hunk][fault].total))
            self._bound.append((self._owners[likeliest], fault))

    def _in_order(self) -> Division:
        faults = self._faults
        # For each objection, those whose edits must be in its commit or in an earlier one.
        needs = {fault: {fault} for fault in faults}
        for hunk in self._hunks:
            needs[self._owners[hunk]].update(self._owners[other] for other in self._after.earlier[hunk])
        for one, other in self._bound:
            needs[one].add(other)
            needs[other].add(one)
        _close(needs)
        # A minor point has no commit of its own, so what a fix needs of its edits joins that fix.
        for fault in faults:
            users = [other for other in faults if other.keeps and fault in needs[other]]
            if users and not fault.keeps:
                needs[fault].add(min(users, key=lambda user: len(needs[user])))
        _close(needs)

        groups = []
        left = [fault for fault in faults if any(other.keeps and fault in needs[other] for other in faults)]
        wanted = set(left)
        while left:
            first = next(f for f in left if all(f in needs[other] for other in needs[f] if other in left))
            together = [fault for fault in left if fault in needs[first]]
            left = [fault for fault in left if fault not in together]
            groups.append(Group(together, [hunk for hunk in self._hunks if self._owners[hunk] in together]))
        left_out = [hunk for hunk in self._hunks if self._owners[hunk] not in wanted]
        return Division([group for group in groups if group.hunks], left_out)


def _close(needs: Mapping[Fault, set[Fault]]) -> None:
    """Add what each needs through others."""
    for through in needs:
        for needed in needs.values():
            if through in needed:
                needed |= needs[through]


class _Ordering(NamedTuple):
    earlier: dict[Hunk, set[Hunk]]  # for each hunk, those that may not come after it
    users: dict[Hunk, list[Hunk]]  # those that need what it brings
    former_users: dict[Hunk, list[Hunk]]  # those that stop using what it drops


def _ordering(hunks: Sequence[Hunk]) -> _Ordering:
    using = _by_name(hunks, lambda hunk: hunk.new_lines)
    having_used = _by_name(hunks, lambda hunk: hunk.old_lines)
    ordering = _Ordering({hunk: set() for hunk in hunks}, {}, {})
    for hunk in hunks:
        for needed in hunk.needs:
            ordering.users.setdefault(needed, []).append(hunk)
        # The functions of a new file need what surrounds them, so that alone stands for the file.
        brought = hunk.brings.shared.difference(*(needed.brings.shared for needed in hunk.needs))
        ordering.users.setdefault(hunk, []).extend(_in_reach(hunk, brought, hunk.brings.local, using))
        ordering.former_users[hunk] = _in_reach(hunk, *hunk.drops, having_used)
        ordering.earlier[hunk].update(ordering.former_users[hunk])
    for hunk, users in ordering.users.items():
        for user in users:
            ordering.earlier[user].add(hunk)
    return ordering


def _by_name(hunks: Sequence[Hunk], lines: Callable[[Hunk], Iterable[str]]) -> dict[str, list[Hunk]]:
    index: dict[str, list[Hunk]] = {}
    for hunk in hunks:
        for name in identifiers(lines(hunk)):
            index.setdefault(name, []).append(hunk)
    return index


def _in_reach(hunk: Hunk, shared: Iterable[str], local: Iterable[str], index: Mapping[str, list[Hunk]]) -> list[Hunk]:
    """The other hunks that hold these names, where they can mean what this hunk defines."""
    functions = _functions(hunk)
    found = []
    for name in sorted(shared):
        others = [other for other in index.get(name, ()) if not other.defines(name)]
        found += [other for other in others if other.is_test or not hunk.is_test]
    for name in sorted(local):
        others = [other for other in index.get(name, ()) if other.file is hunk.file and not other.defines(name)]
        found += [other for other in others if not functions or functions & _functions(other)]
    return [other for other in dict.fromkeys(found) if other is not hunk]


def _evidence_of_place(hunk: Hunk, fault: Fault) -> float:
    claim = fault.objection.claim
    paths = {hunk.file.path, hunk.file.old_path or hunk.file.path}
    function = fault.place[0] or ""
    distance = _distance(hunk, fault)
    in_its_function = claim.path in paths and _is_in(hunk, function)

    names = {short_name(name) for name in hunk.functions} - {""}
    # A citation in an answer is of the file as the author left it.
    cited = [line - 1 for path, line in fault.cited if _is_name_of(path, hunk.file.path)]
    is_named = bool(names & fault.named) or any(line in hunk.added for line in cited)

    block = fault.source.blocks.get(function)
    is_called = bool(function and block and names & block.words)
    calls = any(short_name(function) in words for words in _words_around(hunk))

    its_files = {claim.path or "", *(place.rpartition(":")[0] for place in claim.cites)}
    in_its_file = bool(paths & its_files) or (hunk.is_test and stem(hunk.file.path) in map(stem, its_files))
    return (
        (0 if distance is None else _AT_ITS_LINE / (1 + distance))
        + _IN_ITS_FUNCTION * in_its_function
        + _NAMED_IN_ITS_ANSWER * is_named
        + _CALLS_OR_IS_CALLED * ((is_called or calls) and not in_its_function)
        + _FILE_IN_ITS_ANSWER * any(_is_mentioned(path, fault.prose) for path in paths)
        + _ITS_FILE * in_its_file
    )


def _evidence_of_blocks(hunk: Hunk, fault: Fault) -> float:
    lines = _telling(hunk.old_lines) ^ _telling(hunk.new_lines)
    share = len(lines & fault.block_lines) / max(len(lines), 1)
    return _IN_ITS_EDIT_BLOCK * share if share >= 1 / 2 else 0


def _distance(hunk: Hunk, fault: Fault) -> int | None:
    """In lines, within the objection's function. It is 0 if the hunk rewrites the very line."""
    function, line = fault.place
    if line is None or hunk.file.old_path != fault.objection.claim.path:
        return None
    if line in hunk.removed or not hunk.file.spans:
        return 0 if hunk.has_lines or hunk.file.is_deleted else None
    if not hunk.has_lines or (hunk.functions and function not in hunk.functions):
        return None
    return max(hunk.removed.start - line, line + 1 - hunk.removed.stop)


def _is_in(hunk: Hunk, function: str) -> bool:
    return bool(function) and any(name == function or are_nested(name, function) for name in hunk.functions)


def _functions(hunk: Hunk) -> set[tuple[str, str]]:
    return {(hunk.file.path, name) for name in hunk.functions if is_function(name)}


def _words_around(hunk: Hunk) -> list[frozenset[str]]:
    blocks = hunk.file.new.blocks if hunk.functions else {}
    return [blocks[name].words for _, name in _functions(hunk) if name in blocks]


def _is_name_of(written: str, path: str) -> bool:
    return f"/{path}".endswith(f"/{written}") or written.endswith(f"/{path}")


def _is_mentioned(path: str, text: str) -> bool:
    name = re.escape(path.rpartition("/")[2])
    return any(_is_name_of(written, path) for written in re.findall(rf"(?<![\w./-])[\w./-]*{name}(?!\w)", text))


def _telling(lines: Iterable[str]) -> set[str]:
    return {squeezed(line) for line in lines if re.search(r"\w", line)}


def _words(texts: Iterable[str]) -> set[str]:
    """Names are taken apart, so that `test_empty_list` shares words with "an empty list"."""
    words = {word.lower() for word in _WORD.findall("\n".join(texts))} - _COMMON_WORDS
    return {word.removesuffix("s") for word in words}
