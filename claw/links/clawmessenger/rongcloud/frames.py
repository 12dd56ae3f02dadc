"""The frame codec, with no I/O. One binary WebSocket message is one frame.

It resembles MQTT without the length field. The first byte is `type << 4 | dup << 3 | qos << 1`, integers
are big-endian, a string is a 16-bit length and UTF-8, and a body is protobuf up to the frame's end.
"""

from io import BytesIO

from msgspec import Struct

from claw.links.clawmessenger.rongcloud.errors import Malformed

_CONNACK, _PUBLISH, _PUBACK, _QUERY, _QUERYACK, _QUERYCON = range(2, 8)
_PINGREQ, _PINGRESP, _DISCONNECT = range(12, 15)
_DUP, _QOS, _QOS_1 = 0b1000, 0b0110, 0b0010
MAX_ID = 0xFFFF
PING = bytes([_PINGREQ << 4])


class ConnAck(Struct, frozen=True):
    """The server's first frame, which accepts the connection if its status is 0."""

    status: int
    user: str = ""
    time: int = 0  # the server's clock, in ms
    last_id: int = 0  # the client numbers its frames on from this


class Push(Struct, frozen=True):
    """A PUBLISH from the server."""

    id: int
    topic: str
    body: bytes
    wants_ack: bool
    dup: bool


class PubAck(Struct, frozen=True):
    """The server's answer to a publish."""

    id: int
    status: int


class QueryAck(Struct, frozen=True):
    """The server's answer to a query."""

    id: int
    status: int
    body: bytes
    wants_ack: bool


class Pong(Struct, frozen=True):
    """The server's answer to a ping."""


class Disconnect(Struct, frozen=True):
    """The server ends the connection, and its status says why."""

    status: int


ServerFrame = ConnAck | Push | PubAck | QueryAck | Pong | Disconnect


def publish(frame_id: int, topic: str, target: str, body: bytes) -> bytes:
    return bytes([_PUBLISH << 4 | _QOS_1]) + _string(topic) + _string(target) + frame_id.to_bytes(2) + body


def query(frame_id: int, topic: str, target: str, body: bytes) -> bytes:
    return bytes([_QUERY << 4]) + _string(topic) + _string(target) + frame_id.to_bytes(2) + body


def acknowledgement(frame: Push | QueryAck) -> bytes:
    return bytes([(_PUBACK if isinstance(frame, Push) else _QUERYCON) << 4]) + frame.id.to_bytes(2)


def decode(data: bytes, protocol: int) -> ServerFrame:
    """Decode a server's frame, or raise `Malformed`. A CONNACK's layout depends on `protocol`."""
    reader = _Reader(data)
    first = reader.uint(1)
    kind, qos, dup = first >> 4, bool(first & _QOS), bool(first & _DUP)
    if kind == _PUBLISH:
        _seconds, topic, _target, frame_id = reader.uint(4), reader.string(), reader.string(), reader.uint(2)
        return Push(frame_id, topic, reader.read(), wants_ack=qos and not dup, dup=dup)
    if kind in (_PUBACK, _QUERYACK):
        frame_id, _seconds, status = reader.uint(2), reader.uint(4), reader.uint(2)
        # The rest of a PUBACK is left unread: one that reports an error may end here.
        return PubAck(frame_id, status) if kind == _PUBACK else QueryAck(frame_id, status, reader.read(), qos)
    if kind == _PINGRESP:
        return Pong()
    if kind in (_CONNACK, _DISCONNECT):
        _ignored, status = reader.uint(1), reader.uint(1)
        if kind == _DISCONNECT:
            return Disconnect(status)
        return ConnAck(status) if status else _decode_connack(reader, protocol)
    raise Malformed("a frame is of an unknown type")


class _Reader(BytesIO):
    """Reads a frame's fields in order, and raises `Malformed` if it ends too soon."""

    def exactly(self, count: int) -> bytes:
        if len(data := self.read(count)) < count:
            raise Malformed("a frame is cut short")
        return data

    def uint(self, size: int) -> int:
        return int.from_bytes(self.exactly(size))

    def string(self) -> str:
        return self.exactly(self.uint(2)).decode(errors="replace")


def _decode_connack(reader: _Reader, protocol: int) -> ConnAck:
    present = reader.uint(1) if protocol == 4 else 0b0111  # a bit for each field that follows
    user = reader.string() if present & 1 else ""
    _session = reader.string() if present & 2 else ""
    time = reader.uint(8) if present & 4 else 0
    return ConnAck(0, user, time, last_id=reader.uint(2) if present & 8 else 0)


def _string(text: str) -> bytes:
    data = text.encode()
    return len(data).to_bytes(2) + data
