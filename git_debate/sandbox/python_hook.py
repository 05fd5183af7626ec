"""Runs as the project's Python starts, which may be an old one: hence the plain syntax, and no imports of ours."""

import os
import sys


def start(checkouts: "list[str]", tree: str, roots: "list[str]") -> None:
    if __name__ == "sitecustomize":
        _load_shadowed()
    sys.path[:] = [_moved(entry, checkouts, tree) for entry in sys.path]
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):  # setuptools
            _move_values(getattr(module, "MAPPING", {}), checkouts, tree)
            for folders in getattr(module, "NAMESPACES", {}).values():
                folders[:] = [_moved(folder, checkouts, tree) for folder in folders]
        elif name == "editables.redirector":  # hatch and pdm
            _move_values(getattr(module.RedirectingFinder, "_redirections", {}), checkouts, tree)
    # The roots go after the standard library, which a src/types.py must not replace, and before any installed copy of
    # the project.
    position = _first_site_index()
    sys.path[position:position] = [root for root in roots if root not in sys.path[:position]]


def _first_site_index() -> int:
    for index, entry in enumerate(sys.path):
        if entry.endswith("-packages"):
            return index
    return len(sys.path)


def _move_values(places: "dict[str, str]", checkouts: "list[str]", tree: str) -> None:
    for name in places:
        places[name] = _moved(places[name], checkouts, tree)


def _moved(path: str, checkouts: "list[str]", tree: str) -> str:
    if not os.path.isabs(path) or _is_installed(path):
        return path
    resolved = os.path.realpath(path) + os.sep
    if resolved.startswith(tree + os.sep):
        return path
    for checkout in checkouts:
        prefix = checkout + os.sep
        if resolved.startswith(prefix):
            relative = resolved[len(prefix) :]
            return os.path.normpath(os.path.join(tree, relative))
    return path


def _is_installed(path: str) -> bool:
    """An environment, and even an interpreter, may lie inside the user's checkout."""
    standard_library = os.path.dirname(os.__file__)
    libraries = os.path.dirname(standard_library) + os.sep
    hook_folder = os.path.dirname(__file__)
    return path.startswith((libraries, hook_folder)) or "site-packages" in path.split(os.sep)


def _load_shadowed() -> None:
    """Homebrew and some distributions set up their Python in a sitecustomize of their own."""
    from importlib.machinery import PathFinder
    from importlib.util import module_from_spec

    here = os.path.dirname(__file__)
    elsewhere = [entry for entry in sys.path if entry != here]
    spec = PathFinder.find_spec("sitecustomize", elsewhere)
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))
