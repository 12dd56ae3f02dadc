"""For a service whose messages each bring an address that takes replies to their chat for a while.

Whoever has such an address can write as the bot, so none may reach a log.
"""

from msgspec import Struct

from claw.core.keys import ChatKey
from claw.core.link import Port
from claw.core.recent import Recent
from claw.links.notes import NotedTable

MAX_CHATS = 200  # of allowed users, and as many of strangers
MAX_URL = 500


class ReplyAddress(Struct, frozen=True, array_like=True):
    """One message's address for replies. Its times are Unix seconds, by the service's clock."""

    url: str
    given_at: float
    ends_at: float


class ReplyAddresses:
    """Each chat's latest address. An allowed user's outlasts a restart, and no stranger displaces it."""

    def __init__(self) -> None:
        self._kept: NotedTable[ReplyAddress] | None = None
        self._of_strangers = Recent[str, ReplyAddress](MAX_CHATS)

    def keep_in(self, port: Port, bot: str) -> None:
        """A new scan can give the account another bot, which must not write through this one's addresses."""
        self._kept = NotedTable(port, f"reply_addresses.{bot}", ReplyAddress, MAX_CHATS)

    def of(self, chat: ChatKey) -> ReplyAddress | None:
        found = self._of_strangers.get(chat.peer), self._kept.get(chat.peer) if self._kept else None
        return max(filter(None, found), key=lambda each: each.given_at, default=None)

    def note(self, chat: ChatKey, address: ReplyAddress, *, is_allowed: bool) -> None:
        """A message that comes again, or late, does not replace a newer one's address."""
        if len(address.url) > MAX_URL or ((known := self.of(chat)) and known.given_at > address.given_at):
            return
        if not is_allowed:
            self._of_strangers[chat.peer] = address
        elif self._kept is not None and self._kept.get(chat.peer) != address:
            self._of_strangers.pop(chat.peer, None)
            self._kept.put(chat.peer, address)

    def forget(self, chat: ChatKey, address: ReplyAddress) -> None:
        """For one that has ended before its time."""
        if self._of_strangers.get(chat.peer) == address:
            del self._of_strangers[chat.peer]
        if self._kept and self._kept.get(chat.peer) == address:
            self._kept.discard(chat.peer)
