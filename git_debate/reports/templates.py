"""Finding, compiling and rendering the Markdown templates, with the user's own in place of ours."""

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
    in_package = _PACKAGE / folder
    if in_package.is_dir():
        return in_package
    return _PACKAGE.parent / folder


def brief_templates() -> list[str]:
    """The names that a user may override."""
    folder = shipped("templates") / "briefs"
    return sorted(f"briefs/{path.name}" for path in folder.glob("*.md.j2"))


def check_templates(overrides: Mapping[str, str]) -> None:
    for name in overrides:
        with _as_usage_error(name):
            environment = _environment(tuple(overrides.items()))
            environment.get_template(name)


def render(name: str, overrides: Mapping[str, str] | None = None, /, **values: object) -> str:
    if not overrides:
        return _render(name, {}, values)
    with _as_usage_error(", ".join(overrides)):
        return _render(name, overrides, values)


def compile_into(package: Path) -> Path:
    """For the wheel, since compiling takes longer than all the rest of a short debate. Gives the folder it wrote."""
    from jinja2 import FileSystemLoader

    folder = _compiled_folder(package)
    environment = _sandboxed(FileSystemLoader(shipped("templates")))
    environment.compile_templates(
        folder,
        filter_func=lambda name: name.endswith(".md.j2"),
        zip=None,
        ignore_errors=False,
    )
    return folder


def _render(name: str, overrides: Mapping[str, str], values: Mapping[str, object]) -> str:
    with _RENDERING:
        environment = _environment(tuple(overrides.items()))
        template = environment.get_template(f"{name}.md.j2")
        text = template.render(values)
    return text.strip("\n") + "\n"


def _compiled_folder(package: Path) -> Path:
    """Named by the version that Jinja gives to the code it generates, so that another release compiles its own."""
    from jinja2.bccache import bc_version

    return package / "compiled" / f"jinja{bc_version}"


@cache
def _environment(overrides: tuple[tuple[str, str], ...]) -> "Environment":
    from jinja2 import ChoiceLoader, DictLoader, FileSystemLoader, ModuleLoader, PrefixLoader

    compiled = _compiled_folder(_PACKAGE)
    ours = ModuleLoader(compiled) if compiled.is_dir() else FileSystemLoader(shipped("templates"))
    users = DictLoader(dict(overrides))
    # The prefix lets a user's template extend the one that it replaces.
    ours_by_prefix = PrefixLoader({"default": ours})
    return _sandboxed(ChoiceLoader([users, ours_by_prefix, ours]))


def _sandboxed(loader: "BaseLoader") -> "Environment":
    from jinja2 import StrictUndefined
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    environment = ImmutableSandboxedEnvironment(
        loader=loader,
        undefined=StrictUndefined,
        trim_blocks=True,
        auto_reload=False,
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


@contextmanager
def _as_usage_error(names: str) -> Iterator[None]:
    """A user's template is a program, and can fail in any way."""
    try:
        yield
    except Exception as error:
        line = f", line {error.lineno}" if hasattr(error, "lineno") else ""
        message = one_line(str(error), 200).rstrip(".")
        cause = f"Your template {names}{line} cannot be used: {message}."
        raise UsageError(cause, "Mend it, then start a new review.") from error
