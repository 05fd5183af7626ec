"""The templates, and the filters that they use."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from git_debate.core.errors import UsageError
from git_debate.core.text import count, one_line, place, shown_path
from git_debate.reports import markdown

if TYPE_CHECKING:
    from jinja2 import Environment

_PACKAGE = Path(__file__).parent.parent


def shipped(folder: str) -> Path:
    """A wheel holds these folders inside the package; a clone holds them beside it."""
    return _PACKAGE / folder if (_PACKAGE / folder).is_dir() else _PACKAGE.parent / folder


def brief_templates() -> list[str]:
    """The names that a user may override."""
    return sorted(f"briefs/{path.name}" for path in (shipped("templates") / "briefs").glob("*.md.j2"))


@cache
def _environment(overrides: tuple[tuple[str, str], ...]) -> "Environment":
    from jinja2 import ChoiceLoader, DictLoader, FileSystemLoader, PrefixLoader, StrictUndefined
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    ours = FileSystemLoader(shipped("templates"))
    loader = ChoiceLoader([DictLoader(dict(overrides)), PrefixLoader({"default": ours}), ours])
    environment = ImmutableSandboxedEnvironment(
        loader=loader, undefined=StrictUndefined, trim_blocks=True, auto_reload=False
    )
    environment.filters.update(
        inline=markdown.inline,
        cell=markdown.cell,
        code=markdown.code,
        fence=markdown.fence,
        line=one_line,
        path=shown_path,
        place=lambda claim: place(claim.path, claim.line),
        counted=count,
    )
    return environment


def check_templates(overrides: Mapping[str, str]) -> None:
    for name in overrides:
        with _blaming(name):
            _environment(tuple(overrides.items())).get_template(name)


def render(name: str, overrides: Mapping[str, str] | None = None, /, **values: object) -> str:
    def rendered() -> str:
        template = _environment(tuple((overrides or {}).items())).get_template(f"{name}.md.j2")
        return template.render(values).strip("\n") + "\n"

    if not overrides:
        return rendered()
    with _blaming(", ".join(overrides)):
        return rendered()


@contextmanager
def _blaming(names: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # a template is a program, and can fail in any way
        line = f", line {error.lineno}" if hasattr(error, "lineno") else ""
        cause = f"Your template {names}{line} cannot be used: {one_line(str(error), 200).rstrip('.')}."
        raise UsageError(cause, "Mend it, then start a new review.") from error
