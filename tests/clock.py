"""A pytest plugin that keeps Trio's mock clock from jumping ahead while a worker thread is at work.

The clock jumps as soon as every task waits, and a task that waits for a thread counts as waiting. So a test
that sleeps ten mock seconds would race the thread that splits a long answer, and lose on a busy machine.
"""

import pytest
import trio
from trio.testing import MockClock


def pytest_configure(config):
    # Trio has no setting for this, and its clock cannot be subclassed.
    jump = MockClock._autojump

    def jump_unless_a_thread_works(clock):
        if not trio.to_thread.current_default_thread_limiter().borrowed_tokens:
            jump(clock)

    patches = pytest.MonkeyPatch()
    patches.setattr(MockClock, "_autojump", jump_unless_a_thread_works)
    config.add_cleanup(patches.undo)
