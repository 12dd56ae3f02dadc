"""Wire chunks, one a line, put together. The refusal is None: `Assembler.add` raises nothing.

Few mutations keep a hash right, so each input is also cut as a payload, and must come back as it was.
"""

import base64
import hashlib
import random
from contextlib import suppress
from unittest.mock import patch

from claw.core.frame_json import decode_frame
from claw.delivery import chunks
from claw.discussion.wire import CHUNK_TYPE, LIFETIME, Assembler
from tests.discussion.samples import assignment, cancel
from tests.fuzz.mutation import lines


def cut(payload):
    """As claw cuts it, but into three, however short."""
    with patch.multiple(
        chunks, MAX_FRAME_BYTES=0, SLICE_BYTES=min(len(payload) // 3 + 1, chunks.SLICE_BYTES)
    ):
        return chunks.sliced(payload, CHUNK_TYPE, discussionId="d1")


_ONE, _OTHER = cut(lines(cancel())), cut(lines({"content": "你好😀"}))
SEEDS = [b"\n".join(_ONE), b"\n".join([*_OTHER[::-1], *_OTHER, *_ONE[:2]]), lines(assignment())]


def run(data):
    """Returns the frames that were rebuilt."""
    assembler, rebuilt, slices = Assembler(), [], {}
    for number, fields in enumerate(filter(None, map(_object, data.split(b"\n")))):
        key = name if isinstance(name := fields.get("sha256"), str) else ""
        slices.setdefault(key, []).append(fields)
        if (whole := assembler.add("system", fields, number * LIFETIME / 20)) is not None:
            assert whole.get("msg_type") != CHUNK_TYPE
            assert len(slices[key]) >= fields["chunkCount"]
            assert _is_sent(fields, repr(whole)), "a frame that nobody sent"
            rebuilt.append(whole)
    # Near Python's limit of nesting, whether a payload decodes depends on how deep the caller is.
    return rebuilt + (_round_trip(data) if data.count(b"[") + data.count(b"{") < 500 else [])


def _is_sent(last, whole):
    """No mutation finds a new hash, so a frame of several chunks can only be a seed's."""
    payloads = (lines(cancel()), lines({"content": "你好😀"}), base64.b64decode(last["data"]))
    return any(
        hashlib.sha256(p).hexdigest() == last["sha256"] and repr(_object(p)) == whole for p in payloads
    )


def _round_trip(payload):
    pieces = [_object(piece) for piece in cut(payload)] * 2 if payload else []
    random.Random(payload).shuffle(pieces)
    assembler, sent = Assembler(), _object(payload)
    rebuilt = [whole for piece in pieces if (whole := assembler.add("system", piece, 0)) is not None]
    if sent is None or sent.get("msg_type") == CHUNK_TYPE or sent.get("protocolVersion", 2) != 2:
        assert not rebuilt
    else:
        assert rebuilt == [sent]
    return rebuilt


def _object(data):
    with suppress(ValueError, RecursionError):
        return value if isinstance(value := decode_frame(data.decode()), dict) else None
    return None
