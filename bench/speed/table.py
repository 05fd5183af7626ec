"""The medians beside their targets, as Markdown."""

from dataclasses import dataclass
from fractions import Fraction
from statistics import median

from bench.speed.scripts import CLEAN, CONTESTED
from bench.speed.work import Sample

CALL_SECONDS = 2
STACK = "typer, git, unidiff, tomlkit, rich"
Samples = dict[str, list[Sample]]
_UNITS = {"seconds": "{:.2f} s", "mib": "{:.0f} MiB", "sent": "{:,.0f} bytes", "written": "{:,.0f} files"}


@dataclass(frozen=True)
class Row:
    work: str
    ours: str
    beside: str
    ratio: float
    target: str
    met: bool | None  # None where there is no target


def rows(samples: Samples) -> list[Row]:
    def middle(name: str, field: str) -> float:
        return float(median(getattr(sample, field) for sample in samples[name]))

    def row(work: str, name: str, label: str, other: float, most: str | None, field: str = "seconds") -> Row:
        ours, shown = middle(name, field), _UNITS[field].format
        met = ours <= other * Fraction(most) if most else None
        return Row(work, shown(ours), f"{label} {shown(other)}", ours / other, most or "none", met)

    def timed(work: str, name: str, label: str, other: str, most: str | None) -> Row:
        return row(work, name, label, middle(other, "seconds"), most)

    def memory(work: str, name: str) -> Row:
        ours, gito = middle(name, "mib"), middle("gito small", "mib")
        return Row(work, f"{ours:.0f} MiB", f"gito {gito:.0f} MiB", ours / gito, "60 MiB", ours <= 60)

    def added(work: str, name: str, bare: str, most: float) -> Row:
        ours, other = middle(name, "seconds"), middle(bare, "seconds")
        shown = _milliseconds
        return Row(
            work, shown(ours), f"no hook {shown(other)}", ours / other, f"{shown(most)} more", ours - other <= most
        )

    def prompt(work: str, name: str) -> Row:
        ours, other = middle(name, "seconds"), middle("typer", "seconds")
        return Row(work, _milliseconds(ours), f"`import typer` {_milliseconds(other)}", ours / other, "none", None)

    first, later = middle("wide first", "written"), max(sample.written for sample in samples["wide"])
    return [
        timed("300 lines, clean debate", "clean", "gito", "gito small", "1/6"),
        timed("300 lines, contested debate", "contested", "gito", "gito small", "1/6"),
        timed("300 lines, clean debate, empty cache", "cold", "gito", "gito small", None),
        memory("Memory, clean debate", "clean"),
        memory("Memory, contested debate", "contested"),
        timed("`cmd:` seats, clean debate", "clean commands", "imports", "stack", "2.5"),
        timed("`cmd:` seats, contested debate", "contested commands", "imports", "stack", "2.5"),
        timed("20,000 lines, clean debate", "large", "gito", "gito large", "1/4"),
        row("20,000 lines, sent", "large", "gito", middle("gito large", "sent"), "1/2", "sent"),
        timed("`git-debate -h`", "help", "gito", "gito help", "1/8"),
        timed("`git-debate review -h`", "review help", "gito", "gito help", "1/8"),
        timed("Push of a change that has passed", "push", "`import typer`", "typer", "4"),
        added("Commit that starts a background review", "commit", "bare commit", 0.05),
        added("Push after a background review", "push after commit", "bare push", 0.3),
        prompt("`status --short`", "glance"),
        prompt("`status --short`, first run after a change", "first glance"),
        row(f"{CALL_SECONDS} s a call, clean debate", "slow clean", "chain", CLEAN.chain * CALL_SECONDS, "1.1"),
        row(f"{CALL_SECONDS} s a call, contested", "slow contested", "chain", CONTESTED.chain * CALL_SECONDS, "1.1"),
        Row(
            "20,000 files, later debate: checked out", f"{later:,} files", f"first {first:,.0f} files", later / first,
            "no full checkout", later < 100,
        ),
        timed("20,000 files, later debate", "wide", "first", "wide first", None),
    ]  # fmt: skip


def _milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms"


def table(found: list[Row]) -> str:
    lines = ["| Work | git-debate | Beside | Ratio | Target | Met |", "|---|---|---|---|---|---|"]
    for row in found:
        met = {True: "yes", False: "no", None: ""}[row.met]
        lines.append(f"| {row.work} | {row.ours} | {row.beside} | {row.ratio:.3f} | {row.target} | {met} |")
    return "\n".join(lines)
