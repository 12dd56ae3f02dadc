"""Ways to show that work on the disk leaves the event loop free. Neither measures time."""

import os
import threading
from contextlib import asynccontextmanager, contextmanager
from unittest.mock import patch

import trio

_DISK_CALLS = ("scandir", "listdir", "mkdir", "rmdir", "unlink", "rename", "replace", "fsync")


@asynccontextmanager
async def stalled(module, name, work):
    """Run `work`, and enter the block while it is stuck in its first call of that function.

    The block can run only if the call is off the event loop. On leaving it, the work is waited for.
    """
    real, reached, released = getattr(module, name), trio.Event(), threading.Event()

    def slow(*args, **kwargs):
        if not reached.is_set():
            trio.from_thread.run_sync(reached.set)  # raises on the event loop's own thread
            released.wait()
        return real(*args, **kwargs)

    async with trio.open_nursery() as nursery:
        try:
            with patch.object(module, name, slow):
                nursery.start_soon(work)
                await reached.wait()
            yield
        finally:
            released.set()


@contextmanager
def no_disk_work_on_the_loop():
    """Fails if this thread lists, makes, moves, deletes or syncs anything during the block."""
    loop, on_loop, in_threads = threading.current_thread(), [], []

    def watched(name, real):
        def call(*args, **kwargs):
            (on_loop if threading.current_thread() is loop else in_threads).append((name, *args))
            return real(*args, **kwargs)

        return call

    with patch.multiple(os, **{name: watched(name, getattr(os, name)) for name in _DISK_CALLS}):
        yield
    assert in_threads and not on_loop
