"""How chats and messages are named."""

import hashlib
from typing import Literal

from msgspec import Struct

ChatKind = Literal["private", "group", "room"]

RELAYED = "relayed:"  # begins the id of a turn whose coordinator waits for its `Ended`
UNQUOTABLE = "press:"  # begins the id of a press or a due retry: the service has no such message to quote
TRIGGERED = f"{UNQUOTABLE}run:"  # begins the id of a script's, a schedule's or a webhook's prompt


class ChatKey(Struct, frozen=True, array_like=True, omit_defaults=True):
    """One conversation: an account of ours, and the person, group or room it talks with."""

    account: str
    kind: ChatKind
    peer: str  # in private, the person's own user id
    topic: str = ""  # each topic of a group or a private chat is a conversation of its own

    @property
    def whole(self) -> "ChatKey":
        """The chat that this topic is in."""
        return ChatKey(self.account, self.kind, self.peer)

    @property
    def tag(self) -> str:
        """A short stand-in for logs, where a peer's id must not appear: it may be a node id."""
        name = f"{self.account}\0{self.kind}\0{self.peer}\0{self.topic}"
        return hashlib.blake2s(name.encode(), digest_size=3).hexdigest()


class MessageRef(Struct, frozen=True):
    """Enough to quote a message, without its words."""

    id: str
    sender: str
    sent_at: float  # Unix seconds, by the IM server's clock

    @property
    def is_relayed(self) -> bool:
        return self.id.startswith(RELAYED)

    @property
    def is_triggered(self) -> bool:
        return self.id.startswith(TRIGGERED)

    @property
    def code(self) -> str:
        """A short name for the message, which a button can carry and a person can type."""
        return hashlib.blake2s(self.id.encode(), digest_size=4).hexdigest()
