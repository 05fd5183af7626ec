"""The rules of each kind of debate. A format imports the core alone."""

from git_debate.core.replay import Format
from git_debate.formats.review import review

FORMATS: dict[str, Format] = {"review": review}
