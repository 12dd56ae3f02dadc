"""A contribution as it is published: batches of new text while it is written, then the whole of it."""

from math import inf

from claw.core.turns import TextDelta, TextDropped
from claw.discussion.frames import Envelope
from claw.discussion.replies import Delta
from claw.discussion.values import Invalid, trim, well_formed

BATCH_SECONDS = 0.25
BATCH_BYTES = 16 * 1024
CONTRIBUTION_BYTES = 100_000
CUT_MARK = "[output_truncated]"


def contribution(answer: str) -> str:
    """The agent's answer, cut to what a frame may hold. Raises `Invalid` if it is blank."""
    data = well_formed(trim(answer)).encode()
    if not data:
        raise Invalid("the contribution is blank")
    if len(data) <= CONTRIBUTION_BYTES:
        return data.decode()
    return data[: CONTRIBUTION_BYTES - len(CUT_MARK)].decode(errors="ignore") + CUT_MARK


class Batcher:
    """Gathers one turn's streamed text into deltas, up to the size of a contribution.

    A delta cannot be taken back, so a dropped message loses only its unsent part. The completed
    contribution is what counts.
    """

    def __init__(self, envelope: Envelope, assignment_id: str) -> None:
        self._envelope = envelope
        self._assignment_id = assignment_id
        self._seq = 0
        self._room = CONTRIBUTION_BYTES
        self._waiting: list[tuple[str, str]] = []  # item and text
        self._waiting_bytes = 0
        self._last_sent_item: str | None = None
        self._due = inf

    @property
    def due(self) -> float:
        """When `take` will have a delta: never, while all that waits is blank."""
        return self._due

    def add(self, event: TextDelta | TextDropped, now: float) -> None:
        if isinstance(event, TextDropped):
            self._drop(event.item)
            return
        previous = self._waiting[-1][0] if self._waiting else self._last_sent_item
        gap = "" if previous in (None, event.item) or not event.text else "\n\n"
        data = well_formed(gap + event.text).encode()
        room = max(0, self._room - self._waiting_bytes)
        if not data or not room:
            return
        text = data[:room].decode(errors="ignore")
        self._waiting.append((event.item, text))
        self._waiting_bytes += len(data)  # all of it, so that nothing slips in after a cut
        if trim(text):
            self._due = min(self._due, now + BATCH_SECONDS)
        if self._due < inf and self._waiting_bytes >= BATCH_BYTES:
            self._due = min(self._due, now)

    def take(self, now: float) -> Delta | None:
        """The next delta, if one is due."""
        if self._due == inf or now < self._due:
            return None
        content = "".join(text for _, text in self._waiting)
        delta = Delta(self._envelope, assignment_id=self._assignment_id, content=content, seq=self._seq)
        self._seq += 1
        self._room -= self._waiting_bytes
        self._last_sent_item = self._waiting[-1][0]
        self._waiting, self._waiting_bytes, self._due = [], 0, inf
        return delta

    def _drop(self, dropped: str) -> None:
        self._waiting = [(item, text) for item, text in self._waiting if item != dropped]
        self._waiting_bytes = sum(len(text.encode()) for _, text in self._waiting)
        if not any(trim(text) for _, text in self._waiting):
            self._due = inf
