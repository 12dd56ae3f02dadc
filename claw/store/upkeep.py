"""The store's slow chores, kept off the path of a message."""

from contextlib import suppress
from typing import NoReturn

import trio

from claw.store.database import StoreError
from claw.store.store import Store

SYNC_DELAY = 1.0  # what a power cut can lose, and how long a delivered reply lingers in the WAL
PRUNE_EVERY = 3600.0
KEEP_IDS = 7 * 86400.0


async def keep_up(store: Store, max_message_age: float) -> NoReturn:
    """Shortly after any write, sync it to disk; now and then, prune. An idle store costs nothing."""
    prune_at = trio.current_time()
    while True:
        await store.database.written.wait()
        await trio.sleep(SYNC_DELAY)
        with suppress(StoreError):  # the database reports it, and the next write brings another try
            await trio.to_thread.run_sync(store.database.checkpoint)
            if trio.current_time() >= prune_at:
                prune_at = trio.current_time() + PRUNE_EVERY
                # An id may go only once a repeat of its message would be too old to run.
                store.messages.prune(max(KEEP_IDS, 2 * max_message_age))
                store.chats.prune()
                store.thread_history.prune()
                store.pending_files.prune()
                store.roundtables.prune()
