"""Wire chunks: long frames cut for sending, and put together on receipt."""

import base64
import hashlib
from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from claw.core.frame_json import decode_frame
from claw.delivery.chunks import MAX_PAYLOAD_BYTES, SLICE_BYTES, sliced
from claw.discussion.frames import PROTOCOL_VERSION, Camel
from claw.discussion.values import Count, Id, Invalid, conforms, read

CHUNK_TYPE = "discussion_wire_chunk"
MAX_PARTIAL = 64
MAX_COMPLETED = 1024
MAX_POOL_BYTES = 16 * 1024 * 1024
LIFETIME = 600.0


def to_chunks(payload: bytes) -> list[bytes]:
    """The messages that carry an encoded reply. Raises `TooLarge` past 8 MiB."""
    discussion_id = msgspec.json.decode(payload).get("discussionId")
    labels = {"discussionId": discussion_id} if conforms(discussion_id, Id) else {}
    return sliced(payload, CHUNK_TYPE, **labels)


class _Chunk(Camel, frozen=True):
    """The limits on its fields keep a chunk well under the 9,000 bytes of a frame."""

    kind: Literal["discussion_wire_chunk"] = msgspec.field(name="msg_type")
    protocol_version: Literal[2, 3]
    message_id: str
    sha256: Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]
    chunk_index: Count
    chunk_count: Annotated[int, Meta(le=2048)]
    data: Annotated[bytes, Meta(min_length=1, max_length=SLICE_BYTES)]
    discussion_id: Id | UnsetType = UNSET

    @property
    def heading(self) -> object:
        """What all the chunks of a message agree on."""
        return self.protocol_version, self.chunk_count, self.discussion_id


class _Partial(Struct):
    first: _Chunk
    slices: dict[int, bytes] = {}
    size: int = 0
    expires: float = 0.0


class _Pool:
    """Messages by sender and hash. When it is full it refuses, so that a flood evicts nothing."""

    def __init__(self) -> None:
        self.partial: dict[tuple[str, str], _Partial] = {}
        self.completed: dict[tuple[str, str], float] = {}

    def expire(self, now: float) -> None:
        self.partial = {key: held for key, held in self.partial.items() if held.expires > now}
        self.completed = {key: expires for key, expires in self.completed.items() if expires > now}

    def add(self, sender: str, chunk: _Chunk, now: float) -> dict[str, Any] | None:
        key = (sender, chunk.sha256)
        if key in self.completed or (key not in self.partial and len(self.partial) >= MAX_PARTIAL):
            return None
        held = self.partial.setdefault(key, _Partial(chunk))
        if (
            chunk.heading != held.first.heading
            or held.slices.get(chunk.chunk_index, chunk.data) != chunk.data
        ):
            del self.partial[key]
            return None
        if chunk.chunk_index in held.slices:
            return None
        held.slices[chunk.chunk_index] = chunk.data
        held.size += len(chunk.data)
        held.expires = now + LIFETIME
        if held.size > MAX_PAYLOAD_BYTES or sum(one.size for one in self.partial.values()) > MAX_POOL_BYTES:
            del self.partial[key]
            return None
        if len(held.slices) < chunk.chunk_count:
            return None
        del self.partial[key]
        if len(self.completed) >= MAX_COMPLETED or (fields := _rebuild(held)) is None:
            return None
        self.completed[key] = now + LIFETIME
        return fields


class Assembler:
    """Rebuilds frames from chunks. `now` is in seconds on any steady clock."""

    def __init__(self) -> None:
        self._reserved = _Pool()
        self._common = _Pool()

    def add(
        self, sender: str, fields: Mapping[str, object], now: float, *, reserved: bool = False
    ) -> dict[str, Any] | None:
        """The inner frame, as yet unchecked, if this chunk completes it.

        `reserved` is for the coordinator's private traffic, which has a pool that nobody else can fill.
        """
        self._reserved.expire(now)
        self._common.expire(now)
        chunk = _parse_chunk(fields)
        if chunk is None:
            return None
        return (self._reserved if reserved else self._common).add(sender, chunk, now)

    def discard(self, sender: str, discussion_id: str) -> None:
        """Forget the sender's partial messages for a discussion."""
        for pool in (self._reserved, self._common):
            for key, held in list(pool.partial.items()):
                if key[0] == sender and held.first.discussion_id == discussion_id:
                    del pool.partial[key]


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


def _rebuild(held: _Partial) -> dict[str, Any] | None:
    payload = b"".join(data for _, data in sorted(held.slices.items()))
    if hashlib.sha256(payload).hexdigest() != held.first.sha256:
        return None
    try:
        fields = decode_frame(payload.decode())
    except (ValueError, RecursionError):
        return None
    if not isinstance(fields, dict) or fields.get("msg_type") == CHUNK_TYPE:
        return None
    return fields if fields.get("protocolVersion", PROTOCOL_VERSION) == held.first.protocol_version else None
