"""The frames around the protobuf messages, and their topics."""

from __future__ import annotations

from tests.fakes.rongcloud.protobuf import Json, Reader, pb_decode

PRIVATE, GROUP, CHATROOM = 1, 3, 4
CONNACK, PUBLISH, PUBACK, QUERY, QUERYACK, QUERYCON, PINGREQ, PINGRESP, DISCONNECT = (
    2,
    3,
    4,
    5,
    6,
    7,
    12,
    13,
    14,
)
FRAME_NAMES = {
    2: "CONNACK",
    3: "PUBLISH",
    4: "PUBACK",
    5: "QUERY",
    6: "QUERYACK",
    7: "QUERYCON",
    12: "PINGREQ",
    13: "PINGRESP",
    14: "DISCONNECT",
}
MAX_CONTENT_BYTES = 131072

# Topic of a QUERY -> (request message, reply message).
QUERIES = {
    "pullMsg": ("Pull", "Page"),
    "chrmPull": ("RoomPull", "RoomPage"),
    "joinChrm": ("Room", "Joined"),
    "joinChrmR": ("Room", "Joined"),
    "exitChrm": ("Room", "Empty"),
    "readReceipt": ("Receipt", "Empty"),
    "rrMsg": ("GroupReceipt", "Empty"),
    "qnTkn": ("UploadAsk", "UploadGrant"),
    **dict.fromkeys(("qnUrl", "aliUrl", "s3Url", "minioUrl"), ("UrlAsk", "Url")),
    "pullEventChange": ("Cursor", "Events"),
    "pullUS": ("Cursor", "Settings"),
    "pullSeAtts": ("Cursor", "Version"),
    "reportsdk": ("Report", "Empty"),
    "qAppBot": ("Empty", "Empty"),
    "pullModifyMsg": ("EditPull", "Edits"),
    "pullKV": ("Cursor", "Empty"),
}

SEND_TOPICS = {
    "ppMsgP": PRIVATE,
    "ppMsgS": PRIVATE,
    "pgMsgP": GROUP,
    "pgMsgS": GROUP,
    "chatMsg": CHATROOM,
    "recallMsg": 0,
}


def sized(s: str) -> bytes:
    return len(s.encode()).to_bytes(2, "big") + s.encode()


def header(byte: int) -> Json:
    return {"frame": FRAME_NAMES.get(byte >> 4, "?"), "dup": bool(byte & 8), "qos": byte >> 1 & 3}


def parse_client_frame(data: bytes) -> Json:
    r = Reader(data)
    first = r.uint(1)
    frame, kind = header(first), first >> 4
    if kind in (PUBLISH, QUERY):
        frame.update(topic=r.text(), target=r.text(), id=r.uint(2))
        message = "Up" if frame["topic"] in SEND_TOPICS else QUERIES.get(frame["topic"], ("Empty",))[0]
        return {**frame, "message": message, "body": pb_decode(message, r.rest)}
    if kind in (PUBACK, QUERYCON):
        frame["id"] = r.uint(2)
    elif kind == DISCONNECT:
        frame["status"] = r.uint(2)
    elif kind != PINGREQ:
        raise ValueError(f"a client may not send frame type {kind}")
    if r.rest:
        raise ValueError("trailing bytes")
    return frame
