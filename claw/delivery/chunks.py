"""Slicing a JSON frame that is too long for one ClawMessenger message.

Discussions and the link's streamed answers both use this format, and cannot import each other.
"""

import base64
import hashlib

import msgspec

MAX_FRAME_BYTES = 9000  # what goes in one message
SLICE_BYTES = 5700  # of the payload in one chunk, which leaves room for Base64 and the labels
MAX_PAYLOAD_BYTES = 8 * 1024 * 1024


class TooLarge(ValueError):
    """A payload so large that no receiver would put it together."""


def sliced(payload: bytes, msg_type: str, **labels: object) -> list[bytes]:
    """The payload itself if it fits, or else chunks of `msg_type` that each carry the labels."""
    if len(payload) <= MAX_FRAME_BYTES:
        return [payload]
    if len(payload) > MAX_PAYLOAD_BYTES:
        raise TooLarge(f"A frame of {len(payload)} bytes is over the limit of {MAX_PAYLOAD_BYTES}.")
    digest = hashlib.sha256(payload).hexdigest()
    starts = range(0, len(payload), SLICE_BYTES)
    return [
        msgspec.json.encode(
            {
                "msg_type": msg_type,
                "protocolVersion": 2,
                "messageId": f"wire_{digest}",
                "sha256": digest,
                "chunkIndex": index,
                "chunkCount": len(starts),
                **labels,
                "data": base64.b64encode(payload[start : start + SLICE_BYTES]).decode(),
            }
        )
        for index, start in enumerate(starts)
    ]
