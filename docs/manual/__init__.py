"""docs/reference.md and the man page, both made from the command line's own help: `python -m docs.manual`."""

from pathlib import Path

from docs.manual.content import sections
from docs.manual.rendering import markdown, roff

_ROOT = Path(__file__).parents[2]


def pages() -> dict[Path, str]:
    """What each generated file should hold."""
    content = sections()
    return {_ROOT / "docs/reference.md": markdown(content), _ROOT / "share/man/man1/git-debate.1": roff(content)}
