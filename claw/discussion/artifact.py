"""The upload of a host's final document: one piece at a time, each waiting for its acknowledgement."""

from bisect import bisect_right

from msgspec.structs import replace

from claw.discussion.decisions import Finish
from claw.discussion.frames import Ack, HostTurn
from claw.discussion.replies import ArtifactUpdate, Decision, encode, idempotency_key

ACK_SECONDS = 15.0
PAUSE_SECONDS = 0.2
PIECE_BYTES = 9000  # of the whole frame, so that a piece never needs wire chunks

_WIDEST_TIMESTAMP = 10**13 - 1


class Upload:
    """Send `piece` and offer ACKs to `accept`, until there is no piece left; then send `decision()`."""

    def __init__(self, turn: HostTurn, finish: Finish, node_id: str) -> None:
        self._envelope = turn.envelope
        self._finish = finish
        self._node_id = node_id
        self._version = finish.base_version
        self._acknowledged = 0  # characters
        # A document of another type is another artifact, whose id the first ACK tells.
        current = turn.current_artifact
        continues = current is not None and current.artifact_type == finish.artifact_type
        self._artifact_id = current.artifact_id if current and continues else None
        self._piece: ArtifactUpdate | None = self._cut(0)

    @property
    def piece(self) -> ArtifactUpdate | None:
        """The piece that awaits its ACK, or None once all have theirs."""
        return self._piece

    def accept(self, ack: Ack) -> bool:
        """Move on if this acknowledges `piece`. The caller has checked who sent it."""
        piece = self._piece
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
        self._piece = None if piece.is_final else self._cut(piece.piece + 1)
        return True

    def decision(self) -> Decision:
        if self._piece is not None:
            raise RuntimeError("a piece still awaits its ACK")
        fields = {"decision": "finish", "artifactId": self._artifact_id, "artifactVersion": self._version}
        return Decision(self._envelope, fields)

    def _cut(self, number: int) -> ArtifactUpdate:
        """The longest piece that fits. It looks at a frame's worth of the document, never at all the rest."""
        finish, start = self._finish, self._acknowledged
        window = finish.content[start : start + PIECE_BYTES]

        def piece(length: int) -> ArtifactUpdate:
            return ArtifactUpdate(
                self._envelope,
                finish.artifact_type,
                finish.title,
                content=window[:length],
                base_version=self._version,
                is_final=start + length == len(finish.content),
                piece=number,
            )

        def size(length: int) -> int:
            return len(encode(piece(length), self._node_id, _WIDEST_TIMESTAMP))

        return piece(bisect_right(range(1, len(window) + 1), PIECE_BYTES, key=size))
