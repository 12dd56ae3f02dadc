"""A retried command runs only on the agent, and `/compact` only on the thread, that it was sent to."""

import pytest

from claw.core.features import OwnCommands
from claw.core.turns import AgentError, Failure
from claw.texts import Say
from tests.chat.rig import offers, press
from tests.chat.turn.test_own_commands import SkilledAgent
from tests.fakes.world import FakeLink, open_world


class FailsOnce(SkilledAgent):
    has_failed = False

    async def _act(self, prompt, emit):
        if self.requests[-1].purpose != "task" and not self.has_failed:
            self.has_failed = True
            raise AgentError(Failure.MODEL_ERROR)
        return await super()._act(prompt, emit)


@pytest.mark.parametrize(
    ("command", "meanwhile", "runs_again"),
    [
        ("/compact", ["pear"], True),
        ("/compact", ["/new", "banana"], False),
        ("/fix-test", ["/new"], True),
        ("/fix-test", ["/agent claude"], False),
    ],
)
async def test_a_retried_command_keeps_its_target(autojump_clock, claude, command, meanwhile, runs_again):
    async with open_world(link=FakeLink(buttons=True), agent=FailsOnce()) as world:
        await world.ask("apple")
        await world.ask(command)
        offer = offers(world)[-1]
        for text in meanwhile:
            await world.ask(text)
        said = "".join(await press(world, Say.RETRY, offer))
    assert sum(purpose != "task" for purpose, _, _ in world.agent.turns) == 1 + runs_again
    assert (Say.RETRY_TARGET_LEFT.english in said) != runs_again
    assert claude.requests == []


@pytest.mark.parametrize(
    ("now", "reply"),
    [
        (OwnCommands(needs_edit=("fix-test",)), "It needs `/access edit`."),
        (OwnCommands(), "has no command `/fix-test`"),
    ],
)
async def test_a_retried_command_that_the_agent_has_lost_is_no_prompt(autojump_clock, now, reply):
    async with open_world(link=FakeLink(buttons=True), agent=FailsOnce()) as world:
        await world.ask("/fix-test login")
        world.agent.commands = now
        assert reply in "".join(await press(world, Say.RETRY, offers(world)[-1]))
    assert world.agent.turns == [("command", "fix-test", "login")]
