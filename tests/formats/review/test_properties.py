"""Seeded random debates. The oracle keeps its own account of what was said, and not the ledger's."""

import random
from collections import Counter
from itertools import pairwise

from git_debate.core.events import Moved, Ruled
from git_debate.core.record import Record
from git_debate.core.topic import Preset
from git_debate.reports.documents import verdict_document
from git_debate.reports.transcript import transcript
from tests.support.table import FAIL, Table

VERDICTS = ["VERDICT: AGREE"] * 6 + ["VERDICT: DISAGREE — no"] * 4 + ["VERDICT: NEEDS-USER — so?"]
UNUSABLE = ["Fine by me.", "AGREE", "VERDICT: AGREE or DISAGREE", "> VERDICT: AGREE", "VERDICT: AGREE once fixed"]


class Oracle:
    """Plays both seats at random, and tracks which blockers nobody entitled to has let go."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.raised, self.tree = 0, "tree0"
        self.blockers = {}  # each with the tree that it was raised against
        self.trees = {}  # the same, of minor points too
        self.held = set()  # those that the user's commit still has
        self.conceded, self.upheld, self.dismissed, self.revised = set(), set(), set(), set()
        self.last = None  # the last word that could make a pass

    def __call__(self, ask):
        if self.random.random() < 0.07:
            return FAIL
        return self._author(ask) if ask.role == "author" else self._reviewer()

    def _some_ids(self):
        return [f"O{number}" for number in range(1, self.raised + 1) if self.random.random() < 0.8]

    def _author(self, ask):
        answers = {id_: self.random.choice(["revise", "rebut", "rebut", "concede"]) for id_ in self._some_ids()}
        lines = [f"{id_}: {word} — stats.py:{self.random.randint(1, 4)}" for id_, word in answers.items()]
        lines += ["So much for that.", self.random.choice(["", "", "", "", "", *VERDICTS[5:]])]
        tree = self.random.choice([None, f"tree{self.random.randint(0, 9)}"])
        shown = {objection.id for objection in ask.sees.objections if objection.stands and objection.blocker}
        self.conceded |= {id_ for id_, word in answers.items() if word == "concede"} & shown
        revised = {id_ for id_, word in answers.items() if word == "revise"} & shown
        if tree and revised and ask.may_edit:
            self.tree = tree
            self.revised = {id_ for id_ in self.revised | revised if self.blockers.get(id_) != tree}
            self.conceded -= revised & self.revised
        return "\n".join(lines), tree

    def _reviewer(self):
        lines = []
        for id_ in self._some_ids():
            word = self.random.choice(["resolved", "upheld", "withdrawn", "withdrawn"])
            lines.append(f"{id_}: {word} — so")
            if word == "withdrawn" and id_ not in self.conceded | self.upheld | self.revised:
                self.held.discard(id_)
            elif word == "upheld" and id_ in self.blockers and id_ not in self.dismissed:
                self.held.add(id_)
        for _ in range(self.random.choice([0, 0, 0, 1, 2])):
            self.raised += 1
            severity = self.random.choice(["critical", "major", "minor"])
            lines.append(f"[{severity}] stats.py:{self.random.randint(1, 60)} — fault{self.raised}x")
            self.trees[f"O{self.raised}"] = self.tree
            if severity != "minor":
                self.blockers[f"O{self.raised}"] = self.tree
                self.held.add(f"O{self.raised}")
        self.last = self.random.choice(VERDICTS if self.random.random() < 0.85 else UNUSABLE)
        return "\n\n".join([*lines, self.last])

    def rule(self, table):
        ids = self._some_ids()
        cut = self.random.choice([0, len(ids), len(ids), len(ids) // 2])
        dismissed, upheld = set(ids[:cut]), set(ids[cut:])
        self.dismissed, self.upheld = (self.dismissed - upheld) | dismissed, (self.upheld - dismissed) | upheld
        self.blockers |= {id_: self.trees[id_] for id_ in upheld}
        self.held = (self.held - dismissed) | upheld
        self.last = "ruling" if ids else self.last
        table.rule("So be it.", ids[:cut], ids[cut:])


def random_debate(seed):
    """Yields the debate each time that it stops."""
    oracle = Oracle(seed)
    pick = oracle.random.choice
    table = Table(
        oracle, permit=pick([True] * 5 + [False]), preset=pick(list(Preset)), rounds=pick([1, 2, 4, 6]),
        revise=pick([True] * 5 + [False]),
    )  # fmt: skip
    for _ in range(4):
        yield oracle, table
        oracle.rule(table) if table.record.outcome.finished else table.run()


def test_no_sequence_of_replies_and_failures_gives_a_false_pass():
    seen = Counter()
    for seed in range(1000):
        for oracle, table in random_debate(seed):
            seen[table.outcome] += 1
            if table.outcome[0] == 0:
                # A blocker that came and went with the author's own revisions was never in the user's commit.
                undone = table.record.tally.accepted and table.record.tally.accepted.tree == "tree0"
                came_and_went = {id_ for id_ in oracle.revised if undone and oracle.blockers.get(id_) != "tree0"}
                assert not oracle.held - came_and_went, seed
                assert oracle.last in ("VERDICT: AGREE", "ruling"), seed
                last = [event for event in table.events if isinstance(event, Moved | Ruled)][-1]
                # Only the opening runs beside the review, and so may end after it.
                assert isinstance(last, Ruled) or "author" not in last.key or last.key == "r1/author", seed
            tally = table.record.tally
            for objection in tally.objections:
                if objection.blocker and objection.state == "resolved":
                    assert objection.id in oracle.revised, seed
                    assert tally.accepted, seed
    # The walk must reach every ending, or the assertions above say little.
    endings = [(0, "agreed"), (0, "ruled"), (1, "agreed"), (1, "ruled"), (1, "no-sound-fix"), (4, "seat-failed")]
    endings += [(3, reason) for reason in ("impasse", "round-cap", "needs-user", "malformed")]
    assert min(seen[ending] for ending in endings) >= 10, seen


def test_no_key_is_answered_twice_and_the_transcript_only_grows():
    for seed in range(60):
        *_, (_, table) = random_debate(seed)
        assert max(Counter(move.key for move in table.record.of(Moved)).values(), default=1) == 1
        texts = [transcript(Record("id", table.events[:end])) for end in range(1, len(table.events) + 1)]
        assert all(later.startswith(earlier) for earlier, later in pairwise(texts)), seed
        assert all(move.text in texts[-1] for move in table.record.of(Moved)), seed
        assert verdict_document(table.record).startswith(f"Status: {table.record.outcome.status}\n")
