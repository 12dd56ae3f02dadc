import pytest
import trio

from claw.agents.live import LiveAgent
from claw.config.profiles import Profile
from claw.core.turns import AgentError, Failure, TurnRequest, Workspace


class Asking(LiveAgent):
    """Works for as many seconds as its prompt says, before and after it asks two things at once."""

    async def _run_turn(self, request, emit):
        await trio.sleep(int(request.prompt))
        async with trio.open_nursery() as nursery:
            nursery.start_soon(request.ask, 1000)
            nursery.start_soon(request.approve, 3000)
        await trio.sleep(int(request.prompt))
        return "done"


async def test_a_profiles_timeout_leaves_out_the_wait_for_a_person(autojump_clock, tmp_path):
    agent = Asking(Profile(name="x", timeout=900))

    async def run(seconds):
        request = TurnRequest(seconds, Workspace(tmp_path), ask=trio.sleep, approve=trio.sleep)
        return await agent.run_turn(request, print)

    assert await run("440") == "done"
    with pytest.raises(AgentError) as raised:
        await run("460")
    assert raised.value.failure is Failure.TIMED_OUT
