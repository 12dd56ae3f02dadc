"""The end-to-end harness for synchronous tests: Playwright keeps the test's thread, and Trio gets another."""

import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import trio

from tests.e2e.harness import TIMEOUT, open_world
from tests.fakes.model import Say

ROOT = Path(__file__).parents[2]


def world_in_thread(scratch):
    return in_thread(lambda: open_world(scratch))


@contextmanager
def in_thread(open_it):
    """Holds an async context manager open. What it gives is the rig's `world`."""
    opened = Future()

    async def hold_open():
        async with open_it() as world:
            finished = trio.Event()
            opened.set_result((world, trio.lowlevel.current_trio_token(), finished))
            await finished.wait()

    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(trio.run, hold_open)
        world, token, finished = opened.result(timeout=10)
        try:
            yield Rig(world, token)
        finally:
            token.run_sync_soon(finished.set)
            running.result()


class Rig:
    """`rig.run(node.stop)` is `await node.stop()`."""

    def __init__(self, world, token):
        self.world, self._token = world, token

    def run(self, function, *args):
        return trio.from_thread.run(function, *args, trio_token=self._token)

    def demo(self):
        """A node that runs what `make demo` does."""
        node = self.world.node(registered=False, executable=sys.executable, env={"PYTHONPATH": str(ROOT)})
        self.run(node.start_web, "-m", "tests.demo")
        return node

    def calls_with(self, words):
        """The model calls so far whose prompt holds `words`."""
        return [request for request in self.world.model.requests if words in request.prompt]

    def hold(self, before, after=""):
        """The model streams `before`, pauses until the returned event is set, and ends with `after`."""
        released = threading.Event()

        def chunks():
            yield before
            released.wait(TIMEOUT)
            yield after

        def once(request):
            self.world.script = None
            return Say(chunks())

        self.world.script = once
        return released
