"""The files of a commit that define its pipeline on GitLab."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

import yaml

from git_debate.repo.git import Repository

_VARIABLE = re.compile(r"\$(\[\[.*?]]|\{.*?}|\w+)")


def definition(repo: Repository, commit: str, first: str) -> dict[str, bytes]:
    """The first file and all that it may include, whatever their rules and variables come to."""
    listed = repo.git.run("ls-tree", "-r", "-z", "--name-only", "--full-tree", commit).decode(errors="surrogateescape")
    paths = [path for path in listed.split("\0") if path == first or path.lower().endswith((".yml", ".yaml"))]
    files: dict[str, bytes] = {}
    patterns = [first]
    while patterns:
        pattern = patterns.pop()
        for path in paths:
            if path not in files and (path == pattern or fnmatchcase(path, pattern)):
                files[path] = repo.git.run("cat-file", "-p", f"{commit}:{path}")
                patterns += _included(files[path])
    return files


def _included(text: bytes) -> list[str]:
    try:
        documents = list(yaml.compose_all(text, yaml.SafeLoader))
        includes = [value for name, value in _pairs(documents) if name == "include"]
        return [pattern for include in includes for pattern in _patterns(include)]
    except (yaml.YAMLError, RecursionError):
        return ["*"]  # GitLab's parser may make more of it


def _patterns(node: yaml.Node) -> Iterator[str]:
    if node.tag == "!reference":
        yield "*"
    elif isinstance(node, yaml.ScalarNode):
        path = _VARIABLE.sub("*", node.value).replace("**/", "*")
        yield re.sub(r"^\.?/+", "", path)
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _patterns(item)
    else:
        for key, value in node.value:
            # `file` and `component` can name this very project, which keeps its components in that folder.
            if key.value in ("local", "file", "<<"):
                yield from _patterns(value)
            elif key.value == "component":
                yield "templates/*"


def _pairs(roots: list[yaml.Node]) -> Iterator[tuple[object, yaml.Node]]:
    for node in _below(roots):
        if isinstance(node, yaml.MappingNode):
            yield from ((key.value, value) for key, value in node.value)


def _below(roots: list[yaml.Node]) -> Iterator[yaml.Node]:
    """Each node once, however often an alias names it."""
    seen = set()
    waiting = list(roots)
    while waiting:
        node = waiting.pop()
        if id(node) in seen:
            continue
        seen.add(id(node))
        yield node
        if isinstance(node, yaml.MappingNode):
            waiting += [each for pair in node.value for each in pair]
        elif isinstance(node, yaml.SequenceNode):
            waiting += node.value
