import pytest

from claw.core.turns import Failure
from claw.texts import Say
from tests.fakes.world import open_world


@pytest.mark.parametrize("failure", [f for f in Failure if f is not Failure.THREAD_GONE])
async def test_each_failure_is_explained_and_the_next_message_runs(failure, autojump_clock):
    async with open_world() as world:
        [reply] = await world.ask(f"fail {failure}")
        assert reply.startswith(Say[failure.name].text("en", detail="", command="claw login") + "\n\n")
        assert await world.ask("next") == ["echo: next"]


async def test_a_thread_that_is_gone_is_replaced_aloud(autojump_clock):
    async with open_world() as world:
        await world.ask("one")
        world.agent.gone.add("0a1-thread")
        assert await world.ask("two") == [Say.THREAD_GONE.text("en"), "echo: two"]
        assert "0a1" not in (await world.ask("/sessions"))[0]


async def test_only_a_silent_turn_times_out(autojump_clock):
    async with open_world(silence_timeout=5) as world:
        assert await world.ask("tick 20", wait=30) == ["echo: tick 20"]
        [reply] = await world.ask("hang", wait=30)
        assert reply.startswith(Say.SILENT.text("en", detail=" (5 s)"))
        assert not world.agent.running


async def test_remarks_empty_answers_and_empty_messages(autojump_clock):
    async with open_world() as world:
        assert await world.ask("remark") == ["by the way", "echo: remark"]
        assert await world.ask("mute") == [Say.NO_ANSWER.text("en")]
        assert await world.ask(" \u3000") == [Say.EMPTY.text("en")]
