"""Cuts a turn's output into frames: a contribution into deltas, and a final document into pieces.

These classes only decide what is to be sent. `claw.discussion.turn` sends it, and keeps the time.
"""

from bisect import bisect_right
from math import inf

from msgspec.structs import replace

from claw.core.turns import TextDelta, TextDropped
from claw.discussion.decisions import FinalDocument
from claw.discussion.frames import Ack, Envelope, HostTurn
from claw.discussion.replies import ArtifactUpdate, Decision, Delta, encode, idempotency_key
from claw.discussion.values import Invalid, trim, well_formed

# A delta is due when its text has waited this long, or has grown this large.
BATCH_SECONDS = 0.25
BATCH_BYTES = 16 * 1024
CONTRIBUTION_BYTES = 100_000  # the protocol's limit; a longer one is cut, and ends in the mark
OUTPUT_CUT_MARK = "[output_truncated]"
PIECE_BYTES = 9000  # of the whole frame, so that a piece never needs wire chunks

_WIDEST_TIMESTAMP = 10**13 - 1


def to_contribution(answer: str) -> str:
    """The agent's answer, cut to what a frame may hold. Raises `Invalid` if it is blank."""
    data = well_formed(trim(answer)).encode()
    if not data:
        raise Invalid("the contribution is blank")
    if len(data) <= CONTRIBUTION_BYTES:
        return data.decode()
    return data[: CONTRIBUTION_BYTES - len(OUTPUT_CUT_MARK)].decode(errors="ignore") + OUTPUT_CUT_MARK


class DeltaBatcher:
    """Gathers one turn's streamed text into deltas, up to the size of a contribution.

    A delta cannot be taken back, so a dropped message loses only its unsent part. The completed
    contribution is what counts.
    """

    def __init__(self, envelope: Envelope, assignment_id: str) -> None:
        self._envelope = envelope
        self._assignment_id = assignment_id
        self._seq = 0
        self._bytes_left = CONTRIBUTION_BYTES
        self._waiting: list[tuple[str, str]] = []  # item and text
        self._waiting_bytes = 0
        self._last_sent_item: str | None = None
        self.due = inf  # when `take` will have a delta; infinite while all the waiting text is blank

    def add(self, event: TextDelta | TextDropped, now: float) -> None:
        if isinstance(event, TextDropped):
            self._drop(event.item)
            return
        previous = self._waiting[-1][0] if self._waiting else self._last_sent_item
        gap = "" if previous in (None, event.item) or not event.text else "\n\n"
        data = well_formed(gap + event.text).encode()
        room = max(0, self._bytes_left - self._waiting_bytes)
        if not data or not room:
            return
        text = data[:room].decode(errors="ignore")
        self._waiting.append((event.item, text))
        self._waiting_bytes += len(data)  # even what was cut off, so that no later text follows a cut
        if trim(text):
            self.due = min(self.due, now + BATCH_SECONDS)
        if self.due < inf and self._waiting_bytes >= BATCH_BYTES:
            self.due = min(self.due, now)

    def take(self, now: float) -> Delta | None:
        """The next delta, if one is due."""
        if self.due == inf or now < self.due:
            return None
        content = "".join(text for _, text in self._waiting)
        delta = Delta(self._envelope, assignment_id=self._assignment_id, content=content, seq=self._seq)
        self._seq += 1
        self._bytes_left -= self._waiting_bytes
        self._last_sent_item = self._waiting[-1][0]
        self._waiting, self._waiting_bytes, self.due = [], 0, inf
        return delta

    def _drop(self, dropped: str) -> None:
        self._waiting = [(item, text) for item, text in self._waiting if item != dropped]
        self._waiting_bytes = sum(len(text.encode()) for _, text in self._waiting)
        if not any(trim(text) for _, text in self._waiting):
            self.due = inf


class ArtifactUpload:
    """The upload of the host's final document, one acknowledged piece at a time.

    Send `piece` and offer ACKs to `accept`, until there is no piece left. Then send `decision()`.
    """

    def __init__(self, turn: HostTurn, document: FinalDocument, node_id: str) -> None:
        self._envelope = turn.envelope
        self._document = document
        self._node_id = node_id
        self._version = document.base_version
        self._acknowledged = 0  # characters
        # A document of another type is a new artifact, whose id comes with the first ACK.
        current = turn.current_artifact
        continues = current is not None and current.artifact_type == document.artifact_type
        self._artifact_id = current.artifact_id if current and continues else None
        self.piece: ArtifactUpdate | None = self._cut(0)  # the one that awaits its ACK

    def accept(self, ack: Ack) -> bool:
        """Move on if this acknowledges `piece`. The caller has checked who sent it."""
        piece = self.piece
        if (
            piece is None
            or replace(ack.envelope, timestamp=self._envelope.timestamp) != self._envelope
            or ack.update_id != idempotency_key(piece, self._node_id)
            or ack.artifact_version != piece.base_version + 1
            or self._artifact_id not in (None, ack.artifact_id)
        ):
            return False
        self._artifact_id, self._version = ack.artifact_id, ack.artifact_version
        self._acknowledged += len(piece.content)
        self.piece = None if piece.is_final else self._cut(piece.piece + 1)
        return True

    def decision(self) -> Decision:
        """The decision to finish, which names the uploaded document."""
        if self.piece is not None:
            raise RuntimeError("a piece still awaits its ACK")
        fields = {"decision": "finish", "artifactId": self._artifact_id, "artifactVersion": self._version}
        return Decision(self._envelope, fields)

    def _cut(self, number: int) -> ArtifactUpdate:
        """The longest next piece that fits. It measures one frame's worth of text, not all the rest."""
        document, start = self._document, self._acknowledged
        window = document.content[start : start + PIECE_BYTES]

        def piece(length: int) -> ArtifactUpdate:
            return ArtifactUpdate(
                self._envelope,
                document.artifact_type,
                document.title,
                content=window[:length],
                base_version=self._version,
                is_final=start + length == len(document.content),
                piece=number,
            )

        def size(length: int) -> int:
            return len(encode(piece(length), self._node_id, _WIDEST_TIMESTAMP))

        return piece(bisect_right(range(1, len(window) + 1), PIECE_BYTES, key=size))
