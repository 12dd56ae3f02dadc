"""A running turn is saved soon, and at a bounded rate."""

import trio

from claw.web.saved_progress import BYTES_PER_SECOND, SAVE_EVERY, ProgressSaver

SMALL, LARGE = ("chat", "small"), ("chat", "large")


async def test_a_large_turn_is_saved_seldom_and_holds_up_no_other(store, autojump_clock, nursery):
    written = []

    def write(turn):
        written.append(turn)
        return 5 * BYTES_PER_SECOND if turn == LARGE else 1_000

    saver = ProgressSaver(store, write)
    nursery.start_soon(saver.serve)
    saver.note_change(SMALL, is_urgent=True)
    assert written == [SMALL]

    for _ in range(300):  # nine seconds of previews
        saver.note_change(LARGE, is_urgent=True)
        saver.note_change(SMALL, is_urgent=False)
        await trio.sleep(0.03)
    assert written.count(LARGE) == 2
    assert 8 <= written.count(SMALL) <= 11

    await trio.sleep(60 * SAVE_EVERY)
    assert written.count(LARGE) == 3  # its last change, and then nothing more
