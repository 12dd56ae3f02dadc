"""Discussion frames at the gate."""

import subprocess
import sys

import pytest
import trio

from claw.app.discussions import LazyDesk
from claw.app.health import report
from claw.core.inbound import Frame
from claw.core.outbound import Receipt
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

    monkeypatch.setattr(LazyDesk, "deliver_nowait", deliver)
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


def test_a_node_imports_no_discussion_code_before_a_frame():
    script = "import sys, claw.app.run, claw.links.clawmessenger.link; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "claw.app.discussions" in modules
    assert "claw.discussion" not in modules


async def test_a_first_frame_that_comes_after_the_desk_has_shut_is_dropped(autojump_clock):
    async with open_world() as world:
        frame = world.event(Frame, sender="system", fields=ASSIGNMENT)
    world.app.discussions.deliver_nowait(frame, from_coordinator=True)
    assert world.app.discussions.live == 0
