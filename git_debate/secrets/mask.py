"""Placeholders: what a seat is shown instead of a secret, and must not write into the code."""

import re
from collections.abc import Iterable, Sequence

from git_debate.secrets.scan import Secret, find

PLACEHOLDER = re.compile(r"\[REDACTED:[a-z-]+(?::[0-9a-f]{8})?\]")


def _placeholder(secret: Secret) -> str:
    label = "-".join(secret.kind.lower().split())
    return f"[REDACTED:{label}:{secret.digest}]" if secret.issued else f"[REDACTED:{label}]"


def masked(text: str, keys: Iterable[str] = (), found: Iterable[Secret] | None = None) -> str:
    """`keys` are values that are secret whatever they look like. `found` saves looking again."""
    parts, end = [], 0
    for secret in find(text) if found is None else found:
        parts += [text[end : secret.start], _placeholder(secret)]
        end = secret.end
    text = "".join([*parts, text[end:]])
    for key in keys:
        text = text.replace(key, "[REDACTED:key]")
    return text


def unmasked(text: str, originals: Sequence[str]) -> str | None:
    """An edit of masked files with their secrets put back. None if a placeholder stands for no one secret of theirs."""
    if not PLACEHOLDER.search(text):
        return text
    lines: dict[str, set[str]] = {}
    values: dict[str, set[str]] = {}
    for original in originals:
        for shown, real in zip(masked(original).split("\n"), original.split("\n"), strict=True):
            lines.setdefault(shown.rstrip("\r"), set()).add(real.rstrip("\r"))
        for secret in find(original):
            values.setdefault(_placeholder(secret), set()).add(secret.value)
        for literal in PLACEHOLDER.findall(original):  # the code itself may speak of placeholders
            values.setdefault(literal, set()).add(literal)
    restored = []
    for line in text.split("\n"):
        body, inside = line.rstrip("\r"), PLACEHOLDER.findall(line)
        if inside and len(known := lines.get(body, set())) == 1:
            line = min(known) + line[len(body) :]
        elif any(len(values.get(placeholder, ())) != 1 for placeholder in inside):
            return None
        else:
            line = PLACEHOLDER.sub(lambda match: min(values[match[0]]), line)
        restored.append(line)
    return "\n".join(restored)
