"""Wire chunks: a frame that is too long for one IM message is cut for sending, and rebuilt on receipt."""

import base64
import hashlib
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from claw.core.frame_json import decode_frame
from claw.delivery.chunks import MAX_PAYLOAD_BYTES, SLICE_BYTES, sliced
from claw.discussion.frames import PROTOCOL_VERSION, CamelStruct
from claw.discussion.values import Count, Id, Invalid, conforms, read

CHUNK_TYPE = "discussion_wire_chunk"
# The bounds of each of the two buffers. A message that would pass one is dropped.
MAX_PARTIAL = 64
MAX_BUFFER_BYTES = 16 * 1024 * 1024  # of all its partial messages
MAX_COMPLETED = 1024  # rebuilt messages that are remembered, so that a repeat is ignored
LIFETIME = 600.0  # seconds that a message is kept after its latest chunk
MAX_CANCEL_CHUNKS = 3  # the longest cancel is about 14,500 bytes, with every character escaped


def to_chunks(payload: bytes) -> list[bytes]:
    """The messages that carry an encoded reply. Raises `TooLarge` past 8 MiB."""
    discussion_id = msgspec.json.decode(payload).get("discussionId")
    labels = {"discussionId": discussion_id} if conforms(discussion_id, Id) else {}
    return sliced(payload, CHUNK_TYPE, **labels)


def may_be_part_of_cancel(fields: Mapping[str, object]) -> bool:
    """Whether a frame claims to be a chunk of a message that is short enough to be a cancel."""
    return fields.get("msg_type") == CHUNK_TYPE and fields.get("chunkCount") in range(MAX_CANCEL_CHUNKS + 1)


class _Chunk(CamelStruct, frozen=True):
    """One slice of a message. The limits on its fields keep it well under the 9,000 bytes of a frame."""

    kind: Literal["discussion_wire_chunk"] = msgspec.field(name="msg_type")
    protocol_version: Literal[2, 3]
    message_id: str
    sha256: Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]
    chunk_index: Count
    chunk_count: Annotated[int, Meta(le=2048)]
    data: Annotated[bytes, Meta(min_length=1, max_length=SLICE_BYTES)]
    discussion_id: Id | UnsetType = UNSET

    @property
    def header(self) -> object:
        """What all the chunks of a message agree on."""
        return self.protocol_version, self.chunk_count, self.discussion_id


class _PartialMessage(Struct):
    """The slices of a message that have arrived so far."""

    first: _Chunk
    slices: dict[int, bytes] = {}
    size: int = 0
    expires: float = 0.0


class _Buffer:
    """Partial and recent messages, by sender and hash. When full it refuses, so a flood evicts nothing."""

    def __init__(self) -> None:
        self.partial: dict[tuple[str, str], _PartialMessage] = {}
        self.completed: dict[tuple[str, str], float] = {}

    def expire(self, now: float) -> None:
        self.partial = {key: message for key, message in self.partial.items() if message.expires > now}
        self.completed = {key: expires for key, expires in self.completed.items() if expires > now}

    def add(self, sender: str, chunk: _Chunk, now: float) -> dict[str, Any] | None:
        """The frame that this chunk completes, if any. A chunk that contradicts another voids the message."""
        key = (sender, chunk.sha256)
        if key in self.completed or (key not in self.partial and len(self.partial) >= MAX_PARTIAL):
            return None
        message = self.partial.setdefault(key, _PartialMessage(chunk))
        if (
            chunk.header != message.first.header
            or message.slices.get(chunk.chunk_index, chunk.data) != chunk.data
        ):
            del self.partial[key]
            return None
        if chunk.chunk_index in message.slices:
            return None
        message.slices[chunk.chunk_index] = chunk.data
        message.size += len(chunk.data)
        message.expires = now + LIFETIME
        if (
            message.size > MAX_PAYLOAD_BYTES
            or sum(one.size for one in self.partial.values()) > MAX_BUFFER_BYTES
        ):
            del self.partial[key]
            return None
        if len(message.slices) < chunk.chunk_count:
            return None
        del self.partial[key]
        if len(self.completed) >= MAX_COMPLETED or (fields := _rebuild(message)) is None:
            return None
        self.completed[key] = now + LIFETIME
        return fields


class Assembler:
    """Rebuilds frames from chunks. `now` is in seconds on any steady clock."""

    def __init__(self) -> None:
        self._reserved = _Buffer()
        self._common = _Buffer()

    def add(
        self, sender: str, fields: Mapping[str, object], now: float, *, reserved: bool = False
    ) -> dict[str, Any] | None:
        """Take a chunk. If it completes a frame, return that frame, as yet unchecked.

        `reserved` is for the coordinator's private traffic, which has a buffer that nobody else can fill.
        """
        self._reserved.expire(now)
        self._common.expire(now)
        chunk = _parse_chunk(fields)
        if chunk is None:
            return None
        return (self._reserved if reserved else self._common).add(sender, chunk, now)

    def discard(self, sender: str, discussion_id: str) -> None:
        """Forget the sender's partial messages for a discussion."""
        for buffer in (self._reserved, self._common):
            for key, message in list(buffer.partial.items()):
                if key[0] == sender and message.first.discussion_id == discussion_id:
                    del buffer.partial[key]


def _parse_chunk(fields: Mapping[str, object]) -> _Chunk | None:
    try:
        chunk = read(fields, _Chunk)
    except Invalid:
        return None
    valid = (
        chunk.message_id == f"wire_{chunk.sha256}"
        and chunk.chunk_index < chunk.chunk_count
        and base64.b64encode(chunk.data).decode() == fields["data"]
    )
    return chunk if valid else None


def _rebuild(message: _PartialMessage) -> dict[str, Any] | None:
    payload = b"".join(data for _, data in sorted(message.slices.items()))
    if hashlib.sha256(payload).hexdigest() != message.first.sha256:
        return None
    try:
        fields = decode_frame(payload.decode())
    except (ValueError, RecursionError):
        return None
    if not isinstance(fields, dict) or fields.get("msg_type") == CHUNK_TYPE:
        return None
    return (
        fields if fields.get("protocolVersion", PROTOCOL_VERSION) == message.first.protocol_version else None
    )
