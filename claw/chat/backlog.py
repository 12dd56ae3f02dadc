"""A job's writes, which a failing store delays but neither loses nor reorders."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress

from claw.store.database import StoreError, persist

Write = Callable[[], object]  # all or nothing
Save = Callable[[Write], None]


class Backlog:
    """Its job bounds it."""

    def __init__(self) -> None:
        self._writes: deque[Write] = deque()

    def __len__(self) -> int:
        return len(self._writes)

    def save(self, write: Write) -> None:
        """Write now, or once the store works again. The job goes on either way."""
        self._writes.append(write)
        self.retry()

    def retry(self) -> None:
        with suppress(StoreError):
            self._flush()

    async def drain(self) -> None:
        """Wait until all is written. If cancelled, it tries once more."""
        try:
            await persist(self._flush)
        finally:
            self.retry()

    def _flush(self) -> None:
        while self._writes:
            self._writes[0]()
            self._writes.popleft()
