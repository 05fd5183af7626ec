"""The templates, and the filters that they use."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from git_debate.core.errors import UsageError
from git_debate.core.text import count, one_line, place, shown_path
from git_debate.reports import markdown

if TYPE_CHECKING:
    from jinja2 import BaseLoader, Environment

_PACKAGE = Path(__file__).parent.parent
# Calls start together. Each would load the same templates, which Jinja's loader of modules cannot do side by side.
_RENDERING = threading.RLock()


def shipped(folder: str) -> Path:
    """A wheel holds these folders inside the package; a clone holds them beside it."""
    return _PACKAGE / folder if (_PACKAGE / folder).is_dir() else _PACKAGE.parent / folder


def brief_templates() -> list[str]:
    """The names that a user may override."""
    return sorted(f"briefs/{path.name}" for path in (shipped("templates") / "briefs").glob("*.md.j2"))


def compile_into(package: Path) -> Path:
    """For the wheel, since compiling takes longer than all the rest of a short debate. Gives the folder it wrote."""
    from jinja2 import FileSystemLoader

    folder = _compiled(package)
    _sandboxed(FileSystemLoader(shipped("templates"))).compile_templates(
        folder, filter_func=lambda name: name.endswith(".md.j2"), zip=None, ignore_errors=False
    )
    return folder


def _compiled(package: Path) -> Path:
    """Named by the version that Jinja gives to the code it generates, so that another release compiles its own."""
    from jinja2.bccache import bc_version

    return package / "compiled" / f"jinja{bc_version}"


@cache
def _environment(overrides: tuple[tuple[str, str], ...]) -> "Environment":
    from jinja2 import ChoiceLoader, DictLoader, FileSystemLoader, ModuleLoader, PrefixLoader

    compiled = _compiled(_PACKAGE)
    ours = ModuleLoader(compiled) if compiled.is_dir() else FileSystemLoader(shipped("templates"))
    return _sandboxed(ChoiceLoader([DictLoader(dict(overrides)), PrefixLoader({"default": ours}), ours]))


def _sandboxed(loader: "BaseLoader") -> "Environment":
    from jinja2 import StrictUndefined
    from jinja2.sandbox import ImmutableSandboxedEnvironment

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
        with _RENDERING:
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
