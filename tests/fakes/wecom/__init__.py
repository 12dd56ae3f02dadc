"""A loopback WeCom with one AI bot (its socket, its media and the scan that creates it), for Trio tests.

    async with open_wecom() as wecom:
        ...  # start a client with wecom.url, wecom.bot_id and wecom.secret
        await wecom.wait_online()
        wecom.say("hi")
        await wecom.until(wecom.texts)
        assert not wecom.violations

`people.py` has all that a person can do, and `state.py` the settings, the faults and the record.

Framing, field names and encryption are checked against WeCom's Node SDK. Limits and error codes follow
WeCom's documentation and its users' reports. It was never compared with WeCom itself. What those sources
leave open is this fake's own choice, and is marked "Policy".
"""

from tests.fakes.wecom.server import WeCom, open_wecom
from tests.fakes.wecom.state import ALICE, BOB, BOT_NAME, GROUP, MALLORY, Code, Push, Request, Sent

__all__ = [
    "ALICE",
    "BOB",
    "BOT_NAME",
    "GROUP",
    "MALLORY",
    "Code",
    "Push",
    "Request",
    "Sent",
    "WeCom",
    "open_wecom",
]
