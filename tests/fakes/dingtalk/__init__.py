"""A loopback DingTalk with one bot in one organisation, for Trio tests. One port stands for every host.

    async with open_dingtalk() as dingtalk:
        ...  # start a client with dingtalk.url, dingtalk.client_id and dingtalk.client_secret
        await dingtalk.wait_online()
        said = dingtalk.say("hi")
        await dingtalk.until(lambda: said.acked and dingtalk.sent)
        assert not dingtalk.violations

`people.py` has all that a person can do, `scan.py` the QR code that creates a bot, and `state.py` the
settings, the faults and the record.

Framing and field names are checked against dingtalk-stream. Limits and error codes follow DingTalk's
documentation and its users' reports. It was never compared with DingTalk itself. What those sources leave
open is this fake's own choice, and is marked "Policy".
"""

from tests.fakes.dingtalk.server import DingTalk, open_dingtalk
from tests.fakes.dingtalk.state import (
    ALICE,
    BOB,
    BOT,
    CARD_PERMISSION,
    GROUP,
    MALLORY,
    OUTSIDER,
    SEND_PERMISSION,
    STREAM_PERMISSION,
    Call,
    Incoming,
    Sent,
    conversation_of,
    sender_id,
)

__all__ = [
    "ALICE",
    "BOB",
    "BOT",
    "CARD_PERMISSION",
    "GROUP",
    "MALLORY",
    "OUTSIDER",
    "SEND_PERMISSION",
    "STREAM_PERMISSION",
    "Call",
    "DingTalk",
    "Incoming",
    "Sent",
    "conversation_of",
    "open_dingtalk",
    "sender_id",
]
