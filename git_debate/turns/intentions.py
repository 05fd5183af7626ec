"""Looking for the quote of an `intended` in what the change, as it was submitted, says of itself."""

from collections.abc import Iterator

from msgspec.structs import replace

from git_debate.core.diffs import new_side, numbered
from git_debate.core.intentions import Quote
from git_debate.core.text import decoded
from git_debate.core.topic import Source, Topic
from git_debate.core.values import ParsedReply
from git_debate.repo.git import Repository
from git_debate.repo.shown import change_diff
from git_debate.repo.versions import revision_range

_GOAL = "the goal"


def with_quotes_found(repo: Repository, topic: Topic, reply: ParsedReply) -> ParsedReply:
    quotes = {response.quote for response in reply.responses if response.quote}
    places = {quote: next(_places(repo, topic, Quote(quote)), "") for quote in quotes}
    responses = tuple(replace(each, quoted_from=places.get(each.quote, "")) for each in reply.responses)
    return replace(reply, responses=responses)


def _places(repo: Repository, topic: Topic, quote: Quote) -> Iterator[str]:
    change = topic.change
    # A drafted goal holds the commit messages, or else the tool's own words. Only a patch has no other copy of them.
    has_mailed_messages = change.source in (Source.PATCH, Source.TEXT) and change.commits > 0
    if (topic.goal_given or topic.task or has_mailed_messages) and quote.is_in(topic.goal):
        yield _GOAL
    # The maker's own words count as a commit message does. A linked issue is anybody's, and often describes the fault.
    if quote.is_in(topic.description):
        yield "the pull request's description"
    for commit, message in _messages(repo, topic):
        if quote.is_in(message):
            yield f"commit {commit[:7]}"
    for diff in change_diff(repo, change, change.head):
        if not quote.may_be_in(diff.text):
            continue
        path = diff.file.path
        added = {line.new for line in numbered(diff.text) if line.in_hunk and line.text.startswith("+")}
        # A comment can open above what the diff shows, so the whole file is read where this repository has it.
        blobs = [] if change.source is Source.TEXT or diff.file.held_in else repo.files(path, change.head)
        text = decoded(blobs[0]) if blobs and blobs[0] else new_side(diff.text)
        if text and quote.was_added_to(path, text, added):
            yield path


def _messages(repo: Repository, topic: Topic) -> Iterator[tuple[str, str]]:
    change = topic.change
    if change.source is Source.TEXT or change.base == change.head:
        return
    ends = revision_range(repo, [change.base], change.head)
    output = repo.git.run("rev-list", "--no-commit-header", "--encoding=UTF-8", "--format=%H %B%x00", *ends, "--")
    for entry in output.decode(errors="replace").split("\0")[:-1]:
        commit, _, message = entry.strip().partition(" ")
        # The head of uncommitted work or of a patch is a commit of the tool's own.
        if change.source is Source.COMMITS or commit != change.head:
            yield commit, message
