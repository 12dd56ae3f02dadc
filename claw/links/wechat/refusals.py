"""Telling why WeChat has not delivered a message.

It answers with -2, or with a success that has no message id. Both mean either that the chat takes nothing for
now, which can last for weeks, or that WeChat will never take this message. The first must lose no reply, and
the second must not hold up all later ones. So after a few refusals a probe goes first. If that arrives, and
the message is refused right after it, the message is to blame.
"""

from claw.core.keys import ChatKey
from claw.core.link import Port
from claw.core.recent import Recent
from claw.links.reply_tokens import ReplyToken

PROBE = "…"  # harmless, and the same in every language
PROBE_AFTER = 2  # refusals in a row. The user has written between them, or there would be no second try.
_IDS_NOTE = "gives.ids"


class Refusals:
    """What one bot has learnt from the answers to its sends."""

    def __init__(self) -> None:
        self._port: Port | None = None
        self._in_a_row = Recent[ChatKey, int]()
        self._probed = Recent[ChatKey, ReplyToken]()  # chats whose latest message was a probe, and its token

    def keep_in(self, port: Port) -> None:
        """Each connection calls this."""
        self._port = port

    @property
    def expects_ids(self) -> bool:
        """Whether this account has ever been given an id. Tencent does not promise one.

        Until then, a missing id proves nothing, and holding the reply might repeat it for ever.
        """
        return bool(self._port and self._port.recall(_IDS_NOTE))

    def note_id(self) -> None:
        if self._port and not self.expects_ids:
            self._port.remember(_IDS_NOTE, "yes")

    def needs_probe(self, chat: ChatKey, context: ReplyToken) -> bool:
        return self._in_a_row.get(chat, 0) >= PROBE_AFTER and self._probed.get(chat) != context

    def note_probe(self, chat: ChatKey, context: ReplyToken) -> None:
        """A probe has arrived."""
        self._probed[chat] = context

    def note_refusal(self, chat: ChatKey, context: ReplyToken) -> bool:
        """Returns whether the message itself is to blame."""
        if self._probed.get(chat) == context:
            self.forget(chat)
            return True
        self._in_a_row[chat] = self._in_a_row.get(chat, 0) + 1
        return False

    def forget(self, chat: ChatKey) -> None:
        """The message that was in doubt has arrived, or is given up."""
        self._in_a_row.pop(chat, None)
        self._probed.pop(chat, None)
