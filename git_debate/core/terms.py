"""What each format other than review adds to a topic. These values are stored: add fields with defaults."""

from enum import StrEnum

from msgspec import Struct


class Mode(StrEnum):
    ECO = "eco"
    STD = "std"
    MAX = "max"


class DiscussTerms(Struct, frozen=True, tag="discuss", tag_field="of"):
    adversarial: bool = False


class PanelTerms(Struct, frozen=True, tag="panel", tag_field="of"):
    exact: bool = False  # the cap is the number of rounds, however early they agree
    interview: bool = False


class PlanTerms(Struct, frozen=True, tag="plan", tag_field="of"):
    dry_run: bool = False
    skip_final: bool = False


class TournamentTerms(Struct, frozen=True, tag="tournament", tag_field="of"):
    mode: Mode = Mode.STD
    agents: int = 12
    seed: int = 0
    rubric: str = ""
    baseline: str | None = None
    disliked: str = ""


Terms = DiscussTerms | PanelTerms | PlanTerms | TournamentTerms
