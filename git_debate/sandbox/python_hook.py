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
    # After the standard library, which a src/types.py must not replace, and before any installed copy of the project.
    first = next((index for index, entry in enumerate(sys.path) if entry.endswith("-packages")), len(sys.path))
    sys.path[first:first] = [root for root in roots if root not in sys.path[:first]]


def _move_values(places: "dict[str, str]", checkouts: "list[str]", tree: str) -> None:
    for name in places:
        places[name] = _moved(places[name], checkouts, tree)


def _moved(path: str, checkouts: "list[str]", tree: str) -> str:
    if not os.path.isabs(path) or _is_installed(path):
        return path
    resolved = os.path.realpath(path) + os.sep
    if not resolved.startswith(tree + os.sep):
        for checkout in checkouts:
            if resolved.startswith(checkout + os.sep):
                return os.path.normpath(os.path.join(tree, resolved[len(checkout) + 1 :]))
    return path


def _is_installed(path: str) -> bool:
    """An environment, and even an interpreter, may lie inside the user's checkout."""
    own = (os.path.dirname(os.path.dirname(os.__file__)) + os.sep, os.path.dirname(__file__))
    return path.startswith(own) or "site-packages" in path.split(os.sep)


def _load_shadowed() -> None:
    """Homebrew and some distributions set up their Python in a sitecustomize of their own."""
    from importlib.machinery import PathFinder
    from importlib.util import module_from_spec

    here = os.path.dirname(__file__)
    spec = PathFinder.find_spec("sitecustomize", [entry for entry in sys.path if entry != here])
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))
