"""The socket's protobuf frames, and the joining of an event that was split over several."""

from dataclasses import dataclass, field, replace
from typing import Annotated

import msgspec
from pure_protobuf.annotations import Field, uint
from pure_protobuf.message import BaseMessage

from claw.links.protobuf import read_record

CONTROL, DATA = 0, 1
MAX_EVENT_BYTES = 4 * 2**20  # a text holds 150 KB at most; this also bounds all unjoined pieces together
MAX_PIECES = 1024  # unjoined, of all events together
PIECES_LAST = 5.0  # seconds after an event's latest piece


@dataclass
class Header(BaseMessage):
    """One of a frame's named values."""

    key: Annotated[str, Field(1)] = ""
    value: Annotated[str, Field(2)] = ""


@dataclass
class Frame(BaseMessage):
    """One message on the socket.

    The first four fields are required, so they are written even when zero. None is not written.
    """

    seq_id: Annotated[uint, Field(1)] = uint(0)  # noqa: RUF009
    log_id: Annotated[uint, Field(2)] = uint(0)  # noqa: RUF009
    service: Annotated[int, Field(3)] = 0
    method: Annotated[int, Field(4)] = CONTROL
    headers: Annotated[list[Header], Field(5)] = field(default_factory=list)
    payload_encoding: Annotated[str | None, Field(6)] = None
    payload_type: Annotated[str | None, Field(7)] = None
    payload: Annotated[bytes | None, Field(8)] = None
    log_id_new: Annotated[str | None, Field(9)] = None

    def header(self, key: str) -> str:
        return next((header.value for header in self.headers if header.key == key), "")


def read_frame(data: bytes | str) -> Frame | None:
    """The frame in a socket's message, or None if it holds none."""
    try:
        return read_record(Frame, data) if isinstance(data, bytes) else None
    except ValueError:
        return None


def ping(service: int) -> bytes:
    return bytes(Frame(service=service, headers=[Header("type", "ping")]))


def ack(frame: Frame, *, taken: bool, seconds: float) -> bytes:
    """The answer to an event's last frame. Feishu sends one that was not taken again."""
    headers = [*frame.headers, Header("biz_rt", str(round(seconds * 1000)))]
    payload = msgspec.json.encode({"code": 200 if taken else 500})
    return bytes(replace(frame, headers=headers, payload=payload))


@dataclass
class _Partial:
    """An event of which some pieces have come."""

    total: int
    touched: float = 0.0
    pieces: dict[int, bytes] = field(default_factory=dict)


class Joiner:
    """Joins the pieces of split events. What it drops was never acknowledged, so Feishu sends it again."""

    def __init__(self) -> None:
        self._partials: dict[str, _Partial] = {}  # the one touched longest ago comes first

    def feed(self, frame: Frame, now: float) -> bytes | None:
        """The event's whole payload, if this frame completes it."""
        try:
            total, index = int(frame.header("sum") or 1), int(frame.header("seq") or 0)
        except ValueError:
            return None
        if total <= 1:
            return frame.payload or b""
        if not 0 <= index < total:
            return None
        self._partials = {name: p for name, p in self._partials.items() if now - p.touched <= PIECES_LAST}
        name = frame.header("message_id")[:128]
        partial = self._partials.pop(name, None)
        if partial is None or partial.total != total:
            partial = _Partial(total)
        partial.pieces[index], partial.touched = frame.payload or b"", now
        if len(partial.pieces) == total:
            return b"".join(partial.pieces[index] for index in range(total))
        self._partials[name] = partial
        while self._is_overfull():
            del self._partials[next(iter(self._partials))]
        return None

    def _is_overfull(self) -> bool:
        sizes = [len(piece) for partial in self._partials.values() for piece in partial.pieces.values()]
        return len(sizes) > MAX_PIECES or sum(sizes) > MAX_EVENT_BYTES
