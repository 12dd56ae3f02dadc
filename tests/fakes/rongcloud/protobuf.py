"""The protobuf messages, and a strict codec for them."""

from __future__ import annotations

from typing import Any

Json = dict[str, Any]

# Each entry is number:name:type. "!" marks a required field and "*" a repeated one.
_SCHEMA_TEXT = {
    "Up": "1:sessionId:int! 2:classname:str! 3:content:str! 4:pushText:str 5:appData:str 6:toUserIds:str*"
    " 9:configFlag:int 10:clientUniqueId:int 11:extraContent:str 13:busChannel:str 22:optionBits:int"
    " 25:refData:Quote",
    "Down": "1:fromUserId:str! 2:type:int! 3:groupId:str 4:classname:str! 5:content:str! 6:dataTime:int!"
    " 7:status:int! 9:msgId:str 10:direction:int 14:clientUniqueId:int 15:extraContent:str"
    " 19:busChannel:str 20:extStatus:int 21:toUserIds:str* 23:optionBits:int 24:convertExt:str"
    " 27:refData:Quote",
    "Quote": "1:msgId:str 2:fromUserId:str 3:classname:str",
    "Notify": "1:type:int! 2:time:int 3:chrmId:str 4:destroyType:int",
    "Pull": "1:syncTime:int! 2:ispolling:bool! 4:isPullSend:bool 6:sendBoxSyncTime:int"
    " 7:broadcastSyncTime:int 9:compress:bool",
    "Page": "1:list:Down* 2:syncTime:int! 3:finished:bool 4:broadcastSyncTime:int 8:compress:bool"
    " 9:gzip:bytes",
    "Room": "1:nothing:int! 2:extra:str",
    "Joined": "1:nothing:int! 3:joinTime:int 4:createTime:int 5:memberCount:int",
    "RoomPull": "1:syncTime:int! 2:count:int! 4:compress:bool",
    "RoomPage": "1:list:Down* 2:syncTime:int! 3:compress:bool 4:gzip:bytes",
    "Receipt": "1:targetId:str 2:type:int 3:channelId:str 4:readType:int 5:msgIds:str*",
    "GroupReceipt": "1:msgIds:str* 2:channelId:str",
    "UploadAsk": "1:type:int! 2:key:str 3:httpMethod:str 4:queryString:str 5:url:str 6:ext:str 7:size:int"
    " 8:ipType:int",
    "UploadGrant": "1:deadline:int! 2:token:str! 6:osskeyId:str 7:ossPolicy:str 8:ossSign:str"
    " 9:ossBucketName:str 10:s3Credential:str 11:s3Algorithm:str 12:s3Date:str 13:s3Policy:str"
    " 14:s3Signature:str 15:s3BucketName:str 20:minioAuthorization:str 21:minioContentSha256:str"
    " 22:minioDate:str 23:minioBucketName:str 25:ossConfig:str",
    "UrlAsk": "1:type:int! 2:key:str! 3:fileName:str 4:ext:str 5:size:int 6:ipType:int",
    "Url": "1:downloadUrl:str!",
    "Cursor": "1:time:int!",
    "Events": "2:syncTime:int! 3:hasNext:bool",
    "Settings": "2:version:int!",
    "Version": "1:version:int!",
    "EditPull": "1:pullVersion:int 2:compress:bool 3:modifyType:int*",
    "Edits": "1:list:Edit* 2:nextVersion:int 3:finished:bool 4:compress:bool 5:gzip:bytes",
    "Edit": "1:modifyType:int 2:msg:Down",
    "Report": "1:sdkInfo:str!",
    "Empty": "",
}
SCHEMA = {
    message: {
        int(n): (name, kind.rstrip("!*"), kind[-1]) for n, name, kind in (f.split(":") for f in text.split())
    }
    for message, text in _SCHEMA_TEXT.items()
}


class Reader:
    """A cursor over the bytes of a frame."""

    def __init__(self, data: bytes) -> None:
        self.rest = data

    def take(self, n: int) -> bytes:
        if n > len(self.rest):
            raise ValueError("truncated data")
        head, self.rest = self.rest[:n], self.rest[n:]
        return head

    def uint(self, n: int) -> int:
        return int.from_bytes(self.take(n), "big")

    def text(self) -> str:
        return self.take(self.uint(2)).decode()

    def varint(self) -> int:
        value = 0
        for shift in range(0, 70, 7):
            byte = self.uint(1)
            value |= (byte & 127) << shift
            if byte < 128:
                return value
        raise ValueError("varint too long")


def _varint(n: int) -> bytes:
    n &= (1 << 64) - 1
    return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + _varint(n >> 7)


def pb_encode(message: str, values: Json) -> bytes:
    out = b""
    for number, (name, kind, rule) in SCHEMA[message].items():
        if name not in values:
            continue
        for v in values[name] if rule == "*" else [values[name]]:
            if kind in ("int", "bool"):
                out += _varint(number << 3) + _varint(int(v))
            else:
                raw = (
                    v.encode()
                    if kind == "str"
                    else bytes.fromhex(v)
                    if kind == "bytes"
                    else pb_encode(kind, v)
                )
                out += _varint(number << 3 | 2) + _varint(len(raw)) + raw
    return out


def pb_decode(message: str, data: bytes) -> Json:
    """Strict about required fields and wire types. Bytes come back as hex, unknown fields as "#n"."""
    r, fields = Reader(data), SCHEMA[message]
    out: Json = {}
    while r.rest:
        number, wire = divmod(r.varint(), 8)
        name, kind, rule = fields.get(number, (f"#{number}", "int" if wire == 0 else "bytes", ""))
        if wire != (0 if kind in ("int", "bool") else 2):
            raise ValueError(f"{message}.{name} has wire type {wire}")
        n = r.varint()
        v: Any
        if wire == 0:
            v = bool(n) if kind == "bool" else n - (1 << 64) * (n >> 63)
        else:
            raw = r.take(n)
            v = raw.decode() if kind == "str" else raw.hex() if kind == "bytes" else pb_decode(kind, raw)
        out[name] = [*out.get(name, []), v] if rule == "*" else v
    if missing := [name for name, _, rule in fields.values() if rule == "!" and name not in out]:
        raise ValueError(f"{message} lacks {missing}")
    return out
