"""Saving a plan where the user has asked for it."""

import hashlib
import os
from pathlib import Path

from git_debate.core.errors import UsageError
from git_debate.core.notes import Document
from git_debate.core.record import Record
from git_debate.core.text import shown_path, visible
from git_debate.core.topic import PlanTerms
from git_debate.files import write_atomically
from git_debate.repo.diffs import DEBATE_FOLDER
from git_debate.repo.git import Repository


def checked_output(repo: Repository, given: str | None, overwrite: bool) -> tuple[str | None, str | None]:
    """The path from the top of the work tree, and the digest of the file that the plan may replace."""
    if given is None:
        if overwrite:
            raise UsageError("--overwrite is about the file of --output, and there is none.", "Add --output FILE.")
        return None, None
    path, name = Path(os.path.realpath(os.path.expanduser(given))), shown_path(given)
    relative = os.path.relpath(path, repo.top.resolve())
    if given == "-" or given.endswith("/") or (os.path.exists(path) and not os.path.isfile(path)):
        raise UsageError(f"--output needs the name of a file, and '{name}' is none.", "Name one, such as plan.md.")
    if not {".git", DEBATE_FOLDER}.isdisjoint(Path(relative).parts):
        raise UsageError(f"{name} is in a folder of git's or of the debates'.", "Give --output another place.")
    if not (os.path.isdir(path.parent) and os.access(path.parent, os.W_OK | os.X_OK)):
        raise UsageError(f"The folder of {name} is missing, or cannot be written.", "Give --output another place.")
    try:
        present = _digest_at(path)
    except OSError as error:
        raise UsageError(f"{name} cannot be used: {error.strerror}.", "Give --output another place.") from error
    if present and not overwrite:
        raise UsageError(f"{name} exists already.", "Name another file, or add --overwrite.")
    return relative, present


def save_plan(repo: Repository, record: Record) -> str | None:
    """It gives what the user is to be told. Only our own text, or the file that was given up, is replaced."""
    terms = record.topic.terms_of(PlanTerms)
    versions = [(visible(document.text).strip("\n") + "\n").encode() for document in record.notes(Document)]
    if not (terms.output and versions):
        return None
    path = Path(os.path.normpath(repo.top.resolve() / terms.output))
    where = f"The plan was not saved to {shown_path(terms.output)}"
    kept = f"It is in {record.folder}/plan.md."
    try:
        present = _digest_at(path)
        if present == _digest(versions[-1]):
            return None
        if path.resolve() != path or present not in (None, terms.replaces, *map(_digest, versions)):
            return f"{where}, which has changed since the debate began. {kept}"
        write_atomically(path, versions[-1])
    except OSError as error:
        return f"{where}: {error.strerror}. {kept}"
    return f"The plan is saved in {shown_path(terms.output)}."


def _digest_at(path: Path) -> str | None:
    return _digest(path.read_bytes()) if path.exists() else None


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
