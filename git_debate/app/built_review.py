"""The topic of the review that a plan holds of what it has built."""

from msgspec.structs import replace

from git_debate.app.topic import subprojects_of
from git_debate.config.guidance import Guidance
from git_debate.core.events import Surveyed
from git_debate.core.long_lines import fitted
from git_debate.core.parts import plan, weight
from git_debate.core.replay import Surveying
from git_debate.core.suites import Survey
from git_debate.core.topic import Topic
from git_debate.repo.diffs import read_diff
from git_debate.repo.git import Repository
from git_debate.repo.revisions import tree_of
from git_debate.repo.shown import as_shown
from git_debate.secrets import key_values, masked


def review_of_built(repo: Repository, topic: Topic, wanted: Surveying) -> Surveyed:
    from git_debate.formats.plan.review import review_topic

    base, head = wanted.head, wanted.revision
    shown = as_shown(repo, read_diff(repo, base, head))
    files = tuple(diff.file for diff in shown)
    change = replace(topic.change, base=base, head=head, tree=tree_of(repo, head), files=files)
    review = review_topic(topic, change)

    texts = {diff.file.path: fitted(diff.text) for diff in shown}
    parts = plan({path: weight(text, topic.part_size) for path, text in texts.items()}, topic.part_size, texts)
    subprojects, missing = subprojects_of(repo, change)
    keys = key_values(topic.key_variables)
    rules = [replace(rule, text=masked(rule.text, keys)) for rule in Guidance(repo, change).rules(topic.rules)]
    review = replace(
        review,
        parts=(parts,) * len(review.reviewers) if parts else (),
        subprojects=subprojects,
        missing=missing,
        rules=tuple(rules),
    )
    return Surveyed(wanted.key, Survey(), review)
