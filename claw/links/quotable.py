"""Recent messages of both sides, for a service whose quotes carry only an id. They are never stored."""

from msgspec.structs import replace

from claw.core.inbound import Quote
from claw.core.keys import ChatKey
from claw.core.recent import Recent

MAX_MESSAGES = 300
MAX_TEXT = 4000  # characters of each
# What the agent reads in place of a message that is too old, or from before a restart.
FORGOTTEN = "[An earlier message, which claw no longer has. Ask for its text if you need it.]"


class QuotableMessages:
    """One account's. A message can be quoted only in its own chat. Leave strangers' messages out."""

    def __init__(self) -> None:
        self._contents = Recent[tuple[ChatKey, str], Quote](MAX_MESSAGES)

    def note(self, chat: ChatKey, message_id: str, content: Quote) -> None:
        self._contents[chat, message_id] = replace(content, text=content.text[:MAX_TEXT])

    def find(self, chat: ChatKey, message_id: str) -> Quote | None:
        return self._contents.get((chat, message_id))
