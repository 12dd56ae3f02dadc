import pytest
import trio

from claw.app import Account
from claw.chat.access import Policy
from claw.core.inbound import Frame
from claw.core.keys import ChatKey
from claw.texts import Say
from tests.chat.test_gate_frames import ASSIGNMENT
from tests.fakes.world import FakeLink, memory_store, open_world


async def test_a_first_frame_that_comes_after_shutdown_is_dropped(autojump_clock):
    async with open_world() as world:
        frame = world.event(Frame, sender="system", fields=ASSIGNMENT)
    world.app.discussions.deliver_nowait(frame, from_coordinator=True)
    assert world.app.discussions.live == 0


async def test_an_app_can_serve_again_after_it_has_stopped(autojump_clock):
    async with open_world(store=memory_store()) as world:
        await world.ask("one")
    done = trio.Event()
    async with trio.open_nursery() as nursery:
        nursery.start_soon(world.app.serve, done.wait)
        await trio.sleep(1)
        assert await world.ask("two") == ["echo: two"]
        done.set()


async def test_a_reply_that_cannot_be_split_becomes_a_notice(autojump_clock):
    async with open_world() as world:
        split = world.link.split
        world.link.split = lambda text: 1 / 0 if text.startswith("echo: odd") else split(text)
        assert await world.ask("odd") == [Say.REPLY_BROKEN.english]
        assert await world.ask("next") == ["echo: next"] and len(world.link.connections) == 1


@pytest.mark.parametrize("ticks", range(12))
async def test_an_account_added_at_any_moment_of_the_start_is_recovered_once(ticks, autojump_clock):
    store, link = memory_store(), FakeLink()
    store.questions.add(ChatKey("late", "private", "bob"), "q1")
    async with open_world(store=store) as world:
        for _ in range(ticks):
            await trio.lowlevel.checkpoint()
        world.app.add("late", Account(link, Policy(("bob",))))
        await trio.sleep(1)
    (notice,) = link.texts("bob")
    assert notice.endswith(Say.OUTCOME_RESTARTED.english) and len(link.connections) == 1
