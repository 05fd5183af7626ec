"""All that the user's bans and the masking keep from a seat, gathered into a screen for the output of its commands."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from git_debate.core.text import decoded
from git_debate.core.topic import Topic
from git_debate.project import bans_of
from git_debate.repo.git import Repository
from git_debate.repo.masked_files import MaskedFile
from git_debate.repo.tree_secrets import masked_trees
from git_debate.seats.agents.project import Bans
from git_debate.secrets import PLACEHOLDER, find, holds_credentials
from git_debate.turns.screen import KEY, Screen

_MAX_SHORT_SECRET = 15
_NAME_CHARACTERS = 12


def screen_for(
    repo: Repository, topic: Topic, commit: str, stop: threading.Event, earlier: str | None = None
) -> Screen:
    """Of the base, the head, an `earlier` revision and this commit, since a script can ask git for any of them."""
    trees = masked_trees(repo, topic, commit, stop, earlier)
    bans = [each for each in bans_of(repo, topic).values() if each.bans]
    in_the_clone = [each for each in bans if each]
    banned = [
        f"{each}:{path}"
        for each, paths in trees.modes.items()
        for path in paths
        if any(ban.sources(path) for ban in in_the_clone)
    ]
    masks = list({file.blob: file for files in trees.files.values() for file in files.values()}.values())
    # A large file is withheld for its size alone, and could not be held in memory.
    withheld = [file.blob for file in masks if file.withheld and b":large-file:" not in file.shown]
    partly = [file for file in masks if not file.withheld]
    closed = _contents(repo, [*banned, *withheld])
    with_secrets = _contents(repo, [file.blob for file in partly])
    secrets = list(trees.values)
    named = dict(pair for file in partly for pair in _short_secrets(file))
    for path, data in _exposed(repo, topic, bans):
        text = decoded(data)
        if text is None or any(each.sources_of_file(path) for each in bans):
            closed.append(data)
            continue
        found = find(text, str(path))
        with_secrets.append(data)
        secrets += [secret.value for secret in found]
        named |= {secret.value: KEY for secret in found if secret.distinctive}
    return Screen(closed, with_secrets, secrets, named)


def _contents(repo: Repository, names: Sequence[str]) -> list[bytes]:
    blobs = dict.fromkeys(filter(None, repo.blob_ids(names)))
    return [data for data in repo.blobs(list(blobs)) if data]


def _short_secrets(file: MaskedFile) -> Iterator[tuple[str, str]]:
    """Such a value could be any word, so it is known by the name before it. Each comes as it is, and as it is shown."""
    text = decoded(file.shown) or ""
    end = 0
    for label in PLACEHOLDER.finditer(text):
        name = text[end : label.start()].rpartition("\n")[2][-_NAME_CHARACTERS:].lstrip()
        hidden = file.hidden.get(label[0])
        if name and hidden and len(hidden.value) <= _MAX_SHORT_SECRET:
            yield name + hidden.value, name + label[0]
        end = label.end()


def _exposed(repo: Repository, topic: Topic, bans: Sequence[Bans]) -> Iterator[tuple[Path, bytes]]:
    """Git does not have these files, but scripts do: banned ones, and files of credentials that the user has named."""
    for name in topic.expose:
        exposed = repo.top / os.path.expanduser(name)
        below = [Path(folder, file) for folder, _, files in os.walk(exposed) for file in files] if bans else []
        for path in (exposed, *below):
            is_named_credentials = path == exposed and holds_credentials(str(path))
            if path.is_file() and (is_named_credentials or any(each.sources_of_file(path) for each in bans)):
                with suppress(OSError):
                    yield path, path.read_bytes()
