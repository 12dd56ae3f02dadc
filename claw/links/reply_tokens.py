"""For a service whose every message brings a token, without which the bot cannot reply to that chat.

The tokens are secrets, so none may reach a log.
"""

from msgspec import Struct

from claw.core.link import Port
from claw.core.recent import Recent
from claw.links.notes import NotedTable

MAX_CHATS = 200  # of allowed users, and as many of strangers
MAX_LENGTH = 2000  # characters of a token


class ReplyToken(Struct, frozen=True, array_like=True):
    """One message's token."""

    value: str
    given_at: float  # Unix seconds, by the service's clock
    ends_at: float = 0.0  # likewise, if the service says


class ReplyTokens:
    """Each chat's latest token. Those of allowed users outlast a restart, and no stranger displaces them."""

    def __init__(self) -> None:
        self._of_users: NotedTable[ReplyToken] | None = None
        self._of_strangers = Recent[str, ReplyToken](MAX_CHATS)

    def keep_in(self, port: Port, *, is_new_bot: bool) -> None:
        """Each connection calls this. A new bot must not use the tokens of the account's earlier one."""
        if is_new_bot:
            port.remember("reply.tokens", "")
        self._of_users = NotedTable(port, "reply.tokens", ReplyToken, MAX_CHATS)

    def of(self, peer: str) -> ReplyToken | None:
        return self._of_strangers.get(peer) or (self._of_users.get(peer) if self._of_users else None)

    def is_of_user(self, peer: str) -> bool:
        """Whether the chat's latest message came from an allowed user."""
        return peer not in self._of_strangers

    def note(self, peer: str, token: ReplyToken, *, is_allowed: bool) -> None:
        """A message that comes again, or late, does not replace a newer one's token."""
        known = self.of(peer)
        if not 0 < len(token.value) <= MAX_LENGTH or (known and known.given_at > token.given_at):
            return
        if not is_allowed:
            self._of_strangers[peer] = token
        elif self._of_users is not None:
            self._of_strangers.pop(peer, None)
            if token != self._of_users.get(peer):
                self._of_users.put(peer, token)

    def forget(self, peer: str, token: ReplyToken) -> None:
        """For one that has ended before its time. A newer one that has come meanwhile stays."""
        if self._of_strangers.get(peer) == token:
            del self._of_strangers[peer]
        if self._of_users and self._of_users.get(peer) == token:
            self._of_users.discard(peer)
