import pytest
import trio
import trio.testing

from claw.chat.gate import MAX_BOT_TURNS
from claw.core.keys import ChatKey
from claw.core.outbound import STOP_TASK, Text
from claw.store.database import RETRY_EVERY, StoreError
from claw.texts import Say
from tests import phrases
from tests.chat.rig import START, open_roundtable, read_only, says
from tests.fakes.roundtable import ROUND
from tests.fakes.world import memory_store, open_world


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


@pytest.fixture
async def world():
    async with open_world() as world:
        yield world


async def test_a_message_is_held_until_it_can_be_recorded(world, autojump_clock):
    read_only(world.store)
    await world.tell("a stranger holds nothing up", sender="eve")
    async with trio.open_nursery() as nursery:
        nursery.start_soon(world.tell, "task")
        await trio.sleep(300)
        world.link.port.remember("cursor", "7")
        assert nursery.child_tasks and not world.agent.requests
        assert "readonly" in world.store.database.trouble
        read_only(world.store, False)
    await trio.sleep(1)
    assert world.link.texts() == [Say.CANNOT_RECORD.text("en"), "echo: task"]
    assert (world.store.database.trouble, len(world.link.connections)) == (None, 1)
    assert world.link.port.recall("cursor") == "7"


async def test_an_answer_outlasts_a_full_disk(world, autojump_clock):
    prompt = "sleep 5 " + "字" * 3000
    await world.ask(prompt)
    world.store.database.read("PRAGMA max_page_count = 1")
    await trio.sleep(60)
    assert "full" in world.store.database.trouble and not world.link.texts()
    world.store.database.read("PRAGMA max_page_count = 10000")
    await trio.sleep(10)
    assert world.link.texts() == [f"echo: {prompt}"]


async def test_a_confirmed_send_is_not_repeated(world, autojump_clock):
    world.app.outboxes["im"].post(ChatKey("im", "private", "alice"), Text("once"))
    read_only(world.store)
    await trio.sleep(60)
    world.link.cut()
    await trio.sleep(60)
    read_only(world.store, False)
    await trio.sleep(10)
    assert (world.link.texts(), world.store.unsent.count("im")) == (["once"], 0)


async def test_stop_does_not_wait_for_the_store(world, autojump_clock):
    await world.ask("hang")
    await world.ask("queued")
    read_only(world.store)
    async with trio.open_nursery() as nursery:
        nursery.start_soon(world.tell, "/stop")
        await trio.sleep(1)
        assert not world.agent.running
        read_only(world.store, False)
    await trio.sleep(10)
    _, warning, confirmation = world.link.texts()
    assert warning == Say.STOPPING_UNRECORDED.text("en")
    assert confirmation.startswith(Say.STOPPED_TURN.text("en"))
    assert world.states() == {"m1": "stopped", "m2": "stopped", "m3": "answered"}


async def test_shutdown_and_start_up_survive(autojump_clock):
    store = memory_store()
    async with open_world(store=store) as world:
        await world.ask("hang")
        read_only(store)
    async with open_world(store=store) as world:
        await trio.sleep(20)
        read_only(store, False)
        await trio.sleep(10)
        (notice,) = world.link.texts()
        assert notice.startswith(Say.RESTARTED.text("en", what="this task"))
    store.database.close()


def fail_at_first(monkeypatch, owner, name, times):
    real, failures = getattr(owner, name), iter(range(times))

    def failing(*arguments):
        if next(failures, None) is not None:
            raise StoreError("full")
        return real(*arguments)

    monkeypatch.setattr(owner, name, failing)


async def test_words_for_a_roundtable_whose_checkpoint_waited_for_the_store_are_heard(
    tmp_path, autojump_clock
):
    async with open_roundtable(tmp_path) as world:
        await world.ask(START, wait=ROUND - 5)
        read_only(world.store)
        await trio.sleep(6)
        read_only(world.store, False)
        assert Say.ROUNDTABLE_NOTED.english in await says(world, "mind Windows", RETRY_EVERY)
        await world.ask("/continue", wait=ROUND)
        assert "mind Windows" in world.agent.prompts[-1]


async def test_a_failed_write_does_not_use_up_the_notice_of_expiry(monkeypatch, autojump_clock):
    async with open_world() as world:
        fail_at_first(monkeypatch, world.app.outboxes["im"], "post", 1)
        await world.ask("too late", age=10**6)
        assert world.states() == {"m1": "expired"}
        assert len([text for text in world.link.texts() if text != Say.CANNOT_RECORD.english]) == 1


async def test_failed_writes_do_not_use_up_a_bots_turns(monkeypatch, autojump_clock):
    async with open_world(allow=("alice", "bot")) as world:
        fail_at_first(monkeypatch, world.store.chats, "set_language", MAX_BOT_TURNS)
        await world.ask("hello", sender="bot", from_bot=True)
        assert world.agent.prompts == ["hello"]


async def test_an_answer_that_does_not_fit_holds_up_no_other_chats_stop(world, autojump_clock):
    await world.ask("hang", sender="bob")
    await world.ask("sleep 5 " + "字" * 30_000)
    pages = world.store.database.scalar("PRAGMA page_count")
    world.store.database.read(f"PRAGMA max_page_count = {pages + 4}")
    await trio.sleep(10)
    with trio.fail_after(1):  # as a link that hands on one message at a time would
        await world.tell("and then this")
        await world.tell("/stop", sender="bob")
    await trio.sleep(1)
    assert not world.agent.running and not world.link.texts("alice")
    world.store.database.read("PRAGMA max_page_count = 10000")
    await trio.sleep(10)
    assert world.link.texts("alice")[-1] == "echo: and then this"


async def test_a_notice_that_waits_for_the_store_does_not_cover_the_next_message(
    world, monkeypatch, autojump_clock
):
    await trio.sleep(1)
    fail_at_first(monkeypatch, world.store.messages, "unfinished", 3)
    await world.ask("crash")
    await world.ask("next", wait=20)
    assert world.states() == {"m1": "failed", "m2": "answered"}


async def test_a_failure_of_a_moment_gets_no_warning(world, monkeypatch, autojump_clock):
    fail_at_first(monkeypatch, world.store.messages, "record", 1)
    assert await world.ask("task") == ["echo: task"]


async def test_a_bug_in_a_write_that_waited_still_ends_its_message(world, monkeypatch, autojump_clock):
    await world.ask("sleep 5")
    read_only(world.store)
    await trio.sleep(6)
    post = world.app.outboxes["im"].post
    monkeypatch.setattr(
        world.app.outboxes["im"],
        "post",
        lambda chat, item, *more: 1 / 0 if "echo" in item.markdown else post(chat, item, *more),
    )
    read_only(world.store, False)
    await trio.sleep(10)
    assert world.states() == {"m1": "failed"} and phrases.says(world.link.texts()[-1], Say.CRASHED)


async def test_a_command_is_tried_again_whole_if_a_read_rolls_it_back(world, monkeypatch, autojump_clock):
    await world.ask("one")
    language, failures = world.store.chats.language, [StoreError("I/O")]

    def roll_back(chat):
        if failures and not world.store.chats.current_threads(chat):
            world.store.database.read("ROLLBACK")  # as SQLite may on an I/O error
            raise failures.pop()
        return language(chat)

    monkeypatch.setattr(world.store.chats, "language", roll_back)
    assert await world.ask("/new", wait=10) == [Say.NEW_THREAD.english]
    await world.ask("two")
    assert world.agent.requests[-1].thread is None and not failures


async def test_a_pause_for_the_disk_does_not_delay_a_stop(world, autojump_clock):
    await world.ask("hang")
    async with trio.open_nursery() as nursery:
        with world.store.database.paused(refuse_writes=False):
            nursery.start_soon(world.tell, "/stop")
            await trio.sleep(1)
            assert not world.agent.running and nursery.child_tasks


@pytest.mark.parametrize("is_stale", [False, True])
async def test_a_stop_button_is_for_its_own_task_while_the_store_fails(world, autojump_clock, is_stale):
    first, second = await world.tell("done at once"), await world.tell("hang")
    await trio.sleep(1)
    press = world.event(text=STOP_TASK + (first if is_stale else second).ref.code, pressed=True)
    read_only(world.store)
    async with trio.open_nursery() as nursery:
        nursery.start_soon(world.app.router.route, press)
        await trio.sleep(1)
        assert bool(world.agent.running) == is_stale
        read_only(world.store, False)
    await trio.sleep(10)
    warning, outcome = world.link.texts()[-2:]
    assert warning == (Say.CANNOT_RECORD if is_stale else Say.STOPPING_UNRECORDED).english
    assert outcome.startswith((Say.STALE_BUTTON if is_stale else Say.STOPPED_TURN).english)
