from contextlib import closing
from functools import partial

import pytest
import trio
from hypothesis import given, settings
from hypothesis import strategies as st
from trio.testing import MockClock, assert_no_checkpoints, wait_all_tasks_blocked

from claw.core.outbound import Text
from claw.store.database import RETRY_EVERY, Database, StoreError
from claw.store.pending_writes import MAX_PENDING
from claw.store.store import Store
from tests.store.rig import ALICE, BOB, set_failing


def say(store, chat, text):
    return partial(store.unsent.add, chat, Text(text))


def said(store, chat):
    sql = "SELECT json_extract(CAST(item AS TEXT), '$.markdown') FROM outbox WHERE chat = ? ORDER BY number"
    return [text for (text,) in store.database.read(sql, chat)]


def bug():
    raise KeyError


async def test_a_working_store_takes_writes_at_once(store):
    store.save(ALICE, say(store, ALICE, "a"))
    with assert_no_checkpoints():
        assert await store.retry(partial(said, store, ALICE), after=ALICE) == ["a"]


def test_a_save_inside_a_transaction_shares_its_fate_and_risks_no_pending_write(store):
    set_failing(store, True)
    store.save(ALICE, say(store, ALICE, "pending"))
    set_failing(store, False)
    with pytest.raises(KeyError), store.transaction():
        store.save(ALICE, say(store, ALICE, "undone"))
        store.pending_writes.flush(ALICE)
        bug()
    assert store.pending_writes.flush_all()
    assert said(store, ALICE) == ["pending"]


def test_only_optional_writes_are_dropped_past_the_bound(store):
    set_failing(store, True)
    for _ in range(MAX_PENDING + 1):
        store.save(ALICE, say(store, ALICE, "remark"), optional=True)
    store.save(ALICE, say(store, ALICE, "answer"))
    with pytest.raises(StoreError):
        store.pending_writes.flush(ALICE)
    assert not store.pending_writes.flush_all()
    set_failing(store, False)
    store.pending_writes.flush(ALICE)
    assert said(store, ALICE) == ["remark"] * MAX_PENDING + ["answer"]


def test_a_bug_reaches_its_own_caller_or_nobody(store):
    with pytest.raises(KeyError):
        store.save(ALICE, bug)
    set_failing(store, True)
    store.save(ALICE, say(store, ALICE, "before"))
    store.save(ALICE, bug)
    set_failing(store, False)
    store.save(ALICE, say(store, ALICE, "after"))
    assert said(store, ALICE) == ["before", "after"]


@pytest.mark.parametrize("recovered", [True, False])
async def test_shutdown_tries_once_more_and_leaves_nothing_for_the_next_run(store, recovered):
    set_failing(store, True)
    store.save(ALICE, say(store, ALICE, "a"))
    async with trio.open_nursery() as nursery:
        nursery.start_soon(store.pending_writes.serve)
        await wait_all_tasks_blocked()
        set_failing(store, not recovered)
        nursery.cancel_scope.cancel()
    set_failing(store, False)
    assert store.pending_writes.flush_all()
    assert said(store, ALICE) == (["a"] if recovered else [])


async def test_a_pause_holds_retry_but_not_save(store):
    async with trio.open_nursery() as nursery:
        with store.database.paused(refuse_writes=False):
            nursery.start_soon(store.retry, say(store, ALICE, "retried"))
            await wait_all_tasks_blocked()
            store.save(ALICE, say(store, ALICE, "saved"))
    assert said(store, ALICE) == ["saved", "retried"]


async def test_a_cancelled_caller_gets_its_first_try_even_in_a_pause(store):
    with store.database.paused(refuse_writes=False), trio.CancelScope() as scope:
        scope.cancel()
        await store.retry(say(store, ALICE, "a"))
        await trio.sleep_forever()
    assert said(store, ALICE) == ["a"]


CHATS = st.sampled_from([ALICE, BOB])
STEPS = st.one_of(
    st.tuples(st.just("save"), CHATS, st.integers(0, 2)),  # and how often the write fails halfway
    st.tuples(st.just("retry"), CHATS),
    st.tuples(st.just("fail"), st.booleans()),
    st.tuples(st.just("sleep"), st.sampled_from([1, RETRY_EVERY])),
)


@settings(max_examples=30)
@given(st.lists(STEPS, max_size=20))
def test_every_write_lands_once_and_after_those_saved_before_it(steps):
    async def run(store):
        saved, retried = {ALICE: [], BOB: []}, {ALICE: [], BOB: []}

        def write(chat, text, failures):
            say(store, chat, text)()
            if next(failures, None) is not None:
                raise StoreError("halfway")

        async def retry(chat, text):
            earlier = list(saved[chat])
            await store.retry(say(store, chat, text), after=chat)
            assert {*earlier, text} <= set(said(store, chat))

        async with trio.open_nursery() as nursery:
            nursery.start_soon(store.pending_writes.serve)
            for number, step in enumerate(steps):
                match step:
                    case "save", chat, failures:
                        saved[chat].append(str(number))
                        store.save(chat, partial(write, chat, str(number), iter(range(failures))))
                    case "retry", chat:
                        retried[chat].append(str(number))
                        nursery.start_soon(retry, chat, str(number))
                    case "fail", failing:
                        set_failing(store, failing)
                    case "sleep", seconds:
                        await trio.sleep(seconds)
            set_failing(store, False)
            await trio.sleep(RETRY_EVERY * (2 * len(steps) + 2))
            for chat in ALICE, BOB:
                assert sorted(said(store, chat)) == sorted(saved[chat] + retried[chat])
                assert [text for text in said(store, chat) if text in saved[chat]] == saved[chat]
            nursery.cancel_scope.cancel()

    with closing(Database(":memory:")) as database:
        trio.run(run, Store(database), clock=MockClock(autojump_threshold=0))
