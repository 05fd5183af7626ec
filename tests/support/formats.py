"""The formats other than review in memory, with seats that behave unless a test says otherwise."""

import re
from fnmatch import fnmatchcase

from git_debate.core.topic import Change, DiscussTerms, Member, Mode, PanelTerms, PlanTerms, Role, TournamentTerms
from git_debate.formats.panel.perspectives import cast
from git_debate.formats.tournament.state import SIZES
from tests.support.table import SEAT, Table

SUPPORT, OPPOSE = "It holds.\nSTANCE: SUPPORT", "It is weak.\nSTANCE: OPPOSE"
AGREE = "VERDICT: AGREE — I found nothing."
CLOSING = "POSITION: Use a queue.\nAGREED: It must be durable.\nDISPUTED: Its size."
CONVERGED = "I accept it.\nPOSITION: Use a queue.\n[CONVERGED]"
PLAN = (
    "# Plan\n\nDECISION: Guard in mean(), the simpler side.\n\n"
    "### Task 1: Guard mean\nFiles: stats.py\n\n### Task 2: Describe it\nFiles: notes.txt, docs/a.md (new)\n"
)
_COMMON = {"task": "THE TASK", "goal": "", "reviewers": (), "change": Change("HEAD", "head", "head", "tree0", ())}


def _table(name, usual, script, options):
    """`script` maps a pattern of keys to a reply or to a function of the ask. The first that fits is used."""

    def play(ask):
        step = next((step for pattern, step in script.items() if fnmatchcase(ask.key, pattern)), usual)
        return step(ask) if callable(step) else step

    return Table(play, **{**_COMMON, "format": name, **options})


def discussion(script=None, **options):
    def usual(ask):
        return {"critique": SUPPORT, "closing": CLOSING}.get(ask.stage, f"<{ask.key}>\nSTANCE: UNCERTAIN")

    return _table(
        "discuss", usual, script or {}, {"reviewers": (SEAT,), "rounds": 5, "terms": DiscussTerms(), **options}
    )


def panel(script=None, voices=3, exact=False, interview=False, **options):
    """The voices are the sceptic, the implementer and the realist. They converge in round 3."""

    def usual(ask):
        return CLOSING if ask.stage == "closing" else f"<{ask.key}>. " + (CONVERGED if ask.round > 2 else "Not so.")

    ours = {"lead": Role.MODERATOR, "cast": cast([(SEAT, None)] * voices, SEAT), "terms": PanelTerms(exact, interview)}
    return _table("panel", usual, script or {}, {**ours, "rounds": 8, **options})


def planning(script=None, debaters=2, dry_run=False, skip_final=False, **options):
    def usual(ask):
        if ask.role is Role.REVIEWER:
            return AGREE
        return ("Done.", ask.key) if ask.work else {"plan": PLAN}.get(ask.stage, f"<{ask.key}>")

    members = tuple(Member(Role.DEBATER, SEAT, f"debater{n + 1}") for n in range(debaters))
    ours = {"cast": members, "rounds": 2, "terms": PlanTerms(dry_run, skip_final)}
    return _table("plan", usual, script or {}, {**ours, **options})


def worth(text):
    return float(re.findall(r"worth ([\d.]+\d)", text)[-1])


def shown(ask):
    """What each answer in a judge's brief is worth, by its letter."""
    return {p.heading[7]: worth(p.text) for p in ask.sees.passages if p.heading.startswith("Answer ")}


def judging(fate="FIXED", scores=None, more=""):
    """A judge who takes an answer's word for its worth, unless `scores` maps that to another."""

    def judge(ask):
        lines = [f"SCORE {letter}: {(scores or {}).get(value, value)}" for letter, value in shown(ask).items()]
        return "\n".join([*(f"{id_}: {fate} — checked" for id_ in ask.sees.facts.get("attacks", ())), *lines, more])

    return judge


def revising(gain):
    return lambda ask: f"K1: concede\nREVISED ANSWER:\nworth {worth(ask.sees.passages[0].text) + gain}"


def _competing(ask):
    if ask.stage == "answer":  # the first debater is the best, and they are two points apart
        return f"worth {90 - 2 * ask.index}"
    if ask.stage == "comparison":
        return f"PREFER: {max(shown(ask), key=shown(ask).get)}"
    if ask.stage in ("attack", "red-team"):
        return "\n".join(f"[MAJOR] {letter}: it has a gap" for letter in ask.sees.facts.get("letters", "A"))
    return {
        "triage": judging(more=f"IDEA: an idea from {ask.key}"),
        "scoring": judging(),
        "defence": revising(0),
        "synthesis": lambda _: "worth 99",
    }[ask.stage](ask)


def tournament(script=None, mode=Mode.ECO, agents=None, seed=1, baseline=None, disliked="", **options):
    members = tuple(Member(role, SEAT) for role in (Role.DEBATER, Role.FINALIST, Role.JUDGE, Role.ATTACKER))
    terms = TournamentTerms(mode, agents or SIZES[mode].agents, seed, "THE RUBRIC", baseline, disliked)
    ours = {"lead": Role.SYNTHESIST, "cast": members, "terms": terms, "rounds": SIZES[mode].council}
    return _table("tournament", _competing, script or {}, {**ours, **options})


def keys(table, pattern):
    return [key for key in table.keys if fnmatchcase(key, pattern)]


# For the seats of tests/support/seat.py: the command line of each format, and a script with which it succeeds.
_SCORES = "K1: FIXED\nK2: FIXED\nSCORE A: 80\nSCORE B: 70\nIDEA: Cache it."
COMMANDS = {
    "discuss": ("discuss", "Should mean() guard?"),
    "panel": ("panel", "Should mean() guard?"),
    "plan": ("plan", "Guard mean()", "--rounds", "1"),
    "tournament": ("tournament", "Name the function", "--mode", "eco", "--agents", "2", "--seed", "7"),
}
SCRIPT = {
    "author/closing": CLOSING,
    "r1/reviewer": OPPOSE,
    "reviewer": SUPPORT,
    **dict.fromkeys(("moderator", "voice"), CONVERGED),
    "voice/opening": "Do not guard it.",
    "moderator/closing": CLOSING,
    "debater": "Guard it.",
    "author/plan": PLAN,
    "task1/author": {"say": "Guarded.", "write": {"stats.py": "def mean(xs):\n    return sum(xs) / (len(xs) or 1)\n"}},
    "task2/author": "```edit docs/a.md\n<<<<<<< SEARCH\n=======\nIt is guarded.\n>>>>>>> REPLACE\n```",
    **{f"review{n}/r{round_}/reviewer{seat}": AGREE for n in (1, 2) for round_ in (1, 2) for seat in (1, 2)},
    "debater/attack": "[MAJOR] It is vague",
    "debater/defence": "K1: concede\nREVISED ANSWER:\nCall it average.",
    "judge": _SCORES,
    "judge/comparison": "PREFER: A",
    "synthesist": "Call it arithmetic_mean.",
    "attacker": "NO FINDINGS",
}


def command(world, name, script=None):
    return (*COMMANDS[name], *world.seats({**SCRIPT, **(script or {})}))
