"""One tree of an author's as a series of commits, with one for each fault."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from git_debate.core.attribution import Fault, divide, fixed_by
from git_debate.core.hunks import Hunk, Source
from git_debate.core.messages import body_of, message_of_work, subject_of
from git_debate.core.replay import Ask, Work
from git_debate.core.text import one_line
from git_debate.core.topic import Topic
from git_debate.core.values import Commit, Disposition, ParsedReply
from git_debate.repo.git import Repository
from git_debate.repo.hunks import TreeEdits
from git_debate.repo.revisions import changed_paths, commit_fix, commit_work, commits_since, tree_of
from git_debate.secrets import masked


class Series(NamedTuple):
    commits: list[Commit]
    left_out: list[str]  # the files with edits that were for minor points alone


class SeriesMaker(Struct, frozen=True):
    repo: Repository
    topic: Topic
    debate_id: str

    def of_tree(self, ask: Ask, reading: ParsedReply, tree: str, whole: bool = False) -> Series:
        """The last commit has exactly this tree, unless edits are left out. With `whole`, none are."""
        faults = self._faults(ask, reading, ask.commit)
        if whole:
            faults = [fault for fault in faults if fault.keeps]
        if tree == tree_of(self.repo, ask.commit):
            return Series([], [])
        if len(faults) == 1:
            return Series([self._commit(ask.commit, tree, faults)], [])
        edits = TreeEdits(self.repo, ask.commit, tree)
        groups, left_out = divide(edits.hunks, faults)
        commits = []
        parent = ask.commit
        taken: list[Hunk] = []
        for group in groups:
            taken += group.hunks
            after = tree if len(taken) == len(edits.hunks) else edits.tree_with(taken)
            commits.append(self._commit(parent, after, group.faults))
            parent = commits[-1].id
        return Series(commits, sorted({hunk.file.path for hunk in left_out}))

    def of_commits(self, ask: Ask, reading: ParsedReply, tip: str) -> list[Commit]:
        """The user's own commits stay as they are, and each is put down to the objections that it bears on."""
        commits = []
        parent = ask.commit
        unanswered = [fault.objection.id for fault in self._faults(ask, reading, parent) if fault.keeps]
        for id_, subject in commits_since(self.repo, ask.commit, tip):
            faults = [fault for fault in self._faults(ask, reading, parent) if fault.keeps]
            fixed = fixed_by(TreeEdits(self.repo, parent, id_).hunks, faults) if faults[1:] else faults
            ids = [fault.objection.id for fault in fixed]
            unanswered = [each for each in unanswered if each not in ids]
            if id_ == tip:
                ids += unanswered
            paths = changed_paths(self.repo, parent, id_)
            commits.append(Commit(id_, tuple(ids), paths, one_line(masked(subject))))
            parent = id_
        return commits

    def of_work(self, work: Work, tree: str) -> Commit:
        paths = changed_paths(self.repo, work.parent, tree)
        message = message_of_work(work.subject, work.reason, paths, self.topic.subjects)
        return Commit(commit_work(self.repo, self.debate_id, work.parent, tree, message), (), paths)

    def _faults(self, ask: Ask, reading: ParsedReply, commit: str) -> list[Fault]:
        standing = {o.id: o for o in ask.sees.objections if o.stands and o.owners}
        faults = []
        for answer in {response.id: response for response in reading.responses}.values():
            if answer.word is Disposition.REVISE and (objection := standing.get(answer.id)):
                path = objection.claim.path or ""
                source = Source(path, self.repo.files(path, commit)[0] or b"")
                faults.append(Fault(objection, answer, source, keeps=objection.blocker))
        return faults

    def _commit(self, parent: str, tree: str, faults: Sequence[Fault]) -> Commit:
        fixes = [(fault.objection, fault.answer) for fault in faults if fault.keeps]
        objections = [objection for objection, _ in fixes]
        ids = tuple(objection.id for objection in objections)
        paths = changed_paths(self.repo, parent, tree)
        subject = subject_of(fixes, paths, self.topic.subjects)
        commit = commit_fix(self.repo, self.debate_id, parent, tree, f"{subject}\n\n{body_of(objections)}", ids)
        return Commit(commit, ids, paths, subject)
