import trio
import trio.testing

from claw.core.outbound import STOP_TASK
from claw.texts import Say
from tests.chat.commands.test_handover import ID
from tests.fakes.world import open_world


async def test_stop_cancels_a_command_that_waits(autojump_clock):
    async with open_world() as world:
        world.agent.elsewhere[ID] = "/project"
        await world.tell(f"/switch {ID}")
        await trio.sleep(0.1)
        await world.ask("/stop")
        assert world.states() == {"m1": "stopped", "m2": "answered"}
        assert await world.ask("/sessions") == [Say.NO_THREADS.text("en")]
        assert "/switch <thread>" in (await world.ask("/help switch"))[0]


async def test_stop_is_confirmed_only_once_the_turn_has_unwound_and_spares_other_chats(autojump_clock):
    async with open_world() as world:
        await world.ask("sleep 60", sender="bob")
        for text in ("hang", "two", "three"):
            await world.ask(text)
        assert await world.ask("/stop", wait=0.05) == []
        assert await world.ask("after") == [
            f"{Say.STOPPED_TURN_UNSAVED.text('en')} Queued messages discarded: 2.",
            "echo: after",
        ]
        await trio.sleep(60)
        assert world.agent.prompts == ["sleep 60", "hang", "after"]
        assert world.link.texts("bob")[-1] == "echo: sleep 60"


async def test_stop_takes_a_prompt_out_of_the_line_for_a_slot(autojump_clock):
    async with open_world(max_concurrent=1) as world:
        await world.ask("sleep 10", sender="bob")
        await world.ask("never")
        assert await world.ask("/stop") == ["No task was running. Queued messages discarded: 1."]
        await trio.sleep(20)
        assert world.agent.prompts == ["sleep 10"]


async def test_stop_in_an_idle_chat_claims_nothing_that_the_agent_did_not_verify(autojump_clock):
    async with open_world() as world:
        await world.ask("one")
        assert await world.ask("/stop") == [Say.STOPPED_NOTHING.english]
        assert world.agent.commands_ended == ["0a1-thread"]


async def test_stop_ends_the_commands_of_a_thread_that_the_chat_has_left(autojump_clock):
    async with open_world() as world:
        for text in ("one", "/new", "two", "/new"):
            await world.ask(text)
        await world.ask("not mine", sender="bob")
        await world.ask("/stop")
        assert world.agent.commands_ended == ["0a2-thread", "0a1-thread"]


async def test_a_stop_button_stops_only_its_own_task(autojump_clock):
    async def press_stop_of(task):  # past the link's actor, as if the task had ended just after its check
        await world.app.router.route(world.event(text=STOP_TASK + task.ref.code, pressed=True))
        await trio.sleep(1)

    async with open_world() as world:
        first, second = await world.tell("done at once"), await world.tell("hang")
        await trio.sleep(1)
        await press_stop_of(first)
        assert world.agent.running and world.link.texts()[-1] == Say.STALE_BUTTON.english
        await press_stop_of(second)
        assert not world.agent.running
