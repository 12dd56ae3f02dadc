import pytest
import trio
import trio.testing
from hypothesis import example, given, settings
from hypothesis import strategies as st

from claw.app import Account
from claw.chat.access import Policy
from claw.chat.conversation import RETIRE_AFTER
from claw.core.keys import ChatKey
from claw.texts import Say
from tests.chat.rig import START, kept, open_roundtable, read_only
from tests.fakes.world import FakeLink, memory_store, open_world
from tests.phrases import says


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


async def test_a_bug_ends_one_conversation_and_tells_its_chat(autojump_clock):
    async with open_world() as world:
        await world.ask("sleep 10", sender="bob")
        assert says(*await world.ask("crash"), Say.CRASHED)
        assert await world.ask("again") == ["echo: again"]
        await trio.sleep(10)
        assert world.link.texts("bob") == ["echo: sleep 10"]


async def test_shutdown_stops_turns_and_names_each_message(autojump_clock):
    async with open_world() as world:
        first = await world.tell("hang")
        second = await world.tell("two")
        await trio.sleep(1)
    running, waiting = (item for _, item in world.link.sent[-2:])
    assert (running.reply_to, waiting.reply_to) == (first.ref, second.ref)
    assert all(says(each.markdown, Say.SHUT_DOWN) for each in (running, waiting))
    assert "It was running" in running.markdown and "had not started" in waiting.markdown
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
    assert len(heard) == 1 and heard[0].startswith(Say.RESTARTED.text("en", what="this task"))
    assert world.states() == {event.ref.id: "unknown"}


async def test_an_account_that_is_added_late_recovers_from_a_crash_too(tmp_path, autojump_clock):
    store, left, link = memory_store(), memory_store(), FakeLink()
    async with open_roundtable(tmp_path, store=store, account="late") as world:
        await world.ask(START, wait=15)
        store.questions.add(ChatKey("late", "private", "bob"), "q1")
        store.database._connection.backup(left.database._connection)
    async with open_roundtable(tmp_path, store=left) as world:
        await trio.sleep(1)
        world.app.add("late", Account(link, Policy(("alice", "bob"))))
        await trio.sleep(1)
        assert link.texts("alice")[-1] == Say.ROUNDTABLE_CUT_SHORT.english and kept(left) == [0, 0]
        assert link.texts("bob")[0].endswith(Say.OUTCOME_RESTARTED.english)


SEND = st.tuples(st.sampled_from(["alice", "bob", "eve"]), st.sampled_from(["sleep 2", "work", "/stop"]))
STEP = SEND | st.sampled_from(["repeat", "store fails", "store works", "links drop", 1, RETIRE_AFTER])


def check_each_ended_once(world, events):
    prompts, states = world.agent.prompts, world.states()
    assert len(prompts) == len(set(prompts)) and not any("eve" in prompt for prompt in prompts)
    for event in (event for event in events if event.ref.sender != "eve"):
        assert states[event.ref.id] in ("answered", "stopped")
        if states[event.ref.id] == "answered" and not event.text.startswith("/"):
            assert world.link.texts().count(f"echo: {event.text}") == 1


@settings(max_examples=40)
@given(st.lists(STEP, max_size=14))
@example(["store fails", ("alice", "work"), 1])
@example([("bob", "sleep 2"), 1, "store fails", ("bob", "/stop"), 1, "links drop", RETIRE_AFTER])
def test_an_acknowledged_message_is_on_disk_and_runs_at_most_once(steps):
    async def play():
        events, acknowledged, connection = [], [], []
        async with open_world() as world, trio.open_nursery() as nursery:

            async def hand_on(event, scope):
                with scope:
                    await world.app.router.route(event)
                    assert event.ref.sender == "eve" or event.ref.id in world.states()
                    acknowledged.append(event)

            def offer(event):
                connection.append(scope := trio.CancelScope())
                nursery.start_soon(hand_on, event, scope)

            for step in [*steps, "store works", "repeat"]:
                match step:
                    case (sender, text):
                        events.append(world.event(sender=sender, text=f"{text} {sender} {len(events)}"))
                        offer(events[-1])
                    case "repeat":
                        for event in events:
                            offer(event)
                    case "store fails" | "store works":
                        read_only(world.store, step == "store fails")
                    case "links drop":
                        while connection:
                            connection.pop().cancel()
                    case seconds:
                        await trio.sleep(seconds)
                await trio.lowlevel.checkpoint()
            await trio.sleep(3 * RETIRE_AFTER)
            assert set(acknowledged) == set(events) and world.app.router.conversations == 0
            check_each_ended_once(world, events)

    trio.run(play, clock=trio.testing.MockClock(autojump_threshold=0))


async def test_a_bug_at_the_gate_fails_that_event_alone(monkeypatch, autojump_clock):
    async with open_world() as world:
        with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr(world.store.messages, "record", lambda event: 1 / 0)
            await world.app.router.route(world.event(text="first"))
        assert await world.ask("second") == ["echo: second"]
