"""The settings for a pull request, in CI and in a clone alike: nothing of its head runs outside the sandbox."""

from msgspec.structs import replace

from git_debate.config.settings import Config
from git_debate.core.errors import UsageError
from git_debate.core.topic import Proofs


def confined(settings: Config) -> Config:
    """Without the settings that suit only a user's own code."""
    proofs = Proofs.OFF if settings.proofs is Proofs.OFF else Proofs.SANDBOX
    return replace(settings, analysers={}, proofs=proofs, commit=False)


def notices_of_confining(settings: Config) -> list[str]:
    notices = []
    if settings.analysers:
        notices.append("Analysers are not run, as they could load the change's code outside the sandbox.")
    if settings.proofs is Proofs.UNSANDBOXED:
        notices.append("A pull request's proofs and tests run only in the sandbox.")
    return notices


def require_confined(flags: Config) -> None:
    """A standing setting gives way by itself. A flag was typed for this very review, so it is not quietly dropped."""
    if flags.proofs is Proofs.UNSANDBOXED:
        raise UsageError("A pull request's code runs only in the sandbox.", "Leave out --proofs unsandboxed.")
    if flags.commit:
        raise UsageError(
            "A pull request is on no branch of yours, so --commit has none to move.",
            "Leave it out. Afterwards, `git debate apply --branch NAME` makes a branch that has the fixes.",
        )
