"""The outbox's table: what has been said and not yet confirmed."""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from claw.core.keys import ChatKey
from claw.core.outbound import Durable, File, Text
from claw.store.database import Database, parse_chat


class Unsplit(msgspec.Struct, frozen=True, tag="unsplit"):
    """A long text that has yet to be cut into messages."""

    text: Text


Stored = Durable | Unsplit


class UnsentItem(NamedTuple):
    number: int
    item: Stored


class Unsent:
    def __init__(self, database: Database) -> None:
        self._db = database
        self._decoder: msgspec.json.Decoder[Stored] = msgspec.json.Decoder(Stored)
        self._at_most: dict[str, int] = {}  # by account: its last count, plus all that was added since

    def add(self, chat: ChatKey, item: Stored) -> None:
        if chat.account in self._at_most:
            self._at_most[chat.account] += 1
        self._db.write(
            "INSERT INTO outbox VALUES (NULL, ?, ?, ?)", chat.account, chat, msgspec.json.encode(item)
        )

    def oldest(self, chat: ChatKey) -> UnsentItem | None:
        rows = self._db.read("SELECT number, item FROM outbox WHERE chat = ? ORDER BY number LIMIT 1", chat)
        return UnsentItem(rows[0][0], self._decoder.decode(rows[0][1])) if rows else None

    def replace_oldest(self, chat: ChatKey, items: Iterable[Durable]) -> None:
        """What waited behind it is numbered afresh, and so stays behind."""
        with self._db.transaction():
            _, *behind = self._db.read("SELECT item FROM outbox WHERE chat = ? ORDER BY number", chat)
            self._db.write("DELETE FROM outbox WHERE chat = ?", chat)
            for item in [*items, *(self._decoder.decode(stored) for (stored,) in behind)]:
                self.add(chat, item)

    def remove(self, parcel: UnsentItem) -> None:
        self._db.write("DELETE FROM outbox WHERE number = ?", parcel.number)

    def chats(self, account: str) -> list[ChatKey]:
        """The chats that are owed something, longest waiting first."""
        sql = "SELECT chat FROM outbox WHERE account = ? GROUP BY chat ORDER BY min(number)"
        return [parse_chat(chat) for (chat,) in self._db.read(sql, account)]

    def files(self) -> list[File]:
        """Those of every account, configured or not."""
        items = (self._decoder.decode(stored) for (stored,) in self._db.read("SELECT item FROM outbox"))
        return [item for item in items if isinstance(item, File)]

    def has_fewer(self, account: str, *, than: int) -> bool:
        """Counts only when the limit may have been reached. Not for use inside a transaction."""
        if self._at_most.get(account, than) >= than:
            self._at_most[account] = self.count(account)
        return self._at_most[account] < than

    def count(self, account: str) -> int:
        return int(self._db.scalar("SELECT count(*) FROM outbox WHERE account = ?", account))
