"""A seat's words taken apart, so that its proofs can be shown whole."""

from git_debate.core.replies.lines import split_lines
from git_debate.core.setups import split_setup


def prose_and_scripts(text: str) -> list[tuple[str, str]]:
    """Each passage with the proof that follows it, if one does. A proof comes with the set-up that it needs."""
    lines = split_lines(text) if "```" in text or "~~~" in text else []
    if not any(line.proof for line in lines):
        return [(text, "")]
    found = []
    passage: list[str] = []
    end_of_proof = 0
    for number, line in enumerate(lines):
        if line.proof:
            found.append(("\n".join(passage).strip("\n"), line.proof))
            passage = []
            written = split_setup(line.proof)[1]
            end_of_proof = number + written.count("\n") + 2  # with its two fences
        elif number >= end_of_proof and not line.in_setup:
            passage.append(line.text)
    rest = "\n".join(passage).strip("\n")
    return [*found, (rest, "")] if rest.strip() else found


def without_scripts(text: str) -> str:
    return "\n".join(prose for prose, _ in prose_and_scripts(text)).strip()
