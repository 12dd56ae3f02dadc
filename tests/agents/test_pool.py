from contextlib import suppress

import pytest
import trio
from hypothesis import example, given, settings
from hypothesis import strategies as st
from trio.testing import MockClock, wait_all_tasks_blocked

from claw.agents.pool import Pool
from tests.fakes.world import FakeAgent, FakeAgents


@settings(max_examples=60)
@given(st.integers(1, 3), st.lists(st.one_of(st.none(), st.integers(0, 20)), max_size=40))
def test_slots_go_out_in_order_and_come_back_however_a_caller_leaves(slots, script):
    """None is a new caller; a number cancels one, whether it holds a slot or waits."""

    async def main():
        pool, callers, holding, told = Pool(FakeAgents(FakeAgent()), slots), [], [], {}

        async def call(scope):
            with scope:
                async with pool.slot(lambda place: told.setdefault(scope, place)):
                    holding.append(scope)
                    try:
                        await trio.sleep_forever()
                    finally:
                        holding.remove(scope)

        async with trio.open_nursery() as nursery:
            nursery.start_soon(pool.serve)
            for step in script:
                if step is None:
                    callers.append(trio.CancelScope())
                    nursery.start_soon(call, callers[-1])
                elif callers:
                    callers.pop(step % len(callers)).cancel()
                await wait_all_tasks_blocked()
                assert holding == callers[:slots]
                assert pool.statistics() == (len(holding), len(callers) - len(holding))
                if step is None:
                    assert told.get(callers[-1], 0) == max(len(callers) - slots, 0)
            nursery.cancel_scope.cancel()

    trio.run(main, clock=MockClock())


async def test_an_agent_that_fails_is_started_again(autojump_clock, nursery):
    starts = []

    class Fragile(FakeAgent):
        async def serve(self):
            starts.append(trio.current_time())
            if len(starts) < 3:
                raise RuntimeError
            await trio.sleep_forever()

    nursery.start_soon(Pool(FakeAgents(Fragile()), 1).serve)
    await trio.sleep(60)
    assert len(starts) == 3


@settings(max_examples=60)
@given(st.integers(1, 3), st.lists(st.one_of(st.booleans(), st.integers(0, 20)), max_size=40))
def test_background_claims_leave_chats_a_slot_and_waste_no_other(slots, script):
    """A boolean is a new caller, in the background or not; a number cancels one."""
    allowance = max(slots - 1, 1)

    async def main():
        pool, callers, holding = Pool(FakeAgents(FakeAgent()), slots), {}, set()

        async def call(scope, background):
            with scope:
                async with pool.slot(lambda _: None, background=background):
                    holding.add(scope)
                    await trio.sleep_forever()
            holding.discard(scope)

        async with trio.open_nursery() as nursery:
            nursery.start_soon(pool.serve)
            for step in script:
                if isinstance(step, bool):
                    callers[scope := trio.CancelScope()] = step
                    nursery.start_soon(call, scope, step)
                elif callers:
                    del callers[scope := list(callers)[step % len(callers)]]
                    scope.cancel()
                await wait_all_tasks_blocked()
                behind = sum(callers.values())
                assert sum(callers[scope] for scope in holding) <= allowance
                assert len(holding) == min(slots, len(callers) - behind + min(behind, allowance))
            nursery.cancel_scope.cancel()

    trio.run(main, clock=MockClock())


class Caller:
    """A turn that holds a slot until it is cancelled, and asks people questions when it is told to."""

    def __init__(self, pool, background=False):
        self.pool, self.background = pool, background
        self.scope = trio.CancelScope()
        self.slot = self.place = None
        self.questions = []  # the open ones, as (answered, scope)
        self.resuming = 0  # answered questions that wait for the slot

    async def run(self):
        with self.scope:
            async with self.pool.slot(self._told, background=self.background) as self.slot:
                await trio.sleep_forever()

    async def ask(self):
        self.questions.append((answered := trio.Event(), scope := trio.CancelScope()))
        with scope:
            async with self.slot.paused():
                await answered.wait()
                self.resuming += 1
            self.resuming -= 1

    def _told(self, place):
        self.place = place


class Model:
    """Who should hold a slot, and who should wait."""

    def __init__(self, slots):
        self.slots, self.holders, self.line, self.begun = slots, [], [], set()

    def remove(self, caller):
        self.holders = [other for other in self.holders if other is not caller]
        self.line = [other for other in self.line if other is not caller]

    def fill(self):
        self.line.sort(key=lambda caller: caller not in self.begun)
        for caller in list(self.line):
            crowded = sum(holder.background for holder in self.holders) >= max(self.slots - 1, 1)
            if len(self.holders) < self.slots and not (caller.background and crowded):
                self.line.remove(caller)
                self.holders.append(caller)
                self.begun.add(caller)


ACTIONS = ["claim", "claim", "background", "cancel", "ask", "ask", "answer", "answer", "withdraw"]


@settings(max_examples=60)
@given(st.integers(1, 3), st.lists(st.tuples(st.sampled_from(ACTIONS), st.integers(0, 5)), max_size=40))
@example(
    1,
    [
        (action, 0)
        for action in ["claim", "claim", "claim", "ask", "ask", "answer", "answer", "ask", "answer"]
    ],
)
@example(1, [("claim", 0), ("claim", 0), ("claim", 0), ("ask", 0), ("answer", 0), ("cancel", 1)])
def test_a_paused_turn_frees_its_slot_and_gets_the_next_free_one(slots, script):
    async def main():
        pool, model, callers = Pool(FakeAgents(FakeAgent()), slots), Model(slots), []
        async with trio.open_nursery() as nursery:
            nursery.start_soon(pool.serve)
            for action, index in script:
                caller, answered_last = callers[index % len(callers)] if callers else None, False
                if action in ("claim", "background"):
                    callers.append(caller := Caller(pool, action == "background"))
                    model.line.append(caller)
                    nursery.start_soon(caller.run)
                elif action == "cancel" and caller:
                    caller.scope.cancel()
                    callers.remove(caller)
                    model.remove(caller)
                elif action == "ask" and caller and caller.slot:
                    nursery.start_soon(caller.ask)
                    model.remove(caller)
                elif action in ("answer", "withdraw") and caller and caller.questions:
                    answered, scope = caller.questions.pop(0)
                    answered.set() if action == "answer" else scope.cancel()
                    answered_last = action == "answer" and not caller.questions
                    model.line += [] if caller.questions else [caller]
                model.fill()
                await wait_all_tasks_blocked()
                unbegun = [other for other in model.line if other not in model.begun]
                assert pool.statistics() == (len(callers) - len(unbegun), len(unbegun))
                assert all(holder.slot for holder in model.holders)
                assert not any(other.resuming for other in callers if other not in model.line)
                if answered_last:
                    assert caller.resuming == (caller in model.line)
                if action in ("claim", "background"):
                    assert caller.place == (len(model.line) if caller in model.line else None)
            nursery.cancel_scope.cancel()

    trio.run(main, clock=MockClock())


@settings(max_examples=60)
@given(st.integers(1, 2), st.lists(st.tuples(st.booleans(), st.integers(0, 30)), min_size=1, max_size=5))
def test_no_cancellation_at_any_step_leaks_a_slot(slots, callers):
    async def main():
        pool = Pool(FakeAgents(FakeAgent()), slots)

        async def turn(background):
            async with pool.slot(lambda _: None, background=background) as slot:
                async with slot.paused():
                    await trio.lowlevel.checkpoint()
                await trio.sleep_forever()

        async def cancel_after(background, steps):
            async with trio.open_nursery() as nursery:
                nursery.start_soon(turn, background)
                for _ in range(steps):
                    await trio.lowlevel.checkpoint()
                nursery.cancel_scope.cancel()

        async with trio.open_nursery() as outer:
            outer.start_soon(pool.serve)
            async with trio.open_nursery() as nursery:
                for caller in callers:
                    nursery.start_soon(cancel_after, *caller)
            await wait_all_tasks_blocked()
            assert pool.statistics() == (0, 0)
            outer.cancel_scope.cancel()

    trio.run(main, clock=MockClock())


@pytest.fixture
async def pool(nursery):
    nursery.start_soon((pool := Pool(FakeAgents(FakeAgent()), 1)).serve)
    return pool


async def test_a_turn_that_is_cancelled_as_it_ends_keeps_its_result(pool):
    async def turn():
        async with pool.slot(lambda _: None):
            scope.cancel()
            return "the answer"

    with trio.CancelScope() as scope:
        answer = await turn()
    await wait_all_tasks_blocked()
    assert (answer, pool.statistics()) == ("the answer", (0, 0))


@pytest.mark.parametrize("steps", range(8))
async def test_a_turn_that_is_cancelled_as_it_gets_its_slot_never_begins(pool, steps):
    async def turn():
        async with pool.slot(lambda _: None):
            assert not nursery.cancel_scope.cancel_called

    async with trio.open_nursery() as nursery:
        nursery.start_soon(turn)
        for _ in range(steps):
            await trio.lowlevel.checkpoint()
        nursery.cancel_scope.cancel()


async def test_a_turn_is_active_while_it_waits_for_a_person_and_then_for_its_slot(pool, nursery):
    asker, other = Caller(pool), Caller(pool)
    for step, statistics in ((asker.run, (1, 0)), (other.run, (1, 1)), (asker.ask, (2, 0))):
        nursery.start_soon(step)
        await wait_all_tasks_blocked()
        assert pool.statistics() == statistics
    answered, _ = asker.questions[0]
    answered.set()
    await wait_all_tasks_blocked()
    assert (asker.resuming, pool.statistics()) == (1, (2, 0))


async def test_a_bug_in_a_callers_on_wait_hurts_that_caller_alone(pool):
    async with pool.slot(lambda _: None):
        with suppress(ZeroDivisionError):
            async with pool.slot(lambda place: place / 0):
                pytest.fail("there is one slot")
    async with pool.slot(lambda _: None):
        assert pool.statistics() == (1, 0)


async def test_a_pause_after_the_turn_claims_nothing(pool):
    async with pool.slot(lambda _: None) as slot:
        pass
    async with slot.paused():
        pass
    assert pool.statistics() == (0, 0)


async def test_claims_wait_before_the_pool_starts_and_after_it_ends(nursery):
    pool = Pool(FakeAgents(FakeAgent()), 1)
    early, late = Caller(pool), Caller(pool)
    nursery.start_soon(early.run)
    await wait_all_tasks_blocked()
    async with trio.open_nursery() as serving:
        serving.start_soon(pool.serve)
        await wait_all_tasks_blocked()
        serving.cancel_scope.cancel()
    nursery.start_soon(late.run)
    early.scope.cancel()
    await wait_all_tasks_blocked()
    assert early.slot and early.scope.cancelled_caught and not late.slot
