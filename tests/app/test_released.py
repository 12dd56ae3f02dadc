from tests.fakes.world import FakeAgent, open_world


class Proxy:
    """Has every method of an agent, but only through `__getattr__`."""

    def __init__(self, agent):
        self._agent = agent

    def __getattr__(self, name):
        return getattr(self._agent, name)


async def test_an_agent_that_forwards_its_methods_has_their_capabilities(autojump_clock):
    agent = FakeAgent()
    async with open_world(agent=Proxy(agent)) as world:
        await world.ask("one")
        await world.ask("/stop")
        assert agent.commands_ended == ["0a1-thread"]
        assert "agent resume 0a1-thread" in (await world.ask("/handoff"))[0]
