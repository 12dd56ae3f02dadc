import pytest
import trio
import trio.testing

from claw.app.health import report
from claw.core.inbound import Frame
from claw.core.outbound import Receipt
from claw.discussion.router import DiscussionRouter
from tests.fakes.world import NODE_ID, open_world

ASSIGNMENT = {
    "msg_type": "discussion_assignment",
    "protocolVersion": 2,
    "stateVersion": 1,
    "round": 1,
    "discussionId": "d",
    "chatroomId": "c",
    "requestId": "r",
    "assignmentId": "a",
    "timestamp": 1,
    "targetId": NODE_ID,
    "task": "Speak",
    "topic": "Tea",
    "goal": "",
}


@pytest.fixture
def delivered(monkeypatch):
    seen = []

    def deliver(_, frame, *, from_coordinator):
        seen.append((frame.ref.sender, from_coordinator))

    monkeypatch.setattr(DiscussionRouter, "deliver_nowait", deliver)
    return seen


async def test_a_frame_goes_on_once_and_never_from_a_stranger(delivered, autojump_clock):
    async with open_world() as world:
        for sender in ("system", "alice", "eve"):
            frame = world.event(Frame, sender=sender, fields=ASSIGNMENT, wants_receipt=True)
            await world.push(frame)
            await trio.sleep(1)
            await world.push(frame)
        await world.push(world.event(Frame, sender="system", fields=ASSIGNMENT, age=3601))
        await trio.sleep(1)
        assert delivered == [("system", True), ("alice", False)]
        assert list(world.states().values()) == ["answered", "answered", "ignored", "expired"]
        assert (world.agent.requests, world.app.router.conversations) == ([], 0)
    assert [(chat.peer, type(item)) for chat, item in world.link.sent] == [
        ("system", Receipt),
        ("alice", Receipt),
    ]


async def test_status_counts_a_discussion_and_shutdown_leaves_nothing_to_tell(autojump_clock):
    async def think(*_):
        await trio.sleep_forever()

    async with open_world() as world:
        world.agent.run_turn = think
        assert report(world.app).details["discussions"] == 0
        await world.push(world.event(Frame, sender="system", fields=ASSIGNMENT))
        await trio.sleep(1)
        details = report(world.app).details
        assert (details["discussions"], details["activeTasks"]) == (1, 1)
        assert not world.store.messages.unfinished()
    assert not world.link.sent
