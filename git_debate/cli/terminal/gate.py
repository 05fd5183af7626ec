"""How a push stands, as text. One that is stopped gets one screen, and one that goes a line or two for each change."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from git_debate.app.push_result import PushResult
from git_debate.cli.terminal.output import tell

if TYPE_CHECKING:
    from git_debate.cli.terminal.frontend import PushTerminal


def report_push(results: Iterable[PushResult], frontend: "PushTerminal") -> int:
    """Gives the exit status. What is said of the changes that may go waits, since a later one can stop them all."""
    lines: list[str] = []
    try:
        for result in results:
            if not result.goes:
                return _stop(result, frontend)
            lines += _why_it_goes(result, frontend.told)
            frontend.told.clear()
    except KeyboardInterrupt:
        tell(*frontend.told[-1:])
        raise
    tell(*(f"git debate: {line}" for line in dict.fromkeys(lines)))
    return 0


def _stop(result: PushResult, frontend: "PushTerminal") -> int:
    from git_debate.cli.terminal.stopped_push import stopped_rows

    frontend.screen.print(stopped_rows(result, frontend.told, frontend.screen.room))
    if result.outside_commits:
        return 1
    return result.record.outcome.exit_code if result.record else 4 if result.goes_on else 2


def _why_it_goes(result: PushResult, told: Sequence[str]) -> Iterable[str]:
    if result.said:
        return result.said
    from git_debate.cli.terminal.passed_push import why_it_goes

    return why_it_goes(result, told)
