import time
from contextlib import closing
from unittest.mock import patch

import pytest
import trio

from claw.core.keys import ChatKey
from claw.store import script_requests
from claw.store.database import StoreError
from claw.store.script_requests import Ask, Send
from claw.triggers import scripts
from tests.fakes.world import FakeAgent, memory_store, open_world

ALICE = ChatKey("im", "private", "alice")


@pytest.fixture
def store():
    store = memory_store()
    with closing(store.database):
        yield store


def leave(store, key, request, chat=ALICE):
    digest = scripts.digest_of(key, chat, request)
    return scripts.submit(store, scripts.request_id(key), chat, request, digest, keeps_answer=True)


def outcome(store, key):
    return scripts.outcome_of(store, scripts.request_id(key))


def prune(store, *, days_later):
    with patch("time.time", return_value=time.time() + days_later * 86400):
        for stale in store.stale_rows(7 * 86400):
            for row in store.database.read(stale.find, *stale.values):
                store.database.write(stale.delete, *row)


async def test_sends_wait_for_claw_and_go_out_once_in_order_past_another_accounts(autojump_clock, store):
    leave(store, "other", Send("for later"), ChatKey("gone", "private", "alice"))
    for number in range(30):
        assert leave(store, f"s{number}", Send(f"text {number}"))
    async with open_world(store=store) as world:
        await trio.sleep(60)
        assert not leave(store, "s0", Send("text 0"))
        await trio.sleep(60)
    assert world.link.texts() == [f"text {number}" for number in range(30)]
    assert store.script_requests.oldest_waiting(["gone"]).request == Send("for later")


async def test_an_ask_goes_on_with_the_chats_thread_is_no_command_and_leaves_no_words(autojump_clock, store):
    async with open_world(store=store) as world:
        await world.ask("first")
        leave(store, "a", Ask("/new"))
        await trio.sleep(1)
    assert world.agent.prompts == ["first", "/new"] and world.agent.requests[1].thread
    assert outcome(store, "a") == ("answered", "echo: /new")
    assert store.database.read("SELECT request FROM script_requests") == [(None,)]
    with pytest.raises(scripts.IdInUse):
        leave(store, "a", Send("/new"))


async def test_an_ask_that_was_routed_but_not_yet_erased_at_a_crash_does_not_run_again(autojump_clock, store):
    agent = FakeAgent()
    with patch.object(store.script_requests, "mark_taken", side_effect=StoreError("The disk is full.")):
        async with open_world(store=store, agent=agent):
            leave(store, "a", Ask("hello"))
            await trio.sleep(1)
    assert store.script_requests.oldest_waiting(["im"])
    async with open_world(store=store, agent=agent):
        await trio.sleep(1)
    assert agent.prompts == ["hello"] and outcome(store, "a").state == "answered"
    assert not store.script_requests.oldest_waiting(["im"])


async def test_a_send_that_the_store_fails_halfway_is_posted_once(autojump_clock, store):
    real, faults = store.unsent.add, [StoreError("The disk is full.")]

    def add(*arguments):
        real(*arguments)
        if faults:
            raise faults.pop()

    with patch.object(store.unsent, "add", add):
        async with open_world(store=store) as world:
            leave(store, "s", Send("once"))
            await trio.sleep(60)
    assert world.link.texts() == ["once"] and not faults


async def test_an_old_ask_expires_but_an_old_send_goes_out(autojump_clock, store):
    with patch("time.time", return_value=time.time() - 7200):
        leave(store, "a", Ask("deploy"))
        leave(store, "s", Send("late news"))
    async with open_world(store=store) as world:
        await trio.sleep(5)
    assert outcome(store, "a").state == "expired" and not world.agent.prompts
    assert world.link.texts()[-1] == "late news"


async def test_nothing_goes_to_someone_who_lost_access_and_a_broken_row_holds_up_nothing(
    autojump_clock, store
):
    leave(store, "broken", Send("unreadable"))
    store.database.write("UPDATE script_requests SET request = '{'")
    for request in Send("secret"), Ask("secret"):
        leave(store, type(request).__name__, request, ChatKey("im", "private", "mallory"))
    leave(store, "s", Send("next"))
    async with open_world(store=store) as world:
        await trio.sleep(5)
    assert world.link.texts() == ["next"] and outcome(store, "Ask") is None


async def test_requests_and_answers_are_bounded_and_expire(autojump_clock, store, monkeypatch):
    monkeypatch.setattr(script_requests, "MAX_WAITING", 2)
    monkeypatch.setattr(script_requests, "MAX_ANSWERS", 1)
    leave(store, "a", Ask("one"))
    leave(store, "b", Ask("two"))
    with pytest.raises(scripts.TooManyWaiting):
        leave(store, "c", Ask("three"))
    async with open_world(store=store) as world:
        await trio.sleep(5)
        prune(store, days_later=0)
        assert (outcome(store, "a").answer, outcome(store, "b").answer) == (None, "echo: two")
        prune(store, days_later=2)
        assert outcome(store, "b") == ("answered", None)
        prune(store, days_later=8)
        assert leave(store, "a", Ask("again"))
        await trio.sleep(5)
    assert world.agent.prompts == ["one", "two", "again"]
