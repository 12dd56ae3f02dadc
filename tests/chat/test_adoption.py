import pytest
import trio

from claw.texts import Say
from tests.fakes.world import open_world

ID = "01a2ae87-05aa-7000-8000-0123456789ab"


@pytest.mark.parametrize(("allow", "owner", "other"), [(("*", "bob"), "bob", "amy"), (("*",), "amy", "bob")])
async def test_only_the_owner_adopts_and_only_from_this_folder(allow, owner, other, autojump_clock):
    async with open_world(allow=allow) as world:
        world.store.access.pair("im", "amy")
        world.agent.elsewhere[ID] = "/another"
        assert await world.ask(f"/switch {ID}", sender=owner) == [Say.NOT_IN_WORKSPACE.text("en")]
        world.agent.elsewhere[ID] = "/project"
        assert await world.ask(f"/switch {ID}", sender=other) == [Say.NO_SUCH_THREAD.text("en")]
        await world.tell(f"/switch {ID.upper()}", sender=owner)
        await world.ask("go on", sender=owner)
        assert world.agent.requests[0].thread == ID


async def test_stop_cancels_a_command_that_waits(autojump_clock):
    async with open_world() as world:
        world.agent.elsewhere[ID] = "/project"
        await world.tell(f"/switch {ID}")
        await trio.sleep(0.1)
        await world.ask("/stop")
        assert world.states() == {"m1": "stopped", "m2": "answered"}
        assert await world.ask("/sessions") == [Say.NO_THREADS.text("en")]
        assert "/switch <thread>" in (await world.ask("/help"))[0]
