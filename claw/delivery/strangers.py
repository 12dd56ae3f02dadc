"""Replies to strangers, such as the hint on how to pair. They use only rate that no user needs.

Anybody can write to a bot, so these replies are kept in memory alone. They fill no table, count toward no
limit of the outbox, and are dropped at shutdown.
"""

from collections import deque
from collections.abc import Awaitable, Callable
from typing import NamedTuple, NoReturn

import trio

from claw.core.keys import ChatKey
from claw.core.link import SendHeld, SendLater, SendRefused
from claw.core.log import log
from claw.core.outbound import Text
from claw.core.recent import Recent
from claw.core.supervision import Wakeup
from claw.delivery.pacing import AccountPacer, ChatPacer

MAX_CHATS = 1_000  # that wait for a reply; past this the one that has waited longest gets none
MAX_REPLIES = 8  # in one chat; the gate gives a stranger at most six in an hour
MAX_TRIES = 5  # at one reply
PAUSE = 1.0  # seconds after a failed try, and between looks at chats that are all throttled


class _Reply(NamedTuple):
    """A text that waits, and how often it has been tried."""

    text: Text
    tries: int = 0


class StrangerReplies:
    """One account's unsent replies to strangers. One task sends them, a chat at a time, in turns."""

    def __init__(
        self,
        account_pacer: AccountPacer,
        chat_pacer: ChatPacer,
        hand_over: Callable[[ChatKey, Text], Awaitable[object]],
    ) -> None:
        self._account_pacer = account_pacer
        self._chat_pacer = chat_pacer
        self._hand_over = hand_over
        self._waiting = Recent[ChatKey, deque[_Reply]](MAX_CHATS)
        self._added = Wakeup()

    def add(self, chat: ChatKey, text: Text) -> None:
        self._waiting.setdefault(chat, deque(maxlen=MAX_REPLIES)).append(_Reply(text))
        self._added.ring()

    def drop(self, chat: ChatKey) -> None:
        self._waiting.pop(chat, None)

    async def serve(self) -> NoReturn:
        """Send for as long as one connection lasts."""
        while True:
            while not self._waiting:
                await self._added.wait()
            await self._account_pacer.take_idle()
            if chat := next(filter(self._chat_pacer.is_free, self._waiting), None):
                await self._send_next(chat)
            else:
                await trio.sleep(PAUSE)

    async def _send_next(self, chat: ChatKey) -> None:
        replies = self._waiting[chat]
        text, tries = replies.popleft()
        try:
            await self._hand_over(chat, text)
        except SendLater as later:
            if tries + 1 < MAX_TRIES and not isinstance(later, SendHeld):
                replies.appendleft(_Reply(text, tries + 1))
            await trio.sleep(PAUSE)
        except SendRefused as refusal:
            log.debug("reply to a stranger refused", account=chat.account, chat=chat.tag, code=refusal.code)
        except Exception:
            log.exception("reply to a stranger failed", account=chat.account, chat=chat.tag)
        finally:
            if self._waiting.get(chat) is replies:  # or it was dropped meanwhile
                del self._waiting[chat]
                if replies:
                    self._waiting[chat] = replies
