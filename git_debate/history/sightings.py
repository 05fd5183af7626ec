"""Writing down what a debate made of its blockers, in a form that needs neither the debate nor its commits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from git_debate.core.code import Comparison
from git_debate.core.events import Tallied
from git_debate.core.faults import Mend, Sighting
from git_debate.core.record import Record
from git_debate.core.sites import Region, Site, fixing_edits, locate, site_of, site_without_code
from git_debate.core.topic import Role
from git_debate.core.values import Disposition, Fix, Objection, State
from git_debate.repo.git import Repository
from git_debate.repo.trees import all_present
from git_debate.repo.versions import compare, compare_change


@dataclass(frozen=True)
class Sighter:
    repo: Repository
    record: Record
    known: Mapping[str, Site]  # the latest site of each fault that other debates have seen
    _comparisons: dict[tuple[str, str | None], Comparison] = field(default_factory=dict)  # by commit and file

    def sightings(self, previous: Sequence[Sighting]) -> tuple[Sighting, ...]:
        """`previous` are this debate's own from earlier in its run, whose sites need not be worked out again."""
        sites = {sighting.objection.fault_key: sighting.site for sighting in previous}
        found = []
        for objection in self.record.tally.objections:
            # What a debate both raised and took back was never known to another, unless it repeats that one.
            taken_back = objection.state is State.WITHDRAWN or objection.lowered
            forgotten = taken_back and objection.round and not self.record.topic.repeats
            if (objection.blocker or objection.lowered) and objection.owners and not forgotten:
                site = sites.get(objection.fault_key) or self._site(objection)
                mend = self._mend(objection, site or self.known.get(objection.fault_key))
                brief = replace(objection, arguments=(), evidence=())
                found.append(Sighting(brief, self._since(objection), self._by_model(objection), site, mend))
        return tuple(found)

    def _site(self, objection: Objection) -> Site | None:
        """A blocker from an earlier debate has its site already. It gets another if the reviewer upholds it here."""
        claim, change = objection.claim, self.record.topic.change
        carried = not objection.round and objection.fault_key in self.known
        said = [argument.response.word for argument in objection.arguments if argument.role is Role.REVIEWER]
        if carried and Disposition.UPHELD not in said:
            return None
        commit = objection.commit or change.head
        if not all_present(self.repo, [change.patch] if change.patch else [change.base, commit]):
            return None if carried else site_without_code(claim, commit)
        place = (commit, claim.path)
        if place not in self._comparisons:
            self._comparisons[place] = compare_change(self.repo, change, commit, [claim.path] if claim.path else [])
        site = site_of(claim, "" if change.patch else commit, self._comparisons[place])
        if carried and all((region.path, region.name) != (site.path, site.function) for region in site.regions):
            return replace(site, regions=())  # the edits that made it are not in this debate's change
        return site

    def _mend(self, objection: Objection, site: Site | None) -> Mend | None:
        topic, accepted = self.record.topic, self.record.tally.accepted
        is_closed = objection.state in (State.RESOLVED, State.WITHDRAWN) or objection.lowered
        if objection.state is State.RESOLVED and objection.fix is not Fix.COMMITTED and accepted:
            commit, tree = accepted.commit, accepted.tree
        elif is_closed and self._was_offered(objection):
            commit, tree = topic.change.head, topic.change.tree
        else:
            return None
        if topic.change.patch:
            return Mend("", ())
        regions = self._fixing_edits(site, commit) if site and all_present(self.repo, [commit]) else ()
        return Mend(tree, regions, topic.script_settings if objection.proved else None)

    def _fixing_edits(self, site: Site, commit: str) -> tuple[Region, ...]:
        if all_present(self.repo, [site.commit]):
            return fixing_edits(site, compare(self.repo, site.commit, commit, site.paths))
        # Without the faulty commit, the fixed function can only be known as a whole.
        code = compare(self.repo, commit, commit, site.paths).new
        block = locate(site.home, code)
        return (Region(block.path, block.name, (), block.digest),) if block else ()

    def _was_offered(self, objection: Objection) -> bool:
        """Whether it came into this debate with code that had changed since it was raised."""
        carried = self.record.opened.given.carried
        return any(each.fault_key == objection.fault_key and each.fix is Fix.OFFERED for each in carried)

    def _since(self, objection: Objection) -> float:
        since = None
        for event in self.record.of(Tallied):
            states = {each.id: (each.state, each.blocker) for each in event.tally.objections}
            if states.get(objection.id) != (objection.state, objection.blocker):
                since = None
            elif since is None:
                since = event.at
        return since or max(event.at for event in self.record.events)

    def _by_model(self, objection: Objection) -> bool:
        topic = self.record.topic
        analysers = {topic.reviewer_name(index) for index, seat in enumerate(topic.reviewers) if seat.is_checks}
        return not analysers.issuperset(objection.owners)
