import pytest
import trio

from claw.core.keys import ChatKey, MessageRef
from claw.core.link import SendLater
from claw.core.outbound import Ended, Progress, Slice, Text
from tests.fakes.world import FakeLink, open_world

ALICE, BOB = ChatKey("im", "private", "alice"), ChatKey("im", "private", "bob")
REF = MessageRef("1", "alice", 0)


class SlicingLink(FakeLink):
    """A preview or an ending takes ten messages."""

    async def send(self, chat, item):
        await super().send(chat, item)
        if isinstance(item, Progress | Ended):
            return [Slice(getattr(item, "text", "end"), b"")] * 9
        return None

    def names(self):
        return [getattr(item, "kind", type(item).__name__) for _, item in self.sent]


@pytest.fixture
async def world():
    async with open_world(link=SlicingLink(sends_per_second=5)) as world:
        world.outbox = world.app.outboxes["im"]
        yield world


async def test_a_partly_sent_preview_is_finished_and_then_the_latest_wins(world, autojump_clock):
    for text in "abc":
        world.outbox.show(ALICE, Progress(REF, text=text))
        await trio.sleep(0.5)
    await trio.sleep(20)
    assert world.link.names() == ["Progress", *"a" * 9, "Progress", *"c" * 9]


async def test_a_preview_in_slices_delays_no_answer(world, autojump_clock):
    world.outbox.show(ALICE, Progress(REF, text="a"))
    await trio.sleep(1.5)
    world.outbox.post(BOB, Text("answer"))
    await trio.sleep(0.01)
    assert world.link.texts() == ["answer"]


async def test_no_preview_follows_the_ending_and_every_slice_is_paced(world, autojump_clock):
    world.outbox.show(ALICE, Progress(REF, text="a"))
    await trio.sleep(0.5)
    world.link.faults = [SendLater(after=1)]
    world.outbox.post(ALICE, Ended(REF, "answered"))
    world.outbox.post(ALICE, Text("answer"))
    world.outbox.show(ALICE, Progress(REF, text="late"))
    await trio.sleep(20)
    assert world.link.names() == ["Progress", "a", "a", "Ended", *["end"] * 9, "Text"]
    times = world.link.attempts
    assert all(later - earlier >= 1 for earlier, later in zip(times, times[5:], strict=False))
