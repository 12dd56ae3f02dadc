import trio

from claw.agents.acp.late_messages import PAUSE, LateMessageJoiner
from claw.agents.acp.wire import TextContent, Update


async def test_messages_between_turns_arrive_whole_and_a_replay_does_not(autojump_clock):
    late_messages, heard = LateMessageJoiner(), []

    async def say(session, text, pause):
        late_messages.receive(session, Update("agent_message_chunk", content=TextContent(text)))
        await trio.sleep(pause)

    async with trio.open_nursery() as nursery:
        nursery.start_soon(late_messages.serve)
        late_messages.listen("mine", heard.append)
        await say("another", "not ours", 0)
        for text in ("it ", "has ", "finished"):
            await say("mine", text, PAUSE * 0.75)
        assert not heard
        await trio.sleep(PAUSE)
        await say("mine", "just before a turn", 0)
        late_messages.mute("mine")
        await say("mine", "history", PAUSE * 2)
        nursery.cancel_scope.cancel()
    assert heard == ["it has finished", "just before a turn"]
