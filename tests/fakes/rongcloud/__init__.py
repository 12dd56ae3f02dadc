"""A loopback RongCloud IM server (navi over HTTP, messaging over WebSocket) for Trio tests.

    async with open_mock() as mock:
        token = mock.add_user("bot")
        ...  # start a client with mock.navi_url, mock.appkey and token
        await mock.wait_online("bot")
        await mock.push("bot", "alice", {"content": "hi"})
        reply = await mock.next_sent()
        assert not mock.violations

`people.py` has what else a person does: `send_voice`, `forward`, `recall` and `edit`.
The classic ClawMessenger service (AppKey, registration, token refresh) is served at `mock.server_url`.

The wire format is one that RongCloud's web SDK 5.38.0 accepts. Server policy that no client can reveal
(paging, what a zero cursor replays, the shape of the rate window) is this file's own choice, and is
marked "Policy".
"""

from tests.fakes.rongcloud.frames import CHATROOM, GROUP, PRIVATE, parse_client_frame
from tests.fakes.rongcloud.http import STORES
from tests.fakes.rongcloud.mock import Mock, open_mock
from tests.fakes.rongcloud.state import Sent

__all__ = ["CHATROOM", "GROUP", "PRIVATE", "STORES", "Mock", "Sent", "open_mock", "parse_client_frame"]
