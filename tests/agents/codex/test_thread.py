"""Which turn a message belongs to, and which thread a sub-agent, with scripted notifications."""

from types import SimpleNamespace

import msgspec

from claw.agents.codex import wire
from claw.agents.codex.loading import Loaded
from claw.agents.codex.settings import Setup
from claw.agents.codex.thread import LoadedThread, SubAgents
from claw.agents.codex.wire import Item, Notification, TurnState
from claw.agents.rpc import Future
from claw.core.turns import Remark, TurnRequest, Workspace
from tests.agents.codex.test_turn import completed


async def test_messages_outside_a_turn_are_delivered_and_never_its_answer(tmp_path):
    late_messages, events = [], []
    rpc = SimpleNamespace(closed=False)
    thread = LoadedThread(
        Loaded(wire.ThreadReply(wire.ThreadRef("t"), "m"), "m", None, True),
        Setup("all"),
        rpc,
        SubAgents(),
        {},
    )

    async def begin(turn):
        reply = Future()
        reply.set(msgspec.json.encode({"turn": {"id": turn}}))
        rpc.request = lambda *_: reply
        request = TurnRequest("hi", Workspace(tmp_path), on_afterword=late_messages.append)
        thread.begin(request, None)
        await thread.send(request, None)

    def say(turn, text, speaker="t"):
        thread.receive(
            "item/completed", Notification(speaker, turn, item=Item("agentMessage", text, text=text))
        )

    async def end(turn):
        thread.receive("turn/completed", Notification("t", turn=TurnState(turn, "completed")))
        answer = await thread.follow(events.append)
        thread.release(1)
        return answer

    await begin("1")
    say("1", "first")
    assert await end("1") == "first"
    say("2", "between turns")
    say("9", "to its parent", speaker="child")
    await begin("3")
    say("2", "late")
    say("3", "before the prompt joined")
    thread.receive("item/started", Notification("t", "3", item=Item("userMessage", "u")))
    say("3", "second")
    assert await end("3") == "second"
    assert late_messages == ["between turns", "late"]
    assert [event.text for event in events if isinstance(event, Remark)] == ["before the prompt joined"]


def started(thread, turn, root=None):
    return "turn/started", Notification(thread, turn=TurnState(turn, root_turn_id=root))


def test_a_review_can_be_interrupted_under_each_of_its_ids_in_turn():
    sub_agents = SubAgents()
    for notification, running in (
        (("item/started", Notification("t", "1", item=Item("enteredReviewMode", "i"))), {"t": "1"}),
        (started("t", "2", root="1"), {"t": "2"}),
        (completed(turn="1"), {}),
    ):
        sub_agents.receive(*notification)
        assert sub_agents.running("t") == running


def test_sub_agents_are_tracked_however_they_become_known():
    def activity(parent, child):
        return "item/completed", Notification(
            parent, item=Item("subAgentActivity", "i", agent_thread_id=child)
        )

    sub_agents = SubAgents()
    for notification in (
        *(started("t", "1"), started("stranger", "2")),
        *(started("early", "3"), activity("t", "early"), activity("early", "t")),
        *(started("unnamed", "4", root="1"), activity("early", "grandchild"), completed()),
    ):
        sub_agents.receive(*notification)
    assert sub_agents.running("t") == {"early": "3", "unnamed": "4"}
    assert sub_agents.expects_more("t")
    sub_agents.forget("t")
    assert sub_agents.members("t") == ["t"]
    assert sub_agents.running("stranger") == {"stranger": "2"}
