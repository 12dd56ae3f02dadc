from itertools import pairwise

import trio

from claw.core.link import LinkStopped
from tests.fakes.world import FakeLink, open_world


async def test_reconnects_back_off_with_jitter_and_never_give_up(autojump_clock):
    link = FakeLink()
    link.reachable = False
    async with open_world(link=link) as world:
        await trio.sleep(3600)
        gaps = [later - earlier for earlier, later in pairwise(link.connections)]
        assert gaps[0] <= 0.5 and all(30 <= gap <= 60 for gap in gaps[8:]) and len(set(gaps[8:])) > 10
        assert world.app.links["im"].trouble == "unreachable"
        link.reachable = True
        await trio.sleep(60)
        assert world.app.links["im"].trouble is None


async def test_a_stopped_link_stays_down_and_a_buggy_one_comes_back(autojump_clock):
    async with open_world() as world:
        await trio.sleep(1)
        world.link.cut(RuntimeError("a bug"))
        await trio.sleep(1)
        world.link.cut(LinkStopped("kicked"))
        await trio.sleep(3600)
        assert (len(world.link.connections), world.app.links["im"].trouble) == (2, "kicked")
