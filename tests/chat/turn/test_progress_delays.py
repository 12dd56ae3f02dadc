"""What a chat hears when its agent goes quiet or cannot reach its model, and what it keeps of the turn."""

import pytest
import trio

from claw.core.turns import AgentError, Commentary, Failure, Retrying, TextDropped, ToolActivity, Working
from claw.texts import Say
from tests.fakes.world import FakeAgent, FakeLink, open_world
from tests.phrases import says

SERVER = ToolActivity("c", "command", "vite", "running")
REFUSED = Retrying("connection refused")


class Scripted(FakeAgent):
    """Emits each event, sleeps for each number and raises each error. Then it answers."""

    def __init__(self, *steps):
        super().__init__()
        self.steps = steps

    async def _act(self, prompt, emit):
        for step in self.steps:
            if isinstance(step, Exception):
                raise step
            await trio.sleep(step) if isinstance(step, int) else emit(step)
        return "Confirmed, as above."


@pytest.mark.parametrize("previews", [None, 1])
@pytest.mark.parametrize("noise", [TextDropped("m"), SERVER])
async def test_retries_are_reported_within_a_minute_and_ended_after_ten(previews, noise, autojump_clock):
    agent = Scripted(SERVER, *[REFUSED, noise, 7] * 1000)
    async with open_world(agent=agent, link=FakeLink(preview_every=previews)) as world:
        (notice,) = await world.ask("hi", wait=59)
        await trio.sleep(540)
        assert world.link.texts() == [notice]
        await trio.sleep(2)
        assert not agent.running and world.states() == {"m1": "failed"}
    assert says(notice, Say.RETRYING, detail=" (connection refused)", minutes=10)
    assert says(world.link.texts()[-1], Say.MODEL_UNREACHABLE, detail=" (connection refused)")


async def test_brief_faults_are_neither_reported_nor_added_up(autojump_clock):
    async with open_world(
        agent=Scripted(*[REFUSED, 10, Working()] * 90), link=FakeLink(preview_every=1)
    ) as world:
        assert await world.ask("hi", wait=1000) == ["Confirmed, as above."]


@pytest.mark.parametrize("previews", [None, 1])
async def test_a_quiet_agent_is_reported_once(previews, autojump_clock):
    async with open_world(
        agent=Scripted(100, Working(), 100), link=FakeLink(preview_every=previews)
    ) as world:
        assert await world.ask("hi", wait=58) == []
        await trio.sleep(10)
        assert world.link.texts() == [Say.GONE_QUIET.english]
        await trio.sleep(200)
    assert world.link.texts().count(Say.GONE_QUIET.english) == 1


async def test_an_agent_is_not_quiet_while_its_command_runs(autojump_clock):
    agent = Scripted(SERVER, 500, ToolActivity("c", "command", "vite", "done"), 100)
    async with open_world(agent=agent, link=FakeLink(preview_every=1)) as world:
        assert await world.ask("hi", wait=550) == []
        await trio.sleep(20)
        assert world.link.texts() == [Say.GONE_QUIET.english]


async def test_commentary_comes_in_one_message_with_the_answer(autojump_clock):
    async with open_world(agent=Scripted(Commentary("One."), 1, Commentary("Two."))) as world:
        assert await world.ask("hi", wait=5) == ["One.\n\nTwo.\n\nConfirmed, as above."]


async def test_commentary_outlives_a_failure(autojump_clock):
    async with open_world(agent=Scripted(Commentary("One."), AgentError(Failure.CONTEXT_FULL))) as world:
        [reply] = await world.ask("hi")
        assert reply.startswith(f"One.\n\n{Say.CONTEXT_FULL.english}")


@pytest.mark.parametrize("stop", [True, False])
async def test_commentary_outlives_a_stop_and_a_shutdown(stop, autojump_clock):
    async with open_world(agent=Scripted(Commentary("One."), 1000)) as world:
        await world.ask("hi")
        if stop:
            await world.ask("/stop")
    assert world.link.texts().count(f"{Say.SAID_BEFORE_STOP.english}\n\nOne.") == 1
