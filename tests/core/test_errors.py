import pytest
import trio

from claw.core.errors import ungrouped


async def test_an_expected_failure_that_meets_a_cancellation_comes_out_bare():
    async def fail(scope):
        scope.cancel()
        raise KeyError

    with pytest.raises(KeyError), trio.CancelScope() as scope, ungrouped(KeyError):
        async with trio.open_nursery() as nursery:
            nursery.start_soon(fail, scope)
            await trio.sleep_forever()
