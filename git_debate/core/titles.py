"""What a debate of several commits is called."""

import re
import unicodedata
from collections.abc import Sequence

from git_debate.core.text import count, one_line

MAX_TITLE = 100
_MAX_SLUG = 40
_MORE = re.compile(r"(-and-\d{1,9}-more)-commits?$")
_AFTERTHOUGHT = re.compile(r"(fixup|squash|amend)! |\W*(wip|te?mp)?\W*$", re.IGNORECASE)
# Work of any kind is done on such a branch. A remote's name may come first, and a number last.
_ANY_WORK = re.compile(
    r"(.*/)?(head|main|master|trunk|default|dev|devel|develop|development|next|staging|stable|release|work|wip|te?mp|"
    r"test|topic|branch|feature|fix|patch|pr|issue|)[\W\d_]*",
    re.IGNORECASE,
)


def says_something(name: str) -> bool:
    """Of the name of a branch or of a series."""
    return not _ANY_WORK.fullmatch(name)


def title_of_commits(subjects: Sequence[str], commits: int) -> str:
    """`subjects` are those of the commits that are no merges, oldest first. Empty if there is none."""
    real = [subject for subject in subjects if not _AFTERTHOUGHT.match(subject)]
    first = next(iter(real or subjects), "")
    if not first or commits == 1:
        return one_line(first, MAX_TITLE)
    rest = f" and {count(commits - 1, 'more commit')}"
    return one_line(first.removesuffix("."), MAX_TITLE - len(rest)) + rest


def follow_up(whole: str, new: str) -> str:
    """The title of a debate that reads only the rest. A folder's name is made of its start, so that comes first."""
    if new in ("", whole):
        return f"Follow-up: {whole}"
    return f"Follow-up: {one_line(new, 60)} (in {whole})"


def slug(title: str) -> str:
    """For a folder's name. Where a range's title is too long, its subject is cut and its count is kept."""
    letters = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode().lower()
    dashed = "-".join(re.findall("[a-z0-9]+", letters))
    if len(dashed) <= _MAX_SLUG:
        return dashed
    more = _MORE.search(dashed)
    start, end = (dashed[: more.start()], more[1]) if more else (dashed, "")
    room = _MAX_SLUG - len(end)
    return (start if len(start) <= room else start[: room + 1].rsplit("-", 1)[0][:room]) + end
