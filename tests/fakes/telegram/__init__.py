"""A loopback Telegram Bot API for Trio tests.

    async with open_telegram() as telegram:
        ...  # start a client with telegram.url and telegram.token
        telegram.say("hi")
        await telegram.until(lambda: telegram.sent)
        assert not telegram.violations

`people.py` has all that a person can do, such as `type`, `paste`, `forward`, `edit` and `delete`.

It was written from descriptions of the API, and its poll from the source of Telegram's Bot API server. It was
never compared with Telegram itself. What those leave open is this fake's own choice, and is marked "Policy".
"""

from tests.fakes.telegram.server import Telegram, open_telegram
from tests.fakes.telegram.state import ALICE, BOB, BOT, FORUM, GROUP, Call, Sent

__all__ = ["ALICE", "BOB", "BOT", "FORUM", "GROUP", "Call", "Sent", "Telegram", "open_telegram"]
