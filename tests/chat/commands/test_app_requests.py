import trio
import trio.testing

from claw.core.inbound import AppRequest
from claw.core.outbound import AppResponse
from tests.fakes.world import open_world


async def test_the_app_can_make_list_and_delete_threads_but_not_control_the_device(autojump_clock):
    async with open_world() as world:

        async def request(action, **fields):
            await world.push(world.event(AppRequest, action=action, context="c", **fields))
            await trio.sleep(1)
            return world.link.sent[-1][1]

        await world.ask("one")
        made = await request("new_thread")
        await world.ask("two")
        assert (await request("status")).threads == ("0a2-thread", "0a1-thread")
        assert (await request("delete_thread", thread=made.thread)).outcome == "ok"
        assert (await request("delete_thread", thread=made.thread)).outcome == "not_found"
        assert (await request("status")).threads == ("0a1-thread",)
        assert (await request("control_device")).outcome == "declined"


async def test_the_apps_stop_and_the_coordinators_reset(autojump_clock):
    async with open_world() as world:
        await world.ask("hang", group="g")
        for sender, action in [("alice", "stop"), ("alice", "stop"), ("alice", "reset")]:
            order = await world.push(world.event(AppRequest, group="g", sender=sender, action=action))
            await trio.sleep(1)
        assert world.store.chats.current_threads(order.chat)
        await world.push(world.event(AppRequest, group="g", sender="system", action="reset"))
        await trio.sleep(1)
        assert not world.store.chats.current_threads(order.chat)
    assert [i.outcome for _, i in world.link.sent if isinstance(i, AppResponse)] == ["ok", "not_found"]
