import pytest
import trio

IDLE = 0.001  # real seconds in which no task has woken; bytes cross loopback in less
STEP = 0.05  # so even a timeout of half a second outlasts ten such pauses


class IdleClock(trio.abc.Clock):
    """A mock clock for tests over loopback sockets. It moves only while nothing else does.

    Trio's autojump goes straight to the next deadline, and so would overtake bytes on their way or a thread.
    This one goes in small steps, and not at all while a thread works. A busy machine fires no timeout.
    """

    def __init__(self):
        self.step = STEP
        self._now = 0.0

    def start_clock(self):
        trio.lowlevel.current_trio_token().run_sync_soon(trio.lowlevel.spawn_system_task, self._tick)

    def current_time(self):
        return self._now

    def deadline_to_sleep_time(self, deadline):
        return 0 if deadline <= self._now else 3600

    async def _tick(self):
        threads = trio.to_thread.current_default_thread_limiter()
        while True:
            await trio.testing.wait_all_tasks_blocked(IDLE)
            if not threads.borrowed_tokens:
                self._now += self.step


@pytest.fixture
def idle_clock():
    """Like any clock, it takes effect only if the test itself names it."""
    return IdleClock()


def pytest_itemcollected(item):
    """The contract's Matrix cases start a real Synapse, so only `make test-matrix` runs them."""
    kind = item.callspec.params.get("kind") if hasattr(item, "callspec") else None
    if kind == "matrix" and item.path.name.startswith("test_contract"):
        item.add_marker("synapse")
