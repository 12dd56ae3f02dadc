"""The long connection's proto2 frame, written out so that it shares no code with claw's."""

from dataclasses import dataclass, field

CONTROL, DATA = 0, 1


@dataclass
class Frame:
    """One protobuf frame of the WebSocket."""

    seq_id: int
    log_id: int
    service: int
    method: int
    headers: dict[str, str] = field(default_factory=dict)
    payload: bytes = b""

    def encode(self):
        required = (self.seq_id, self.log_id, self.service, self.method)
        numbers = [_varint(tag << 3) + _varint(value) for tag, value in enumerate(required, 1)]
        headers = [_blob(5, _blob(1, k.encode()) + _blob(2, v.encode())) for k, v in self.headers.items()]
        return b"".join([*numbers, *headers, _blob(8, self.payload)])

    @classmethod
    def decode(cls, data):
        """Raises ValueError for what a proto2 parser would refuse."""
        if not isinstance(data, bytes):
            raise ValueError("a frame must be binary")
        fields = list(_fields(data))
        last = dict(fields)
        if missing := [tag for tag in (1, 2, 3, 4) if not isinstance(last.get(tag), int)]:
            raise ValueError(f"required fields {missing} are missing")
        pairs = [dict(_fields(value)) for tag, value in fields if tag == 5]
        if any(pair.keys() != {1, 2} for pair in pairs):
            raise ValueError("a header needs a key and a value")
        headers = {pair[1].decode(): pair[2].decode() for pair in pairs}
        return cls(last[1], last[2], last[3], last[4], headers, last.get(8, b""))


def _varint(number):
    low, rest = number & 127, number >> 7
    return bytes([low | 128]) + _varint(rest) if rest else bytes([low])


def _blob(tag, data):
    return _varint(tag << 3 | 2) + _varint(len(data)) + data


def _take_varint(data):
    number = 0
    for index, byte in enumerate(data):
        number |= (byte & 127) << 7 * index
        if byte < 128:
            return number, data[index + 1 :]
    raise ValueError("a number is cut short")


def _fields(data):
    while data:
        key, data = _take_varint(data)
        value, data = _take_varint(data)
        if key & 7 == 2 and value <= len(data):
            value, data = data[:value], data[value:]
        elif key & 7:
            raise ValueError(f"field {key >> 3} is malformed")
        yield key >> 3, value
