"""The figures behind --estimate, against what the real programs send. `pytest -s` prints the measurements."""

import pytest

from git_debate.core.events import Moved
from git_debate.seats.overhead import AGENT_BYTES
from git_debate.store import read_folder
from tests.support import agents
from tests.support.agents import ALL, bodies, quick, quickly, read, run, say
from tests.support.world import AGREE

programs, world = agents.programs, agents.world
MARGIN = 0.15


@pytest.mark.parametrize("agent", [ALL[0], *(pytest.param(name, marks=pytest.mark.slow) for name in ALL[1:])])
def test_each_request_holds_the_overhead_that_the_estimate_counts(world, agent):
    assert quick(world, {"reviewer": [read(agent, "CHECKOUT/stats.py"), say(AGREE)]}, agent).code == 0
    (move,) = read_folder(world.folders[0]).of(Moved)
    first, second = (len(body.encode()) - move.sent for body in bodies(world))
    print(f"{agent}: {first:,} bytes")
    assert first == pytest.approx(AGENT_BYTES[agent], rel=MARGIN)
    assert second > first  # all of it is sent again

    world.commit({"more.txt": "more\n"})
    (seat,) = run(world, {}, *quickly(agent), "--estimate").json["estimate"]["by_seat"]
    assert (seat["basis"], seat["past_calls"]) == ("past-calls", 1)


def test_every_agent_has_a_figure():
    assert set(AGENT_BYTES) == set(agents.ALL)
