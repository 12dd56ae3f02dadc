"""Which turn a message belongs to, with scripted notifications."""

from types import SimpleNamespace

import msgspec

from claw.agents.codex.family import Families
from claw.agents.codex.thread import Thread
from claw.agents.codex.wire import Item, Notice, Turn
from claw.agents.promise import Promise
from claw.core.turns import Remark, TurnRequest, Workspace


async def test_words_outside_a_turn_are_delivered_and_never_its_answer(tmp_path):
    afterwords, events = [], []
    rpc = SimpleNamespace(closed=False)
    thread = Thread("t", "m", rpc, Families(), "all")

    def begin(turn):
        reply = Promise()
        reply.settle(msgspec.json.encode({"turn": {"id": turn}}))
        rpc.request = lambda *_: reply
        thread.begin(TurnRequest("hi", Workspace(tmp_path), on_afterword=afterwords.append), None, None)

    def say(turn, text, speaker="t"):
        thread.receive("item/completed", Notice(speaker, turn, item=Item("agentMessage", text, text=text)))

    async def end(turn):
        thread.receive("turn/completed", Notice("t", turn=Turn(turn, "completed")))
        answer = await thread.follow(events.append)
        thread.release(1)
        return answer

    begin("1")
    say("1", "first")
    assert await end("1") == "first"
    say("2", "between turns")
    say("9", "to its parent", speaker="child")
    begin("3")
    say("2", "late")
    say("3", "before the prompt joined")
    thread.receive("item/started", Notice("t", "3", item=Item("userMessage", "u")))
    say("3", "second")
    assert await end("3") == "second"
    assert afterwords == ["between turns", "late"]
    assert [event.text for event in events if isinstance(event, Remark)] == ["before the prompt joined"]
