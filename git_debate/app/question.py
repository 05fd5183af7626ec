"""A question or a task for a format other than review: its text, its files, and the code that the seats see."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from git_debate import config
from git_debate.app import run
from git_debate.app.frontend import Frontend
from git_debate.app.inputs import read_text
from git_debate.app.review import Review
from git_debate.app.seating import build_seats, refuse_checks
from git_debate.app.target import ResolvedTarget, Target, resolve_target
from git_debate.app.topic import TopicBuilder, read_flags
from git_debate.core.diffs import size
from git_debate.core.errors import UsageError
from git_debate.core.limits import MAX_TASK_BYTES
from git_debate.core.record import Record
from git_debate.core.text import headline, shown_path
from git_debate.core.topic import Attachment, Change, DiscussTerms, Preset, SeatSpec, Source, Topic
from git_debate.core.values import Given
from git_debate.repo import targets
from git_debate.repo.bases import lookup
from git_debate.repo.diffs import DEBATE_FOLDER, read_diff
from git_debate.repo.git import Repository
from git_debate.repo.revisions import tree_of
from git_debate.repo.worktree import commit_tree, private_index, read_status, stage
from git_debate.secrets import holds_credentials, masked

_TEXT_CRITERIA = "The text is correct, consistent with the repository, and complete enough to act on."


class Question:
    def __init__(self, repo: Repository, format_: str, given: Mapping[str, Any]) -> None:
        """`given` holds the command's arguments by name."""
        self.repo = repo
        self.format = format_
        self.flags = read_flags(given)
        about = given.get("about")
        about_a_file = about is not None and os.path.isfile(about) and not lookup(repo, about)
        target = self._files_as_they_are() if about is None or about_a_file else self._change(about)
        self.builder = TopicBuilder(repo, target, self.flags)
        self.settings = self.builder.settings
        self.task = self._task(given["task"], given["task_file"])
        paths = list(given.get("file") or ())
        if about_a_file:
            paths.append(about)
        self.attachments = self._attachments(paths)

    @property
    def title(self) -> str:
        return headline(self.task, 100)

    def read(self, path: str, flag: str) -> str:
        text = read_text(path, flag, MAX_TASK_BYTES)
        self.builder.given_files.append(path)  # whether it is banned shows once the seats are known
        if not text.strip():
            raise UsageError(f"The text given to {flag} is empty.", "Name a file that holds it.")
        if holds_credentials(path) and not self.repo.tracks(Path(path)):
            cause = f"{shown_path(path)} is a file of credentials, and is not sent to any seat."
            raise UsageError(cause, f"Give {flag} a copy without the values, under another name.")
        return self.builder.masked(masked(text, path=path))

    def topic(self, author: SeatSpec, notices: Sequence[str], **fields: Any) -> Topic:  # noqa: ANN401 (those of Topic)
        own = {"title": self.title, "format": self.format, "task": self.task, "attachments": self.attachments}
        topic = self.builder.topic(notices, author=author, **own | fields)
        refuse_checks(topic)
        return topic

    def debate(self, topic: Topic, frontend: Frontend, ask: bool) -> Record:
        seats = build_seats(self.repo, topic, topic.budget)
        frontend.show_scope(topic, ask and not self.settings.yes)
        return run.start(self.repo, topic, Given(), frontend, run.Limits(deadline=self.settings.deadline), seats)

    def as_review(self) -> Review:
        """For `discuss --adversarial`: the text becomes a change that adds it, and that is reviewed."""
        texts = {self._place_of(number, each.name): each.text for number, each in enumerate(self.attachments, 1)}
        change = self._adding(texts or {"proposal/proposal.md": self.task.rstrip() + "\n"})
        target = replace(self.builder.target, change=change, title=self.title, goal=self.task)
        goal = self.settings.goal and f"{self.task}\n\n{self.settings.goal}"
        builder = TopicBuilder(
            self.repo, target, replace(self.flags, no_cache=True, goal=goal), self.builder.given_files
        )
        topic = replace(
            builder.review(usual=Preset.THOROUGH),  # the author's opening is its case for the answer
            format="discuss",
            terms=DiscussTerms(adversarial=True),
            criteria=_TEXT_CRITERIA,
            test=None,
            commit=False,
        )
        refuse_checks(topic)
        return Review(self.repo, builder, topic)

    def _task(self, text: str | None, file: str | None) -> str:
        if text is not None and file is not None:
            raise UsageError("--task-file and a quoted text exclude each other.", "Give one of them.")
        if file is not None:
            return self.read(file, "--task-file")
        if text is None or not text.strip():
            way_out = f'Run git debate {self.format} "TEXT", or use --task-file.'
            raise UsageError(f"{self.format} was given nothing to debate.", way_out)
        return self.builder.masked(os.fsencode(text).decode(errors="replace"))

    def _attachments(self, paths: Sequence[str]) -> tuple[Attachment, ...]:
        found = tuple(Attachment(self.builder.masked(path), self.read(path, "--file")) for path in dict.fromkeys(paths))
        if sum(size(attachment.text) for attachment in found) > MAX_TASK_BYTES:
            raise UsageError(f"The files hold more than the limit of {MAX_TASK_BYTES:,} bytes.", "Give fewer.")
        return found

    def _change(self, name: str) -> ResolvedTarget:
        target = resolve_target(self.repo, Target(name))
        if target.why_empty:
            raise UsageError(f"--about names nothing to read: {target.why_empty}", "Give another target.")
        return target

    def _files_as_they_are(self) -> ResolvedTarget:
        """A plan's commits must fit on the branch, so it alone starts from the last commit."""
        repo = self.repo
        head = lookup(repo, "HEAD")
        dirty = read_status(repo).dirty
        source = Source.COMMITS
        notices = []
        if head and dirty and self.format == "plan":
            notices.append("The seats see the last commit, without your uncommitted work.")
        elif dirty or not head:
            included = ", uncommitted work included" if head else ""
            notices.append(f"The seats see your files as they are now{included}.")
            source = Source.WORKTREE
            span = targets.uncommitted(repo, source, None)
            head = span.head
            notices += span.notices
        change = Change("HEAD", head, head, tree_of(repo, head), (), 0, source, targets.current_branch(repo))
        return ResolvedTarget(change, "", "", config.load(repo), tuple(notices))

    def _place_of(self, number: int, given: str) -> str:
        """A file of the repository keeps its place, so that the revisions apply to it."""
        if given == "-":
            return f"proposal/{number}-stdin.md"
        path = Path(given).resolve()
        top = self.repo.top.resolve()
        inside = path.relative_to(top).parts if path.is_relative_to(top) else ()
        if inside and {".git", DEBATE_FOLDER}.isdisjoint(inside):
            return "/".join(inside)
        return f"proposal/{number}-{path.name}"

    def _adding(self, texts: Mapping[str, str]) -> Change:
        repo = self.repo
        blobs = {
            path: repo.git.text("hash-object", "-w", "--stdin", stdin=text.encode()) for path, text in texts.items()
        }
        with private_index(repo, self.builder.target.change.tree) as git:
            stage(git, (("0", blob, path) for path, blob in blobs.items()))
            base = commit_tree(repo, git.text("write-tree"), None, "The repository without the text")
            stage(git, (("100644", blob, path) for path, blob in blobs.items()))
            tree = git.text("write-tree")
        head = commit_tree(repo, tree, base, "The text under debate")
        files = tuple(diff.file for diff in read_diff(repo, base, head))
        return Change("the text", base, head, tree, files, 0, Source.PATCH)
