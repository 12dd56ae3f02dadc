"""A loopback Feishu (the open API and the long connection) with one app, for Trio tests.

    async with open_feishu() as feishu:
        ...  # start a client with feishu.url, feishu.app_id and feishu.app_secret
        await feishu.wait_online()
        event = await feishu.say("ou_alice", "hi")
        await feishu.acked(event)
        reply = await feishu.next_sent()
        assert not feishu.violations

Framing and field names are checked against lark-oapi. Limits and error codes follow Feishu's
documentation. What neither reveals is this package's own choice, and is marked "Policy".
"""

from tests.fakes.feishu.mock import Feishu, open_feishu
from tests.fakes.feishu.state import Call, Event, Message, private_chat

__all__ = ["Call", "Event", "Feishu", "Message", "open_feishu", "private_chat"]
