import trio

from claw.agents.acp.afterwords import PAUSE, Afterwords
from claw.agents.acp.wire import Text, Update


async def test_words_between_turns_arrive_whole_and_a_replay_does_not(autojump_clock):
    afterwords, heard = Afterwords(), []

    async def say(session, text, pause):
        afterwords.receive(session, Update("agent_message_chunk", content=Text(text)))
        await trio.sleep(pause)

    async with trio.open_nursery() as nursery:
        nursery.start_soon(afterwords.serve)
        afterwords.listen("mine", heard.append)
        await say("another", "not ours", 0)
        for text in ("it ", "has ", "finished"):
            await say("mine", text, PAUSE * 0.75)
        assert not heard
        await trio.sleep(PAUSE)
        await say("mine", "just before a turn", 0)
        afterwords.mute("mine")
        await say("mine", "history", PAUSE * 2)
        nursery.cancel_scope.cancel()
    assert heard == ["it has finished", "just before a turn"]
