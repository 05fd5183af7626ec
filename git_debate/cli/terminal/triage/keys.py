"""The keys of triage, and how they are offered."""

from collections.abc import Sequence

from msgspec import Struct
from rich.text import Text

from git_debate.app.triage.items import Item, Kind
from git_debate.app.triage.session import Choice
from git_debate.cli.terminal.triage.drawing import Pen


class Key(Struct, frozen=True):
    letter: str
    label: str
    help: str


TAKE = Key("t", "take the fix", "Put this fix on your work, as `git debate apply --only` does.")
ACCEPT = Key("y", "accept the fix", "Accept the fix, although the tests cannot vouch for it. Then you can take it.")
ASK_FOR_A_FIX = Key("f", "ask for a fix", "Have the author make a fix, and the reviewer check it. This calls them.")
ANSWER = Key("a", "answer", "Say something to the author and the reviewer, who then argue another round.")
DISMISS = Key("d", "dismiss", "It is wrong, or the code may stay. You give a reason, and this clone remembers it.")
UPHOLD = Key("u", "uphold", "It is right. That ends the dispute, and it blocks until it is fixed.")
EDIT = Key("e", "edit", "Open your editor at the line.")
RUN = Key("r", "run the proof", "Run the proof on your files as they are, with uncommitted edits.")
VIEW = Key("v", "view all", "Show all of it in your pager, with the proof's script and what each side said.")
SKIP = Key("s", "skip", "Leave it as it is, and go on to the next.")
BACK = Key("b", "back", "Go back to the one that you skipped last.")
QUIT = Key("q", "quit", "Stop here. All that you have decided is kept.")
HELP = Key("?", "help", "Show this.")

_OF_CHOICES = {
    Choice.TAKE: TAKE,
    Choice.ACCEPT: ACCEPT,
    Choice.ASK_FOR_A_FIX: ASK_FOR_A_FIX,
    Choice.ANSWER: ANSWER,
    Choice.DISMISS: DISMISS,
    Choice.UPHOLD: UPHOLD,
    Choice.EDIT: EDIT,
    Choice.RUN: RUN,
}


def keys_for(item: Item, choices: Sequence[Choice]) -> list[Key]:
    keys = [key for choice, key in _OF_CHOICES.items() if choice in choices]
    has_more = item.kind is not Kind.QUESTION or item.question is not None
    return [*keys, *[VIEW] * has_more, SKIP, *[BACK] * (Choice.BACK in choices), QUIT, HELP]


def offer(pen: Pen, keys: Sequence[Key]) -> list[Text]:
    """A key is never parted from its label. Brackets set it apart where there is no colour."""
    rows = [Text()]
    for key in keys:
        entry = Text.assemble(("[", "dim"), (key.letter, "bold cyan"), ("]", "dim"), f" {key.label}")
        if rows[-1] and rows[-1].cell_len + 2 + entry.cell_len >= pen.width:
            rows.append(Text())
        rows[-1] += Text("  " if rows[-1] else "") + entry
    return rows


def explain(pen: Pen, keys: Sequence[Key]) -> list[Text]:
    return [line for key in keys for line in pen.prose(key.help, label=f"  {key.letter}", indent=5)]
