"""The templates, and the filters that they use."""

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from git_debate.core.text import count, one_line, place, shown_path
from git_debate.reports import markdown

if TYPE_CHECKING:
    from jinja2 import Environment

_PACKAGE = Path(__file__).parent.parent


@cache
def _environment() -> "Environment":
    from jinja2 import FileSystemLoader, StrictUndefined
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    # A wheel holds the templates inside the package; a clone holds them beside it.
    folder = _PACKAGE / "templates" if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent / "templates"
    environment = ImmutableSandboxedEnvironment(
        loader=FileSystemLoader(folder), undefined=StrictUndefined, trim_blocks=True, auto_reload=False
    )
    environment.filters.update(
        inline=markdown.inline,
        code=markdown.code,
        fence=markdown.fence,
        line=one_line,
        path=shown_path,
        place=lambda claim: place(claim.path, claim.line),
        counted=count,
    )
    return environment


def render(name: str, **values: object) -> str:
    return _environment().get_template(f"{name}.md.j2").render(values).strip("\n") + "\n"
