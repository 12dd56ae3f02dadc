import trio
from hypothesis import given
from hypothesis import strategies as st
from trio.testing import MockClock, wait_all_tasks_blocked

from claw.agents.pool import Pool
from tests.fakes.world import FakeAgent, FakeAgents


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
