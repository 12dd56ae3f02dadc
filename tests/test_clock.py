"""The mock clock waits for worker threads, and jumps again once they are done."""

import trio


async def test_a_worker_thread_takes_no_mock_time(autojump_clock):
    def work():
        for _ in range(100):  # each round trip leaves the loop with nothing to do for a moment
            trio.from_thread.run_sync(trio.current_time)

    with trio.fail_after(1):
        await trio.to_thread.run_sync(work)
    assert trio.current_time() == 0
    await trio.sleep(3600)
    assert trio.current_time() == 3600
