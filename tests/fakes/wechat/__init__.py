"""A loopback WeChat (the iLink bot API, its CDN and its log-in by QR code) with one bot, for Trio tests.

    async with open_wechat() as wechat:
        ...  # start a client with wechat.url and wechat.token
        await wechat.wait_online()
        said = wechat.say("hi")
        await wechat.until(lambda: said.acked and wechat.texts())
        assert not wechat.violations

`people.py` has all that a person can send, `login.py` the scan, `ration.py` the limit on replies, and
`state.py` the settings, the faults and the record.

Field names and the encryption of media are checked against Tencent's own client. Limits and error codes
follow its users' reports. It was never compared with WeChat itself. What those sources leave open is this
fake's own choice, and is marked "Policy".
"""

from tests.fakes.wechat.server import WeChat, open_wechat
from tests.fakes.wechat.state import ALICE, BOB, BOT, MALLORY, Call, Said, Sent

__all__ = ["ALICE", "BOB", "BOT", "MALLORY", "Call", "Said", "Sent", "WeChat", "open_wechat"]
