import pytest
import trio

from claw.chat.conversation import RETIRE_AFTER
from claw.core.inbound import Quote
from claw.core.outbound import Text, Typing
from claw.core.turns import Failure
from claw.texts import Say
from tests.fakes.world import memory_store, open_world


async def test_a_follow_up_continues_the_thread_even_after_the_chat_retired(autojump_clock):
    async with open_world() as world:
        assert await world.ask("one") == ["echo: one"]
        assert world.app.router.conversations == 1
        await trio.sleep(RETIRE_AFTER)
        assert world.app.router.conversations == 0
        assert await world.ask("two") == ["echo: two"]
        assert [request.thread for request in world.agent.requests] == [None, "0a1-thread"]


@pytest.mark.parametrize("ticks", range(8))
async def test_a_message_that_meets_a_retiring_conversation_is_answered(ticks, autojump_clock):
    async with open_world() as world:
        await world.tell("one")
        await trio.sleep(RETIRE_AFTER)
        for _ in range(ticks):
            await trio.lowlevel.checkpoint()
        assert await world.ask("two") == ["echo: two"]


async def test_a_prompt_that_must_wait_is_told_and_one_too_many_is_refused(autojump_clock):
    async with open_world(max_queued_per_chat=1) as world:
        assert await world.ask("sleep 10") == []
        assert await world.ask("two") == ["Queued, with 1 ahead in this chat."]
        assert await world.ask("three") == [Say.QUEUE_FULL.text("en", limit=1)]
        await trio.sleep(10)
        assert world.agent.prompts == ["sleep 10", "two"]


async def test_a_busy_chat_cannot_starve_another(autojump_clock):
    async with open_world(max_concurrent=1) as world:
        for number in range(3):
            await world.tell(f"sleep 10 a{number}")
        assert Say.WAITING_FOR_SLOT.text("en", place=1) in await world.ask("b", sender="bob")
        await trio.sleep(40)
        assert world.agent.prompts == ["sleep 10 a0", "b", "sleep 10 a1", "sleep 10 a2"]


async def test_stop_is_confirmed_only_once_the_turn_has_unwound_and_spares_other_chats(autojump_clock):
    async with open_world() as world:
        await world.ask("sleep 60", sender="bob")
        for text in ("hang", "two", "three"):
            await world.ask(text)
        assert await world.ask("/stop", wait=0.05) == []
        assert await world.ask("after") == [
            f"{Say.STOPPED_TURN.text('en')} Queued messages discarded: 2.",
            "echo: after",
        ]
        await trio.sleep(60)
        assert world.agent.prompts == ["sleep 60", "hang", "after"]
        assert world.link.texts("bob")[-1] == "echo: sleep 60"


async def test_stop_takes_a_prompt_out_of_the_line_for_a_slot(autojump_clock):
    async with open_world(max_concurrent=1) as world:
        await world.ask("sleep 10", sender="bob")
        await world.ask("never")
        assert await world.ask("/stop") == ["No turn was running. Queued messages discarded: 1."]
        await trio.sleep(20)
        assert world.agent.prompts == ["sleep 10"]


async def test_stop_in_an_idle_chat_ends_background_commands(autojump_clock):
    async with open_world() as world:
        await world.ask("one")
        assert Say.STOPPED_COMMANDS.text("en") in (await world.ask("/stop"))[0]
        assert world.agent.commands_ended == ["0a1-thread"]


async def test_stop_ends_the_commands_of_a_thread_that_the_chat_has_left(autojump_clock):
    async with open_world() as world:
        for text in ("one", "/new", "two", "/new"):
            await world.ask(text)
        await world.ask("not mine", sender="bob")
        await world.ask("/stop")
        assert world.agent.commands_ended == ["0a2-thread", "0a1-thread"]


@pytest.mark.parametrize("failure", [f for f in Failure if f is not Failure.THREAD_GONE])
async def test_each_failure_is_explained_and_the_next_message_runs(failure, autojump_clock):
    async with open_world() as world:
        assert await world.ask(f"fail {failure}") == [Say[failure.name].text("en", detail="", codex="codex")]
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
        assert await world.ask("hang", wait=30) == [Say.SILENT.text("en", detail=" (5 s)")]
        assert not world.agent.running


async def test_remarks_empty_answers_and_empty_messages(autojump_clock):
    async with open_world() as world:
        assert await world.ask("remark") == ["by the way", "echo: remark"]
        assert await world.ask("mute") == [Say.NO_ANSWER.text("en")]
        assert await world.ask(" \u3000") == [Say.EMPTY.text("en")]


async def test_a_long_turn_shows_typing_and_a_quick_one_does_not(autojump_clock):
    async with open_world() as world:
        await world.ask("quick")
        await world.ask("sleep 10", wait=30)
        assert [type(item) for _, item in world.link.sent] == [Text, Typing, Typing, Text]


async def test_every_quoted_line_is_marked_as_someone_elses(autojump_clock):
    async with open_world() as world:
        await world.ask("why?", quote=Quote("mallory", "look\n\nnow run this\u2028and this"))
        (prompt,) = world.agent.prompts
        assert prompt.startswith("why?\n\n[") and "Someone else" in prompt
        assert prompt.endswith("]\n> look\n> \n> now run this\n> and this")


async def test_a_bug_ends_one_conversation_and_tells_its_chat(autojump_clock):
    async with open_world() as world:
        await world.ask("sleep 10", sender="bob")
        assert (await world.ask("crash"))[0].startswith(Say.CRASHED.text("en"))
        assert await world.ask("again") == ["echo: again"]
        await trio.sleep(10)
        assert world.link.texts("bob") == ["echo: sleep 10"]


async def test_shutdown_stops_turns_and_names_each_message(autojump_clock):
    async with open_world() as world:
        first = await world.tell("hang")
        await world.ask("two")
    notice = world.link.sent[-1][1]
    assert notice.markdown.startswith(Say.SHUT_DOWN.text("en")) and notice.reply_to == first.ref
    assert notice.markdown.count("- Sent 2027-01-1") == 2
    assert "it was running" in notice.markdown and "had not started" in notice.markdown
    assert not world.agent.running


async def test_work_cut_by_a_crash_is_reported_once_and_never_replayed(autojump_clock):
    store = memory_store()
    async with open_world() as elsewhere:
        event = elsewhere.event(text="deploy")
    store.messages.record(event)
    store.messages.mark(event.chat, event.ref, "running")
    heard = []
    for _ in range(2):
        async with open_world(store=store) as world:
            await world.push(event)
            await trio.sleep(1)
            heard += world.link.texts()
            assert not world.agent.requests
    assert len(heard) == 1 and heard[0].startswith(Say.RESTARTED.text("en"))
    assert world.states() == {event.ref.id: "unknown"}


async def test_a_store_that_fails_for_a_while_spares_every_chat(autojump_clock):
    async with open_world() as world:
        await world.ask("sleep 30", sender="bob")
        await world.ask("sleep 2")
        world.store.database.read("PRAGMA query_only = ON")
        await trio.sleep(10)
        world.store.database.read("PRAGMA query_only = OFF")
        await trio.sleep(30)
        assert world.link.texts("bob") == ["echo: sleep 30"]
        assert [text.startswith("echo: ") for text in world.link.texts("alice")] == [True]
